"""Builds one seed's program with and without tdopt, runs both, and says how they differ."""

import json
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

import variants

from . import observations
from .config import LEVELS, Config
from .observations import Difference, Observation
from .probes import ENTRY
from .program import Program
from .toolchain import SUPPORT, Folder, ToolFailure, driver, support_flags

# The word alone, since "debug" is innocent.
COMPLAINT = re.compile(r"^.*(failed its check|\bbugs?\b|please report).*$", re.I | re.M)
WHOLE = "whole"
REPORT = "report.json"


@dataclass
class Outcome:
    differences: list[Difference] = field(default_factory=list)
    # The kinds that the reference gave something to compare with.
    observed: set[str] = field(default_factory=set)
    is_changed: bool = False
    # It was to have a profile, but no code with a map ran.
    lacks_profile: bool = False
    # The instructions that went through `tdopt cc`: WHOLE, or the reason for a lesser treatment.
    treated: Counter[str] = field(default_factory=Counter)


class Trial:
    def __init__(self, program: Program, path: Path, runtime: list[Path]) -> None:
        self.program, self.config, self.folder = program, program.config, Folder(path)
        self.driver = driver(program.abi, program.config.compiler)
        for name, text in program.files().items():
            (path / name).write_text(text)
        # Copies, so that a folder that is kept can be built again.
        *objects, libgcc = runtime
        for file in [*SUPPORT.glob("*.h"), *objects]:
            shutil.copy(file, path)
        self.others = ["probes.o", "rest.o", *(file.name for file in objects), str(libgcc)]

    def compiler(self, config: Config) -> list[str]:
        flags = [*config.flags, *self.program.compiler_flags, *config.lto_flags]
        return [*self.driver, "-w", f"-{config.level}", *flags]

    def build_reference(self) -> None:
        abi, tool = self.config.abi, self.folder.tool
        tool(*driver(abi, "gcc"), "-c", "probes.s")
        # The same compiler, since the two disagree on corners of ilp32e.
        tool(*self.driver, "-w", "-O0", *support_flags(abi), "-c", "rest.c")
        tool(*self.compiler(self.config), "-c", "subject.c", "-o", "reference.o")
        self.link("reference", self.compiler(self.config))

    def link(self, name: str, compiler: list[str]) -> str:
        """What the link said. It is the compiler's only if it has code to make."""
        flags = [f"--entry={ENTRY}", *self.program.linker_flags]
        files = [f"{name}.o", *self.others, "-o", name]
        if not self.config.lto:
            return self.folder.tool("ld.lld-22", "--threads=1", *flags, *files).stderr
        # GNU ld would relax to a global pointer, which the support code does not set.
        linker = "-Wl,--no-relax" if self.config.is_gcc else "-fuse-ld=lld"
        flags = [linker, "-nostdlib", "-static", *(f"-Wl,{flag}" for flag in flags)]
        return self.folder.tool(*compiler, *flags, *files).stderr

    def build_with_tdopt(
        self, tdopt: Path, name: str, options: list[str], compiler: list[str]
    ) -> list[Difference]:
        config, tool = self.config, self.folder.tool
        command = [str(tdopt), config.route, *config.tdopt_options, *options]
        launched = [*command, "--", *compiler]
        if config.route == "cc":
            said = tool(*launched, "-c", "subject.c", "-o", f"{name}.o").stderr
        else:
            tool(*compiler, "-S", "subject.c", "-o", "reference.s")
            said = tool(*command, "reference.s", "-o", f"{name}.s").stderr
            tool(*self.driver, "-c", f"{name}.s")
        said += self.link(name, launched)
        found = [*COMPLAINT.finditer(said), *variants.FALLBACK.finditer(said)]
        return [Difference("tdopt-warning", each[0][:300]) for each in found]

    def treatments(self) -> Counter[str]:
        """A file that tdopt passes over has no report, and so adds nothing."""
        report, treated = self.folder.path / REPORT, Counter[str]()
        for each in json.loads(report.read_text())["functions"] if report.exists() else []:
            treated[each.get("reason", each["treatment"])] += each["instructions"]
        return treated

    def train(self, tdopt: Path, kind: str) -> bool:
        """Writes the file `profile`, and says whether it has any function."""
        path, compiler = self.folder.path, self.compiler(self.config)
        compiler += variants.training_flags(kind, compiler)
        self.build_with_tdopt(tdopt, "mapped", ["--profile-generate"], compiler)
        self.folder.execute(self.config.abi, "mapped", *variants.tracing(path / "log"))
        try:
            text = variants.measured(str(tdopt), path / "mapped", path / "log")
        except ValueError as error:
            raise ToolFailure(f"tdopt profile failed: {error}") from None
        (path / "profile").write_text(variants.profile_of(kind, [text], self.program.dice.random()))
        return bool(text)

    def build_at_another_level(self, dice: Random) -> None:
        others = [each for each in ["O0", *LEVELS] if each != self.config.level]
        level = self.config.level if self.program.depends_on_level else dice.choice(others)
        compiler = self.compiler(replace(self.config, level=level))
        self.folder.tool(*compiler, "-c", "subject.c", "-o", "tested.o")
        self.link("tested", compiler)

    def observe(self, name: str) -> tuple[list[Observation], bool]:
        # Without these, the two programs are the same bytes unless their code differs.
        unwanted = ["--strip-all", "--remove-section=.note.gnu.build-id"]
        self.folder.tool("llvm-objcopy-22", *unwanted, name, f"{name}.bare")
        printed, ended_well = self.folder.execute(self.config.abi, name)
        (self.folder.path / f"{name}.out").write_text(printed)
        symbols = self.folder.tool("llvm-objdump-22", "-t", name).stdout
        return observations.read(printed, symbols), ended_well

    def reference(self) -> list[Observation]:
        self.build_reference()
        seen, ended_well = self.observe("reference")
        if not ended_well:
            raise ToolFailure("the reference died or hung")
        if broken := next(observations.broken_promises(seen), None):
            raise ToolFailure(f"the reference fails {broken.kind} in {broken.feature}")
        return seen

    def run(self, tdopt: Path | None, profile: str | None) -> Outcome:
        """With no tdopt, another level of the compiler takes its place."""
        try:
            expected = self.reference()
        except ToolFailure as failure:
            return Outcome([Difference("bad-reference", str(failure))])
        outcome = Outcome()
        try:
            if tdopt:
                outcome.lacks_profile = profile is not None and not self.train(tdopt, profile)
                options = ["--profile-use", "profile"] if profile else []
                # Each partition of a thin link would overwrite the report of the last.
                if self.config.route == "cc" and self.config.lto != "thin":
                    options += ["--report-file", REPORT]
                compiler = self.compiler(self.config)
                outcome.differences += self.build_with_tdopt(tdopt, "tested", options, compiler)
                outcome.treated = self.treatments()
            else:
                self.build_at_another_level(self.program.dice)
                # Another level may well leave a secret where this one did not.
                expected = [replace(e, seen="") if e.sort == "protection" else e for e in expected]
            got, _ = self.observe("tested")
        except ToolFailure as failure:
            return Outcome([Difference("build-failure", str(failure))])
        outcome.differences += observations.compare(expected, got)
        outcome.observed = {each.kind for each in expected if each.counts}
        before, after = (self.folder.path / f"{name}.bare" for name in ["reference", "tested"])
        outcome.is_changed = before.read_bytes() != after.read_bytes()
        return outcome
