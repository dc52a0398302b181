// Multiplication and division: the M extension. Dividing by zero does not trap.

let Requires = [ExtZmmul] in {
  def MUL : Binary<"mul", (mul $rs1, $rs2), WriteMul, ReadMul>;
  def MULH : Binary<"mulh", (mulhs $rs1, $rs2), WriteMulHigh, ReadMul>;
  def MULHU : Binary<"mulhu", (mulhu $rs1, $rs2), WriteMulHigh, ReadMul>;
  // Read as unsigned, a negative rs1 is 2^XLEN too large, which adds rs2 to the high half.
  def MULHSU : Binary<"mulhsu", (sub (mulhu $rs1, $rs2), (select (slt $rs1, 0), $rs2, 0)),
                      WriteMulHigh, ReadMul>;
#ifdef RV64
  def MULW : Binary<"mulw", (sext (mul (i32 $rs1), (i32 $rs2))), WriteMul, ReadMul>;
#endif
}

multiclass Division<string name, Operator op> {
  def NAME : Binary<name, (op $rs1, $rs2), WriteDiv, ReadDiv>;
#ifdef RV64
  def W : Binary<name # "w", (sext (op (i32 $rs1), (i32 $rs2))), WriteDivWord, ReadDiv>;
#endif
}

let Requires = [ExtM] in {
  defm DIV : Division<"div", sdiv>;
  defm DIVU : Division<"divu", udiv>;
  defm REM : Division<"rem", srem>;
  defm REMU : Division<"remu", urem>;
}
