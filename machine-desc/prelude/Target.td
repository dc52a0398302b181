// The classes that describe a processor to tdopt. A description defines one `InstructionSet` and
// one `Core`, and any number of the other records. docs/reference/prelude.md is the reference.

#ifndef TDOPT_TARGET_TD
#define TDOPT_TARGET_TD

// The default of an argument that may be left out, since TableGen does not take `?` for one.
def omitted;

//===-- Registers ---------------------------------------------------------===//

class Register<string name, int width, list<string> otherNames = []> {
  string Name = name;                   // How it is printed.
  list<string> OtherNames = otherNames; // Also read.
  int Width = width;
  // Makes this a view of the low bits of another register. Writing a view clears the rest.
  Register Within = ?;
  // Makes this a name for two whole registers that are defined one after the other, the low part
  // first. An operand `$x` of a class of such names is the low part, and `$x_high` is the other.
  list<Register> Halves = [];
  int Constant = ?;                     // Always reads as this; writes are discarded.
  int DwarfNumber = ?;
  int HWEncoding = ?;                   // Its number in an instruction's `Inst`.
  // It holds nothing across a call or a return, as flags do. Otherwise a register that the calling
  // convention does not mention, by name or by its bank, may be read and written by any call.
  bit IsTemporary = false;
}

// An optional part of the instruction set, as an architecture string names it.
class Feature<string name, list<Feature> implies = []> {
  string Name = name;
  list<Feature> Implies = implies;
  list<Register> Removes = [];          // Registers that code with this feature may not use.
  bit IsOptional = false;               // A core need not list it, since the input may name it.
}

//===-- Operands ----------------------------------------------------------===//

class Operand;

// The members have one width.
class RegisterClass<list<Register> members> : Operand {
  list<Register> Members = members;
}

// A way to write a symbol in an operand, such as "%low($symbol)", or "$symbol" alone.
class Relocation<string syntax, dag value = (omitted)> {
  string Syntax = syntax;
  // The operand's value, from `$symbol` and `(pc)`. Unset if only the linker knows.
  dag Value = !if(!eq(!repr(value), "(omitted)"), ?, value);
  // The symbol is the label of a partner instruction, whose `$symbol` and `(pc)` `Value` uses.
  bit NamesPartner = false;
  bit IsFrozen = false;                 // The linker rewrites the instruction where it stands.
  // A linker usually deletes the instruction, if the symbol lies in a section whose name starts so.
  list<string> VanishesFor = [];
  // A load with this offset from the global pointer gives the symbol's address, from the linker's
  // table, or `LocalEntry` if that is set and the symbol is local. The linker may bind a lazy one late.
  bit NamesEntry = false;
  dag LocalEntry = ?;
  bit IsLazy = false;
  bit IsFromGlobalPointer = false;      // It is the distance from a global pointer that nothing changes.
}

class Immediate<int min, int max> : Operand {
  int Min = min;
  int Max = max;
  int Step = 1;                         // Only multiples of this.
  dag When = ?;                         // A further condition on `$value`.
  // Numbers are taken modulo 2^WrapsAt, as signed: at 32, 0xffffffff is -1.
  int WrapsAt = 0;
  // Like `WrapsAt`, for a spelling that assemblers refuse. It is read with a warning.
  int ToleratesWrapAt = 0;
  bit PrintsHex = false;
  // `Inst` holds the number less `Bias` or, if it is negated, `Bias` less the number.
  int Bias = 0;
  bit IsNegated = false;
  // A rule moves a symbol only between operands that list the same record.
  list<Relocation> Relocations = [];
}

class Signed<int width>
    : Immediate<!sub(0, !shl(1, !sub(width, 1))), !sub(!shl(1, !sub(width, 1)), 1)>;
class Unsigned<int width> : Immediate<0, !sub(!shl(1, width), 1)>;

// Registers between commas, or ranges of them. It stands for a number with a bit for each member.
// The word `last`, if there is one, must end the list.
class ListOfRegisters<RegisterClass members, string last = "">
    : Immediate<!if(!empty(last), 1, 0), !sub(!shl(1, !size(members.Members)), 1)> {
  RegisterClass ListOf = members;
  string LastWord = last;
}

// A symbol and never a number. Its value is the address, unless one of `Relocations` is written.
class Address<int reach = 0> : Operand {
  int Reach = reach;                    // From -Reach up to Reach bytes away; 0 for any distance.
  bit IsForwardOnly = false;            // It must lie beyond the next instruction.
  list<Relocation> Relocations = [];
}

// One of a few words. Each stands for its place in the list, or for its entry in `Values`.
// The first word with a value is the one printed.
class Keyword<list<string> words, list<int> values = []> : Operand {
  list<string> Words = words;
  list<int> Values = values;
}

// Anything up to the next comma, kept as written. It has no value.
def text : Operand;

def ins;
def outs;

//===-- Semantics ---------------------------------------------------------===//

// Every value has a width of 1 to 64 bits. A register has that of its class. Numbers, immediates
// and the results of `zext` and `sext` take theirs from where they are used.
class Operator;

// The arguments and the result have one width. A shift by the width or more shifts every bit out.
// x / 0 is all ones, x % 0 is x, and a quotient that overflows wraps.
foreach name = ["add", "sub", "neg", "mul", "mulhs", "mulhu", "sdiv", "udiv", "srem", "urem",
                "and", "or", "xor", "not", "shl", "lshr", "ashr", "rotr",
                "smin", "smax", "umin", "umax", "ctlz", "cttz", "ctpop", "bswap", "bitreverse"] in
  def name : Operator;

// The result has one bit.
foreach name = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"] in
  def name : Operator;

def select : Operator;  // (select bit, ifSet, ifClear)
def zext : Operator;    // (zext x)
def sext : Operator;    // (sext x)
def extract : Operator; // (extract x, highBit, lowBit)
def concat : Operator;  // (concat high, ..., low)
def pc : Operator;      // (pc): this instruction's address.
def next_pc : Operator; // (next_pc): the address after it.

// (i32 x) is the low 32 bits of x, or gives that width to an x that has none.
foreach width = [1, 8, 16, 32, 64] in
  def "i" # width : Operator;

foreach width = [8, 16, 32, 64] in {
  def "load" # width : Operator;  // (load32 address)
  def "store" # width : Operator; // The statement (store32 address, value) stores the low bits.
}

// Statements. All of an instruction's statements read the state from before it.
def set : Operator;    // (set $rd, value), or (set Register, value)
def jump : Operator;   // (jump target)
def branch : Operator; // (branch bit, target)
def call : Operator;   // (call target), beside a `set` of the link register to (next_pc).
// In `Effects` only. Without `bytes`, it may reach any distance, and needs `HasSideEffects`.
def reads : Operator;  // (reads address, bytes)
def writes : Operator; // (writes address, bytes)

// What to say of names that are used and not defined. Each row has names, parted by spaces, and advice.
class Misnomers<list<list<string>> advice> {
  list<list<string>> Advice = advice;
}

def LLVMNames : Misnomers<[
  ["srl", "a logical shift to the right is `lshr`"],
  ["sra", "an arithmetic shift to the right is `ashr`"],
  ["rotl", "write `(rotr x, (neg amount))`"],
  ["fshl fshr", "shift `(concat high, low)`, and `extract` the result"],
  ["abs", "write `(smax x, (neg x))`"],
  ["abds", "write `(sub (smax x, y), (smin x, y))`"],
  ["abdu", "write `(sub (umax x, y), (umin x, y))`"],
  ["ineg", "write `neg`"],
  ["seteq setne", "write `eq` or `ne`, which give one bit; `zext` widens it"],
  ["setlt setle setgt setge", "write `slt`, `sle`, `sgt` or `sge`, which give one bit; `zext` widens it"],
  ["setult setule setugt setuge", "write `ult`, `ule`, `ugt` or `uge`, which give one bit; `zext` widens it"],
  ["setcc icmp", "write a comparison such as `eq`, `slt` or `ult`, which gives one bit"],
  ["selectcc", "write `(select (slt x, y), ifSo, ifNot)`, with any comparison"],
  ["trunc", "write `(i8 x)`, `(i16 x)`, `(i32 x)` or `(extract x, high, 0)`"],
  ["anyext", "write `zext` or `sext`"],
  ["sext_inreg", "write `(sext (i8 x))`, or the same with `i16` or `i32`"],
  ["ctlz_zero_undef cttz_zero_undef", "write `ctlz` or `cttz`"],
  ["uaddsat usubsat saddsat ssubsat", "widen with `zext` or `sext`, and clamp with `smin` and `smax`"],
  ["load", "write `load8`, `load16`, `load32` or `load64`"],
  ["zextloadi8 zextloadi16 zextloadi32 extloadi8 extloadi16 extloadi32",
   "write `(zext (load8 address))`, or the same with another width"],
  ["sextloadi8 sextloadi16 sextloadi32", "write `(sext (load8 address))`, or the same with another width"],
  ["store truncstorei8 truncstorei16 truncstorei32",
   "write `(store8 address, value)`, or the same with another width; the address comes first"],
  ["brcond", "write `(branch bit, target)`"],
  ["Pattern", "put what the instruction does in `Semantics`"],
  ["AsmString", "this field is called `Syntax`"],
  ["OutOperandList InOperandList", "these fields are called `Outs` and `Ins`"],
  ["Predicates", "list the features in `Requires`"],
  ["SchedRW", "this field is called `Sched`"],
  ["Constraints", "an operand that is read and written stands in both `Outs` and `Ins`"]
]>;

//===-- Instructions ------------------------------------------------------===//

class SchedReadWrite;
def NoOtherWrite : SchedReadWrite;

// A class of results for timing. A core that gives it no `WriteRes` times it as `Like`.
class SchedWrite<SchedReadWrite like = NoOtherWrite> : SchedReadWrite {
  SchedWrite Like = !if(!eq(like, NoOtherWrite), ?, !cast<SchedWrite>(like));
}

// A class of inputs for timing.
class SchedRead : SchedReadWrite;
def ReadDefault : SchedRead;

// Its operands are `Outs`, then the rest of `Ins`. A name in both is read and written.
//
// A record may add its bits: `bits<32> Inst`, or any other number of bytes, made of constants and of
// `bits` fields that are named after its operands. A label's field holds its distance.
class Instruction {
  // The mnemonic, then literal text and each operand as $name or ${name}. Spaces are optional in
  // the input. An operand that stands twice must be the same both times.
  string Syntax = ?;
  dag Outs = (outs);
  dag Ins = (ins);
  list<Register> Defs = [];             // Written, but not named in the syntax.
  list<Register> Uses = [];             // Read, but not named in the syntax.
  dag When = ?;                         // What its operands must meet together, as for an alias.

  // All that it does. Unset if that cannot be said; its results are then unknown functions of
  // its inputs, and `Effects` holds the statements that are known.
  list<dag> Semantics = ?;
  list<dag> Effects = [];
  // Without `Semantics`: what it does on a lone core with no interrupts. Only `tdopt run` reads this.
  list<dag> Simulated = ?;
  // Written with a value that no program may rely on: a pseudo-instruction's scratch register.
  // Names of `Outs`, or of registers in `Defs`.
  list<string> Scratch = [];

  // A `SchedWrite` for each of `Outs` and then `Defs`; the first also stands for those left out,
  // and gives the instruction its resources. Then a `SchedRead` for each register of `Ins` and
  // then `Uses`; those left out are `ReadDefault`. A store may have one more `SchedWrite`, first,
  // for the store itself.
  list<SchedReadWrite> Sched = [];
  list<Feature> Requires = [];

  int Size = ?;                         // In bytes; by default `Count` times `InstructionSize`.
  bit HasExactSize = true;              // Otherwise `Size` and `Count` are upper bounds.
  int LinkedSize = ?;                   // What a linker usually leaves of `Size`, if that is less.
  // What it leaves where there are short forms, and the destination is within `NearReach` bytes.
  int NearSize = ?;
  int NearReach = 0;
  // For a pseudo-instruction: the instructions that run before its last, each feeding the next.
  list<SchedWrite> Parts = [];
  int Count = !add(1, !size(Parts));    // Instructions that the assembler emits.

  bit HasSideEffects = false;           // Stays, in order with memory accesses and its like.
  bit IsOpaque = false;                 // May read and write every register and all memory.
  bit IsBreakpoint = false;             // Not opaque where a compiler wrote it, as a trap.
  bit IsFrozen = false;                 // Stays as it is, and nothing moves across it.
  bit Stops = false;                    // Control does not go on to the next instruction.
  bit HasFixedRegisters = false;        // Its registers may not be renamed one by one.
  bit HasDistinctOutputs = false;       // Each of `Outs` must differ from every other operand.
  bit NeedsAlignedBase = false;         // It may fault where narrower accesses to its bytes would not.
  bit IsPredicable = true;              // Under a `Predication`, it may be conditional.
  bit IsVirtual = false;                // Never read or written: the last passes replace it.
  // It gives the global pointer if it reads `CalleeAddress`, and otherwise a part of the distance
  // between the two. It must stand at the very start of its function.
  bit SetsUpGlobalPointer = false;
  // The bits of the `Flags` that it leaves as they are, and those that it does or may. It must not
  // use them in any other way.
  int KeptFlags = 0;
  int PassedFlags = KeptFlags;

  // How to write it for an assembler that lacks the mnemonic, in the form of `Syntax`. If set,
  // this is what tdopt writes, and both are read. Either this or `Inst` gives the other.
  string Encoding = ?;
  bit IsKnownToAssembler = false;       // Its mnemonic is written, though it has an `Inst`.
  bit IsSpecialCase = false;            // Its `Inst` is meant to lie within that of another.
}

// A way to write any instruction by its fields, which are `fields`. It has an `Inst` that is made of them.
class EncodingFormat<string syntax, dag fields> {
  string Syntax = syntax;
  dag Ins = fields;
  list<int> CustomOpcodes = [];         // Values of the first field that new instructions may take.
}

// Another way to write an instruction. `result` gives all of its operands, in order: a name, a
// register, a number (also for a `Keyword`), a string for `text`, an expression over names, or
// (following $reg, n) for the nth register after one in its class, wrapping round.
// Expressions here, in rules and in recipes work on 64-bit signed numbers.
class Alias<string syntax, dag result, bit isPreferred = false> {
  string Syntax = syntax;
  dag Result = result;
  // The kinds of names. One that is left out has the kind of the operand where it stands.
  dag Ins = (ins);
  dag When = ?;                         // Here a register is its place among the whole registers.
  bit IsPreferred = isPreferred;        // Printed where it fits. Its result holds no expression.
  bit IsSpecialCase = false;            // As for an instruction. An alias may have its own `Inst`.
}
def following : Operator;

// The assembler encodes the instruction in fewer bytes when the operands match: each is a register,
// a number, a narrower kind (`Kind:$name`), any value (`$name`), or a name again for the same value.
class ShortForm<dag pattern, int size, list<Feature> requires = []> {
  dag Pattern = pattern;
  int Size = size;
  list<Feature> Requires = requires;
  bit SpoilsFlags = false;              // Only as its `FlagForm`, or under a condition.
}

// Two ways to compute the same, of which the second also sets the `Flags`. Where those are dead,
// tdopt reads it as the first, and writes the shorter.
class FlagForm<dag plain, dag setting> {
  dag Plain = plain;
  dag Setting = setting;
}

// A branch that does what `test` and `branch` do, but leaves the `Flags` alone. Where those are dead,
// tdopt reads it as the two, and writes it if it reaches.
class FusedBranch<dag whole, dag test, dag branch> {
  dag Whole = whole;
  dag Test = test;
  dag Branch = branch;
}

// Instructions take a condition: one of the words of `conditions`, which goes after the mnemonic or
// before its first dot. `holds` is over the `Flags` and $cond, and `branches` has one for each value.
class Predication<Keyword conditions, dag holds, list<Instruction> branches> {
  Keyword Conditions = conditions;
  dag Holds = holds;
  list<Instruction> Branches = branches;
}

// An instruction over a condition, which must come before conditional instructions. `pattern` says for
// each of them whether it has that condition or the opposite one.
class PredicatePrefix<Instruction prefix, list<bit> pattern> {
  Instruction Prefix = prefix;
  list<bit> Pattern = pattern;
}

// The instruction after a branch, a jump or a call runs before control moves. The assembler hides
// that after the directive `hide`, as it does at first, and shows it after `show`.
class DelaySlots<string show, string hide> {
  string Show = show;
  string Hide = hide;
  list<string> Companions = [];         // Directives that go with those two, and only ask for warnings.
  // The assembler may expand a direct call to code that uses these, so its slot must not.
  list<Register> CallRegisters = [];
  list<string> WidenCalls = [];         // After one of these mnemonics, that code has its own slot.
}

// `DIRECTIVE label, WORD, symbol` says where the jump or call through a register at the label goes.
class CallHint<string directive, string word, list<Instruction> transfers> {
  string DirectiveName = directive;
  string Word = word;
  list<Instruction> Transfers = transfers;
}

// `load` reads a literal, at a label in the code. tdopt reads it as `constant`, which has the value
// in place of the label, and puts each function's literals within reach again.
class LiteralLoad<Instruction load, Instruction constant> {
  Instruction Load = load;
  Instruction Constant = constant;
  Instruction TakeAddress = ?;  // Puts such a label in a register. Its data, of any length, joins a pool.
  Instruction LoadPair = ?;     // After that, loads the register and another from there.
}

// A jump over an index, by the table that follows it. An entry is a distance from the table's start, in
// units of `scale` bytes. tdopt writes the first that reaches.
class InlineTable<Instruction jump, string directive, int scale> {
  Instruction Jump = jump;
  string EntryDirective = directive;
  int Scale = scale;
  int Origin = 0;             // Entries count from so many bytes past the start.
  bit IsSigned = false;       // They may lead backward.
  // The text of a virtual `Jump`: instructions of one size, in which `$index` is its operand.
  list<string> Lines = [];
  // Another text, which is only read. It names the `$table`, which may lie further on, and spoils `$scratch` too.
  list<string> OtherLines = [];
  bit CallsLibrary = false;   // It is written only in a file that has such a table already.
  // What the passes see in place of a `Jump` that spoils registers.
  Instruction Plain = jump;
}

// Compilers use `call` for a jump that is too far within a function. It is read as `jump`, which is
// virtual, has the same syntax, and spoils the return address.
class FarJump<Instruction call, Instruction jump> {
  Instruction Call = call;
  Instruction Jump = jump;
}

// The same with whole addresses. `takeAddress` comes just before, and gives `jump` its first operand.
class AddressTable<Instruction takeAddress, Instruction jump> {
  Instruction TakeAddress = takeAddress;
  Instruction Jump = jump;
}

// An instruction that stands for several: one with a list of registers, one that moves the stack
// pointer without naming it, or the call of a library routine that does as much. `steps` are over its
// operands, and run in order. Its own `Semantics` are empty, and its `Scratch` says what else it spoils.
// tdopt reads it as its steps, and builds frames of those that push a list and those that pop it.
class Compound<Instruction whole, list<dag> steps> {
  Instruction Whole = whole;
  list<dag> Steps = steps;
  // For a routine: the jumps that it takes besides its steps. It is known only in a file that states
  // the convention's `StackAlignment`, and is used only in one that calls such a routine already.
  int RoutineJumps = 0;
}

// An instruction that moves each register of a `ListOfRegisters`, the first at the lowest address. Its
// base is its register operand, or else the stack pointer. It is read as a `Compound` is.
class ListTransfer<Instruction whole, dag access> {
  Instruction Whole = whole;
  dag Access = access;                  // Over $value, $base and $offset.
  bit Descends = false;                 // The list ends at the base. Otherwise it starts there.
  dag Step = ?;                         // Over $base and $amount, if the base moves past the list.
  dag Return = ?;                       // If set, it loads the return address last, and then does this.
}

// With the same operands, each is taken exactly when the other is not.
class OppositeBranches<Instruction first, Instruction second> {
  Instruction First = first;
  Instruction Second = second;
}

// From one of `First` to the end of the block that holds the next of `Last`, nothing changes.
class FrozenSequence<list<Instruction> first, list<Instruction> last> {
  list<Instruction> First = first;
  list<Instruction> Last = last;
}

// Some processors get one of `second` wrong when it directly follows a load or a store. tdopt puts a
// `Nop` between them, unless the input or the compiler shows that the program need not care.
class Erratum<list<string> switches, list<Instruction> second> {
  list<string> Switches = switches;     // Words of a compiler's plan that ask for the workaround.
  list<Instruction> Second = second;
}

// A loop that goes round with no branch. `setup` stands just before the body, and takes a register
// with the count and a number: the body's length in instructions, plus one. `end` is never written:
// it has a `Count` of 0, and its semantics say what the core does after the body. tdopt uses the first
// for innermost loops, and the second for the loops around those.
class HardwareLoop<Instruction setup, Instruction end> {
  Instruction Setup = setup;
  Instruction End = end;
  int FewestInstructions = 1;           // A shorter body is padded with `Nop`.
  list<string> Before = [];             // Directives to write before `setup`, and after the body.
  list<string> After = [];
}

// A way to put `$value` in `$rd`, which has the class `destination`. It is used for a value if its
// operands are in range and running it gives that value. Earlier recipes win ties.
class ConstantRecipe<RegisterClass destination, list<dag> steps> {
  RegisterClass Destination = destination;
  list<dag> Steps = steps;
  // The pseudo-instruction (register, value) that the assembler expands by the first of its
  // recipes that fits. tdopt reads it as those steps, and prints them as it.
  Instruction Pseudo = ?;
}

//===-- Rules -------------------------------------------------------------===//

// Replaces the instruction at the root of `from`, where that makes the code cheaper.
// In `from` and `to` an instruction takes its `Ins` only; the root's destination carries over.
// An argument of `from` is a name, a number, a register, (constant $c) for a register that is
// known to hold a number, or the instruction that computes it, which may be named: (OP ...):$x.
// `to` is one instruction, (copy $x), (constant expression), or (nothing) for a branch never taken.
class Rewrite<dag from, dag to, dag when = (omitted)> {
  dag From = from;
  dag To = to;
  dag When = !if(!eq(!repr(when), "(omitted)"), ?, when);
}
def constant : Operator;
def copy : Operator;
def nothing : Operator;

//===-- The assembler and the ABI -----------------------------------------===//

// A directive that only this instruction set's assemblers have. `text` is matched against the start
// of the statement, with spaces optional.
class Directive<string text> {
  string Text = text;
}
class HarmlessDirective<string text> : Directive<text>;     // Emits nothing; code may cross it.
class ModeDirective<string text> : Directive<text>;         // Emits nothing; code stays on its side.
class PositionDependentDirective<string text> : ModeDirective<text>;
class ArchitectureDirective<string text> : Directive<text>; // An architecture string follows.
class StackAlignmentDirective<string text> : Directive<text>; // A number of bytes follows.
class OwnConventionDirective<string text> : Directive<text>;  // The function named has its own.
class PushOptionsDirective<string text> : Directive<text>;
class PopOptionsDirective<string text> : Directive<text>;
class OpaqueCallDirective<string text> : Directive<text>;   // The next call has its own convention.
class InstructionDirective<string text> : Directive<text>;  // Emits one unknown instruction.
// `name TEXT register` gives a register another name, and `TEXT name` takes it away.
class NameRegisterDirective<string text> : Directive<text>;
class UnnameRegisterDirective<string text> : Directive<text>;
class DataDirective<string text, int size> : Directive<text> {
  int Size = size;
}
class OffsetDirective<string text, int size> : DataDirective<text, size>; // From the global pointer.
class SectionDirective<string text, string section> : Directive<text> {
  string Section = section;
}
// Sets one of up to 8 aspects of the assembler's language. Code is left alone while any of them is
// not as the description has it. One that `IsRequired` is not so at first.
class DialectDirective<string text, int aspect, bit isDescribed> : Directive<text> {
  int Aspect = aspect;
  bit IsDescribed = isDescribed;
  bit IsRequired = false;
}
// The register is reserved, unless one of these that `lends` it is in force at a function's start.
class LendingDirective<string text, Register register, bit lends> : Directive<text> {
  Register Lent = register;
  bit Lends = lends;
}
// These go with their function: before or in it, and at its end.
class FunctionDirective<string text> : Directive<text>;
class FunctionEndDirective<string text> : Directive<text>;
class HandlerDirective<string text> : Directive<text>;      // The function has an exception table.
class HandlerDataDirective<string text> : Directive<text>;  // That follows, up to the function's end.
// Notes describe a function's frame once, wherever they stand. tdopt writes them anew with the frame.
class FrameNotesDirective<string text> : Directive<text>;   // The function has them, even if none.
class FixedFrameNote<string text> : Directive<text>;        // The frame must stay.
// These two describe a frame from the top down: a number of bytes, or a list of saves in braces.
class PaddingNote<string text> : Directive<text>;
class SavesNote<string text, ListOfRegisters registers> : Directive<text> {
  ListOfRegisters Saved = registers;
}
class FrameSizeNote<string text> : Directive<text>;         // Stack pointer, size, return address.
// A bit for each member that is saved, and the offset of the last from the top of the frame.
class MaskNote<string text, RegisterClass registers> : Directive<text> {
  RegisterClass Masked = registers;
}
class FeatureDirective<string text, Feature feature, bit enables> : Directive<text> {
  Feature Switches = feature;
  bit Enables = enables;
}

// Registers that the allocator may exchange, and the instructions that it needs for them.
class RegisterBank<RegisterClass registers> {
  RegisterClass Registers = registers;  // Whole registers, in the order of preference.
  dag Copy = ?;                         // Over $to and $from.
  dag AddImmediate = ?;                 // Over $to, $from and $amount; also for the stack pointer.
  dag SubtractImmediate = ?;            // The same, if `AddImmediate` takes no negative amount.
  dag Spill = ?;                        // Over $value, $base and $offset.
  dag Reload = ?;                       // The same.
  list<Register> Unallocated = [];      // Members that too few instructions take to be handed out.
}

// Conventions that -mabi chooses, in which a call does not preserve these registers.
class ConventionVariant<list<string> names, list<Register> unpreserved> {
  list<string> Names = names;
  list<Register> Unpreserved = unpreserved;
  int StackAlignment = ?;               // If set, a file that states this alignment follows it.
}

class CallingConvention {
  list<Register> Arguments = [];        // All that a callee may read, besides those below.
  list<Register> Results = [];
  list<Register> Preserved = [];        // For a view, only its bits are preserved.
  list<Register> Reserved = [];         // Always live, and never allocated.
  list<Register> VeneerClobbers = [];   // The linker may put code that writes these on any call.
  list<Register> ExceptionValues = [];  // Set by the unwinder at a landing pad.
  // A jump or call through one of these may land where one through another register may not.
  list<Register> GuardedJumps = [];
  Register StackPointer = ?;
  Register FramePointer = ?;
  Register ReturnAddress = ?;
  int StackAlignment = 16;
  int CalleeArea = 0;                   // So many bytes above the stack pointer belong to any callee.
  // It leads to the linker's table. Unless it is reserved, calls change it, and callers reload it.
  Register GlobalPointer = ?;
  Register CalleeAddress = ?;           // A callee may find its own address here.
  // gcc may call a function of the file through a register, and still count on the registers that it spares.
  // Clear this only if gcc always names the callees that it knows.
  bit CallsKnownByRegister = true;
  // Compilers make room by adding unpreserved registers to the list that saves the return address.
  // This is over $value, and is what popping one of them does.
  dag PaddingOfLists = ?;
  list<string> OpaqueCallees = [];      // Prefixes of routines that have their own conventions.
  list<ConventionVariant> Variants = [];
}

// A function signs its return address before it makes a frame, and authenticates it once that is gone.
class ReturnAddressSigning<Instruction sign, Instruction authenticate> {
  Instruction Sign = sign;
  Instruction Authenticate = authenticate;
  list<string> Directives = [];         // Each tells unwinders of either; tdopt writes the first.
  Instruction LandingPad = ?;           // The one that `sign` also serves as.
}

// A jump or a call through a register may have to land on one of these, which do nothing else.
class LandingPads<list<Instruction> members> {
  list<Instruction> Members = members;
}

// How `tdopt run` serves a program's Linux system calls.
class SystemCall<Instruction instruction> {
  Instruction Trap = instruction;
  Register Number = ?;
  list<Register> Arguments = [];
  Register Result = ?;
  int Write = ?;
  list<int> Exit = [];
  list<int> WriteVector = [];
  list<int> Read = [];
  list<int> Break = [];                 // Moves the end of the heap.
  list<int> Map = [];                   // Gives memory, but never a file.
  list<int> Unmap = [];
  list<int> Clock = [];                 // Stores seconds and nanoseconds, in 64 bits each.
  list<int> Ignored = [];               // These succeed, and do nothing.
  list<int> Refused = [];               // These fail, and the program goes on.
}

// How a program asks a debugger for input and output, by the semihosting protocol.
class SemihostingCall<Instruction instruction> {
  Instruction Trap = instruction;
  dag Before = ?;                       // The instructions beside it that tell it from a breakpoint.
  dag After = ?;
  Register Number = ?;
  Register Argument = ?;
  Register Result = ?;
}

// How `tdopt run` serves an instruction over a result, a control register's number and a source. The
// result gets the register, and the register gets `value`, which is over $old and $source.
class ControlAccess<Instruction access, dag value> {
  Instruction Access = access;
  dag Value = value;
}

// A control register that counts cycles or instructions, and holds the count from bit `shift` up.
class ControlCounter<int number, bit countsCycles, int shift = 0> {
  int Number = number;
  bit CountsCycles = countsCycles;
  int Shift = shift;
}

// A way to run a routine of the same section, that changes no register but `Link`.
class Linkage<Register link, dag call, dag back> {
  Register Link = link;
  dag Call = call;                      // Over $target.
  dag Return = back;
  dag FarCall = ?;                      // Like `Call`, to any section. It may spoil scratch registers.
}

class InstructionSet<string name> {
  string Name = name;
  int AddressWidth = ?;
  bit IsBigEndian = false;
  int InstructionSize = 4;
  list<string> Comments = ["#"];        // Each starts a comment that runs to the end of the line.
  string ImmediatePrefix = "";          // Optional in the input, and printed before numbers.
  string RegisterPrefix = "";           // Starts the name of each register, and of no symbol.
  list<string> LocalPrefixes = [".L"];  // Of the labels that the assembler keeps to itself.
  list<string> OptionalSuffixes = [];   // A mnemonic may end in one. It only chooses an encoding.
  string ProgramCounter = "";           // Its name. An unknown instruction with it may jump.
  Register Flags = ?;                   // For `Predication`, `FlagForm` and `FusedBranch`.
  int CodeAddressTag = 0;               // Bits that may be set in the address of code, and do not count.
  bit CpuIsArchitecture = false;        // clang's processor must be one of `ArchitecturePrefixes`.
  string LastCompilerPass = "";         // clang's, if it numbers blocks anew after its usual dump.
  bit CompilerOutlines = true;          // clang has a machine outliner for it, after which it dumps its module.
  bit HidesAssembly = false;            // gcc marks `asm` only by line markers, and only in functions.
  // An architecture string starts with one of these. One-letter features may follow at once, and
  // longer ones after `_` or `+`; version numbers are skipped.
  list<string> ArchitecturePrefixes = [];
  int ElfMachine = ?;                   // Its number in the header of an ELF file.
  list<string> Triples = [];            // Prefixes of the compiler triples that it serves.
  list<string> LinkerSymbols = [];      // The linker defines these; `tdopt run` points them at the data.
  // In the next four lists, a `*` stands for any text.
  // Mnemonics that are not described, but show that a file is for this instruction set.
  list<string> OwnMnemonics = [];
  list<string> LoopMnemonics = [];      // Not described, and may make the code after them repeat.
  list<string> HarmlessOptions = [];    // A compiler's `-m` options that promise nothing unseen.
  list<string> HarmlessFeatures = [];   // The same for clang's features, beside each `Feature`.
  dag Nop = ?;
  dag Jump = ?;                         // Over $target, within a function.
  dag TailCall = ?;                     // Over $target, to any function.
  dag Call = ?;                         // The same, but it comes back.
  list<Linkage> Linkages = [];          // For code that `-Os` cuts out into routines; the best first.
  // Between these directives, the assembler uses no `ShortForm`.
  list<string> BeforeLongForm = [];
  list<string> AfterLongForm = [];
  // A directive, or a word of a compiler's plan, under which a linker shortens and deletes nothing.
  list<string> NoRelaxation = [];
  // Words of a compiler's plan under which no access may be misaligned, even if the core allows it.
  list<string> StrictAlignment = [];
}

//===-- Timing ------------------------------------------------------------===//

class ProcResourceKind;

class ProcResource<int units> : ProcResourceKind {
  int NumUnits = units;
}

// Any one unit of its members; the first that is free.
class ProcResGroup<list<ProcResource> members> : ProcResourceKind {
  list<ProcResource> Resources = members;
}

class WriteRes<SchedWrite write, list<ProcResourceKind> resources> {
  SchedWrite WriteType = write;
  list<ProcResourceKind> ProcResources = resources;
  list<int> ReleaseAtCycles = [];       // How long each resource is held; by default one cycle.
  int Latency = 1;                      // Cycles from its issue to that of a reader.
  int NumMicroOps = 1;                  // Issue slots that it takes.
  int Stall = 0;                        // Cycles after its own in which nothing issues.
  // The same over the inputs $first and $second: for `tdopt run`, and wherever those it reads are numbers.
  dag ActualStall = ?;
  bit BeginGroup = false;               // Issues first in its cycle.
  bit EndGroup = false;                 // Issues last in its cycle.
  bit RetireOOO = false;                // Exempt from the core's `CompletesInOrder`.
  bit DependsOnData = false;            // Its time varies with its operands.
  // Cycles lost after a branch, jump or call. The backward ones describe static prediction.
  int TakenPenalty = 0;
  int NotTakenPenalty = 0;
  int BackwardTakenPenalty = TakenPenalty;
  int BackwardNotTakenPenalty = NotTakenPenalty;
}

// Such an input is needed this many cycles late, or early if negative, when one of `writes`
// produces it, or anything does if that is empty.
class ReadAdvance<SchedRead read, int cycles, list<SchedWrite> writes = []> {
  SchedRead ReadType = read;
  int Cycles = cycles;
  list<SchedWrite> ValidWrites = writes;
}

// What happens when a register is written while an earlier result for it is still on its way.
class OverwritePolicy;
def OverwriteIsFree : OverwritePolicy;
def OverwriteWaits : OverwritePolicy;   // The second writer waits for the first result.
def ReaderWaitsForBoth : OverwritePolicy;

// An in-order pipeline. The target's name is that of the file.
class Core<string summary> {
  string Summary = summary;
  list<Feature> Features = [];          // tdopt may emit these, and those that the input names.
  list<string> CompilerNames = [];      // What -mcpu and -mtune call it.
  bit IsDefault = false;                // Chosen when no target is named.
  int IssueWidth = 1;
  bit CompletesInOrder = false;         // An instruction waits so as not to finish before an older one.
  OverwritePolicy Overwrite = OverwriteIsFree;
  // Without interlocks the code must wait by itself: tdopt pads with `Nop`, and ends each cycle's
  // bundle with this comment.
  bit HasInterlocks = true;
  string BundleEnd = "end of bundle";
  // A load of bytes that a store wrote at most `StoreToLoadWindow` cycles before loses this many.
  int StoreToLoadPenalty = 0;
  int StoreToLoadWindow = 0;
  // Code is fetched in aligned words of `FetchBytes`. A jump to an instruction that lies in two of
  // them loses this many cycles more.
  int FetchBytes = 4;
  int StraddlePenalty = 0;
  // A load or store that crosses a word's end loses this many cycles. Unset if a misaligned one may trap.
  int MisalignedPenalty = ?;
  int InstructionCacheBytes = 0;        // 0 for none.
  int InstructionCacheLineBytes = 32;
  int InstructionCacheMissPenalty = 0;  // In cycles.
  int InstructionCacheWays = 1;
  int DataCacheBytes = 0;               // 0 for none.
  int DataCacheLineBytes = 32;
  int DataCacheMissPenalty = 0;
  int DataCacheWays = 1;
  bit DataCacheAllocatesOnStore = false; // A store that misses fetches its line, as a load does.
}

#endif // TDOPT_TARGET_TD
