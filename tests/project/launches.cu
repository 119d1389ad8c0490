// Kernels for test_launchers.py and launches.cpp.
__global__ void split(float *lo, float *hi, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) { lo[i] = x[i] * 0.5f; hi[i] = x[i] + 1.0f; }
}
void run(float *d, float *e, int n) { split<<<(n + 7) / 8, 8>>>(d, e, d, n); }

__global__ void difference(const float *x, float *y, const float *bias, int n) {
    int i = threadIdx.x;
    if (i < n) y[i] = x[i] - x[i - 1] + (bias ? bias[i] : 0);
}

texture<int> table;
__global__ void measure(const int *begin, const int *end, int *out) {
    if (threadIdx.x) return;
    out[0] = end > begin && end - begin < 100 ? end - begin : 0;
    out[1] = tex1Dfetch(table, 1);
    out[2] = tex1Dfetch(table, 2);
}

__device__ int count = 100;
__constant__ int step = 3;
__global__ void bump() { if (!threadIdx.x) count += step; }
__global__ void peek(int *out) {
    static int peeks = 1;
    if (!threadIdx.x) *out = count * peeks++;
}

extern __constant__ int level;
__global__ void show(int *out) { if (!threadIdx.x) *out = level; }

#pragma fcuda range n=1:8
__global__ void reverse(const float *x, float *y, int n) {
    extern __shared__ float s[];
    if (threadIdx.x < n) s[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < n) y[threadIdx.x] = s[n - 1 - threadIdx.x];
}

struct Item { short id; double weight; };
struct Rule { short step; double gain; };
__global__ void weigh(Item *items, Rule rule, int n) {
    if (threadIdx.x >= n) return;
    items[threadIdx.x].id += rule.step;
    items[threadIdx.x].weight *= rule.gain;
}
