// The V extension's loads and stores. How far one reaches depends on the length, and perhaps on a
// stride or on indices, so each may access any memory that a pointer can.

// The text and the operand, if any, that follow the base.
class Addressing<string text, dag inputs, dag names> {
  string Text = text;
  dag Inputs = inputs;
  dag Names = names;
}
def Consecutive : Addressing<"", (ins), (ins)>;
def Indexed : Addressing<", $vs2", (ins VR1:$vs2), (ins $vs2)>;
// With `zero` for a stride a core may make one access for all, so no register may become `zero`.
def Strided : Addressing<", $stride", (ins NonZeroGPR:$stride), (ins $stride)>;
def NotStriding : Addressing<", zero", (ins), (ins)>;

multiclass VectorAccess<string mnemonic, Addressing addressing, VectorFamily family, bit isMasked,
                        RegisterClass group = VR1> {
  defvar isLoad = !eq(!substr(mnemonic, 0, 2), "vl");
  defvar rest = addressing.Text # MaskSuffix<isMasked>.Text;
  def NAME : Vector<mnemonic # " $data, ($rs1)" # rest, !if(isLoad, (outs group:$data), (outs)),
                    !con((ins group:$data, GPR:$rs1), addressing.Inputs), family, isMasked> {
    let Effects = [!if(isLoad, (reads $rs1), (writes $rs1))];
    let HasSideEffects = true;
  }
  def : Alias<mnemonic # " $data, 0($rs1)" # rest,
              !setdagop(!con((ins $data, $rs1), addressing.Names), !cast<Instruction>(NAME))>;
}

class RecordName<string mnemonic> {
  string Text = !toupper(!subst(".v", "", mnemonic));
}

multiclass MaskableAccesses<list<string> mnemonics, Addressing addressing, VectorFamily family> {
  foreach mnemonic = mnemonics in
    foreach isMasked = [false, true] in
      defm RecordName<mnemonic>.Text # NAME # !if(isMasked, "_MASKED", "")
          : VectorAccess<mnemonic, addressing, family, isMasked>;
}

def Loading : VectorFamily<WriteVectorLoad>;
def Storing : VectorFamily<WriteVectorStore>;
def Gathering : VectorFamily<WriteVectorGather>;
def Scattering : VectorFamily<WriteVectorScatter>;

foreach width = [8, 16, 32, 64] in
  foreach fields = 1...8 in {
    defvar isPlain = !eq(fields, 1);
    defvar segment = !if(isPlain, "", "seg" # fields);
    defvar element = segment # "e" # width;
    defvar index = "x" # segment # "ei" # width # ".v";
    defvar load = !if(isPlain, Loading, Gathering);

    defm "" : MaskableAccesses<["vl" # element # ".v"], Consecutive, load>;
    defm "" : MaskableAccesses<["vs" # element # ".v"], Consecutive,
                               !if(isPlain, Storing, Scattering)>;
    // It shortens the vector where it would fault.
    defm "" : MaskableAccesses<["vl" # element # "ff.v"], Consecutive,
                               VectorFamily<load.Write, [], [VL]>>;
    defm "" : MaskableAccesses<["vls" # element # ".v"], Strided, Gathering>;
    defm "" : MaskableAccesses<["vss" # element # ".v"], Strided, Scattering>;
    defm "" : MaskableAccesses<["vlu" # index, "vlo" # index], Indexed, Gathering>;
    defm "" : MaskableAccesses<["vsu" # index, "vso" # index], Indexed, Scattering>;
    if isPlain then
      defm _ONCE : MaskableAccesses<["vls" # element # ".v"], NotStriding, Gathering>;
  }

defm VLM : VectorAccess<"vlm.v", Consecutive, Loading, false>;
defm VSM : VectorAccess<"vsm.v", Consecutive, Storing, false>;

foreach count = [1, 2, 4, 8] in {
  defvar group = !cast<RegisterClass>("VR" # count);
  foreach element = ["", "e8", "e16", "e32", "e64"] in
    defm "VL" # count # "R" # !toupper(element)
        : VectorAccess<"vl" # count # "r" # element # ".v", Consecutive, Loading, false, group>;
  defm "VS" # count # "R" : VectorAccess<"vs" # count # "r.v", Consecutive, Storing, false, group>;
}
