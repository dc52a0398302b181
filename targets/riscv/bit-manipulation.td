// The Zba, Zbb and Zbs extensions.

//===-- Zba: address arithmetic -------------------------------------------===//

defvar UnsignedWord = (i64 (zext (i32 $rs1)));

let Requires = [ExtZba] in {
  foreach n = 1...3 in
    def SH#n#ADD : Binary<"sh" # n # "add", (add (shl $rs1, n), $rs2), WriteBitManip>,
                   OpBits<!mul(n, 2), 0x10>;

#ifdef RV64
  def ADD_UW : Binary<"add.uw", (add UnsignedWord, $rs2)>, OpBits<0, 4, 0x3b>;
  foreach n = 1...3 in
    def SH#n#ADD_UW : Binary<"sh" # n # "add.uw", (add (shl UnsignedWord, n), $rs2),
                             WriteBitManip>, OpBits<!mul(n, 2), 0x10, 0x3b>;
  def SLLI_UW : WithImmediate<"slli.uw", ShiftAmount, (shl UnsignedWord, $imm), WriteShift>,
                OpShiftBits<1, 4, 0x1b>;
#endif
}
#ifdef RV64
def : Alias<"zext.w $rd, $rs", (ADD_UW $rd, $rs, X0), true>;
#endif

//===-- Zbb: basic bit manipulation ---------------------------------------===//

// Adding 0x7f to the low seven bits of a byte carries into its top bit unless they are all clear.
defvar LowSevens = !if(IsRV64, 0x7f7f7f7f7f7f7f7f, 0x7f7f7f7f);
defvar NonZeroBytes = (and (or (add (and $rs1, LowSevens), LowSevens), $rs1), !xor(LowSevens, -1));

let Requires = [ExtZbb] in {
  def ANDN : Binary<"andn", (and $rs1, (not $rs2))>, OpBits<7, 0x20>;
  def ORN : Binary<"orn", (or $rs1, (not $rs2))>, OpBits<6, 0x20>;
  def XNOR : Binary<"xnor", (not (xor $rs1, $rs2))>, OpBits<4, 0x20>;

  def MIN : Binary<"min", (smin $rs1, $rs2), WriteBitManip>, OpBits<4, 5>;
  def MAX : Binary<"max", (smax $rs1, $rs2), WriteBitManip>, OpBits<6, 5>;
  def MINU : Binary<"minu", (umin $rs1, $rs2), WriteBitManip>, OpBits<5, 5>;
  def MAXU : Binary<"maxu", (umax $rs1, $rs2), WriteBitManip>, OpBits<7, 5>;

  def CLZ : Unary<"clz", (ctlz $rs1), WriteBitManip>, OpUnaryBits<1, 0x600>;
  def CTZ : Unary<"ctz", (cttz $rs1), WriteBitManip>, OpUnaryBits<1, 0x601>;
  def CPOP : Unary<"cpop", (ctpop $rs1), WritePopCount, ReadDefault>, OpUnaryBits<1, 0x602>;

  def SEXT_B : Unary<"sext.b", (sext (i8 $rs1))>, OpUnaryBits<1, 0x604>;
  def SEXT_H : Unary<"sext.h", (sext (i16 $rs1))>, OpUnaryBits<1, 0x605>;
  let IsSpecialCase = true in // It packs with zero.
    def ZEXT_H : Unary<"zext.h", (zext (i16 $rs1))>, OpUnaryBits<4, 0x080, !if(IsRV64, 0x3b, 0x33)>;

  def ROL : Binary<"rol", (rotr $rs1, (and (neg $rs2), !sub(XLEN, 1))), WriteBitManip>,
            OpBits<1, 0x30>;
  def ROR : Binary<"ror", (rotr $rs1, Amount), WriteBitManip>, OpBits<5, 0x30>;
  def RORI : WithImmediate<"rori", ShiftAmount, (rotr $rs1, $imm), WriteBitManip>,
             OpShiftBits<5, 0x30>;

  def REV8 : Unary<"rev8", (bswap $rs1)>, OpUnaryBits<5, !if(IsRV64, 0x6b8, 0x698)>;
  def ORC_B : Unary<"orc.b", (mul (lshr NonZeroBytes, 7), 0xff), WriteBitManip>,
              OpUnaryBits<5, 0x287>;

#ifdef RV64
  def CLZW : Unary<"clzw", (zext (ctlz (i32 $rs1))), WriteBitManip>, OpUnaryBits<1, 0x600, 0x1b>;
  def CTZW : Unary<"ctzw", (zext (cttz (i32 $rs1))), WriteBitManip>, OpUnaryBits<1, 0x601, 0x1b>;
  def CPOPW : Unary<"cpopw", (zext (ctpop (i32 $rs1))), WritePopCount, ReadDefault>,
              OpUnaryBits<1, 0x602, 0x1b>;
  def ROLW : Binary<"rolw", (sext (rotr (i32 $rs1), (and (neg (i32 $rs2)), 31))), WriteBitManip>,
             OpBits<1, 0x30, 0x3b>;
  def RORW : Binary<"rorw", (sext (rotr (i32 $rs1), WordAmount)), WriteBitManip>,
             OpBits<5, 0x30, 0x3b>;
  def RORIW : WithImmediate<"roriw", Unsigned5, (sext (rotr (i32 $rs1), $imm)), WriteBitManip>,
              OpShiftBits<5, 0x30, 0x1b>;
#endif
}
def : ImmediateSpelling<"ror", RORI>;
#ifdef RV64
def : ImmediateSpelling<"rorw", RORIW>;
#endif

//===-- Zbs: single bits --------------------------------------------------===//

let Requires = [ExtZbs] in {
  def BSET : Binary<"bset", (or $rs1, (shl 1, Amount)), WriteBitManip>, OpBits<1, 0x14>;
  def BCLR : Binary<"bclr", (and $rs1, (not (shl 1, Amount))), WriteBitManip>, OpBits<1, 0x24>;
  def BINV : Binary<"binv", (xor $rs1, (shl 1, Amount)), WriteBitManip>, OpBits<1, 0x34>;
  def BEXT : Binary<"bext", (and (lshr $rs1, Amount), 1), WriteShift>, OpBits<5, 0x24>;

  def BSETI : WithImmediate<"bseti", ShiftAmount, (or $rs1, (shl 1, $imm)), WriteBitManip>,
              OpShiftBits<1, 0x14>;
  def BCLRI : WithImmediate<"bclri", ShiftAmount, (and $rs1, (not (shl 1, $imm))), WriteBitManip>,
              OpShiftBits<1, 0x24>;
  def BINVI : WithImmediate<"binvi", ShiftAmount, (xor $rs1, (shl 1, $imm)), WriteBitManip>,
              OpShiftBits<1, 0x34>;
  def BEXTI : WithImmediate<"bexti", ShiftAmount, (and (lshr $rs1, $imm), 1), WriteShift>,
              OpShiftBits<5, 0x24>;
}
def : ImmediateSpelling<"bset", BSETI>;
def : ImmediateSpelling<"bclr", BCLRI>;
def : ImmediateSpelling<"binv", BINVI>;
def : ImmediateSpelling<"bext", BEXTI>;

//===-- Without them ------------------------------------------------------===//

// Where the extension is missing, assemblers make these mnemonics from two shifts.
class ByShifts<string name, dag value> : Unary<name, value, WriteShift> {
  let Parts = [WriteShift];
  let HasExactSize = false;
}

def SEXT_B_SHIFTS : ByShifts<"sext.b", (sext (i8 $rs1))>;
def SEXT_H_SHIFTS : ByShifts<"sext.h", (sext (i16 $rs1))>;
def ZEXT_H_SHIFTS : ByShifts<"zext.h", (zext (i16 $rs1))>;
#ifdef RV64
def ZEXT_W_SHIFTS : ByShifts<"zext.w", UnsignedWord>;
#endif
