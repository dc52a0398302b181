// What the integer instructions share: a short way to define one, and the two operand sizes.

class Inst<string syntax, dag outputs, dag inputs, list<SchedReadWrite> sched> : Instruction {
  let Syntax = syntax;
  let Outs = outputs;
  let Ins = inputs;
  let Sched = sched;
}

// An instruction that only sets $rd.
class Computes<string syntax, RegisterClass result, dag inputs, dag value,
               list<SchedReadWrite> sched> : Inst<syntax, (outs result:$rd), inputs, sched> {
  let Semantics = [(set $rd, value)];
}

class Multiples<int min, int max, int step> : Immediate<!mul(min, step), !mul(max, step)> {
  let Step = step;
}

// Any number of that many bits, written as signed or as unsigned.
class BitPattern<int width> : Immediate<!shl(-1, !sub(width, 1)), !srl(-1, !sub(65, width))> {
  let WrapsAt = width;
}

// Whether `value` is one run of ones, rotated, and repeated in elements of a power of two bits:
// it equals itself rotated by an element, and has two edges in each.
class IsBitmask<int width, dag value> {
  defvar edges = (ctpop (xor value, (rotr value, 1)));
  dag Holds = !foldl((eq edges, 2), !filter(size, [2, 4, 8, 16, 32], !lt(size, width)), rest, size,
                     (or rest, (and (eq value, (rotr value, size)),
                                    (eq edges, !div(!mul(2, width), size)))));
}

foreach width = [32, 64] in {
  def BitNumber # width : Immediate<0, !sub(width, 1)>;
  def FieldWidth # width : Immediate<1, width>;
  def Bitmask # width : BitPattern<width> {
    let When = IsBitmask<width, (!cast<Operator>("i" # width) $value)>.Holds;
    let PrintsHex = true;
  }
}

// Instructions are named by mnemonic, size letter and form, as in ADDXri.
class Size<string letter, int width, Register zero, Register stack> {
  string Letter = letter;
  int Bits = width;
  Operator Cast = !cast<Operator>("i" # width);
  Register Zero = zero;
  Register Stack = stack;
  RegisterClass Reg = !cast<RegisterClass>(letter # "Reg");
  RegisterClass OrSP = !cast<RegisterClass>(letter # "OrSP");
  RegisterClass Plain = !cast<RegisterClass>(letter # "Plain");
  Immediate BitNumber = !cast<Immediate>("BitNumber" # width);
  Immediate FieldWidth = !cast<Immediate>("FieldWidth" # width);
  Immediate Bitmask = !cast<Immediate>("Bitmask" # width);
}
def Word : Size<"W", 32, WZR, WSP>;
def Doubleword : Size<"X", 64, XZR, SP>;
defvar Sizes = [Word, Doubleword];

class Shift<string name, Operator op> {
  string Name = name;
  Operator Op = op;
}
def ShiftLeft : Shift<"lsl", shl>;
def ShiftRight : Shift<"lsr", lshr>;
def ShiftRightSigned : Shift<"asr", ashr>;
def RotateRight : Shift<"ror", rotr>;
defvar Shifts = [ShiftLeft, ShiftRight, ShiftRightSigned];
defvar ShiftsAndRotation = !listconcat(Shifts, [RotateRight]);
