// Asynchronous copies. Each happens when it is asked for, and a wait for a group's copies is a
// wait for the group.
#pragma once
#include "groups.h"
#include "libcu.h"

namespace fcuda {

// Each thread of the group copies one slice.
template <class Group> void copy_together(const Group &group, void *to, const void *from, size_t bytes) {
  size_t first = bytes * group.thread_rank() / group.size(), end = bytes * (group.thread_rank() + 1) / group.size();
  fcuda_memcpy((char *)to + first, (const char *)from + first, end - first);
}

inline void wait_for(cuda::thread_scope scope) {
  if (scope == cuda::thread_scope_block) __syncthreads();
  else if (scope != cuda::thread_scope_thread) fail("waits for other blocks, which the reference cannot");
}

}  // namespace fcuda

FCUDA_API void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
  fcuda_memcpy(to, from, bytes - zeros);
  fcuda_memset((char *)to + bytes - zeros, 0, zeros);
}
FCUDA_API void __pipeline_commit() {}
FCUDA_API void __pipeline_wait_prior(size_t) {}

namespace cooperative_groups {

template <class Group> void memcpy_async(const Group &group, void *to, const void *from, size_t bytes) {
  fcuda::copy_together(group, to, from, bytes);
}
template <class Group, class T> void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
  fcuda::copy_together(group, to, from, min(room, count) * sizeof(T));
}
template <class Group> void wait(const Group &group) { group.sync(); }
template <unsigned Stages, class Group> void wait_prior(const Group &group) { group.sync(); }

}  // namespace cooperative_groups

namespace cuda {

template <size_t Alignment> struct aligned_size_t {
  size_t value;
  explicit constexpr aligned_size_t(size_t value) : value(value) {}
  constexpr operator size_t() const { return value; }
};

template <thread_scope Scope, int Stages> struct pipeline_shared_state {};

// Every thread both produces and consumes.
template <thread_scope Scope> struct pipeline {
  void producer_acquire() { fcuda::wait_for(Scope); }  // until the stage's last readers are done
  void producer_commit() {}
  void consumer_wait() { fcuda::wait_for(Scope); }
  void consumer_release() {}
};

inline pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <thread_scope Scope, int Stages>
pipeline<Scope> make_pipeline(const cooperative_groups::thread_block &, pipeline_shared_state<Scope, Stages> *) {
  return {};
}
template <int Stages> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &) {}

template <thread_scope Scope> struct barrier {
  struct arrival_token {};
  arrival_token arrive() { return {}; }
  void wait(arrival_token) { fcuda::wait_for(Scope); }
  void arrive_and_wait() { wait(arrive()); }
};

template <thread_scope Scope> void init(barrier<Scope> *, ptrdiff_t threads) {
  if (threads != cooperative_groups::thread_block::size()) fcuda::fail("has a cuda::barrier for a part of the block");
}

template <class Waiter> void memcpy_async(void *to, const void *from, size_t bytes, Waiter &) {
  fcuda_memcpy(to, from, bytes);
}
template <class Group, class Waiter>
void memcpy_async(const Group &group, void *to, const void *from, size_t bytes, Waiter &) {
  fcuda::copy_together(group, to, from, bytes);
}

}  // namespace cuda
