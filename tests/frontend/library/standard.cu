// The standard library, vectors and cuComplex.
#include <cuComplex.h>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/std/utility>

#include "table.cuh"

namespace lib = cuda::std;

__global__ void standard(const float4 *values, float *table)
{
    ROW(float, table, 24);
    const float4 v = values[threadIdx.x];
    const cuComplex a = make_cuComplex(v.x, v.y), b = make_cuComplex(v.z, v.w);
    PUT(cuCrealf(cuCmulf(a, b))) PUT(cuCimagf(cuCdivf(a, b))) PUT(cuCabsf(a)) PUT(cuCfmaf(a, b, a).y)
    lib::complex<float> z(v.x, v.y), w(v.z, v.w);
    z *= lib::conj(w);
    PUT(z.real()) PUT((z / w).imag()) PUT(lib::norm(z + 1.0f)) PUT(lib::abs(w)) PUT(lib::exp(w).real())
    lib::array<float, 3> three = {v.x, v.y, v.z};
    lib::swap(three[0], three[2]);
    float sum = 0;
    for (float item : three) sum = 2 * sum + item;
    PUT(sum) PUT(three.size()) PUT(lib::make_pair(1, v.w).second)
    PUT(lib::numeric_limits<float>::lowest()) PUT(lib::numeric_limits<float>::epsilon())
    PUT(lib::numeric_limits<short>::min()) PUT(lib::numeric_limits<unsigned>::digits)
    PUT(lib::is_signed<char>::value + 2 * lib::is_integral_v<const long> + 4 * lib::is_same_v<int, long>)
    PUT(sizeof(lib::conditional_t<lib::is_floating_point_v<float>, short, long>))
    PUT((lib::make_unsigned_t<short>)-1) PUT(sizeof(lib::common_type_t<int, double>))
    PUT(alignof(char2) + 10 * alignof(short4) + 100 * alignof(float3) + 1000 * alignof(double4))
    PUT(sizeof(uchar3) + 100 * sizeof(long2)) PUT(make_char2(-3, 4).x) PUT(dim3(2, 3).z)
}
