// Both compilers find the global pointer from the function's own address: gcc by a macro, and clang by
// two instructions and an addition. They come first, since `lui` and `addiu` would read as any others.

def CalleeRegister : RegisterClass<[T9]>;

let SetsUpGlobalPointer = true in {
  def CPLOAD : Inst<".cpload $rs", (outs), (ins CalleeRegister:$rs)> {
    let Defs = [GP];
    let Parts = [WriteALU, WriteALU];
  }
  def GP_HIGH : Inst<"lui $rd, %hi(_gp_disp)", (outs GPR:$rd), (ins)>;
  def GP_LOW : Inst<"addiu $rd, $rd, %lo(_gp_disp)", (outs GPR:$rd), (ins GPR:$rd)>;
}
