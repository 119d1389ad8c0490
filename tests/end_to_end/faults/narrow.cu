#include <cuda_fp8.h>
__global__ void squeeze(float *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = (float)__nv_fp8_e4m3(x[i]);
}
