// What the instructions of the V extension share. They have roles and timing, but no semantics.
//
// An operand names only the first register of its group, since the group's size is in `vtype` and is
// not known. That is safe because every vector instruction reads and writes `vstart`: they all keep
// their order, each result depends on all that came before, and only scalar code moves among them.

def ExtZve32x : StandardExtension<"zve32x", [ExtZicsr]>;
def ExtZve32f : StandardExtension<"zve32f", [ExtZve32x, ExtF]>;
def ExtZve64x : StandardExtension<"zve64x", [ExtZve32x]>;
def ExtZve64f : StandardExtension<"zve64f", [ExtZve64x, ExtZve32f]>;
def ExtZve64d : StandardExtension<"zve64d", [ExtZve64f, ExtD]>;
def ExtV : StandardExtension<"v", [ExtZve64d]>;

def WriteVectorSetup : SchedWrite<WriteALU>;
def WriteVectorALU : SchedWrite<WriteMul>;                  // Also moves, slides and extensions.
def WriteVectorMask : SchedWrite<WriteVectorALU>;           // Logic on masks.
def WriteVectorCompare : SchedWrite<WriteVectorALU>;
def WriteVectorMul : SchedWrite<WriteVectorALU>;            // Also shifts, widening and fixed point.
def WriteVectorFloat : SchedWrite<WriteVectorMul>;
def WriteVectorDiv : SchedWrite<WriteDiv>;
def WriteVectorFloatDiv : SchedWrite<WriteVectorDiv>;       // Also square roots.
def WriteVectorReduce : SchedWrite<WriteVectorMul>;
def WriteVectorOrderedSum : SchedWrite<WriteVectorReduce>;
def WriteVectorPermute : SchedWrite<WriteVectorMul>;        // Gathers by a vector, and compression.
def WriteVectorToScalar : SchedWrite<WriteVectorALU>;
def WriteVectorLoad : SchedWrite<WriteLoad>;
def WriteVectorStore : SchedWrite<WriteStore>;
def WriteVectorGather : SchedWrite<WriteVectorLoad>;        // Strided, indexed and segment loads.
def WriteVectorScatter : SchedWrite<WriteVectorStore>;

// `vstart` orders the instructions, but none waits for it.
def ReadVectorStart : SchedRead;
def : ReadAdvance<ReadVectorStart, 1000>;

// What a family of instructions has in common: its timing, and the further state that it uses.
class VectorFamily<SchedWrite write, list<Register> uses = [], list<Register> defs = [],
                   Feature feature = ExtZve32x> {
  SchedWrite Write = write;
  list<Register> Uses = uses;
  list<Register> Defs = defs;
  Feature Needs = feature;
}
class FloatVectorFamily<SchedWrite write> : VectorFamily<write, [FCSR], [], ExtZve32f>;

class OnVectorState<string syntax, dag outputs, dag inputs, VectorFamily family> : Instruction {
  defvar registers = !filter(n, !range(!size(inputs)),
                             !isa<RegisterClass>(!getdagarg<Operand>(inputs, n)));
  let Syntax = syntax;
  let Outs = outputs;
  let Ins = inputs;
  let Defs = !listconcat([VSTART], family.Defs);
  let Uses = !listconcat([VSTART], family.Uses);
  let Sched = !listconcat([family.Write], !listsplat(ReadDefault, !size(registers)),
                          [ReadVectorStart]);
  let Requires = [family.Needs];
}

class Vector<string syntax, dag outputs, dag inputs, VectorFamily family, bit readsMask = false>
    : OnVectorState<syntax, outputs, inputs, family> {
  let Uses = !listconcat([VSTART, VL, VTYPE], !if(readsMask, [V0], []<Register>), family.Uses);
}

// The tail and the masked-off elements may keep their values, so the destination is an input too.
class VectorResult<string mnemonic, string sources, dag inputs, VectorFamily family,
                   bit readsMask = false, RegisterClass group = VR1>
    : Vector<mnemonic # " $vd" # sources, (outs group:$vd), !con((ins group:$vd), inputs), family,
             readsMask>;

class MaskSuffix<bit isMasked> {
  string Text = !if(isMasked, ", v0.t", "");
}
