struct Hist { int bins[4]; };
__device__ Hist hist = {{0, 0, 0, 0}};
__global__ void count(const int *x) { atomicAdd(hist.bins + (x[threadIdx.x] & 3), 1); }
__global__ void show(int *out) { out[threadIdx.x] = hist.bins[threadIdx.x]; }
void run(int *x, int *d) { count<<<1, 64>>>(x); show<<<1, 4>>>(d); }
