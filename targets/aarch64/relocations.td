// The ways to write a symbol in an operand.

class Modifier<string name, dag value = (omitted)> : Relocation<":" # name # ":$symbol", value>;

// The linker may replace these instructions with others, which use registers of its choice.
class RelaxedModifier<string name> : Modifier<name> {
  let IsFrozen = true;
}

// A scaled offset can hold only an aligned symbol. Each access size has its own record, so that no
// rule moves a symbol to an operand that needs more alignment.
foreach bytes = [1, 2, 4, 8, 16] in
  def Low12By # bytes : Modifier<"lo12", (and $symbol, 4095)>;

def GotPage : Modifier<"got">;
def GotLow12 : Modifier<"got_lo12">;
def GotPageLow15 : Modifier<"gotpage_lo15">;

def ThreadHigh12 : Modifier<"tprel_hi12">;
def ThreadLow12 : Modifier<"tprel_lo12">;
foreach bytes = [1, 2, 4, 8, 16] in
  def ThreadLow12By # bytes : Modifier<"tprel_lo12_nc">;
def ModuleLow12 : Modifier<"dtprel_lo12_nc">;

def ThreadGotPage : RelaxedModifier<"gottprel">;
def ThreadGotLow12 : RelaxedModifier<"gottprel_lo12">;
def DescriptorPage : RelaxedModifier<"tlsdesc">;
def DescriptorLow12 : RelaxedModifier<"tlsdesc_lo12">;

// Sixteen bits of an address each, for the large code model.
defvar FirstHalfwords = !foreach(name, ["abs_g0", "abs_g0_nc", "abs_g1", "abs_g2", "abs_g3",
                                        "tprel_g1", "tprel_g2"], Modifier<name>);
defvar LaterHalfwords = !foreach(name, ["abs_g0_nc", "abs_g1_nc", "abs_g2_nc", "abs_g3",
                                        "tprel_g0_nc", "tprel_g1_nc"], Modifier<name>);
