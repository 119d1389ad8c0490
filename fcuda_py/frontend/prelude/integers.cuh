// Integer intrinsics.
#pragma once

extern "C" __device__ int fcuda_popc(unsigned);
extern "C" __device__ int fcuda_clz(unsigned);
extern "C" __device__ int fcuda_clz64(unsigned long long);
extern "C" __device__ unsigned fcuda_brev(unsigned);
extern "C" __device__ unsigned fcuda_byte_perm(unsigned, unsigned, unsigned);
extern "C" __device__ unsigned fcuda_fns(unsigned, unsigned, int);
extern "C" __device__ int fcuda_mul24(int, int);
extern "C" __device__ unsigned long long fcuda_umul64hi(unsigned long long, unsigned long long);

__device__ int __popc(unsigned x) { return fcuda_popc(x); }
__device__ int __popcll(unsigned long long x) { return fcuda_popc(x) + fcuda_popc(x >> 32); }
__device__ int __clz(int x) { return fcuda_clz(x); }
__device__ int __clzll(long long x) { return fcuda_clz64(x); }
__device__ int __ffs(int x) { return 32 - fcuda_clz(x & -(unsigned)x); }
__device__ int __ffsll(long long x) { return 64 - fcuda_clz64(x & -(unsigned long long)x); }
__device__ unsigned __brev(unsigned x) { return fcuda_brev(x); }
__device__ unsigned long long __brevll(unsigned long long x)
{ return (unsigned long long)fcuda_brev(x) << 32 | fcuda_brev(x >> 32); }
__device__ unsigned __byte_perm(unsigned x, unsigned y, unsigned s) { return fcuda_byte_perm(x, y, s); }
__device__ unsigned __fns(unsigned mask, unsigned base, int offset) { return fcuda_fns(mask, base, offset); }

__device__ int __mul24(int x, int y) { return fcuda_mul24(x, y); }
__device__ unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__device__ int __mulhi(int x, int y) { return (long long)x * y >> 32; }
__device__ unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
__device__ unsigned long long __umul64hi(unsigned long long x, unsigned long long y)
{ return fcuda_umul64hi(x, y); }
__device__ long long __mul64hi(long long x, long long y)
{ return fcuda_umul64hi(x, y) - (x < 0 ? y : 0) - (y < 0 ? x : 0); }

__device__ unsigned __sad(int x, int y, unsigned sum)
{ return sum + (x < y ? (unsigned)y - x : (unsigned)x - y); }
__device__ unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + (x < y ? y - x : x - y); }
__device__ int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
__device__ int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
__device__ unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
__device__ unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }

#define FUNNEL(name, moved) \
    __device__ unsigned name(unsigned low, unsigned high, unsigned shift) \
    { return ((unsigned long long)high << 32 | low) moved; }

FUNNEL(__funnelshift_l, << (shift & 31) >> 32)
FUNNEL(__funnelshift_lc, << __fcuda_min(shift, 32u) >> 32)
FUNNEL(__funnelshift_r, >> (shift & 31))
FUNNEL(__funnelshift_rc, >> __fcuda_min(shift, 32u))

#define DOT_PRODUCTS(T, Byte, Short)                                                              \
    __device__ T __dp4a(T a, T b, T sum)                                                          \
    {                                                                                             \
        return (unsigned)sum + (Byte)a * (Byte)b + (Byte)(a >> 8) * (Byte)(b >> 8)                \
            + (Byte)(a >> 16) * (Byte)(b >> 16) + (Byte)(a >> 24) * (Byte)(b >> 24);              \
    }                                                                                             \
    __device__ T __dp2a_lo(T a, T b, T sum)                                                       \
    { return (unsigned)sum + (Short)a * (Byte)b + (Short)(a >> 16) * (Byte)(b >> 8); }            \
    __device__ T __dp2a_hi(T a, T b, T sum) { return __dp2a_lo(a, b >> 16, sum); }

DOT_PRODUCTS(int, signed char, short)
DOT_PRODUCTS(unsigned, unsigned char, unsigned short)

__device__ int __builtin_popcount(unsigned x) { return __popc(x); }
__device__ int __builtin_popcountll(unsigned long long x) { return __popcll(x); }
__device__ int __builtin_clz(unsigned x) { return __clz(x); }
__device__ int __builtin_clzll(unsigned long long x) { return __clzll(x); }
__device__ int __builtin_ctz(unsigned x) { return __ffs(x) - 1; }
__device__ int __builtin_ctzll(unsigned long long x) { return __ffsll(x) - 1; }
__device__ int __builtin_ffs(int x) { return __ffs(x); }
__device__ unsigned __builtin_bswap32(unsigned x) { return __byte_perm(x, 0, 0x0123); }
