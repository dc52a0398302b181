"""Memory that changes behind a function's back, where the source allows for that."""

from ..program import Program


def tampered_local(program: Program) -> None:
    """A verdict that is read twice, against glitches. Its address never escapes."""
    body = program.body()
    body.add("volatile u32 verdict = marked_value();")
    check = "if (!verdict) return 0;"
    if program.chance(0.5):
        body.add(check, "tamper();")
        body.add("witness = verdict;")
    else:
        body.add("arm(0);", check, "(void)*trigger;", "witness = verdict;")
    noticed = 'promise("volatile-local", saw_tampering());'
    program.observe(program.define("checking", body), "result", noticed)


def interrupt(program: Program) -> None:
    """A mailbox that an interrupt reads and writes between two of the function's accesses."""
    if program.chance(0.5):
        kind, box, fence = "volatile-order", "volatile_mailbox", []
    else:
        fences = ["BARRIER();", "__atomic_signal_fence(__ATOMIC_SEQ_CST);"]
        kind, box, fence = "barrier", "mailbox", [program.dice.choice(fences)]
    body = program.body()
    for _ in range(program.dice.randint(1, 2)):
        first = program.dice.choice([f"{box} = {body.value()};", body.absorb(box)])
        then = [body.absorb(box), f"{box} = {body.value()};"][: program.dice.randint(1, 2)]
        body.scatter("arm(0);", first, *fence, "(void)*trigger;", *fence, *then)
    program.observe(program.define("polling", body), kind, f'value("{kind}", {box});')
