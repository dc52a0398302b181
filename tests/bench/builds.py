#!/usr/bin/env python3
"""Builds zlib through `tdopt cc` with its own build files, and runs its tests under qemu.

For RV64 and AArch64: `configure` and `make -j2` with gcc, then CMake with clang behind ccache.
Takes an archive of zlib's source, such as the one that `apt-get source zlib` fetches. Needs
`cargo build --release`, the cross gcc, clang-22, cmake, ccache and qemu-user.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Build:
    """A fresh copy of the source, and the commands that run in it."""

    def __init__(self, archive: Path, folder: Path, machine: str) -> None:
        self.folder = folder
        self.machine = machine
        self.triple = f"{machine}-linux-gnu"
        self.environment = os.environ | {
            "QEMU_LD_PREFIX": f"/usr/{self.triple}",
            "CCACHE_DIR": str(folder / "cache"),
        }
        self.run("tar", "-xf", str(archive), "--strip-components=1")

    def run(self, *command: str, **variables: str) -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode != 0 or "tdopt:" in done.stdout:
            sys.exit(f"{shlex.join(command)}\n{done.stdout}")
        return done.stdout

    def code(self, path: str) -> bytes:
        self.run(f"{self.triple}-objcopy", "-Obinary", "-j.text", path, "code.bin")
        return (self.folder / "code.bin").read_bytes()

    def expect_change(self, path: str, *compiler: str) -> None:
        """Fails if an object holds just what the compiler alone makes."""
        self.run(*compiler, "-c", "deflate.c", "-o", "alone.o")
        if self.code(path) == self.code("alone.o"):
            sys.exit(f"{path} was not optimized")


def with_make(build: Build, launcher: list[str]) -> None:
    gcc = f"{build.triple}-gcc"
    build.run("./configure", CC=shlex.join([*launcher, gcc]), CHOST=build.triple, CFLAGS="-O2")
    build.run("make", "-j2")
    said = build.run("make", "test", f"QEMU_RUN=qemu-{build.machine}")
    if "zlib test OK" not in said or "zlib shared test OK" not in said:
        sys.exit(said)
    build.expect_change("deflate.o", gcc, "-O2", "-D_LARGEFILE64_SOURCE=1", "-DHAVE_HIDDEN")


def with_cmake(build: Build, launcher: list[str]) -> None:
    settings = {
        "SYSTEM_NAME": "Linux",
        "C_COMPILER": "clang-22",
        "C_COMPILER_TARGET": build.triple,
        "C_FLAGS": "-O2",
        "C_COMPILER_LAUNCHER": ";".join([*launcher, "ccache"]),
    }
    # Debian's archive lacks this Windows file, which CMake lists everywhere and reads only there.
    resources = build.folder / "win32/zlib1.rc"
    resources.parent.mkdir(exist_ok=True)
    resources.touch()
    build.run("cmake", "-B", "build", *(f"-DCMAKE_{k}={v}" for k, v in settings.items()))
    build.run("cmake", "--build", "build", "-j2", "--target", "example")
    build.run(f"qemu-{build.machine}", "build/example")
    clang = ["clang-22", f"--target={build.triple}", "-O2", "-fPIC", "-Ibuild"]
    build.expect_change("build/CMakeFiles/zlib.dir/deflate.o", *clang, "-D_LARGEFILE64_SOURCE=1")
    if "Building" in build.run("cmake", "--build", "build", "--target", "example"):
        sys.exit("a second build was not idle")
    (build.folder / "inffast.h").touch()
    if "inffast.o" not in build.run("cmake", "--build", "build", "--target", "example"):
        sys.exit("a changed header rebuilt nothing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--tdopt", type=Path, default=ROOT / "target/release/tdopt")
    parser.add_argument("--options", default="", help="for tdopt cc, as in --options=-O3")
    args = parser.parse_args()

    launcher = [str(args.tdopt.resolve()), "cc", *shlex.split(args.options), "--"]
    systems: dict[str, Callable[[Build, list[str]], None]] = {
        "make and gcc": with_make,
        "CMake, ccache and clang": with_cmake,
    }
    for machine in ["riscv64", "aarch64"]:
        for name, system in systems.items():
            with tempfile.TemporaryDirectory() as folder:
                system(Build(args.archive.resolve(), Path(folder), machine), launcher)
            print(f"{machine}, {name}: built, and the tests pass", flush=True)


if __name__ == "__main__":
    main()
