// The A64 instruction set, as GNU as and llvm-mc read it on ELF systems. A core includes this file
// and gives each class of timing.td its cost.

include "Target.td"

include "features.td"
include "registers.td"
include "relocations.td"
include "timing.td"
include "forms.td"
include "flags.td"

include "arithmetic.td"
include "multiply.td"
include "bit-fields.td"
include "conditional.td"
include "constants.td"
include "branches.td"
include "memory.td"
include "atomics.td"
include "system.td"

include "float.td"
include "neon-forms.td"
include "neon-integer.td"
include "neon-widths.td"
include "neon-float.td"
include "neon-moves.td"
include "neon-memory.td"
include "crypto.td"

include "rules.td"
include "abi.td"

def AArch64 : InstructionSet<"aarch64"> {
  let AddressWidth = 64;
  let Comments = ["//"];
  let ImmediatePrefix = "#";
  let ArchitecturePrefixes = !listconcat(
      ["armv8-a", "armv8-r", "armv9-a"],
      !foreach(minor, !range(1, 10), "armv8." # minor # "-a"),
      !foreach(minor, !range(1, 7), "armv9." # minor # "-a"));
  let ElfMachine = 183;
  let Triples = ["aarch64-"];
  let OwnMnemonics = ["ptrue*", "whilel*", "ld1w", "ld1d", "ld1h", "ld1b", "st1w", "st1d", "st1h", "st1b"];
  let HarmlessOptions = [
    "-mgeneral-regs-only", "-mstrict-align", "-munaligned-access", "-moutline-atomics", "-mtls-size=*",
    "-mpc-relative-literal-loads", "-mlow-precision-*", "-msve-vector-bits=*", "-mvscale-*",
    "-mfix-cortex-a53-843419", "-mbranch-protection=*", "-msign-return-address*",
    "-moverride=*", "-mverbose-cost-dump",
    "-mbranch-target-enforce", "-mbranch-protection-pauth-lr", "-mguarded-control-stack"];
  let HarmlessFeatures = [
    "v8*", "v9*", "neon", "fp-armv8", "fullfp16", "fp16fml", "bf16", "i8mm", "f32mm", "f64mm", "sve*",
    "sme*", "sha3", "sm4", "ras*", "rcpc*", "lse*", "spe*", "ssbs", "sb", "predres", "pauth*", "bti",
    "gcs", "mte", "mops", "cssc", "hbc", "ls64", "rand", "dit", "flagm", "altnzcv", "fptoint", "jsconv",
    "complxnum", "ccidx", "ccdp", "ccpp", "perfmon", "fpac", "ete", "trbe", "brbe", "wfxt", "tme", "fp8*",
    "aes", "am", "crc", "crypto", "dotprod", "rdm", "sha2", "tpidr*", "lor", "pan*", "uaops", "vh", "xs",
    "outline-atomics", "strict-align", "fmv", "zcm*", "zcz*"];
  let Nop = (NOP);
  let Jump = (B $target);
  let TailCall = (B $target);
  let Call = (BL $target);
  let Linkages = [Linkage<X30, (BL $target), (RET X30)>];
}

def CortexA53MultiplyAdd
    : Erratum<["-mfix-cortex-a53-835769", "+fix-cortex-a53-835769", "--enable-fix-cortex-a53-835769"],
              [MADDX, MSUBX, SMADDL, SMSUBL, UMADDL, UMSUBL]>;

// Longer names first, as each is matched against the start of a statement.
def : ModeDirective<".arch_extension">;
def : ArchitectureDirective<".arch">;
def : ModeDirective<".cpu">;
def : OwnConventionDirective<".variant_pcs">;
def : OpaqueCallDirective<".tlsdesccall">;
def : InstructionDirective<".inst">;
def : NameRegisterDirective<".req">;
def : UnnameRegisterDirective<".unreq">;
def : DataDirective<".hword", 2>;
def : DataDirective<".word", 4>;
def : DataDirective<".xword", 8>;
def : DataDirective<".dword", 8>;
// The pool holds the constants of `ldr x0, =value`, and its size is the assembler's secret.
def : InstructionDirective<".ltorg">;
def : InstructionDirective<".pool">;
