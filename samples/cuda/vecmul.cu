// Element-wise product of two vectors, in a grid-stride loop.
// Memory-bound: addresses are contiguous across threads, not across one thread's iterations.
__global__ void vecmul(const float *in0, const float *in1, int n, float *out0)
{
    for (int gid = blockIdx.x * blockDim.x + threadIdx.x; gid < n; gid += gridDim.x * blockDim.x) {
        float r0 = in0[gid];
        float r1 = in1[gid];
        out0[gid] = r0 * r1;
    }
}

void launch_vecmul(const float *in0, const float *in1, float *out0)
{
    const int n = 32000;
    vecmul<<<16, 256>>>(in0, in1, n, out0);
}
