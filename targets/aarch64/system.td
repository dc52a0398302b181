// Hints, barriers, exceptions and system registers.

class System<string syntax, dag outputs = (outs), dag inputs = (ins)>
    : Inst<syntax, outputs, inputs, [WriteSystem]>;

//===-- Hints -------------------------------------------------------------===//

def NOP : System<"nop"> {
  let Semantics = [];
  let IsFrozen = true;
}

// Compilers write the newer hints by number, which every assembler accepts.
class Hint<string syntax, int number, list<Register> defs = [], list<Register> uses = []>
    : System<syntax> {
  let Encoding = "hint #" # number;
  let Defs = defs;
  let Uses = uses;
  let IsFrozen = true;
  let HasSideEffects = true;
}

def YIELD : Hint<"yield", 1>;
def WFE : Hint<"wfe", 2>;
def WFI : Hint<"wfi", 3>;
def SEV : Hint<"sev", 4>;
def SEVL : Hint<"sevl", 5>;
def CSDB : Hint<"csdb", 20>;

def BTI : Hint<"bti", 32>;
def BTIc : Hint<"bti c", 34>;
def BTIj : Hint<"bti j", 36>;
def BTIjc : Hint<"bti jc", 38>;

def XPACLRI : Hint<"xpaclri", 7, [X30], [X30]>;
def PACIASP : Hint<"paciasp", 25, [X30], [X30, SP]>;
def PACIBSP : Hint<"pacibsp", 27, [X30], [X30, SP]>;
def AUTIASP : Hint<"autiasp", 29, [X30], [X30, SP]>;
def AUTIBSP : Hint<"autibsp", 31, [X30], [X30, SP]>;
def PACIA1716 : Hint<"pacia1716", 8, [X17], [X17, X16]>;
def PACIB1716 : Hint<"pacib1716", 10, [X17], [X17, X16]>;
def AUTIA1716 : Hint<"autia1716", 12, [X17], [X17, X16]>;
def AUTIB1716 : Hint<"autib1716", 14, [X17], [X17, X16]>;

def HintNumber : Unsigned<7>;
def HINT : System<"hint $number", (outs), (ins HintNumber:$number)> {
  let IsFrozen = true;
  let IsOpaque = true;
}

//===-- Barriers and caches -----------------------------------------------===//

def BarrierScope : Keyword<["sy", "st", "ld", "ish", "ishst", "ishld",
                            "nsh", "nshst", "nshld", "osh", "oshst", "oshld"]>;
def DataCacheOperation : Keyword<["zva", "cvac", "cvau", "civac", "ivac", "isw", "csw", "cisw"]>;

let HasSideEffects = true in {
  def DMB : System<"dmb $scope", (outs), (ins BarrierScope:$scope)>;
  def DSB : System<"dsb $scope", (outs), (ins BarrierScope:$scope)>;
  def ISB : System<"isb"> { let IsFrozen = true; }
  def CLREX : System<"clrex">;
  def IC : System<"ic ivau, $rt", (outs), (ins XReg:$rt)>;
}
def : Alias<"isb sy", (ISB)>;

// It may zero or discard a whole line, of a size that only the core knows.
def DC : System<"dc $operation, $rt", (outs), (ins DataCacheOperation:$operation, XReg:$rt)> {
  let IsOpaque = true;
}

//===-- Exceptions --------------------------------------------------------===//

// gcc's __builtin_trap. After any other breakpoint, a debugger may let the program go on.
def TRAP : System<"brk #1000"> {
  let HasSideEffects = true;
  let Stops = true;
}

let IsOpaque = true in {
  foreach mnemonic = ["svc", "hvc", "smc", "brk", "hlt"] in
    def !toupper(mnemonic) : System<mnemonic # " $imm", (outs), (ins Halfword:$imm)>;
  let Stops = true in {
    def UDF : System<"udf $imm", (outs), (ins Halfword:$imm)>;
    def ERET : System<"eret">;
  }
}

//===-- System registers --------------------------------------------------===//

class ReadSystem<string name> : System<"mrs $rt, " # name, (outs XReg:$rt)>;
class WriteSystemRegister<string name> : System<"msr " # name # ", $rt", (outs), (ins XReg:$rt)>;

def MRSflags : ReadSystem<"nzcv"> {
  let Uses = [NZCV];
  let Semantics = [(set $rt, (shl (zext NZCV), 28))];
}
def MSRflags : WriteSystemRegister<"nzcv"> {
  let Defs = [NZCV];
  let Semantics = [(set NZCV, (extract $rt, 31, 28))];
}

def MRSthread : ReadSystem<"tpidr_el0"> { let Uses = [TPIDR]; }
def MSRthread : WriteSystemRegister<"tpidr_el0"> {
  let Defs = [TPIDR];
  let HasSideEffects = true;
}

// Even a read counts as a write, so that floating-point instructions stay on their side of it.
let Defs = [FPCR], Uses = [FPCR], HasSideEffects = true in
  foreach name = ["fpcr", "fpsr"] in {
    def MRS # name : ReadSystem<name>;
    def MSR # name : WriteSystemRegister<name>;
  }

// Any other may be a counter that times the code around it, or change what that code means.
def InterruptMask : Unsigned<4>;
let IsOpaque = true in {
  def MRS : System<"mrs $rt, $name", (outs XReg:$rt), (ins text:$name)>;
  def MSR : System<"msr $name, $rt", (outs), (ins text:$name, XReg:$rt)>;
  foreach name = ["daifset", "daifclr"] in
    def MSR # name : System<"msr " # name # ", $mask", (outs), (ins InterruptMask:$mask)>;
}
