// Divergence microbenchmark ("for-in + if-in"): load, compute, store, in a grid-stride loop.
// Both the inner loop's bound and the branch inside it depend on values loaded by each thread.
__global__ void divergent(const float *in0, const float *in1, const float *in2, const float *in3,
                          const float *in4, const float *in5, const float *in6, const float *in7,
                          const int *trips, const int *flags, int n, float *out0)
{
    for (int gid = blockIdx.x * blockDim.x + threadIdx.x; gid < n; gid += gridDim.x * blockDim.x) {
        float r0 = in0[gid];
        float r1 = in1[gid];
        float r2 = in2[gid];
        float r3 = in3[gid];
        float r4 = in4[gid];
        float r5 = in5[gid];
        float r6 = in6[gid];
        float r7 = in7[gid];

        float result = r0;
        for (int i = 0; i < trips[gid]; i++) {
            if (flags[gid] % 2 == 0) {
                float r8 = r7 + r3;
                float r9 = r8 * r1;
                float r10 = r9 - r2;
                float r11 = r4 * r6;
                float r12 = r10 + r11;
                result = (result + r12) / r5;
            }
        }
        out0[gid] = result;
    }
}

void launch_divergent(const float *in0, const float *in1, const float *in2, const float *in3,
                      const float *in4, const float *in5, const float *in6, const float *in7,
                      const int *trips, const int *flags, float *out0)
{
    const int n = 8192;
    divergent<<<16, 128>>>(in0, in1, in2, in3, in4, in5, in6, in7, trips, flags, n, out0);
}
