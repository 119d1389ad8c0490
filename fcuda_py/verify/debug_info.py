"""A kernel's signature, read from the debugging information that g++ wrote for it.

So the names, types and offsets are g++'s own, whatever templates and aliases led to them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fcuda_py.verify import tools
from fcuda_py.verify.layout import Element, Leaf, Pointer

_ENTRY = re.compile(r" <(\d+)><([0-9a-f]+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
_ATTRIBUTE = re.compile(r" +<[0-9a-f]+> +DW_AT_(\w+) *: (?:\([^)]*\):? )*(.*)")
_KINDS = {2: "b", 4: "f", 5: "i", 6: "i"}  # by DW_ATE number; the others are unsigned
_RECORDS = ("structure_type", "class_type", "union_type")
_BYTE = Element(1, (Leaf("", 0, np.dtype(np.uint8)),))
_OURS = {
    "Half<5>": Element(2, (Leaf("", 0, np.dtype(np.float16)),)),
    "Half<8>": Element(2, (Leaf("", 0, np.dtype(np.uint16), bfloat=True),)),
}


@dataclass
class _Entry:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[_Entry] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def number(self, key: str, default: int = 0) -> int:
        return int(self.attributes[key].split()[0], 0) if key in self.attributes else default


class DebugInfo:
    def __init__(self, program: Path) -> None:
        self._entries: dict[int, _Entry] = {}
        parents = [_Entry("file")]
        dump = tools.run(["readelf", "--debug-dump=info", program], program.parent).stdout
        for line in dump.splitlines():
            if attribute := _ATTRIBUTE.match(line):
                parents[-1].attributes[attribute[1]] = attribute[2].strip()
            elif start := _ENTRY.match(line):
                self._entries[int(start[2], 16)] = entry = _Entry(start[3])
                parents[int(start[1]) + 1 :] = [entry]
                parents[-2].children.append(entry)

    def parameters(self, address: int) -> dict[str, Element]:
        """Those of the function at this address."""
        function = next(
            entry
            for entry in self._entries.values()
            if entry.tag == "subprogram" and entry.number("low_pc") == address
        )
        formals = [child for child in function.children if child.tag == "formal_parameter"]
        return {
            formal.name or f"unnamed_{position}": self._element(self._type(formal))
            for position, formal in enumerate(formals)
        }

    def target(self, pointer: str) -> Element:
        """What the global variable of this name points to."""
        variable = next(entry for entry in self._entries.values() if entry.name == pointer)
        type = self._type(variable)
        while type and type.tag != "pointer_type":
            type = self._type(type)
        return self._target(type and self._type(type), follow=True)

    def _type(self, entry: _Entry) -> _Entry | None:
        reference = entry.attributes.get("type")
        return self._entries[int(reference.strip("<>"), 16)] if reference else None

    def _element(self, type: _Entry | None, *, follow: bool = True) -> Element:
        """`follow` is false behind a pointer, where a further pointer is only an address."""
        if type is None or "declaration" in type.attributes:
            return replace(_BYTE, opaque=True)
        size = type.number("byte_size", 8)
        if type.tag == "base_type":
            kind = _KINDS.get(type.number("encoding"), "u")
            words = 2 if size == 16 and kind != "f" else 1  # numpy has no 128-bit integers
            return Element(size, (Leaf("", 0, np.dtype(f"{kind}{min(size, 8)}"), count=words),))
        if type.tag == "pointer_type":
            if not follow:
                return Element(size)
            return Element(size, (), (Pointer("", 0, self._target(self._type(type))),))
        if type.tag in _RECORDS:
            return _OURS.get(type.name) or _join(size, list(self._members(type, follow)))
        inner = self._element(self._type(type), follow=follow)
        if type.tag == "enumeration_type":
            values = {child.name: child.number("const_value") for child in type.children}
            return Element(size, (replace(inner.leaves[0], enumerators=values),))
        if type.tag == "array_type":
            return _repeat(inner, math.prod(c.number("upper_bound", -1) + 1 for c in type.children))
        return inner  # an alias or a qualifier

    def _target(self, type: _Entry | None, *, follow: bool = False) -> Element:
        """A pointer to rows is a pointer to their elements."""
        while type and type.tag in ("array_type", "typedef", "const_type", "volatile_type"):
            if follow and type.tag == "array_type" and self._element(type).pointers:
                break  # each of its pointers is a buffer with a name of its own
            type = self._type(type)
        return self._element(type, follow=follow)

    def _members(self, record: _Entry, follow: bool) -> Iterator[tuple[str, int, Element]]:
        for child in record.children:
            if child.tag not in ("member", "inheritance") or "declaration" in child.attributes:
                continue
            path = f".{child.name}" if child.name else ""
            if "bit_size" in child.attributes:
                end = 8 * (child.number("data_member_location") + child.number("byte_size"))
                bits = child.number("bit_size")
                first = end - child.number("bit_offset") - bits
                span = range(first % 8, first % 8 + bits)
                size = (span.stop + 7) // 8
                leaf = Leaf("", 0, np.dtype(np.uint8), size, bits=span)
                yield path, first // 8, Element(size, (leaf,))
                continue
            element = self._element(self._type(child), follow=follow)
            if record.tag == "union_type" and element.size < record.number("byte_size"):
                continue
            yield path, child.number("data_member_location"), element
            if record.tag == "union_type":  # its first full-sized member stands for it
                return


def _join(size: int, parts: list[tuple[str, int, Element]]) -> Element:
    return Element(
        size,
        tuple(
            replace(leaf, path=path + leaf.path, offset=offset + leaf.offset)
            for path, offset, part in parts
            for leaf in part.leaves
        ),
        tuple(
            replace(pointer, path=path + pointer.path, offset=offset + pointer.offset)
            for path, offset, part in parts
            for pointer in part.pointers
        ),
    )


def _repeat(element: Element, count: int) -> Element:
    size = element.size * count
    if len(element.leaves) == 1 and (leaf := element.uniform) and not leaf.path:
        return Element(size, (replace(leaf, count=leaf.count * count),))
    return _join(size, [(f"[{i}]", i * element.size, element) for i in range(count)])
