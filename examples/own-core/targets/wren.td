// Wren, an imagined RV32IM core with one custom instruction: a multiply-add.

include "riscv/isa.td"

//===-- The custom instruction --------------------------------------------===//

def ExtXwren : Feature<"xwren">;

def MADD : Instruction {
  let Syntax = "wren.madd $rd, $rs1, $rs2, $rs3";
  // No assembler knows that mnemonic, so tdopt writes this.
  let Encoding = ".insn r4 0x0b, 0, 0, $rd, $rs1, $rs2, $rs3";
  let Outs = (outs GPR:$rd);
  let Ins = (ins GPR:$rs1, GPR:$rs2, GPR:$rs3);
  let Semantics = [(set $rd, (add (mul $rs1, $rs2), $rs3))];
  let Sched = [WriteMul];
  let Requires = [ExtXwren];
}

// From -O2 on, the semantics alone get it selected. This rule brings it to -O1 too.
def FuseMultiplyAdd : Rewrite<(ADD (MUL $x, $y), $z), (MADD $x, $y, $z)>;

//===-- The core ----------------------------------------------------------===//

def Wren : Core<"Wren: RV32IM with a multiply-add"> {
  let Features = [ExtM, ExtXwren];
}

def ALU : ProcResource<1>;
def LSU : ProcResource<1>;
def MDU : ProcResource<1>;

def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 3; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; }
def : WriteRes<WriteMul, [MDU]> { let Latency = 2; }
def : WriteRes<WriteDiv, [MDU]> { let Latency = 33; let Stall = 32; }
def : WriteRes<WriteBranch, [ALU]> { let TakenPenalty = 2; }
def : WriteRes<WriteJump, [ALU]> { let TakenPenalty = 1; }
