// The RISC-V instruction set. It is RV32, unless `#define RV64` stands before it is included.
// `#define VECTOR` adds the V extension.

include "Target.td"

#ifdef RV64
defvar XLEN = 64;
#else
defvar XLEN = 32;
#endif
defvar IsRV64 = !eq(XLEN, 64);

include "registers.td"
#ifdef VECTOR
include "vector-registers.td"
#else
defvar ControlRegisters = [FCSR];
#endif
include "extensions.td"
include "operands.td"
include "formats.td"
include "timing-classes.td"
include "misnomers.td"

// Of the forms of one mnemonic, the reader takes the first that fits, so order matters.
include "integer.td"
include "memory.td"
include "control.td"
include "constants.td"
include "multiply.td"
include "bit-manipulation.td"
include "crypto.td"
include "system.td"
include "atomic.td"
include "float.td"
include "compressed.td"
include "push-pop.td"
include "control-flow-integrity.td"
#ifdef VECTOR
include "vector-forms.td"
include "vector-arithmetic.td"
include "vector-memory.td"
#endif

include "rules.td"
include "abi.td"
include "host.td"
include "assembler.td"
include "insn.td"
