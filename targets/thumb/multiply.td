// Products and quotients.

defvar Factors = (ins GPR:$rn, GPR:$rm);
defvar Product = (mul $rn, $rm);

class Multiplies<string mnemonic, dag value>
    : Computes<mnemonic # " $rd, $rn, $rm", Factors, value, [WriteMultiply, ReadFactor, ReadFactor]>;

class MultipliesAndAdds<string mnemonic, dag value>
    : Computes<mnemonic # " $rd, $rn, $rm, $ra", !con(Factors, (ins GPR:$ra)), value,
               [WriteMultiply, ReadFactor, ReadFactor, ReadAddend]>;

def MUL : Multiplies<"mul", Product>;
def MLA : MultipliesAndAdds<"mla", (add $ra, Product)>;
def MLS : MultipliesAndAdds<"mls", (sub $ra, Product)>;

// It has only its short form, and no condition.
def MULS : Does<"muls $rd, $rn, $rd", (outs Low:$rd), (ins Low:$rd, Low:$rn),
                [(set $rd, (mul $rd, $rn)), (set NZCV, LogicFlags<(mul $rd, $rn)>.Value)], [WriteMultiply, ReadFactor, ReadFactor]> {
  let Defs = [NZCV];
  let Uses = [NZCV];
  let KeptFlags = CarryAndOverflow;
  let IsPredicable = false;
  let Size = 2;
}
def : Alias<"muls $rd, $rd, $rn", (MULS $rd, $rn)>;
def : Alias<"muls $rd, $rn", (MULS $rd, $rn)>;
def : FlagForm<(MUL $rd, $rn, $rd), (MULS $rd, $rn)>;

class Long<string mnemonic, dag inputs, dag low, dag high, list<SchedReadWrite> reads>
    : Does<mnemonic # " $low, $high, $rn, $rm", (outs GPR:$low, GPR:$high), inputs, [(set $low, low), (set $high, high)],
           !listconcat([WriteMultiply], reads)> {
  let When = (ne $low, $high);
}

class AddsLong<string mnemonic, dag sum>
    : Long<mnemonic, !con((ins GPR:$low, GPR:$high), Factors), (extract sum, 31, 0), (extract sum, 63, 32),
           [ReadAddend, ReadAddend, ReadFactor, ReadFactor]>;

class Wide<Operator extend, dag value> {
  dag Value = (i64 (extend value));
}
defvar Total = (concat $high, $low);
defvar UnsignedProduct = (mul Wide<zext, (i32 $rn)>.Value, Wide<zext, (i32 $rm)>.Value);
defvar SignedProduct = (mul Wide<sext, (i32 $rn)>.Value, Wide<sext, (i32 $rm)>.Value);

def UMULL : Long<"umull", Factors, Product, (mulhu $rn, $rm), [ReadFactor, ReadFactor]>;
def SMULL : Long<"smull", Factors, Product, (mulhs $rn, $rm), [ReadFactor, ReadFactor]>;
def UMLAL : AddsLong<"umlal", (add Total, UnsignedProduct)>;
def SMLAL : AddsLong<"smlal", (add Total, SignedProduct)>;

// Dividing by zero gives zero, unless the system asks for a trap.
let Requires = [HasDivide] in
  foreach op = [sdiv, udiv] in
    def !toupper(!cast<string>(op)) : Computes<!cast<string>(op) # " $rd, $rn, $rm", Factors, (select (eq $rm, 0), 0, (op $rn, $rm)), [WriteDivide]>;

// Those that add also set a sticky flag on overflow, which only `mrs` reads. That is not described, and so is a barrier.
class Half<string letter, dag value> {
  dag Value = (i32 (sext !if(!eq(letter, "b"), (i16 value), (extract value, 31, 16))));
}
class Halves<string first, string second> {
  dag Product = (mul Half<first, (i32 $rn)>.Value, Half<second, (i32 $rm)>.Value);
}

let Requires = [HasDSP] in {
  def UMAAL : AddsLong<"umaal", (add (add UnsignedProduct, Wide<zext, (i32 $low)>.Value), Wide<zext, (i32 $high)>.Value)>;
  def SMMUL : Multiplies<"smmul", (mulhs $rn, $rm)>;
  def SMMLA : MultipliesAndAdds<"smmla", (add $ra, (mulhs $rn, $rm))>;

  foreach x = ["b", "t"] in {
    foreach y = ["b", "t"] in {
      defvar product = Halves<x, y>.Product;
      def SMUL # !toupper(x # y) : Multiplies<"smul" # x # y, product>;
      def SMLA # !toupper(x # y) : MultipliesAndAdds<"smla" # x # y, (add $ra, product)>;
      def SMLAL # !toupper(x # y) : AddsLong<"smlal" # x # y, (add Total, Wide<sext, product>.Value)>;
    }
    defvar upper = (extract (mul Wide<sext, (i32 $rn)>.Value, Wide<sext, Half<x, (i32 $rm)>.Value>.Value), 47, 16);
    def SMULW # !toupper(x) : Multiplies<"smulw" # x, upper>;
    def SMLAW # !toupper(x) : MultipliesAndAdds<"smlaw" # x, (add $ra, upper)>;
  }

  // Two products of halves, the second input's perhaps exchanged.
  foreach cross = ["", "x"] in {
    defvar low = Halves<"b", !if(!empty(cross), "b", "t")>.Product;
    defvar high = Halves<"t", !if(!empty(cross), "t", "b")>.Product;
    foreach op = [add, sub] in {
      defvar end = !if(!eq(op, add), "a", "s");
      def !toupper("smu" # end # "d" # cross) : Multiplies<"smu" # end # "d" # cross, (op low, high)>;
      def !toupper("sml" # end # "d" # cross) : MultipliesAndAdds<"sml" # end # "d" # cross, (op (add $ra, low), high)>;
      def !toupper("sml" # end # "ld" # cross) : AddsLong<"sml" # end # "ld" # cross, (op (add Total, Wide<sext, low>.Value), Wide<sext, high>.Value)>;
    }
  }
}
