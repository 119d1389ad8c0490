// y = a * x + y, one element a thread. The last block is partly idle, so its bursts stop at n.
__global__ void saxpy(int n, float a, const float *x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i] + y[i];
}

void launch_saxpy(const float *x, float *y)
{
    const int n = 901;
    const float a = 2.5f;
    saxpy<<<4, 256>>>(n, a, x, y);
}
