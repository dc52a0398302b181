// Saturation, and arithmetic on the lanes of a register.

def SignedBits : Immediate<1, 32>;

defvar SignedLimit = (sub (shl 1, (sub $width, 1)), 1);
defvar UnsignedLimit = (sub (shl 1, $width), 1);

multiclass Saturates<string mnemonic, Immediate kind, dag least, dag most> {
  def NAME : Computes<mnemonic # " $rd, $width, $rn", (ins kind:$width, GPR:$rn), (smin (smax $rn, least), most), [WritePacked]>;
  foreach shift = [Shifts[0], Shifts[2]] in
    def shift.Name : Computes<mnemonic # " $rd, $width, $rn, " # shift.Name # " $amount", (ins kind:$width, GPR:$rn, ShiftAmount:$amount),
                              (smin (smax (shift.Op $rn, $amount), least), most), [WritePacked]>;
}
defm SSAT : Saturates<"ssat", SignedBits, (not SignedLimit), SignedLimit>;
defm USAT : Saturates<"usat", BitNumber, (i32 0), UnsignedLimit>;

// A bit for each byte, which the wrapping operations set and `sel` reads.
def GE : Register<"ge", 4> { let IsTemporary = true; }

class Lane<dag whole, int width, int n, Operator extend> {
  dag Value = (i32 (extend (extract whole, !sub(!mul(!add(n, 1), width), 1), !mul(n, width))));
}

// The exact result in each lane, from the highest down.
class Lanes<Operator op, int width, Operator extend> {
  list<dag> Exact = !foreach(n, !range(!sub(!div(32, width), 1), -1, -1),
                             (op Lane<(i32 $rn), width, n, extend>.Value, Lane<(i32 $rm), width, n, extend>.Value));
}

class Joined<list<dag> lanes, int width> {
  dag Value = !dag(concat, !foreach(lane, lanes, (extract lane, !sub(width, 1), 0)), ?);
}

class Packed<string mnemonic, dag value> : Computes<mnemonic # " $rd, $rn, $rm", Factors, value, [WritePacked]>;

let Requires = [HasDSP] in {
  foreach op = [add, sub] in {
    defvar name = !cast<string>(op);
    defvar exact = (op Wide<sext, (i32 $rn)>.Value, Wide<sext, (i32 $rm)>.Value);
    def Q # !toupper(name) : Packed<"q" # name, (i32 (smin (smax exact, -2147483648), 0x7fffffff))>;

    foreach width = [8, 16] in
      foreach extend = [sext, zext] in {
        defvar isSigned = !eq(extend, sext);
        defvar lanes = Lanes<op, width, extend>.Exact;
        defvar span = !shl(1, !if(isSigned, !sub(width, 1), width));
        defvar least = !if(isSigned, !sub(0, span), 0);
        defvar bound = !if(!and(!not(isSigned), !eq(op, add)), span, 0);
        defvar wrapping = !if(isSigned, "s", "u") # name # width;
        defvar halving = !if(isSigned, "sh", "uh") # name # width;
        defvar saturating = !if(isSigned, "q", "uq") # name # width;
        defvar reached = !listflatten(!foreach(lane, lanes, !listsplat((sge lane, bound), !div(width, 8))));
        def !toupper(wrapping) : Does<wrapping # " $rd, $rn, $rm", (outs GPR:$rd), Factors,
                                      [(set $rd, Joined<lanes, width>.Value), (set GE, !dag(concat, reached, ?))], [WritePacked]> {
          let Defs = [GE];
        }
        def !toupper(halving) : Packed<halving, Joined<!foreach(lane, lanes, (ashr lane, 1)), width>.Value>;
        def !toupper(saturating) : Packed<saturating, Joined<!foreach(lane, lanes, (smin (smax lane, least), !sub(span, 1))), width>.Value>;
      }
  }

  def SEL : Packed<"sel", !dag(concat, !foreach(n, [3, 2, 1, 0],
      (select (extract GE, n, n), (extract $rn, !add(!mul(n, 8), 7), !mul(n, 8)), (extract $rm, !add(!mul(n, 8), 7), !mul(n, 8)))), ?)> {
    let Uses = [GE];
  }

  defvar Distances = !foreach(lane, Lanes<sub, 8, zext>.Exact, (smax lane, (neg lane)));
  defvar TotalDistance = (add (add Distances[3], Distances[2]), (add Distances[1], Distances[0]));
  def USAD8 : Multiplies<"usad8", TotalDistance>;
  def USADA8 : MultipliesAndAdds<"usada8", (add $ra, TotalDistance)>;

  def PKHBT : Packed<"pkhbt", (or (and $rn, 0xffff), (and $rm, -65536))>;
  def PKHBTlsl : Computes<"pkhbt $rd, $rn, $rm, lsl $amount", !con(Factors, (ins ShiftAmount:$amount)),
                          (or (and $rn, 0xffff), (and (shl $rm, $amount), -65536)), [WriteShift]>;
  def PKHTBasr : Computes<"pkhtb $rd, $rn, $rm, asr $amount", !con(Factors, (ins ShiftAmount:$amount)),
                          (or (and $rn, -65536), (and (ashr $rm, $amount), 0xffff)), [WriteShift]>;

  foreach extend = [sext, zext] in {
    defvar name = !if(!eq(extend, sext), "s", "u") # "xtb16";
    def !toupper(name) : Unary<name, Joined<!foreach(n, [2, 0], Lane<(i32 $rm), 8, n, extend>.Value), 16>.Value>;
    def !toupper(name) # ror : Computes<name # " $rd, $rm, ror $rotation", (ins GPR:$rm, Rotation:$rotation),
                                        Joined<!foreach(n, [2, 0], Lane<(rotr $rm, $rotation), 8, n, extend>.Value), 16>.Value, [WriteShift]>;
  }
}
