"""The declarations that go before a design's tokens: C's and C++'s library, and AMD's."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from fcuda_py.frontend.hls.pragma_text import split_pragma
from fcuda_py.frontend.prelude import TOPICS, prelude_tokens
from fcuda_py.frontend.preprocess.preprocessor import preprocess
from fcuda_py.frontend.preprocess.tokens import Token, TokenStream
from fcuda_py.frontend.semantics.entities import Class, Value
from fcuda_py.frontend.semantics.types import Arithmetic, ClassType, Type, innermost
from fcuda_py.ir.build import int_value
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.source import Source

FIFO, LANES, BEAT = "fcuda_fifo", "fcuda_lanes", "fcuda_beat"  # as library.h names them
SIGNED = {"ap_int": True, "ap_uint": False, "ap_fixed": True, "ap_ufixed": False}

_TEXT = Path(__file__).with_name("library.h")
_PLAIN_PRAGMA = re.compile(r"[\w\s=]*")
_NEEDS_AP = frozenset((*SIGNED, "ap_axis", "ap_axiu", "axis", "axis_data", "axis_user"))


@dataclass(frozen=True)
class Sized(Arithmetic):
    """An `ap_int` or `ap_fixed`, as a plain integer of its width."""

    cls: Class = field(compare=False)


def library_tokens(user: TokenStream) -> list[Token]:
    """The parts of the library that these tokens may need."""
    user = replace(user, tokens=[*user.tokens, *_in_pragmas(user.tokens)])
    # Designs give names such as `float4` to types of their own, which CUDA's operators do not fit.
    names = {t.text: t for t in user.tokens if t.kind == "name"}
    own = [token for text, token in names.items() if not re.fullmatch(TOPICS["vectors"], text)]
    tokens = user.tokens if len(own) == len(names) else own
    needs = {"ap": not _NEEDS_AP.isdisjoint(names), "hls": "hls" in names, "std": "cout" in names}
    topics = tuple(f"USES_{topic}" for topic, is_needed in needs.items() if is_needed)
    return [*prelude_tokens(replace(user, tokens=tokens)), *(_load(topics) if topics else ())]


def _in_pragmas(tokens: list[Token]) -> Iterator[Token]:
    """The words of their values, which may call for parts of the library as well."""
    pragmas = {token.text: token for token in tokens if token.kind == "pragma"}
    for text, token in pragmas.items():
        if not _PLAIN_PRAGMA.fullmatch(text) and (pragma := split_pragma(text, token.loc)):
            yield from itertools.chain(pragma.condition, *pragma.options.values())


@cache
def _load(topics: tuple[str, ...]) -> list[Token]:
    return preprocess(Source(str(_TEXT), _TEXT.read_text("utf-8")), topics, [], Log()).tokens


def instance_of(type: Type, name: str) -> Class | None:
    """The class, if the type or its element is an instance of this template of `hls`."""
    if isinstance(type := innermost(type), ClassType) and type.cls.spelling.startswith(
        f"hls::{name}<"
    ):
        return type.cls
    return None


def number_argument(cls: Class, position: int) -> int:
    argument = cls.arguments[position]
    return (int_value(argument.expr) or 0) if isinstance(argument, Value) else 0
