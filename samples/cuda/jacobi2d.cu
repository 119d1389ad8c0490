// One Jacobi sweep: each interior cell becomes the mean of itself and its four neighbours.
// Memory-bound; a block's halo would reach outside the grid at the edges, which must stay unwritten.
__global__ void jacobi2d(const float *in, float *out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;

    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int i = y * width + x;
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    }
}

void launch_jacobi2d(const float *in, float *out)
{
    const int width = 192;
    const int height = 128;
    jacobi2d<<<dim3(12, 8), dim3(16, 16)>>>(in, out, width, height);
}
