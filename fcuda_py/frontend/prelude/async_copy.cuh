// Asynchronous copies. Each is done at once, which is one of the orders that CUDA allows, so a
// thread never waits for its own, and waiting for those of a group is a barrier.
#pragma once
#include "cuda_scopes.cuh"
#include "groups.cuh"

template <class To, class From>
__device__ void __pipeline_memcpy_async(To *to, const From *from, size_t bytes) { memcpy(to, from, bytes); }
template <class To, class From>
__device__ void __pipeline_memcpy_async(To *to, const From *from, size_t bytes, size_t zeros)
{
    memcpy(to, from, bytes - zeros);
    memset((char *)to + (bytes - zeros), 0, zeros);
}
__device__ void __pipeline_commit() {}
__device__ void __pipeline_wait_prior(size_t stages) {}

template <class Group, class T>
__device__ void __fcuda_copy_together(const Group &group, T *to, const T *from, size_t bytes)
{
    __fcuda_assume("a group's memcpy_async copies whole elements");
    __fcuda_assert(bytes % sizeof(T) == 0);
    for (int i = group.thread_rank(); i < (int)(bytes / sizeof(T)); i += group.size()) to[i] = from[i];
}

namespace cooperative_groups {
template <class Group, class T>
__device__ void memcpy_async(const Group &group, T *to, const T *from, size_t bytes)
{ __fcuda_copy_together(group, to, from, bytes); }
template <class Group, class T>
__device__ void memcpy_async(const Group &group, T *to, size_t to_count, const T *from, size_t from_count)
{ __fcuda_copy_together(group, to, from, __fcuda_min(to_count, from_count) * sizeof(T)); }
template <class Group> __device__ void wait(const Group &group) { group.sync(); }
template <unsigned Stages, class Group> __device__ void wait_prior(const Group &group) { group.sync(); }
}

namespace cuda {

template <size_t Alignment>
struct aligned_size_t {
    size_t value;
    __device__ explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
    __device__ constexpr operator size_t() const { return value; }
};

// Of a block's pipeline, only the kind in which every thread both produces and consumes.
template <thread_scope Scope>
struct pipeline {
    __device__ void producer_acquire() { if constexpr (Scope != thread_scope_thread) __fcuda_barrier(); }
    __device__ void producer_commit() {}
    __device__ void consumer_wait() { producer_acquire(); }
    __device__ void consumer_release() {}
};

template <thread_scope Scope, int Stages> struct pipeline_shared_state { char unused; };

__device__ pipeline<thread_scope_thread> make_pipeline() { return pipeline<thread_scope_thread>(); }
template <thread_scope Scope, int Stages>
__device__ pipeline<Scope> make_pipeline(const cooperative_groups::thread_block &, pipeline_shared_state<Scope, Stages> *)
{ return pipeline<Scope>(); }
template <int Stages> __device__ void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &) {}

template <class To, class From, class Waiter>
__device__ void memcpy_async(To *to, const From *from, size_t bytes, Waiter &) { memcpy(to, from, bytes); }
template <class Group, class T, class Waiter>
__device__ void memcpy_async(const Group &group, T *to, const T *from, size_t bytes, Waiter &)
{ __fcuda_copy_together(group, to, from, bytes); }

template <thread_scope Scope>
struct barrier {
    char unused;
    struct arrival_token {};
    __device__ arrival_token arrive() { return {}; }
    __device__ void wait(arrival_token) { arrive_and_wait(); }
    __device__ void arrive_and_wait()
    {
        if constexpr (Scope != thread_scope_block)
            __fcuda_refuse("grid-sync", "blocks run one after another, so they cannot wait for each other; split the kernel in two here");
        __fcuda_barrier();
    }
};

template <thread_scope Scope> __device__ void init(barrier<Scope> *, ptrdiff_t threads)
{
    __fcuda_assume("each cuda::barrier waits for the whole block");
    __fcuda_assert(threads == blockDim.x * blockDim.y * blockDim.z);
}

}  // namespace cuda
