// The scalar CORE-V extensions of the CV32E40P. The encodings and the semantics are tested on its
// Verilog.

def ExtXcvalu : Feature<"xcvalu">;
def ExtXcvbi : Feature<"xcvbi">;
def ExtXcvbitmanip : Feature<"xcvbitmanip">;
def ExtXcvmac : Feature<"xcvmac">;
def ExtXcvmem : Feature<"xcvmem">;

// Most share an opcode and a funct3, and differ in funct7.
class Funct7<int funct7, string registers = "$rd, $rs1, $rs2"> {
  string Text = ".insn r 0x2b, 3, " # funct7 # ", " # registers;
}

class PulpUnary<string name, int funct7, dag value> : Unary<"cv." # name, value> {
  let Encoding = Funct7<funct7, "$rd, $rs1, zero">.Text;
}

class PulpBinary<string name, int funct7, dag value> : Binary<"cv." # name, value> {
  let Encoding = Funct7<funct7>.Text;
}

// The destination is an input too.
class Updating<string name, int funct7, dag value, SchedWrite write = WriteALU>
    : PulpBinary<name, funct7, value> {
  let Ins = (ins GPR:$rd, GPR:$rs1, GPR:$rs2);
  let Sched = [write];
}

//===-- Loads and stores --------------------------------------------------===//

// Each comes in three forms: two that step the base after the access, by a number or by a register,
// and one that adds a register to the base for the access alone.
class PulpAccess<string syntax, string encoding, dag outputs, dag inputs, list<dag> semantics,
                 list<SchedReadWrite> sched> : Instruction {
  let Syntax = "cv." # syntax;
  let Encoding = encoding;
  let Outs = outputs;
  let Ins = inputs;
  let Semantics = semantics;
  let Sched = sched;
  let Requires = [ExtXcvmem];
}

// The result of such a store is the new base.
def WriteSteppingStore : SchedWrite<WriteALU>;

defvar StepBase = (set $rs1, (add $rs1, $step));

multiclass PulpLoad<string name, int funct3, int funct7, int width, Operator extend> {
  defvar syntax = name # " $rd, ($rs1), $step";
  defvar outputs = (outs GPR:$rd, NonZeroGPR:$rs1);
  // With one register for both results, the loaded value wins.
  defvar semantics = [StepBase, (set $rd, Loaded<width, extend, (i32 $rs1)>.Value)];
  let HasDistinctOutputs = true in {
    def _POST : PulpAccess<syntax, ".insn i 0x0b, " # funct3 # ", $rd, $rs1, $step", outputs,
                           (ins NonZeroGPR:$rs1, Signed12:$step), semantics,
                           [WriteLoad, WriteALU, ReadAddress]>;
    def _POST_REGISTER : PulpAccess<syntax, Funct7<funct7, "$rd, $rs1, $step">.Text, outputs,
                                    (ins NonZeroGPR:$rs1, GPR:$step), semantics,
                                    [WriteLoad, WriteALU, ReadAddress, ReadAddress]>;
  }
  def _INDEXED : PulpAccess<name # " $rd, ${offset}($rs1)",
                            Funct7<!add(funct7, 4), "$rd, $rs1, $offset">.Text,
                            (outs GPR:$rd), (ins GPR:$rs1, GPR:$offset),
                            [(set $rd, Loaded<width, extend, BaseAndOffset>.Value)],
                            [WriteLoad, ReadAddress, ReadAddress]>;
}

multiclass PulpStore<string name, int size, Operator store> {
  defvar syntax = name # " $rs2, ($rs1), $step";
  defvar semantics = [(store $rs1, $rs2), StepBase];
  def _POST : PulpAccess<syntax, ".insn s 0x2b, " # size # ", $rs2, ${step}($rs1)",
                         (outs NonZeroGPR:$rs1), (ins GPR:$rs2, NonZeroGPR:$rs1, Signed12:$step),
                         semantics, [WriteSteppingStore, ReadStoreData, ReadAddress]>;
  def _POST_REGISTER : PulpAccess<syntax, Funct7<!add(16, size), "$step, $rs1, $rs2">.Text,
                                  (outs NonZeroGPR:$rs1),
                                  (ins GPR:$rs2, NonZeroGPR:$rs1, GPR:$step), semantics,
                                  [WriteSteppingStore, ReadStoreData, ReadAddress, ReadAddress]>;
  def _INDEXED : PulpAccess<name # " $rs2, ${offset}($rs1)",
                            Funct7<!add(20, size), "$offset, $rs1, $rs2">.Text,
                            (outs), (ins GPR:$rs2, GPR:$rs1, GPR:$offset),
                            [(store BaseAndOffset, $rs2)],
                            [WriteStore, ReadStoreData, ReadAddress, ReadAddress]>;
}

defm CV_LB : PulpLoad<"lb", 0, 0, 8, sext>;
defm CV_LH : PulpLoad<"lh", 1, 1, 16, sext>;
defm CV_LW : PulpLoad<"lw", 2, 2, 32, sext>;
defm CV_LBU : PulpLoad<"lbu", 4, 8, 8, zext>;
defm CV_LHU : PulpLoad<"lhu", 5, 9, 16, zext>;

defm CV_SB : PulpStore<"sb", 0, store8>;
defm CV_SH : PulpStore<"sh", 1, store16>;
defm CV_SW : PulpStore<"sw", 2, store32>;

//===-- Arithmetic --------------------------------------------------------===//

// `value` shifted right by `amount`; when it rounds, half of the last place is added first.
class Normalized<dag value, dag amount, bit isUnsigned, bit rounds> {
  defvar shift = !if(isUnsigned, lshr, ashr);
  dag Value = (shift !if(rounds, (add value, (lshr (shl 1, amount), 1)), value), amount);
}

// The top two bits of funct7 choose a variant, and the other five hold the shift.
class Normalizing<string name, int funct3, int variant, dag value, bit isUnsigned, bit rounds>
    : Binary<name, Normalized<value, (i32 $shift), isUnsigned, rounds>.Value> {
  let Syntax = "cv." # name # !if(rounds, "rn", "n") # " $rd, $rs1, $rs2, $shift";
  let Encoding = ".insn r 0x5b, " # funct3 # ", " # !mul(variant, 32) # "+($shift), $rd, $rs1, $rs2";
  let Ins = (ins GPR:$rs1, GPR:$rs2, Unsigned5:$shift);
}

// The largest signed number of `$bits` bits.
defvar Largest = (lshr (sub (shl 1, $bits), 1), 1);
defvar Limit = (and $rs2, 0x7fffffff);

class Clip<string name, int funct7, dag value> : Unary<name, value> {
  let Syntax = "cv." # name # " $rd, $rs1, $bits";
  let Encoding = ".insn i 0x2b, 3, $rd, $rs1, " # !mul(funct7, 32) # "+($bits)";
  let Ins = (ins GPR:$rs1, Unsigned5:$bits);
}

let Requires = [ExtXcvalu] in {
  def CV_ABS : PulpUnary<"abs", 40, (smax $rs1, (neg $rs1))>;
  def CV_SLE : PulpBinary<"sle", 41, (zext (sle $rs1, $rs2))>;
  def CV_SLEU : PulpBinary<"sleu", 42, (zext (ule $rs1, $rs2))>;
  def CV_MIN : PulpBinary<"min", 43, (smin $rs1, $rs2)>;
  def CV_MINU : PulpBinary<"minu", 44, (umin $rs1, $rs2)>;
  def CV_MAX : PulpBinary<"max", 45, (smax $rs1, $rs2)>;
  def CV_MAXU : PulpBinary<"maxu", 46, (umax $rs1, $rs2)>;
  def CV_EXTHS : PulpUnary<"exths", 48, (sext (i16 $rs1))>;
  def CV_EXTHZ : PulpUnary<"exthz", 49, (zext (i16 $rs1))>;
  def CV_EXTBS : PulpUnary<"extbs", 50, (sext (i8 $rs1))>;
  def CV_EXTBZ : PulpUnary<"extbz", 51, (zext (i8 $rs1))>;

  def CV_CLIP : Clip<"clip", 56, (smax (smin $rs1, Largest), (not Largest))>;
  def CV_CLIPU : Clip<"clipu", 57, (smax (smin $rs1, Largest), 0)>;
  def CV_CLIPR : PulpBinary<"clipr", 58, (smax (smin $rs1, Limit), (not Limit))>;
  def CV_CLIPUR : PulpBinary<"clipur", 59, (smax (smin $rs1, Limit), 0)>;

  foreach subtracts = [0, 1] in
    foreach rounds = [0, 1] in
      foreach isUnsigned = [0, 1] in {
        defvar op = !if(subtracts, sub, add);
        defvar name = !if(subtracts, "sub", "add") # !if(isUnsigned, "u", "");
        defvar suffix = !if(rounds, "rn", "n");
        defvar variant = !add(!mul(rounds, 2), isUnsigned);
        def !toupper("cv_" # name # suffix)
            : Normalizing<name, !add(2, subtracts), variant, (op $rs1, $rs2), isUnsigned, rounds>;
        def !toupper("cv_" # name # suffix # "r")
            : Updating<name # suffix # "r", !add(64, !mul(subtracts, 4), variant),
                       Normalized<(op $rd, $rs1), Amount, isUnsigned, rounds>.Value>;
      }
}

//===-- Multiplication ----------------------------------------------------===//

// The product of the low or the high halves of the inputs.
class HalfProduct<bit isHigh, bit isUnsigned> {
  defvar extend = !if(isUnsigned, zext, sext);
  defvar shift = !if(isUnsigned, lshr, ashr);
  dag Value = !if(isHigh, (mul (shift $rs1, 16), (shift $rs2, 16)),
                  (mul (extend (i16 $rs1)), (extend (i16 $rs2))));
}

let Requires = [ExtXcvmac] in {
  def CV_MAC : Updating<"mac", 72, (add $rd, (mul $rs1, $rs2)), WriteMul>;
  def CV_MSU : Updating<"msu", 73, (sub $rd, (mul $rs1, $rs2)), WriteMul>;

  foreach rounds = [0, 1] in
    foreach isHigh = [0, 1] in
      foreach isUnsigned = [0, 1] in {
        defvar kind = !if(isHigh, "hh", "") # !if(isUnsigned, "u", "s");
        defvar suffix = kind # !if(rounds, "rn", "n");
        defvar variant = !add(!mul(rounds, 2), isHigh);
        defvar product = HalfProduct<isHigh, isUnsigned>.Value;
        let Sched = [WriteMul] in {
          def !toupper("cv_mul" # suffix)
              : Normalizing<"mul" # kind, !add(4, isUnsigned), variant, product, isUnsigned, rounds>;
          let Ins = (ins GPR:$rd, GPR:$rs1, GPR:$rs2, Unsigned5:$shift) in
            def !toupper("cv_mac" # suffix)
                : Normalizing<"mac" # kind, !add(6, isUnsigned), variant, (add $rd, product),
                              isUnsigned, rounds>;
        }
      }
}

//===-- Bit fields --------------------------------------------------------===//

// A field has `top` + 1 bits from `position` up, and is cut short at the end of the word.
class BitField<dag top, dag position> {
  defvar ones = (sub (shl 2, top), 1);
  defvar mask = (shl ones, position);
  defvar above = (sub 31, (umin (add top, position), 31));
  dag Signed = (ashr (shl $rs1, above), (add above, position));
  dag Unsigned = (and (lshr $rs1, position), ones);
  dag Inserted = (or (and $rd, (not mask)), (and (shl $rs1, position), mask));
  dag Cleared = (and $rs1, (not mask));
  dag Filled = (or $rs1, mask);
}
def FixedField : BitField<(i32 $top), (i32 $position)>;
def RegisterField : BitField<(and (lshr $rs2, 5), 31), Amount>;

// `variant` is the top two bits of the signed immediate.
class OnField<string name, int funct3, int variant, dag value> : Unary<name, value> {
  let Syntax = "cv." # name # " $rd, $rs1, $top, $position";
  let Encoding = ".insn i 0x5b, " # funct3 # ", $rd, $rs1, " # !mul(variant, 1024) #
                 "+32*($top)+($position)";
  let Ins = (ins GPR:$rs1, Unsigned5:$top, Unsigned5:$position);
}

let Requires = [ExtXcvbitmanip] in {
  def CV_EXTRACT : OnField<"extract", 0, 0, FixedField.Signed>;
  def CV_EXTRACTU : OnField<"extractu", 0, 1, FixedField.Unsigned>;
  def CV_INSERT : OnField<"insert", 0, -2, FixedField.Inserted> {
    let Ins = (ins GPR:$rd, GPR:$rs1, Unsigned5:$top, Unsigned5:$position);
  }
  def CV_BCLR : OnField<"bclr", 1, 0, FixedField.Cleared>;
  def CV_BSET : OnField<"bset", 1, 1, FixedField.Filled>;

  def CV_EXTRACTR : PulpBinary<"extractr", 24, RegisterField.Signed>;
  def CV_EXTRACTUR : PulpBinary<"extractur", 25, RegisterField.Unsigned>;
  def CV_INSERTR : Updating<"insertr", 26, RegisterField.Inserted>;
  def CV_BCLRR : PulpBinary<"bclrr", 28, RegisterField.Cleared>;
  def CV_BSETR : PulpBinary<"bsetr", 29, RegisterField.Filled>;

  def CV_ROR : PulpBinary<"ror", 32, (rotr $rs1, Amount)>;
  def CV_FF1 : PulpUnary<"ff1", 33, (cttz $rs1)>;
  def CV_FL1 : PulpUnary<"fl1", 34, (select (eq $rs1, 0), 32, (sub 31, (ctlz $rs1)))>;
  def CV_CLB : PulpUnary<"clb", 35,
                         (select (eq $rs1, 0), 0, (sub (ctlz (xor $rs1, (ashr $rs1, 31))), 1))>;
  def CV_CNT : PulpUnary<"cnt", 36, (ctpop $rs1)>;

  // Only the form that reverses single bits.
  def CV_BITREV : WithImmediate<"cv.bitrev", Unsigned5, (bitreverse (shl $rs1, $imm))> {
    let Syntax = "cv.bitrev $rd, $rs1, 0, $imm";
    let Encoding = ".insn i 0x5b, 1, $rd, $rs1, -1024+($imm)";
  }
}

//===-- Branches on a small number ----------------------------------------===//

// The number stands where a second register would, and `.insn` wants it spelt as one. That spelling
// has no sign, so the negative numbers have records of their own.
def SmallNumber : Unsigned<4>;
def NegativeNumber : Immediate<-16, -2>;

multiclass BranchOnNumber<string name, int minor, Operator comparison> {
  defvar encoding = ".insn b 0x0b, " # minor # ", $rs1, ";
  let Sched = [WriteBranch, ReadBranch], Requires = [ExtXcvbi] in {
    def NAME : Instruction {
      let Syntax = name # " $rs1, $imm, $target";
      let Encoding = encoding # "x$imm, $target";
      let Ins = (ins GPR:$rs1, SmallNumber:$imm, BranchTarget:$target);
      let Semantics = [(branch (comparison $rs1, $imm), $target)];
    }
    def _MINUS_ONE : Instruction {
      let Syntax = name # " $rs1, -1, $target";
      let Encoding = encoding # "x31, $target";
      let Ins = (ins GPR:$rs1, BranchTarget:$target);
      let Semantics = [(branch (comparison $rs1, -1), $target)];
    }
    def _NEGATIVE : Instruction, BBits<0x0b, minor> {
      bits<5> imm;
      let rs2 = imm;
      let Syntax = name # " $rs1, $imm, $target";
      let Ins = (ins GPR:$rs1, NegativeNumber:$imm, BranchTarget:$target);
      let Semantics = [(branch (comparison $rs1, $imm), $target)];
    }
  }
}

defm CV_BEQIMM : BranchOnNumber<"cv.beqimm", 6, eq>;
defm CV_BNEIMM : BranchOnNumber<"cv.bneimm", 7, ne>;
def : OppositeBranches<CV_BEQIMM, CV_BNEIMM>;
def : OppositeBranches<CV_BEQIMM_MINUS_ONE, CV_BNEIMM_MINUS_ONE>;
def : OppositeBranches<CV_BEQIMM_NEGATIVE, CV_BNEIMM_NEGATIVE>;
