"""Where host code may change a variable.

Its value at a use is known only if everything that might change it is a plain assignment in the
block that declares it, for then the last one before the use is the one that counts. Taking its
address counts as a change, and so does passing it to a function that may take a reference.
"""

from __future__ import annotations

from functools import cache

from fcuda_py.frontend.host.code import FILE, Declaration, HostCode

STORAGE = frozenset(("const", "constexpr", "static", "inline", "register", "std", "::"))
INTEGER_WORDS = frozenset((
    "int", "unsigned", "signed", "long", "uint", "size_t", "int32_t", "uint32_t", "int64_t",
    "uint64_t",
))  # fmt: skip
_TAKE_VALUES = frozenset((
    "if", "while", "switch", "sizeof", "dim3", "printf", "fprintf", "malloc", "calloc", "min",
    "max", "ceil", "ceilf", "sqrt", "float", "double", "cudaMalloc", "cudaMemcpy", "cudaMemset",
    "__fcuda_assert", *INTEGER_WORDS,
))  # fmt: skip
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--")


class Writes:
    def __init__(self, code: HostCode) -> None:
        self.code = code
        self._assignments = cache(self._find_assignments)

    def before(self, use: int, variable: Declaration) -> list[int] | None:
        """The assignments that run between a declaration and a use, or None if in doubt."""
        code = self.code
        assignments = self._assignments(variable)
        if not assignments:
            return assignments
        braces = [b for b in code.ancestors(use) if b > variable.at and code.text(b) == "{"]
        if not all(map(code.is_plain_block, braces)):  # a lambda can run at any time
            return None
        return [at for at in assignments if code.find(at, ";") < use]

    def _find_assignments(self, variable: Declaration) -> list[int] | None:
        code = self.code
        words, block = set(code.texts(variable.specifiers)), code.parent(variable.at)
        constant = bool({"const", "constexpr", "enum"} & words)
        if not variable.local:
            # Another file can change a global, and a constructor can set a const member.
            in_class = block != FILE and bool({"struct", "class"} & set(code.heading(block)))
            single = bool({"static", "enum"} & words)
            if not (constant and single if in_class else constant or single):
                return None
        mentions = [] if constant else code.uses[code.text(variable.at)]
        writes = [i for i in mentions if i in variable.scope and self._is_write(i, variable)]
        in_order = (
            "static" not in words
            and all(code.parent(at) == block and self._is_assignment(at) for at in writes)
            and not any(index in variable.scope for index in code.uses.get("goto", ()))
            and "switch" not in code.heading(block)
        )
        return writes if in_order or not writes else None

    def _is_write(self, index: int, variable: Declaration) -> bool:
        code = self.code
        if index == variable.at or code.is_member(index) or code.is_name(index - 1):
            return False  # a declaration, or something else of this name
        return may_write(code, index)

    def _is_assignment(self, at: int) -> bool:
        equals = at + 3 if self.code.text(at + 1) == "." else at + 1
        return self.code.text(at - 1) in (";", "{", "}") and self.code.text(equals) == "="


def may_write(code: HostCode, name: int) -> bool:
    """Whether the variable named here, or its member, may be changed here or through here."""
    span = range(name, name + (3 if code.text(name + 1) == "." else 1))
    while code.text(span.start - 1) == "(" and code.text(span.stop) == ")":
        if code.is_name(span.start - 2) or code.text(span.start - 2) in (">", ")", "]"):
            break
        span = range(span.start - 1, span.stop + 1)
    before, after = code.text(span.start - 1), code.text(span.stop)
    if after in ASSIGNMENTS or before in ("++", "--", "&", ">>"):
        return True
    if before in ("?", ":", "return") and after in (":", ")", ";", ","):
        return True  # it is still the variable itself, to which a reference can be bound
    if before == "=" and after in (";", ","):
        return code.text(span.start - 3) in ("&", "&&", "]")
    if before in ("(", "{", ",") and after in (")", "}", ","):
        return not _takes_values(code, code.parent(span.start), span.start)
    return False


def _takes_values(code: HostCode, bracket: int, argument: int) -> bool:
    """Whether an argument in these brackets is surely copied."""
    callee = code.text(bracket - 1)
    if callee in _TAKE_VALUES:
        return True
    end = bracket if callee == ">" else argument
    if "<< <" in " ".join(code.texts(range(code.statement_start(end), end))):
        return True  # it is part of a launch
    declarations = code.declarations(callee) if not code.is_member(bracket - 1) else []
    return bool(declarations) and all(_copies(code, item) for item in declarations)


def _copies(code: HostCode, callee: Declaration) -> bool:
    words = code.texts(callee.specifiers)
    if callee.local:
        return "dim3" in words or is_integer(words)
    if code.text(callee.at + 1) != "(":
        return False
    return not {"&", "&&"} & set(code.texts(code.inside(callee.at + 1)))


def is_integer(words: list[str]) -> bool:
    kind = set(words) - STORAGE
    return bool(kind) and kind <= INTEGER_WORDS
