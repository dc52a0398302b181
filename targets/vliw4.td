// An imagined RV32IM that issues a bundle of four instructions each cycle, and never waits for a
// result. tdopt forms the bundles and pads with `nop`; the output also runs one instruction at a
// time on any RV32IM.
//
//   slot 0: ALU or branch    slot 1: ALU, multiply or divide    slots 2 and 3: ALU, load or store

include "riscv/isa.td"

def VLIW4 : Core<"Four-slot RV32IM VLIW without interlocks"> {
  let Features = [ExtM];
  let IssueWidth = 4;
  let HasInterlocks = false;
  // A late result would land on top of a newer one.
  let Overwrite = OverwriteWaits;
}

// No slot has two special units, so a bundle fits the slots whenever it fits these counts.
def ALU : ProcResource<4>;
def LSU : ProcResource<2>;
def MDU : ProcResource<1>;
def BranchUnit : ProcResource<1>;

def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 3; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 1; }
def : WriteRes<WriteMul, [MDU]> { let Latency = 2; }
def : WriteRes<WriteDiv, [MDU]> { let Latency = 8; let ReleaseAtCycles = [8]; }

let EndGroup = true in {
  def : WriteRes<WriteBranch, [BranchUnit]>;
  def : WriteRes<WriteJump, [BranchUnit]>;
  def : WriteRes<WriteSystem, [BranchUnit]>;
}
