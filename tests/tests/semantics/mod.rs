//! Runs cases in an emulator, with a harness that is written for its instruction set.

mod layout;

use layout::{STATE_ADDRESS, WINDOW_ADDRESS};
use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;
use tdopt_asm::machine::{Form, Machine, Reg, RegSet, Statement, Target, Variation};
use tdopt_asm::pattern::{is_among, matches};
use tdopt_probe::semantics::{self, Case, Places, Rig, Snapshot, Terms};

const CODE_ADDRESS: u64 = 0x41_0000;
const CASES_PER_PROGRAM: usize = 1000;
const BYTES_PER_CASE: usize = 64;
const LEAVING_BYTES: u64 = 8;

/// A description, and how to run its instructions.
pub struct Platform {
    pub machine: &'static Machine,
    pub harness: &'static str,
    pub assembler: &'static str,
    pub linker: &'static str,
    pub emulator: &'static str,
    /// Half of the cases are read after this directive, since it changes what some mnemonics mean.
    pub extensions: &'static str,
    /// All are read after this.
    pub dialect: &'static str,
    /// Never an operand.
    pub harness_register: &'static str,
    /// Holds the floating-point modes and flags. An instruction that reads it may raise a flag.
    pub status_register: &'static str,
    /// Registers that hold only these bits.
    pub masks: &'static [(&'static str, u128)],
    pub aligns_accesses: bool,
    /// The label that a case jumps to: `1b` before it, or `1f` after it.
    pub landing: &'static str,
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

struct Emulation<'a> {
    platform: &'a Platform,
    terms: Terms,
    folder: tempfile::TempDir,
    /// Those of the cases that were linked last.
    addresses: Vec<u64>,
}

pub fn check(platform: &Platform) {
    let target = &Target::new(platform.machine);
    let named = |name: &str| target.register(name.as_bytes()).unwrap();
    let varies = |&reg: &Reg| !is_among(target.register_name(reg), platform.constant_registers);
    let varied: RegSet = target.variable_registers.iter().filter(varies).collect();
    let own = RegSet::of(named(platform.harness_register));
    let terms = Terms {
        observed: varied - own,
        usable: RegSet(u128::MAX) - own,
        masks: platform
            .masks
            .iter()
            .map(|&(name, bits)| (named(name), bits))
            .collect(),
        status_register: target.register(platform.status_register.as_bytes()),
        contexts: vec![String::new(), platform.extensions.to_owned()]
            .into_iter()
            .map(|text| text + platform.dialect)
            .collect(),
        text_operand: Some(platform.text_operand),
        landing: platform.landing,
        aligns_accesses: platform.aligns_accesses,
        cases_per_form: 6,
        states_per_case: 6,
    };
    let mut rig = Emulation {
        platform,
        terms,
        folder: tempfile::tempdir().unwrap(),
        addresses: Vec::new(),
    };
    let findings = semantics::check(target, &mut rig).unwrap();
    let name = |opcode| target.info(opcode).record.name;
    let wrong = findings
        .failures
        .iter()
        .map(|(&opcode, failure)| format!("{}: {}", name(opcode), failure.example));
    let idle = target.opcodes().filter(|&opcode| {
        rig.wants(Form::Instruction(opcode)) && !findings.trials.contains_key(&opcode)
    });
    let failures = Vec::from_iter(
        wrong
            .chain(findings.crashes.into_values())
            .chain(idle.map(|opcode| format!("{} never ran", name(opcode))))
            .chain(
                findings
                    .unwritten
                    .iter()
                    .map(|form| format!("nothing fits {form:?}")),
            ),
    );
    let trials: usize = findings.trials.values().sum();
    println!(
        "{trials} trials of {} of {} records",
        findings.trials.len(),
        target.opcodes().count()
    );
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

impl Emulation<'_> {
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.folder);
        command
    }
}

impl Rig for Emulation<'_> {
    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn wants(&self, form: Form) -> bool {
        let (platform, isa) = (self.platform, self.platform.machine.isa);
        let record = &isa[isa.opcode_of(form)];
        let mnemonic = match form {
            Form::Alias(id) => isa[id].syntax.mnemonic,
            _ => record.syntax.mnemonic,
        };
        let is_left_out = |name| {
            platform
                .left_out
                .iter()
                .any(|pattern| matches(name, pattern))
        };
        matches(record.syntax.mnemonic, platform.chosen)
            && !(record.is_opaque
                || record.stops
                || record.is_virtual
                || record
                    .varies
                    .is_some_and(|each| each.0 != Variation::Conditional)
                || is_left_out(record.name)
                || is_left_out(mnemonic))
    }

    fn make_legal(&self, line: String) -> String {
        (self.platform.make_legal)(line)
    }

    fn link(&mut self, waiting: &mut Vec<Case>) -> Result<(Vec<Case>, Places), String> {
        let (platform, isa) = (self.platform, self.platform.machine.isa);
        let mut cases = Vec::from_iter(waiting.drain(..CASES_PER_PROGRAM.min(waiting.len())));
        let mut code = String::new();
        for (offset, case) in (0..).step_by(BYTES_PER_CASE).zip(&mut cases) {
            let [start, after] = [
                offset + LEAVING_BYTES,
                offset + BYTES_PER_CASE as u64 - LEAVING_BYTES,
            ];
            let has_slot = isa.lowering.delay_slots.is_some()
                && isa[case.opcode]
                    .statements
                    .iter()
                    .any(|each| matches!(each, Statement::Call { .. }));
            case.landing = CODE_ADDRESS
                + if platform.landing == "1b" {
                    offset
                } else {
                    after
                };
            case.address = CODE_ADDRESS + start;
            // A call comes back past its delay slot.
            case.end = case.address
                + u64::from(isa[case.opcode].size + u8::from(has_slot) * isa.instruction_size);
            let line = (platform.prepare)(&case.text);
            writeln!(code, ".org {offset}\n1: leave jumped\n.org {start}").unwrap();
            writeln!(
                code,
                "{line}\nleave fell_through\n.org {after}\n1: leave jumped"
            )
            .unwrap();
        }
        let text = format!(
            "{}.text 1\n{}\n.text 0\n{code}",
            layout::definitions(isa),
            platform.harness
        );
        fs::write(self.folder.path().join("cases.s"), text).unwrap();
        let places = format!("-Ttext={CODE_ADDRESS:#x} -Tdata={STATE_ADDRESS:#x}");
        for line in [
            format!("{} cases.s -o cases.o", platform.assembler),
            format!("{} {places} cases.o -o cases", platform.linker),
        ] {
            tdopt_tests::output_of(&mut self.command(&line));
        }
        self.addresses = Vec::from_iter(cases.iter().map(|case| case.address));
        Ok((
            cases,
            Places {
                window: WINDOW_ADDRESS,
                code_tag: isa.lowering.code_address_tag.into(),
            },
        ))
    }

    fn run(&mut self, trials: &[(usize, &Snapshot)]) -> Result<(Vec<Snapshot>, String), String> {
        let (isa, folder) = (self.platform.machine.isa, self.folder.path());
        let states = trials
            .iter()
            .map(|&(case, state)| layout::encode(isa, self.addresses[case], state));
        fs::write(folder.join("before"), Vec::from_iter(states).concat()).unwrap();
        let status = (self.command(self.platform.emulator).arg("cases"))
            .stdin(File::open(folder.join("before")).unwrap())
            .stdout(File::create(folder.join("after")).unwrap())
            .status()
            .expect(self.platform.emulator);
        let output = fs::read(folder.join("after")).unwrap();
        let states = output
            .chunks_exact(layout::size(isa))
            .map(|bytes| layout::decode(isa, bytes));
        Ok((
            states.collect(),
            format!("the emulator ended with {status}"),
        ))
    }
}
