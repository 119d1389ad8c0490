// Cheapest path down `rows` rows of a wall, moving straight or diagonally, by dynamic programming.
// Blocks overlap by `rows` columns on each side, and a global read sits inside the loop of barriers.
#define BLOCK 256

__global__ void pathfinder(const int *wall, const int *cost_in, int *cost_out, int cols, int rows)
{
    __shared__ int above[BLOCK];
    __shared__ int current[BLOCK];

    int tx = threadIdx.x;
    int x = blockIdx.x * (BLOCK - 2 * rows) + tx - rows;

    bool on_wall = x >= 0 && x < cols;
    if (on_wall)
        above[tx] = cost_in[x];
    __syncthreads();

    int left = x > 0 ? tx - 1 : tx;
    int right = x < cols - 1 ? tx + 1 : tx;

    bool valid = on_wall;
    for (int row = 0; row < rows; row++) {
        valid = on_wall && tx > row && tx < BLOCK - 1 - row;
        if (valid) {
            int cheapest = min(above[tx], min(above[left], above[right]));
            current[tx] = cheapest + wall[row * cols + x];
        }
        __syncthreads();

        if (valid)
            above[tx] = current[tx];
        __syncthreads();
    }

    if (valid)
        cost_out[x] = above[tx];
}

void launch_pathfinder(const int *wall, const int *cost_in, int *cost_out)
{
    const int cols = 4000;
    const int rows = 16;
    pathfinder<<<18, 256>>>(wall, cost_in, cost_out, cols, rows);
}
