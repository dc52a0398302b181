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
  let Triples = ["aarch64-"];
  let Nop = (NOP);
  let Jump = (B $target);
  let TailCall = (B $target);
  let Call = (BL $target);
  let Linkages = [Linkage<X30, (BL $target), (RET X30)>];
}

// Longer names first, as each is matched against the start of a statement.
def : ModeDirective<".arch_extension">;
def : ArchitectureDirective<".arch">;
def : ModeDirective<".cpu">;
def : HarmlessDirective<".variant_pcs">;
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
