#!/usr/bin/env python3
"""Measure `tdopt place` on the contest program and on a generated one of 6,000 blocks.

The contest's own checker judges the placements of the contest program, and is the peer that
times are compared with. Exits with 1 if a case misses its target.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARE = "--share-paths"
LAX = "--control=branches"
OPTIMA: dict[tuple[str, ...], int] = {(): 54, (SHARE,): 40, (LAX,): 51, (LAX, SHARE): 38}
LARGE_BLOCKS = 6000


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Result:
    stages: int
    lower_bound: int
    cost: Cost


def measure(command: Sequence[str | Path]) -> Cost:
    """Run a command that must succeed, and return its CPU time and peak memory."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def place(tdopt: Path, folder: Path, options: Sequence[str], rows: Path) -> Result:
    report = rows.with_suffix(".json")
    cost = measure([tdopt, "place", folder, *options, "-o", rows, "--report", report])
    figures = json.loads(report.read_text())
    return Result(figures["stages"], figures["lower_bound"], cost)


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def generate(folder: Path, count: int, seed: int) -> None:
    """Write a program of nested branches, whose blocks mostly use variables set nearby."""
    rng = random.Random(seed)
    successors: list[list[int]] = []

    def block(following: list[int]) -> int:
        successors.append(following)
        return len(successors) - 1

    def region(size: int, after: int) -> int:
        """Add `size` blocks that lead to `after`, last first, and return their entry."""
        while size > 0:
            taken = min(size, rng.choice([1, 1, 3, 6, 12, 40]))
            arms = min(taken - 1, rng.randint(1, 4))
            sizes = [(taken - 1 + arm) // arms for arm in range(arms)]
            entries = [region(arm_size, after) for arm_size in sizes]
            after = block(entries if arms > 1 else [*entries, after])
            size -= taken
        return after

    region(count - 1, block([]))

    def amount(share: float, choices: list[int]) -> int:
        return rng.choice(choices) if rng.random() < share else 0

    def variables(near: int) -> list[str]:
        return [f"v{near + int(rng.gauss(0, 60))}" for _ in range(rng.choice([0, 1, 1, 2, 4]))]

    needs = [
        [
            number,
            amount(0.025, [1]),
            amount(0.09, [1, 1, 1, 2]),
            amount(0.6, [1, 1, 2, 2, 3, 7, 11, 20]),
            amount(0.3, [1, 1, 2, 4, 8]),
        ]
        for number in range(count)
    ]
    folder.mkdir()
    write_rows(folder / "resources.csv", [["BLOCK", "TCAM", "HASH", "ALU", "QUALIFY"], *needs])
    write_rows(
        folder / "variables.csv",
        ([number, kind, *variables(number)] for number in range(count) for kind in "WR"),
    )
    write_rows(folder / "flow.csv", ([number, *row] for number, row in enumerate(successors)))


def show(name: str, result: Result, peer: Cost | None, met: bool) -> bool:
    cost = result.cost
    ratio = f"{cost.seconds / peer.seconds:.1f}" if peer else "-"
    print(
        f"{name:46} {result.stages:6} {result.lower_bound:6} {cost.seconds:7.2f} "
        f"{ratio:>9} {cost.megabytes:5.0f}  {'ok' if met else 'MISSED'}",
        flush=True,
    )
    return met


def contest(tdopt: Path, folder: Path, rows: Path) -> bool:
    data = folder / "data"
    met = []
    for rules, optimum in OPTIMA.items():
        judge: list[str | Path] = [sys.executable, folder / "check.py", data, rows]
        judge += ["--problem", "2" if SHARE in rules else "1", *["--lax"] * (LAX in rules)]
        for options, limit in ((rules, 1), ((*rules, "--exact"), 60)):
            result = place(tdopt, data, options, rows)
            peer = measure(judge)
            proved = result.lower_bound == optimum or "--exact" not in options
            good = result.stages == optimum and proved and result.cost.seconds < limit
            met.append(show(" ".join(["contest", *options]), result, peer, good))
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument(
        "--contest",
        type=Path,
        default=os.environ.get("TDOPT_PISA_DATA"),
        help="the folder with check.py and data/ (default: $TDOPT_PISA_DATA)",
    )
    args = parser.parse_args()
    tdopt = args.tdopt.resolve()

    print(f"{'case':46} stages  bound   CPU s x checker    MB")
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        rows = Path(scratch) / "placement.csv"
        if args.contest:
            met.append(contest(tdopt, args.contest, rows))
        else:
            print("the contest program is left out: --contest names its folder")

        large = Path(scratch) / "large"
        generate(large, LARGE_BLOCKS, seed=1)
        for rules in ((), (SHARE,)):
            result = place(tdopt, large, rules, rows)
            good = result.cost.seconds < 30 and result.cost.megabytes < 1024
            met.append(show(" ".join([f"{LARGE_BLOCKS} blocks", *rules]), result, None, good))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
