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
  unsigned grid[3], block[3], shared_bytes, threads_backwards, blocks_backwards, junk, seconds;
};

inline Plan read_plan() {
  Plan p;
  require(scanf("%u %u %u %u %u %u %u %u %u %u %u", p.grid, p.grid + 1, p.grid + 2, p.block, p.block + 1,
                p.block + 2, &p.shared_bytes, &p.threads_backwards, &p.blocks_backwards, &p.junk,
                &p.seconds) == 11, "plan");
  return p;
}

constexpr int MAX_VALUES = 4096;

// The rest of the plan: for each parameter and then each variable `FILE COUNT`, followed by COUNT
// times `OFFSET FILE START`: at OFFSET lies a pointer to byte START of that allocation, or a null
// pointer if FILE is `null`. `place(file)` gives the allocation's address. The pointers also go into
// the value's file.
template <class Place> void read_arguments(void **arguments, Place place) {
  char value[64], name[64];
  for (int pointers; scanf("%63s %d", value, &pointers) == 2; arguments++) {
    *arguments = read_file(value, aligned_alloc(64, (file_size(value) / 64 + 1) * 64));
    for (size_t offset, start; pointers-- && scanf("%zu %63s %zu", &offset, name, &start) == 3;) {
      void *address = strcmp(name, "null") ? (char *)place(strdup(name)) + start : nullptr;
      memcpy((char *)*arguments + offset, &address, sizeof address);
    }
    write_file(value, *arguments, file_size(value));
  }
}

}  // namespace fcuda
