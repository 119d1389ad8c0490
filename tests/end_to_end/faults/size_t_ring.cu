__global__ void k(const float *x, float *y) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    y[(i - 5) % 1024] = x[i];
}
