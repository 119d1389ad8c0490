__global__ void k(long long *y, long long lo, long long hi, long long t0, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    long long t = t0 + i;
    if (i < n && t >= lo && t <= hi) y[i] = t;
}
