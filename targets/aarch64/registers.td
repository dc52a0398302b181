// Registers, their views and their classes.

class View<string name, int width, Register whole> : Register<name, width> {
  let Within = whole;
}

foreach n = 0...30 in {
  defvar otherNames = !cond(!eq(n, 16): ["ip0"], !eq(n, 17): ["ip1"],
                            !eq(n, 29): ["fp"], !eq(n, 30): ["lr"], true: []<string>);
  def X # n : Register<"x" # n, 64, otherNames> { let DwarfNumber = n; }
  def W # n : View<"w" # n, 32, !cast<Register>("X" # n)>;
}

// Register number 31 is one or the other, depending on the operand.
def SP : Register<"sp", 64> { let DwarfNumber = 31; }
def WSP : View<"wsp", 32, SP>;
def XZR : Register<"xzr", 64> { let Constant = 0; }
def WZR : View<"wzr", 32, XZR>;

foreach n = 0...31 in {
  def V # n : Register<"v" # n, 128> { let DwarfNumber = !add(64, n); }
  defvar whole = !cast<Register>("V" # n);
  def Q # n : View<"q" # n, 128, whole>;
  def D # n : View<"d" # n, 64, whole>;
  def S # n : View<"s" # n, 32, whole>;
  def H # n : View<"h" # n, 16, whole>;
  def B # n : View<"b" # n, 8, whole>;
}

def NZCV : Register<"nzcv", 4> { let IsTemporary = true; }
// Stands for the status register too: all that depends on the mode or raises a flag reads it.
def FPCR : Register<"fpcr", 64>;
def TPIDR : Register<"tpidr_el0", 64>;

class Numbered<string prefix, int first, int last> {
  list<Register> List = !foreach(n, !range(first, !add(last, 1)), !cast<Register>(prefix # n));
}

def XPlain : RegisterClass<Numbered<"X", 0, 30>.List>;
def XReg : RegisterClass<!listconcat(XPlain.Members, [XZR])>;
def XOrSP : RegisterClass<!listconcat(XPlain.Members, [SP])>;
def WPlain : RegisterClass<Numbered<"W", 0, 30>.List>;
def WReg : RegisterClass<!listconcat(WPlain.Members, [WZR])>;
def WOrSP : RegisterClass<!listconcat(WPlain.Members, [WSP])>;

foreach prefix = ["V", "Q", "D", "S", "H", "B"] in
  def prefix # Reg : RegisterClass<Numbered<prefix, 0, 31>.List>;
// An operand that selects a 16-bit lane has only four bits left for its register.
def VLow : RegisterClass<Numbered<"V", 0, 15>.List>;
