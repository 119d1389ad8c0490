// A batch of fast Walsh transforms of n = 2^log2n points, one per block of n / 4 threads, in shared memory.
// The butterflies work in place, with a stride that changes after every barrier.
#define MAX_POINTS 512

__global__ void fwt1(const float *in, float *out, int log2n)
{
    __shared__ float data[MAX_POINTS];

    int n = 1 << log2n;
    int base = blockIdx.x * n;
    int tid = threadIdx.x;

    for (int i = tid; i < n; i += blockDim.x)
        data[i] = in[base + i];
    __syncthreads();

    // Radix-4 passes, from the widest stride down.
    for (int stride = n >> 2; stride > 0; stride >>= 2) {
        int low = tid & (stride - 1);
        int first = 4 * (tid - low) + low;

        float x0 = data[first];
        float x1 = data[first + stride];
        float x2 = data[first + 2 * stride];
        float x3 = data[first + 3 * stride];

        float sum02 = x0 + x2, diff02 = x0 - x2;
        float sum13 = x1 + x3, diff13 = x1 - x3;

        data[first] = sum02 + sum13;
        data[first + stride] = sum02 - sum13;
        data[first + 2 * stride] = diff02 + diff13;
        data[first + 3 * stride] = diff02 - diff13;
        __syncthreads();
    }

    // An odd power of two leaves one radix-2 pass.
    if (log2n & 1) {
        for (int pair = tid; pair < n / 2; pair += blockDim.x) {
            float even = data[2 * pair];
            float odd = data[2 * pair + 1];
            data[2 * pair] = even + odd;
            data[2 * pair + 1] = even - odd;
        }
        __syncthreads();
    }

    for (int i = tid; i < n; i += blockDim.x)
        out[base + i] = data[i];
}

void launch_fwt1(const float *in, float *out)
{
    const int log2n = 9;
    fwt1<<<48, 128>>>(in, out, log2n);
}
