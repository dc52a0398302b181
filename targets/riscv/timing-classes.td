// The classes that a core gives its timing to.

// Every core times these.
def WriteALU : SchedWrite;
def WriteLoad : SchedWrite;
def WriteStore : SchedWrite;
def WriteMul : SchedWrite;
def WriteDiv : SchedWrite;
def WriteBranch : SchedWrite;
def WriteJump : SchedWrite;

// Each of these is timed like the class that it names, unless the core says otherwise.
def WriteShift : SchedWrite<WriteALU>;
def WriteShiftByRegister : SchedWrite<WriteShift>;
def WriteBitManip : SchedWrite<WriteALU>;       // Shift-and-add, rotate, count zeros, minimum, set a bit.
def WritePopCount : SchedWrite<WriteBitManip>;
def WriteCrypto : SchedWrite<WriteBitManip>;    // A step of a cipher or a hash, or a permutation.
def WriteCarrylessMul : SchedWrite<WriteMul>;
def WriteMulHigh : SchedWrite<WriteMul>;
def WriteDivWord : SchedWrite<WriteDiv>;        // 32-bit division on RV64.
def WriteCall : SchedWrite<WriteJump>;
def WriteJumpRegister : SchedWrite<WriteJump>;
def WriteCallRegister : SchedWrite<WriteJumpRegister>;
def WriteSystem : SchedWrite<WriteALU>;         // CSR accesses, fences and traps.
def WriteAtomic : SchedWrite<WriteLoad>;
def WriteReservation : SchedWrite<WriteAtomic>; // Load-reserved and store-conditional.
def WriteFloatLoad : SchedWrite<WriteLoad>;
def WriteFloatMove : SchedWrite<WriteMul>;      // Also signs, comparisons and conversions.
def WriteSingle : SchedWrite<WriteMul>;         // Add, multiply, and both fused.
def WriteHalf : SchedWrite<WriteSingle>;
def WriteDouble : SchedWrite<WriteSingle>;
def WriteSingleDiv : SchedWrite<WriteDiv>;      // Also square roots.
def WriteHalfDiv : SchedWrite<WriteSingleDiv>;
def WriteDoubleDiv : SchedWrite<WriteSingleDiv>;

// What an input is for. A core may need some earlier or later than others.
def ReadALU : SchedRead;
def ReadMul : SchedRead;
def ReadDiv : SchedRead;
def ReadAccumulator : SchedRead;
def ReadAddress : SchedRead;
def ReadStoreData : SchedRead;
def ReadBranch : SchedRead;
def ReadJumpTarget : SchedRead;
