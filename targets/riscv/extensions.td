// The extensions, as an architecture string such as "rv32i2p1_m2p0_zba1p0" names them.

class StandardExtension<string name, list<Feature> implies = []> : Feature<name, implies> {
  let IsOptional = true;
}

def ExtI : StandardExtension<"i">;
def ExtE : StandardExtension<"e"> { let Removes = IntegerRegisters<!range(16, 32)>.List; }

def ExtZicsr : StandardExtension<"zicsr">;
def ExtZifencei : StandardExtension<"zifencei">;
def ExtZicond : StandardExtension<"zicond">;

def ExtZmmul : StandardExtension<"zmmul">;
def ExtM : StandardExtension<"m", [ExtZmmul]>;

def ExtZaamo : StandardExtension<"zaamo">;
def ExtZalrsc : StandardExtension<"zalrsc">;
def ExtA : StandardExtension<"a", [ExtZaamo, ExtZalrsc]>;

def ExtF : StandardExtension<"f", [ExtZicsr]>;
def ExtD : StandardExtension<"d", [ExtF]>;
def ExtZfhmin : StandardExtension<"zfhmin", [ExtF]>;
def ExtZfh : StandardExtension<"zfh", [ExtZfhmin]>;

// Zcf and Zcd only shorten instructions of F and D, so C may imply them whether or not it has those.
def ExtZca : StandardExtension<"zca">;
def ExtZcf : StandardExtension<"zcf", [ExtZca]>;
def ExtZcd : StandardExtension<"zcd", [ExtZca]>;
def ExtZcb : StandardExtension<"zcb", [ExtZca]>;
def ExtZcmop : StandardExtension<"zcmop", [ExtZca]>;
def ExtC : StandardExtension<"c", [ExtZcf, ExtZcd]>;

def ExtZba : StandardExtension<"zba">;
def ExtZbb : StandardExtension<"zbb">;
def ExtZbs : StandardExtension<"zbs">;
def ExtB : StandardExtension<"b", [ExtZba, ExtZbb, ExtZbs]>;

def ExtZbkb : StandardExtension<"zbkb">;
def ExtZbkc : StandardExtension<"zbkc">;
def ExtZbkx : StandardExtension<"zbkx">;
def ExtZbc : StandardExtension<"zbc", [ExtZbkc]>;
def ExtZknd : StandardExtension<"zknd">;
def ExtZkne : StandardExtension<"zkne">;
def ExtZknh : StandardExtension<"zknh">;
def ExtZksed : StandardExtension<"zksed">;
def ExtZksh : StandardExtension<"zksh">;
def ExtZkn : StandardExtension<"zkn", [ExtZbkb, ExtZbkc, ExtZbkx, ExtZknd, ExtZkne, ExtZknh]>;
def ExtZks : StandardExtension<"zks", [ExtZbkb, ExtZbkc, ExtZbkx, ExtZksed, ExtZksh]>;
def ExtZk : StandardExtension<"zk", [ExtZkn]>;

def ExtZicfilp : StandardExtension<"zicfilp", [ExtZicsr]>;
def ExtZicfiss : StandardExtension<"zicfiss", [ExtZicsr]>;

def ExtG : StandardExtension<"g", [ExtI, ExtM, ExtA, ExtD, ExtZifencei]>;
