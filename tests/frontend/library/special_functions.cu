// The math functions that CUDA has and C has not.
#include "table.cuh"

__global__ void special_functions(const double *values, float *singles, double *doubles)
{
    const double d = values[threadIdx.x];
    const float f = (float)d;
    {
        ROW(float, singles, 16);
        float sine, cosine;
        sincospif(9 * f, &sine, &cosine);
        PUT(sine) PUT(cosine) PUT(exp10f(f)) PUT(rcbrtf(f)) PUT(erfinvf(f)) PUT(erfcinvf(f + 1))
        PUT(normcdff(5 * f)) PUT(normcdfinvf(fabsf(f))) PUT(rhypotf(f, 2)) PUT(norm3df(f, 1, 2))
        PUT(rnorm4df(f, 1, 2, 3)) PUT(__exp10f(f)) PUT(__tanf(f)) PUT(__powf(2, f)) PUT(rsqrt(f))
        PUT(tgamma(f + 3))
    }
    ROW(double, doubles, 8);
    PUT(sinpi(7 * d)) PUT(cospi(7 * d)) PUT(exp10(d)) PUT(erfinv(d)) PUT(erfcinv(fabs(d)))
    PUT(normcdf(d)) PUT(normcdfinv(fabs(d))) PUT(rsqrt(d))
}
