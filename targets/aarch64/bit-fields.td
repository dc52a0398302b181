// Shifts, bit fields, extensions and bit counts. The architecture defines most of these as aliases
// of ubfm, sbfm and bfm; here it is the other way round, which keeps their semantics small.

defvar FieldMask = (sub (shl 1, $width), 1);

class Field<string mnemonic, Size s, dag value, dag kept = (ins)>
    : Computes<mnemonic # " $rd, $rn, $lsb, $width", s.Reg,
               !con(kept, (ins s.Reg:$rn, s.BitNumber:$lsb, s.FieldWidth:$width)), value,
               [WriteShift, ReadALU]> {
  let When = (sle (add $lsb, $width), s.Bits);
}

// The general spelling takes a field out if `top` is at least `rotation`, and else puts one in.
multiclass FieldMove<string mnemonic, Size s, string taking, string putting> {
  let Ins = (ins s.BitNumber:$rotation, s.BitNumber:$top) in {
    def : Alias<mnemonic # " $rd, $rn, $rotation, $top",
                (!cast<Instruction>(taking # s.Letter) $rd, $rn, $rotation,
                                                       (add (sub $top, $rotation), 1))> {
      let When = (sge $top, $rotation);
    }
    def : Alias<mnemonic # " $rd, $rn, $rotation, $top",
                (!cast<Instruction>(putting # s.Letter) $rd, $rn, (sub s.Bits, $rotation),
                                                        (add $top, 1))> {
      let When = (slt $top, $rotation);
    }
  }
}

class OneRegister<string mnemonic, RegisterClass result, RegisterClass input, dag value,
                  SchedWrite write = WriteALU>
    : Computes<mnemonic # " $rd, $rn", result, (ins input:$rn), value, [write, ReadALU]>;

foreach s = Sizes in {
  foreach shift = ShiftsAndRotation in {
    defvar name = !toupper(shift.Name) # s.Letter;
    def name # ri : Computes<shift.Name # " $rd, $rn, $amount", s.Reg,
                             (ins s.Reg:$rn, s.BitNumber:$amount), (shift.Op $rn, $amount),
                             !if(!eq(shift, RotateRight), [WriteExtract, ReadDefault],
                                 [WriteShift, ReadALU])>;
    def name # rr : TwoRegisters<shift.Name, s, (shift.Op $rn, (and $rm, !sub(s.Bits, 1))),
                                 [WriteShift, ReadALU]>;
    def : Alias<shift.Name # "v $rd, $rn, $rm", (!cast<Instruction>(name # "rr") $rd, $rn, $rm)>;
  }

  def EXTR # s.Letter
      : Computes<"extr $rd, $rn, $rm, $lsb", s.Reg, (ins s.Reg:$rn, s.Reg:$rm, s.BitNumber:$lsb),
                 (or (shl $rn, (sub s.Bits, $lsb)), (lshr $rm, $lsb)),
                 [WriteExtract, ReadExtractHigh]>;

  defvar spare = (sub s.Bits, $width);
  defvar taken = (and (lshr $rn, $lsb), FieldMask);
  defvar placed = (shl (and $rn, FieldMask), $lsb);
  def UBFX # s.Letter : Field<"ubfx", s, taken>;
  def SBFX # s.Letter : Field<"sbfx", s, (ashr (shl $rn, (sub spare, $lsb)), spare)>;
  def UBFIZ # s.Letter : Field<"ubfiz", s, placed>;
  def SBFIZ # s.Letter : Field<"sbfiz", s, (shl (ashr (shl $rn, spare), spare), $lsb)>;
  def BFXIL # s.Letter : Field<"bfxil", s, (or (and $rd, (not FieldMask)), taken), (ins s.Reg:$rd)>;
  def BFI # s.Letter
      : Field<"bfi", s, (or (and $rd, (not (shl FieldMask, $lsb))), placed), (ins s.Reg:$rd)>;
  def : Alias<"bfc $rd, $lsb, $width",
              (!cast<Instruction>("BFI" # s.Letter) $rd, s.Zero, $lsb, $width)>;
  defm : FieldMove<"ubfm", s, "UBFX", "UBFIZ">;
  defm : FieldMove<"sbfm", s, "SBFX", "SBFIZ">;
  defm : FieldMove<"bfm", s, "BFXIL", "BFI">;

  foreach e = !filter(each, Extensions, !lt(each.Bits, s.Bits)) in
    def !toupper(e.Name) # s.Letter
        : OneRegister<e.Name, s.Reg, WReg, (e.Op (e.Cast $rn)), WriteShift>;

  defvar evenBytes = !srl(0x00ff00ff00ff00ff, !sub(64, s.Bits));
  def CLZ # s.Letter : OneRegister<"clz", s.Reg, s.Reg, (ctlz $rn)>;
  def CLS # s.Letter : OneRegister<"cls", s.Reg, s.Reg, (sub (ctlz (xor $rn, (ashr $rn, 1))), 1)>;
  def RBIT # s.Letter : OneRegister<"rbit", s.Reg, s.Reg, (bitreverse $rn)>;
  def REV # s.Letter : OneRegister<"rev", s.Reg, s.Reg, (bswap $rn)>;
  def REV16 # s.Letter
      : OneRegister<"rev16", s.Reg, s.Reg,
                    (or (and (lshr $rn, 8), evenBytes), (shl (and $rn, evenBytes), 8))>;
}

def REV32X : OneRegister<"rev32", XReg, XReg, (rotr (bswap $rn), 32)>;
def : Alias<"rev64 $rd, $rn", (REVX $rd, $rn)>;
