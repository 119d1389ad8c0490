__global__ void k(const float *x, float *y, int n) {
    extern __shared__ float s[];
    if (threadIdx.x < n) s[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < n) y[threadIdx.x] = s[n - 1 - threadIdx.x];
}
