// The AES, SHA-1 and SHA-256 instructions.

let Requires = [HasAES] in {
  foreach mnemonic = ["aese", "aesd", "aesmc", "aesimc"] in
    def !toupper(mnemonic) : Neon<mnemonic, "$rd.16b, $rn.16b", OneVector, WriteCrypto>;
  def PMULL1d : Neon<"pmull", "$rd.1q, $rn.1d, $rm.1d", TwoVectors, WriteCrypto>;
  def PMULL2d : Neon<"pmull2", "$rd.1q, $rn.2d, $rm.2d", TwoVectors, WriteCrypto>;
}

let Requires = [HasSHA2] in {
  def SHA1H : ScalarUnary<"sha1h", Lane32, WriteCrypto>;
  foreach mnemonic = ["sha1c", "sha1m", "sha1p"] in
    def !toupper(mnemonic)
        : Neon<mnemonic, "$rd, $rn, $rm.4s", (ins SReg:$rn, VReg:$rm), WriteCrypto, QReg>;
  foreach mnemonic = ["sha256h", "sha256h2"] in
    def !toupper(mnemonic)
        : Neon<mnemonic, "$rd, $rn, $rm.4s", (ins QReg:$rn, VReg:$rm), WriteCrypto, QReg>;
  foreach mnemonic = ["sha1su1", "sha256su0"] in
    def !toupper(mnemonic) : Neon<mnemonic, "$rd.4s, $rn.4s", OneVector, WriteCrypto>;
  foreach mnemonic = ["sha1su0", "sha256su1"] in
    def !toupper(mnemonic) : Neon<mnemonic, "$rd.4s, $rn.4s, $rm.4s", TwoVectors, WriteCrypto>;
}
