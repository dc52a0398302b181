"""Builds one seed's program with and without tdopt, runs both, and says how they differ."""

import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from . import observations
from .config import LEVELS, Config
from .observations import Difference, Observation
from .program import Program
from .toolchain import SUPPORT, Folder, ToolFailure, driver, support_flags

# The word alone, since "debug" is innocent.
COMPLAINT = re.compile(r"^.*(failed its check|\bbugs?\b|please report).*$", re.I | re.M)


@dataclass
class Outcome:
    differences: list[Difference] = field(default_factory=list)
    # The kinds that the reference gave something to compare with.
    observed: set[str] = field(default_factory=set)
    is_changed: bool = False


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
        flags = [*config.flags, *self.program.compiler_flags]
        return [*self.driver, "-w", f"-{config.level}", *flags]

    def build_reference(self) -> None:
        abi, tool = self.config.abi, self.folder.tool
        tool(*driver(abi, "gcc"), "-c", "probes.s")
        # The same compiler, since the two disagree on corners of ilp32e.
        tool(*self.driver, "-w", "-O0", *support_flags(abi), "-c", "rest.c")
        tool(*self.compiler(self.config), "-c", "subject.c", "-o", "reference.o")

    def build_with_tdopt(self, tdopt: Path) -> list[Difference]:
        config, tool, compiler = self.config, self.folder.tool, self.compiler(self.config)
        command = [str(tdopt), config.route, *config.tdopt_options]
        if config.route == "cc":
            said = tool(*command, "--", *compiler, "-c", "subject.c", "-o", "tested.o").stderr
        else:
            tool(*compiler, "-S", "subject.c", "-o", "reference.s")
            said = tool(*command, "reference.s", "-o", "tested.s").stderr
            tool(*self.driver, "-c", "tested.s")
        return [Difference("tdopt-warning", each[0][:300]) for each in COMPLAINT.finditer(said)]

    def build_at_another_level(self, dice: Random) -> None:
        others = [each for each in ["O0", *LEVELS] if each != self.config.level]
        level = self.config.level if self.program.depends_on_level else dice.choice(others)
        compiler = self.compiler(replace(self.config, level=level))
        self.folder.tool(*compiler, "-c", "subject.c", "-o", "tested.o")

    def observe(self, name: str) -> tuple[list[Observation], bool]:
        # With no symbols, the two programs are the same bytes unless their code differs.
        flags = ["--strip-all", f"-Map={name}.map", "--threads=1", *self.program.linker_flags]
        self.folder.tool("ld.lld-22", *flags, f"{name}.o", *self.others, "-o", name)
        printed, ended_well = self.folder.execute(self.config.abi, name)
        (self.folder.path / f"{name}.out").write_text(printed)
        link_map = (self.folder.path / f"{name}.map").read_text()
        return observations.read(printed, link_map), ended_well

    def reference(self) -> list[Observation]:
        self.build_reference()
        seen, ended_well = self.observe("reference")
        if not ended_well:
            raise ToolFailure("the reference died or hung")
        if broken := next(observations.broken_promises(seen), None):
            raise ToolFailure(f"the reference fails {broken.kind} in {broken.feature}")
        return seen

    def run(self, tdopt: Path | None) -> Outcome:
        """With no tdopt, another level of the compiler takes its place."""
        try:
            expected = self.reference()
        except ToolFailure as failure:
            return Outcome([Difference("bad-reference", str(failure))])
        outcome = Outcome()
        try:
            if tdopt:
                outcome.differences += self.build_with_tdopt(tdopt)
            else:
                self.build_at_another_level(self.program.dice)
                # Another level may well leave a secret where this one did not.
                expected = [replace(e, seen="") if e.sort == "protection" else e for e in expected]
            got, _ = self.observe("tested")
        except ToolFailure as failure:
            return Outcome([Difference("build-failure", str(failure))])
        outcome.differences += observations.compare(expected, got)
        outcome.observed = {each.kind for each in expected if each.counts}
        before, after = ((self.folder.path / n).read_bytes() for n in ["reference", "tested"])
        outcome.is_changed = before != after
        return outcome
