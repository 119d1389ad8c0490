"""Write the designs of the samples and the recorded cases, to see what a change does to them.

Usage: python benchmarks/designs.py FOLDER [--against OLD_FOLDER] [--jobs N] [PATTERN ...]

A refactoring should change none. A PATTERN is a glob for names such as `mm.large` and `mm.O1`.
"""

from __future__ import annotations

import argparse
import json
import time
import tomllib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import fcuda_py

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples" / "cuda"
Job = tuple[str, Path, dict[str, Any]]


def jobs() -> Iterator[Job]:
    workloads = tomllib.loads(Path(__file__).with_name("workloads.toml").read_text())
    for name, load in workloads.items():
        launch = {"grid": tuple(load["grid"]), "arguments": load["arguments"], "bram": 64}
        yield f"{name}.large", SAMPLES / f"{name}.cu", launch | load.get("options", {})
    for path in sorted((ROOT / "tests" / "cases").glob("*/*.json")):
        spec = json.loads(path.read_text())
        folder = SAMPLES if path.parent.name == "bench" else path.parent
        options = {key: spec[key] for key in ("kernel", "shared_bytes") if key in spec}
        options["block"] = tuple(spec["block"])
        options["defines"] = dict((*d.split("=", 1), "1")[:2] for d in spec.get("defines", ()))
        for level in (1, 2):
            source = folder / spec.get("source", f"{path.stem}.cu")
            yield f"{path.stem}.O{level}", source, options | {"level": level}


def write(folder: Path, job: Job) -> tuple[str, float]:
    name, source, options = job
    start = time.process_time()
    design = fcuda_py.translate(source, **options)
    (folder / f"{name}.cpp").write_text(design.code)
    (folder / f"{name}.json").write_text(json.dumps(design.report, indent=1))
    return name, time.process_time() - start


def change(name: str, old: Path, new: Path) -> str | None:
    before, after = (json.loads((side / f"{name}.json").read_text()) for side in (old, new))
    if (old / f"{name}.cpp").read_text() == (new / f"{name}.cpp").read_text():
        return None if before == after else "the report differs"
    cycles = before["estimate"]["cycles"], after["estimate"]["cycles"]
    if not all(cycles):
        return "the code differs"
    return (
        f"the code differs: {cycles[0]:,} -> {cycles[1]:,} cycles, {cycles[1] / cycles[0] - 1:+.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", default=["*"])
    parser.add_argument("--against", type=Path, metavar="OLD_FOLDER")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_intermixed_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    chosen = [job for job in jobs() if any(fnmatch(job[0], p) for p in arguments.patterns)]
    changed, seconds = 0, 0.0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name, taken in pool.map(partial(write, arguments.folder), chosen):
            seconds += taken
            if arguments.against and (said := change(name, arguments.against, arguments.folder)):
                changed += 1
                print(f"{name}: {said}", flush=True)
    print(f"{len(chosen)} designs in {seconds:.0f} s of processor time; {changed} changed")


if __name__ == "__main__":
    main()
