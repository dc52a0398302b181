// The o32 convention, with and without position-independent calls.

def O32 : CallingConvention {
  // A nested function finds its static chain in $15. Any function may read and change the rounding mode.
  let Arguments = [A0, A1, A2, A3, T7, T9, GP, D6, D7, FCSR];
  let Results = [V0, V1, D0, D1, FCSR];
  let Preserved = !listconcat([S0, S1, S2, S3, S4, S5, S6, S7, FP], Registers<"D", !range(10, 16)>.List);
  let Reserved = [K0, K1];
  let VeneerClobbers = [T9];
  let ExceptionValues = [A0, A1, A2, A3];
  let GuardedJumps = [T9];
  let CalleeAddress = T9;
  let GlobalPointer = GP;
  let StackPointer = SP;
  let FramePointer = FP;
  let ReturnAddress = RA;
  let StackAlignment = 8;
  let CalleeArea = 16;
  let OpaqueCallees = ["_mcount", "__mips16_"];
}

// First those that need no saving.
def Allocatable : RegisterClass<[V0, V1, A0, A1, A2, A3, T0, T1, T2, T3, T4, T5, T6, T7, T8, T9, AT, GP, RA,
                                 S0, S1, S2, S3, S4, S5, S6, S7, FP]>;

def IntegerBank : RegisterBank<Allocatable> {
  let Copy = (OR $to, $from, ZERO);
  let AddImmediate = (ADDIU $to, $from, $amount);
  let Spill = (SW $value, $base, $offset);
  let Reload = (LW $value, $base, $offset);
}

// An odd register may be out of bounds on its own, so no value changes its register.
def FloatBank : RegisterBank<Single> {
  let Copy = (MOV_S $to, $from);
  let Spill = (SWC1 $value, $base, $offset);
  let Reload = (LWC1 $value, $base, $offset);
  let Unallocated = Single.Members;
}
