// Traps, fences, and the control and status registers.

class System<string syntax, dag inputs = (ins)> : Instruction {
  let Syntax = syntax;
  let Ins = inputs;
  let Sched = [WriteSystem];
  let HasSideEffects = true;
}

let IsOpaque = true in {
  def ECALL : System<"ecall">, OpFixedBits<0x00000073>;
  let IsBreakpoint = true, HasSideEffects = true in
    def EBREAK : System<"ebreak">, OpFixedBits<0x00100073>;
  let Stops = true in {
    let IsSpecialCase = true in // It writes a register that can only be read.
      def UNIMP : System<"unimp">, OpFixedBits<0xc0001073>;
    def MRET : System<"mret">, OpFixedBits<0x30200073>;
    def SRET : System<"sret">, OpFixedBits<0x10200073>;
    def DRET : System<"dret">, OpFixedBits<0x7b200073>;
  }
}
def : Alias<"scall", (ECALL)>;
def : Alias<"sbreak", (EBREAK)>;

def WFI : System<"wfi">, OpFixedBits<0x10500073>;
def PAUSE : System<"pause">, OpFixedBits<0x0100000f> { let Simulated = []; }

//===-- Fences ------------------------------------------------------------===//

def AccessKinds : Keyword<["w", "r", "rw", "o", "ow", "or", "orw",
                           "i", "iw", "ir", "irw", "io", "iow", "ior", "iorw"], !range(1, 16)>;

def FENCE : System<"fence $before, $after", (ins AccessKinds:$before, AccessKinds:$after)>,
            OpFixedBits<0x0000000f> {
  bits<4> before; bits<4> after;
  let Inst{27...20} = {before, after};
  let Simulated = [];
}
def : Alias<"fence", (FENCE 15, 15), true>;
def FENCE_TSO : System<"fence.tso">, OpFixedBits<0x8330000f> { let Simulated = []; }
def FENCE_I : System<"fence.i">, OpFixedBits<0x0000100f> {
  let Requires = [ExtZifencei];
  let Simulated = [];
}

def SFENCE_VMA : System<"sfence.vma $address, $space", (ins GPR:$address, GPR:$space)>,
                 OpFixedBits<0x12000073> {
  bits<5> address; bits<5> space;
  let Inst{24...15} = {space, address};
}
def : Alias<"sfence.vma", (SFENCE_VMA X0, X0), true>;
def : Alias<"sfence.vma $address", (SFENCE_VMA $address, X0), true>;

//===-- Zicsr -------------------------------------------------------------===//

// The register's name or number is kept as text, so any of them may be one that other instructions use.
class CsrAccess<string name, Operand kind, int minor>
    : System<name # " $rd, $csr, $source", (ins text:$csr, kind:$source)>, OpImmBits<minor, 0x73> {
  bits<12> csr; bits<5> source;
  let imm = csr;
  let rs1 = source;
  let Outs = (outs GPR:$rd);
  let Defs = ControlRegisters;
  let Uses = ControlRegisters;
  let Requires = [ExtZicsr];
}

multiclass CsrOperation<string letter, int minor> {
  def NAME : CsrAccess<"csrr" # letter, GPR, minor>;
  def I : CsrAccess<"csrr" # letter # "i", Unsigned5, !add(minor, 4)>;

  defvar fromRegister = !cast<Instruction>(NAME);
  defvar fromNumber = !cast<Instruction>(NAME # "I");
  def : Alias<"csr" # letter # " $csr, $rs", (fromRegister X0, $csr, $rs), true>;
  def : Alias<"csr" # letter # "i $csr, $imm", (fromNumber X0, $csr, $imm), true>;
  def : Alias<"csr" # letter # " $csr, $imm", (fromNumber X0, $csr, $imm)>;
  def : Alias<"csrr" # letter # " $rd, $csr, $imm", (fromNumber $rd, $csr, $imm)>;
}

defm CSRRW : CsrOperation<"w", 1>;
defm CSRRS : CsrOperation<"s", 2>;
defm CSRRC : CsrOperation<"c", 3>;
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
