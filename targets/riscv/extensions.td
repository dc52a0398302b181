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
def ExtZfhmin : Feature<"zfhmin", [ExtF]>;
def ExtZfh : Feature<"zfh", [ExtZfhmin]>;

// Zcf and Zcd only shorten instructions of F and D, so C may imply them whether or not it has those.
def ExtZca : Feature<"zca">;
def ExtZcf : Feature<"zcf", [ExtZca]>;
def ExtZcd : Feature<"zcd", [ExtZca]>;
def ExtZcb : Feature<"zcb", [ExtZca]>;
def ExtZcmop : Feature<"zcmop", [ExtZca]>;
def ExtC : Feature<"c", [ExtZcf, ExtZcd]>;

def ExtZba : Feature<"zba">;
def ExtZbb : Feature<"zbb">;
def ExtZbs : Feature<"zbs">;
def ExtB : Feature<"b", [ExtZba, ExtZbb, ExtZbs]>;

def ExtZbkb : Feature<"zbkb">;
def ExtZbkc : Feature<"zbkc">;
def ExtZbkx : Feature<"zbkx">;
def ExtZbc : Feature<"zbc", [ExtZbkc]>;
def ExtZknd : Feature<"zknd">;
def ExtZkne : Feature<"zkne">;
def ExtZknh : Feature<"zknh">;
def ExtZksed : Feature<"zksed">;
def ExtZksh : Feature<"zksh">;
def ExtZkn : Feature<"zkn", [ExtZbkb, ExtZbkc, ExtZbkx, ExtZknd, ExtZkne, ExtZknh]>;
def ExtZks : Feature<"zks", [ExtZbkb, ExtZbkc, ExtZbkx, ExtZksed, ExtZksh]>;
def ExtZk : Feature<"zk", [ExtZkn]>;

def ExtZicfilp : Feature<"zicfilp", [ExtZicsr]>;
def ExtZicfiss : Feature<"zicfiss", [ExtZicsr]>;

def ExtG : Feature<"g", [ExtI, ExtM, ExtA, ExtD, ExtZifencei]>;
