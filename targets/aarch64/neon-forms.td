// What the Neon instructions share. They have roles and timing, but no semantics.

// Those whose result depends on what the destination held, besides the forms that write one half
// or one lane. A mnemonic that is missing here would be miscompiled.
defvar ReadsDestination = [
  "mla", "mls", "fmla", "fmls", "sqrdmlah", "sqrdmlsh", "sdot", "udot",
  "smlal", "smlsl", "umlal", "umlsl", "sqdmlal", "sqdmlsl",
  "saba", "uaba", "sabal", "uabal", "sadalp", "uadalp", "suqadd", "usqadd",
  "ssra", "usra", "srsra", "ursra", "sli", "sri", "bsl", "bit", "bif", "tbx",
  "aese", "aesd", "sha1c", "sha1m", "sha1p", "sha1su0", "sha1su1",
  "sha256h", "sha256h2", "sha256su0", "sha256su1",
];

// Floating-point and saturating instructions can raise a flag.
defvar RaisesFlags = ["f", "scvtf", "ucvtf", "sq", "uq", "suq", "usq"];

// `operands` is the text after the mnemonic, and writes $rd. `half` is "2" for the forms that use
// the high half of a vector.
class Neon<string mnemonic, string operands, dag inputs, SchedWrite write,
           RegisterClass result = VReg, string half = "", bit keepsRest = false>
    : Inst<mnemonic # half # " " # operands, (outs result:$rd), inputs, [write]> {
  defvar accumulates = !not(!empty(!filter(name, ReadsDestination, !eq(name, mnemonic))));
  let Ins = !if(!or(accumulates, keepsRest), !con((ins result:$rd), inputs), inputs);
  let Uses = !if(!empty(!filter(start, RaisesFlags, !eq(!find(mnemonic, start), 0))), [], [FPCR]);
}

// The arrangements that an instruction takes, of 64 and of 128 bits.
class Arrangements<list<string> half, list<string> full> {
  Keyword Half = Keyword<half>;
  Keyword Full = Keyword<full>;
}
def AnyLanes : Arrangements<["8b", "4h", "2s"], ["16b", "8h", "4s", "2d"]>;
def LanesTo32 : Arrangements<["8b", "4h", "2s"], ["16b", "8h", "4s"]>;
def LanesTo16 : Arrangements<["8b", "4h"], ["16b", "8h"]>;
def ByteLanes : Arrangements<["8b"], ["16b"]>;
def Lanes16And32 : Arrangements<["4h", "2s"], ["8h", "4s"]>;
def Lanes32 : Arrangements<["2s"], ["4s"]>;
def FloatLanes : Arrangements<["2s", "4h"], ["4s", "2d", "8h"]>;

// A 64-bit and a 128-bit instruction, in which $t is the arrangement.
multiclass BothWidths<string mnemonic, string operands, dag inputs, Arrangements lanes,
                      VectorTiming timing, bit keepsRest = false> {
  def v64 : Neon<mnemonic, operands, !con(inputs, (ins lanes.Half:$t)), timing.Half, VReg, "",
                 keepsRest>;
  def v128 : Neon<mnemonic, operands, !con(inputs, (ins lanes.Full:$t)), timing.Full, VReg, "",
                  keepsRest>;
}

defvar OneVector = (ins VReg:$rn);
defvar TwoVectors = (ins VReg:$rn, VReg:$rm);

multiclass Unary<list<string> mnemonics, Arrangements lanes, VectorTiming timing> {
  foreach mnemonic = mnemonics in
    defm NAME # !toupper(mnemonic)
        : BothWidths<mnemonic, "$rd.$t, $rn.$t", OneVector, lanes, timing>;
}

multiclass Lanewise<list<string> mnemonics, Arrangements lanes, VectorTiming timing> {
  foreach mnemonic = mnemonics in
    defm NAME # !toupper(mnemonic)
        : BothWidths<mnemonic, "$rd.$t, $rn.$t, $rm.$t", TwoVectors, lanes, timing>;
}

// The second input is one lane of a vector. $t is either arrangement of such lanes.
class ByLane<string mnemonic, Element e, SchedWrite write>
    : Neon<mnemonic, "$rd.$t, $rn.$t, $rm." # e.Letter # "[$lane]",
           (ins VReg:$rn, e.Selectable:$rm, e.Lane:$lane,
                Keyword<!if(!eq(e.Bits, 64), [e.Full], [e.Half, e.Full])>:$t), write>;

class ScalarUnary<string mnemonic, Element e, SchedWrite write, string more = "">
    : Neon<mnemonic, "$rd, $rn" # more, (ins e.Reg:$rn), write, e.Reg>;

class ScalarBinary<string mnemonic, Element e, SchedWrite write>
    : Neon<mnemonic, "$rd, $rn, $rm", (ins e.Reg:$rn, e.Reg:$rm), write, e.Reg>;

// All lanes of the arrangement `lanes` into one scalar.
class Reduction<string mnemonic, Element result, string lanes, SchedWrite write>
    : Neon<mnemonic, "$rd, $rn." # lanes, OneVector, write, result.Reg>;
