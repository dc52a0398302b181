"""The probes' instructions for AArch64."""

from .base import Spelling


class AArch64(Spelling):
    temporary = 16
    # qemu enforces landing pads if every object has this note.
    header = (
        '.section .note.gnu.property, "a"; .balign 8; .word 4, 16, 5; .asciz "GNU"\n'
        ".word 0xc0000000, 4, 1, 0"
    )
    landing_pad = "hint 34"
    trap = "svc 0"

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

    def spoil_status(self, register: int) -> str:
        return f"msr nzcv, x{register}"

    def constant(self, register: int, value: int) -> str:
        return f"mov x{register}, {value}"

    def call(self, symbol: str) -> str:
        return f"bl {symbol}"

    def call_link_register(self) -> str:
        return "blr x30"

    def system_call(self) -> str:
        return "mov x8, x4; svc 0"
