// Landing pads (Zicfilp) and the shadow stack (Zicfiss). They are protections, and so are frozen.

def LandingLabel : Unsigned<20>;
def LinkGPR : RegisterClass<[X1, X5]>;

let IsFrozen = true in {
  // It traps unless its label is zero or stands in the upper bits of t2.
  def LPAD : Instruction {
    let Syntax = "lpad $label";
    let Ins = (ins LandingLabel:$label);
    let Uses = [X7];
    let Semantics = []<dag>;
    let Sched = [WriteALU];
    let Requires = [ExtZicfilp];
  }

  let Requires = [ExtZicfiss] in {
    def SSPUSH : System<"sspush $link", (ins LinkGPR:$link)> { let Sched = [WriteStore]; }
    def SSPOPCHK : System<"sspopchk $link", (ins LinkGPR:$link)> { let Sched = [WriteLoad]; }
    def SSRDP : System<"ssrdp $rd"> { let Outs = (outs NonZeroGPR:$rd); }
  }
}

// Swaps a word of a shadow stack, to switch to another.
foreach bytes = !if(IsRV64, [4, 8], [4]) in
  foreach ordering = ["", "_AQ", "_RL", "_AQRL"] in
    defm SSAMOSWAP # !if(!eq(bytes, 4), "_W", "_D") # ordering
        : Atomic<"$rd, $rs2", (ins GPR:$rs2), [(reads $rs1, bytes), (writes $rs1, bytes)], ExtZicfiss,
                 9, AloneOn<bytes>.Swap>;

def : Short<(SSPUSH X1), [ExtZcmop]>;
def : Short<(SSPOPCHK X5), [ExtZcmop]>;
def : ShortSpelling<"sspush ra", (ins), (SSPUSH X1)>;
def : ShortSpelling<"sspopchk t0", (ins), (SSPOPCHK X5)>;

// clang writes them as the may-be-operations that they redefine.
def : ShortSpelling<"mop.1", (ins), (SSPUSH X1)>;
def : ShortSpelling<"mop.5", (ins), (SSPOPCHK X5)>;
def : Alias<"mop.rr.7 zero, zero, $link", (SSPUSH $link)>;
def : Alias<"mop.r.28 zero, $link", (SSPOPCHK $link)>;
def : Alias<"mop.r.28 $rd, zero", (SSRDP $rd)>;
