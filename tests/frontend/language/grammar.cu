// Text that reads one way in C and another in C++, or that depends on what a name is.
#include "results.cuh"

typedef int count, *cursor, row[3];
typedef struct node { int value; } node, *link;
struct stat { int size; };
__device__ int stat(int v) { return v + 1; }
template <int N> __device__ int g(int v) { return N * v; }
template <class T> struct Box { T held; template <int K> __device__ T times() const { return K * held; } };
template <class T> __device__ int thrice(T box) { return box.template times<3>(); }
struct Pair { int times, y; };
enum { LOW = 2, HIGH = LOW << 2, };
const int parenthesized(5), second = 6;
namespace outer { inline namespace v1 { constexpr int deep = 9; } namespace inner { using ::count; } }
namespace alias = outer::inner;
extern "C" { static __device__ __forceinline__ int __attribute__((unused)) plain(int restrict) { return restrict; } }
[[nodiscard]] __device__ auto trailing(int v) noexcept -> decltype(v + 1L) { return v + 1L; }
__device__ int (&middle(int (&rows)[2][3]))[3] { return rows[1]; }
__device__ int later(int v, int by = 4);

KERNEL
{
    INPUTS;
    PUT(g<4>(a) + g<(3 > 2)>(b) + g<(8 >> 1)>(c));
    int p = 0, q = 0;
    c & 1 ? p = 1 : q = 2;
    PUT(p * 10 + q);
    Box<Box<int>> nested{{a}};
    PUT(nested.held.times<2>() + thrice(nested.held));
    Pair pair = {a, b};
    PUT(pair.times < b || c > (a));
    { int count = 3; PUT(count * a); PUT((count) - b); PUT((count) * c); }
    PUT((count) - b); PUT((count)(a * 0.5f)); PUT(count(b) * 2); PUT((unsigned char)~a);
    count (*rows)[3] = nullptr, value(7), table[2][3] = {1, 2, 3, a, b, c};
    rows = table;
    row &last = middle(table);
    cursor at = last;
    PUT(rows[1][c % 3] + value + at[1] + 1[last]);
    struct stat s = {stat(a)};
    node n = {b};
    link l = &n;
    PUT(s.size + l->value + (*l).value);
    PUT(sizeof(row) + sizeof a + sizeof(a) * sizeof(long double *) + alignof(double) + sizeof "abc");
    PUT(HIGH + parenthesized + second + outer::deep + ::outer::v1::deep + alias::count(2));
    PUT(plain(a) + trailing(b) + later(c) + later(c, 1));
    PUT(0x1F + 017 + 0b101 + 1'000 + 'a' + '\n' + '\x41' + '\0' + "text"[c & 3] + int(0x1.8p3));
    PUT((0xFFFFFFFF > 0) + (4294967295 > -1) * 2 + (-1 < 0u) * 4 + (-1L < 0u) * 8 + (-1LL < 0UL) * 16);
    PUT(__float_as_int(1.00000005960464477540f) - __float_as_int(1.0f));
    if (int odd = a & 1) PUT(odd); else PUT(odd - 5);
    if (int half = a / 2; half > c) PUT(half); else PUT(-half);
    for (int i = 0, j = 5; int gap = j - i; i++) if (gap == c) PUT(gap);
    while (int bit = a & -a) { a ^= bit; q += bit * bit; }
    PUT(q);
    PUT(({ int twice = 2 * b; twice + 1; }));
    PUT(((Pair){b, c}).y + Pair{.y = 4}.y + int{} + int());
    unsigned long long int const wide = 1ull << 40;
    PUT(wide >> 38);
}

__device__ int later(int v, int by) { return v * by; }
