"""Secrets that the source clears from registers or from the stack."""

from ..abi import Has
from ..config import Config
from ..program import Program, call_opaque


def has_register_wipes(config: Config) -> bool:
    return config.offers(Has.REGISTER_WIPES)


def registers(program: Program) -> None:
    config = program.config
    # A function that clears only a result register looks like any other.
    mode = program.dice.choice(["used-gpr", "all-gpr"]) if config.has_facts else "all-gpr"
    by_option = config.has(f"-fzero-call-used-regs={mode}")
    attribute = "" if by_option else f'__attribute__((zero_call_used_regs("{mode}")))'
    body = program.body(calls=[call_opaque] if mode == "all-gpr" else [])
    body.add(body.absorb(f"(table[0] ^ {body.value()}) + table[1] * table[2]"))
    clean = 'protection("register-wipe", left_registers_clean());'
    program.observe(program.define("wiping", body, attribute), "result", clean)


def stack(program: Program) -> None:
    words = range(program.dice.choice([1, 1, 2, 4]))
    key = [f"key[{n}]" for n in words]
    # The text shows a volatile wipe as stores that nothing loads. A barrier leaves no trace.
    if program.config.has_facts and program.chance(0.5):
        barrier = ['__asm__ volatile("" : : "r"(key) : "memory");']
        declaration, wipe = "u32", ["__builtin_memset(key, 0, sizeof key);"]
    else:
        barrier, declaration, wipe = [], "volatile u32", [f"{each} = 0;" for each in key]
    body = program.body()
    fetch = (f"{each} = next_secret();" for each in key)
    body.add(f"{declaration} key[{len(key)}];", *fetch, *barrier)
    body.add(call_opaque(body))
    # Added to a random word, so that no variable comes to hold the secret itself.
    body.scatter(body.absorb(f"opaque({' + '.join(['b', *key])})"))
    body.add(*wipe, *barrier)
    none_left = 'protection("secret-leak", left_no_secret());'
    program.observe(program.define("encrypt", body), "result", none_left)
