// Sums, logic, shifts, moves and fields.

// A byte at any place, or repeated in two or four.
defvar Bits = (and $value, 0xffffffff);
defvar IsModified = (or (or (ult (lshr Bits, (cttz Bits)), 256), (eq Bits, (mul (and Bits, 0xff), 0x01010101))),
                        (or (eq Bits, (mul (and Bits, 0xff), 0x10001)), (eq Bits, (mul (and Bits, 0xff00), 0x10001))));
// Assemblers turn the sum of a small negative number into a difference.
defvar IsSmallNegative = (and (slt $value, 0), (sgt $value, -4096));

let WrapsAt = 32 in {
  def Modified : Signed<32> { let When = IsModified; }
  def Addend : Signed<32> { let When = (and IsModified, (not IsSmallNegative)); }
  def WideAddend : Signed<32> { let When = (and (or IsModified, (ult $value, 4096)), (not IsSmallNegative)); }
  def Movable : Signed<32> { let When = (or IsModified, (ult $value, 0x10000)); }
  def OnlyWide : Unsigned<12> { let When = (not IsModified); }
  def SmallNegative : Immediate<-4095, -1>;
  def NegativeByte : Immediate<-255, -1>;
}
def RightShiftAmount : Immediate<1, 32>;
def Unsigned12 : Unsigned<12>;

class Computes<string syntax, dag inputs, dag value, list<SchedReadWrite> sched = [WriteALU]>
    : Does<syntax, (outs GPR:$rd), inputs, [(set $rd, value)], sched>;

class Named<string name> {
  Instruction Record = !cast<Instruction>(name);
}

// The second input of an operation: its text, its operands, their names, its value, and its carry.
class Second<string suffix, string text, dag inputs, dag names, dag value, dag carry = Carry> {
  string Suffix = suffix;
  string Text = text;
  dag Inputs = inputs;
  dag Names = names;
  dag Value = value;
  dag CarryOut = carry;
  bit IsShifted = !eq(!size(inputs), 2);
  int Kept = !if(!eq(suffix, "rr"), CarryAndOverflow, OnlyOverflow);
  int Passed = !if(IsShifted, OnlyOverflow, CarryAndOverflow);
}

// A number that is not a byte, alone or repeated, gives the carry its top bit.
defvar NumberIsRotated = (and (ugt (i32 $imm), 255), (ult (lshr (i32 $imm), (cttz (i32 $imm))), 256));
class ByNumber<Immediate kind>
    : Second<"ri", "$imm", (ins kind:$imm), (? $imm), (i32 $imm), (select NumberIsRotated, (slt (i32 $imm), 0), Carry)>;

defvar ByRegister = Second<"rr", "$rm", (ins GPR:$rm), (? $rm), (i32 $rm)>;
defvar ByShifted = !foreach(shift, Shifts,
    Second<shift.Name, "$rm, " # shift.Name # " $amount", (ins GPR:$rm, !if(!eq(!substr(shift.Name, 1), "sr"), RightShiftAmount, ShiftAmount):$amount), (? $rm, $amount),
           (shift.Op $rm, $amount), ShiftedOut<shift.Op, (i32 $rm), (i32 $amount)>.Bit>);

class Seconds<Immediate kind> {
  list<Second> List = !listconcat([ByRegister, ByNumber<kind>], ByShifted);
}

class Timing<Second second, int earlier> {
  list<SchedReadWrite> Sched = !if(second.IsShifted,
      !listconcat([WriteShiftedALU], !listsplat(!cast<SchedReadWrite>(ReadDefault), earlier), [ReadShifted]), [WriteALU]);
}

// What an operation gives for two inputs.
class Outcome<string name, dag a, Second second> {
  defvar b = second.Value;
  dag Value = !cond(
      !eq(name, "add"): (add a, b), !eq(name, "sub"): (sub a, b), !eq(name, "rsb"): (sub b, a),
      !eq(name, "adc"): WithCarry<a, b>.Sum, !eq(name, "sbc"): WithCarry<a, (not b)>.Sum,
      !eq(name, "and"): (and a, b), !eq(name, "orr"): (or a, b), !eq(name, "eor"): (xor a, b),
      !eq(name, "bic"): (and a, (not b)), !eq(name, "orn"): (or a, (not b)), true: (not b));
  bit ReadsCarry = !or(!eq(name, "adc"), !eq(name, "sbc"));
  bit IsLogic = !not(!or(ReadsCarry, !eq(name, "add"), !eq(name, "sub"), !eq(name, "rsb")));
  dag Flags = !cond(
      !eq(name, "add"): SumFlags<a, b>.Value, !eq(name, "sub"): DifferenceFlags<a, b>.Value,
      !eq(name, "rsb"): DifferenceFlags<b, a>.Value, !eq(name, "adc"): WithCarry<a, b>.Flags,
      !eq(name, "sbc"): WithCarry<a, (not b)>.Flags, true: LogicFlags<Value, second.CarryOut>.Value);
}

class SetsFlags<string syntax, dag outputs, dag inputs, list<dag> others, Outcome outcome, Second second, int earlier>
    : Does<syntax, outputs, inputs, !listconcat(others, [(set NZCV, outcome.Flags)]), Timing<second, earlier>.Sched> {
  let Defs = [NZCV];
  let Uses = !if(!or(outcome.ReadsCarry, outcome.IsLogic), [NZCV], []);
  let KeptFlags = !if(outcome.IsLogic, second.Kept, 0);
  let PassedFlags = !if(outcome.IsLogic, second.Passed, 0);
}

foreach name = ["add", "sub", "rsb", "adc", "sbc", "and", "orr", "eor", "bic", "orn"] in {
  defvar isSum = !or(!eq(name, "add"), !eq(name, "sub"));
  foreach second = Seconds<!if(isSum, Addend, Modified)>.List in {
    defvar outcome = Outcome<name, (i32 $rn), second>;
    defvar plain = !toupper(name) # second.Suffix;
    defvar setting = !toupper(name) # "S" # second.Suffix;
    defvar first = !if(isSum, GPROrSP, GPR);
    defvar isWide = !and(isSum, !eq(second.Suffix, "ri"));
    defvar isPair = !and(isSum, !eq(second.Suffix, "rr"));
    // Only a sum of the stack pointer may go there.
    def plain : Does<name # " $rd, $rn, " # second.Text, (outs !if(!or(isWide, isPair), GPROrSP, GPR):$rd),
                     !con((ins first:$rn), !if(isWide, (ins WideAddend:$imm), second.Inputs)),
                     [(set $rd, outcome.Value)], Timing<second, 1>.Sched> {
      let Uses = !if(outcome.ReadsCarry, [NZCV], []);
      let When = !if(!or(isWide, isPair), (or (ne $rd, 13), (eq $rn, 13)), ?);
    }
    def setting : SetsFlags<name # "s $rd, $rn, " # second.Text, (outs GPR:$rd), !con((ins first:$rn), second.Inputs),
                            [(set $rd, outcome.Value)], outcome, second, 1>;
    def : FlagForm<!con((Named<plain>.Record $rd, $rn), second.Names), !con((Named<setting>.Record $rd, $rn), second.Names)>;
    if !not(second.IsShifted) then {
      def : Alias<name # " $rd, " # second.Text, !con((Named<plain>.Record $rd, $rd), second.Names)>;
      def : Alias<name # "s $rd, " # second.Text, !con((Named<setting>.Record $rd, $rd), second.Names)>;
    }
  }
}

foreach pair = [["cmp", "sub"], ["cmn", "add"], ["tst", "and"], ["teq", "eor"]] in
  foreach second = Seconds<Modified>.List in
    def !toupper(pair[0]) # second.Suffix
        : SetsFlags<pair[0] # " $rn, " # second.Text, (outs), !con((ins GPR:$rn), second.Inputs), [],
                    Outcome<pair[1], (i32 $rn), second>, second, 1>;

foreach second = Seconds<Modified>.List in {
  defvar outcome = Outcome<"mvn", (i32 0), second>;
  def MVN # second.Suffix : Computes<"mvn $rd, " # second.Text, second.Inputs, outcome.Value, Timing<second, 0>.Sched>;
  def MVNS # second.Suffix : SetsFlags<"mvns $rd, " # second.Text, (outs GPR:$rd), second.Inputs, [(set $rd, outcome.Value)], outcome, second, 0>;
  def : FlagForm<!con((Named<"MVN" # second.Suffix>.Record $rd), second.Names), !con((Named<"MVNS" # second.Suffix>.Record $rd), second.Names)>;
}

foreach pair = [["add", "SUB"], ["sub", "ADD"]] in {
  defvar opposite = Named<pair[1] # "ri">.Record;
  let Ins = (ins SmallNegative:$imm) in {
    def : Alias<pair[0] # " $rd, $rn, $imm", (opposite $rd, $rn, (neg $imm))>;
    def : Alias<pair[0] # " $rd, $imm", (opposite $rd, $rd, (neg $imm))>;
  }
  // The flags come out the same for any number but 0 and the most negative.
  def : Alias<pair[0] # "s $rd, $rn, $imm", (Named<pair[1] # "Sri">.Record $rd, $rn, (neg $imm))> { let Ins = (ins NegativeByte:$imm); }
  // Under a condition, GNU as does not always find this encoding for itself.
  foreach kind = [OnlyWide, Unsigned12] in
    def : Alias<pair[0] # "w $rd, $rn, $imm", (Named<!toupper(pair[0]) # "ri">.Record $rd, $rn, $imm), !eq(kind, OnlyWide)> {
      let Ins = (ins kind:$imm);
    }
}
def : Alias<"cmp $rn, $imm", (CMNri $rn, (neg $imm))> { let Ins = (ins NegativeByte:$imm); }
def StackRegister : RegisterClass<[SP]>;
def : Alias<"add $rd, $rd, $base", (ADDrr $rd, $base, $rd)> { let Ins = (ins GPR:$rd, StackRegister:$base); }
def : Alias<"add $rd, $base", (ADDrr $rd, $base, $rd)> { let Ins = (ins GPR:$rd, StackRegister:$base); }
def : Alias<"neg $rd, $rn", (RSBri $rd, $rn, 0)>;
def : Alias<"negs $rd, $rn", (RSBSri $rd, $rn, 0)>;

//===-- Moves and shifts --------------------------------------------------===//

class Tests<string syntax, dag inputs, dag value, dag carry, int kept, int passed, list<SchedReadWrite> sched = [WriteALU]>
    : Does<syntax, (outs GPR:$rd), inputs, [(set $rd, value), (set NZCV, LogicFlags<value, carry>.Value)], sched> {
  let Defs = [NZCV];
  let Uses = [NZCV];
  let KeptFlags = kept;
  let PassedFlags = passed;
}

def MOVr : Does<"mov $rd, $rm", (outs GPROrSP:$rd), (ins GPROrSP:$rm), [(set $rd, $rm)]> { let Size = 2; }
def MOVi : Computes<"mov $rd, $imm", (ins Movable:$imm), (i32 $imm)>;
def MOVSr : Tests<"movs $rd, $rm", (ins GPR:$rm), (i32 $rm), Carry, CarryAndOverflow, CarryAndOverflow>;
def MOVSi : Tests<"movs $rd, $imm", (ins Byte:$imm), (i32 $imm), Carry, CarryAndOverflow, CarryAndOverflow>;
def : FlagForm<(MOVr $rd, $rm), (MOVSr $rd, $rm)>;
def : FlagForm<(MOVi $rd, $imm), (MOVSi $rd, $imm)>;

def Lower16 : Relocation<":lower16:$symbol", (and $symbol, 0xffff)>;
def Upper16 : Relocation<":upper16:$symbol", (and (lshr $symbol, 16), 0xffff)>;
def Halfword : Unsigned<16>;
def LowerHalf : Unsigned<16> { let Relocations = [Lower16]; }
def UpperHalf : Unsigned<16> { let Relocations = [Upper16]; }

def : Alias<"movw $rd, $imm", (MOVi $rd, $imm)> { let Ins = (ins Halfword:$imm); }
def MOVW : Computes<"movw $rd, $imm", (ins LowerHalf:$imm), (i32 $imm)>;
def MOVT : Computes<"movt $rd, $imm", (ins GPR:$rd, UpperHalf:$imm), (or (and $rd, 0xffff), (shl $imm, 16))>;

defvar Amount = (and $rm, 255);
foreach shift = Shifts in {
  defvar name = !toupper(shift.Name);
  defvar reads = [WriteShift, ReadDefault];
  def name # ri : Computes<shift.Name # " $rd, $rn, $amount", (ins GPR:$rn, ShiftAmount:$amount), (shift.Op $rn, $amount), reads>;
  def name # rr : Computes<shift.Name # " $rd, $rn, $rm", (ins GPR:$rn, GPR:$rm), (shift.Op $rn, Amount), reads>;
  def name # Sri : Tests<shift.Name # "s $rd, $rn, $amount", (ins GPR:$rn, ShiftAmount:$amount), (shift.Op $rn, $amount),
                         ShiftedOut<shift.Op, (i32 $rn), (i32 $amount)>.Bit, OnlyOverflow, OnlyOverflow, reads>;
  def name # Srr : Tests<shift.Name # "s $rd, $rn, $rm", (ins GPR:$rn, GPR:$rm), (shift.Op $rn, Amount),
                         (select (eq Amount, 0), Carry, ShiftedOut<shift.Op, (i32 $rn), Amount>.Bit), OnlyOverflow, CarryAndOverflow, reads>;
  foreach form = ["ri", "rr"] in
    def : FlagForm<(Named<name # form>.Record $rd, $rn, $by), (Named<name # "S" # form>.Record $rd, $rn, $by)>;
  foreach s = ["", "s"] in {
    def : Alias<shift.Name # s # " $rd, $rm", (Named<name # !toupper(s) # "rr">.Record $rd, $rd, $rm)>;
    def : Alias<"mov" # s # " $rd, $rn, " # shift.Name # " $amount", (Named<name # !toupper(s) # "ri">.Record $rd, $rn, $amount)>;
  }
}
def RRX : Computes<"rrx $rd, $rm", (ins GPR:$rm), (concat Carry, (extract $rm, 31, 1)), [WriteShift]> { let Uses = [NZCV]; }

//===-- Fields ------------------------------------------------------------===//

def BitNumber : Unsigned<5>;
def BitCount : Immediate<1, 32>;
def Rotation : Multiples<1, 3, 8>;

class Unary<string mnemonic, dag value> : Computes<mnemonic # " $rd, $rm", (ins GPR:$rm), value, [WriteShift]>;

def CLZ : Unary<"clz", (ctlz $rm)>;
def RBIT : Unary<"rbit", (bitreverse $rm)>;
def REV : Unary<"rev", (bswap $rm)>;
def REV16 : Unary<"rev16", (rotr (bswap $rm), 16)>;
def REVSH : Unary<"revsh", (sext (bswap (i16 $rm)))>;

class Extension<string sign, string size, Operator extend, Operator part> {
  string Sign = sign;
  string Size = size;
  dag Plain = (extend (part $rm));
  dag Rotated = (extend (part (rotr $rm, $rotation)));
}

foreach e = [Extension<"u", "b", zext, i8>, Extension<"u", "h", zext, i16>, Extension<"s", "b", sext, i8>, Extension<"s", "h", sext, i16>] in {
  defvar plain = e.Sign # "xt" # e.Size;
  defvar adding = e.Sign # "xta" # e.Size;
  def !toupper(plain) : Unary<plain, e.Plain>;
  def !toupper(plain) # ror : Computes<plain # " $rd, $rm, ror $rotation", (ins GPR:$rm, Rotation:$rotation), e.Rotated, [WriteShift]>;
  def : ShortForm<(Named<!toupper(plain)>.Record Low:$rd, Low:$rm), 2>;
  let Requires = [HasDSP] in {
    def !toupper(adding) : Computes<adding # " $rd, $rn, $rm", (ins GPR:$rn, GPR:$rm), (add $rn, e.Plain), [WriteShiftedALU, ReadDefault, ReadShifted]>;
    def !toupper(adding) # ror : Computes<adding # " $rd, $rn, $rm, ror $rotation", (ins GPR:$rn, GPR:$rm, Rotation:$rotation),
                                          (add $rn, e.Rotated), [WriteShiftedALU, ReadDefault, ReadShifted]>;
  }
}

defvar Field = (ins BitNumber:$low, BitCount:$width);
defvar FieldMask = (sub (shl 1, $width), 1);
defvar Outside = (and $rd, (not (shl FieldMask, $low)));
let When = (ule (add $low, $width), 32) in {
  def UBFX : Computes<"ubfx $rd, $rn, $low, $width", !con((ins GPR:$rn), Field), (and (lshr $rn, $low), FieldMask), [WriteShift]>;
  def SBFX : Computes<"sbfx $rd, $rn, $low, $width", !con((ins GPR:$rn), Field),
                      (ashr (shl $rn, (sub (sub 32, $low), $width)), (sub 32, $width)), [WriteShift]>;
  def BFI : Computes<"bfi $rd, $rn, $low, $width", !con((ins GPR:$rd, GPR:$rn), Field), (or Outside, (shl (and $rn, FieldMask), $low)), [WriteShift]>;
  def BFC : Computes<"bfc $rd, $low, $width", !con((ins GPR:$rd), Field), Outside, [WriteShift]>;
}

//===-- Short forms -------------------------------------------------------===//

// Outside a condition, most of them set the flags.
multiclass Short<string name, string suffix, dag operands> {
  def : ShortForm<!con((Named<name # suffix>.Record), operands), 2> { let SpoilsFlags = true; }
  def : ShortForm<!con((Named<name # "S" # suffix>.Record), operands), 2>;
}

def : ShortForm<(ADDrr $rd, $rd, $rm), 2>;
def : ShortForm<(ADDrr $rd, $rn, $rd), 2>;
def : ShortForm<(ADDri Low:$rd, SP, StackOffset:$imm), 2>;
foreach name = ["ADD", "SUB"] in {
  def : ShortForm<(Named<name # "ri">.Record SP, SP, StackStep:$imm), 2>;
  defm : Short<name, "rr", (? Low:$rd, Low:$rn, Low:$rm)>;
  defm : Short<name, "ri", (? Low:$rd, Low:$rn, Unsigned3:$imm)>;
  defm : Short<name, "ri", (? Low:$rd, $rd, Byte:$imm)>;
}
foreach name = ["ADC", "SBC", "AND", "ORR", "EOR", "BIC", "LSL", "LSR", "ASR", "ROR"] in
  defm : Short<name, "rr", (? Low:$rd, $rd, Low:$rm)>;
foreach name = ["ADC", "AND", "ORR", "EOR"] in
  defm : Short<name, "rr", (? Low:$rd, Low:$rn, $rd)>;
foreach name = ["LSL", "LSR", "ASR"] in
  defm : Short<name, "ri", (? Low:$rd, Low:$rn, $amount)>;
defm : Short<"RSB", "ri", (? Low:$rd, Low:$rn, 0)>;
defm : Short<"MVN", "rr", (? Low:$rd, Low:$rm)>;
defm : Short<"MOV", "i", (? Low:$rd, Byte:$imm)>;
def : ShortForm<(MOVSr Low:$rd, Low:$rm), 2>;
def : ShortForm<(CMPrr $rn, $rm), 2>;
def : ShortForm<(CMPri Low:$rn, Byte:$imm), 2>;
foreach record = [CMNrr, TSTrr, REV, REV16, REVSH] in
  def : ShortForm<(record Low:$first, Low:$second), 2>;
