// Constructors, copies, inheritance, unions and lambdas.
#include "results.cuh"

struct Traced {
    int value, copies = 0;
    __device__ Traced(int v = 7) : value(v) {}
    __device__ Traced(int l, int r) : Traced(l * r) { value++; }
    __device__ Traced(const Traced &o) : value(o.value), copies(o.copies + 1) {}
    __device__ Traced &operator=(const Traced &o) { value = o.value; copies = 100; return *this; }
    __device__ Traced &operator=(float f) { value = -int(f); return *this; }
    __device__ Traced &operator++() { ++value; return *this; }
    __device__ int operator++(int) { return value++; }
};
struct Holder { char tag; Traced inner[2]; };
__device__ int copies_of(Traced t) { return t.copies; }

struct Empty {};
struct Shape : Empty { double area; char kind; __device__ Shape(int k) : area(k), kind(k) {} __device__ int id() const { return kind; } };
struct Square : Shape { char side; __device__ Square(int s) : Shape(s + 1), side(s) {} __device__ int id() const { return Shape::id() + side; } };
struct Inherits : Shape { using Shape::Shape; };
struct alignas(16) Aligned { char c; };
struct Mixed { char c; Aligned a; short s __attribute__((aligned(8))); };

union Word { unsigned whole; unsigned char bytes[4]; struct { unsigned short low, high; }; float real; };
struct Tagged { int kind; union { int i; float f; }; };

class View {
    int *data; int stride; int &uses;
public:
    __device__ View(int *d, int s, int &u) : data(d), stride(s), uses(u) {}
    __device__ int &operator()(int r, int c) const { uses++; return data[r * stride + c]; }
    __device__ int *begin() const { return data; }
    __device__ int *end() const { return data + stride; }
    __device__ View row(int r) const { return View(data + r * stride, stride, uses); }
    __device__ int scaled(int by) const { return [this, by] { return stride * by; }(); }
};
struct Smart { Traced *p; __device__ Traced *operator->() { return p; } __device__ Traced &operator*() { return *p; } };

__device__ int2 ordered(int l, int r) { if (l < r) return {l, r}; int2 swapped = {r, l}; return swapped; }
__device__ auto adder(int by) { return [by](int v) { return v + by; }; }

KERNEL
{
    INPUTS;
    Traced first(a, b), second = first, third;
    third = second;
    PUT(first.value + second.copies + third.copies + copies_of(second) * 1000 + copies_of(Traced(1)) + copies_of(3));
    third = 2.5f;
    ++(++third);
    PUT(third++); PUT(third.value);
    Holder holder{'h', {a}}, other = holder;
    PUT(other.inner[0].value + other.inner[1].value + other.inner[1].copies);
    other = holder;
    PUT(other.inner[0].copies);
    Square square(c);
    const Shape &shape = square;
    Shape sliced = square;
    PUT(square.id() + shape.id() + sliced.id() + Inherits(a).id() + static_cast<const Square &>(shape).side);
    PUT(sizeof(Empty)); PUT(sizeof(Shape)); PUT(sizeof(Square)); PUT(sizeof(Mixed)); PUT(alignof(Mixed)); PUT(sizeof(Holder));
    Word word = {0x01020304u * a};
    word.bytes[c & 3] = b;
    Word again = word;
    PUT(again.whole); PUT(again.high - again.low);
    word.real = b;
    PUT(word.whole);
    Tagged tagged[2] = {{1, {a}}};
    tagged[1].f = c;
    PUT(tagged[c & 1].i + tagged[c & 1].kind);
    union { int as_int; float as_float; };
    as_float = a;
    PUT(as_int);
    int cells[6] = {a, b, c}, uses = 0;
    View view(cells, 3, uses);
    view(1, c % 3) = view(0, 1) + 1;
    for (int &cell : view.row(1)) cell += 2;
    PUT(cells[3] + 3 * cells[4] + 9 * cells[5] + uses + view.scaled(a));
    Smart smart{&first};
    smart->value = 3;
    PUT((*smart).value + first.value);
    auto [low, high] = ordered(a, b);
    int2 pair = {low, high};
    pair = {pair.y, pair.x};
    auto &[left, right] = pair;
    left += 1;
    PUT(pair.x * 100 + right);
    int captured = a;
    auto by_value = [=] { return captured; };
    auto by_reference = [&] { return captured; };
    auto counter = [n = b]() mutable { return n++; };
    captured += 50;
    counter();
    PUT(by_value() + 1000 * by_reference()); PUT(counter()); PUT(adder(a)(b) + adder(1)(2));
    auto outer = [=](auto v) { return [&](int w) { return v * w + c; }(2); };
    PUT(outer(a) + outer(0.5f));
    struct Local { int v; __device__ int twice() const { return 2 * v; } } local{b};
    PUT(local.twice());
    for (int listed : {a, b, 4}) PUT(listed);
}
