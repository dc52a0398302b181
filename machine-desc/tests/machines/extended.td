// More instructions for the toy processor: views, flags, a tied operand, relocations and a call.
include "toy.td"

def Page : Relocation<"page($symbol)", (and $symbol, 255)>;
def Tiny : Unsigned<4> { let Relocations = [Page]; }
def Even : Immediate<0, 30> { let Step = 2; }
def Side : Keyword<["up", "down"], [1, -1]>;

def ASIDE : Value<"aside $d, $a, $side", (ins Word:$a, Side:$side), (add $a, $side)>;
def STRIDE : Value<"stride $d, $a, $n", (ins Word:$a, Even:$n), (add $a, $n)>;
def MASK : Value<"mask $d, $a, $n", (ins Word:$a, Small:$n), (and $a, $n)>;
def NIBBLE : Value<"nibble $d, $n", (ins Tiny:$n), (and $n, 15)>;
def BYTE : Value<"byte $d, $n", (ins Tiny:$n), (and $n, 255)>;
def ACCRUE : Value<"accrue $d, $a", (ins Word:$d, Word:$a), (add $d, $a)>;
def ACCRUEN : Value<"accrue $d, $n", (ins Word:$d, Small:$n), (add $d, $n)>;
def PEEK : Value<"peek $d, [$a]", (ins Word:$a), (zext (load8 $a))>;
def HERE : Value<"here $d", (ins), (pc)>;
def DOUBLE : Value<"double $d, $a", (ins Word:$a), (add $a, $a)>;
def HALFBUMP : Op<"bump $d, $a, $n", (outs Half:$d), (ins Half:$a, Small:$n), [(set $d, (add $a, $n))]>;
let When = (sle (add $low, $high), 8) in
def SPAN : Value<"span $d, $low, $high", (ins Unsigned<4>:$low, Unsigned<4>:$high), (add $low, $high)>;
let Uses = [Carry] in
def CARRIED : Value<"carried $d", (ins), (zext Carry)>;
let Defs = [Carry] in {
  def TAKE : Op<"take $d, $a, $b", (outs Word:$d), (ins Word:$a, Word:$b),
                [(set $d, (sub $a, $b)), (set Carry, (ult $a, $b))]>;
  let Scratch = ["Carry"] in
  def SLOPPY : Binary<"sloppy", add>;
}
let Defs = [R1] in
def VISIT : Op<"visit $to", (outs), (ins Label:$to), [(set R1, (next_pc)), (call $to)]>;

def : RegisterBank<Word> {
  let Copy = (BUMP $to, $from, 0);
  let Spill = (KEEP $value, $base, $offset);
  let Reload = (FETCH $value, $base, $offset);
}
def : ShortForm<(BUMP $d, $d, Unsigned<3>:$n), 2>;
def : ConstantRecipe<Word, [(BUMP $rd, Nil, $value)]> { let Pseudo = PUT; }
def : Alias<"drop $d, $a, $n", (BUMP $d, $a, (neg $n))> { let Ins = (ins Small:$n); }

def FoldOffset : Rewrite<(FETCH (BUMP $base, $a), $b), (FETCH $base, (add $a, $b))>;
def TimesPower : Rewrite<(TIMES $x, (constant $c)), (LEFT $x, (cttz $c)), (eq (ctpop $c), 1)>;
def NeverOther : Rewrite<(OTHER $x, $x, $to), (nothing)>;
