// Jumps, and the order in which effects happen.
#include "results.cuh"

__device__ int bump(int &v) { return v += 3; }
__device__ int peek(const int *p) { return *p; }
__device__ int pair(int l, int r) { return 100 * l + r; }
struct Two { int l, r; };

__device__ int sign(int v)
{
    for (;;) {
        if (v < 0) return -1;
        switch (v) { case 0: return 0; default: break; }
        return 1;
    }
}

__device__ int collatz(int v)
{
    int steps = 0;
again:
    if (v <= 1) goto out;
    steps++;
    if (v & 1) goto odd;
    v /= 2;
    goto again;
odd:
    v = 3 * v + 1;
    goto again;
out:
    return steps;
}

__device__ int retry(int v)
{
    int tries = 0;
    if (v == 3) goto top;
    v += 2;
top:
    tries++;
    for (int i = 0; i < 3; i++)
        if (v-- > 2 * i + 1) goto top;
    return tries * 100 + v;
}

template <int N> __device__ int fixed()
{
    int r = 0;
    switch (N) { case 1: int late; r += 1; case 2: late = 2; r += late; break; default: r = 50; case 3: r += 4; }
    return r;
}

KERNEL
{
    INPUTS;
    PUT(sign(b)); PUT(collatz(a)); PUT(retry(c));
    PUT(fixed<1>() + 10 * fixed<2>() + 100 * fixed<3>() + 1000 * fixed<4>());
    int r = 0;
    switch (c) {
        int skipped;
    default: r++;
    case 1: { r += 10; if (a & 1) break; }
    case 2: case 3: skipped = 100; r += skipped; break;
    case 4: switch (a & 3) { case 0: r = 7; break; case 1: r = 8; } r *= 2;
    case 5: ;
    }
    PUT(r);
    switch (c) case 6: r = -1;
    switch (char(a * 8)) { case -8: r += 5; }
    PUT(r);
    int i = 0;
    do { if (++i == 2) continue; if (i == c) break; r += i; } while (bump(r) < 40 && i < 6);
    PUT(r + i);
    do { if (a & 2) break; r = 0; } while (0);
    for (i = 0; i < min(c, 4); i++) { if (i == 1) continue; r += i; }
    PUT(r);
    int v = a;
    Two two{v, bump(v)}, three = {peek(&v), v++};
    PUT(pair(two.l, two.r) + pair(three.l, three.r));
    int cells[4] = {1, 2, 3, 0};
    i = 0;
    cells[i++] = i;
    cells[bump(i) & 3] += bump(i);
    PUT(cells[0] + 10 * cells[1]);
    v = cells[cells[0] & 3] = 3;
    PUT(v + cells[0]);
    v += bump(v);
    PUT(v); PUT(v << (bump(v) & 3)); PUT((v = 1, v + 1));
    (v = a) += 2;
    ++++v;
    PUT(v);
    PUT(c > 3 && bump(v) > 20); PUT(c > 5 || bump(v) > 20); PUT(c ? bump(v) : v--); PUT(v);
    c & 1 ? (void)bump(v) : (void)0;
    PUT(v + sizeof(bump(v)) + (false && bump(v))); PUT(v);
    bool flag = b;
    flag += 1; flag &= a;
    unsigned char small = 250;
    small += a; small >>= 1; small *= 1.5f;
    PUT(flag + 2 * small); PUT(-small); PUT(small++ + 0);
}
