// The Arm Cortex-M4, with estimated cycle counts for memory that has no wait states.
// A load takes two cycles, or one beside another access; that is described as a latency of two.
// Refilling the pipeline takes one to three cycles, and counts as two. None of this is measured.

include "thumb/v7m.td"

def CortexM4 : Core<"Arm Cortex-M4: ARMv7E-M, three stages"> {
  let Features = [HasDivide, HasDSP];
  let CompilerNames = ["cortex-m4", "cortex-m3"];
  let MisalignedPenalty = 1;
}

def Pipe : ProcResource<1>;

def : WriteRes<WriteALU, [Pipe]>;
def : WriteRes<WriteMultiply, [Pipe]>;
def : WriteRes<WriteDivide, [Pipe]> { let Stall = 6; let DependsOnData = true; }
def : WriteRes<WriteLoad, [Pipe]> { let Latency = 2; }
def : WriteRes<WritePairLoad, [Pipe]> { let Latency = 3; let Stall = 2; }
def : WriteRes<WriteStore, [Pipe]>;
def : WriteRes<WritePairStore, [Pipe]> { let Stall = 1; }
def : WriteRes<WriteBranch, [Pipe]> { let TakenPenalty = 2; }
def : WriteRes<WriteFloatMultiplyAdd, [Pipe]> { let Stall = 2; }
def : WriteRes<WriteFloatDivide, [Pipe]> { let Latency = 14; }
