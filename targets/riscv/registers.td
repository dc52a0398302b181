// The registers, and the classes of them that operands take.

defvar IntegerNames = [
  "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
  "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"
];
defvar FloatNames = [
  "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3",
  "fa4", "fa5", "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11",
  "ft8", "ft9", "ft10", "ft11"
];

def X0 : Register<"zero", XLEN, ["x0"]> {
  let Constant = 0;
  let DwarfNumber = 0;
  let HWEncoding = 0;
}
foreach n = 1...31 in
  def X#n : Register<IntegerNames[n], XLEN, !if(!eq(n, 8), ["x8", "fp"], ["x" # n])> {
    let DwarfNumber = n;
    let HWEncoding = n;
  }

// A single-precision value lies in the low half, with ones above it.
foreach n = 0...31 in
  def F#n : Register<FloatNames[n], 64, ["f" # n]> {
    let DwarfNumber = !add(32, n);
    let HWEncoding = n;
  }

// The rounding mode and the exception flags. Floating-point operations only read it, so that they
// stay in order with the CSR instructions, which write it, but not with each other.
def FCSR : Register<"fcsr", 32>;

class IntegerRegisters<list<int> numbers> {
  list<Register> List = !foreach(n, numbers, !cast<Register>("X" # n));
}
class FloatRegisters<list<int> numbers> {
  list<Register> List = !foreach(n, numbers, !cast<Register>("F" # n));
}

def GPR : RegisterClass<IntegerRegisters<!range(32)>.List>;
def FPR : RegisterClass<FloatRegisters<!range(32)>.List>;

def NonZeroGPR : RegisterClass<IntegerRegisters<!range(1, 32)>.List>;
def ZeroGPR : RegisterClass<[X0]>;
def StackGPR : RegisterClass<[X2]>;
def ThreadGPR : RegisterClass<[X4]>;
def AlternateLinkGPR : RegisterClass<[X5]>;
