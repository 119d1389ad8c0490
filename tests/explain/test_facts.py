"""What the page states is true of the kernel and of its design."""

from unittest.mock import Mock

import pytest
from support import ROOT, dim3, kernel

from fcuda_py import Refusal
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.explain.facts import schedule
from fcuda_py.explain.facts.footprints import find_groups, footprint
from fcuda_py.explain.facts.memories import find_allocation
from fcuda_py.explain.facts.trace import trace
from fcuda_py.explain.record import Record
from fcuda_py.explain.render.text import as_text
from fcuda_py.explain.story import explain
from fcuda_py.frontend.source import read_source
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.source import Source
from fcuda_py.options import Options
from fcuda_py.pipeline.plan import bram18


def told(body, section, block=64, **options):
    options = Options(block=dim3(block), **{"level": 1, **options})
    document = explain(Record.of(Source("test.cu", kernel(body)), options, Log()), [section])
    return " ".join(as_text(document).split())


def sample(name, **options):
    source = read_source(ROOT / "samples/cuda" / f"{name}.cu")
    return Record.of(source, Options(**{"level": 1, **options}), Log())


@pytest.mark.parametrize("block", [(0, 0, 0), (1, 1, 0), (2, 1, 0)])
def test_a_footprint_is_what_the_threads_touch(block):
    width, height = 37, 40
    record = sample("jacobi2d", grid=(3, 3, 1), arguments={"width": "37", "height": "40"})
    given = record.before("bursts")
    space = Polyhedra(given)
    (visit,) = trace(given, record.example, block)
    reads, writes = (
        footprint(group, space, visit.known)
        for group in find_groups(given, record.after("bursts"), space)
    )

    def addresses(found, runs):
        return sorted(found.address(r.row, r.column + n) for r in runs for n in range(r.length))

    xs, ys = (range(16 * b, 16 * b + 16) for b in block[:2])
    cells = [y * width + x for y in ys for x in xs if 0 < x < width - 1 and 0 < y < height - 1]
    halo = sorted({cell + step for cell in cells for step in (0, 1, -1, width, -width)})
    assert addresses(reads, reads.touched) == addresses(reads, reads.fetches) == halo
    assert addresses(writes, writes.touched) == addresses(writes, writes.flushes) == cells


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ("y[i] = x[2 * i];", {}, "touches 64 elements, reads 127 in 1 burst"),
        ("y[i] = x[x[i]];", {}, "`x`, read: direct"),
        ("if (x[i]) y[i] = 1;", {}, "may touch 64 elements"),
        ("atomicAdd(&y[t], 1);", {}, "it is updated atomically"),
        ("if (x[n]) __syncthreads();", {}, "the block reads just one element"),
        ("if (i < n) y[i] = 1;", {"arguments": {"n": "0"}}, "There is no picture"),
        ("y[i] = x[i];", {"block": None}, "touches 256 elements"),
        ("y[i] = x[i];", {"level": 0}, "makes no bursts"),
        ("", {}, "touch no global memory"),
        (
            "__shared__ int s[64]; s[t] = x[i]; __syncthreads(); y[i] = s[63 - t] + x[i];",
            {},
            "`x`, read: on chip already",
        ),
    ],
)
def test_accesses(body, options, expected):
    assert expected in told(body, "accesses", **options)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "s[t] = t; __syncthreads(); y[i] = s[(t + 5) % 64];",
            "Thread 5 writes `s[5]` at line 4, and then thread 0 reads it",
        ),
        (
            "s[t] = t; __syncthreads(); y[i] = s[t * n % 64];",  # affine once n is known
            "Thread 3 writes `s[3]` at line 4, and then thread 1 reads it",
        ),
        (
            "for (int k = 1; k < n; k++) { s[t] += k; y[i] += s[t ^ k]; __syncthreads(); }",
            "known only at run time",
        ),
        ("s[t] = t; __syncthreads(); y[i] = s[x[i]];", "known only at run time"),
        ("s[t] = t; __syncthreads(); if (x[i]) y[i] = s[63 - t];", "if the data lead both there"),
        ("s[t] = t; __syncthreads(); y[i] = s[t * (n - 2)];", "No witness turns up"),
        ("s[t] = t; __syncthreads(); y[i] = s[t];", "Line 4: removed"),
        ("y[i] = 1;", "has no barrier"),
    ],
)
def test_barriers(body, expected):
    assert expected in told(f"__shared__ int s[64]; {body}", "barriers", arguments={"n": "3"})


def test_a_witness_across_the_end_of_a_loop_has_each_rounds_values():
    body = """__shared__ int s[64]; s[t] = x[i]; __syncthreads();
    for (int half = 32; half > 0; half /= 2) {
        if (t < half) s[t] += s[t + half];
        __syncthreads();
    }
    y[i] = s[0];"""
    assert "Thread 16 writes `s[16]` at line 6, and then thread 0 reads it" in told(
        body, "barriers"
    )


def test_the_memories_add_up_and_no_neighbours_share_one():
    record = sample("dwt", lutram=0)
    allocation = find_allocation(record)
    assert sum(m.bram18 for m in allocation.memories) == bram18(record.translation.kernel)
    home = {array: memory for memory in allocation.memories for array in memory.tenants}
    assert set(home) == set(allocation.graph)
    assert len(allocation.memories) < len(home)
    assert all(home[a] is not home[b] for a, b in allocation.graph.edges)


@pytest.mark.parametrize("level", [0, 1, 2])
def test_the_timeline_ends_where_the_estimate_does(level):
    record = sample(
        "saxpy", level=level, grid=(4, 1, 1), coarsen_blocks=(1, 1, 1), arguments={"n": "1024"}
    )
    timeline, cycles = record.model.timeline(), record.translation.report["estimate"]["cycles"]
    assert record.model.estimate.cycles == cycles
    assert max(bar.end for bar in timeline.bars) == pytest.approx(cycles, rel=0.02)
    kinds = {bar.task.kind for bar in timeline.bars}
    assert kinds == ({"load", "compute", "store"} if level else {"compute"})
    first = {kind: min(b.start for b in timeline.bars if b.task.kind == kind) for kind in kinds}
    loads = [b for b in timeline.bars if b.task.kind == "load" and b.start < first["store"]]
    assert any(load.end > first["compute"] for load in loads) == (level == 2)


def test_the_example_launch_keeps_promises_and_owns_up_to_assumptions():
    text = told("if (i < n) y[i] = 1;", "overview", ranges=("n=1:100",), grid=(2, 1, 1))
    assert "for `gridDim.x = 2`; `n = 100` assumed" in text


def test_a_stencil_shows_its_tasks_and_what_a_block_touches():
    text = as_text(explain(sample("jacobi2d", level=2), ["regions", "accesses", "memory"]))
    assert "in[] -> read_in\n" in text
    assert "write_out -> out[]\n" in text
    assert "isl set" in text
    assert text.count("Live ranges") == 1  # only those of -O1


def test_decoupled_threads_are_compared_for_one_launch():
    record = sample("gamma", level=2)
    assert record.ran("decoupling")
    assert record.model.estimate.cycles < record.at_level_1.model.estimate.cycles


def test_a_section_that_cannot_be_made_says_why(monkeypatch):
    monkeypatch.setattr(schedule, "estimate_plan", Mock(side_effect=Refusal("size", "too large")))
    text = as_text(explain(sample("saxpy"), ["regions", "timeline"]))
    assert "This section is left out: too large." in text
    assert "After restructuring" in text
