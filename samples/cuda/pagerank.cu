// One PageRank iteration: each vertex pulls rank along its incoming edges, which are stored as CSR.
// The edge lists differ in length, and each edge leads to two reads at a data-dependent address.
__global__ void pagerank(const int *first_edge, const int *sources, const int *out_degree,
                         const float *rank, float *new_rank, int n, float damping)
{
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= n)
        return;

    int begin = first_edge[v];
    int end = first_edge[v + 1];

    float sum = 0.0f;
    for (int e = begin; e < end; e++) {
        int u = sources[e];
        sum += rank[u] / out_degree[u];
    }
    new_rank[v] = (1.0f - damping) / n + damping * sum;
}

void launch_pagerank(const int *first_edge, const int *sources, const int *out_degree,
                     const float *rank, float *new_rank)
{
    const int n = 4000;
    const float damping = 0.85f;
    pagerank<<<32, 128>>>(first_edge, sources, out_degree, rank, new_rank, n, damping);
}
