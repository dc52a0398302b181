#!/usr/bin/env python3
"""Measures the checker on folders of compiler output, as `tests/bench/corpus/corpus emit` writes.

Prints the share of each verdict among the functions that `tdopt opt` changes, the share of blocks
that tests reach, and the CPU time of `opt --verify` as a ratio to that of the plain run.
Needs `cargo build --release`. Fails if any function differs.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERDICTS = ["proved", "tested", "undecided", "differs"]
FINDING = re.compile(rf"^\S+: ({'|'.join(VERDICTS)})(?:, reaching (\d+) of (\d+))?", re.MULTILINE)


def cpu_seconds(command: list[str]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = used()
    subprocess.run(command, check=True)
    return used() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--target", default="cv32e40p")
    parser.add_argument("--level", default="1", help="what follows -O")
    parser.add_argument("--assume")
    args = parser.parse_args()

    shared = ["--target", args.target, *(["--assume", args.assume] if args.assume else [])]
    verdicts: Counter[str] = Counter()
    plain = checked = 0.0
    reached = blocks = 0
    with tempfile.TemporaryDirectory() as scratch:
        output = f"{scratch}/out.s"
        for path in sorted(path for folder in args.folders for path in folder.rglob("*.s")):
            optimize = [args.tdopt, "opt", str(path), f"-O{args.level}", "-o", output, *shared]
            checked += cpu_seconds([*optimize, "--verify"])
            plain += cpu_seconds(optimize)
            verify = [args.tdopt, "verify", str(path), output, *shared]
            done = subprocess.run(verify, stdout=subprocess.PIPE, text=True, check=False)
            if not done.stdout:
                sys.exit(f"failed: {' '.join(verify)}")
            for verdict, some, every in FINDING.findall(done.stdout):
                verdicts[verdict] += 1
                reached += int(some or 0)
                blocks += int(every or 0)
    if not verdicts:
        sys.exit("no function changed")
    shares = (f"{verdicts[each] / verdicts.total():.2%} {each}" for each in VERDICTS)
    print(f"{verdicts.total()} changed functions: {', '.join(shares)}")
    if blocks:
        print(f"tests reach {reached / blocks:.1%} of {blocks} blocks")
    print(f"CPU time: ratio {checked / plain:.2f} (--verify {checked:.2f} s, plain {plain:.2f} s)")
    sys.exit(1 if verdicts["differs"] else 0)


if __name__ == "__main__":
    main()
