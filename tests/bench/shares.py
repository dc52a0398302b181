#!/usr/bin/env python3
"""Prints how much of the corpus tdopt understands, and how often its schedules are the best.

These come from tdopt's own reports, and the last two are statements about its model.

treatments  the share of instructions with each treatment, and the commonest reason for the rest
orders      the share of blocks of 10 to 60 instructions that are proved optimal on sifive-e76
intervals   the share of pipelined loops that reach their bound on vliw4
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scores import AARCH64, CLANG, FREE, GCC, PROGRAMS, ROOT, Build, print_cells, print_heading

BUILDS = {
    GCC: "cv32e40p",
    CLANG: "cv32e40p",
    Build("rv64gc-gcc-O2"): "sifive-u74",
    Build("rv64gc-clang-O2", compiler="clang"): "sifive-u74",
    AARCH64: "cortex-a55",
    Build("aarch64-clang-O2", compiler="clang"): "cortex-a55",
}


def functions(args: argparse.Namespace, build: Build, target: str, options: str) -> Iterator[Any]:
    """The report of each function of a build."""
    folder = build.emit(args.cache, args.programs)
    for path in sorted(path for name in args.programs for path in (folder / name).glob("*.s")):
        command = [args.tdopt, "opt", path, "--target", target, "--format=json", *options.split()]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode:
            sys.exit(done.stderr.decode())
        yield from json.loads(done.stderr)["functions"]


def print_treatments(args: argparse.Namespace) -> None:
    treatments = ["whole", "block", "untouched"]
    print_heading("input", *treatments, "commonest reason")
    for build, target in BUILDS.items():
        shares: Counter[str] = Counter()
        reasons: Counter[str] = Counter()
        # The lift decides the treatment, and the other passes would only take time.
        for function in functions(args, build, target, "-O2 --passes allocate"):
            shares[function["treatment"]] += function["instructions"]
            if "reason" in function:
                reasons[function["reason"]] += function["instructions"]
        cells = (f"{shares[each] / shares.total():.1%}" for each in treatments)
        print_cells(build.folder, *cells, max(reasons, key=reasons.__getitem__, default=""))
    print()


def print_share(what: str, outcomes: list[bool]) -> None:
    share = f"{sum(outcomes) / len(outcomes):.1%}" if outcomes else "none"
    print(f"{what}: {share} of {len(outcomes)}", flush=True)


def main() -> None:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    parts = ["treatments", "orders", "intervals"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/corpus", help="of assembly")
    args = parser.parse_args()

    def entries(target: str, field: str) -> Iterator[Any]:
        for function in functions(args, GCC, target, f"-O3 {FREE}"):
            yield from function.get(field, [])

    if "treatments" in args.only:
        print_treatments(args)
    if "orders" in args.only:
        blocks = entries("sifive-e76", "orders")
        optimal = [block["gap"] == 0 for block in blocks if 10 <= block["instructions"] <= 60]
        print_share("blocks proved optimal", optimal)
    if "intervals" in args.only:
        loops = entries("vliw4", "pipelined")
        print_share("loops at their bound", [loop["interval"] <= loop["bound"] for loop in loops])


if __name__ == "__main__":
    main()
