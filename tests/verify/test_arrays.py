"""Arrays are converted by type and field, or refused."""

import numpy as np
import pytest

import fcuda_py
from fcuda_py import Refusal
from fcuda_py.verify.arrays import from_memory, to_memory
from fcuda_py.verify.layout import Element, Leaf


def struct(size, *members):
    return Element(
        size, tuple(Leaf(p, at, np.dtype(type), *rest) for p, at, type, *rest in members)
    )


FLOAT, INT = struct(4, ("", 0, "f4")), struct(4, ("", 0, "i4"))
FLOAT2 = struct(8, (".x", 0, "f4"), (".y", 4, "f4"))
PAIR = struct(8, (".key", 0, "i4"), (".w", 4, "f4"))
NESTED = struct(12, (".at.x", 0, "i2"), (".v", 4, "f4", 2))
BFLOAT = struct(2, ("", 0, "u2", 1, True))
BITS = struct(
    2, (".a", 0, "u1", 1, False, {}, range(3)), (".b", 0, "u1", 2, False, {}, range(3, 12))
)
VOID = Element(1, (Leaf("", 0, np.dtype("u1")),), opaque=True)
ONE_PAIR = np.int32(7).tobytes() + np.float32(0.5).tobytes()


def test_a_simulation_converts_a_struct_field_by_field():
    source = """struct It { short id; double w; };
    __global__ void k(It *x, float2 *z) {
        It &it = x[threadIdx.x];
        z[threadIdx.x].y = it.w += it.id;
    }"""
    x = np.array([(1, 0.5), (2, 0.25)], np.dtype([("id", ">i2"), ("w", ">f8")], align=True))
    result = fcuda_py.translate(source, level=0).simulate(
        grid=1, block=2, x=x, z=np.ones(2, complex)
    )
    assert result["x"].tolist() == [(1, 1.5), (2, 2.25)]
    assert result["z"].tolist() == [1 + 1.5j, 1 + 2.25j]


@pytest.mark.parametrize(
    ("element", "array", "expected"),
    [
        (PAIR, np.array([(0.5, 7)], [("w", "f4"), ("key", "i4")]), ONE_PAIR),
        (PAIR, np.array([(7, 0, 0.5)], [("key", ">i8"), ("spare", "i1"), ("w", "f8")]), ONE_PAIR),
        (PAIR, np.array([(7, 0.5)], "i4,f4"), ONE_PAIR),
        (PAIR, np.frombuffer(ONE_PAIR, np.uint8), ONE_PAIR),
        (FLOAT2, np.array([(2, 1)], [("y", "f4"), ("x", "f4")]), np.float32([1, 2])),
        (FLOAT2, np.array([1 + 2j], ">c16"), np.float32([1, 2])),
        (FLOAT, np.array([[1, 2], [3, 4]], ">i2").T, np.float32([1, 3, 2, 4])),
        (
            NESTED,
            np.array([((1, 2), (3,))], [("v", "f8", 2), ("at", [("x", "i8")])]),
            b"\3\0\0\0" + np.float32([1, 2]).tobytes(),
        ),
        (BFLOAT, np.uint32([0x7FFFFFFF, 0x3FC00000]).view("f4"), np.uint16([0x7FFF, 0x3FC0])),
        (BITS, np.array([(5, -1)], [("a", "i4"), ("b", "i4")]), np.uint16([0xFFD])),
        (VOID, np.array([1], ">i4"), np.int32([1])),
    ],
)
def test_an_array_gets_the_bytes_that_cuda_has(element, array, expected):
    assert to_memory("x", element, array).tobytes() == bytes(expected)


@pytest.mark.parametrize(
    ("element", "array", "message"),
    [
        (PAIR, np.zeros(1, "f4,i4"), "neither these names nor this layout: f0, f1"),
        (PAIR, np.zeros(1, [("w", "i4"), ("other", "f4")]), "neither these names nor this layout"),
        (PAIR, np.zeros(1, [("key", "f4"), ("w", "f4")]), "'x.key' takes int32, not float32"),
        (PAIR, np.array([(2**31, 0)], [("key", "i8"), ("w", "f4")]), "does not fit in 'x.key'"),
        (PAIR, np.zeros(1, np.complex64), "a structured array with key (int32), w (float32)"),
        (PAIR, np.zeros(2, np.float64), "or its bytes; not float64"),
        (PAIR, np.zeros(9, np.uint8), "have 8 bytes"),
        (FLOAT, np.zeros(1, np.complex64), "give array.view('float32')"),
        (FLOAT, np.zeros(1, [("a", "i4")]), "neither these names nor this layout"),
        (FLOAT, np.array([1e300]), "1e+300 does not fit in 'x', which is float32"),
        (INT, np.array([1.5], np.float32), "takes int32, not float32"),
        (INT, np.array([2**31], np.uint32), "2147483648 does not fit"),
        (BITS, np.array([(8, 0)], [("a", "i4"), ("b", "i4")]), "a field of 3 bits"),
    ],
)
def test_an_array_that_would_change_its_meaning_is_refused(element, array, message):
    with pytest.raises(Refusal) as refusal:
        to_memory("x", element, array)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("element", "array"),
    [
        (PAIR, np.array([[(7, 0.5)]], "i4,f4")),
        (FLOAT2, np.array([[1 + 2j]], np.complex64)),
        (FLOAT2, np.array([(1, 2)], [("x", ">f4"), ("y", ">f4")])),
        (VOID, np.array([[1, 2]], ">i4")),
    ],
)
def test_a_result_has_the_shape_and_the_values_of_its_array(element, array):
    assert from_memory(element, to_memory("x", element, array), array).tolist() == array.tolist()
