__global__ void low_bits(unsigned *mask, int bits) {
    mask[threadIdx.x] = (1u << bits) - 1u;
}
