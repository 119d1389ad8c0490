"""What the preprocessor hands on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from fcuda_py.ir.source import Loc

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


@dataclass(frozen=True)
class TokenStream:
    """A whole file, preprocessed as nvcc does for the device."""

    tokens: list[Token]
    missing_headers: tuple[str, ...] = ()  # none of the standard ones
    # The file as nvcc's pass for the host sees it, without `__CUDA_ARCH__`: launches are read here.
    host_tokens: list[Token] = field(default_factory=list)
    unread_headers: tuple[str, ...] = ()  # all that were not found, system headers among them
    # Macros and typedefs in groups that are skipped, each with the place of its `#if`.
    switched_off: dict[str, Loc] = field(default_factory=dict)
