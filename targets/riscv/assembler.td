// What GNU as and llvm-mc expect of a RISC-V file. Of the directives, the first that fits counts.

class NearOrFar<Register link, dag far> : Linkage<link, (JAL link, $target), (JR link)> {
  let FarCall = far;
}

def RISCV : InstructionSet<"RV" # !cast<string>(XLEN)> {
  let AddressWidth = XLEN;
  let ArchitecturePrefixes = ["rv" # !cast<string>(XLEN)];
  let ElfMachine = 243;
  let Triples = ["riscv" # !cast<string>(XLEN)];
  let LinkerSymbols = ["__global_pointer$"];
  let OwnMnemonics = ["vsetvl*", "vsetivli", "v*.v", "v*.vv", "v*.vx", "v*.vi", "v*.vf", "v*.vs"];
  let LoopMnemonics = ["cv.setup*", "cv.start*", "cv.end*", "cv.count*", "lp.*", "esp.lp.*"];
  let HarmlessOptions = [
    "-misa-spec=*", "-mrelax", "-mdiv", "-mfdiv", "-mplt", "-mstrict-align", "-mscalar-strict-align",
    "-mvector-strict-align", "-msave-restore", "-mexplicit-relocs", "-mshorten-memrefs",
    "-mriscv-attribute", "-mcsr-check", "-malign-data=*", "-msmall-data-limit*", "-mbranch-cost=*",
    "-minline-atomics", "-minline-str*", "-mstringop-strategy=*", "-mmovcc", "-mrvv-*",
    "-mvscale-*", "-mpreferred-stack-boundary=*"];
  let HarmlessFeatures = [
    "v", "h", "q", "z*", "x*", "sm*", "ss*", "sv*", "sh*", "sd*", "su*", "experimental*", "relax",
    "save-restore", "32bit", "64bit", "unaligned-*", "*-fusion", "no-default-unroll",
    "use-postra-scheduler", "optimized-*", "dlen-factor-*", "conditional-cmv-*", "forced-atomics"];
  let Nop = (ADDI X0, X0, 0);
  let Jump = (J $target);
  let TailCall = (TAIL $target);
  let Call = (CALL $target);
  // Return-address predictors follow ra and t0.
  let Linkages = [
    NearOrFar<X1, (CALL $target)>, NearOrFar<X5, (CALL_LINKED X5, $target)>,
    NearOrFar<X6, (CALL_LINKED X6, $target)>];
  let BeforeLongForm = [".option push", ".option norvc"];
  let AfterLongForm = [".option pop"];
  let NoRelaxation = [".option norelax", "-relax"];
  let StrictAlignment = ["-mstrict-align", "-mscalar-strict-align"];
}

def : ArchitectureDirective<".attribute arch,">;
def : ArchitectureDirective<".attribute 5,">;
def : StackAlignmentDirective<".attribute stack_align,">;
def : StackAlignmentDirective<".attribute 4,">;
def : HarmlessDirective<".attribute">;
def : OwnConventionDirective<".variant_cc">;

def : PushOptionsDirective<".option push">;
def : PopOptionsDirective<".option pop">;
def : FeatureDirective<".option rvc", ExtC, true>;
def : FeatureDirective<".option norvc", ExtZca, false>;
def : FeatureDirective<".option arch, +c", ExtC, true>;
def : FeatureDirective<".option arch, -c", ExtZca, false>;
foreach feature = [ExtM, ExtZba, ExtZbb, ExtZbs, ExtZicond, ExtZca, ExtZcb, ExtZbkb, ExtZbkc, ExtZbkx,
                   ExtZbc, ExtZkne, ExtZknh, ExtZksh, ExtZfhmin, ExtZfh] in {
  def : FeatureDirective<".option arch, +" # feature.Name, feature, true>;
  def : FeatureDirective<".option arch, -" # feature.Name, feature, false>;
}
def : ModeDirective<".option">;

def : InstructionDirective<".insn">;

def : DataDirective<".half", 2>;
def : DataDirective<".word", 4>;
def : DataDirective<".dword", 8>;
def : DataDirective<".dtprelword", 4>;
def : DataDirective<".dtpreldword", 8>;
