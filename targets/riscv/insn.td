// The forms of the directive `.insn`. Of those that suit an instruction equally, the first is written.

// The two lowest bits of an instruction are both set, unless it is compressed. Five mark a longer one.
let When = (and (eq (and $value, 3), 3), (ne (and $value, 31), 31)) in {
  def InsnOpcode : Unsigned<7> { let PrintsHex = true; }
  def InsnWord : Unsigned<32> { let PrintsHex = true; }
}
let When = (ne (and $value, 3), 3) in {
  def InsnQuadrant : Unsigned<2>;
  def InsnHalfWord : Unsigned<16> { let PrintsHex = true; }
}

def InsnOpcodeName : Keyword<
    ["load", "load_fp", "custom_0", "misc_mem", "op_imm", "auipc", "op_imm_32", "store", "store_fp",
     "custom_1", "amo", "op", "lui", "op_32", "madd", "msub", "nmsub", "nmadd", "op_fp", "op_v",
     "custom_2", "branch", "jalr", "jal", "system", "custom_3"],
    [0x03, 0x07, 0x0b, 0x0f, 0x13, 0x17, 0x1b, 0x23, 0x27, 0x2b, 0x2f, 0x33, 0x37, 0x3b, 0x43, 0x47,
     0x4b, 0x4f, 0x53, 0x57, 0x5b, 0x63, 0x67, 0x6f, 0x73, 0x7b]>;
def InsnQuadrantName : Keyword<["c0", "c1", "c2"]>;

foreach width = 2...8 in
  def InsnBits#width : Unsigned<width>;
def InsnUpper : Unsigned<20> {
  let PrintsHex = true;
  let Relocations = [Hi, PcrelHi];
}

class InsnFormat<string letters, Operand first, string rest, dag fields>
    : EncodingFormat<".insn " # letters # " $opcode, " # rest, !con((ins first:$opcode), fields)>;

foreach first = [InsnOpcode, InsnOpcodeName] in {
  defvar three = (ins InsnBits3:$funct3, GPR:$rd, GPR:$rs1, GPR:$rs2);
  defvar four = !con((ins InsnBits3:$funct3, InsnBits2:$funct2), (ins GPR:$rd, GPR:$rs1, GPR:$rs2, GPR:$rs3));
  defvar two = (ins InsnBits3:$funct3, GPR:$rd, GPR:$rs1, Offset12:$imm);

  let CustomOpcodes = !if(!eq(first, InsnOpcode), [0x0b, 0x2b, 0x5b, 0x7b], []<int>) in {
    def : InsnFormat<"r", first, "$funct3, $funct7, $rd, $rs1, $rs2",
                     !con(three, (ins InsnBits7:$funct7))>, RLayout;
    def : InsnFormat<"r4", first, "$funct3, $funct2, $rd, $rs1, $rs2, $rs3", four>, R4Layout;
    def : InsnFormat<"i", first, "$funct3, $rd, $rs1, $imm", two>, ILayout;
  }
  def : InsnFormat<"r", first, "$funct3, $funct2, $rd, $rs1, $rs2, $rs3", four>, R4Layout;
  def : InsnFormat<"i", first, "$funct3, $rd, ${imm}($rs1)", two>, ILayout;
  def : InsnFormat<"s", first, "$funct3, $rs2, ${offset}($rs1)",
                   (ins InsnBits3:$funct3, GPR:$rs2, GPR:$rs1, Offset12:$offset)>, SLayout;
  foreach letters = ["b", "sb"] in
    def : InsnFormat<letters, first, "$funct3, $rs1, $rs2, $target",
                     (ins InsnBits3:$funct3, GPR:$rs1, GPR:$rs2, BranchTarget:$target)>, BLayout;
  def : InsnFormat<"u", first, "$rd, $value", (ins GPR:$rd, InsnUpper:$value)>, ULayout;
  foreach letters = ["j", "uj"] in
    def : InsnFormat<letters, first, "$rd, $target", (ins GPR:$rd, JumpTarget:$target)>, JLayout;
}

foreach first = [InsnQuadrant, InsnQuadrantName] in {
  def : InsnFormat<"cr", first, "$funct4, $rd, $rs2", (ins InsnBits4:$funct4, GPR:$rd, GPR:$rs2)> {
    bits<2> opcode; bits<4> funct4; bits<5> rd; bits<5> rs2;
    bits<16> Inst = {funct4, rd, rs2, opcode};
  }
  def : InsnFormat<"ca", first, "$funct6, $funct2, $rd, $rs2",
                   (ins InsnBits6:$funct6, InsnBits2:$funct2, ShortGPR:$rd, ShortGPR:$rs2)> {
    bits<2> opcode; bits<6> funct6; bits<2> funct2; bits<3> rd; bits<3> rs2;
    bits<16> Inst = {funct6, rd, funct2, rs2, opcode};
  }
  def : InsnFormat<"ci", first, "$funct3, $rd, $imm", (ins InsnBits3:$funct3, GPR:$rd, Signed6:$imm)>,
        CLayout {
    bits<5> rd; bits<6> imm;
    let middle = {imm{5}, rd, imm{4...0}};
  }
  def : InsnFormat<"ciw", first, "$funct3, $rd, $imm",
                   (ins InsnBits3:$funct3, ShortGPR:$rd, InsnBits8:$imm)>, CLayout {
    bits<3> rd; bits<8> imm;
    let middle = {imm, rd};
  }
  def : InsnFormat<"css", first, "$funct3, $rs2, $imm",
                   (ins InsnBits3:$funct3, GPR:$rs2, InsnBits6:$imm)>, CLayout {
    bits<5> rs2; bits<6> imm;
    let middle = {imm, rs2};
  }
  foreach letters = ["cl", "cs"] in
    def : InsnFormat<letters, first, "$funct3, $data, ${imm}($base)",
                     (ins InsnBits3:$funct3, ShortGPR:$data, ShortGPR:$base, InsnBits5:$imm)>, CLayout {
      bits<3> data; bits<3> base; bits<5> imm;
      let middle = {imm{4...2}, base, imm{1...0}, data};
    }
  def : InsnFormat<"cb", first, "$funct3, $rs, $target",
                   (ins InsnBits3:$funct3, ShortGPR:$rs, ShortBranchTarget:$target)>, CBLayout;
  def : InsnFormat<"cj", first, "$funct3, $target",
                   (ins InsnBits3:$funct3, ShortJumpTarget:$target)>, CJLayout;
}

foreach hasLength = [false, true] in {
  def : EncodingFormat<!if(hasLength, ".insn 4, $word", ".insn $word"), (ins InsnWord:$word)> {
    bits<32> word;
    bits<32> Inst = word;
  }
  def : EncodingFormat<!if(hasLength, ".insn 2, $word", ".insn $word"), (ins InsnHalfWord:$word)> {
    bits<16> word;
    bits<16> Inst = word;
  }
}
