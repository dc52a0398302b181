"""What describes an instruction set and its calling convention, with registers given by number."""

from dataclasses import dataclass
from enum import Enum, Flag, auto

Registers = frozenset[int]
# Options that exclude each other.
Group = tuple[str, ...]


def span(first: int, last: int, step: int = 1) -> Registers:
    return frozenset(range(first, last + 1, step))


def mask(registers: Registers) -> str:
    return f"{sum(1 << number for number in registers):#x}u"


class Family(Enum):
    """Selects the text of probes and of `asm` statements, and the rules for arguments."""

    RISCV = "riscv"
    AARCH64 = "aarch64"
    THUMB2 = "thumb2"
    ARMV6M = "armv6m"
    MIPS = "mips"


class Has(Flag):
    """What a compiler has on some ABIs only."""

    NOTHING = 0
    # -ffixed-REG.
    FIXED_REGISTERS = auto()
    # Variables at file scope that live in a register.
    REGISTER_VARIABLES = auto()
    # Its levels disagree on what either holds, though the text of each has one meaning.
    LOOSE_GLOBALS = auto()
    REGISTER_WIPES = auto()
    # It clears the register that carried the canary.
    HIDDEN_CANARY = auto()
    # The frame pointer leads to the caller's, and to the return address.
    FRAME_RECORDS = auto()
    FRAME_POINTER_BY_DEFAULT = auto()
    # preserve_most and preserve_none.
    PRESERVE_ATTRIBUTES = auto()
    VECTOR_PCS = auto()
    # pcs("aapcs"), which passes floats in integer registers.
    BASE_PCS = auto()
    LONG_CALLS = auto()
    # An `interrupt` function is an ordinary one that aligns the stack itself.
    ALIGNING_HANDLERS = auto()
    FLAG_OUTPUTS = auto()


@dataclass(frozen=True)
class Offer:
    """What one compiler has on one ABI, beyond what both have everywhere."""

    has: Has
    options: tuple[Group, ...]

    def plus(self, has: Has = Has.NOTHING, *options: Group) -> "Offer":
        return Offer(self.has | has, self.options + options)

    def minus(self, has: Has = Has.NOTHING, *options: Group) -> "Offer":
        return Offer(self.has & ~has, tuple(each for each in self.options if each not in options))


@dataclass(frozen=True)
class Abi:
    name: str
    family: Family
    gcc: str
    triple: str
    flags: str
    gcc_offer: Offer
    clang_offer: Offer
    qemu: str
    # "" names no target, so that tdopt may use only the file's extensions.
    targets: tuple[str, ...]
    word: int
    stack_alignment: int
    register_prefix: str
    link: int
    stack_pointer: int
    frame_pointer: int
    arguments: Registers
    results: Registers
    saved: Registers
    # All that a callee may overwrite, the arguments included.
    scratch: Registers
    global_register: int
    # Those that clang takes for a frame that is both aligned and of variable size.
    base_pointers: Registers = Registers()
    # Those of `saved` and `scratch` that belong to the platform or the assembler.
    reserved: Registers = Registers()
    float_bytes: int = 0
    floats: Registers = Registers()
    saved_floats: Registers = Registers()
    float_arguments: Registers = Registers()
    float_results: Registers = Registers()
    # Where the frame record starts, in words from the frame pointer.
    frame_record: int = 0
    # What every caller leaves above the stack pointer, for the callee to use as it likes.
    home_bytes: int = 0
    # A saved register that must hold `_gp` throughout.
    small_data_pointer: int | None = None
    # A register that must hold the callee's address when it starts.
    callee_address: int | None = None
    # Where Linux takes a system call's number.
    call_number: int = 0
    # For the C that tdopt never sees.
    support_flags: str = ""
    # The flags that select a libgcc, where `flags` select none.
    multilib: str = ""

    def register(self, number: int) -> str:
        return f"{self.register_prefix}{number}"

    def offer(self, compiler: str) -> Offer:
        return self.gcc_offer if compiler == "gcc" else self.clang_offer
