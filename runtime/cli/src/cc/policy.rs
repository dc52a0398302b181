//! What each option in a compiler's plan means for tdopt: nothing, a fact to honour, or a limit.
//! An option that is not named here leaves the code as compiled.

use super::compiler::Plan;
use super::harmless;
use Limit::{KeepFrames, LeaveAlone};
use tdopt_asm::facts::FunctionFacts;
use tdopt_asm::machine::{Isa, RegSet, Target};
use tdopt_asm::pattern::{is_among, matches};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    /// No more than `-O1`, which keeps the frame and the control flow.
    KeepFrames,
    LeaveAlone,
}

/// The options that set a limit, those that take it back, the limit, and what the options do.
#[rustfmt::skip]
const LIMITS: &[(&str, &str, Limit, &str)] = &[
    ("-flto -flto=*", "-fno-lto", LeaveAlone, "makes code at link time, where tdopt cannot see it"),
    ("-fcall-used-*", "", LeaveAlone, "changes the calling convention"),
    ("-fnon-call-exceptions", "-fno-non-call-exceptions", LeaveAlone, "lets any access throw"),
    ("-fpatchable-function-entry=*", "-fpatchable-function-entry=0 -fpatchable-function-entry=0,0", LeaveAlone, "lets functions be replaced"),
    ("-flive-patching*", "", LeaveAlone, "lets functions be replaced"),
    ("-fxray-instrument", "-fno-xray-instrument", LeaveAlone, "lets functions be patched"),
    ("-fstack-limit*", "-fno-stack-limit", LeaveAlone, "checks each frame against a limit"),
    ("-fsplit-stack", "-fno-split-stack", LeaveAlone, "has the linker rewrite prologues"),
    ("-fzero-call-used-regs=*", "-fzero-call-used-regs=skip", LeaveAlone, "clears registers that nothing reads"),
    ("-fharden-compares", "-fno-harden-compares", LeaveAlone, "adds checks that look redundant"),
    ("-fharden-conditional-branches", "-fno-harden-conditional-branches", LeaveAlone, "adds checks that look redundant"),
    ("-fcf-protection*", "-fcf-protection=none", LeaveAlone, "restricts where jumps may land"),
    ("-mharden-sls=*", "-mharden-sls=none", LeaveAlone, "guards against speculation"),
    ("-mspeculative-load-hardening -mtrack-speculation", "", LeaveAlone, "guards against speculation"),
    ("-fsanitize=kcfi -fsanitize=hwaddress -fsanitize=kernel-hwaddress -fsanitize=memtag*", "", LeaveAlone, "names registers in traps or tags the frame"),
    ("-fcall-saved-* +call-saved-*", "", KeepFrames, "changes the calling convention"),
    ("-pg -p", "", KeepFrames, "counts calls by their frames"),
    ("-fstack-check -fstack-check=*", "-fno-stack-check -fstack-check=no", KeepFrames, "probes each frame as it grows"),
    ("-fsanitize=shadow-call-stack", "-fno-sanitize=shadow-call-stack", KeepFrames, "keeps return addresses on a second stack"),
];

const SET_REGISTERS_ASIDE: [&str; 4] = ["-ffixed-", "-fcall-saved-", "+reserve-", "+call-saved-"];
const PROBING: &str = "-fstack-clash-protection -fno-stack-clash-protection";
const PROBES_FRAMES: &str = "-fstack-clash-protection probes each frame as it grows";
const FORBID_INLINING: &str = "-fno-inline -fno-inline-functions -fno-inline-small-functions \
    -fno-inline-functions-called-once -fkeep-static-functions -fkeep-inline-functions";
/// They report or limit the size of frames in ways that tdopt cannot bring up to date.
const FIX_FRAMES: &str = "-fcallgraph-info* -fstack-size-section -Wstack-usage=* -Werror=stack-usage=* \
    -Wframe-larger-than=* -Werror=frame-larger-than=* -fwarn-stack-size=*";
/// They would lose their output to the dumps that tdopt asks for.
const SHARE_DUMPS: &str = "-fdump-tree-optimized* -fdump-tree-all* -fdump-rtl-final* -fdump-rtl-all* \
    -da -f*=stdout -f*=-";

pub(super) struct Policy {
    /// The strictest, and why.
    pub limit: Option<(Limit, String)>,
    /// What the options say of every function; `None` if the compiler cannot be asked for more.
    pub facts: Option<FunctionFacts>,
    /// The options let the compiler tell accesses apart by their types.
    pub trusts_types: bool,
    pub reserved: RegSet,
    pub fixes_frames: bool,
    /// The compiler's level is one for debugging, and this is the option that says so.
    pub debug_level: Option<String>,
}

/// The options of the command that compiles, each with any value that looks like another option.
fn options(plan: &Plan) -> Vec<String> {
    let (mut words, mut options) = (plan.words.iter(), Vec::new());
    while let Some(word) = words.next() {
        match (word.as_str(), word.split_once('=')) {
            ("-target-feature", _) => {
                options.extend(words.next().filter(|each| each.starts_with('+')).cloned())
            }
            ("-mllvm", _) => options.extend(words.next().map(|value| format!("-mllvm={value}"))),
            (_, Some((option @ ("-fsanitize" | "-fno-sanitize"), list))) => {
                options.extend(list.split(',').map(|each| format!("{option}={each}")));
            }
            _ if word.len() > 1 && word.starts_with('-') => options.push(word.clone()),
            _ => {}
        }
    }
    options
}

fn is_known(isa: &Isa, option: &str) -> bool {
    if let Some(feature) = option.strip_prefix('+') {
        let is_described = isa.features.iter().any(|each| each.name == feature);
        if is_described
            || isa
                .harmless_features
                .iter()
                .any(|each| matches(feature, each))
        {
            return true;
        }
    }
    let is_named = |option: &str| {
        harmless::includes(option)
            || is_among(option, PROBING)
            || isa
                .harmless_options
                .iter()
                .any(|each| matches(option, each))
            || isa
                .errata
                .iter()
                .any(|each| each.switches.contains(&option))
            || SET_REGISTERS_ASIDE
                .iter()
                .any(|start| option.starts_with(start))
            || LIMITS
                .iter()
                .any(|each| is_among(option, each.0) || is_among(option, each.1))
    };
    let positive = option.get(2..).and_then(|rest| rest.strip_prefix("no-"));
    is_named(option) || positive.is_some_and(|rest| is_named(&[&option[..2], rest].concat()))
}

impl Policy {
    pub fn new(target: &Target, plan: &Plan) -> Policy {
        let (isa, options) = (target.isa, options(plan));
        let last = |list: &str| options.iter().rfind(|name| is_among(name, list));
        let mut limits: Vec<(Limit, String)> = Vec::new();
        let unknown = options.iter().find(|option| !is_known(isa, option));
        limits.extend(unknown.map(|option| {
            (
                LeaveAlone,
                format!("tdopt does not know what {option} promises"),
            )
        }));
        let mut reserved = unpreserved(isa, plan);
        for option in options.iter().filter(|option| *option != "-ffixed-point") {
            let name = SET_REGISTERS_ASIDE
                .iter()
                .find_map(|start| option.strip_prefix(start));
            match name.map(|name| (name, target.register(name.as_bytes()))) {
                Some((_, Some(reg))) => reserved.insert(reg),
                Some((name, None)) => limits.push((
                    LeaveAlone,
                    format!("an option reserves `{name}`, and no register is called so"),
                )),
                None => {}
            }
        }
        for &(on, off, limit, effect) in LIMITS.iter().rev() {
            let in_force = last(&format!("{on} {off}")).filter(|last| !is_among(last, off));
            limits.extend(in_force.map(|option| (limit, format!("{option} {effect}"))));
        }
        let level = last("-O*").map_or("-O0", String::as_str);
        let sibling_calls = last("-foptimize-sibling-calls -fno-optimize-sibling-calls");
        let mut switches = isa.errata.iter().flat_map(|each| each.switches);
        let facts = FunctionFacts {
            reserved,
            may_be_inlined: last(FORBID_INLINING).is_none(),
            may_make_tail_calls: sibling_calls
                .map_or(plan.is_clang || !is_among(level, "-O -O1"), |option| {
                    !option.starts_with("-fno-")
                }),
            probes_stack: last(PROBING).is_some_and(|option| !option.starts_with("-fno-")),
            is_strictly_aligned: (options.iter())
                .any(|word| isa.strict_alignment.contains(&word.as_str())),
            ignores_errata: !isa.errata.is_empty()
                && !switches.any(|switch| {
                    options
                        .iter()
                        .chain(&plan.configuration)
                        .any(|word| word == switch)
                }),
            ..FunctionFacts::default()
        };
        if facts.probes_stack && last(SHARE_DUMPS).is_some() {
            limits.push((KeepFrames, PROBES_FRAMES.to_owned()));
        }
        Policy {
            limit: limits.into_iter().max_by_key(|each| each.0),
            facts: last(SHARE_DUMPS).is_none().then_some(facts),
            trusts_types: last("-fstrict-aliasing -fno-strict-aliasing")
                .map_or(!is_among(level, "-O0 -Og -O -O1"), |option| {
                    !option.starts_with("-fno-")
                }),
            reserved,
            fixes_frames: last(FIX_FRAMES).is_some(),
            debug_level: is_among(level, "-O0 -Og").then(|| level.to_owned()),
        }
    }

    /// What both allow. `other` is that of an object in the link.
    pub fn meet(self, other: Policy, object: &str) -> Policy {
        let limit = other
            .limit
            .map(|(limit, reason)| (limit, format!("in {object}, {reason}")));
        let debug_level = other
            .debug_level
            .map(|level| format!("in {object}, {level}"));
        let reserved = self.reserved | other.reserved;
        let facts = self
            .facts
            .zip(other.facts)
            .map(|(own, other)| FunctionFacts {
                reserved,
                may_be_inlined: own.may_be_inlined && other.may_be_inlined,
                may_make_tail_calls: own.may_make_tail_calls && other.may_make_tail_calls,
                ignores_errata: own.ignores_errata && other.ignores_errata,
                is_strictly_aligned: own.is_strictly_aligned || other.is_strictly_aligned,
                probes_stack: own.probes_stack || other.probes_stack,
                ..FunctionFacts::default()
            });
        // Only the facts would have said that frames are probed.
        let probes = [self.facts, other.facts]
            .iter()
            .flatten()
            .any(|each| each.probes_stack);
        let unprobed = (probes && facts.is_none()).then(|| (KeepFrames, PROBES_FRAMES.to_owned()));
        Policy {
            limit: [unprobed, limit, self.limit]
                .into_iter()
                .flatten()
                .max_by_key(|each| each.0),
            facts,
            trusts_types: self.trusts_types && other.trusts_types,
            reserved,
            fixes_frames: self.fixes_frames || other.fixes_frames,
            debug_level: debug_level.or(self.debug_level),
        }
    }
}

/// The registers that a call does not preserve under the compiler's `-mabi`, though it usually does.
fn unpreserved(isa: &Isa, plan: &Plan) -> RegSet {
    let abi = plan.after("-target-abi").last().or(plan.value("-mabi="));
    let variants = isa.convention.variants.iter();
    let chosen = variants.filter(|each| abi.is_some_and(|abi| each.names.contains(&abi)));
    chosen.fold(RegSet::EMPTY, |all, each| all | each.unpreserved)
}
