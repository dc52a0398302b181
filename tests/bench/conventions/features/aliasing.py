"""Accesses of different types that overlap, in each way that C allows."""

from ..body import Body, braces
from ..program import Program

TYPES = """typedef u16 __attribute__((may_alias)) any_half;
typedef union { u32 words[4]; u16 halves[8]; } overlay;"""


def accesses(body: Body, *places: str) -> list[str]:
    """Stores and loads in any order. Each place has a `{}` for its index."""

    def access() -> str:
        index = body.dice.choice(["0", "0", "1", f"{body.variable()} & 1"])
        place = body.dice.choice(places).format(index)
        return body.dice.choice([f"{place} = {body.value()};", body.absorb(place)])

    return [access() for _ in range(body.dice.randint(4, 8))]


def by_characters(body: Body) -> list[str]:
    return accesses(body, "((u32 *)p)[{}]", "((u8 *)q)[{}]")


def by_attribute(body: Body) -> list[str]:
    return accesses(body, "((u32 *)p)[{}]", "((any_half *)q)[{}]")


def by_union(body: Body) -> list[str]:
    return accesses(body, "((overlay *)p)->words[{}]", "((overlay *)q)->halves[{}]")


def by_memcpy(body: Body) -> list[str]:
    load = braces("u16 half;", "__builtin_memcpy(&half, q, 2);", body.absorb("half"))
    store = f"__builtin_memcpy((u8 *)q + 2, &{body.variable()}, 4);"
    statements = [*accesses(body, "((u32 *)p)[{}]"), load, store]
    body.dice.shuffle(statements)
    return statements


def by_reuse(body: Body) -> list[str]:
    """A store gives allocated memory a new type, so each type reads only what it wrote."""
    statements = []
    for turn in range(body.dice.randint(2, 4)):
        name = body.dice.choice([["u32", "f32"], ["u16", "u64"]][turn % 2])
        array = f"(({name} *){'pq'[turn % 2]})"
        statements += [f"{array}[{n}] = make_{name}({body.value()});" for n in range(2)]
        # The compiler cannot tell which of the two this is, and so must load it.
        statements.append(body.absorb(f"fold_{name}({array}[{body.variable()} & 1])"))
    return statements


def pointers(program: Program) -> None:
    """Two pointers to the same memory. The same function in rest.c gives the right answer."""
    ways = [by_characters, by_attribute, by_union, by_memcpy, by_reuse, by_reuse]
    way = program.dice.choice(ways)
    body, name = program.body(is_pure=True), program.name(way.__name__)
    for _ in range(program.dice.randint(1, 2)):
        body.scatter(*way(body))
    parameters = "(void *p, void *q, u32 a, u32 b)"
    program.subject += [TYPES, body.define(f"u32 {name}{parameters}")]
    program.rest += [
        TYPES,
        f"u32 {name}{parameters};",
        body.define(f"static u32 {name}_twin{parameters}"),
        f"u32 {name}_entry(u32 a, u32 b) "
        + braces(
            f"witness = on_storage({name}, a, b) == on_storage({name}_twin, a, b);", "return 0;"
        ),
    ]
    # Not a promise: clang itself reorders the accesses to reused memory now and then.
    program.observe(f"{name}_entry", "result", 'protection("aliasing", witness);')


def scoped_arrays(program: Program) -> None:
    """Arrays of different types, to which the compiler gives the same part of the frame."""
    body = program.body()
    for name in program.dice.sample(["u8", "u16", "u32", "u64"], 3):
        array = [f"{name} array[8];", f"fill(array, sizeof array, {body.value()});"]
        body.scatter(braces(*array, *accesses(body, "array[{}]", "array[6 + ({})]")))
    program.observe(program.define("scopes", body), "shared-slot")
