// Jumps, branches and calls.

def FarAddress : Address<0x8000000>;
def BitTestAddress : Address<0x8000>;

class Control<string syntax, dag inputs, list<dag> semantics>
    : Inst<syntax, (outs), inputs, [WriteBranch]> {
  let Semantics = semantics;
}

def B : Control<"b $target", (ins FarAddress:$target), [(jump $target)]>;

// With branch protection, a jump may enter a function only through x16 or x17.
def BR : Control<"br $rn", (ins XPlain:$rn), [(jump $rn)]> { let HasFixedRegisters = true; }

let Defs = [X30] in {
  def BL : Control<"bl $target", (ins FarAddress:$target), [(set X30, (next_pc)), (call $target)]>;
  def BLR : Control<"blr $rn", (ins XPlain:$rn), [(set X30, (next_pc)), (call $rn)]>;
}

def RET : Control<"ret $rn", (ins XPlain:$rn), [(jump $rn)]>;
def : Alias<"ret", (RET X30), true>;

multiclass BranchOnFlags<list<string> names, dag holds> {
  def NAME : Control<"b." # !head(names) # " $target", (ins NearAddress:$target),
                     [(branch holds, $target)]> {
    let Uses = [NZCV];
  }
  foreach mnemonic = !listconcat(!foreach(name, !tail(names), "b." # name),
                                 !foreach(name, names, "b" # name)) in
    def : Alias<mnemonic # " $target", (!cast<Instruction>(NAME) $target)>;
}

class Opposites<string first, string second>
    : OppositeBranches<!cast<Instruction>(first), !cast<Instruction>(second)>;

foreach pair = ConditionPairs in {
  defvar taken = "B" # !head(pair.Names);
  defvar opposite = "B" # !head(pair.Opposites);
  defm taken : BranchOnFlags<pair.Names, pair.Holds>;
  defm opposite : BranchOnFlags<pair.Opposites, (not pair.Holds)>;
  def : Opposites<taken, opposite>;
}

class BranchOnValue<string mnemonic, Size s, Operator test>
    : Control<mnemonic # " $rt, $target", (ins s.Reg:$rt, NearAddress:$target),
              [(branch (test $rt, 0), $target)]>;

class BranchOnBit<string mnemonic, Size s, Operator test>
    : Control<mnemonic # " $rt, $bit, $target",
              (ins s.Reg:$rt, s.BitNumber:$bit, BitTestAddress:$target),
              [(branch (test (and $rt, (shl 1, $bit)), 0), $target)]>;

foreach s = Sizes in {
  def CBZ # s.Letter : BranchOnValue<"cbz", s, eq>;
  def CBNZ # s.Letter : BranchOnValue<"cbnz", s, ne>;
  def TBZ # s.Letter : BranchOnBit<"tbz", s, eq>;
  def TBNZ # s.Letter : BranchOnBit<"tbnz", s, ne>;
  def : Opposites<"CBZ" # s.Letter, "CBNZ" # s.Letter>;
  def : Opposites<"TBZ" # s.Letter, "TBNZ" # s.Letter>;
}
