"""Fetch a small read-only `__constant__` or `__device__` array whole, into a table on chip.

    v = c[k]   =>   load c into c_table;  v = c_table[k]

It has a declared size, so all of it may be read, however it is indexed.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.build import const
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.effects import arrays_among, effects_of
from fcuda_py.ir.expressions import Array, Space
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rename_arrays
from fcuda_py.ir.statements import Body, Transfer
from fcuda_py.transforms.common.transfer_parts import TransferPart, with_part


def cache_constants(kernel: Kernel, log: Log, largest: int, direct: frozenset[Array]) -> Kernel:
    """Make tables of the arrays of at most `largest` elements, except the `direct` ones."""
    loads, body = as_tables(kernel, largest, direct, log)
    return replace(kernel, body=loads + body)


def as_tables(
    kernel: Kernel, largest: int, direct: frozenset[Array], log: Log
) -> tuple[Body, Body]:
    """The loads that bring read-only variables on chip, and the body that reads them there."""
    used = effects_of(kernel.body)
    copies: dict[Array, Array] = {}
    loads = []
    buffered = {transfer.array for transfer in find(kernel.body, Transfer)}
    for array in arrays_among(used.reads - used.writes - direct - buffered):
        is_steady = not (array.may_alias or array.volatile)
        if array.space is Space.GLOBAL and 0 < array.size <= largest and is_steady:
            copies[array] = copy = replace(
                array, name=f"{array.name}_table", space=Space.SHARED, temporary=True
            )
            whole = TransferPart(const(0), (const(0),), const(array.size))
            loads.append(with_part(Transfer("load", array, copy, (), loc=array.loc), whole))
            log.applied("burst", f"'{array.name}' is read whole, in one burst", array.loc)
            if (variable := kernel.variables.get(array.name)) and any(variable.initial or b""):
                advice = "is a port, since other code may set it: const builds it in"
                log.missed("constant", f"'{array.name}' {advice}", array.loc)
    return tuple(loads), rename_arrays(kernel.body, copies)
