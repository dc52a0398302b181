// Traps, fences, and the control and status registers.

class System<string syntax, dag inputs = (ins)> : Instruction {
  let Syntax = syntax;
  let Ins = inputs;
  let Sched = [WriteSystem];
  let HasSideEffects = true;
}

let IsOpaque = true in {
  def ECALL : System<"ecall">;
  let IsBreakpoint = true, HasSideEffects = true in
    def EBREAK : System<"ebreak">;
  let Stops = true in
    foreach name = ["unimp", "mret", "sret", "dret"] in
      def !toupper(name) : System<name>;
}
def : Alias<"scall", (ECALL)>;
def : Alias<"sbreak", (EBREAK)>;

def WFI : System<"wfi">;
def PAUSE : System<"pause">;

//===-- Fences ------------------------------------------------------------===//

def AccessKinds : Keyword<["w", "r", "rw", "o", "ow", "or", "orw",
                           "i", "iw", "ir", "irw", "io", "iow", "ior", "iorw"], !range(1, 16)>;

def FENCE : System<"fence $before, $after", (ins AccessKinds:$before, AccessKinds:$after)>;
def : Alias<"fence", (FENCE 15, 15), true>;
def FENCE_TSO : System<"fence.tso">;
def FENCE_I : System<"fence.i"> { let Requires = [ExtZifencei]; }

def SFENCE_VMA : System<"sfence.vma $address, $space", (ins GPR:$address, GPR:$space)>;
def : Alias<"sfence.vma", (SFENCE_VMA X0, X0), true>;
def : Alias<"sfence.vma $address", (SFENCE_VMA $address, X0), true>;

//===-- Zicsr -------------------------------------------------------------===//

// The register's name or number is kept as text, so any of them may be one that other instructions use.
class CsrAccess<string name, Operand source>
    : System<name # " $rd, $csr, $source", (ins text:$csr, source:$source)> {
  let Outs = (outs GPR:$rd);
  let Defs = ControlRegisters;
  let Uses = ControlRegisters;
  let Requires = [ExtZicsr];
}

multiclass CsrOperation<string letter> {
  def NAME : CsrAccess<"csrr" # letter, GPR>;
  def I : CsrAccess<"csrr" # letter # "i", Unsigned5>;

  defvar fromRegister = !cast<Instruction>(NAME);
  defvar fromNumber = !cast<Instruction>(NAME # "I");
  def : Alias<"csr" # letter # " $csr, $rs", (fromRegister X0, $csr, $rs), true>;
  def : Alias<"csr" # letter # "i $csr, $imm", (fromNumber X0, $csr, $imm), true>;
  def : Alias<"csr" # letter # " $csr, $imm", (fromNumber X0, $csr, $imm)>;
  def : Alias<"csrr" # letter # " $rd, $csr, $imm", (fromNumber $rd, $csr, $imm)>;
}

defm CSRRW : CsrOperation<"w">;
defm CSRRS : CsrOperation<"s">;
defm CSRRC : CsrOperation<"c">;
def : Alias<"csrr $rd, $csr", (CSRRS $rd, $csr, X0), true>;

foreach counter = ["cycle", "time", "instret"] in {
  def : Alias<"rd" # counter # " $rd", (CSRRS $rd, counter, X0)>;
#ifndef RV64
  def : Alias<"rd" # counter # "h $rd", (CSRRS $rd, !strconcat(counter, "h"), X0)>;
#endif
}

// The floating-point registers have mnemonics of their own.
foreach part = ["csr", "rm", "flags"] in {
  defvar csr = "f" # part;
  def : Alias<"fr" # part # " $rd", (CSRRS $rd, csr, X0)>;
  def : Alias<"fs" # part # " $rs", (CSRRW X0, csr, $rs)>;
  def : Alias<"fs" # part # " $rd, $rs", (CSRRW $rd, csr, $rs)>;
  if !ne(part, "csr") then {
    def : Alias<"fs" # part # "i $imm", (CSRRWI X0, csr, $imm)>;
    def : Alias<"fs" # part # "i $rd, $imm", (CSRRWI $rd, csr, $imm)>;
  }
}
