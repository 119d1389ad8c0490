"""Each text marks the lines that must be reported, with a severity and an id."""

import re

import pytest

from fcuda_py.ir.source import Source
from fcuda_py.linting import lint_text

TASKS = """
void load(const float *from, float to[64]) { for (int i = 0; i < 64; i++) to[i] = from[i]; }
void store(const float from[64], float *to) { for (int i = 0; i < 64; i++) to[i] = from[i]; }
void scale(float both[64]) { for (int i = 0; i < 64; i++) both[i] *= 2; }
void send(const float *from, hls::stream<float> &to) { for (int i = 0; i < 64; i++) to << from[i]; }
void take(hls::stream<float> &from, float *to) { for (int i = 0; i < 64; i++) from >> to[i]; }
"""
PORTS = """
#pragma HLS interface m_axi port=x bundle=gmem0
#pragma HLS interface m_axi port=w bundle=gmem0
#pragma HLS interface mode=m_axi port=y bundle=gmem1 depth=64
#pragma HLS interface mode=m_axi port=z bundle=gmem2
#pragma HLS INTERFACE s_axilite port = return bundle = control
"""

BODIES = {
    "good pragmas": """
        const int lanes = 4;
        float t[8][64];
        #pragma HLS array_partition variable=t type=cyclic factor = lanes * 2 dim=2
        #pragma HLS BIND_STORAGE variable=t type=RAM_S2P impl=BRAM
        for (int i = 0; i < n; i++) {
            #pragma HLS pipeline II=1 style=flp
            #pragma HLS loop_tripcount min=1 max=(lanes << 4)
            #pragma HLS dependence variable=t inter true distance=8
            #pragma HLS if (lanes > 8) nonsense
            #pragma omp parallel
            y[i] = t[0][i] = x[i];
        }""",
    "bad pragmas": """
        #pragma HLS array_partition variable=t complete  // error pragma-option
        float t[64];
        #pragma HLS pipelin  // error unknown-pragma
        #pragma HLS data_pack variable=t  // error removed-pragma
        #pragma HLS resource variable=t core=RAM_2P  // warning deprecated-pragma
        #pragma HLS array_partition variable=t cyclic  // error pragma-option
        #pragma HLS array_partition variable=t cyclic factor=n  // error pragma-option
        #pragma HLS array_partition variable=t cyclic factor=0  // error pragma-option
        #pragma HLS array_partition variable=t complete dim=2  // error pragma-option
        #pragma HLS bind_storage variable=t impl=bram  // error pragma-option
        #pragma HLS bind_storage variable=t type=ram_3p  // error pragma-option
        #pragma HLS interface ap_bus port=x  // error pragma-option
        #pragma HLS interface m_axi port=absent  // error pragma-option
        #pragma HLS unroll  // error misplaced-pragma
        for (int i = 0; i < 64; i++) {
            #pragma HLS pipeline off style=flp  // error pragma-option
            #pragma HLS unroll facter=2  // error pragma-option
            #pragma HLS inline  // error misplaced-pragma
            if (n) {
                #pragma HLS pipeline  // error misplaced-pragma
                t[i] = 0;
            }
        }""",
    "aliases": """
        #pragma HLS alias ports=w,z distance=0
        #pragma HLS alias ports=x,y distance=0  // error pragma-conflict""",
    "variable bounds": """
        float t[64];
        for (int i = 0; i < 64; i++) {
            #pragma HLS pipeline
            for (int j = 0; j < n; j++) t[j] = i;  // error variable-bound
        }
        for (int j = 0; j < n; j++) {  // error variable-bound
            #pragma HLS unroll
            t[j] = 0;
        }""",
    "oversized unrolling": """
        int s = 0;
        for (int i = 0; i < 100000000; i++) {  // error oversized-unroll
            #pragma HLS unroll
            s ^= i;
        }
        *y = s;""",
    "memcpy": """
        float plain[64], banked[64];
        #pragma HLS array_partition variable=banked cyclic factor=4
        memcpy(plain, x, sizeof plain);
        memcpy(banked, x, sizeof banked);  // error memcpy-partitioned
        for (int i = 0; i < n; i++) {
            #pragma HLS pipeline
            memcpy(y + 64 * i, plain, n * sizeof(float));  // error memcpy-in-pipeline
        }""",
    "bursts": """
        for (int i = 0; i < n; i++) y[i] = x[n + i];
        for (int i = 0; i < n; i++) y[i] = x[2 * i];  // remark no-burst
        for (int i = 0; i < n; i++) y[i] = x[i] + w[i];  // remark no-burst
        for (int i = 0; i < n; i++) if (i % 3) y[i] = 0;  // remark no-burst
        for (int i = 0; i < n; i++) y[n - i] = 0;  // remark no-burst
        for (int i = 0; i < n; i++) *y++ = *x++;""",
    "pointer casts": """
        *y = ((const ap_uint<512> *)x)[0];  // error pointer-cast
        *z = *(const int *)w;  // warning pointer-cast""",
    "integers of any width": """
        ap_uint<8> small = n;
        *y = (ap_int<9>(small) << 2) + ap_int<9>(small).range(3, 0);""",
    "intervals": """
        float s = 0, t[64];
        for (int i = 0; i < n; i++) {  // remark missed-interval
            #pragma HLS pipeline II=1
            s += x[i];
        }
        for (int k = 0; k < n; k++)
            for (int i = 0; i < 4; i++) {  // error untrue-dependence
                #pragma HLS pipeline II=1
                #pragma HLS dependence variable=t inter false
                t[i] += s;
            }
        *y = t[n];""",
    "canonical dataflow": """
        #pragma HLS dataflow
        float t[64];
        hls::stream<float> s;
        load(x, t);
        store(t, y);
        send(z, s);
        take(s, z);""",
    "irregular dataflow": """
        #pragma HLS dataflow
        float t[64];
        static float kept[64];  // warning dataflow-form
        load(x + 64, t);  // warning dataflow-form
        if (n) store(t, y);  // warning dataflow-form""",
    "a dataflow loop that does not count from 0": """
        for (int k = 1; k < n; k++) {  // warning dataflow-form
            #pragma HLS dataflow
            float t[64];
            load(x, t);
            store(t, y);
        }""",
    "two readers of a bundle": """
        #pragma HLS dataflow
        float t[64], u[64];
        load(x, t);
        load(w, u);  // error shared-channel
        store(t, y);
        store(u, z);""",
    "an update in place": """
        #pragma HLS dataflow
        float t[64];
        load(x, t);
        scale(t);  // error shared-channel
        store(t, y);""",
    "two writers of a bank": """
        #pragma HLS dataflow
        float t[64];
        #pragma HLS array_partition variable=t cyclic factor=4
        load(x, t);
        scale(t);  // error shared-channel
        store(t, y);""",
    "two readers of a stream": """
        #pragma HLS dataflow
        hls::stream<float> s;
        send(x, s);
        take(s, y);
        take(s, z);  // error shared-channel""",
    "feedback": """
        #pragma HLS dataflow
        float t[64];
        store(t, y);
        load(x, t);  // error dataflow-feedback""",
}


def check(text):
    marked = [
        (number, *mark.groups())
        for number, line in enumerate(text.split("\n"), 1)
        if (mark := re.search(r"// (error|warning|remark) (\S+)", line))
    ]
    found = lint_text(Source("design.cpp", text), "top")
    assert [(d.loc.line, d.severity, d.id) for d in found] == marked


@pytest.mark.parametrize("name", BODIES)
def test_findings(name):
    signature = "void top(const float *x, const float *w, float *y, float *z, int n)"
    check(f"{TASKS}{signature} {{{PORTS}{BODIES[name]}\n}}")


def test_pragmas_outside_the_top_function():
    check("""
        float table[64];
        #pragma HLS array_partition variable=table complete  // error misplaced-pragma
        void helper(float *p) {
            #pragma HLS interface m_axi port=p  // warning misplaced-pragma
            *p = table[1];
        }
        void top(float *x) { helper(x); helper(x + 1); }""")
