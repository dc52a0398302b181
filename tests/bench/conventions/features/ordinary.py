"""The functions that every program has."""

from ..program import Program, call_of, call_opaque

PREFIXES = [
    "",
    "static",
    "NOINLINE",
    "static NOINLINE",
    "static NOINLINE",
    "__attribute__((weak))",
    "static NOINLINE __attribute__((cold))",
    'NOINLINE __attribute__((visibility("hidden")))',
    'NOINLINE __attribute__((section("fast_code")))',
]


def helpers(program: Program) -> None:
    """Callees in the same file, whose bodies tempt an optimizer to rely on them."""
    for _ in range(program.dice.randint(0, 2)):
        calls = [call_opaque] if program.chance(0.3) else []
        body = program.body(calls=calls, variables=program.dice.randint(1, 4))
        name = program.define("helper", body, program.dice.choice(PREFIXES))
        program.plain_calls.append(call_of(name))


def mixture(program: Program) -> None:
    """One function in which the callees of all the features meet."""
    body = program.body()
    calls = [*program.special_calls, *program.plain_calls]
    for call in program.dice.sample(calls, min(3, len(calls))):
        body.scatter(call(body))
    program.observe(program.define("mixture", body), "mixed-calls")
