// Class template argument deduction.
#include <array>
#include <functional>
#include <type_traits>
#include <utility>
#include "results.cuh"

template <class T, int Scale = 2> struct View {
    using pointer = T *;
    typedef int index;
    enum Mode { plain, doubled };
    pointer data;
    index step;
    __device__ View(pointer data, index step = 1) : data(data), step(step) {}
    __device__ View(T *data, Mode mode, int) : data(data), step(1 + mode) {}
    __device__ T at(int i) const { return data[i * step] * Scale; }
    __device__ View next() const { View moved(data + 1, step); return moved; }
};

template <class T> struct Box {
    T held;
    __device__ constexpr Box(const T &value) : held(value) {}
    template <class U> __device__ constexpr Box(T value, U more) : held(value + more) {}
};
__device__ Box(char) -> Box<long>;

template <class T> struct Either {
    int which;
    __device__ Either(T) : which(1) {}
    __device__ Either(T *) : which(2) {}
};

template <class T, int N> struct Span {
    T *first;
    __device__ Span(T (&array)[N]) : first(array) {}
    static constexpr int size = N;
};

template <class... Ts> struct Count {
    __device__ Count(Ts...) {}
    static constexpr int size = sizeof...(Ts);
};

namespace tools {
template <class F, class T> struct Bound { F function; T argument; };
template <class F, class T> __host__ __device__ Bound(F, T) -> Bound<F, T>;
}

template <class T = short> struct Nothing { T zero = 0; };
constexpr Box limit(2.5f);

KERNEL
{
    INPUTS;
    View v(x + t, 2);
    const View w{x};
    View copy = v;
    PUT(v.at(1) + w.at(t) + copy.next().at(0) + View(x, 3).at(1));
    PUT(std::is_same<decltype(copy), View<const int, 2>>::value);

    Box whole(a), sum{a, 0.75};
    Box half(0.5f);
    Box letter('a');
    Box again(whole);
    Box assigned = 1.5;
    PUT(4 * (whole.held / 4) + 4 * half.held + sizeof(letter) + sum.held + again.held);
    PUT(assigned.held * 2 + limit.held * 2 + Box{Box{b}}.held);

    int three[3] = {a, b, c};
    Span span(three);
    PUT(Either(a).which + 10 * Either(&a).which + 100 * span.size + span.first[1]);
    PUT(decltype(Count(1, 2.0, 'c'))::size);

    tools::Bound bound{[](int n) { return n * n; }, c};
    Nothing nothing;
    std::pair pair(a, 0.5f);
    std::array list{a, b, c};
    PUT(std::plus{}(a, 0.5) * 2);
    PUT(bound.function(bound.argument) + sizeof(nothing) + pair.second * 2 + list.size() + list[1]);
}
