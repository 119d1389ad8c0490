__global__ void k(const int *x, volatile int *sums, volatile int *ready) {
    int b = blockIdx.x;
    if (threadIdx.x == 0) {
        int before = 0;
        if (b > 0) { while (ready[b - 1] == 0) {} __threadfence(); before = sums[b - 1]; }
        sums[b] = before + x[b];
        __threadfence();
        ready[b] = 1;
    }
}
