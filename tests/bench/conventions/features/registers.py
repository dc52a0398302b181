"""Registers that are reserved, or that a call treats in its own way."""

from ..abi import Has, mask, span
from ..body import Body, braces
from ..config import Config
from ..probes import Probe
from ..program import Program, call_of

MOST = span(9, 15)
VECTORS = span(8, 23)
GLOBAL_LEFT = 'value("global-register", global_register_value());'


def can_reserve(config: Config) -> bool:
    # The library's routines that restore registers for -msave-restore do not spare one.
    return config.offers(Has.FIXED_REGISTERS) and not config.has("-msave-restore")


def reserve(program: Program) -> str:
    program.has_global_register = True
    program.depends_on_level = program.config.offers(Has.LOOSE_GLOBALS)
    return program.abi.register(program.abi.global_register)


def has_fixed_registers(config: Config) -> bool:
    # Nothing in the text shows that the register is taken.
    return can_reserve(config) and config.has_facts


def fixed_register(program: Program) -> None:
    """A register that only the callees use, as a platform's base for its data would be."""
    program.compiler_flags.append(f"-ffixed-{reserve(program)}")
    body = program.body(variables=program.dice.choice([3, 9, 14, 20]))
    body.scatter(body.absorb(f"bump_global({body.value()})"))
    program.observe(program.define("sparing", body), "fixed-register", GLOBAL_LEFT)


def has_global_registers(config: Config) -> bool:
    # gcc refuses one at link time.
    if config.is_gcc and config.lto:
        return False
    return can_reserve(config) and config.offers(Has.REGISTER_VARIABLES)


def global_register(program: Program) -> None:
    config, register = program.config, reserve(program)
    program.subject.insert(0, f'register word counter __asm__("{register}");')
    if not config.is_gcc or program.chance(0.5):
        program.compiler_flags.append(f"-ffixed-{register}")

    bump = "bump_global(b)"
    if config.has_facts and program.chance(0.5):
        # Nothing in this one's text shows that the register is taken.
        between = program.body(variables=program.dice.choice([3, 14, 20]))
        between.scatter(between.absorb(f"bump_global({between.value()})"))
        bump = f"{program.define('between', between, program.linkage())}(a, b)"
    body = program.body()
    if program.chance(0.5):
        body.add(f"counter = {body.value()};")
    body.add("word earlier = counter;")
    body.scatter(body.absorb(bump), body.absorb("(u32)(counter - earlier)"))
    if program.chance(0.5):
        body.scatter(f"counter += {body.value()};")
    body.add(body.absorb("(u32)counter"))
    program.observe(program.define("counting", body), "global-register", GLOBAL_LEFT)


def declare_probe(program: Program, attribute: str, probe: Probe) -> None:
    program.subject.append(f"{attribute} u32 {probe.name}(u32, u32);")
    program.define_probe(probe, f"u32 {probe.name}_body(u32 a, u32 b)", "record(a) + b")


def has_preserve_most(config: Config) -> bool:
    return config.offers(Has.PRESERVE_ATTRIBUTES)


def preserve_most(program: Program) -> None:
    attribute = "__attribute__((preserve_most))"
    # A callee that happens to save nothing shows no sign of the attribute.
    if program.config.has_facts and program.chance(0.6):
        name = program.define("preserving", program.body(), f"NOINLINE {attribute}")
        kept = f'protection("preserve-most", kept_registers({mask(MOST)}));'
        program.observe(name, "result", kept)
    else:
        name = program.name("preserving")
        declare_probe(program, attribute, Probe(name, also_kept=MOST))
    program.observe_calls("preserve-most", call_of(name))


def has_preserve_none(config: Config) -> bool:
    return has_preserve_most(config) and config.has_facts


def preserve_none(program: Program) -> None:
    """Its arguments come in registers that are otherwise callee-saved."""
    prefix = f"{program.linkage()} __attribute__((preserve_none))"
    name = program.define("unpreserving", program.body(), prefix)
    program.observe_calls("preserve-none", call_of(name))


def has_vector_pcs(config: Config) -> bool:
    return config.offers(Has.VECTOR_PCS)


def vector_loop(program: Program, body: Body) -> list[str]:
    """Arithmetic on many vectors at once. They hold small integers, so it is exact."""
    dice, array, count = program.dice, program.name("vectors"), program.dice.randint(4, 10)
    rows = ", ".join(f"{{{n % 7}, {n % 5}, {n % 3}, 1}}" for n in range(4 * count))
    program.subject.append(f"f32 __attribute__((vector_size(16))) {array}[80] = {{{rows}}};")

    def term() -> str:
        return f"(w{dice.randrange(count)} {dice.choice('+-*')} w{dice.randrange(count)})"

    loads = (f"__auto_type w{n} = {array}[i * {count} + {n}];" for n in range(count))
    stores = (f"{array}[40 + i * 5 + {n}] = {term()} * {term()} + {term()};" for n in range(5))
    return [
        f"for (u32 i = 0; i <= (a & 3); i++) {braces(*loads, *stores)}",
        body.absorb(f"(u32)(int){array}[40 + b % 5][a & 3]"),
    ]


def vector_pcs(program: Program) -> None:
    attribute = "__attribute__((aarch64_vector_pcs))"
    if program.chance(0.6):
        body = program.body(calls=None if program.chance(0.3) else [])
        body.add(*vector_loop(program, body))
        name = program.define("vectorial", body, f"NOINLINE {attribute}")
        program.observe(name, "result", f'protection("vector-pcs", kept_vectors({mask(VECTORS)}));')
    else:
        name = program.name("vectorial")
        declare_probe(program, attribute, Probe(name, kept_vectors=VECTORS))
    program.observe_calls("vector-pcs", call_of(name), floats=14)
