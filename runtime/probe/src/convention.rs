//! Holds the description's calling convention, labels and unwind directives against what the compiler writes.

use crate::assembler;
use crate::{Toolchain, idioms};
use tdopt_asm::constant::{self, Step};
use tdopt_asm::machine::{DirectiveKind, Features, Flow, Reg, RegSet, Target};
use tdopt_asm::{self as asm, Kind, Source};

/// The compiler stores its arguments wherever it is allowed to.
const KEEPS_ARGUMENTS: &str = "\
    int sum(int first, int second, int third, int fourth) { return first + second + third + fourth; }\n";

/// No value of its own lives across a call.
const CALLS: &str = "\
    void first(void), second(void), third(void);\n\
    int calls(void) { first(); second(); third(); return 1; }\n";

const HAS_LABELS: &str = "\
    void put(const char *);\n\
    void repeat(int count) { while (count--) put(\"text\"); }\n";

/// A function of one name, with a small frame and with a large one that saves more.
const FRAMES: [&str; 2] = [
    "int use(int *);\nint framed(int first) { int room[4]; return use(room) + first; }\n",
    "int use(int *);\nint framed(int first, int second, int third) {\n\
     int room[40]; return use(room) * first + use(room) * second + use(room) * third; }\n",
];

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
    let text = tools.compile(CALLS, &["-O2"])?;
    findings
        .failures
        .extend(check_restored(target, &read(target, &text)?));
    let text = tools.compile(HAS_LABELS, &["-O2"])?;
    let kept = assembler::symbols(&tools.assemble(&text)?).unwrap_or_default();
    findings
        .failures
        .extend(check_labels(&read(target, &text)?, &kept));
    let [small, large] = FRAMES.map(|source| tools.compile(source, &["-O2", "-funwind-tables"]));
    findings.failures.extend(check_frame_notes(
        target,
        [&read(target, &small?)?, &read(target, &large?)?],
    ));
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

/// A caller that sets a register anew between calls, as it may a global pointer, does not count on it.
fn check_restored(target: &Target, source: &Source) -> Option<String> {
    let steps = Vec::from_iter(steps(target, source).into_iter().flatten());
    let is_call = |step: &Step| target.info(step.0).flow == Flow::Call;
    let between = &steps[steps.iter().position(is_call)?..steps.iter().rposition(is_call)?];
    let written = between
        .iter()
        .filter(|step| !is_call(step))
        .flat_map(|step| target.info(step.0).timed_writes(&step.1));
    let kept = target.isa.convention.preserved - RegSet::of(target.stack_pointer());
    let reg = written
        .filter_map(|each| each.0.physical())
        .find(|&reg| kept.contains(reg))?;
    Some(format!(
        "the compiler restores {} after a call, but it is `Preserved`",
        target.register_name(reg)
    ))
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

/// A directive that changes with the frame describes it, and would be false once tdopt has made a new one.
fn check_frame_notes(target: &Target, sources: [&Source; 2]) -> Option<String> {
    let [small, large] = sources.map(|source| {
        let each = (0..).zip(&source.statements);
        let plain = each.filter(|each| matches!(each.1.kind, Kind::Harmless | Kind::Directive));
        let bodies = plain.map(|each| source.body(each.0));
        let unexplained = bodies.filter(|body| {
            matches!(
                asm::directive_kind(target.isa, body),
                None | Some(DirectiveKind::Harmless)
            )
        });
        Vec::from_iter(unexplained.map(|body| String::from_utf8_lossy(body).into_owned()))
    });
    let name = |text: &String| {
        text.split_whitespace()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let changed = large.iter().filter(|text| !small.contains(text)).map(name);
    let names = Vec::from_iter(changed.filter(|own| small.iter().any(|text| name(text) == *own)));
    (!names.is_empty()).then(|| {
        format!(
            "these unwind directives describe the frame, which the description does not state: {}",
            names.join(", ")
        )
    })
}
