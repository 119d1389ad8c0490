__global__ void merge(const int *src, int *dst) {
    if (src != dst) dst[threadIdx.x] += src[threadIdx.x];
}
