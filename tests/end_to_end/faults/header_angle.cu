#include <app/config.h>
__global__ void k(int *y) {
    int v = threadIdx.x;
#ifdef USE_BIAS
    v += 1;
#endif
    y[threadIdx.x] = v;
}
