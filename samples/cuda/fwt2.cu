// One radix-4 pass, in global memory, of Walsh transforms of n points; blockIdx.y picks the transform.
// A block touches four separate runs of memory, whose addresses come from a run-time bit mask.
__global__ void fwt2(const float *in, float *out, int n, int stride)
{
    int butterfly = blockIdx.x * blockDim.x + threadIdx.x;
    int low = butterfly & (stride - 1);
    int first = blockIdx.y * n + 4 * (butterfly - low) + low;

    float x0 = in[first];
    float x1 = in[first + stride];
    float x2 = in[first + 2 * stride];
    float x3 = in[first + 3 * stride];

    float sum02 = x0 + x2, diff02 = x0 - x2;
    float sum13 = x1 + x3, diff13 = x1 - x3;

    out[first] = sum02 + sum13;
    out[first + stride] = sum02 - sum13;
    out[first + 2 * stride] = diff02 + diff13;
    out[first + 3 * stride] = diff02 - diff13;
}

void launch_fwt2(const float *in, float *out)
{
    const int n = 8192;
    const int stride = 512;
    fwt2<<<dim3(8, 4), 256>>>(in, out, n, stride);
}
