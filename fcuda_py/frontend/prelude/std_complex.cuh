// std::complex, for finite values.
#pragma once
#include "more_math.cuh"

namespace std {

template <class T>
struct complex {
    typedef T value_type;
    T re, im;

    __device__ constexpr complex(T r = T(), T i = T()) : re(r), im(i) {}
    __device__ constexpr T real() const { return re; }
    __device__ constexpr T imag() const { return im; }
    __device__ void real(T value) { re = value; }
    __device__ void imag(T value) { im = value; }
#define COMPLEX_UPDATE(op) \
    template <class U> __device__ complex &operator op##=(U other) { return *this = *this op other; }
    COMPLEX_UPDATE(+) COMPLEX_UPDATE(-) COMPLEX_UPDATE(*) COMPLEX_UPDATE(/)
};

#define ON_COMPLEX(Result) template <class T> __device__ Result
#define Z complex<T>

ON_COMPLEX(T) real(Z z) { return z.re; }
ON_COMPLEX(T) imag(Z z) { return z.im; }
ON_COMPLEX(T) norm(Z z) { return z.re * z.re + z.im * z.im; }
ON_COMPLEX(T) abs(Z z) { return ::hypot(z.re, z.im); }
ON_COMPLEX(T) arg(Z z) { return ::atan2(z.im, z.re); }
ON_COMPLEX(Z) conj(Z z) { return Z(z.re, -z.im); }
ON_COMPLEX(Z) polar(T radius, T angle) { return Z(radius * ::cos(angle), radius * ::sin(angle)); }
ON_COMPLEX(Z) exp(Z z) { return polar(::exp(z.re), z.im); }

ON_COMPLEX(Z) operator-(Z z) { return Z(-z.re, -z.im); }
ON_COMPLEX(Z) operator+(Z a, Z b) { return Z(a.re + b.re, a.im + b.im); }
ON_COMPLEX(Z) operator+(Z a, T b) { return Z(a.re + b, a.im); }
ON_COMPLEX(Z) operator+(T a, Z b) { return Z(a + b.re, b.im); }
ON_COMPLEX(Z) operator-(Z a, Z b) { return Z(a.re - b.re, a.im - b.im); }
ON_COMPLEX(Z) operator-(Z a, T b) { return Z(a.re - b, a.im); }
ON_COMPLEX(Z) operator-(T a, Z b) { return Z(a - b.re, -b.im); }
ON_COMPLEX(Z) operator*(Z a, Z b) { return Z(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }
ON_COMPLEX(Z) operator*(Z a, T b) { return Z(a.re * b, a.im * b); }
ON_COMPLEX(Z) operator*(T a, Z b) { return Z(a * b.re, a * b.im); }
ON_COMPLEX(Z) operator/(Z a, T b) { return Z(a.re / b, a.im / b); }
// Scaled by a power of two, which changes no digit, so that no square overflows.
ON_COMPLEX(Z) operator/(Z a, Z b)
{
    const T scale = ::exp2(-::logb(::fmax(::fabs(b.re), ::fabs(b.im))));
    return a * conj(b * scale) / norm(b * scale) * scale;
}
ON_COMPLEX(Z) operator/(T a, Z b) { return Z(a) / b; }
ON_COMPLEX(bool) operator==(Z a, Z b) { return a.re == b.re && a.im == b.im; }
ON_COMPLEX(bool) operator!=(Z a, Z b) { return !(a == b); }

}  // namespace std

#undef Z
