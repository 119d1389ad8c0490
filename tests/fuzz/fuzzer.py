"""Holds the designs of random kernels against the CPU reference, and shrinks what fails.

The long mode:  python tests/fuzz/fuzzer.py --seed 1 --count 3000
"""

import argparse
import sys
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field, replace

import hypothesis
from hypothesis import strategies as st
from kernel_tree import Kernel
from random_kernels import Generator

import fcuda_py
from fcuda_py.compiler import compile_source
from fcuda_py.ir.check import check_kernel
from fcuda_py.ir.source import Source
from fcuda_py.linting import lint_text
from fcuda_py.options import Options

_FLAT_BLOCKS = [(size, 1, 1) for size in (32, 64, 16, 8, 48, 96, 33, 7, 1, 128)]
_OTHER_BLOCKS = [(8, 4, 1), (8, 8, 1), (4, 4, 1), (16, 2, 1), (5, 3, 1), (1, 8, 1), (4, 2, 3)]


@dataclass(frozen=True)
class Case:
    kernel: Kernel
    block: tuple[int, int, int]
    options: dict
    launches: tuple[dict, ...]

    def __str__(self):
        """The kernel, under the command that runs its first launch."""
        options, values = dict(self.options), dict(self.launches[0])
        words = [f"-O{options.pop('level')}", "--grid {},{}".format(*values.pop("grid"))]
        words.append(
            "--{} {},{},{}".format("block" if options.pop("block", 0) else "run-block", *self.block)
        )
        words += [f"--{name} {value}" for name, value in options.items()]
        words += [f"--arg {name}={value}" for name, value in values.items()]
        return f"// fcuda verify fuzzed.cu {' '.join(words)}\n{self.kernel}"


@dataclass(frozen=True)
class Result:
    failure: str = ""  # its kind, which shrinking keeps
    detail: str = ""
    remarks: frozenset[str] = frozenset()


def _launch(random, block, flat):
    """Sizes near the edges of the grid, and often empty or of one element."""
    grid = (random.choice((1, 2, 3, 5)), 1 if flat else random.choice((1, 2, 3)))

    def near(size):
        return max(
            random.choice(
                (0, 1, size, size, size - 1, size - 3, size // 2 + 1, size + 5, 2 * size + 3)
            ),
            0,
        )

    width, height = grid[0] * block[0], grid[1] * block[1] * block[2]
    cols, rows = near(width), near(height)
    pitch = random.choice((cols, cols, cols + 3, *([0, 1] if rows <= 1 else [])))
    skew = random.choice((0, 1, 2, 5, block[0], width, width + 1))
    trips = random.choice((0, 1, 2, 3, 5))
    sizes = {"n": near(width * height), "cols": cols, "rows": rows, "pitch": pitch, "skew": skew}
    return {"grid": grid, **sizes, "trips": trips}


@st.composite
def cases(draw):
    # A real generator: Hypothesis's own leans to the simplest choices, and kernels come out alike.
    random = draw(st.randoms(use_true_random=True))
    flat = random.random() < 0.65
    block = random.choice(_FLAT_BLOCKS if flat else _OTHER_BLOCKS)
    options = {
        "level": random.choice((0, 1, 1, 2, 2, 2)),
        "block": random.choice((block, block, block, None)),
        "unroll": random.choice((None, None, 1, 2, 3, 4, 8)),
        "bram": random.choice((None, None, None, 2, 8, 64)),
        "lutram": random.choice((None, None, None, 0)),
    }
    options = {name: value for name, value in options.items() if value is not None}
    launches = tuple(_launch(random, block, flat) for _ in range(3))
    return Case(Generator(random, block, flat).kernel(), block, options, launches)


def _check_ir(_, kernel):
    check_kernel(kernel)


def run(case):
    try:
        source = Source("fuzzed.cu", str(case.kernel))
        translation = compile_source(source, Options(**case.options), _check_ir)
        design = fcuda_py.Design(source, translation)
        remarks = frozenset(remark.id for remark in design.remarks if remark.applied)
        for launch in case.launches:
            check = design.verify(block=case.block, **launch)
            if check.warnings:
                return Result("racy kernel", str(check))
            if check.verdict == "mismatch":
                return Result(
                    "wrong result" if check.mismatches else "design fails", f"{launch}\n{check}"
                )
        for finding in lint_text(Source("fuzzed.cpp", design.code), design.top):
            if finding.severity != "remark":
                return Result(f"lint [{finding.id}]", str(finding), remarks)
    except fcuda_py.Refusal as refusal:
        if refusal.diagnostic.id == "bram-budget" and {"bram", "lutram"} & set(case.options):
            return Result(remarks=frozenset({"(refused: over the budget)"}))
        return Result(f"refused [{refusal.diagnostic.id}]", str(refusal))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return Result(f"{type(error).__name__} in {frame.name}", traceback.format_exc(limit=-4))
    return Result(remarks=remarks)


def _without_one(body, path):
    position, *rest = path
    if not rest:
        return body[:position] + body[position + 1 :]
    bodies = list(body[position].bodies)
    bodies[rest[0]] = _without_one(bodies[rest[0]], rest[1:])
    return (*body[:position], replace(body[position], bodies=tuple(bodies)), *body[position + 1 :])


def shrink(case, failure):
    """Delete each launch, option and statement without which it still fails in the same way.

    One pass, from the last statement to the first: a try costs two compilations.
    """

    def attempt(**changes):
        nonlocal case
        fails = run(smaller := replace(case, **changes)).failure == failure
        case = smaller if fails else case
        return fails

    def prune(body, path):
        for position, statement in reversed(list(enumerate(body))):
            smaller = _without_one(case.kernel.body, (*path, position))
            if not attempt(kernel=replace(case.kernel, body=smaller)):
                for number, inner in enumerate(statement.bodies):
                    prune(inner, (*path, position, number))

    any(attempt(launches=(launch,)) for launch in case.launches)
    any(attempt(options=case.options | {"level": n}) for n in range(case.options["level"]))
    prune(case.kernel.body, ())
    for name in ("bram", "lutram", "unroll"):
        if name in case.options:
            attempt(options={key: value for key, value in case.options.items() if key != name})
    return case


@dataclass
class Campaign:
    """Runs kernels, and keeps the first few failures of each kind, shrunk."""

    shrunk_per_kind: int = 1
    kernels: int = 0
    remarks: Counter = field(default_factory=Counter)
    failures: Counter = field(default_factory=Counter)

    def run(self, seed, count):
        drawn = []

        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=count,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(cases())
        def draw(case):
            drawn.append(case)

        draw()
        for case in drawn:
            self._check(case)

    def _check(self, case):
        result = run(case)
        self.kernels += 1
        self.remarks.update(result.remarks)
        if result.failure:
            self.failures[result.failure] += 1
            if self.failures[result.failure] <= self.shrunk_per_kind:
                case = shrink(case, result.failure)
                print(f"=== {result.failure}\n{case}{run(case).detail}\n", flush=True)

    def __str__(self):
        lines = [f"{self.kernels} kernels, {self.failures.total()} failed"]
        lines += [f"{count:6}  {kind}" for kind, count in self.failures.most_common()]
        lines += [f"{count / self.kernels:6.0%}  {id}" for id, count in self.remarks.most_common()]
        return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=int(time.time()))
    parser.add_argument("--count", type=int, default=3000, help="kernels")
    parser.add_argument("--shrink", type=int, default=3, help="failures of each kind to show")
    arguments = parser.parse_args()
    campaign = Campaign(arguments.shrink)
    campaign.run(arguments.seed, arguments.count)
    print(f"seed {arguments.seed}: {campaign}")
    return bool(campaign.failures)


if __name__ == "__main__":
    sys.exit(main())
