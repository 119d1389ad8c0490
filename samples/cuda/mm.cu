// Tiled matrix multiply, c = a * b, with a of `depth` columns and b of n; sizes are multiples of TILE.
// The running sum lives across two barriers in a loop, and each tile is TILE separate rows of memory.
#define TILE 16

__global__ void mm(const float *a, const float *b, float *c, int n, int depth)
{
    __shared__ float a_tile[TILE][TILE];
    __shared__ float b_tile[TILE][TILE];

    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty;
    int col = blockIdx.x * TILE + tx;

    float sum = 0.0f;
    for (int base = 0; base < depth; base += TILE) {
        a_tile[ty][tx] = a[row * depth + base + tx];
        b_tile[ty][tx] = b[(base + ty) * n + col];
        __syncthreads();

        for (int k = 0; k < TILE; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[row * n + col] = sum;
}

void launch_mm(const float *a, const float *b, float *c)
{
    const int n = 128;
    const int depth = 112;
    mm<<<dim3(8, 6), dim3(16, 16)>>>(a, b, c, n, depth);
}
