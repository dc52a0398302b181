// Scalar cryptography, and the bit manipulation that goes with it. Zbkb also has the rotations and
// negated logic of Zbb, which tdopt reads under either and emits only under Zbb.

class XorOf<list<dag> terms> {
  dag Value = !foldl(!head(terms), !tail(terms), sum, term, (xor sum, term));
}

// The parts side by side, the lowest first.
class Joined<list<dag> parts> {
  dag Value = !foldl((concat), parts, lower, part, !con((concat part), lower));
}

//===-- Zbkb: packing and interleaving ------------------------------------===//

defvar HalfWidth = !div(XLEN, 2);

// Bit n of the result is bit `sources[n]` of the input.
class Shuffled<list<int> sources> {
  defvar moved = !foreach(n, sources, (extract $rs1, n, n));
  dag Value = Joined<!foreach(n, !range(0, XLEN, 8), Joined<moved[n...!add(n, 7)]>.Value)>.Value;
}

let Requires = [ExtZbkb] in {
  def PACK : Binary<"pack", (or (shl $rs2, HalfWidth), (zext (extract $rs1, !sub(HalfWidth, 1), 0))),
                    WriteBitManip>, OpBits<4, 4>;
  def PACKH : Binary<"packh", (zext (concat (i8 $rs2), (i8 $rs1))), WriteBitManip>, OpBits<7, 4>;
  def BREV8 : Unary<"brev8", (bswap (bitreverse $rs1)), WriteBitManip>, OpUnaryBits<5, 0x687>;
#ifdef RV64
  def PACKW : Binary<"packw", (sext (concat (i16 $rs2), (i16 $rs1))), WriteBitManip>,
              OpBits<4, 4, 0x3b>;
#else
  def ZIP : Unary<"zip", Shuffled<!listflatten(!foreach(n, !range(16), [n, !add(n, 16)]))>.Value,
                  WriteCrypto>, OpUnaryBits<1, 0x08f>;
  def UNZIP : Unary<"unzip", Shuffled<!listconcat(!range(0, 32, 2), !range(1, 32, 2))>.Value,
                    WriteCrypto>, OpUnaryBits<5, 0x08f>;
#endif
}

//===-- Zbkx: tables in a register ----------------------------------------===//

// Each field of rs2 is an index into the fields of rs1. One that is out of range gives zero.
class TableLookup<int width> {
  defvar places = !foreach(low, !range(0, XLEN, width),
                           (shl (and (lshr $rs2, low), !sub(!shl(1, width), 1)), !logtwo(width)));
  dag Value = Joined<!foreach(place, places, (extract (lshr $rs1, place), !sub(width, 1), 0))>.Value;
}

let Requires = [ExtZbkx] in
  foreach width = [4, 8] in
    def XPERM#width : Binary<"xperm" # width, TableLookup<width>.Value, WriteCrypto>,
                      OpBits<!div(width, 2), 0x14>;

//===-- Zbc and Zbkc: carry-less multiplication ---------------------------===//

// Of the product, which is twice as wide, as many bits as a register has from bit `low` up.
class CarrylessProduct<int low> {
  defvar terms = !foreach(n, !range(XLEN),
      (select (extract $rs2, n, n),
              !if(!ge(n, low), (shl $rs1, !sub(n, low)), (lshr $rs1, !sub(low, n))), 0));
  // A byte at a time, which keeps the expression shallow.
  dag Value = XorOf<!foreach(n, !range(0, XLEN, 8), XorOf<terms[n...!add(n, 7)]>.Value)>.Value;
}

class Carryless<string name, int low, Feature feature>
    : Binary<name, CarrylessProduct<low>.Value, WriteCarrylessMul, ReadMul> {
  let Requires = [feature];
}

def CLMUL : Carryless<"clmul", 0, ExtZbkc>, OpBits<1, 5>;
def CLMULH : Carryless<"clmulh", XLEN, ExtZbkc>, OpBits<3, 5>;
def CLMULR : Carryless<"clmulr", !sub(XLEN, 1), ExtZbc>, OpBits<2, 5>;

//===-- Zknh and Zksh: SHA-2 and SM3 --------------------------------------===//

// Rotations and shifts of `x`, all to the right, mixed by exclusive or.
class Mixed<dag x, list<int> rotations, list<int> shifts = []> {
  dag Value = XorOf<!listconcat(!foreach(n, rotations, (rotr x, n)),
                                !foreach(n, shifts, (lshr x, n)))>.Value;
}

class MixesWord<string name, list<int> rotations, list<int> shifts = []>
    : Unary<name, Word<Mixed<(i32 $rs1), rotations, shifts>.Value>.Extended, WriteCrypto>;

// RV32 computes half of a 64-bit function at a time. A negative shift goes to the left.
class Shifts<dag x, list<int> amounts> {
  list<dag> List = !foreach(n, amounts, !if(!lt(n, 0), (shl x, !sub(0, n)), (lshr x, n)));
}
class MixesHalves<string name, list<int> ofFirst, list<int> ofSecond>
    : Binary<name, XorOf<!listconcat(Shifts<(i32 $rs1), ofFirst>.List,
                                     Shifts<(i32 $rs2), ofSecond>.List)>.Value, WriteCrypto>;

let Requires = [ExtZknh] in {
  def SHA256SIG0 : MixesWord<"sha256sig0", [7, 18], [3]>, OpUnaryBits<1, 0x102>;
  def SHA256SIG1 : MixesWord<"sha256sig1", [17, 19], [10]>, OpUnaryBits<1, 0x103>;
  def SHA256SUM0 : MixesWord<"sha256sum0", [2, 13, 22]>, OpUnaryBits<1, 0x100>;
  def SHA256SUM1 : MixesWord<"sha256sum1", [6, 11, 25]>, OpUnaryBits<1, 0x101>;
#ifdef RV64
  def SHA512SIG0 : Unary<"sha512sig0", Mixed<(i64 $rs1), [1, 8], [7]>.Value, WriteCrypto>,
                   OpUnaryBits<1, 0x106>;
  def SHA512SIG1 : Unary<"sha512sig1", Mixed<(i64 $rs1), [19, 61], [6]>.Value, WriteCrypto>,
                   OpUnaryBits<1, 0x107>;
  def SHA512SUM0 : Unary<"sha512sum0", Mixed<(i64 $rs1), [28, 34, 39]>.Value, WriteCrypto>,
                   OpUnaryBits<1, 0x104>;
  def SHA512SUM1 : Unary<"sha512sum1", Mixed<(i64 $rs1), [14, 18, 41]>.Value, WriteCrypto>,
                   OpUnaryBits<1, 0x105>;
#else
  def SHA512SIG0H : MixesHalves<"sha512sig0h", [1, 7, 8], [-31, -24]>, OpBits<0, 0x2e>;
  def SHA512SIG0L : MixesHalves<"sha512sig0l", [1, 7, 8], [-31, -25, -24]>, OpBits<0, 0x2a>;
  def SHA512SIG1H : MixesHalves<"sha512sig1h", [-3, 6, 19], [29, -13]>, OpBits<0, 0x2f>;
  def SHA512SIG1L : MixesHalves<"sha512sig1l", [-3, 6, 19], [29, -26, -13]>, OpBits<0, 0x2b>;
  def SHA512SUM0R : MixesHalves<"sha512sum0r", [-25, -30, 28], [7, 2, -4]>, OpBits<0, 0x28>;
  def SHA512SUM1R : MixesHalves<"sha512sum1r", [-23, 14, 18], [9, -18, -14]>, OpBits<0, 0x29>;
#endif
}

let Requires = [ExtZksh] in {
  def SM3P0 : MixesWord<"sm3p0", [0, 23, 15]>, OpUnaryBits<1, 0x108>;
  def SM3P1 : MixesWord<"sm3p1", [0, 17, 9]>, OpUnaryBits<1, 0x109>;
}

//===-- Zknd, Zkne and Zksed: AES and SM4 ---------------------------------===//

// These look bytes up in tables, so they have roles and no semantics.
class CipherStep<string name, string operands, dag inputs, Feature feature> : Instruction {
  let Syntax = name # " $rd, " # operands;
  let Outs = (outs GPR:$rd);
  let Ins = inputs;
  let Sched = [WriteCrypto];
  let Requires = [feature];
}

def ByteSelector : Unsigned<2>;
class OnOneByte<string name, Feature feature, int extra>
    : CipherStep<name, "$rs1, $rs2, $byte", (ins GPR:$rs1, GPR:$rs2, ByteSelector:$byte), feature>,
      OpBits<0, extra> {
  bits<2> byte;
  let Inst{31...30} = byte;
}

def SM4ED : OnOneByte<"sm4ed", ExtZksed, 0x18>;
def SM4KS : OnOneByte<"sm4ks", ExtZksed, 0x1a>;

#ifdef RV64
foreach n = 0...3 in {
  defvar name = "aes64" # ["es", "esm", "ds", "dsm"][n];
  def !toupper(name)
      : CipherStep<name, "$rs1, $rs2", (ins GPR:$rs1, GPR:$rs2), !if(!lt(n, 2), ExtZkne, ExtZknd)>,
        OpBits<0, !add(0x19, n, n)>;
}
def AES64IM : CipherStep<"aes64im", "$rs1", (ins GPR:$rs1), ExtZknd>, OpUnaryBits<1, 0x300>;

// The key schedule is in Zknd too.
def AesRound : Immediate<0, 10>;
def AES64KS1I : CipherStep<"aes64ks1i", "$rs1, $round", (ins GPR:$rs1, AesRound:$round), ExtZkne>,
                OpUnaryBits<1, 0x310> {
  bits<4> round;
  let Inst{23...20} = round;
}

defvar NextKeyWord = (xor (extract $rs1, 63, 32), (i32 $rs2));
let Requires = [ExtZkne] in
  def AES64KS2 : Binary<"aes64ks2", (concat (xor NextKeyWord, (extract $rs2, 63, 32)), NextKeyWord),
                        WriteCrypto>, OpBits<0, 0x3f>;
#else
foreach n = 0...3 in {
  defvar name = "aes32" # ["esi", "esmi", "dsi", "dsmi"][n];
  def !toupper(name) : OnOneByte<name, !if(!lt(n, 2), ExtZkne, ExtZknd), !add(0x11, n, n)>;
}
#endif
