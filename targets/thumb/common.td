// What ARMv6-M and ARMv7-M have in common: registers, flags, timing classes, the convention and directives.

include "Target.td"

defvar RoleNames = !listconcat(!listsplat([]<string>, 9), [["sb"], ["sl"], ["fp"], ["ip"]]);

// In this order, so that a condition over registers can use their numbers.
foreach n = 0...12 in
  def R # n : Register<"r" # n, 32, RoleNames[n]> { let DwarfNumber = n; }
def SP : Register<"sp", 32, ["r13"]> { let DwarfNumber = 13; }
def LR : Register<"lr", 32, ["r14"]> { let DwarfNumber = 14; }
// clang's dumps have the other name.
def NZCV : Register<"nzcv", 4, ["cpsr"]> { let IsTemporary = true; }

class Numbered<string prefix, int first, int last> {
  list<Register> List = !foreach(n, !range(first, !add(last, 1)), !cast<Register>(prefix # n));
}

// The program counter is in no class. The instructions that may name it have it in their syntax.
def Low : RegisterClass<Numbered<"R", 0, 7>.List>;
def GPR : RegisterClass<!listconcat(Numbered<"R", 0, 12>.List, [LR])>;
def GPROrSP : RegisterClass<!listconcat(Numbered<"R", 0, 12>.List, [SP, LR])>;
def LowOrLR : RegisterClass<!listconcat(Low.Members, [LR])>;

//===-- Flags -------------------------------------------------------------===//

defvar Negative = (extract NZCV, 3, 3);
defvar IsZero = (extract NZCV, 2, 2);
defvar Carry = (extract NZCV, 1, 1);
defvar Overflow = (extract NZCV, 0, 0);
defvar OnlyOverflow = 0b0001;
defvar CarryAndOverflow = 0b0011;

// The flags after a sum or a difference. A signed condition after the second reduces to a comparison.
class SumFlags<dag a, dag b> {
  dag Value = (concat (slt (add a, b), 0), (eq (add a, b), 0), (ult (add a, b), a), (xor (slt (add a, b), a), (slt b, 0)));
}
class DifferenceFlags<dag a, dag b> {
  dag Value = (concat (slt (sub a, b), 0), (eq a, b), (uge a, b), (xor (slt (sub a, b), 0), (slt a, b)));
}
class WithCarry<dag a, dag b> {
  dag Sum = (add (add a, b), (zext Carry));
  dag Flags = (concat (slt Sum, 0), (eq Sum, 0), (select Carry, (ule Sum, a), (ult Sum, a)),
                      (slt (and (xor a, Sum), (xor b, Sum)), 0));
}
class LogicFlags<dag result, dag carry = Carry> {
  dag Value = (concat (slt result, 0), (eq result, 0), carry, Overflow);
}

// The last bit that a shift by 1 to 255 places pushes out.
class ShiftedOut<Operator op, dag value, dag amount> {
  dag Bit = !cond(!eq(op, shl): (slt (shl value, (sub amount, 1)), 0),
                  !eq(op, rotr): (slt (rotr value, amount), 0),
                  true: (i1 (op value, (sub amount, 1))));
}

class Shift<string name, Operator op> {
  string Name = name;
  Operator Op = op;
}
defvar Shifts = [Shift<"lsl", shl>, Shift<"lsr", lshr>, Shift<"asr", ashr>, Shift<"ror", rotr>];

class ConditionPair<list<string> names, list<string> opposites, dag holds> {
  list<string> Names = names;
  list<string> Opposites = opposites;
  dag Holds = holds;
}

// In the order of their encodings.
defvar ConditionPairs = [
  ConditionPair<["eq"], ["ne"], IsZero>,
  ConditionPair<["cs", "hs"], ["cc", "lo"], Carry>,
  ConditionPair<["mi"], ["pl"], Negative>,
  ConditionPair<["vs"], ["vc"], Overflow>,
  ConditionPair<["hi"], ["ls"], (and Carry, (not IsZero))>,
  ConditionPair<["ge"], ["lt"], (eq Negative, Overflow)>,
  ConditionPair<["gt"], ["le"], (and (eq Negative, Overflow), (not IsZero))>,
];

//===-- Timing classes ----------------------------------------------------===//

def WriteALU : SchedWrite;
def WriteShift : SchedWrite<WriteALU>;       // Shifts, fields, extensions and reversals.
def WriteShiftedALU : SchedWrite<WriteALU>;
def WritePacked : SchedWrite<WriteALU>;      // Lanes and saturation.
def WriteMultiply : SchedWrite;
def WriteDivide : SchedWrite<WriteMultiply>;
def WriteLoad : SchedWrite;
def WriteNarrowLoad : SchedWrite<WriteLoad>;
def WritePairLoad : SchedWrite<WriteLoad>;
def WriteStore : SchedWrite;
def WritePairStore : SchedWrite<WriteStore>;
def WriteBase : SchedWrite<WriteALU>;        // The base that an access steps.
def WriteBranch : SchedWrite;
def WritePrefix : SchedWrite<WriteALU>;
def WriteFloat : SchedWrite<WriteALU>;
def WriteFloatMove : SchedWrite<WriteFloat>;
def WriteFloatMultiplyAdd : SchedWrite<WriteFloat>;
def WriteFloatDivide : SchedWrite<WriteFloat>;

def ReadAddress : SchedRead;
def ReadShifted : SchedRead;
def ReadFactor : SchedRead;
def ReadAddend : SchedRead;
def ReadStored : SchedRead;

//===-- Operands ----------------------------------------------------------===//

class Multiples<int first, int last, int step> : Immediate<!mul(first, step), !mul(last, step)> {
  let Step = step;
}

def Unsigned3 : Unsigned<3>;
def Byte : Unsigned<8>;
def ShiftAmount : Immediate<1, 31>;
def HalfwordOffset : Multiples<0, 31, 2>;
def ByteOffset : Unsigned<5>;
def WordOffset : Multiples<0, 31, 4>;
def StackOffset : Multiples<0, 255, 4>;
def StackStep : Multiples<0, 127, 4>;

def Whole : Relocation<"$symbol", (i64 $symbol)>;
// Distances from the thread pointer or a static base, which do not depend on the literal's place.
foreach name = ["TPOFF", "GOT", "GOTOFF", "sbrel"] in
  def Relative # name : Relocation<"$symbol(" # name # ")">;
def Literal : Signed<32> {
  let WrapsAt = 32;
  let Relocations = [Whole, RelativeTPOFF, RelativeGOT, RelativeGOTOFF, Relativesbrel];
}

// A file that has no literal may be for memory that cannot be read as data.
def HasLiterals : Feature<"literals"> { let IsOptional = true; }

// Each falls a little short, since an instruction counts from four bytes past its start.
def ShortBranchAddress : Address<250>;
def ShortJumpAddress : Address<2040>;
def Plt : Relocation<"$symbol(PLT)">;
def CallAddress : Address<0xfffff0> { let Relocations = [Plt]; }
def PoolAddress : Address<1020> { let IsForwardOnly = true; }

class Inst<string syntax, dag outputs, dag inputs, list<SchedReadWrite> sched = [WriteALU]> : Instruction {
  let Syntax = syntax;
  let Outs = outputs;
  let Ins = inputs;
  let Sched = sched;
}

class Does<string syntax, dag outputs, dag inputs, list<dag> semantics, list<SchedReadWrite> sched = [WriteALU]>
    : Inst<syntax, outputs, inputs, sched> {
  let Semantics = semantics;
}

class Control<string syntax, dag inputs, list<dag> semantics> : Does<syntax, (outs), inputs, semantics, [WriteBranch]>;

// Defines B and each condition's name, such as Beq.
multiclass BranchOnFlags<list<string> names, dag holds, Address reach, int size> {
  def NAME : Control<"b" # !head(names) # " $target", (ins reach:$target), [(branch holds, $target)]> {
    let Uses = [NZCV];
    let Size = size;
  }
  foreach name = !tail(names) in
    def : Alias<"b" # name # " $target", (!cast<Instruction>(NAME) $target)>;
}

multiclass Branches<Address reach, int size> {
  foreach pair = ConditionPairs in {
    defm !head(pair.Names) : BranchOnFlags<pair.Names, pair.Holds, reach, size>;
    defm !head(pair.Opposites) : BranchOnFlags<pair.Opposites, (not pair.Holds), reach, size>;
    def : OppositeBranches<!cast<Instruction>(NAME # !head(pair.Names)), !cast<Instruction>(NAME # !head(pair.Opposites))>;
  }
}

let Size = 2 in {
  def BX : Control<"bx $rm", (ins GPR:$rm), [(jump $rm)]>;
  def MOVpc : Control<"mov pc, $rm", (ins GPR:$rm), [(jump $rm)]>;
  def BLX : Control<"blx $rm", (ins GPR:$rm), [(set LR, (next_pc)), (call $rm)]> { let Defs = [LR]; }
  def NOP : Does<"nop", (outs), (ins), []>;
}
def BL : Control<"bl $target", (ins CallAddress:$target), [(set LR, (next_pc)), (call $target)]> {
  let Defs = [LR];
  let Size = 4;
}

//===-- The system --------------------------------------------------------===//

def Domain : Keyword<["sy", "ish", "ishst", "st"]>;

let HasSideEffects = true, IsPredicable = false in {
  foreach name = ["dmb", "dsb"] in
    def !toupper(name) : Inst<name # " $domain", (outs), (ins Domain:$domain)> { let Size = 4; }
  def ISB : Inst<"isb sy", (outs), (ins)> { let Size = 4; }
  let Size = 2 in {
    foreach name = ["wfi", "wfe", "sev"] in
      def !toupper(name) : Inst<name, (outs), (ins)>;
    def CPSID : Inst<"cpsid i", (outs), (ins)>;
    def CPSIE : Inst<"cpsie i", (outs), (ins)>;
    def UDF : Inst<"udf $code", (outs), (ins Byte:$code)> { let Stops = true; }
    let IsOpaque = true in {
      def SVC : Inst<"svc $code", (outs), (ins Byte:$code)>;
      def BKPT : Inst<"bkpt $code", (outs), (ins Byte:$code)>;
    }
  }
}
def : Alias<"dmb", (DMB 0)>;
def : Alias<"dsb", (DSB 0)>;
def : Alias<"isb", (ISB)>;
// The compilers' traps.
def : Alias<".inst 0xdeff", (UDF 255)>;
def : Alias<".inst 0xdefe", (UDF 254)>;

//===-- The convention and the assembler ----------------------------------===//

class AAPCS : CallingConvention {
  // A nested function finds its static chain in r12.
  let Arguments = [R0, R1, R2, R3, R12];
  let Results = [R0, R1, R2, R3];
  let Preserved = Numbered<"R", 4, 11>.List;
  let VeneerClobbers = [R12];
  let ExceptionValues = [R0, R1];
  let StackPointer = SP;
  let FramePointer = R7;
  let ReturnAddress = LR;
  let StackAlignment = 8;
  // These answer in the flags, spare more than others do, or read what follows their call.
  let OpaqueCallees = ["__aeabi_cd", "__aeabi_cf", "__aeabi_read_tp", "__gnu_thumb1_case_", "__gnu_mcount", "mcount",
                       "__morestack", "__gnu_cmse_"];
}

class ThumbSet<string name> : InstructionSet<name> {
  let AddressWidth = 32;
  let Comments = ["@", "//"];
  let ImmediatePrefix = "#";
  let OptionalSuffixes = [".w", ".n", ".32", ".64"];
  let ProgramCounter = "pc";
  let Flags = NZCV;
  let CodeAddressTag = 1;
  let HidesAssembly = true;
  let LastCompilerPass = "arm-low-overhead-loops";
  let ElfMachine = 40;
  let StrictAlignment = ["-mno-unaligned-access", "+strict-align"];
  let HarmlessOptions = [
    "-mthumb", "-mthumb-interwork", "-mlibarch=*", "-mfpu=*", "-mfp16-format=*", "-mtp=*", "-munaligned-access",
    "-masm-syntax-unified", "-mpure-code", "-mslow-flash-data", "-mlong-calls", "-mbranch-cost=*",
    "-mllvm=-arm-promote-constant*"];
  let HarmlessFeatures = [
    "soft-float", "soft-float-abi", "strict-align", "thumb-mode", "read-tp-*", "vfp*", "fp16", "fp64", "fpregs",
    "fp-armv8*", "d32", "neon", "hwdiv-arm", "crc", "execute-only", "long-calls", "armv6*", "armv7*"];
  let Nop = (NOP);
  let Call = (BL $target);
  let Linkages = [Linkage<LR, (BL $target), (BX LR)>];
}

// In the older syntax, an instruction may set the flags without saying so.
def : DialectDirective<".syntax unified", 0, true> { let IsRequired = true; }
def : DialectDirective<".syntax divided", 0, false>;
def : FunctionDirective<".thumb_func">;
foreach name = [".thumb", ".code 16", ".force_thumb"] in
  def : DialectDirective<name, 1, true>;
foreach name = [".arm", ".code 32"] in
  def : DialectDirective<name, 1, false>;

foreach name = [".eabi_attribute", ".cpu", ".fpu", ".arch_extension"] in
  def : HarmlessDirective<name>;
def : ArchitectureDirective<".arch">;
def : NameRegisterDirective<".req">;
def : UnnameRegisterDirective<".unreq">;
foreach name = [".inst", ".inst.n", ".inst.w", ".ltorg", ".pool"] in
  def : InstructionDirective<name>;
def : DataDirective<".hword", 2>;
def : DataDirective<".word", 4>;

def SavedList : ListOfRegisters<GPR>;
def : FrameNotesDirective<".fnstart">;
def : FunctionEndDirective<".fnend">;
def : FunctionDirective<".cantunwind">;
def : HandlerDirective<".personality">;
def : HandlerDirective<".personalityindex">;
def : HandlerDataDirective<".handlerdata">;
def : PaddingNote<".pad">;
def : SavesNote<".save", SavedList>;
foreach name = [".setfp", ".movsp", ".unwind_raw"] in
  def : FixedFrameNote<name>;
