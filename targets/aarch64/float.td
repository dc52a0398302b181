// Scalar floating point. Only moves have semantics.

// The size of a scalar, or of a vector's lanes.
class Element<string letter, int width> {
  string Letter = letter;
  string Name = !toupper(letter);
  int Bits = width;
  RegisterClass Reg = !cast<RegisterClass>(!toupper(letter) # "Reg");
  string Half = "" # !div(64, width) # letter;  // The arrangement that fills 64 bits,
  string Full = "" # !div(128, width) # letter; // and 128.
  Immediate Lane = Immediate<0, !sub(!div(128, width), 1)>;
  Immediate LeftShift = Immediate<0, !sub(width, 1)>;
  Immediate RightShift = Immediate<1, width>;
  RegisterClass Integer = !if(!eq(width, 64), XReg, WReg);
  RegisterClass Selectable = !if(!eq(width, 16), VLow, VReg); // Where a factor's lane may be.
  list<Feature> FloatFeatures = !if(!eq(width, 16), [HasFP16], []);
}
def Lane8 : Element<"b", 8>;
def Lane16 : Element<"h", 16>;
def Lane32 : Element<"s", 32>;
def Lane64 : Element<"d", 64>;
defvar Elements = [Lane8, Lane16, Lane32, Lane64];
defvar FloatElements = [Lane16, Lane32, Lane64];

class Float<string syntax, dag outputs, dag inputs, SchedWrite write = WriteFloat>
    : Inst<syntax, outputs, inputs, [write]> {
  let Uses = [FPCR];
}

class FloatUnary<string mnemonic, RegisterClass result, RegisterClass input,
                 SchedWrite write = WriteFloat>
    : Float<mnemonic # " $rd, $rn", (outs result:$rd), (ins input:$rn), write>;

class FloatBinary<string mnemonic, Element e, SchedWrite write = WriteFloat>
    : Float<mnemonic # " $rd, $rn, $rm", (outs e.Reg:$rd), (ins e.Reg:$rn, e.Reg:$rm), write>;

class FloatCompare<string syntax, dag inputs> : Float<syntax, (outs), inputs, WriteFloatCompare> {
  let Defs = [NZCV];
}

class FloatMove<RegisterClass result, RegisterClass input, dag value, SchedWrite write>
    : Computes<"fmov $rd, $rn", result, (ins input:$rn), value, [write]>;

defvar Roundings = ["frinta", "frinti", "frintm", "frintn", "frintp", "frintx", "frintz"];

foreach e = FloatElements in
  let Requires = e.FloatFeatures in {
    foreach mnemonic = ["fadd", "fsub", "fabd", "fmax", "fmin", "fmaxnm", "fminnm"] in
      def !toupper(mnemonic) # e.Name : FloatBinary<mnemonic, e>;
    foreach mnemonic = ["fmul", "fnmul"] in
      def !toupper(mnemonic) # e.Name : FloatBinary<mnemonic, e, WriteFloatMultiply>;
    def FDIV # e.Name : FloatBinary<"fdiv", e, !cast<SchedWrite>("WriteFloatDivide" # e.Bits)>;
    foreach mnemonic = ["fmadd", "fmsub", "fnmadd", "fnmsub"] in
      def !toupper(mnemonic) # e.Name
          : Float<mnemonic # " $rd, $rn, $rm, $ra", (outs e.Reg:$rd),
                  (ins e.Reg:$rn, e.Reg:$rm, e.Reg:$ra), WriteFloatMultiplyAdd>;

    foreach mnemonic = !listconcat(["fabs", "fneg"], Roundings) in
      def !toupper(mnemonic) # e.Name : FloatUnary<mnemonic, e.Reg, e.Reg>;
    def FSQRT # e.Name : FloatUnary<"fsqrt", e.Reg, e.Reg, WriteFloatRoot>;

    foreach signals = ["", "e"] in {
      defvar suffix = !toupper(signals) # e.Name;
      def FCMP # suffix : FloatCompare<"fcmp" # signals # " $rn, $rm", (ins e.Reg:$rn, e.Reg:$rm)>;
      def FCMP # suffix # zero : FloatCompare<"fcmp" # signals # " $rn, #0.0", (ins e.Reg:$rn)>;
      def FCCMP # suffix
          : FloatCompare<"fccmp" # signals # " $rn, $rm, $nzcv, $cond",
                         (ins e.Reg:$rn, e.Reg:$rm, FlagBits:$nzcv, Condition:$cond)> {
        let Uses = [NZCV, FPCR];
      }
    }

    def FCSEL # e.Name
        : Computes<"fcsel $rd, $rn, $rm, $cond", e.Reg, (ins e.Reg:$rn, e.Reg:$rm, Condition:$cond),
                   (select ConditionHolds, $rn, $rm), [WriteFloat]> {
      let Uses = [NZCV];
    }

    defvar moved = (!cast<Operator>("i" # e.Bits) $rn);
    def FMOV # e.Name : FloatMove<e.Reg, e.Reg, moved, WriteFloat>;
    def FMOV # e.Name # from : FloatMove<e.Reg, e.Integer, moved, WriteFloatTransfer>;
    def FMOV # e.Name # to
        : FloatMove<e.Integer, e.Reg, !if(!eq(e.Bits, 16), (zext $rn), moved), WriteFloatTransfer>;
  }

//===-- Conversions -------------------------------------------------------===//

foreach result = FloatElements in
  foreach input = !filter(each, FloatElements, !ne(each, result)) in
    def FCVT # result.Name # input.Name : FloatUnary<"fcvt", result.Reg, input.Reg>;

defvar ToInteger = ["fcvtas", "fcvtau", "fcvtms", "fcvtmu", "fcvtns", "fcvtnu", "fcvtps", "fcvtpu",
                    "fcvtzs", "fcvtzu"];
defvar FromInteger = ["scvtf", "ucvtf"];

class FixedPoint<string mnemonic, RegisterClass result, RegisterClass input, Immediate fraction,
                 SchedWrite write = WriteFloat>
    : Float<mnemonic # " $rd, $rn, $fraction", (outs result:$rd),
            (ins input:$rn, fraction:$fraction), write>;

foreach e = [Lane32, Lane64] in {
  foreach s = Sizes in {
    foreach mnemonic = ToInteger in
      def !toupper(mnemonic) # s.Letter # e.Name
          : FloatUnary<mnemonic, s.Reg, e.Reg, WriteFloatTransfer>;
    foreach mnemonic = ["fcvtzs", "fcvtzu"] in
      def !toupper(mnemonic) # s.Letter # e.Name # fixed
          : FixedPoint<mnemonic, s.Reg, e.Reg, s.FieldWidth, WriteFloatTransfer>;
    foreach mnemonic = FromInteger in {
      def !toupper(mnemonic) # e.Name # s.Letter : FloatUnary<mnemonic, e.Reg, s.Reg>;
      def !toupper(mnemonic) # e.Name # s.Letter # fixed
          : FixedPoint<mnemonic, e.Reg, s.Reg, s.FieldWidth>;
    }
  }

  // The integer stays in a floating-point register.
  foreach mnemonic = !listconcat(["fcvtzs", "fcvtzu"], FromInteger) in {
    def !toupper(mnemonic) # e.Name : FloatUnary<mnemonic, e.Reg, e.Reg>;
    def !toupper(mnemonic) # e.Name # fixed : FixedPoint<mnemonic, e.Reg, e.Reg, e.RightShift>;
  }
}

// After the other forms of fmov, since `text` fits anything.
foreach e = FloatElements in
  def FMOV # e.Name # number
      : Inst<"fmov $rd, $number", (outs e.Reg:$rd), (ins text:$number), [WriteFloatTransfer]> {
    let Requires = e.FloatFeatures;
  }
