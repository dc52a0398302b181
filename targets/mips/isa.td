// MIPS32 release 2, little-endian, as GNU as and llvm-mc read it with the o32 convention.

include "Target.td"

include "operands.td"
include "global-pointer.td"
include "integer.td"
include "memory.td"
include "control.td"
include "float.td"
include "rules.td"
include "abi.td"
include "assembler.td"

def Mips : InstructionSet<"mips"> {
  let AddressWidth = 32;
  let RegisterPrefix = "$";
  let LocalPrefixes = ["$L", "$", ".L"];
  let ArchitecturePrefixes = ["mips32r2", "mips32r3", "mips32r5", "4ke", "m4k", "m14k", "24k"];
  let CpuIsArchitecture = true;
  let CompilerOutlines = false;
  let ElfMachine = 8;
  let Triples = ["mipsel-"];
  let HarmlessOptions = [
    "-mel", "-mips32r2", "-mips32r3", "-mips32r5", "-mfpxx", "-mfp32", "-mllsc", "-mlxc1-sxc1", "-mmadd4",
    "-mabicalls", "-mshared", "-mplt", "-mgpopt", "-G*", "-mhard-float", "-modd-spreg", "-mnan=*",
    "-mcheck-zero-division", "-msynci", "-mrelax-pic-calls", "-mllvm=-mgpopt", "-mllvm=-mips-ssection-threshold=*"];
  let HarmlessFeatures = ["mips32r2", "fpxx", "nooddspreg", "noabicalls", "soft-float", "nan2008", "abs2008"];
  let Nop = (SLL ZERO, ZERO, 0);
  let Jump = (B $target);
}
