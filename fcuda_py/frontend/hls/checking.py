"""Note, during the walk, the faults that show in C++'s types and no longer in the IR."""

from __future__ import annotations

from fcuda_py.frontend.hls import language
from fcuda_py.frontend.hls.extensions import ExtendedElaborator
from fcuda_py.frontend.hls.pointer_casts import PointerCasts
from fcuda_py.frontend.semantics.entities import Scope, Value
from fcuda_py.frontend.semantics.types import Type
from fcuda_py.frontend.syntax import nodes
from fcuda_py.frontend.syntax.name_table import NameTable, Unit
from fcuda_py.frontend.syntax.nodes import Name, Node, Part
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.expressions import Const, Expr


class CheckingElaborator(ExtendedElaborator):
    def __init__(self, unit: Unit, root: NameTable, missing_headers: tuple[str, ...]) -> None:
        super().__init__(unit, root, missing_headers)
        self.findings: list[Diagnostic] = []
        self._casts = PointerCasts()
        self._reported: set[tuple[str, str, int]] = set()  # a message, a file and a line

    @property
    def _is_users_hardware(self) -> bool:
        in_library = self.frames and self.frame.instance.function.in_library
        return not (in_library or self.unevaluated or self.out.is_constant)

    def evaluate(self, node: Node, scope: Scope) -> Value:
        value = super().evaluate(node, scope)
        finding = language.check_type(value.type, node.coord or self.out.loc)
        if finding and not isinstance(value.expr, Const):
            self._report_once_a_line(finding)
        return value

    def extension(self, node: Node, scope: Scope) -> Value | None:
        match node:
            case nodes.Call(Name(last=Part("printf"))):
                self._report_once_a_line(language.printing(node.coord))
        return super().extension(node, scope)

    def note_cast(self, address: Expr, source: Type, target: Type) -> None:
        if self._is_users_hardware:
            finding = self._casts.check(address, source, target, self.out.loc)
            self.findings += [finding] if finding else []

    def _report_once_a_line(self, finding: Diagnostic) -> None:
        key = finding.message, finding.loc.source.name, finding.loc.line
        if self._is_users_hardware and key not in self._reported:
            self._reported.add(key)
            self.findings.append(finding)
