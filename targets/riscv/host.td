// What `tdopt run` gives a program: Linux's system calls, semihosting, and control registers.

def LinuxCall : SystemCall<ECALL> {
  let Number = X17;
  let Arguments = IntegerRegisters<!range(10, 16)>.List;
  let Result = X10;
  let Write = 64;
  let Exit = [93, 94];
  let WriteVector = [66];
  let Read = [63];
  let Break = [214];
  let Map = [222];
  let Unmap = [215];
  let Clock = [113, 403];
  // close, set_tid_address, futex, set_robust_list, rt_sigprocmask, mprotect, madvise, and futex on RV32.
  let Ignored = [57, 96, 98, 99, 135, 226, 233, 422];
  // Calls on files and folders, and questions about the machine that C libraries can do without.
  let Refused = [17, 25, 29, 34, 35, 48, 56, 62, 78, 79, 80, 153, 160, 169, 179, 216, 258, 261, 276,
                 278, 291, 293, 1024, 1026, 1038];
}

def : SemihostingCall<EBREAK> {
  let Before = (SLLI X0, X0, 31);
  let After = (SRAI X0, X0, 7);
  let Number = X10;
  let Argument = X11;
  let Result = X10;
}

foreach suffix = ["", "I"] in {
  def : ControlAccess<!cast<Instruction>("CSRRW" # suffix), (i64 $source)>;
  def : ControlAccess<!cast<Instruction>("CSRRS" # suffix), (or $old, $source)>;
  def : ControlAccess<!cast<Instruction>("CSRRC" # suffix), (and $old, (not $source))>;
}

// mcycle, minstret, cycle, time and instret, each with its upper half.
foreach counter = [[0xb00, 1], [0xb02, 0], [0xc00, 1], [0xc01, 1], [0xc02, 0]] in {
  def : ControlCounter<counter[0], counter[1]>;
  def : ControlCounter<!add(counter[0], 0x80), counter[1], 32>;
}
