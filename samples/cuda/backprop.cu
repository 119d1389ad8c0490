// Forward pass of a neural-network layer: each block sums TILE inputs' contributions to TILE hidden units.
// One column of threads loads the inputs, a tree adds along y, and one row writes the partial sums.
#define TILE 16

__global__ void backprop(const float *input, const float *weights, float *partial, int hidden)
{
    __shared__ float activation[TILE];
    __shared__ float product[TILE][TILE];

    int tx = threadIdx.x;
    int ty = threadIdx.y;
    int from = blockIdx.y * TILE + ty;
    int to = blockIdx.x * TILE + tx;

    if (tx == 0)
        activation[ty] = input[from];
    product[ty][tx] = weights[from * hidden + to];
    __syncthreads();

    product[ty][tx] *= activation[ty];
    __syncthreads();

    for (int span = 1; span < TILE; span *= 2) {
        if (ty % (2 * span) == 0)
            product[ty][tx] += product[ty + span][tx];
        __syncthreads();
    }

    if (ty == 0)
        partial[blockIdx.y * hidden + to] = product[0][tx];
}

void launch_backprop(const float *input, const float *weights, float *partial)
{
    const int hidden = 32;
    backprop<<<dim3(2, 48), dim3(16, 16)>>>(input, weights, partial, hidden);
}
