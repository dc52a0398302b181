// A core with custom instructions, spelt as a data sheet would and not as a compiler does.

include "riscv/isa.td"
include "riscv/cv32e40p-pipeline.td"

def ExtXkestrel : Feature<"xkestrel">;
def Kestrel : CV32E40PCore<"RV32IM with custom instructions"> { let Features = [ExtM, ExtXkestrel]; }

class Custom<string name, string operands, string encoding, list<dag> semantics> : Instruction {
  let Syntax = "k." # name # operands;
  let Encoding = ".insn " # encoding;
  let Outs = (outs GPR:$rd);
  let Semantics = semantics;
  let Sched = [WriteALU];
  let Requires = [ExtXkestrel];
}

class One<string name, int number, dag value>
    : Custom<name, " $rd, $rs1", "r 0x0b, 0, " # number # ", $rd, $rs1, x0", [(set $rd, value)]> {
  let Ins = (ins GPR:$rs1);
}

class Two<string name, int number, dag value>
    : Custom<name, " $rd, $rs1, $rs2", "r 0x0b, 1, " # number # ", $rd, $rs1, $rs2", [(set $rd, value)]> {
  let Ins = (ins GPR:$rs1, GPR:$rs2);
}

class Accumulating<string name, int number, dag value> : Two<name, number, value> {
  let Ins = (ins GPR:$rd, GPR:$rs1, GPR:$rs2);
}

class FourRegisters<string name, int number, list<dag> semantics>
    : Custom<name, " $rd, $rx, $rs1, $rs2", "r4 0x2b, " # number # ", 0, $rd, $rx, $rs1, $rs2", semantics>;

class Byte<int k> {
  dag First = (i16 (zext (extract $rs1, !add(!mul(k, 8), 7), !mul(k, 8))));
  dag Second = (i16 (zext (extract $rs2, !add(!mul(k, 8), 7), !mul(k, 8))));
  dag Distance = (sub (umax First, Second), (umin First, Second));
}

defvar Product = (mul (i64 (sext $rs1)), (i64 (sext $rs2)));
defvar HalfProduct = (mul (i32 (sext (i16 $rs1))), (i32 (sext (i16 $rs2))));
defvar Sum = (add (i64 (zext $rs1)), (i64 (zext $rs2)));

// Bits.
def POPCOUNT : One<"popcount", 0, (ctpop $rs1)>;
def PARITY : One<"parity", 4, (and (ctpop $rs1), 1)>;
def ZEROS : One<"zeros", 5, (ctlz $rs1)>;
def MIRROR : One<"mirror", 1, (bitreverse $rs1)>;
def SWAP : One<"swap", 2, (concat (extract $rs1, 23, 16), (extract $rs1, 31, 24),
                                  (extract $rs1, 7, 0), (extract $rs1, 15, 8))>;
def HEX : One<"hex", 3, (add (i32 (zext (extract $rs1, 3, 0))),
                             (select (ugt (extract $rs1, 3, 0), 9), 87, 48))>;
def DOUBLE : Two<"double", 0, (zext (xor (shl (i8 $rs1), 1), (select (extract $rs1, 7, 7), (i8 $rs2), 0)))>;
def FUNNEL : Custom<"funnel", " $rd, $rs1, $rs2, $by", "r 0x0b, 2, $by, $rd, $rs1, $rs2",
                    [(set $rd, (extract (shl (concat $rs1, $rs2), $by), 63, 32))]> {
  let Ins = (ins GPR:$rs1, GPR:$rs2, Unsigned5:$by);
}

// Arithmetic.
def AVERAGE : Two<"average", 1, (extract (add Sum, 1), 32, 1)>;
def DISTANCE : Two<"distance", 2, (sub (umax $rs1, $rs2), (umin $rs1, $rs2))>;
def SUBSAT : Two<"subsat", 3, (i32 (smax (sub (i64 (zext $rs1)), (i64 (zext $rs2))), 0))>;
def ADDBYTE : Two<"addbyte", 4, (sext (i8 (umin (add Byte<0>.First, Byte<0>.Second), 255)))>;
def SAD : Accumulating<"sad", 5, (add $rd, (zext (add (add Byte<0>.Distance, Byte<1>.Distance),
                                                      (add Byte<2>.Distance, Byte<3>.Distance))))>;
def CLAMP : Accumulating<"clamp", 6, (select (slt $rd, $rs1), $rs1, (smin $rd, $rs2))>;
def MEDIAN : Accumulating<"median", 9, (smax (smin $rd, $rs1), (smin (smax $rd, $rs1), $rs2))>;

let Sched = [WriteMul] in {
  def MULQ15 : Two<"mulq15", 7, (ashr (add HalfProduct, 0x4000), 15)>;
  def MULQ31 : Two<"mulq31", 8, (extract Product, 62, 31)>;
}

// Several results.
let Outs = (outs GPR:$rd, GPR:$rx), Ins = (ins GPR:$rs1, GPR:$rs2) in {
  def CARRY : FourRegisters<"carry", 0, [(set $rd, (i32 Sum)), (set $rx, (zext (extract Sum, 32, 32)))]>;
  def SORT : FourRegisters<"sort", 1, [(set $rd, (smin $rs1, $rs2)), (set $rx, (smax $rs1, $rs2))]>;
  let Sched = [WriteMul] in
    def WIDE : FourRegisters<"wide", 2, [(set $rd, (i32 Product)), (set $rx, (extract Product, 63, 32))]>;
}

// Memory.
def LOADXOR : Custom<"loadxor", " $rd, ${offset}($rs1)", "i 0x0b, 3, $rd, $rs1, $offset",
                     [(set $rd, (xor (load32 (add $rs1, $offset)), $rd))]> {
  let Ins = (ins GPR:$rd, GPR:$rs1, Signed12:$offset);
  let Sched = [WriteLoad];
}
def LOADMAX : Two<"loadmax", 40, (select (slt (load32 $rs1), $rs2), $rs2, (load32 $rs1))> {
  let Sched = [WriteLoad];
}
def STORESAT : Custom<"storesat", " $rs2, ($rs1)", "r 0x0b, 4, 0, x0, $rs1, $rs2",
                      [(store8 $rs1, (select (slt $rs2, 0), 0, (umin $rs2, 255)))]> {
  let Outs = (outs);
  let Ins = (ins GPR:$rs1, GPR:$rs2);
  let Sched = [WriteStore];
}

// An accumulator of 64 bits.
def ACC : Register<"acc", 64>;

class ToAccumulator<string name, int number, dag value>
    : Custom<name, " $rs1, $rs2", "r 0x0b, 5, " # number # ", x0, $rs1, $rs2", [(set ACC, value)]> {
  let Outs = (outs);
  let Ins = (ins GPR:$rs1, GPR:$rs2);
  let Defs = [ACC];
}

class FromAccumulator<string name, int number, dag value>
    : Custom<name, " $rd", "r 0x0b, 6, " # number # ", $rd, x0, x0", [(set $rd, value)]> {
  let Uses = [ACC];
}

def SET_ACC : ToAccumulator<"set", 0, (concat $rs2, $rs1)>;
def MAC : ToAccumulator<"mac", 1, (add ACC, Product)> { let Uses = [ACC]; let Sched = [WriteMul]; }
def GET_LOW : FromAccumulator<"low", 0, (i32 ACC)>;
def GET_HIGH : FromAccumulator<"high", 1, (extract ACC, 63, 32)>;
