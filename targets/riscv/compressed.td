// The C and Zcb extensions. tdopt writes the ordinary mnemonics and the assembler compresses them,
// so this only says which come out in two bytes, and how to read the `c.` mnemonics. The few that
// llvm-mc shortens and GNU as does not are left out.

def ShortGPR : RegisterClass<IntegerRegisters<!range(8, 16)>.List>;
def ShortFPR : RegisterClass<FloatRegisters<!range(8, 16)>.List>;
def ShortLuiGPR : RegisterClass<IntegerRegisters<!listconcat([1], !range(3, 32))>.List>;

class Scaled<int min, int max, int step> : Immediate<min, max> { let Step = step; }

def Signed6 : Signed<6>;
let When = (ne $value, 0) in {
  def NonZero6 : Signed<6>;
  def StackAdjustment : Scaled<-512, 496, 16>;
}
def FrameAddress : Scaled<4, 1020, 4>;
def NonZeroShift : Immediate<1, !sub(XLEN, 1)>;
def ShortUpper : Immediate<1, 0xfffff> { let When = (or (ult $value, 32), (uge $value, 0xfffe0)); }
foreach bytes = [4, 8] in {
  def ShortOffset#bytes : Scaled<0, !mul(31, bytes), bytes>;
  def StackOffset#bytes : Scaled<0, !mul(63, bytes), bytes>;
}
def ShortBranchTarget : Address<256>;
def ShortJumpTarget : Address<2048>;

// `.option norvc` turns off Zca, so each form needs that as well as its own extension.
class Short<dag pattern, list<Feature> features = []>
    : ShortForm<pattern, 2, !listconcat([ExtZca], features)>;

class ShortSpelling<string syntax, dag kinds, dag result> : Alias<"c." # syntax, result> {
  let Ins = kinds;
}

// The destination is also the first input.
multiclass InPlace<string name, Instruction op, RegisterClass registers, Operand second,
                   bit commutes = false, list<Feature> features = []> {
  def : Short<(op registers:$rd, $rd, second:$x), features>;
  if commutes then
    def : Short<(op registers:$rd, second:$x, $rd), features>;
  def : ShortSpelling<name # " $rd, $x", (ins registers:$rd, second:$x), (op $rd, $rd, $x)>;
}

multiclass ShortAccess<string name, Instruction op, int bytes, RegisterClass data,
                       RegisterClass stackData, list<Feature> features = []> {
  foreach onStack = [false, true] in {
    defvar mnemonic = name # !if(onStack, "sp", "");
    defvar value = !if(onStack, stackData, data);
    defvar base = !if(onStack, StackGPR, ShortGPR);
    defvar offset = !cast<Immediate>(!if(onStack, "StackOffset", "ShortOffset") # bytes);
    def : Short<(op value:$data, base:$base, offset:$offset), features>;
    def : ShortSpelling<mnemonic # " $data, ${offset}($base)",
                        (ins value:$data, base:$base, offset:$offset), (op $data, $base, $offset)>;
    def : ShortSpelling<mnemonic # " $data, ($base)", (ins value:$data, base:$base),
                        (op $data, $base, 0)>;
  }
}

//===-- Arithmetic --------------------------------------------------------===//

defm : InPlace<"add", ADD, NonZeroGPR, NonZeroGPR, true>;
defm : InPlace<"sub", SUB, ShortGPR, ShortGPR>;
defm : InPlace<"and", AND, ShortGPR, ShortGPR, true>;
defm : InPlace<"or", OR, ShortGPR, ShortGPR, true>;
defm : InPlace<"xor", XOR, ShortGPR, ShortGPR, true>;
defm : InPlace<"addi", ADDI, NonZeroGPR, NonZero6>;
defm : InPlace<"addi16sp", ADDI, StackGPR, StackAdjustment>;
defm : InPlace<"andi", ANDI, ShortGPR, Signed6>;
defm : InPlace<"slli", SLLI, NonZeroGPR, NonZeroShift>;
defm : InPlace<"srli", SRLI, ShortGPR, NonZeroShift>;
defm : InPlace<"srai", SRAI, ShortGPR, NonZeroShift>;
#ifdef RV64
defm : InPlace<"addw", ADDW, ShortGPR, ShortGPR, true>;
defm : InPlace<"subw", SUBW, ShortGPR, ShortGPR>;
defm : InPlace<"addiw", ADDIW, NonZeroGPR, Signed6>;
#endif

def : Short<(ADDI X0, X0, 0)>;
def : ShortSpelling<"nop", (ins), (ADDI X0, X0, 0)>;

def : Short<(ADDI NonZeroGPR:$rd, X0, Signed6:$imm)>;
def : ShortSpelling<"li $rd, $imm", (ins NonZeroGPR:$rd, Signed6:$imm), (ADDI $rd, X0, $imm)>;

def : Short<(LUI ShortLuiGPR:$rd, ShortUpper:$imm)>;
def : ShortSpelling<"lui $rd, $imm", (ins ShortLuiGPR:$rd, ShortUpper:$imm), (LUI $rd, $imm)>;

def : Short<(ADDI NonZeroGPR:$rd, NonZeroGPR:$rs, 0)>;
def : Short<(ADD NonZeroGPR:$rd, X0, NonZeroGPR:$rs)>;
def : ShortSpelling<"mv $rd, $rs", (ins NonZeroGPR:$rd, NonZeroGPR:$rs), (ADDI $rd, $rs, 0)>;

def : Short<(ADDI ShortGPR:$rd, X2, FrameAddress:$imm)>;
def : ShortSpelling<"addi4spn $rd, $sp, $imm", (ins ShortGPR:$rd, StackGPR:$sp, FrameAddress:$imm),
                    (ADDI $rd, $sp, $imm)>;

//===-- Loads and stores --------------------------------------------------===//

defm : ShortAccess<"lw", LW, 4, ShortGPR, NonZeroGPR>;
defm : ShortAccess<"sw", SW, 4, ShortGPR, GPR>;
defm : ShortAccess<"fld", FLD, 8, ShortFPR, FPR, [ExtZcd]>;
defm : ShortAccess<"fsd", FSD, 8, ShortFPR, FPR, [ExtZcd]>;
#ifdef RV64
defm : ShortAccess<"ld", LD, 8, ShortGPR, NonZeroGPR>;
defm : ShortAccess<"sd", SD, 8, ShortGPR, GPR>;
#else
defm : ShortAccess<"flw", FLW, 4, ShortFPR, FPR, [ExtZcf]>;
defm : ShortAccess<"fsw", FSW, 4, ShortFPR, FPR, [ExtZcf]>;
#endif

//===-- Control -----------------------------------------------------------===//

foreach op = [BEQ, BNE] in {
  def : Short<(op ShortGPR:$rs, X0, ShortBranchTarget:$target)>;
  def : ShortSpelling<!tolower(!cast<string>(op)) # "z $rs, $target", (ins ShortGPR:$rs),
                      (op $rs, X0, $target)>;
}

def : Short<(J ShortJumpTarget:$target)>;
def : ShortSpelling<"j $target", (ins), (J $target)>;
#ifndef RV64
def : ShortSpelling<"jal $target", (ins), (JAL X1, $target)>;
#endif

def : Short<(JR NonZeroGPR:$rs)>;
def : ShortSpelling<"jr $rs", (ins NonZeroGPR:$rs), (JR $rs)>;
def : Short<(JALR X1, NonZeroGPR:$rs)>;
def : ShortSpelling<"jalr $rs", (ins NonZeroGPR:$rs), (JALR X1, $rs)>;

def : Short<(EBREAK)>;
def : ShortSpelling<"ebreak", (ins), (EBREAK)>;
def : Short<(UNIMP)>;
def : ShortSpelling<"unimp", (ins), (UNIMP)>;

//===-- Zcb ---------------------------------------------------------------===//

def ByteOffset : Unsigned<2>;
def HalfOffset : Scaled<0, 2, 2>;

foreach op = [LBU, SB, LH, LHU, SH] in {
  defvar mnemonic = !tolower(!cast<string>(op));
  defvar offset = !if(!or(!eq(op, LBU), !eq(op, SB)), ByteOffset, HalfOffset);
  def : Short<(op ShortGPR:$data, ShortGPR:$base, offset:$offset), [ExtZcb]>;
  def : ShortSpelling<mnemonic # " $data, ${offset}($base)",
                      (ins ShortGPR:$data, ShortGPR:$base, offset:$offset),
                      (op $data, $base, $offset)>;
  def : ShortSpelling<mnemonic # " $data, ($base)", (ins ShortGPR:$data, ShortGPR:$base),
                      (op $data, $base, 0)>;
}

// It changes one register. `rest` holds any further operand.
multiclass OnOneRegister<string name, Instruction op, dag rest = (op)> {
  def : Short<!con((op ShortGPR:$rd, $rd), rest), [ExtZcb]>;
  def : ShortSpelling<name # " $rd", (ins ShortGPR:$rd), !con((op $rd, $rd), rest)>;
}

defm : OnOneRegister<"not", XORI, (XORI -1)>;
defm : OnOneRegister<"zext.b", ANDI, (ANDI 255)>;
defm : OnOneRegister<"zext.h", ZEXT_H>;
defm : OnOneRegister<"sext.b", SEXT_B>;
defm : OnOneRegister<"sext.h", SEXT_H>;
#ifdef RV64
defm : OnOneRegister<"zext.w", ADD_UW, (ADD_UW X0)>;
#endif
defm : InPlace<"mul", MUL, ShortGPR, ShortGPR, true, [ExtZcb]>;
