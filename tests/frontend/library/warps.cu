// Matches, reductions and votes, and cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "table.cuh"

namespace cg = cooperative_groups;

__global__ void warps(const int *values, int *table)
{
    ROW(int, table, 12);
    const int v = values[threadIdx.x];
    const unsigned side = threadIdx.x % 2 ? 0xaaaaaaaau : 0x55555555u;
    int same;
    PUT(__match_any_sync(~0u, v % 4)) PUT(__match_all_sync(~0u, threadIdx.x < 40, &same)) PUT(same)
    PUT(__reduce_add_sync(side, v)) PUT(__reduce_min_sync(~0u, v)) PUT(__reduce_xor_sync(side, (unsigned)v))
    PUT(__uni_sync(~0u, threadIdx.x < 40)) PUT(__ballot_sync(side, v > 0)) PUT(__all_sync(side, threadIdx.x % 2))
    PUT(__shfl_xor_sync(~0u, v, 12, 8)) PUT(__shfl_down_sync(~0u, v, 35)) PUT(__shfl_sync(~0u, v, -3, 16))
}

__device__ int sum_in(cg::thread_group group, int *scratch, int v)
{
    scratch[group.thread_rank()] = v;
    group.sync();
    int sum = 0;
    for (int i = 0; i < group.size(); i++) sum += scratch[i];
    group.sync();
    return sum;
}

__global__ void groups(const float *values, float *table)
{
    ROW(float, table, 16);
    __shared__ int scratch[64];
    const float v = values[threadIdx.x];
    auto block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    PUT(cg::reduce(warp, v, cg::plus<float>())) PUT(cg::reduce(eight, v, cg::less<float>()))
    PUT(cg::inclusive_scan(warp, v)) PUT(cg::exclusive_scan(eight, v))
    PUT(eight.meta_group_rank() + 10 * eight.meta_group_size()) PUT(eight.ballot(v > 0)) PUT(eight.any(v > 0.8f))
    PUT(cg::this_grid().thread_rank()) PUT(sum_in(block, scratch, v * 100))
    PUT(sum_in(cg::tiled_partition(block, 16), scratch + threadIdx.x / 16 * 16, v * 100))
    auto alike = cg::binary_partition(warp, v > 0);
    PUT(alike.thread_rank() + 100 * alike.size()) PUT(alike.shfl(v, 1)) PUT(alike.shfl_down(v, 2))
    PUT(alike.ballot(v * v > 0.25f) & 0xffff) PUT(cg::reduce(alike, v, cg::plus<float>()))
    PUT(eight.match_any(v > 0))
}
