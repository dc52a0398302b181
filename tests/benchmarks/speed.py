#!/usr/bin/env python3
"""Measures the time and memory of `tdopt opt`, on SQLite and on generated code of two sizes.

Each figure is the median of runs that alternate with those of its peer. Times are CPU seconds, user
and system, summed over threads. Needs `cargo build --release` and the RV32 gcc.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from records import ROOT, measure

CORPUS = ROOT / "tests/bench/corpus/corpus"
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


def compare(title: str, ours: list[str], peer: list[str], threads: int, runs: int) -> None:
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    rows = [(*measure(ours), *measure(peer)) for _ in range(runs)]
    time, memory, peer_time, peer_memory = map(statistics.median, zip(*rows, strict=True))
    print(f"{title}: ratio {time / peer_time:.2f}", end=" ")
    print(f"({time:.3f} s and {memory:.0f} MB to {peer_time:.3f} s and {peer_memory:.0f} MB)")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["as", "gcc", "block", "function"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tdopt", default=str(ROOT / "target/release/tdopt"))
    parser.add_argument("--level", default="O2", help="for the parts gcc and function")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/corpus/rv32im-gcc-O2")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    def opt(level: str, file: Path) -> list[str]:
        return [args.tdopt, "opt", f"-{level}", str(file)]

    sqlite = args.cache / "sqlite/sqlite3.s"
    if {"as", "gcc"} & {*args.only} and not sqlite.exists():
        subprocess.run([CORPUS, "emit", args.cache, "sqlite"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        if "as" in args.only:
            assemble = ["riscv64-unknown-elf-as", *ARCH, str(sqlite), "-o", f"{scratch}/sqlite.o"]
            title = "SQLite, -O1 on one thread to GNU as"
            compare(title, opt("O1", sqlite), assemble, 1, args.runs)
        if "gcc" in args.only:
            # This compiles the same file with the same flags, and a small driver. Once: it is slow.
            title = f"SQLite, -{args.level} on two threads to gcc -O2 -S"
            compare(title, opt(args.level, sqlite), [str(CORPUS), "emit", scratch, "sqlite"], 2, 1)
        for part, level, generate, length in [
            ("block", "O1", one_block, 10_000),
            ("function", args.level, one_function, 2_000),
        ]:
            if part in args.only:
                small, large = Path(scratch, "small.s"), Path(scratch, "large.s")
                small.write_text(generate(length))
                large.write_text(generate(10 * length))
                title = f"one {part} at -{level}, {10 * length} instructions to {length}"
                compare(title, opt(level, large), opt(level, small), 1, args.runs)


if __name__ == "__main__":
    main()
