// A textbook RV32IM core, which issues one instruction a cycle.
//
// Change a number here and run `cargo build`: tdopt then schedules for the new timing. To describe
// your own core, copy this file; its name becomes the target's. The instructions are in riscv/.

include "riscv/isa.td"

def RV32IM : Core<"Textbook single-issue RV32IM"> {
  let Features = [ExtM];
  let IssueWidth = 1;
  let IsDefault = true;
}

// The units. Each takes a new instruction every cycle.
def ALU : ProcResource<1>;
def LSU : ProcResource<1>;
def MDU : ProcResource<1>;

// The latency is the number of cycles from an instruction to the first that can use its result.
// riscv/timing-classes.td has finer classes, for a core that tells them apart.
def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 2; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; }
def : WriteRes<WriteMul, [MDU]> { let Latency = 3; }
def : WriteRes<WriteDiv, [MDU]> { let Latency = 16; let DependsOnData = true; }
def : WriteRes<WriteBranch, [ALU]> { let Latency = 1; }
def : WriteRes<WriteJump, [ALU]> { let Latency = 0; }
