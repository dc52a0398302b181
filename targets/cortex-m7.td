// The Arm Cortex-M7, as llvm-mca 22 times it with -mcpu=cortex-m7. Units and latencies are read from
// its --instruction-tables, and forwarding from the cycles of short chains. llvm-mca charges nothing for
// a taken branch and has no figure for `it`; here the first is free too, and the second takes a slot.

include "thumb/v7m.td"

def CortexM7 : Core<"Arm Cortex-M7: ARMv7E-M, in order, dual issue"> {
  let Features = [HasDivide, HasDSP];
  let CompilerNames = ["cortex-m7"];
  let IssueWidth = 2;
  let CompletesInOrder = true;
  let MisalignedPenalty = 1;
  let InstructionCacheBytes = 16384;
}

def ALU : ProcResource<2>;
def Shifter : ProcResource<1>;
def Multiplier : ProcResource<1>;
def PackedUnit : ProcResource<1>;
def LoadUnit : ProcResource<2>;
def StoreUnit : ProcResource<1>;
def BranchUnit : ProcResource<1>;
def FloatUnit : ProcResource<1>;

def : WriteRes<WriteALU, [ALU]>;
def : WriteRes<WriteShift, [ALU, Shifter]>;
def : WriteRes<WriteShiftedALU, [ALU, Shifter]>;
def : WriteRes<WritePacked, [ALU, PackedUnit]> { let Latency = 2; }
def : WriteRes<WriteMultiply, [Multiplier]> { let Latency = 2; }
def : WriteRes<WriteDivide, [ALU]> { let Latency = 7; let BeginGroup = true; let EndGroup = true; let DependsOnData = true; }
def : WriteRes<WriteLoad, [LoadUnit]> { let Latency = 2; }
def : WriteRes<WriteNarrowLoad, [LoadUnit]> { let Latency = 3; }
def : WriteRes<WritePairLoad, [LoadUnit, LoadUnit]> { let Latency = 2; }
def : WriteRes<WriteStore, [StoreUnit]> { let Latency = 2; }
def : WriteRes<WriteBase, []>;
def : WriteRes<WriteBranch, [BranchUnit]> { let Latency = 2; }
def : WriteRes<WritePrefix, []> { let Latency = 0; let RetireOOO = true; }
def : WriteRes<WriteFloat, [FloatUnit]> { let Latency = 3; }
def : WriteRes<WriteFloatMultiplyAdd, [FloatUnit]> { let Latency = 6; }
def : WriteRes<WriteFloatDivide, [FloatUnit]> { let Latency = 16; }

def : ReadAdvance<ReadShifted, -1>;
def : ReadAdvance<ReadAddress, -1, [WriteALU, WriteShift, WriteShiftedALU, WritePacked, WriteMultiply, WriteBase]>;
def : ReadAdvance<ReadAddend, 1, [WriteMultiply]>;
def : ReadAdvance<ReadStored, 2>;
