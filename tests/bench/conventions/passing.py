"""Where each convention puts arguments and results, as far as a probe must know.

A probe overwrites its stack arguments, and all scratch registers but the results. So the first is a
lower bound, which leaves out padding, and the others are upper bounds.
"""

from collections.abc import Callable
from typing import NamedTuple

from .abi import Abi, Family
from .signature import Signature, Type


class Passing(NamedTuple):
    stack_bytes: int
    results: int
    float_results: int


def words(of: Type, abi: Abi) -> int:
    return -(-of.size // abi.word)


def by_value_if_small(signature: Signature, abi: Abi, *, floats_spill_to_integers: bool) -> Passing:
    """A struct of more than two words goes by reference. Structs of floats are left out."""

    def registers(of: Type) -> int:
        return words(of, abi) if words(of, abi) <= 2 else 1

    integers = floats = 0
    for each in signature.parameters:
        if each.floats and not each.is_struct and each.size <= abi.float_bytes:
            floats += 1
        elif not (each.floats and each.is_struct and abi.float_bytes):
            integers += registers(each)
    floats = max(0, floats - len(abi.float_arguments))
    integers -= len(abi.arguments)
    stacked = max(0, integers + floats) if floats_spill_to_integers else max(0, integers) + floats
    return Passing(abi.word * stacked, registers(signature.result), signature.result.floats)


def riscv(signature: Signature, abi: Abi) -> Passing:
    return by_value_if_small(signature, abi, floats_spill_to_integers=True)


def aapcs64(signature: Signature, abi: Abi) -> Passing:
    return by_value_if_small(signature, abi, floats_spill_to_integers=False)


def aapcs(signature: Signature, abi: Abi) -> Passing:
    """Every struct goes by value, and may be split between the registers and the stack."""

    def is_float(of: Type) -> bool:
        return bool(abi.float_arguments) and bool(of.floats) and not of.is_mixed

    result = signature.result
    in_memory = result.is_struct and result.size > abi.word and not is_float(result)
    floats = sum(words(each, abi) for each in signature.parameters if is_float(each))
    integers = in_memory + sum(words(each, abi) for each in signature.parameters) - floats
    stacked = max(0, integers - len(abi.arguments)) + max(0, floats - len(abi.float_arguments))
    if is_float(result):
        return Passing(abi.word * stacked, 0, words(result, abi))
    return Passing(abi.word * stacked, 0 if in_memory else words(result, abi), 0)


def o32(signature: Signature, abi: Abi) -> Passing:
    """Every argument has a place on the stack. A struct returns in memory, with its address."""
    result = signature.result
    stacked = abi.word * (result.is_struct + sum(words(each, abi) for each in signature.parameters))
    if result.is_struct:
        return Passing(stacked, 1, 0)
    return Passing(stacked, 0 if result.floats else words(result, abi), result.floats)


RULES: dict[Family, Callable[[Signature, Abi], Passing]] = {
    Family.RISCV: riscv,
    Family.AARCH64: aapcs64,
    Family.THUMB2: aapcs,
    Family.ARMV6M: aapcs,
    Family.MIPS: o32,
}


def passing(signature: Signature, abi: Abi) -> Passing:
    return RULES[abi.family](signature, abi)
