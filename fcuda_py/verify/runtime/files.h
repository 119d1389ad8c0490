// How the programs that we build get a launch, and give its results back.
//
// Standard input holds the plan. Each piece of memory is a file in the current folder.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

namespace fcuda {

inline void require(bool ok, const char *what) {
  if (!ok) perror(what), exit(2);
}

inline size_t file_size(const char *name) {
  struct stat status;
  require(!stat(name, &status), name);
  return status.st_size;
}

inline void *read_file(const char *name, void *data) {
  size_t bytes = file_size(name);
  FILE *file = fopen(name, "rb");
  require(file && fread(data, 1, bytes, file) == bytes && !fclose(file), name);
  return data;
}

inline void write_file(const char *name, const void *data, size_t bytes) {
  FILE *file = fopen(name, "wb");
  require(file && fwrite(data, 1, bytes, file) == bytes && !fclose(file), name);
}

struct Plan {
  unsigned grid[3], block[3], shared_bytes, backwards, junk, seconds;
};

inline Plan read_plan() {
  Plan p;
  require(scanf("%u %u %u %u %u %u %u %u %u %u", p.grid, p.grid + 1, p.grid + 2, p.block, p.block + 1,
                p.block + 2, &p.shared_bytes, &p.backwards, &p.junk, &p.seconds) == 10, "plan");
  return p;
}

constexpr int MAX_VALUES = 4096;

// The rest of the plan: for each parameter and then each variable `FILE COUNT`, followed by COUNT
// times `OFFSET FILE`, a pointer within it. `place(file)` loads that buffer and gives its address,
// which also goes into the value's file.
template <class Place> void read_arguments(void **arguments, Place place) {
  char value[64], name[64];
  for (int pointers; scanf("%63s %d", value, &pointers) == 2; arguments++) {
    *arguments = read_file(value, aligned_alloc(64, (file_size(value) / 64 + 1) * 64));
    for (size_t offset; pointers-- && scanf("%zu %63s", &offset, name) == 2;) {
      void *address = place(strdup(name));
      memcpy((char *)*arguments + offset, &address, sizeof address);
    }
    write_file(value, *arguments, file_size(value));
  }
}

}  // namespace fcuda
