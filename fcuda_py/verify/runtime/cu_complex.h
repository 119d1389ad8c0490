// The complex numbers of cuComplex.h and cuFFT.
#pragma once
#include "vectors.h"

using cuFloatComplex = float2;
using cuDoubleComplex = double2;
using cuComplex = float2;
using cufftComplex = float2;
using cufftDoubleComplex = double2;
using cufftReal = float;
using cufftDoubleReal = double;

#define FCUDA_COMPLEX(C, T, f)                                                                    \
  FCUDA_API C make_##C(T x, T y) { return {x, y}; }                                               \
  FCUDA_API T cuCreal##f(C a) { return a.x; }                                                     \
  FCUDA_API T cuCimag##f(C a) { return a.y; }                                                     \
  FCUDA_API T cuCabs##f(C a) { return hypot(a.x, a.y); }                                          \
  FCUDA_API C cuConj##f(C a) { return {a.x, -a.y}; }                                              \
  FCUDA_API C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                              \
  FCUDA_API C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                              \
  FCUDA_API C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }      \
  FCUDA_API C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }                  \
  FCUDA_API C cuCdiv##f(C a, C b) {                                                               \
    long double x = b.x, y = b.y, square = x * x + y * y;                                         \
    return {T((a.x * x + a.y * y) / square), T((a.y * x - a.x * y) / square)};                    \
  }
FCUDA_COMPLEX(cuFloatComplex, float, f) FCUDA_COMPLEX(cuDoubleComplex, double, )

FCUDA_API float2 make_cuComplex(float x, float y) { return {x, y}; }
FCUDA_API float2 cuComplexDoubleToFloat(double2 a) { return {float(a.x), float(a.y)}; }
FCUDA_API double2 cuComplexFloatToDouble(float2 a) { return {a.x, a.y}; }
