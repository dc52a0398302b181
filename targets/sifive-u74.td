// SiFive's U74.

#define RV64
include "riscv/isa.td"
include "riscv/sifive7-pipeline.td"

def U74 : SiFive7Core<"SiFive U74: dual issue, RV64GC"> {
  let Features = [ExtG, ExtC];
  let CompilerNames = ["sifive-u74", "sifive-s76", "sifive-7-series"];
}
