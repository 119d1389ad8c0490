"""Keeps a read that g++ folds away, as in `x[i] - x[i]`, from leaving its buffer too short.

    x[i]   =>   x[fcuda::noted(x, (i))]

The source does read there, so a design may. This covers the subscripts of pointer parameters.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.verify.outline import Item, parameter_list, skeleton

_NO_READ_AFTER = {".", "->", "::", "&"}
_STATEMENT_WORDS = {"return", "else", "do"}  # after any other name, `x[` is a declaration


def with_noted_subscripts(declaration: Sequence[Item]) -> list[Item]:
    head = skeleton(declaration)
    position = parameter_list(head)
    if position is None or head[-1].text != "{" or any(i.text == "constexpr" for i in head):
        return list(declaration)
    *before, body = declaration
    return [*before, *_noted([body], _pointers(head[position].inside))]


def _pointers(parameters: Sequence[Item]) -> set[str]:
    words = (item.text for item in skeleton(parameters))
    each = (list(group) for _, group in itertools.groupby(words, lambda word: word == ","))
    return {words[-1] for words in each if "*" in words and words[-1].isidentifier()}


def _noted(items: Sequence[Item], pointers: set[str]) -> list[Item]:
    done = [Item(""), Item("")]
    for item in items:
        inside, (before, name) = _noted(item.inside, pointers), done[-2:]
        declares = before.is_name and before.text not in _STATEMENT_WORDS
        is_read = not declares and before.text not in _NO_READ_AFTER
        if item.text == "[" and name.text in pointers and is_read:
            inside = [Item(f"fcuda::noted({name.text},"), Item("(", inside=inside), Item(")")]
        done.append(replace(item, inside=inside))
    return done[2:]
