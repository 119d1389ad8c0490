// Calls the parts of CUDA's library that the recorded cases leave out. library.npz holds an
// H100's results, from `python tests/verify/test_library.py` on a machine with a GPU.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

#define ROUNDINGS(f, ...) f##_rn(__VA_ARGS__), f##_rz(__VA_ARGS__), f##_rd(__VA_ARGS__), f##_ru(__VA_ARGS__)
#define PACKED(f) f##2(a, b), f##4(a, b)

template <class T> struct Row {
    T *next;
    template <class... V> __device__ void operator()(V... values) { ((*next++ = values), ...); }
};

__global__ void library(const unsigned *words, const float *reals, long long *whole, double *exact, double *close)
{
    const int t = threadIdx.x;
    const unsigned a = words[t], b = words[t + 32], c = words[t + 64];
    const float x = reals[t], y = reals[t + 32], unit = a % 1999 / 1000.0f - 0.999f;
    Row<long long> integers{whole + 160 * t};
    Row<double> exactly{exact + 80 * t}, nearly{close + 20 * t};

    integers(__hadd((int)a, (int)b), __rhadd(a, b), __uhadd(a, b), __urhadd(a, b), __byte_perm(a, b, c & 0x7777));
    integers(__funnelshift_l(a, b, c), __funnelshift_r(a, b, c), __funnelshift_lc(a, b, c % 40), __funnelshift_rc(a, b, c % 40));
    integers(__mul64hi(a * 77777777777ull, b * 99999999999ull), __fns(a, t, int(c % 7) - 3), min(a, (int)b));
    integers(__dp4a(a, b, c), __dp4a((int)a, (int)b, 1), __dp2a_lo(a, b, c), __dp2a_hi((int)a, (int)b, 1));
    integers(PACKED(__vadd), PACKED(__vaddss), PACKED(__vaddus), PACKED(__vsubss), PACKED(__vsubus), PACKED(__vavgs));
    integers(PACKED(__vavgu), PACKED(__vhaddu), PACKED(__vabsdiffs), PACKED(__vsads), PACKED(__vsadu), PACKED(__vmins));
    integers(PACKED(__vcmpges), PACKED(__vsetltu), PACKED(__vcmpne), __vabsss4(a), __vnegss2(a), __vneg4(a));
    integers(ROUNDINGS(__float2int, x), ROUNDINGS(__float2uint, x), ROUNDINGS(__float2ll, x), ROUNDINGS(__double2ull, x));
    integers(ROUNDINGS(__double2int, x), __double2hiint(x / 3.0), __double2loint(x / 3.0));

    exactly(ROUNDINGS(__fadd, x, y), ROUNDINGS(__fmul, x, y), ROUNDINGS(__fdiv, x, y), ROUNDINGS(__fsqrt, x));
    exactly(ROUNDINGS(__fmaf, x, y, unit), ROUNDINGS(__drcp, x), ROUNDINGS(__double2float, x / 3.0));
    exactly(ROUNDINGS(__uint2float, a), ROUNDINGS(__ll2double, a * 77777777777ull));
    exactly(ROUNDINGS(__float2half, x), ROUNDINGS(__float2bfloat16, x), ROUNDINGS(__int2half, int(a) >> 14));
    const __half g = x, h = y;
    const __nv_bfloat16 p = x, q = y;
    exactly(g + h, g * h, __hfma(g, h, g), __hmax(g, h), __hadd_sat(g, h), p - q, p * q, __hfma(p, q, p));
    exactly(__high2float(__hmul2(__floats2half2_rn(x, y), __half2half2(g))), __hltu(g, h), __hne(g, h));
    integers(ROUNDINGS(__half2int, g), __half2ushort_rn(g));

    const cuComplex z = cuCdivf(make_cuComplex(unit, 2), make_cuComplex(3, unit));
    nearly(erfinvf(unit), erfcinv(unit + 1.0), normcdfinvf(unit / 2 + 0.5f), normcdff(unit), erfcxf(unit), sinpif(unit));
    nearly(cospi(9.0 * unit), rcbrtf(unit), rhypotf(unit, 2), norm4df(1, unit, 2, 3), z.x, z.y, cuCabsf(z));

    int same;
    integers(__match_any_sync(~0u, a % 5), __match_all_sync(~0u, a % 2, &same), __reduce_add_sync(~0u, a));
    integers(__reduce_min_sync(~0u, (int)a), __reduce_xor_sync(~0u, a), __shfl_xor_sync(~0u, a, 9, 8));
    const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    integers(cg::inclusive_scan(tile, a), cg::exclusive_scan(tile, a), tile.ballot(a & 1), tile.shfl_up(a, 3));
    const auto side = cg::binary_partition(tile, a & 1);
    integers(side.size(), side.thread_rank(), cg::reduce(side, b, cg::less<unsigned>()), side.shfl(b, 0));
}
