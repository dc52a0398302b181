class Animal { int Legs = 4; }
def cat : Animal;
def stone;

def Numbers {
  list<int> Arithmetic = [!add(1, 2, 3), !sub(1, 3), !mul(2, 3, 4), !div(-7, 2), !logtwo(9)];
  list<int> Bitwise = [!and(6, 3), !or(1, 4), !xor(1, 3, 8), !not(3), 0xFFFFFFFFFFFFFFFF];
  list<int> Shifts = [!shl(1, 4), !sra(-8, 1), !srl(-1, 60)];
  list<bit> Order = [!eq(0b01, 1), !ne(cat, stone), !lt("a", "b"), !le(2, 1), !gt(2, 1), !ge(1, 2)];
  string Chosen = !cond(!lt(5, 0): "negative", true: "other") # !if(0, "a", "b");
}

def Strings {
  string Joined = !strconcat("a", "b" "c", [{d}]) # 1 # cat;
  string Interleaved = !interleave([1, 2], "+");
  list<string> Parts = [!substr("hello", 1, 3), !substr("hello", 4), !subst("a", "oo", "banana")];
  list<string> Cases = [!toupper("a1"), !tolower("B2"), !cast<string>(0b11), !repr([cat])];
  list<int> Places = [!find("abcabc", "c", 3), !find("a", "z"), !size("abc"), !empty("")];
  bit Matches = !match("abc", "^a[[:alpha:]]+$");
}

def Lists {
  list<int> Joined = !listconcat([1], [2]) # !listsplat(3, 2);
  list<list<int>> Ranges = [!range(3), !range(5, 1, -2), !range(["a"]), !range(3, 1)];
  list<int> Flat = !listflatten([[1], [2, 3]]);
  list<int> Removed = !listremove([1, 2, 1], [1]);
  list<int> Sliced = Joined[3...2, 0];
  list<int> Ends = [Joined[1], !head(Joined), !size(!tail(Joined))];
  list<int> Squares = !foreach(x, !filter(y, [1, 2, 3], !gt(y, 1)), !mul(x, x));
  int Legs = !foldl(0, [cat, cat], sum, animal, !add(sum, animal.Legs));
}

def Dags {
  dag Written = (cat:$top 1:$a, "s", $b, (stone 0b10, [1]));
  dag Built = !dag(cat, [1, 2], ["a", ?]);
  dag Joined = !con(Built, (? 3));
  dag Changed = !setdagopname(!setdagop(!setdagname(!setdagarg(Built, 1, "z"), "a", "q"), stone), "n");
  dag Mapped = !foreach(x, (cat cat:$a, (cat stone)), !subst(cat, stone, x));
  Animal Operator = !getdagop<Animal>(Built);
  list<string> Names = [!getdagopname(Written), !getdagname(Built, 0), !getdagarg<string>(Built, 0)];
  list<int> Numbers = [!getdagarg<int>(Built, "a"), !size(Written), !empty((cat))];
}

class Given<int n> { bit IsGiven = !initialized(n); }
def Records : Given<?> {
  list<int> Kinds = [!isa<Animal>(cat), !isa<Animal>(stone), !exists<Animal>("cat"), !exists<Animal>("dog")];
  int Legs = !cast<Animal>("c" # "at").Legs;
  string Shown = !repr(cat);
}
