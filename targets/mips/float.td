// Floating point. Moves have semantics, and arithmetic has only roles.

class Computing<string syntax, dag outputs, dag inputs, SchedWrite write = WriteFloat>
    : Inst<syntax, outputs, inputs, write> {
  let Uses = [FCSR];
}

class Moves<string syntax, dag outputs, dag inputs, list<dag> semantics, SchedWrite write = WriteFloatMove>
    : Inst<syntax, outputs, inputs, write> {
  let Semantics = semantics;
}

class Format<string letter, RegisterClass registers> {
  string Letter = letter;
  RegisterClass Reg = registers;
  bit IsPair = !eq(letter, "d");
}
defvar Formats = [Format<"s", Single>, Format<"d", Double>];

class ChoosesFloat<string mnemonic, Format f, RegisterClass tested, dag holds>
    : Moves<mnemonic # "." # f.Letter # " $fd, $fs, $test", (outs f.Reg:$fd), (ins f.Reg:$fd, f.Reg:$fs, tested:$test),
            !listconcat([(set $fd, (select holds, $fs, $fd))],
                        !if(f.IsPair, [(set $fd_high, (select holds, $fs_high, $fd_high))], []))>;

foreach f = Formats in {
  defvar name = "_" # !toupper(f.Letter);
  foreach op = ["add", "sub", "mul", "div"] in
    def !toupper(op) # name : Computing<op # "." # f.Letter # " $fd, $fs, $ft", (outs f.Reg:$fd),
                                        (ins f.Reg:$fs, f.Reg:$ft), !if(!eq(op, "div"), WriteFloatDiv, WriteFloat)>;
  foreach op = ["abs", "neg", "sqrt"] in
    def !toupper(op) # name : Computing<op # "." # f.Letter # " $fd, $fs", (outs f.Reg:$fd), (ins f.Reg:$fs),
                                        !if(!eq(op, "sqrt"), WriteFloatDiv, WriteFloat)>;
  foreach op = ["madd", "msub", "nmadd", "nmsub"] in
    def !toupper(op) # name : Computing<op # "." # f.Letter # " $fd, $fr, $fs, $ft", (outs f.Reg:$fd),
                                        (ins f.Reg:$fr, f.Reg:$fs, f.Reg:$ft)>;
  foreach op = ["trunc", "round", "ceil", "floor", "cvt"] in
    def !toupper(op) # "_W" # name : Computing<op # ".w." # f.Letter # " $fd, $fs", (outs Single:$fd), (ins f.Reg:$fs)>;
  def CVT # name # "_W" : Computing<"cvt." # f.Letter # ".w $fd, $fs", (outs f.Reg:$fd), (ins Single:$fs)>;
  foreach test = ["un", "eq", "ueq", "olt", "ult", "ole", "ule", "lt", "le", "nge", "ngt"] in {
    defvar mnemonic = "c." # test # "." # f.Letter;
    defvar compare = "C_" # !toupper(test) # name;
    def compare : Computing<mnemonic # " $cc, $fs, $ft", (outs FloatCondition:$cc), (ins f.Reg:$fs, f.Reg:$ft)>;
    def : Alias<mnemonic # " $fs, $ft", (!cast<Instruction>(compare) FCC0, $fs, $ft)>;
  }
  def MOV # name : Moves<"mov." # f.Letter # " $fd, $fs", (outs f.Reg:$fd), (ins f.Reg:$fs),
                         !listconcat([(set $fd, $fs)], !if(f.IsPair, [(set $fd_high, $fs_high)], []))>;
  def MOVT # name : ChoosesFloat<"movt", f, FloatCondition, (i1 $test)>;
  def MOVF # name : ChoosesFloat<"movf", f, FloatCondition, (not $test)>;
  def MOVZ # name : ChoosesFloat<"movz", f, GPR, (eq $test, 0)>;
  def MOVN # name : ChoosesFloat<"movn", f, GPR, (ne $test, 0)>;
}
def CVT_D_S : Computing<"cvt.d.s $fd, $fs", (outs Double:$fd), (ins Single:$fs)>;
def CVT_S_D : Computing<"cvt.s.d $fd, $fs", (outs Single:$fd), (ins Double:$fs)>;

def MOVT : Computes<"movt $rd, $rs, $cc", (ins GPR:$rd, GPR:$rs, FloatCondition:$cc), (select $cc, $rs, $rd)>;
def MOVF : Computes<"movf $rd, $rs, $cc", (ins GPR:$rd, GPR:$rs, FloatCondition:$cc), (select $cc, $rd, $rs)>;

def BC1T : Control<"bc1t $cc, $target", (ins FloatCondition:$cc, BranchAddress:$target), [(branch $cc, $target)]>;
def BC1F : Control<"bc1f $cc, $target", (ins FloatCondition:$cc, BranchAddress:$target), [(branch (not $cc), $target)]>;
def : OppositeBranches<BC1T, BC1F>;
def : Alias<"bc1t $target", (BC1T FCC0, $target)>;
def : Alias<"bc1f $target", (BC1F FCC0, $target)>;

def MFC1 : Moves<"mfc1 $rt, $fs", (outs GPR:$rt), (ins Single:$fs), [(set $rt, $fs)]>;
def MTC1 : Moves<"mtc1 $rt, $fd", (outs Single:$fd), (ins GPR:$rt), [(set $fd, $rt)]>;
// These name the whole pair, and so count as reading it.
def MFHC1 : Moves<"mfhc1 $rt, $fs", (outs GPR:$rt), (ins Double:$fs), [(set $rt, (select 0, $fs, $fs_high))]>;
def MTHC1 : Moves<"mthc1 $rt, $fd", (outs Double:$fd), (ins Double:$fd, GPR:$rt), [(set $fd, (select 0, $fd_high, $fd)), (set $fd_high, $rt)]>;

defvar Indexed = (add $base, $index);

multiclass FloatAccesses<string suffix, string written, dag inputs, dag place> {
  defvar next = (add place, 4);
  let NeedsAlignedBase = true in {
    def LW # NAME : Moves<"lw" # suffix # " $ft, " # written, (outs Single:$ft), inputs, [(set $ft, (load32 place))], WriteLoad>;
    def SW # NAME : Moves<"sw" # suffix # " $ft, " # written, (outs), !con((ins Single:$ft), inputs), [(store32 place, $ft)], WriteStore>;
    def LD # NAME : Moves<"ld" # suffix # " $ft, " # written, (outs Double:$ft), inputs,
                          [(set $ft, (load32 place)), (set $ft_high, (load32 next))], WriteLoad>;
    def SD # NAME : Moves<"sd" # suffix # " $ft, " # written, (outs), !con((ins Double:$ft), inputs),
                          [(store32 place, $ft), (store32 next, $ft_high)], WriteStore>;
  }
}
defm C1 : FloatAccesses<"c1", "${offset}($base)", (ins GPR:$base, Offset:$offset), Place>;
defm XC1 : FloatAccesses<"xc1", "${index}($base)", (ins GPR:$base, GPR:$index), Indexed>;
