// Neon integer instructions whose inputs and result have lanes of one size.

defvar Comparisons = ["cmeq", "cmge", "cmgt", "cmhi", "cmhs"];
defvar ComparisonsWithZero = ["cmeq", "cmge", "cmgt", "cmle", "cmlt"];
defvar SaturatingSums = ["sqadd", "uqadd", "sqsub", "uqsub"];

defm "" : Lanewise<["and", "orr", "eor", "bic", "orn"], ByteLanes, LogicTiming>;
defm "" : Lanewise<["bsl", "bit", "bif"], ByteLanes, GeneralTiming>;
defm "" : Unary<["mvn"], ByteLanes, LogicTiming>;
foreach width = ["v64", "v128"] in {
  def : Alias<"not $rd.$t, $rn.$t", (!cast<Instruction>("MVN" # width) $rd, $rn, $t)>;
  def : Alias<"mov $rd.$t, $rn.$t", (!cast<Instruction>("ORR" # width) $rd, $rn, $rn, $t), true>;
}

defm "" : Lanewise<!listconcat(["add", "sub", "sshl", "ushl"], Comparisons), AnyLanes, SimpleTiming>;
defm "" : Lanewise<["shadd", "uhadd", "shsub", "uhsub", "srhadd", "urhadd"], LanesTo32,
                   SimpleTiming>;
defm "" : Lanewise<!listconcat(["addp", "cmtst", "srshl", "urshl"], SaturatingSums), AnyLanes,
                   TwoStepTiming>;
defm "" : Lanewise<["sabd", "uabd"], LanesTo32, TwoStepTiming>;
defm "" : Lanewise<["saba", "uaba"], LanesTo32, LongTiming>;
defm "" : Lanewise<["sqshl", "uqshl", "sqrshl", "uqrshl"], AnyLanes, GeneralTiming>;

// Four 32-bit lanes have a timing class of their own.
def ExtremeLanes : Arrangements<["8b", "4h", "2s"], ["16b", "8h"]>;
foreach mnemonic = ["smax", "smin", "umax", "umin", "smaxp", "sminp", "umaxp", "uminp"] in {
  defm "" : Lanewise<[mnemonic], ExtremeLanes, SimpleTiming>;
  def !toupper(mnemonic) # v4s
      : Neon<mnemonic, "$rd.4s, $rn.4s, $rm.4s", TwoVectors, WriteVector128>;
}

foreach mnemonic = ComparisonsWithZero in
  defm !toupper(mnemonic) # zero
      : BothWidths<mnemonic, "$rd.$t, $rn.$t, #0", OneVector, AnyLanes, SimpleTiming>;

defm "" : Unary<["neg"], AnyLanes, SimpleTiming>;
defm "" : Unary<["abs", "sqneg", "suqadd", "usqadd"], AnyLanes, TwoStepTiming>;
defm "" : Unary<["sqabs"], AnyLanes, GeneralTiming>;
defm "" : Unary<["cls", "clz", "rev64"], LanesTo32, GeneralTiming>;
defm "" : Unary<["rev32"], LanesTo16, GeneralTiming>;
defm "" : Unary<["cnt", "rbit", "rev16"], ByteLanes, GeneralTiming>;
defm "" : Unary<["urecpe"], Lanes32, GeneralTiming>;
defm "" : Unary<["ursqrte"], Lanes32, VectorTiming<WriteVectorRoot32>>;

//===-- Products ----------------------------------------------------------===//

defm "" : Lanewise<["mul", "mla", "mls"], LanesTo32, GeneralTiming>;
defm "" : Lanewise<["pmul"], ByteLanes, TwoStepTiming>;
defm "" : Lanewise<["sqdmulh", "sqrdmulh"], Lanes16And32, GeneralTiming>;
let Requires = [HasRDM] in
  defm "" : Lanewise<["sqrdmlah", "sqrdmlsh"], Lanes16And32, LongTiming>;

foreach e = [Lane16, Lane32] in {
  foreach mnemonic = ["mul", "mla", "mls", "sqdmulh", "sqrdmulh"] in
    def !toupper(mnemonic) # lane # e.Name : ByLane<mnemonic, e, WriteVectorLong>;
  let Requires = [HasRDM] in
    foreach mnemonic = ["sqrdmlah", "sqrdmlsh"] in
      def !toupper(mnemonic) # lane # e.Name : ByLane<mnemonic, e, WriteVectorLong>;
}

let Requires = [HasDotProduct] in
  foreach mnemonic = ["sdot", "udot"] in {
    defvar name = !toupper(mnemonic);
    defvar withLane = (ins VReg:$rn, VReg:$rm, Lane32.Lane:$lane);
    def name # v64 : Neon<mnemonic, "$rd.2s, $rn.8b, $rm.8b", TwoVectors, WriteVector64>;
    def name # v128 : Neon<mnemonic, "$rd.4s, $rn.16b, $rm.16b", TwoVectors, WriteVector128>;
    def name # lane64 : Neon<mnemonic, "$rd.2s, $rn.8b, $rm.4b[$lane]", withLane, WriteVectorLong>;
    def name # lane128 : Neon<mnemonic, "$rd.4s, $rn.16b, $rm.4b[$lane]", withLane, WriteVectorLong>;
  }

//===-- Shifts by a number ------------------------------------------------===//

class ShiftLanes<string mnemonic, Keyword lanes, Immediate amount, SchedWrite write>
    : Neon<mnemonic, "$rd.$t, $rn.$t, $amount", (ins VReg:$rn, amount:$amount, lanes:$t), write>;

// Each stands for the bits in a lane.
def SizedHalfLanes : Keyword<AnyLanes.Half.Words, [8, 16, 32]>;
def SizedFullLanes : Keyword<AnyLanes.Full.Words, [8, 16, 32, 64]>;

multiclass ShiftByNumber<list<string> mnemonics, bit isLeft, VectorTiming timing,
                         SchedWrite scalar = timing.Half> {
  foreach mnemonic = mnemonics in {
    defvar name = NAME # !toupper(mnemonic) # "by";
    defvar amount = !if(isLeft, Lane64.LeftShift, Lane64.RightShift);
    let When = !if(isLeft, (slt $amount, $t), (sle $amount, $t)) in {
      def name # v64 : ShiftLanes<mnemonic, SizedHalfLanes, amount, timing.Half>;
      def name # v128 : ShiftLanes<mnemonic, SizedFullLanes, amount, timing.Full>;
    }
    def name # D
        : Neon<mnemonic, "$rd, $rn, $amount", (ins DReg:$rn, amount:$amount), scalar, DReg>;
  }
}

defm "" : ShiftByNumber<["shl"], true, ShiftTiming>;
defm "" : ShiftByNumber<["sli"], true, GeneralTiming, ShiftTiming.Half>;
defm "" : ShiftByNumber<["sqshl", "uqshl", "sqshlu"], true, GeneralTiming>;
defm "" : ShiftByNumber<["sshr", "ushr"], false, ShiftTiming>;
defm "" : ShiftByNumber<["srshr", "urshr", "ssra", "usra"], false, TwoStepTiming>;
defm "" : ShiftByNumber<["srsra", "ursra"], false, LongTiming>;
defm "" : ShiftByNumber<["sri"], false, GeneralTiming, ShiftTiming.Half>;

//===-- Across the lanes, and on one --------------------------------------===//

foreach e = [Lane8, Lane16, Lane32] in
  foreach lanes = !filter(each, [e.Half, e.Full], !ne(each, "2s")) in {
    def ADDV # lanes : Reduction<"addv", e, lanes, WriteVectorTwoStep128>;
    foreach mnemonic = ["smaxv", "sminv", "umaxv", "uminv"] in
      def !toupper(mnemonic) # lanes : Reduction<mnemonic, e, lanes, WriteVectorLong>;
  }
def ADDPD : Reduction<"addp", Lane64, "2d", WriteVector64>;

foreach mnemonic = !listconcat(["add", "sub", "sshl", "ushl"], Comparisons) in
  def !toupper(mnemonic) # D : ScalarBinary<mnemonic, Lane64, WriteVectorSimple64>;
foreach mnemonic = !listconcat(["cmtst"], SaturatingSums) in
  def !toupper(mnemonic) # D : ScalarBinary<mnemonic, Lane64, WriteVectorTwoStep64>;
foreach mnemonic = ComparisonsWithZero in
  def !toupper(mnemonic) # zeroD : ScalarUnary<mnemonic, Lane64, WriteVectorSimple64, ", #0">;
def NEGD : ScalarUnary<"neg", Lane64, WriteVectorSimple64>;
def ABSD : ScalarUnary<"abs", Lane64, WriteVectorTwoStep64>;
