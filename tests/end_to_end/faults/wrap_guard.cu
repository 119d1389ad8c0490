__global__ void k(const float *x, float *y, unsigned salt, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && (salt * 31u + i) % 1000u < 300u) y[i] = x[i];
}
