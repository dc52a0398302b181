"""The commands that compile, link and run a program."""

import shlex
import subprocess
from pathlib import Path
from threading import Lock

from .abi import Abi, mask

SUPPORT = Path(__file__).resolve().parent / "support"
TOOL_SECONDS = 120
RUN_SECONDS = 10


class ToolFailure(Exception):
    pass


class Folder:
    """Runs commands in a folder, and lists them in its file `commands`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def note(self, command: list[str]) -> None:
        with open(self.path / "commands", "a") as log:
            print(shlex.join(command), file=log)

    def tool(self, *command: str) -> subprocess.CompletedProcess[str]:
        self.note([*command])
        try:
            done = subprocess.run(
                command,
                cwd=self.path,
                capture_output=True,
                errors="replace",
                timeout=TOOL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ToolFailure(f"{command[0]} ran for over {TOOL_SECONDS} s") from None
        if done.returncode:
            raise ToolFailure(f"{command[0]} exited with {done.returncode}: {done.stderr[:600]}")
        return done

    def execute(self, abi: Abi, program: str, *options: str) -> tuple[str, bool]:
        """What the program printed, and whether it ended well."""
        command = [*abi.qemu.split(), *options, program]
        self.note(command)
        try:
            done = subprocess.run(command, cwd=self.path, capture_output=True, timeout=RUN_SECONDS)
        except subprocess.TimeoutExpired as timeout:
            return (timeout.stdout or b"").decode(errors="replace"), False
        return done.stdout.decode(errors="replace"), done.returncode == 0


def driver(abi: Abi, compiler: str) -> list[str]:
    start = [abi.gcc] if compiler == "gcc" else ["clang-22", f"--target={abi.triple}"]
    return [*start, *abi.flags.split()]


def support_flags(abi: Abi) -> list[str]:
    """For the C that tdopt never sees."""
    return ["-ffreestanding", "-fno-strict-aliasing", *abi.support_flags.split()]


def macros(abi: Abi) -> list[str]:
    values = {
        "LINK": abi.link,
        "STACK_POINTER": abi.stack_pointer,
        "FRAME_POINTER": abi.frame_pointer,
        "FRAME_RECORD": abi.frame_record,
        "ARGUMENT": min(abi.arguments),
        "RESULT": min(abi.results),
        "GLOBAL": abi.global_register,
        "GLOBAL_NAME": f'"{abi.register(abi.global_register)}"',
        "SAVED": mask(abi.saved),
        "SCRATCH": mask(abi.scratch),
        "RESERVED": mask(abi.reserved),
        "SAVED_FLOATS": mask(abi.saved_floats),
        "FLOAT_BYTES": abi.float_bytes,
        "STACK_ALIGNMENT": abi.stack_alignment,
        "HOME_BYTES": abi.home_bytes,
        "SMALL_DATA_POINTER": abi.small_data_pointer,
        "CALLEE_ADDRESS": abi.callee_address,
    }
    return [f"-D{name}={value}" for name, value in values.items() if value is not None]


class Runtimes:
    """The support code of each ABI, compiled when a seed first needs it."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, Lock()
        self.built: dict[Abi, list[Path]] = {}

    def objects(self, abi: Abi) -> list[Path]:
        with self.lock:
            if abi not in self.built:
                self.built[abi] = self.build(abi)
            return self.built[abi]

    def build(self, abi: Abi) -> list[Path]:
        folder, sources = Folder(self.path / abi.name), sorted(SUPPORT.glob("*.c"))
        folder.path.mkdir(exist_ok=True)
        fixed = f"-ffixed-{abi.register(abi.global_register)}"
        flags = ["-O1", fixed, *support_flags(abi), *macros(abi)]
        folder.tool(*driver(abi, "gcc"), *flags, "-c", *map(str, sources))
        multilib = (abi.multilib or abi.flags).split()
        asked = folder.tool(abi.gcc, *multilib, "-print-libgcc-file-name")
        return [*(folder.path / f"{each.stem}.o" for each in sources), Path(asked.stdout.strip())]
