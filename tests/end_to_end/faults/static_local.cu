__global__ void tally(const int *x, int *out) {
    static __device__ int seen;
    if (threadIdx.x == 0 && blockIdx.x == 0) { seen += x[0]; *out = seen; }
}
