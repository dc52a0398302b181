// Floating point. Moves have semantics, and arithmetic has only roles. A double is two singles.

foreach n = 0...31 in
  def S # n : Register<"s" # n, 32> { let DwarfNumber = !add(64, n); }
foreach n = 0...15 in
  def D # n : Register<"d" # n, 64> { let Halves = Numbered<"S", !mul(n, 2), !add(!mul(n, 2), 1)>.List; }

// The mode and the flags of exceptions, and apart from those, the result of a comparison.
def FPSCR : Register<"fpscr", 32>;
def FloatFlags : Register<"fpscr_nzcv", 4> { let IsTemporary = true; }

def Single : RegisterClass<Numbered<"S", 0, 31>.List>;
def Double : RegisterClass<Numbered<"D", 0, 15>.List>;

def HasFloat : Feature<"fp"> { let IsOptional = true; }

class Precision<string letter, string type, RegisterClass registers> {
  string Letter = letter;
  string Type = type;
  RegisterClass Reg = registers;
}
defvar Precisions = [Precision<"S", "f32", Single>, Precision<"D", "f64", Double>];

class Computing<string syntax, dag outputs, dag inputs, SchedWrite write = WriteFloat> : Inst<syntax, outputs, inputs, [write]> {
  let Uses = [FPSCR];
}

def FractionBits : Immediate<1, 32>;

let Requires = [HasFloat] in {
  foreach p = Precisions in {
    defvar three = "." # p.Type # " $vd, $vn, $vm";
    defvar two = "." # p.Type # " $vd, $vm";
    foreach name = ["vadd", "vsub", "vmul", "vnmul", "vdiv", "vmaxnm", "vminnm"] in
      def !toupper(name) # p.Letter : Computing<name # three, (outs p.Reg:$vd), (ins p.Reg:$vn, p.Reg:$vm), !if(!eq(name, "vdiv"), WriteFloatDivide, WriteFloat)> {
        let IsPredicable = !eq(!find(name, "nm", 3), -1);
      }
    foreach name = ["vmla", "vmls", "vnmla", "vnmls", "vfma", "vfms", "vfnma", "vfnms"] in
      def !toupper(name) # p.Letter : Computing<name # three, (outs p.Reg:$vd), (ins p.Reg:$vd, p.Reg:$vn, p.Reg:$vm), WriteFloatMultiplyAdd>;
    foreach name = ["vabs", "vneg", "vsqrt", "vrintz", "vrintx", "vrintr"] in
      def !toupper(name) # p.Letter : Computing<name # two, (outs p.Reg:$vd), (ins p.Reg:$vm), !if(!eq(name, "vsqrt"), WriteFloatDivide, WriteFloat)>;
    let IsPredicable = false in {
      foreach name = ["vrinta", "vrintm", "vrintn", "vrintp"] in
        def !toupper(name) # p.Letter : Computing<name # two, (outs p.Reg:$vd), (ins p.Reg:$vm)>;
      foreach name = ["vseleq", "vselge", "vselgt", "vselvs"] in
        def !toupper(name) # p.Letter : Inst<name # three, (outs p.Reg:$vd), (ins p.Reg:$vn, p.Reg:$vm), [WriteFloatMove]> { let Uses = [NZCV]; }
    }
    let Defs = [FloatFlags] in
      foreach name = ["vcmp", "vcmpe"] in {
        def !toupper(name) # p.Letter : Computing<name # "." # p.Type # " $vn, $vm", (outs), (ins p.Reg:$vn, p.Reg:$vm)>;
        def !toupper(name) # Z # p.Letter : Computing<name # "." # p.Type # " $vn, #0", (outs), (ins p.Reg:$vn)>;
      }
    foreach integer = ["s32", "u32"] in {
      defvar to = "VCVT" # !toupper(integer) # p.Letter;
      defvar from = "VCVT" # p.Letter # !toupper(integer);
      def to : Computing<"vcvt." # integer # "." # p.Type # " $vd, $vm", (outs Single:$vd), (ins p.Reg:$vm)>;
      def from : Computing<"vcvt." # p.Type # "." # integer # " $vd, $vm", (outs p.Reg:$vd), (ins Single:$vm)>;
      def to # fixed : Computing<"vcvt." # integer # "." # p.Type # " $vd, $vd, $places", (outs p.Reg:$vd), (ins p.Reg:$vd, FractionBits:$places)>;
      def from # fixed : Computing<"vcvt." # p.Type # "." # integer # " $vd, $vd, $places", (outs p.Reg:$vd), (ins p.Reg:$vd, FractionBits:$places)>;
    }
  }
  def VCVTDS : Computing<"vcvt.f64.f32 $vd, $vm", (outs Double:$vd), (ins Single:$vm)>;
  def VCVTSD : Computing<"vcvt.f32.f64 $vd, $vm", (outs Single:$vd), (ins Double:$vm)>;

  def VMRS : Does<"vmrs APSR_nzcv, fpscr", (outs), (ins), [(set NZCV, FloatFlags)], [WriteFloatMove]> {
    let Defs = [NZCV];
    let Uses = [FloatFlags];
  }

  //===-- Moves -----------------------------------------------------------===//

  let Sched = [WriteFloatMove] in {
    def VMOVS : Does<"vmov.f32 $vd, $vm", (outs Single:$vd), (ins Single:$vm), [(set $vd, $vm)]>;
    def VMOVD : Does<"vmov.f64 $vd, $vm", (outs Double:$vd), (ins Double:$vm), [(set $vd, $vm), (set $vd_high, $vm_high)]>;
    def VMOVSR : Does<"vmov $vd, $rt", (outs Single:$vd), (ins GPR:$rt), [(set $vd, $rt)]>;
    // An alias would come too late: the register would be taken for the text of a number.
    def VMOVSRtyped : Does<"vmov.f32 $vd, $rt", (outs Single:$vd), (ins GPR:$rt), [(set $vd, $rt)]>;
    def VMOVRS : Does<"vmov $rt, $vm", (outs GPR:$rt), (ins Single:$vm), [(set $rt, $vm)]>;
    def VMOVDRR : Does<"vmov $vd, $rt, $rt2", (outs Double:$vd), (ins GPR:$rt, GPR:$rt2), [(set $vd, $rt), (set $vd_high, $rt2)]>;
    def VMOVRRD : Does<"vmov $rt, $rt2, $vm", (outs GPR:$rt, GPR:$rt2), (ins Double:$vm), [(set $rt, $vm), (set $rt2, $vm_high)]> {
      let When = (ne $rt, $rt2);
    }
  }
  foreach p = Precisions in
    def VMOV # p.Letter # i : Inst<"vmov." # p.Type # " $vd, #$number", (outs p.Reg:$vd), (ins text:$number), [WriteFloatMove]>;

  //===-- Memory ----------------------------------------------------------===//

  let NeedsAlignedBase = true in {
    defvar m = Displaced<PairOffset, PairOffset>.List[0];
    defvar next = (add m.Place, 4);
    def VLDRS : Loads<"vldr $vd", m, (outs Single:$vd), [(set $vd, (load32 m.Place))], WriteLoad>;
    def VLDRD : Loads<"vldr $vd", m, (outs Double:$vd), [(set $vd, (load32 m.Place)), (set $vd_high, (load32 next))], WritePairLoad>;
    def VSTRS : Stores<"vstr $vd", m, (ins Single:$vd), [(store32 m.Place, $vd)], WriteStore>;
    def VSTRD : Stores<"vstr $vd", m, (ins Double:$vd), [(store32 m.Place, $vd), (store32 next, $vd_high)], WritePairStore>;
  }

  def VLDRSlit : Does<"vldr $vd, $label", (outs Single:$vd), (ins PoolAddress:$label), [(set $vd, (load32 $label))], [WriteLoad]>;
  def VLDRDlit : Does<"vldr $vd, $label", (outs Double:$vd), (ins PoolAddress:$label),
                      [(set $vd, (load32 $label)), (set $vd_high, (load32 (add $label, 4)))], [WritePairLoad]>;
}

def : Alias<"vmov.f32 $rt, $vm", (VMOVRS $rt, $vm)>;
def : Alias<"vmov.f64 $vd, $rt, $rt2", (VMOVDRR $vd, $rt, $rt2)>;
def : Alias<"vmov.f64 $rt, $rt2, $vm", (VMOVRRD $rt, $rt2, $vm)>;

def SingleLiteral : Signed<32> { let WrapsAt = 32; }
def DoubleLiteral : Immediate<!shl(1, 63), 0x7fffffffffffffff>;

let IsVirtual = true, Requires = [HasFloat] in {
  def VLDRSconst : Does<"vldr $vd, =$value", (outs Single:$vd), (ins SingleLiteral:$value), [(set $vd, $value)], [WriteLoad]>;
  def VLDRDconst : Does<"vldr $vd, =$value", (outs Double:$vd), (ins DoubleLiteral:$value),
                        [(set $vd, (extract (i64 $value), 31, 0)), (set $vd_high, (extract (i64 $value), 63, 32))], [WritePairLoad]>;
}
def : LiteralLoad<VLDRSlit, VLDRSconst>;
def : LiteralLoad<VLDRDlit, VLDRDconst>;

// The registers of a list follow each other.
defvar Run = (lshr $value, (cttz $value));
let When = (eq (and Run, (add Run, 1)), 0) in {
  def SList : ListOfRegisters<Single>;
  def DList : ListOfRegisters<Double>;
}
def : SavesNote<".vsave", DList>;

multiclass FloatList<string syntax, dag inputs, dag access, bit descends, dag step> {
  def NAME : Lists<syntax, inputs> { let Requires = [HasFloat]; }
  def : ListTransfer<Named<NAME>.Record, access> {
    let Descends = descends;
    let Step = !if(!eq(!repr(step), "(omitted)"), ?, step);
  }
}

foreach p = Precisions in {
  defvar registers = !dag(ins, [!cast<Immediate>(p.Letter # "List")], ["list"]);
  defvar based = !con((ins GPROrSP:$base), registers);
  defvar load = (Named<"VLDR" # p.Letter>.Record $value, $base, $offset);
  defvar store = (Named<"VSTR" # p.Letter>.Record $value, $base, $offset);
  defm VPUSH # p.Letter : FloatList<"vpush {$list}", registers, store, true, Descend>;
  defm VPOP # p.Letter : FloatList<"vpop {$list}", registers, load, false, Ascend>;
  foreach name = ["vldm", "vstm"] in {
    defvar record = !toupper(name) # p.Letter;
    defvar access = !if(!eq(name, "vldm"), load, store);
    defm record : FloatList<name # " $base, {$list}", based, access, false, (omitted)>;
    defm record # step : FloatList<name # " $base!, {$list}", based, access, false, Ascend>;
    defm record # down : FloatList<name # "db $base!, {$list}", based, access, true, Descend>;
    def : Alias<name # "ia $base, {$list}", (Named<record>.Record $base, $list)>;
    def : Alias<name # "ia $base!, {$list}", (Named<record # "step">.Record $base, $list)>;
  }
  foreach name = ["vldr", "vstr"] in
    def : Alias<name # " $vd, [$base]", (Named<!toupper(name) # p.Letter>.Record $vd, $base, 0), true>;
}
