"""The few instructions that the probes need, for each instruction set."""

from abc import ABC, abstractmethod

from .abi import Abi


class Spelling(ABC):
    # Free at every call, since a linker's veneer may overwrite it.
    temporary: int
    header = ""
    landing_pad = ""

    def __init__(self, abi: Abi) -> None:
        self.abi = abi

    @abstractmethod
    def address(self, register: int, symbol: str) -> str: ...

    @abstractmethod
    def load(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def store(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def load_float(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def store_float(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def load_unsaved_part(self, register: int, base: int) -> str:
        """Overwrites what a callee need not keep of a saved floating-point register."""

    @abstractmethod
    def constant(self, register: int, value: int) -> str: ...

    @abstractmethod
    def call(self, symbol: str) -> str: ...

    @abstractmethod
    def call_link_register(self) -> str: ...

    @abstractmethod
    def system_call(self) -> str:
        """Takes four arguments, and then the call's number."""


class RiscV(Spelling):
    temporary = 6

    @staticmethod
    def width(size: int) -> str:
        return "w" if size == 4 else "d"

    def address(self, register: int, symbol: str) -> str:
        return f"lla x{register}, {symbol}"

    def load(self, register: int, base: int, offset: int) -> str:
        return f"l{self.width(self.abi.word)} x{register}, {offset}(x{base})"

    def store(self, register: int, base: int, offset: int) -> str:
        return f"s{self.width(self.abi.word)} x{register}, {offset}(x{base})"

    def load_float(self, register: int, base: int, offset: int) -> str:
        return f"fl{self.width(self.abi.float_bytes)} f{register}, {offset}(x{base})"

    def store_float(self, register: int, base: int, offset: int) -> str:
        return f"fs{self.width(self.abi.float_bytes)} f{register}, {offset}(x{base})"

    def load_unsaved_part(self, register: int, base: int) -> str:
        return ""

    def constant(self, register: int, value: int) -> str:
        return f"li x{register}, {value}"

    def call(self, symbol: str) -> str:
        return f"call {symbol}"

    def call_link_register(self) -> str:
        return "jalr ra"

    def system_call(self) -> str:
        return f"mv {'t0' if self.abi.is_embedded else 'a7'}, a4; ecall"


class AArch64(Spelling):
    temporary = 16
    # qemu enforces landing pads if every object has this note.
    header = (
        '.section .note.gnu.property, "a"; .balign 8; .word 4, 16, 5; .asciz "GNU"\n'
        ".word 0xc0000000, 4, 1, 0"
    )
    landing_pad = "hint 34"

    @staticmethod
    def place(base: int, offset: int) -> str:
        return f"[{'sp' if base == 31 else f'x{base}'}, {offset}]"

    def address(self, register: int, symbol: str) -> str:
        return f"adrp x{register}, {symbol}; add x{register}, x{register}, :lo12:{symbol}"

    def load(self, register: int, base: int, offset: int) -> str:
        if register == self.abi.stack_pointer:
            return f"{self.load(17, base, offset)}; mov sp, x17"
        return f"ldr x{register}, {self.place(base, offset)}"

    def store(self, register: int, base: int, offset: int) -> str:
        if register == self.abi.stack_pointer:
            return f"mov x17, sp; {self.store(17, base, offset)}"
        return f"str x{register}, {self.place(base, offset)}"

    def load_float(self, register: int, base: int, offset: int) -> str:
        return f"ldr q{register}, {self.place(base, offset)}"

    def store_float(self, register: int, base: int, offset: int) -> str:
        return f"str q{register}, {self.place(base, offset)}"

    def load_unsaved_part(self, register: int, base: int) -> str:
        return f"ld1 {{v{register}.d}}[1], [x{base}]"

    def constant(self, register: int, value: int) -> str:
        return f"mov x{register}, {value}"

    def call(self, symbol: str) -> str:
        return f"bl {symbol}"

    def call_link_register(self) -> str:
        return "blr x30"

    def system_call(self) -> str:
        return "mov x8, x4; svc 0"


def spelling_of(abi: Abi) -> Spelling:
    return RiscV(abi) if abi.is_riscv else AArch64(abi)
