// libcu++'s atomics. A design orders every access, so scopes and memory orders do not matter.
#pragma once
#include "cuda_scopes.cuh"

namespace std {
enum memory_order {
    memory_order_relaxed, memory_order_consume, memory_order_acquire, memory_order_release,
    memory_order_acq_rel, memory_order_seq_cst
};
}

namespace cuda {
using ::std::memory_order;
using ::std::memory_order_relaxed; using ::std::memory_order_acquire; using ::std::memory_order_release;
using ::std::memory_order_acq_rel; using ::std::memory_order_seq_cst;

#define ORDERED memory_order = memory_order_seq_cst

#define FETCH(name, updated)                                                                      \
    __device__ __fcuda_atomic__ T name(T operand, ORDERED) QUALIFIER                              \
    {                                                                                             \
        T old = PLACE;                                                                            \
        PLACE = updated;                                                                          \
        return old;                                                                               \
    }

#define COMPARE(name)                                                                             \
    __device__ __fcuda_atomic__ bool name(T &expected, T desired, ORDERED, ORDERED) QUALIFIER     \
    {                                                                                             \
        const T old = PLACE;                                                                      \
        const bool same = old == expected;                                                        \
        if (same) PLACE = desired;                                                                \
        expected = old;                                                                           \
        return same;                                                                              \
    }

#define ATOMIC_METHODS                                                                            \
    FETCH(exchange, operand) FETCH(fetch_add, old + operand) FETCH(fetch_sub, old - operand)      \
    FETCH(fetch_and, old & operand) FETCH(fetch_or, old | operand) FETCH(fetch_xor, old ^ operand) \
    FETCH(fetch_min, operand < old ? operand : old) FETCH(fetch_max, old < operand ? operand : old) \
    COMPARE(compare_exchange_strong) COMPARE(compare_exchange_weak)                               \
    __device__ __fcuda_atomic__ T load(ORDERED) const { return PLACE; }                           \
    __device__ void store(T value, ORDERED) QUALIFIER { exchange(value); }                        \
    __device__ operator T() const { return load(); }                                              \
    __device__ T operator=(T value) QUALIFIER { store(value); return value; }                     \
    __device__ T operator+=(T operand) QUALIFIER { return fetch_add(operand) + operand; }         \
    __device__ T operator-=(T operand) QUALIFIER { return fetch_sub(operand) - operand; }         \
    __device__ T operator++() QUALIFIER { return fetch_add(1) + 1; }                              \
    __device__ T operator--() QUALIFIER { return fetch_sub(1) - 1; }                              \
    __device__ T operator++(int) QUALIFIER { return fetch_add(1); }                               \
    __device__ T operator--(int) QUALIFIER { return fetch_sub(1); }

#define PLACE __value
#define QUALIFIER
template <class T, thread_scope Scope = thread_scope_system>
struct atomic {
    T __value;
    ATOMIC_METHODS
};

#define PLACE (*__place)
#define QUALIFIER const
template <class T, thread_scope Scope = thread_scope_system>
struct atomic_ref {
    T *__place;
    __device__ explicit atomic_ref(T &place) : __place(&place) {}
    ATOMIC_METHODS
};

__device__ void atomic_thread_fence(memory_order, thread_scope = thread_scope_system) {}

}  // namespace cuda
