"""Functions of the file under test that the linker replaces."""

from ..probes import Probe
from ..program import Program, call_of


def wrap(program: Program) -> None:
    # Without `noipa`, gcc itself relies on the registers that the body spares.
    prefix = "__attribute__((noipa))" if program.config.is_gcc else "NOINLINE"
    body = program.body(calls=[], variables=program.dice.randint(2, 3))
    name = program.define("wrapped", body, prefix)
    program.linker_flags.append(f"--wrap={name}")
    program.rest.append(f"u32 __real_{name}(u32, u32);")
    # The wrapper has no side effect, since the compiler may have found that the function has none.
    head = f"u32 __wrap_{name}_body(u32 a, u32 b)"
    program.define_probe(Probe(f"__wrap_{name}"), head, f"__real_{name}(a, b) ^ 256")
    program.observe_calls("wrapped-callee", call_of(name))


def weak(program: Program) -> None:
    body = program.body(calls=[], variables=program.dice.randint(1, 2))
    name = program.define("overridden", body, "__attribute__((weak))")
    program.define_probe(Probe(name), f"u32 {name}_body(u32 a, u32 b)", "table[a & 15] = record(b)")
    program.observe_calls("weak-callee", call_of(name))
