// Reverses each block's elements through shared memory. The barrier has to stay.
__global__ void reverse(int *data)
{
    __shared__ int held[128];
    int i = blockIdx.x * 128 + threadIdx.x;

    held[threadIdx.x] = data[i];
    __syncthreads();
    data[i] = held[127 - threadIdx.x];
}

void launch_reverse(int *data)
{
    reverse<<<8, 128>>>(data);
}
