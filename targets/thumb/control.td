// Branches, tables, and the prefixes of conditional instructions.

def BranchAddress : Address<0xffff0>;
def SkipAddress : Address<128> { let IsForwardOnly = true; }

def B : Control<"b $target", (ins CallAddress:$target), [(jump $target)]>;
defm B : Branches<BranchAddress, 4>;

defvar BranchOfEach = !listflatten(!foreach(pair, ConditionPairs,
    [Named<"B" # !head(pair.Names)>.Record, Named<"B" # !head(pair.Opposites)>.Record]));

def : ShortForm<(B ShortJumpAddress:$target), 2>;
foreach branch = BranchOfEach in
  def : ShortForm<(branch ShortBranchAddress:$target), 2>;

let Size = 2, IsPredicable = false in {
  def CBZ : Control<"cbz $rn, $target", (ins Low:$rn, SkipAddress:$target), [(branch (eq $rn, 0), $target)]>;
  def CBNZ : Control<"cbnz $rn, $target", (ins Low:$rn, SkipAddress:$target), [(branch (ne $rn, 0), $target)]>;
}
def : OppositeBranches<CBZ, CBNZ>;
def : FusedBranch<(CBZ $rn, $target), (CMPri $rn, 0), (Beq $target)>;
def : FusedBranch<(CBNZ $rn, $target), (CMPri $rn, 0), (Bne $target)>;

let IsPredicable = false in {
  def TBB : Control<"tbb [pc, $index]", (ins GPR:$index), [(jump (add (next_pc), (shl (zext (load8 (add (next_pc), $index))), 1)))]>;
  def TBH : Control<"tbh [pc, $index, lsl #1]", (ins GPR:$index),
                    [(jump (add (next_pc), (shl (zext (load16 (add (next_pc), (shl $index, 1)))), 1)))]>;
  def LDRpcIndexed : Control<"ldr pc, [$base, $index, lsl #2]", (ins GPR:$base, GPR:$index), [(jump (load32 (add $base, (shl $index, 2))))]>;
}
def : InlineTable<TBB, ".byte", 2>;
def : InlineTable<TBH, ".2byte", 2>;
def : AddressTable<ADR, LDRpcIndexed>;

def Condition : Keyword<
    ["eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"],
    [0,    1,    2,    2,    3,    3,    4,    5,    6,    7,    8,    9,    10,   11,   12,   13]>;

// The high bits of a condition choose its pair, and the low bit the opposite.
defvar EveryCondition = !dag(concat, !foreach(n, !range(6, -1, -1), ConditionPairs[n].Holds), ?);
def : Predication<Condition, (xor (i1 (lshr EveryCondition, (lshr $cond, 1))), (i1 $cond)), BranchOfEach>;

// Each further letter says `then` or `else` of one more instruction.
foreach more = ["", "t", "e", "tt", "te", "et", "ee", "ttt", "tte", "tet", "tee", "ett", "ete", "eet", "eee"] in {
  def IT # !toupper(more) : Does<"it" # more # " $cond", (outs), (ins Condition:$cond), [], [WritePrefix]> {
    let Size = 2;
    let IsPredicable = false;
    let IsFrozen = true;
  }
  def : PredicatePrefix<Named<"IT" # !toupper(more)>.Record,
                        !listconcat([true], !foreach(n, !range(!size(more)), !eq(!substr(more, n, 1), "t")))>;
}
