// The Arm Cortex-A55, as llvm-mca 22 times it with -mcpu=cortex-a55. Units, latencies and micro-ops
// are those that its --instruction-tables prints for an instruction of each class. Forwarding,
// groups and the order of completion are read from its --timeline of pairs of instructions.
// llvm-mca charges nothing for a taken branch, so neither does this.

include "aarch64/aarch64.td"

def CortexA55 : Core<"Arm Cortex-A55: AArch64, in order, dual issue"> {
  let Features = [HasCRC, HasLSE, HasRCPC, HasRDM, HasFP16, HasDotProduct];
  let CompilerNames = ["cortex-a55"];
  let IssueWidth = 2;
  // So a branch, which takes one cycle, issues two cycles after an unrelated addition.
  let CompletesInOrder = true;
  let InstructionCacheBytes = 32768;
}

def ALU : ProcResource<2>;
def Multiplier : ProcResource<1>;
def Divider : ProcResource<1>;
def BranchUnit : ProcResource<1>;
def LoadUnit : ProcResource<1>;
def StoreUnit : ProcResource<1>;
def FloatALU : ProcResource<2>;
def FloatMultiplier : ProcResource<2>;
def FloatDivider : ProcResource<1>;

class Takes<SchedWrite write, ProcResource unit, int latency, int held = 1, int microOps = 1>
    : WriteRes<write, [unit]> {
  let Latency = latency;
  let ReleaseAtCycles = [held];
  let NumMicroOps = microOps;
}

//===-- Integers ----------------------------------------------------------===//

def : Takes<WriteALU, ALU, 3>;
def : Takes<WriteExtract, ALU, 3>;
def : Takes<WriteMultiply, Multiplier, 4>;
def : Takes<WriteDivide, Divider, 8, 8> { let DependsOnData = true; }
def : Takes<WriteBranch, BranchUnit, 1>;
def : Takes<WriteSystem, BranchUnit, 1>;

// These results reach other arithmetic early. Addresses, stored values, branches and every reader
// of the flags wait for the whole latency.
defvar Forwarded = [WriteALU, WriteShiftedALU, WriteShift, WriteCRC, WriteMultiply, WriteDivide];
def : ReadAdvance<ReadALU, 2, Forwarded>;
def : ReadAdvance<ReadAddend, 2, Forwarded>;
def : ReadAdvance<ReadShifted, 1, Forwarded>;
def : ReadAdvance<ReadFactor, 1, Forwarded>;
def : ReadAdvance<ReadDivide, 1, Forwarded>;
def : ReadAdvance<ReadExtractHigh, 1>;
def : ReadAdvance<ReadIndexed, 1>;

//===-- Memory ------------------------------------------------------------===//

// Write-back is one more micro-op, and its result is ready at once.
multiclass Loads<AccessTiming timing, int latency, int held = 1, int microOps = 1> {
  def : Takes<timing.Plain, LoadUnit, latency, held, microOps>;
  def : Takes<timing.Updating, LoadUnit, latency, held, !add(microOps, 1)>;
}
multiclass Stores<AccessTiming timing, int latency, int held = 1> {
  def : Takes<timing.Plain, StoreUnit, latency, held>;
  def : Takes<timing.Updating, StoreUnit, latency, held, 2>;
}
def : WriteRes<WriteNewBase, []> { let Latency = 0; }

defm : Loads<LoadTiming, 3>;
def : Takes<WriteLoadIndexed, LoadUnit, 4>;
let RetireOOO = true in
  defm : Stores<StoreTiming, 1>;

def : Takes<WriteLoadPair32, LoadUnit, 4, 1, 2>;
def : Takes<WriteLoadPair32Updating, LoadUnit, 4, 1, 3> { let EndGroup = true; }
def : Takes<WriteLoadFloatPairUpdating, LoadUnit, 4, 1, 3>;
def : Takes<WriteLoadOtherPair, LoadUnit, 3, 2, 2>;
defm : Loads<LoadPair64Timing, 4, 2, 2>;
defm : Loads<LoadPair128Timing, 4, 6, 2>;
def : WriteRes<WriteSecondOfPair32, []> { let Latency = 4; }
def : WriteRes<WriteSecondOfPair64, []> { let Latency = 5; }
def : WriteRes<WriteSecondOfPair128, []> { let Latency = 6; }

foreach transfers = [1, 2, 3, 4, 6, 8] in
  defm : Loads<!cast<AccessTiming>("LoadList" # transfers # "Timing"), !add(3, transfers), transfers>;
defm : Stores<StoreList1Timing, 4>;
defm : Stores<StoreList2Timing, 5, 2>;
defm : Stores<StoreList4Timing, 5, 4>;

// llvm-mca has no figures for the atomics, so they get those of an exclusive store.
foreach write = [WriteStoreExclusive, WriteAtomic] in
  def : WriteRes<write, [LoadUnit, StoreUnit]> {
    let Latency = 4;
    let RetireOOO = true;
    let NumMicroOps = 2;
  }

//===-- Floating point ----------------------------------------------------===//

def : Takes<WriteFloat, FloatALU, 4>;
def : Takes<WriteFloatCompare, FloatALU, 3>;
def : Takes<WriteFloatTransfer, FloatALU, 3>;
def : Takes<WriteFloatMultiply, FloatMultiplier, 4>;

let RetireOOO = true in {
  def : Takes<WriteFloatMultiplyAdd, FloatMultiplier, 4>;
  def : Takes<WriteFloatDivide16, FloatDivider, 8, 5>;
  def : Takes<WriteFloatDivide32, FloatDivider, 13, 10>;
  def : Takes<WriteFloatDivide64, FloatDivider, 22, 19>;
  def : Takes<WriteFloatRoot, FloatDivider, 22, 29>;
  def : Takes<WriteVectorRoot16, FloatDivider, 8, 5>;
  def : Takes<WriteVectorRoot32, FloatDivider, 12, 9>;
  def : Takes<WriteVectorRoot64, FloatDivider, 22, 19>;
}

//===-- Neon --------------------------------------------------------------===//

// Most 128-bit operations hold a 64-bit unit for two cycles, and issue only in the first slot.
multiclass Vectors<VectorTiming timing, int latency> {
  def : Takes<timing.Half, FloatALU, latency>;
  def : Takes<timing.Full, FloatALU, latency, 2> { let BeginGroup = true; }
}

defm : Vectors<LogicTiming, 1>;
defm : Vectors<SimpleTiming, 2>;
defm : Vectors<TwoStepTiming, 3>;
defm : Vectors<GeneralTiming, 4>;

def : Takes<WriteVectorShift64, FloatALU, 2>;
def : Takes<WriteVectorShift128, FloatALU, 2>;
def : Takes<WriteVectorDuplicate128, FloatALU, 2>;
def : Takes<WriteVectorConvert128, FloatALU, 4>;
