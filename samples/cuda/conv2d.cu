// 2D convolution straight from global memory; the source is FILTER - 1 wider and taller than the result.
// Windows overlap in both directions, so each input is fetched FILTER * FILTER times.
#define FILTER 9

__global__ void conv2d(const float *src, const float *filter, float *dst, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    int src_width = width + FILTER - 1;
    float sum = 0.0f;
    for (int fy = 0; fy < FILTER; fy++)
        for (int fx = 0; fx < FILTER; fx++)
            sum += src[(y + fy) * src_width + x + fx] * filter[fy * FILTER + fx];
    dst[y * width + x] = sum;
}

void launch_conv2d(const float *src, const float *filter, float *dst)
{
    const int width = 140;
    const int height = 110;
    conv2d<<<dim3(9, 7), dim3(16, 16)>>>(src, filter, dst, width, height);
}
