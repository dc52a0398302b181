"""The probes' instructions for MIPS. Their addresses are absolute, so they need no $gp."""

from ..abi import Abi
from .base import Spelling


class Mips(Spelling):
    temporary = 1
    sigreturn = 4119
    header = ".set noreorder; .set noat"
    ret = "jr $31; nop"
    trap = "syscall"

    def __init__(self, abi: Abi) -> None:
        super().__init__(abi)
        self.start_up = f"addiu $29, $29, -{abi.home_bytes}"
        if abi.small_data_pointer is not None:
            self.start_up += f"; {self.address(abi.small_data_pointer, '_gp')}"
        if (own := abi.callee_address) is not None:
            self.landing_pad = f"addiu ${own}, ${own}, 12; jr ${own}; nop"

    def address(self, register: int, symbol: str) -> str:
        return f"lui ${register}, %hi({symbol}); addiu ${register}, ${register}, %lo({symbol})"

    def load(self, register: int, base: int, offset: int) -> str:
        return f"lw ${register}, {offset}(${base})"

    def store(self, register: int, base: int, offset: int) -> str:
        return f"sw ${register}, {offset}(${base})"

    def load_float(self, register: int, base: int, offset: int) -> str:
        return f"ldc1 $f{register}, {offset}(${base})"

    def store_float(self, register: int, base: int, offset: int) -> str:
        return f"sdc1 $f{register}, {offset}(${base})"

    def spoil_status(self, register: int) -> str:
        return f"mthi ${register}; mtlo ${register}; c.eq.d $f4, $f6"

    def constant(self, register: int, value: int) -> str:
        return f"li ${register}, {value}"

    def call(self, symbol: str) -> str:
        return f"{self.address(25, symbol)}; jalr $25; nop"

    def call_link_register(self) -> str:
        # `jalr` cannot link to the register that it jumps through.
        return "move $25, $31; jalr $25; nop"

    def system_call(self) -> str:
        return "lw $2, 16($29); syscall"
