// Three stages, each of which reads what other threads wrote in the one before.
__global__ void stages(const float *x, const float *gain, const float *bias, float *y)
{
    __shared__ float first[512], second[512], third[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;

    first[t] = x[i];
    __syncthreads();
    second[t] = first[511 - t] * gain[i];
    __syncthreads();
    third[t] = second[511 - t] + bias[i];
    __syncthreads();
    y[i] = third[511 - t];
}

void launch_stages(const float *x, const float *gain, const float *bias, float *y)
{
    stages<<<8, 512>>>(x, gain, bias, y);
}
