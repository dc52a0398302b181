#!/usr/bin/env python3
"""Measures what the instructions of `tdopt propose` save, against what it predicts.

Each program is built for rv32im through `tdopt cc -O3`, and profiled by `tdopt run` with another
seed. Its proposals are included unedited in a copy of the core's description, in a package from
`tdopt new`. It is then built and run again. Fails if a checksum is wrong, but not if an aim is
missed. Needs `cargo build --release` and the packages in .ci/run.
"""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from judge import load_judge
from records import ROOT

PROGRAMS = ["crypto", "mlkem", "cnn", "zlib"]
CYCLES_AIM, CONFIRMED_AIM, SECONDS_AIM = 0.82, 0.8, 30
JUDGE = load_judge()


@dataclass
class Trial:
    name: str
    build: Any
    folder: Path

    def link(self, tdopt: str, target: str, *options: str, seed: tuple[str, ...] = ()) -> Path:
        launcher = [tdopt, "cc", "-O3", "--target", target, *options]
        build = replace(self.build, flags=[*self.build.flags, *seed], tdopt=launcher)
        return Path(JUDGE.link(build, "QEMU", self.folder))

    def cycles(self, tdopt: str, target: str) -> int:
        done = JUDGE.corpus.run(tdopt, "run", self.link(tdopt, target), "--target", target)
        if JUDGE.corpus.PROGRAMS[self.name].checksum not in done.stdout:
            raise JUDGE.corpus.Failure(f"{self.name} printed {done.stdout!r} on {target}")
        return int(re.findall(r"^cycles=(\d+)", done.stderr, re.MULTILINE)[0])

    def propose(self, tdopt: str, target: str, limits: list[str], records: Path) -> dict[str, Any]:
        """The report, with the CPU time that it took as `seconds`."""
        saved, profile = self.folder / "saved", self.folder / "profile"
        options = ["--profile-generate", "--save-assembly", str(saved)]
        elf = self.link(tdopt, target, *options, seed=(JUDGE.TRAINING,))
        JUDGE.corpus.run(tdopt, "run", elf, "--target", target, "--profile", profile)
        start = cpu_seconds()
        command = [tdopt, "propose", saved, "--target", target, "--profile-use", profile]
        done = JUDGE.corpus.run(*command, *limits, "--format", "json", "-o", records)
        return {**json.loads(done.stdout), "seconds": cpu_seconds() - start}

    def selected(self, tdopt: str, target: str) -> set[str]:
        """The proposed instructions in the code, by the comments beside their encodings."""
        compiler = [*JUDGE.corpus.gcc_command(self.build.isa), *self.build.own_flags]
        command = [tdopt, "cc", "-O3", "--target", target, "--", *compiler, *self.build.flags]
        JUDGE.corpus.run(*command, "-S", *self.build.files, cwd=self.folder)
        texts = (path.read_text() for path in self.folder.glob("*.s"))
        return {name for text in texts for name in re.findall(r"# (proposed\d+)\s", text)}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rebuild(package: Path) -> str:
    """The program of the package. Its engine stays compiled from one run to the next."""
    shutil.copy(ROOT / "Cargo.lock", package)
    products = ROOT / "target/proposals"
    JUDGE.corpus.run("cargo", "build", "--quiet", "--target-dir", products, cwd=package)
    return str(products / "debug" / package.name)


def measure(args: argparse.Namespace, scratch: Path) -> None:
    package, trials, reports = scratch / "extended", [], []
    JUDGE.corpus.run(args.tdopt, "new", package, "--like", args.target, "--checkout", ROOT)
    core = (package / "targets/extended.td").read_text()
    (package / "targets/new").mkdir()
    for name in args.programs:
        isa = JUDGE.corpus.ISAS["rv32im"]
        build = JUDGE.Build(isa, "gcc", *JUDGE.sources_of(name), ["-O2"], [])
        trials.append(Trial(name, build, scratch / name))
        trials[-1].folder.mkdir()
        records = package / f"targets/new/{name}.td"
        reports.append(trials[-1].propose(args.tdopt, args.target, args.limits, records))
        (package / f"targets/with-{name}.td").write_text(f'{core}\ninclude "new/{name}.td"\n')
    extended, ratios = rebuild(package), []

    print(f"{'program':10}{'cycles':>8}{'predicted':>11}{'saved':>10}{'confirmed':>11}", end="")
    print(f"{'selected':>10}{'gates':>8}{'CPU s':>7}")
    for trial, report in zip(trials, reports, strict=True):
        target = f"with-{trial.name}"
        before, after = trial.cycles(args.tdopt, args.target), trial.cycles(extended, target)
        predicted, proposals = report["cycles_saved"], report["proposals"]
        selected = f"{len(trial.selected(extended, target))} of {len(proposals)}"
        ratios.append(after / before)
        print(
            f"{trial.name:10}{after / before:8.3f}{predicted:11}{before - after:10}"
            f"{(before - after) / max(predicted, 1):11.2f}{selected:>10}"
            f"{sum(each['gates'] for each in proposals):8}{report['seconds']:7.1f}",
            flush=True,
        )
    print(f"{'geomean':10}{geometric_mean(ratios):8.3f}")
    print(f"{'aim':10}{CYCLES_AIM:8.3f}{CONFIRMED_AIM:32.2f}{'all':>10}{SECONDS_AIM:15.1f}")


def main() -> None:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    add = parser.add_argument
    tdopt = os.environ.get("TDOPT", str(ROOT / "target/release/tdopt"))
    add("--tdopt", default=tdopt, help="default: $TDOPT, or else the release build")
    add("--target", default="cv32e40p", help="the core to extend (default: cv32e40p)")
    add("--programs", nargs="+", choices=JUDGE.corpus.PROGRAMS, default=PROGRAMS)
    add("--limits", type=shlex.split, default=[], help="as in --limits='--memory none'")
    args = parser.parse_args()
    if not (found := shutil.which(args.tdopt)):
        parser.error(f"{args.tdopt} is missing: run `cargo build --release`, or give --tdopt")
    args.tdopt = str(Path(found).absolute())
    try:
        with tempfile.TemporaryDirectory() as scratch:
            measure(args, Path(scratch))
    except JUDGE.corpus.Failure as failure:
        sys.exit(str(failure))


if __name__ == "__main__":
    main()
