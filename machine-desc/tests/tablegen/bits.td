// An encoding keeps its references to operands that have no value.
class Format<bits<4> code4> {
  bits<3> operand;
  bits<8> Encoding;
  let Encoding{7...4} = code4;
  let Encoding{2-0} = operand;
  bits<2> High = code4{3, 2};
}
def Open : Format<0b1001>;
let Encoding<3> = 1 in
def Closed : Format<-2> { let operand = 5; int Number = Encoding; }

def Literals {
  bits<4> Joined = {0b10, 1, ?};
  bits<4> Reversed;
  let Reversed{0...3} = 0b0011;
  bits<2> OfInt = 6{2...1};
  bit Flag = true;
  field int Hole;
  field string Waiting = "x" # Hole # "y";
}
