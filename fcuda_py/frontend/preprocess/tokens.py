"""What the preprocessor hands on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from fcuda_py.ir.source import Loc, Source

TokenKind = Literal["name", "number", "char", "string", "punct", "pragma", "other"]


@dataclass(frozen=True, slots=True)
class Token:
    """A token after macro expansion, placed where the user wrote it or used its macro.

    Keywords are names. `<<<` and `>>>` arrive as `<<`, `<` and `>>`, `>`. A pragma is one token,
    whose text is what follows `#pragma`. `other` is a stray character, fatal only if parsed.
    """

    kind: TokenKind
    text: str
    loc: Loc


@dataclass(frozen=True, eq=False)
class Doubt:
    """A conditional that a missing header may decide otherwise; or the `#include` itself."""

    loc: Loc
    headers: tuple[str, ...]
    macros: tuple[str, ...] = ()


@dataclass
class Doubts:
    """Where one pass's tokens rest on a doubt, by their positions."""

    taken: list[tuple[range, Doubt]] = field(default_factory=list)  # the branches of conditionals
    skipped: dict[tuple[int, Doubt], list[Token]] = field(default_factory=dict)  # with their text
    uses: list[tuple[range, Doubt]] = field(default_factory=list)  # of macros that are in doubt
    missing: list[tuple[int, Doubt]] = field(default_factory=list)  # where a header's text belongs

    def __bool__(self) -> bool:
        return bool(self.taken or self.skipped or self.uses or self.missing)


@dataclass(frozen=True)
class TokenStream:
    """A whole file, preprocessed as nvcc does for the device."""

    tokens: list[Token]
    expand: Callable[[Source], list[Token]]  # a further text, with the macros of the file's end
    missing_headers: tuple[str, ...] = ()  # none of the standard ones
    # The file as nvcc's pass for the host sees it, without `__CUDA_ARCH__`: launches are read here.
    host_tokens: list[Token] = field(default_factory=list)
    unread_headers: tuple[str, ...] = ()  # all that were not found, system headers among them
    # Macros and typedefs in groups that are skipped, each with the place of its `#if`.
    switched_off: dict[str, Loc] = field(default_factory=dict)
    doubts: Doubts = field(default_factory=Doubts)
    host_doubts: Doubts = field(default_factory=Doubts)
