// The CV32E40P's four stages. Every number was measured on its Verilog: tests/bench/rtl/README.md.

class CV32E40PCore<string summary> : Core<summary> {
  let Overwrite = OverwriteWaits;
  let StraddlePenalty = 1;
  let MisalignedPenalty = 1;
}

def ALU : ProcResource<1>;
def LSU : ProcResource<1>;
def Multiplier : ProcResource<1>;

def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 2; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; }
def : WriteRes<WriteMul, [Multiplier]> { let Latency = 1; }

// These hold the execute stage until they finish. Division stalls for 3 to 34 cycles, and for
// longer the smaller the divisor is; `Stall` is the figure for 3.
def : WriteRes<WriteMulHigh, [Multiplier]> { let Latency = 5; let Stall = 4; }
def : WriteRes<WriteDiv, [ALU]> {
  let Latency = 33;
  let Stall = 32;
  let DependsOnData = true;
  let ActualStall = (add (zext (ctlz (i32 $second))), 2);
}

// Nothing is predicted. Jumps are taken in the decode stage, which needs their register early.
def : WriteRes<WriteBranch, [ALU]> { let TakenPenalty = 2; }
def : WriteRes<WriteJump, [ALU]> { let TakenPenalty = 1; }
def : ReadAdvance<ReadJumpTarget, -1>;
