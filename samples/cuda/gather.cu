// Irregular-access microbenchmark: load through an index array, compute, store, in a grid-stride loop.
// Only the indices and the results are contiguous; the other addresses are unknown until run time.
__global__ void gather(const float *in0, const float *in1, const float *in2, const float *in3,
                       const float *in4, const float *in5, const float *in6, const float *in7,
                       const int *index, int n, float *out0)
{
    for (int gid = blockIdx.x * blockDim.x + threadIdx.x; gid < n; gid += gridDim.x * blockDim.x) {
        int source = index[gid];
        float r0 = in0[source];
        float r1 = in1[source];
        float r2 = in2[source];
        float r3 = in3[source];
        float r4 = in4[source];
        float r5 = in5[source];
        float r6 = in6[source];
        float r7 = in7[source];

        float r8 = r7 + r3;
        float r9 = r8 * r1;
        float r10 = r9 - r2;
        float r11 = r4 * r6;
        float r12 = r10 + r11;
        out0[gid] = (r0 + r12) / r5;
    }
}

void launch_gather(const float *in0, const float *in1, const float *in2, const float *in3,
                   const float *in4, const float *in5, const float *in6, const float *in7,
                   const int *index, float *out0)
{
    const int n = 8192;
    gather<<<16, 128>>>(in0, in1, in2, in3, in4, in5, in6, in7, index, n, out0);
}
