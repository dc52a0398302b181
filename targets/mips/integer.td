// Arithmetic, logic and fields. `add` and `sub` trap on overflow and compilers never write them, so
// they are left out.

class Binary<string mnemonic, dag value>
    : Computes<mnemonic # " $rd, $rs, $rt", (ins GPR:$rs, GPR:$rt), value>;
class WithNumber<string mnemonic, Immediate kind, dag value>
    : Computes<mnemonic # " $rd, $rs, $imm", (ins GPR:$rs, kind:$imm), value>;
class Unary<string mnemonic, dag value> : Computes<mnemonic # " $rd, $rs", (ins GPR:$rs), value>;

def ADDU : Binary<"addu", (add $rs, $rt)>;
def SUBU : Binary<"subu", (sub $rs, $rt)>;
def AND : Binary<"and", (and $rs, $rt)>;
def OR : Binary<"or", (or $rs, $rt)>;
def XOR : Binary<"xor", (xor $rs, $rt)>;
def NOR : Binary<"nor", (not (or $rs, $rt))>;
def SLT : Binary<"slt", (zext (slt $rs, $rt))>;
def SLTU : Binary<"sltu", (zext (ult $rs, $rt))>;

def ADDIU : WithNumber<"addiu", Offset, (add $rs, $imm)>;
def ANDI : WithNumber<"andi", Unsigned16, (and $rs, $imm)>;
def ORI : WithNumber<"ori", Unsigned16, (or $rs, $imm)>;
def XORI : WithNumber<"xori", Unsigned16, (xor $rs, $imm)>;
def SLTI : WithNumber<"slti", Signed16, (zext (slt $rs, $imm))>;
def SLTIU : WithNumber<"sltiu", Signed16, (zext (ult $rs, $imm))>;
def LUI : Computes<"lui $rd, $imm", (ins UpperHalf:$imm), (shl $imm, 16)>;

multiclass Shift<string mnemonic, Operator op> {
  def NAME : WithNumber<mnemonic, BitNumber, (op $rs, $imm)>;
  def V : Binary<mnemonic # "v", (op $rs, (and $rt, 31))>;
  def : Alias<mnemonic # " $rd, $rs, $rt", (!cast<Instruction>(NAME # "V") $rd, $rs, $rt)>;
}
defm SLL : Shift<"sll", shl>;
defm SRL : Shift<"srl", lshr>;
defm SRA : Shift<"sra", ashr>;
defm ROTR : Shift<"rotr", rotr>;
def : Alias<"ror $rd, $rs, $imm", (ROTR $rd, $rs, $imm)>;
def : Alias<"ror $rd, $rs, $rt", (ROTRV $rd, $rs, $rt)>;

class NumberSpelling<string mnemonic, Instruction meant, Immediate kind>
    : Alias<mnemonic # " $rd, $rs, $imm", (meant $rd, $rs, $imm)> {
  let Ins = (ins kind:$imm);
}
def : NumberSpelling<"addu", ADDIU, Signed16>;
def : NumberSpelling<"and", ANDI, Unsigned16>;
def : NumberSpelling<"or", ORI, Unsigned16>;
def : NumberSpelling<"xor", XORI, Unsigned16>;
def : NumberSpelling<"slt", SLTI, Signed16>;
def : NumberSpelling<"sltu", SLTIU, Signed16>;

def SEB : Unary<"seb", (sext (i8 $rs))>;
def SEH : Unary<"seh", (sext (i16 $rs))>;
def CLZ : Unary<"clz", (ctlz $rs)>;
def CLO : Unary<"clo", (ctlz (not $rs))>;
def WSBH : Unary<"wsbh", (rotr (bswap $rs), 16)>;

defvar FieldMask = (sub (shl 1, $size), 1);
let When = (ule (add $pos, $size), 32) in {
  def EXT : Computes<"ext $rd, $rs, $pos, $size", (ins GPR:$rs, BitNumber:$pos, BitCount:$size),
                     (and (lshr $rs, $pos), FieldMask)>;
  def INS : Computes<"ins $rd, $rs, $pos, $size", (ins GPR:$rd, GPR:$rs, BitNumber:$pos, BitCount:$size),
                     (or (and $rd, (not (shl FieldMask, $pos))), (shl (and $rs, FieldMask), $pos))>;
}

def MOVZ : Computes<"movz $rd, $rs, $rt", (ins GPR:$rd, GPR:$rs, GPR:$rt), (select (eq $rt, 0), $rs, $rd)>;
def MOVN : Computes<"movn $rd, $rs, $rt", (ins GPR:$rd, GPR:$rs, GPR:$rt), (select (ne $rt, 0), $rs, $rd)>;

let IsPreferred = true in {
  def : Alias<"nop", (SLL ZERO, ZERO, 0)>;
  def : Alias<"move $rd, $rs", (OR $rd, $rs, ZERO)>;
  def : Alias<"negu $rd, $rs", (SUBU $rd, ZERO, $rs)>;
  def : Alias<"not $rd, $rs", (NOR $rd, $rs, ZERO)>;
}

//===-- Numbers -----------------------------------------------------------===//

def LI : Computes<"li $rd, $imm", (ins Word:$imm), (i32 $imm)> {
  let Count = 2;
  let HasExactSize = false;
}

defvar UpperBits = (and (lshr $value, 16), 0xffff);
let Pseudo = LI in {
  def : ConstantRecipe<GPR, [(ADDIU $rd, ZERO, $value)]>;
  def : ConstantRecipe<GPR, [(ORI $rd, ZERO, $value)]>;
  def : ConstantRecipe<GPR, [(LUI $rd, UpperBits)]>;
  def : ConstantRecipe<GPR, [(LUI $rd, UpperBits), (ORI $rd, $rd, (and $value, 0xffff))]>;
}

//===-- Products and quotients --------------------------------------------===//

def MUL : Computes<"mul $rd, $rs, $rt", (ins GPR:$rs, GPR:$rt), (mul $rs, $rt), WriteMul> {
  let Defs = [HI, LO];
  let Scratch = ["HI", "LO"];
}

class Accumulates<string mnemonic, dag value, list<Register> uses = [HI, LO]>
    : Inst<mnemonic # " $rs, $rt", (outs), (ins GPR:$rs, GPR:$rt), WriteProduct> {
  let Defs = [HI, LO];
  let Uses = uses;
  let Semantics = [(set HI, (extract value, 63, 32)), (set LO, (extract value, 31, 0))];
}

foreach extend = [sext, zext] in {
  defvar suffix = !if(!eq(extend, zext), "u", "");
  defvar product = (mul (i64 (extend $rs)), (i64 (extend $rt)));
  def MULT # !toupper(suffix) : Inst<"mult" # suffix # " $rs, $rt", (outs), (ins GPR:$rs, GPR:$rt), WriteProduct> {
    let Defs = [HI, LO];
    let Semantics = [(set HI, (!cast<Operator>(!if(!eq(extend, zext), "mulhu", "mulhs")) $rs, $rt)), (set LO, (mul $rs, $rt))];
  }
  def MADD # !toupper(suffix) : Accumulates<"madd" # suffix, (add (concat HI, LO), product)>;
  def MSUB # !toupper(suffix) : Accumulates<"msub" # suffix, (sub (concat HI, LO), product)>;
}

// With another destination it is a macro. Dividing by zero may give anything; this is what qemu gives.
class Divides<string mnemonic, Operator quotient, Operator remainder>
    : Inst<mnemonic # " $none, $rs, $rt", (outs Zero:$none), (ins GPR:$rs, GPR:$rt), WriteDiv> {
  let Defs = [HI, LO];
  let Semantics = [(set $none, 0), (set LO, (select (eq $rt, 0), $rs, (quotient $rs, $rt))),
                   (set HI, (select (eq $rt, 0), 0, (remainder $rs, $rt)))];
}
def DIV : Divides<"div", sdiv, srem>;
def DIVU : Divides<"divu", udiv, urem>;

foreach half = [HI, LO] in {
  defvar name = !cast<string>(half);
  def MF # name : Computes<"mf" # !tolower(name) # " $rd", (ins), (i32 half)> { let Uses = [half]; }
  def MT # name : Inst<"mt" # !tolower(name) # " $rs", (outs), (ins GPR:$rs)> {
    let Defs = [half];
    let Semantics = [(set half, $rs)];
  }
}
