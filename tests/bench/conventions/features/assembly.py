"""`asm` statements among ordinary code. Each declares all that it does."""

from collections.abc import Callable, Sequence
from functools import partial

from ..abi import Has
from ..body import Body, braces
from ..config import Config
from ..dialects import DIALECTS
from ..program import Program, call_of


def has_facts(config: Config) -> bool:
    return config.has_facts


class Asm:
    """Writes statements in the dialect of one build."""

    def __init__(self, config: Config) -> None:
        self.config, self.abi, self.say = config, config.abi, DIALECTS[config.abi.family]

    def operand(self, mode: str, value: str) -> str:
        return f'"{mode}{self.say.constraint}"({value})'

    def words(self, body: Body, count: int) -> list[str]:
        return [self.operand("", word(body)) for _ in range(count)]

    def statement(
        self,
        lines: Sequence[str],
        outputs: Sequence[str] = (),
        inputs: Sequence[str] = (),
        clobbers: Sequence[str] = (),
        *,
        kind: str = "volatile",
        label: str = "",
    ) -> str:
        if lines:
            lines = [self.say.always.lines, *lines]
            clobbers = [*dict.fromkeys([*clobbers, *self.say.always.clobbers])]
        # A compiler judges the size by the number of lines.
        text = "\\n\\t".join(part for line in lines if line for part in line.split("; "))
        lists = [outputs, inputs, [f'"{each}"' for each in clobbers], *([[label]] if label else [])]
        return f'__asm__ {kind}("{text}" : {" : ".join(map(", ".join, lists))});'

    def pinned(self, name: str, register: int, value: str = "") -> str:
        declaration = f'register word {name} __asm__("{self.abi.register(register)}")'
        return f"{declaration} = {value};" if value else f"{declaration};"


def word(body: Body) -> str:
    return f"(word){body.value()}"


def with_result(body: Body, *statements: str) -> str:
    return braces("word out;", *statements, body.absorb("(u32)out"))


def updating(
    asm: Asm, body: Body, lines: list[str], inputs: int, clobbers: Sequence[str] = ()
) -> str:
    """A statement that reads and writes %0."""
    statement = asm.statement(lines, [asm.operand("+", "out")], asm.words(body, inputs), clobbers)
    return with_result(body, f"out = {word(body)};", statement)


def pure(asm: Asm, body: Body) -> str:
    lines, outputs = [asm.say.subtract.format("%0", "%1", "%2")], [asm.operand("=", "out")]
    return with_result(body, asm.statement(lines, outputs, asm.words(body, 2), kind=""))


def early_clobber(asm: Asm, body: Body) -> str:
    add, subtract = asm.say.add.format, asm.say.subtract.format
    lines = [add("%0", "%2", "%2"), subtract("%1", "%0", "%3"), add("%0", "%1", "%2")]
    outputs = [asm.operand("=&", "out"), asm.operand("=&", "other")]
    statement = asm.statement(lines, outputs, asm.words(body, 2))
    return with_result(body, "word other;", statement, body.absorb("(u32)other"))


def tied(asm: Asm, body: Body) -> str:
    return updating(asm, body, [asm.say.subtract.format("%0", "%1", "%0")], 1)


def idiom(asm: Asm, body: Body) -> str:
    if not asm.say.idioms:
        return tied(asm, body)
    text = body.dice.choice(asm.say.idioms)
    outputs = [asm.operand("+&", "out")]
    statement = asm.statement([text.lines], outputs, asm.words(body, 1), text.clobbers)
    return with_result(body, f"out = {word(body)};", statement)


def clobbering(asm: Asm, body: Body) -> str:
    abi = asm.abi
    taken = abi.base_pointers | abi.reserved | {abi.frame_pointer, abi.global_register}
    free = sorted((abi.scratch | abi.saved | {abi.link}) - taken - asm.say.spared)
    names = [*map(abi.register, body.dice.sample(free, body.dice.randint(1, len(free) - 4)))]
    return updating(asm, body, [asm.say.spoil.format(name, "%0") for name in names], 0, names)


def register_variables(asm: Asm, body: Body) -> str:
    first, second = body.dice.sample(sorted(asm.abi.arguments), 2)
    line = asm.say.subtract.format(*map(asm.abi.register, [first, first, second]))
    return braces(
        f"word x = {word(body)}, y = {word(body)};",
        asm.pinned("first", first, "x"),
        asm.pinned("second", second, "y"),
        asm.statement([line], ['"+r"(first)'], ['"r"(second)']),
        "x = first;",
        body.absorb("(u32)x"),
    )


def system_call(asm: Asm, body: Body) -> str:
    """It closes a file that is not open."""
    abi, say = asm.abi, asm.say
    lines, clobbers = [say.system_call.lines], [*say.system_call.clobbers, "memory"]
    return with_result(
        body,
        f"out = 5000 + ({word(body)} & 255);",
        asm.pinned("file", min(abi.arguments), "out"),
        asm.pinned("number", say.call_number or abi.call_number, f"{say.close}"),
        asm.pinned("answer", min(abi.results)),
        asm.statement(lines, ['"=r"(answer)'], ['"r"(file)', '"r"(number)'], clobbers),
        "out = answer;",
    )


def memory_operand(asm: Asm, body: Body) -> str:
    place, before, after = body.dice.choice(
        [
            (f"table[{body.value(0)} & 15]", [], []),
            ("table[5]", [], []),
            ("local", [f"u32 local = {body.value()};"], [body.absorb("local")]),
        ]
    )
    say = asm.say
    lines = [say.load.format(0, "%1"), say.add.format("%0", "%0", "%2"), say.store.format(0, "%1")]
    outputs = [asm.operand("=&", "out"), f'"+m"({place})']
    return with_result(body, *before, asm.statement(lines, outputs, asm.words(body, 1)), *after)


def through_pointer(asm: Asm, body: Body) -> str:
    """The accesses around it are plain, and only its clobber holds them."""
    is_local, index = body.dice.random() < 0.5, body.dice.randrange(4)
    array = "own" if is_local else "table"
    address = asm.say.at_pointer.format("%1")
    lines = [asm.say.load.format(0, address), asm.say.store.format(2, address)]
    inputs = [asm.operand("", f"{array} + {index}"), *asm.words(body, 1)]
    return with_result(
        body,
        *([f"u32 own[4] = {{{', '.join(body.value() for _ in range(4))}}};"] if is_local else []),
        f"{array}[{index}] += {body.value()};",
        asm.statement(lines, [asm.operand("=&", "out")], inputs, ["memory"]),
        body.absorb(" + ".join(f"{array}[{n}]" for n in range(4))),
    )


def inner_loop(asm: Asm, body: Body) -> str:
    here, back = body.dice.choice([("1", "1b"), (".Lagain%=", ".Lagain%=")])
    add = asm.say.add.format("%0", "%0", "%1")
    lines = [f"{here}: {add}", asm.say.count_down.format("%1", back)]
    statement = asm.statement(lines, [asm.operand("+", "out"), asm.operand("+", "n")], [], ["cc"])
    return with_result(body, f"word n = ({word(body)} & 3) + 1;", f"out = {word(body)};", statement)


def side_table(asm: Asm, _body: Body) -> str:
    return asm.statement(["1: nop", '.pushsection sites, \\"a\\"', ".long 1b - .", ".popsection"])


def long_text(asm: Asm, _body: Body) -> str:
    """It takes much of a branch's reach."""
    return asm.statement([asm.say.jump.format("1f"), *[".4byte 0"] * 450, "1:"])


def empty(asm: Asm, body: Body) -> str:
    operands = [([], []), ([f'"+r"({body.variable()})'], []), ([], [f'"r"({body.value()})'])]
    return asm.statement([], *body.dice.choice(operands), body.dice.choice([[], ["memory"]]))


def wide(asm: Asm, body: Body) -> str:
    """An operand of two registers, if `u64` is that."""
    return braces(
        f"u64 both = (u64){body.value()} << 32 | {body.value()};",
        asm.statement([], ['"+r"(both)']),
        body.absorb("(u32)(both >> 29)"),
    )


def floating(asm: Asm, body: Body) -> str:
    if not body.floats:
        return pure(asm, body)
    kind = asm.say.float_constraint
    to, source = body.dice.choices(body.floats, k=2)
    return asm.statement([asm.say.negate_float], [f'"={kind}"({to})'], [f'"{kind}"({source})'])


def flags(asm: Asm, body: Body) -> str:
    if not asm.config.offers(Has.FLAG_OUTPUTS):
        return early_clobber(asm, body)
    statement = asm.statement(["cmp %1, %2"], ['"=@cclo"(is_lower)'], asm.words(body, 2))
    return braces("int is_lower;", statement, f"if (is_lower) {body.absorb(body.value())}")


def jumping(asm: Asm, body: Body) -> str:
    text, inputs = asm.say.jump_if_zero, [asm.operand("", f"{word(body)} & 1")]
    statement = asm.statement([text.lines], [], inputs, text.clobbers, kind="goto", label="skip")
    return braces("__label__ skip;", statement, body.absorb(body.value()), "skip:;")


KINDS: dict[Callable[[Asm, Body], str], float] = {
    pure: 2,
    early_clobber: 2,
    tied: 2,
    idiom: 2,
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
        writers = [partial(kind, Asm(program.config)) for kind in kinds]
        calls = program.plain_calls if program.chance(0.5) else []
        body = program.body(calls=[*writers, *calls])
        for write in writers[: program.dice.randint(1, 4)]:
            body.scatter(write(body))
        name = program.define("assembling", body, program.linkage() if program.chance(0.5) else "")
        program.observe_calls("inline-assembly", call_of(name))
