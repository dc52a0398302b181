"""`asm` statements among ordinary code. Each declares all that it does."""

from collections.abc import Callable
from functools import partial

from ..abi import Abi
from ..body import Body, braces
from ..config import Config
from ..program import Program, call_of

CLOSE = 57


def has_facts(config: Config) -> bool:
    return config.has_facts


def asm(lines: list[str], outputs: str = "", inputs: str = "", clobbers: str = "") -> str:
    text = "\\n\\t".join(lines)
    return f'__asm__ volatile("{text}" : {outputs} : {inputs} : {clobbers});'


def set_to(abi: Abi, register: str, number: int) -> str:
    return f"{'li' if abi.is_riscv else 'mov'} {register}, {number}"


def load(abi: Abi, to: int, place: str) -> str:
    return f"lw %{to}, {place}" if abi.is_riscv else f"ldr %w{to}, {place}"


def store(abi: Abi, value: int, place: str) -> str:
    return f"sw %{value}, {place}" if abi.is_riscv else f"str %w{value}, {place}"


def word(body: Body) -> str:
    return f"(word){body.value()}"


def with_result(body: Body, *statements: str) -> str:
    return braces("word out;", *statements, body.absorb("(u32)out"))


def pure(_abi: Abi, body: Body) -> str:
    statement = asm(["sub %0, %1, %2"], '"=r"(out)', f'"r"({word(body)}), "r"({word(body)})')
    return with_result(body, statement.replace(" volatile", ""))


def early_clobber(_abi: Abi, body: Body) -> str:
    lines = ["add %0, %2, %2", "sub %1, %0, %3", "add %0, %1, %2"]
    inputs = f'"r"({word(body)}), "r"({word(body)})'
    statement = asm(lines, '"=&r"(out), "=&r"(other)', inputs)
    return with_result(body, "word other;", statement, body.absorb("(u32)other"))


def tied(_abi: Abi, body: Body) -> str:
    statement = asm(["sub %0, %1, %0"], '"+r"(out)', f'"r"({word(body)})')
    return with_result(body, f"out = {word(body)};", statement)


def clobbering(abi: Abi, body: Body) -> str:
    # clang's base pointers, and the registers that a platform or an option may have taken.
    taken = {abi.frame_pointer, abi.global_register, *((9,) if abi.is_riscv else (18, 19))}
    free = sorted((abi.scratch | abi.saved | {abi.link}) - taken)
    names = [f"x{n}" for n in body.dice.sample(free, body.dice.randint(1, len(free) - 4))]
    lines = [line for name in names for line in [set_to(abi, name, 77), f"add %0, %0, {name}"]]
    statement = asm(lines, '"+r"(out)', "", ", ".join(f'"{name}"' for name in names))
    return with_result(body, f"out = {word(body)};", statement)


def register_variables(abi: Abi, body: Body) -> str:
    first, second = (f"x{n}" for n in body.dice.sample(sorted(abi.arguments), 2))
    return braces(
        f"word x = {word(body)}, y = {word(body)};",
        f'register word first __asm__("{first}") = x, second __asm__("{second}") = y;',
        asm([f"sub {first}, {first}, {second}"], '"+r"(first)', '"r"(second)'),
        "x = first;",
        body.absorb("(u32)x"),
    )


def system_call(abi: Abi, body: Body) -> str:
    """It closes a file that is not open."""
    if abi.is_embedded:
        return tied(abi, body)
    number, trap = ("x17", "ecall") if abi.is_riscv else ("x8", "svc #0")
    return with_result(
        body,
        f"out = 5000 + ({word(body)} & 255);",
        f'register word file __asm__("x{min(abi.arguments)}") = out;',
        f'register word number __asm__("{number}") = {CLOSE};',
        asm([trap], '"+r"(file)', '"r"(number)', '"memory"'),
        "out = file;",
    )


def memory_operand(abi: Abi, body: Body) -> str:
    place, before, after = body.dice.choice(
        [
            (f"table[{body.value(0)} & 15]", [], []),
            ("table[5]", [], []),
            ("local", [f"u32 local = {body.value()};"], [body.absorb("local")]),
        ]
    )
    lines = [load(abi, 0, "%1"), "add %0, %0, %2", store(abi, 0, "%1")]
    statement = asm(lines, f'"=&r"(out), "+m"({place})', f'"r"({word(body)})')
    return with_result(body, *before, statement, *after)


def through_pointer(abi: Abi, body: Body) -> str:
    """The accesses around it are plain, and only its clobber holds them."""
    is_local, index = body.dice.random() < 0.5, body.dice.randrange(4)
    array = "own" if is_local else "table"
    address = "0(%1)" if abi.is_riscv else "[%1]"
    lines = [load(abi, 0, address), store(abi, 2, address)]
    return with_result(
        body,
        *([f"u32 own[4] = {{{', '.join(body.value() for _ in range(4))}}};"] if is_local else []),
        f"{array}[{index}] += {body.value()};",
        asm(lines, '"=&r"(out)', f'"r"({array} + {index}), "r"({word(body)})', '"memory"'),
        body.absorb(" + ".join(f"{array}[{n}]" for n in range(4))),
    )


def inner_loop(abi: Abi, body: Body) -> str:
    here, back = body.dice.choice([("1", "1b"), (".Lagain%=", ".Lagain%=")])
    count = ["addi %1, %1, -1", f"bnez %1, {back}"]
    if not abi.is_riscv:
        count = ["subs %1, %1, #1", f"b.ne {back}"]
    statement = asm([f"{here}: add %0, %0, %1", *count], '"+r"(out), "+r"(n)', "", '"cc"')
    return with_result(body, f"word n = ({word(body)} & 3) + 1;", f"out = {word(body)};", statement)


def side_table(_abi: Abi, _body: Body) -> str:
    return asm(["1: nop", '.pushsection sites, \\"a\\"', ".long 1b - .", ".popsection"])


def long_text(abi: Abi, _body: Body) -> str:
    """It takes much of a branch's reach."""
    return asm(["j 1f" if abi.is_riscv else "b 1f", *[".4byte 0"] * 450, "1:"])


def empty(_abi: Abi, body: Body) -> str:
    operands = [("", ""), (f'"+r"({body.variable()})', ""), ("", f'"r"({body.value()})')]
    return asm([], *body.dice.choice(operands), body.dice.choice(["", '"memory"']))


def wide(_abi: Abi, body: Body) -> str:
    """An operand of two registers, if `u64` is that."""
    return braces(
        f"u64 both = (u64){body.value()} << 32 | {body.value()};",
        asm([], '"+r"(both)'),
        body.absorb("(u32)(both >> 29)"),
    )


def floating(abi: Abi, body: Body) -> str:
    if not body.floats:
        return pure(abi, body)
    line, kind = ("fneg.s %0, %1", "f") if abi.is_riscv else ("fneg %s0, %s1", "w")
    to, source = body.dice.choices(body.floats, k=2)
    return asm([line], f'"={kind}"({to})', f'"{kind}"({source})')


def flags(abi: Abi, body: Body) -> str:
    if abi.is_riscv:
        return early_clobber(abi, body)
    inputs = f'"r"({word(body)}), "r"({word(body)})'
    statement = asm(["cmp %1, %2"], '"=@cclo"(is_lower)', inputs)
    return braces("int is_lower;", statement, f"if (is_lower) {body.absorb(body.value())}")


def jumping(abi: Abi, body: Body) -> str:
    branch = "beqz" if abi.is_riscv else "cbz"
    return braces(
        "__label__ skip;",
        f'__asm__ goto("{branch} %0, %l1" : : "r"({word(body)} & 1) : : skip);',
        body.absorb(body.value()),
        "skip:;",
    )


KINDS: dict[Callable[[Abi, Body], str], float] = {
    pure: 2,
    early_clobber: 2,
    tied: 2,
    clobbering: 3,
    register_variables: 2,
    system_call: 1,
    memory_operand: 2,
    through_pointer: 2,
    inner_loop: 1,
    side_table: 1,
    long_text: 0.3,
    empty: 3,
    wide: 0.7,
    floating: 1,
    flags: 1,
    jumping: 0.2,
}


def statements(program: Program) -> None:
    for _ in range(3):
        kinds = program.dice.choices([*KINDS], [*KINDS.values()], k=4)
        writers = [partial(kind, program.abi) for kind in kinds]
        calls = program.plain_calls if program.chance(0.5) else []
        body = program.body(calls=[*writers, *calls])
        for write in writers[: program.dice.randint(1, 4)]:
            body.scatter(write(body))
        name = program.define("assembling", body, program.linkage() if program.chance(0.5) else "")
        program.observe_calls("inline-assembly", call_of(name))
