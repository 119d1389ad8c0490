"""Each text marks the lines that must be reported, with a severity and an id."""

import re

import pytest

from fcuda_py.evaluate.text import lint_text
from fcuda_py.ir.source import Source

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
    "interfaces": """
        #pragma HLS interface m_axi port=x offset=Slave
        #pragma HLS interface m_axi port=x offset=slav  // error pragma-option
        #pragma HLS interface mode=m_axi port=x offset=16  // error pragma-option
        #pragma HLS interface s_axilite port=n offset=0x20
        #pragma HLS interface s_axilite port=n offset=slave  // error pragma-option
        #pragma HLS interface port=n mode=s_axilite
        #pragma HLS interface port=n s_axilite  // error pragma-option""",
    "bound operations": """
        float product = *x * n;
        #pragma HLS bind_op variable=product op=fmul impl=MAXDSP latency=3
        #pragma HLS bind_op variable=product op=mull  // error pragma-option
        #pragma HLS bind_op variable=product op=fmul impl=dps  // error pragma-option
        *y = product;""",
    "a dependence on nothing": """
        for (int i = 0; i < n; i++) {
            #pragma HLS dependence array inter false
            #pragma HLS dependence class=pointer inter false
            #pragma HLS dependence inter false  // warning pragma-option
            y[i] = x[i];
        }""",
    "flattening under a pipeline": """
        float t[4];
        for (int k = 0; k < n; k++) {
            #pragma HLS pipeline
            #pragma HLS loop_flatten
            for (int i = 0; i < 2; i++) {  // warning pragma-conflict
                #pragma HLS loop_flatten
                t[i] = k;
            }
            for (int i = 2; i < 4; i++) {
                #pragma HLS loop_flatten off
                t[i] = k;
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
    "casts through void": """
        *y = *(const float *)(const void *)x;
        const void *erased = w;
        *y = *static_cast<const float *>(erased);
        *y = *static_cast<const ap_uint<64> *>(erased);  // error pointer-cast
        *y = *(const int *)erased;  // warning pointer-cast
        ap_uint<64> wide = n;
        *y = *(ap_uint<64> *)(void *)&wide;
        *y = *(const ap_uint<64> *)(const void *)x;  // error pointer-cast
        memcpy((void *)z, (const void *)x, 64);""",
    "other spellings of a cast": """
        typedef const int *Words;
        struct Base { float a; };
        struct Derived : Base { float b; } both = {};
        float f = n;
        *y = reinterpret_cast<int &>(f);  // warning pointer-cast
        *y = (ap_uint<32> &)f;  // error pointer-cast
        *y = *(Words)x;  // warning pointer-cast
        *y = *Words(x);  // warning pointer-cast
        *y = reinterpret_cast<Base *>(&f)->a;  // error pointer-cast
        *y = (const double &)f + (float &)*x + sizeof *(const int *)x;
        *y = ((Base *)&both)->a + static_cast<Base &>(both).a;""",
    "long double": """
        typedef long double Wide;
        constexpr float third = (long double)1 / 3;
        Wide d = n;
        double e = sizeof(long double) * third;
        *y = sqrt(d) * d;  // error unsupported-type
        *y = (long double)n / 3;  // error unsupported-type
        *z = e + (long)n;""",
    "pointers to pointers": """
        float *ends[2] = {y, z};
        *ends[0] = 1;
        float **first = &y;  // warning unsupported-type
        **first = 2;  // warning unsupported-type""",
    "printing": """
        printf("%d", n);  // warning system-call
        std::cout << n << std::endl;  // warning system-call
        #ifndef __SYNTHESIS__
        printf("%d", n);
        #endif""",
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
    "a port that is written and then read": """
        #pragma HLS dataflow
        float t[64], u[64];
        load(x, t);
        store(t, z);
        load(z, u);  // warning dataflow-form
        store(u, y);""",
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


def test_storage_pragmas_on_ports():
    check("""
        void clear(float *p) {
            #pragma HLS bind_storage variable=p type=ram_2p  // warning misplaced-pragma
            *p = 0;
        }
        void top(float *x, float kept[64], hls::stream<float> &s) {
            #pragma HLS interface ap_memory port=kept storage_type=ram_2p
            #pragma HLS bind_storage variable=x type=ram_2p  // error misplaced-pragma
            #pragma HLS bind_storage variable=kept type=ram_2p  // error misplaced-pragma
            #pragma HLS stream variable=x depth=4  // warning misplaced-pragma
            #pragma HLS stream variable=s depth=4  // warning misplaced-pragma
            hls::stream<float> own;
            #pragma HLS stream variable=own depth=4
            clear(x);
        }""")


def test_two_ports_of_a_bundle_are_used_in_any_order():
    check(f"""{TASKS}
        void top(const float *x, float *y, const float *w, float *z) {{
            #pragma HLS interface m_axi port=x bundle=first
            #pragma HLS interface m_axi port=z bundle=last
            #pragma HLS dataflow
            float t[64], u[64];
            load(x, t);
            store(t, y);
            load(w, u);
            store(u, z);
        }}""")


@pytest.mark.parametrize(
    "bound", ["n", "8", "ROWS", "ROWS / 2", "n / 4  // warning dataflow-form\n",
              "*x  // warning dataflow-form\n", "rows  // warning dataflow-form\n"]
)  # fmt: skip
def test_the_bound_of_a_dataflow_loop(bound):
    check(f"""{TASKS}
        const int ROWS = 8;
        int rows;
        void top(const float *x, float *y, int n) {{
            for (int k = 0; k < {bound}; k++) {{
                #pragma HLS dataflow
                float t[64];
                load(x, t);
                store(t, y);
            }}
        }}""")


def test_the_signatures_of_tasks():
    check("""
        int count(int n) { return n; }
        auto deduced(int n) { return n; }
        void whole(int n) {}
        void real(const float &f) {}
        void rows(const int t[][8], const int (&same)[8][8], hls::stream<int> &s) {}
        template <class F> void apply(F f, int n) { f(n); }
        void top(int n, float f, unsigned u, ap_int<32> a) {
            #pragma HLS dataflow
            const int lanes = 4;
            int t[8][8];
            hls::stream<int, 4> s;
            count(n);  // warning dataflow-form
            deduced(n);  // warning dataflow-form
            whole(n);
            real(f);
            real(2);
            real(lanes);
            rows(t, t, s);
            apply(whole, n);
            real(n);  // warning dataflow-form
            whole(u);  // warning dataflow-form
            whole(a);  // warning dataflow-form
        }""")


def test_declarations_in_a_dataflow_region():
    check("""
        int first(const int *x) { return *x; }
        constexpr int twice(int n) { return 2 * n; }
        void top(const int *x, int n) {
            #pragma HLS dataflow
            const int lanes = twice(4) + 1;
            hls::stream<int> s("s");
            int same = n, none[2] = {0, -1};
            int called = first(x);  // warning dataflow-form
            int doubled(n * 2);  // warning dataflow-form
            int pair[2] = {n, n + 1};  // warning dataflow-form
            const int *rest = x + n;  // warning dataflow-form
        }""")


def test_channels_that_are_declared_outside_their_region():
    check(f"""{TASKS}
        float global[64];
        hls::stream<float> queue;
        void through_array(const float *x, float *y) {{
            #pragma HLS dataflow
            load(x, global);
            store(global, y);  // warning dataflow-form
        }}
        void through_stream(const float *x, float *y) {{
            #pragma HLS dataflow
            send(x, queue);
            take(queue, y);  // warning dataflow-form
        }}
        void through_argument(const float *x, float given[64], float *y) {{
            #pragma HLS dataflow
            load(x, given);
            store(given, y);  // warning dataflow-form
        }}
        void input_and_output(const float from[64], float to[64]) {{
            #pragma HLS dataflow
            float t[64];
            load(from, t);
            store(t, to);
        }}
        void top(const float *x, float *y) {{
            float t[64];
            through_array(x, y);
            through_stream(x, y);
            through_argument(x, t, y);
            input_and_output(global, t);
        }}""")


@pytest.mark.parametrize(
    "jump",
    [
        "if (k == stop) break;",
        "if (k == stop) continue;",
        "if (k == stop) return;",
        "if (k != stop) {} else { goto done; }",
        "for (int j = 0; j < n; j++) { if (j == k) break; if (j == stop) return; }",
        "switch (k) { case 1: break; default: continue; }",
    ],
)
def test_a_dataflow_loop_has_one_exit(jump):
    check(f"""{TASKS}
        void until(const float *x, float *y, int n, int stop) {{
            for (int k = 0; k < n; k++) {{
                #pragma HLS dataflow
                float t[64];
                {jump}  // error dataflow-exit
                load(x, t);
                store(t, y);
            }}
            done:;
        }}
        void top(const float *x, float *y, int n, int stop) {{ until(x, y, n, stop); }}""")


def test_scalars_between_the_tasks_of_a_loop():
    check("""
        void get(const int *x, int &v) { v = *x; }
        void add(const int *x, int &v) { v += *x; }
        void put(int v, int *y) { *y = v; }
        void backwards(const int *x, int *y, int &v, int n) {
            for (int k = 0; k < n; k++) {
                #pragma HLS dataflow
                put(v, y);
                get(x, v);  // error dataflow-feedback
            }
        }
        void forwards(const int *x, int *y, int &v, int n) {
            for (int k = 0; k < n; k++) {
                #pragma HLS dataflow
                add(x, v);
                put(v, y);
            }
        }
        void top(const int *x, int *y, int n) {
            int v = 0;
            backwards(x, y, v, n);
            forwards(x, y, v, n);
        }""")
