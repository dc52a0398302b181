"""Calls that return twice or never, and jumps to computed places."""

from ..body import Body, braces
from ..probes import Probe
from ..program import Program
from ..signature import INTEGERS, random_signature


def setjmp(program: Program) -> None:
    context = program.name("context")
    program.subject.append(f"static struct registers {context};")
    # Without the compiler's facts, only the usual name tells that it returns twice.
    save = "save_context" if program.config.has_facts and program.chance(0.4) else "setjmp"
    by_interrupt = program.chance(0.4)
    if by_interrupt:
        leave = [f"arm(&{context});", "step += 3;", "(void)*trigger;"]
    else:
        thrower = program.body()
        thrower.scatter(f"if ({thrower.condition()}) jump_back(&{context});")
        leave = [f"step += {program.define('thrower', thrower, program.linkage())}(a, b);"]
    # A plain store may move across the interrupt, so that body makes none.
    body = program.body(is_pure=by_interrupt)
    # After the jump, only volatile locals and those that did not change have a value.
    kept = [f"kept{n}" for n in range(program.dice.choice([1, 2, 6]))]
    body.add(*(f"u32 {name} = {body.value(2)};" for name in kept), "volatile u32 step = a;")
    body.add(f"if ({save}(&{context})) return {' + '.join(['step', *kept])};")
    body.add(f"step = {body.value()};")
    body.add(*leave, f"step = {body.value()};")
    program.observe(program.define("catcher", body), "setjmp")


def noreturn(program: Program) -> None:
    signature = random_signature(program.dice, INTEGERS, program.dice.choice([1, 3, 11]))
    name, fatal = program.name("fatal"), program.body(signature.inputs())
    head = f"{program.linkage()} NORETURN {signature.head(name)}"
    program.subject.append(fatal.define(head, f"escape({fatal.result()});"))

    def call(body: Body) -> str:
        return f"if (({body.value()} & 3) == 1) {signature.call(name, body)}"

    program.observe_calls("noreturn", call)


def exit_that_returns(program: Program) -> None:
    name = program.dice.choice(["exit", "abort", "_exit", "longjmp", "__assert_fail"])
    program.compiler_flags.append("-ffreestanding")
    program.subject.append(f"void {name}(u32);")
    program.define_probe(Probe(name, results=0), f"u32 {name}_body(u32 a)", "record(a)")
    program.observe_calls(
        "returning-exit", lambda body: f"if ({body.condition()}) {name}({body.value()});"
    )


def computed_goto(program: Program) -> None:
    body, labels = program.body(), [f"step{n}" for n in range(4)]
    dispatch = f"if (!fuel--) goto done; goto *steps[{body.variable()} & 3];"
    body.add(
        f"static void *const steps[] = {{{', '.join(f'&&{label}' for label in labels)}}};",
        "u32 fuel = 9;",
        *(f"{label}: {braces(body.simple(), dispatch)}" for label in labels),
        "done:;",
    )
    program.observe(program.define("interpreter", body), "computed-goto")
