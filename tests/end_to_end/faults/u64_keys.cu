__global__ void k(unsigned long long *y, unsigned long long first, unsigned long long last) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long key = first + i;
    if (key < last) y[i] = key % 7;
}
