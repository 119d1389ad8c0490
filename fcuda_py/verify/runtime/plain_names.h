// Functions whose names a file may well use for something of its own. It gets them only if it does not.
#pragma once

FCUDA_API float saturate(float x) { return __saturatef(x); }
FCUDA_BITS(float_as_int, float, int) FCUDA_BITS(int_as_float, int, float)

#define FCUDA_NORM(T, f)                                          \
  FCUDA_API T norm##f(int count, const T *p) {                    \
    long double length = 0;                                       \
    for (int i = 0; i < count; i++) length = hypotl(length, p[i]); \
    return length;                                                \
  }                                                               \
  FCUDA_API T rnorm##f(int count, const T *p) { return 1 / norm##f(count, p); }
FCUDA_NORM(float, f) FCUDA_NORM(double, )
