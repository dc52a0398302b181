"""The probes' instructions for RISC-V."""

from .base import Spelling


class RiscV(Spelling):
    temporary = 6
    trap = "ecall"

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

    def constant(self, register: int, value: int) -> str:
        return f"li x{register}, {value}"

    def call(self, symbol: str) -> str:
        return f"call {symbol}"

    def call_link_register(self) -> str:
        return "jalr ra"

    def system_call(self) -> str:
        return f"mv x{self.abi.call_number}, a4; ecall"
