// ARMv7-M and ARMv7E-M: Thumb-2 in the unified syntax. An instruction has four bytes, and its short forms two.

include "common.td"

// `armv7e-m` names these by its letters, and clang by their own names.
let IsOptional = true in {
  def HasDivide : Feature<"hwdiv">;
  def HasDSP : Feature<"dsp">;
  def : Feature<"m", [HasDivide]>;
  def : Feature<"r", [HasDivide, HasDSP]>;
  def : Feature<"e", [HasDSP]>;
  def : Feature<"a", [HasDSP]>;
}

include "arithmetic.td"
include "multiply.td"
include "packed.td"
include "memory.td"
include "control.td"
include "float.td"
include "rules.td"

def SPOIL : Inst<"spoil $value", (outs GPR:$value), (ins)> {
  let Semantics = [];
  let Scratch = ["value"];
  let IsVirtual = true;
}

def Convention : AAPCS {
  // Any function may read and change the rounding mode.
  let Arguments = !listconcat([R0, R1, R2, R3, R12, FPSCR], Numbered<"S", 0, 15>.List);
  let Results = !listconcat([R0, R1, R2, R3, FPSCR], Numbered<"S", 0, 7>.List);
  let Preserved = !listconcat(Numbered<"R", 4, 11>.List, Numbered<"S", 16, 31>.List);
  let PaddingOfLists = (SPOIL $value);
}

// First those that need no saving, and of the others those that have short encodings.
def Allocatable : RegisterClass<[R0, R1, R2, R3, R12, R4, R5, R6, R7, LR, R8, R9, R10, R11]>;

def IntegerBank : RegisterBank<Allocatable> {
  let Copy = (MOVr $to, $from);
  let AddImmediate = (ADDri $to, $from, $amount);
  let SubtractImmediate = (SUBri $to, $from, $amount);
  let Spill = (STR $value, $base, $offset);
  let Reload = (LDR $value, $base, $offset);
}

def FloatBank : RegisterBank<Single> {
  let Copy = (VMOVS $to, $from);
  let Spill = (VSTRS $value, $base, $offset);
  let Reload = (VLDRS $value, $base, $offset);
}

def Thumb2 : ThumbSet<"thumb2"> {
  let ArchitecturePrefixes = ["armv7"];
  let Triples = ["arm-", "thumbv7"];
  let Jump = (B $target);
  let TailCall = (B $target);
}
