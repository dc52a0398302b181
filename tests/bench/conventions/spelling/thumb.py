"""The probes' instructions for Thumb. ARMv6-M's are Thumb-2 too, which qemu runs beside it."""

from ..abi import Abi
from .base import Spelling


class Thumb(Spelling):
    temporary = 12
    sigreturn = 119
    ret = "bx lr"
    trap = "svc 0"

    def __init__(self, abi: Abi) -> None:
        super().__init__(abi)
        unit = "; .fpu fpv4-sp-d16" if abi.floats else ""
        self.header = f".syntax unified; .cpu cortex-m4{unit}; .thumb"

    def address(self, register: int, symbol: str) -> str:
        return f"movw r{register}, :lower16:{symbol}; movt r{register}, :upper16:{symbol}"

    def load(self, register: int, base: int, offset: int) -> str:
        return f"ldr r{register}, [r{base}, {offset}]"

    def store(self, register: int, base: int, offset: int) -> str:
        return f"str r{register}, [r{base}, {offset}]"

    def load_float(self, register: int, base: int, offset: int) -> str:
        return f"vldr s{register}, [r{base}, {offset}]"

    def store_float(self, register: int, base: int, offset: int) -> str:
        return f"vstr s{register}, [r{base}, {offset}]"

    def spoil_status(self, register: int) -> str:
        floating = "; vcmp.f32 s15, s14" if self.abi.floats else ""
        return f"msr APSR_nzcvq, r{register}{floating}"

    def constant(self, register: int, value: int) -> str:
        return f"mov r{register}, {value}"

    def call(self, symbol: str) -> str:
        return f"bl {symbol}"

    def call_link_register(self) -> str:
        return "blx lr"

    def system_call(self) -> str:
        return "mov r12, r7; ldr r7, [sp]; svc 0; mov r7, r12"
