// Putting numbers and addresses in registers.

def Halfword : Unsigned<16>;

// The place of the lowest halfword of `value` that is not zero, and whether it is the only one.
class LowestHalfword<dag value> {
  dag Place = (and (cttz value), 48);
  dag IsAlone = (ult (lshr value, Place), 0x10000);
}

foreach s = Sizes in {
  def HalfwordPlace # s.Letter : Multiples<0, !sub(!div(s.Bits, 16), 1), 16>;
  defvar halfword = (ins Halfword:$imm, !cast<Immediate>("HalfwordPlace" # s.Letter):$shift);
  defvar placed = (shl $imm, $shift);

  def MOVZ # s.Letter : Computes<"movz $rd, $imm, lsl $shift", s.Reg, halfword, placed, [WriteALU]>;
  def MOVN # s.Letter
      : Computes<"movn $rd, $imm, lsl $shift", s.Reg, halfword, (not placed), [WriteALU]>;
  def MOVK # s.Letter
      : Computes<"movk $rd, $imm, lsl $shift", s.Reg, !con((ins s.Reg:$rd), halfword),
                 (or (and $rd, (not (shl 0xffff, $shift))), placed), [WriteALU, ReadALU]>;
  foreach mnemonic = ["movz", "movn", "movk"] in
    def : Alias<mnemonic # " $rd, $imm",
                (!cast<Instruction>(!toupper(mnemonic) # s.Letter) $rd, $imm, 0), true>;

  // `mov` takes the numbers that one instruction can make.
  def MovableNumber # s.Letter : BitPattern<s.Bits> {
    let When = (or (or LowestHalfword<(s.Cast $value)>.IsAlone,
                       LowestHalfword<(not (s.Cast $value))>.IsAlone),
                   s.Bitmask.When);
  }
  def MOV # s.Letter # i
      : Computes<"mov $rd, $imm", s.Plain, (ins !cast<Immediate>("MovableNumber" # s.Letter):$imm),
                 (s.Cast $imm), [WriteALU]>;
}

// `first`, a movz of `value` or a movn of its complement, sets the halfword at the first of
// `places`, and a movk sets each of the others.
class Halfwords<Size s, string first, dag value, list<int> places>
    : ConstantRecipe<s.Plain, !listconcat(
          [(!cast<Instruction>(first # s.Letter) $rd, (and (lshr value, !head(places)), 0xffff),
                                                 !head(places))],
          !foreach(place, !tail(places),
                   (!cast<Instruction>("MOVK" # s.Letter) $rd, (and (lshr $value, place), 0xffff),
                                                          place)))>;

class OneHalfword<Size s, string mnemonic, dag value>
    : ConstantRecipe<s.Plain,
                     [(!cast<Instruction>(mnemonic # s.Letter)
                          $rd, (and (lshr value, LowestHalfword<value>.Place), 0xffff),
                          LowestHalfword<value>.Place)]> {
  let Pseudo = !cast<Instruction>("MOV" # s.Letter # "i");
}

defvar Wanted = (i64 $value);
defvar Complement = (not $value);

// In the order in which assemblers try them.
foreach s = Sizes in {
  def : OneHalfword<s, "MOVZ", Wanted>;
  def : OneHalfword<s, "MOVN", Complement>;
  def : ConstantRecipe<s.Plain, [(!cast<Instruction>("ORR" # s.Letter # "ri") $rd, s.Zero, $value)]> {
    let Pseudo = !cast<Instruction>("MOV" # s.Letter # "i");
  }
}

def : Halfwords<Word, "MOVZ", Wanted, [0, 16]>;
foreach places = [[0, 16], [0, 32], [0, 48], [16, 32], [16, 48], [32, 48],
                  [0, 16, 32], [0, 16, 48], [0, 32, 48], [16, 32, 48]] in {
  def : Halfwords<Doubleword, "MOVZ", Wanted, places>;
  def : Halfwords<Doubleword, "MOVN", Complement, places>;
}
def : Halfwords<Doubleword, "MOVZ", Wanted, [0, 16, 32, 48]>;

//===-- Addresses ---------------------------------------------------------===//

def NearAddress : Address<0x100000>;
def PageAddress : Address { let Relocations = [GotPage, ThreadGotPage, DescriptorPage]; }

def ADR : Computes<"adr $rd, $target", XReg, (ins NearAddress:$target), (i64 $target), [WriteALU]>;
def ADRP : Computes<"adrp $rd, $target", XReg, (ins PageAddress:$target), (and $target, -4096),
                    [WriteALU]>;

// The relocation implies the shift, so these have no semantics.
def FirstHalfwordOfSymbol : Unsigned<16> { let Relocations = FirstHalfwords; }
def LaterHalfwordOfSymbol : Unsigned<16> { let Relocations = LaterHalfwords; }
def MOVZXsymbol
    : Inst<"movz $rd, $imm", (outs XReg:$rd), (ins FirstHalfwordOfSymbol:$imm), [WriteALU]>;
def MOVKXsymbol : Inst<"movk $rd, $imm", (outs XReg:$rd),
                       (ins XReg:$rd, LaterHalfwordOfSymbol:$imm), [WriteALU, ReadALU]>;
