"""Arguments and results that do not fit in the registers."""

from dataclasses import replace
from functools import partial

from ..abi import Has, Registers
from ..body import Body, braces
from ..config import Config
from ..passing import passing
from ..probes import Probe
from ..program import Program
from ..signature import (
    F64,
    FLOATS,
    INTEGERS,
    LARGE,
    PAIR,
    STRUCTS,
    U32,
    U64,
    Signature,
    random_signature,
)

BASE_PCS = '__attribute__((pcs("aapcs")))'


def probe_of(program: Program, signature: Signature, name: str) -> Probe:
    abi = program.abi
    if signature.attribute == BASE_PCS:
        abi = replace(abi, float_arguments=Registers())
    return Probe(name, *passing(signature, abi))


def hashed(inputs: list[str]) -> str:
    terms = (f"{each} * {2 * n + 1}" for n, each in enumerate(inputs))
    return f"record({' + '.join(terms) or 0})"


def define_inside(program: Program, signature: Signature, prefix: str) -> str:
    name, body = program.name("callee"), program.body(signature.inputs())
    ending = f"return {signature.result.make(body.result())};"
    program.subject.append(body.define(f"{prefix} {signature.head(name)}", ending))
    return name


def define_outside(program: Program, signature: Signature) -> str:
    name = program.name("outside")
    program.subject.append(f"{signature.head(name)};")
    result = signature.result.make(hashed(signature.inputs()))
    program.define_probe(probe_of(program, signature, name), signature.head(f"{name}_body"), result)
    return name


def define_forwarder(program: Program, signature: Signature, callee: str) -> str:
    """A tail call, which the compiler may make by rewriting its own stack arguments."""
    name, types = program.name("forward"), signature.parameters
    sources = ([n for n, other in enumerate(types) if other is each] for each in types)
    arguments = ", ".join(f"p{program.dice.choice(alike)}" for alike in sources)
    body = braces(f"return {callee}({arguments});")
    program.subject.append(f"{program.linkage()} {signature.head(name)} {body}")
    return name


def observe_from_outside(program: Program, kind: str, signature: Signature, callee: str) -> None:
    body, name = program.body(is_pure=True, variables=3), program.name("outside_caller")
    body.add(signature.call(callee, body))
    program.rest += [f"{signature.head(callee)};", body.define(f"u32 {name}(u32 a, u32 b)")]
    program.observe(name, kind)


def observe(program: Program, kind: str, signature: Signature) -> None:
    roll = program.dice.random()
    if roll < 0.4:
        name = define_outside(program, signature)
    elif roll < 0.75:
        name = define_inside(program, signature, "NOINLINE")
        observe_from_outside(program, kind, signature, name)
    else:
        prefix = program.dice.choice(["static NOINLINE", "static", "__attribute__((weak))"])
        name = define_inside(program, signature, prefix)
    if program.chance(0.2):
        name = define_forwarder(program, signature, name)
    if program.chance(0.15):
        pointer = program.name("pointer")
        program.subject.append(f"__typeof__({name}) *{pointer} = {name};")
        name = pointer
    program.observe_calls(kind, partial(signature.call, name))


def many(program: Program) -> None:
    types = program.dice.choice([[U32], INTEGERS, INTEGERS + FLOATS * 2, INTEGERS + FLOATS * 12])
    signature = random_signature(program.dice, types, program.dice.randint(7, 16))
    observe(program, "stack-argument", signature)


def structs(program: Program) -> None:
    signature = random_signature(program.dice, [*STRUCTS, U32, F64], program.dice.randint(1, 8))
    observe(program, "struct-argument", signature)


def has_base_pcs(config: Config) -> bool:
    return config.offers(Has.BASE_PCS)


def base_pcs(program: Program) -> None:
    types = [U32, *FLOATS * 3, *(each for each in STRUCTS if each.floats)]
    signature = random_signature(program.dice, types, program.dice.randint(1, 7))
    observe(program, "base-pcs", replace(signature, attribute=BASE_PCS))


def addressed(program: Program) -> None:
    """Parameters whose address escapes. They live in a home area, or by the stacked ones."""
    dice, name = program.dice, program.name("addressing")
    types = [U32, U32, U64, PAIR, LARGE]
    signature = Signature(U32, dice.choices(types, k=dice.randint(1, 6)), set())
    body = program.body(signature.inputs())
    for n, each in dice.choices([*enumerate(signature.parameters)], k=2):
        body.scatter(f"fill(&p{n}, {dice.randint(1, each.size)}, {body.value()});")
        body.add(body.absorb(each.fold(f"p{n}")))
    program.subject.append(body.define(f"NOINLINE {signature.head(name)}"))
    observe_from_outside(program, "parameter-address", signature, name)
    program.observe_calls("parameter-address", partial(signature.call, name))


def varargs(program: Program) -> None:
    dice, name = program.dice, program.name("variadic")
    named = dice.choice([1, 1, 2, 3, 7, 9])
    # The first argument says how many times this group of types follows the named ones.
    group = dice.choices([U32, U32, U64, F64, PAIR], k=dice.randint(1, 3))
    parameters = ", ".join(f"u32 p{n}" for n in range(named))
    is_inside = program.chance(0.6)
    body = program.body([f"p{n}" for n in range(named)], is_pure=not is_inside)
    reads = (body.absorb(each.fold(f"__builtin_va_arg(list, {each.name})")) for each in group)
    body.add("__builtin_va_list list;", f"__builtin_va_start(list, p{named - 1});")
    body.add(f"while (p0--) {braces(*reads)}", "__builtin_va_end(list);")
    if is_inside:
        program.subject.append(body.define(f"{program.linkage()} u32 {name}({parameters}, ...)"))
    else:
        program.subject.append(f"u32 {name}({parameters}, ...);")
        program.rest.append(body.define(f"u32 {name}_body({parameters}, ...)"))
        program.probes.append(probe_of(program, Signature(U32, [U32] * named, set()), name))

    def call(caller: Body) -> str:
        times = dice.randint(0, 4)
        types = [U32] * (named - 1) + group * times
        arguments = [f"{times}", *(each.make(caller.value()) for each in types)]
        return caller.absorb(f"{name}({', '.join(arguments)})")

    program.observe_calls("varargs", call)
