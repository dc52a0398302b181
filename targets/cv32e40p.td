// The OpenHW Group's CV32E40P, without its custom extensions.

include "riscv/isa.td"
include "riscv/cv32e40p-pipeline.td"

def CV32E40P : CV32E40PCore<"OpenHW CV32E40P: four stages, RV32IM"> {
  let Features = [ExtM];
}
