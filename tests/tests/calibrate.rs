//! Calibration, with the simulator as the core.

use tdopt_asm::machine::Target;
use tdopt_machine_desc::{tablegen, validate};
use tdopt_probe::calibrate::{Like, Meter, Packaging, Program, UNWANTED, calibrate};
use tdopt_sim::{Board, Executable, Streams};
use tdopt_tests::{described, folder};

/// It has what no Verilog at hand does: two issue slots, shared pipes, a unit that works on beside the
/// pipeline, forwarding, caches with several ways, and a custom instruction.
const HERON: &str = r#"include "riscv/isa.td"

def ExtXheron : Feature<"xheron">;
def WriteBlend : SchedWrite;
class Blending<string name> : Binary<name, (xor $rs1, (not $rs2)), WriteBlend>, RBits<0x0b, 0, 0>;
// A comment that stays.
let Requires = [ExtXheron] in
  def BLEND : Blending<"blend">;

def Heron : Core<"Heron"> {
  let Features = [ExtM, ExtXheron]; let IssueWidth = 2;
  let InstructionCacheBytes = 4096; let InstructionCacheWays = 2; let InstructionCacheLineBytes = 64;
  let InstructionCacheMissPenalty = 9;
  let DataCacheBytes = 4096; let DataCacheWays = 4; let DataCacheLineBytes = 16;
  let DataCacheMissPenalty = 20; let DataCacheAllocatesOnStore = true;
}
def LSU : ProcResource<1>;
def Multiplier : ProcResource<1>;
def Divider : ProcResource<1>;
class Takes<SchedWrite write, list<ProcResourceKind> units, int latency> : WriteRes<write, units> {
  let Latency = latency;
}
def : Takes<WriteALU, [], 1>;
def : Takes<WriteLoad, [LSU], 3>;
def : Takes<WriteStore, [LSU], 0>;
def : Takes<WriteMul, [Multiplier], 4>;
def : Takes<WriteBlend, [], 2>;
def : Takes<WriteDiv, [Divider], 20> { let ReleaseAtCycles = [18]; }
def : Takes<WriteBranch, [], 1> { let TakenPenalty = 3; let BackwardTakenPenalty = 1; }
def : Takes<WriteJump, [], 1> { let TakenPenalty = 1; }
def : ReadAdvance<ReadStoreData, 1, [WriteLoad]>;
def : ReadAdvance<ReadAddress, -1>;
"#;

const BASE: u64 = 0x2000;
const MEMORY: u64 = 1 << 16;
const RAM: std::ops::Range<u64> = BASE..BASE + MEMORY;
const EXIT: u64 = 0x1000_0004;

struct Simulator(Target);

impl Meter for Simulator {
    fn begin(&mut self, _: &str, _: usize) {}

    fn cycles(&mut self, _: &str, program: &Program) -> Result<u64, String> {
        let board = Board {
            exit: Some(EXIT),
            memory: Vec::from([RAM]),
            ..Board::default()
        };
        let streams = Streams {
            input: &mut std::io::empty(),
            write: &mut |_, _| Ok(()),
        };
        let run = Executable::read(program.image.as_ref().unwrap())?.run(
            &self.0,
            &board,
            1 << 20,
            streams,
        )?;
        Ok(run.exit.cycles)
    }
}

#[test]
fn a_wide_core_is_found_again() {
    let (scratch, folders) = (tempfile::tempdir().unwrap(), [folder("../targets")]);
    let path = scratch.path().join("heron.td");
    std::fs::write(&path, HERON).unwrap();
    let records = tablegen::load(&path, &folders).unwrap();
    let excerpt = &tablegen::excerpt(&path, &folders, &records, UNWANTED).unwrap();
    let like = Like {
        machine: validate::machine("heron", &records).unwrap(),
        excerpt,
        records: &tablegen::load_source("twin.td", excerpt, &folders).unwrap(),
        name: "twin",
        features: &["ExtM".to_owned(), "ExtXheron".to_owned()],
    };
    let (blank, mut core) = (
        described("twin", &like.blank()),
        Simulator(Target::new(like.machine)),
    );
    let packaging = Packaging::Bare {
        base: BASE,
        exit: EXIT,
        memory: Some(MEMORY),
    };
    let found = calibrate(&like, blank, &packaging, 10, &mut core).unwrap();
    let compared = found.unexplained.iter().chain(&found.random);
    let wrong = Vec::from_iter(
        compared
            .filter(|each| each.error() != 0.0)
            .map(|each| &each.name),
    );
    assert!(
        wrong.is_empty() && found.random.len() == 10,
        "{wrong:?}\n{}",
        found.description
    );
    insta::assert_snapshot!(found.description);
}
