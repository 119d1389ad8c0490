"""Equivalent spellings of loops and indices reach one form, and compute what they did."""

import pytest
from support import kernel, tiled, translate
from thread_interpreter import Thread

from fcuda_py.backend.printer import show
from fcuda_py.driver.compile import load_program
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import effects_of
from fcuda_py.ir.rewrite import find, loads, walk
from fcuda_py.ir.source import Source
from fcuda_py.ir.statements import Barrier, For, If, Store, While
from fcuda_py.options import Options
from fcuda_py.options.settings import apply_settings
from fcuda_py.pipeline.manager import PassManager
from fcuda_py.pipeline.sequences import to_canonical

SIZES = [{"n": n, "m": m} for n in (-2, 0, 1, 4, 7) for m in (0, 3)]
TWO_OUTPUTS = "const int *x, int *y, int *z, int n, int m"


def normal(body, *launches, parameters="const int *x, int *y, int n, int m", **options):
    """The canonical code, which makes the source's stores and no other reads for each launch."""
    source = Source("test.cu", kernel(f"unsigned s = 1; {body} y[500 + i] = s;", parameters))
    log, given = Log(), Options(block=(64, 1, 1), **options)
    read, _ = apply_settings(load_program(source, given, log).kernel(None, None), given, log)
    manager = PassManager(read, log)
    result = manager.kernel_after(to_canonical(()))
    manager.latest[-1].check()
    plain = next(snapshot.kernel for snapshot in manager.latest if snapshot.name == "exits")
    for arguments in launches or SIZES:
        before, after = Thread(plain, arguments), Thread(result, arguments)
        assert after.stored == before.stored, arguments
        assert after.read <= before.read | before.stored.keys(), arguments
    return result.body


def carried(body):
    """The names of the variables that the loops assign, and that the code outside assigns too."""
    inside = effects_of(find(body, For)).writes
    outside = effects_of(stmt for stmt in body if not find((stmt,), For)).writes
    return {symbol.name for symbol in inside & outside}


@pytest.mark.parametrize(
    "loop",
    [
        "for (int j = 0; j != max(n, 0); j++) WORK",
        "int j = 0; do WORK while (++j < n);",
        "int j = 0, left = n; while (left-- > 0) { WORK j++; }",
        "for (short j = n - 1; j >= 0; j--) WORK",
        "for (size_t j = m; j-- > 0;) WORK",
        "for (unsigned j = m - 1; j < m; j--) WORK",
        "for (unsigned char j = 250; j != (unsigned char)(m + 254); j++) WORK",
        "int j = -1; while (j < n) { j++; WORK }",
        "for (int j = 0; j < n && j + t < m + 4; j++) WORK",
        "for (int j = 0, k = m; j < 100 && k < n; j += 2, k += 2) WORK",
        "for (int j = 0;; j++) { if (j >= n) break; WORK }",
        "for (int j = 0; j < n; j++) { WORK if (j == m) break; s++; }",
        "for (int j = 0; j < n; j++) { if (j > m) return; WORK }",
        "s = x[0] % 5; int j = 0, end = s + n; do WORK while (++j < end);",
        "for (int j = 0; j < 4; j++) { size_t k = 4ull * t + j; if (k >= m + 12) break; WORK }",
        "for (int j = 0; j * 4 < n; j++) WORK",
        "for (int j = 0, k = n; j < k; j++, k--) WORK",
        "for (int j = t; j < n; j += m + 1) WORK",
        "for (int j = 0; j < ceilf(n / 3.0f); j++) WORK",
        "float end = floorf(n / 3.0f); for (int j = 0; j <= end; j++) WORK",
        "int end = ceil(n / 3.0); for (int j = 0; j < end; j++) WORK",
    ],
)
def test_a_loop_is_counted_however_it_is_spelt(loop):
    body = normal(loop.replace("WORK", "{ s = s * 3 + x[j]; }"))
    assert len(find(body, For)) == 1
    assert not find(body, While)
    assert "ceil" not in show(body)


@pytest.mark.parametrize("test", ["n - j != m", "j < (n - 2) / 3"])
def test_a_later_bound_does_not_overflow_where_the_source_never_reaches_it(test):
    loop = f"for (int j = 2; j < m && {test}; j++) s++;"
    assert not find(normal(loop, {"n": -(2**31), "m": 0}, {"n": 12, "m": 9}), While)


@pytest.mark.parametrize("test", ["j < f", "j <= f"])
def test_a_float_bound_is_exact_where_the_counter_is_rounded(test):
    launches = [{"n": 2**e - 9, "f": 2.0**e + d} for e in (24, 25, 27) for d in (-4, 0, 2, 16, 32)]
    loop = f"for (int j = max(n, 0); {test}; j++) s++;"
    nan = {"n": 0, "f": float("nan")}
    assert not find(normal(loop, *launches, nan, parameters="int *y, int n, float f"), While)


@pytest.mark.parametrize(
    "loop",
    [
        "for (int j = 0; j < n; j++) { if (x[j] & 1) break; s++; }",
        "for (int j = 0; j < n; j++) { if (x[j] & 1) j++; s += j; }",
        "for (int j = 0; j < m && j < x[m]; j++) s++;",
        "if (!t) y[0] = n; int j = 0; do { __syncthreads(); s++; } while (++j < y[0]);",
        "for (unsigned char j = 0; j < 253 + m / 2; j += 7) s++;",
        "bool end = false; for (int j = 0; !end; j++) { end = j > n; if (j < m) end = false; }",
    ],
)
def test_a_loop_stays_if_its_end_is_not_settled(loop):
    assert find(normal(loop), While)


@pytest.mark.parametrize(
    "loop",
    [
        "const int *p = x + i; for (int j = 0; j < n; j++) { s += *p; p += m; } s += *p;",
        "int p = i; for (int j = 0; j < n; j++) { s += x[p++]; p += m; s ^= x[p]; } s += p;",
        "int p = i; for (int j = 0; j < n; j++) for (int k = 0; k < m; k++) s = s * 3 + x[p++];",
        "int p = 0; for (int j = t; j < n * 50; j += 64) s = s * 3 + x[p++];",
        "for (const int *p = x + i * m, *end = p + n; p < end; p++) s = s * 3 + *p;",
        "int p = i; for (int j = 0; j < n; j++) if (m > 1) { s += x[p]; p += n; } s += p;",
        "int p = m; for (int j = 1; j < n; j += gridDim.x) { s += x[p]; p += gridDim.x * m; }",
        "int last = -1; for (int j = 0; j < n; j++) { s += x[last + 1]; last = j; } s += last;",
        """int at = i, a = x[i], b = x[i + m];
        for (int j = 0; j < n; j++) { at += m; int c = x[at + m]; s += a * c; a = b; b = c; }
        s += a;""",
    ],
)
def test_only_the_sum_passes_from_one_iteration_to_the_next(loop):
    assert carried(normal(loop)) == {"s"}


@pytest.mark.parametrize(
    ("first", "store"), [("x[i + 1]", ""), ("x[i]", "y[j] = a;")], ids=["other start", "aliased"]
)
def test_a_carried_value_stays_if_a_load_might_give_another(first, store):
    loop = f"int a = {first}; for (int j = 1; j < n; j++) {{ s += a; a = x[i + j]; {store} }}"
    assert "a" in carried(normal(loop, may_alias=(("x", "y"),) if store else ()))


@pytest.mark.parametrize(
    "loop",
    [
        "for (int j = 0; j < n; j++) y[i] += x[j];",
        "y[i] *= 3; for (int j = 0; j < n; j++) for (int k = 0; k < m; k++) y[i] += x[j + k];",
        "for (int j = 0; j < n; j++) { y[2 * i] += x[j]; y[2 * i + 1] ^= y[2 * i]; }",
        "for (int j = 0; j < n; j++) { int at = i * 2; if (m > 1) y[at] += x[j]; }",
        "for (int j = 0; j < n; j++) if (x[j] > y[i]) y[i] = x[j];",
        "for (int j = 0; j < n; j++) { __syncthreads(); if (t < m + 1) y[i] += x[j]; }",
    ],
)
def test_a_sum_in_global_memory_is_kept_in_a_register(loop):
    body = normal(loop.replace("y[", "z["), parameters=TWO_OUTPUTS)
    assert "z" not in {symbol.name for symbol in effects_of(find(body, For)).symbols}


@pytest.mark.parametrize(
    "code",
    [
        "z[i] = x[i]; __syncthreads(); s = z[i]; s += z[i ^ 1];",
        "for (int j = 0; j < n; j++) { z[i] += x[j]; __syncthreads(); } s = z[i ^ 1];",
        "z[i ^ 1] = 5; for (int j = 0; j < n; j++) { __syncthreads(); z[i] += x[j]; }",
        """for (int k = 0; k < m; k++)
            for (int j = 0; j < n; j++) { __syncthreads(); z[i ^ k] += x[j]; }""",
        "z[blockIdx.x] = 0; __syncthreads(); if (t == 0) z[blockIdx.x] += x[i];",
    ],
    ids=["read next", "read after", "written before", "taken in turns", "cleared by all"],
)
def test_no_access_passes_the_barrier_that_parts_it_from_another_threads(code):
    assert "z_value" not in show(normal(code, parameters=TWO_OUTPUTS))


@pytest.mark.parametrize(
    ("work", "options"),
    [
        ("y[i] += x[j];", {"may_alias": (("x", "y"),)}),
        ("y[i] += y[m + j];", {}),
        ("if (x[j] & 1) y[i] += 1;", {}),
        ("y[i] += 1; atomicAdd(y + i, 1);", {}),
        ("((volatile int *)y)[i] += 1;", {}),
        ("if (t == j) y[0] += 1; __syncthreads();", {}),
        ("y[i] += 1; __syncthreads(); s += y[i + 1]; __syncthreads();", {}),
    ],
)
def test_a_sum_stays_in_memory_where_it_may_be_seen_or_never_made(work, options):
    assert find(find(normal(f"for (int j = 0; j < n; j++) {{ {work} }}", **options), For), Store)


def test_a_stored_value_is_not_loaded_again():
    body = normal("y[i] = x[i]; y[i * m + 900] = y[i] + 1;")
    assert [load.array.name for stmt in walk(body) for load in loads(stmt)] == ["x"]


@pytest.mark.parametrize(("second", "loops"), [("j + 1", 1), ("j + 2", 2)])
def test_an_unrolled_loop_is_joined_to_its_remainder(second, loops):
    body = normal(
        f"""int j = 0;
        for (; j + 2 <= n; j += 2) {{
            int a = x[j], b = x[{second}]; s = s * 3 + a; s = s * 3 + b;
        }}
        for (; j < n; j++) s = s * 3 + x[j];"""
    )
    assert len(find(body, For)) == loops


def test_a_clamp_by_branches_is_a_min_and_a_max():
    body = normal("int k = i - 66; if (k < 0) k = 0; if (k >= n) k = n - 1; s = x[k];")
    assert not find(body, If)
    assert "?" not in show(body)


def test_a_short_product_cuts_down_only_a_factor_that_may_be_long():
    body = normal("s = x[__mul24(t, 3)] + __mul24(n, t);", {"n": -5, "m": 0}, {"n": 2**23, "m": 0})
    assert show(body).count(">> 8") == 1
    assert "mul24" not in show(body)


@pytest.mark.parametrize(("index", "is_free"), [("t", True), ("t ^ 1", False)])
def test_a_loop_over_own_volatile_elements_has_no_barrier(index, is_free):
    body = normal(
        f"""__shared__ volatile int part[64]; part[t] = 0;
        for (int j = t; j < n; j += 64) part[t] = part[{index}] + x[j];
        s = part[t ^ 1];"""
    )
    assert is_free != bool(find(find(body, For), Barrier))


def test_a_loop_keeps_its_warp_barriers_if_its_pointers_may_overlap():
    loop = "for (int j = 0; j < n; j++) { s += x[t]; __syncwarp(); y[t] = s; __syncwarp(); }"
    assert not find(find(normal(loop), For), Barrier)
    assert find(find(normal(loop, may_alias=(("x", "y"),)), For), Barrier)


def test_the_estimator_knows_the_trips_of_a_float_bound():
    source = kernel(
        """int s = 0, parts = ceilf(n / 8.0f);
        for (int j = 0; j < ceilf(n / 16.0f); j++) s += x[j * 64 + t];
        for (int j = 0; j < parts; j++) s ^= x[j];
        y[i] = s;"""
    )
    result = translate(source, level=1).matches({"n": 33}, {"n": 0})
    assert not result.design.estimate({"n": 33}, grid=3)["assumptions"]


def test_a_design_tests_its_short_factors_and_keeps_sums_across_barriers():
    source = kernel(
        """__shared__ int part[64];
        for (int j = 0; j < 3; j++) {
            part[t] = x[__mul24(j, n) + t];
            __syncthreads();
            if (i < m) y[i] += part[63 - t];
            __syncthreads();
        }""",
        "const int *x, int *y, int n, int m",
    )
    result = tiled(source).matches({"n": 70, "m": 100}, {"n": 2**24 + 70, "m": 192})
    assert result.remarks("precondition")
    assert result.remarks("register")


@pytest.mark.parametrize(
    "step", ["1000u", "blockDim.x * 16", "1000LL", "(long long)(short)n * 300"]
)
def test_an_int_wraps_by_a_step_of_another_type(step):
    loop = f"int p = m; for (int j = 0; j < 4; j++) {{ s = s * 3 + p; p += {step}; }} s += p;"
    assert not find(normal(loop, {"n": 4, "m": 2**31 - 1500}), While)


def test_a_step_that_is_never_taken_does_not_overflow():
    loop = "int p = i; for (int j = 0; j < n; j++) { s += x[p]; p += m * 2; } s += p;"
    assert not find(normal(loop, {"n": 0, "m": 2**31 - 1}, {"n": 3, "m": 5}), While)
