__global__ void halve(float *begin, float *end) {
    for (float *p = begin + threadIdx.x; p < end; p += blockDim.x) *p *= 0.5f;
}
