// What streams and ports share. Like the other headers here, it avoids the standard library's
// containers, which would treble the time that g++ takes over a design.
#ifndef FCUDA_CHANNEL_H
#define FCUDA_CHANNEL_H

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

namespace fcuda_hls {

template <class... Values> [[noreturn]] void fail(const char *format, Values... values) {
  fputs("hls: ", stderr);
  fprintf(stderr, format, values..., 0);
  fputs("\n", stderr);
  abort();
}

// Tasks run one after another, unless fcuda_dataflow.h fills this in.
struct Hooks {
  const void *task;  // the one that runs, or null
  // Lets the other tasks run until `ready(subject)`, or just once if `ready` is null.
  void (*wait)(const char *wish, const char *name, bool (*ready)(const void *), const void *subject);
};

inline Hooks &hooks() {
  static Hooks one;
  return one;
}

struct Fifo {
  const char *name;
  size_t depth;
};

template <class T> class Queue {
 public:
  Queue() = default;
  Queue(const Queue &) = delete;
  ~Queue() { delete[] items; }

  size_t size() const { return count; }
  T &operator[](size_t at) { return items[(first + at) & (room - 1)]; }
  void pop() { first++, count--; }

  void push(const T &item) {
    if (count == room) grow();
    (*this)[count++] = item;
  }

 private:
  void grow() {
    size_t more = room ? 2 * room : 4;
    T *moved = new T[more];
    for (size_t at = 0; at < count; at++) moved[at] = (*this)[at];
    delete[] items;
    items = moved, first = 0, room = more;
  }

  T *items = nullptr;
  size_t first = 0, count = 0, room = 0;
};

}  // namespace fcuda_hls

#endif
