"""Hold the estimator against real Vitis results, and print the table of docs/estimates.md.

    python benchmarks/calibrate.py designs.csv SOURCES

Each row of the CSV is one synthesized design, whose source is SOURCES/<repo>/<source_path>. The
other columns used are top, part, clock_ns, latency_max, cosim_latency, dsp, bram18, lut,
directives_path, and features: a `;` list with `flow=...`, `kernel=...`, `unsafe_math`,
`no_loop_pragmas` and `ap_fixed`.
"""

from __future__ import annotations

import argparse
import csv
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fcuda_py.evaluate.text import estimate_text
from fcuda_py.frontend.hls import Reading
from fcuda_py.frontend.source import read_source
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.hardware.parts import Part, find_part
from fcuda_py.ir.diagnostics import Refusal

Row = dict[str, str]


@dataclass(frozen=True)
class Result:
    row: Row
    estimate: Estimate | None  # None if the source cannot be read

    def pair(self, figure: str) -> tuple[int | None, int | None]:
        """What Vitis gave, and what we estimate."""
        ours = self.estimate.as_dict()[figure] if self.estimate else None
        is_cycles = figure == "cycles"
        given = (
            self.row["cosim_latency"] or self.row["latency_max"] if is_cycles else self.row[figure]
        )
        return int(given) if given else None, ours

    def error(self, figure: str) -> float | None:
        given, ours = self.pair(figure)
        if given is None:
            return None
        return float("inf") if ours is None else (ours - given) / max(given, 1)


def features(row: Row) -> dict[str, str]:
    return dict(item.partition("=")[::2] for item in row["features"].split(";"))


def part_for(device: str) -> Part:
    """A chip that is on none of our boards is timed as another of its family."""
    try:
        return find_part(device)
    except Refusal:
        return find_part("pynq-z2" if device.startswith("xc7") else "zcu104")


def run(row: Row, sources: Path) -> Result:
    has = features(row)
    try:
        estimate = estimate_text(
            read_source(sources / row["repo"] / row["source_path"]),
            row["top"],
            part_for(row["part"]),
            1000 / float(row["clock_ns"]),
            {},
            Reading(has["flow"]),
            fast_math=has.get("unsafe_math") == "",
        )
    except Refusal:
        return Result(row, None)
    return Result(row, estimate)


def cell(result: Result, figure: str) -> str:
    return " / ".join("-" if n is None else f"{n:,}" for n in result.pair(figure))


def table(results: list[Result]) -> Iterator[str]:
    yield "| Design | Cycles | Error | DSP | BRAM18 | LUT |"
    yield "| --- | ---: | ---: | ---: | ---: | ---: |"
    for result in results:
        row, error = result.row, result.error("cycles")
        plain = ("hls", "src", "dist", "rtl", "evaluation")
        folders = [name for name in Path(row["source_path"]).parent.parts if name not in plain]
        name = f"{row['repo'].partition('/')[2]}: {'/'.join(folders[-3:])}"
        verdict = f"{error:+.1%}" if result.pair("cycles")[1] is not None else "no figure"
        others = " | ".join(cell(result, figure) for figure in ("dsp", "bram18", "lut"))
        yield f"| {name} | {cell(result, 'cycles')} | {verdict} | {others} |"


def summary(results: list[Result]) -> str:
    def errors(figure: str) -> list[float]:
        return [abs(e) for result in results if (e := result.error(figure)) is not None]

    read = sum(result.estimate is not None for result in results)
    close = sum(error <= 0.25 for error in errors("cycles"))
    names = {"cycles": "cycles", "dsp": "DSP", "bram18": "BRAM18", "lut": "LUT", "ff": "FF"}
    medians = ", ".join(
        f"{name} {statistics.median(errors(figure)):.1%}"
        for figure, name in names.items()
        if errors(figure)
    )
    no_fifos = [
        abs(error)
        for result in results
        if result.estimate and not result.estimate.fifos.bram18
        if (error := result.error("bram18")) is not None
    ]
    if 0 < len(no_fifos) < read:
        median = statistics.median(no_fifos)
        medians += f"; BRAM18 {median:.1%} in the {len(no_fifos)} with no FIFO in BRAM"
    return (
        f"{read} of {len(results)} are read, and {close} are within 25% in cycles. "
        f"Median errors: {medians}."
    )


def is_directed(row: Row) -> bool:
    return not {"no_loop_pragmas", "ap_fixed"} & features(row).keys()


GROUPS: dict[str, Callable[[Row], bool]] = {
    "Designs with loop pragmas and native types": is_directed,
    "Designs with no loop pragmas, or with fixed-point types": lambda row: not is_directed(row),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("designs", type=Path, help="the CSV of Vitis results")
    parser.add_argument("sources", type=Path, help="the folder of checkouts")
    arguments = parser.parse_args()
    with arguments.designs.open(newline="") as file:
        rows = list(csv.DictReader(file))
    in_source = [row for row in rows if not row["directives_path"]]
    for title, belongs in GROUPS.items():
        if results := [run(row, arguments.sources) for row in in_source if belongs(row)]:
            print(f"### {title}\n\n{summary(results)}\n")
            print(*table(results), "", sep="\n")
    print(f"{len(rows) - len(in_source)} designs are left out: their pragmas are in Tcl files.")


if __name__ == "__main__":
    main()
