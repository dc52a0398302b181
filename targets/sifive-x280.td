// SiFive's X280: the U74's pipeline, and a unit for 512-bit vectors that takes 256 bits a cycle.

#define RV64
#define VECTOR
include "riscv/isa.td"
include "riscv/sifive7-pipeline.td"

def X280 : SiFive7Core<"SiFive X280: dual issue, RV64GCV"> {
  let Features = [ExtG, ExtC, ExtV, ExtZba, ExtZbb, ExtZfh];
  let CompilerNames = ["sifive-x280"];
}

def VectorQueue : ProcResource<1>;
def VectorArithmetic : ProcResource<1>;
def VectorLoads : ProcResource<1>;
def VectorStores : ProcResource<1>;

// The latency and the reciprocal throughput that `llvm-mca --instruction-tables` 22 gives for 32-bit
// elements in groups of one register. A real time grows with the group, which tdopt does not know.
class InVectorUnit<SchedWrite write, ProcResource unit, int latency, int busy>
    : WriteRes<write, [VectorQueue, unit]> {
  let Latency = latency;
  let ReleaseAtCycles = [1, busy];
}

def : WriteRes<WriteVectorSetup, [PipeA]> { let Latency = 3; }

def : InVectorUnit<WriteVectorALU, VectorArithmetic, 4, 2>;
def : InVectorUnit<WriteVectorMask, VectorArithmetic, 4, 1>;
def : InVectorUnit<WriteVectorCompare, VectorArithmetic, 5, 2>;
def : InVectorUnit<WriteVectorMul, VectorArithmetic, 8, 2>;
def : InVectorUnit<WriteVectorDiv, VectorArithmetic, 128, 128>;
def : InVectorUnit<WriteVectorFloatDiv, VectorArithmetic, 112, 112>;
def : InVectorUnit<WriteVectorReduce, VectorArithmetic, 37, 37>;
def : InVectorUnit<WriteVectorOrderedSum, VectorArithmetic, 96, 96>;
def : InVectorUnit<WriteVectorPermute, VectorArithmetic, 15, 20>;
def : InVectorUnit<WriteVectorToScalar, VectorArithmetic, 11, 3>;

def : InVectorUnit<WriteVectorLoad, VectorLoads, 4, 2>;
def : InVectorUnit<WriteVectorGather, VectorLoads, 19, 16>;
def : InVectorUnit<WriteVectorStore, VectorStores, 1, 2>;
def : InVectorUnit<WriteVectorScatter, VectorStores, 1, 16>;
