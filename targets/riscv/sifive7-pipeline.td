// The dual-issue pipeline of SiFive's 7 series, as llvm-mca 22 runs it. Pipes and latencies are those
// of `llvm-mca --instruction-tables`; the rest is from `--timeline` on pairs of instructions.
// llvm-mca has no branch penalties, so there are none here.

class SiFive7Core<string summary> : Core<summary> {
  let IssueWidth = 2;
  // So a store, whose latency is 1, issues two cycles after the arithmetic before it.
  let CompletesInOrder = true;
}

def PipeA : ProcResource<1>;
def PipeB : ProcResource<1>;
def EitherPipe : ProcResGroup<[PipeB, PipeA]>;
def Divider : ProcResource<1>;
def FloatDivider : ProcResource<1>;

let Latency = 3 in {
  def : WriteRes<WriteALU, [EitherPipe]>;
  foreach write = [WriteLoad, WriteFloatLoad, WriteAtomic] in
    def : WriteRes<write, [PipeA]>;
  foreach write = [WriteMul, WriteBitManip, WriteBranch, WriteJump, WriteFloatMove] in
    def : WriteRes<write, [PipeB]>;
}
def : WriteRes<WriteStore, [PipeA]> { let Latency = 1; }
// For calls this is the `--call-latency` that tests/bench/mca-run gives.
foreach write = [WriteSystem, WriteCall, WriteCallRegister] in
  def : WriteRes<write, [PipeB]> { let Latency = 1; }

def : WriteRes<WriteSingle, [PipeB]> { let Latency = 5; }
def : WriteRes<WriteDouble, [PipeB]> { let Latency = 7; }

// A divider takes its next instruction a cycle before the last result is ready.
class Divides<SchedWrite write, ProcResource divider, int latency>
    : WriteRes<write, [PipeB, divider]> {
  let Latency = latency;
  let ReleaseAtCycles = [1, !sub(latency, 1)];
  let DependsOnData = true;
}
def : Divides<WriteDiv, Divider, 66>;
def : Divides<WriteDivWord, Divider, 34>;
def : Divides<WriteHalfDiv, FloatDivider, 14>;
def : Divides<WriteSingleDiv, FloatDivider, 27>;
def : Divides<WriteDoubleDiv, FloatDivider, 56>;

// Each pipe has a second ALU two stages on, which also resolves branches. Addresses, the multiplier
// and the dividers need their inputs at the start.
foreach read = [ReadALU, ReadBranch, ReadJumpTarget, ReadStoreData] in
  def : ReadAdvance<read, 2, [WriteALU, WriteBitManip, WriteLoad, WriteMul, WriteDiv, WriteDivWord]>;
