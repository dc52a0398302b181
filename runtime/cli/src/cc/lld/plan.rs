//! Turns what a module's IR says back into the options of `clang -cc1`, for the policy to judge.
//!
//! Most options became attributes of functions, and the facts honour those one function at a time.

use crate::cc::choose;
use crate::cc::compiler::{Compiler, Plan};
use crate::cc::job::Job;
use crate::cc::line::Line;
use std::collections::BTreeSet;
use tdopt_asm::architecture::only_shortening;
use tdopt_asm::facts::clang::{Processor, Settings};
use tdopt_asm::machine::Machine;
use tdopt_asm::pattern::is_among;

/// Flags of a module that promise nothing which the assembly and the facts do not show. A `-` stands
/// for each space.
const HARMLESS_FLAGS: &str = "wchar_size min_enum_size target-abi *-isa SmallDataLimit PIC-Level PIE-Level \
    Code-Model direct-access-external-data RtLibUseGOT SemanticInterposition uwtable frame-pointer \
    Dwarf-Version DWARF64 Debug-Info-Version debug-info-assignment-tracking ThinLTO EnableSplitLTOUnit \
    UnifiedLTO Virtual-Function-Elim CG-Profile ProfileSummary EnableValueProfiling openmp nosanitize_address \
    branch-target-enforcement branch-protection-* guarded-control-stack sign-return-address* \
    stack-protector-guard* stack-probe-size";

fn plan<'f>(settings: &Settings, features: impl IntoIterator<Item = &'f String>) -> Plan {
    let mut words = vec!["-O2".to_owned()];
    words.extend(abi(settings));
    let cpu = settings
        .processors
        .keys()
        .filter_map(|each| each.cpu.clone());
    words.extend(cpu.flat_map(|cpu| ["-target-cpu".to_owned(), cpu]));
    words.extend(
        features
            .into_iter()
            .flat_map(|each| ["-target-feature", each])
            .map(str::to_owned),
    );
    Plan {
        is_clang: true,
        triple: settings.triple.clone(),
        words,
        configuration: Vec::new(),
    }
}

/// The option that names the module's ABI, if it has one.
pub(super) fn abi(settings: &Settings) -> impl Iterator<Item = String> {
    let name = settings.flags.get("target-abi").into_iter();
    name.flat_map(|name| ["-target-abi".to_owned(), name.clone()])
}

/// `None` if the module has no function. `options` are those that the link gives the code generator.
pub(super) fn job<'a>(
    compiler: Compiler<'a>,
    line: &Line,
    options: &[String],
    settings: &Settings,
    name: &str,
) -> Option<Job<'a>> {
    let (first, all) = (settings.processors.keys().next()?, || {
        settings.processors.keys()
    });
    let holds = |feature: &&String| {
        feature.starts_with('-') || all().all(|each| each.features.contains(feature))
    };
    let features = BTreeSet::from_iter(all().flat_map(|each| &each.features));
    let mut whole = plan(settings, features.into_iter().filter(holds));
    whole.words.extend_from_slice(options);
    whole
        .words
        .extend(settings.counts_calls.then(|| "-pg".to_owned()));
    whole.words.extend(
        settings
            .limits_frames
            .then(|| "-fwarn-stack-size=".to_owned()),
    );
    for flag in settings.flags.keys().map(|name| name.replace(' ', "-")) {
        match flag.as_str() {
            "probe-stack" => whole.words.push("-fstack-clash-protection".to_owned()),
            _ if is_among(&flag, HARMLESS_FLAGS) => {}
            // No option is called so, and so the policy leaves the code alone.
            _ => whole.words.push(format!("-module-flag={flag}")),
        }
    }
    let core = |each: &Processor| each.tune.clone().or(each.cpu.clone());
    let is_agreed = all().all(|each| core(each) == core(first));
    let tuning = core(first).filter(|_| is_agreed && line.last("-mtune=* -mcpu=*").is_none());
    let functions = settings.processors.iter();
    Some(Job {
        name: name.to_owned(),
        compiler,
        line: line.clone(),
        tuning: tuning.map(|name| Line::parse(vec![format!("-mtune={name}")])),
        plan: whole,
        objects: Vec::from_iter(
            functions.map(|(each, name)| (name.clone(), plan(settings, &each.features))),
        ),
    })
}

/// One assembler takes all of a module's text, so it would shorten the instructions of every
/// function or of none. An error is the reason to leave the link alone.
pub(super) fn check_assembler(
    machines: &[&'static Machine],
    settings: &Settings,
) -> Result<(), String> {
    for isa in machines.iter().map(|machine| machine.isa) {
        let mut each = settings.processors.iter().filter_map(|(processor, name)| {
            let extensions = choose::extensions(isa, &plan(settings, &processor.features))?;
            Some((extensions.0 & only_shortening(isa).0, name))
        });
        if let Some(first) = each.next()
            && let Some(other) = each.find(|other| other.0 != first.0)
        {
            let (first, other) = (first.1, other.1);
            return Err(format!(
                "{first} and {other} differ in their use of short instructions"
            ));
        }
    }
    Ok(())
}

/// The features with which an assembler takes the text of all these functions. If one of them
/// forbids the linker to relax its code, all do.
pub(super) fn assembler_features<'p>(
    machines: &[&'static Machine],
    processors: impl Iterator<Item = &'p Processor>,
) -> Vec<&'p str> {
    let all = BTreeSet::from_iter(
        processors
            .flat_map(|each| &each.features)
            .map(String::as_str),
    );
    let is_forbidden = |name: &str| {
        let mut words = machines
            .iter()
            .flat_map(|machine| machine.isa.no_relaxation);
        words.any(|word| word.strip_prefix('-') == Some(name) && all.contains(word))
    };
    let is_wanted = |feature: &&str| {
        feature
            .strip_prefix('+')
            .is_some_and(|name| !is_forbidden(name))
    };
    all.iter().copied().filter(is_wanted).collect()
}
