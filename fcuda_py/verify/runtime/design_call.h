// Calls a design's top function, whatever its parameters are. design_main.cpp supplies them.
#pragma once
#include <stddef.h>

#include <type_traits>
#include <utility>

namespace hls {
template <class T> class burst_maxi;
}

namespace fcuda_harness {

// The bytes of a port's word if it points to memory, else 0.
template <class P> constexpr size_t word_bytes = 0;
template <class T> constexpr size_t word_bytes<T *> = sizeof(T);
template <class T> constexpr size_t word_bytes<hls::burst_maxi<T>> = sizeof(T);

template <class T> T *argument(void *address, T **) { return static_cast<T *>(address); }
template <class T> T *argument(void *address, hls::burst_maxi<T> *) { return static_cast<T *>(address); }
template <class T> T &argument(void *address, T *) { return *static_cast<T *>(address); }

void **load_ports(const size_t *words, int count);
void call_top();

template <class... P, size_t... I> void call(void (*top)(P...), std::index_sequence<I...>) {
  const size_t words[] = {word_bytes<P>..., 0};
  void **ports = load_ports(words, sizeof...(P));
  top(argument(ports[I], static_cast<std::remove_reference_t<P> *>(nullptr))...);
}

template <int Ports, class... P> void call(void (*top)(P...)) {
  static_assert(sizeof...(P) == Ports, "its parameters are not those that these options give");
  call(top, std::index_sequence_for<P...>{});
}

}  // namespace fcuda_harness
