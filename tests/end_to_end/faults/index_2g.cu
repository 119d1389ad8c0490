__global__ void k(unsigned *y, unsigned first) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= first && i - first < 4) y[i - first] = 1;
}
