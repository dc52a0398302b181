"""The text of `asm` statements, for each family. A `{}` stands for an operand or a label."""

from dataclasses import dataclass, replace

from .abi import Family, Registers


@dataclass(frozen=True)
class Text:
    lines: str
    clobbers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dialect:
    add: str
    subtract: str
    # Overwrites the first, which may be any register, and adds it to the second.
    spoil: str
    # These take an operand's number, and a place.
    load: str
    store: str
    at_pointer: str
    # Decrements the first, and goes to the label unless that gives zero.
    count_down: str
    jump: str
    # Goes to %l1 if %0 is zero.
    jump_if_zero: Text
    negate_float: str
    float_constraint: str
    # Linux's `close`. It takes the file in %1, and this number in %2.
    system_call: Text
    close: int
    # Each updates %0 from %1, by what is peculiar to the family.
    idioms: tuple[Text, ...] = ()
    constraint: str = "r"
    # Never clobbered, so that operands find a register.
    spared: Registers = Registers()
    # What each statement that is not empty starts with, and clobbers.
    always: Text = Text("")
    # Where to pass a system call's number, if Linux's own register cannot be an operand.
    call_number: int | None = None


RISCV = Dialect(
    add="add {}, {}, {}",
    subtract="sub {}, {}, {}",
    spoil="li {0}, 77; add {1}, {1}, {0}",
    load="lw %{}, {}",
    store="sw %{}, {}",
    at_pointer="0({})",
    count_down="addi {0}, {0}, -1; bnez {0}, {1}",
    jump="j {}",
    jump_if_zero=Text("beqz %0, %l1"),
    negate_float="fneg.s %0, %1",
    float_constraint="f",
    system_call=Text("ecall"),
    close=57,
)
AARCH64 = Dialect(
    add="add {}, {}, {}",
    subtract="sub {}, {}, {}",
    spoil="mov {0}, 77; add {1}, {1}, {0}",
    load="ldr %w{}, {}",
    store="str %w{}, {}",
    at_pointer="[{}]",
    count_down="subs {0}, {0}, #1; b.ne {1}",
    jump="b {}",
    jump_if_zero=Text("cbz %0, %l1"),
    negate_float="fneg %s0, %s1",
    float_constraint="w",
    system_call=Text("svc #0"),
    close=57,
)
CARRY = Text("adds %0, %0, %1; adcs %0, %0, %1", ("cc",))
THUMB2 = Dialect(
    add="add {}, {}, {}",
    subtract="sub {}, {}, {}",
    spoil="mov {0}, #77; add {1}, {1}, {0}",
    load="ldr %{}, {}",
    store="str %{}, {}",
    at_pointer="[{}]",
    count_down="subs {0}, {0}, #1; bne {1}",
    jump="b {}",
    jump_if_zero=Text("cmp %0, #0; beq %l1", ("cc",)),
    negate_float="vneg.f32 %0, %1",
    float_constraint="t",
    # r7 may be the frame pointer.
    system_call=Text("mov r12, r7; mov r7, %2; svc #0; mov r7, r12", ("r12",)),
    call_number=1,
    close=6,
    idioms=(CARRY, Text("cmp %0, %1; ite lo; addlo %0, %0, %1; eorhs %0, %0, %1", ("cc",))),
)
ARMV6M = replace(
    THUMB2,
    add="adds {}, {}, {}",
    subtract="subs {}, {}, {}",
    spoil="mov {0}, {1}; add {1}, {1}, {0}",
    # No branch is sure to reach.
    jump_if_zero=Text("cmp %0, #0; bne 1f; bl %l1; 1:", ("lr",)),
    idioms=(CARRY,),
    constraint="l",
    spared=Registers({5}),
    # gcc starts each statement in the divided syntax.
    always=Text(".syntax unified", ("cc",)),
)
MIPS = Dialect(
    add="addu {}, {}, {}",
    subtract="subu {}, {}, {}",
    spoil="li {0}, 77; addu {1}, {1}, {0}",
    load="lw %{}, {}",
    store="sw %{}, {}",
    at_pointer="0({})",
    count_down="addiu {0}, {0}, -1; bnez {0}, {1}",
    jump="b {}",
    jump_if_zero=Text("beqz %0, %l1"),
    negate_float="neg.s %0, %1",
    float_constraint="f",
    system_call=Text("syscall", (*(f"${n}" for n in [1, 3, *range(7, 16), 24, 25]), "hi", "lo")),
    close=4006,
    idioms=(
        Text("multu %0, %1; madd %1, %1; mfhi %0", ("hi", "lo")),
        Text(".set push; .set noreorder; bltz %0, 1f; addu %0, %0, %1; sll %0, %0, 1; 1: .set pop"),
        Text(".set push; .set noat; sltu $1, %0, %1; addu %0, %0, $1; .set pop", ("$1",)),
    ),
)

DIALECTS = {
    Family.RISCV: RISCV,
    Family.AARCH64: AARCH64,
    Family.THUMB2: THUMB2,
    Family.ARMV6M: ARMV6M,
    Family.MIPS: MIPS,
}
