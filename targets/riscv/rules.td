// Peephole rules. A rule applies only if the numbers that it computes fit their operands, so that
// needs no condition here. Each rule shortens a chain of dependences or trades an instruction for
// a simpler one, so none can undo another.

defvar TopBit = !sub(XLEN, 1);

//===-- Identities --------------------------------------------------------===//

def OrZero : Rewrite<(ORI $x, 0), (copy $x)>;
def XorZero : Rewrite<(XORI $x, 0), (copy $x)>;
def AndOnes : Rewrite<(ANDI $x, -1), (copy $x)>;
def AndZero : Rewrite<(ANDI $x, 0), (constant 0)>;
def OrOnes : Rewrite<(ORI $x, -1), (constant -1)>;
def AndSelf : Rewrite<(AND $x, $x), (copy $x)>;
def OrSelf : Rewrite<(OR $x, $x), (copy $x)>;
foreach op = [SLLI, SRLI, SRAI] in
  def ShiftByZero_#op : Rewrite<(op $x, 0), (copy $x)>;
foreach op = [SUB, XOR, SLT, SLTU] in
  def SameInputs_#op : Rewrite<(op $x, $x), (constant 0)>;

def AddNegated : Rewrite<(ADD $x, (SUB X0, $y)), (SUB $x, $y)>;
def SubtractNegated : Rewrite<(SUB $x, (SUB X0, $y)), (ADD $x, $y)>;
def SubtractWhatWasAdded : Rewrite<(SUB (ADD $x, $y), $y), (copy $x)>;
def AddWhatWasSubtracted : Rewrite<(ADD (SUB $x, $y), $y), (copy $x)>;

//===-- A known input becomes an immediate --------------------------------===//

def AddConstant : Rewrite<(ADD $x, (constant $c)), (ADDI $x, $c)>;
def SubtractConstant : Rewrite<(SUB $x, (constant $c)), (ADDI $x, (neg $c))>;
def AndConstant : Rewrite<(AND $x, (constant $c)), (ANDI $x, $c)>;
def OrConstant : Rewrite<(OR $x, (constant $c)), (ORI $x, $c)>;
def XorConstant : Rewrite<(XOR $x, (constant $c)), (XORI $x, $c)>;
def LessThanConstant : Rewrite<(SLT $x, (constant $c)), (SLTI $x, $c)>;
def BelowConstant : Rewrite<(SLTU $x, (constant $c)), (SLTIU $x, $c)>;
foreach op = [SLL, SRL, SRA] in
  def ShiftByConstant_#op
      : Rewrite<(op $x, (constant $c)), (!cast<Instruction>(op # "I") $x, (and $c, TopBit))>;

defvar IsPowerOfTwo = (eq (ctpop $c), 1);

def MultiplyByZero : Rewrite<(MUL $x, (constant $c)), (constant 0), (eq $c, 0)>;
def MultiplyByMinusOne : Rewrite<(MUL $x, (constant $c)), (SUB X0, $x), (eq $c, -1)>;
def MultiplyByPowerOfTwo : Rewrite<(MUL $x, (constant $c)), (SLLI $x, (cttz $c)), IsPowerOfTwo>;
def DivideByPowerOfTwo : Rewrite<(DIVU $x, (constant $c)), (SRLI $x, (cttz $c)), IsPowerOfTwo>;
def RemainderByPowerOfTwo : Rewrite<(REMU $x, (constant $c)), (ANDI $x, (sub $c, 1)), IsPowerOfTwo>;

//===-- Chains of immediates ----------------------------------------------===//

// On RV64 the sum can leave the range of 32 bits that `li` builds with these two instructions.
#ifndef RV64
def MergeLuiAddi : Rewrite<(ADDI (LUI $hi), $lo), (LI (add (shl $hi, 12), $lo))>;
#endif

def AddChain : Rewrite<(ADDI (ADDI $x, $a), $b), (ADDI $x, (add $a, $b))>;
def AndChain : Rewrite<(ANDI (ANDI $x, $a), $b), (ANDI $x, (and $a, $b))>;
def OrChain : Rewrite<(ORI (ORI $x, $a), $b), (ORI $x, (or $a, $b))>;
def XorChain : Rewrite<(XORI (XORI $x, $a), $b), (XORI $x, (xor $a, $b))>;
foreach op = [SLLI, SRLI, SRAI] in
  def ShiftChain_#op : Rewrite<(op (op $x, $a), $b), (op $x, (add $a, $b))>;

def KeepLowBits : Rewrite<(SRLI (SLLI $x, $n), $n), (ANDI $x, (sub (shl 1, (sub XLEN, $n)), 1)),
                          (ne $n, 0)>;
def ClearLowBits : Rewrite<(SLLI (SRLI $x, $n), $n), (ANDI $x, (shl -1, $n))>;
def ClearLowBitsSigned : Rewrite<(SLLI (SRAI $x, $n), $n), (ANDI $x, (shl -1, $n))>;
def SignBitOfShifted : Rewrite<(SRLI (SRAI $x, $n), TopBit), (SRLI $x, TopBit)>;

//===-- Offsets go into loads and stores ----------------------------------===//

class Instructions<list<string> common, list<string> only64> {
  list<Instruction> List =
      !foreach(name, !if(IsRV64, !listconcat(common, only64), common), !cast<Instruction>(name));
}

// The second rule of each pair moves a relocation, which cannot be added to.
foreach op = Instructions<["LB", "LBU", "LH", "LHU", "LW", "FLW", "FLD", "FLH"],
                          ["LWU", "LD"]>.List in {
  def FoldOffset_#op : Rewrite<(op (ADDI $base, $a), $b), (op $base, (add $a, $b))>;
  def FoldLowPart_#op : Rewrite<(op (ADDI $base, $low), 0), (op $base, $low)>;
}
foreach op = Instructions<["SB", "SH", "SW", "FSW", "FSD", "FSH"], ["SD"]>.List in {
  def FoldOffset_#op : Rewrite<(op $x, (ADDI $base, $a), $b), (op $x, $base, (add $a, $b))>;
  def FoldLowPart_#op : Rewrite<(op $x, (ADDI $base, $low), 0), (op $x, $base, $low)>;
}
foreach op = Instructions<["LB", "LBU", "LH", "LHU", "LW"], ["LWU", "LD"]>.List in
  def FoldSymbol_#op : Rewrite<(op (LLA $symbol), 0), (!cast<Instruction>(op # "_SYMBOL") $symbol)>;

//===-- Extensions and masks that change nothing --------------------------===//

class Covers<int low> {
  dag Mask = (eq (and $mask, low), low);
}

// `extend` undoes the left shift of a loaded value that has `width` significant bits.
class ExtendedLoad<Instruction extend, Instruction load, int width>
    : Rewrite<(extend (SLLI (load $base, $offset):$x, $n), $n), (copy $x),
              (ule $n, !sub(XLEN, width))>;

def MaskLoadedByte : Rewrite<(ANDI (LBU $base, $offset):$x, $mask), (copy $x), Covers<0xff>.Mask>;
def ZeroExtendLoadedByte : ExtendedLoad<SRLI, LBU, 8>;
def ZeroExtendLoadedHalf : ExtendedLoad<SRLI, LHU, 16>;
def SignExtendLoadedByte : ExtendedLoad<SRAI, LB, 8>;
def SignExtendLoadedHalf : ExtendedLoad<SRAI, LH, 16>;
def SignExtendUnsignedByte : ExtendedLoad<SRAI, LBU, 9>;

foreach op = [SRLI, SRAI] in {
  def ExtendTwice_#op
      : Rewrite<(op (SLLI (op $y, $m):$x, $n), $n), (copy $x), (ule $n, $m)>;
  def MaskExtended_#op : Rewrite<(ANDI (op (SLLI $x, $n), $n), $mask), (ANDI $x, $mask),
                                 (and (sge $mask, 0), (uge (ctlz $mask), (add $n, !sub(64, XLEN))))>;
  def StoreExtendedByte_#op : Rewrite<(SB (op (SLLI $x, $n), $n), $base, $offset),
                                      (SB $x, $base, $offset), (ule $n, !sub(XLEN, 8))>;
  def StoreExtendedHalf_#op : Rewrite<(SH (op (SLLI $x, $n), $n), $base, $offset),
                                      (SH $x, $base, $offset), (ule $n, !sub(XLEN, 16))>;
}
def StoreMaskedByte
    : Rewrite<(SB (ANDI $x, $mask), $base, $offset), (SB $x, $base, $offset), Covers<0xff>.Mask>;
def MaskShiftedOut : Rewrite<(ANDI (SRLI $y, $n):$x, $mask), (copy $x),
                             (uge (cttz (not $mask)), (sub XLEN, $n))>;
foreach op = [SLL, SRL, SRA] in
  def MaskShiftAmount_#op : Rewrite<(op $x, (ANDI $n, $mask)), (op $x, $n), Covers<TopBit>.Mask>;

foreach op = [SLT, SLTU, SLTI, SLTIU] in {
  def MaskComparison_#op : Rewrite<(ANDI (op $a, $b):$x, $mask), (copy $x), Covers<1>.Mask>;
  def TestComparison_#op : Rewrite<(SLTU X0, (op $a, $b):$x), (copy $x)>;
}

//===-- Comparisons go into branches --------------------------------------===//

// `test` is nonzero exactly when `ifSet` would branch on `inputs`.
multiclass BranchOn<dag test, Instruction ifSet, Instruction ifClear, dag inputs> {
  defvar operands = !con(inputs, (ins $target));
  def IfSet : Rewrite<(BNE test, X0, $target), !setdagop(operands, ifSet)>;
  def IfClear : Rewrite<(BEQ test, X0, $target), !setdagop(operands, ifClear)>;
}

defm BranchOnZero : BranchOn<(SLTIU $x, 1), BEQ, BNE, (ins $x, X0)>;
defm BranchOnNonZero : BranchOn<(SLTU X0, $x), BNE, BEQ, (ins $x, X0)>;
defm BranchOnNegative : BranchOn<(SLTI $x, 0), BLT, BGE, (ins $x, X0)>;
defm BranchOnSignBit : BranchOn<(SRLI $x, TopBit), BLT, BGE, (ins $x, X0)>;
defm BranchOnLess : BranchOn<(SLT $x, $y), BLT, BGE, (ins $x, $y)>;
defm BranchOnBelow : BranchOn<(SLTU $x, $y), BLTU, BGEU, (ins $x, $y)>;
defm BranchOnNotLess : BranchOn<(XORI (SLT $x, $y), 1), BGE, BLT, (ins $x, $y)>;
defm BranchOnNotBelow : BranchOn<(XORI (SLTU $x, $y), 1), BGEU, BLTU, (ins $x, $y)>;
defm BranchOnDifference : BranchOn<(SUB $x, $y), BNE, BEQ, (ins $x, $y)>;
defm BranchOnXor : BranchOn<(XOR $x, $y), BNE, BEQ, (ins $x, $y)>;

foreach op = [BNE, BLT, BLTU] in
  def NeverTaken_#op : Rewrite<(op $x, $x, $target), (nothing)>;
def NeverBelowZero : Rewrite<(BLTU $x, X0, $target), (nothing)>;

//===-- 32-bit values on RV64 ---------------------------------------------===//

#ifdef RV64
def AddWordConstant : Rewrite<(ADDW $x, (constant $c)), (ADDIW $x, $c)>;
def SubtractWordConstant : Rewrite<(SUBW $x, (constant $c)), (ADDIW $x, (neg $c))>;
def MultiplyWordByPowerOfTwo
    : Rewrite<(MULW $x, (constant $c)), (SLLIW $x, (cttz $c)), IsPowerOfTwo>;
foreach op = ["SLL", "SRL", "SRA"] in
  def ShiftByConstant_#op#W : Rewrite<(!cast<Instruction>(op # "W") $x, (constant $c)),
                                      (!cast<Instruction>(op # "IW") $x, (and $c, 31))>;

// These results are extended already.
foreach op = [ADDW, SUBW, MULW, SLLW, SRLW, SRAW, ADDIW, SLLIW, SRLIW, SRAIW,
              SLT, SLTU, SLTI, SLTIU, LB, LBU, LH, LHU, LW] in
  def ExtendWordResult_#op : Rewrite<(ADDIW (op $a, $b):$x, 0), (copy $x)>;
def ExtendMasked : Rewrite<(ADDIW (ANDI $y, $mask):$x, 0), (copy $x), (sge $mask, 0)>;
def ZeroExtendLoadedWord : ExtendedLoad<SRLI, LWU, 32>;

// These have a form that extends its result.
foreach op = [ADD, SUB, SLLI] in
  def UseWordForm_#op : Rewrite<(ADDIW (op $a, $b), 0), (!cast<Instruction>(op # "W") $a, $b)>;
foreach op = [ADDI, ADDIW] in
  def AddWordChain_#op : Rewrite<(ADDIW (op $x, $a), $b), (ADDIW $x, (add $a, $b))>;

// These read only the low half of an input.
foreach op = [ADDW, SUBW, SLLW, SRLW, SRAW, SLLIW, SRLIW, SRAIW] in
  def ExtendedInput_#op : Rewrite<(op (ADDIW $x, 0), $y), (op $x, $y)>;
def ExtendedSubtrahend : Rewrite<(SUBW $x, (ADDIW $y, 0)), (SUBW $x, $y)>;
def ShiftOutExtension : Rewrite<(SLLI (ADDIW $x, 0), $n), (SLLI $x, $n), (uge $n, 32)>;
foreach op = [SB, SH, SW] in
  def StoreExtendedWord_#op
      : Rewrite<(op (ADDIW $x, 0), $base, $offset), (op $x, $base, $offset)>;
#endif
