// Neon constants, moves between lanes and permutations.

//===-- Constants ---------------------------------------------------------===//

def LaneByte : Unsigned<8> { let PrintsHex = true; }
def NegativeByte : Immediate<-128, -1>;
def OnesShift : Multiples<1, 2, 8>;
// Each byte is all ones or all zeros.
def ByteMask : BitPattern<64> {
  let When = (eq (mul (and $value, 0x0101010101010101), 0xff), $value);
  let PrintsHex = true;
}

defm MOVIB : BothWidths<"movi", "$rd.$t, $imm", (ins LaneByte:$imm), ByteLanes, GeneralTiming>;
// gcc extends the byte's sign.
foreach width = ["v64", "v128"] in
  def : Alias<"movi $rd.$t, $imm", (!cast<Instruction>("MOVIB" # width) $rd, (and $imm, 0xff), $t)> {
    let Ins = (ins NegativeByte:$imm);
  }

def MOVID : Computes<"movi $rd, $imm", DReg, (ins ByteMask:$imm), (i64 $imm), [WriteVector64]>;
def MOVI2d : Neon<"movi", "$rd.2d, $imm", (ins ByteMask:$imm), WriteVector128>;

foreach mnemonic = ["movi", "mvni", "orr", "bic"] in {
  defvar timing = !if(!eq(mnemonic, "movi"), GeneralTiming, LogicTiming);
  defvar changes = !or(!eq(mnemonic, "orr"), !eq(mnemonic, "bic"));

  foreach e = [Lane16, Lane32] in {
    defvar name = !toupper(mnemonic) # "byte" # e.Name;
    defm name : BothWidths<mnemonic, "$rd.$t, $imm, lsl $shift",
                           (ins LaneByte:$imm, Multiples<0, !sub(!div(e.Bits, 8), 1), 8>:$shift),
                           Arrangements<[e.Half], [e.Full]>, timing, changes>;
    foreach width = ["v64", "v128"] in
      def : Alias<mnemonic # " $rd.$t, $imm", (!cast<Instruction>(name # width) $rd, $imm, 0, $t),
                  true>;
  }

  if !not(changes) then
    defm !toupper(mnemonic) # ones
        : BothWidths<mnemonic, "$rd.$t, $imm, msl $shift", (ins LaneByte:$imm, OnesShift:$shift),
                     Lanes32, timing>;
}

defm FMOVnumber
    : BothWidths<"fmov", "$rd.$t, $number", (ins text:$number), FloatLanes, GeneralTiming>;

//===-- Lanes -------------------------------------------------------------===//

// Assemblers also call it `mov`. `args` lists its operands.
multiclass LaneMove<string mnemonic, string operands, dag inputs, dag args, SchedWrite write,
                    RegisterClass result, bit keepsRest = false> {
  def NAME : Neon<mnemonic, operands, inputs, write, result, "", keepsRest>;
  def : Alias<"mov " # operands, !setdagop(args, !cast<Instruction>(NAME)), true>;
}

foreach e = Elements in {
  defvar source = "$rn." # e.Letter # "[$lane]";
  defvar target = "$rd." # e.Letter # "[$to]";
  defvar lane = (ins VReg:$rn, e.Lane:$lane);

  foreach lanes = !filter(each, [e.Half, e.Full], !ne(each, "1d")) in {
    defvar write = !if(!eq(lanes, e.Full), DuplicateTiming.Full, DuplicateTiming.Half);
    def DUP # lanes : Neon<"dup", "$rd." # lanes # ", $rn", (ins e.Integer:$rn), write>;
    def "DUPlane" # lanes : Neon<"dup", "$rd." # lanes # ", " # source, lane, write>;
  }
  defm DUP # e.Name
      : LaneMove<"dup", "$rd, " # source, lane, (? $rd, $rn, $lane), WriteVector64, e.Reg>;

  defm INS # e.Name : LaneMove<"ins", target # ", $rn", (ins e.Lane:$to, e.Integer:$rn),
                               (? $rd, $to, $rn), WriteVectorLong, VReg, true>;
  defm "INSlane" # e.Name : LaneMove<"ins", target # ", " # source, !con((ins e.Lane:$to), lane),
                                     (? $rd, $to, $rn, $lane), WriteVectorLong, VReg, true>;

  if !ge(e.Bits, 32) then
    defm UMOV # e.Name : LaneMove<"umov", "$rd, " # source, lane, (? $rd, $rn, $lane),
                                  !if(!eq(e.Bits, 64), WriteVector128, WriteVector64), e.Integer>;
  else
    def UMOV # e.Name : Neon<"umov", "$rd, " # source, lane, WriteVector64, WReg>;
  foreach s = !filter(each, Sizes, !gt(each.Bits, e.Bits)) in
    def SMOV # s.Letter # e.Name : Neon<"smov", "$rd, " # source, lane,
                                        !if(!eq(s, Word), WriteVector64, WriteVector128), s.Reg>;
}

def FMOVhighFrom
    : Inst<"fmov $rd.d[1], $rn", (outs VReg:$rd), (ins VReg:$rd, XReg:$rn), [WriteFloatTransfer]>;
def FMOVhighTo : Inst<"fmov $rd, $rn.d[1]", (outs XReg:$rd), OneVector, [WriteFloatTransfer]>;

//===-- Permutations ------------------------------------------------------===//

defm "" : Lanewise<["zip1", "zip2", "uzp1", "uzp2", "trn1", "trn2"], AnyLanes, GeneralTiming>;

def EXTv64 : Neon<"ext", "$rd.8b, $rn.8b, $rm.8b, $start",
                  !con(TwoVectors, (ins Unsigned<3>:$start)), WriteVector64>;
def EXTv128 : Neon<"ext", "$rd.16b, $rn.16b, $rm.16b, $start",
                   !con(TwoVectors, (ins Unsigned<4>:$start)), WriteVector128>;

// `count` consecutive registers $r0, $r1 and so on, each followed by `lanes`. gcc writes a range.
class RegisterList<int count, string lanes> {
  defvar names = !foreach(n, !range(count), "r" # n);
  defvar last = !sub(count, 1);
  defvar lastOperand = [(? $r0), (? $r1), (? $r2), (? $r3)][last];
  string Text = "{" # !interleave(!foreach(name, names, "$" # name # "." # lanes), ", ") # "}";
  dag Operands = !dag(ins, !listsplat(VReg, count), names);

  string Range = "{$r0." # lanes # " - $r" # last # "." # lanes # "}";
  dag RangeArgs = !con(!foldl((? $r0), !range(1, last), args, n, !con(args, (? (following $r0, n)))),
                       lastOperand);
  dag RangeFits = !con((eq (add $r0, last)), lastOperand);
}

foreach mnemonic = ["tbl", "tbx"] in
  foreach count = 1...4 in {
    defvar table = RegisterList<count, "16b">;
    defvar name = !toupper(mnemonic) # count;
    let HasFixedRegisters = !gt(count, 1) in
      defm name : BothWidths<mnemonic, "$rd.$t, " # table.Text # ", $rm.$t",
                             !con(table.Operands, (ins VReg:$rm)), ByteLanes, GeneralTiming>;
    if !gt(count, 1) then
      foreach width = ["v64", "v128"] in
        def : Alias<mnemonic # " $rd.$t, " # table.Range # ", $rm.$t",
                    !con((!cast<Instruction>(name # width) $rd), table.RangeArgs, (? $rm, $t))> {
          let When = table.RangeFits;
        }
  }
