// Takes a `dependence` pragma at its word: what an iteration writes is junk until it is due.
//
// Writes are found by comparing the array with a copy after each iteration.
#pragma once
#include <fcuda_dataflow.h>

namespace fcuda_hls {

class LateWrites {
 public:
  // `rows` has `count` rows. A write can be read `distance` iterations after its own.
  template <class Row> LateWrites(Row *rows, size_t count, long distance)
      : data((char *)rows), size(sizeof(std::remove_all_extents_t<Row>)), distance(distance) {
    // A narrower element may be given the junk's value by chance, and that write would be missed.
    if (in_text_order || size < 4 || !std::is_trivially_copyable_v<Row> || distance < 2) return;
    if (compared > MOST_COMPARED) return;
    bytes = count * sizeof(Row);
    seen = (char *)memcpy(malloc(bytes), data, bytes);
    values = (char *)malloc(bytes);
    due = (long *)malloc(bytes / size * sizeof *due);
  }

  ~LateWrites() {
    release(iteration + distance);
    free(seen), free(values), free(due);
  }

  struct Iteration {
    LateWrites &loop;
    ~Iteration() { loop.end_iteration(); }
  };

 private:
  struct Write {
    size_t at;
    long due;
  };

  static constexpr int JUNK = 0x7B;
  static constexpr size_t STRETCH = 64;                    // elements that are compared at once
  static constexpr size_t MOST_COMPARED = size_t(1) << 32;  // bytes; a long run is checked at its start
  static inline size_t compared;

  void end_iteration() {
    if ((compared += bytes) > MOST_COMPARED) bytes = 0;
    for (size_t first = 0; first < bytes; first += STRETCH * size) {
      size_t end = bytes - first < STRETCH * size ? bytes : first + STRETCH * size;
      if (!memcmp(data + first, seen + first, end - first)) continue;
      for (size_t at = first; at < end; at += size)
        if (memcmp(data + at, seen + at, size)) hold(at);
    }
    release(bytes ? ++iteration : iteration + distance);
  }

  void hold(size_t at) {
    memcpy(values + at, data + at, size);
    memset(data + at, JUNK, size), memset(seen + at, JUNK, size);
    held.push({at, due[at / size] = iteration + distance});
  }

  void release(long now) {
    for (; held.size() && held[0].due <= now; held.pop()) {
      size_t at = held[0].at;
      if (due[at / size] != held[0].due || memcmp(data + at, seen + at, size)) continue;  // overwritten
      memcpy(data + at, values + at, size), memcpy(seen + at, values + at, size);
    }
  }

  char *data, *seen = nullptr, *values = nullptr;
  size_t size, bytes = 0;
  long distance, iteration = 0, *due = nullptr;
  Queue<Write> held;
};

}  // namespace fcuda_hls
