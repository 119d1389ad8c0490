// A bank of complex time-domain FIR filters, one per blockIdx.y, on interleaved (re, im) samples.
// The shared window is longer than the block, and is zero-filled beyond either end of the signal.
#define BLOCK 128
#define TAPS 32
#define WINDOW (BLOCK + TAPS - 1)

__global__ void tdfir(const float *signal, const float *coeffs, float *result, int length)
{
    __shared__ float x_re[WINDOW], x_im[WINDOW];
    __shared__ float h_re[TAPS], h_im[TAPS];

    int tid = threadIdx.x;
    int channel = blockIdx.y;
    int start = blockIdx.x * BLOCK;

    if (tid < TAPS) {
        h_re[tid] = coeffs[2 * (channel * TAPS + tid)];
        h_im[tid] = coeffs[2 * (channel * TAPS + tid) + 1];
    }
    for (int i = tid; i < WINDOW; i += BLOCK) {
        int t = start + i - (TAPS - 1);
        if (t >= 0 && t < length) {
            x_re[i] = signal[2 * (channel * length + t)];
            x_im[i] = signal[2 * (channel * length + t) + 1];
        } else {
            x_re[i] = 0.0f;
            x_im[i] = 0.0f;
        }
    }
    __syncthreads();

    float re = 0.0f, im = 0.0f;
    for (int k = 0; k < TAPS; k++) {
        int i = tid + TAPS - 1 - k;
        re += x_re[i] * h_re[k] - x_im[i] * h_im[k];
        im += x_re[i] * h_im[k] + x_im[i] * h_re[k];
    }

    int t = start + tid;
    if (t < length) {
        result[2 * (channel * length + t)] = re;
        result[2 * (channel * length + t) + 1] = im;
    }
}

void launch_tdfir(const float *signal, const float *coeffs, float *result)
{
    const int length = 3000;
    tdfir<<<dim3(24, 4), 128>>>(signal, coeffs, result, length);
}
