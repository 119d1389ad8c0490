// Without an argument, this checks what the simulation headers compute. With one, it misuses them.
#include <ap_int.h>
#include <assert.h>
#include <hls_burst_maxi.h>
#include <hls_stream.h>
#include <hls_vector.h>
#include <stdlib.h>

typedef hls::vector<int, 4> Word;

static void integers() {
    static_assert(sizeof(ap_int<8>) == 1 && sizeof(ap_uint<17>) == 4 && sizeof(ap_uint<512>) == 64, "");
    assert(ap_int<4>(15) == -1 && ap_uint<4>(-1) == 15 && ap_int<64>(-1)[63]);
    assert((ap_uint<16>(0x8001) << 1) == 2 && (ap_int<16>(-8) >> 1) == -4);
    assert((ap_int<8>(-1) & ap_uint<12>(0xF0F)) == 0xF0F && (ap_uint<8>(3) | 4) == 7);
    ap_uint<1024> wide = 0;
    wide.range(99, 60) = 0xAB12345678ull;
    wide[1023] = 1;
    assert(wide(99, 60) == 0xAB12345678ull && wide.range(67, 56).to_uint() == 0x780);
    assert((wide >> 1023).to_int() == 1 && (wide << 900).range(999, 960) == 0xAB12345678ull);
    wide(1019, 900) = wide(119, 0);
    assert(wide(999, 960) == 0xAB12345678ull && wide[1023] && !wide[1022]);
    assert(ap_uint<128>(-1) == ap_uint<128>(~ap_uint<128>(0)) && ap_uint<128>(-1) != ap_uint<128>(~0ull));
    ap_int<16> mask = 0;
    mask.range(7, 4) = -1;
    mask[15] = true;
    assert(mask == ap_int<16>(0x80F0));
}

static void copy(hls::burst_maxi<Word> port) {
    hls::stream<Word> words;
    port.read_request(1, 1);
    port.read_request(0, 1);
    for (int i = 0; i < 2; i++) words.write(port.read() + Word(10));
    port.write_request(1, 2);
    port.write(words.read(), 0x0FF0);
    port.write(words.read());
    port.write_response();
}

static void misuse(int way, Word *memory) {
    hls::burst_maxi<Word> port(memory), other(memory);
    switch (way) {
    case 0: port.read_request(0, 0); break;
    case 1: port.read(); break;
    case 2: port.write(Word(0)); break;
    case 3: port.write_request(0, 2), port.write(Word(0)), port.write_response(); break;
    case 4: port.read_request(0, 2), other.write_request(1, 1); break;
    case 5: port.write_request(0, 1), port.write(Word(0)), port.read_request(0, 1); break;
    case 6: port.read_request(0, 2), port.read(); break;
    case 7: port.write_request(0, 1), port.write(Word(0)); break;
    case 8: port.read_request(0, 1), other.read_request(1, 1), other.read(); break;
    case 9: hls::stream<int>("s").read(); break;
    case 10: memory[0][4] = 0; break;
    case 11: ap_uint<8>(0).range(8, 1); break;
    }
}

int main(int count, char **words) {
    static_assert(alignof(Word) == 16, "");
    Word memory[3] = {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 8, 8, 8}};
    if (count > 1) return misuse(atoi(words[1]), memory), 0;
    integers();
    copy(memory);
    const int expected[] = {0, 1, 2, 3, 4, 15, 16, 7, 10, 11, 12, 13};
    for (int i = 0; i < 12; i++) assert(memory[i / 4][i % 4] == expected[i]);
}
