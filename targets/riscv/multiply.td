// Multiplication and division: the M extension. Dividing by zero does not trap.

let Requires = [ExtZmmul] in {
  def MUL : Binary<"mul", (mul $rs1, $rs2), WriteMul, ReadMul>, OpBits<0, 1>;
  def MULH : Binary<"mulh", (mulhs $rs1, $rs2), WriteMulHigh, ReadMul>, OpBits<1, 1>;
  def MULHU : Binary<"mulhu", (mulhu $rs1, $rs2), WriteMulHigh, ReadMul>, OpBits<3, 1>;
  // Read as unsigned, a negative rs1 is 2^XLEN too large, which adds rs2 to the high half.
  def MULHSU : Binary<"mulhsu", (sub (mulhu $rs1, $rs2), (select (slt $rs1, 0), $rs2, 0)),
                      WriteMulHigh, ReadMul>, OpBits<2, 1>;
#ifdef RV64
  def MULW : Binary<"mulw", (sext (mul (i32 $rs1), (i32 $rs2))), WriteMul, ReadMul>,
             OpBits<0, 1, 0x3b>;
#endif
}

multiclass Division<string name, Operator op, int minor> {
  def NAME : Binary<name, (op $rs1, $rs2), WriteDiv, ReadDiv>, OpBits<minor, 1>;
#ifdef RV64
  def W : Binary<name # "w", (sext (op (i32 $rs1), (i32 $rs2))), WriteDivWord, ReadDiv>,
          OpBits<minor, 1, 0x3b>;
#endif
}

let Requires = [ExtM] in {
  defm DIV : Division<"div", sdiv, 4>;
  defm DIVU : Division<"divu", udiv, 5>;
  defm REM : Division<"rem", srem, 6>;
  defm REMU : Division<"remu", urem, 7>;
}
