// Neon loads and stores of register lists.

// What one of them moves: the list, any text and operands that go with it, and how many bytes.
class Structure<bit isLoad, string stem, int count, string lanes, string lane, dag more, dag moreArgs,
                int bytes, string timing> {
  bit IsLoad = isLoad;
  string Mnemonic = !if(isLoad, "ld", "st") # stem;
  int Count = count;
  RegisterList List = RegisterList<count, lanes>;
  string Lane = lane;
  dag More = more;
  dag MoreArgs = moreArgs;
  int Bytes = bytes;
  AccessTiming Timing = !cast<AccessTiming>(!if(isLoad, "LoadList", "StoreList") # timing # "Timing");
}

// `step` is the text that updates the base, if any, and `update` the statement that does.
multiclass ListAccess<Structure s, string step, list<dag> update, dag inputs = (ins),
                      dag args = (?)> {
  defvar updates = !not(!empty(update));
  defvar where = s.Lane # ", [$rn]" # step;
  // A load of one lane keeps the others.
  defvar readsList = !or(!not(s.IsLoad), !ne(s.Lane, ""));

  def NAME : Instruction {
    let Syntax = s.Mnemonic # " " # s.List.Text # where;
    let Outs = !con(!if(s.IsLoad, !setdagop(s.List.Operands, outs), (outs)),
                    !if(updates, (outs XOrSP:$rn), (outs)));
    let Ins = !con(!if(readsList, s.List.Operands, (ins)), (ins XOrSP:$rn), s.More, inputs);
    let Effects = !listconcat([!if(s.IsLoad, (reads $rn, s.Bytes), (writes $rn, s.Bytes))], update);
    let Sched = !cond(
        !not(updates): [s.Timing.Plain],
        s.IsLoad: !listconcat(!listsplat(s.Timing.Updating, s.Count), [WriteNewBase]),
        true: [s.Timing.Updating, WriteNewBase]);
    let HasFixedRegisters = !gt(s.Count, 1);
  }

  if !gt(s.Count, 1) then
    def : Alias<s.Mnemonic # " " # s.List.Range # where,
                !con((!cast<Instruction>(NAME)),
                     !if(!and(updates, !not(s.IsLoad)), !con((? $rn), s.List.RangeArgs),
                         !con(s.List.RangeArgs, (? $rn))),
                     s.MoreArgs, args)> {
      let When = s.List.RangeFits;
    }
}

multiclass ListAccesses<Structure s> {
  defm NAME : ListAccess<s, "", []>;
  defm post : ListAccess<s, ", #" # s.Bytes, [(set $rn, (add $rn, s.Bytes))]>;
  defm step : ListAccess<s, ", $rm", [(set $rn, (add $rn, $rm))], (ins XPlain:$rm), (? $rm)>;
}

def AnyHalfLanes : Keyword<["8b", "4h", "2s", "1d"]>;

// Whole registers: `count` of them, interleaved in groups of `group` lanes.
multiclass WholeRegisters<int group, int count> {
  foreach width = [64, 128] in {
    defvar lanes = (ins !cond(!eq(width, 128): AnyLanes.Full, !eq(group, 1): AnyHalfLanes,
                              true: AnyLanes.Half):$t);
    defvar transfers = !mul(count, !div(width, 64));
    defvar passes = !cond(!eq(group, 1): [1, 1, 2, 4][!sub(count, 1)], !eq(transfers, 2): 2, true: 4);
    defvar stem = !cast<string>(group);
    defm LD # NAME # v # width : ListAccesses<Structure<true, stem, count, "$t", "", lanes, (? $t),
                                                       !mul(transfers, 8), !cast<string>(transfers)>>;
    defm ST # NAME # v # width : ListAccesses<Structure<false, stem, count, "$t", "", lanes, (? $t),
                                                       !mul(transfers, 8), !cast<string>(passes)>>;
  }
}

foreach count = 1...4 in {
  defm "1x" # count : WholeRegisters<1, count>;
  if !gt(count, 1) then
    defm count # x # count : WholeRegisters<count, count>;

  // One element for each register: in one lane, or copied to all of them.
  foreach e = Elements in {
    defvar bytes = !mul(count, !div(e.Bits, 8));
    defvar timing = !if(!eq(count, 1), "1", "2");
    foreach verb = ["LD", "ST"] in
      defm verb # count # e.Name
          : ListAccesses<Structure<!eq(verb, "LD"), !cast<string>(count), count, e.Letter, "[$lane]",
                                   (ins e.Lane:$lane), (? $lane), bytes, timing>>;
    defm LD # count # R # e.Name
        : ListAccesses<Structure<true, count # "r", count, "$t", "",
                                 (ins Keyword<[e.Half, e.Full]>:$t), (? $t), bytes, timing>>;
  }
}
