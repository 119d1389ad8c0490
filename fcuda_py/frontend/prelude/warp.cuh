// Shuffles, votes and reductions in a warp. All come down to a shuffle by lane, or a ballot.
// Each has the mask of the lanes that meet in it. 0 stands for those that come by together.
#pragma once

__device__ int __fcuda_lane() { return __fcuda_thread_rank() % 32; }

// A struct travels in pieces as wide as its alignment allows.
template <int Alignment> struct __fcuda_piece { typedef unsigned type; };
template <> struct __fcuda_piece<1> { typedef unsigned char type; };
template <> struct __fcuda_piece<2> { typedef unsigned short type; };

template <class T> __device__ T __fcuda_exchange(T value, int lane, unsigned mask)
{
    typedef typename __fcuda_piece<alignof(T)>::type Piece;
    Piece *pieces = (Piece *)&value;
#pragma unroll
    for (int i = 0; i < (int)(sizeof(T) / sizeof(Piece)); i++) pieces[i] = __fcuda_shuffle(pieces[i], lane, mask);
    return value;
}

#define EXCHANGE(T) __device__ T __fcuda_exchange(T value, int lane, unsigned mask) { return __fcuda_shuffle(value, lane, mask); }
EXCHANGE(bool) EXCHANGE(int) EXCHANGE(unsigned) EXCHANGE(float) EXCHANGE(double)
EXCHANGE(long) EXCHANGE(unsigned long) EXCHANGE(long long) EXCHANGE(unsigned long long)

// A warp is cut into segments of `width` lanes. A lane that has no source keeps its own value.
#define SHUFFLE(name, Operand, source)                                                            \
    template <class T> __device__ T name##_sync(unsigned mask, T value, Operand operand, int width = 32) \
    {                                                                                             \
        const int lane = __fcuda_lane(), step = operand & 31;                                     \
        return __fcuda_exchange(value, source, mask);                                             \
    }                                                                                             \
    template <class T> __device__ T name(T value, Operand operand, int width = 32)                \
    { return name##_sync(0, value, operand, width); }

SHUFFLE(__shfl, int, width == 32 ? step : (lane & -width) + (step & (width - 1)))
SHUFFLE(__shfl_up, unsigned, (width == 32 ? lane : lane & (width - 1)) >= step ? lane - step : lane)
SHUFFLE(__shfl_down, unsigned, (width == 32 ? lane : lane & (width - 1)) + step < width ? lane + step : lane)
SHUFFLE(__shfl_xor, int, width == 32 || (lane ^ step) <= (lane | (width - 1)) ? lane ^ step : lane)

__device__ unsigned __activemask() { return __fcuda_ballot(true, 0); }
__device__ unsigned __ballot(int vote) { return __fcuda_ballot(vote != 0, 0); }
__device__ int __any(int vote) { return __fcuda_ballot(vote != 0, 0) != 0; }
__device__ int __all(int vote) { return __fcuda_ballot(vote == 0, 0) == 0; }
__device__ unsigned __ballot_sync(unsigned mask, int vote) { return __fcuda_ballot(vote != 0, mask) & mask; }
__device__ int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
__device__ int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }
__device__ int __uni_sync(unsigned mask, int vote)
{
    const int any = __any_sync(mask, vote), all = __all_sync(mask, vote);
    return all || !any;
}

// Values match if their bits do.
template <class T> __device__ T __fcuda_bits(T value) { return value; }
__device__ int __fcuda_bits(float value) { return __builtin_bit_cast(int, value); }
__device__ long long __fcuda_bits(double value) { return __builtin_bit_cast(long long, value); }

template <class T> __device__ unsigned __match_any_sync(unsigned mask, T value)
{
    unsigned peers = 0;
    for (int lane = 0; lane < 32; lane++)
        peers |= (unsigned)(__fcuda_shuffle(__fcuda_bits(value), lane, mask) == __fcuda_bits(value)) << lane;
    return peers & __ballot_sync(mask, 1);
}

template <class T> __device__ unsigned __match_all_sync(unsigned mask, T value, int *same)
{
    const unsigned peers = __match_any_sync(mask, value), present = __ballot_sync(mask, 1);
    *same = peers == present;
    return peers == present ? mask : 0;
}

#define REDUCE(name, T, combined)                                                                 \
    __device__ T name(unsigned mask, T value)                                                     \
    {                                                                                             \
        const unsigned others = __ballot_sync(mask, 1) & ~(1u << __fcuda_lane());                 \
        T total = value;                                                                          \
        for (int lane = 0; lane < 32; lane++) {                                                   \
            const T other = __fcuda_shuffle(value, lane, mask);                                   \
            if (others >> lane & 1) total = combined;                                             \
        }                                                                                         \
        return total;                                                                             \
    }

REDUCE(__reduce_add_sync, int, (unsigned)total + other)
REDUCE(__reduce_add_sync, unsigned, total + other)
REDUCE(__reduce_min_sync, int, __fcuda_min(total, other))
REDUCE(__reduce_min_sync, unsigned, __fcuda_min(total, other))
REDUCE(__reduce_max_sync, int, __fcuda_max(total, other))
REDUCE(__reduce_max_sync, unsigned, __fcuda_max(total, other))
REDUCE(__reduce_and_sync, unsigned, total & other)
REDUCE(__reduce_or_sync, unsigned, total | other)
REDUCE(__reduce_xor_sync, unsigned, total ^ other)
