// Neon floating point.

defvar FloatComparisons = ["fcmeq", "fcmge", "fcmgt", "facge", "facgt"];
defvar FloatPairwise = ["faddp", "fmaxp", "fminp", "fmaxnmp", "fminnmp"];

defm "" : Lanewise<!listconcat(["fadd", "fsub", "fabd", "fmul", "fmulx", "fmax", "fmin", "fmaxnm",
                                "fminnm", "frecps"], FloatComparisons, FloatPairwise),
                   FloatLanes, GeneralTiming>;
defm "" : Lanewise<["fmla", "fmls"], FloatLanes, MultiplyAddTiming>;
defm "" : Unary<!listconcat(["fabs", "fneg", "frecpe"], Roundings), FloatLanes, GeneralTiming>;
defm "" : Unary<!listconcat(ToInteger, FromInteger), FloatLanes, ConvertTiming>;

foreach mnemonic = ["fcmeq", "fcmge", "fcmgt", "fcmle", "fcmlt"] in {
  defvar name = !toupper(mnemonic) # "zero";
  defm name : BothWidths<mnemonic, "$rd.$t, $rn.$t, #0.0", OneVector, FloatLanes, GeneralTiming>;
  foreach width = ["v64", "v128"] in
    def : Alias<mnemonic # " $rd.$t, $rn.$t, #0", (!cast<Instruction>(name # width) $rd, $rn, $t)>;
  foreach e = [Lane32, Lane64] in {
    def name # e.Name : ScalarUnary<mnemonic, e, WriteFloat, ", #0.0">;
    def : Alias<mnemonic # " $rd, $rn, #0", (!cast<Instruction>(name # e.Name) $rd, $rn)>;
  }
}

foreach e = FloatElements in
  let Requires = e.FloatFeatures in {
    defvar lanes = (ins Keyword<!if(!eq(e.Bits, 64), [e.Full], [e.Half, e.Full])>:$t);
    def FDIVv # e.Name : Neon<"fdiv", "$rd.$t, $rn.$t, $rm.$t", !con(TwoVectors, lanes),
                              !cast<SchedWrite>("WriteFloatDivide" # e.Bits)>;
    defvar root = !cast<SchedWrite>("WriteVectorRoot" # e.Bits);
    foreach mnemonic = ["fsqrt", "frsqrte"] in
      def !toupper(mnemonic) # v # e.Name
          : Neon<mnemonic, "$rd.$t, $rn.$t", !con(OneVector, lanes), root>;
    def FRSQRTSv # e.Name : Neon<"frsqrts", "$rd.$t, $rn.$t, $rm.$t", !con(TwoVectors, lanes), root>;
    def FRSQRTE # e.Name : ScalarUnary<"frsqrte", e, root>;
    def FRSQRTS # e.Name : ScalarBinary<"frsqrts", e, root>;

    foreach mnemonic = ["fmul", "fmla", "fmls"] in {
      defvar write = !if(!eq(mnemonic, "fmul"), WriteFloat, WriteFloatMultiplyAdd);
      def !toupper(mnemonic) # lane # e.Name : ByLane<mnemonic, e, write>;
      def !toupper(mnemonic) # e.Name # lane
          : Neon<mnemonic, "$rd, $rn, $rm." # e.Letter # "[$lane]",
                 (ins e.Reg:$rn, e.Selectable:$rm, e.Lane:$lane), write, e.Reg>;
    }
  }

foreach e = [Lane32, Lane64] in {
  foreach mnemonic = !listconcat(FloatComparisons, ["frecps"]) in
    def !toupper(mnemonic) # e.Name : ScalarBinary<mnemonic, e, WriteFloat>;
  def FRECPE # e.Name : ScalarUnary<"frecpe", e, WriteFloat>;
  foreach mnemonic = FloatPairwise in
    def !toupper(mnemonic) # e.Name : Reduction<mnemonic, e, "2" # e.Letter, WriteFloat>;
  foreach mnemonic = !listconcat(["fcvtzs", "fcvtzu"], FromInteger) in
    def !toupper(mnemonic) # fixed # e.Name
        : ShiftLanes<mnemonic, Keyword<!filter(each, [e.Half, e.Full], !ne(each, "1d"))>,
                     e.RightShift, WriteVectorConvert128>;
}

foreach mnemonic = ["fmaxv", "fminv", "fmaxnmv", "fminnmv"] in
  def !toupper(mnemonic) : Reduction<mnemonic, Lane32, "4s", WriteVectorLong>;

foreach isHigh = [false, true] in {
  defvar r = Resizing<isHigh, [Lane16, Lane32]>;
  def FCVTL # r.Name : Widening<"fcvtl", r, "$rn.$t", OneVector, WriteVectorConvert128>;
  def FCVTN # r.Name : Narrowing<"fcvtn", r, "", OneVector, ConvertTiming>;
}
