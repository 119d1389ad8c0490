#ifndef MODE
#error "build with -DMODE=1 or -DMODE=2"
#endif
__global__ void k(int *y) {
#if MODE == 1
    y[threadIdx.x] = 1;
#else
    y[threadIdx.x] = 2;
#endif
}
