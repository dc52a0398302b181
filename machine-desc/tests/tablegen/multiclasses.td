// `NAME`, nesting, inheritance, and loops that wait for an argument.
class Item<int n> { int N = n; }
class Marked { bit Mark = 0; }

multiclass Pair<int n> {
  def _a : Item<n>;
  def before_ # NAME : Item<!add(n, 1)>;
  def "" { Item First = !cast<Item>(NAME # "_a"); }
}
multiclass Some<list<int> sizes> : Pair<0> {
  foreach size = sizes in
    if !gt(size, 1) then def _big # size : Item<size>;
    else def _small # size : Item<size>;
}
multiclass Unnamed<int n> { def : Item<n>; }

defm P : Pair<1>;
let Mark = 1 in defm Q : Pair<2>, Marked;
foreach k = [7] in defm S # k : Some<[1, k]>;
defm : Unnamed<8>;
defm : Unnamed<9>;
