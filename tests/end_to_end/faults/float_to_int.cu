__global__ void bucket(unsigned *bin, float shift) {
    unsigned b = (unsigned)(threadIdx.x - shift);
    bin[threadIdx.x] = min(b, 15u);
}
