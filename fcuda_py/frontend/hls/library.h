// AMD's HLS classes, as far as cost and lint need them. Nothing here computes true values.
// The reader gives a meaning to the names that start with fcuda_.

bool fcuda_status();  // whether a FIFO is empty or full
long fcuda_beat();    // the index of the next word of a manual burst
void fcuda_request(const void *memory, long first, unsigned count, bool is_store);
template <class Word, class Part> Word fcuda_with_bits(Word word, int lowest, Part part);

#ifdef USES_ap
// Each of these stands for an integer of W bits.
enum ap_q_mode { AP_RND, AP_RND_ZERO, AP_RND_MIN_INF, AP_RND_INF, AP_RND_CONV, AP_TRN, AP_TRN_ZERO };
enum ap_o_mode { AP_SAT, AP_SAT_ZERO, AP_SAT_SYM, AP_WRAP, AP_WRAP_SM };
template <int W> struct ap_int { static const int width = W; };
template <int W> struct ap_uint { static const int width = W; };
template <int W, int I, ap_q_mode Q = AP_TRN, ap_o_mode O = AP_WRAP, int N = 0>
struct ap_fixed { static const int width = W, iwidth = I; };
template <int W, int I, ap_q_mode Q = AP_TRN, ap_o_mode O = AP_WRAP, int N = 0>
struct ap_ufixed { static const int width = W, iwidth = I; };

template <class T> struct fcuda_range {
    T *word;
    int high, low;
    operator T() const { return (*word >> low) & (((T)1 << (high - low) << 1) - 1); }
    template <class V> void operator=(const V &part) { *word = fcuda_with_bits(*word, low, (T)part); }
    void operator=(const fcuda_range &part) { *word = fcuda_with_bits(*word, low, (T)part); }
    int to_int() const { return (T)*this; }
    unsigned to_uint() const { return (T)*this; }
    unsigned long long to_uint64() const { return (T)*this; }
};

// The members of those integers.
template <class T, int W> struct fcuda_members {
    T *word;
    static const int width = W;
    int length() const { return W; }
    fcuda_range<T> range(int high = W - 1, int low = 0) const { return {word, high, low}; }
    fcuda_range<T> bit(int at) const { return {word, at, at}; }
    fcuda_range<T> operator[](int at) const { return {word, at, at}; }
    bool test(int at) const { return (*word >> at) & 1; }
    bool get_bit(int at) const { return test(at); }
    void set_bit(int at, bool value) const { *word = fcuda_with_bits(*word, at, value); }
    void set(int at, bool value = true) const { set_bit(at, value); }
    void clear(int at) const { set_bit(at, false); }
    bool or_reduce() const { return *word != 0; }
    bool and_reduce() const { return (T)~*word == 0; }
    bool xor_reduce() const { return *word != 0; }
    int to_int() const { return *word; }
    unsigned to_uint() const { return *word; }
    long to_long() const { return *word; }
    long long to_int64() const { return *word; }
    unsigned long long to_uint64() const { return *word; }
    float to_float() const { return *word; }
    double to_double() const { return *word; }
};
template <int W, class T> fcuda_members<T, W> fcuda_members_of(const T &word) { return {(T *)&word}; }

#define SIDE_CHANNEL(name) \
    auto get_##name() const { return name; } \
    template <class V> void set_##name(const V &value) { name = value; }

namespace hls {
template <class T, int User = 0, int Id = 0, int Dest = 0, int Enable = 0, bool Strict = true>
struct axis {
    T data;
    ap_uint<sizeof(T)> keep, strb;
    ap_uint<User ? User : 1> user;
    ap_uint<1> last;
    ap_uint<Id ? Id : 1> id;
    ap_uint<Dest ? Dest : 1> dest;
    SIDE_CHANNEL(data) SIDE_CHANNEL(keep) SIDE_CHANNEL(strb) SIDE_CHANNEL(user)
    SIDE_CHANNEL(last) SIDE_CHANNEL(id) SIDE_CHANNEL(dest)
};
template <class T, int Enable = 0> using axis_data = axis<T>;
template <int User, int Enable = 0> using axis_user = axis<char, User>;
}
template <int W, int User = 0, int Id = 0, int Dest = 0, int Enable = 0>
using ap_axis = hls::axis<ap_int<W>, User, Id, Dest>;
template <int W, int User = 0, int Id = 0, int Dest = 0, int Enable = 0>
using ap_axiu = hls::axis<ap_uint<W>, User, Id, Dest>;
enum { AXIS_ENABLE_DATA = 1, AXIS_ENABLE_DEST = 2, AXIS_ENABLE_ID = 4, AXIS_ENABLE_KEEP = 8 };
enum { AXIS_ENABLE_LAST = 16, AXIS_ENABLE_STRB = 32, AXIS_ENABLE_USER = 64 };
#endif

#ifdef USES_hls
namespace hls {

template <class... Objects> void fence(const Objects &...) {}

template <class T, int Depth = 0> struct stream : stream<T, 0> {
    stream() {}
    stream(const char *name) {}
};

template <class T> struct stream<T, 0> {
    T fcuda_fifo;
    stream() {}
    stream(const char *name) {}
    T read() { T word = fcuda_fifo; return word; }
    void read(T &word) { word = fcuda_fifo; }
    void write(const T &word) { fcuda_fifo = word; }
    void operator<<(const T &word) { fcuda_fifo = word; }
    bool read_nb(T &word) { word = fcuda_fifo; return fcuda_status(); }
    bool write_nb(const T &word) { fcuda_fifo = word; return fcuda_status(); }
    bool empty() const { return fcuda_status(); }
    bool full() const { return fcuda_status(); }
    unsigned size() const { return fcuda_status(); }
};

#define EACH_LANE(statement) for (int lane = 0; lane < N; lane++) { _Pragma("HLS unroll") statement; }
#define LANEWISE(op)                                                                              \
    vector &operator op##=(const vector &other)                                                   \
    { EACH_LANE(fcuda_lanes[lane] op##= other.fcuda_lanes[lane]) return *this; }                  \
    friend vector operator op(vector left, const vector &right) { left op##= right; return left; }

template <class T, int N> struct vector {
    T fcuda_lanes[N];
    vector() {}
    vector(const T &value) { EACH_LANE(fcuda_lanes[lane] = value) }
    T &operator[](int lane) { return fcuda_lanes[lane]; }
    const T &operator[](int lane) const { return fcuda_lanes[lane]; }
    static constexpr int size() { return N; }
    T reduce_add() const { T sum = 0; EACH_LANE(sum += fcuda_lanes[lane]) return sum; }
    LANEWISE(+) LANEWISE(-) LANEWISE(*) LANEWISE(/) LANEWISE(%)
    LANEWISE(&) LANEWISE(|) LANEWISE(^) LANEWISE(<<) LANEWISE(>>)
};

// An access with a true index stands for the wait: for the first word, or for the response.
template <class T> struct burst_maxi {
    T *memory;
    burst_maxi(T *start) : memory(start) {}
    void read_request(long offset, unsigned length) {
        fcuda_request(memory, offset, length, false);
        T first = memory[offset];
    }
    T read() { T word = memory[fcuda_beat()]; return word; }
    void write_request(long offset, unsigned length) { fcuda_request(memory, offset, length, true); }
    void write(const T &word) { memory[fcuda_beat()] = word; }
    template <class Mask> void write(const T &word, Mask bytes) { write(word); }
    void write_response() { memory[0] = T(); }
};

}
#endif

#ifdef USES_std
namespace std {  // Vitis drops what is printed
struct ostream { template <class T> const ostream &operator<<(const T &) const { return *this; } };
constexpr ostream cout{}, cerr{};
constexpr char endl = '\n';
}
#endif
