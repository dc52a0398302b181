//! Works out the new lines, scopes, variable locations and call sites of one function.

mod holdings;
mod meaning;
mod record;
mod stops;
mod viewer;

use crate::File;
use crate::lines::is_code;
use crate::relate::{Original, Relation, Work, World};
use holdings::Means;
use meaning::Frames;
use record::Recorder;
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::debug::{Address, Entry, EntryId, Expression, Row, Span, Value};
use tdopt_ir::{Extent, Function, FunctionId, Inst, TransferKind, unwind};
use viewer::{Seen, Sight, Viewer};

/// An old entry, in the function itself or in one of its inlined calls.
pub type Key = (u32, EntryId);

/// A call that was inlined.
pub struct Instance {
    pub context: u32,
    pub function: FunctionId,
    /// The innermost scope around the call.
    pub within: Key,
    pub call: Option<Row>,
}

pub struct Call {
    /// Where it returns to.
    pub back: Address,
    pub is_tail: bool,
    pub attributes: Vec<(u64, Value)>,
    pub parameters: Vec<Entry>,
}

#[derive(Default)]
pub struct Shown {
    /// Labels and line directives, each with the statement that it goes before.
    pub insertions: Vec<(u32, String)>,
    pub scopes: FxHashMap<Key, Vec<Span>>,
    pub variables: FxHashMap<Key, Vec<(Span, Expression)>>,
    /// Each after the one that it lies in.
    pub instances: Vec<Instance>,
    pub calls: Vec<Call>,
    /// The first address of each old statement that a label of the source names.
    pub labels: FxHashMap<u32, Address>,
    /// Its locations take the stack pointer at entry for the frame's base.
    pub counts_from_frame: bool,
}

/// `None` if its description stays as it is.
pub fn function(file: &File, id: FunctionId) -> Option<Shown> {
    let (target, fates) = (file.target, &file.history.fates);
    let own = [id];
    let parts = file
        .subprograms
        .of(id)
        .map_or(&own[..], |subprogram| &subprogram.parts);
    let is_understood = |part: &FunctionId| file.before.functions[part.index()].is_some();
    parts
        .iter()
        .any(|part| fates[part.index()].is_stale)
        .then_some(())?;
    let is_partly_understood = !parts.iter().all(is_understood);
    let (new, root) = (
        fates[id.index()].new?,
        file.before.functions[id.index()].as_ref()?,
    );
    let extent = &file.after.unit.extents[new.index()];
    let function = file.after.functions[new.index()]
        .as_ref()
        .map(|each| &each.function);
    let old = Original::new(target, file.before, root, &kept(file, extent, function));
    let is_whole = parts[0] == id && !is_partly_understood;
    let means = Means {
        has_frame_base: is_whole && unwind::is_described(file.after.source, extent),
        has_entry_values: is_whole,
        symbols: function
            .iter()
            .flat_map(|each| symbols(file, each))
            .collect(),
    };
    let mut seen: FxHashMap<u32, Seen> = FxHashMap::default();
    if let Some(function) = function {
        let mut relation = Relation::new(file, World::new(target), &old, function);
        let frames = Frames::new(
            target,
            &old,
            is_whole,
            fates[id.index()].may_lack_stack_arguments,
        );
        let blocks = if relation.solve() {
            &function.order[..]
        } else {
            &[]
        };
        for &block in blocks {
            for (place, stretch) in relation.stretches(block).iter().enumerate() {
                let mut viewer = Viewer {
                    file,
                    old: &old,
                    world: &mut relation.world,
                    frames: &frames,
                    means: &means,
                };
                let sights = viewer.stretch(stretch, block == function.entry() && place == 0);
                seen.extend(stretch.statements.iter().map(|each| each.0).zip(sights));
            }
        }
    }
    let is_tail_call = |inst: &&Inst| inst.transfer_kind() == Some(TransferKind::TailCall);
    let tail_calls = function
        .iter()
        .flat_map(|each| each.insts())
        .filter(is_tail_call);
    for statement in tail_calls.filter_map(|inst| inst.origin) {
        seen.entry(statement).or_default().is_tail_call = true;
    }
    let mut recorder = Recorder::new(file, &old);
    let mut previous = None;
    for statement in extent
        .statements
        .clone()
        .filter(|&index| is_code(file.after.source, index, extent.section))
    {
        let mut seen = seen.remove(&statement).unwrap_or_default();
        let origin = file.origin(statement);
        // Where the old code could not be followed, an instruction is shown as the one that it came from.
        let step = origin.and_then(|origin| old.copies_of(origin).first());
        seen.sight = seen
            .sight
            .or(step.map(|&step| Sight::blind(step, origin != previous)));
        previous = origin.or(previous);
        recorder.add(statement, seen);
    }
    Some(Shown {
        counts_from_frame: means.has_frame_base,
        ..recorder.finish()
    })
}

/// The origin and the work of each new instruction.
fn kept(file: &File, extent: &Extent, function: Option<&Function>) -> FxHashSet<(u32, Work)> {
    let Some(function) = function else {
        let origins = extent
            .statements
            .clone()
            .filter_map(|statement| file.origin(statement));
        return origins.map(|origin| (origin, Work::Meets)).collect();
    };
    let mut kept = FxHashSet::default();
    for (_, block) in function.laid_out() {
        for inst in &block.insts {
            let origin = inst.origin.and_then(|statement| file.origin(statement));
            kept.extend(origin.map(|origin| (origin, Work::of(file.target, block, inst))));
        }
    }
    kept
}

/// The symbols whose address the linker works out for a function.
fn symbols<'a>(file: &'a File, function: &'a Function) -> impl Iterator<Item = &'a [u8]> {
    let named = function.insts().flat_map(|inst| inst.symbols());
    named.filter_map(|reference| {
        let info = &file.after.source.symbols[reference.symbol];
        let is_direct = reference
            .relocation
            .is_some_and(|id| file.target.isa[id].value.is_some());
        (is_direct || !info.is_replaceable() && info.defined_at.is_some()).then_some(info.name)
    })
}
