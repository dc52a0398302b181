// The Arm Cortex-M0+, with the one-cycle multiplier and memory that has no wait states. Its cycle counts
// are estimates; `tdopt calibrate` measures those of a board.

include "thumb/v6m.td"

def CortexM0Plus : Core<"Arm Cortex-M0+: ARMv6-M, two stages"> {
  let CompilerNames = ["cortex-m0plus", "cortex-m0"];
  let IssueWidth = 1;
}

def Pipe : ProcResource<1>;

def : WriteRes<WriteALU, [Pipe]>;
def : WriteRes<WriteMultiply, [Pipe]>;
def : WriteRes<WriteLoad, [Pipe]> { let Latency = 2; let Stall = 1; }
def : WriteRes<WriteStore, [Pipe]> { let Stall = 1; }
def : WriteRes<WriteBranch, [Pipe]> { let TakenPenalty = 1; }
