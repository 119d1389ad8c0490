"""What a file's host code does with a kernel.

Every mention of a kernel that is not plainly harmless counts as a launch. One that cannot be read,
such as a pointer handed to `cudaLaunchKernel`, is a launch of which nothing is known.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from fcuda_py.frontend.host_code import HostCode
from fcuda_py.frontend.host_templates import HostTemplates
from fcuda_py.frontend.host_values import Extents, HostValues, Tokens
from fcuda_py.frontend.host_writes import Writes
from fcuda_py.frontend.tokens import Token
from fcuda_py.ir.expressions import MAX_THREADS, Dim3
from fcuda_py.ir.source import Loc

_ONLY_INSPECT = ("cudaFuncSet", "cudaFuncGet", "cudaOccupancy", "sizeof")


@dataclass(frozen=True)
class Launch:
    """A field is None where it is not a known constant."""

    template_arguments: Tokens | None  # without the angle brackets, and without defaults
    block: Dim3 | None
    shared_bytes: int | None
    loc: Loc
    grid: Extents = ()
    arguments: tuple[int | None, ...] = ()


class Host:
    """The host's side of one file."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._code = HostCode(tokens)
        self._templates = HostTemplates(Writes(self._code))
        self.launches = cache(self._find_launches)

    def _find_launches(self, kernel: str) -> list[Launch]:
        """One in a host template is listed once for each instance of that template."""
        code = self._code
        return [
            self._launch(index, values)
            for index in code.uses.get(kernel, ())
            if not (_is_harmless(code, index) or code.declares_function(index))
            for values in self._templates.values_at(index)
        ]

    def instantiations(self, kernel: str) -> list[Launch]:
        """`template __global__ void kernel<float>(...)`, for a launch in another file."""
        code, found = self._code, []
        for index in code.uses.get(kernel, ()):
            heading = code.heading(index)
            if heading[:1] == ["template"] and code.closing_angle(index + 1) and "<" not in heading:
                found += [
                    self._launch(index, values) for values in self._templates.values_at(index)
                ]
        return found

    def _launch(self, name: int, values: HostValues) -> Launch:
        code, loc = self._code, self._code.tokens[name].loc
        arguments = self._templates.arguments_of(name, values)
        listed = [
            token for part in arguments for token in (Token("punct", ",", loc), *(part or ()))
        ]
        spelled = tuple(listed[1:]) if arguments and None not in arguments else None
        start = (code.closing_angle(name + 1) or name) + 1
        parts = code.split(range(start + 2, code.end_of_launch(start)))
        if len(parts) < 2:
            return Launch(spelled, None, None, loc)
        shared_bytes = values.integer(parts[2]) if len(parts) > 2 else 0
        x, y, z = (*values.extents(parts[1]), 1, 1)[:3]
        block = (x, y, z) if x and y and z and x * y * z <= MAX_THREADS else None
        grid = (*values.extents(parts[0]), 1, 1)[:3]
        call = code.end_of_launch(start) + 2
        given = code.split(code.inside(call)) if code.text(call) == "(" else []
        return Launch(spelled, block, shared_bytes, loc, grid, tuple(map(values.integer, given)))


def _is_harmless(code: HostCode, index: int) -> bool:
    """Whether the name means something else here, or is only asked about."""
    inspected = any(code.text(b - 1).startswith(_ONLY_INSPECT) for b in code.ancestors(index))
    if inspected or code.is_member(index):
        return True
    local = code.local_declaration(index) if code.text(index - 1) != "::" else None
    if local is None or code.texts(range(index + 1, index + 3)) == ["<<", "<"]:
        return False
    return not {"extern", "__global__"} & set(code.texts(local.specifiers)) and (
        code.text(local.at - 1) not in ("&", "&&")
    )
