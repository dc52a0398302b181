#!/usr/bin/env python3
"""Compares `tdopt records` with `llvm-tblgen-22 --dump-json` on LLVM's Intrinsics.td.

Prints the ratios of time and of peak memory, each the median of runs that alternate between
the two programs. Needs `cargo build --release`, and Debian's llvm-22 and llvm-22-dev.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
HEADERS = Path("/usr/include/llvm-22")
INPUT = [str(HEADERS / "llvm/IR/Intrinsics.td"), "-I", str(HEADERS)]


class Usage(NamedTuple):
    cpu_seconds: float
    seconds: float
    megabytes: float


def measure(command: list[str]) -> Usage:
    discard_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.monotonic()
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=discard_output)
    _, status, usage = os.wait4(pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def medians(commands: list[list[str]], runs: int) -> list[Usage]:
    """Runs the commands in turn, again and again."""
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    each = (zip(*usages, strict=True) for usages in zip(*rounds, strict=True))
    return [Usage(*map(statistics.median, figures)) for figures in each]


def print_ratio(title: str, ours: Usage, peer: Usage) -> None:
    pairs = zip(["CPU seconds", "seconds", "MB"], ours, peer, strict=True)
    ratios = (f"{a / b:.3f} ({a:.2f} to {b:.2f} {unit})" for unit, a, b in pairs)
    print(f"{title}: {'; '.join(ratios)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    commands = [[args.tdopt, "records", *INPUT], ["llvm-tblgen-22", "--dump-json", *INPUT]]
    print_ratio("tdopt to llvm-tblgen", *medians(commands, args.runs))


if __name__ == "__main__":
    main()
