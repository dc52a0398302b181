"""The instruction sets and calling conventions, with registers given by number."""

from dataclasses import dataclass, replace

Registers = frozenset[int]


def span(first: int, last: int) -> Registers:
    return frozenset(range(first, last + 1))


def mask(registers: Registers) -> str:
    return f"{sum(1 << number for number in registers):#x}u"


@dataclass(frozen=True)
class Abi:
    name: str
    gcc: str
    triple: str
    flags: str
    qemu: str
    # "" names no target, so that tdopt may use only the file's extensions.
    targets: tuple[str, ...]
    word: int
    float_bytes: int
    stack_alignment: int
    link: int
    stack_pointer: int
    frame_pointer: int
    arguments: Registers
    saved: Registers
    # All that a callee may overwrite, the arguments included.
    scratch: Registers
    saved_floats: Registers
    float_arguments: Registers
    global_register: int
    # The flags that select a libgcc, where `flags` select none.
    multilib: str = ""

    @property
    def is_riscv(self) -> bool:
        return self.triple.startswith("riscv")

    @property
    def is_embedded(self) -> bool:
        return "ilp32e" in self.flags

    @property
    def floats(self) -> Registers:
        return span(0, 31) if self.float_bytes else Registers()


RV32IM = Abi(
    name="rv32im",
    gcc="riscv64-unknown-elf-gcc",
    triple="riscv32-unknown-elf",
    flags="-march=rv32im -mabi=ilp32",
    qemu="qemu-riscv32",
    targets=("rv32im", "cv32e40p", "vexriscv", "ibex", "sifive-e76"),
    word=4,
    float_bytes=0,
    stack_alignment=16,
    link=1,
    stack_pointer=2,
    frame_pointer=8,
    arguments=span(10, 17),
    saved=span(8, 9) | span(18, 27),
    scratch=span(5, 7) | span(10, 17) | span(28, 31),
    saved_floats=Registers(),
    float_arguments=Registers(),
    global_register=27,
)
RV32IMC = replace(RV32IM, name="rv32imc", flags="-march=rv32imc -mabi=ilp32")
RV32I = replace(
    RV32IM,
    name="rv32i",
    flags="-march=rv32i -mabi=ilp32",
    qemu="qemu-riscv32 -cpu rv32,m=false",
    targets=("",),
)
RV32IMAFC = replace(
    RV32IM,
    name="rv32imafc",
    flags="-march=rv32imafc -mabi=ilp32f",
    targets=("sifive-e76",),
    float_bytes=4,
    saved_floats=RV32IM.saved,
    float_arguments=span(10, 17),
)
# The convention of RV32E on a core with all 32 registers: a call may overwrite the upper 16.
ILP32E = replace(
    RV32IM,
    name="rv32im-ilp32e",
    flags="-march=rv32im -mabi=ilp32e",
    multilib="-march=rv32em -mabi=ilp32e",
    stack_alignment=4,
    arguments=span(10, 15),
    saved=span(8, 9),
    scratch=span(5, 7) | span(10, 31),
    global_register=9,
)
RV32EMC = replace(
    ILP32E, name="rv32emc", flags="-march=rv32emc -mabi=ilp32e", scratch=span(5, 7) | span(10, 15)
)
RV64GC = replace(
    RV32IMAFC,
    name="rv64gc",
    gcc="riscv64-linux-gnu-gcc",
    triple="riscv64-linux-gnu",
    flags="-march=rv64gc -mabi=lp64d",
    qemu="qemu-riscv64",
    targets=("sifive-u74",),
    word=8,
    float_bytes=8,
)
AARCH64 = Abi(
    name="aarch64",
    gcc="aarch64-linux-gnu-gcc",
    triple="aarch64-linux-gnu",
    flags="",
    # The seed fixes the keys that sign return addresses.
    qemu="qemu-aarch64 -seed 1 -cpu max,pauth-impdef=on",
    targets=("cortex-a55",),
    word=8,
    float_bytes=8,
    stack_alignment=16,
    link=30,
    stack_pointer=31,
    frame_pointer=29,
    arguments=span(0, 7),
    saved=span(19, 29),
    scratch=span(0, 18),
    saved_floats=span(8, 15),
    float_arguments=span(0, 7),
    global_register=28,
)

# How often a seed picks each.
WEIGHTS = {
    RV32IM: 3,
    RV32IMC: 3,
    RV32I: 1,
    RV32IMAFC: 1,
    ILP32E: 1,
    RV32EMC: 2,
    RV64GC: 5,
    AARCH64: 8,
}
ABIS = {abi.name: abi for abi in WEIGHTS}
