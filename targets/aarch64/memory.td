// Loads and stores of one register or a pair, in every addressing mode.

def UnscaledOffset : Signed<9>;
foreach bytes = [1, 2, 4, 8, 16] in
  def ScaledOffset # bytes : Multiples<0, 4095, bytes> {
    let Relocations = !listconcat(
        [!cast<Relocation>("Low12By" # bytes), !cast<Relocation>("ThreadLow12By" # bytes)],
        !if(!eq(bytes, 8), [GotLow12, GotPageLow15, ThreadGotLow12, DescriptorLow12], []));
  }
foreach bytes = [4, 8, 16] in
  def PairOffset # bytes : Multiples<-64, 63, bytes>;

// What moves between a register and memory. `suffix` ends the mnemonic.
class Transfer<bit isLoad, string suffix, string letter, int bytes, Operator extend> {
  bit IsLoad = isLoad;
  string Verb = !if(isLoad, "ld", "st");
  string Suffix = suffix;
  string Name = !toupper(Verb # "r" # suffix) # letter;
  string PairName = !toupper(Verb # "p" # suffix) # letter;
  RegisterClass Reg = !cast<RegisterClass>(letter # "Reg");
  int Bytes = bytes;
  int Scale = !logtwo(bytes);
  Operator Extend = extend;
  bit HasSemantics = !le(bytes, 8);     // No value is wider than 64 bits.
}
class Loaded<string suffix, string letter, int bytes, Operator extend = zext>
    : Transfer<true, suffix, letter, bytes, extend>;
class Stored<string suffix, string letter, int bytes> : Transfer<false, suffix, letter, bytes, zext>;

defvar IntegerLoads = [
  Loaded<"b", "W", 1>, Loaded<"h", "W", 2>, Loaded<"", "W", 4>, Loaded<"", "X", 8>,
  Loaded<"sb", "W", 1, sext>, Loaded<"sb", "X", 1, sext>,
  Loaded<"sh", "W", 2, sext>, Loaded<"sh", "X", 2, sext>, Loaded<"sw", "X", 4, sext>,
];
defvar IntegerStores =
    [Stored<"b", "W", 1>, Stored<"h", "W", 2>, Stored<"", "W", 4>, Stored<"", "X", 8>];
defvar FloatTransfers = [
  Loaded<"", "B", 1>, Loaded<"", "H", 2>, Loaded<"", "S", 4>, Loaded<"", "D", 8>,
  Loaded<"", "Q", 16>,
  Stored<"", "B", 1>, Stored<"", "H", 2>, Stored<"", "S", 4>, Stored<"", "D", 8>,
  Stored<"", "Q", 16>,
];
defvar Transfers = !listconcat(IntegerLoads, IntegerStores, FloatTransfers);

// The statement that moves `operand`, written (? $name), from or to `address`.
class Move<Transfer t, dag operand, dag address> {
  defvar width = !if(t.HasSemantics, !mul(t.Bytes, 8), 64);
  defvar loaded = (!cast<Operator>("load" # width) address);
  dag Statement = !cond(
      !not(t.HasSemantics): (!cast<Operator>(!if(t.IsLoad, "reads", "writes")) address, t.Bytes),
      !not(t.IsLoad): !con((!cast<Operator>("store" # width) address), operand),
      !eq(width, !head(t.Reg.Members).Width): !con(operand, (set loaded)),
      true: !con(operand, (set (t.Extend loaded))));
}

// `data` holds the registers that move, and `inputs` the operands of the address.
class Access<Transfer t, string syntax, dag data, dag inputs, list<dag> moves,
             list<SchedReadWrite> sched, bit updatesBase = false>
    : Inst<syntax,
           !con(!if(t.IsLoad, !setdagop(data, outs), (outs)),
                !if(updatesBase, (outs XOrSP:$rn), (outs))),
           !con(!if(t.IsLoad, (ins), data), inputs), sched> {
  defvar statements = !listconcat(moves, !if(updatesBase, [(set $rn, (add $rn, $offset))], []));
  let Semantics = !if(t.HasSemantics, statements, ?);
  let Effects = !if(t.HasSemantics, [], statements);
  let HasDistinctOutputs = !or(updatesBase, !and(t.IsLoad, !gt(!size(data), 1)));
}

defvar AtBase = (i64 $rn);
defvar AtOffset = (add $rn, $offset);

//===-- One register ------------------------------------------------------===//

class Single<Transfer t, string stem, string where, dag inputs, dag address,
             list<SchedReadWrite> sched, bit updatesBase = false>
    : Access<t, t.Verb # stem # t.Suffix # " $rt, " # where, (ins t.Reg:$rt), inputs,
             [Move<t, (? $rt), address>.Statement], sched, updatesBase>;

class Indexed<Transfer t, string index, RegisterClass indexClass, dag value>
    : Single<t, "r", "[$rn, $rm" # index # "]", (ins XOrSP:$rn, indexClass:$rm), (add $rn, value),
             !if(t.IsLoad, [WriteLoadIndexed, ReadIndexed], [WriteStore, ReadIndexed, ReadIndexed])>;

foreach t = Transfers in {
  defvar mnemonic = t.Verb # "r" # t.Suffix;
  defvar plain = [!if(t.IsLoad, WriteLoad, WriteStore)];
  defvar updating = [!if(t.IsLoad, WriteLoadUpdating, WriteStoreUpdating), WriteNewBase];
  defvar scaled = (ins XOrSP:$rn, !cast<Immediate>("ScaledOffset" # t.Bytes):$offset);
  defvar unscaled = (ins XOrSP:$rn, UnscaledOffset:$offset);

  def t.Name : Single<t, "r", "[$rn, $offset]", scaled, AtOffset, plain>;
  def t.Name # "unscaled" : Single<t, "ur", "[$rn, $offset]", unscaled, AtOffset, plain>;
  def t.Name # pre : Single<t, "r", "[$rn, $offset]!", unscaled, AtOffset, updating, true>;
  def t.Name # post : Single<t, "r", "[$rn], $offset", unscaled, AtBase, updating, true>;

  defvar anyOffset = !cast<Instruction>(t.Name # "unscaled");
  def : Alias<mnemonic # " $rt, [$rn]", (!cast<Instruction>(t.Name) $rt, $rn, 0), true>;
  def : Alias<t.Verb # "ur" # t.Suffix # " $rt, [$rn]", (anyOffset $rt, $rn, 0), true>;
  def : Alias<mnemonic # " $rt, [$rn, $offset]", (anyOffset $rt, $rn, $offset)>;

  defvar by = " #" # t.Scale;
  def t.Name # index : Indexed<t, "", XReg, (i64 $rm)>;
  def t.Name # uxtw : Indexed<t, ", uxtw", WReg, (zext $rm)>;
  def t.Name # sxtw : Indexed<t, ", sxtw", WReg, (sext $rm)>;
  def t.Name # indexScaled : Indexed<t, ", lsl" # by, XReg, (shl $rm, t.Scale)>;
  def t.Name # uxtwScaled : Indexed<t, ", uxtw" # by, WReg, (shl (zext $rm), t.Scale)>;
  def t.Name # sxtwScaled : Indexed<t, ", sxtw" # by, WReg, (shl (sext $rm), t.Scale)>;

  if !and(t.IsLoad, !ge(t.Bytes, 4)) then
    def t.Name # literal
        : Single<t, "r", "$target", (ins NearAddress:$target), (i64 $target), plain>;
}

//===-- Pairs -------------------------------------------------------------===//

class Pair<Transfer t, string stem, string where, dag address, bit updatesBase = false>
    : Access<t, t.Verb # stem # t.Suffix # " $rt, $rt2, " # where, (ins t.Reg:$rt, t.Reg:$rt2),
             (ins XOrSP:$rn, !cast<Immediate>("PairOffset" # t.Bytes):$offset),
             [Move<t, (? $rt), address>.Statement,
              Move<t, (? $rt2), (add address, t.Bytes)>.Statement],
             [], updatesBase> {
  defvar width = !if(!eq(stem, "np"), 64, !mul(t.Bytes, 8));
  defvar timing = !cast<AccessTiming>(!if(t.IsLoad, "LoadPair" # width, "Store") # "Timing");
  let Sched = !listconcat([!cond(!and(t.IsLoad, !eq(stem, "np")): WriteLoadOtherPair,
                                 !not(updatesBase): timing.Plain,
                                 !and(t.IsLoad, !eq(t.Reg, SReg)): WriteLoadFloatPairUpdating,
                                 true: timing.Updating)],
                          !if(t.IsLoad, [!cast<SchedWrite>("WriteSecondOfPair" # width)], []),
                          !if(updatesBase, [WriteNewBase], []));
}

multiclass PairAtOffset<Transfer t, string stem> {
  def NAME : Pair<t, stem, "[$rn, $offset]", AtOffset>;
  def : Alias<t.Verb # stem # t.Suffix # " $rt, $rt2, [$rn]",
              (!cast<Instruction>(NAME) $rt, $rt2, $rn, 0), true>;
}

foreach t = !filter(each, Transfers, !ge(each.Bytes, 4)) in {
  defm t.PairName : PairAtOffset<t, "p">;
  def t.PairName # pre : Pair<t, "p", "[$rn, $offset]!", AtOffset, true>;
  def t.PairName # post : Pair<t, "p", "[$rn], $offset", AtBase, true>;
  if !eq(t.Suffix, "") then
    defm t.PairName # streaming : PairAtOffset<t, "np">;
}

//===-- Prefetches --------------------------------------------------------===//

def PrefetchKind : Keyword<!listflatten(
    !foreach(use, ["pld", "pst", "pli"], !listflatten(
        !foreach(level, ["l1", "l2", "l3"], [use # level # "keep", use # level # "strm"]))))>;
def PrefetchOffset : Multiples<0, 4095, 8>;

// It has no result, so only a side effect keeps it.
class Prefetch<string mnemonic, string offset, dag inputs>
    : Inst<mnemonic # " $kind, [$rn, " # offset # "]", (outs),
           !con((ins PrefetchKind:$kind, XOrSP:$rn), inputs), [WriteLoad]> {
  let HasSideEffects = true;
}

def PRFM : Prefetch<"prfm", "$offset", (ins PrefetchOffset:$offset)>;
def PRFUM : Prefetch<"prfum", "$offset", (ins UnscaledOffset:$offset)>;
def PRFMindex : Prefetch<"prfm", "$rm", (ins XReg:$rm)>;
def PRFMindexScaled : Prefetch<"prfm", "$rm, lsl #3", (ins XReg:$rm)>;
def : Alias<"prfm $kind, [$rn]", (PRFM $kind, $rn, 0), true>;
def : Alias<"prfm $kind, [$rn, $offset]", (PRFUM $kind, $rn, $offset)>;
