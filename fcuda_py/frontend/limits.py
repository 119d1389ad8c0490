"""How much the front end takes on, so that no input can exhaust time or memory."""

from __future__ import annotations

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc

FILE_BYTES = 8 << 20
TOKENS = 750_000  # read or made by macros, in a file and all its headers
INCLUDE_DEPTH = 100
MACRO_DEPTH = 1_000  # macros that expand to other macros
NESTING = 100  # macro calls within arguments, and parentheses within `#if`
BRACKET_DEPTH = 256  # also of a template's angle brackets
STATEMENT_DEPTH = 1_024  # each `else if` and each `case` is one deeper
EXPRESSION_DEPTH = 10_000  # each term of a sum is one deeper
CALL_DEPTH = 512  # of calls within calls, and templates within templates
STEPS = 120_000  # expressions and statements walked, beyond one for each token of the file
FIELDS = 10_000  # in a class, with those of its members. An array counts once
OBJECT_BYTES = 1 << 31
ROM_BYTES = 2 << 20
BUFFERS = 128  # behind the pointers in one variable or parameter


class TokenBudget:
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
