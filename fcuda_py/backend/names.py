"""Picks names: the user's own wherever C, C++, Vitis and the neighbours allow."""

from __future__ import annotations

import re
import unicodedata
from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fcuda_py.ir.expressions import Symbol


def _read_reserved() -> dict[str, frozenset[str]]:
    text = re.sub(r"#.*", "", Path(__file__).with_name("reserved.txt").read_text())
    return {
        title: frozenset(words.split()) for title, words in re.findall(r"\[(\w+)]([^[]*)", text)
    }


_RESERVED = _read_reserved()
_TAKEN_PREFIXES = re.compile(r"(ap_|fcuda_|gmem\d|m_axi_|s_axi_|M_[A-Z12]|FP_|FD_|SEEK_)")
_TYPE_SUFFIX = re.compile(r"(f|l|f32x?|f64x?|f128)$")
_LAUNCH_NAMES = {"gridDim": "grid", "blockDim": "block"}


def identifier(name: str) -> str:
    """The nearest thing to `name` that is an identifier, and no keyword or macro."""
    prefix, dot, axis = name.partition(".")
    plain = unicodedata.normalize("NFKD", _LAUNCH_NAMES.get(prefix, prefix) + dot + axis)
    plain = re.sub(r"[^A-Za-z0-9]+", "_", plain.encode("ascii", "ignore").decode()).strip("_")
    if not plain or plain[0].isdigit() or _TAKEN_PREFIXES.match(plain):
        plain = f"v_{plain}".rstrip("_")
    return f"{plain}_var" if plain in _RESERVED["anywhere"] else plain


def is_hardware_keyword(name: str) -> bool:
    return name.lower() in _RESERVED["hardware"] or name.lower() in _RESERVED["systemverilog"]


def function_name(name: str, suffix: str) -> str:
    """Functions are global, so they must also keep clear of the C library."""
    plain = identifier(name)
    is_math = not _RESERVED["math"].isdisjoint((plain, _TYPE_SUFFIX.sub("", plain)))
    taken = is_math or plain in _RESERVED["library"] or is_hardware_keyword(plain)
    return f"{plain}_{suffix}" if taken else plain


class Names:
    """The names in use, scope by scope. No name ever hides another."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = ChainMap(dict.fromkeys(taken, 1))  # with the last number put after each
        self._names: dict[Symbol, str] = {}

    def __getitem__(self, symbol: Symbol) -> str:
        """Only a dump of unfinished IR meets a symbol that nothing has declared."""
        return self._names.get(symbol, symbol.name)

    def __setitem__(self, symbol: Symbol, text: str) -> None:
        self._names[symbol] = text

    def fresh(self, wanted: str) -> str:
        """Take the wanted name, with a number added if it is in use."""
        name, number = wanted, self._taken.get(wanted, 1)
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.update({name: 1, wanted: number})
        return name

    def declare(self, symbol: Symbol) -> str:
        self._names[symbol] = self.fresh(identifier(symbol.name))
        return self._names[symbol]

    def declare_parameter(self, symbol: Symbol) -> str:
        """Of a task, whose parameters become the ports of a module."""
        plain = identifier(symbol.name)
        wanted = f"{plain}_port" if plain in _RESERVED["systemverilog"] else plain
        self._names[symbol] = self.fresh(wanted)
        return self._names[symbol]

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Names that are taken inside are free again afterwards."""
        self._taken = self._taken.new_child()
        yield
        self._taken = self._taken.parents
