#!/usr/bin/env python3
"""Prints the table of gains, as outside judges count them, beside the aim for each.

Each row is one run of tests/bench/score: a geometric mean over nine programs, after / before. The
row `kernels` runs tests/bench/kernels/score. With --without, each pass is left out in turn, to show
what it contributes. Needs `cargo build --release` and the packages in .ci/run. Fails if a program
prints a wrong result, but not if an aim is missed.
"""

import argparse
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from passes import passes_at

ROOT = Path(__file__).resolve().parents[2]
BENCH = ROOT / "tests/bench"
# The aims are means over these nine, as are the compilers' figures in tests/bench/README.md.
SCORED = "bzip2 cnn crypto dsp lua lz4 mlkem pcre2 zlib".split()
PROGRAMS = sorted([*SCORED, "control", "ecc", "littlefs", "nests"])


@dataclass(frozen=True)
class Build:
    folder: str
    compiler: str = "gcc"
    level: str = "O2"
    flags: str = ""

    def __str__(self) -> str:
        return f"{self.compiler} `{f'-{self.level} {self.flags}'.strip()}`"

    def emit(self, cache: Path, programs: list[str]) -> Path:
        folder = cache / self.folder
        missing = [name for name in programs if not (folder / name / "corpus.json").exists()]
        if missing:
            compiler = "clang-22" if self.compiler == "clang" else self.compiler
            how = ["--isa", self.folder.split("-")[0], "--cc", compiler, "--opt", self.level]
            output_of(
                BENCH / "corpus/corpus", "emit", folder, *missing, *how, f"--flags={self.flags}"
            )
        return folder


GCC = Build("rv32im-gcc-O2")
UNSCHEDULED = Build("rv32im-gcc-O2-nosched", flags="-fno-schedule-insns -fno-schedule-insns2")
MARKED = Build("rv32im-gcc-O2-dP", flags="-dP")
UNOPTIMIZED = Build("rv32im-gcc-O0", level="O0")
SMALL = Build("rv32im-gcc-Os", level="Os")
BEST = Build("rv32im-gcc-best", level="O3", flags="-funroll-loops -fno-schedule-insns")
CLANG = Build("rv32im-clang-O2", compiler="clang")
AARCH64 = Build("aarch64-gcc-O2")
FREE = "--assume no-volatile"

Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    judge: str
    build: Build
    options: str
    # The most that `cycles`, `bytes`, the `worst` program's cycles, or a named program's may be.
    aims: Figures = field(default_factory=dict)
    against: Build | None = None

    @property
    def level(self) -> str:
        return self.options.split()[0]


ROWS = {
    "O1": Row("cv32e40p", UNSCHEDULED, "-O1", {"cycles": 0.95}),
    "O1-free": Row("cv32e40p", UNSCHEDULED, f"-O1 {FREE}", {"cycles": 0.94}),
    "O1-vexriscv": Row("vexriscv", GCC, f"-O1 {FREE}", {"cycles": 0.985}),
    "O1-e76": Row("mca:sifive-e76", GCC, f"-O1 {FREE}", {"cycles": 0.95}),
    "O1-a55": Row("mca:cortex-a55", AARCH64, f"-O1 {FREE}", {"cycles": 0.96}),
    "O2": Row("cv32e40p", GCC, "-O2", {"cycles": 0.93, "worst": 1.005, "bytes": 1.02}),
    "O2-marked": Row("cv32e40p", MARKED, "-O2", {"crypto": 0.85, "mlkem": 0.85}),
    "O2-clang": Row("cv32e40p", CLANG, "-O2", {"cycles": 0.97}),
    "O2-unoptimized": Row("cv32e40p", UNOPTIMIZED, "-O2", {"cycles": 1.75}, against=GCC),
    "O2-xpulp": Row("cv32e40p-xpulp", GCC, "-O2", {"cycles": 0.86, "cnn": 0.78}),
    "Os": Row("cv32e40p", SMALL, "-Os", {"bytes": 0.95}),
    "O3": Row("cv32e40p", GCC, "-O3", {"cycles": 0.88, "worst": 1.0, "bytes": 1.3}),
    "O3-free": Row("cv32e40p", GCC, f"-O3 {FREE}", {"cycles": 0.84, "worst": 1.0, "bytes": 1.3}),
    "O3-best": Row("cv32e40p", BEST, f"-O3 {FREE}", {"cycles": 0.96}),
    "O3-clang": Row("cv32e40p", CLANG, f"-O3 {FREE}", {"cycles": 0.92}),
    "O3-vexriscv": Row("vexriscv", GCC, f"-O3 {FREE}", {"cycles": 0.87}),
    "O3-ibex": Row("ibex", GCC, f"-O3 {FREE}", {"cycles": 0.87}),
    "O3-xpulp": Row("cv32e40p-xpulp", GCC, f"-O3 {FREE} --hardware-loops", {"cycles": 0.77}),
    "O3-e76": Row("mca:sifive-e76", GCC, f"-O3 {FREE}", {"cycles": 0.75}),
    "O3-a55": Row("mca:cortex-a55", AARCH64, f"-O3 {FREE}", {"cycles": 0.85}),
    "O3-marked": Row("cv32e40p", MARKED, "-O3"),
    "O3-marked-barriers": Row("cv32e40p", MARKED, "-O3 --assume no-barriers"),
    "O3-marked-free": Row("cv32e40p", MARKED, f"-O3 {FREE}"),
}


class Failure(Exception):
    pass


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"{shlex.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print_cells(*cells)
    print_cells(*["---"] * len(cells))


@dataclass
class Scorer:
    tdopt: Path
    cache: Path
    programs: list[str]

    def command(self, target: str, options: str) -> str:
        return f"{shlex.quote(str(self.tdopt))} opt --target {target} {options}"

    def score(self, row: Row, more_options: str = "") -> Figures:
        folder = row.build.emit(self.cache, self.programs)
        baseline = (row.against or row.build).emit(self.cache, self.programs)
        rewrite = self.command(row.judge.removeprefix("mca:"), f"{row.options} {more_options}")
        how = ["--with", rewrite, "--against", baseline]
        _, *lines, means = output_of(
            BENCH / "score", row.judge, folder, *self.programs, *how
        ).splitlines()
        figures = {line.split()[0]: float(line.split()[3]) for line in lines}
        return figures | {
            name: float(ratio) for name, ratio in re.findall(r"(\w+) (\d+\.\d+)", means)
        }

    def print_row(self, name: str, each_program: bool) -> Figures:
        row = ROWS[name]
        figures = self.score(row)
        aims = (
            f"{what} {figures[what]:.3f} {'≤' if figures[what] <= most else 'misses'} {most}"
            for what, most in row.aims.items()
            if what in figures
        )
        source = f"{row.build}, relative to {row.against}" if row.against else row.build
        columns = ["cycles", "worst", "bytes", *(self.programs if each_program else [])]
        ratios = (f"{figures[column]:.3f}" for column in columns)
        print_cells(name, f"`{row.judge}`", source, f"`{row.options}`", *ratios, "; ".join(aims))
        return figures

    def print_contributions(self, name: str, whole: Figures) -> None:
        row = ROWS[name]
        passes = passes_at(self.tdopt, row.level)
        print(f"\n{name}: cycles {whole['cycles']:.3f} and bytes {whole['bytes']:.3f}\n")
        print_heading("without", "cycles", "bytes")
        for left_out in passes:
            rest = ",".join(other for other in passes if other != left_out)
            figures = self.score(row, f"--passes {rest}")
            changes = (f"{figures[what] - whole[what]:+.3f}" for what in ["cycles", "bytes"])
            print_cells(f"`{left_out}`", *changes)

    def print_kernels(self) -> None:
        rv64, a55 = (
            self.command(core, f"-O3 --assume abi {FREE}") for core in ["sifive-u74", "cortex-a55"]
        )
        print(f"\n```text\n{output_of(BENCH / 'kernels/score', '--rv64', rv64, '--a55', a55)}```")


def print_share_of_no_barriers(found: dict[str, Figures]) -> None:
    names = ["O3-marked", "O3-marked-barriers", "O3-marked-free"]
    if all(name in found for name in names):
        plain, barriers, free = (found[name]["cycles"] for name in names)
        if free < plain:
            share = (plain - barriers) / (plain - free)
            print(f"\n`no-barriers` wins {share:.0%} of what `no-volatile` adds; the aim is 80%.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*ROWS, "kernels"]
    parser.add_argument(
        "--rows", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names)
    )
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=SCORED)
    parser.add_argument("--each", action="store_true", help="add each program's cycles")
    parser.add_argument("--without", action="store_true", help="also leave out each pass in turn")
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/corpus", help="of assembly")
    args = parser.parse_args()

    scorer = Scorer(args.tdopt.absolute(), args.cache, args.programs)
    columns = ["cycles", "worst", "bytes", *(args.programs if args.each else [])]
    print_heading("row", "judge", "input", "options", *columns, "aims")
    found, rows = {}, [name for name in dict.fromkeys(args.rows) if name in ROWS]
    for name in rows:
        try:
            found[name] = scorer.print_row(name, args.each)
        except Failure as failure:
            print(f"{name} failed: {failure}", file=sys.stderr)
    print_share_of_no_barriers(found)
    try:
        for name, figures in found.items() if args.without else []:
            scorer.print_contributions(name, figures)
        if "kernels" in args.rows:
            scorer.print_kernels()
    except Failure as failure:
        sys.exit(f"failed: {failure}")
    return 0 if len(found) == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
