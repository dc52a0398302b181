//! Runs cases in an emulator, and compares what they leave with what the description says.

mod cases;
mod compare;
mod random;
mod state;

use cases::Case;
use state::{STATE_ADDRESS, Snapshot};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use tdopt_asm::machine::{Instruction, Machine, Reg, RegSet, Target};
use tdopt_asm::pattern::{is_among, matches};
use tdopt_tests::operands::Dice;

const CODE_ADDRESS: u64 = 0x41_0000;
const CASES_PER_PROGRAM: usize = 1000;
/// Each is run twice: as it is, and with all that the case does not read changed.
const STATES_PER_CASE: usize = 6;

/// A description, and how to run its instructions.
pub struct Platform {
    pub machine: &'static Machine,
    pub harness: &'static str,
    pub assembler: &'static str,
    pub linker: &'static str,
    pub emulator: &'static str,
    /// Half of the cases are read after this directive, since it changes what some mnemonics mean.
    pub extensions: &'static str,
    /// Never an operand.
    pub harness_register: &'static str,
    /// Holds the floating-point modes and flags. An instruction that reads it may raise a flag.
    pub status_register: &'static str,
    pub status_bits: u128,
    /// What stands for an operand of the kind `text`.
    pub text_operand: &'static str,
    /// Patterns of records and mnemonics that cannot run here, besides those that are opaque or stop.
    pub left_out: &'static [&'static str],
    /// The pattern of the mnemonics to run.
    pub chosen: &'static str,
    /// Patterns of the registers that the harness gives one value every time, and does not write back.
    pub constant_registers: &'static str,
    /// Changes operands that do not go together.
    pub make_legal: fn(String) -> String,
    /// Adds what the assembler needs around an instruction.
    pub prepare: fn(&str) -> String,
}

struct Subject<'a> {
    platform: &'a Platform,
    target: Target,
    harness_register: Reg,
    status_register: Reg,
    /// Those that the harness loads and stores.
    observed: RegSet,
}

impl Subject<'_> {
    fn can_run(&self, record: &Instruction) -> bool {
        matches(record.syntax.mnemonic, self.platform.chosen)
            && !(record.is_opaque || record.stops || self.leaves_out(record.name))
    }

    fn leaves_out(&self, name: &str) -> bool {
        let mut patterns = self.platform.left_out.iter();
        patterns.any(|pattern| matches(name, pattern))
    }
}

pub fn check(platform: &Platform) {
    let target = Target::new(platform.machine);
    let named = |name: &str| target.register(name.as_bytes()).unwrap();
    let varies = |&reg: &Reg| !is_among(target.register_name(reg), platform.constant_registers);
    let varied: RegSet = target.variable_registers.iter().filter(varies).collect();
    let subject = Subject {
        platform,
        harness_register: named(platform.harness_register),
        status_register: named(platform.status_register),
        observed: varied - RegSet::of(named(platform.harness_register)),
        target,
    };
    let mut dice = Dice::default();
    let mut failures = BTreeMap::new();
    let mut runs = vec![0; subject.target.isa.instructions.len()];
    let folder = tempfile::tempdir().unwrap();
    for cases in cases::all(&subject, &mut dice).chunks_mut(CASES_PER_PROGRAM) {
        build(&subject, cases, folder.path());
        let mut trials = Vec::new();
        for case in &*cases {
            let pairs = (0..STATES_PER_CASE).filter_map(|_| case.states(&subject, &mut dice));
            trials.extend(pairs.map(|pair| (case, pair)));
        }
        let results = run(&subject, &trials, folder.path());
        for ((case, before), after) in trials.iter().zip(results.chunks(2)) {
            runs[case.opcode.index()] += 1;
            if let Err(problem) = compare::trial(&subject, case, before, after) {
                let name = subject.target.isa[case.opcode].name;
                let failure = format!("{name}: `{}`: {problem}", case.text);
                failures.entry(case.opcode).or_insert(failure);
            }
        }
    }
    for opcode in subject.target.opcodes() {
        let record = &subject.target.isa[opcode];
        if runs[opcode.index()] == 0 && subject.can_run(record) {
            failures.insert(opcode, format!("{} never ran", record.name));
        }
    }
    let records = runs.iter().filter(|&&count| count > 0).count();
    let trials: usize = runs.iter().sum();
    println!("{trials} trials of {records} of {} records", runs.len());
    let failures = Vec::from_iter(failures.into_values());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn command(line: &str, folder: &Path) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(folder);
    command
}

/// Links the cases with the harness, and gives each its address.
fn build(subject: &Subject, cases: &mut [Case], folder: &Path) {
    let isa = subject.target.isa;
    let platform = subject.platform;
    let mut text = state::definitions(isa);
    let (mut code, mut offset) = (String::new(), 0);
    let step = u64::from(isa.instruction_size);
    for case in cases {
        case.address = CODE_ADDRESS + offset + step;
        let line = (platform.prepare)(&case.text);
        writeln!(code, ".org {offset}\n1: leave jumped").unwrap();
        writeln!(code, "{line}\nleave fell_through").unwrap();
        offset += step + u64::from(isa[case.opcode].size) + step;
    }
    write!(text, ".text 1\n{}\n.text 0\n{code}", platform.harness).unwrap();
    fs::write(folder.join("cases.s"), text).unwrap();
    let places = format!("-Ttext={CODE_ADDRESS:#x} -Tdata={STATE_ADDRESS:#x}");
    for line in [
        format!("{} cases.s -o cases.o", platform.assembler),
        format!("{} {places} cases.o -o cases", platform.linker),
    ] {
        let output = command(&line, folder).output().expect(&line);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {errors}");
    }
}

fn run(subject: &Subject, trials: &[(&Case, [Snapshot; 2])], folder: &Path) -> Vec<Snapshot> {
    let states = trials.iter().flat_map(|(_, pair)| pair);
    let input = Vec::from_iter(states.map(|state| &state.bytes[..])).concat();
    fs::write(folder.join("before"), input).unwrap();
    let status = command(subject.platform.emulator, folder)
        .arg("cases")
        .stdin(File::open(folder.join("before")).unwrap())
        .stdout(File::create(folder.join("after")).unwrap())
        .status()
        .expect(subject.platform.emulator);
    let output = fs::read(folder.join("after")).unwrap();
    let results =
        Vec::from_iter(
            output
                .chunks(state::size(subject.target.isa))
                .map(|bytes| Snapshot {
                    bytes: bytes.to_vec(),
                }),
        );
    if let Some((case, _)) = trials.get(results.len() / 2) {
        panic!("`{}` ended the emulator with {status}", case.text);
    }
    results
}
