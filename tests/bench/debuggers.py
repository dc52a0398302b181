#!/usr/bin/env python3
"""Steps programs under gdb, built with and without `tdopt cc`, and compares their variables.

gdb steps through the first call of some functions, into their callees. The stops of the two builds
are paired in order, by function and line, so that no pair disagrees on a value.

values  the local variables and arguments that the compiler's build shows, over all its stops
kept    the share of those that tdopt's shows too; all are lost at a stop that has no pair
paired  the same over the stops that have one
stops   the share of the compiler's stops that have one
wrong   tdopt's stops, and frames of their callers, with values that the compiler's build has at no
        instruction of that line; these are listed, and the exit status is 1
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge import load_judge
from passes import passes_at

HERE = Path(__file__).resolve().parent
STEPS = HERE / "debugger/steps.py"
PROGRAMS = "bzip2 cnn control crypto dsp ecc littlefs lua lz4 mlkem nests pcre2 zlib".split()
TARGETS = {"rv32imc": ("cv32e40p", "ra"), "aarch64": ("cortex-a55", "x30")}
# The same addresses for data in both builds, wherever the code ends.
READ_ONLY_DATA = {"rv32imc": 0x80200000, "aarch64": 0x800000}
INSTRUCTIONS_PER_STEP = 20

Stop = dict[str, Any]


builder = load_judge()
corpus = builder.corpus


@dataclass
class Program:
    path: Path
    arch: str
    functions: list[tuple[int, int, str]]  # start, size and name
    inlined: Counter[str]

    def run_gdb(self, calls: list[str] | None, steps: int = 0, suspects: Any = ()) -> Any:
        sections = corpus.run("llvm-size-22", "-A", self.path).stdout
        size, start = map(int, re.findall(r"^\.text +(\d+) +(\d+)", sections, re.MULTILINE)[0])
        with tempfile.TemporaryDirectory() as temp:
            job = Path(temp, "job")
            job.write_text(json.dumps({
                "program": str(self.path), "qemu": corpus.ISAS[self.arch].qemu,
                "link_register": TARGETS[self.arch][1], "text": [start, start + size],
                "functions": self.functions, "calls": calls, "steps": steps,
                "suspects": sorted(suspects),
            }))
            command = ["gdb-multiarch", "-nx", "-batch", self.path, "-x", STEPS]
            done = corpus.run(*command, env=os.environ | {"TDOPT_JOB": str(job)})
            result = json.loads(job.read_text())
        if isinstance(result, dict):
            sys.exit(f"gdb failed on {self.path}:\n{done.stderr[-2000:]}")
        return result


def build(args: argparse.Namespace, name: str, compiler: str, level: str, folder: Path) -> Program:
    """`compiler` is such as `gcc-5`, with the version of DWARF. `level` is empty for no tdopt."""
    cc, version = compiler.split("-")
    isa, (files, own_flags) = corpus.ISAS[args.arch], args.sources[name]
    flags = [*args.flags.split(), f"-gdwarf-{version}", "-ffunction-sections", "-fdata-sections"]
    tdopt = [args.tdopt, "cc", f"-{level}", "--target", TARGETS[args.arch][0]] if level else []
    if level and args.without:
        passes = (name for name in passes_at(args.tdopt, level) if name not in args.without)
        tdopt += ["--passes", ",".join(passes)]
    cc = "gcc" if cc == "gcc" else "clang-22"
    placement = f"-Wl,--section-start=.rodata={READ_ONLY_DATA[args.arch]:#x}"
    objects = [folder / f"{file.stem}.o" for file in files]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "program.elf"
    if isa.bare:
        plan = builder.Build(isa, cc, files, own_flags, flags, tdopt)
        builder.link(plan, "QEMU", folder, placement)
    else:
        command = corpus.gcc_command(isa) if cc == "gcc" else corpus.clang_command(cc, isa)
        launcher = [*tdopt, "--"] if tdopt else []
        corpus.run(*launcher, *command, *own_flags, *flags, "-c", *files, cwd=folder)
        corpus.run(isa.gcc, "-static", placement, *objects, "-lm", "-o", path)
    if corpus.PROGRAMS[name].checksum not in corpus.run(isa.qemu, path).stdout:
        sys.exit(f"{path} prints another checksum")
    own = set(re.findall(r" [tT] (\S+)", corpus.run("llvm-nm-22", *objects).stdout))
    symbols = re.findall(r"(\w+) (\w+) [tT] (\S+)", corpus.run("llvm-nm-22", "-nS", path).stdout)
    entries = corpus.run("llvm-dwarfdump-22", "--debug-info", *objects).stdout
    inlined = re.findall(r'DW_TAG_inlined_subroutine\n(?:.+\n)*?.*abstract_origin.*"(.*)"', entries)
    functions = [(int(at, 16), int(size, 16), name) for at, size, name in symbols if name in own]
    return Program(path, args.arch, [each for each in functions if each[1]], Counter(inlined))


def agreement(first: Stop, second: Stop) -> int | None:
    """How many variables of one stop the other shows in full, unless they disagree on any."""
    count = 0
    for name, leaves in first["variables"].items():
        others = second["variables"].get(name, {})
        if any(others.get(path, value) != value for path, value in leaves.items()):
            return None
        count += leaves.keys() <= others.keys()
    return count


def pair(old: list[Stop], new: list[Stop]) -> list[tuple[int, int, int]]:
    """The places of the paired stops, and their agreement. The pairs keep the most values."""
    best: list[tuple[float, Any]] = [(0.0, None)] * (len(new) + 1)
    for i, first in enumerate(old):
        row = [best[0]]
        for j, second in enumerate(new):
            choices = [row[j], best[j + 1]]
            if all(first.get(key) == second.get(key) for key in ("function", "line", "is_caller")):
                if (count := agreement(first, second)) is not None:
                    choices.append((best[j][0] + count + 0.5, (i, j, count, best[j][1])))
            row.append(max(choices, key=lambda choice: choice[0]))
        best = row
    pairs, link = [], best[-1][1]
    while link:
        pairs.append(link[:3])
        link = link[3]
    return pairs[::-1]


def is_confirmed(stop: Stop, instructions: list[Stop]) -> bool:
    """Whether the compiler's build has these values together at some instruction of the line."""
    def is_alike(other: Stop) -> bool:
        if other["function"] != stop["function"] or other.get("is_caller") != stop.get("is_caller"):
            return False
        if "rows" in other:
            return stop["row"] in other["rows"]
        return bool(other["line"] == stop["line"])

    alike = [other for other in instructions if is_alike(other)]
    # Inlining and tail calls change which frames wait for a call.
    if stop.get("is_caller") and not alike:
        return True
    return not stop["variables"] or any(agreement(stop, other) is not None for other in alike)


def compare(args: argparse.Namespace, programs: list[Program], call: str, traces: Any) -> Any:
    """The counts for one call, and a line for each wrong stop."""
    old, new = traces
    pairs = pair(old, new)
    own = [each for each in pairs if not old[each[0]].get("is_caller")]
    stops = [stop for stop in old if not stop.get("is_caller")]
    counts = Counter({
        "stops": len(stops), "paired stops": len(own),
        "values": sum(len(stop["variables"]) for stop in stops),
        "paired values": sum(len(old[i]["variables"]) for i, _, _ in own),
        "kept": sum(count for _, _, count in own),
    })
    # Past the last pair, tdopt's build may have run further than the compiler's.
    end = len(new) if len(stops) < args.steps / 2 else max((j for _, j, _ in pairs), default=0)
    paired = {j for _, j, _ in pairs}
    suspects = [stop for j, stop in enumerate(new[:end]) if j not in paired and stop["variables"]]
    suspects = [stop for stop in suspects if not is_confirmed(stop, old)]
    for steps in (3 * args.steps, INSTRUCTIONS_PER_STEP * args.steps):
        if suspects:
            [instructions] = programs[0].run_gdb([call], steps, {s["function"] for s in suspects})
            suspects = [stop for stop in suspects if not is_confirmed(stop, instructions)]
    if args.keep:
        record = {"old": old, "new": new, "pairs": pairs}
        programs[1].path.with_name(f"{call}.json").write_text(json.dumps(record))
    return counts, [f"{programs[1].path}, in {call}: {json.dumps(stop)}" for stop in suspects]


def measure(args: argparse.Namespace, name: str, compiler: str, folder: Path) -> list[Any]:
    """For each level, the counts and the wrong stops."""
    plain, *others = (
        build(args, name, compiler, level, folder / f"{name}-{compiler}-{level or 'plain'}")
        for level in ["", *args.levels]
    )

    def is_comparable(call: str, other: Program) -> bool:
        """Its first call is the same one in both."""
        source_name = call.split(".")[0]
        names = [function[2] for function in other.functions]
        return names.count(call) == 1 and other.inlined[source_name] <= plain.inlined[source_name]

    calls = sorted(c for c in plain.run_gdb(None) if all(is_comparable(c, p) for p in others))
    count = min(args.calls, len(calls))
    calls = [calls[index * len(calls) // count] for index in range(count)]
    old = plain.run_gdb(calls, args.steps)
    results: list[tuple[Counter[str], list[str]]] = []
    for other in others:
        new = other.run_gdb(calls, args.steps * 3 // 2)
        traces = zip(calls, zip(old, new, strict=True), strict=True)
        each = [compare(args, [plain, other], call, both) for call, both in traces]
        results.append((sum((c for c, _ in each), Counter()), [w for _, ws in each for w in ws]))
    return results


def print_row(title: str, counts: Counter[str], wrong: int) -> None:
    shares = [("kept", "values"), ("kept", "paired values"), ("paired stops", "stops")]
    cells = "".join(f"{counts[part] / max(counts[whole], 1):8.1%}" for part, whole in shares)
    print(f"{title:24}{counts['values']:8}{cells}{wrong:8}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tdopt", type=os.path.abspath,
                        default=HERE / "../../target/release/tdopt")
    parser.add_argument("--programs", nargs="+", default=PROGRAMS)
    parser.add_argument("--compilers", nargs="+", default=["gcc-5", "gcc-4", "clang-5", "clang-4"],
                        help="each with its version of DWARF")
    parser.add_argument("--levels", nargs="+", default=["O2", "O3"], help="tdopt's")
    parser.add_argument("--without", nargs="+", metavar="PASS", help="passes to leave out")
    parser.add_argument("--flags", default="-O2", help="the compiler's; write it as --flags=...")
    parser.add_argument("--arch", default="rv32imc", choices=TARGETS)
    parser.add_argument("--calls", type=int, default=12, help="functions in each program")
    parser.add_argument("--steps", type=int, default=80, help="steps in each")
    parser.add_argument("--least", type=float, default=0, help="fail if a smaller share is kept")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, help="a folder for the builds and their stops")
    args = parser.parse_args()
    args.sources = {name: builder.sources_of(name) for name in args.programs}
    print(f"{'':24}" + "".join(f"{title:>8}" for title in "values kept paired stops wrong".split()))
    status = 0
    with tempfile.TemporaryDirectory() as temp, ThreadPoolExecutor(args.jobs) as pool:
        folder = (args.keep or Path(temp)).absolute()
        jobs = {(compiler, name): pool.submit(measure, args, name, compiler, folder)
                for compiler in args.compilers for name in args.programs}
        for compiler in args.compilers:
            for place, level in enumerate(args.levels):
                total: Counter[str] = Counter()
                wrong = []
                for name in args.programs:
                    counts, own = jobs[compiler, name].result()[place]
                    print_row(f"  {name}", counts, len(own))
                    total += counts
                    wrong += own
                print_row(f"{compiler} -{level}", total, len(wrong))
                sys.stderr.writelines(line + "\n" for line in wrong)
                status |= bool(wrong) or total["kept"] < args.least * total["values"]
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except corpus.Failure as failure:
        sys.exit(str(failure))
