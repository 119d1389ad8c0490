// The stand-ins' card: a design's C++, called with the address of each port's value or buffer.
// It is built once for each design, with DESIGN, TOP and BANKS defined.
#include DESIGN

#include "card.h"

namespace hls {
template <class T> class burst_maxi;
}

namespace {

// `bytes` is 0 for a pointer.
template <class T> struct Port {
  static constexpr size_t bytes = sizeof(T);
  static T from(void *address) { return *static_cast<T *>(address); }
};
template <class T> struct Port<T *> {
  static constexpr size_t bytes = 0;
  static T *from(void *address) { return static_cast<T *>(address); }
};
template <class T> struct Port<hls::burst_maxi<T>> : Port<T *> {};

template <class... P, size_t... I> void call(void (*top)(P...), void **ports, std::index_sequence<I...>) {
  top(Port<P>::from(ports[I])...);
}

template <class... P> bool install(const char *name, void (*top)(P...)) {
  auto run = [top](void **ports) { call(top, ports, std::index_sequence_for<P...>{}); };
  cards()[name] = {run, {Port<P>::bytes...}, {BANKS}};
  return true;
}

#define TEXT(name) #name
#define NAME_OF(name) TEXT(name)
const bool installed = install(NAME_OF(TOP), TOP);

}  // namespace

extern "C" __attribute__((weak)) void card_run(const char *top, void **ports) { cards().at(top).run(ports); }
extern "C" __attribute__((weak)) int card_port_bytes(const char *top, int port) {
  return cards().at(top).port_bytes.at(port);
}
