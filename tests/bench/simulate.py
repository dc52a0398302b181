#!/usr/bin/env python3
"""Compares `tdopt run --target cv32e40p` with the Verilog's simulation, on the same kernels.

Prints how many times less CPU time tdopt takes, from the medians of runs that alternate between
the two. Each kernel is called many times, so that neither's start counts for much. Needs
`cargo build --release`, riscv64-unknown-elf-gcc, and what tests/bench/rtl/rtl-run needs.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RTL = ROOT / "tests/bench/rtl"
KERNELS = RTL / "measure/kernels"
GCC = ["riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32"]
REPEAT = """
unsigned once(void);
unsigned kernel(void) {
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum += once();
    return sum;
}
"""


def measure(command: list[str | Path]) -> tuple[float, str]:
    """Returns the CPU seconds and the output of one run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        repeat, once, elf = (Path(folder) / name for name in ["repeat.s", "once.s", "kernel.elf"])
        compile_repeat = [*GCC, "-O2", f"-DROUNDS={args.rounds}", "-S", "-xc", "-"]
        subprocess.run([*compile_repeat, "-o", repeat], input=REPEAT, text=True, check=True)
        for source in sorted(KERNELS.glob("*.c")):
            subprocess.run([*GCC, "-O2", "-Dkernel=once", "-S", source, "-o", once], check=True)
            link = [*GCC, "-nostdlib", "-Wl,-Ttext=0x80000000"]
            subprocess.run([*link, KERNELS / "start.S", repeat, once, "-o", elf], check=True)
            start = ROOT / "tests/simulate/start-riscv.s"
            ours, theirs = [], []
            for _ in range(args.runs):
                ours.append(measure([args.tdopt, "run", "--target=cv32e40p", start, repeat, once]))
                theirs.append(measure([RTL / "rtl-run", "cv32e40p", elf]))
            if ours[0][1] != theirs[0][1]:
                sys.exit(f"{source.stem}: the outputs differ")
            our, their = (statistics.median(run[0] for run in runs) for runs in (ours, theirs))
            print(f"{source.stem}: {their / our:.1f} times as fast", end=" ")
            print(f"(tdopt {our:.3f} s, rtl-run {their:.2f} s)")


if __name__ == "__main__":
    main()
