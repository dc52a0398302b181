//! Optimizes a file's busy functions, and keeps each one's data flow with how often it is called.

use crate::driver::{Program, Progress, optimize_watched};
use crate::passes::select::behaviour::Snapshot;
use crate::passes::{Pass, PassSet, Stage};
use crate::{Error, Options};
use std::sync::Arc;
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::{self as asm, Message};
use tdopt_ir::Unit;
use tdopt_ir::profile::{self, Key};

/// One file of a program.
pub struct Survey<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a [u8],
    pub(super) functions: Vec<Busy>,
    pub(super) is_measured: bool,
    /// The functions that the profile has with other blocks.
    pub changed: Vec<String>,
    pub unknown_instructions: u64,
    pub warnings: Vec<Message>,
}

pub(super) struct Busy {
    /// Present with a profile, where functions with one key share their counts.
    pub key: Option<Key>,
    pub calls: f64,
    /// Of one call.
    pub cycles: f64,
    /// Absent if no instruction can be selected in it.
    pub snapshot: Option<Arc<Snapshot>>,
}

impl Survey<'_> {
    /// Whether it has no function that the profile shows to be busy or, without one, none at all.
    pub fn is_idle(&self) -> bool {
        self.functions.is_empty()
    }
}

/// `text` is the compiler's assembly, and `options` are those that it is to be optimized with.
pub fn survey<'a>(
    machine: &'static Machine,
    (name, text): (&'a str, &'a [u8]),
    options: &Options,
    progress: &Progress,
) -> Result<Survey<'a>, Error> {
    let target = Target::new(machine);
    let source = asm::read(&target, text)?;
    let unit = Unit::new(&target, &source);
    let mut program = Program::new(&target, &source, &unit, options)?;
    let (mut busy, mut changed) = (Vec::new(), Vec::new());
    for mut analyzed in std::mem::take(&mut program.functions).into_iter().flatten() {
        program.prepare(&mut analyzed);
        let (function, id) = (&analyzed.function, analyzed.function.id);
        let key = (unit.name(&source, id), profile::shape(&target, function));
        let Some(profile) = &options.profile else {
            busy.push((id, None, 1.0));
            continue;
        };
        match profile.counts(&key) {
            Some(counts) if profile.is_hot(counts) => {
                busy.push((id, Some(key), profile::calls(function, counts)));
            }
            None if profile.names(&key.0) => changed.push(key.0),
            _ => {}
        }
    }

    // A profile counts an inlined copy for its callee, so that is where its work must stay. The last
    // passes take long, and change no data flow.
    let is_needed = |&pass: &Pass| {
        ![Pass::Inline, Pass::ExactAllocation].contains(&pass) && pass.row().stage < Stage::Final
    };
    let passes = PassSet::chosen_by(options)?.iter().filter(is_needed);
    let options = Options {
        passes: Some(passes.map(|pass| pass.name().to_owned()).collect()),
        functions: Some(busy.iter().map(|each| unit.name(&source, each.0)).collect()),
        verify: false,
        takes_snapshots: true,
        ..options.clone()
    };
    let done = optimize_watched(machine, text, &options, progress)?;
    let functions = busy.into_iter().map(|(id, key, calls)| {
        let report = &done.report.functions[id.index()];
        Busy {
            key,
            calls,
            cycles: report.cycles.after as f64,
            snapshot: report.snapshot.clone(),
        }
    });
    Ok(Survey {
        name,
        text,
        functions: functions.collect(),
        is_measured: options.profile.is_some(),
        changed,
        unknown_instructions: done.report.unknown_instructions,
        warnings: done.warnings,
    })
}
