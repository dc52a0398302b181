"""Arithmetic that the compiler leaves to libgcc, whose routines may have their own conventions."""

from ..body import Body, braces
from ..program import Program


def wide_division(body: Body) -> str:
    """The Arm routines return the quotient and the remainder together."""
    name = body.dice.choice(["u32", "int", "u64", "long long"])
    # The divisor is positive in each of these types.
    return braces(
        f"{name} x = make_u64({body.value()}), y = {body.value()} >> 1 | 1;",
        body.absorb("fold_u64(x / y)"),
        body.absorb("fold_u64(x % y)"),
    )


def wide_bits(body: Body) -> str:
    x, y = f"make_u64({body.value()})", f"make_u64({body.value()})"
    forms = [
        f"{x} {body.dice.choice(['<<', '>>'])} ({body.value()} & 63)",
        f"{x} * {y}",
        f"__builtin_{body.dice.choice(['clzll', 'ctzll', 'popcountll'])}({x} | 256)",
        f"__builtin_bswap64({x})",
    ]
    return body.absorb(f"fold_u64({body.dice.choice(forms)})")


def real(body: Body) -> str:
    """One operation at a time, so that none is fused."""
    name = body.dice.choice(["f32", "f64"])
    x, y = f"make_{name}({body.value()})", f"make_{name}({body.value()})"
    forms = [
        f"fold_{name}({x} {body.dice.choice('+-*/')} {y})",
        f"({x} {body.dice.choice(['<', '<=', '=='])} {y})",
        f"(u32)({x} * 1024)",
        f"fold_{name}({body.value()})",
    ]
    return body.absorb(body.dice.choice(forms))


def routines(program: Program) -> None:
    writers = program.dice.choices([wide_division, wide_bits, real], k=3)
    body = program.body(calls=writers)
    for write in writers:
        body.scatter(write(body))
    program.observe(program.define("computing", body), "library-call")
