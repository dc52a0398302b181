#!/usr/bin/env python3
"""Checks that real programs still work once tdopt has rewritten them.

corpus      compiles the programs of tests/bench/corpus, and some of csmith's, for each build.
            - At -O0 each file comes back byte for byte, and with --reprint assembles the same.
            - No RV32 instruction is unknown, and under 0.1% of the others.
            - At each level the program prints its checksum, no allocation fails its check, and
              under 1% of a build's instructions are untouched.
            - Unless --once is given, it still does when optimized twice, and one thread and two
              give the same bytes, as do builds with and without -g.
cases       runs tests/cases.
exceptions  runs a C++ program that throws through optimized frames.

A build is ISA-COMPILER-LEVEL, and perhaps -g, -pic or -picg: rv64gc-clang-O2-picg. The defaults are
the whole matrix, which takes hours. The packages are listed in .ci/run.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "tests/bench/corpus/corpus"
PROGRAMS = (
    "bzip2 cnn control crypto dsp ecc littlefs lua lz4 mlkem nests pcre2 sqlite zlib"
).split()
FLAGS = {"": "", "g": "-g", "pic": "-fPIC", "picg": "-g -fPIC"}
WITHOUT_DEBUG = {"g": "", "picg": "pic"}


@dataclass(frozen=True)
class Isa:
    targets: list[str]
    gnu: str
    triple: str
    flags: str = ""


RV32 = "riscv64-unknown-elf", "riscv32-unknown-elf"
ISAS = {
    "rv32im": Isa(["rv32im", "cv32e40p", "vliw4"], *RV32, "-march=rv32im -mabi=ilp32"),
    "rv32imc": Isa(["sifive-e76"], *RV32, "-march=rv32imc -mabi=ilp32"),
    "rv64gc": Isa(["sifive-u74"], "riscv64-linux-gnu", "riscv64-linux-gnu", "-march=rv64gc"),
    "aarch64": Isa(["cortex-a55"], "aarch64-linux-gnu", "aarch64-linux-gnu"),
}


@dataclass(frozen=True)
class Build:
    isa: str
    compiler: str
    level: str
    variant: str = ""

    def __str__(self) -> str:
        return f"{self.isa}-{self.compiler}-{self.level}-{self.variant}".rstrip("-")

    def driver(self, language: str = "c") -> list[str]:
        isa = ISAS[self.isa]
        gcc, clang = ("gcc", "clang-22") if language == "c" else ("g++", "clang++-22")
        if self.compiler == "gcc":
            return [f"{isa.gnu}-{gcc}", *isa.flags.split()]
        return [clang, f"--target={isa.triple}", "-Qunused-arguments", *isa.flags.split()]


def parse_build(name: str) -> Build:
    build = Build(*name.split("-"))
    if build.isa not in ISAS or build.variant not in FLAGS:
        raise ValueError(name)
    return build


MATRIX = [
    parse_build(f"{isa}-{compiler}-{kind}")
    for isa, compiler in product(ISAS, ["gcc", "clang"])
    for kind in ["O0", "O0-g", "O2", "O2-g", "Os", "Os-g", "O2-pic", "O2-picg"]
    # The RV32 programs are for bare metal.
    if "pic" not in kind or "linux" in ISAS[isa].triple
]


class Failure(Exception):
    pass


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def run(*command: object, threads: int = 2) -> subprocess.CompletedProcess[bytes]:
    words = [str(word) for word in command]
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}
    done = subprocess.run(words, capture_output=True, env=environment, timeout=1800)
    said = (done.stdout[-1000:] + done.stderr[-2000:]).decode(errors="replace")
    require(done.returncode == 0, f"{' '.join(words)} exited with {done.returncode}\n{said}")
    return done


Counts = Counter[str]
Job = tuple[str, Callable[[Path], Counts]]


@dataclass
class Checker:
    tdopt: Path
    cache: Path
    levels: list[str]
    options: list[str]
    rv32im_targets: list[str]
    is_once: bool

    def targets_of(self, isa: str) -> list[str]:
        return self.rv32im_targets if isa == "rv32im" else ISAS[isa].targets

    def opt(self, file: Path, target: str, *options: str, threads: int = 2) -> tuple[bytes, Any]:
        command = [self.tdopt, "opt", file, "--target", target, "--format", "json"]
        done = run(*command, *options, threads=threads)
        report = json.loads(done.stderr)
        bugs = [warning for warning in report["warnings"] if "please report" in warning]
        require(not bugs, f"{target} {' '.join(options)}: {bugs}")
        return done.stdout, report

    def rewrite(self, folder: Path, copy: Path, target: str, level: str) -> Counts:
        """Optimizes a program into a new folder, and counts its instructions by treatment."""
        counts = Counts()
        shutil.copytree(folder, copy)
        for file in folder.glob("*.s"):
            text, report = self.opt(file, target, f"-{level}", *self.options)
            (copy / file.name).write_bytes(text)
            for function in report["functions"]:
                counts[f"{target} -{level} {function['treatment']}"] += function["instructions"]
        return counts

    def emit(self, build: Build, program: str) -> Path:
        """The program's folder, which is missing if csmith's program runs too long."""
        folder = self.cache / str(build) / program
        if not (folder / "corpus.json").exists():
            seed = program.removeprefix("csmith-")
            what = [program] if seed == program else ["--csmith", f"{seed}:1"]
            compiler = "gcc" if build.compiler == "gcc" else "clang-22"
            how = ["--isa", build.isa, "--cc", compiler, "--opt", build.level]
            run(CORPUS, "emit", folder.parent, *what, *how, f"--flags={FLAGS[build.variant]}")
        return folder

    def check_unchanged(self, build: Build, file: Path, scratch: Path) -> Counts:
        def assembled(text: bytes) -> bytes:
            (scratch / "file.s").write_bytes(text)
            run(*build.driver(), "-c", scratch / "file.s", "-o", scratch / "file.o")
            # An unwind or line directive may move up to the instruction that it describes.
            # Clang's table of addresses that matter counts their labels among its symbols.
            sections = ["*.eh_frame", ".llvm_addrsig"]
            strip = ["--strip-debug", "--strip-unneeded", *(f"-R{name}" for name in sections)]
            return run("llvm-objcopy-22", *strip, scratch / "file.o", "-").stdout

        target = self.targets_of(build.isa)[0]
        text, report = self.opt(file, target, "-O0")
        require(text == file.read_bytes(), f"-O0 changes {file}")
        reprinted, _ = self.opt(file, target, "-O0", "--reprint")
        require(assembled(text) == assembled(reprinted), f"--reprint changes the object of {file}")
        total = report["instructions"]["before"]
        return Counts(instructions=total, unknown=report["unknown_instructions"])

    def check_program(self, build: Build, program: str, scratch: Path) -> Counts:
        folder = self.emit(build, program)
        if not folder.exists():
            return Counts(skipped=1)
        counts = Counts(programs=1)
        for file in folder.glob("*.s"):
            counts += self.check_unchanged(build, file, scratch)
        for target, level in product(self.targets_of(build.isa), self.levels):
            once, twice = (scratch / f"{target}-{level}-{times}" for times in ["once", "twice"])
            counts += self.rewrite(folder, once, target, level)
            run(CORPUS, "check", scratch, once.name)
            if self.is_once:
                continue
            for file in folder.glob("*.s"):
                alone, _ = self.opt(file, target, f"-{level}", *self.options, threads=1)
                same = alone == (once / file.name).read_bytes()
                require(same, f"threads change what {target} -{level} makes of {file}")
            self.rewrite(once, twice, target, level)
            run(CORPUS, "check", scratch, twice.name)
        return counts

    def check_debug(self, build: Build, program: str, scratch: Path) -> Counts:
        def code(folder: Path) -> bytes:
            run(CORPUS, "link", folder, "-o", scratch / "elf")
            return run("llvm-objcopy-22", "-O", "binary", "-j.text", scratch / "elf", "-").stdout

        twins = [build, replace(build, variant=WITHOUT_DEBUG[build.variant])]
        folders = [self.emit(twin, program) for twin in twins]
        if not all(map(Path.exists, folders)) or code(folders[0]) != code(folders[1]):
            return Counts({"not compared without -g, as the inputs differ": 1})
        for target, level in product(self.targets_of(build.isa), self.levels):
            copies = [scratch / f"{twin}-{target}-{level}" for twin in twins]
            for folder, copy in zip(folders, copies, strict=True):
                self.rewrite(folder, copy, target, level)
            require(code(copies[0]) == code(copies[1]), f"-g changes the {target} -{level} code")
        return Counts({"the same without -g": 1})

    def check_cases(self, target: str, level: str, _scratch: Path) -> Counts:
        command = [self.tdopt, "opt", "--target", target, f"-{level}", *self.options]
        summary = run(ROOT / "tests/cases/run", "--", *command).stdout
        return Counts(cases=int(summary.split(b"/")[0]))

    def check_exceptions(self, build: Build, scratch: Path) -> Counts:
        def printed(text: bytes) -> bytes:
            (scratch / "run.s").write_bytes(text)
            run(*build.driver("c++"), "-c", scratch / "run.s", "-o", scratch / "run.o")
            linker = ["-fuse-ld=lld-22"] if build.compiler == "clang" else []
            run(*build.driver("c++"), *linker, "-static", scratch / "run.o", "-o", scratch / "run")
            return run(f"qemu-{ISAS[build.isa].triple.split('-')[0]}", scratch / "run").stdout

        file, source = scratch / "throw.s", ROOT / "tests/programs/throw.cpp"
        flags = [f"-{build.level}", *FLAGS[build.variant].split()]
        run(*build.driver("c++"), *flags, "-S", source, "-o", file)
        counts, expected = self.check_unchanged(build, file, scratch), printed(file.read_bytes())
        for target, level in product(self.targets_of(build.isa), self.levels):
            text, _ = self.opt(file, target, f"-{level}", *self.options)
            counts["outputs that differ from the input"] += text != file.read_bytes()
            require(printed(text) == expected, f"{target} -{level} changes what it prints")
        require(counts["outputs that differ from the input"], "tdopt changed nothing")
        return counts


def groups(checker: Checker, args: argparse.Namespace) -> Iterator[tuple[str, list[Job]]]:
    """The jobs, in groups whose counts are added up. The jobs of a group may run together."""
    if "cases" in args.checks:
        # Some cases hold what cannot be padded for a core without interlocks.
        targets = [target for target in checker.targets_of("rv32im") if target != "vliw4"]
        pairs = product(targets, checker.levels)
        yield "cases", [(f"{t} -{n}", partial(checker.check_cases, t, n)) for t, n in pairs]
    for number, build in enumerate(args.builds):
        if "exceptions" in args.checks and "linux" in ISAS[build.isa].triple:
            yield f"{build} C++", [("throw", partial(checker.check_exceptions, build))]
        if "corpus" not in args.checks:
            continue
        first = args.first_seed + number * args.csmith
        random = [f"csmith-{seed}" for seed in range(first, first + args.csmith)]
        for name, programs in [(f"{build}", args.programs), (f"{build} csmith", random)]:
            yield name, [(p, partial(checker.check_program, build, p)) for p in programs]
        twin = replace(build, variant=WITHOUT_DEBUG.get(build.variant, "none"))
        if twin in args.builds and not args.once:
            jobs: list[Job] = [(p, partial(checker.check_debug, build, p)) for p in args.programs]
            yield f"{build} debug", jobs


def attempt(job: Job) -> Counts:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return job[1](Path(scratch))
        except (Failure, subprocess.TimeoutExpired) as failure:
            print(f"FAIL {job[0]}: {failure}", flush=True)
            return Counts(failures=1)


def summarize(name: str, counts: Counts) -> bool:
    """Prints a group's counts, and says whether they are within the bounds."""
    total, passed = counts["instructions"], not counts["failures"]
    passed &= counts["unknown"] <= (0 if name.startswith("rv32im-") else total / 1000)
    parts = []
    for what, count in sorted(counts.items()):
        if what.endswith(" untouched"):
            passed &= count < total / 100
        is_share = what.endswith((" whole", " block", " untouched", "unknown"))
        parts.append(f"{what}: {count / total:.2%}" if is_share else f"{what}: {count}")
    print(f"{'ok  ' if passed else 'FAIL'} {name}: {'; '.join(parts)}", flush=True)
    return passed


def main() -> int:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    checks = ["corpus", "cases", "exceptions"]
    parser.add_argument("--checks", nargs="+", choices=checks, default=checks)
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument("--builds", nargs="+", type=parse_build, default=MATRIX)
    parser.add_argument("--programs", nargs="*", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--csmith", type=int, default=5, help="how many programs for each build")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--levels", nargs="+", default=["O1", "O2", "O3", "Os"])
    parser.add_argument("--rv32im-targets", nargs="+", default=ISAS["rv32im"].targets)
    parser.add_argument("--once", action="store_true", help="in a third of the time")
    parser.add_argument("--options", default="", help="more options for tdopt opt, as one argument")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/corpus", help="of assembly")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()

    options, targets = args.options.split(), args.rv32im_targets
    checker = Checker(args.tdopt.absolute(), args.cache, args.levels, options, targets, args.once)
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = [
            summarize(name, sum(pool.map(attempt, jobs), Counts()))
            for name, jobs in groups(checker, args)
            if jobs
        ]
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
