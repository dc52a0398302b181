// Addition, subtraction and logic, with every form of their second input.

// `compare` is its name when the result is discarded, and `unary` when the first input is zero.
class Operation<string mnemonic, Operator op, string compare = "", string unary = ""> {
  string Mnemonic = mnemonic;
  string Prefix = !toupper(mnemonic);
  Operator Op = op;
  string Compare = compare;
  string Unary = unary;
  bit SetsFlags = !ne(compare, "");
  bit Inverts = false;
  string Opposite = "";                 // The prefix of what does the same with a negated number.
}

let Opposite = "SUB" in def Add : Operation<"add", add>;
let Opposite = "ADD" in def Subtract : Operation<"sub", sub, "", "neg">;
let Opposite = "SUBS" in def AddSettingFlags : Operation<"adds", add, "cmn">;
let Opposite = "ADDS" in def SubtractSettingFlags : Operation<"subs", sub, "cmp", "negs">;
defvar Sums = [Add, Subtract, AddSettingFlags, SubtractSettingFlags];

def And : Operation<"and", and>;
def Or : Operation<"orr", or>;
def ExclusiveOr : Operation<"eor", xor>;
def AndSettingFlags : Operation<"ands", and, "tst">;
defvar PlainLogic = [And, Or, ExclusiveOr, AndSettingFlags];

let Inverts = true in {
  def AndNot : Operation<"bic", and>;
  def OrNot : Operation<"orn", or, "", "mvn">;
  def ExclusiveOrNot : Operation<"eon", xor>;
  def AndNotSettingFlags : Operation<"bics", and> { let SetsFlags = true; }
}
defvar AllLogic = !listconcat(PlainLogic, [AndNot, OrNot, ExclusiveOrNot, AndNotSettingFlags]);

// `second`, `inputs` and `value` are the text, the operands and the value of the second input.
class Binary<Operation o, Size s, RegisterClass result, RegisterClass first, string second,
             dag inputs, dag value, list<SchedReadWrite> sched>
    : Inst<o.Mnemonic # " $rd, $rn, " # second, (outs result:$rd), !con((ins first:$rn), inputs),
           sched> {
  defvar b = !if(o.Inverts, (not value), value);
  let Defs = !if(o.SetsFlags, [NZCV], []);
  let Semantics = !listconcat(
      [(set $rd, (o.Op $rn, b))],
      !if(o.SetsFlags, [(set NZCV, FlagsOf<o.Op, (s.Cast $rn), b>.Value)], []));
}

// Forms with a number or an extension can write the stack pointer, unless they set the flags.
class StackBinary<Operation o, Size s, RegisterClass first, string second, dag inputs, dag value,
                  list<SchedReadWrite> sched>
    : Binary<o, s, !if(o.SetsFlags, s.Reg, s.OrSP), first, second, inputs, value, sched>;

multiclass CompareSpelling<Operation o, Size s, string name, string second, dag args,
                           bit isPreferred = true, dag kinds = (ins)> {
  if !ne(o.Compare, "") then
    def : Alias<o.Compare # " $rn, " # second,
                !con((!cast<Instruction>(name) s.Zero, $rn), args), isPreferred> {
      let Ins = kinds;
    }
}

multiclass ShortSpellings<Operation o, Size s, string name, string second, dag args> {
  defm : CompareSpelling<o, s, name, second, args>;
  if !ne(o.Unary, "") then
    def : Alias<o.Unary # " $rd, " # second, !con((!cast<Instruction>(name) $rd, s.Zero), args),
                true>;
}

// Another way to write the second input.
multiclass SecondSpelling<Operation o, Size s, string name, string second, dag args,
                          bit isPreferred = false, dag kinds = (ins)> {
  defm : CompareSpelling<o, s, name, second, args, isPreferred, kinds>;
  def : Alias<o.Mnemonic # " $rd, $rn, " # second,
              !con((!cast<Instruction>(name) $rd, $rn), args), isPreferred> {
    let Ins = kinds;
  }
}

//===-- A register, perhaps shifted ---------------------------------------===//

foreach s = Sizes in {
  foreach o = !listconcat(Sums, AllLogic) in {
    defvar name = o.Prefix # s.Letter;
    def name # rr : Binary<o, s, s.Reg, s.Reg, "$rm", (ins s.Reg:$rm), (s.Cast $rm),
                           [WriteALU, ReadALU, ReadALU]>;
    defm : ShortSpellings<o, s, name # "rr", "$rm", (? $rm)>;

    foreach shift = !if(!eq(o.Opposite, ""), ShiftsAndRotation, Shifts) in {
      defvar second = "$rm, " # shift.Name # " $amount";
      def name # shift.Name
          : Binary<o, s, s.Reg, s.Reg, second, (ins s.Reg:$rm, s.BitNumber:$amount),
                   (shift.Op $rm, $amount), [WriteShiftedALU, ReadALU, ReadShifted]>;
      defm : ShortSpellings<o, s, name # shift.Name, second, (? $rm, $amount)>;
    }
  }
  def : Alias<"mov $rd, $rm", (!cast<Instruction>("ORR" # s.Letter # "rr") $rd, s.Zero, $rm), true>;
}

//===-- An extended register ----------------------------------------------===//

class Extension<string name, Operator op, int width> {
  string Name = name;
  Operator Op = op;
  int Bits = width;
  Operator Cast = !cast<Operator>("i" # width);
}
defvar Extensions = [
  Extension<"uxtb", zext, 8>, Extension<"uxth", zext, 16>,
  Extension<"uxtw", zext, 32>, Extension<"uxtx", zext, 64>,
  Extension<"sxtb", sext, 8>, Extension<"sxth", sext, 16>,
  Extension<"sxtw", sext, 32>, Extension<"sxtx", sext, 64>,
];

def ExtensionShift : Immediate<0, 4>;

foreach s = Sizes in
  foreach o = Sums in {
    foreach e = !filter(each, Extensions, !le(each.Bits, s.Bits)) in {
      defvar name = o.Prefix # s.Letter # e.Name;
      defvar second = "$rm, " # e.Name;
      defvar extended = !if(!eq(e.Bits, s.Bits), (s.Cast $rm), (s.Cast (e.Op (e.Cast $rm))));
      def name : StackBinary<o, s, s.OrSP, second # " $amount",
                             (ins !if(!eq(e.Bits, 64), XReg, WReg):$rm, ExtensionShift:$amount),
                             (shl extended, $amount), [WriteShiftedALU, ReadALU, ReadShifted]>;
      if !and(!eq(e.Bits, s.Bits), !eq(e.Op, zext), !not(o.SetsFlags)) then
        def : Alias<o.Mnemonic # " $rd, " # s.Stack.Name # ", $rm",
                    (!cast<Instruction>(name) $rd, s.Stack, $rm, 0), true>;
      defm : SecondSpelling<o, s, name, second, (? $rm, 0), true>;
      defm : CompareSpelling<o, s, name, second # " $amount", (? $rm, $amount)>;
    }

    // Only this form can name the stack pointer, so the plain spellings fall back on it.
    defvar whole = o.Prefix # s.Letter # "uxt" # !tolower(s.Letter);
    defm : SecondSpelling<o, s, whole, "$rm", (? $rm, 0)>;
    defm : SecondSpelling<o, s, whole, "$rm, lsl $amount", (? $rm, $amount)>;
  }

//===-- A number ----------------------------------------------------------===//

// Twelve bits, perhaps shifted left by twelve. Assemblers find the shift by themselves.
def Addend : Immediate<0, 0xfff000> {
  let When = (or (ult $value, 4096), (eq (and $value, 4095), 0));
  let Relocations = [Low12By1, ThreadLow12, ThreadLow12By1, ModuleLow12, DescriptorLow12];
}
def Subtrahend : Immediate<0, 0xfff000> { let When = Addend.When; }
def NegatedAddend : Immediate<-16773120, -1> {
  let When = (or (sgt $value, -4096), (eq (and $value, 4095), 0));
}
def HighAddend : Immediate<1, 4095>;
def HighSymbol : Immediate<1, 4095> { let Relocations = [ThreadHigh12]; }
// No number fits both this and `HighSymbol`.
def HighThreadOffset : Immediate<0, 0> { let Relocations = [ThreadHigh12]; }

foreach s = Sizes in {
  foreach o = Sums in
    def o.Prefix # s.Letter # ri
        : StackBinary<o, s, s.OrSP, "$imm", (ins !if(!eq(o, Add), Addend, Subtrahend):$imm),
                      (s.Cast $imm), [WriteALU, ReadALU]>;

  foreach o = Sums in {
    defvar name = o.Prefix # s.Letter # "ri";
    defm : CompareSpelling<o, s, name, "$imm", (? $imm)>;
    defm : SecondSpelling<o, s, name, "$imm, lsl #12", (? (shl $imm, 12)), false,
                          (ins HighAddend:$imm)>;
    defm : SecondSpelling<o, s, o.Opposite # s.Letter # "ri", "$imm", (? (neg $imm)), false,
                          (ins NegatedAddend:$imm)>;
  }

  defvar addNumber = !cast<Instruction>("ADD" # s.Letter # "ri");
  def : Alias<"mov $rd, " # s.Stack.Name, (addNumber $rd, s.Stack, 0), true>;
  def : Alias<"mov " # s.Stack.Name # ", $rn", (addNumber s.Stack, $rn, 0), true>;

  foreach o = PlainLogic in {
    defvar name = o.Prefix # s.Letter # "ri";
    def name : StackBinary<o, s, s.Reg, "$imm", (ins s.Bitmask:$imm), (s.Cast $imm),
                           [WriteALU, ReadALU]>;
    defm : CompareSpelling<o, s, name, "$imm", (? $imm)>;
  }
  def : Alias<"bic $rd, $rn, $imm",
              (!cast<Instruction>("AND" # s.Letter # "ri") $rd, $rn, (not $imm))> {
    let Ins = (ins s.Bitmask:$imm);
  }
}

// The high part of a thread-local offset. The relocation implies the shift, and llvm-mc refuses it.
def ADDXhigh : StackBinary<Add, Doubleword, XOrSP, "$imm, lsl #12", (ins HighSymbol:$imm),
                           (shl (i64 $imm), 12), [WriteALU, ReadALU]>;
let Ins = (ins HighThreadOffset:$imm) in
  def : Alias<"add $rd, $rn, $imm", (ADDXhigh $rd, $rn, $imm), true>;

//===-- With the carry ----------------------------------------------------===//

class WithCarry<string mnemonic, Size s, dag b, bit setsFlags>
    : Inst<mnemonic # " $rd, $rn, $rm", (outs s.Reg:$rd), (ins s.Reg:$rn, s.Reg:$rm),
           [WriteALU, ReadALU, ReadALU]> {
  defvar sum = (add (add $rn, b), (zext Carry));
  defvar flags = (concat (slt sum, 0), (eq sum, 0), (select Carry, (ule sum, $rn), (ult sum, $rn)),
                         (slt (and (xor sum, $rn), (xor sum, b)), 0));
  let Uses = [NZCV];
  let Defs = !if(setsFlags, [NZCV], []);
  let Semantics = !listconcat([(set $rd, sum)], !if(setsFlags, [(set NZCV, flags)], []));
}

foreach s = Sizes in
  foreach flags = ["", "s"] in {
    defvar suffix = !toupper(flags) # s.Letter;
    def ADC # suffix : WithCarry<"adc" # flags, s, (s.Cast $rm), !ne(flags, "")>;
    def SBC # suffix : WithCarry<"sbc" # flags, s, (not $rm), !ne(flags, "")>;
    def : Alias<"ngc" # flags # " $rd, $rm",
                (!cast<Instruction>("SBC" # suffix) $rd, s.Zero, $rm), true>;
  }
