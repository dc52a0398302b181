// Prologues and epilogues in one line: the routines of -msave-restore, and the Zcmp extension.

def ExtZcmp : StandardExtension<"zcmp", [ExtZca]>;

defvar WordBytes = !div(XLEN, 8);
defvar StoreWord = !cast<Instruction>(!if(IsRV64, "SD", "SW"));
defvar LoadWord = !cast<Instruction>(!if(IsRV64, "LD", "LW"));
defvar ListOrder = IntegerRegisters<!listconcat([1, 8, 9], !range(18, 28))>.List; // ra, s0 to s11.

// Registers in the top words of a frame of `bytes`, from the highest address down.
class StackList<list<Register> members, dag bytes> {
  list<int> Places = !range(!size(members));
  list<dag> Push = !listconcat(
      [(ADDI X2, X2, (neg bytes))],
      !foreach(n, Places, (StoreWord members[n], X2, (sub bytes, !mul(!add(n, 1), WordBytes)))));
  list<dag> Pop = !listconcat(
      !foreach(n, Places, (LoadWord members[n], X2, (sub bytes, !mul(!add(n, 1), WordBytes)))),
      [(ADDI X2, X2, bytes)]);
}

class Whole<string syntax, dag inputs = (ins)> : Instruction {
  let Syntax = syntax;
  let Ins = inputs;
  let Semantics = [];
  let Sched = [WriteALU];
}

//===-- The routines of libgcc and compiler-rt ----------------------------===//

// Each fills its frame, and so may save more registers than its name says. Those of ilp32e differ
// between releases, and stay `OpaqueCallees`.
foreach count = !range(13) in {
  defvar bytes = !and(!add(!mul(!add(count, 1), WordBytes), 15), -16);
  defvar filled = !div(bytes, WordBytes);
  defvar members = ListOrder[!range(!if(!gt(filled, 13), 13, filled))];
  defvar frame = StackList<members, (i64 bytes)>;
  let Count = 2, LinkedSize = 4 in {
    let Defs = [X5, X6], Scratch = ["X5", "X6"] in
      def SAVE_#count : Whole<"call t0, __riscv_save_" # count>;
    let Defs = [X6], Scratch = ["X6"] in
      def RESTORE_#count : Whole<"tail __riscv_restore_" # count>;
  }
  // All but the smallest share their end, and adjust the stack pointer twice.
  let RoutineJumps = !if(!eq(bytes, 16), 2, 4) in
    def : Compound<!cast<Instruction>("SAVE_" # count), frame.Push>;
  let RoutineJumps = 1 in
    def : Compound<!cast<Instruction>("RESTORE_" # count), !listconcat(frame.Pop, [(JR X1)])>;
}

//===-- Zcmp --------------------------------------------------------------===//

// They take the place of the compressed store of a double.
class ZcmpBits : CBits<2, 5>, Ratified { bit IsSpecialCase = true; }

class ZcmpListBits<bits<2> selector, bits<4> registers> : ZcmpBits {
  bits<6> amount;
  let middle = {0b11, selector, 0, registers, amount{5...4}};
}
class ZcmpMoveBits<bits<2> selector> : ZcmpBits {
  bits<3> first; bits<3> second;
  let middle = {0b011, first, selector, second};
}

// No list ends with s10.
foreach count = !listconcat(!range(11), [12]) in {
  defvar text = !cond(!eq(count, 0): "{ra}", !eq(count, 1): "{ra, s0}",
                      true: "{ra, s0-s" # !sub(count, 1) # "}");
  defvar members = ListOrder[!range(count, -1, -1)];
  defvar least = !and(!add(!mul(!add(count, 1), WordBytes), 15), -16);
  let Step = 16 in {
    def PushAmount#count : Immediate<!sub(-48, least), !sub(0, least)> {
      let Bias = Max;
      let IsNegated = true;
    }
    def PopAmount#count : Immediate<least, !add(least, 48)> { let Bias = Min; }
  }
  defvar pop = StackList<members, (i64 $amount)>.Pop;
  foreach form = ["push", "pop", "popret", "popretz"] in {
    defvar amount = !cast<Immediate>(!if(!eq(form, "push"), "Push", "Pop") # "Amount" # count);
    defvar name = "CM_" # !toupper(form) # count;
    defvar selector = !cond(!eq(form, "push"): 0, !eq(form, "pop"): 1, !eq(form, "popret"): 3, true: 2);
    let Size = 2, Requires = [ExtZcmp] in
      def name : Whole<"cm." # form # " " # text # ", $amount", (ins amount:$amount)>,
                 ZcmpListBits<selector, !if(!eq(count, 12), 15, !add(count, 4))>;
    def : Compound<!cast<Instruction>(name), !cond(
        !eq(form, "push"): StackList<members, (neg $amount)>.Push,
        !eq(form, "pop"): pop,
        !eq(form, "popret"): !listconcat(pop, [(JR X1)]),
        true: !listconcat([(ADDI X10, X0, 0)], pop, [(JR X1)]))>;
  }
}

def LowSavedGPR : RegisterClass<IntegerRegisters<!listconcat([8, 9], !range(18, 24))>.List>;

let Size = 2, Requires = [ExtZcmp] in {
  def CM_MVA01S : Whole<"cm.mva01s $first, $second", (ins LowSavedGPR:$first, LowSavedGPR:$second)>,
                  ZcmpMoveBits<3>;
  def CM_MVSA01 : Whole<"cm.mvsa01 $first, $second", (ins LowSavedGPR:$first, LowSavedGPR:$second)>,
                  ZcmpMoveBits<1>;
}
def : Compound<CM_MVA01S, [(ADDI X10, $first, 0), (ADDI X11, $second, 0)]>;
def : Compound<CM_MVSA01, [(ADDI $first, X10, 0), (ADDI $second, X11, 0)]>;
