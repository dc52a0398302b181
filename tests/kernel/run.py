#!/usr/bin/env python3
"""Builds a small preemptive kernel through `tdopt cc` at each level, and runs it under qemu.

It must print expected.txt, and enough of its C must get the whole treatment. Two builds that are
broken on purpose must not print it. Needs riscv64-unknown-elf-gcc, clang-22, lld-22 and
qemu-system-riscv32.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
import variants

HERE = Path(__file__).resolve().parent
GCC = "riscv64-unknown-elf-gcc"
COMPILERS = {
    "gcc": [GCC],
    "clang": ["clang-22", "--target=riscv32-unknown-elf", "-Qunused-arguments", "-fuse-ld=lld"],
}
FLAGS = ["-O2", "-march=rv32imac_zicsr", "-mabi=ilp32", "-ffreestanding", "-nostdlib"]
LEVELS = ["O1", "O2", "O3", "Os"]
SABOTAGES = ["BREAK_CRITICAL_SECTIONS", "BREAK_SAVED_REGISTERS"]
# Time is counted in instructions, about one to a unit of the timer, so a run can be repeated.
MACHINE = "-machine virt -bios none -nographic -monitor none -nic none -icount shift=7,sleep=off"
RUN_SECONDS = 10
TRACE_SECONDS = 120


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    tdopt = os.environ.get("TDOPT", str(HERE.parents[1] / "target/release/tdopt"))
    add("--tdopt", default=tdopt, help="default: $TDOPT, or else the release build")
    add("--cc", nargs="+", choices=COMPILERS, default=[*COMPILERS])
    add("--levels", nargs="+", choices=LEVELS, default=LEVELS, help="tdopt's")
    add("--flags", type=str.split, default=[], help=f"these follow {' '.join(FLAGS)}")
    add("--qemu", type=str.split, default="qemu-system-riscv32", help="the command, with any -cpu")
    add("--min-whole", type=float, default=90, metavar="PERCENT", help="of the C's instructions")
    variants.add_arguments(parser)
    args = parser.parse_args()
    if not shutil.which(args.tdopt):
        parser.error(f"{args.tdopt} is missing: run `cargo build --release`, or give --tdopt")
    return args


def tool(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, errors="replace")
    complains = "please report" in done.stderr.lower() or variants.FALLBACK.search(done.stderr)
    if done.returncode or complains:
        sys.exit(f"FAIL {' '.join(map(str, command))}\n{done.stderr}")
    return done


def build(folder: Path, compiler: list[str], launcher: list[str]) -> Path:
    """A launcher leaves its reports in the folder."""

    def step(name: str, *arguments: str | Path) -> Path:
        report = ["--format", "json", "--"] if launcher else []
        said = tool(*launcher, *report, *compiler, *arguments, "-o", folder / name).stderr
        # A link has a report for each of its partitions.
        for number, text in enumerate(re.findall(r"^\{$.*?^\}$", said, re.M | re.S)):
            (folder / f"{name}.{number}.json").write_text(text)
        return folder / name

    objects = [step(f"{each.stem}.o", "-c", each) for each in sorted(HERE.glob("*.[cS]"))]
    libgcc = tool(GCC, "-march=rv32imac", "-mabi=ilp32", "-print-libgcc-file-name").stdout.strip()
    return step("kernel", "-T", HERE / "link.ld", *objects, libgcc)


def boot(qemu: list[str], kernel: Path, seconds: int = RUN_SECONDS) -> str:
    command = [*qemu, *MACHINE.split(), "-kernel", str(kernel)]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return "it hangs\n"
    return (done.stdout + done.stderr).decode(errors="replace")


def train(args: argparse.Namespace, compiler: list[str], folder: Path) -> list[str]:
    """The options with which tdopt uses a profile of the kind that was asked for."""
    flags = variants.training_flags(args.profile, compiler)
    kernel = build(folder, [*compiler, *flags], [args.tdopt, "cc", "--profile-generate"])
    boot([*args.qemu, *variants.tracing(folder / "log")], kernel, TRACE_SECONDS)
    text = variants.measured(args.tdopt, kernel, folder / "log")
    if not text:
        sys.exit("FAIL no code that tdopt mapped ran")
    (folder / "profile").write_text(variants.profile_of(args.profile, [text], compiler))
    return ["--profile-use", str(folder / "profile")]


def treatments(folder: Path) -> tuple[float, list[str]]:
    """The percentage of instructions that got the whole treatment, and why the others did not."""
    counts: Counter[bool] = Counter()
    reasons = []
    for path in sorted(folder.glob("*.json")):
        for function in json.loads(path.read_text())["functions"]:
            is_whole = function["treatment"] == "whole"
            counts[is_whole] += function["instructions"]
            if not is_whole:
                reasons.append(f"  {function['name']}: {function['reason']}")
    return 100 * counts[True] / max(counts.total(), 1), reasons


def check(args: argparse.Namespace, name: str, training: Path) -> bool:
    compiler = [*COMPILERS[name], *FLAGS, *variants.lto_flags(name, args.lto), *args.flags]
    launcher = [args.tdopt, "cc", *(train(args, compiler, training) if args.profile else [])]
    expected = (HERE / "expected.txt").read_text()
    builds: dict[str, tuple[list[str], list[str]]] = {"alone": ([], [])}
    builds |= {each: ([f"-D{each}"], []) for each in SABOTAGES}
    builds |= {f"tdopt -{each}": ([], [*launcher, f"-{each}"]) for each in args.levels}
    is_good = True
    for title, (macros, launcher) in builds.items():
        with tempfile.TemporaryDirectory() as folder:
            printed = boot(args.qemu, build(Path(folder), [*compiler, *macros], launcher))
            whole, reasons = treatments(Path(folder))
        prints_right = (printed == expected) != bool(macros)
        is_deep = not launcher or whole >= args.min_whole
        share = f", {whole:.0f}% whole" if launcher else ""
        verdict = "ok  " if prints_right and is_deep else "FAIL"
        print(f"{verdict} {name}, {title}{share}", flush=True)
        if not prints_right:
            print(printed, end="")
        if not is_deep:
            print(*reasons or ["  tdopt optimized no function"], sep="\n")
        is_good &= prints_right and is_deep
    return is_good


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if all([check(arguments, name, Path(scratch)) for name in arguments.cc]) else 1)
