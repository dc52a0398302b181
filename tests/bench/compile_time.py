#!/usr/bin/env python3
"""Measures what `tdopt cc -O2` adds to the time of compiling the corpus for rv32imc.

Each C file is compiled at -O2 to an object, by the compiler alone and through the launcher. CPU
seconds are user and system time, summed over all the processes that a command starts. Fails if a
command does, but not if an aim is missed. With --lto it measures the link of SQLite, or of the
programs named, and the memory of its largest process. Needs `cargo build --release` and the
packages in .ci/run; the corpus fetches its libraries with cargo on first use.
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from records import ROOT, measure, medians
from variants import lto_flags

COMPILERS = {"gcc": "gcc", "clang": "clang-22"}
TOTAL_AIM, FILE_AIM = 2.0, 5.0
MEGABYTES_AIM = 1024
# The C library is left out, since it has no bytecode.
# An empty script replaces one whose memory SQLite would overflow.
LINK = ["-nostdlib", "-T", "/dev/null", "-Wl,-e,main,--unresolved-symbols=ignore-all"]


@dataclass(frozen=True)
class Timing:
    name: str
    alone: float
    launched: float

    @property
    def ratio(self) -> float:
        return self.launched / self.alone

    def __str__(self) -> str:
        return f"{self.name:32}{self.alone:9.2f}{self.launched:9.2f}{self.ratio:7.2f}"


def load_corpus() -> Any:
    """The script that knows each program's files and flags. `import` needs a name in .py."""
    sys.dont_write_bytecode = True
    corpus = sys.modules["corpus"] = ModuleType("corpus")
    corpus.__file__ = str(ROOT / "tests/bench/corpus/corpus")
    SourceFileLoader("corpus", corpus.__file__).exec_module(corpus)
    return corpus


def compilations(corpus: Any, compiler: str, programs: list[str]) -> dict[str, list[str]]:
    """The command for each C file, without its output."""
    isa = corpus.ISAS["rv32imc"]
    driver = corpus.gcc_command(isa) if compiler == "gcc" else corpus.clang_command(compiler, isa)
    commands = {}

    def note(_args: None, program: str, files: list[Path], flags: list[str], _sum: str) -> None:
        for file in files:
            words = [*driver, "-O2", "-w", *flags, "-c", file]
            commands[f"{program}/{file.name}"] = [*map(str, words)]

    # The corpus has no way to list its files but to hand them to this function.
    corpus.write_assembly = note
    for program in programs:
        corpus.emit_program(None, program)
    return commands


def timings(commands: dict[str, list[str]], launcher: list[str], runs: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in commands.items():
            plain = [*command, "-o", f"{scratch}/file.o"]
            alone, launched = medians([plain, [*launcher, *plain]], runs)
            yield Timing(name, alone.cpu_seconds, launched.cpu_seconds)


def print_table(compiler: str, files: list[Timing], worst: int) -> None:
    total = Timing(
        f"all {len(files)} files",
        sum(file.alone for file in files),
        sum(file.launched for file in files),
    )
    print(f"{f'{compiler}, CPU seconds':32}{'alone':>9}{'tdopt':>9}{'ratio':>7}{'aim':>6}")
    rows = sorted(files, key=lambda file: -file.ratio)[:worst]
    for timing, aim in [(total, TOTAL_AIM), *((file, FILE_AIM) for file in rows)]:
        print(f"{timing}{aim:6.1f}{' missed' if timing.ratio > aim else ''}")
    over = sum(file.ratio > FILE_AIM for file in files)
    print(f"files over their aim: {over}\n", flush=True)


def print_link(
    name: str, commands: list[list[str]], flags: list[str], launcher: list[str], runs: int
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        objects = [f"{scratch}/{number}.o" for number in range(len(commands))]
        for command, product in zip(commands, objects, strict=True):
            measure([*command, *flags, "-o", product])
        # Each command ends with `-c FILE`.
        plain = [*commands[0][:-2], *flags, *LINK, *objects, "-o", f"{scratch}/program"]
        alone, launched = medians([plain, [*launcher, *plain]], runs)
    timing = Timing(name, alone.cpu_seconds, launched.cpu_seconds)
    is_missed = timing.ratio > TOTAL_AIM or launched.megabytes > MEGABYTES_AIM
    memory = f"{alone.megabytes:9.0f}{launched.megabytes:9.0f}{MEGABYTES_AIM:6}"
    print(f"{timing}{TOTAL_AIM:6.1f}{memory}{' missed' if is_missed else ''}", flush=True)


def print_links(corpus: Any, compiler: str, args: argparse.Namespace, launcher: list[str]) -> None:
    linker = ["-fuse-ld=lld", "-Qunused-arguments"] if compiler == "clang" else []
    seconds = f"{'alone':>9}{'tdopt':>9}{'ratio':>7}{'aim':>6}"
    print(f"{f'{compiler}, CPU seconds and MB':32}{seconds}{'alone':>9}{'tdopt':>9}{'aim':>6}")
    for program in args.programs or ["sqlite"]:
        commands = [*compilations(corpus, COMPILERS[compiler], [program]).values()]
        flags = [*lto_flags(compiler, args.lto), *linker]
        print_link(f"link of {program}", commands, flags, launcher, args.runs)


def main() -> None:
    corpus = load_corpus()
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    add = parser.add_argument
    tdopt = os.environ.get("TDOPT", str(ROOT / "target/release/tdopt"))
    add("--tdopt", default=tdopt, help="default: $TDOPT, or else the release build")
    add("--options", default="-O2", help="for tdopt cc, as in --options='-O2 --no-verify'")
    add("--cc", nargs="+", choices=COMPILERS, default=[*COMPILERS])
    add("--programs", nargs="+", choices=corpus.PROGRAMS)
    add("--lto", choices=["full", "thin"], help="measure links; for gcc, thin has many partitions")
    add("--runs", type=int, default=1, help="of each command, for a median (default: 1)")
    add("--worst", type=int, default=5, help="how many files to list (default: 5)")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if not shutil.which(args.tdopt):
        parser.error(f"{args.tdopt} is missing: run `cargo build --release`, or give --tdopt")

    launcher = [args.tdopt, "cc", *shlex.split(args.options), "--"]
    for compiler in args.cc:
        try:
            if args.lto:
                print_links(corpus, compiler, args, launcher)
                continue
            commands = compilations(corpus, COMPILERS[compiler], args.programs or corpus.PROGRAMS)
        except corpus.Failure as failure:
            sys.exit(str(failure))
        print_table(compiler, [*timings(commands, launcher, args.runs)], args.worst)


if __name__ == "__main__":
    main()
