"""Packing, alignment and `offsetof`. The sizes are those that nvcc gives device code."""

import numpy as np
import pytest
from support import kernel, translate

from fcuda_py.ir.diagnostics import Refusal

PACKED = "__attribute__((packed))"
# By definition of S: its size and alignment. `|` ends a line.
SIZES = {
    "#pragma pack(push, 2) | struct S { char c; double d; }; | #pragma pack(pop)": (10, 2),
    "#define N 2 | #pragma pack(push, N) | struct S { char c; int i; };"
    " | #pragma pack(pop)": (8, 4),
    "#pragma pack(push, a, 1) | #pragma pack(push, 2) | #pragma pack(pop, a) | "
    "struct S { char c; int i; };": (8, 4),
    '_Pragma("pack(1)") struct S { char c; float4 v; }; _Pragma("pack()")': (17, 1),
    "#pragma pack(1) | struct S { char c; alignas(8) int i; }; | #pragma pack()": (16, 8),
    "#pragma pack(2) | struct S { char c; unsigned a : 20, b : 20; }; | #pragma pack()": (6, 2),
    "#pragma pack(1) | struct S { char c; int a : 3, : 0; char d; }; | #pragma pack()": (3, 1),
    "template <class T> struct B { char c; T i; }; | #pragma pack(1) | "
    "struct S { char c; B<int> b; }; | #pragma pack()": (9, 1),
    f"struct {PACKED} S {{ char c; alignas(4) int n; float4 v; }};": (24, 4),
    f"struct B {{ int a; __device__ B() {{}} }}; struct {PACKED} S {{ char c; B b; }};": (8, 4),
    f"struct A {{ char c; }}; struct B {{ int i; }};"
    f"struct {PACKED} S : A, B {{ char d; }};": (6, 1),
    f"struct S {{ char c; int i {PACKED}; short s; }};": (8, 2),
    f"typedef struct {{ char c; int i; }} {PACKED} S;": (5, 1),
    f"typedef struct {{ char c; int i; }} S {PACKED};": (8, 4),
    f"enum {PACKED} S {{ low, high = 200 }};": (1, 1),
    "struct [[gnu::packed]] S { char c; int i; };": (5, 1),
    "typedef int __attribute__((aligned(1))) I; struct S { char c; I i; };": (5, 1),
    "struct __attribute__((aligned)) S { char c; };": (16, 16),
    "struct E {}; struct S { [[no_unique_address]] E e; int i; };": (4, 4),
    "struct S { char c; long double d; };": (32, 16),
}  # fmt: skip


def test_sizes_and_offsets(launch):
    spaces = (f"namespace n{k} {{ | {text} | }} | " for k, text in enumerate(SIZES))
    types = """struct Base { short id; }; struct Cell { char c; int v[3]; };
        struct Grid : Base { union { int whole; char part; }; Cell cells[4]; };"""
    values = [f"{op}(n{k}::S)" for k in range(len(SIZES)) for op in ("sizeof", "alignof")]
    values += [
        "offsetof(Grid, part)",
        "offsetof(Grid, cells[1].v[2])",
        "sizeof(char[offsetof(Cell, v)])",
    ]
    values += ["__builtin_offsetof(Grid, cells[t + 2].c)"]
    stores = "".join(f"y[{k}] = {value};" for k, value in enumerate(values))
    source = "".join(spaces).replace(" | ", "\n") + types + kernel(stores, "int *y")
    found = launch(source, {"y": np.zeros(len(values), np.int32)}, block=1)["y"]
    assert list(found) == [*sum(SIZES.values(), ()), 4, 36, 4, 40]


def test_unaligned_fields_in_every_space(launch):
    source = """
        #pragma pack(push, 1)
        struct Item { char tag; int value; float2 at; short counts[2];
                      __device__ void bump() { value++; } };
        struct Header { unsigned length; };
        struct Sample { int low : 4, level : 20; };
        #pragma pack(pop)
        typedef unsigned __attribute__((aligned(1))) Loose;
        __global__ void k(Item *items, char *raw, Sample *samples, unsigned char *bytes)
        {
            __shared__ Item staged[4];
            int t = threadIdx.x;
            staged[t] = items[t];
            __syncthreads();
            Item own = staged[3 - t];
            own.bump();
            own.counts[t & 1] += own.at.y;
            items[t] = own;
            ((Header *)(raw + 1))[t].length += 0x01000001;
            samples[t].level -= samples[t].low;
            *(Loose *)(bytes + 5 * t) = 0x01020304;
        }"""
    item = np.dtype([("tag", "i1"), ("value", "i4"), ("at", "f4", 2), ("counts", "i2", 2)])
    items = np.array([(t, 255 + t, (0, t), (10, 20)) for t in range(4)], item)
    buffers = {
        "items": items,
        "raw": np.zeros(17, np.uint8),
        "samples": np.array([[2, 0, 0]] * 4, np.uint8),
        "bytes": np.zeros(20, np.uint8),
    }
    found = launch(source, buffers, block=4)
    assert list(found["items"]["value"]) == [259, 258, 257, 256]
    assert found["items"]["counts"].tolist() == [[13, 20], [10, 22], [11, 20], [10, 20]]
    assert list(found["raw"]) == [0, *[1, 0, 0, 1] * 4]
    assert found["samples"].tolist() == [[0xE2, 0xFF, 0xFF]] * 4
    assert list(found["bytes"]) == [4, 3, 2, 1, 0] * 4


def test_a_packed_parameter_keeps_its_size():
    source = f"struct {PACKED} P {{ char c; int i; }};" + kernel("*y = p.i + p.c;", "P p, int *y")
    assert "unsigned char value[5];" in translate(source, level=0).code


@pytest.mark.parametrize(
    ("declaration", "id"),
    [
        ("typedef float S __attribute__((vector_size(16)));", "attribute"),
        ("typedef int S __attribute__((__mode__(__QI__)));", "attribute"),
        ("#define N 1\n#pragma pack(N)\nstruct S { char c; int i; };", "pragma"),
        (f"struct {PACKED} S {{ long a : 4, b : 62; }};", "packed"),
    ],
)
def test_what_would_change_a_layout_is_not_dropped(declaration, id):
    with pytest.raises(Refusal) as caught:
        translate(declaration + kernel("*y = sizeof(S);"), level=0)
    assert caught.value.diagnostic.id == id
