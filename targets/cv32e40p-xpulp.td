// The OpenHW Group's CV32E40P, built with COREV_PULP = 1. tdopt writes the custom instructions with
// `.insn`, so a stock assembler takes the result.

include "riscv/isa.td"
include "riscv/xpulp.td"
include "riscv/xpulp-simd.td"
include "riscv/hardware-loops.td"
include "riscv/cv32e40p-pipeline.td"

def CV32E40PXpulp : CV32E40PCore<"OpenHW CV32E40P with its PULP instructions"> {
  let Features = [ExtM, ExtXcvalu, ExtXcvbi, ExtXcvbitmanip, ExtXcvmac, ExtXcvmem, ExtXcvsimd];
}
