#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
namespace cg = cooperative_groups;
__global__ void mirror(const float *x, float *y) {
    __shared__ float tile[64];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, tile, x + 64 * blockIdx.x, sizeof tile);
    cg::wait(block);
    y[64 * blockIdx.x + threadIdx.x] = tile[63 - threadIdx.x];
}
