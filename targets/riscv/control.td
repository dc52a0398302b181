// Branches, jumps and calls. The hardware has only `jal` and `jalr`; here each use of them is a
// record of its own, and the general spellings are aliases of the simplest record that fits.

class Branch<string name, Operator comparison> : Instruction {
  let Syntax = name # " $rs1, $rs2, $target";
  let Ins = (ins GPR:$rs1, GPR:$rs2, BranchTarget:$target);
  let Semantics = [(branch (comparison $rs1, $rs2), $target)];
  let Sched = [WriteBranch, ReadBranch, ReadBranch];
}

def BEQ : Branch<"beq", eq>, OpBranchBits<0>;
def BNE : Branch<"bne", ne>, OpBranchBits<1>;
def BLT : Branch<"blt", slt>, OpBranchBits<4>;
def BGE : Branch<"bge", sge>, OpBranchBits<5>;
def BLTU : Branch<"bltu", ult>, OpBranchBits<6>;
def BGEU : Branch<"bgeu", uge>, OpBranchBits<7>;

def : OppositeBranches<BEQ, BNE>;
def : OppositeBranches<BLT, BGE>;
def : OppositeBranches<BLTU, BGEU>;

let IsPreferred = true in {
  def : Alias<"beqz $rs, $target", (BEQ $rs, X0, $target)>;
  def : Alias<"bnez $rs, $target", (BNE $rs, X0, $target)>;
  def : Alias<"bltz $rs, $target", (BLT $rs, X0, $target)>;
  def : Alias<"bgez $rs, $target", (BGE $rs, X0, $target)>;
  def : Alias<"bgtz $rs, $target", (BLT X0, $rs, $target)>;
  def : Alias<"blez $rs, $target", (BGE X0, $rs, $target)>;
}
def : Alias<"bgt $rs1, $rs2, $target", (BLT $rs2, $rs1, $target)>;
def : Alias<"ble $rs1, $rs2, $target", (BGE $rs2, $rs1, $target)>;
def : Alias<"bgtu $rs1, $rs2, $target", (BLTU $rs2, $rs1, $target)>;
def : Alias<"bleu $rs1, $rs2, $target", (BGEU $rs2, $rs1, $target)>;

class Transfer<string syntax, dag inputs, list<dag> semantics, list<SchedReadWrite> sched>
    : Instruction {
  let Syntax = syntax;
  let Ins = inputs;
  let Semantics = semantics;
  let Sched = sched;
}

defvar Link = (set $rd, (next_pc));

//===-- To a label --------------------------------------------------------===//

def J : Transfer<"j $target", (ins JumpTarget:$target), [(jump $target)], [WriteJump]>,
        OpJumpBits { let rd = 0; }

let Outs = (outs NonZeroGPR:$rd) in
  def JAL : Transfer<"jal $rd, $target", (ins JumpTarget:$target), [Link, (call $target)],
                     [WriteCall]>, OpJumpBits;

def : Alias<"jal $zero, $target", (J $target)> { let Ins = (ins ZeroGPR:$zero); }
def : Alias<"jal $target", (JAL X1, $target), true>;

// These reach anywhere through an `auipc`, which the linker nearly always deletes. So they count as
// two instructions, and take the time of one.
let Count = 2, LinkedSize = 4, NearReach = 2048 in {
  def CALL : Transfer<"call $target", (ins CallTarget:$target),
                      [(set X1, (next_pc)), (call $target)], [WriteCall]> {
    let Defs = [X1];
#ifndef RV64
    let NearSize = 2;
#endif
  }
  // GNU as goes through t1. llvm-mc does not, and clang keeps values there.
  def CALL_LINKED : Transfer<"call $rd, $target", (ins CallTarget:$target), [Link, (call $target)],
                             [WriteCall]> {
    let Outs = (outs NonZeroGPR:$rd);
    let Defs = [X6];
    let Uses = [X6];
    let Scratch = ["X6"];
  }
  def TAIL : Transfer<"tail $target", (ins CallTarget:$target), [(jump $target)], [WriteJump]> {
    let NearSize = 2;
    let Defs = [X6];
    let Scratch = ["X6"];
  }
  def JUMP : Transfer<"jump $target, $scratch", (ins Symbol:$target), [(jump $target)],
                      [WriteJump]> {
    let Outs = (outs NonZeroGPR:$scratch);
    let Scratch = ["scratch"];
  }
}

//===-- To a register -----------------------------------------------------===//

class NoOffsetBits : OpUnaryBits<0, 0, 0x67> { bit IsSpecialCase = true; }

def JR : Transfer<"jr $rs1", (ins GPR:$rs1), [(jump $rs1)], [WriteJumpRegister, ReadJumpTarget]>,
         NoOffsetBits { let rd = 0; }

let Outs = (outs NonZeroGPR:$rd) in
  def JALR : Transfer<"jalr $rd, $rs1", (ins GPR:$rs1), [Link, (call $rs1)],
                      [WriteCallRegister, ReadJumpTarget]>, NoOffsetBits;

def : Alias<"ret", (JR X1), true>;
def : Alias<"jalr $rs1", (JALR X1, $rs1), true>;
def : Alias<"jalr $zero, $rs1", (JR $rs1)> { let Ins = (ins ZeroGPR:$zero); }

foreach place = ["($rs1)", "${none}($rs1)", "$rs1, $none"] in {
  defvar offset = !if(!eq(place, "($rs1)"), (ins), (ins ZeroOffset:$none));
  let Ins = offset in {
    def : Alias<"jr " # place, (JR $rs1)>;
    def : Alias<"jalr " # place, (JALR X1, $rs1)>;
    def : Alias<"jalr $rd, " # place, (JALR $rd, $rs1)>;
  }
  let Ins = !con(offset, (ins ZeroGPR:$zero)) in
    def : Alias<"jalr $zero, " # place, (JR $rs1)>;
}

defvar EvenTarget = (and BaseAndOffset, -2);

def JR_OFFSET : Transfer<"jr ${offset}($rs1)", (ins GPR:$rs1, Offset12:$offset),
                         [(jump EvenTarget)], [WriteJumpRegister, ReadJumpTarget]>,
                OpOffsetBits<0, 0x67> { let rd = 0; }

let Outs = (outs NonZeroGPR:$rd) in
  def JALR_OFFSET : Transfer<"jalr $rd, ${offset}($rs1)", (ins GPR:$rs1, Offset12:$offset),
                             [Link, (call EvenTarget)], [WriteCallRegister, ReadJumpTarget]>,
                    OpOffsetBits<0, 0x67>;

def : Alias<"jr $rs1, $offset", (JR_OFFSET $rs1, $offset)>;
def : Alias<"jalr $rd, $rs1, $offset", (JALR_OFFSET $rd, $rs1, $offset)>;
foreach place = ["${offset}($rs1)", "$rs1, $offset"] in {
  def : Alias<"jalr " # place, (JALR_OFFSET X1, $rs1, $offset)>;
  let Ins = (ins ZeroGPR:$zero) in
    def : Alias<"jalr $zero, " # place, (JR_OFFSET $rs1, $offset)>;
}

// The call of a TLS descriptor has its own convention, and the linker may replace it.
def JALR_TLSDESC : Instruction {
  let Syntax = "jalr $rd, 0($rs1), %tlsdesc_call($partner)";
  let Outs = (outs AlternateLinkGPR:$rd);
  let Ins = (ins GPR:$rs1, Symbol:$partner);
  let Sched = [WriteCallRegister, ReadJumpTarget];
  let IsOpaque = true;
  let IsFrozen = true;
}
