// The CV32E40P's SIMD instructions, on two halves (.h) or four bytes (.b) of an integer register.
// The encodings and the semantics are tested on its Verilog.

def ExtXcvsimd : Feature<"xcvsimd">;

def Unsigned6 : Unsigned<6>;

// `selector` is the top six bits. The last bit of funct3 says that lanes are bytes, and the other two
// give the form.
class Packed<string name, int selector, int form, int width, dag value, SchedWrite write = WriteALU>
    : Binary<"cv." # name, value, write>,
      RBits<0x7b, !add(!mul(form, 2), !eq(width, 8)), !mul(selector, 2)> {
  let Requires = [ExtXcvsimd];
}

// A number of six bits stands for the second register, with its lowest bit above the others.
class PackedWithNumber<string name, bits<6> selector, int form, int width, Immediate kind, dag value,
                       SchedWrite write = WriteALU>
    : WithImmediate<"cv." # name, kind, value, write> {
  bits<5> rd; bits<5> rs1; bits<6> imm;
  bits<3> funct3 = !add(!mul(form, 2), !eq(width, 8));
  bits<32> Inst = {selector, imm{0}, imm{5...1}, rs1, funct3, rd, 0b1111011};
  let Requires = [ExtXcvsimd];
}

class PackedLane<dag word, int width, int lane> {
  dag Value = (extract word, !sub(!mul(!add(lane, 1), width), 1), !mul(lane, width));
}

// The lanes of the inputs, from the lowest up. The second is a vector, or one value for all lanes.
class PackedInputs<int width> {
  string Letter = !if(!eq(width, 8), "b", "h");
  list<int> Lanes = !range(!div(32, width));
  defvar narrow = !if(!eq(width, 8), i8, i16);
  list<dag> First = !foreach(lane, Lanes, PackedLane<(i32 $rs1), width, lane>.Value);
  list<dag> Second = !foreach(lane, Lanes, PackedLane<(i32 $rs2), width, lane>.Value);
  list<dag> Scalar = !listsplat((narrow $rs2), !size(Lanes));
  list<dag> Number = !listsplat((narrow $imm), !size(Lanes));
}
def PackedHalves : PackedInputs<16>;
def PackedBytes : PackedInputs<8>;

class PackedWord<list<dag> lanes> {
  dag Value = !foldl((concat), lanes, lower, lane, !con((concat lane), lower));
}

//===-- Lane by lane ------------------------------------------------------===//

// What a lane's result is made of, around the operator.
defvar LanePlain = 0;
defvar LaneShift = 1;       // Only the low bits of the amount count.
defvar LaneAverage = 2;     // The sum wraps before it is halved.
defvar LaneComparison = 3;  // All ones, or zero.

class LaneResults<int kind, Operator op, int width, list<dag> first, list<dag> second> {
  dag Value = PackedWord<!foreach(i, !range(first), !cond(
      !eq(kind, LanePlain): (op first[i], second[i]),
      !eq(kind, LaneShift): (op first[i], (and second[i], !sub(width, 1))),
      !eq(kind, LaneAverage): (op (add first[i], second[i]), 1),
      true: (!cast<Operator>("i" # width) (sext (op first[i], second[i])))))>.Value;
}

foreach width = 1...4 in
  def PackedBits # width : Unsigned<width>;

multiclass ByLanes<string name, int selector, Operator op, Immediate number = Signed6,
                   int kind = LanePlain> {
  foreach width = [16, 8] in {
    defvar inputs = !if(!eq(width, 8), PackedBytes, PackedHalves);
    defvar letter = inputs.Letter;
    defvar amount = !if(!eq(width, 8), PackedBits3, PackedBits4);
    def _ # !toupper(letter) : Packed<name # "." # letter, selector, 0, width,
        LaneResults<kind, op, width, inputs.First, inputs.Second>.Value>;
    def _SC_ # !toupper(letter) : Packed<name # ".sc." # letter, selector, 2, width,
        LaneResults<kind, op, width, inputs.First, inputs.Scalar>.Value>;
    def _SCI_ # !toupper(letter) : PackedWithNumber<name # ".sci." # letter, selector, 3, width,
        !if(!eq(kind, LaneShift), amount, number),
        LaneResults<!if(!eq(kind, LaneShift), LanePlain, kind), op, width, inputs.First,
                    inputs.Number>.Value>;
  }
}

defm CV_ADD : ByLanes<"add", 0, add>;
defm CV_SUB : ByLanes<"sub", 2, sub>;
defm CV_AVG : ByLanes<"avg", 4, ashr, Signed6, LaneAverage>;
defm CV_AVGU : ByLanes<"avgu", 6, lshr, Unsigned6, LaneAverage>;
defm CV_MIN : ByLanes<"min", 8, smin>;
defm CV_MINU : ByLanes<"minu", 10, umin, Unsigned6>;
defm CV_MAX : ByLanes<"max", 12, smax>;
defm CV_MAXU : ByLanes<"maxu", 14, umax, Unsigned6>;
defm CV_SRL : ByLanes<"srl", 16, lshr, Unsigned6, LaneShift>;
defm CV_SRA : ByLanes<"sra", 18, ashr, Unsigned6, LaneShift>;
defm CV_SLL : ByLanes<"sll", 20, shl, Unsigned6, LaneShift>;
defm CV_OR : ByLanes<"or", 22, or>;
defm CV_XOR : ByLanes<"xor", 24, xor>;
defm CV_AND : ByLanes<"and", 26, and>;

defm CV_CMPEQ : ByLanes<"cmpeq", 1, eq, Signed6, LaneComparison>;
defm CV_CMPNE : ByLanes<"cmpne", 3, ne, Signed6, LaneComparison>;
defm CV_CMPGT : ByLanes<"cmpgt", 5, sgt, Signed6, LaneComparison>;
defm CV_CMPGE : ByLanes<"cmpge", 7, sge, Signed6, LaneComparison>;
defm CV_CMPLT : ByLanes<"cmplt", 9, slt, Signed6, LaneComparison>;
defm CV_CMPLE : ByLanes<"cmple", 11, sle, Signed6, LaneComparison>;
defm CV_CMPGTU : ByLanes<"cmpgtu", 13, ugt, Unsigned6, LaneComparison>;
defm CV_CMPGEU : ByLanes<"cmpgeu", 15, uge, Unsigned6, LaneComparison>;
defm CV_CMPLTU : ByLanes<"cmpltu", 17, ult, Unsigned6, LaneComparison>;
defm CV_CMPLEU : ByLanes<"cmpleu", 19, ule, Unsigned6, LaneComparison>;

foreach width = [16, 8] in {
  defvar inputs = !if(!eq(width, 8), PackedBytes, PackedHalves);
  def CV_ABS_ # !toupper(inputs.Letter)
      : Unary<"cv.abs." # inputs.Letter,
              PackedWord<!foreach(lane, inputs.First, (smax lane, (neg lane)))>.Value>,
        IBits<0x7b, !eq(width, 8)> {
    let imm = !shl(28, 6);
    let Requires = [ExtXcvsimd];
  }
}

//===-- Dot products ------------------------------------------------------===//

class SumOfProducts<bit accumulates, Operator left, Operator right, list<dag> first, list<dag> second> {
  defvar products = !foreach(i, !range(first), (mul (left first[i]), (right second[i])));
  defvar terms = !if(accumulates, !listconcat([(i32 $rd)], products), products);
  dag Value = !foldl(!head(terms), !tail(terms), sum, term, (add sum, term));
}

multiclass DotProduct<string name, int selector, bit accumulates, Operator left, Operator right> {
  foreach width = [16, 8] in {
    defvar inputs = !if(!eq(width, 8), PackedBytes, PackedHalves);
    defvar letter = inputs.Letter;
    defvar number = !if(!eq(right, sext), Signed6, Unsigned6);
    defvar before = !if(accumulates, (ins GPR:$rd, GPR:$rs1), (ins GPR:$rs1));
    let Ins = !con(before, (ins GPR:$rs2)), Sched = [WriteMul] in {
      def _ # !toupper(letter) : Packed<name # "." # letter, selector, 0, width,
          SumOfProducts<accumulates, left, right, inputs.First, inputs.Second>.Value>;
      def _SC_ # !toupper(letter) : Packed<name # ".sc." # letter, selector, 2, width,
          SumOfProducts<accumulates, left, right, inputs.First, inputs.Scalar>.Value>;
    }
    let Ins = !con(before, (ins number:$imm)), Sched = [WriteMul] in
      def _SCI_ # !toupper(letter) : PackedWithNumber<name # ".sci." # letter, selector, 3, width,
          number, SumOfProducts<accumulates, left, right, inputs.First, inputs.Number>.Value>;
  }
}

defm CV_DOTUP : DotProduct<"dotup", 32, false, zext, zext>;
defm CV_DOTUSP : DotProduct<"dotusp", 34, false, zext, sext>;
defm CV_DOTSP : DotProduct<"dotsp", 36, false, sext, sext>;
defm CV_SDOTUP : DotProduct<"sdotup", 38, true, zext, zext>;
defm CV_SDOTUSP : DotProduct<"sdotusp", 40, true, zext, sext>;
defm CV_SDOTSP : DotProduct<"sdotsp", 42, true, sext, sext>;

//===-- Moving lanes ------------------------------------------------------===//

// The lane of `word` whose number is `lane`.
class ChosenLane<dag word, int width, dag lane> {
  dag Value = (extract (lshr word, (shl (i32 (zext lane)), !logtwo(width))), !sub(width, 1), 0);
}

foreach width = [16, 8] in {
  defvar inputs = !if(!eq(width, 8), PackedBytes, PackedHalves);
  defvar letter = inputs.Letter;
  defvar name = !toupper(letter);
  defvar indexBits = !div(16, width);
  defvar index = !if(!eq(width, 8), PackedBits2, PackedBits1);
  defvar position = (shl (i32 $imm), !logtwo(width));
  defvar lane = (extract (lshr $rs1, position), !sub(width, 1), 0);
  defvar mask = (shl !sub(!shl(1, width), 1), position);

  def CV_EXTRACT_ # name : PackedWithNumber<"extract." # letter, 46, 0, width, index, (sext lane)>;
  def CV_EXTRACTU_ # name : PackedWithNumber<"extractu." # letter, 46, 1, width, index, (zext lane)>;
  let Ins = (ins GPR:$rd, GPR:$rs1, index:$imm) in
    def CV_INSERT_ # name : PackedWithNumber<"insert." # letter, 46, 2, width, index,
                                             (or (and $rd, (not mask)), (and (shl $rs1, position), mask))>;

  // Each lane of the second input names a lane of the first. In `shuffle2`, the next bit up is clear
  // for a lane of the destination.
  defvar choices = !foreach(i, inputs.Lanes,
                            (extract $rs2, !add(!mul(i, width), indexBits, -1), !mul(i, width)));
  defvar sources = !foreach(i, inputs.Lanes, (select
      (extract $rs2, !add(!mul(i, width), indexBits), !add(!mul(i, width), indexBits)), $rs1, $rd));
  def CV_SHUFFLE_ # name : Packed<"shuffle." # letter, 48, 0, width,
      PackedWord<!foreach(choice, choices, ChosenLane<(i32 $rs1), width, choice>.Value)>.Value>;
  let Ins = (ins GPR:$rd, GPR:$rs1, GPR:$rs2) in
    def CV_SHUFFLE2_ # name : Packed<"shuffle2." # letter, 56, 0, width,
        PackedWord<!foreach(i, inputs.Lanes, ChosenLane<sources[i], width, choices[i]>.Value)>.Value>;
}

// The number holds the choices of the low lanes. That of the top byte is in the mnemonic.
class LanesByNumber<int width, int count> {
  defvar indexBits = !div(16, width);
  list<dag> Lanes = !foreach(i, !range(count), ChosenLane<(i32 $rs1), width,
      (extract (i32 $imm), !sub(!mul(!add(i, 1), indexBits), 1), !mul(i, indexBits))>.Value);
}

def CV_SHUFFLE_SCI_H : PackedWithNumber<"shuffle.sci.h", 48, 3, 16, PackedBits2,
                                        PackedWord<LanesByNumber<16, 2>.Lanes>.Value>;
foreach top = 0...3 in
  def CV_SHUFFLEI # top # _SCI_B
      : PackedWithNumber<"shufflei" # top # ".sci.b", !add(48, !mul(top, 2)), 3, 8, Unsigned6,
            PackedWord<!listconcat(LanesByNumber<8, 3>.Lanes, [PackedBytes.First[top]])>.Value>;

def CV_PACK : Packed<"pack", 60, 0, 16, (concat (i16 $rs1), (i16 $rs2))>;
let funct7 = 121 in
  def CV_PACK_H : Packed<"pack.h", 60, 0, 16, (concat (extract $rs1, 31, 16), (extract $rs2, 31, 16))>;

let Ins = (ins GPR:$rd, GPR:$rs1, GPR:$rs2) in {
  def CV_PACKLO_B : Packed<"packlo.b", 62, 0, 8, (concat (extract $rd, 31, 16), (i8 $rs1), (i8 $rs2))>;
  let funct7 = 125 in
    def CV_PACKHI_B : Packed<"packhi.b", 62, 0, 8, (concat (i8 $rs1), (i8 $rs2), (i16 $rd))>;
}
