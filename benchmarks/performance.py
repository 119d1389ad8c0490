"""Estimate the samples at each level, for the launches in workloads.toml.

Usage: python benchmarks/performance.py [--write] [KERNEL ...]

It prints the tables of docs/performance.md, and `--write` puts them there.
"""

from __future__ import annotations

import argparse
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from traffic import measure_traffic
from trips import measured_estimate

from fcuda_py.driver.compile import compile_source
from fcuda_py.frontend.source import read_source
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.hardware.operators import core
from fcuda_py.options import Options

ROOT = Path(__file__).parents[1]
WORKLOADS = tomllib.loads(Path(__file__).with_name("workloads.toml").read_text())
PAGE = ROOT / "docs" / "performance.md"
BRAM = 64
_HEAD = "Kernel | -O0 | -O1 | -O2 | Speed-up | A cycle | BRAM18 | DSP | kLUT"


@dataclass(frozen=True)
class Row:
    title: str
    workload: dict[str, Any]
    cycles: list[int]  # by level
    tuned: Estimate
    traffic: float | None

    @property
    def share(self) -> float:
        """Of the bound that the source's bytes and operations set."""
        part, load = Options().target, self.workload
        dsps = sum(core(name, part).dsp * n for name, n in load.get("each", {}).items())
        bounds = load["bytes"] / part.bank_bytes_per_cycle, load["work"] * dsps / part.dsp_budget
        return float(max(bounds) / self.cycles[2])

    def __str__(self) -> str:
        area, (plain, _, tuned) = self.tuned.area, self.cycles
        cells = [self.title, *(f"{cycles / 1000:,.0f}" for cycles in self.cycles)]
        cells += (
            f"{plain / tuned:,.1f}",
            f"{self.workload['work'] / tuned:.3g} {self.workload['unit']}",
        )
        cells += (
            f"{area.bram18 - self.tuned.ports.bram18} + {self.tuned.ports.bram18}",
            f"{area.dsp}",
        )
        cells.append(f"{area.lut / 1000:.0f}")
        cells += [f"{self.share:.0%}", f"{self.traffic:.2f}"] if self.traffic else []
        return f"| {' | '.join(cells)} |"


def measure(name: str, more: dict[str, int]) -> Row:
    load, source = WORKLOADS[name], read_source(ROOT / "samples" / "cuda" / f"{name}.cu")
    x, y, z = (*load["grid"], 1, 1)[:3]
    arguments = {key: str(value) for key, value in load["arguments"].items()}
    more = load.get("options", {}) | more
    estimates = []
    for level in range(3):
        options = Options(level=level, grid=(x, y, z), arguments=arguments, **{"bram": BRAM} | more)
        translation = compile_source(source, options)
        estimate = translation.estimate
        if buffer := load.get("seeds"):
            count = x * translation.kernel.threads
            seeds = np.random.default_rng(0).integers(1, 2**32, count, dtype=np.uint32)
            estimate = measured_estimate(source, translation, {buffer: seeds})
        assert estimate
        estimates.append(estimate)
    traffic = measure_traffic(translation) if "bytes" in load else None
    title = name + "".join(f" `--{flag} {value}`" for flag, value in more.items())
    cycles = [estimate.cycles or 0 for estimate in estimates]
    return Row(title, load, cycles, estimates[2], traffic and traffic.moved / traffic.distinct)


def tables(rows: list[Row]) -> Iterator[str]:
    regular, others = [row for row in rows if row.traffic], [row for row in rows if not row.traffic]
    for head, own in ((f"{_HEAD} | Of bound | Traffic", regular), (_HEAD, others)):
        yield f"| {head} |\n| --- |{' ---: |' * head.count('|')}"
        yield from map(str, own)
        if plain := [row for row in own if row.traffic and row.title in WORKLOADS]:
            share = geometric_mean(row.share for row in plain)
            gain = geometric_mean(row.cycles[0] / row.cycles[2] for row in plain)
            yield (
                f"\nOver these {len(plain)} kernels, with no more flags, the geometric means are "
                f"{share:.0%} of the bound and\n{gain:,.0f} times the speed of `-O0`. "
                "The other kernels' addresses or trip counts depend on data:\n"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=", ".join(WORKLOADS))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.kernels) - set(WORKLOADS):
        parser.error(f"no workload '{unknown.pop()}'")
    if arguments.write and arguments.kernels:
        parser.error("--write needs all the kernels")
    rows = []
    for name in arguments.kernels or WORKLOADS:
        for more in ({}, *WORKLOADS[name].get("also", ())):
            rows.append(measure(name, more))
            print(rows[-1], file=sys.stderr)
    print(text := "\n".join(tables(rows)))
    if arguments.write:
        between = r"(?s)(?<=<!-- tables -->\n).*(?=\n<!-- end -->)"
        PAGE.write_text(re.sub(between, lambda _: text, PAGE.read_text()))


if __name__ == "__main__":
    main()
