// The A extension. Each width and memory ordering is a mnemonic, and so a record, of its own.

// An operation on so many bytes, as a lone core does it.
class AloneOn<int bytes> {
  Operator Store = !if(!eq(bytes, 4), store32, store64);
  dag Old = !if(!eq(bytes, 4), (load32 $rs1), (load64 $rs1));
  dag Given = !if(!eq(bytes, 4), (i32 $rs2), (i64 $rs2));
  dag Fetch = (set $rd, (sext Old));
  list<dag> Swap = [Fetch, (Store $rs1, Given)];
}

multiclass Atomic<string operands, dag inputs, list<dag> effects, Feature feature, int operation,
                  list<dag> alone, SchedWrite write = WriteAtomic> {
  defvar syntax = !subst("_", ".", !tolower(NAME)) # " " # operands # ", ";
  defvar ordering = !add(!if(!ge(!find(NAME, "_AQ"), 0), 2, 0), !ge(!find(NAME, "RL"), 0));
  defvar minor = !if(!ge(!find(NAME, "_D"), 0), 3, 2);
  def NAME : Instruction, OpBits<minor, !add(!mul(operation, 4), ordering), 0x2f> {
    let Inst{24...20} = !if(!empty(inputs), 0b00000, rs2);
    let Syntax = syntax # "($rs1)";
    let Outs = (outs GPR:$rd);
    let Ins = !con((ins GPR:$rs1), inputs);
    let Effects = effects;
    let Simulated = alone;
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
  defvar alone = AloneOn<bytes>;

  foreach suffix = suffixes in {
    defm "LR" # suffix : Atomic<"$rd", (ins), [(reads $rs1, bytes)], ExtZalrsc, 2, [alone.Fetch],
                                WriteReservation>;
    // It may fail, and leave the old bytes.
    defm "SC" # suffix : Atomic<"$rd, $rs2", (ins GPR:$rs2), readAndWrite, ExtZalrsc, 3,
                                [(set $rd, 0), (alone.Store $rs1, alone.Given)], WriteReservation>;
    defm "AMOSWAP" # suffix : Atomic<"$rd, $rs2", (ins GPR:$rs2), readAndWrite, ExtZaamo, 1, alone.Swap>;
    foreach n = 0...7 in {
      defvar name = ["ADD", "AND", "OR", "XOR", "MIN", "MAX", "MINU", "MAXU"][n];
      defvar op = [add, and, or, xor, smin, smax, umin, umax][n];
      defvar number = [0, 12, 8, 4, 16, 20, 24, 28][n];
      defm "AMO" # name # suffix
          : Atomic<"$rd, $rs2", (ins GPR:$rs2), readAndWrite, ExtZaamo, number,
                   [alone.Fetch, (alone.Store $rs1, (op alone.Old, alone.Given))]>;
    }
  }

  // A reservation is only sure to succeed in a short run of simple instructions.
  def : FrozenSequence<!foreach(suffix, suffixes, !cast<Instruction>("LR" # suffix)),
                       !foreach(suffix, suffixes, !cast<Instruction>("SC" # suffix))>;
}
