// The V extension's instructions that do not access memory. Without semantics, a pseudo-instruction
// of one instruction needs no alias, and is a record like the rest.

//===-- Configuration -----------------------------------------------------===//

def ElementWidth : Keyword<["e8", "e16", "e32", "e64"]>;
def GroupSize : Keyword<["m1", "m2", "m4", "m8", "mf8", "mf4", "mf2"], [0, 1, 2, 3, 5, 6, 7]>;
def TailPolicy : Keyword<["tu", "ta"]>;
def MaskPolicy : Keyword<["mu", "ma"]>;

def SetsLength : VectorFamily<WriteVectorSetup, [], [VL, VTYPE]>;
def KeepsLength : VectorFamily<WriteVectorSetup, [VL, VTYPE], [VL, VTYPE]>;

// `head` is the text before the type, and `operands` names the operands in it.
multiclass SetByKeywords<string head, dag outputs, dag inputs, dag operands, VectorFamily family> {
  def NAME : OnVectorState<head # ", $width, $group, $tail, $mask", outputs,
                           !con(inputs, (ins ElementWidth:$width, GroupSize:$group, TailPolicy:$tail,
                                             MaskPolicy:$mask)), family>;
  defvar self = !cast<Instruction>(NAME);
  defvar start = !setdagop(operands, self);
  def : Alias<head # ", $width, $group", !con(start, (self $width, $group, 0, 0))>;
  def : Alias<head # ", $width, $tail, $mask", !con(start, (self $width, 0, $tail, $mask))>;
  def : Alias<head # ", $width", !con(start, (self $width, 0, 0, 0))>;
}

// For the length, `zero` is not the number: it asks for the longest vector, or with `zero` for the
// result too, for the length that there is. So each is a record, and no register may become `zero`.
defm VSETVLI : SetByKeywords<"vsetvli $rd, $length", (outs GPR:$rd), (ins NonZeroGPR:$length),
                             (ins $rd, $length), SetsLength>;
defm VSETVLI_LONGEST : SetByKeywords<"vsetvli $rd, zero", (outs NonZeroGPR:$rd), (ins), (ins $rd),
                                     SetsLength>;
defm VSETVLI_SAME : SetByKeywords<"vsetvli zero, zero", (outs), (ins), (ins), KeepsLength>;
defm VSETIVLI : SetByKeywords<"vsetivli $rd, $length", (outs GPR:$rd), (ins Unsigned5:$length),
                              (ins $rd, $length), SetsLength>;

def VSETVL : OnVectorState<"vsetvl $rd, $length, $type", (outs GPR:$rd),
                           (ins NonZeroGPR:$length, GPR:$type), SetsLength>;
def VSETVL_LONGEST : OnVectorState<"vsetvl $rd, zero, $type", (outs NonZeroGPR:$rd), (ins GPR:$type),
                                   SetsLength>;
def VSETVL_SAME : OnVectorState<"vsetvl zero, zero, $type", (outs), (ins GPR:$type), KeepsLength>;

//===-- Shapes ------------------------------------------------------------===//

def Signed5 : Signed<5>;
// Assemblers make "less than n" from "at most n - 1".
def OneAboveSigned5 : Immediate<-15, 16>;

// The end of a mnemonic, and the kind of source that it stands for.
class SourceForm<string suffix, Operand kind> {
  string Suffix = suffix;
  Operand Kind = kind;
}
def VV : SourceForm<".vv", VR1>;
def VX : SourceForm<".vx", GPR>;
def VF : SourceForm<".vf", FPR>;
def VI : SourceForm<".vi", Signed5>;
def VU : SourceForm<".vi", Unsigned5>;
def VIAbove : SourceForm<".vi", OneAboveSigned5>;
def VS : SourceForm<".vs", VR1>;
def WV : SourceForm<".wv", VR1>;
def WX : SourceForm<".wx", GPR>;
def WF : SourceForm<".wf", FPR>;
def WU : SourceForm<".wi", Unsigned5>;

multiclass Maskable<string mnemonic, string sources, dag inputs, VectorFamily family> {
  foreach isMasked = [false, true] in
    def : VectorResult<mnemonic, sources # MaskSuffix<isMasked>.Text, inputs, family, isMasked>;
}

multiclass OneSource<list<string> mnemonics, VectorFamily family> {
  foreach mnemonic = mnemonics in
    defm : Maskable<mnemonic, ", $vs2", (ins VR1:$vs2), family>;
}

multiclass TwoSources<list<string> stems, list<SourceForm> forms, VectorFamily family,
                      string order = ", $vs2, $x"> {
  foreach stem = stems in
    foreach form = forms in
      defm : Maskable<stem # form.Suffix, order, (ins VR1:$vs2, form.Kind:$x), family>;
}

multiclass MultiplyAdd<list<string> stems, list<SourceForm> forms, VectorFamily family>
    : TwoSources<stems, forms, family, ", $x, $vs2">;

// v0 is data here: a carry, or a choice between the sources.
multiclass WithCarry<list<string> stems, list<SourceForm> forms, VectorFamily family> {
  foreach stem = stems in
    foreach form = forms in
      def : VectorResult<stem # form.Suffix # "m", ", $vs2, $x, v0", (ins VR1:$vs2, form.Kind:$x),
                         family, true>;
}

class NeverMasked<string mnemonic, Operand kind, VectorFamily family>
    : VectorResult<mnemonic, ", $vs2, $x", (ins VR1:$vs2, kind:$x), family>;

class FromOne<string mnemonic, Operand kind, VectorFamily family>
    : VectorResult<mnemonic, ", $x", (ins kind:$x), family>;

//===-- Integers and fixed point ------------------------------------------===//

def Simple : VectorFamily<WriteVectorALU>;
def Comparing : VectorFamily<WriteVectorCompare>;
def Multiplying : VectorFamily<WriteVectorMul>;
def FixedPoint : VectorFamily<WriteVectorMul, [VXRM, VXSAT], [VXSAT]>;

defm : TwoSources<["vadd", "vand", "vor", "vxor"], [VV, VX, VI], Simple>;
defm : TwoSources<["vsub", "vmin", "vminu", "vmax", "vmaxu"], [VV, VX], Simple>;
defm : TwoSources<["vrsub"], [VX, VI], Simple>;
defm : OneSource<["vneg.v", "vnot.v"], Simple>;
foreach factor = [2, 4, 8] in
  defm : OneSource<["vzext.vf" # factor, "vsext.vf" # factor], Simple>;

defm : WithCarry<["vadc", "vmadc", "vmerge"], [VV, VX, VI], Simple>;
defm : WithCarry<["vsbc", "vmsbc"], [VV, VX], Simple>;
foreach form = [VV, VX, VI] in
  def : NeverMasked<"vmadc" # form.Suffix, form.Kind, Simple>;
foreach form = [VV, VX] in
  def : NeverMasked<"vmsbc" # form.Suffix, form.Kind, Simple>;

defm : TwoSources<["vmseq", "vmsne", "vmsle", "vmsleu", "vmsgt", "vmsgtu"], [VV, VX, VI], Comparing>;
defm : TwoSources<["vmslt", "vmsltu"], [VV, VX, VIAbove], Comparing>;
defm : TwoSources<["vmsge", "vmsgeu"], [VV, VIAbove], Comparing>;

defm : TwoSources<["vsll", "vsrl", "vsra"], [VV, VX, VU], Multiplying>;
defm : TwoSources<["vnsrl", "vnsra"], [WV, WX, WU], Multiplying>;
defm : TwoSources<["vwadd", "vwaddu", "vwsub", "vwsubu"], [VV, VX, WV, WX], Multiplying>;
defm : OneSource<["vwcvt.x.x.v", "vwcvtu.x.x.v", "vncvt.x.x.w"], Multiplying>;
defm : TwoSources<["vmul", "vmulh", "vmulhu", "vmulhsu", "vwmul", "vwmulu", "vwmulsu"], [VV, VX],
                  Multiplying>;
defm : MultiplyAdd<["vmacc", "vnmsac", "vmadd", "vnmsub", "vwmacc", "vwmaccu", "vwmaccsu"], [VV, VX],
                   Multiplying>;
defm : MultiplyAdd<["vwmaccus"], [VX], Multiplying>;
defm : TwoSources<["vdiv", "vdivu", "vrem", "vremu"], [VV, VX], VectorFamily<WriteVectorDiv>>;

defm : TwoSources<["vsadd", "vsaddu"], [VV, VX, VI], FixedPoint>;
defm : TwoSources<["vssub", "vssubu", "vaadd", "vaaddu", "vasub", "vasubu", "vsmul"], [VV, VX],
                  FixedPoint>;
defm : TwoSources<["vssrl", "vssra"], [VV, VX, VU], FixedPoint>;
defm : TwoSources<["vnclip", "vnclipu"], [WV, WX, WU], FixedPoint>;

//===-- Floating point ----------------------------------------------------===//

def FloatSimple : FloatVectorFamily<WriteVectorALU>;
def FloatRounding : FloatVectorFamily<WriteVectorFloat>;
def FloatDividing : FloatVectorFamily<WriteVectorFloatDiv>;

defm : TwoSources<["vfadd", "vfsub", "vfmul", "vfwmul"], [VV, VF], FloatRounding>;
defm : TwoSources<["vfrsub"], [VF], FloatRounding>;
defm : TwoSources<["vfwadd", "vfwsub"], [VV, VF, WV, WF], FloatRounding>;
defm : MultiplyAdd<["vfmacc", "vfnmacc", "vfmsac", "vfnmsac", "vfmadd", "vfnmadd", "vfmsub", "vfnmsub",
                    "vfwmacc", "vfwnmacc", "vfwmsac", "vfwnmsac"], [VV, VF], FloatRounding>;
defm : OneSource<["vfrec7.v", "vfrsqrt7.v"], FloatRounding>;

defm : TwoSources<["vfdiv"], [VV, VF], FloatDividing>;
defm : TwoSources<["vfrdiv"], [VF], FloatDividing>;
defm : OneSource<["vfsqrt.v"], FloatDividing>;

defm : TwoSources<["vfmin", "vfmax", "vfsgnj", "vfsgnjn", "vfsgnjx"], [VV, VF], FloatSimple>;
defm : OneSource<["vfneg.v", "vfabs.v", "vfclass.v"], FloatSimple>;
defm : WithCarry<["vfmerge"], [VF], FloatSimple>;
defm : TwoSources<["vmfeq", "vmfne", "vmflt", "vmfle", "vmfgt", "vmfge"], [VV, VF],
                  FloatVectorFamily<WriteVectorCompare>>;

foreach types = ["x.f", "xu.f", "rtz.x.f", "rtz.xu.f", "f.x", "f.xu"] in
  defm : OneSource<["vfcvt." # types # ".v", "vfwcvt." # types # ".v", "vfncvt." # types # ".w"],
                   FloatRounding>;
defm : OneSource<["vfwcvt.f.f.v", "vfncvt.f.f.w", "vfncvt.rod.f.f.w"], FloatRounding>;

//===-- Reductions --------------------------------------------------------===//

defm : TwoSources<["vredsum", "vredand", "vredor", "vredxor", "vredmin", "vredminu", "vredmax",
                   "vredmaxu", "vwredsum", "vwredsumu"], [VS], VectorFamily<WriteVectorReduce>>;
defm : TwoSources<["vfredusum", "vfwredusum", "vfredmin", "vfredmax"], [VS],
                  FloatVectorFamily<WriteVectorReduce>>;
defm : TwoSources<["vfredosum", "vfwredosum"], [VS], FloatVectorFamily<WriteVectorOrderedSum>>;

//===-- Masks -------------------------------------------------------------===//

def OnMasks : VectorFamily<WriteVectorMask>;
def ToScalar : VectorFamily<WriteVectorToScalar>;

foreach logic = ["and", "nand", "andn", "or", "nor", "orn", "xor", "xnor"] in
  def : NeverMasked<"vm" # logic # ".mm", VR1, OnMasks>;
foreach mnemonic = ["vmmv.m", "vmnot.m"] in
  def : FromOne<mnemonic, VR1, OnMasks>;
foreach mnemonic = ["vmclr.m", "vmset.m"] in
  def : VectorResult<mnemonic, "", (ins), OnMasks>;
defm : OneSource<["vmsbf.m", "vmsif.m", "vmsof.m"], OnMasks>;

defm : OneSource<["viota.m"], Simple>;
defm : Maskable<"vid.v", "", (ins), Simple>;
foreach mnemonic = ["vcpop.m", "vfirst.m"] in
  foreach isMasked = [false, true] in
    def : Vector<mnemonic # " $rd, $vs2" # MaskSuffix<isMasked>.Text, (outs GPR:$rd), (ins VR1:$vs2),
                 ToScalar, isMasked>;

//===-- Moves and permutations --------------------------------------------===//

def Permuting : VectorFamily<WriteVectorPermute>;

def : FromOne<"vmv.v.v", VR1, Simple>;
def : FromOne<"vmv.v.i", Signed5, Simple>;
foreach place = ["v", "s"] in {
  def : FromOne<"vmv." # place # ".x", GPR, Simple>;
  def : FromOne<"vfmv." # place # ".f", FPR, FloatSimple>;
}
def : Vector<"vmv.x.s $rd, $vs2", (outs GPR:$rd), (ins VR1:$vs2), ToScalar>;
def : Vector<"vfmv.f.s $rd, $vs2", (outs FPR:$rd), (ins VR1:$vs2),
             FloatVectorFamily<WriteVectorToScalar>>;

foreach count = [1, 2, 4, 8] in {
  defvar group = !cast<RegisterClass>("VR" # count);
  def : VectorResult<"vmv" # count # "r.v", ", $vs2", (ins group:$vs2), Simple, false, group>;
}

defm : TwoSources<["vslideup", "vslidedown"], [VX, VU], Simple>;
defm : TwoSources<["vslide1up", "vslide1down"], [VX], Simple>;
defm : TwoSources<["vfslide1up", "vfslide1down"], [VF], FloatSimple>;
defm : TwoSources<["vrgather"], [VX, VU], Multiplying>;
defm : TwoSources<["vrgather", "vrgatherei16"], [VV], Permuting>;
def : NeverMasked<"vcompress.vm", VR1, Permuting>;
