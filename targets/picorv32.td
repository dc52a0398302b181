// PicoRV32 with ENABLE_MUL and ENABLE_DIV, on a memory without wait states. It finishes each instruction
// before it starts the next. `tdopt calibrate` measured every number on its Verilog.

include "riscv/isa.td"

def PicoRV32 : Core<"PicoRV32: RV32IM, three or more cycles an instruction"> {
  let Features = [ExtM];
}

def : WriteRes<WriteALU, []> { let Latency = 3; let Stall = 2; }
def : WriteRes<WriteLoad, []> { let Latency = 5; let Stall = 4; }
def : WriteRes<WriteStore, []> { let Latency = 0; let Stall = 4; }

// A bit a cycle. The time of a division is fixed here, but not on the cores that run the same code.
def : WriteRes<WriteMul, []> { let Latency = 40; let Stall = 39; }
def : WriteRes<WriteMulHigh, []> { let Latency = 72; let Stall = 71; }
def : WriteRes<WriteDiv, []> { let Latency = 40; let Stall = 39; let DependsOnData = true; }

// The shifter moves four places a cycle, and then one. `Stall` is the figure for an amount of 3.
let Latency = 7, Stall = 6,
    ActualStall = (add (add (lshr (and $second, 31), 2), (and $second, 3)), 3) in {
  def : WriteRes<WriteShift, []>;
  def : WriteRes<WriteShiftByRegister, []> { let DependsOnData = true; }
}

def : WriteRes<WriteBranch, []> { let Stall = 2; let TakenPenalty = 2; }
def : WriteRes<WriteJump, []> { let TakenPenalty = 2; }
def : WriteRes<WriteJumpRegister, []> { let TakenPenalty = 5; }
