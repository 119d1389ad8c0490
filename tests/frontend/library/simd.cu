// The video intrinsics, on bytes and on halves.
#include "table.cuh"

#define UNARY(name) PUT(name##2(u)) PUT(name##4(u))
#define BINARY(name) PUT(name##2(u, v)) PUT(name##4(u, v))

__global__ void simd(const unsigned *a, const unsigned *b, unsigned *table)
{
    ROW(unsigned, table, 52);
    const unsigned u = a[threadIdx.x], v = b[threadIdx.x];
    UNARY(__vneg) UNARY(__vabs) UNARY(__vnegss) UNARY(__vabsss)
    BINARY(__vadd) BINARY(__vsub) BINARY(__vaddss) BINARY(__vsubss) BINARY(__vaddus) BINARY(__vsubus)
    BINARY(__vhaddu) BINARY(__vavgs) BINARY(__vavgu) BINARY(__vabsdiffs) BINARY(__vabsdiffu)
    BINARY(__vmins) BINARY(__vmaxu) BINARY(__vsads) BINARY(__vsadu) BINARY(__vcmpeq) BINARY(__vsetne)
    BINARY(__vcmplts) BINARY(__vcmpgeu) BINARY(__vsetgts) BINARY(__vsetleu) BINARY(__vcmples)
}
