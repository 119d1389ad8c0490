// Matrix multiply, c (m x n) = a (m x depth) * b (depth x n), straight from global memory.
// All reuse is left to the GPU's caches, and the dot product's length is known only at run time.
__global__ void mm_naive(const float *a, const float *b, float *c, int m, int n, int depth)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int col = blockIdx.x * blockDim.x + threadIdx.x;

    if (row < m && col < n) {
        float sum = 0.0f;
        for (int k = 0; k < depth; k++)
            sum += a[row * depth + k] * b[k * n + col];
        c[row * n + col] = sum;
    }
}

void launch_mm_naive(const float *a, const float *b, float *c)
{
    const int m = 90;
    const int n = 120;
    const int depth = 100;
    mm_naive<<<dim3(8, 6), dim3(16, 16)>>>(a, b, c, m, n, depth);
}
