__constant__ float gain = 1.0f;
__global__ void k(float *y) { y[threadIdx.x] *= gain; }
