__global__ void k(const float *x, float *y) {
    __shared__ float s[64];
    size_t t = threadIdx.x;
    s[t] = x[t] * x[t];
    __syncthreads();
    y[t] = s[(t - 1) % 64];
}
