// ARMv6-M: two-byte instructions over eight low registers, most of which set the flags.
// The passes see a virtual form of each that leaves the flags alone. It is written only where they are dead.

include "common.td"

def LowOrSP : RegisterClass<!listconcat(Low.Members, [SP])>;
def OnlySP : RegisterClass<[SP]>;
def Addend : Immediate<0, 1020>;

// Code that may not read itself builds an address a byte at a time.
defvar AddressBytes = ["lower0_7", "lower8_15", "upper0_7", "upper8_15"];
foreach n = 0...3 in
  def AddressByte # n : Relocation<!strconcat(":", AddressBytes[n], ":$symbol"), (and (lshr $symbol, !mul(8, n)), 255)>;
def ByteOfAddress : Unsigned<8> { let Relocations = [AddressByte0, AddressByte1, AddressByte2, AddressByte3]; }

class Named<string name> {
  Instruction Record = !cast<Instruction>(name);
}

class Computes<string syntax, dag inputs, dag value, SchedWrite write = WriteALU>
    : Does<syntax, (outs Low:$rd), inputs, [(set $rd, value)], [write]>;

class SetsFlags<string syntax, dag outputs, dag inputs, list<dag> others, dag flags, int kept, SchedWrite write = WriteALU>
    : Does<syntax, outputs, inputs, !listconcat(others, [(set NZCV, flags)]), [write]> {
  let Defs = [NZCV];
  let Uses = !if(!eq(kept, 0), [], [NZCV]);
  let KeptFlags = kept;
}

// Defines NAME, which is virtual, and NAME # S.
multiclass Operation<string mnemonic, string text, dag inputs, dag names, dag value, dag flags, int kept,
                     int passed = kept, SchedWrite write = WriteALU> {
  def NAME : Computes<mnemonic # " " # text, inputs, value, write> {
    let IsVirtual = true;
    let Size = 2;
  }
  def S : SetsFlags<mnemonic # "s " # text, (outs Low:$rd), inputs, [(set $rd, value)], flags, kept, write> {
    let PassedFlags = passed;
    let Size = 2;
  }
  def : FlagForm<!con((!cast<Instruction>(NAME)), names), !con((!cast<Instruction>(NAME # "S")), names)>;
}

multiclass Logic<string mnemonic, dag value, dag carry = Carry, int kept = CarryAndOverflow, SchedWrite write = WriteALU> {
  defm NAME : Operation<mnemonic, "$rd, $rm", (ins Low:$rd, Low:$rm), (? $rd, $rm), value, LogicFlags<value, carry>.Value,
                        kept, CarryAndOverflow, write>;
  def : Alias<mnemonic # "s $rd, $rd, $rm", (!cast<Instruction>(NAME # "S") $rd, $rm)>;
}

defvar Rd = (i32 $rd);
defvar Rn = (i32 $rn);
defvar Rm = (i32 $rm);
defvar Imm = (i32 $imm);

//===-- Sums --------------------------------------------------------------===//

let Size = 2 in {
  def MOVr : Does<"mov $rd, $rm", (outs GPROrSP:$rd), (ins GPROrSP:$rm), [(set $rd, $rm)]>;
  def ADDhigh : Does<"add $rd, $rm", (outs GPROrSP:$rd), (ins GPROrSP:$rd, GPROrSP:$rm), [(set $rd, (add $rd, $rm))]>;
  def ADDframe : Computes<"add $rd, $rn, $imm", (ins OnlySP:$rn, StackOffset:$imm), (add $rn, $imm)>;
  def CMPrr : SetsFlags<"cmp $rn, $rm", (outs), (ins GPR:$rn, GPR:$rm), [], DifferenceFlags<Rn, Rm>.Value, 0>;
  def CMPri : SetsFlags<"cmp $rn, $imm", (outs), (ins Low:$rn, Byte:$imm), [], DifferenceFlags<Rn, Imm>.Value, 0>;
  def CMNrr : SetsFlags<"cmn $rn, $rm", (outs), (ins Low:$rn, Low:$rm), [], SumFlags<Rn, Rm>.Value, 0>;
  def TSTrr : SetsFlags<"tst $rn, $rm", (outs), (ins Low:$rn, Low:$rm), [], LogicFlags<(and $rn, $rm)>.Value, CarryAndOverflow>;
}
def : Alias<"add $rd, $rd, $rm", (ADDhigh $rd, $rm)>;
def : Alias<"add $rd, $rm, $rd", (ADDhigh $rd, $rm)>;

foreach op = [add, sub] in {
  defvar name = !cast<string>(op);
  defvar record = !toupper(name);
  defvar isSum = !eq(op, add);
  defvar stackReach = (select (eq $rd, 13), 508, !if(isSum, 1020, -1));
  // It takes a copy too, unless one of the short forms fits.
  def record # ri : Does<name # " $rd, $rn, $imm", (outs LowOrSP:$rd), (ins LowOrSP:$rn, Addend:$imm), [(set $rd, (op $rn, $imm))]> {
    let When = (select (eq $rn, 13), (and (eq (and $imm, 3), 0), (sle $imm, stackReach)), (and (ne $rd, 13), (ule $imm, 255)));
    let IsVirtual = true;
  }
  defvar plain = Named<record # "ri">.Record;
  def : ShortForm<(plain $rd, $rn, Unsigned3:$imm), 2>;
  def : ShortForm<(plain $rd, $rd, $imm), 2>;
  def : ShortForm<(plain $rd, SP, $imm), 2>;
  def record # Sri3 : SetsFlags<name # "s $rd, $rn, $imm", (outs Low:$rd), (ins Low:$rn, Unsigned3:$imm), [(set $rd, (op $rn, $imm))],
                                !if(isSum, SumFlags<Rn, Imm>.Value, DifferenceFlags<Rn, Imm>.Value), 0> { let Size = 2; }
  def record # Sri8 : SetsFlags<name # "s $rd, $imm", (outs Low:$rd), (ins Low:$rd, !if(isSum, ByteOfAddress, Byte):$imm), [(set $rd, (op $rd, $imm))],
                                !if(isSum, SumFlags<Rd, Imm>.Value, DifferenceFlags<Rd, Imm>.Value), 0> { let Size = 2; }
  def record # stack : Does<name # " $rd, $imm", (outs OnlySP:$rd), (ins OnlySP:$rd, StackStep:$imm), [(set $rd, (op $rd, $imm))]> {
    let Size = 2;
  }
  def : Alias<name # "s $rd, $rd, $imm", (Named<record # "Sri8">.Record $rd, $imm)>;
  def : Alias<name # " $rd, $rd, $imm", (Named<record # "stack">.Record $rd, $imm)>;
  def : FlagForm<(plain $rd, $rn, $imm), (Named<record # "Sri3">.Record $rd, $rn, $imm)>;
  foreach form = ["Sri8", "stack"] in
    def : FlagForm<(plain $rd, $rd, $imm), (Named<record # form>.Record $rd, $imm)>;
}
def : FlagForm<(ADDri $rd, $rn, $imm), (ADDframe $rd, $rn, $imm)>;

//===-- Operations that set the flags -------------------------------------===//

defvar Amount = (and $rm, 255);

defm ADDrr : Operation<"add", "$rd, $rn, $rm", (ins Low:$rn, Low:$rm), (? $rd, $rn, $rm), (add $rn, $rm), SumFlags<Rn, Rm>.Value, 0>;
defm SUBrr : Operation<"sub", "$rd, $rn, $rm", (ins Low:$rn, Low:$rm), (? $rd, $rn, $rm), (sub $rn, $rm), DifferenceFlags<Rn, Rm>.Value, 0>;
defm NEG : Operation<"rsb", "$rd, $rn, #0", (ins Low:$rn), (? $rd, $rn), (neg $rn), DifferenceFlags<(i32 0), Rn>.Value, 0>;
defm MVN : Operation<"mvn", "$rd, $rm", (ins Low:$rm), (? $rd, $rm), (not $rm), LogicFlags<(not $rm)>.Value, CarryAndOverflow>;
defm MOVi : Operation<"mov", "$rd, $imm", (ins ByteOfAddress:$imm), (? $rd, $imm), Imm, LogicFlags<Imm>.Value, CarryAndOverflow>;
defm AND : Logic<"and", (and $rd, $rm)>;
defm ORR : Logic<"orr", (or $rd, $rm)>;
defm EOR : Logic<"eor", (xor $rd, $rm)>;
defm BIC : Logic<"bic", (and $rd, (not $rm))>;
defm MUL : Logic<"mul", (mul $rd, $rm), Carry, CarryAndOverflow, WriteMultiply>;
foreach name = ["mul", "and", "orr", "eor"] in
  def : Alias<name # "s $rd, $rm, $rd", (Named<!toupper(name) # "S">.Record $rd, $rm)>;
def : Alias<"negs $rd, $rn", (NEGS $rd, $rn)>;
def : FlagForm<(ADDrr $rd, $rd, $rm), (ADDhigh $rd, $rm)>;

foreach shift = Shifts in {
  defm !toupper(shift.Name) # rr : Logic<shift.Name, (shift.Op $rd, Amount),
      (select (eq Amount, 0), Carry, ShiftedOut<shift.Op, Rd, Amount>.Bit), OnlyOverflow>;
  if !ne(shift.Name, "ror") then {
    defm !toupper(shift.Name) # ri : Operation<shift.Name, "$rd, $rn, $amount", (ins Low:$rn, ShiftAmount:$amount), (? $rd, $rn, $amount),
        (shift.Op $rn, $amount), LogicFlags<(shift.Op $rn, $amount), ShiftedOut<shift.Op, Rn, (i32 $amount)>.Bit>.Value, OnlyOverflow>;
    def : Alias<shift.Name # "s $rd, $amount", (Named<!toupper(shift.Name) # "riS">.Record $rd, $rd, $amount)>;
  }
}

let Size = 2 in {
  def MOVrS : SetsFlags<"movs $rd, $rm", (outs Low:$rd), (ins Low:$rm), [(set $rd, $rm)], LogicFlags<Rm>.Value, CarryAndOverflow>;
  let Uses = [NZCV] in {
    def ADCS : SetsFlags<"adcs $rd, $rm", (outs Low:$rd), (ins Low:$rd, Low:$rm), [(set $rd, WithCarry<Rd, Rm>.Sum)], WithCarry<Rd, Rm>.Flags, 0>;
    def SBCS : SetsFlags<"sbcs $rd, $rm", (outs Low:$rd), (ins Low:$rd, Low:$rm), [(set $rd, WithCarry<Rd, (not Rm)>.Sum)],
                         WithCarry<Rd, (not Rm)>.Flags, 0>;
  }
  def UXTB : Computes<"uxtb $rd, $rm", (ins Low:$rm), (zext (i8 $rm))>;
  def UXTH : Computes<"uxth $rd, $rm", (ins Low:$rm), (zext (i16 $rm))>;
  def SXTB : Computes<"sxtb $rd, $rm", (ins Low:$rm), (sext (i8 $rm))>;
  def SXTH : Computes<"sxth $rd, $rm", (ins Low:$rm), (sext (i16 $rm))>;
  def REV : Computes<"rev $rd, $rm", (ins Low:$rm), (bswap $rm)>;
  def REV16 : Computes<"rev16 $rd, $rm", (ins Low:$rm), (rotr (bswap $rm), 16)>;
  def REVSH : Computes<"revsh $rd, $rm", (ins Low:$rm), (sext (bswap (i16 $rm)))>;
}
def : FlagForm<(MOVr $rd, $rm), (MOVrS $rd, $rm)>;
def : Alias<"adcs $rd, $rd, $rm", (ADCS $rd, $rm)>;
def : Alias<"adcs $rd, $rm, $rd", (ADCS $rd, $rm)>;
def : Alias<"sbcs $rd, $rd, $rm", (SBCS $rd, $rm)>;

//===-- Memory ------------------------------------------------------------===//

class Loads<string syntax, dag inputs, dag value> : Does<syntax, (outs Low:$rt), inputs, [(set $rt, value)], [WriteLoad]>;
class Stores<string syntax, dag inputs, dag store> : Does<syntax, (outs), !con((ins Low:$rt), inputs), [store], [WriteStore]>;

defvar Displaced = (add $base, $offset);
defvar Indexed = (add $base, $index);
defvar TwoRegisters = (ins Low:$base, Low:$index);

let Size = 2 in {
  let When = (or (eq $base, 13), (ule $offset, 124)) in {
    def LDR : Loads<"ldr $rt, [$base, $offset]", (ins LowOrSP:$base, StackOffset:$offset), (load32 Displaced)>;
    def STR : Stores<"str $rt, [$base, $offset]", (ins LowOrSP:$base, StackOffset:$offset), (store32 Displaced, $rt)>;
  }
  def LDRH : Loads<"ldrh $rt, [$base, $offset]", (ins Low:$base, HalfwordOffset:$offset), (zext (load16 Displaced))>;
  def LDRB : Loads<"ldrb $rt, [$base, $offset]", (ins Low:$base, ByteOffset:$offset), (zext (load8 Displaced))>;
  def STRH : Stores<"strh $rt, [$base, $offset]", (ins Low:$base, HalfwordOffset:$offset), (store16 Displaced, $rt)>;
  def STRB : Stores<"strb $rt, [$base, $offset]", (ins Low:$base, ByteOffset:$offset), (store8 Displaced, $rt)>;
  def LDRrr : Loads<"ldr $rt, [$base, $index]", TwoRegisters, (load32 Indexed)>;
  def LDRHrr : Loads<"ldrh $rt, [$base, $index]", TwoRegisters, (zext (load16 Indexed))>;
  def LDRBrr : Loads<"ldrb $rt, [$base, $index]", TwoRegisters, (zext (load8 Indexed))>;
  def LDRSHrr : Loads<"ldrsh $rt, [$base, $index]", TwoRegisters, (sext (load16 Indexed))>;
  def LDRSBrr : Loads<"ldrsb $rt, [$base, $index]", TwoRegisters, (sext (load8 Indexed))>;
  def STRrr : Stores<"str $rt, [$base, $index]", TwoRegisters, (store32 Indexed, $rt)>;
  def STRHrr : Stores<"strh $rt, [$base, $index]", TwoRegisters, (store16 Indexed, $rt)>;
  def STRBrr : Stores<"strb $rt, [$base, $index]", TwoRegisters, (store8 Indexed, $rt)>;

  def LDRlit : Computes<"ldr $rd, $label", (ins PoolAddress:$label), (load32 $label), WriteLoad>;
  def ADR : Computes<"adr $rd, $label", (ins PoolAddress:$label), (i32 $label)>;
  def LDRconst : Computes<"ldr $rd, =$value", (ins Literal:$value), (i32 $value), WriteLoad> {
    let Requires = [HasLiterals];
    let HasExactSize = false;
  }
}
foreach name = ["LDR", "LDRH", "LDRB", "STR", "STRH", "STRB"] in
  def : Alias<!tolower(name) # " $rt, [$base]", (Named<name>.Record $rt, $base, 0), true>;
def : LiteralLoad<LDRlit, LDRconst> { let TakeAddress = ADR; }

def : ConstantRecipe<Low, [(MOVi $rd, $value)]>;
def : ConstantRecipe<Low, [(LDRconst $rd, $value)]>;
def : ConstantRecipe<Low, [(MOVi $rd, (not $value)), (MVN $rd, $rd)]>;
def : ConstantRecipe<Low, [(MOVi $rd, (lshr $value, (cttz $value))), (LSLri $rd, $rd, (cttz $value))]>;

// Only a list can move the link register to or from memory. No core has this feature.
def HasLinkAccess : Feature<"link-access"> { let IsOptional = true; }
let IsVirtual = true, Requires = [HasLinkAccess], Size = 2 in {
  def LDRstep : Does<"ldr $rt, [$base, $offset]", (outs LowOrLR:$rt), (ins LowOrSP:$base, StackOffset:$offset),
                     [(set $rt, (load32 Displaced))], [WriteLoad]>;
  def STRstep : Does<"str $rt, [$base, $offset]", (outs), (ins LowOrLR:$rt, LowOrSP:$base, StackOffset:$offset),
                     [(store32 Displaced, $rt)], [WriteStore]>;
}

foreach name = ["LDR", "STR"] in
  def : FlagForm<(Named<name # "step">.Record $rt, $base, $offset), (Named<name>.Record $rt, $base, $offset)>;

// A list of one is the only access that steps its base. It is always written as that list.
def WordStep : Immediate<4, 4>;
let Size = 2, HasDistinctOutputs = true, NeedsAlignedBase = true, When = (ne $rt, $base) in {
  defvar stepping = (set $base, Displaced);
  def LDRpost : Does<"ldr $rt, [$base], $offset", (outs Low:$rt, Low:$base), (ins Low:$base, WordStep:$offset),
                     [(set $rt, (load32 $base)), stepping], [WriteLoad, WriteBase]>;
  def STRpost : Does<"str $rt, [$base], $offset", (outs Low:$base), (ins Low:$rt, Low:$base, WordStep:$offset),
                     [(store32 $base, $rt), stepping], [WriteStore, WriteBase]>;
}
foreach suffix = ["", "ia"] in {
  def : Alias<"ldm" # suffix # " $base!, {$rt}", (LDRpost $rt, $base, 4), !empty(suffix)>;
  def : Alias<"stm" # suffix # " $base!, {$rt}", (STRpost $base, $rt, 4), !empty(suffix)>;
}

def LowList : ListOfRegisters<Low>;
def LowOrLRList : ListOfRegisters<LowOrLR>;
def BeforePC : ListOfRegisters<Low, "pc">;

class Lists<string syntax, dag inputs> : Does<syntax, (outs), inputs, []> { let Size = 2; }

defvar Ascend = (ADDri $base, $base, $amount);
defvar LoadWord = (LDRstep $value, $base, $offset);
defvar StoreWord = (STRstep $value, $base, $offset);

def PUSH : Lists<"push {$list}", (ins LowOrLRList:$list)>;
def POP : Lists<"pop {$list}", (ins LowList:$list)>;
def POPpc : Lists<"pop {$list}", (ins BeforePC:$list)> { let Uses = [LR]; }
def LDM : Lists<"ldm $base!, {$list}", (ins Low:$base, LowList:$list)> { let When = (not (i1 (lshr $list, $base))); }
def STM : Lists<"stm $base!, {$list}", (ins Low:$base, LowList:$list)> { let When = (not (i1 (lshr $list, $base))); }
// Without the step, the base must be among the registers.
def LDMover : Lists<"ldm $base, {$list}", (ins Low:$base, LowList:$list)> { let When = (i1 (lshr $list, $base)); }
def : Alias<"ldmia $base, {$list}", (LDMover $base, $list)>;
def : ListTransfer<LDMover, LoadWord>;
def : Alias<"ldmia $base!, {$list}", (LDM $base, $list)>;
def : Alias<"stmia $base!, {$list}", (STM $base, $list)>;
def : ListTransfer<PUSH, StoreWord> { let Descends = true; let Step = (SUBri $base, $base, (neg $amount)); }
def : ListTransfer<POP, LoadWord> { let Step = Ascend; }
def : ListTransfer<POPpc, LoadWord> { let Step = Ascend; let Return = (BX LR); }
def : ListTransfer<LDM, LoadWord> { let Step = Ascend; }
def : ListTransfer<STM, StoreWord> { let Step = Ascend; }

//===-- Control and the convention ----------------------------------------===//

def B : Control<"b $target", (ins ShortJumpAddress:$target), [(jump $target)]> { let Size = 2; }
defm B : Branches<ShortBranchAddress, 2>;

def BFar : Control<"bl $target", (ins CallAddress:$target), [(jump $target)]> {
  let Defs = [LR];
  let Scratch = ["LR"];
  let IsVirtual = true;
  let Size = 4;
}
def : FarJump<BL, BFar>;

// No one instruction jumps by a table. clang has sequences for that, and gcc routines in its library.
class ByTable<dag outputs, RegisterClass index, int bytes, Operator extend = zext>
    : Does<"bytable $index", outputs, (ins index:$index), [], [WriteBranch]> {
  defvar place = (add (next_pc), (mul $index, bytes));
  defvar entry = !cond(!eq(bytes, 1): (extend (load8 place)), !eq(bytes, 2): (extend (load16 place)), true: (load32 place));
  let Semantics = [(jump (add (next_pc), (shl entry, !if(!eq(bytes, 4), 0, 1))))];
  let IsVirtual = true;
}
def BYTABLE : ByTable<(outs), Low, 1> { let Size = 8; }

defvar EntryDirectives = ["", ".byte", ".2byte", "", ".4byte"];
defvar Double = "lsls $index, $index, #1";

foreach bytes = [1, 2] in {
  defvar lines = !listconcat(!if(!eq(bytes, 1), ["add $index, pc", "ldrb $index, [$index, #4]"],
                                 [Double, "add $index, pc", "ldrh $index, [$index, #4]"]),
                             [Double, "add pc, $index"]);
  def BYTABLE # bytes : ByTable<(outs Low:$index), Low, bytes> {
    let Defs = [NZCV];
    let Scratch = ["index", "NZCV"];
    let Count = !size(lines);
    let Size = !mul(2, !size(lines));
  }
  def : InlineTable<Named<"BYTABLE" # bytes>.Record, EntryDirectives[bytes], 2> {
    let Lines = lines;
    let OtherLines = !listconcat(["adr $scratch, $table"],
                                 !if(!eq(bytes, 1), ["ldrb $index, [$scratch, $index]"], [Double, "ldrh $index, [$scratch, $index]"]),
                                 [Double, "add pc, $index"]);
    let Origin = 2;
    let Plain = BYTABLE;
  }
}

def OnlyR0 : RegisterClass<[R0]>;
multiclass CaseRoutine<string suffix, int bytes, Operator extend> {
  def NAME : ByTable<(outs), OnlyR0, bytes, extend> {
    let Defs = [R12, LR, NZCV];
    let Scratch = ["R12", "LR", "NZCV"];
    let Size = 4;
  }
  def : InlineTable<!cast<Instruction>(NAME), EntryDirectives[bytes], !if(!eq(bytes, 4), 1, 2)> {
    let Lines = ["bl __gnu_thumb1_case_" # suffix];
    let IsSigned = !eq(extend, sext);
    let CallsLibrary = true;
    let Plain = BYTABLE;
  }
}
defm CaseByte : CaseRoutine<"uqi", 1, zext>;
defm CaseSignedByte : CaseRoutine<"sqi", 1, sext>;
defm CaseHalf : CaseRoutine<"uhi", 2, zext>;
defm CaseSignedHalf : CaseRoutine<"shi", 2, sext>;
defm CaseWord : CaseRoutine<"si", 4, sext>;

def AddZero : Rewrite<(ADDri $x, 0), (copy $x)>;
def AddChain : Rewrite<(ADDri (ADDri $x, $a), $b), (ADDri $x, (add $a, $b))>;

def SPOIL : Inst<"spoil $value", (outs Low:$value), (ins)> {
  let Semantics = [];
  let Scratch = ["value"];
  let IsVirtual = true;
}

def Convention : AAPCS { let PaddingOfLists = (SPOIL $value); }

def IntegerBank : RegisterBank<GPR> {
  let Copy = (MOVr $to, $from);
  let AddImmediate = (ADDri $to, $from, $amount);
  let SubtractImmediate = (SUBri $to, $from, $amount);
  let Spill = (STR $value, $base, $offset);
  let Reload = (LDR $value, $base, $offset);
  let Unallocated = [R8, R9, R10, R11, R12, LR];
}

def Thumb1 : ThumbSet<"thumb1"> {
  let ArchitecturePrefixes = ["armv6s-m", "armv6-m"];
  let Triples = ["arm-", "thumbv6m"];
  let Jump = (B $target);
}
