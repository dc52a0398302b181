"""Functions of the file under test that the linker replaces, or may put far away."""

from ..abi import Has
from ..config import Config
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


def has_long_calls(config: Config) -> bool:
    return config.offers(Has.LONG_CALLS)


def long_call(program: Program) -> None:
    """The callee's address goes through a register, which a tail call must find room for."""
    name = program.name("distant")
    program.subject.append(f"__attribute__((long_call)) u32 {name}(u32, u32);")
    program.define_probe(Probe(name), f"u32 {name}_body(u32 a, u32 b)", "record(a) ^ b")
    body = program.body(calls=[call_of(name)])
    ending = f"return {name}({body.result()}, b);"
    caller = program.define("reaching", body, program.linkage(), ending)
    program.observe_calls("long-call", call_of(caller))


def weak(program: Program) -> None:
    body = program.body(calls=[], variables=program.dice.randint(1, 2))
    name = program.define("overridden", body, "__attribute__((weak))")
    program.define_probe(Probe(name), f"u32 {name}_body(u32 a, u32 b)", "table[a & 15] = record(b)")
    program.observe_calls("weak-callee", call_of(name))
