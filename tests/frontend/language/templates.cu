// Deduction, specialisation and computing while translating.
#include <type_traits>
#include "results.cuh"

template <int N> struct Factorial { enum { value = N * Factorial<N - 1>::value }; };
template <> struct Factorial<0> { enum { value = 1 }; };

template <class T, class U = int> struct Kind { static constexpr int id = 0; };
template <class T> struct Kind<T *> { static constexpr int id = 1; };
template <class T> struct Kind<const T *> { static constexpr int id = 2; };
template <class T> struct Kind<T, T> { static constexpr int id = 3; };
template <class T, int N> struct Kind<T[N], char> { static const int id = 10 + N; };

template <class T, int N> struct Vec {
    using value_type = T;
    static const int size;
    T e[N];
    __device__ T &operator[](int i) { return e[i]; }
    __device__ T sum() const;
    template <class U> __device__ Vec<U, N> as() const;
};
template <class T, int N> const int Vec<T, N>::size = N;
template <class S, int M> __device__ S Vec<S, M>::sum() const { S s = 0; for (S v : e) s += v; return s; }
template <class T, int N> template <class U> __device__ Vec<U, N> Vec<T, N>::as() const
{
    Vec<U, N> r;
    for (int i = 0; i < N; i++) r[i] = U(e[i]) / 2;
    return r;
}
template <class T> using Triple = Vec<T, 3>;
template <class T> __device__ T head(Triple<T> v) { return v[0]; }
template <class T, int N> __device__ int length(const Vec<T, N> &) { return N; }
template <class V> __device__ typename V::value_type tail(V &v) { typename V::value_type *p = v.e; return p[V::size - 1]; }
template <template <class, int> class C> __device__ int rebuilt(int v) { C<int, 2> c = {v, v}; return c.sum(); }

template <class T> struct Named { __device__ int id() const { return 1; } };
template <> __device__ int Named<float>::id() const { return 2; }

template <class D> struct Counter { __device__ int next() { return ++static_cast<D *>(this)->count; } };
struct Padding { int unused; };
struct Tally : Padding, Counter<Tally> { int count; };

template <int N> __device__ int power(int v) { return v * power<N - 1>(v); }
template <> __device__ int power<0>(int) { return 1; }
template <class R, class T> __device__ R narrow(T v);
template <class T> constexpr int bits = 8 * sizeof(T);
template <> constexpr int bits<bool> = 1;
template <auto V> __device__ int width() { return sizeof(V); }

template <class T> __device__ typename std::enable_if<std::is_integral<T>::value, int>::type sort_of(T) { return 1; }
template <class T, std::enable_if_t<!std::is_integral_v<T>, int> = 0> __device__ int sort_of(T) { return 2; }
template <class T> __device__ int category(T &&) { return std::is_same_v<T, int &> + 2 * std::is_same_v<T, int>; }

struct Table { int square[6]; };
__device__ constexpr Table squares() { Table t{}; for (int i = 0; i < 6; ++i) t.square[i] = i * i; return t; }
__device__ constexpr int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ constexpr int gcd(const int l, const int r) { if (r == 0) return l; return gcd(r, l % r); }
__device__ constexpr int triangle(int n) { return n ? n + triangle(n - 1) : 0; }
__device__ constexpr int digits(int v)
{
    int n = 0;
    do { switch (v % 10) { case 0: continue; case 1: n += 10; default: n++; } } while (v /= 10);
    return n;
}

template <class T> __device__ T total(T last) { return last; }
template <class T, class... Rest> __device__ T total(T first, Rest... rest) { return first + 2 * total(rest...); }
template <class... Ts> __device__ int folded(const Ts &...vs) { return (vs - ... - 1) + 100 * (... + vs) + 10000 * sizeof...(Ts); }
template <int... Ns> __device__ int picked(int i) { const int table[] = {Ns * Ns...}; return table[i % sizeof...(Ns)]; }
template <class F, class... As> __device__ auto invoke(F f, As &&...as) { return f(static_cast<As &&>(as)...); }
template <class... Ts> struct Count { static constexpr int bytes = (0 + ... + sizeof(Ts)); };
template <class T, class... Ts> struct Count<T *, Ts...> { static constexpr int bytes = 100 + Count<Ts...>::bytes; };

KERNEL
{
    INPUTS;
    int sized[Factorial<3>::value + fibonacci(7)];
    PUT(sizeof sized);
    PUT(Kind<char>::id); PUT(Kind<char *>::id); PUT(Kind<const char *>::id); PUT(Kind<int>::id); PUT(Kind<int[4], char>::id);
    Triple<int> v = {{a, b, c}};
    PUT(v.sum() + head(v) + length(v) + tail(v) + rebuilt<Vec>(c));
    PUT(v.as<float>().sum() * 2);
    PUT(Named<int>().id() + 10 * Named<float>().id());
    Tally tally;
    tally.count = a;
    tally.next();
    PUT(tally.next() + sizeof tally);
    PUT(power<3>(b) + narrow<signed char>(a * 9) + bits<short> + bits<bool> + width<'c'>() + width<1L>());
    PUT(sort_of(a) + 10 * sort_of(0.5f) + 100 * category(a) + 1000 * category(1));
    constexpr Table table = squares();
    static_assert(table.square[5] == 25 && digits(2101) == 23 && gcd(12, 18) == 6, "while translating");
    PUT(table.square[c % 6]);
    PUT(gcd(a, c)); PUT(triangle(c)); PUT(digits(a * 37));
    decltype(a) copy = a;
    decltype((a)) same = a;
    auto &&forwarded = b;
    copy++, same++, forwarded++;
    PUT(a + b + copy);
    PUT(total(a, b, c, 1)); PUT(folded(a, b, c)); PUT(picked<1, 2, 3>(c));
    invoke([](int &l, int r) { l += r; }, a, 5);
    PUT(a + Count<char, short>::bytes + Count<int *, char *, double>::bytes + Count<>::bytes);
}

template <class R, class T> __device__ R narrow(T v) { return R(v); }
