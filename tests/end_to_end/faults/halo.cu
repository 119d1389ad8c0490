__global__ void diff(const float *x, float *y) {
    int i = blockIdx.x * 64 + threadIdx.x;
    float left = x[i - 1];
    if (i == 0) left = x[0];
    y[i] = x[i] - left;
}
