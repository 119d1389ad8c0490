struct Range { int *lo, *hi; };
__global__ void bump(Range r) {
    int *mine = r.lo + threadIdx.x;
    if (mine >= r.hi) return;
    *mine += 1;
}
