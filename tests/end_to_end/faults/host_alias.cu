__global__ void split(float *lo, float *hi, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) { lo[i] = x[i] * 0.5f; hi[i] = x[i] + 1.0f; }
}
void run(float *d, float *e, int n) { split<<<(n + 255) / 256, 256>>>(d, e, d, n); }
