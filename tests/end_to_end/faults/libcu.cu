#include <cuda/atomic>
__global__ void count_positive(const int *x, int *count) {
    cuda::atomic_ref<int, cuda::thread_scope_device> c(*count);
    if (x[blockIdx.x * blockDim.x + threadIdx.x] > 0) c.fetch_add(1, cuda::memory_order_relaxed);
}
