// The smallest instruction set that has a rule.
include "Target.td"

def A : Register<"a", 16>;
def B : Register<"b", 16>;
def Word : RegisterClass<[A, B]>;
def Small : Signed<8>;
def Label : Address;
def WriteAny : SchedWrite;

let Sched = [WriteAny] in {
  def BUMP : Instruction {
    let Syntax = "bump $d, $a, $n";
    let Outs = (outs Word:$d);
    let Ins = (ins Word:$a, Small:$n);
    let Semantics = [(set $d, (add $a, $n))];
  }
  def GO : Instruction {
    let Syntax = "go $to";
    let Ins = (ins Label:$to);
    let Semantics = [(jump $to)];
  }
}

def BumpTwice : Rewrite<(BUMP (BUMP $x, $a), $b), (BUMP $x, (add $a, $b))>;

def : CallingConvention {
  let StackPointer = A;
  let ReturnAddress = B;
}

def : InstructionSet<"tiny"> {
  let AddressWidth = 16;
  let Nop = (BUMP A, A, 0);
  let Jump = (GO $target);
}
