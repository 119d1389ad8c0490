"""Integers wrap at their own width, and the bounds that we generate do not overflow."""

import pytest
from support import framework, kernel, tiled, translate

from fcuda_py.ir.statements import For, While

INT_MAX, INT_MIN, UINT_MAX = 2**31 - 1, -(2**31), 2**32 - 1
LLONG_MAX, LLONG_MIN, SIZE_MAX = 2**63 - 1, -(2**63), 2**64 - 1
TYPES = ["int", "unsigned", "long long", "size_t"]


def agrees(result, *launches):
    """Unlike `matches`, it wants a verdict for every launch."""
    assert not result.lint()
    design = result.design
    for arguments in launches:
        assert (found := design.verify(arguments, grid=3)), f"{arguments}: {found}"


def bursts(result):
    return not result.remarks("burst", applied=False) and result.remarks("burst")


def test_guards_that_wrap_or_compare_at_the_ends_of_their_types():
    guards = [
        "lo + i >= lo && lo + i <= hi",
        "first != last",
        "first + i < last",
        "(size_t)i - 5 < last",
        "(salt * 31u + i) % 1000u < 300u",
        "(i * 48271u + salt) % 10u == 0",
        "(int)(salt - 2147483643u - i) >= 0",
        "((int)salt * 31 + i) % 1000 < 300",
        "i * 1103515245 + 12345 < 0",
        "(unsigned char)(salt + i) < 40",
    ]
    outputs = "".join(f"int *y{n}, " for n in range(len(guards)))
    source = kernel(
        "\n".join(f"if (i < 150 && {guard}) y{n}[i] = i;" for n, guard in enumerate(guards)),
        f"{outputs} long long lo, long long hi, size_t first, size_t last, unsigned salt",
    )
    agrees(
        framework(source),
        {"lo": -7, "hi": LLONG_MAX, "first": 2**63, "last": 2**63 + 100, "salt": 987654321},
        {
            "lo": LLONG_MIN,
            "hi": LLONG_MIN + 70,
            "first": SIZE_MAX - 99,
            "last": SIZE_MAX,
            "salt": 2**31 + 5,
        },
    )


@pytest.mark.parametrize("build", [framework, tiled])
def test_indices_that_wrap(build):
    source = kernel(
        """size_t u = i;
        y[(u - 5) % 256] = x[i];
        z[(size_t)(a + i - b) + 1] = x[(u - 7) % 48] + x[(a * 2u + t) % n];""",
        "const int *x, int *y, int *z, unsigned a, unsigned b, unsigned n",
    )
    agrees(
        build(source),
        {"a": 2**31 + 3, "b": 2**31 - 3, "n": 100},
        {"a": INT_MAX - 9, "b": INT_MAX - 9, "n": 1000},
    )


def test_a_stream_whose_index_wraps():
    source = kernel(
        "if (i < n) y[a + i - b] = x[b - a + i + 8] + x[b - a + i + 9];",
        "const int *x, int *y, unsigned a, unsigned b, int n",
    )
    result = translate(source)
    assert result.remarks("stencil")
    agrees(result, {"a": 2**31 + 3, "b": 2**31 - 3, "n": 150})


@pytest.mark.parametrize("index", ["(u - 1) % 64", "(u - 7) % 48", "(unsigned char)(u + 255) & 63"])
def test_a_barrier_stays_where_the_index_wraps_to_another_thread(index):
    source = kernel(
        f"""__shared__ int s[64]; size_t u = t;
        s[u] = x[i] * x[i]; __syncthreads(); y[i] = s[{index}];"""
    )
    assert framework(source).remarks("barrier", applied=False)


@pytest.mark.parametrize("build", [framework, tiled])
def test_loops_that_end_at_the_ends_of_their_types(build):
    source = kernel(
        """int sum = 0;
        for (int k = lo; k < hi; k++) sum += x[k - lo + t];
        for (long long k = from; k < to; k++) sum += x[k - from + t];
        for (size_t k = first; k < last; k++) sum += x[k - first + t];
        for (long long k = to; k > from; k--) sum += k & 7;
        for (int k = hi; k > 0; k -= 100000000) sum += k & 7;
        for (unsigned h = t; h < 0xf0000000u; h += 0x3e3779b9u) sum += h >> 28;
        y[i] = sum;""",
        "const int *x, int *y, int lo, int hi, long long from, long long to, size_t first, "
        "size_t last",
    )
    rising = {"from": LLONG_MAX - 70, "to": LLONG_MAX, "first": SIZE_MAX - 70, "last": SIZE_MAX}
    empty = {"from": LLONG_MAX, "to": LLONG_MIN, "first": SIZE_MAX, "last": 3}
    agrees(
        build(source),
        rising | {"lo": INT_MAX - 70, "hi": INT_MAX},
        empty | {"lo": INT_MAX, "hi": INT_MIN},
    )


def test_stride_loops_near_the_ends_of_their_types():
    source = kernel(
        """for (unsigned k = u + t; k < 100; k += 64) y[blockIdx.x * 128 + k] = k;
        if (t > 5) for (int k = lo + (t & 7); k < hi && lo < 0; k += 64) z[i] = k;
        if (t % 8 > 5) for (int k = lo + t % 8; k < hi; k += 64) z[i] += x[k - lo];
        for (size_t k = key + blockIdx.x; k < key + 40; k += 3) w[(k - key) * 64 + t] = k % 7;""",
        "const int *x, int *y, int *z, int *w, unsigned u, int lo, int hi, size_t key",
    )
    agrees(
        tiled(source),
        {"u": UINT_MAX - 4, "lo": INT_MAX - 20, "hi": INT_MAX - 17, "key": 2**63 - 20},
    )


@pytest.mark.parametrize(
    ("head", "body", "counted"),
    [
        ("unsigned k = t; k < u; k += 96", "y[k] = 1;", True),  # it would leave the buffer
        ("unsigned k = t; k < u; k += 64", "y[i] += k;", True),  # it would never end
        ("unsigned k = t; k < 1000; k += 96", "y[i] += k;", True),
        ("size_t k = t; k < u * 5ull << 40; k += 96", "y[i] += k;", True),
        ("unsigned k = t; k < u; k += 96", "y[i] += k;", False),
        ("unsigned k = t; k < u; k += 96", "if (k < 9) y[k] = 1;", False),
        ("int k = t; k < n; k += 0x40000001u", "y[i] += k;", False),
    ],
)
def test_a_loop_is_counted_only_if_its_counter_cannot_wrap(head, body, counted):
    result = translate(kernel(f"for ({head}) {body}", "int *y, unsigned u, int n"), level=0)
    assert bool(result.nodes("counted-loops", For)) == counted
    assert bool(result.nodes("counted-loops", While)) != counted


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize(
    "body",
    [
        "T k = blockIdx.x * blockDim.x + threadIdx.x + n; if (k < m) y[k] = x[k];",
        "T k = 2 * (blockIdx.x * blockDim.x + threadIdx.x); if (i < n) y[i] = x[k] + x[k + 1];",
        "for (T k = i; k < n; k += gridDim.x * blockDim.x) y[k] = x[k];",
        "T row = blockIdx.y; if (row < m && i < n) y[row * n + i] = x[row * n + i];",
    ],
)
def test_ordinary_kernels_keep_their_bursts_in_every_type(type, body):
    assert bursts(framework(f"typedef {type} T;" + kernel(body, "const int *x, int *y, T n, T m")))


def test_a_launch_is_limited_only_where_its_index_is_scaled_into_an_address():
    def most_threads(statement):
        source = kernel(f"unsigned u = i; {statement}")
        return translate(source, level=0).translation.kernel.max_blocks * 64

    assert 2**28 < most_threads("y[4 * u] = 1;") < 2**29
    assert 2**30 < most_threads("y[u] = u * 31 % 7;") < 2**31


def test_only_signed_hashes_become_unsigned():
    def is_recast(statement):
        result = translate(kernel(statement), level=0)
        return result.after("hashes") != result.after("counted-loops")

    assert is_recast("int h = n * 31, g = h + i; y[i] = g % 1000;")
    assert is_recast("y[i] = i * 1103515245 < 0;")
    assert not is_recast("y[i * n + t] = x[(i + n - 1) % n] + ((t * 3 + 1) >> 1);")


def test_atomics_below_a_pointer_are_gathered():
    result = translate(kernel("atomicAdd(y + (signed char)x[i], 1);"))
    assert result.remarks("atomics")
    assert "[256]" in result.code
