"""Transfer parts, the burst engine and its adapters, called directly."""

import pytest

from fcuda_py.analyses.scalars.closed_forms import Definitions
from fcuda_py.hardware.adapter import MOST_AHEAD
from fcuda_py.ir.build import binary, const, loop
from fcuda_py.ir.expressions import Array, Space, Var
from fcuda_py.ir.rewrite import find
from fcuda_py.ir.statements import Assign, For, If, Request, Response, Transfer
from fcuda_py.ir.types import I32
from fcuda_py.transforms.axi.adapters import UNBOUNDED, adapter_for_runs, batch_size
from fcuda_py.transforms.axi.bursts import Runs, bursts
from fcuda_py.transforms.common.transfer_parts import TransferPart, map_parts, only_part, with_part

PORT = Array("x", I32, (0,), Space.GLOBAL, word=4)
BUFFER = Array("x_buf", I32, (8, 16), Space.SHARED)
N, ROW, AT = (Var(name, I32) for name in ("n", "row", "at"))
ROWS = loop(ROW, 0, N, (), "rows")
SHARED, OWN = binary(">", N, 0), (binary("!=", ROW, 3), Assign(AT, ROW * N))
PART = TransferPart(AT, (ROW, const(0)), N, None, (SHARED,), ROWS, OWN)


def transfer(part, direction="load"):
    return with_part(Transfer(direction, PORT, BUFFER, ()), part)


@pytest.mark.parametrize("direction", ["load", "store"])
def test_a_part_is_read_as_it_was_written(direction):
    assert only_part(transfer(PART, direction)) == PART


def test_what_all_rows_share_is_read_as_the_guard_of_the_whole_part():
    inside = TransferPart(AT, PART.index, N, rows=ROWS, row_guard=(OWN[0], OWN[1], SHARED))
    assert only_part(transfer(inside)) == PART


def test_the_control_around_several_parts_stays():
    code = PART.code(transfer(PART))
    both = Transfer("load", PORT, BUFFER, (If(SHARED, code, code),))
    marked = map_parts(both, lambda part, known: (Response(PORT),), Definitions())
    assert only_part(both) is None
    assert marked.body == (If(SHARED, (Response(PORT),), (Response(PORT),)),)


@pytest.mark.parametrize(
    ("direction", "most_rows", "loops"),
    [
        ("load", MOST_AHEAD, ["requests", "rows"]),
        ("store", MOST_AHEAD, ["requests", "rows", "responses"]),
        ("load", MOST_AHEAD + 1, ["batches", "requests", "rows"]),
    ],
)
def test_rows_are_requested_ahead_in_batches(direction, most_rows, loops):
    code = bursts(Runs(direction, PORT, AT, N, OWN, ROWS, most_rows, most_words=4), ())
    assert [each.name for each in find(code, For)] == loops
    assert len(find(code, Request)) == 1


@pytest.mark.parametrize("runs", [1, 5, 64, UNBOUNDED])
@pytest.mark.parametrize("words", [1, 64, 65, UNBOUNDED])
def test_an_adapter_has_a_slot_for_each_run_of_a_batch(runs, words):
    adapter = adapter_for_runs(runs, words)
    assert min(runs, batch_size(words)) <= adapter.writes_outstanding <= MOST_AHEAD
    assert adapter.reads_outstanding * adapter.read_burst <= 512
