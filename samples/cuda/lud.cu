// Blocked LU decomposition: updates the tiles below and right of the diagonal tile at (offset, offset).
// Each block reads three tiles of one matrix and writes one of them back in place.
#define TILE 16

__global__ void lud(float *a, int n, int offset)
{
    __shared__ float lower[TILE][TILE];
    __shared__ float upper[TILE][TILE];

    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int row = offset + (blockIdx.y + 1) * TILE + ty;
    int col = offset + (blockIdx.x + 1) * TILE + tx;

    lower[ty][tx] = a[row * n + offset + tx];
    upper[ty][tx] = a[(offset + ty) * n + col];
    __syncthreads();

    float sum = 0.0f;
    for (int k = 0; k < TILE; k++)
        sum += lower[ty][k] * upper[k][tx];
    a[row * n + col] -= sum;
}

void launch_lud(float *a)
{
    const int n = 160;
    const int offset = 16;
    lud<<<dim3(8, 8), dim3(16, 16)>>>(a, n, offset);
}
