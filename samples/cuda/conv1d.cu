// 1D convolution straight from global memory: n outputs from n + TAPS - 1 inputs.
// Neighbouring threads read overlapping windows, so each input is fetched TAPS times.
#define TAPS 17

__global__ void conv1d(const float *src, const float *filter, float *dst, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < n) {
        float sum = 0.0f;
        for (int k = 0; k < TAPS; k++)
            sum += src[i + k] * filter[TAPS - 1 - k];
        dst[i] = sum;
    }
}

void launch_conv1d(const float *src, const float *filter, float *dst)
{
    const int n = 24500;
    conv1d<<<96, 256>>>(src, filter, dst, n);
}
