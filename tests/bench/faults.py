#!/usr/bin/env python3
"""Runs every case of tests/faults. TDOPT names the binary.

With --lto, each object that a case compiles through tdopt is made by a partial link of bytecode.
With --profile, each case first runs with a map and under a tracing qemu. For both, this script
stands in for tdopt and qemu, so the cases stay as they are.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import variants

SCRIPT = Path(__file__).resolve()
QEMUS = ["qemu-riscv32", "qemu-riscv64", "qemu-aarch64"]
CASE_SECONDS = 120
TRACE_SECONDS = 5


def setting(name: str) -> str:
    """What the driver tells its stand-ins."""
    return os.environ[f"FAULTS_{name}"]


def as_tdopt(arguments: list[str]) -> int:
    folder, kind = Path(setting("FOLDER")), setting("PROFILE")
    if kind and arguments[0] in ("cc", "opt"):
        if (folder / "profile").exists():
            arguments[1:1] = ["--profile-use", str(folder / "profile")]
        else:
            arguments[1:1] = ["--profile-generate"]
            arguments += variants.training_flags(kind, arguments) if "--" in arguments else []
    command = [setting("TDOPT"), *arguments]
    sources = [word for word in command if word.endswith((".c", ".cc", ".cpp"))]
    if not (setting("LTO") and "-c" in command and sources):
        return subprocess.call(command)

    [source], is_clang = sources, "clang" in command[command.index("--") + 1]
    product = Path(source).with_suffix(".o").name
    if "-o" in command:
        product = command.pop(command.index("-o") + 1)
    command = [word for word in command if word not in ("-c", "-o", source)]
    command += variants.lto_flags("clang" if is_clang else "gcc", setting("LTO"))
    bytecode = str(folder / "bytecode.o")
    if status := subprocess.call([*command, "-c", source, "-o", bytecode]):
        return status
    native = ["-fuse-ld=lld", "-Qunused-arguments"] if is_clang else ["-flinker-output=nolto-rel"]
    link = [*command, *native, "-r", "-nostdlib", bytecode, "-o", product]
    done = subprocess.run(link, stderr=subprocess.PIPE, errors="replace")
    sys.stderr.write(done.stderr)
    return done.returncode or bool(variants.FALLBACK.search(done.stderr))


def as_qemu(name: str, arguments: list[str]) -> int:
    """Adds the program's profile to the others, and then runs it as the case asked."""
    folder, qemu = Path(setting("FOLDER")), shutil.which(name, path=setting("PATH")) or name
    cpu = arguments[:2] if arguments[0] == "-cpu" else []
    command = [qemu, *cpu, *variants.tracing(folder / "log"), arguments[-1]]
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=TRACE_SECONDS)
    text = variants.measured(setting("TDOPT"), Path(arguments[-1]), folder / "log")
    (folder / f"{os.getpid()}.measured").write_text(text)
    return subprocess.call([qemu, *arguments])


def passes(case: Path, variables: dict[str, str]) -> bool:
    command = ["timeout", str(CASE_SECONDS), str(case)]
    nowhere = subprocess.DEVNULL
    return not subprocess.call(command, env=os.environ | variables, stdout=nowhere, stderr=nowhere)


def run(case: Path, tdopt: str, lto: str | None, kind: str | None) -> tuple[bool, bool]:
    """Whether it passes, and whether it had a profile with any function."""
    if not lto and not kind:
        return passes(case, {"TDOPT": tdopt}), False
    with tempfile.TemporaryDirectory() as name:
        folder, profile = Path(name), ""
        for program in ["tdopt", *QEMUS]:
            (folder / program).symlink_to(SCRIPT)
        path = os.environ["PATH"]
        settings = {"FOLDER": name, "TDOPT": tdopt, "LTO": lto, "PROFILE": kind, "PATH": path}
        variables = {f"FAULTS_{key}": value or "" for key, value in settings.items()}
        variables["TDOPT"] = str(folder / "tdopt")
        if kind:
            # A case that reads its assembly may stumble on the map, or need its own level.
            passes(case, variables | {"PATH": f"{name}:{path}"})
            texts = sorted(each.read_text() for each in folder.glob("*.measured"))
            profile = variants.profile_of(kind, texts, case.parent.name)
            (folder / "profile").write_text(profile)
        return passes(case, variables), bool(variants.FUNCTION.search(profile))


def main() -> int:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    parser.add_argument("folder", nargs="?", type=Path, default=SCRIPT.parents[1] / "faults")
    parser.add_argument("--cases", nargs="+", metavar="NAME", help="only these")
    variants.add_arguments(parser)
    args = parser.parse_args()
    tdopt = shutil.which(os.environ.get("TDOPT", "tdopt"))
    if not tdopt:
        parser.error("tdopt is missing: put it on the PATH, or set TDOPT")
    named = [args.folder / name / "run" for name in args.cases or []]
    cases = [each.absolute() for each in named or sorted(args.folder.glob("*/run"))]
    if not cases or not all(case.is_file() for case in cases):
        parser.error(f"{args.folder} has no such cases")

    failed = profiled = 0
    for case in cases:
        is_passed, has_profile = run(case, os.path.abspath(tdopt), args.lto, args.profile)
        failed, profiled = failed + (not is_passed), profiled + has_profile
        if not is_passed:
            print(f"FAIL {case.parent.name}", flush=True)
    count = f", {profiled} had a profile" if args.profile else ""
    print(f"{len(cases) - failed} passed, {failed} failed{count}")
    return int(failed > 0 or (args.profile is not None and profiled == 0))


if __name__ == "__main__":
    called = Path(sys.argv[0]).name
    if called == "tdopt":
        sys.exit(as_tdopt(sys.argv[1:]))
    sys.exit(as_qemu(called, sys.argv[1:]) if called in QEMUS else main())
