struct Stats { int count; __device__ void bump() { count++; } };
__device__ Stats stats = {0};
__global__ void tick() { stats.bump(); }
__global__ void show(int *out) { out[0] = stats.count; }
void run(int *d) { tick<<<1, 1>>>(); show<<<1, 1>>>(d); }
