"""Objects in the frame, and the protections around it."""

from ..abi import Has
from ..config import Config
from ..program import Program


def local_array(program: Program) -> None:
    dice, body = program.dice, program.body()
    length = dice.choice([2, 3, 5, 8])
    shape = dice.choice(["plain", "plain", "aligned", "variable", "far"])
    declaration = {
        "plain": f"u32 local[{length}];",
        "aligned": f"_Alignas(64) u32 local[{length}];",
        "variable": f"u32 local[{length} + (a & 7)];",
        # Beyond the reach of one instruction's offset.
        "far": "u32 local[1100];",
    }[shape]
    body.add(declaration, *(f"local[{n}] = {body.value()};" for n in range(length)))
    if shape != "plain" or program.chance(0.3):
        body.scatter(f"fill(local + 1, 4, {body.value()});")
    body.scatter(f"local[{body.value()} % {length}] = opaque({body.value()});")
    body.add(body.absorb(f"local[{body.value()} % {length}]"), body.absorb("local[1]"))
    if shape == "aligned":
        # The barrier keeps the compiler from knowing the answer.
        body.add("word at = (word)local;", '__asm__("" : "+r"(at));', body.absorb("at % 64"))
    program.observe(program.define("indexing", body), "local-array")


def has_aligning_handlers(config: Config) -> bool:
    return config.offers(Has.ALIGNING_HANDLERS)


def aligning_handler(program: Program) -> None:
    """An exception may come while the stack is aligned to one word only."""
    name, body = program.name("handler"), program.body(["table[3]", "table[9]"])
    body.scatter(body.absorb(f"opaque({body.value()})"))
    head = f"__attribute__((interrupt)) void {name}(void)"
    program.subject.append(body.define(head, f"table[0] = {body.result()};"))
    program.rest.append(f"void {name}(void);")
    for words in range(2):
        program.driver.append(f'value("handler", run_handler({name}, {words}));')


def has_protector(config: Config) -> bool:
    return config.has("-fstack-protector")


def protector(program: Program) -> None:
    body = program.body()
    body.add(f"u8 buffer[{program.dice.randint(8, 40)}];", "fill(buffer, sizeof buffer, a);")
    body.add("smash_canary(buffer);", body.absorb("buffer[3]"))
    name = program.define("overflowing", body)
    program.expose(name)
    ending = f"attempt({name}, {program.arguments()})"
    program.driver.append(f'protection("stack-protector", {ending} == SMASHED);')


def has_probes(config: Config) -> bool:
    return config.has("-fstack-clash-protection")


def clash(program: Program) -> None:
    body = program.body()
    # Larger than the stack and its guard together, and within the memory beyond them.
    size = program.dice.randrange(100_000, 250_000)
    body.add(f"u8 buffer[{size}{' + (a & 7)' if program.chance(0.3) else ''}];")
    body.add("fill(buffer, 16, a);", body.absorb("buffer[b & 15]"))
    name = program.define("huge", body)
    program.expose(name)
    program.driver.append(f'protection("stack-clash", stops_at_guard({name}));')


def has_signing(config: Config) -> bool:
    # A leaf's text does not show that the others sign.
    return config.has("-mbranch-protection") and config.has_facts


def signed_return(program: Program) -> None:
    """A leaf with no register to spare, whose return address must not reach the stack unsigned."""
    body = program.body(is_pure=True, variables=program.dice.randint(11, 18))
    names = body.variables
    mixing = [
        f"{name} = ({name} ^ {names[n - 1]}) * 0x9e3779b1u + ({names[n - 5]} >> 7);"
        for n, name in enumerate(names)
    ]
    body.add(body.loop(lambda: mixing))
    name = program.define("crowded", body)
    program.expose(name)
    # A signature is zero now and then, so one run does not tell.
    exposed = [f"(run({name}, {program.arguments()}), left_return_address())" for _ in range(4)]
    program.driver.append(f'protection("return-signing", {" + ".join(exposed)} < 4);')
