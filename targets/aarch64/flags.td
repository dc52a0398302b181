// How the flags are set, and the conditions over them.

defvar Negative = (extract NZCV, 3, 3);
defvar IsZero = (extract NZCV, 2, 2);
defvar Carry = (extract NZCV, 1, 1);
defvar Overflow = (extract NZCV, 0, 0);

// The flags after `a op b`. Overflow is written as the amount by which the result's sign misleads,
// so that a signed condition after a subtraction reduces to a comparison of `a` and `b`.
class FlagsOf<Operator op, dag a, dag b> {
  defvar result = (op a, b);
  defvar negative = (slt result, 0);
  dag Value = !cond(
      !eq(op, sub): (concat negative, (eq a, b), (uge a, b), (xor negative, (slt a, b))),
      !eq(op, add): (concat negative, (eq result, 0), (ult result, a),
                            (xor (slt result, a), (slt b, 0))),
      true: (concat negative, (eq result, 0), (i1 0), (i1 0)));
}

// A condition and its opposite, each with the names that it goes by.
class ConditionPair<list<string> names, list<string> opposites, dag holds> {
  list<string> Names = names;
  list<string> Opposites = opposites;
  dag Holds = holds;
}

// In the order of their encodings.
defvar ConditionPairs = [
  ConditionPair<["eq"], ["ne"], IsZero>,
  ConditionPair<["hs", "cs"], ["lo", "cc"], Carry>,
  ConditionPair<["mi"], ["pl"], Negative>,
  ConditionPair<["vs"], ["vc"], Overflow>,
  ConditionPair<["hi"], ["ls"], (and Carry, (not IsZero))>,
  ConditionPair<["ge"], ["lt"], (eq Negative, Overflow)>,
  ConditionPair<["gt"], ["le"], (and (eq Negative, Overflow), (not IsZero))>,
];

def Condition : Keyword<
    ["eq", "ne", "hs", "cs", "lo", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"],
    [0,    1,    2,    2,    3,    3,    4,    5,    6,    7,    8,    9,    10,   11,   12,   13]>;

// Whether $cond holds: its high bits choose the pair, and its low bit the opposite.
defvar EveryCondition =
    !dag(concat, !foreach(n, !range(6, -1, -1), ConditionPairs[n].Holds), ?);
defvar ConditionHolds = (xor (i1 (lshr EveryCondition, (lshr $cond, 1))), (i1 $cond));
