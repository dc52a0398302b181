// Where the fields of an instruction lie, and the ways in which `.insn` writes them.

class RLayout {
  bits<7> opcode; bits<3> funct3; bits<7> funct7; bits<5> rd; bits<5> rs1; bits<5> rs2;
  bits<32> Inst = {funct7, rs2, rs1, funct3, rd, opcode};
}
class R4Layout : RLayout {
  bits<2> funct2; bits<5> rs3;
  let funct7 = {rs3, funct2};
}
class ILayout {
  bits<7> opcode; bits<3> funct3; bits<5> rd; bits<5> rs1; bits<12> imm;
  bits<32> Inst = {imm, rs1, funct3, rd, opcode};
}
class SLayout {
  bits<7> opcode; bits<3> funct3; bits<5> rs1; bits<5> rs2; bits<12> offset;
  bits<32> Inst = {offset{11...5}, rs2, rs1, funct3, offset{4...0}, opcode};
}
class BLayout {
  bits<7> opcode; bits<3> funct3; bits<5> rs1; bits<5> rs2; bits<13> target;
  bits<32> Inst = {target{12}, target{10...5}, rs2, rs1, funct3, target{4...1}, target{11}, opcode};
}
class ULayout {
  bits<7> opcode; bits<5> rd; bits<20> value;
  bits<32> Inst = {value, rd, opcode};
}
class JLayout {
  bits<7> opcode; bits<5> rd; bits<21> target;
  bits<32> Inst = {target{20}, target{10...1}, target{11}, target{19...12}, rd, opcode};
}

//===-- For any instruction, custom ones too ------------------------------===//

// The operands must have the names of the fields that are left open.
class RBits<int major, int minor, int extra> : RLayout {
  let opcode = major; let funct3 = minor; let funct7 = extra;
}
class R4Bits<int major, int minor, int extra> : R4Layout {
  let opcode = major; let funct3 = minor; let funct2 = extra;
}
class IBits<int major, int minor> : ILayout { let opcode = major; let funct3 = minor; }
class SBits<int major, int minor> : SLayout { let opcode = major; let funct3 = minor; }
class BBits<int major, int minor> : BLayout { let opcode = major; let funct3 = minor; }

//===-- For the standard instructions -------------------------------------===//

class Ratified { bit IsKnownToAssembler = true; }

class OpBits<int minor, int extra, int major = 0x33> : RBits<major, minor, extra>, Ratified;
class OpImmBits<int minor, int major = 0x13> : IBits<major, minor>, Ratified;
class OpShiftBits<int minor, bits<7> extra, int major = 0x13> : OpBits<minor, 0, major> {
  bits<6> imm;
  let Inst{31...20} = {extra{6...1}, imm};
  let rs2 = 0;
}
class OpUnaryBits<int minor, int selector, int major = 0x13> : OpImmBits<minor, major> {
  let imm = selector;
}
class OpOffsetBits<int minor, int major> : OpImmBits<minor, major> {
  bits<12> offset;
  let imm = offset;
}
class OpBranchBits<int minor> : BBits<0x63, minor>, Ratified;
class OpUpperBits<int major> : ULayout, Ratified { let opcode = major; }
class OpJumpBits : JLayout, Ratified { let opcode = 0x6f; }
class OpFixedBits<int word> : Ratified { bits<32> Inst = word; }

//===-- Compressed instructions -------------------------------------------===//

// A register field of three bits holds the low bits of x8 to x15.
class CLayout {
  bits<2> opcode; bits<3> funct3; bits<11> middle;
  bits<16> Inst = {funct3, middle, opcode};
}
class CBLayout : CLayout {
  bits<3> rs; bits<9> target;
  let middle = {target{8}, target{4...3}, rs, target{7...6}, target{2...1}, target{5}};
}
class CJLayout : CLayout {
  bits<12> target;
  let middle = {target{11}, target{4}, target{9...8}, target{10}, target{6}, target{7},
                target{3...1}, target{5}};
}
class CBits<int quadrant, int minor> : CLayout { let opcode = quadrant; let funct3 = minor; }
