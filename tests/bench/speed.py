#!/usr/bin/env python3
"""Measures the time and memory of `tdopt opt`, on SQLite and on generated code of two sizes.

Each figure is the median of runs that alternate with those of its peer. CPU seconds are user
and system time, summed over threads. Needs `cargo build --release` and the RV32 gcc.
"""

import argparse
import os
import random
import subprocess
import tempfile
from pathlib import Path

from records import ROOT, Usage, measure, medians, print_ratio

CORPUS = ROOT / "tests/bench/corpus/corpus"
LARGE_INPUT = ROOT / "tests/bench/large-input"
SHAPES = ["goto", "switch", "live", "calls"]
ARCH = ["-march=rv32im", "-mabi=ilp32"]
DATA = ["t0", "t1", "t2", "t3", "a2", "a3", "a4", "a5", "a6"]


def block(dice: random.Random, length: int) -> str:
    """Loads, stores and arithmetic on few registers, so that there is much to reorder."""
    forms = [
        "lw {0}, {3}(a0)",
        "sw {0}, {3}(a1)",
        "add {0}, {0}, {1}",
        "xor {0}, {1}, {2}",
        "mul {0}, {1}, {2}",
        "addi {0}, {1}, {3}",
    ]
    lines = (
        dice.choice(forms).format(*dice.choices(DATA, k=3), 4 * dice.randrange(64))
        for _ in range(length)
    )
    return "".join(f"\t{line}\n" for line in lines)


def one_block(length: int) -> str:
    return f"\t.globl f\nf:\n{block(random.Random(1), length)}\tret\n"


def one_function(length: int) -> str:
    """Loops in a row, each with a branch inside it."""
    dice = random.Random(1)
    loops = (
        f".Lloop{n}:\n{block(dice, 6)}\tbeqz a2, .Lskip{n}\n{block(dice, 6)}"
        f".Lskip{n}:\n{block(dice, 5)}\taddi a0, a0, 4\n\tbne a0, a7, .Lloop{n}\n"
        for n in range(length // 20)
    )
    return f"\t.globl f\nf:\n{''.join(loops)}\tret\n"


def on_threads(threads: int, commands: list[list[str]], runs: int) -> list[Usage]:
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    return medians(commands, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["as", "gcc", "block", "function", "shapes"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--target", default="cv32e40p")
    parser.add_argument("--levels", nargs="+", default=["O2", "O3", "Os"], help="of gcc, function")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/corpus/rv32im-gcc-O2")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--size", type=int, default=300, help="the smaller N of the shapes")
    args = parser.parse_args()

    def opt(level: str, file: Path) -> list[str]:
        return [args.tdopt, "opt", "--target", args.target, f"-{level}", str(file)]

    sqlite = args.cache / "sqlite/sqlite3.s"
    if {"as", "gcc"} & {*args.only} and not sqlite.exists():
        subprocess.run([CORPUS, "emit", args.cache, "sqlite"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        if "as" in args.only:
            assemble = ["riscv64-unknown-elf-as", *ARCH, str(sqlite), "-o", f"{scratch}/sqlite.o"]
            both = on_threads(1, [[*opt("O1", sqlite), "--no-verify"], assemble], args.runs)
            print_ratio("SQLite, -O1 --no-verify on one thread to GNU as", *both)
        if "gcc" in args.only:
            # This compiles the same file with the same flags, and a small driver. Once: it is slow.
            gcc = measure([str(CORPUS), "emit", scratch, "sqlite"])
            for level in args.levels:
                [ours] = on_threads(2, [opt(level, sqlite)], min(args.runs, 3))
                print_ratio(f"SQLite, -{level} on two threads to gcc -O2 -S", ours, gcc)
        for part, levels, generate, length in [
            ("block", ["O1"], one_block, 10_000),
            ("function", args.levels, one_function, 2_000),
        ]:
            for level in levels if part in args.only else []:
                small, large = Path(scratch, "small.s"), Path(scratch, "large.s")
                small.write_text(generate(length))
                large.write_text(generate(10 * length))
                title = f"one {part} at -{level}, {10 * length} instructions to {length}"
                both = on_threads(1, [opt(level, large), opt(level, small)], args.runs)
                print_ratio(title, *both)
        for shape in SHAPES if "shapes" in args.only else []:
            commands = []
            for size in [10 * args.size, args.size]:
                file = Path(scratch, f"{size}.s")
                file.write_bytes(subprocess.check_output([LARGE_INPUT, shape, str(size)]))
                commands.append([*opt("O3", file), "--assume", "no-volatile"])
            title = f"{shape} at -O3 with checking, {10 * args.size} to {args.size}"
            print_ratio(title, *on_threads(1, commands, args.runs))


if __name__ == "__main__":
    main()
