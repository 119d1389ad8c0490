"""Time and memory of `fcuda translate` as a whole process, for each `.cu` file in a folder.

Usage: python benchmarks/startup.py samples/cuda [-- more options for translate]
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

FCUDA = [sys.executable, "-m", "fcuda_py"]


def measure(words: list[str], runs: int) -> tuple[float, float]:
    """The median seconds, and the most megabytes."""
    seconds, megabytes = [], []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(
            [*FCUDA, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"fcuda {' '.join(words)} failed")
        seconds.append(time.perf_counter() - start)
        megabytes.append(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
    return statistics.median(seconds), max(megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("options", nargs="*")
    arguments = parser.parse_intermixed_args()
    print(f"{'--help':16}{measure(['--help'], arguments.runs)[0]:6.2f} s")
    results = []
    for path in sorted(arguments.folder.glob("*.cu")):
        words = ["translate", str(path), "--bram", "64", "-o", "-", *arguments.options]
        results.append(measure(words, arguments.runs))
        print("{:16}{:6.2f} s {:5.0f} MB".format(path.stem, *results[-1]), flush=True)
    seconds, megabytes = zip(*results, strict=True)
    worst = f"{max(seconds):.2f} s and {max(megabytes):.0f} MB"
    print(f"median {statistics.median(seconds):.2f} s, worst {worst}")


if __name__ == "__main__":
    main()
