// Registers, numbers, relocations, and the classes of timing.

defvar RoleNames = [
  "zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "t7",
  "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "fp", "ra"];

foreach n = 0...31 in {
  defvar names = ["$" # n, !strconcat("$", RoleNames[n])];
  def !toupper(RoleNames[n])
      : Register<!if(!eq(n, 29), names[1], names[0]), 32,
                 !listconcat([!if(!eq(n, 29), names[0], names[1])], !if(!eq(n, 30), ["$s8"], []))> {
    let DwarfNumber = n;
    let Constant = !if(!eq(n, 0), 0, ?);
  }
}

// Under -mfpxx the high half of a double may or may not be the odd register. Code may count on neither.
foreach n = 0...31 in
  def F # n : Register<"$f" # n, 32> { let DwarfNumber = !add(32, n); }

class Registers<string prefix, list<int> numbers> {
  list<Register> List = !foreach(n, numbers, !cast<Register>(prefix # n));
}

// clang's dumps have names of their own for the pairs.
foreach n = 0...15 in
  def D # n : Register<"$f" # !mul(n, 2), 64, ["$d" # n]> {
    let Halves = Registers<"F", [!mul(n, 2), !add(!mul(n, 2), 1)]>.List;
  }

let IsTemporary = true in {
  def HI : Register<"$hi", 32>;
  def LO : Register<"$lo", 32>;
  foreach n = 0...7 in
    def FCC # n : Register<"$fcc" # n, 1>;
}
// The rounding mode and the flags of exceptions.
def FCSR : Register<"$fcsr", 32>;

def GPR : RegisterClass<!foreach(name, RoleNames, !cast<Register>(!toupper(name)))>;
def Zero : RegisterClass<[ZERO]>;
def Single : RegisterClass<Registers<"F", !range(32)>.List>;
def Double : RegisterClass<Registers<"D", !range(16)>.List>;
def FloatCondition : RegisterClass<Registers<"FCC", !range(8)>.List>;

defvar LowHalf = (i64 (sext (i16 $symbol)));
def Hi : Relocation<"%hi($symbol)", (and (lshr (sub $symbol, LowHalf), 16), 0xffff)>;
def Lo : Relocation<"%lo($symbol)", LowHalf>;
def SmallData : Relocation<"%gp_rel($symbol)"> { let IsFromGlobalPointer = true; }

let NamesEntry = true in {
  // For a local symbol the table has only what `%lo` leaves out.
  def Got : Relocation<"%got($symbol)"> { let LocalEntry = (sub $symbol, LowHalf); }
  def GotCall : Relocation<"%call16($symbol)"> { let IsLazy = true; }
}

let WrapsAt = 32 in {
  def Signed16 : Signed<16>;
  def Offset : Signed<16> { let Relocations = [Lo, SmallData]; }
  def WordOffset : Signed<16> { let Relocations = [Lo, SmallData, Got, GotCall]; }
  def Word : Signed<32>;
}
def Unsigned16 : Unsigned<16> { let PrintsHex = true; }
def UpperHalf : Unsigned<16> { let PrintsHex = true; let Relocations = [Hi]; }
def BitNumber : Unsigned<5>;
def BitCount : Immediate<1, 32>;

def WriteALU : SchedWrite;
def WriteLoad : SchedWrite;
def WriteStore : SchedWrite;
def WriteBranch : SchedWrite;
def WriteMul : SchedWrite;              // To a general register.
def WriteProduct : SchedWrite<WriteMul>; // To HI and LO.
def WriteDiv : SchedWrite;
def WriteFloat : SchedWrite;
def WriteFloatMove : SchedWrite<WriteFloat>;
def WriteFloatDiv : SchedWrite<WriteFloat>;

class Inst<string syntax, dag outputs, dag inputs, SchedWrite write = WriteALU> : Instruction {
  let Syntax = syntax;
  let Outs = outputs;
  let Ins = inputs;
  let Sched = [write];
}

class Computes<string syntax, dag inputs, dag value, SchedWrite write = WriteALU>
    : Inst<syntax, (outs GPR:$rd), inputs, write> {
  let Semantics = [(set $rd, value)];
}
