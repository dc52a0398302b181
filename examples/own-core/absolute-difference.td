
// To give Wren a second instruction, append this record to targets/wren.td.
def ABSDIFF : Instruction {
  let Syntax = "wren.absdiff $rd, $rs1, $rs2";
  let Encoding = ".insn r 0x0b, 1, 0, $rd, $rs1, $rs2";
  let Outs = (outs GPR:$rd);
  let Ins = (ins GPR:$rs1, GPR:$rs2);
  let Semantics = [(set $rd, (smax (sub $rs1, $rs2), (neg (sub $rs1, $rs2))))];
  let Sched = [WriteALU];
  let Requires = [ExtXwren];
}
