// Pointers that move, that choose, that are kept in memory, and that change their type.
#include <string.h>
#include "results.cuh"

struct Node { int next; float weight; short marks[2]; };
struct Span { int *first, *last; };
__device__ const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19}, evens[8] = {0, 2, 4};
__device__ const int *const tables[] = {primes, evens + 1};
__constant__ Node nodes[3] = {{1, 0.5f, {1, 2}}, {2, 1.5f}, {0, 2.5f, {5, 6}}};

__device__ void advance(int **p, int by) { *p += by; }
__device__ void exchange(int *&l, int *&r) { int *held = l; l = r; r = held; }
__device__ int *find(Span s, int v) { for (int *p = s.first; p != s.last; ++p) if (*p == v) return p; return nullptr; }
__device__ int optional(const int *p = nullptr) { return p ? *p : -1; }
__device__ int corner(int rows[][4], int r) { return rows[r][3]; }

KERNEL
{
    INPUTS;
    int one[8], two[8] = {}, grid[3][4];
    for (int i = 0; i < 8; i++) one[i] = a + i;
    for (int *p = &grid[0][0], n = 0; p < &grid[0][0] + 12; p++) *p = n++ * b;
    int *p = one, *q = two + 7;
    for (int i = 0; i < c; i++) { exchange(p, q); *p += i; }
    PUT(*p - *q); PUT(p == one); PUT(corner(grid, c % 3) + (*(grid + 1))[2] + **grid);
    p = one;
    advance(&p, c);
    PUT(p - one); PUT(one + 8 - p); PUT(p[-c] + (p - 1u + 1)[0] + (p + size_t(-1))[1]);
    int *found = find({one, one + 5}, a + c);
    PUT(found ? found - one : -1); PUT(!found); PUT(optional() + optional(found) + optional(&b));
    int *choices[3] = {&a, &b, one + 2};
    *choices[c % 3] += 100;
    PUT(a + 2 * b + 3 * one[2]);
    (c & 1 ? a : b) -= 100;
    PUT(a - b); PUT(tables[c & 1][c % 7]);
    Node node = nodes[c % 3];
    node = nodes[node.next];
    PUT(node.next + node.weight * 2 + node.marks[c & 1]);
    Node list[3] = {nodes[0], nodes[1], nodes[2]}, *walk = list;
    for (int i = 0; i < c; i++) walk = &list[walk->next], walk->marks[1]++;
    PUT(walk->marks[1] + (walk - list));
    Node raw = {a, 1.0f, {short(b), 3}};
    PUT(((int *)&raw)[c % 3]); PUT(((unsigned char *)&raw)[c + 4]);
    int4 vector = make_int4(a, b, c, 4);
    (&vector.x)[c & 3] = 9;
    PUT(vector.x + 2 * vector.y + 3 * vector.z + 4 * vector.w);
    unsigned packed = a * 0x01010101u;
    ((signed char *)&packed)[c & 3] = b;
    PUT(packed); PUT(reinterpret_cast<short *>(&packed)[c & 1]);
    float real = b;
    int bits;
    memcpy(&bits, &real, sizeof bits);
    PUT(bits);
    double wide = a / 3.0;
    int2 halves;
    memcpy(&halves, &wide, 8);
    PUT(halves.x ^ halves.y);
    memcpy(two, one + 1, c * sizeof(int));
    memset(one, b, c);
    PUT(two[3] + one[0] + one[1]);
    memset(&raw, 0, sizeof raw);
    PUT(raw.next + raw.marks[1]);
    const char *word = c & 1 ? "odd" : "even";
    char spelled[6] = "ab";
    int length = 0;
    while (*word++) length++;
    PUT(length + spelled[c % 6]);
    PUT(*(const int *)((const char *)x + 12 * t + 4)); PUT(((const unsigned char *)x)[12 * t + c]);
    const void *opaque = x;
    PUT(static_cast<const int *>(opaque)[t]);
    PUT((size_t)(x + t) % 16 == 0); PUT(reinterpret_cast<uintptr_t>(x + 3 * t) & 7);

    __shared__ struct { int count[8]; short grid[8][2]; int *chosen; } tile;
    tile.count[t] = a;
    tile.grid[t][0] = tile.grid[t][1] = b;
    if (t == 0) tile.chosen = tile.count + c;
    __syncthreads();
    PUT(*tile.chosen + tile.grid[7 - t][c & 1]);
}
