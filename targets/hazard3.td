// Hazard3 as the RP2350 has it: three stages and a single-cycle multiplier. The numbers are from the
// RP2350 Datasheet, section 3.8.7, "Instruction cycle counts", and were not measured. They take the
// bus to have no wait states.

include "riscv/isa.td"
include "riscv/xh3bextm.td"

def Hazard3 : Core<"Hazard3 (RP2350): three stages, RV32IMAC with bit manipulation"> {
  let Features = [ExtM, ExtA, ExtZicsr, ExtZifencei, ExtZba, ExtZbb, ExtZbs, ExtZbkb, ExtZca, ExtZcb,
                  ExtZcmp, ExtXh3bextm];
  let StraddlePenalty = 1;
  let CompilerNames = ["rp2350-hazard3"];
}

def ALU : ProcResource<1>;
def LSU : ProcResource<1>;
def MDU : ProcResource<1>;

// Sections 3.8.7.1, 3.8.7.5 and 3.8.7.6. The datasheet has no figure for Xh3bextm, which is timed as a
// shift.
def : WriteRes<WriteALU, [ALU]> { let Latency = 1; }
def : WriteRes<WriteLoad, [LSU]> { let Latency = 2; }
def : WriteRes<WriteStore, [LSU]> { let Latency = 0; }

// Footnote 2 of section 3.8.7.9: a store takes its data in the stage where a load gives it.
def : ReadAdvance<ReadStoreData, 1, [WriteLoad, WriteReservation]>;

// Section 3.8.7.2. A signed division takes a cycle more if it must correct a sign.
def : WriteRes<WriteMul, [MDU]> { let Latency = 1; }
def : WriteRes<WriteDiv, [MDU]> { let Latency = 18; let Stall = 17; let DependsOnData = true; }

// Section 3.8.7.3, for an atomic operation that succeeds at its first attempt.
def : WriteRes<WriteReservation, [LSU]> { let Latency = 2; }
def : WriteRes<WriteAtomic, [LSU]> { let Latency = 4; let Stall = 3; }

// Sections 3.8.7.1 and 3.8.7.10. A wrong guess costs a cycle. Only the backward branch that was last
// taken is predicted taken, so the backward figures are those of an innermost loop.
def : WriteRes<WriteBranch, [ALU]> {
  let TakenPenalty = 1;
  let BackwardTakenPenalty = 0;
  let BackwardNotTakenPenalty = 1;
}
def : WriteRes<WriteJump, [ALU]> { let TakenPenalty = 1; }
