// A user's program on the project of launches.cu. It prints each check that fails.
#include <complex>
#include <cstdio>

#include "host/launch.h"

using Floats = std::vector<float>;
using Ints = std::vector<int>;
using namespace fpga;

#define CHECK(condition) \
    if (!(condition)) std::printf("line %d fails\n", __LINE__)

#define REFUSED(call, words)                                           \
    try {                                                              \
        call;                                                          \
        std::printf("line %d is not refused\n", __LINE__);             \
    } catch (const std::exception &error) {                            \
        if (!std::strstr(error.what(), words)) std::puts(error.what()); \
    }

template <class T> bool holds(Buffer &buffer, std::vector<T> expected) {
    std::vector<T> actual(buffer.bytes() / sizeof(T));
    buffer.read(actual.data());
    return actual == expected;
}

void overlaps(Board &board) {
    Buffer d(Floats(4, 8)), e(Floats(4)), wide(Floats(9, 8));
    launch_split(board, 1, 8, d, e, d, 4);
    CHECK(holds(d, Floats(4, 4)) && holds(e, Floats(4, 5)));
    launch_split(board, 1, 8, wide + 5, e, wide, 4);
    CHECK(holds(wide, Floats{8, 8, 8, 8, 8, 4, 4, 4, 4}));
    REFUSED(launch_difference(board, 1, 8, wide + 1, wide, nullptr, 4), "--may-alias x,y");

    // The three ports are on three banks.
    Buffer both(Floats{0, 1, 4, 9, 16, 25, 36, 49, 64, 81});
    launch_difference(board, 1, 8, both.view(1, 4), both.view(5, 4), both.view(0, 4), 4);
    CHECK(holds(both, Floats{0, 1, 4, 9, 16, 1 + 0, 3 + 1, 5 + 4, 7 + 9, 81}));
    Buffer thirds(Floats{2, 4, 0, 0, 0, 0});
    launch_split(board, 1, 8, thirds.view(2, 2), thirds.view(4, 2), thirds.view(0, 2), 2);
    CHECK(holds(thirds, Floats{2, 4, 1, 2, 3, 5}));
    REFUSED(both.view(8, 3), "outside its buffer");
}

void addresses(Board &board) {
    Buffer x(Floats{1, 3, 7}), y(Floats(2));
    launch_difference(board, 1, 8, x + 1, y, nullptr, 2);
    CHECK(holds(y, Floats{2, 4}));
    REFUSED(launch_difference(board, 1, 8, x + 1, nullptr, nullptr, 2), "null pointer 'y'");
    Buffer numbers(Ints{1, 2, 3, 4, 5, 6, 7, 8, 9}), out(Ints(3));
    launch_measure(board, 1, 8, numbers + 2, numbers + 7, out, numbers.view(0, 2));
    CHECK(holds(out, Ints{5, 2, 0}));
}

void variables(Board &board) {
    Buffer out(Ints(1)), count(Ints{7}), step(Ints{5}), two(Ints(2));
    launch_bump(board, 1, 8);
    launch_bump(board, 1, 8);
    launch_peek(board, 1, 8, out);
    CHECK(holds(out, Ints{106}));
    launch_peek(board, 1, 8, out);
    CHECK(holds(out, Ints{2 * 106}));
    launch_bump(board, 1, 8, count, step);
    launch_bump(board, 1, 8);
    CHECK(holds(count, Ints{12}) && holds(variable(board, "count"), Ints{17}));
    REFUSED(launch_bump(board, 1, 8, two), "'count' has room for 4 bytes");
    REFUSED(launch_show(board, 1, 8, out), "another file defines 'level'");
    launch_show(board, 1, 8, out, step);
    launch_show(board, 1, 8, out);
    CHECK(holds(out, Ints{5}));
}

void sizes(Board &board) {
    Buffer x(Floats{1, 2, 3, 4}), y(Floats(4));
    launch_reverse(board, 1, 8, SharedBytes(16), x, y, 4);
    CHECK(holds(y, Floats{4, 3, 2, 1}));
    REFUSED(launch_reverse(board, 1, 8, SharedBytes(64), x, y, 4), "--shared-bytes 64");
    REFUSED(launch_reverse(board, 1, 8, x, y, 9), "n=9 is outside the range promised");
    REFUSED(launch_reverse(board, 1, 16, x, y, 4), "blocks of 8 x 1 x 1, not of 16 x 1 x 1");
    REFUSED(launch_reverse(board, 1 << 28, 8, x, y, 4), "split the launch");
    REFUSED(launch_reverse(board, 0, 8, x, y, 4), "CUDA allows no grid");
}

void types(Board &board) {
    struct Item { short id; double weight; };
    struct Swapped { double weight; short id; };
    struct Pair { float values[2]; };
    std::vector<Item> items{{1, 8}, {2, 4}};
    Buffer good(items), swapped(std::vector<Swapped>(2)), doubles(std::vector<double>(4));
    launch_weigh(board, 1, 8, good, {2, 0.5}, 2);
    good.read(items.data());
    CHECK(items[1].id == 4 && items[1].weight == 2);
    REFUSED(launch_weigh(board, 1, 8, swapped, {2, 0.5}, 2), "16 bytes: int16, float64, not");
    REFUSED(launch_weigh(board, 1, 8, doubles, {2, 0.5}, 2), "not float64");

    Floats values{1, 2, 3, 4};
    Buffer pairs(std::vector<Pair>(2)), raw(static_cast<const void *>(values.data()), 16);
    launch_reverse(board, 1, 8, raw, pairs, 4);
    CHECK(holds(pairs, Floats{4, 3, 2, 1}));
    Buffer ints(Ints(4)), complex(std::vector<std::complex<double>>(2));
    REFUSED(launch_reverse(board, 1, 8, doubles, pairs, 4), "'x' takes float32, not float64");
    REFUSED(launch_reverse(board, 1, 8, ints, pairs, 4), "'x' takes float32, not int32");
    REFUSED(launch_reverse(board, 1, 8, complex, pairs, 4), "'x' takes float32, not a struct");
    REFUSED(doubles.read(values.data()), "holds float64, not float32");
}

int main() {
    Board board("design.xclbin");
    for (auto test : {overlaps, addresses, variables, sizes, types}) test(board);
    std::puts("done");
}
