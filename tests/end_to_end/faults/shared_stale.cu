__global__ void k(const float *x, float *y) {
    extern __shared__ float s[];
    s[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    y[blockIdx.x * blockDim.x + threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
void run(float *x, float *y) { const int T = 128; k<<<4, T, T * sizeof(float)>>>(x, y); }
