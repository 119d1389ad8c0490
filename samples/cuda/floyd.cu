// One Floyd-Warshall step, in place: shortens the paths that gain by passing through vertex k.
// Writes depend on the data. Every block reads row k and column k, which dist[k][k] = 0 keeps unwritten.
__global__ void floyd(int *dist, int *via, int n, int k)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    int i = blockIdx.y * blockDim.y + threadIdx.y;

    if (i < n && j < n) {
        int detour = dist[i * n + k] + dist[k * n + j];
        if (detour < dist[i * n + j]) {
            dist[i * n + j] = detour;
            via[i * n + j] = k;
        }
    }
}

void launch_floyd(int *dist, int *via)
{
    const int n = 150;
    const int k = 37;
    floyd<<<dim3(10, 10), dim3(16, 16)>>>(dist, via, n, k);
}
