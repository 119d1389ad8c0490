// Tree reduction in shared memory: each block sums 2 * BLOCK elements.
// Half the threads retire after each barrier, and the order of the additions decides the rounding.
#define BLOCK 256

__global__ void reduce(const float *in, float *block_sums, int n)
{
    __shared__ float sums[BLOCK];

    int tid = threadIdx.x;
    int i = blockIdx.x * 2 * BLOCK + tid;

    float sum = i < n ? in[i] : 0.0f;
    if (i + BLOCK < n)
        sum += in[i + BLOCK];
    sums[tid] = sum;
    __syncthreads();

    for (int active = BLOCK / 2; active > 0; active >>= 1) {
        if (tid < active)
            sums[tid] += sums[tid + active];
        __syncthreads();
    }

    if (tid == 0)
        block_sums[blockIdx.x] = sums[0];
}

void launch_reduce(const float *in, float *block_sums)
{
    const int n = 32100;
    reduce<<<63, 256>>>(in, block_sums, n);
}
