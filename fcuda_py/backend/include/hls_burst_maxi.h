// hls::burst_maxi for g++, where Vitis is absent. It stops at whatever AMD's model stops at.
//
// Each port keeps its own requests, as its adapter does. AMD's model keeps one queue for all the
// ports on a memory and runs one task at a time, so a task's requests are also held to that.
#ifndef FCUDA_HLS_BURST_MAXI_H
#define FCUDA_HLS_BURST_MAXI_H

#include <initializer_list>

#include "ap_int.h"
#include "fcuda_channel.h"

namespace fcuda_hls {

struct Request {
  size_t begin, next, end;  // in bytes
  size_t number;            // counts the requests of all ports
  const void *task;
};

class Adapter {
 public:
  enum Stage { READING, WRITING, ANSWERING };

  explicit Adapter(const void *memory) : memory(memory), older(newest()) { newest() = this; }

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
    size_t count = open[stage].size() + (stage == WRITING ? open[ANSWERING].size() : 0);
    if (count > most_open[stage])
      fail("%zu burst requests are open, more than num_%s_outstanding allows: that can deadlock",
           count, stage == READING ? "read" : "write");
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
  size_t most_open[2] = {SIZE_MAX, SIZE_MAX};  // `fcuda verify` sets these from the pragma

 private:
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
  Adapter *older;
  Queue<Request> open[3];
};

}  // namespace fcuda_hls

namespace hls {

template <class T> class burst_maxi {
  static_assert(!(sizeof(T) & (sizeof(T) - 1)), "a word's width is a power of two");
  using Adapter = fcuda_hls::Adapter;

 public:
  burst_maxi(T *memory) : memory(memory), adapter(new Adapter(memory)) {}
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

  friend void fcuda_state_outstanding(const burst_maxi &port, int reads, int writes) {
    port.adapter->most_open[Adapter::READING] = reads;
    port.adapter->most_open[Adapter::WRITING] = writes;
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
