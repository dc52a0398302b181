// Putting a number or an address in a register.

class Materialize<string name, RegisterClass registers, Operand kind> : Instruction {
  let Syntax = name # " $rd, $value";
  let Outs = (outs registers:$rd);
  let Ins = (ins kind:$value);
  let Sched = [WriteALU];
}

defvar UpperBits = Word<(shl (i32 $value), 12)>.Extended;

def LUI : Materialize<"lui", GPR, Upper20>, OpUpperBits<0x37> {
  let Semantics = [(set $rd, UpperBits)];
}
def AUIPC : Materialize<"auipc", GPR, PcrelUpper20>, OpUpperBits<0x17> {
  let Semantics = [(set $rd, (add (pc), UpperBits))];
}

// tdopt reads `li` as the steps of a recipe. Only a 64-bit value that no recipe fits stays as it
// is, and each assembler then has its own way with it.
def LI : Materialize<"li", GPR, AnyValue> {
  let Semantics = [(set $rd, $value)];
  let Parts = !if(IsRV64, [WriteALU, WriteALU], [WriteALU]);
  let Count = !if(IsRV64, 8, 2);
  let HasExactSize = false;
}

defvar Halves = Split<(i64 $value)>;
defvar AddLower = !cast<Instruction>(!if(IsRV64, "ADDIW", "ADDI"));

let Pseudo = LI in {
  def Small : ConstantRecipe<GPR, [(ADDI $rd, X0, $value)]>;
  def UpperOnly : ConstantRecipe<GPR, [(LUI $rd, Halves.Upper)]>;
  def UpperAndLower : ConstantRecipe<GPR, [(LUI $rd, Halves.Upper),
                                           (AddLower $rd, $rd, Halves.Lower)]>;
}

// Each of these is an `auipc` and a second instruction.
let Parts = [WriteALU] in {
  let Semantics = [(set $rd, $value)] in {
    def LLA : Materialize<"lla", NonZeroGPR, Symbol>;
    // `lga` under `.option pic`, which is the rule on RV64, and `lla` otherwise.
    def LA : Materialize<"la", NonZeroGPR, Symbol> {
      let Sched = [!if(IsRV64, WriteLoad, WriteALU)];
    }
  }
  def LGA : Materialize<"lga", NonZeroGPR, Symbol> { let Sched = [WriteLoad]; }
  def LA_TLS_IE : Materialize<"la.tls.ie", NonZeroGPR, Symbol> { let Sched = [WriteLoad]; }
  def LA_TLS_GD : Materialize<"la.tls.gd", NonZeroGPR, Symbol>;
}
#ifndef RV64
def : Alias<"la $rd, $value", (LI $rd, $value)>;
def : Alias<"lla $rd, $value", (LI $rd, $value)>;
#endif
