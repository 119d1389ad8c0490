// Adds a histogram of bytes to `bins`: each block counts in shared memory, then merges its counts.
// Atomic updates at data-dependent addresses, and every block adds to the same global bins.
#define BINS 256

__global__ void histogram(const unsigned char *data, unsigned int *bins, int n)
{
    __shared__ unsigned int counts[BINS];

    for (int b = threadIdx.x; b < BINS; b += blockDim.x)
        counts[b] = 0;
    __syncthreads();

    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[data[i]], 1u);
    __syncthreads();

    for (int b = threadIdx.x; b < BINS; b += blockDim.x)
        atomicAdd(&bins[b], counts[b]);
}

void launch_histogram(const unsigned char *data, unsigned int *bins)
{
    const int n = 100000;
    histogram<<<16, 256>>>(data, bins, n);
}
