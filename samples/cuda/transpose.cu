// Matrix transpose through a padded shared tile, by blocks of TILE x ROWS threads.
// Pure data movement: the tile is written by rows and read by columns, and edge tiles are partial.
#define TILE 32
#define ROWS 8

__global__ void transpose(const float *in, float *out, int width, int height)
{
    __shared__ float tile[TILE][TILE + 1];

    int x = blockIdx.x * TILE + threadIdx.x;
    int y = blockIdx.y * TILE + threadIdx.y;
    for (int r = 0; r < TILE; r += ROWS)
        if (x < width && y + r < height)
            tile[threadIdx.y + r][threadIdx.x] = in[(y + r) * width + x];
    __syncthreads();

    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
    for (int r = 0; r < TILE; r += ROWS)
        if (x < height && y + r < width)
            out[(y + r) * height + x] = tile[threadIdx.x][threadIdx.y + r];
}

void launch_transpose(const float *in, float *out)
{
    const int width = 220;
    const int height = 150;
    transpose<<<dim3(7, 5), dim3(32, 8)>>>(in, out, width, height);
}
