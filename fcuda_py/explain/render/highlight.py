"""CUDA and C++ in colour, by Pygments."""

from __future__ import annotations

from functools import lru_cache
from itertools import groupby

from pygments.lexers.c_like import CudaLexer
from pygments.token import Comment, Keyword, Name, Number, String

from fcuda_py.explain.markup import Markup, joined, tag

_LEXER = CudaLexer(stripnl=False)
# Each has a colour in page.css. The first that fits is taken.
_CLASSES = (
    (Comment.Preproc, "p"), (Comment.PreprocFile, "p"), (Comment, "c"), (Keyword.Type, "t"),
    (Keyword, "k"), (Name.Builtin, "b"), (Name.Label, "l"), (Number, "n"), (String, "s"),
)  # fmt: skip


def highlighted(text: str) -> list[Markup]:
    """One for each line of the text."""
    tokens = (
        (next((name for family, name in _CLASSES if kind in family), None), word)
        for _, kind, word in _LEXER.get_tokens_unprocessed(f"{text}\n")
    )
    lines: list[list[str]] = [[]]
    for name, alike in groupby(tokens, key=lambda token: token[0]):
        for number, piece in enumerate("".join(word for _, word in alike).split("\n")):
            if number:
                lines.append([])
            piece = piece.replace("\t", "    ")
            lines[-1].append(tag("span", piece, class_=name) if name and piece else piece)
    return list(map(joined, lines[:-1]))


@lru_cache(maxsize=4096)
def highlighted_line(line: str) -> Markup:
    """For a line that stands alone. The passes' listings repeat most of theirs."""
    code = line.lstrip(" ")
    return (
        highlighted(code)[0]
        if code == line
        else joined([" " * (len(line) - len(code)), highlighted_line(code)])
    )
