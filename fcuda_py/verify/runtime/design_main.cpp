// Usage: design PADDING PORT...
//
// A PORT is `null`, or `FILE+START+LEAD` for byte START of that file's memory, which begins LEAD bytes
// after an aligned address. Ports that name one file share its memory.
//
// The memory is its file's, rounded out to its ports' words with the byte PADDING. The file gets the
// lead and that padding back too. Each lies alone in a wide slot of address space, so that any access
// beyond is seen, and its address tells whose it is.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "design_call.h"
#include "files.h"

extern "C" void __asan_poison_memory_region(const volatile void *start, size_t bytes);
extern "C" void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);

namespace {

constexpr size_t STACK_BYTES = 1 << 28;  // on-chip arrays are local variables
constexpr size_t SLACK_BYTES = size_t(1) << 35;

struct Port {
  const char *file;  // none for a null pointer
  size_t start, lead;
  Port *first;  // of those that name its file. That one holds the rest:
  char *memory;
  size_t below, bytes;  // the padding in front of it, and its length with that behind
};

int padding, port_count;
Port *ports;

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

void load(Port &port) {
  size_t lead = port.lead, mapped = rounded_up(lead + port.bytes, getpagesize());
  void *slot = mmap(nullptr, mapped + 2 * SLACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  char *pages = (char *)slot + SLACK_BYTES;
  fcuda::require(slot != MAP_FAILED && !mprotect(pages, mapped, PROT_READ | PROT_WRITE), "memory");
  port.memory = pages + lead;
  memset(pages, padding, lead + port.bytes);
  fcuda::read_file(port.file, port.memory);
  if (lead > port.below) __asan_poison_memory_region(pages, lead - port.below);
  __asan_poison_memory_region(port.memory + port.bytes, mapped - lead - port.bytes);
}

void read_ports(char **words) {
  for (Port *port = ports; port < ports + port_count; port++, words++) {
    char *plus = strchr(*words, '+');
    if (!plus) continue;
    *plus = 0;
    *port = {*words, 0, 0, ports};
    sscanf(plus + 1, "%zu+%zu", &port->start, &port->lead);
    while (!port->first->file || strcmp(port->first->file, port->file)) port->first++;
  }
}

}  // namespace

void **fcuda_harness::load_ports(const size_t *words, int count) {
  for (int i = 0; i < count; i++) {
    Port &port = ports[i];
    if (!port.file) continue;
    size_t word = words[i] ? words[i] : 64, below = rounded_up(port.start, word) - port.start;
    size_t bytes = port.start + rounded_up(fcuda::file_size(port.file) - port.start, word);
    if (below > port.first->below) port.first->below = below;
    if (bytes > port.first->bytes) port.first->bytes = bytes;
  }
  void **arguments = (void **)calloc(count + 1, sizeof *arguments);
  FILE *addresses = fopen("addresses", "w");
  for (int i = 0; i < count; i++) {
    Port &port = ports[i];
    if (port.first == &port) load(port), fprintf(addresses, "%s %p\n", port.file, port.memory);
    if (port.file) arguments[i] = port.first->memory + port.start;
  }
  fclose(addresses);
  return arguments;
}

int main(int count, char **words) {
  padding = atoi(words[1]), port_count = count - 2;
  ports = (Port *)calloc(count, sizeof *ports);
  read_ports(words + 2);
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
  for (Port *port = ports; port < ports + port_count; port++) {
    if (port->first != port) continue;
    __asan_unpoison_memory_region(port->memory - port->lead, port->lead);
    fcuda::write_file(port->file, port->memory - port->lead, port->lead + port->bytes);
  }
}
