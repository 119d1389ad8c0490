// Hands a design its buffers, and counts each access to them. See traffic.py.
#include <sys/mman.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

static const size_t BUFFER = size_t{1} << 28, ALL = 32 * BUFFER;

static char *reserve() {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *start = mmap(nullptr, ALL, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) perror("mmap"), exit(1);
  return (char *)start;
}

enum Use : char { READ = 1, WRITTEN = 2 };
static char *const memory = reserve(), *const uses = reserve();
static long long moved, distinct;

static void count(const void *address, size_t size, Use use) {
  size_t first = (uintptr_t)address - (uintptr_t)memory;
  if (first >= ALL) return;
  moved += size;
  for (size_t at = first; at < first + size; at++) distinct += !(uses[at] & use), uses[at] |= use;
}

#define COUNT(size)                                                  \
  void __asan_load##size##_noabort(void *at) { count(at, size, READ); } \
  void __asan_store##size##_noabort(void *at) { count(at, size, WRITTEN); }

extern "C" {
COUNT(1) COUNT(2) COUNT(4) COUNT(8) COUNT(16)
void __asan_loadN_noabort(void *at, size_t size) { count(at, size, READ); }
void __asan_storeN_noabort(void *at, size_t size) { count(at, size, WRITTEN); }
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char *) {}
void __asan_after_dynamic_init() {}

void *__real_memcpy(void *to, const void *from, size_t size);
void *__wrap_memcpy(void *to, const void *from, size_t size) {
  count(to, size, WRITTEN), count(from, size, READ);
  return __real_memcpy(to, from, size);
}
}

char *counted_buffer(int number) { return memory + number * BUFFER; }
void run_design();

int main() {
  run_design();
  printf("%lld %lld\n", moved, distinct);
}
