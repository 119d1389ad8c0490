// Each thread takes three inputs, and writes a row of results.
#define KERNEL __global__ void k(const int *x, int *y)
#define INPUTS                                                                                    \
    const int t = threadIdx.x;                                                                    \
    int a = x[3 * t] & 63, b = (x[3 * t + 1] & 31) - 16, c = x[3 * t + 2] & 7, filled = 0
#define PUT(...) do { int result_ = (__VA_ARGS__); y[96 * t + filled++] = result_; } while (0)
