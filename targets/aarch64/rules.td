// Rewrite rules. Each removes an input or a step of a dependence chain, so none can undo another.

class Named<string prefix, Size s, string form = ""> {
  Instruction I = !cast<Instruction>(prefix # s.Letter # form);
}

foreach s = Sizes in {
  defvar size = s.Letter;
  defvar addNumber = Named<"ADD", s, "ri">.I;
  defvar subNumber = Named<"SUB", s, "ri">.I;
  defvar andNumber = Named<"AND", s, "ri">.I;
  defvar addRegister = Named<"ADD", s, "rr">.I;
  defvar subRegister = Named<"SUB", s, "rr">.I;
  defvar orRegister = Named<"ORR", s, "rr">.I;
  defvar left = Named<"LSL", s, "ri">.I;
  defvar right = Named<"LSR", s, "ri">.I;
  defvar multiplyAdd = Named<"MADD", s>.I;
  defvar multiplySubtract = Named<"MSUB", s>.I;
  defvar move = (orRegister s.Zero, $x);

  //===-- Identities ------------------------------------------------------===//

  def AddZero # size : Rewrite<(addNumber $x, 0), move>;
  def SubtractZero # size : Rewrite<(subNumber $x, 0), move>;
  def SubtractSelf # size : Rewrite<(subRegister $x, $x), (constant 0)>;
  def ExclusiveOrSelf # size : Rewrite<(Named<"EOR", s, "rr">.I $x, $x), (constant 0)>;
  def AndSelf # size : Rewrite<(Named<"AND", s, "rr">.I $x, $x), move>;
  def SelectSame # size : Rewrite<(Named<"CSEL", s>.I $x, $x, $cond), move>;
  foreach shift = ShiftsAndRotation in
    def !toupper(shift.Name) # ByZero # size
        : Rewrite<(Named<!toupper(shift.Name), s, "ri">.I $x, 0), move>;

  //===-- Chains ----------------------------------------------------------===//

  def AddAfterAdd # size : Rewrite<(addNumber (addNumber $x, $a), $b), (addNumber $x, (add $a, $b))>;
  def SubtractAfterSubtract # size
      : Rewrite<(subNumber (subNumber $x, $a), $b), (subNumber $x, (add $a, $b))>;
  def AddMoreThanSubtracted # size
      : Rewrite<(addNumber (subNumber $x, $a), $b), (addNumber $x, (sub $b, $a))>;
  def AddLessThanSubtracted # size
      : Rewrite<(addNumber (subNumber $x, $a), $b), (subNumber $x, (sub $a, $b))>;
  def SubtractMoreThanAdded # size
      : Rewrite<(subNumber (addNumber $x, $a), $b), (subNumber $x, (sub $b, $a))>;
  def SubtractLessThanAdded # size
      : Rewrite<(subNumber (addNumber $x, $a), $b), (addNumber $x, (sub $a, $b))>;
  def AndAfterAnd # size : Rewrite<(andNumber (andNumber $x, $a), $b), (andNumber $x, (and $a, $b))>;
  def LeftAfterLeft # size : Rewrite<(left (left $x, $a), $b), (left $x, (add $a, $b))>;
  def RightAfterRight # size : Rewrite<(right (right $x, $a), $b), (right $x, (add $a, $b))>;
  def AddNegated # size : Rewrite<(addRegister $x, (subRegister s.Zero, $y)), (subRegister $x, $y)>;
  def AndInverted # size
      : Rewrite<(Named<"AND", s, "rr">.I $x, (Named<"ORN", s, "rr">.I s.Zero, $y)),
                (Named<"BIC", s, "rr">.I $x, $y)>;

  defvar isLowMask = (and (sgt $mask, 0), (eq (and $mask, (add $mask, 1)), 0));
  defvar maskWidth = (cttz (not $mask));
  defvar isField = (and isLowMask, (sle (add $lsb, maskWidth), s.Bits));
  def TakeField # size
      : Rewrite<(andNumber (right $x, $lsb), $mask), (Named<"UBFX", s>.I $x, $lsb, maskWidth), isField>;
  def PlaceField # size
      : Rewrite<(left (andNumber $x, $mask), $lsb), (Named<"UBFIZ", s>.I $x, $lsb, maskWidth), isField>;

  //===-- Known numbers ---------------------------------------------------===//

  foreach o = !listconcat(Sums, PlainLogic) in
    def o.Prefix # OfNumber # size
        : Rewrite<(Named<o.Prefix, s, "rr">.I $x, (constant $c)), (Named<o.Prefix, s, "ri">.I $x, $c)>;
  foreach o = Sums in
    def o.Prefix # OfNegativeNumber # size
        : Rewrite<(Named<o.Prefix, s, "rr">.I $x, (constant $c)),
                  (Named<o.Opposite, s, "ri">.I $x, (neg $c)), (slt $c, 0)>;
  foreach shift = Shifts in {
    defvar name = !toupper(shift.Name);
    def name # ByNumber # size : Rewrite<(Named<name, s, "rr">.I $x, (constant $c)),
                                         (Named<name, s, "ri">.I $x, (and $c, !sub(s.Bits, 1)))>;
  }
  def CompareIfWithNumber # size
      : Rewrite<(Named<"CCMP", s, "rr">.I $x, (constant $c), $nzcv, $cond),
                (Named<"CCMP", s, "ri">.I $x, $c, $nzcv, $cond)>;

  //===-- Shifts and extensions as operands -------------------------------===//

  foreach o = [Add, Subtract, SubtractSettingFlags, And, Or, ExclusiveOr] in
    foreach shift = !if(!eq(o.Opposite, ""), ShiftsAndRotation, Shifts) in {
      defvar name = !toupper(shift.Name);
      def o.Prefix # Of # name # size
          : Rewrite<(Named<o.Prefix, s, "rr">.I $x, (Named<name, s, "ri">.I $y, $amount)),
                    (Named<o.Prefix, s, shift.Name>.I $x, $y, $amount)>;
    }

  //===-- Products --------------------------------------------------------===//

  defvar product = (multiplyAdd $x, $y, s.Zero);
  defvar isPowerOfTwo = (eq (ctpop $c), 1);
  def AddProduct # size : Rewrite<(addRegister $z, product), (multiplyAdd $x, $y, $z)>;
  def SubtractProduct # size : Rewrite<(subRegister $z, product), (multiplySubtract $x, $y, $z)>;
  def MultiplyByPowerOfTwo # size
      : Rewrite<(multiplyAdd $x, (constant $c), s.Zero), (left $x, (cttz $c)), isPowerOfTwo>;
}

foreach o = [Add, Subtract, SubtractSettingFlags] in
  foreach extension = ["sxtw", "uxtw"] in {
    defvar extend = (Named<!toupper(extension), Doubleword>.I $y);
    defvar extending = Named<o.Prefix, Doubleword, extension>.I;
    defvar name = o.Prefix # "Of" # !toupper(extension);
    def name : Rewrite<(Named<o.Prefix, Doubleword, "rr">.I $x, extend), (extending $x, $y, 0)>;
    def name # Shifted : Rewrite<(Named<o.Prefix, Doubleword, "lsl">.I $x, extend, $amount),
                                 (extending $x, $y, $amount)>;
  }

//===-- Redundant extensions ----------------------------------------------===//

def ExtendLoadedByte : Rewrite<(ANDWri (LDRBW $base, $offset):$x, 0xff), (copy $x)>;
def ExtendLoadedHalfword : Rewrite<(ANDWri (LDRHW $base, $offset):$x, 0xffff), (copy $x)>;
def ExtendLoadedWord : Rewrite<(UXTWX (LDRW $base, $offset):$x), (copy $x)>;
def ExtendCondition : Rewrite<(ANDWri (CSETW $cond):$x, $mask), (copy $x), (eq (and $mask, 1), 1)>;
// Writing a 32-bit register has cleared the rest already.
foreach name = ["ADDWri", "SUBWri", "ANDWri", "LSLWri", "LSRWri", "ADDWrr", "SUBWrr", "ANDWrr"] in
  def Extend # name : Rewrite<(UXTWX (!cast<Instruction>(name) $a, $b):$x), (copy $x)>;

def StoreExtendedByte
    : Rewrite<(STRBW (ANDWri $x, 0xff), $base, $offset), (STRBW $x, $base, $offset)>;
def StoreExtendedHalfword
    : Rewrite<(STRHW (ANDWri $x, 0xffff), $base, $offset), (STRHW $x, $base, $offset)>;

//===-- Addresses ---------------------------------------------------------===//

// Changes the form of an access from `from` to `to`, and its address from `old` to `new`.
class Readdress<Transfer t, string from, dag old, string to, dag new>
    : Rewrite<!con((!cast<Instruction>(t.Name # from)), !if(t.IsLoad, (?), (? $value)), old),
              !con((!cast<Instruction>(t.Name # to)), !if(t.IsLoad, (?), (? $value)), new)>;

foreach t = !filter(each, Transfers, each.HasSemantics) in
  if !or(!eq(t.Reg, WReg), !eq(t.Reg, XReg), !ge(t.Bytes, 4)) then {
    def t.Name # OfSum
        : Readdress<t, "", (? (ADDXri $base, $a), $b), "", (? $base, (add $a, $b))>;
    def t.Name # OfDifference
        : Readdress<t, "", (? (SUBXri $base, $a), $b), "unscaled", (? $base, (sub $b, $a))>;
    def t.Name # OfKnownIndex : Readdress<t, "index", (? $base, (constant $c)), "", (? $base, $c)>;
    def t.Name # OfIndex : Readdress<t, "", (? (ADDXrr $base, $i), 0), "index", (? $base, $i)>;
    def t.Name # OfSignedIndex : Readdress<t, "index", (? $base, (SXTWX $i)), "sxtw", (? $base, $i)>;
    def t.Name # OfUnsignedIndex
        : Readdress<t, "index", (? $base, (UXTWX $i)), "uxtw", (? $base, $i)>;

    if !gt(t.Bytes, 1) then {
      def t.Name # OfScaledSum
          : Readdress<t, "", (? (ADDXlsl $base, $i, t.Scale), 0), "indexScaled", (? $base, $i)>;
      def t.Name # OfScaledIndex
          : Readdress<t, "index", (? $base, (LSLXri $i, t.Scale)), "indexScaled", (? $base, $i)>;
      def t.Name # OfScaledSignedIndex
          : Readdress<t, "indexScaled", (? $base, (SXTWX $i)), "sxtwScaled", (? $base, $i)>;
      def t.Name # OfScaledUnsignedIndex
          : Readdress<t, "indexScaled", (? $base, (UXTWX $i)), "uxtwScaled", (? $base, $i)>;
    }
  }
