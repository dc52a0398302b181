// An invented processor for tests, of 32 bits unless WIDE is defined.
include "Target.td"

#ifdef WIDE
defvar Bits = 64;
#else
defvar Bits = 32;
#endif

def Nil : Register<"nil", Bits> { let Constant = 0; }
foreach n = 1...3 in {
  def R#n : Register<"r" # n, Bits>;
  def H#n : Register<"h" # n, 16> { let Within = !cast<Register>("R" # n); }
}
def Carry : Register<"carry", 1>;

def Word : RegisterClass<[R1, R2, R3, Nil]>;
def Half : RegisterClass<[H1, H2, H3]>;
def Small : Signed<12>;
def Upper : Unsigned<20>;
def Any : Signed<32> { let WrapsAt = !if(!eq(Bits, 32), 32, 0); }
def Label : Address<4096>;

def WriteSimple : SchedWrite;
def WriteProduct : SchedWrite<WriteSimple>;
def WriteMemory : SchedWrite;
def ReadStored : SchedRead;

class Op<string syntax, dag results, dag inputs, list<dag> semantics> : Instruction {
  let Syntax = syntax;
  let Outs = results;
  let Ins = inputs;
  let Semantics = semantics;
  let Sched = [WriteSimple];
}
class Value<string syntax, dag inputs, dag value>
    : Op<syntax, (outs Word:$d), inputs, [(set $d, value)]>;
class Binary<string name, Operator op>
    : Value<name # " $d, $a, $b", (ins Word:$a, Word:$b), (op $a, $b)>;
class Test<string name, Operator op>
    : Op<name # " $a, $b, $to", (outs), (ins Word:$a, Word:$b, Label:$to), [(branch (op $a, $b), $to)]>;

def PLUS : Binary<"plus", add>;
def MINUS : Binary<"minus", sub>;
let Sched = [WriteProduct] in
def TIMES : Binary<"times", mul>;
def BUMP : Value<"bump $d, $a, $n", (ins Word:$a, Small:$n), (add $a, $n)>;
def LEFT : Value<"left $d, $a, $n", (ins Word:$a, Unsigned<5>:$n), (shl $a, $n)>;
def HIGH : Value<"high $d, $n", (ins Upper:$n), (sext (i32 (shl $n, 12)))>;
def PUT : Value<"put $d, $n", (ins Any:$n), (sext (i32 $n))>;
let Sched = [WriteMemory] in
def FETCH : Value<"fetch $d, [$a + $n]", (ins Word:$a, Small:$n), (zext (load16 (add $a, $n)))>;
let Sched = [WriteMemory, ReadStored] in
def KEEP : Op<"keep $v, [$a + $n]", (outs), (ins Word:$v, Word:$a, Small:$n),
              [(store16 (add $a, $n), $v)]>;
def SAME : Test<"if.same", eq>;
def OTHER : Test<"if.other", ne>;
def GO : Op<"go $to", (outs), (ins Label:$to), [(jump $to)]>;

def : OppositeBranches<SAME, OTHER>;
def : Alias<"move $d, $a", (BUMP $d, $a, 0), true>;

def MergeHighBump : Rewrite<(BUMP (HIGH $high), $low), (PUT (add (shl $high, 12), $low))>;

def : CallingConvention {
  let Preserved = [H2];
  let StackPointer = R3;
  let ReturnAddress = R1;
}

def : InstructionSet<"toy"> {
  let AddressWidth = Bits;
  let Nop = (BUMP Nil, Nil, 0);
  let Jump = (GO $target);
}

def Unit : ProcResource<1>;
def : WriteRes<WriteSimple, [Unit]>;
def : WriteRes<WriteMemory, [Unit]> { let Latency = 2; }
def : ReadAdvance<ReadStored, 1, [WriteSimple]>;
def : Core<"A core for tests">;
