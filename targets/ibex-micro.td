// lowRISC's Ibex in its "micro" configuration: two stages, 16 registers and no multiplier. The numbers
// were measured on its Verilog: tests/bench/rtl/README.md.

include "riscv/isa.td"

// It also has C, which a build is free to leave unused; the input says whether it uses it.
def IbexMicro : Core<"lowRISC Ibex \"micro\": two stages, RV32EC, no multiplier"> {
  let Features = [ExtE];
  let StraddlePenalty = 1;
}

def ALU : ProcResource<1>;
def LSU : ProcResource<1>;

// An instruction holds the second stage until it is done, so no order hides a latency.
def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 2; let Stall = 1; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; let Stall = 1; }

// Nothing is predicted, and a branch's target takes a second pass through the ALU.
def : WriteRes<WriteBranch, [ALU]> { let TakenPenalty = 2; }
def : WriteRes<WriteJump, [ALU]> { let TakenPenalty = 1; }

// Only for input that names M, which then runs on the "small" configuration of the same pipeline.
// Multiplication is as Ibex's ibex_configs.yaml gives it, and division as in ibex.td.
def : WriteRes<WriteMul, [ALU]> { let Latency = 3; let Stall = 2; }
def : WriteRes<WriteMulHigh, [ALU]> { let Latency = 4; let Stall = 3; }
def : WriteRes<WriteDiv, [ALU]> {
  let Latency = 37;
  let Stall = 36;
  let DependsOnData = true;
  let ActualStall = (select (eq $second, 0), 1, 36);
}
