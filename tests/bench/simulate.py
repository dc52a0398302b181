#!/usr/bin/env python3
"""Compares `tdopt run PROGRAM.elf` with the Verilog of each core, on the corpus from gcc -O2.

Checks each checksum, and prints the difference in cycles. With --time it also prints how many times
less CPU time tdopt takes, start included; the Verilog's results are then not taken from the cache.
With --calibrate, the timing is what `tdopt calibrate` measures from `--like rv32im`. That has no
caches, so the Verilog's misses are taken off, unless --caches has those measured too.
Needs `cargo build --release`, riscv64-unknown-elf-gcc with picolibc, and what rtl/rtl-run needs.
"""

import argparse
import re
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from judge import load_judge

ROOT = Path(__file__).resolve().parents[2]
JUDGE = load_judge()
BOARD = ["--console=0x10000000", "--exit=0x10000004"]
RTL_RUN = ROOT / "tests/bench/rtl/rtl-run"
MISS_CYCLES = 12
# The greatest difference that is allowed, and the architectures that each core has.
CORES = {
    "cv32e40p": (0.01, ["rv32im", "rv32imc"]),
    "ibex": (0.01, ["rv32im", "rv32imc"]),
    "vexriscv": (0.03, ["rv32im"]),
    "picorv32": (0.03, ["rv32im"]),
}


def build(name: str, arch: str, root: Path) -> Path:
    folder = root / arch / name
    if not (folder / "program.elf").exists():
        folder.mkdir(parents=True, exist_ok=True)
        plan = JUDGE.Build(JUDGE.corpus.ISAS[arch], "gcc", *JUDGE.sources_of(name), ["-O2"], [])
        JUDGE.link(plan, "RTL", folder)
    return folder / "program.elf"


def figure(name: str, report: str) -> int:
    return int(re.findall(rf"^{name}=(\d+)", report, re.MULTILINE)[0])


def difference(command: list[str | Path], name: str, core: str, elf: Path) -> float:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode or done.stdout != f"checksum = {JUDGE.corpus.PROGRAMS[name].checksum}\n":
        sys.exit(f"{name} on {core} printed {done.stdout!r}\n{done.stderr}")
    judged = JUDGE.score.judged(core, elf)["err"]
    misses = 0 if "-misses=" in done.stderr else figure("imiss", judged) + figure("dmiss", judged)
    return figure("cycles", done.stderr) / (figure("cycles", judged) - MISS_CYCLES * misses) - 1


def measure(command: list[str | Path]) -> float:
    """Returns the CPU seconds of one run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(command: list[str | Path], core: str, elf: Path) -> float:
    ours = statistics.median(measure(command) for _ in range(3))
    return measure([RTL_RUN, core, elf]) / ours


def calibrate(args: argparse.Namespace, core: str, arch: str, root: Path) -> Path:
    """Returns the description, and prints the time that it took."""
    description, start = root / f"{core}-{arch}.td", time.monotonic()
    runner = shlex.join([str(RTL_RUN), core, "{}"])
    options = ["--like=rv32im", *(["--extensions=c"] if arch.endswith("c") else [])]
    options += ["--memory=1M"] if args.caches else []
    seconds = measure([args.tdopt, "calibrate", f"--run={runner}", *options, "-o", description])
    print(f"{core} {arch}: calibrated in {time.monotonic() - start:.0f} s, {seconds:.0f} s of CPU")
    return description


def compare(args: argparse.Namespace, core: str, arch: str, root: Path) -> float:
    """Prints a row for each program, and returns the largest difference."""
    differences, speeds = [], []
    target = calibrate(args, core, arch, root) if args.calibrate else core
    for name in args.names or JUDGE.corpus.PROGRAMS:
        elf = build(name, arch, root)
        command: list[str | Path] = [args.tdopt, "run", elf, f"--target={target}", *BOARD]
        differences.append(difference(command, name, core, elf))
        row = f"{core:10}{arch:9}{name:10}{differences[-1]:+8.2%}"
        if args.time:
            speeds.append(speed(command, core, elf))
            row += f"{speeds[-1]:7.1f} times as fast"
        print(row, flush=True)
    largest = max(map(abs, differences))
    print(f"{core} {arch}: within {largest:.2%}")
    if speeds:
        mean = statistics.geometric_mean(speeds)
        print(f"{core} {arch}: {mean:.0f} times as fast, and at least {min(speeds):.0f}")
    return largest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="programs (default: all)")
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--core", action="append", choices=CORES)
    parser.add_argument("--arch", choices=["rv32im", "rv32imc"])
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--calibrate", action="store_true")
    parser.add_argument("--caches", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build here, and only once")
    args = parser.parse_args()
    is_close = True
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.keep or Path(scratch)).absolute()
        root.mkdir(parents=True, exist_ok=True)
        for core in args.core or CORES:
            allowed, architectures = CORES[core]
            for arch in architectures:
                if args.arch in (None, arch):
                    is_close &= compare(args, core, arch, root) <= allowed
    return int(not is_close)


if __name__ == "__main__":
    sys.exit(main())
