// hls::stream for g++, where Vitis is absent.
//
// Called one after another, as g++ would, tasks need FIFOs without a bound. Within a region of
// fcuda_dataflow.h they run side by side, and a FIFO holds only as much as its stated depth.
#ifndef FCUDA_HLS_STREAM_H
#define FCUDA_HLS_STREAM_H

#include <deque>
#include <string>

#include "fcuda_dataflow.h"

namespace hls {

template <class T, int Depth = 0> class stream;

template <class T> class stream<T, 0> : public fcuda_dataflow::Channel {
 public:
  stream(const char *name = "a stream") : Channel{name} {}
  stream(const stream &) = delete;
  ~stream() {
    if (!items.empty()) fcuda_dataflow::fail(name + " is left with data that nobody read");
  }

  T read() {
    if (items.empty()) fcuda_dataflow::wait("to read " + name, [&] { return !items.empty(); });
    T item = items.front();
    items.pop_front();
    return item;
  }

  void write(const T &item) {
    if (!has_room()) fcuda_dataflow::wait("to write " + name, [&] { return items.size() < depth; });
    items.push_back(item);
  }

  // A task may poll, so the others get a turn whenever the answer is unwelcome.
  bool empty() const { return items.empty() && (fcuda_dataflow::pause(), items.empty()); }
  bool full() const { return !has_room() && (fcuda_dataflow::pause(), !has_room()); }
  bool read_nb(T &item) { return !empty() && (item = read(), true); }
  bool write_nb(const T &item) { return !full() && (write(item), true); }

  void read(T &item) { item = read(); }
  void operator>>(T &item) { item = read(); }
  void operator<<(const T &item) { write(item); }
  std::size_t size() const { return items.size(); }
  std::size_t capacity() const { return depth; }

 private:
  bool has_room() const { return items.size() < depth || !fcuda_dataflow::in_task(); }

  std::deque<T> items;
};

template <class T, int Depth> class stream : public stream<T, 0> {
 public:
  stream(const char *name = "a stream") : stream<T, 0>(name) { this->depth = Depth; }
};

}  // namespace hls

#endif
