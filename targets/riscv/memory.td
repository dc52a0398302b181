// Integer loads and stores, and the shapes that the floating-point ones share with them.

defvar BaseAndOffset = (add $rs1, $offset);
defvar XLENBits = !if(IsRV64, i64, i32);

class Load<string name, RegisterClass registers, dag value, SchedWrite write = WriteLoad>
    : Instruction {
  let Syntax = name # " $rd, ${offset}($rs1)";
  let Outs = (outs registers:$rd);
  let Ins = (ins GPR:$rs1, Offset12:$offset);
  let Semantics = [(set $rd, value)];
  let Sched = [write, ReadAddress];
}

class NoOffsetSpelling<string name, Instruction access>
    : Alias<name # " $data, ($rs1)", (access $data, $rs1, 0)>;

// With a symbol for an address, the assembler puts an `auipc` before the access.
class SymbolAccess<string syntax, dag statement, list<SchedReadWrite> sched> : Instruction {
  let Syntax = syntax;
  let Ins = (ins Symbol:$symbol);
  let Semantics = [statement];
  let Parts = [WriteALU];
  let Sched = sched;
}

// What a load of `width` bits from `address` leaves in a register.
class Loaded<int width, Operator extend, dag address> {
  defvar load = !cast<Operator>("load" # width);
  dag Value = !if(!eq(width, XLEN), (load address), (extend (load address)));
}

multiclass IntegerLoad<string name, int width, Operator extend> {
  def NAME : Load<name, GPR, Loaded<width, extend, BaseAndOffset>.Value>,
             OpOffsetBits<!add(!logtwo(!div(width, 8)), !if(!eq(extend, zext), 4, 0)), 0x03>;
  def : NoOffsetSpelling<name, !cast<Instruction>(NAME)>;
  def _SYMBOL : SymbolAccess<name # " $rd, $symbol",
                             (set $rd, Loaded<width, extend, (XLENBits $symbol)>.Value),
                             [WriteLoad]> {
    let Outs = (outs NonZeroGPR:$rd);
  }
}

multiclass Store<string name, RegisterClass registers, Operator store,
                 list<Feature> features = []> {
  defvar minor = !cond(!eq(store, store8): 0, !eq(store, store16): 1, !eq(store, store32): 2, true: 3);
  def NAME : Instruction, SBits<!if(!eq(registers, FPR), 0x27, 0x23), minor>, Ratified {
    let Syntax = name # " $rs2, ${offset}($rs1)";
    let Ins = (ins registers:$rs2, GPR:$rs1, Offset12:$offset);
    let Semantics = [(store BaseAndOffset, $rs2)];
    let Sched = [WriteStore, ReadStoreData, ReadAddress];
    let Requires = features;
  }
  def : NoOffsetSpelling<name, !cast<Instruction>(NAME)>;
  def _SYMBOL : SymbolAccess<name # " $rs2, $symbol, $scratch", (store $symbol, $rs2),
                             [WriteStore, ReadStoreData]> {
    let Outs = (outs NonZeroGPR:$scratch);
    let Ins = (ins registers:$rs2, Symbol:$symbol);
    let Scratch = ["scratch"];
    let Requires = features;
    let HasDistinctOutputs = true;
  }
}

defm LB : IntegerLoad<"lb", 8, sext>;
defm LBU : IntegerLoad<"lbu", 8, zext>;
defm LH : IntegerLoad<"lh", 16, sext>;
defm LHU : IntegerLoad<"lhu", 16, zext>;
defm LW : IntegerLoad<"lw", 32, sext>;

defm SB : Store<"sb", GPR, store8>;
defm SH : Store<"sh", GPR, store16>;
defm SW : Store<"sw", GPR, store32>;

#ifdef RV64
defm LWU : IntegerLoad<"lwu", 32, zext>;
defm LD : IntegerLoad<"ld", 64, sext>;
defm SD : Store<"sd", GPR, store64>;
#endif
