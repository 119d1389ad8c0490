"""A CUDA file: which kernels it has, how it launches them, and the IR of any one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from fcuda_py.frontend.launches import Launch, find_launches, host_may_write
from fcuda_py.frontend.lexer import tokenize
from fcuda_py.frontend.prelude import prelude_tokens
from fcuda_py.frontend.semantics import deduction, functions, lookup
from fcuda_py.frontend.semantics.context import Context
from fcuda_py.frontend.semantics.elaborator import Elaborator
from fcuda_py.frontend.semantics.entities import Function, Instance
from fcuda_py.frontend.semantics.kernels import KernelBuilder
from fcuda_py.frontend.syntax.nodes import Node
from fcuda_py.frontend.syntax.parser import parse_template_arguments
from fcuda_py.frontend.syntax.regions import Region, Slice, Unit
from fcuda_py.frontend.syntax.slicer import slice_file
from fcuda_py.frontend.tokens import Token, TokenStream
from fcuda_py.ir.diagnostics import Log, Refusal
from fcuda_py.ir.kernel import Kernel, Pragma
from fcuda_py.ir.source import Loc, Source

T = TypeVar("T")

_OUR_PRAGMA = re.compile(r"\s*fcuda\b\s*(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class _Entry:
    """The name of a kernel, or of a template of kernels."""

    region: Region
    name: str

    def __str__(self) -> str:
        return self.region.qualified(self.name)


class Program:
    def __init__(self, source: Source, stream: TokenStream, log: Log) -> None:
        prelude = prelude_tokens(stream)
        self._stream, self._log, self._whole_file = stream, log, Loc(source)
        self._unit = Unit([*prelude, *stream.tokens], len(prelude))
        self._root = slice_file(self._unit)
        self._entries = list(dict.fromkeys(_entries(self._root)))

    def kernels(self) -> list[str]:
        """Each as `--kernel` spells it: a template once for each instance that is launched."""
        return [name for entry in self._entries for name in self._spellings(entry) or [str(entry)]]

    def kernel(self, name: str | None, shared_bytes: int | None) -> Kernel:
        try:
            return self._kernel(name or self._only_kernel(), shared_bytes)
        except RecursionError:
            message = "an expression or a statement is nested too deeply: split it up"
            raise Refusal("nesting-limit", message, self._whole_file) from None

    def _context(self) -> Context:
        cx = Elaborator(self._unit, self._root, self._stream.missing_headers)
        cx.out.loc = self._whole_file
        return cx

    def _only_kernel(self) -> str:
        names = self.kernels()
        if len(names) > 1:
            message = f"the file has {len(names)} kernels: choose one with --kernel, or use --all"
            raise Refusal("several-kernels", message, self._whole_file, *_choices(names))
        if not names:
            raise Refusal("no-kernel", "the file defines no __global__ function", self._whole_file)
        return names[0]

    def _kernel(self, name: str, shared_bytes: int | None) -> Kernel:
        cx = self._context()
        entry, written = self._find(name)
        instance = self._instance(cx, entry, written)
        launches = self._launches_of(cx, entry, instance)
        definition = functions.definition_of(cx, instance)
        builder = KernelBuilder(cx, definition)
        builder.walk()
        for block in cx.device_variables:
            block.host_may_write = bool(block.initialized) and host_may_write(
                self._stream.host_tokens, block.name
            )
        if shared := cx.dynamic_shared:
            size = shared_bytes or _agreed([launch.shared_bytes for launch in launches])
            if not size:
                message = f"the size of '{shared.name}' is not known: give it with --shared-bytes"
                raise Refusal("shared-size", message, shared.loc)
            shared.size = size
        kernel, _ = builder.finish(_spelling(entry, instance), self._log)
        block_size = _agreed([launch.block for launch in launches])
        return replace(kernel, block=block_size, pragmas=tuple(_pragmas(definition.function.piece)))

    def _find(self, name: str) -> tuple[_Entry, Sequence[Node] | None]:
        """The kernel that `--kernel` names, and its template arguments."""
        path = name.partition("<")[0].replace(" ", "").removeprefix("::")
        found = [entry for entry in self._entries if str(entry) == path]
        found = found or [entry for entry in self._entries if str(entry).endswith(f"::{path}")]
        if len(found) != 1:
            message = f"the file has {'several kernels' if found else 'no kernel'} named '{path}'"
            raise Refusal("unknown-kernel", message, self._whole_file, *_choices(self.kernels()))
        if "<" not in name:
            spellings = self._spellings(found[0])
            return self._find(spellings[0]) if len(spellings) == 1 else (found[0], None)
        unit = Unit(tokenize(Source("--kernel", name)))
        return found[0], parse_template_arguments(unit, unit.texts.index("<"), found[0].region)

    def _instance(self, cx: Context, entry: _Entry, written: Sequence[Node] | None) -> Instance:
        scope = cx.namespace(entry.region)
        declared = [f for f in _declarations(cx, entry) if not functions.is_specialization(f)]
        cx.out.loc = declared[0].syntax.coord if declared else self._whole_file
        given = [deduction.template_argument(cx, node, scope) for node in written or ()]
        found, failure = list[Instance](), None
        for function in declared:
            try:
                bound = deduction.by_position(cx, function.syntax.template or (), given)
                found.append(functions.instantiate(cx, function, bound))
            except Refusal as refusal:
                failure = failure or refusal
        if not found:
            raise self._explained(entry, declared, failure)
        found = [
            i for i in found if bool(i.function.syntax.template) == (written is not None)
        ] or found
        if len({functions.definition_of(cx, instance) for instance in found}) > 1:
            cx.refuse("overloaded-kernel", f"several kernels are named '{entry}': rename one")
        return found[0]

    def _explained(
        self, entry: _Entry, declared: list[Function], failure: Refusal | None
    ) -> Refusal:
        if failure and failure.diagnostic.id != "template-arguments":
            return failure
        node = declared[0].syntax if declared else None
        parameters = ", ".join(deduction.names_of(node.template if node else None))
        problem = failure.diagnostic.message if failure else "the template is not declared"
        message = f'{problem}: choose an instance with --kernel "{entry}<{parameters}>"'
        loc = node.coord if node else self._whole_file
        return Refusal("template-arguments", message, loc, *_choices(self._spellings(entry)))

    def _launched(self, cx: Context, entry: _Entry) -> Iterator[tuple[Launch, Instance | None]]:
        """Each launch, with its instance if that can be told from the launch's text."""
        for launch in find_launches(self._stream.host_tokens, entry.name):
            tokens = launch.template_arguments

            def instance(tokens: Sequence[Token] | None = tokens) -> Instance | None:
                if tokens is None:
                    return None
                opener, closer = (Token("punct", text, self._whole_file) for text in "<>")
                written = parse_template_arguments(Unit([opener, *tokens, closer]), 0, entry.region)
                return self._instance(cx, entry, written)

            yield launch, deduction.unless_ill_formed(instance)

    def _launches_of(self, cx: Context, entry: _Entry, instance: Instance) -> list[Launch]:
        launched = list(self._launched(cx, entry))
        certain = not instance.arguments or any(i in (None, instance) for _, i in launched)
        return [launch for launch, i in launched if certain and i in (None, instance)]

    def _spellings(self, entry: _Entry) -> list[str]:
        if not any(piece.is_template for piece in entry.region.declared[entry.name]):
            return []
        instances = dict.fromkeys(i for _, i in self._launched(self._context(), entry) if i)
        return [_spelling(entry, instance) for instance in instances]


def _entries(region: Region) -> Iterator[_Entry]:
    for piece in region.slices:
        if "__global__" in piece.words and piece.has_body and not piece.in_library:
            yield from (_Entry(piece.region, name) for name in piece.names if not piece.qualifier)
    for inner in region.namespaces.values():
        if inner.parent is region and region.namespaces[inner.name] is inner:
            yield from _entries(inner)


def _declarations(cx: Context, entry: _Entry) -> list[Function]:
    found = lookup.functions_of(lookup.own(cx, entry.name, cx.namespace(entry.region)))
    return [
        function for function in found if function.piece and "__global__" in function.piece.words
    ]


def _spelling(entry: _Entry, instance: Instance) -> str:
    arguments = ", ".join(map(str, instance.arguments))
    return f"{entry}<{arguments}>" if arguments else str(entry)


def _choices(names: Sequence[str]) -> list[str]:
    return [f'--kernel "{name}"' if "<" in name else f"--kernel {name}" for name in names]


def _agreed(values: Sequence[T | None]) -> T | None:
    return values[0] if len(set(values)) == 1 else None


def _pragmas(piece: Slice | None) -> Iterator[Pragma]:
    """Ours, from just before the kernel and from inside it."""
    assert piece
    start = piece.start
    while start and piece.unit.texts[start - 1] == "#pragma":
        start -= 1
    for token in piece.unit.tokens[start : piece.end]:
        if token.kind == "pragma" and (match := _OUR_PRAGMA.match(token.text)):
            yield Pragma(match[1], token.loc)
