// VexRiscv in its "Linux" configuration: five stages, bypassing, a barrel shifter and 4 KiB caches.
// Every number was measured on its Verilog: tests/bench/rtl/README.md.

include "riscv/isa.td"

def VexRiscv : Core<"VexRiscv: five stages, RV32IM, static branch prediction"> {
  let Features = [ExtM];
  // The hazard check looks at every write on its way, not only the youngest.
  let Overwrite = ReaderWaitsForBoth;
  // The data cache replays a load that follows a store to the same bytes too closely.
  let StoreToLoadPenalty = 5;
  let StoreToLoadWindow = 2;
  let InstructionCacheBytes = 4096;
  let InstructionCacheLineBytes = 32;
  let InstructionCacheMissPenalty = 12;
  // It writes through.
  let DataCacheBytes = 4096;
  let DataCacheLineBytes = 32;
  let DataCacheMissPenalty = 12;
}

def ALU : ProcResource<1>;
def LSU : ProcResource<1>;
def Multiplier : ProcResource<1>;
def Divider : ProcResource<1>;

// A result is ready after the execute, the memory or the write-back stage.
def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteShift, [ALU]> { let Latency = 2; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 3; }
def : WriteRes<WriteMul, [Multiplier]> { let Latency = 3; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; }

// Division holds the memory stage. Its time is fixed here, but not on the cores that run the same
// code, so it is marked like theirs.
def : WriteRes<WriteDiv, [Divider]> { let Latency = 35; let Stall = 33; let DependsOnData = true; }

// Backward branches and direct jumps are predicted taken. A wrong guess costs three cycles.
def : WriteRes<WriteBranch, [ALU]> {
  let TakenPenalty = 3;
  let BackwardTakenPenalty = 1;
  let BackwardNotTakenPenalty = 3;
}
def : WriteRes<WriteJump, [ALU]> { let TakenPenalty = 1; }
def : WriteRes<WriteJumpRegister, [ALU]> { let TakenPenalty = 3; }
