"""Estimate a design with the trip counts that its data-dependent loops have in a g++ run.

Usage: python benchmarks/trips.py FILE.cu --block N --grid N [--arg NAME=VALUE ...] [more options]

The options are those of `fcuda verify`; buffers that are not given get random data, which is small
numbers, so give a generator's seeds yourself. Where a loop is entered many times, the mean counts,
to the nearest whole number. Where copies of it run side by side, once each, the longest does.
Branches that depend on data still count as their slower side.
"""

from __future__ import annotations

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from fcuda_py.cli.arguments import add_translation_options, options_from
from fcuda_py.driver.compile import Translation, compile_source
from fcuda_py.evaluate.design import estimate_design
from fcuda_py.frontend.source import load_source
from fcuda_py.hardware.estimate import Estimate
from fcuda_py.ir.source import Source
from fcuda_py.verify.check import check_design
from fcuda_py.verify.rig import Rig

_SECONDS = 60
_ASSUMED = re.compile(r"line (\d+): the trip count depends on")
_LOOP_HEAD = re.compile(r"((?:for|while) \(.*?\) \{)$", re.S | re.M)
_PROBES = """#include <stdio.h>
static struct fcuda_tallies {
  struct { long long entries, trips, most; } at[%(lines)d];
  ~fcuda_tallies() {
    FILE *file = fopen(%(path)s, "w");
    for (auto &one : at) fprintf(file, "%%lld %%lld %%lld\\n", one.entries, one.trips, one.most);
    fclose(file);
  }
} fcuda_tally;
struct fcuda_probe {
  int line;
  long long trips;
  ~fcuda_probe() {
    auto &loop = fcuda_tally.at[line];
    loop.entries++, loop.trips += trips;
    if (trips > loop.most) loop.most = trips;
  }
};
#line 1
"""


def measured_estimate(
    source: Source, translation: Translation, arguments: Mapping[str, object] | None = None
) -> Estimate:
    """For the launch in the translation's options. `arguments` may add arrays for its buffers."""
    design = translation.kernel, translation.listing, translation.options
    assumed = estimate_design(*design)
    lines = [int(found[1]) for text in assumed.assumptions if (found := _ASSUMED.match(text))]
    if not lines:
        return assumed
    tallies = _count(source, translation, lines, arguments or {})
    copies = Counter(loop.line for loop in assumed.loops)
    trips = {}
    for line in lines:
        entries, total, most = tallies[line]
        trips[str(line)] = most if entries <= copies[line] else round(total / entries)
    return estimate_design(*design, trips)


def _count(
    source: Source, translation: Translation, lines: list[int], arguments: Mapping[str, object]
) -> list[list[int]]:
    """By line: how often a loop is entered, its trips in all, and the most in one entry."""
    rows = translation.code.splitlines(keepends=True)
    for line in lines:
        probed = rf"if (fcuda_probe fcuda_loop{{{line}, 0}}; true) \1 fcuda_loop.trips++;"
        rest = _LOOP_HEAD.sub(probed, "".join(rows[line - 1 :]), count=1)
        rows[line - 1 :] = rest.splitlines(keepends=True)
    rig = Rig(source, translation)
    given = {**translation.options.arguments, **arguments}
    sample = rig.sample(rig.launch(None, None), given, 0, _SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tallies")
        probes = _PROBES % {"lines": max(lines) + 1, "path": json.dumps(str(path))}
        simulator = rig.simulator_of(Source(f"{translation.top}.cpp", probes + "".join(rows)))
        if not (result := check_design(rig.reference, simulator, sample, rig.tolerance)):
            raise SystemExit(f"{translation.top}: {result}")
        return [list(map(int, row.split())) for row in path.read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_translation_options(parser)
    arguments = parser.parse_args()
    source = load_source(arguments.file)
    translation = compile_source(source, options_from(arguments))
    print(json.dumps(measured_estimate(source, translation).as_dict(), indent=2))


if __name__ == "__main__":
    main()
