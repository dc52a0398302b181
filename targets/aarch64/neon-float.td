// Neon floating point.

defvar FloatComparisons = ["fcmeq", "fcmge", "fcmgt", "facge", "facgt"];
defvar FloatPairwise = ["faddp", "fmaxp", "fminp", "fmaxnmp", "fminnmp"];
defvar Estimates = ["frecpe", "frsqrte"];
defvar EstimateSteps = ["frecps", "frsqrts"];

defm "" : Lanewise<!listconcat(["fadd", "fsub", "fabd", "fmul", "fmulx", "fmax", "fmin", "fmaxnm",
                                "fminnm"], FloatComparisons, FloatPairwise, EstimateSteps),
                   FloatLanes, GeneralTiming>;
defm "" : Lanewise<["fmla", "fmls"], FloatLanes, MultiplyAddTiming>;
defm "" : Unary<!listconcat(["fabs", "fneg"], Roundings, Estimates), FloatLanes, GeneralTiming>;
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
    def FSQRTv # e.Name : Neon<"fsqrt", "$rd.$t, $rn.$t", !con(OneVector, lanes),
                               !cast<SchedWrite>("WriteVectorRoot" # e.Bits)>;

    foreach mnemonic = ["fmul", "fmla", "fmls"] in {
      defvar write = !if(!eq(mnemonic, "fmul"), WriteFloat, WriteFloatMultiplyAdd);
      def !toupper(mnemonic) # lane # e.Name : ByLane<mnemonic, e, write>;
      def !toupper(mnemonic) # e.Name # lane
          : Neon<mnemonic, "$rd, $rn, $rm." # e.Letter # "[$lane]",
                 (ins e.Reg:$rn, e.Selectable:$rm, e.Lane:$lane), write, e.Reg>;
    }
  }

foreach e = [Lane32, Lane64] in {
  foreach mnemonic = !listconcat(FloatComparisons, EstimateSteps) in
    def !toupper(mnemonic) # e.Name : ScalarBinary<mnemonic, e, WriteFloat>;
  foreach mnemonic = Estimates in
    def !toupper(mnemonic) # e.Name : ScalarUnary<mnemonic, e, WriteFloat>;
  foreach mnemonic = FloatPairwise in
    def !toupper(mnemonic) # e.Name : Reduction<mnemonic, e, "2" # e.Letter, WriteFloat>;
  foreach mnemonic = !listconcat(["fcvtzs", "fcvtzu"], FromInteger) in
    def !toupper(mnemonic) # fixed # e.Name
        : ShiftLanes<mnemonic, Keyword<!listremove([e.Half, e.Full], ["1d"])>, e.RightShift,
                     WriteVectorConvert128>;
}

foreach mnemonic = ["fmaxv", "fminv", "fmaxnmv", "fminnmv"] in
  def !toupper(mnemonic) : Reduction<mnemonic, Lane32, "4s", WriteVectorLong>;

foreach isHigh = [false, true] in {
  defvar r = Resizing<isHigh, [Lane16, Lane32]>;
  def FCVTL # r.Name : Widening<"fcvtl", r, "$rn.$t", OneVector, WriteVectorConvert128>;
  def FCVTN # r.Name : Narrowing<"fcvtn", r, "", OneVector, ConvertTiming>;
}
