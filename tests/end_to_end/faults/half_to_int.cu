#include <cuda_fp16.h>
__global__ void to_pixel(unsigned char *pixel) {
    __half level = __float2half(100.0f * threadIdx.x - 250.0f);
    pixel[threadIdx.x] = (unsigned char)level;
}
