// The kernels of passes.md.
#define T threadIdx.x
#define I (blockIdx.x * 64 + threadIdx.x)

__global__ void scale(const float *x, float *y, float a) { y[I] = a * x[I]; }

__global__ void spread(int *y) { y[T] = __shfl_sync(~0u, y[T], 0); }

__global__ void number(int *y) { y[blockIdx.x * blockDim.x + T] = blockDim.x; }

__global__ void guarded(int *y, unsigned n)
{
    if (T >= n) return;
    y[T] = 1;
}

__global__ void rows(const float *x, float *y, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++) sum += x[k * 64 + T];
    y[T] = sum;
}

__global__ void leave(int *y, unsigned n)
{
    if (T >= n) return;
    y[T] = 1;
    __syncthreads();
    y[64 + T] = y[0];
}

__global__ void reverse(int *y)
{
    int v = y[63 - T];
    __syncthreads();
    y[T] = v;
}

__global__ void fill(int *y, unsigned n)
{
    for (unsigned i = T; i < n; i += 64) y[i] = 1;
}

__constant__ float curve[256];
__global__ void look_up(const unsigned char *x, float *y) { y[I] = curve[x[I]]; }

__global__ void shift(int *y)
{
    __shared__ int s[65];
    s[T + 1] = T;
    __syncthreads();
    if (T > 0) y[T] = s[T];
}

__global__ void wrap(const int *x, int *y, unsigned mask) { y[I] = x[I & mask]; }

__global__ void taps(const float *x, float *y)
{
    float sum = 0;
    for (int k = 0; k < 4; k++) sum += x[I + k];
    y[I] = sum;
}

__global__ void power(float *y, int n)
{
    float v = 1;
    for (int k = 0; k < n; k++) v *= T;
    y[T] = v;
}

__global__ void few(int *y)
{
    if (T < 8) y[T] = T;
}

__global__ void late(const int *x, int *y)
{
    __shared__ int s[64];
    s[T] = T;
    __syncthreads();
    y[I] = s[63 - T] + x[I];
}

__global__ void weigh(const float *w, float *y) { y[I] = w[T]; }

__global__ void relay(int *y)
{
    __shared__ int a[64], b[64], c[64];
    a[T] = T;
    __syncthreads();
    b[T] = a[63 - T];
    __syncthreads();
    c[T] = b[63 - T];
    __syncthreads();
    y[T] = c[63 - T];
}

__global__ void staged(const int *x, int *y)
{
    __shared__ int s[64];
    s[T] = x[I];
    __syncthreads();
    y[I] = s[63 - T];
}

__global__ void tree(int *y)
{
    __shared__ int s[64];
    s[T] = T;
    for (unsigned half = 2; half > 0; half >>= 1) {
        __syncthreads();
        if (T < half) s[T] += s[T + half];
    }
    if (T == 0) y[blockIdx.x] = s[0];
}

__global__ void pair(const int *x, int *y, int n) { y[I] = x[I] + x[I + n]; }

__global__ void pick(int *y, int n)
{
    int a[2] = {1, (int)T};
    y[T] = a[n];
}

__global__ void sift(const int *x, int *y)
{
    if (x[I] > 0) y[I] = 1;
}

__global__ void slide(int *y, int n)
{
    __shared__ int s[128];
    s[T + n] = T;
    __syncthreads();
    y[T] = s[127 - T];
}

__global__ void edge(int *y)
{
    __shared__ int s[64];
    int t = T;
    s[t] = t;
    __syncthreads();
    y[t] = s[t < 63 ? t + 1 : t];
}

__global__ void largest(const int *x, int *y) { atomicMax(y, x[I]); }

__global__ void ticket(int *next, int *y) { y[I] = atomicAdd(next, 1); }

__global__ void halve(int *y)
{
    int v = T;
    while (v > 9) v /= 2;
    y[T] = v;
}

__global__ void reuse(const int *x, int *y)
{
    __shared__ int s[128];
    s[T] = x[T], s[T + 64] = x[T + 64];
    __syncthreads();
    int sum = s[2 * T] + s[2 * T + 1];
    __syncthreads();
    s[T] = sum;
    __syncthreads();
    y[T] = s[63 - T];
}

__global__ void bucket(const float *x, unsigned *y, int bits)
{
    y[T] = (unsigned)x[T] >> bits | 1u << T % 32;
}

__global__ void clamped(const float *x, float *y, int shift) {
    int i = threadIdx.x - shift;
    if (i < 0) i = 0;
    y[threadIdx.x] = x[i];
}

__global__ void short_product(float *y) { y[__mul24(blockIdx.y, 64) + threadIdx.x] = 0; }

__global__ void trailing(const float *x, float *y, int n) {
    int t = threadIdx.x;
    float before = x[t];
    for (int k = 1; k < n; k++) {
        float here = x[k * 64 + t];
        y[k * 64 + t] = here - before;
        before = here;
    }
}

__global__ void by_twos(const float *x, float *y) {
    float sum = 0;
    for (int k = 0; k < 100; k += 2) {
        sum += x[k];
        sum += x[k + 1];
    }
    y[threadIdx.x] = sum;
}

__global__ void global_sum(const float *x, float *y, int n) {
    y[threadIdx.x] = 0;
    for (int k = 0; k < n; k++) y[threadIdx.x] += x[k];
}

__global__ void volatile_sum(const float *x, float *y, int n) {
    __shared__ volatile float part[64];
    int t = threadIdx.x;
    part[t] = 0;
    for (int k = t; k < n; k += 64) part[t] += x[k];
    y[t] = part[t ^ 1];
}
