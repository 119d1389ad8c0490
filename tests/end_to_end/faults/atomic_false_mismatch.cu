__global__ void total(const float *x, float *sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 32 == 0) atomicAdd(sum, x[i] * x[i]);
}
