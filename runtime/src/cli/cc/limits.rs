//! The compiler's options that promise something about the code which assembly does not show.

use super::line::{Line, is_among};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    /// No more than `-O1`, which keeps the frame and the control flow.
    KeepFrames,
    LeaveAlone,
}
use Limit::{KeepFrames, LeaveAlone};

/// The options that set a limit, those that take it back, the limit, and what the options do.
#[rustfmt::skip]
const LIMITS: &[(&str, &str, Limit, &str)] = &[
    ("-flto -flto=*", "-fno-lto", LeaveAlone, "makes code at link time, where tdopt cannot see it"),
    ("-fcall-used-*", "", LeaveAlone, "changes the calling convention"),
    ("-fnon-call-exceptions", "-fno-non-call-exceptions", LeaveAlone, "lets any access throw"),
    ("-fpatchable-function-entry=*", "-fpatchable-function-entry=0", LeaveAlone, "lets functions be replaced"),
    ("-flive-patching*", "", LeaveAlone, "lets functions be replaced"),
    ("-fxray-instrument", "-fno-xray-instrument", LeaveAlone, "lets functions be patched"),
    ("-fsplit-stack", "-fno-split-stack", LeaveAlone, "has the linker rewrite prologues"),
    ("-fzero-call-used-regs=*", "-fzero-call-used-regs=skip", LeaveAlone, "clears registers that nothing reads"),
    ("-fharden*", "", LeaveAlone, "adds checks that look redundant"),
    ("-mharden-sls=*", "-mharden-sls=none", LeaveAlone, "guards against speculation"),
    ("-mspeculative-load-hardening -mtrack-speculation", "", LeaveAlone, "guards against speculation"),
    ("-mfix-*", "", LeaveAlone, "avoids sequences that a processor gets wrong"),
    ("-fsanitize=kcfi -fsanitize=hwaddress -fsanitize=kernel-hwaddress -fsanitize=memtag*", "", LeaveAlone, "names registers in traps or tags the frame"),
    ("-fcall-saved-*", "", KeepFrames, "changes the calling convention"),
    ("-fno-omit-frame-pointer", "-fomit-frame-pointer", KeepFrames, "asks for a chain of frames"),
    ("-pg -p", "", KeepFrames, "counts calls by their frames"),
    ("-fstack-clash-protection", "-fno-stack-clash-protection", KeepFrames, "probes each frame as it grows"),
    ("-fstack-check -fstack-check=*", "-fno-stack-check -fstack-check=no", KeepFrames, "probes each frame as it grows"),
    ("-fsanitize=shadow-call-stack", "-fno-sanitize=shadow-call-stack", KeepFrames, "keeps return addresses on a second stack"),
];

/// Each option's name, with a list of sanitizers taken apart.
fn names(line: &Line) -> Vec<String> {
    let apart = |name: &String| match name.split_once('=') {
        Some((option @ ("-fsanitize" | "-fno-sanitize"), list)) => list
            .split(',')
            .map(|each| format!("{option}={each}"))
            .collect(),
        _ => vec![name.clone()],
    };
    line.options().flat_map(|words| apart(&words[0])).collect()
}

/// The strictest limit that the options set, and why.
pub(super) fn strictest(line: &Line) -> Option<(Limit, String)> {
    let names = names(line);
    let in_force = LIMITS.iter().rev().filter_map(|&(on, off, limit, effect)| {
        let last = names
            .iter()
            .rfind(|name| is_among(name, on) || is_among(name, off))?;
        (!is_among(last, off)).then(|| (limit, format!("{last} {effect}")))
    });
    in_force.max_by_key(|each| each.0)
}

/// The registers that the options take away from the compiler, or give another role.
pub(super) fn reserved(line: &Line) -> impl Iterator<Item = &str> {
    line.options()
        .map(|words| words[0].as_str())
        .filter(|name| *name != "-ffixed-point")
        .filter_map(|name| {
            name.strip_prefix("-ffixed-")
                .or(name.strip_prefix("-fcall-saved-"))
        })
}
