// The state of the V extension. The calling convention does not mention it, so any call may read and
// write all of it, and no vector register is ever renamed.

// A register is as wide as the core makes it. This is the least that V allows.
foreach n = 0...31 in
  def V#n : Register<"v" # n, 128> { let DwarfNumber = !add(96, n); }

def VL : Register<"vl", XLEN>;
def VTYPE : Register<"vtype", XLEN>;
def VSTART : Register<"vstart", XLEN>;
def VXRM : Register<"vxrm", 2>;
def VXSAT : Register<"vxsat", 1>;

// The registers that may start a group of so many.
foreach count = [1, 2, 4, 8] in
  def VR#count : RegisterClass<!foreach(n, !range(0, 32, count), !cast<Register>("V" # n))>;

// What a CSR instruction may read and write.
defvar ControlRegisters = [FCSR, VL, VTYPE, VSTART, VXRM, VXSAT];
