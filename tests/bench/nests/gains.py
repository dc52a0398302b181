"""What each pass on nests gains on its own kernel, in cycles of the Verilog."""

import re
import subprocess
from pathlib import Path

from passes import passes_at

from .trials import GCC, HERE, Failure, output_of

BENCH = HERE.parent
KERNELS = {
    "version": "cv32e40p",
    "scalar-replacement": "cv32e40p",
    "collapse": "cv32e40p",
    "interchange": "vexriscv",
    "tile": "vexriscv",
    "fuse": "cv32e40p",
    "fission": "cv32e40p-xpulp",
    "jam": "cv32e40p",
    "vectorize": "cv32e40p-xpulp",
    "group-loads": "vexriscv",
    "pipeline-branches": "vexriscv",
    "hardware-loops": "cv32e40p-xpulp",
}
# Each would do the other's work on the kernel, so both builds leave it out.
RIVALS = {"pipeline-branches": "group-loads", "version": "unroll"}
ROUNDS = 2


def cycles(launcher: list[str], name: str, folder: Path) -> tuple[int, str]:
    """Those of the kernel's calls alone, and what the program prints."""
    counts: list[int] = []
    printed = ""
    gcc = [*GCC, "-march=rv32im", "-O2", "--specs=picolibc.specs", f"-I{BENCH}/corpus/rv32"]
    output_of(
        *gcc, "-ffreestanding", "-DBOARD_RTL", "-c", BENCH / "corpus/rv32/start.c", folder=folder
    )
    kernel = f"-DKERNEL={name.upper().replace('-', '_')}"
    output_of(*launcher, *gcc, kernel, "-c", HERE / "kernels.c", folder=folder)
    for rounds in 1, 1 + ROUNDS:
        link = [
            "-nostartfiles",
            "-T",
            f"{BENCH}/corpus/rv32/link.ld",
            f"-Wl,--defsym=rounds={rounds}",
        ]
        output_of(*gcc, *link, "start.o", "kernels.o", "-o", "program", folder=folder)
        command = [f"{BENCH}/rtl/rtl-run", KERNELS[name], "program"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        counts += map(int, re.findall(r"^cycles=(\d+)", done.stderr, re.MULTILINE))
        printed += done.stdout
    return (counts[1] - counts[0]) // ROUNDS, printed


def print_gains(tdopt: str, names: list[str], folder: Path) -> None:
    passes = passes_at(tdopt, "O3")
    print("| Pass | Core | gcc | Without it | With it | Ratio |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name in names or KERNELS:
        core = KERNELS[name]
        launcher = [
            tdopt,
            "cc",
            "-O3",
            "--target",
            core,
            *["--hardware-loops"] * core.endswith("xpulp"),
        ]
        chosen = [other for other in passes if other != RIVALS.get(name)]
        lists = [other for other in chosen if other != name], chosen
        launchers = [[], *([*launcher, "--passes", ",".join(each), "--"] for each in lists)]
        (plain, without, whole), printed = zip(
            *(cycles(each, name, folder) for each in launchers), strict=True
        )
        if len({*printed}) > 1:
            raise Failure(f"the kernel of {name} gives other results")
        figures = f"{plain:,} | {without:,} | {whole:,} | {whole / without:.2f}"
        print(f"| `{name}` | `{core}` | {figures} |", flush=True)
