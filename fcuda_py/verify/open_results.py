"""Gives an operation the GPU's result where C++ leaves it open, by a marker in its text.

    a << n     =>   a << fcuda::Left{} << n
    k *= x     =>   k *= fcuda::Right{} = x
    k = x      =>   k = fcuda::Real{} = x
    (int)x     =>   (int)(fcuda::Via<int>)x

The markers are in runtime/open_results.h, and change nothing else. For a shift or a division, g++
names the operator. For a conversion it names a token of the operand or, in a template, sometimes
of what takes the operand. So there may be several repairs to try.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from fcuda_py.verify.outline import Item, Spot, flatten

Repair = dict[Item, str]  # the text that goes before each of these items

_OPERATORS = {"<<", ">>", "/", "%"}
_COMPOUND = {"<<=", ">>=", "/=", "%=", "+=", "-=", "*="}
_BINARY = {"+", "-", "*", "/", "?", ":", "="}  # those that may yield a real number
_BEFORE_OPERAND = {"=", ",", "return", *_COMPOUND}
_INTEGERS = {"char", "short", "int", "long", "signed", "unsigned", "uint", "ushort", "ulong"}
_REAL = "fcuda::Real{} ="


def type_names(items: Iterable[Item]) -> set[str]:
    """The names that may stand for an integer type."""
    words = [item.text for item in flatten(items)]
    names = _INTEGERS | {word for word in words if word.endswith("_t")}
    in_typedef = False
    for before, word in itertools.pairwise(["", *words]):
        if before in ("using", "typename", "class"):
            names.add(word)
        elif in_typedef and word in (",", ";"):
            names.add(before)
        in_typedef = word == "typedef" or (in_typedef and word != ";")
    return names


def repairs(kind: str, spot: Spot, types: set[str]) -> list[Repair]:
    """The ways to repair a `conversion`, `shift` or `division` that g++ names, likeliest first."""
    items, position = spot
    token = items[position].text
    if token in _COMPOUND:
        return [{items[position + 1]: "fcuda::Right{} ="}]
    if kind != "conversion":
        return [{items[position]: f"{token} fcuda::Left{{}}"}] if token in _OPERATORS else []
    ways = [_of_operand(spot, types), _of_taker(spot, types)]
    if token == "=" or _is_cast(spot, types):
        ways.reverse()
    return [way for way in ways if way]


def _of_operand(spot: Spot, types: set[str]) -> Repair:
    """Mark the expression whose last operation is at this spot."""
    items, position = spot
    follows_cast = position > 0 and _is_cast(Spot(items, position - 1), types)
    binds_tightly = follows_cast or items[position].text not in _BINARY
    start = position
    for before in _outside_angles(items, position):
        if binds_tightly and _is_cast(Spot(items, before), types):
            return _of_cast(Spot(items, before))
        if items[before].text == ";":
            return {}  # a statement has no value
        if items[before].text in _BEFORE_OPERAND:
            break
        start = before
    return {items[start]: _REAL}


def _of_taker(spot: Spot, types: set[str]) -> Repair:
    """Mark the operands of the cast, assignment, declaration or call that is at this spot."""
    if _is_cast(spot, types):
        return _of_cast(spot)
    items, position = spot
    for item, after in itertools.pairwise([*items[position:], Item(";")]):
        if item.text == "=" and after.text != "{":
            return {after: _REAL}
        if item.text in ("(", "{"):
            return dict.fromkeys(_elements(item), _REAL)
        if item.text == ";":
            break
    return {}


def _of_cast(spot: Spot) -> Repair:
    cast, operand = spot.items[spot.position : spot.position + 2]
    return {operand: f"(fcuda::Via<{' '.join(item.text for item in flatten(cast.inside))}>)"}


def _is_cast(spot: Spot, types: set[str]) -> bool:
    """Whether this is a cast in C's style that may be to an integer type."""
    items, position = spot
    if items[position].text != "(" or not items[position].inside or position + 1 == len(items):
        return False
    if position and items[position - 1].is_name and items[position - 1].text != "return":
        return False  # a call, a condition or `sizeof`
    words = [item.text for item in items[position].inside]
    if words[-1] in ("float", "double"):
        return False
    names_type = words[-1] in types or words[0] in ("typename", "decltype")
    return names_type or items[position + 1].text.replace(".", "").isalnum()


def _outside_angles(items: Sequence[Item], position: int) -> Iterator[int]:
    """The positions before this one, nearest first, but for those of template arguments."""
    while (position := position - 1) >= 0:
        position = _opening_angle(items, position)
        yield position


def _opening_angle(items: Sequence[Item], position: int) -> int:
    """Where the template arguments begin that end here. If none do, the position itself."""
    depth = 0
    for before in range(position, -1, -1):
        depth += {">": 1, ">>": 2, "<": -1}.get(items[before].text, 0)
        if depth <= 0:
            return before
        if items[before].text in ("=", ";", "return"):
            break
    return position


def _elements(brackets: Item) -> Iterator[Item]:
    """The first item of each element of a list, and of the lists within it."""
    for before, item in itertools.pairwise([Item(","), *brackets.inside]):
        if before.text == ",":
            yield from _elements(item) if item.text == "{" else [item]
