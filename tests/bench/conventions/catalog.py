"""The ABIs that a seed may pick, and what gcc 12 and clang 22 have on each."""

from dataclasses import replace

from .abi import Abi, Family, Has, Offer, Registers, span

PIC = ("-fPIC", "-fno-pie")
PROBES = ("-fstack-clash-protection",)
WIPES = ("-fzero-call-used-regs=used-gpr", "-fzero-call-used-regs=all-gpr")
SAVE_RESTORE = ("-msave-restore",)
SIGNING = ("-mbranch-protection=standard", "-mbranch-protection=pac-ret")
GLOBALS = Has.FIXED_REGISTERS | Has.REGISTER_VARIABLES
GCC = Offer(
    GLOBALS | Has.REGISTER_WIPES | Has.HIDDEN_CANARY,
    (WIPES, ("-fharden-conditional-branches", "-fharden-compares")),
)

RV32IM = Abi(
    name="rv32im",
    family=Family.RISCV,
    gcc="riscv64-unknown-elf-gcc",
    triple="riscv32-unknown-elf",
    flags="-march=rv32im -mabi=ilp32",
    gcc_offer=GCC.plus(Has.FRAME_RECORDS, PIC, PROBES, SAVE_RESTORE),
    clang_offer=Offer(GLOBALS | Has.FRAME_RECORDS, (PIC, PROBES, SAVE_RESTORE)),
    qemu="qemu-riscv32",
    targets=("rv32im", "cv32e40p", "vexriscv", "ibex", "sifive-e76"),
    word=4,
    stack_alignment=16,
    register_prefix="x",
    link=1,
    stack_pointer=2,
    frame_pointer=8,
    arguments=span(10, 17),
    results=span(10, 11),
    saved=span(8, 9) | span(18, 27),
    scratch=span(5, 7) | span(10, 17) | span(28, 31),
    global_register=27,
    base_pointers=Registers({9}),
    frame_record=-2,
    call_number=17,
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
    floats=span(0, 31),
    saved_floats=RV32IM.saved,
    float_arguments=span(10, 17),
    float_results=span(10, 11),
)
# The convention of RV32E on a core with all 32 registers: a call may overwrite the upper 16.
ILP32E = replace(
    RV32IM,
    name="rv32im-ilp32e",
    flags="-march=rv32im -mabi=ilp32e",
    multilib="-march=rv32em -mabi=ilp32e",
    gcc_offer=RV32IM.gcc_offer.minus(Has.NOTHING, SAVE_RESTORE),
    # The only candidate for a global register is clang's base pointer.
    clang_offer=RV32IM.clang_offer.minus(GLOBALS, SAVE_RESTORE),
    stack_alignment=4,
    arguments=span(10, 15),
    saved=span(8, 9),
    scratch=span(5, 7) | span(10, 31),
    global_register=9,
    call_number=5,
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

A64 = Has.FRAME_RECORDS | Has.FRAME_POINTER_BY_DEFAULT | Has.VECTOR_PCS | Has.FLAG_OUTPUTS
AARCH64 = Abi(
    name="aarch64",
    family=Family.AARCH64,
    gcc="aarch64-linux-gnu-gcc",
    triple="aarch64-linux-gnu",
    flags="",
    gcc_offer=GCC.plus(A64, PIC, PROBES, SIGNING),
    # It moves reads of a register variable across calls.
    clang_offer=Offer(
        A64 | GLOBALS | Has.LOOSE_GLOBALS | Has.REGISTER_WIPES | Has.PRESERVE_ATTRIBUTES,
        (PIC, PROBES, WIPES, SIGNING),
    ),
    # The seed fixes the keys that sign return addresses.
    qemu="qemu-aarch64 -seed 1 -cpu max,pauth-impdef=on",
    targets=("cortex-a55",),
    word=8,
    stack_alignment=16,
    register_prefix="x",
    link=30,
    stack_pointer=31,
    frame_pointer=29,
    arguments=span(0, 7),
    results=span(0, 1),
    saved=span(19, 29),
    scratch=span(0, 18),
    global_register=28,
    base_pointers=Registers({19}),
    reserved=Registers({18}),
    float_bytes=8,
    floats=span(0, 31),
    saved_floats=span(8, 15),
    float_arguments=span(0, 7),
    float_results=span(0, 3),
    call_number=8,
    # Landing pads, in case the file under test has them.
    support_flags="-mbranch-protection=bti",
)

THUMB_OPTIONS = (("-fPIC", "-mpure-code", "-mlong-calls"), ("-funwind-tables",))
THUMB_GCC = GCC.plus(Has.LONG_CALLS, *THUMB_OPTIONS)
THUMB_CLANG = Offer(Has.FIXED_REGISTERS | Has.FRAME_RECORDS, THUMB_OPTIONS)
ALIGNED = ("-mno-unaligned-access",)
THUMB2_SOFT = Abi(
    name="thumb2-soft",
    family=Family.THUMB2,
    gcc="arm-none-eabi-gcc",
    triple="thumbv7em-none-eabi",
    flags="-mthumb -mcpu=cortex-m4 -mfloat-abi=soft",
    gcc_offer=THUMB_GCC.plus(Has.ALIGNING_HANDLERS | Has.FLAG_OUTPUTS, PROBES, ALIGNED),
    clang_offer=THUMB_CLANG.plus(Has.ALIGNING_HANDLERS, ALIGNED),
    qemu="qemu-arm -cpu max",
    targets=("cortex-m4", "cortex-m7"),
    word=4,
    stack_alignment=8,
    register_prefix="r",
    link=14,
    stack_pointer=13,
    frame_pointer=7,
    arguments=span(0, 3),
    results=span(0, 1),
    saved=span(4, 11),
    scratch=span(0, 3) | {12},
    global_register=9,
    base_pointers=Registers({6}),
    call_number=7,
)
# It computes in floating-point registers, but passes nothing in them.
THUMB2_SOFTFP = replace(
    THUMB2_SOFT,
    name="thumb2-softfp",
    flags="-mthumb -mcpu=cortex-m7 -mfloat-abi=softfp -mfpu=fpv4-sp-d16",
    float_bytes=4,
    floats=span(0, 31),
    saved_floats=span(16, 31),
)
THUMB2_HARD = replace(
    THUMB2_SOFTFP,
    name="thumb2-hard",
    triple="thumbv7em-none-eabihf",
    flags="-mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    gcc_offer=THUMB2_SOFT.gcc_offer.plus(Has.BASE_PCS),
    clang_offer=THUMB2_SOFT.clang_offer.plus(Has.BASE_PCS),
    float_arguments=span(0, 15),
    float_results=span(0, 7),
)
ARMV6M = replace(
    THUMB2_SOFT,
    name="armv6m",
    family=Family.ARMV6M,
    triple="thumbv6m-none-eabi",
    flags="-mthumb -mcpu=cortex-m0plus",
    # At -Os it saves and restores a high register even if that is reserved.
    gcc_offer=THUMB_GCC.plus(Has.LOOSE_GLOBALS, ("-masm-syntax-unified",)),
    clang_offer=THUMB_CLANG,
    targets=("cortex-m0plus",),
)

MIPS_CLANG = Offer(Has.LONG_CALLS, (("-mno-check-zero-division",),))
MIPS_GCC = GCC.minus(Has.HIDDEN_CANARY).plus(
    MIPS_CLANG.has, *MIPS_CLANG.options, PROBES, ("-fno-delayed-branch", "-mno-explicit-relocs")
)
STATIC_OPTIONS = (("-mlong-calls",), ("-G0",))
MIPS_STATIC = Abi(
    name="mips-static",
    family=Family.MIPS,
    gcc="mipsel-linux-gnu-gcc",
    triple="mipsel-linux-gnu",
    flags="-march=mips32r2 -mno-abicalls -fno-pic",
    gcc_offer=MIPS_GCC.plus(Has.NOTHING, *STATIC_OPTIONS),
    clang_offer=MIPS_CLANG.plus(Has.NOTHING, *STATIC_OPTIONS),
    qemu="qemu-mipsel",
    targets=("mips32",),
    word=4,
    stack_alignment=8,
    register_prefix="$",
    link=31,
    stack_pointer=29,
    frame_pointer=30,
    arguments=span(4, 7),
    results=span(2, 3),
    saved=span(16, 23) | span(26, 28) | {30},
    scratch=span(1, 15) | span(24, 25),
    global_register=22,
    base_pointers=Registers({23}),
    reserved=span(26, 28) | {1},
    # Under fp=xx, each even register stands for a pair.
    float_bytes=8,
    floats=span(0, 30, 2),
    saved_floats=span(20, 30, 2),
    float_arguments=span(12, 14, 2),
    float_results=span(0, 2, 2),
    home_bytes=16,
    small_data_pointer=28,
    call_number=2,
)
# Each function derives $gp from its own address, and need not restore the caller's.
MIPS_PIC = replace(
    MIPS_STATIC,
    name="mips-pic",
    flags="-march=mips32r2",
    gcc_offer=MIPS_GCC.plus(Has.NOTHING, PIC, ("-mxgot",)),
    clang_offer=MIPS_CLANG.plus(Has.NOTHING, PIC, ("-mxgot",)),
    saved=MIPS_STATIC.saved - {28},
    scratch=MIPS_STATIC.scratch | {28},
    small_data_pointer=None,
    callee_address=25,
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
    THUMB2_SOFT: 2,
    THUMB2_SOFTFP: 1,
    THUMB2_HARD: 2,
    ARMV6M: 3,
    MIPS_STATIC: 2,
    MIPS_PIC: 2,
}
NAMES = [*dict.fromkeys(name for abi in WEIGHTS for name in [abi.family.value, abi.name])]


def named(names: list[str]) -> list[Abi]:
    """Each name is that of an ABI or of a family."""
    return [abi for abi in WEIGHTS if abi.name in names or abi.family.value in names]
