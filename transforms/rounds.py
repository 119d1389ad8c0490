"""Write out a short loop whose rounds are all known, where its variables shape the addresses.

    for (s = 4; s > 0; s >>= 1) threads { a[t] += a[t + s] }
      =>   threads { a[t] += a[t + 4] }  threads { a[t] += a[t + 2] }  threads { a[t] += a[t + 1] }

With a constant in place of `s`, each round's lanes and banks are known, as in a reduction's tree.
"""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.analyses.definitions import Definitions, rewrite_known
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.expressions import FALSE, TRUE, Const
from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import find, rewrite, walk
from fcuda_py.ir.statements import Body, Stmt, Threads, While

_MOST_ROUNDS = 12
_MOST_STATEMENTS = 200  # in all rounds together


def write_out_rounds(kernel: Kernel, log: Log) -> Kernel:
    def write_out(loop: Stmt, known: Definitions) -> Stmt | Body:
        if not (isinstance(loop, While) and find(loop.body, Threads)):
            return loop
        known, rounds = known.copy(), 0
        most = min(_MOST_ROUNDS, _MOST_STATEMENTS // len(list(walk(loop.body))))
        while known.close(loop.condition) == TRUE and rounds < most:
            for stmt in loop.body:
                known.step(stmt)
            rounds += 1
        if known.close(loop.condition) != FALSE:
            return loop
        log.applied("rounds", f"the {rounds} rounds of this loop are written out", loop.loc)
        return tuple(stmt for _ in range(rounds) for stmt in rewrite(loop.body, replace))

    constants = Definitions(keeps=lambda value: isinstance(value, Const))
    return replace(kernel, body=rewrite_known(kernel.body, write_out, constants))
