// Optional extensions, under the names that follow a `+` in -march.

class StandardExtension<string name, list<Feature> implies = []> : Feature<name, implies> {
  let IsOptional = true;
}

def HasCRC : StandardExtension<"crc">;
def HasLSE : StandardExtension<"lse">;
def HasRCPC : StandardExtension<"rcpc">;
def HasRDM : StandardExtension<"rdma">;
def HasFP16 : StandardExtension<"fp16">;
def HasDotProduct : StandardExtension<"dotprod">;
def HasAES : StandardExtension<"aes">;
def HasSHA2 : StandardExtension<"sha2">;
def HasCrypto : StandardExtension<"crypto", [HasAES, HasSHA2]>;
