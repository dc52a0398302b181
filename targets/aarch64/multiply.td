// Multiplication, division and checksums.

multiclass MultiplyAdd<string mnemonic, string withoutAddend, Size s, RegisterClass factors,
                       dag value> {
  def NAME : Computes<mnemonic # " $rd, $rn, $rm, $ra", s.Reg,
                      (ins factors:$rn, factors:$rm, s.Reg:$ra), value,
                      [WriteMultiply, ReadFactor, ReadFactor, ReadAddend]>;
  def : Alias<withoutAddend # " $rd, $rn, $rm", (!cast<Instruction>(NAME) $rd, $rn, $rm, s.Zero),
              true>;
}

class TwoRegisters<string mnemonic, Size s, dag value, list<SchedReadWrite> sched>
    : Computes<mnemonic # " $rd, $rn, $rm", s.Reg, (ins s.Reg:$rn, s.Reg:$rm), value, sched>;

class Divide<string mnemonic, Size s, Operator op>
    : TwoRegisters<mnemonic, s, (select (eq $rm, 0), 0, (op $rn, $rm)),
                   [WriteDivide, ReadDivide, ReadDivide]>;

foreach s = Sizes in {
  defm MADD # s.Letter : MultiplyAdd<"madd", "mul", s, s.Reg, (add $ra, (mul $rn, $rm))>;
  defm MSUB # s.Letter : MultiplyAdd<"msub", "mneg", s, s.Reg, (sub $ra, (mul $rn, $rm))>;
  def SDIV # s.Letter : Divide<"sdiv", s, sdiv>;
  def UDIV # s.Letter : Divide<"udiv", s, udiv>;
}

defvar SignedProduct = (mul (sext $rn), (sext $rm));
defvar UnsignedProduct = (mul (zext $rn), (zext $rm));
defm SMADDL : MultiplyAdd<"smaddl", "smull", Doubleword, WReg, (add $ra, SignedProduct)>;
defm SMSUBL : MultiplyAdd<"smsubl", "smnegl", Doubleword, WReg, (sub $ra, SignedProduct)>;
defm UMADDL : MultiplyAdd<"umaddl", "umull", Doubleword, WReg, (add $ra, UnsignedProduct)>;
defm UMSUBL : MultiplyAdd<"umsubl", "umnegl", Doubleword, WReg, (sub $ra, UnsignedProduct)>;

defvar HighProductTiming = [WriteMultiply, ReadFactor, ReadFactor];
def SMULH : TwoRegisters<"smulh", Doubleword, (mulhs $rn, $rm), HighProductTiming>;
def UMULH : TwoRegisters<"umulh", Doubleword, (mulhu $rn, $rm), HighProductTiming>;

foreach polynomial = ["crc32", "crc32c"] in
  foreach size = ["b", "h", "w", "x"] in
    def !toupper(polynomial # size)
        : Inst<polynomial # size # " $rd, $rn, $rm", (outs WReg:$rd),
               (ins WReg:$rn, !if(!eq(size, "x"), XReg, WReg):$rm), [WriteCRC, ReadALU, ReadALU]> {
      let Requires = [HasCRC];
    }
