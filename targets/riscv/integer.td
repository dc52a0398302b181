// Integer arithmetic, logic, shifts and comparisons.

class Unary<string name, dag value, SchedWrite write = WriteALU, SchedRead read = ReadALU>
    : Instruction {
  let Syntax = name # " $rd, $rs1";
  let Outs = (outs GPR:$rd);
  let Ins = (ins GPR:$rs1);
  let Semantics = [(set $rd, value)];
  let Sched = [write, read];
}

class Binary<string name, dag value, SchedWrite write = WriteALU, SchedRead read = ReadALU>
    : Unary<name, value, write, read> {
  let Syntax = name # " $rd, $rs1, $rs2";
  let Ins = (ins GPR:$rs1, GPR:$rs2);
  let Sched = [write, read, read];
}

class WithImmediate<string name, Immediate kind, dag value, SchedWrite write = WriteALU>
    : Unary<name, value, write> {
  let Syntax = name # " $rd, $rs1, $imm";
  let Ins = (ins GPR:$rs1, kind:$imm);
}

// Assemblers also take an immediate after the mnemonic of the register form.
class ImmediateSpelling<string name, Instruction instruction>
    : Alias<name # " $rd, $rs1, $imm", (instruction $rd, $rs1, $imm)>;

// A register gives only as many bits of a shift amount as the width needs.
defvar Amount = (and $rs2, !sub(XLEN, 1));
defvar WordAmount = (and (i32 $rs2), 31);

def ADD : Binary<"add", (add $rs1, $rs2)>, OpBits<0, 0>;
def SUB : Binary<"sub", (sub $rs1, $rs2)>, OpBits<0, 0x20>;
def AND : Binary<"and", (and $rs1, $rs2)>, OpBits<7, 0>;
def OR : Binary<"or", (or $rs1, $rs2)>, OpBits<6, 0>;
def XOR : Binary<"xor", (xor $rs1, $rs2)>, OpBits<4, 0>;
def SLT : Binary<"slt", (zext (slt $rs1, $rs2))>, OpBits<2, 0>;
def SLTU : Binary<"sltu", (zext (ult $rs1, $rs2))>, OpBits<3, 0>;
def SLL : Binary<"sll", (shl $rs1, Amount), WriteShiftByRegister>, OpBits<1, 0>;
def SRL : Binary<"srl", (lshr $rs1, Amount), WriteShiftByRegister>, OpBits<5, 0>;
def SRA : Binary<"sra", (ashr $rs1, Amount), WriteShiftByRegister>, OpBits<5, 0x20>;

def ADDI : WithImmediate<"addi", Offset12, (add $rs1, $imm)>, OpImmBits<0>;
def ANDI : WithImmediate<"andi", Signed12, (and $rs1, $imm)>, OpImmBits<7>;
def ORI : WithImmediate<"ori", Signed12, (or $rs1, $imm)>, OpImmBits<6>;
def XORI : WithImmediate<"xori", Signed12, (xor $rs1, $imm)>, OpImmBits<4>;
def SLTI : WithImmediate<"slti", Signed12, (zext (slt $rs1, $imm))>, OpImmBits<2>;
def SLTIU : WithImmediate<"sltiu", Signed12, (zext (ult $rs1, $imm))>, OpImmBits<3>;
def SLLI : WithImmediate<"slli", ShiftAmount, (shl $rs1, $imm), WriteShift>, OpShiftBits<1, 0>;
def SRLI : WithImmediate<"srli", ShiftAmount, (lshr $rs1, $imm), WriteShift>, OpShiftBits<5, 0>;
def SRAI : WithImmediate<"srai", ShiftAmount, (ashr $rs1, $imm), WriteShift>, OpShiftBits<5, 0x20>;

def : ImmediateSpelling<"add", ADDI>;
def : ImmediateSpelling<"and", ANDI>;
def : ImmediateSpelling<"or", ORI>;
def : ImmediateSpelling<"xor", XORI>;
def : ImmediateSpelling<"slt", SLTI>;
def : ImmediateSpelling<"sltu", SLTIU>;
def : ImmediateSpelling<"sll", SLLI>;
def : ImmediateSpelling<"srl", SRLI>;
def : ImmediateSpelling<"sra", SRAI>;

let IsPreferred = true in {
  def : Alias<"nop", (ADDI X0, X0, 0)>;
  def : Alias<"li $rd, $imm", (ADDI $rd, X0, $imm)> { let Ins = (ins Signed12:$imm); }
  def : Alias<"mv $rd, $rs", (ADDI $rd, $rs, 0)>;
  def : Alias<"not $rd, $rs", (XORI $rd, $rs, -1)>;
  def : Alias<"neg $rd, $rs", (SUB $rd, X0, $rs)>;
  def : Alias<"seqz $rd, $rs", (SLTIU $rd, $rs, 1)>;
  def : Alias<"snez $rd, $rs", (SLTU $rd, X0, $rs)>;
  def : Alias<"sltz $rd, $rs", (SLT $rd, $rs, X0)>;
  def : Alias<"sgtz $rd, $rs", (SLT $rd, X0, $rs)>;
}
def : Alias<"move $rd, $rs", (ADDI $rd, $rs, 0)>;
def : Alias<"zext.b $rd, $rs", (ANDI $rd, $rs, 255)>;
def : Alias<"sgt $rd, $rs1, $rs2", (SLT $rd, $rs2, $rs1)>;
def : Alias<"sgtu $rd, $rs1, $rs2", (SLTU $rd, $rs2, $rs1)>;

// The middle of a thread-local access, which the linker may delete.
def ADD_TPREL : Binary<"add", (add $rs1, $rs2)> {
  let Syntax = "add $rd, $rs1, $rs2, %tprel_add($symbol)";
  let Ins = (ins GPR:$rs1, ThreadGPR:$rs2, Symbol:$symbol);
  let IsFrozen = true;
}

// These work on the low 32 bits, and extend the sign of the result.
#ifdef RV64
def ADDW : Binary<"addw", (sext (add (i32 $rs1), (i32 $rs2)))>, OpBits<0, 0, 0x3b>;
def SUBW : Binary<"subw", (sext (sub (i32 $rs1), (i32 $rs2)))>, OpBits<0, 0x20, 0x3b>;
def SLLW : Binary<"sllw", (sext (shl (i32 $rs1), WordAmount)), WriteShiftByRegister>,
           OpBits<1, 0, 0x3b>;
def SRLW : Binary<"srlw", (sext (lshr (i32 $rs1), WordAmount)), WriteShiftByRegister>,
           OpBits<5, 0, 0x3b>;
def SRAW : Binary<"sraw", (sext (ashr (i32 $rs1), WordAmount)), WriteShiftByRegister>,
           OpBits<5, 0x20, 0x3b>;

def ADDIW : WithImmediate<"addiw", Signed12, (sext (add (i32 $rs1), $imm))>, OpImmBits<0, 0x1b>;
def SLLIW : WithImmediate<"slliw", Unsigned5, (sext (shl (i32 $rs1), $imm)), WriteShift>,
            OpShiftBits<1, 0, 0x1b>;
def SRLIW : WithImmediate<"srliw", Unsigned5, (sext (lshr (i32 $rs1), $imm)), WriteShift>,
            OpShiftBits<5, 0, 0x1b>;
def SRAIW : WithImmediate<"sraiw", Unsigned5, (sext (ashr (i32 $rs1), $imm)), WriteShift>,
            OpShiftBits<5, 0x20, 0x1b>;

def : ImmediateSpelling<"addw", ADDIW>;
def : ImmediateSpelling<"sllw", SLLIW>;
def : ImmediateSpelling<"srlw", SRLIW>;
def : ImmediateSpelling<"sraw", SRAIW>;

let IsPreferred = true in {
  def : Alias<"sext.w $rd, $rs", (ADDIW $rd, $rs, 0)>;
  def : Alias<"negw $rd, $rs", (SUBW $rd, X0, $rs)>;
}
#endif

// GNU as knows these only from version 2.41 on.
let Requires = [ExtZicond] in {
  let Encoding = ".insn r 0x33, 5, 7, $rd, $rs1, $rs2" in
    def CZERO_EQZ : Binary<"czero.eqz", (select (eq $rs2, 0), 0, $rs1)>;
  let Encoding = ".insn r 0x33, 7, 7, $rd, $rs1, $rs2" in
    def CZERO_NEZ : Binary<"czero.nez", (select (eq $rs2, 0), $rs1, 0)>;
}
