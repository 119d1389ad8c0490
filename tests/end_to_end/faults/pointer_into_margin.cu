__global__ void diff(const float *x, float *y) {
    int i = threadIdx.x;
    y[i] = x[i] - x[i - 1];
}
void host(float *base, float *y) { diff<<<1, 64>>>(base + 1, y); }
