/* Comments /* nest */. */
#define WIDE
#ifdef WIDE
deftype Word = bits<4>;
#ifndef WIDE
  this is never read "
#endif
#else
deftype Word = bits<2>;
#endif

class Item<int n = 0> { Word N = n; }
defvar last = 2;
defset list<Item> All = {
  foreach i = 1...last in def Up # i : Item<i>;
  defset list<Item> Some = {
    foreach i = {10-9, 4} in def Down # i : Item<i>;
  }
}
if !exists<Item>("Up3") then def Wrong;
else if last then { defvar name = "Right"; def name; }

def Sets {
  list<Item> Both = All;
  list<Item> Inner = Some;
  list<Item> Found = !instances<Item>("^Down");
}
assert !eq(!size(All), 5), "five defs";
