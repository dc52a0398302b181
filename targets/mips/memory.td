// Loads and stores.

defvar Place = (add $base, $offset);

class Load<string mnemonic, dag value, Immediate offset = Offset>
    : Computes<mnemonic # " $rd, ${offset}($base)", (ins GPR:$base, offset:$offset), value, WriteLoad>;

class Store<string mnemonic, dag statement>
    : Inst<mnemonic # " $rt, ${offset}($base)", (outs), (ins GPR:$rt, GPR:$base, Offset:$offset), WriteStore> {
  let Semantics = [statement];
}

def LB : Load<"lb", (sext (load8 Place))>;
def LBU : Load<"lbu", (zext (load8 Place))>;
def LH : Load<"lh", (sext (load16 Place))>;
def LHU : Load<"lhu", (zext (load16 Place))>;
def LW : Load<"lw", (load32 Place), WordOffset>;
def SB : Store<"sb", (store8 Place, $rt)>;
def SH : Store<"sh", (store16 Place, $rt)>;
def SW : Store<"sw", (store32 Place, $rt)>;

// Each moves the part of a misaligned word that lies in one aligned word.
defvar AlignedPlace = (and Place, -4);
defvar AlignedWord = (load32 AlignedPlace);
defvar BitsBelow = (shl (and Place, 3), 3);
defvar BitsAbove = (xor BitsBelow, 24);

class Merged<Operator shift, dag amount, dag new, dag old> {
  dag Value = (or (shift new, amount), (and old, (not (shift -1, amount))));
}

let Ins = (ins GPR:$rd, GPR:$base, Offset:$offset) in {
  def LWL : Load<"lwl", Merged<shl, BitsAbove, AlignedWord, (i32 $rd)>.Value>;
  def LWR : Load<"lwr", Merged<lshr, BitsBelow, AlignedWord, (i32 $rd)>.Value>;
}
def SWL : Store<"swl", (store32 AlignedPlace, Merged<lshr, BitsAbove, (i32 $rt), AlignedWord>.Value)>;
def SWR : Store<"swr", (store32 AlignedPlace, Merged<shl, BitsBelow, (i32 $rt), AlignedWord>.Value)>;

let HasSideEffects = true in {
  // An assembler may put a barrier before it.
  def LL : Load<"ll", (load32 Place)> { let Size = 8; let HasExactSize = false; }
  def SC : Inst<"sc $rt, ${offset}($base)", (outs GPR:$rt), (ins GPR:$rt, GPR:$base, Offset:$offset), WriteLoad> {
    let Effects = [(reads Place, 4), (writes Place, 4)];
  }
  def SYNC : Inst<"sync", (outs), (ins)>;
}
def : FrozenSequence<[LL], [SC]>;
