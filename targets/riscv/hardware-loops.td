// The CV32E40P's two hardware loops, as measured on its Verilog. Loop 0 is the inner one.

// No core lists this feature, since an interrupt handler must save the loops' registers.
def ExtXcvhwlp : Feature<"xcvhwlp"> { let IsOptional = true; }

// Going round costs nothing.
def WriteLoopEnd : SchedWrite;
def : WriteRes<WriteLoopEnd, []> { let Latency = 0; let NumMicroOps = 0; }

def LoopLength : Immediate<2, 2047>;
def LoopStart : Address;

foreach n = [0, 1] in {
  def LPCOUNT # n : Register<"lpcount" # n, 32> { let IsTemporary = true; }
  defvar left = !cast<Register>("LPCOUNT" # n);

  let Defs = [left], Requires = [ExtXcvhwlp] in {
    def CV_SETUP # n : Instruction {
      let Syntax = "cv.setup " # n # ", $count, $length";
      let Encoding = ".insn i 0x2b, 4, x" # !add(14, n) # ", $count, $length";
      let Ins = (ins GPR:$count, LoopLength:$length);
      let Semantics = [(set left, $count)];
      let Sched = [WriteALU];
    }
    // A count of 0 runs the body once.
    def CV_LOOP_END # n : Instruction {
      let Syntax = "cv.loopend" # n # " $target";
      let Ins = (ins LoopStart:$target);
      let Uses = [left];
      let Semantics = [(set left, (sub (umax left, 1), 1)), (branch (ugt left, 1), $target)];
      let Sched = [WriteLoopEnd];
      let Count = 0;
    }
  }

  def : HardwareLoop<!cast<Instruction>("CV_SETUP" # n), !cast<Instruction>("CV_LOOP_END" # n)> {
    let FewestInstructions = 3;
    // The body must be aligned and uncompressed, and the linker may not shorten it.
    let Before = [".balign 4", ".option push", ".option norvc", ".option norelax"];
    let After = [".option pop"];
  }
}
