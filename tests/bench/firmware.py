#!/usr/bin/env python3
"""Builds the corpus through `tdopt cc` with the options that firmware uses, and runs it under qemu.

For each build it prints the share of instructions with the whole treatment, that of changed
functions which were proved, and the commonest reasons for a lesser treatment. It fails if a
checksum is wrong, or if a function fails its check. Zcmp needs qemu 8.1 or later; name it with
--qemu-riscv32.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from judge import load_judge
from scores import ROOT, print_cells, print_heading

FIRMWARE = "-ffunction-sections -fdata-sections"


@dataclass(frozen=True)
class Build:
    compiler: str
    flags: str
    level: str = "-O2"
    architecture: str = "-march=rv32imc -mabi=ilp32"
    isa: str = "rv32imc"
    target: str = "cv32e40p"


ZCMP = "-march=rv32imc_zcb_zcmp -mabi=ilp32"
ZCMP_CPU = "rv32,c=false,zca=true,zcb=true,zcmp=true"
PROTECTED = Build("gcc", "-O2 -mbranch-protection=standard", "-O2", "", "aarch64", "cortex-a55")
BUILDS = {
    "save-restore": Build("gcc", "-Os -msave-restore", "-Os"),
    "save-restore-clang": Build("clang", "-Os -msave-restore", "-Os"),
    "zcmp": Build("clang", "-Os", "-Os", ZCMP),
    "zcmp-O2": Build("clang", "-O2", "-O2", ZCMP),
    "frame-pointer": Build("gcc", "-O2 -fno-omit-frame-pointer"),
    "frame-pointer-clang": Build("clang", "-O2 -fno-omit-frame-pointer"),
    "canary": Build("gcc", "-O2 -fstack-protector-strong"),
    "canary-clang": Build("clang", "-O2 -fstack-protector-strong"),
    "ilp32e": Build("gcc", "-O2", "-O2", "-march=rv32emac -mabi=ilp32e"),
    "branch-protection": PROTECTED,
    "branch-protection-clang": replace(PROTECTED, compiler="clang"),
    "hardened": replace(
        PROTECTED, flags=f"{PROTECTED.flags} -fstack-protector-strong -fstack-clash-protection"
    ),
}

# The corpus's start-up code has neither.
CANARY = """unsigned long __stack_chk_guard = 0x5eed1e55;
void __stack_chk_fail(void) { __builtin_trap(); }
"""


JUDGE = load_judge()
CORPUS = JUDGE.corpus


def run(args: argparse.Namespace, build: Build, isa: Any, folder: Path) -> str:
    """Links the assembly in a folder, and gives what the program prints."""
    flags, linking, qemu = build.architecture.split(), ["-lm"], isa.qemu
    if isa.bare:
        # gcc chooses the libraries, and knows no Zcmp.
        is_zcmp = build.architecture == ZCMP
        isa = replace(isa, flags=Build.architecture) if is_zcmp else isa
        start = (JUDGE.RV32 / "start.c").read_text() + CANARY
        # With 16 registers, qemu takes the number of a system call in t0.
        start = start.replace('"a7"', '"t0"') if "ilp32e" in build.architecture else start
        (folder / "start.c").write_text(start)
        options = ["-O2", "-ffreestanding", "-DBOARD_QEMU", f"-I{JUDGE.RV32}", "-S", "start.c"]
        CORPUS.run(*CORPUS.gcc_command(isa), *options, cwd=folder)
        linking = ["-nostartfiles", "-T", JUDGE.RV32 / "link.ld"]
        qemu = args.qemu_riscv32 + (f" -cpu {ZCMP_CPU}" if is_zcmp else "")
    inputs: list[str | Path] = [*sorted(folder.glob("*.s"))]
    if build.compiler != "gcc":
        clang = CORPUS.clang_command("clang-22", CORPUS.ISAS[build.isa])
        CORPUS.run(*clang, *flags, "-Qunused-arguments", "-c", *inputs, cwd=folder)
        lld = CORPUS.run("clang-22", "-print-prog-name=ld.lld").stdout.strip()
        (folder / "ld.lld").symlink_to(lld)
        inputs = [f"-B{folder}/", "-fuse-ld=lld", *sorted(folder.glob("*.o"))]
    linker = [*CORPUS.gcc_command(isa), "-static", "-Wl,--gc-sections"]
    CORPUS.run(*linker, *inputs, *linking, "-o", "program", cwd=folder)
    return str(CORPUS.run(*qemu.split(), "./program", cwd=folder, timeout=600).stdout)


def reports(args: argparse.Namespace, build: Build, program: tuple[str, Any]) -> list[Any]:
    """Builds and runs a program, and gives the report of each function."""
    name, (files, own_flags) = program
    isa = replace(CORPUS.ISAS[build.isa], flags=build.architecture)
    is_gcc = build.compiler == "gcc"
    compiler = CORPUS.gcc_command(isa) if is_gcc else CORPUS.clang_command("clang-22", isa)
    flags = [*own_flags, *f"{build.flags} {FIRMWARE} {args.flags}".split()]
    functions = []
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            report = Path(folder, f"{file.stem}.json")
            launcher = [args.tdopt, "cc", args.level or build.level, "--target", build.target]
            launcher += ["--report-file", report, "--"]
            CORPUS.run(*launcher, *compiler, *flags, "-S", file, cwd=folder)
            said = json.loads(report.read_text())
            if bugs := [each for each in said["warnings"] if "please report" in each.lower()]:
                raise CORPUS.Failure(f"{file}: {bugs[0]}")
            functions += [{**each, "program": name} for each in said["functions"]]
        printed = run(args, build, isa, Path(folder))
    if CORPUS.PROGRAMS[name].checksum not in printed:
        raise CORPUS.Failure(f"{name} printed {printed!r}")
    return functions


def summarize(name: str, functions: list[Any], is_verbose: bool) -> None:
    total = sum(each["instructions"] for each in functions)
    reasons: Counter[str] = Counter()
    for each in functions:
        if each["treatment"] != "whole":
            reasons[each["reason"]] += each["instructions"]
            if is_verbose:
                print(each["program"], each["name"], each["instructions"], each["reason"])
    verdicts = Counter(each["verdict"] for each in functions if each.get("verdict"))
    shares = (f"{reason} ({count / total:.1%})" for reason, count in reasons.most_common(2))
    whole, proved = 1 - reasons.total() / total, verdicts["proved"] / max(verdicts.total(), 1)
    print_cells(name, f"{whole:.1%}", f"{proved:.1%}", "; ".join(shares))


def main() -> int:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    programs = [name for name in CORPUS.PROGRAMS if name != "sqlite"]
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=list(BUILDS))
    parser.add_argument("--programs", nargs="+", choices=CORPUS.PROGRAMS, default=programs)
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument("--level", help="tdopt's, in place of each build's own: --level=-O3")
    parser.add_argument("--flags", default="", help="more for the compiler: --flags=-g")
    parser.add_argument("--qemu-riscv32", default="qemu-riscv32")
    parser.add_argument("--verbose", action="store_true", help="list each lesser treatment")
    args = parser.parse_args()
    args.tdopt = args.tdopt.resolve()
    sources = [(name, JUDGE.sources_of(name)) for name in args.programs]
    print_heading("build", "whole", "proved", "commonest reasons")
    status = 0
    for name in args.builds:
        try:
            with ThreadPoolExecutor(2) as pool:
                each = list(pool.map(partial(reports, args, BUILDS[name]), sources))
            summarize(name, [function for own in each for function in own], args.verbose)
        except CORPUS.Failure as failure:
            print(f"{name}: {failure}", flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
