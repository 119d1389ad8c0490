// The operators on vector types that NVIDIA's samples have made customary.
#pragma once
#include "vectors.h"

#define FCUDA_ON_VECTORS template <class V, class T = fcuda::Component<V>>
#define FCUDA_EACH(result) fcuda::each<V>([&](int i) { return result; })
#define FCUDA_AT(v) (&v.x)[i]

#define FCUDA_VECTOR_OPERATOR(op)                                                                  \
  FCUDA_ON_VECTORS V operator op(V a, V b) { return FCUDA_EACH(FCUDA_AT(a) op FCUDA_AT(b)); }      \
  FCUDA_ON_VECTORS V operator op(V a, fcuda::Component<V> b) { return FCUDA_EACH(FCUDA_AT(a) op b); } \
  FCUDA_ON_VECTORS V operator op(fcuda::Component<V> a, V b) { return FCUDA_EACH(a op FCUDA_AT(b)); } \
  FCUDA_ON_VECTORS V &operator op##=(V &a, V b) { return a = a op b; }                             \
  FCUDA_ON_VECTORS V &operator op##=(V &a, fcuda::Component<V> b) { return a = a op b; }
FCUDA_VECTOR_OPERATOR(+) FCUDA_VECTOR_OPERATOR(-) FCUDA_VECTOR_OPERATOR(*) FCUDA_VECTOR_OPERATOR(/)
FCUDA_ON_VECTORS V operator-(V a) { return FCUDA_EACH(-FCUDA_AT(a)); }
