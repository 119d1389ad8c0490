// 1D Haar wavelet transform of n samples: each block takes 2 * BLOCK of them through `levels` levels.
// Global writes sit amid the arithmetic, `shared` is reused in place, and half the threads retire per level.
#define BLOCK 256
#define INV_SQRT_2 0.70710678f

__global__ void dwt(const float *id, float *od, float *approx, int n, int levels)
{
    __shared__ float shared[2 * BLOCK];

    int tid = threadIdx.x;
    int bid = blockIdx.x;

    shared[tid] = id[bid * 2 * BLOCK + tid];
    shared[BLOCK + tid] = id[bid * 2 * BLOCK + BLOCK + tid];
    __syncthreads();

    // The first level packs its approximations into the lower half of `shared`.
    float data0 = shared[2 * tid];
    float data1 = shared[2 * tid + 1];
    __syncthreads();

    int g_wpos = n / 2 + bid * BLOCK + tid;
    od[g_wpos] = (data0 - data1) * INV_SQRT_2;
    shared[tid] = (data0 + data1) * INV_SQRT_2;
    __syncthreads();

    // Later levels leave theirs in place, `gap` apart. A level's details start at od[n >> level].
    int active = BLOCK;
    int gap = 1;
    for (int level = 2; level <= levels; level++) {
        active >>= 1;
        if (tid < active) {
            int idata0 = 2 * gap * tid;
            int idata1 = idata0 + gap;
            g_wpos = (n >> level) + bid * active + tid;
            od[g_wpos] = (shared[idata0] - shared[idata1]) * INV_SQRT_2;
            shared[idata0] = (shared[idata0] + shared[idata1]) * INV_SQRT_2;
        }
        gap <<= 1;
        __syncthreads();
    }

    if (tid < active)
        approx[bid * active + tid] = shared[gap * tid];
}

void launch_dwt(const float *id, float *od, float *approx)
{
    const int n = 16384;
    const int levels = 9;
    dwt<<<32, 256>>>(id, od, approx, n, levels);
}
