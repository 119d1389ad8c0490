// Calls a top function as Vitis's co-simulation does. Each port gets a memory of its own, of `depth`
// words from its pointer on. Afterwards each written port's is copied back whole, in turn.
#pragma once
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <vector>

struct Adapter {
  size_t depth;
  bool written;
  void *given = nullptr, *own = nullptr;
  size_t bytes = 0;
};

template <class T> T apart(Adapter &, T value) { return value; }

template <class T> T *apart(Adapter &adapter, T *pointer) {
  adapter.given = pointer;
  adapter.bytes = adapter.depth * sizeof(T);
  adapter.own = std::aligned_alloc(64, adapter.bytes);
  return static_cast<T *>(std::memcpy(adapter.own, pointer, adapter.bytes));
}

template <class Top, class... Values> void cosimulate(Top top, std::vector<Adapter> ports, Values... values) {
  size_t port = 0;
  std::apply(top, std::tuple{apart(ports[port++], values)...});
  for (Adapter &adapter : ports)
    if (adapter.written) std::memcpy(adapter.given, adapter.own, adapter.bytes);
}
