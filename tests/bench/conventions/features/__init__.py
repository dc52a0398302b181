"""The table of features, and the choice among them.

A feature adds a few functions to the program, and tells the driver what to observe of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from ..config import Config
from ..program import Program
from . import (
    aliasing,
    arguments,
    assembly,
    callers,
    frames,
    jumps,
    library,
    linking,
    ordinary,
    registers,
    volatiles,
    wipes,
)


def always(_config: Config) -> bool:
    return True


@dataclass(frozen=True)
class Feature:
    add: Callable[[Program], None]
    applies: Callable[[Config], bool] = always
    weight: float = 1
    # Options that exist for what the feature tests, and so make sure of its being chosen.
    options: tuple[str, ...] = ()


FEATURES = {
    "many-arguments": Feature(arguments.many, weight=3),
    "structs": Feature(arguments.structs, weight=2),
    "varargs": Feature(arguments.varargs),
    "parameter-address": Feature(arguments.addressed),
    "base-pcs": Feature(arguments.base_pcs, arguments.has_base_pcs, weight=2),
    "library-call": Feature(library.routines),
    "fixed-register": Feature(registers.fixed_register, registers.has_fixed_registers, weight=0.5),
    "global-register": Feature(registers.global_register, registers.has_global_registers),
    "preserve-most": Feature(registers.preserve_most, registers.has_preserve_most, weight=2),
    "preserve-none": Feature(registers.preserve_none, registers.has_preserve_none),
    "vector-pcs": Feature(registers.vector_pcs, registers.has_vector_pcs),
    "register-wipe": Feature(wipes.registers, wipes.has_register_wipes, options=("-fzero-call",)),
    "stack-wipe": Feature(wipes.stack),
    "volatile-local": Feature(volatiles.tampered_local),
    "interrupt": Feature(volatiles.interrupt),
    "inline-assembly": Feature(assembly.statements, assembly.has_facts, weight=3),
    "setjmp": Feature(jumps.setjmp),
    "noreturn": Feature(jumps.noreturn, weight=0.5),
    "exit-that-returns": Feature(jumps.exit_that_returns, weight=0.5),
    "computed-goto": Feature(jumps.computed_goto, weight=0.3),
    "aliasing": Feature(aliasing.pointers, weight=2),
    "scoped-arrays": Feature(aliasing.scoped_arrays, weight=0.5),
    "return-address": Feature(callers.return_address, options=("-fno-optimize-sibling",)),
    "frame-chain": Feature(callers.frame_chain, callers.has_frame_chain, options=("-fno-omit",)),
    "wrap": Feature(linking.wrap),
    "weak": Feature(linking.weak, weight=0.5),
    "long-call": Feature(linking.long_call, linking.has_long_calls, weight=0.5),
    "aligning-handler": Feature(frames.aligning_handler, frames.has_aligning_handlers),
    "local-array": Feature(frames.local_array),
    "stack-protector": Feature(frames.protector, frames.has_protector, options=("-fstack-prot",)),
    "stack-clash": Feature(frames.clash, frames.has_probes, options=("-fstack-clash",)),
    "signed-return": Feature(frames.signed_return, frames.has_signing, options=("-mbranch",)),
}
FEATURES_PER_PROGRAM = 4


def pick(dice: Random, config: Config, allowed: list[str]) -> list[str]:
    names = [name for name in allowed if FEATURES[name].applies(config)]
    picked = [name for name in names if any(map(config.has, FEATURES[name].options))]
    while len(picked) < FEATURES_PER_PROGRAM and (left := [n for n in names if n not in picked]):
        picked += dice.choices(left, [FEATURES[name].weight for name in left])
    return picked


def generate(seed: int, config: Config, allowed: list[str]) -> Program:
    program = Program(Random(f"{seed} program"), config)
    ordinary.helpers(program)
    steps = {name: FEATURES[name].add for name in pick(program.dice, config, allowed)}
    for name, add in {**steps, "mixture": ordinary.mixture}.items():
        program.subject.append(f"/* {name} */")
        program.driver.append(f'begin("{name}");')
        add(program)
    return program
