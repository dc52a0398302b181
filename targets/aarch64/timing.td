// The timing classes of results and inputs. A class with a parent costs what its parent does,
// unless a core says otherwise.

//===-- Integers ----------------------------------------------------------===//

def WriteALU : SchedWrite;
def WriteShiftedALU : SchedWrite<WriteALU>; // The second input is shifted or extended.
def WriteShift : SchedWrite<WriteALU>;      // Shifts and bit fields.
def WriteExtract : SchedWrite<WriteShift>;  // extr, and ror by a number.
def WriteCRC : SchedWrite<WriteALU>;
def WriteMultiply : SchedWrite;
def WriteDivide : SchedWrite;
def WriteBranch : SchedWrite;
def WriteSystem : SchedWrite;

def ReadALU : SchedRead;
def ReadShifted : SchedRead;                // An input that is shifted or extended first.
def ReadExtractHigh : SchedRead;
def ReadFactor : SchedRead;
def ReadAddend : SchedRead;                 // What a product is added to.
def ReadDivide : SchedRead;
def ReadIndexed : SchedRead;                // The base and the data, where a register is the offset.

//===-- Memory ------------------------------------------------------------===//

// `Updating` is the same access with write-back.
class AccessTiming<SchedWrite plain, SchedWrite updating> {
  SchedWrite Plain = plain;
  SchedWrite Updating = updating;
}
multiclass AccessClasses {
  def Write # NAME : SchedWrite;
  def Write # NAME # Updating : SchedWrite;
  def NAME # Timing : AccessTiming<!cast<SchedWrite>("Write" # NAME),
                                   !cast<SchedWrite>("Write" # NAME # "Updating")>;
}

defm Load : AccessClasses;
defm Store : AccessClasses;
def WriteLoadIndexed : SchedWrite<WriteLoad>;
def WriteNewBase : SchedWrite;              // The base that an access writes back.
def WriteStoreExclusive : SchedWrite;
def WriteAtomic : SchedWrite;

// By the bits in each register of the pair.
foreach width = [32, 64, 128] in {
  defm LoadPair # width : AccessClasses;
  def WriteSecondOfPair # width : SchedWrite;
}

def WriteLoadFloatPairUpdating : SchedWrite<WriteLoadPair32Updating>;
def WriteLoadOtherPair : SchedWrite<WriteLoadPair64>; // Streaming or exclusive, of any size.

// Register lists, by the number of 64-bit transfers of a load, or of passes of a store.
foreach transfers = [1, 2, 3, 4, 6, 8] in
  defm LoadList # transfers : AccessClasses;
foreach passes = [1, 2, 4] in
  defm StoreList # passes : AccessClasses;

//===-- Floating point ----------------------------------------------------===//

def WriteFloat : SchedWrite;
def WriteFloatCompare : SchedWrite<WriteFloat>;
def WriteFloatTransfer : SchedWrite<WriteFloat>; // To or from an integer register, or a constant.
def WriteFloatMultiply : SchedWrite<WriteFloat>;
def WriteFloatMultiplyAdd : SchedWrite<WriteFloatMultiply>;
foreach width = [16, 32, 64] in {
  def WriteFloatDivide # width : SchedWrite;
  def WriteVectorRoot # width : SchedWrite;
}
def WriteFloatRoot : SchedWrite;

//===-- Neon --------------------------------------------------------------===//

// A class for 64-bit vectors and one for 128-bit vectors.
class VectorTiming<SchedWrite half, SchedWrite full = half> {
  SchedWrite Half = half;
  SchedWrite Full = full;
}

def WriteVector64 : SchedWrite;
def WriteVector128 : SchedWrite;
def GeneralTiming : VectorTiming<WriteVector64, WriteVector128>;

multiclass VectorClasses {
  def WriteVector # NAME # "64" : SchedWrite<WriteVector64>;
  def WriteVector # NAME # "128" : SchedWrite<WriteVector128>;
  def NAME # Timing : VectorTiming<!cast<SchedWrite>("WriteVector" # NAME # "64"),
                                   !cast<SchedWrite>("WriteVector" # NAME # "128")>;
}

defm Logic : VectorClasses;
defm Simple : VectorClasses;   // Sums, comparisons and shifts by a register.
defm TwoStep : VectorClasses;  // The same with saturation, rounding, widening or pairing.
defm Shift : VectorClasses;    // Shifts by a number, and plain narrowing.
defm Duplicate : VectorClasses;
defm Convert : VectorClasses;
def WriteVectorLong : SchedWrite<WriteVector128>; // As slow on 64 bits as on 128.
def WriteCrypto : SchedWrite<WriteVector128>;

def LongTiming : VectorTiming<WriteVectorLong>;
def MultiplyAddTiming : VectorTiming<WriteFloatMultiplyAdd>;
