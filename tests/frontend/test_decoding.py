"""However a file was saved, it gives the same tokens in the same places."""

import codecs

import pytest

from fcuda_py.frontend.limits import FILE_BYTES
from fcuda_py.frontend.preprocess.lexer import tokenize
from fcuda_py.frontend.source import decode, read_source
from fcuda_py.ir.diagnostics import Refusal

CLEAN = "#define A \\\n  1 // comment\nint a;\n"
SAVED = {
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Latin-1": CLEAN.replace("comment", "größe é").encode("latin-1"),
    "GBK": CLEAN.replace("comment", "线程块").encode("gbk"),
    "GBK ending in a backslash's byte": CLEAN.encode().replace(b"comment", b"\xd5\x5c"),
    "spaces from a web page": CLEAN.replace("  1", "\xa0\u200b1")
    .replace("t a", "t\u3000a")
    .encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "DOS end of file": CLEAN.encode() + b"\x1a",
}


def placed_tokens(data):
    return [(t.text, t.loc.line, t.loc.column) for t in tokenize(decode("k.cu", data))]


@pytest.mark.parametrize("kind", SAVED)
def test_the_encoding_does_not_matter(kind):
    assert placed_tokens(SAVED[kind]) == placed_tokens(CLEAN.encode())


def test_comments_stay_legible():
    data = "// für\n".encode("latin-1") + "// 线程块\n".encode("gbk") + "// π".encode()
    assert decode("k.cu", data).lines == ["// für", "// 线程块", "// π"]


def test_what_is_not_source_text_is_refused(tmp_path):
    with pytest.raises(Refusal, match="binary-file"):
        decode("a.out", b"\x7fELF\x02\x01\0\0\0\x03")
    with pytest.raises(Refusal, match="file-limit"):
        decode("k.cu", b" " * (FILE_BYTES + 1))
    for path in (tmp_path, tmp_path / "none.cu"):
        with pytest.raises(Refusal, match="cannot read"):
            read_source(path)
