// The F, D and Zfh extensions. Instructions that only move bits have semantics; arithmetic has roles.

// A register holds a narrower value under set bits.
class Boxed<dag value, int width = 32> {
  dag Value = !if(!eq(width, 64), value, (concat (extract (i64 -1), 63, width), value));
}
// An operation takes anything else for the canonical NaN.
class Unboxed<dag register, int width = 32> {
  dag Value = (select (eq (extract register, 63, width), -1), (extract register, !sub(width, 1), 0),
                      !if(!eq(width, 32), 0x7fc00000, 0x7e00));
}

//===-- Loads, stores and moves -------------------------------------------===//

multiclass FloatLoad<string name, dag fromBase, dag fromSymbol, Feature feature, int minor> {
  def NAME : Load<name, FPR, fromBase, WriteFloatLoad>, OpOffsetBits<minor, 0x07> {
    let Requires = [feature];
  }
  def _SYMBOL : SymbolAccess<name # " $rd, $symbol, $scratch", (set $rd, fromSymbol),
                             [WriteFloatLoad, WriteALU]> {
    let Outs = (outs FPR:$rd, NonZeroGPR:$scratch);
    let Scratch = ["scratch"];
    let Requires = [feature];
  }
  def : NoOffsetSpelling<name, !cast<Instruction>(NAME)>;
}

defm FLW : FloatLoad<"flw", Boxed<(load32 BaseAndOffset)>.Value, Boxed<(load32 $symbol)>.Value,
                     ExtF, 2>;
defm FLD : FloatLoad<"fld", (load64 BaseAndOffset), (load64 $symbol), ExtD, 3>;
defm FLH : FloatLoad<"flh", Boxed<(load16 BaseAndOffset), 16>.Value,
                     Boxed<(load16 $symbol), 16>.Value, ExtZfhmin, 1>;
defm FSH : Store<"fsh", FPR, store16, [ExtZfhmin]>;
defm FSW : Store<"fsw", FPR, store32, [ExtF]>;
defm FSD : Store<"fsd", FPR, store64, [ExtD]>;

// The mnemonic and operands of the record `name`: FCVT_W_S is fcvt.w.s.
class FloatForm<string name, RegisterClass from, int count> {
  list<string> Names = !foreach(n, !range(count), "rs" # !add(n, 1));
  string Text = !subst("_", ".", !tolower(name)) # " $rd, $" # !interleave(Names, ", $");
  dag Inputs = !dag(ins, !listsplat(from, count), Names);
}

class Float<RegisterClass to, RegisterClass from, int count, SchedWrite write, Feature feature>
    : Instruction {
  let Syntax = FloatForm<NAME, from, count>.Text;
  let Outs = (outs to:$rd);
  let Ins = FloatForm<NAME, from, count>.Inputs;
  let Sched = [write];
  let Requires = [feature];
}

class FloatMove<RegisterClass to, RegisterClass from, dag value, Feature feature, int selector>
    : Float<to, from, 1, WriteFloatMove, feature>, OpUnaryBits<0, selector, 0x53> {
  let Semantics = [(set $rd, value)];
}

def FMV_X_W : FloatMove<GPR, FPR, Word<(i32 $rs1)>.Extended, ExtF, 0xe00>;
def FMV_W_X : FloatMove<FPR, GPR, Boxed<(i32 $rs1)>.Value, ExtF, 0xf00>;
def FMV_X_H : FloatMove<GPR, FPR, (sext (i16 $rs1)), ExtZfhmin, 0xe40>;
def FMV_H_X : FloatMove<FPR, GPR, Boxed<(i16 $rs1), 16>.Value, ExtZfhmin, 0xf40>;
def : Alias<"fmv.x.s $rd, $rs", (FMV_X_W $rd, $rs)>;
def : Alias<"fmv.s.x $rd, $rs", (FMV_W_X $rd, $rs)>;
#ifdef RV64
def FMV_X_D : FloatMove<GPR, FPR, (i64 $rs1), ExtD, 0xe20>;
def FMV_D_X : FloatMove<FPR, GPR, (i64 $rs1), ExtD, 0xf20>;
#endif

// Each takes the magnitude of its first input, and the sign of a value made from both.
multiclass SignInjection<string format, int width, dag first, dag second, Feature feature> {
  defvar signs = [second, (not second), (xor first, second)];
  foreach n = 0...2 in {
    defvar variant = ["", "N", "X"][n];
    defvar value = (concat (slt signs[n], 0), (extract first, !sub(width, 2), 0));
    def "FSGNJ" # variant # NAME : Float<FPR, FPR, 2, WriteFloatMove, feature>,
        OpBits<n, !cond(!eq(width, 32): 0x10, !eq(width, 64): 0x11, true: 0x12), 0x53> {
      let Semantics = [(set $rd, Boxed<value, width>.Value)];
    }
    defvar shorthand = ["fmv", "fneg", "fabs"][n];
    def : Alias<shorthand # format # " $rd, $rs",
                (!cast<Instruction>("FSGNJ" # variant # NAME) $rd, $rs, $rs), true>;
  }
}

defm _S : SignInjection<".s", 32, Unboxed<(i64 $rs1)>.Value, Unboxed<(i64 $rs2)>.Value, ExtF>;
defm _D : SignInjection<".d", 64, (i64 $rs1), (i64 $rs2), ExtD>;
defm _H : SignInjection<".h", 16, Unboxed<(i64 $rs1), 16>.Value, Unboxed<(i64 $rs2), 16>.Value,
                        ExtZfh>;

//===-- Arithmetic --------------------------------------------------------===//

def RoundingMode : Keyword<["rne", "rtz", "rdn", "rup", "rmm", "dyn"], [0, 1, 2, 3, 4, 7]>;
defvar Nearest = 0;
defvar Dynamic = 7;

// An operation whose rounding mode may be left out.
multiclass Rounded<RegisterClass to, RegisterClass from, int count, SchedWrite write,
                   Feature feature, int usualMode = Dynamic> {
  defvar form = FloatForm<NAME, from, count>;
  def NAME : Float<to, from, count, write, feature> {
    let Syntax = form.Text # ", $mode";
    let Ins = !con(form.Inputs, (ins RoundingMode:$mode));
    let Uses = [FCSR];
  }

  defvar self = !cast<Instruction>(NAME);
  def : Alias<form.Text, !cond(!eq(count, 1): (self $rd, $rs1, usualMode),
                               !eq(count, 2): (self $rd, $rs1, $rs2, usualMode),
                               true: (self $rd, $rs1, $rs2, $rs3, usualMode)), true>;
}

foreach n = 0...2 in {
  defvar format = ["S", "D", "H"][n];
  defvar isDouble = !eq(format, "D");
  defvar feature = [ExtF, ExtD, ExtZfh][n];
  defvar arithmetic = [WriteSingle, WriteDouble, WriteHalf][n];
  defvar division = [WriteSingleDiv, WriteDoubleDiv, WriteHalfDiv][n];

  foreach op = ["FADD_", "FSUB_", "FMUL_"] in
    defm op # format : Rounded<FPR, FPR, 2, arithmetic, feature>;
  foreach op = ["FMADD_", "FMSUB_", "FNMADD_", "FNMSUB_"] in
    defm op # format : Rounded<FPR, FPR, 3, arithmetic, feature>;
  defm FDIV_ # format : Rounded<FPR, FPR, 2, division, feature>;
  defm FSQRT_ # format : Rounded<FPR, FPR, 1, division, feature>;

  foreach integer = !if(IsRV64, ["W", "WU", "L", "LU"], ["W", "WU"]) in {
    // Every 32-bit integer is exact as a double, so assemblers give that conversion a fixed mode.
    defvar isExact = !and(isDouble, !eq(!substr(integer, 0, 1), "W"));
    defm FCVT_ # integer # "_" # format : Rounded<GPR, FPR, 1, WriteFloatMove, feature>;
    defm FCVT_ # format # "_" # integer
        : Rounded<FPR, GPR, 1, WriteFloatMove, feature, !if(isExact, Nearest, Dynamic)>;
  }

  // These do not round, but they raise flags.
  let Uses = [FCSR] in {
    foreach op = ["FMIN_", "FMAX_"] in
      def op # format : Float<FPR, FPR, 2, WriteFloatMove, feature>;
    foreach op = ["FEQ_", "FLT_", "FLE_"] in
      def op # format : Float<GPR, FPR, 2, WriteFloatMove, feature>;
  }
  def FCLASS_ # format : Float<GPR, FPR, 1, WriteFloatMove, feature>;

  defvar operands = !tolower(format) # " $rd, $rs1, $rs2";
  def : Alias<"fgt." # operands, (!cast<Instruction>("FLT_" # format) $rd, $rs2, $rs1)>;
  def : Alias<"fge." # operands, (!cast<Instruction>("FLE_" # format) $rd, $rs2, $rs1)>;
}

defm FCVT_S_D : Rounded<FPR, FPR, 1, WriteFloatMove, ExtD>;
defm FCVT_D_S : Rounded<FPR, FPR, 1, WriteFloatMove, ExtD, Nearest>;
foreach wider = ["S", "D"] in {
  defm FCVT_H_ # wider : Rounded<FPR, FPR, 1, WriteFloatMove, ExtZfhmin>;
  defm FCVT_ # wider # _H : Rounded<FPR, FPR, 1, WriteFloatMove, ExtZfhmin, Nearest>;
}
