// The standard calling convention, and the registers that may be allocated.

defvar SavedNumbers = !listconcat([8, 9], !range(18, 28));
defvar ArgumentNumbers = !range(10, 18);

def EmbeddedConvention
    : ConventionVariant<["ilp32e", "lp64e"], !listconcat(IntegerRegisters<!range(18, 28)>.List,
                                                         FloatRegisters<SavedNumbers>.List)> {
  let StackAlignment = !div(XLEN, 8);
}

def StandardConvention : CallingConvention {
  let CallsKnownByRegister = false;
  // A nested function gets its enclosing frame in t2. Any function may read and change FCSR.
  let Arguments = !listconcat(IntegerRegisters<ArgumentNumbers>.List,
                              FloatRegisters<ArgumentNumbers>.List, [X7, FCSR]);
  let Results = [X10, X11, F10, F11, FCSR];
  let Preserved = !listconcat([X2], IntegerRegisters<SavedNumbers>.List,
                              FloatRegisters<SavedNumbers>.List);
  let Reserved = [X3, X4];
  let VeneerClobbers = [X6, X7, X28]; // The procedure linkage table's t1, t2 and t3.
  let ExceptionValues = [X10, X11];
  let GuardedJumps = [X5, X7];        // Zicfilp asks for no landing pad after these.
  let StackPointer = X2;
  let FramePointer = X8;
  let ReturnAddress = X1;
  let OpaqueCallees = ["__riscv_save_", "__riscv_restore_", "_mcount"];
  let Variants = [
    ConventionVariant<["ilp32", "ilp32f", "lp64", "lp64f"], FloatRegisters<SavedNumbers>.List>,
    EmbeddedConvention
  ];
}

// First those that need no saving and fit compressed instructions, last those that must be saved.
def AllocatableGPR : RegisterClass<IntegerRegisters<!listconcat(
    [15, 14, 13, 12, 11, 10, 16, 17, 6, 28, 29, 30, 31, 7, 5, 1], SavedNumbers)>.List>;
def AllocatableFPR : RegisterClass<FloatRegisters<!listconcat(
    [15, 14, 13, 12, 11, 10, 16, 17], !range(8), !range(28, 32), SavedNumbers)>.List>;

def IntegerBank : RegisterBank<AllocatableGPR> {
  let Copy = (ADDI $to, $from, 0);
  let AddImmediate = (ADDI $to, $from, $amount);
  let Spill = (!cast<Instruction>(!if(IsRV64, "SD", "SW")) $value, $base, $offset);
  let Reload = (!cast<Instruction>(!if(IsRV64, "LD", "LW")) $value, $base, $offset);
}

def FloatBank : RegisterBank<AllocatableFPR> {
  let Copy = (FSGNJ_D $to, $from, $from);
  let Spill = (FSD $value, $base, $offset);
  let Reload = (FLD $value, $base, $offset);
}
