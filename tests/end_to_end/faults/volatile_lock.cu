__device__ int busy = 0;
__global__ void total(volatile int *sum, const int *x) {
    while (atomicCAS(&busy, 0, 1) != 0) {}
    *sum = *sum + x[threadIdx.x];
    __threadfence();
    atomicExch(&busy, 0);
}
