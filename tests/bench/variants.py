"""What the drivers of the safety tests share to build with `-flto`, and with profiles."""

import argparse
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from random import Random

LTO_FLAGS = {
    "gcc": {"full": ["-flto"], "thin": ["-flto", "-flto-partition=max"]},
    "clang": {"full": ["-flto"], "thin": ["-flto=thin"]},
}
# A link that falls back on the compiler's code would pass every other check.
FALLBACK = re.compile(r"^.*is not optimized: .*(failed:|lld's|its cache).*$", re.M)
TRACED_ADDRESS = re.compile(rb"^Trace [^/]*/([0-9a-f]+)/", re.M)
FUNCTION = re.compile(r"^function (\S+) (\d+) \d+ (.*)$", re.M)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lto",
        choices=["full", "thin"],
        help="make the code at link time; for gcc, thin is a partition for each function",
    )
    parser.add_argument(
        "--profile",
        choices=["right", "wrong", "stale"],
        help="use a profile of the same build, random counts, or one of another compiler level",
    )


def lto_flags(compiler: str, lto: str | None) -> list[str]:
    return LTO_FLAGS[compiler][lto] if lto else []


def training_flags(kind: str, command: list[str]) -> list[str]:
    """The options that follow a compiler's command in the build that is traced."""
    levels = [word for word in command if word.startswith("-O")]
    return [] if kind != "stale" else ["-O2" if levels[-1:] == ["-Os"] else "-Os"]


def tracing(log: Path) -> list[str]:
    """The options with which qemu logs each instruction."""
    return ["-singlestep", "-d", "exec,nochain", "-D", str(log)]


def measured(tdopt: str, program: Path, log: Path) -> str:
    """The profile of that log, which it removes. It is empty if no code with a map ran."""
    trace = b"\n".join(TRACED_ADDRESS.findall(log.read_bytes()))
    log.unlink()
    command = [tdopt, "profile", str(program), "-", "-o", "-"]
    done = subprocess.run(command, input=trace, capture_output=True)
    if done.returncode and not re.search(rb"has no map|that tdopt mapped", done.stderr):
        raise ValueError(done.stderr.decode(errors="replace"))
    return done.stdout.decode()


def profile_of(kind: str, texts: Iterable[str], seed: object) -> str:
    """One profile with the functions of them all."""
    body = "".join(line for text in texts for line in text.splitlines(keepends=True)[1:-1])
    if kind == "wrong":
        dice = Random(str(seed))
        body = "".join(invented(dice, *each) for each in FUNCTION.findall(body))
    return f"tdopt-profile 1\n{body}end {len(FUNCTION.findall(body))}\n"


def invented(dice: Random, shape: str, instructions: str, name: str) -> str:
    """Counts that no run could give, also for blocks that the function does not have."""

    def count() -> int:
        return dice.choice([0, 1, dice.randrange(100), dice.randrange(10**6), 10**12])

    lines = [f"function {shape} {instructions} {dice.choice([0, *[10**12] * 3])} {name}"]
    for block in range(int(instructions)):
        runs = count()
        taken = dice.choice([0, runs, dice.randint(0, runs), count()])
        lines += dice.sample([f"block {block} {runs}", f"branch {block} {runs} {taken}", ""], 2)
    return "".join(f"{line}\n" for line in lines if line)
