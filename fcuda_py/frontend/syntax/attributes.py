"""Parse attributes, in any of their spellings. Most change no result, and are dropped."""

from __future__ import annotations

from fcuda_py.frontend.syntax import keywords, nodes
from fcuda_py.frontend.syntax.cursor import Cursor
from fcuda_py.frontend.syntax.nodes import Attributes, Node
from fcuda_py.ir.diagnostics import Refusal

_ALIGNMENTS = ("alignas", "Alignas", "align", "builtin_align", "aligned")
_GREATEST_ALIGNMENT = "16"  # what `aligned` alone asks for
# These would change a result, so they cannot be dropped. Each comes with what to write instead.
_REFUSED = {
    "vector_size": "use a vector type such as float4",
    "ext_vector_type": "use a vector type such as float4",
    "mode": "use an integer type of that width",
    "cleanup": "call the function",
    "shared": "write __shared__",
    "constant": "write __constant__",
    "managed": "write __managed__",
    "ms_struct": "lay the fields out in full",
    "scalar_storage_order": "swap the bytes with __byte_perm",
}


class AttributeParser(Cursor):
    def type_or_value(self) -> Node:
        raise NotImplementedError

    def attributes(self, found: Attributes) -> None:
        while self.text() in keywords.ATTRIBUTES or self.text() == self.text(1) == "[":
            if self.text() == "[":
                self._attribute_list(found)
            else:
                self._attribute(found)

    def _attribute_list(self, found: Attributes) -> None:
        """All that stands in the brackets that open here."""
        end = self.unit.partner[self.index]
        while self.index <= end:
            if self.unit.is_name(self.index):
                self._attribute(found)
            else:
                self._advance()

    def _attribute(self, found: Attributes) -> None:
        token = self._advance()
        word = token.value.strip("_")
        if word in _REFUSED:
            message = f"the attribute '{word}' is not supported: {_REFUSED[word]}"
            raise Refusal("attribute", message, token.loc)
        found.packed |= word == "packed"
        found.overlaps |= word == "no_unique_address"
        if self.text() != "(":
            if word == "aligned":
                greatest = nodes.Literal("number", (_GREATEST_ALIGNMENT,), coord=token.loc)
                found.alignments.append(greatest)
        elif word in ("attribute", "declspec"):
            self._attribute_list(found)
        elif word in _ALIGNMENTS or word == "launch_bounds":
            self._advance()
            first, *_ = self.separated(self.type_or_value, ")") or self.expected("a value")
            if word == "launch_bounds":
                found.launch_bound = first
            else:
                found.alignments.append(first)
        else:
            self.skip()
