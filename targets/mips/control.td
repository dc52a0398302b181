// Branches, jumps, calls and traps. The branches that annul their slots are left out.

def BranchAddress : Address<0x1fff8>;
def JumpAddress : Address;

class Control<string syntax, dag inputs, list<dag> semantics> : Inst<syntax, (outs), inputs, WriteBranch> {
  let Semantics = semantics;
}

class BranchOnPair<string mnemonic, Operator test>
    : Control<mnemonic # " $rs, $rt, $target", (ins GPR:$rs, GPR:$rt, BranchAddress:$target),
              [(branch (test $rs, $rt), $target)]>;

class BranchOnSign<string mnemonic, Operator test>
    : Control<mnemonic # " $rs, $target", (ins GPR:$rs, BranchAddress:$target), [(branch (test $rs, 0), $target)]>;

def BEQ : BranchOnPair<"beq", eq>;
def BNE : BranchOnPair<"bne", ne>;
def BLTZ : BranchOnSign<"bltz", slt>;
def BGEZ : BranchOnSign<"bgez", sge>;
def BLEZ : BranchOnSign<"blez", sle>;
def BGTZ : BranchOnSign<"bgtz", sgt>;
def : OppositeBranches<BEQ, BNE>;
def : OppositeBranches<BLTZ, BGEZ>;
def : OppositeBranches<BLEZ, BGTZ>;
def : Alias<"beqz $rs, $target", (BEQ $rs, ZERO, $target), true>;
def : Alias<"bnez $rs, $target", (BNE $rs, ZERO, $target), true>;

def B : Control<"b $target", (ins BranchAddress:$target), [(jump $target)]>;
def J : Control<"j $target", (ins JumpAddress:$target), [(jump $target)]>;
def JR : Control<"jr $rs", (ins GPR:$rs), [(jump $rs)]>;
def : Alias<"j $rs", (JR $rs)>;

// The address to come back to is that after the slot.
let Defs = [RA] in {
  def JAL : Control<"jal $target", (ins JumpAddress:$target), [(set RA, (next_pc)), (call $target)]>;
  def JALR : Control<"jalr $rs", (ins GPR:$rs), [(set RA, (next_pc)), (call $rs)]> { let When = (ne $rs, 31); }
}

def TrapCode : Unsigned<10>;

def TEQ : Inst<"teq $rs, $rt, $code", (outs), (ins GPR:$rs, GPR:$rt, TrapCode:$code)> { let HasSideEffects = true; }
def : Alias<"teq $rs, $rt", (TEQ $rs, $rt, 0)>;

let HasSideEffects = true, IsOpaque = true in {
  def SYSCALL : Inst<"syscall", (outs), (ins)>;
  def BREAK : Inst<"break $code", (outs), (ins TrapCode:$code)> { let IsBreakpoint = true; }
}
def : Alias<"break", (BREAK 0)>;
