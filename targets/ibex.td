// lowRISC's Ibex in its "maxperf" configuration: three stages, a single-cycle multiplier and an
// adder for branch targets. Every number was measured on its Verilog: tests/bench/rtl/README.md.

include "riscv/isa.td"

def Ibex : Core<"lowRISC Ibex: three stages, RV32IM"> {
  let Features = [ExtM];
  let StraddlePenalty = 1;
  let MisalignedPenalty = 1;
}

def ALU : ProcResource<1>;
def LSU : ProcResource<1>;
def MDU : ProcResource<1>;

def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 2; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; }
def : WriteRes<WriteMul, [MDU]> { let Latency = 1; }

// These hold the pipeline until they finish. Division by zero finishes early.
def : WriteRes<WriteMulHigh, [MDU]> { let Latency = 2; let Stall = 1; }
def : WriteRes<WriteDiv, [MDU]> {
  let Latency = 37;
  let Stall = 36;
  let DependsOnData = true;
  let ActualStall = (select (eq $second, 0), 1, 36);
}

// Nothing is predicted.
def : WriteRes<WriteBranch, [ALU]> { let TakenPenalty = 1; }
def : WriteRes<WriteJump, [ALU]> { let TakenPenalty = 1; }
