__device__ unsigned here = 0;
__global__ void flip(int *a, int *b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i] += 1;
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(&here, 1);
        while (atomicAdd(&here, 0) < gridDim.x) {}
    }
    __syncthreads();
    b[i] = a[gridDim.x * blockDim.x - 1 - i];
}
