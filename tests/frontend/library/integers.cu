// Integer intrinsics.
#include "table.cuh"

__global__ void integers(const unsigned *a, const unsigned *b, unsigned *table)
{
    ROW(unsigned, table, 24);
    const unsigned u = a[threadIdx.x], v = b[threadIdx.x];
    const int p = u, q = v;
    const long long wide = (unsigned long long)u << 32 | v, other = (unsigned long long)v << 32 | ~u;
    PUT(__hadd(p, q)) PUT(__rhadd(p, q)) PUT(__uhadd(u, v)) PUT(__urhadd(u, v)) PUT(__sad(p, q, 3u))
    PUT(__funnelshift_l(u, v, v % 70)) PUT(__funnelshift_lc(u, v, v % 70))
    PUT(__funnelshift_r(u, v, v % 70)) PUT(__funnelshift_rc(u, v, v % 70))
    PUT(__dp4a(p, q, 7)) PUT(__dp4a(u, v, 7u)) PUT(__dp2a_lo(p, q, 7)) PUT(__dp2a_hi(u, v, 7u))
    PUT(__mul64hi(wide, other)) PUT(__mul64hi(wide, other) >> 32) PUT(__umul64hi(wide, other))
    PUT(__byte_perm(u, v, v)) PUT(__fns(u, v % 32, (int)(v >> 8 & 15) - 7)) PUT(__fns(u, 0, v % 20 + 1))
    PUT(__ffsll(wide)) PUT(__clzll(wide)) PUT(__mul24(p, q)) PUT(umin(p, q)) PUT(llmax(p, v))
}
