// Which function a call means.
#include "results.cuh"

enum Plain { P = 3 };
enum class Flags : unsigned char { A = 1, B = 2 };
__device__ constexpr Flags operator|(Flags l, Flags r) { return Flags(int(l) | int(r)); }
struct Base { int v; };
struct Middle : Base {};
struct Leaf : Middle {};
struct Meters { float v; __device__ Meters(float f) : v(f) {} };
struct Strict { int v; __device__ explicit Strict(int i) : v(i) {} __device__ explicit operator bool() const { return v > 3; } };
struct Both { __device__ operator int() const { return 1; } __device__ operator float() const { return 2.0f; } };

#define WHICH(name, id, ...) __device__ int name(__VA_ARGS__) { return id; }
WHICH(number, 1, int) WHICH(number, 2, unsigned) WHICH(number, 3, long) WHICH(number, 4, long long)
WHICH(number, 5, double) WHICH(number, 6, char) WHICH(number, 7, signed char)
WHICH(pointer, 1, int *) WHICH(pointer, 2, const int *) WHICH(pointer, 3, const void *) WHICH(pointer, 4, bool)
WHICH(reference, 1, int &) WHICH(reference, 2, const int &) WHICH(reference, 3, int &&)
WHICH(family, 1, const Base &) WHICH(family, 2, const Middle &)
WHICH(user, 1, Meters) WHICH(user, 2, Strict) WHICH(user, 3, int *)
WHICH(fallback, 1, ...) WHICH(fallback, 2, int *)
template <class T> WHICH(generic, 1, T) template <class T> WHICH(generic, 2, T *)
template <class T> WHICH(generic, 3, const T *) WHICH(generic, 4, const Base &) WHICH(generic, 5, long)
template <> WHICH(generic, 6, float)
template <class T> WHICH(pairs, 1, T, T) template <class T, class U> WHICH(pairs, 2, T, U)

namespace geometry {
struct Point { int x; friend __device__ int norm(Point p) { return p.x * p.x; } };
__device__ int mirror(Point p) { return -p.x; }
__device__ int operator-(Point l, Point r) { return l.x - r.x; }
}
namespace first { WHICH(shared, 1, int) }
namespace second { WHICH(shared, 2, float) }
using namespace first;
using second::shared;

struct Access {
    int v;
    __device__ int get() { return 1; }
    __device__ int get() const { return 2; }
    __device__ static int get(int) { return 3; }
};

int host_only(int);
int host_only(int v) { return v; }
WHICH(host_only, 7, float)

WHICH(early, 1, double)
__device__ int before_the_better_one(int v) { return early(v); }
WHICH(early, 2, int)

__device__ int twice(int v) { return 2 * v; }
__device__ int apply(int (*f)(int), int v) { return f(v) + (*f)(1); }
template <int (*F)(int)> __device__ int fixed(int v) { return F(v); }
template <class F> __device__ int deduced(F f, int v) { return f(v); }

KERNEL
{
    INPUTS;
    const int constant = b;
    PUT(number(short(a))); PUT(number(a > b)); PUT(number(1.0f)); PUT(number('c')); PUT(number(int8_t(a)));
    PUT(number(a + 1u)); PUT(number(a + 1L)); PUT(number(1u + 1LL)); PUT(number(P)); PUT(number(+'c'));
    PUT(number(&a - &a)); PUT(number(c ? 'c' : 'd')); PUT(number(c ? 'c' : 1)); PUT(number(1 ? 1 : 2.0));
    float real = 0;
    PUT(pointer(&a)); PUT(pointer(x)); PUT(pointer(&real)); PUT(pointer(real));
    PUT(reference(a)); PUT(reference(constant)); PUT(reference(a + 1)); PUT(reference(real));
    Leaf leaf = {};
    PUT(family(leaf)); PUT(family(Base{1}));
    PUT(user(a)); PUT(user(Strict(a))); PUT(user(nullptr)); PUT(Strict(c) ? 1 : 0); PUT(!Strict(c) && a);
    PUT(fallback(1.5)); PUT(fallback(&a));
    PUT(generic(a)); PUT(generic(&a)); PUT(generic(x)); PUT(generic(Base{})); PUT(generic(leaf));
    PUT(generic(1L)); PUT(generic<>(1L)); PUT(generic(real)); PUT(generic<float>(1));
    PUT(pairs(a, b)); PUT(pairs(a, real));
    geometry::Point point{b};
    PUT(norm(point) + mirror(point) + (point - geometry::Point{c}));
    PUT(shared(1) * 10 + shared(1.0f));
    Access access{};
    const Access &view = access;
    PUT(access.get() + 10 * view.get() + 100 * Access::get(0) + 1000 * view.get(1));
    int whole = Both();
    real = Both();
    PUT(whole + 10 * int(real));
    PUT(int(Flags::A | Flags::B) + (P | 4));
    PUT(host_only(1.0f));
    PUT(before_the_better_one(a) * 10 + early(a));
    PUT(apply(twice, a) + fixed<twice>(b) + fixed<&twice>(b) + deduced(twice, c));
}
