// Peephole rules. One applies only if the numbers that it computes fit their operands.

def AddZero : Rewrite<(ADDIU $x, 0), (copy $x)>;
def AddConstant : Rewrite<(ADDU $x, (constant $c)), (ADDIU $x, $c)>;
def SubtractConstant : Rewrite<(SUBU $x, (constant $c)), (ADDIU $x, (neg $c))>;
def AndConstant : Rewrite<(AND $x, (constant $c)), (ANDI $x, $c)>;
def XorConstant : Rewrite<(XOR $x, (constant $c)), (XORI $x, $c)>;
def LessThanConstant : Rewrite<(SLT $x, (constant $c)), (SLTI $x, $c)>;
def BelowConstant : Rewrite<(SLTU $x, (constant $c)), (SLTIU $x, $c)>;
def AddChain : Rewrite<(ADDIU (ADDIU $x, $a), $b), (ADDIU $x, (add $a, $b))>;
def AndChain : Rewrite<(ANDI (ANDI $x, $a), $b), (ANDI $x, (and $a, $b))>;

foreach load = [LB, LBU, LH, LHU, LW] in
  def FoldOffset_#load : Rewrite<(load (ADDIU $x, $a), $b), (load $x, (add $a, $b))>;
foreach store = [SB, SH, SW] in
  def FoldOffset_#store : Rewrite<(store $v, (ADDIU $x, $a), $b), (store $v, $x, (add $a, $b))>;
