#!/usr/bin/env python3
"""Times `cargo build` after an edit of one latency, and checks that the schedule follows it.

It edits targets/rv32im.td in place, and puts it back. Run `cargo build` first.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DESCRIPTION = ROOT / "targets/rv32im.td"
LOAD = "def : WriteRes<WriteLoad, [LSU]> { let Latency = %d; }"
SNIPPET = "lw t0, 0(a0)\nadd t1, t0, t2\nlw t3, 4(a0)\nxor a1, a1, a2\nxor a3, a3, a4\n"


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build() -> None:
    subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)


def schedule() -> tuple[str, str]:
    """The code and the report."""
    command = [str(ROOT / "target/debug/tdopt"), "opt", "-O1", "--report", "-"]
    done = subprocess.run(command, input=SNIPPET, capture_output=True, text=True, check=True)
    return done.stdout, done.stderr


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    original = DESCRIPTION.read_text()
    if LOAD % 2 not in original:
        sys.exit(f"{DESCRIPTION} lacks `{LOAD % 2}`")
    build()
    before = schedule()
    try:
        DESCRIPTION.write_text(original.replace(LOAD % 2, LOAD % 4))
        start, used = time.monotonic(), cpu_seconds()
        build()
        print(f"rebuilt in {time.monotonic() - start:.1f} s, {cpu_seconds() - used:.1f} s of CPU")
        after = schedule()
    finally:
        DESCRIPTION.write_text(original)
    build()
    for latency, (code, report) in [(2, before), (4, after)]:
        print(f"\nwith a latency of {latency}:\n{code}{report}", end="")
    if before[0] == after[0] or before[1] == after[1]:
        sys.exit("the edit did not change both the schedule and the report")


if __name__ == "__main__":
    main()
