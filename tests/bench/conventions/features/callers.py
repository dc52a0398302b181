"""Callees that look at who called them. The runner turns each address into a function's name."""

from ..abi import Has
from ..config import Config
from ..program import Program

SECTION = '__attribute__((section("fast_code")))'


def define_caller(program: Program, callee: str, prefix: str) -> str:
    """A function that calls once, and has work left afterwards."""
    body = program.body()
    body.add(body.absorb(callee))
    section = SECTION if program.chance(0.2) else ""
    return program.define("link", body, f"{prefix} {section}", f"return ({body.result()}) * 3;")


def define_tail_caller(program: Program) -> str:
    """A function that ends with a call which must not become a jump."""
    if program.config.has("-fno-optimize-sibling-calls"):
        attribute = ""
    elif program.config.is_gcc:
        attribute = '__attribute__((optimize("no-optimize-sibling-calls")))'
    else:
        attribute = "__attribute__((disable_tail_calls))"
    body = program.body(is_pure=program.chance(0.7), variables=2)
    ending = f"return note_callers({body.result()});"
    return program.define("asking", body, f"{program.linkage()} {attribute}", ending)


def define_looker(program: Program) -> str:
    """A function under test that reads its own return address."""
    body = program.body()
    body.add("witness = (word)__builtin_return_address(0);")
    return program.define("looking", body, program.linkage())


def return_address(program: Program) -> None:
    roll, address = program.dice.random(), "callers[0]"
    if roll < 0.5:
        site = define_tail_caller(program)
    elif roll < 0.75:
        site = define_caller(program, "note_callers(a)", program.linkage())
    else:
        site = define_caller(program, f"{define_looker(program)}(a, b)", program.linkage())
        address = "witness"
    entry = define_caller(program, f"{site}(a, b)", "")
    program.observe(entry, "result", f'place("return-address", {address});')


def has_frame_chain(config: Config) -> bool:
    if not config.offers(Has.FRAME_RECORDS) or config.has("-fomit-frame-pointer"):
        return False
    return config.offers(Has.FRAME_POINTER_BY_DEFAULT) or config.has("-fno-omit-frame-pointer")


def frame_chain(program: Program) -> None:
    call, depth = "note_callers(a)", program.dice.randint(0, 2)
    for _ in range(depth):
        call = f"{define_caller(program, call, program.linkage())}(a, b)"
    places = (f'place("frame-chain", callers[{n}]);' for n in range(1, depth + 2))
    program.observe(define_caller(program, call, ""), "result", *places)
