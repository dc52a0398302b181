// The assembler's modes and directives.

// In position-independent code `jal` is a macro that loads its callee, and after `.cprestore` also reloads $gp.
def : DelaySlots<".set noreorder", ".set reorder"> {
  let Companions = [".set nomacro", ".set macro"];
  let CallRegisters = [GP, T9];
  let WidenCalls = [".cprestore"];
}

def : Alias<".cprestore $offset", (SW GP, SP, $offset)> { let Ins = (ins Unsigned<15>:$offset); }
def : CallHint<".reloc", "R_MIPS_JALR", [JALR, JR]>;

// Macros use $1. Without position-independent calls, $gp holds one value throughout.
def : LendingDirective<".set noat", AT, true>;
def : LendingDirective<".set at", AT, false>;
def : LendingDirective<".abicalls", GP, true>;

def : DialectDirective<".set nomips16", 0, true>;
def : DialectDirective<".set mips16", 0, false>;
def : DialectDirective<".set nomicromips", 1, true>;
def : DialectDirective<".set micromips", 1, false>;
def : DialectDirective<".module fp=64", 2, false>;
def : DialectDirective<".set fp=64", 2, false>;

def : ArchitectureDirective<".module arch=">;
def : PushOptionsDirective<".set push">;
def : PopOptionsDirective<".set pop">;
foreach name = [".set mips2", ".set mips32r2", ".option"] in
  def : ModeDirective<name>;
foreach name = [".module", ".nan", ".gnu_attribute", ".insn"] in
  def : HarmlessDirective<name>;

def : FunctionDirective<".ent">;
def : FunctionEndDirective<".end">;
def : FrameSizeNote<".frame">;
def : MaskNote<".mask", GPR>;
def : MaskNote<".fmask", Single>;

def : SectionDirective<".rdata", ".rodata">;
def : SectionDirective<".sdata", ".sdata">;
def : DataDirective<".half", 2>;
def : DataDirective<".word", 4>;
def : DataDirective<".dword", 8>;
def : DataDirective<".dtprelword", 4>;
def : OffsetDirective<".gpword", 4>;
