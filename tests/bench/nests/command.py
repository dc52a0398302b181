"""Runs random loop nests with and without `tdopt cc -O3`, and fails if a result differs.

Their arrays may overlap, be misaligned or empty, and end at an unmapped page. With --gains, it
measures each pass on nests on the Verilog instead. Needs `cargo build --release` and the packages
in .ci/run.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from records import ROOT

from .gains import KERNELS, print_gains
from .trials import Outcome, trial

NESTS_IN_A_FILE = 25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first file")
    parser.add_argument("--files", type=int, default=80, help=f"each has {NESTS_IN_A_FILE} nests")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument(
        "--no-verify", action="store_true", help="also run what the checker would hold back"
    )
    parser.add_argument("--gains", nargs="*", choices=KERNELS, metavar="PASS")
    args = parser.parse_args()
    tdopt, scratch = str(args.tdopt.resolve()), Path(tempfile.mkdtemp(prefix="nests-"))
    failures = 0
    if args.gains is not None:
        print_gains(tdopt, args.gains, scratch)
    else:

        def run(seed: int) -> Outcome:
            return trial(tdopt, seed, NESTS_IN_A_FILE, scratch / str(seed), not args.no_verify)

        seeds, changes = range(args.first, args.first + args.files), Counter[str]()
        with ThreadPoolExecutor(args.jobs) as pool:
            for seed, outcome in zip(seeds, pool.map(run, seeds), strict=True):
                changes += outcome.changes
                if outcome.problem:
                    failures += 1
                    print(f"{scratch / str(seed)}: {outcome.problem}", flush=True)
        for kind, count in sorted(changes.items()):
            if any(word in kind for word in ("loop", "nest", "vector", "accumulator")):
                print(f"{count:6} {kind}")
        print(
            f"{NESTS_IN_A_FILE * len(seeds)} nests; {failures} of {len(seeds)} files failed"
        )
    if not failures:
        shutil.rmtree(scratch)
    return int(failures > 0)
