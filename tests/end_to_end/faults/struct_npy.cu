struct It { short id; double w; };
__global__ void k(const It *x, double *y) { y[threadIdx.x] = x[threadIdx.x].w + x[threadIdx.x].id; }
