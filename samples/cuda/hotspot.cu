// Chip temperature after `steps` time steps, from each cell's power and the conductances gx, gy and gz.
// Tiles overlap: the valid part of a tile shrinks by one cell per step, and only its centre is written.
#define TILE 16

__global__ void hotspot(const float *power, const float *temp_in, float *temp_out, int cols, int rows,
                        int steps, float dt_over_cap, float gx, float gy, float gz, float ambient)
{
    __shared__ float heat[TILE][TILE];
    __shared__ float temp[TILE][TILE];
    __shared__ float next[TILE][TILE];

    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int centre = TILE - 2 * steps;
    int x = blockIdx.x * centre + tx - steps;
    int y = blockIdx.y * centre + ty - steps;

    bool on_chip = x >= 0 && x < cols && y >= 0 && y < rows;
    if (on_chip) {
        heat[ty][tx] = power[y * cols + x];
        temp[ty][tx] = temp_in[y * cols + x];
    }
    __syncthreads();

    // The chip's sides are insulated: there a cell is its own neighbour.
    int west = x > 0 ? tx - 1 : tx;
    int east = x < cols - 1 ? tx + 1 : tx;
    int north = y > 0 ? ty - 1 : ty;
    int south = y < rows - 1 ? ty + 1 : ty;

    bool valid = on_chip;
    for (int step = 1; step <= steps; step++) {
        valid = on_chip && tx >= step && tx < TILE - step && ty >= step && ty < TILE - step;
        if (valid) {
            float t = temp[ty][tx];
            float flow = gx * (temp[ty][west] + temp[ty][east] - 2.0f * t) +
                         gy * (temp[north][tx] + temp[south][tx] - 2.0f * t) +
                         gz * (ambient - t);
            next[ty][tx] = t + dt_over_cap * (heat[ty][tx] + flow);
        }
        __syncthreads();

        if (valid)
            temp[ty][tx] = next[ty][tx];
        __syncthreads();
    }

    if (valid)
        temp_out[y * cols + x] = temp[ty][tx];
}

void launch_hotspot(const float *power, const float *temp_in, float *temp_out)
{
    const int cols = 128;
    const int rows = 96;
    const int steps = 2;
    const float dt_over_cap = 0.34f;
    const float gx = 0.1f;
    const float gy = 0.12f;
    const float gz = 0.002f;
    const float ambient = 300.0f;
    hotspot<<<dim3(11, 8), dim3(16, 16)>>>(power, temp_in, temp_out, cols, rows, steps,
                                           dt_over_cap, gx, gy, gz, ambient);
}
