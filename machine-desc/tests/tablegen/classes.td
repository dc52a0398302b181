// Template arguments, inheritance and `let`. Fields are resolved last.
class Box<int width, int height = !add(width, 1), string label = "box"> {
  int Width = width;
  int Height = height;
  int Area = !mul(Width, Height);
  string Label = label # ":" # NAME;
  assert !gt(Width, 0), "a box has a width";
}
def Plain : Box<2>;
def Named : Box<label = "named", width = 3>;
def Late : Box<2> { let Height = 10; }
let Width = 5 in {
  def Outer : Box<1>;
  def Inner : Box<1> { let Width = 6; }
}

// The later superclass wins, also through a shared one.
class Base { int Value = 1; }
class Left : Base { let Value = 2; }
class Right : Base;
def Diamond : Left, Right;

class Node;
class Edge<Node to> { Node To = to; }
class Node { Node Next = ?; }
def Loop : Node { let Next = Loop; }
def ToLoop : Edge<Loop>;

// Equal `Class<...>` values are one def.
class Factorial<int n> { int Value = !if(!le(n, 1), 1, !mul(n, Factorial<!sub(n, 1)>.Value)); }
def Uses {
  defvar three = 3;
  int Six = Factorial<three>.Value;
  Factorial Same = Factorial<3>;
  Factorial Other = Factorial<n = 3>;
}
