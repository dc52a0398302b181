// The extensions, as an architecture string such as "rv32i2p1_m2p0_zba1p0" names them.

def ExtI : Feature<"i">;
def ExtE : Feature<"e"> { let Removes = IntegerRegisters<!range(16, 32)>.List; }

def ExtZicsr : Feature<"zicsr">;
def ExtZifencei : Feature<"zifencei">;
def ExtZicond : Feature<"zicond">;

def ExtZmmul : Feature<"zmmul">;
def ExtM : Feature<"m", [ExtZmmul]>;

def ExtZaamo : Feature<"zaamo">;
def ExtZalrsc : Feature<"zalrsc">;
def ExtA : Feature<"a", [ExtZaamo, ExtZalrsc]>;

def ExtF : Feature<"f", [ExtZicsr]>;
def ExtD : Feature<"d", [ExtF]>;

// Zcf and Zcd only shorten instructions of F and D, so C may imply them whether or not it has those.
def ExtZca : Feature<"zca">;
def ExtZcf : Feature<"zcf", [ExtZca]>;
def ExtZcd : Feature<"zcd", [ExtZca]>;
def ExtC : Feature<"c", [ExtZcf, ExtZcd]>;

def ExtZba : Feature<"zba">;
def ExtZbb : Feature<"zbb">;
def ExtZbs : Feature<"zbs">;
def ExtB : Feature<"b", [ExtZba, ExtZbb, ExtZbs]>;

def ExtG : Feature<"g", [ExtI, ExtM, ExtA, ExtD, ExtZifencei]>;
