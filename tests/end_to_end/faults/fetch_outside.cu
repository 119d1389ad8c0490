__global__ void step_up(cudaTextureObject_t t, float *d) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    d[i] = tex1Dfetch<float>(t, i) - tex1Dfetch<float>(t, i - 1);
}
