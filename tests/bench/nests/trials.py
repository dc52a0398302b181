"""Builds random nests with and without tdopt, and compares what they print."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .generate import ARENA, ARRAYS, program

HERE = Path(__file__).resolve().parent
GCC = ["riscv64-unknown-elf-gcc", "-mabi=ilp32"]
CLANG = ["clang-22", "--target=riscv32-unknown-elf", "-mabi=ilp32", "-fno-addrsig"]
ARENAS = [
    f"-Wl,--section-start=.arena{number}={0x4000_0000 + 2 * ARENA * number:#x}"
    for number in range(len(ARRAYS))
]
TARGETS = ["cv32e40p-xpulp", "cv32e40p", "cv32e40p-xpulp", "vexriscv"]


class Failure(Exception):
    pass


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    if done.returncode or "failed its check" in done.stderr:
        printed = len(done.stdout.splitlines())
        raise Failure(
            f"{command[0]} gave {done.returncode} after {printed} lines: {done.stderr[:900]}"
        )
    return done.stdout


@dataclass
class Outcome:
    changes: Counter[str] = field(default_factory=Counter)
    problem: str = ""


def trial(tdopt: str, seed: int, count: int, folder: Path, checks: bool) -> Outcome:
    """The seed also chooses the target, the compiler and the options."""
    target, may_mix_types = TARGETS[seed % len(TARGETS)], seed % 3 == 0
    architecture = "-march=rv32im" + "c" * (seed % 5 == 0)
    compiler = [*(CLANG if seed % 7 < 2 else GCC), architecture, "-O2", "-w", f"-I{HERE}"]
    compiler += ["-fno-strict-aliasing"] * may_mix_types
    is_custom = target.endswith("xpulp")
    options = ["-O3", "--target", target, "--report-file", "report.json"]
    options += ["--hardware-loops"] * (is_custom and seed % 8 != 2) + ["--no-verify"] * (not checks)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in zip(["nests.c", "table.h"], program(seed, count, may_mix_types), strict=True):
        (folder / name).write_text(text)
    support = [*GCC, "-march=rv32im", "-O1", "-ffreestanding", "-nostdlib", "-Wl,--no-relax"]
    try:
        output_of(*support, f"-I{HERE}", "-I.", "-c", HERE / "driver.c", folder=folder)
        printed = []
        for name, launcher in ("old", []), ("new", [tdopt, "cc", *options, "--"]):
            output_of(*launcher, *compiler, "-c", "nests.c", "-o", f"{name}.o", folder=folder)
            objects = ["driver.o", f"{name}.o", "-Wl,-z,max-page-size=4096", "-Wl,-Ttext=0x10000"]
            output_of(*support, *objects, *ARENAS, "-o", name, folder=folder)
            # No emulator has the custom instructions.
            runner = (
                [tdopt, "run", "--target", target] if launcher and is_custom else ["qemu-riscv32"]
            )
            printed.append(output_of(*runner, name, folder=folder).splitlines())
    except Failure as failure:
        return Outcome(problem=str(failure))
    changes = json.loads((folder / "report.json").read_text())["changes"]
    wrong = [f"nest{at}" for at, pair in enumerate(zip(*printed, strict=True)) if len({*pair}) > 1]
    return Outcome(Counter(changes), f"other results from {', '.join(wrong)}" if wrong else "")
