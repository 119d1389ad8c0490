// Rules of C++ that a translator can miss without any error to show for it.
#include <algorithm>
#include <stdint.h>
#include <type_traits>
#include <utility>
#include "results.cuh"

struct Moved {
    int v;
    __device__ Moved(int x) : v(x) {}
    __device__ Moved(const Moved &o) : v(o.v + 1) {}
    __device__ Moved(Moved &&o) : v(o.v + 100) { o.v = 0; }
    __device__ Moved &operator=(const Moved &o) { v = o.v + 7; return *this; }
    __device__ Moved &operator=(Moved &&o) { v = o.v + 1000; return *this; }
};
__device__ int category(const int &) { return 1; }
__device__ int category(int &&) { return 2; }
__device__ int category(int &) { return 3; }
template <class T> __device__ int forwarded(T &&v) { return category(std::forward<T>(v)); }

struct Qualified {
    int v;
    __device__ int moved() & { return 1; }
    __device__ int moved() && { return 2; }
    __device__ int shaky() { return 1; }
    __device__ int shaky() volatile { return 2; }
    __device__ operator int() const { return v; }
    __device__ operator int() { return v + 1; }
};

struct Odd {
    int v;
    __device__ bool operator&&(const Odd &o) { return v + o.v == 3; }
    __device__ int operator,(int) { return 77; }
    template <class T> __device__ operator T() const { return T(v) / 2; }
};

const int size = 4;
__device__ int found() { return 1; }
namespace later {
__device__ int before() { return size; }
const int size = 9;
}
template <class T> struct Base { __device__ int found() { return 2; } };
template <class T> struct Derived : Base<T> { __device__ int both() { return 10 * found() + this->found(); } };

struct Made { int v = 7, w; __device__ Made(int x) : w(x) {} };
struct Heir : Made { using Made::Made; int sum = v + w; };
template <int N> struct Slot { int v; __device__ Slot(int x) : v(x) {} };
struct Slots : Slot<0>, Slot<1> { __device__ Slots(int x) : Slot<0>(x), Slot<1>(2 * x) {} };

class Hidden { int i; char c; };
struct InPadding : Hidden { char d; };
struct Empty {};
struct Twice : Empty { Empty e; int z; };
typedef float __attribute__((aligned(16))) Aligned;
struct Spread { char c; Aligned f; };

enum Small : unsigned char { small = 200 };
enum Colour { red, green, blue };
__device__ int promoted(int) { return 1; }
__device__ int promoted(unsigned char) { return 2; }
struct Fields { char c; int x : 4; short y : 9, : 2, z : 7; long long w : 40; Colour k : 2; unsigned u : 3; };

struct Steps {
    struct At {
        int i;
        __device__ int operator*() const { return i; }
        __device__ At &operator++() { i += 3; return *this; }
        __device__ bool operator!=(const At &end) const { return i < end.i; }
    } first, last;
    __device__ At begin() const { return first; }
    __device__ At end() const { return last; }
};

template <class T, class = void> struct has_v : std::false_type {};
template <class T> struct has_v<T, std::void_t<decltype(std::declval<T>().v)>> : std::true_type {};
template <class F, size_t... I> __device__ void unrolled(F f, std::index_sequence<I...>)
{ (f(std::integral_constant<size_t, I>{}), ...); }

namespace outer { namespace inner { __device__ int gcd(int, int); } }
__device__ int outer::inner::gcd(int a, int b) { return b ? gcd(b, a % b) : a; }
typedef int &(Made::*NeverUsed)(int);
struct Ring { Ring *next; int v; };

KERNEL
{
    INPUTS;
    Moved m(a), n(std::move(m));
    PUT(m.v); PUT(n.v); PUT((m = n).v); PUT((m = Moved(b)).v);
    PUT(forwarded(a) + 4 * forwarded(3) + 16 * forwarded(t) + 64 * category(std::move(a)));
    Qualified q{a};
    volatile Qualified shaken{b};
    PUT(q.moved() + 4 * Qualified().moved() + 16 * q.shaky() + 64 * shaken.shaky()); PUT(q + 1);
    Odd odd{c};
    const float halved = odd;
    PUT(odd && Odd{1}); PUT((odd, 3)); PUT(halved * 2);
    PUT(later::before()); PUT(Derived<int>().both());
    PUT(Heir(a).sum); PUT(Slots(a).Slot<1>::v);
    PUT(sizeof(InPadding)); PUT(sizeof(Twice)); PUT(sizeof(Spread)); PUT(promoted(small)); PUT(sizeof(u'a'));

    Fields f = {1, b, short(a * 9), short(b), -a * 1000000000LL, blue, unsigned(a)};
    PUT(sizeof f); PUT(f.c + f.x); PUT(f.y); PUT(f.z); PUT(f.w >> 20); PUT(f.k); PUT(f.u - 8 < 0);
    PUT(f.x = a); PUT(f.x++); PUT(f.u += 5); PUT(category(f.x + 0)); PUT(((const Fields *)x)[t].z);

    int sum = 0;
    for (int i : Steps{{c}, {a}}) sum += i;
    unrolled([&](auto i) { sum = 2 * sum + (decltype(i)::value); }, std::make_index_sequence<3>{});
    PUT(sum); PUT(std::max({a, b, c})); PUT(outer::inner::gcd(a, c));
    PUT(has_v<Odd>::value + 2 * has_v<int>::value + 4 * std::is_enum_v<Small> + 8 * std::is_base_of_v<Made, Heir>);
    PUT(std::is_convertible_v<int, Made> + 2 * std::is_trivially_copyable_v<Moved> + 4 * sizeof(std::decay_t<int[9]>));

    Ring ring = {&ring, a};
    const int(*pairs)[2] = reinterpret_cast<decltype(pairs)>(x);
    { int(sum); sum = 5; }
    PUT(ring.next->next->v + pairs[t][1] % 2 + sum);
    uintptr_t address = (uintptr_t)(x + a) + 15;
    address &= ~uintptr_t(15);
    PUT(*(const int *)address);
}
