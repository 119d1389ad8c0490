// One step of Gaussian elimination: subtracts multiples of the pivot row from the rows below, in a and b.
// Both are updated in place while every block reads the pivot row, at an offset known only at run time.
__global__ void gaussian(float *a, float *b, const float *multipliers, int n, int pivot)
{
    int col = pivot + blockIdx.x * blockDim.x + threadIdx.x;
    int row = pivot + 1 + blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || col >= n)
        return;

    float factor = multipliers[row];
    a[row * n + col] -= factor * a[pivot * n + col];
    if (col == pivot)
        b[row] -= factor * b[pivot];
}

void launch_gaussian(float *a, float *b, const float *multipliers)
{
    const int n = 160;
    const int pivot = 5;
    gaussian<<<dim3(10, 10), dim3(16, 16)>>>(a, b, multipliers, n, pivot);
}
