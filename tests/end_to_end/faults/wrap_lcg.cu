__global__ void k(float *y, int n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && (i * 48271u) % 10u == 0) y[i] = 0.0f;
}
