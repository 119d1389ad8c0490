// hls::burst_maxi for g++, where Vitis is absent. It stops at whatever AMD's model stops at.
//
// Each port keeps its own requests, as its adapter does. AMD's model keeps one queue for all the
// ports on a memory and runs one task at a time, so a task's requests are also held to that.
//
// AMD's model takes any number of requests, but the adapter does not. It cuts each into bursts, and
// keeps so many of those outstanding. Further requests wait in a queue whose depth follows from the
// port's `latency`. A task that asks while that queue is full waits for itself.
#ifndef FCUDA_HLS_BURST_MAXI_H
#define FCUDA_HLS_BURST_MAXI_H

#include <initializer_list>

#include "ap_int.h"
#include "fcuda_channel.h"

#define FCUDA_PORT_ADDRESS 1  // a design may ask `fcuda_address`, which AMD's header lacks

namespace fcuda_hls {

struct Request {
  size_t begin, next, end;  // in bytes
  size_t number;            // counts the requests of all ports
  const void *task;
};

// What a port's pragma says of one direction.
struct Limits {
  size_t outstanding, burst_words;
};

class Adapter {
 public:
  enum Stage { READING, WRITING, ANSWERING };

  Adapter(const void *memory, size_t word) : memory(memory), word(word), older(newest()) { newest() = this; }

  ~Adapter() {
    static const char *const missing[] = {"read()", "write()", "write_response()"};
    for (Stage stage : {READING, WRITING, ANSWERING})
      if (open[stage].size()) fail("a burst request is left open, for want of %s", missing[stage]);
    Adapter **link = &newest();
    while (*link != this) link = &(*link)->older;
    *link = older;
  }

  void request(Stage stage, size_t begin, size_t bytes) {
    static size_t requests;
    if (!bytes) fail("a burst request has a length of 0");
    Request made = {begin, begin, begin + bytes, requests++, hooks().task};
    for (Stage other : {READING, WRITING, ANSWERING})
      if ((other == READING) != (stage == READING)) check_apart(made, other);
    open[stage].push(made);
    check_room(stage);
  }

  // Moves the oldest request on by a word, and gives that word's offset.
  size_t beat(Stage stage, size_t bytes) {
    Request &request = oldest(stage, stage == READING ? "read()" : "write()");
    size_t offset = request.next;
    if ((request.next += bytes) == request.end) {
      if (stage == WRITING) open[ANSWERING].push(request);
      open[stage].pop();
    }
    return offset;
  }

  void answer() {
    oldest(ANSWERING, "write_response()");
    open[ANSWERING].pop();
  }

  int users = 1;
  // `fcuda verify` sets these from the pragma, which g++ does not read.
  Limits limits[2] = {{SIZE_MAX, 16}, {SIZE_MAX, 16}};
  size_t latency = 0;

 private:
  static constexpr size_t PAGE = 4096;  // no AXI burst crosses a multiple of this

  size_t queue_depth(Stage stage) const {
    if (stage == READING) return latency > 2 ? latency + 5 : 7;
    return latency > 1 ? latency + 3 : 4;
  }

  // A buffer is taken to start at a page, as those of XRT and PYNQ do.
  size_t bursts(const Request &request, size_t longest) const {
    size_t count = 0;
    for (size_t at = request.begin, left = request.end - at; left; count++) {
      size_t step = PAGE - at % PAGE;
      if (step > longest) step = longest;
      if (step > left) step = left;
      at += step, left -= step;
    }
    return count;
  }

  void check_room(Stage stage) {
    size_t unanswered = stage == WRITING ? open[ANSWERING].size() : 0;
    size_t count = unanswered + open[stage].size(), room = limits[stage].outstanding;
    if (room == SIZE_MAX) return;
    for (size_t at = 0; at + queue_depth(stage) < count; at++) {
      const Request &request = at < unanswered ? open[ANSWERING][at] : open[stage][at - unanswered];
      size_t needed = bursts(request, limits[stage].burst_words * word);
      const char *way = stage == READING ? "read" : "write";
      if (needed > room)
        fail("%zu %s requests are open, which can deadlock the adapter: the bursts of %zu fill "
             "num_%s_outstanding, and its queue takes %zu more at latency=%zu",
             count, way, at, way, queue_depth(stage), latency);
      room -= needed;
    }
  }

  static Adapter *&newest() {
    static Adapter *one;
    return one;
  }

  void check_apart(const Request &made, Stage stage) {
    for (Adapter *port = newest(); port; port = port->older)
      for (size_t at = 0; port->memory == memory && at < port->open[stage].size(); at++) {
        const Request &other = port->open[stage][at];
        if (other.task == made.task && other.begin < made.end && made.begin < other.end)
          fail("a burst request for bytes %zu to %zu overlaps an open one in the other direction",
               made.begin, made.end - 1);
      }
  }

  Request &oldest(Stage stage, const char *call) {
    if (!open[stage].size()) fail("%s has no burst request to serve", call);
    Request &own = open[stage][0];
    for (Adapter *port = newest(); port; port = port->older) {
      if (port->memory != memory || !port->open[stage].size()) continue;
      const Request &other = port->open[stage][0];
      if (other.task == own.task && other.number < own.number)
        fail("%s passes an older request of another port on the same memory", call);
    }
    return own;
  }

  const void *memory;
  size_t word;  // in bytes
  Adapter *older;
  Queue<Request> open[3];
};

}  // namespace fcuda_hls

namespace hls {

template <class T> class burst_maxi {
  static_assert(!(sizeof(T) & (sizeof(T) - 1)), "a word's width is a power of two");
  using Adapter = fcuda_hls::Adapter;

 public:
  burst_maxi(T *memory) : memory(memory), adapter(new Adapter(memory, sizeof(T))) {}
  burst_maxi(const burst_maxi &other) : memory(other.memory), adapter(other.adapter) { adapter->users++; }
  void operator=(const burst_maxi &) = delete;
  ~burst_maxi() {
    if (!--adapter->users) delete adapter;
  }

  void read_request(size_t offset, unsigned length) {
    adapter->request(Adapter::READING, offset * sizeof(T), length * sizeof(T));
  }

  void write_request(size_t offset, unsigned length) {
    adapter->request(Adapter::WRITING, offset * sizeof(T), length * sizeof(T));
  }

  T read() {
    T word = *next(Adapter::READING);
    return word;
  }

  void write(const T &word, ap_int<sizeof(T)> enabled = -1) {
    char *bytes = reinterpret_cast<char *>(next(Adapter::WRITING));
    uint64_t mask = 0;
    for (size_t at = 0; at < sizeof(T); at++, mask >>= 1) {
      if (at % 64 == 0) mask = enabled.from(at);
      if (mask & 1) bytes[at] = reinterpret_cast<const char *>(&word)[at];
    }
  }

  void write_response() { adapter->answer(); }

  friend const void *fcuda_address(const burst_maxi &port) { return port.memory; }

  friend void fcuda_state_adapter(const burst_maxi &port, int latency, int reads, int read_words,
                                  int writes, int write_words) {
    port.adapter->latency = latency > 0 ? latency : 0;
    port.adapter->limits[Adapter::READING] = {size_t(reads), size_t(read_words > 0 ? read_words : 1)};
    port.adapter->limits[Adapter::WRITING] = {size_t(writes), size_t(write_words > 0 ? write_words : 1)};
  }

 private:
  T *next(Adapter::Stage stage) {
    return memory + ptrdiff_t(adapter->beat(stage, sizeof(T))) / ptrdiff_t(sizeof(T));
  }

  T *memory;
  Adapter *adapter;
};

}  // namespace hls

#endif
