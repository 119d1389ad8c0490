__global__ void add_bias(float *y, const float *bias) {
    y[threadIdx.x] += bias ? bias[threadIdx.x] : 1.0f;
}
