// One level of breadth-first search: the frontier's unvisited neighbours become the next frontier.
// Few threads have work, their edge lists differ in length, and they scatter their writes.
__global__ void bfs(const int *first_edge, const int *edges, int *depth, const unsigned char *visited,
                    unsigned char *frontier, unsigned char *next_frontier, int n)
{
    int v = blockIdx.x * blockDim.x + threadIdx.x;

    if (v < n && frontier[v]) {
        frontier[v] = 0;
        for (int e = first_edge[v]; e < first_edge[v + 1]; e++) {
            int neighbour = edges[e];
            if (!visited[neighbour]) {
                // The whole frontier is at one depth, so threads that meet here write the same values.
                depth[neighbour] = depth[v] + 1;
                next_frontier[neighbour] = 1;
            }
        }
    }
}

void launch_bfs(const int *first_edge, const int *edges, int *depth, const unsigned char *visited,
                unsigned char *frontier, unsigned char *next_frontier)
{
    const int n = 8000;
    bfs<<<32, 256>>>(first_edge, edges, depth, visited, frontier, next_frontier, n);
}
