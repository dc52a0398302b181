// Ordered, exclusive and atomic accesses. Each has side effects, which keeps it in its place among
// the other accesses.

class Ordered<Transfer t, string stem>
    : Single<t, stem, "[$rn]", (ins XOrSP:$rn), AtBase, [!if(t.IsLoad, WriteLoad, WriteStore)]> {
  let HasSideEffects = true;
}

class Atomic<string syntax, dag outputs, dag inputs, list<dag> effects, SchedWrite write>
    : Inst<syntax # ", [$rn]", outputs, !con(inputs, (ins XOrSP:$rn)), [write]> {
  let Effects = effects;
  let HasSideEffects = true;
}

class ReadModifyWrite<string mnemonic, Transfer t, dag outputs, dag inputs>
    : Atomic<mnemonic # t.Suffix # " $rs, $rt", outputs, inputs,
             [(reads $rn, t.Bytes), (writes $rn, t.Bytes)], WriteAtomic> {
  let Requires = [HasLSE];
}

foreach t = !filter(each, IntegerLoads, !eq(each.Extend, zext)) in {
  def t.Name # acquire : Ordered<t, "ar">;
  def t.Name # acquirePC : Ordered<t, "apr"> { let Requires = [HasRCPC]; }
}

foreach t = IntegerStores in {
  def t.Name # release : Ordered<t, "lr">;

  foreach load = ["ldx", "ldax"] in {
    def !toupper(load) # R # t.Bytes
        : Atomic<load # "r" # t.Suffix # " $rt", (outs t.Reg:$rt), (ins), [(reads $rn, t.Bytes)],
                 WriteLoad>;
    if !ge(t.Bytes, 4) then
      def !toupper(load) # P # t.Bytes
          : Atomic<load # "p $rt, $rt2", (outs t.Reg:$rt, t.Reg:$rt2), (ins),
                   [(reads $rn, !mul(2, t.Bytes))], WriteLoadOtherPair> {
        let Sched = [WriteLoadOtherPair, WriteSecondOfPair64];
        let HasDistinctOutputs = true;
      }
  }

  // A store that fails leaves the old bytes, so it reads them too.
  foreach store = ["stx", "stlx"] in
    let HasDistinctOutputs = true in {
      def !toupper(store) # R # t.Bytes
          : Atomic<store # "r" # t.Suffix # " $rs, $rt", (outs WReg:$rs), (ins t.Reg:$rt),
                   [(reads $rn, t.Bytes), (writes $rn, t.Bytes)], WriteStoreExclusive>;
      if !ge(t.Bytes, 4) then
        def !toupper(store) # P # t.Bytes
            : Atomic<store # "p $rs, $rt, $rt2", (outs WReg:$rs), (ins t.Reg:$rt, t.Reg:$rt2),
                     [(reads $rn, !mul(2, t.Bytes)), (writes $rn, !mul(2, t.Bytes))],
                     WriteStoreExclusive>;
    }

  foreach order = ["", "a", "l", "al"] in {
    defvar suffix = !toupper(order) # t.Bytes;
    def CAS # suffix
        : ReadModifyWrite<"cas" # order, t, (outs t.Reg:$rs), (ins t.Reg:$rs, t.Reg:$rt)>;
    def SWP # suffix : ReadModifyWrite<"swp" # order, t, (outs t.Reg:$rt), (ins t.Reg:$rs)>;

    foreach op = ["add", "clr", "eor", "set"] in {
      defvar name = "LD" # !toupper(op) # suffix;
      def name : ReadModifyWrite<"ld" # op # order, t, (outs t.Reg:$rt), (ins t.Reg:$rs)>;
      if !or(!eq(order, ""), !eq(order, "l")) then
        def : Alias<"st" # op # order # t.Suffix # " $rs, [$rn]",
                    (!cast<Instruction>(name) !if(!eq(t.Bytes, 8), XZR, WZR), $rs, $rn), true>;
    }
  }
}

class Exclusives<list<string> stems> {
  list<Instruction> List = !listflatten(
      !foreach(stem, stems, !foreach(form, ["R1", "R2", "R4", "R8", "P4", "P8"],
                                     !cast<Instruction>(stem # form))));
}

// Another access between the two could clear the reservation every time round.
def : FrozenSequence<Exclusives<["LDX", "LDAX"]>.List, Exclusives<["STX", "STLX"]>.List>;
