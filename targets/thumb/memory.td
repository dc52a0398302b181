// Loads and stores: single, paired, by lists, and of literals.

def Offset : Immediate<-255, 4095>;
def Step : Immediate<-255, 255>;
def PairOffset : Multiples<-255, 255, 4>;
def IndexShift : Immediate<1, 3>;

// A way to write an address: its text, its operands, the place, and whether the base then moves by $offset.
class Mode<string suffix, string text, dag inputs, dag place, bit steps = false> {
  string Suffix = suffix;
  string Text = text;
  dag Inputs = !con((ins GPROrSP:$base), inputs);
  dag Place = place;
  bit Steps = steps;
  dag Outputs = !if(steps, (outs GPROrSP:$base), (outs));
  list<dag> Stepping = !if(steps, [(set $base, (add $base, $offset))], []);
  list<SchedReadWrite> Reads = !listsplat(!cast<SchedReadWrite>(ReadAddress), !if(!eq(!substr(suffix, 0, 1), "r"), 2, 1));
}

class Displaced<Immediate offset, Immediate step> {
  list<Mode> List = [
    Mode<"", "[$base, $offset]", (ins offset:$offset), (add $base, $offset)>,
    Mode<"pre", "[$base, $offset]!", (ins step:$offset), (add $base, $offset), true>,
    Mode<"post", "[$base], $offset", (ins step:$offset), (i32 $base), true>];
}

defvar Modes = !listconcat(Displaced<Offset, Step>.List, [
  Mode<"rr", "[$base, $index]", (ins GPR:$index), (add $base, $index)>,
  Mode<"rs", "[$base, $index, lsl $shift]", (ins GPR:$index, IndexShift:$shift), (add $base, (shl $index, $shift))>]);

class Loads<string syntax, Mode m, dag outputs, list<dag> sets, SchedWrite write>
    : Does<syntax # ", " # m.Text, !con(outputs, m.Outputs), m.Inputs, !listconcat(sets, m.Stepping),
           !listconcat(!listsplat(!cast<SchedReadWrite>(write), !size(sets)), !if(m.Steps, [WriteBase], []), m.Reads)> {
  let HasDistinctOutputs = m.Steps;
}

class Stores<string syntax, Mode m, dag inputs, list<dag> stores, SchedWrite write>
    : Does<syntax # ", " # m.Text, m.Outputs, !con(inputs, m.Inputs), !listconcat(stores, m.Stepping),
           !listconcat([write], !if(m.Steps, [WriteBase], []), !listsplat(!cast<SchedReadWrite>(ReadStored), !size(stores)), m.Reads)> {
  let HasDistinctOutputs = m.Steps;
}

foreach m = Modes in {
  def LDR # m.Suffix : Loads<"ldr $rt", m, (outs GPR:$rt), [(set $rt, (load32 m.Place))], WriteLoad>;
  def LDRH # m.Suffix : Loads<"ldrh $rt", m, (outs GPR:$rt), [(set $rt, (zext (load16 m.Place)))], WriteNarrowLoad>;
  def LDRB # m.Suffix : Loads<"ldrb $rt", m, (outs GPR:$rt), [(set $rt, (zext (load8 m.Place)))], WriteNarrowLoad>;
  def LDRSH # m.Suffix : Loads<"ldrsh $rt", m, (outs GPR:$rt), [(set $rt, (sext (load16 m.Place)))], WriteNarrowLoad>;
  def LDRSB # m.Suffix : Loads<"ldrsb $rt", m, (outs GPR:$rt), [(set $rt, (sext (load8 m.Place)))], WriteNarrowLoad>;
  def STR # m.Suffix : Stores<"str $rt", m, (ins !if(!empty(m.Suffix), GPROrSP, GPR):$rt), [(store32 m.Place, $rt)], WriteStore>;
  def STRH # m.Suffix : Stores<"strh $rt", m, (ins GPR:$rt), [(store16 m.Place, $rt)], WriteStore>;
  def STRB # m.Suffix : Stores<"strb $rt", m, (ins GPR:$rt), [(store8 m.Place, $rt)], WriteStore>;
}

foreach name = ["LDR", "LDRH", "LDRB", "LDRSH", "LDRSB", "STR", "STRH", "STRB"] in {
  def : Alias<!tolower(name) # " $rt, [$base]", (Named<name>.Record $rt, $base, 0), true>;
  def : ShortForm<(Named<name # "rr">.Record Low:$rt, Low:$base, Low:$index), 2>;
}
foreach name = ["LDR", "STR"] in {
  def : ShortForm<(Named<name>.Record Low:$rt, Low:$base, WordOffset:$offset), 2>;
  def : ShortForm<(Named<name>.Record Low:$rt, SP, StackOffset:$offset), 2>;
  def : ShortForm<(Named<name # "H">.Record Low:$rt, Low:$base, HalfwordOffset:$offset), 2>;
  def : ShortForm<(Named<name # "B">.Record Low:$rt, Low:$base, ByteOffset:$offset), 2>;
}

//===-- Pairs -------------------------------------------------------------===//

let NeedsAlignedBase = true in
  foreach m = Displaced<PairOffset, PairOffset>.List in {
    defvar next = (add m.Place, 4);
    def LDRD # m.Suffix : Loads<"ldrd $rt, $rt2", m, (outs GPR:$rt, GPR:$rt2), [(set $rt, (load32 m.Place)), (set $rt2, (load32 next))], WritePairLoad> {
      let When = (ne $rt, $rt2);
    }
    def STRD # m.Suffix : Stores<"strd $rt, $rt2", m, (ins GPR:$rt, GPR:$rt2), [(store32 m.Place, $rt), (store32 next, $rt2)], WritePairStore>;
  }

// gcc leaves out a second register that follows the first.
def FirstOfPair : RegisterClass<Numbered<"R", 0, 11>.List>;
foreach name = ["ldrd", "strd"] in {
  defvar plain = Named<!toupper(name)>.Record;
  def : Alias<name # " $rt, $rt2, [$base]", (plain $rt, $rt2, $base, 0), true>;
  let Ins = (ins FirstOfPair:$rt) in {
    def : Alias<name # " $rt, [$base]", (plain $rt, (following $rt, 1), $base, 0)>;
    def : Alias<name # " $rt, [$base, $offset]", (plain $rt, (following $rt, 1), $base, $offset)>;
  }
}
let Ins = (ins FirstOfPair:$rt) in {
  def : Alias<"ldrd $rt, [$base, $offset]!", (LDRDpre $rt, (following $rt, 1), $base, $offset)>;
  def : Alias<"ldrd $rt, [$base], $offset", (LDRDpost $rt, (following $rt, 1), $base, $offset)>;
  def : Alias<"strd $rt, [$base, $offset]!", (STRDpre $base, $rt, (following $rt, 1), $offset)>;
  def : Alias<"strd $rt, [$base], $offset", (STRDpost $base, $rt, (following $rt, 1), $offset)>;
}

//===-- Lists -------------------------------------------------------------===//

def BeforePC : ListOfRegisters<GPR, "pc"> { let Max = 0x1fff; }
def LowList : ListOfRegisters<GPR> { let Max = 255; }
def LowOrLRList : ListOfRegisters<GPR> { let When = (eq (and $value, 0x1f00), 0); }
def LowBeforePC : ListOfRegisters<GPR, "pc"> { let Max = 255; }

class Lists<string syntax, dag inputs> : Does<syntax, (outs), inputs, [], [WriteALU]>;

defvar Ascend = (ADDri $base, $base, $amount);
defvar Descend = (SUBri $base, $base, (neg $amount));
defvar LoadWord = (LDR $value, $base, $offset);
defvar StoreWord = (STR $value, $base, $offset);

// A pop into the program counter is read as one into the link register, and a return. That register
// really keeps its value, so it counts as read.
def PUSH : Lists<"push {$list}", (ins SavedList:$list)>;
def POP : Lists<"pop {$list}", (ins SavedList:$list)>;
let Uses = [LR] in {
  def POPpc : Lists<"pop {$list}", (ins BeforePC:$list)>;
  def LDRpcPost : Lists<"ldr pc, [sp], #4", (ins)>;
}
def : ListTransfer<PUSH, StoreWord> { let Descends = true; let Step = Descend; }
def : ListTransfer<POP, LoadWord> { let Step = Ascend; }
def : ListTransfer<POPpc, LoadWord> { let Step = Ascend; let Return = (BX LR); }
def : Compound<LDRpcPost, [(LDR LR, SP, 0), (ADDri SP, SP, 4), (BX LR)]>;
def : ShortForm<(PUSH LowOrLRList:$list), 2>;
def : ShortForm<(POP LowList:$list), 2>;
def : ShortForm<(POPpc LowBeforePC:$list), 2>;

foreach name = ["ldm", "stm"] in
  foreach descends = [false, true] in
    foreach steps = [false, true] in {
      defvar record = !toupper(name) # !if(descends, "DB", "") # !if(steps, "step", "");
      defvar operands = " $base" # !if(steps, "!", "") # ", {$list}";
      def record : Lists<name # !if(descends, "db", "") # operands, (ins GPROrSP:$base, SavedList:$list)> {
        // A base that steps is not in the list, whose bits leave out the stack pointer. That steps only as a
        // stack does, since GNU as may take any other for a push or a pop.
        let When = !if(steps, (select (eq $base, 13), (i1 !eq(descends, !eq(name, "stm"))), (not (i1 (lshr $list, (umin $base, 13))))), ?);
      }
      def : ListTransfer<Named<record>.Record, !if(!eq(name, "ldm"), LoadWord, StoreWord)> {
        let Descends = descends;
        let Step = !if(steps, !if(descends, Descend, Ascend), ?);
      }
      if !not(descends) then
        def : Alias<name # "ia" # operands, (Named<record>.Record $base, $list)>;
    }
foreach record = [LDMstep, STMstep] in
  def : ShortForm<(record Low:$base, LowList:$list), 2>;

//===-- Literals ----------------------------------------------------------===//

def FarPoolAddress : Address<4092>;

def LDRlit : Computes<"ldr $rd, $label", (ins FarPoolAddress:$label), (load32 $label), [WriteLoad]>;
def LDRconst : Computes<"ldr $rd, =$value", (ins Literal:$value), (i32 $value), [WriteLoad]> {
  let Requires = [HasLiterals];
  let HasExactSize = false;
}
def ADR : Computes<"adr $rd, $label", (ins FarPoolAddress:$label), (i32 $label)> { let HasExactSize = false; }
def : ShortForm<(LDRlit Low:$rd, PoolAddress:$label), 2>;
def : ShortForm<(LDRconst Low:$rd, $value), 2>;
def : LiteralLoad<LDRlit, LDRconst> { let TakeAddress = ADR; let LoadPair = LDRD; }

def : ConstantRecipe<GPR, [(MOVi $rd, $value)]>;
def : ConstantRecipe<GPR, [(MVNri $rd, (not $value))]>;
def : ConstantRecipe<GPR, [(LDRconst $rd, $value)]>;
def : ConstantRecipe<GPR, [(MOVi $rd, (and $value, 0xffff)), (MOVT $rd, (and (lshr $value, 16), 0xffff))]>;

//===-- Exclusive accesses ------------------------------------------------===//

let HasSideEffects = true in {
  foreach size = ["", "h", "b"] in {
    defvar bytes = !cond(!empty(size): 4, !eq(size, "h"): 2, true: 1);
    def LDREX # !toupper(size) : Inst<"ldrex" # size # " $rt, [$base]", (outs GPR:$rt), (ins GPROrSP:$base), [WriteLoad]> {
      let Effects = [(reads $base, bytes)];
    }
    def STREX # !toupper(size) : Inst<"strex" # size # " $rd, $rt, [$base]", (outs GPR:$rd), (ins GPR:$rt, GPROrSP:$base), [WriteLoad]> {
      let Effects = [(reads $base, bytes), (writes $base, bytes)];
      let HasDistinctOutputs = true;
    }
  }
  def CLREX : Inst<"clrex", (outs), (ins)>;
}
def : FrozenSequence<[LDREX, LDREXH, LDREXB], [STREX, STREXH, STREXB]>;
