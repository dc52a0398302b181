"""Runs inside gdb for `debuggers.py`: steps through first calls, and notes what is shown.

The file that TDOPT_JOB names holds the job, and then its result.
"""

import bisect
import itertools
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gdb  # type: ignore[import-untyped]

JOB_FILE = Path(os.environ["TDOPT_JOB"])
JOB = json.loads(JOB_FILE.read_text())
MOST_LEAVES = 6  # of an array or a structure
POISON = b"\xa5"
POISONED_BYTES = 1024  # at each step
POISONED_AT_FIRST = 1 << 15
STACK_BYTES = 1 << 19

Variables = dict[str, dict[str, str]]


def command(text: str) -> None:
    gdb.execute(text, to_string=True)


def register(name: str) -> int:
    value = gdb.newest_frame().read_register(name)
    return int(value) & ((1 << 8 * int(value.type.sizeof)) - 1)


def function_at(pc: int) -> str | None:
    """The function of the program's own files that holds an address."""
    functions = JOB["functions"]
    start, size, name = functions[bisect.bisect(functions, [pc + 1]) - 1]
    return str(name) if start <= pc < start + size else None


@contextmanager
def running() -> Iterator[None]:
    socket = JOB_FILE.with_suffix(".socket")
    socket.unlink(missing_ok=True)
    quiet = subprocess.DEVNULL
    with subprocess.Popen([JOB["qemu"], "-g", socket, JOB["program"]], stdout=quiet,
                          stderr=quiet) as qemu:
        try:
            while qemu.poll() is None and not gdb.selected_inferior().pid:
                time.sleep(0.005)
                with suppress(gdb.error):
                    command(f"target remote {socket}")
            yield
        finally:
            command("delete")
            with suppress(gdb.error):
                command("kill")
            qemu.kill()


def leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        first, last = kind.range()
        for index in range(first, min(last + 1, first + MOST_LEAVES)):
            yield from leaves(value[index], f"{path}[{index}]")
    elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        # The other members of a union may reach into bytes that were never written.
        for field in kind.fields()[:1 if kind.code == gdb.TYPE_CODE_UNION else None]:
            yield from leaves(value[field], f"{path}.{field.name}")
    else:
        yield path, value


def spell(value: Any, stack: int) -> str | None:
    """A scalar in a form that does not depend on where code and frames lie."""
    if value.is_optimized_out:
        return None
    size = int(value.type.sizeof)
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_COMPLEX):
        return str(value)
    bits = int(value) & ((1 << 8 * size) - 1)
    if bits.to_bytes(size, "little") == POISON * size:
        return None
    if abs(bits - stack) < STACK_BYTES:
        return "in the stack"
    is_pointer = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
    return "in the code" if is_pointer and JOB["text"][0] <= bits < JOB["text"][1] else hex(bits)


def read(frame: Any, block: Any, stack: int, is_caller: bool = False) -> Variables:
    """The variables of one function that are shown, from a block outwards."""
    variables: Variables = {}
    while block is not None:
        for symbol in block:
            if not (symbol.is_variable or symbol.is_argument):
                continue
            if symbol.addr_class == gdb.SYMBOL_LOC_STATIC:
                continue
            shown = {}
            with suppress(gdb.error):
                value = symbol.value(frame)
                # An older frame was not poisoned, and may hold anything where it was never written.
                if is_caller and value.address and 0 <= int(value.address) - stack < STACK_BYTES:
                    continue
                for path, leaf in itertools.islice(leaves(value, ""), MOST_LEAVES):
                    with suppress(gdb.error):
                        if text := spell(leaf, stack):
                            shown[path] = text
            if shown:
                variables.setdefault(f"{symbol.name}:{symbol.line}", shown)
        block = None if block.function else block.superblock
    return variables


def look(frame: Any, stack: int, is_caller: bool = False) -> dict[str, Any]:
    block = None
    with suppress(RuntimeError):  # a routine that was cut out of other functions has none
        block = frame.block()
    return {
        "function": frame.name(),
        "line": frame.find_sal().line,
        "pc": frame.pc(),
        "row": gdb.find_pc_line(frame.pc()).line,
        "variables": read(frame, block, stack, is_caller),
    }


def look_at_caller(stack: int) -> list[dict[str, Any]]:
    """The nearest frame that waits for a call, if it is one of the program's own."""
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    frame = frame.older()
    is_own = frame and frame.type() != gdb.TAILCALL_FRAME and function_at(frame.pc())
    return [look(frame, stack, True) | {"row": 0, "is_caller": True}] if is_own else []


def look_at_instruction(stack: int) -> Iterator[dict[str, Any]]:
    """Each inlined function at the pc, with each line that has a row there."""
    frame, sal = gdb.newest_frame(), gdb.find_pc_line(register("pc"))
    table = sal.symtab.linetable() if sal.symtab else []
    block = gdb.block_for_pc(register("pc"))
    rows = [sal.line, *(row.line for row in table if row.pc == sal.pc)]
    while block is not None and not block.is_static:
        outer = block
        while not outer.function:
            outer = outer.superblock
        if outer.function.name in JOB["suspects"]:
            variables = read(frame, block, stack)
            yield {"function": outer.function.name, "rows": rows, "variables": variables}
        block = outer.superblock


class Return(gdb.Breakpoint):  # type: ignore[misc]
    def __init__(self) -> None:
        self.stack, self.is_done = register("sp"), False
        super().__init__(f"*{register(JOB['link_register'])}", internal=True)

    def stop(self) -> bool:
        self.is_done = register("sp") >= self.stack
        return self.is_done


def poison(size: int) -> None:
    """Makes the free stack, and so what is never written, look the same in both builds."""
    gdb.selected_inferior().write_memory(register("sp") - size, POISON * size)


def trace(address: int) -> list[dict[str, Any]]:
    """What is shown at each step of the first call of a function."""
    stops: list[dict[str, Any]] = []
    with running():
        command(f"tbreak *{address}")
        command("continue")
        end, previous, poisoned = Return(), None, 0
        poison(POISONED_AT_FIRST)
        for _ in range(JOB["steps"]):
            pc, sp = register("pc"), register("sp")
            function = function_at(pc)
            if (function, sp) != (previous, poisoned) or function is None or not JOB["suspects"]:
                poison(POISONED_BYTES)
            if function is None:
                command("finish")
            else:
                if JOB["suspects"]:
                    stops += look_at_instruction(end.stack)
                else:
                    stops.append(look(gdb.newest_frame(), end.stack))
                if function != previous:
                    stops += look_at_caller(end.stack)
                command("stepi" if JOB["suspects"] else "step")
            previous, poisoned = function, sp
            if end.is_done or not gdb.selected_inferior().pid:
                break
        end.delete()
    return stops


def called() -> list[str]:
    names = []
    with running():
        for start, _, _ in JOB["functions"]:
            command(f"tbreak *{start}")
        command("continue")
        while gdb.selected_inferior().pid:
            names.append(function_at(register("pc")))
            command("continue")
    return [name for name in names if name]


def main() -> None:
    for setting in ("confirm off", "pagination off", "breakpoint always-inserted on",
                    "trust-readonly-sections on", "print frame-info short-location",
                    "print frame-arguments none", "suppress-cli-notifications on"):
        command("set " + setting)
    starts = {name: start for start, _, name in JOB["functions"]}
    if JOB["calls"] is None:
        JOB_FILE.write_text(json.dumps(called()))
    else:
        JOB_FILE.write_text(json.dumps([trace(starts[name]) for name in JOB["calls"]]))


main()
