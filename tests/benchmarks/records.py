#!/usr/bin/env python3
"""Compares `tdopt records` with `llvm-tblgen-22 --dump-json` on LLVM's Intrinsics.td.

Prints the ratios of CPU time and of peak memory, each the median of runs that alternate between
the two programs. Needs `cargo build --release`, and Debian's llvm-22 and llvm-22-dev.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = Path("/usr/include/llvm-22")
INPUT = [str(HEADERS / "llvm/IR/Intrinsics.td"), "-I", str(HEADERS)]


def measure(command: list[str]) -> tuple[float, float]:
    """Returns the CPU seconds and the peak megabytes of one run."""
    discard_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=discard_output)
    _, status, usage = os.wait4(pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    ours, theirs = [], []
    for _ in range(args.runs):
        ours.append(measure([args.tdopt, "records", *INPUT]))
        theirs.append(measure(["llvm-tblgen-22", "--dump-json", *INPUT]))
    for column, (name, unit) in enumerate([("CPU time", "s"), ("peak memory", "MB")]):
        our = statistics.median(run[column] for run in ours)
        their = statistics.median(run[column] for run in theirs)
        print(f"{name}: ratio {our / their:.3f}", end=" ")
        print(f"(tdopt {our:.2f} {unit}, llvm-tblgen {their:.2f} {unit})")


if __name__ == "__main__":
    main()
