"""Hold the estimator against the memory rates that AMD measured on boards.

Usage: python benchmarks/memory_rates.py [--write]

It estimates a design of our own for each measurement, and prints the table of docs/estimates.md.
`--write` puts it there.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fcuda_py.evaluate.text import estimate_text
from fcuda_py.hardware.parts import find_part
from fcuda_py.ir.source import Source

PAGE = Path(__file__).parents[1] / "docs" / "estimates.md"
MARKS = re.compile(r"(?s)(?<=<!-- rates -->\n).*(?=\n<!-- end -->)")

_WORDS = 1 << 18  # of 64 bytes, through each port
_GIB = 2**30 / 1e9
_HEAD = "typedef hls::vector<int, 16> Word;\n"
_PIPELINE = "\n#pragma HLS pipeline II=1\n"

# Vitis_Accel_Examples, performance/axi_burst_performance: GiB/s by burst length and outstanding.
_DDR = {
    (4, 4): (3.93, 5.14),
    (16, 4): (13.11, 11.79),
    (4, 32): (16.82, 8.94),
    (16, 32): (16.83, 14.30),
}
# Vitis-Tutorials, 07-using-hbm: GB/s of reads, by the channels that the buffer spans.
_REQUEST_BYTES = (64, 128, 256, 512, 1024)
_HBM_IN_ORDER = (13.1, 13.1, 13.1, 13.1, 13.0)
_HBM_AT_RANDOM = {
    1: (4.75, 9.60, 12.6, 13.1, 13.2),
    2: (0.76, 1.50, 2.71, 4.50, 6.55),
    4: (0.55, 1.07, 1.99, 3.50, 5.53),
}


@dataclass(frozen=True)
class Rate:
    """In GB/s."""

    title: str
    measured: float
    estimated: float

    @property
    def error(self) -> float:
        return self.estimated / self.measured - 1


def estimate(text: str, board: str) -> float:
    part = find_part(board)
    found = estimate_text(Source("design.cpp", _HEAD + text), "top", part, None, {})
    assert found.cycles and found.bytes_moved
    return found.bytes_moved / (found.cycles * part.period_ns)


def one_long_burst(way: str, length: int, outstanding: int) -> str:
    move = "words.write(x[i]);" if way == "read" else "x[i] = words.read();"
    options = f"max_{way}_burst_length={length} num_{way}_outstanding={outstanding}"
    return f"""void top(Word *x, hls::stream<Word> &words) {{
        #pragma HLS interface m_axi port=x {options}
        for (int i = 0; i < {_WORDS}; i++) {{{_PIPELINE} {move} }}
    }}"""


def short_reads(size: int, channels: int, at_random: bool) -> str:
    """The buffer fills so many of a U280's channels."""
    words, depth = size // 64, channels * (256 << 20) // 64
    place = f"(i * 2654435761u) % {depth // words}" if at_random else "i"
    return f"""void top(Word *x, hls::stream<Word> &words) {{
        #pragma HLS interface m_axi port=x depth={depth} num_read_outstanding=64
        for (unsigned i = 0; i < {_WORDS // words}; i++) {{{_PIPELINE}
            for (int k = 0; k < {words}; k++) words.write(x[{place} * {words} + k]);
        }}
    }}"""


def sums(copies: int, pragma: str = "") -> str:
    """Each copy has three ports, of which it reads two."""
    names = [f"{name}{copy}" for copy in range(copies) for name in "abc"]
    ports = "\n".join(f"#pragma HLS interface m_axi port={n} bundle=to_{n}" for n in names)
    body = " ".join(f"c{copy}[i] = a{copy}[i] + b{copy}[i];" for copy in range(copies))
    return f"""void top({", ".join(f"Word *{name}" for name in names)}) {{\n{ports}\n{pragma}
        for (int i = 0; i < {_WORDS}; i++) {{{_PIPELINE} {body} }}
    }}"""


def rates() -> Iterator[Rate]:
    for (length, outstanding), both in _DDR.items():
        for way, measured in zip(("read", "write"), both, strict=True):
            ours = estimate(one_long_burst(way, length, outstanding), "u250")
            title = f"DDR4, {way}s of {length} words, {outstanding} outstanding"
            yield Rate(title, measured * _GIB, ours)
    for size, measured in zip(_REQUEST_BYTES, _HBM_IN_ORDER, strict=True):
        ours = estimate(short_reads(size, 1, at_random=False), "u280")
        yield Rate(f"HBM, reads of {size} bytes, in order", measured, ours)
    for channels, row in _HBM_AT_RANDOM.items():
        for size, measured in zip(_REQUEST_BYTES, row, strict=True):
            ours = estimate(short_reads(size, channels, at_random=True), "u280")
            span = "one channel" if channels == 1 else f"{channels} channels"
            yield Rate(f"HBM, reads of {size} bytes, at random in {span}", measured, ours)
    # Vitis_Accel_Examples: host_xrt/hbm_simple_xrt, and performance/hbm_bandwidth.
    together = sums(1, "#pragma HLS alias ports=a0,b0,c0 distance=0")
    yield Rate("HBM, two reads and a write on one channel", 11.19, estimate(together, "u280"))
    yield Rate("HBM, 12 channels of a U50", 158.3, estimate(sums(4), "u50"))


def table(rows: list[Rate]) -> str:
    lines = ["| Traffic | Measured | Estimated | Error |", "| --- | ---: | ---: | ---: |"]
    lines += [
        f"| {r.title} | {r.measured:.2f} | {r.estimated:.2f} | {r.error:+.0%} |" for r in rows
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    print(text := table(list(rates())))
    if arguments.write:
        PAGE.write_text(MARKS.sub(lambda _: text, PAGE.read_text()))


if __name__ == "__main__":
    main()
