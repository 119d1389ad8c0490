"""How much text the preprocessor takes on, so that no input can exhaust time or memory."""

from __future__ import annotations

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc

FILE_BYTES = 8 << 20
TOKENS = 750_000  # read or made by macros, in a file and all its headers
INCLUDE_DEPTH = 100
MACRO_DEPTH = 1_000  # macros that expand to other macros
NESTING = 100  # macro calls within arguments, and parentheses within `#if`


class Budget:
    """Counts tokens. Work that is not a token is charged at its rough cost in tokens."""

    def __init__(self) -> None:
        self.left = TOKENS

    def spend(self, tokens: int, loc: Loc) -> None:
        self.left -= tokens
        if self.left < 0:
            raise Refusal(
                "token-limit",
                f"the file, its headers and its macros make more than {TOKENS:,} tokens; "
                "move the kernel and what it uses to a smaller file",
                loc,
            )
