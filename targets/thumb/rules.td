// Peephole rules. One applies only if the numbers that it computes fit their operands.

def AddZero : Rewrite<(ADDri $x, 0), (copy $x)>;
def AddChain : Rewrite<(ADDri (ADDri $x, $a), $b), (ADDri $x, (add $a, $b))>;
def AddConstant : Rewrite<(ADDrr $x, (constant $c)), (ADDri $x, $c)>;
def SubtractConstant : Rewrite<(SUBrr $x, (constant $c)), (SUBri $x, $c)>;

foreach load = [LDR, LDRH, LDRB, LDRSH, LDRSB] in
  def FoldOffset_#load : Rewrite<(load (ADDri $x, $a), $b), (load $x, (add $a, $b))>;
foreach store = [STR, STRH, STRB] in
  def FoldOffset_#store : Rewrite<(store $v, (ADDri $x, $a), $b), (store $v, $x, (add $a, $b))>;
