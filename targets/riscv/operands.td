// Immediates, addresses, and the relocations that may stand for them.

// Splits a 32-bit value as (Upper << 12) + Lower. Lower is signed, so Upper is rounded to make up
// for it.
class Split<dag value> {
  dag Upper = (and (lshr (add value, 0x800), 12), 0xfffff);
  dag Lower = (ashr (shl value, 52), 52);
}

def Hi : Relocation<"%hi($symbol)", Split<(i64 $symbol)>.Upper> {
  let VanishesFor = [".sdata", ".sbss", ".srodata"]; // The global pointer reaches these.
}
def Lo : Relocation<"%lo($symbol)", Split<(i64 $symbol)>.Lower>;

def PcrelHi : Relocation<"%pcrel_hi($symbol)", Split<(sub $symbol, (pc))>.Upper>;
def GotPcrelHi : Relocation<"%got_pcrel_hi($symbol)">;
def TlsIePcrelHi : Relocation<"%tls_ie_pcrel_hi($symbol)">;
def TlsGdPcrelHi : Relocation<"%tls_gd_pcrel_hi($symbol)">;
let NamesPartner = true in
  def PcrelLo : Relocation<"%pcrel_lo($symbol)", Split<(sub $symbol, (pc))>.Lower>;

def Plt : Relocation<"$symbol@plt">;

// The linker replaces these sequences with shorter ones.
let IsFrozen = true in {
  def TprelHi : Relocation<"%tprel_hi($symbol)">;
  def TprelLo : Relocation<"%tprel_lo($symbol)">;
  def TlsdescHi : Relocation<"%tlsdesc_hi($symbol)">;
  let NamesPartner = true in {
    def TlsdescLoadLo : Relocation<"%tlsdesc_load_lo($symbol)">;
    def TlsdescAddLo : Relocation<"%tlsdesc_add_lo($symbol)">;
  }
}

// People write -2048 as 0x800, as it stands in the encoding.
let WrapsAt = XLEN, ToleratesWrapAt = 12 in {
  def Signed12 : Signed<12>;
  def Offset12 : Signed<12> {
    let Relocations = [Lo, PcrelLo, TprelLo, TlsdescLoadLo, TlsdescAddLo];
  }
}

let PrintsHex = true in {
  def Upper20 : Unsigned<20> { let Relocations = [Hi, TprelHi]; }
  def PcrelUpper20 : Unsigned<20> {
    let Relocations = [PcrelHi, GotPcrelHi, TlsIePcrelHi, TlsGdPcrelHi, TlsdescHi];
  }
}

def Unsigned5 : Unsigned<5>;
def ShiftAmount : Immediate<0, !sub(XLEN, 1)>;
def ZeroOffset : Immediate<0, 0>;

defvar SmallestValue = !shl(-1, !sub(XLEN, 1));
def AnyValue : Immediate<SmallestValue, !xor(SmallestValue, -1)> { let WrapsAt = XLEN; }

def BranchTarget : Address<4096>;
def JumpTarget : Address<1048576>;
def CallTarget : Address { let Relocations = [Plt]; }
def Symbol : Address;

// A 32-bit result, as it stands in a register.
class Word<dag value> {
  dag Extended = !if(IsRV64, (sext value), value);
}
