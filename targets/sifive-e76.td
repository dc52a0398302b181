// SiFive's E76.

include "riscv/isa.td"
include "riscv/sifive7-pipeline.td"

// It also has C and F, which a build is free to leave unused; the input says whether it uses them.
def E76 : SiFive7Core<"SiFive E76: dual issue, RV32IMAFC"> {
  let Features = [ExtM];
  let CompilerNames = ["sifive-e76", "sifive-7-series"];
}
