// What every file gets: the integer types of 64-bit Linux, dim3, barriers and fences.
#pragma once

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t, ptrdiff_t, ssize_t, clock_t;
typedef unsigned char uint8_t, u_char;
typedef unsigned short uint16_t, ushort;
typedef unsigned int uint32_t, uint, u_int;
typedef unsigned long uint64_t, uintptr_t, size_t, ulong;

namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;
using ::intptr_t; using ::uintptr_t; using ::ptrdiff_t; using ::size_t;
}

struct uint3 { unsigned int x, y, z; };

struct dim3 {
    unsigned int x, y, z;
    __device__ constexpr dim3(unsigned int vx = 1, unsigned int vy = 1, unsigned int vz = 1)
        : x(vx), y(vy), z(vz) {}
    __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __device__ constexpr operator uint3() const { return uint3{x, y, z}; }
};

constexpr int warpSize = 32;

__device__ void __syncthreads() { __fcuda_barrier(); }
__device__ int __syncthreads_count(int vote) { return __fcuda_count(vote != 0); }
__device__ int __syncthreads_or(int vote) { return __fcuda_count(vote != 0) != 0; }
__device__ int __syncthreads_and(int vote) { return __fcuda_count(vote == 0) == 0; }
__device__ void __syncwarp(unsigned int mask = 0xffffffffu) { __fcuda_sync(mask); }

// A design already keeps the order of a thread's accesses, wherever another thread could tell.
__device__ void __threadfence() {}
__device__ void __threadfence_block() {}
__device__ void __threadfence_system() {}

__device__ void __nanosleep(unsigned int nanoseconds) {}
__device__ void __trap() { __fcuda_assert(false); }
