// Hazard3's Xh3bextm: a shift to the right, of which the lowest 1 to 8 bits are kept. The encodings
// are from "Custom Extensions" in the core's manual. No assembler has the mnemonics.

def ExtXh3bextm : Feature<"xh3bextm">;

def FieldWidth : Immediate<1, 8>;
defvar FieldMask = (sub (shl 1, (i32 $width)), 1);

let Requires = [ExtXh3bextm] in {
  def H3_BEXTM : Binary<"h3.bextm", (and (lshr $rs1, Amount), FieldMask), WriteShift> {
    let Syntax = "h3.bextm $rd, $rs1, $rs2, $width";
    let Encoding = ".insn r 0x0b, 0, 2*($width)-2, $rd, $rs1, $rs2";
    let Ins = (ins GPR:$rs1, GPR:$rs2, FieldWidth:$width);
  }
  def H3_BEXTMI : Unary<"h3.bextmi", (and (lshr $rs1, $shift), FieldMask), WriteShift> {
    let Syntax = "h3.bextmi $rd, $rs1, $shift, $width";
    let Encoding = ".insn i 0x0b, 4, $rd, $rs1, -64+64*($width)+($shift)";
    let Ins = (ins GPR:$rs1, Unsigned5:$shift, FieldWidth:$width);
  }
}
