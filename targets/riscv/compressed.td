// The C and Zcb extensions. tdopt writes the ordinary mnemonics and the assembler compresses them,
// so this only says which come out in two bytes, and how to read the `c.` mnemonics and their bits. The
// few that llvm-mc shortens and GNU as does not are left out.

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

// Stores are those from `minor` 4 up.
class ShortAccessBits<int minor, int bytes, bit onStack> : CBits<!if(onStack, 2, 0), minor> {
  bits<5> data; bits<3> base; bits<9> offset;
  // The lowest bits of an offset are zero, so its highest take their places.
  bits<3> low = !if(!eq(bytes, 4), {offset{2}, offset{7...6}}, offset{8...6});
  bits<2> short = !if(!eq(bytes, 4), {offset{2}, offset{6}}, offset{7...6});
  let middle = !if(!not(onStack), {offset{5...3}, base, short, data{2...0}},
               !if(!lt(minor, 4), {offset{5}, data, offset{4...3}, low}, {offset{5...3}, low, data}));
}

multiclass ShortAccess<string name, Instruction op, int minor, int bytes, RegisterClass data,
                       RegisterClass stackData, list<Feature> features = []> {
  foreach onStack = [false, true] in {
    defvar mnemonic = name # !if(onStack, "sp", "");
    defvar value = !if(onStack, stackData, data);
    defvar base = !if(onStack, StackGPR, ShortGPR);
    defvar offset = !cast<Immediate>(!if(onStack, "StackOffset", "ShortOffset") # bytes);
    def : Short<(op value:$data, base:$base, offset:$offset), features>;
    def : ShortSpelling<mnemonic # " $data, ${offset}($base)",
                        (ins value:$data, base:$base, offset:$offset), (op $data, $base, $offset)>,
          ShortAccessBits<minor, bytes, onStack>;
    def : ShortSpelling<mnemonic # " $data, ($base)", (ins value:$data, base:$base),
                        (op $data, $base, 0)>;
  }
}

//===-- Arithmetic --------------------------------------------------------===//

// Each of these is over `$rd` and `$x`.
class ShortWideBits<int quadrant, int minor> : CBits<quadrant, minor> {
  bits<5> rd; bits<6> x;
  let middle = {x{5}, rd, x{4...0}};
}
class ShortPairBits<bit top> : CBits<2, 4> {
  bits<5> rd; bits<5> x;
  let middle = {top, rd, x};
}
class ShortNumberBits<bits<2> selector> : CBits<1, 4> {
  bits<3> rd; bits<6> x;
  let middle = {x{5}, selector, rd, x{4...0}};
}
class ShortRegisterBits<bits<3> selector> : CBits<1, 4> {
  bits<3> rd; bits<3> x;
  let middle = {selector{2}, 0b11, rd, selector{1...0}, x};
}
class ShortStackBits : CBits<1, 3> {
  bits<5> rd; bits<10> x;
  let middle = {x{9}, rd, x{4}, x{6}, x{8...7}, x{5}};
}

defm : InPlace<"add", ADD, NonZeroGPR, NonZeroGPR, true>, ShortPairBits<1>;
defm : InPlace<"sub", SUB, ShortGPR, ShortGPR>, ShortRegisterBits<0>;
defm : InPlace<"and", AND, ShortGPR, ShortGPR, true>, ShortRegisterBits<3>;
defm : InPlace<"or", OR, ShortGPR, ShortGPR, true>, ShortRegisterBits<2>;
defm : InPlace<"xor", XOR, ShortGPR, ShortGPR, true>, ShortRegisterBits<1>;
defm : InPlace<"addi", ADDI, NonZeroGPR, NonZero6>, ShortWideBits<1, 0>;
defm : InPlace<"addi16sp", ADDI, StackGPR, StackAdjustment>, ShortStackBits;
defm : InPlace<"andi", ANDI, ShortGPR, Signed6>, ShortNumberBits<2>;
defm : InPlace<"slli", SLLI, NonZeroGPR, NonZeroShift>, ShortWideBits<2, 0>;
defm : InPlace<"srli", SRLI, ShortGPR, NonZeroShift>, ShortNumberBits<0>;
defm : InPlace<"srai", SRAI, ShortGPR, NonZeroShift>, ShortNumberBits<1>;
#ifdef RV64
defm : InPlace<"addw", ADDW, ShortGPR, ShortGPR, true>, ShortRegisterBits<5>;
defm : InPlace<"subw", SUBW, ShortGPR, ShortGPR>, ShortRegisterBits<4>;
defm : InPlace<"addiw", ADDIW, NonZeroGPR, Signed6>, ShortWideBits<1, 1>;
#endif

def : Short<(ADDI X0, X0, 0)>;
def : ShortSpelling<"nop", (ins), (ADDI X0, X0, 0)> { bits<16> Inst = 0x0001; }

def : Short<(ADDI NonZeroGPR:$rd, X0, Signed6:$imm)>;
def : ShortSpelling<"li $rd, $x", (ins NonZeroGPR:$rd, Signed6:$x), (ADDI $rd, X0, $x)>,
      ShortWideBits<1, 2>;

def : Short<(LUI ShortLuiGPR:$rd, ShortUpper:$imm)>;
def : ShortSpelling<"lui $rd, $x", (ins ShortLuiGPR:$rd, ShortUpper:$x), (LUI $rd, $x)>,
      ShortWideBits<1, 3>;

def : Short<(ADDI NonZeroGPR:$rd, NonZeroGPR:$rs, 0)>;
def : Short<(ADD NonZeroGPR:$rd, X0, NonZeroGPR:$rs)>;
def : ShortSpelling<"mv $rd, $x", (ins NonZeroGPR:$rd, NonZeroGPR:$x), (ADDI $rd, $x, 0)>,
      ShortPairBits<0>;

def : Short<(ADDI ShortGPR:$rd, X2, FrameAddress:$imm)>;
def : ShortSpelling<"addi4spn $rd, $sp, $imm", (ins ShortGPR:$rd, StackGPR:$sp, FrameAddress:$imm),
                    (ADDI $rd, $sp, $imm)>, CBits<0, 0> {
  bits<3> rd; bits<10> imm;
  let middle = {imm{5...4}, imm{9...6}, imm{2}, imm{3}, rd};
}

//===-- Loads and stores --------------------------------------------------===//

defm : ShortAccess<"lw", LW, 2, 4, ShortGPR, NonZeroGPR>;
defm : ShortAccess<"sw", SW, 6, 4, ShortGPR, GPR>;
defm : ShortAccess<"fld", FLD, 1, 8, ShortFPR, FPR, [ExtZcd]>;
defm : ShortAccess<"fsd", FSD, 5, 8, ShortFPR, FPR, [ExtZcd]>;
#ifdef RV64
defm : ShortAccess<"ld", LD, 3, 8, ShortGPR, NonZeroGPR>;
defm : ShortAccess<"sd", SD, 7, 8, ShortGPR, GPR>;
#else
defm : ShortAccess<"flw", FLW, 3, 4, ShortFPR, FPR, [ExtZcf]>;
defm : ShortAccess<"fsw", FSW, 7, 4, ShortFPR, FPR, [ExtZcf]>;
#endif

//===-- Control -----------------------------------------------------------===//

foreach op = [BEQ, BNE] in {
  def : Short<(op ShortGPR:$rs, X0, ShortBranchTarget:$target)>;
  def : ShortSpelling<!tolower(!cast<string>(op)) # "z $rs, $target", (ins ShortGPR:$rs),
                      (op $rs, X0, $target)>, CBLayout {
    let opcode = 1;
    let funct3 = !if(!eq(op, BEQ), 6, 7);
  }
}

def : Short<(J ShortJumpTarget:$target)>;
def : ShortSpelling<"j $target", (ins), (J $target)>, CJLayout { let opcode = 1; let funct3 = 5; }
#ifndef RV64
def : ShortSpelling<"jal $target", (ins), (JAL X1, $target)>, CJLayout {
  let opcode = 1;
  let funct3 = 1;
}
#endif

def : Short<(JR NonZeroGPR:$rs)>;
def : ShortSpelling<"jr $rd", (ins NonZeroGPR:$rd), (JR $rd)>, ShortPairBits<0> { let x = 0; }
def : Short<(JALR X1, NonZeroGPR:$rs)>;
def : ShortSpelling<"jalr $rd", (ins NonZeroGPR:$rd), (JALR X1, $rd)>, ShortPairBits<1> { let x = 0; }

def : Short<(EBREAK)>;
def : ShortSpelling<"ebreak", (ins), (EBREAK)> { bits<16> Inst = 0x9002; }
def : Short<(UNIMP)>;
def : ShortSpelling<"unimp", (ins), (UNIMP)> { bits<16> Inst = 0; }

//===-- Zcb ---------------------------------------------------------------===//

def ByteOffset : Unsigned<2>;
def HalfOffset : Scaled<0, 2, 2>;

class ShortPartBits<bit stores, bit isByte, bit isSigned> : CBits<0, 4> {
  bits<3> data; bits<3> base; bits<2> offset;
  bits<2> selector = !if(isByte, {0, offset{0}}, {1, isSigned});
  let middle = {0, stores, selector{1}, base, selector{0}, offset{1}, data};
}

foreach op = [LBU, SB, LH, LHU, SH] in {
  defvar isByte = !or(!eq(op, LBU), !eq(op, SB));
  defvar mnemonic = !tolower(!cast<string>(op));
  defvar offset = !if(isByte, ByteOffset, HalfOffset);
  def : Short<(op ShortGPR:$data, ShortGPR:$base, offset:$offset), [ExtZcb]>;
  def : ShortSpelling<mnemonic # " $data, ${offset}($base)",
                      (ins ShortGPR:$data, ShortGPR:$base, offset:$offset),
                      (op $data, $base, $offset)>,
        ShortPartBits<!or(!eq(op, SB), !eq(op, SH)), isByte, !eq(op, LH)>;
  def : ShortSpelling<mnemonic # " $data, ($base)", (ins ShortGPR:$data, ShortGPR:$base),
                      (op $data, $base, 0)>;
}

// It changes one register. `rest` holds any further operand.
multiclass OnOneRegister<string name, Instruction op, int selector, dag rest = (op)> {
  def : Short<!con((op ShortGPR:$rd, $rd), rest), [ExtZcb]>;
  def : ShortSpelling<name # " $rd", (ins ShortGPR:$rd), !con((op $rd, $rd), rest)>,
        ShortRegisterBits<7> { let x = selector; }
}

defm : OnOneRegister<"not", XORI, 5, (XORI -1)>;
defm : OnOneRegister<"zext.b", ANDI, 0, (ANDI 255)>;
defm : OnOneRegister<"zext.h", ZEXT_H, 2>;
defm : OnOneRegister<"sext.b", SEXT_B, 1>;
defm : OnOneRegister<"sext.h", SEXT_H, 3>;
#ifdef RV64
defm : OnOneRegister<"zext.w", ADD_UW, 4, (ADD_UW X0)>;
#endif
defm : InPlace<"mul", MUL, ShortGPR, ShortGPR, true, [ExtZcb]>, ShortRegisterBits<6>;
