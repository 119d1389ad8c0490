// Usage: design FILE...   One file for each port. Ports that name one file share its memory.
//
// A buffer ends where its file does, rounded up to its widest port's word, so that
// AddressSanitizer sees the first access beyond. The file gets that padding back too.
#include <pthread.h>

#include "design_call.h"
#include "files.h"

namespace {

constexpr int PADDING = 0xA5;
constexpr size_t STACK_BYTES = 1 << 28;  // on-chip arrays are local variables
char **files;
void **memory;
size_t *sizes;

int first_port_of(const char *file) {
  int port = 0;
  while (strcmp(files[port], file)) port++;
  return port;
}

}  // namespace

void **fcuda_harness::load_ports(const size_t *words, int count) {
  for (int port = 0; port < count; port++) {
    size_t word = words[port] ? words[port] : 64, &size = sizes[first_port_of(files[port])];
    size_t needed = (fcuda::file_size(files[port]) + word - 1) / word * word;
    if (needed > size) size = needed;
  }
  FILE *addresses = fopen("addresses", "w");
  for (int port = 0; port < count; port++) {
    if (int first = first_port_of(files[port]); first < port) {
      memory[port] = memory[first];
      continue;
    }
    fcuda::require(!posix_memalign(&memory[port], 128, sizes[port]), "memory");
    fcuda::read_file(files[port], memset(memory[port], PADDING, sizes[port]));
    fprintf(addresses, "%s %p\n", files[port], memory[port]);
  }
  fclose(addresses);
  return memory;
}

int main(int count, char **words) {
  files = words + 1;
  memory = (void **)calloc(count, sizeof *memory);
  sizes = (size_t *)calloc(count, sizeof *sizes);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_t thread;
  auto run = [](void *) -> void * {
    if (getenv("FCUDA_TWICE")) fcuda_harness::call_top();
    return fcuda_harness::call_top(), nullptr;
  };
  fcuda::require(!pthread_create(&thread, &attributes, run, nullptr), "thread");
  pthread_join(thread, nullptr);
  for (int port = 0; files[port]; port++)
    if (sizes[port]) fcuda::write_file(files[port], memory[port], sizes[port]);
}
