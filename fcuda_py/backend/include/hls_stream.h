// hls::stream for g++, where Vitis is absent.
//
// Called one after another, as g++ would, tasks need FIFOs without a bound. Within a region of
// fcuda_dataflow.h they run side by side, and a FIFO holds only as much as its stated depth.
#ifndef FCUDA_HLS_STREAM_H
#define FCUDA_HLS_STREAM_H

#include "fcuda_channel.h"

namespace hls {

template <class T, int Depth = 0> class stream;

template <class T> class stream<T, 0> : public fcuda_hls::Fifo {
 public:
  stream(const char *name = "a stream") : Fifo{name, 2} {}  // Vitis's default depth
  ~stream() {
    if (size()) fcuda_hls::fail("%s is left with data that nobody read", name);
  }

  T read() {
    if (!has_data(this)) wait("to read", has_data);
    T item = items[0];
    items.pop();
    return item;
  }

  void write(const T &item) {
    if (is_full()) wait("to write", has_room);
    items.push(item);
  }

  // A task may poll, so the others get a turn whenever the answer is unwelcome.
  bool empty() const { return !size() && (wait(nullptr, nullptr), !size()); }
  bool full() const { return is_full() && (wait(nullptr, nullptr), is_full()); }
  bool read_nb(T &item) { return !empty() && (item = read(), true); }
  bool write_nb(const T &item) { return !full() && (write(item), true); }

  void read(T &item) { item = read(); }
  void operator>>(T &item) { item = read(); }
  void operator<<(const T &item) { write(item); }
  size_t size() const { return items.size(); }
  size_t capacity() const { return depth; }

 private:
  static const stream &at(const void *address) { return *static_cast<const stream *>(address); }
  static bool has_data(const void *self) { return at(self).size(); }
  static bool has_room(const void *self) { return at(self).size() < at(self).depth; }
  bool is_full() const { return fcuda_hls::hooks().task && !has_room(this); }

  void wait(const char *wish, bool (*ready)(const void *)) const {
    if (fcuda_hls::hooks().task) fcuda_hls::hooks().wait(wish, name, ready, this);
    else if (ready) fcuda_hls::fail("%s is read while it is empty", name);
  }

  fcuda_hls::Queue<T> items;
};

template <class T, int Depth> class stream : public stream<T, 0> {
 public:
  stream(const char *name = "a stream") : stream<T, 0>(name) { this->depth = Depth; }
};

}  // namespace hls

#endif
