__global__ void k(const float *x, float *y, unsigned long long have, unsigned long long want, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && have != want) y[i] = x[i];
}
