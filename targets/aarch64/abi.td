// The procedure call standard (AAPCS64) and Linux's system calls.

def AAPCS64 : CallingConvention {
  let CallsKnownByRegister = false;
  // x8 holds the address of a large result. Any function may read and change FPCR.
  let Arguments = !listconcat(Numbered<"X", 0, 8>.List, Numbered<"V", 0, 7>.List, [FPCR]);
  let Results = !listconcat(Numbered<"X", 0, 7>.List, Numbered<"V", 0, 7>.List, [FPCR]);
  let Preserved = !listconcat(Numbered<"X", 19, 29>.List, Numbered<"D", 8, 15>.List);
  // x18 belongs to the platform, and carries the static chain of gcc's nested functions.
  let Reserved = [X18, TPIDR];
  let VeneerClobbers = [X16, X17];
  let ExceptionValues = Numbered<"X", 0, 3>.List;
  let GuardedJumps = [X16, X17];        // A jump through these may land on a `bti c`.
  let StackPointer = SP;
  let FramePointer = X29;
  let ReturnAddress = X30;
  let OpaqueCallees = ["_mcount", "__morestack", "__hwasan_check_", "__arm_"];
}

// First those that need no saving.
def XAllocatable
    : RegisterClass<!listconcat(Numbered<"X", 0, 17>.List, [X30], Numbered<"X", 19, 29>.List)>;
def VAllocatable : RegisterClass<!listconcat(Numbered<"V", 0, 7>.List, Numbered<"V", 16, 31>.List,
                                             Numbered<"V", 8, 15>.List)>;

def IntegerBank : RegisterBank<XAllocatable> {
  let Copy = (ORRXrr $to, XZR, $from);
  let AddImmediate = (ADDXri $to, $from, $amount);
  let SubtractImmediate = (SUBXri $to, $from, $amount);
  let Spill = (STRX $value, $base, $offset);
  let Reload = (LDRX $value, $base, $offset);
}

def VectorBank : RegisterBank<VAllocatable> {
  let Copy = (ORRv128 $to, $from, $from, "16b");
  let Spill = (STRQ $value, $base, $offset);
  let Reload = (LDRQ $value, $base, $offset);
}

let Directives = [".cfi_negate_ra_state", ".cfi_window_save"], LandingPad = BTIc in {
  def : ReturnAddressSigning<PACIASP, AUTIASP>;
  def : ReturnAddressSigning<PACIBSP, AUTIBSP>;
}
def : LandingPads<[BTI, BTIc, BTIj, BTIjc]>;

def : SystemCall<SVC> {
  let Number = X8;
  let Arguments = Numbered<"X", 0, 5>.List;
  let Result = X0;
  let Write = 64;
  let Exit = [93, 94];
}
