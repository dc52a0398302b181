#!/usr/bin/env python3
"""Measures the checker on folders of compiler output, as `tests/bench/corpus/corpus emit` writes.

For each folder and level, prints the share of each verdict among the functions that `tdopt opt`
changes, and the share of blocks that tests reach. Lists each function that differs or is undecided,
and fails if any differs. Needs `cargo build --release`.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = {
    "rv32im": "cv32e40p",
    "rv32imc": "sifive-e76",
    "rv64gc": "sifive-u74",
    "aarch64": "cortex-a55",
}
VERDICTS = ["proved", "tested", "undecided", "differs"]
FINDING = re.compile(
    rf"^\S+: ({'|'.join(VERDICTS)})(?:, reaching (\d+) of (\d+))?.*(?:\n  (?!input).*)?",
    re.MULTILINE,
)


def cpu_seconds(command: list[str]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = used()
    subprocess.run(command, check=True)
    return used() - start


def measure(args: argparse.Namespace, folder: Path, level: str, output: Path) -> bool:
    """Prints a line of figures, and says whether no function differs."""
    verdicts: Counter[str] = Counter()
    plain = checked = 0.0
    reached = blocks = 0
    for path in sorted(folder.rglob("*.s")):
        target = (
            args.target or TARGETS[json.loads(path.with_name("corpus.json").read_text())["isa"]]
        )
        shared = ["--target", target, *(["--assume", args.assume] if args.assume else [])]
        optimize = [args.tdopt, "opt", str(path), f"-{level}", "-o", str(output), *shared]
        checked += cpu_seconds([*optimize, "--verify"]) if args.time else 0
        plain += cpu_seconds(optimize)
        verify = [args.tdopt, "verify", str(path), str(output), *shared]
        done = subprocess.run(verify, stdout=subprocess.PIPE, text=True, check=False)
        if not done.stdout:
            sys.exit(f"failed: {' '.join(verify)}")
        for finding in FINDING.finditer(done.stdout):
            verdict, some, every = finding.groups()
            verdicts[verdict] += 1
            reached += int(some or 0)
            blocks += int(every or 0)
            if verdict in args.list:
                print(f"  {path}: {finding[0]}", flush=True)
    if not verdicts:
        sys.exit(f"no function of {folder} changed")
    parts = [f"{verdicts[each] / verdicts.total():.2%} {each}" for each in VERDICTS]
    if blocks:
        parts.append(f"tests reach {reached / blocks:.1%} of {blocks} blocks")
    if args.time:
        parts.append(f"--verify takes {checked / plain:.2f} times the plain {plain:.2f} s of CPU")
    print(f"{folder.name} -{level}: {verdicts.total()} changed, {', '.join(parts)}", flush=True)
    return not verdicts["differs"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--target", help="by default, a core of each folder's instruction set")
    parser.add_argument("--levels", nargs="+", default=["O1", "O2", "O3", "Os"])
    parser.add_argument("--assume")
    parser.add_argument("--time", action="store_true", help="also time `opt --verify`")
    parser.add_argument("--list", nargs="*", choices=VERDICTS, default=VERDICTS[2:])
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        pairs = product(args.folders, args.levels)
        agree = [measure(args, folder, level, Path(scratch, "out.s")) for folder, level in pairs]
    return 0 if all(agree) else 1


if __name__ == "__main__":
    sys.exit(main())
