// The A extension. Each width and memory ordering is a mnemonic, and so a record, of its own.

multiclass Atomic<string operands, dag inputs, list<dag> effects, Feature feature,
                  SchedWrite write = WriteAtomic> {
  defvar syntax = !subst("_", ".", !tolower(NAME)) # " " # operands # ", ";
  def NAME : Instruction {
    let Syntax = syntax # "($rs1)";
    let Outs = (outs GPR:$rd);
    let Ins = !con((ins GPR:$rs1), inputs);
    let Effects = effects;
    let Sched = [write, ReadAddress];
    let Requires = [feature];
    let HasSideEffects = true;
  }

  defvar self = !cast<Instruction>(NAME);
  let Ins = (ins ZeroOffset:$none) in
    def : Alias<syntax # "${none}($rs1)", !if(!empty(inputs), (self $rd, $rs1), (self $rd, $rs1, $rs2))>;
}

foreach bytes = !if(IsRV64, [4, 8], [4]) in {
  defvar width = !if(!eq(bytes, 4), "_W", "_D");
  defvar suffixes = !foreach(ordering, ["", "_AQ", "_RL", "_AQRL"], width # ordering);
  defvar readAndWrite = [(reads $rs1, bytes), (writes $rs1, bytes)];

  foreach suffix = suffixes in {
    defm "LR" # suffix : Atomic<"$rd", (ins), [(reads $rs1, bytes)], ExtZalrsc, WriteReservation>;
    // It may fail, and leave the old bytes.
    defm "SC" # suffix : Atomic<"$rd, $rs2", (ins GPR:$rs2), readAndWrite, ExtZalrsc,
                                WriteReservation>;
    foreach op = ["SWAP", "ADD", "AND", "OR", "XOR", "MIN", "MAX", "MINU", "MAXU"] in
      defm "AMO" # op # suffix : Atomic<"$rd, $rs2", (ins GPR:$rs2), readAndWrite, ExtZaamo>;
  }

  // A reservation is only sure to succeed in a short run of simple instructions.
  def : FrozenSequence<!foreach(suffix, suffixes, !cast<Instruction>("LR" # suffix)),
                       !foreach(suffix, suffixes, !cast<Instruction>("SC" # suffix))>;
}
