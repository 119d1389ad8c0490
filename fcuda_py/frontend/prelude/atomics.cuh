// Atomic functions. Each returns the value that it replaced.
#pragma once

#define ATOMIC(name, T, updated)                                                                  \
    __device__ __fcuda_atomic__ T name(T *address, T value)                                       \
    {                                                                                             \
        T old = *address;                                                                         \
        *address = updated;                                                                       \
        return old;                                                                               \
    }

#define ATOMIC_CAS(T)                                                                             \
    __device__ __fcuda_atomic__ T atomicCAS(T *address, T expected, T value)                      \
    {                                                                                             \
        T old = *address;                                                                         \
        if (old == expected) *address = value;                                                    \
        return old;                                                                               \
    }

#define INTEGER_ATOMICS(T)                                                                        \
    ATOMIC(atomicAdd, T, old + value)                                                             \
    ATOMIC(atomicSub, T, old - value)                                                             \
    ATOMIC(atomicExch, T, value)                                                                  \
    ATOMIC(atomicMin, T, __fcuda_min(old, value))                                                 \
    ATOMIC(atomicMax, T, __fcuda_max(old, value))                                                 \
    ATOMIC(atomicAnd, T, old & value)                                                             \
    ATOMIC(atomicOr, T, old | value)                                                              \
    ATOMIC(atomicXor, T, old ^ value)                                                             \
    ATOMIC_CAS(T)

INTEGER_ATOMICS(int)
INTEGER_ATOMICS(unsigned)
INTEGER_ATOMICS(long long)
INTEGER_ATOMICS(unsigned long long)
ATOMIC_CAS(unsigned short)
ATOMIC(atomicInc, unsigned, old >= value ? 0u : old + 1)
ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
ATOMIC(atomicAdd, float, old + value)
ATOMIC(atomicAdd, double, old + value)
ATOMIC(atomicExch, float, value)

// A design has one kind of atomic, whatever the scope.
#define SCOPED(name, scope) \
    template <class T, class V> __device__ T name##scope(T *address, V value) { return name(address, value); }

#define SCOPE(scope)                                                                              \
    SCOPED(atomicAdd, scope) SCOPED(atomicSub, scope) SCOPED(atomicExch, scope)                   \
    SCOPED(atomicMin, scope) SCOPED(atomicMax, scope) SCOPED(atomicInc, scope)                    \
    SCOPED(atomicDec, scope) SCOPED(atomicAnd, scope) SCOPED(atomicOr, scope)                     \
    SCOPED(atomicXor, scope)                                                                      \
    template <class T, class E, class V> __device__ T atomicCAS##scope(T *address, E expected, V value) \
    { return atomicCAS(address, expected, value); }

SCOPE(_block)
SCOPE(_system)
