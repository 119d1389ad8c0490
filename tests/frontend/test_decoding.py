"""However a file was saved, it gives the same tokens in the same places."""

import codecs
import random
import string

import pytest

from fcuda_py.frontend.limits import FILE_BYTES
from fcuda_py.frontend.preprocess.lexer import tokenize
from fcuda_py.frontend.source import decode, read_source
from fcuda_py.ir.diagnostics import Refusal

CLEAN = "#define A \\\n  1 // comment\nint a;\n" + "__global__ void k(float *y) { y[0] = A; }\n" * 2
SAVED = {
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "little-endian UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Latin-1": CLEAN.replace("comment", "größe é").encode("latin-1"),
    "GBK": CLEAN.replace("comment", "线程块").encode("gbk"),
    "GBK ending in a backslash's byte": CLEAN.encode().replace(b"comment", b"\xd5\x5c"),
    "GBK ending so, among other encodings": CLEAN.encode().replace(b"comment", b"\xd5\x5c")
    + b"// \xe9\n// \xcf\x80",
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_comments_stay_legible(encoding):
    text = "// 线程块 π\n" + CLEAN
    assert decode("k.cu", text.encode(encoding)).text == text


def test_ascii_and_utf8_are_never_misread_however_short():
    letters = [*string.printable.replace("\r", ""), *"é©π线誠→─😀\xa0"]
    chance = random.Random(0)
    texts = ["".join(chance.choices(letters, k=1 + n % 12)) for n in range(600)]
    texts += [CLEAN[:length] for length in range(40)]
    lookalikes = [
        "+/v8 a",
        "~{ab~}",
        "MZ a;",
        "// coding: gbk\n// 线程",
        "// <meta charset=utf-16>",
    ]
    for text in [*letters, *texts, *lookalikes]:
        assert decode("k.cu", text.encode()).text == text


def test_what_is_not_source_text_is_refused(tmp_path):
    with pytest.raises(Refusal, match="binary-file"):
        decode("a.out", b"\x7fELF\x02\x01\0\0\0\x03")
    with pytest.raises(Refusal, match="binary-file"):
        decode("k.cu", CLEAN.encode().replace(b"comment", b"\0"))
    with pytest.raises(Refusal, match="file-limit"):
        decode("k.cu", b" " * (FILE_BYTES + 1))
    for path in (tmp_path, tmp_path / "none.cu"):
        with pytest.raises(Refusal, match="cannot read"):
            read_source(path)
