//! Holds the description's calling convention and labels against what the compiler writes.

use crate::assembler;
use crate::{Toolchain, idioms};
use tdopt_asm::constant::{self, Step};
use tdopt_asm::machine::{Features, Flow, Reg, RegSet, Target};
use tdopt_asm::{self as asm, Kind, Source};

/// The compiler stores its arguments wherever it is allowed to.
const KEEPS_ARGUMENTS: &str = "\
    int sum(int first, int second, int third, int fourth) { return first + second + third + fourth; }\n";

const HAS_LABELS: &str = "\
    void put(const char *);\n\
    void repeat(int count) { while (count--) put(\"text\"); }\n";

#[derive(Default)]
pub struct Findings {
    /// Those of which the compiler showed whether a callee keeps them.
    pub compared: RegSet,
    pub failures: Vec<String>,
}

/// `unpreserved` are the registers that this build's variant of the convention does not keep.
pub fn check(
    target: &Target,
    features: Features,
    unpreserved: RegSet,
    tools: &dyn Toolchain,
) -> Result<Findings, String> {
    let mut findings = Findings::default();
    findings.check_preserved(target, features, unpreserved, tools);
    let text = tools.compile(KEEPS_ARGUMENTS, &["-O0"])?;
    findings
        .failures
        .extend(check_callee_area(target, &read(target, &text)?));
    let text = tools.compile(HAS_LABELS, &["-O2"])?;
    let kept = assembler::symbols(&tools.assemble(&text)?).unwrap_or_default();
    findings
        .failures
        .extend(check_labels(&read(target, &text)?, &kept));
    Ok(findings)
}

fn read<'t>(target: &Target, text: &'t str) -> Result<Source<'t>, String> {
    asm::read(target, text.as_bytes())
        .map_err(|message| format!("tdopt cannot read its assembly: {message}"))
}

/// A file's instructions in order, with compounds as their steps, and `None` for an unknown one.
fn steps(target: &Target, source: &Source) -> Vec<Option<Step>> {
    let mut all = Vec::new();
    for (at, statement) in (0..).zip(&source.statements) {
        let mut own = source.steps(target, at);
        if own.is_empty() {
            own.extend(source.instruction(target, at));
        }
        all.extend(
            own.into_iter()
                .map(|(opcode, operands)| Some((opcode, operands.into()))),
        );
        all.extend((statement.kind == Kind::UnknownInstruction).then_some(None));
    }
    all
}

/// Whether a function that overwrites the register saves it first.
fn is_saved(target: &Target, reg: Reg, tools: &dyn Toolchain) -> Option<bool> {
    let name = target.register_name(reg);
    let function = format!("void overwrite(void) {{ __asm__ volatile(\"\" ::: \"{name}\"); }}\n");
    let text = tools.compile(&function, &["-O2"]).ok()?;
    let steps: Vec<Step> = steps(target, &read(target, &text).ok()?)
        .into_iter()
        .collect::<Option<_>>()?;
    let mut reads = steps
        .iter()
        .flat_map(|step| target.info(step.0).timed_reads(&step.1));
    Some(reads.any(|each| each.0 == reg.into()))
}

impl Findings {
    fn check_preserved(
        &mut self,
        target: &Target,
        features: Features,
        unpreserved: RegSet,
        tools: &dyn Toolchain,
    ) {
        let (convention, stack) = (&target.isa.convention, target.stack_pointer());
        let can_be_saved = |&reg: &Reg| {
            let store = idioms::access(target, true, reg, stack, 0);
            store.is_none_or(|store| features.includes(target.isa[store.0].requires))
        };
        let left_alone = target.reserved
            | unpreserved
            | target.removed_by(features)
            | RegSet::from_iter([stack, convention.return_address])
            // A compiler may ignore a claim to overwrite it.
            | RegSet::from_iter(convention.frame_pointer);
        let words = target
            .variable_registers
            .iter()
            .filter(|&reg| target.isa[reg].width > 8);
        // One list for each that the compiler saves, and one for each that it does not.
        let mut wrong = [Vec::new(), Vec::new()];
        for reg in words
            .filter(|&reg| !left_alone.contains(reg))
            .filter(can_be_saved)
        {
            if let Some(is_saved) = is_saved(target, reg, tools) {
                self.compared.insert(reg);
                if is_saved != convention.preserved.contains(reg) {
                    wrong[usize::from(!is_saved)].push(target.register_name(reg));
                }
            }
        }
        let complaints = [
            "the compiler counts on a call to keep these, but they are not `Preserved`",
            "a call may change these, but they are `Preserved`",
        ];
        let each = wrong
            .iter()
            .zip(complaints)
            .filter(|each| !each.0.is_empty());
        self.failures
            .extend(each.map(|(names, complaint)| format!("{complaint}: {}", names.join(", "))));
    }
}

/// Follows the stack pointer through straight code, to find stores above where it started.
fn check_callee_area(target: &Target, source: &Source) -> Option<String> {
    const ENTRY: u64 = 1 << 12;
    let (mut known, mut used) = (vec![(target.stack_pointer(), ENTRY)], 0);
    for step in steps(target, source).into_iter().map_while(|step| step) {
        let info = target.info(step.0);
        if info.flow != Flow::Next {
            break;
        }
        for access in info.record.accesses.iter().filter(|access| access.is_store) {
            let address =
                constant::evaluate(target, &step.1, &access.address, idioms::known(&known));
            used = used.max(address.map_or(0, |start| {
                (start + u64::from(access.bytes)).saturating_sub(ENTRY)
            }));
        }
        let results = idioms::results(target, &step, &known);
        known.retain(|each| {
            info.timed_writes(&step.1)
                .all(|written| written.0 != each.0.into())
        });
        known.extend(results);
    }
    (used > target.isa.convention.callee_area.into()).then(|| {
        format!(
            "a callee with no arguments on the stack writes {used} bytes above its stack pointer, \
             so the convention reserves a stack area for it, which the description does not state"
        )
    })
}

/// The labels that the assembler drops are those that cannot be functions.
fn check_labels(source: &Source, kept: &[String]) -> Option<String> {
    let labels = source
        .statements
        .iter()
        .filter_map(|statement| match statement.kind {
            Kind::Label(symbol) => Some(&source.symbols[symbol]),
            _ => None,
        });
    let mut names = labels
        .filter(|label| !label.is_temporary())
        .map(|label| String::from_utf8_lossy(label.name));
    let dropped = names.find(|name| !kept.iter().any(|other| other == name))?;
    Some(format!(
        "the assembler takes `{dropped}` for a local label, but the description has no such prefix"
    ))
}
