"""Writes probes.s, which moves registers to and from the `struct registers` of runtime.c.

The judging is left to C, so that it is written once for all instruction sets.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .abi import Abi, Registers
from .spelling import spelling_of

Lines = Iterator[str]
ENTRY = "_start"


@dataclass(frozen=True)
class Probe:
    """A callee that records the registers, runs NAME_body, and then overwrites all that it may."""

    name: str
    stack_argument_bytes: int = 0
    results: int = 1
    float_results: int = 0
    # Beyond the plain convention. The body of such a probe must call no other.
    also_kept: Registers = Registers()
    kept_vectors: Registers = Registers()


# Their bodies are in runtime.c.
STANDARD = [
    Probe(name)
    for name in (
        "opaque fill next_secret marked_value tamper smash_canary bump_global note_callers"
    ).split()
]


def first(registers: Registers, count: int) -> Registers:
    return Registers(sorted(registers)[:count])


class Writer:
    def __init__(self, abi: Abi) -> None:
        self.abi = abi
        self.spell = spelling_of(abi)
        self.argument = min(abi.arguments)
        self.result = min(abi.results)
        self.general = abi.saved | abi.scratch

    def float_offset(self, register: int) -> int:
        return 32 * self.abi.word + 16 * register

    def store(self, base: int, registers: Registers, floats: Registers) -> Lines:
        # The stack pointer goes last, as AArch64 needs another register to store it.
        for register in [*sorted(registers - {base}), self.abi.stack_pointer]:
            yield self.spell.store(register, base, register * self.abi.word)
        for register in sorted(floats):
            yield self.spell.store_float(register, base, self.float_offset(register))

    def load(self, base: int, registers: Iterable[int], floats: Registers) -> Lines:
        for register in sorted(floats):
            yield self.spell.load_float(register, base, self.float_offset(register))
        for register in registers:
            yield self.spell.load(register, base, register * self.abi.word)

    def function(self, name: str, lines: Iterable[str]) -> str:
        # Nothing calls the first function.
        first_line = self.spell.start_up if name == ENTRY else self.spell.landing_pad
        body = "".join(f"\t{line}\n" for line in [first_line, *lines] if line)
        return f".globl {name}\n.type {name}, %function\n{name}:\n{body}.size {name}, . - {name}\n"

    def setjmp(self) -> Lines:
        yield from self.store(
            self.argument, self.abi.saved | {self.abi.link}, self.abi.saved_floats
        )
        yield self.spell.constant(self.result, 0)
        yield self.spell.ret

    def jump_back(self) -> Lines:
        abi = self.abi
        kept = [abi.stack_pointer, abi.link, *sorted(abi.saved)]
        yield from self.load(self.argument, kept, abi.saved_floats)
        yield self.spell.constant(self.result, 1)
        yield self.spell.ret

    def enter(self) -> Lines:
        """Calls the address in the link register's place, with every register from `before`."""
        abi = self.abi
        yield self.spell.address(abi.link, "before")
        yield from self.load(
            abi.link, [abi.stack_pointer, *sorted(self.general), abi.link], abi.floats
        )
        yield self.spell.call_link_register()
        yield ".globl entered; entered:"
        yield self.spell.address(abi.link, "after")
        yield from self.store(abi.link, self.general, abi.floats)
        yield self.spell.address(self.argument, "home")
        yield self.spell.call("jump_back")

    def take_signal(self) -> Lines:
        """Ends the handler itself, since qemu's trampoline does not follow ilp32e."""
        yield self.spell.call("on_fault")
        yield self.spell.constant(self.abi.call_number, self.spell.sigreturn)
        yield self.spell.trap

    def probe(self, probe: Probe) -> Lines:
        abi, spell, base = self.abi, self.spell, self.spell.temporary
        # The body must find the stack arguments where they are, so the return address goes aside.
        aside = f"{probe.name}.return"
        yield f".comm {aside}, 8, 8"
        yield spell.address(base, "seen")
        yield from self.store(base, self.general | {abi.link}, probe.kept_vectors)
        yield spell.address(base, aside)
        yield spell.store(abi.link, base, 0)
        yield spell.call(f"{probe.name}_body")

        yield spell.address(base, "poison")
        spoilt = abi.scratch - first(abi.results, probe.results) - {base}
        results = first(abi.float_results, probe.float_results)
        yield from self.load(base, sorted(spoilt), abi.floats - abi.saved_floats - results)
        yield from (spell.load_unsaved_part(each, base) for each in sorted(abi.saved_floats))
        yield spell.spoil_status(max(spoilt))
        for offset in range(-64, max(probe.stack_argument_bytes, abi.home_bytes), abi.word):
            yield spell.store(max(spoilt), abi.stack_pointer, offset)

        yield spell.address(base, "seen")
        yield from self.load(base, sorted(probe.also_kept), probe.kept_vectors)
        yield spell.address(base, aside)
        yield spell.load(abi.link, base, 0)
        yield spell.ret


def assembly(abi: Abi, probes: list[Probe]) -> str:
    writer = Writer(abi)
    functions: dict[str, Iterable[str]] = {
        ENTRY: [writer.spell.call("main")],
        "system_call": [writer.spell.system_call(), writer.spell.ret],
        "setjmp": writer.setjmp(),
        "save_context": writer.setjmp(),
        "jump_back": writer.jump_back(),
        "enter": writer.enter(),
        "take_signal": writer.take_signal(),
        **{probe.name: writer.probe(probe) for probe in [*STANDARD, *probes]},
    }
    texts = (writer.function(name, lines) for name, lines in functions.items())
    return "\n".join([writer.spell.header, ".text", ".balign 4", *texts])
