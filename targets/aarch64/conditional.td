// Conditional selects and compares.

def FlagBits : Unsigned<4>;
def ComparedNumber : Unsigned<5>;

class Conditional<string syntax, Size s, dag inputs, dag value>
    : Computes<syntax # ", $cond", s.Reg, !con(inputs, (ins Condition:$cond)), value,
               !listconcat([WriteALU], !listsplat(!cast<SchedReadWrite>(ReadALU), !size(inputs)))> {
  let Uses = [NZCV];
}

class Select<string mnemonic, Size s, dag otherwise>
    : Conditional<mnemonic # " $rd, $rn, $rm", s, (ins s.Reg:$rn, s.Reg:$rm),
                  (select ConditionHolds, $rn, otherwise)>;

class ChangeIf<string mnemonic, Size s, dag changed>
    : Conditional<mnemonic # " $rd, $rn", s, (ins s.Reg:$rn),
                  (select ConditionHolds, changed, $rn)>;

class CompareIf<string mnemonic, Size s, Operator op, Operand second, list<SchedReadWrite> sched>
    : Inst<mnemonic # " $rn, $rm, $nzcv, $cond", (outs),
           (ins s.Reg:$rn, second:$rm, FlagBits:$nzcv, Condition:$cond), sched> {
  let Defs = [NZCV];
  let Uses = [NZCV];
  let Semantics =
      [(set NZCV, (select ConditionHolds, FlagsOf<op, (s.Cast $rn), (s.Cast $rm)>.Value, $nzcv))];
}

foreach s = Sizes in {
  def CSEL # s.Letter : Select<"csel", s, (s.Cast $rm)>;
  def CSINC # s.Letter : Select<"csinc", s, (add $rm, 1)>;
  def CSINV # s.Letter : Select<"csinv", s, (not $rm)>;
  def CSNEG # s.Letter : Select<"csneg", s, (neg $rm)>;

  def CINC # s.Letter : ChangeIf<"cinc", s, (add $rn, 1)>;
  def CINV # s.Letter : ChangeIf<"cinv", s, (not $rn)>;
  def CNEG # s.Letter : ChangeIf<"cneg", s, (neg $rn)>;

  def CSET # s.Letter : Conditional<"cset $rd", s, (ins), (zext ConditionHolds)>;
  def CSETM # s.Letter : Conditional<"csetm $rd", s, (ins), (sext ConditionHolds)>;

  def CCMP # s.Letter # rr : CompareIf<"ccmp", s, sub, s.Reg, [WriteALU, ReadALU, ReadALU]>;
  def CCMN # s.Letter # rr : CompareIf<"ccmn", s, add, s.Reg, [WriteALU, ReadALU, ReadALU]>;
  def CCMP # s.Letter # ri : CompareIf<"ccmp", s, sub, ComparedNumber, [WriteALU, ReadALU]>;
  def CCMN # s.Letter # ri : CompareIf<"ccmn", s, add, ComparedNumber, [WriteALU, ReadALU]>;
}
