// A five-stage MIPS32r2 core, like those of the 4K family: results are forwarded at once, a load's
// a cycle later, and the delay slot hides a taken branch. The multiplier is the fast one, for operands of
// 32 bits. All the figures are estimates, and none is measured.

include "mips/isa.td"

def MIPS32 : Core<"Five-stage little-endian MIPS32r2"> {
  let CompilerNames = ["mips32r2", "4kec", "m4k", "m14k"];
  let IssueWidth = 1;
}

def ALU : ProcResource<1>;
def MDU : ProcResource<1>;
def FPU : ProcResource<1>;

def : WriteRes<WriteALU, [ALU]>;
def : WriteRes<WriteLoad, [ALU]> { let Latency = 2; }
def : WriteRes<WriteStore, [ALU]> { let Latency = 0; }
def : WriteRes<WriteBranch, [ALU]>;
def : WriteRes<WriteMul, [ALU, MDU]> { let Latency = 3; let ReleaseAtCycles = [1, 2]; }
def : WriteRes<WriteProduct, [ALU, MDU]> { let Latency = 2; let ReleaseAtCycles = [1, 2]; }
def : WriteRes<WriteDiv, [ALU, MDU]> { let Latency = 33; let ReleaseAtCycles = [1, 32]; let DependsOnData = true; }
def : WriteRes<WriteFloat, [ALU]> { let Latency = 4; }
def : WriteRes<WriteFloatMove, [ALU]> { let Latency = 2; }
def : WriteRes<WriteFloatDiv, [ALU, FPU]> { let Latency = 32; let ReleaseAtCycles = [1, 29]; let DependsOnData = true; }
