"""The few instructions that the probes need, for each instruction set."""

from ..abi import Abi, Family
from .aarch64 import AArch64
from .base import Spelling
from .mips import Mips
from .riscv import RiscV
from .thumb import Thumb

SPELLINGS: dict[Family, type[Spelling]] = {
    Family.RISCV: RiscV,
    Family.AARCH64: AArch64,
    Family.THUMB2: Thumb,
    Family.ARMV6M: Thumb,
    Family.MIPS: Mips,
}


def spelling_of(abi: Abi) -> Spelling:
    return SPELLINGS[abi.family](abi)
