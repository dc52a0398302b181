// Neon integer instructions that widen or narrow their lanes.

// $t is the arrangement of the narrow lanes, and $w that of the lanes of twice their size. Each
// stands for the bits in a narrow lane.
class NarrowOrWide<list<Element> elements, list<string> words>
    : Keyword<words, !foreach(e, elements, e.Bits)>;
class Twice<Element e> {
  Element Is = Elements[!sub(!logtwo(e.Bits), 2)];
}

// The narrow lanes lie in the low half of a vector or, with a "2" after the mnemonic, in the high.
class Resizing<bit isHigh, list<Element> elements = [Lane8, Lane16, Lane32]> {
  string Two = !if(isHigh, "2", "");
  string Name = !if(isHigh, "high", "low");
  bit IsHigh = isHigh;
  Keyword Narrow = NarrowOrWide<elements, !foreach(e, elements, !if(isHigh, e.Full, e.Half))>;
  Keyword Wide = NarrowOrWide<elements, !foreach(e, elements, Twice<e>.Is.Full)>;
}

class Resize<string mnemonic, Resizing r, string operands, dag inputs, SchedWrite write,
             bit keepsRest = false>
    : Neon<mnemonic, operands, !con(inputs, (ins r.Narrow:$t, r.Wide:$w)), write, VReg, r.Two,
           keepsRest> {
  let When = (eq $t, $w);
}

class Widening<string mnemonic, Resizing r, string rest, dag inputs, SchedWrite write>
    : Resize<mnemonic, r, "$rd.$w, " # rest, inputs, write>;

class Long<string mnemonic, Resizing r, SchedWrite write>
    : Widening<mnemonic, r, "$rn.$t, $rm.$t", TwoVectors, write>;

// Into the high half, it keeps the low half.
class Narrowing<string mnemonic, Resizing r, string rest, dag inputs, VectorTiming timing>
    : Resize<mnemonic, r, "$rd.$t, $rn.$w" # rest, inputs, !if(r.IsHigh, timing.Full, timing.Half),
             r.IsHigh>;

class NarrowingShift<string mnemonic, Resizing r, VectorTiming timing>
    : Narrowing<mnemonic, r, ", $amount", (ins VReg:$rn, Lane32.RightShift:$amount), timing> {
  let When = (and (eq $t, $w), (sle $amount, $t));
}

defvar LongProducts = ["smull", "umull", "smlal", "umlal", "smlsl", "umlsl"];
defvar DoubledProducts = ["sqdmull", "sqdmlal", "sqdmlsl"];

foreach isHigh = [false, true] in {
  defvar r = Resizing<isHigh>;

  foreach mnemonic = ["saddl", "uaddl", "ssubl", "usubl", "sabdl", "uabdl"] in
    def !toupper(mnemonic) # r.Name : Long<mnemonic, r, WriteVectorTwoStep128>;
  foreach mnemonic = !listconcat(["sabal", "uabal"], LongProducts) in
    def !toupper(mnemonic) # r.Name : Long<mnemonic, r, WriteVectorLong>;
  foreach mnemonic = ["saddw", "uaddw", "ssubw", "usubw"] in
    def !toupper(mnemonic) # r.Name
        : Widening<mnemonic, r, "$rn.$w, $rm.$t", TwoVectors, WriteVectorTwoStep128>;

  def PMULL # r.Name : Long<"pmull", Resizing<isHigh, [Lane8]>, WriteVectorTwoStep128>;
  foreach mnemonic = DoubledProducts in
    def !toupper(mnemonic) # r.Name
        : Long<mnemonic, Resizing<isHigh, [Lane16, Lane32]>, WriteVectorLong>;
  foreach e = [Lane16, Lane32] in
    foreach mnemonic = !listconcat(LongProducts, DoubledProducts) in
      def !toupper(mnemonic) # lane # e.Name # r.Name
          : Widening<mnemonic, Resizing<isHigh, [e]>, "$rn.$t, $rm." # e.Letter # "[$lane]",
                     (ins VReg:$rn, e.Selectable:$rm, e.Lane:$lane), WriteVectorLong>;

  def SHLL # r.Name : Widening<"shll", r, "$rn.$t, $amount",
                               (ins VReg:$rn, Multiples<1, 4, 8>:$amount), WriteVectorSimple128> {
    let When = (and (eq $t, $w), (eq $amount, $t));
  }

  foreach sign = ["s", "u"] in {
    defvar shift = !toupper(sign) # "SHLL" # r.Name;
    def shift : Widening<sign # "shll", r, "$rn.$t, $amount",
                         (ins VReg:$rn, Lane32.LeftShift:$amount), WriteVectorSimple128> {
      let When = (and (eq $t, $w), (slt $amount, $t));
    }
    def : Alias<sign # "xtl" # r.Two # " $rd.$w, $rn.$t",
                (!cast<Instruction>(shift) $rd, $rn, 0, $t, $w), true>;

    // These add neighbours, so a vector keeps its length.
    defvar sums = !if(isHigh, r.Wide, Keyword<["4h", "2s", "1d"], [8, 16, 32]>);
    defvar pairs = (ins VReg:$rn, r.Narrow:$t, sums:$w);
    let When = (eq $t, $w) in {
      def !toupper(sign) # ADDLP # r.Name
          : Neon<sign # "addlp", "$rd.$w, $rn.$t", pairs,
                 !if(isHigh, WriteVectorTwoStep128, WriteVectorTwoStep64)>;
      def !toupper(sign) # ADALP # r.Name
          : Neon<sign # "adalp", "$rd.$w, $rn.$t", pairs, WriteVectorLong>;
    }
    foreach e = !if(isHigh, [Lane8, Lane16, Lane32], [Lane8, Lane16]) in {
      defvar lanes = !if(isHigh, e.Full, e.Half);
      def !toupper(sign) # ADDLV # lanes
          : Reduction<sign # "addlv", Twice<e>.Is, lanes, WriteVectorTwoStep128>;
    }
  }

  def XTN # r.Name : Narrowing<"xtn", r, "", OneVector, ShiftTiming>;
  foreach mnemonic = ["sqxtn", "uqxtn", "sqxtun"] in
    def !toupper(mnemonic) # r.Name : Narrowing<mnemonic, r, "", OneVector, LongTiming>;

  foreach mnemonic = ["addhn", "subhn"] in {
    def !toupper(mnemonic) # r.Name
        : Narrowing<mnemonic, r, ", $rm.$w", TwoVectors, VectorTiming<WriteVectorTwoStep128>>;
    def R # !toupper(mnemonic) # r.Name
        : Narrowing<"r" # mnemonic, r, ", $rm.$w", TwoVectors, LongTiming>;
  }

  def SHRN # r.Name : NarrowingShift<"shrn", r, ShiftTiming>;
  def RSHRN # r.Name : NarrowingShift<"rshrn", r, TwoStepTiming>;
  foreach mnemonic = ["sqshrn", "uqshrn", "sqrshrn", "uqrshrn", "sqshrun", "sqrshrun"] in
    def !toupper(mnemonic) # r.Name : NarrowingShift<mnemonic, r, GeneralTiming>;
}
