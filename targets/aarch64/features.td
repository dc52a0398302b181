// Optional extensions, under the names that follow a `+` in -march.

def HasCRC : Feature<"crc">;
def HasLSE : Feature<"lse">;
def HasRCPC : Feature<"rcpc">;
def HasRDM : Feature<"rdma">;
def HasFP16 : Feature<"fp16">;
def HasDotProduct : Feature<"dotprod">;
def HasAES : Feature<"aes">;
def HasSHA2 : Feature<"sha2">;
def HasCrypto : Feature<"crypto", [HasAES, HasSHA2]>;
