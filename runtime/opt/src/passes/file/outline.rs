//! Procedural abstraction: cuts repeated runs of instructions out into routines.
//!
//! Invariant: the same instructions run in the same order, with jumps between them that change only
//! a dead register.
//! Legal when: the run lies in one block of a function that is understood as a whole, no instruction
//! in it depends on its own place, and the routine stays in the run's section.
//! Ends because: a run goes back into the queue only with a smaller saving.

use super::repeats::{self, GAP};
use super::{File, erase, routine};
use crate::passes::calls::{is_movable_symbol, may_be_missing};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tdopt_asm::machine::{Flow, Linkage, OperandKind, RegSet};
use tdopt_asm::{Kind, Operand, Symbol};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Memory, TransferKind, jump};

/// One statement of code, in its function.
#[derive(Clone, Copy)]
pub(super) struct Item<'f> {
    pub function: &'f Function,
    pub block: &'f Block,
    /// The instructions behind the statement, and the place of the first in the block.
    pub insts: &'f [Inst],
    pub place: usize,
    pub statement: u32,
    /// The stack pointer before it, from that at entry.
    pub depth: i32,
    /// The registers that must not change before it.
    busy: RegSet,
}

/// How a routine is entered and left.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// By a call, and a jump back.
    Linked(&'static Linkage),
    /// By a call. It ends in a call of its own, which becomes a tail call.
    Forwarding(&'static Linkage),
    /// By a jump. It ends in a return or a tail call.
    Leaving,
}

pub(super) struct Routine<'f> {
    pub way: Way,
    /// In the order of the text.
    pub occurrences: Vec<Vec<Item<'f>>>,
}

pub(crate) fn outline(file: &mut File) -> bool {
    // A routine would need padding of its own.
    if !file.target.core.has_interlocks {
        return false;
    }
    let functions = &(file.functions)();
    let (tokens, items) = tokenize(file, functions);
    let repeats = repeats::find(&tokens);
    let mut chooser = Chooser { file, items };
    let best = |chooser: &Chooser, run: usize| {
        let (length, range) = &repeats.runs[run];
        chooser.best(&repeats.starts[range.clone()], *length)
    };
    let mut queue: BinaryHeap<(i64, Reverse<usize>)> = (0..repeats.runs.len())
        .filter_map(|run| Some((best(&chooser, run)?.saving, Reverse(run))))
        .collect();
    let mut routines = Vec::new();
    while let Some((promised, Reverse(run))) = queue.pop() {
        match best(&chooser, run) {
            Some(choice) if choice.saving < promised => queue.push((choice.saving, Reverse(run))),
            Some(choice) => routines.push(chooser.take(&choice, repeats.runs[run].0)),
            None => {}
        }
    }
    routine::write(file, &mut routines);
    !routines.is_empty()
}

/// Equal tokens stand for statements that can serve for each other.
fn tokenize<'f>(file: &File, functions: &'f [Function]) -> (Vec<u32>, Vec<Option<Item<'f>>>) {
    let (target, source) = (file.target, file.source);
    let (mut tokens, mut items) = (Vec::new(), Vec::new());
    let mut numbers = FxHashMap::default();
    for (function, span) in functions.iter().zip(spans(file, functions)) {
        let Some(span) = span else {
            continue;
        };
        for item in self::items(file, function) {
            let item = item.filter(|item| can_move(file, item));
            tokens.push(item.map_or(GAP, |item| {
                let first = &item.insts[0];
                let slot = match first.memory {
                    _ if !first.flags.has(Flags::SAVE | Flags::RESTORE) => None,
                    Memory::Private(at) | Memory::Frame(at) => Some(at - item.depth),
                    _ => None,
                };
                let text = source.instruction(target, item.statement);
                let fact = source.fact(item.statement);
                let fact = (
                    fact.access.map(|each| each as u8),
                    fact.call.map(|call| call.arguments.0),
                );
                let key = (
                    span,
                    function.features.0,
                    text,
                    fact,
                    first.stack_change,
                    slot,
                );
                let count = numbers.len() as u32;
                *numbers.entry(key).or_insert(count)
            }));
            items.push(item);
            if item.is_some_and(|item| item.insts[0].transfer.is_some()) {
                tokens.push(GAP);
                items.push(None);
            }
        }
    }
    (tokens, items)
}

/// For each function that may take part, a number that it shares with those whose routines it reaches.
fn spans(file: &File, functions: &[Function]) -> Vec<Option<u32>> {
    let (target, source, isa) = (file.target, file.source, file.target.isa);
    let templates = (isa.linkages.iter().map(|each| &each.call)).chain([&isa.jump]);
    let slots = templates.flat_map(|template| isa[template.opcode].operands);
    let reaches = slots.filter_map(|slot| match slot.kind {
        OperandKind::Address(kind) => isa[kind].reach,
        _ => None,
    });
    let longest = reaches.min().unwrap_or(u64::MAX) / 2;
    // The number of each section's latest span, and its bytes so far.
    let mut open: Vec<(u32, u64)> = (0..).zip(&source.sections).map(|(n, _)| (n, 0)).collect();
    let mut numbers = Vec::with_capacity(source.statements.len());
    // A routine must not come between a short branch and the function that it goes to.
    let mut is_barred = vec![false; source.sections.len()];
    for (index, statement) in (0..).zip(&source.statements) {
        let bytes = match statement.kind {
            Kind::Instruction { .. } | Kind::UnknownInstruction => {
                let text = source.assembly(index);
                text.map_or(2 * u64::from(isa.instruction_size), |text| {
                    text.most_bytes.into()
                })
            }
            Kind::Align(bytes) | Kind::Data(Some(bytes)) => bytes.into(),
            Kind::Data(None) | Kind::Unexpanded => longest,
            _ => 0,
        };
        let (number, filled) = &mut open[statement.section as usize];
        *filled = filled.saturating_add(bytes);
        if *filled >= longest {
            (*number, *filled) = (source.sections.len() as u32 + index, 0);
        }
        numbers.push(*number);
        if let Some((opcode, operands)) = source.instruction(target, index)
            && target.info(opcode).flow == Flow::Branch
        {
            let mut named = operands.iter().filter_map(|operand| operand.symbol());
            is_barred[statement.section as usize] |=
                named.any(|each| file.unit.uses(each.symbol).has(tdopt_ir::Uses::FOREIGN));
        }
    }
    let span = |function: &Function| {
        let extent = &file.unit.extents[function.id.index()];
        let end = erase::end_of(source, extent)?;
        let [first, last] = [extent.statements.start, end - 1].map(|at| numbers[at as usize]);
        let takes_part = file.may_change[function.id.index()]
            && function.restriction.is_none()
            && !source.has_promises(extent.statements.clone())
            && !is_barred[extent.section as usize];
        (takes_part && first == last).then_some(first)
    };
    functions.iter().map(span).collect()
}

/// The statements of a function, with `None` at the end of each block.
fn items<'f>(file: &File, function: &'f Function) -> Vec<Option<Item<'f>>> {
    let target = file.target;
    let link = RegSet::of(target.isa.convention.return_address);
    let liveness = Liveness::new(target, function);
    let states = tdopt_ir::unwind::entry_states(target, function);
    let (mut items, mut after) = (Vec::new(), Vec::new());
    for (id, block) in function.laid_out() {
        let Some(mut state) = states[id].clone() else {
            continue;
        };
        liveness.after_each(target, function, id, &mut after);
        let mut place = 0;
        for insts in block.insts.chunk_by(|a, b| a.origin == b.origin) {
            let live = insts[0].live_before(target, after[place]) | function.reserved;
            items.push(insts[0].origin.map(|statement| Item {
                function,
                block,
                insts,
                place,
                statement,
                depth: -state.depth,
                // Unwinders need the return address, even where the code does not.
                busy: live | (link - state.saved()),
            }));
            insts.iter().for_each(|inst| state.step(target, inst));
            place += insts.len();
        }
        items.push(None);
    }
    items
}

fn can_move(file: &File, item: &Item) -> bool {
    let (target, source, unit, inst) = (file.target, file.source, file.unit, &item.insts[0]);
    let is_placeless = |symbol: Symbol| {
        let home = source.symbols[symbol].defined_at;
        let is_inner = home.is_some_and(|at| unit.function_at(at).is_some());
        is_movable_symbol(source, symbol)
            && (!is_inner || unit.function_named(symbol).is_some())
            && !unit.tables.contains_key(&symbol)
    };
    let mut named = inst.symbols();
    let is_direct = named.clone().next().is_some();
    let has_way = match inst.transfer_kind() {
        None => target.info(inst.opcode).flow == Flow::Next,
        Some(TransferKind::Return) => true,
        Some(TransferKind::Call | TransferKind::TailCall) => {
            is_direct && !may_be_missing(source, inst)
        }
        Some(TransferKind::Unknown | TransferKind::Assembly) => false,
    };
    has_way
        && !inst
            .flags
            .has(Flags::FROZEN | Flags::LABELLED | Flags::KEPT)
        && inst.destination().is_none()
        && (!is_direct || file.reaches_everywhere(inst.opcode))
        && named.all(|reference| is_placeless(reference.symbol))
}

struct Choice {
    /// In bytes.
    saving: i64,
    way: Way,
    starts: Vec<usize>,
}

struct Chooser<'a, 'f> {
    file: &'a File<'a>,
    /// `None` where a routine has taken it.
    items: Vec<Option<Item<'f>>>,
}

impl<'f> Chooser<'_, 'f> {
    /// The best use of those occurrences of a run that are still there, if any saves bytes.
    fn best(&self, starts: &[u32], length: usize) -> Option<Choice> {
        let run = |start: usize| self.items[start..start + length].iter().flatten();
        let mut starts: Vec<usize> = starts.iter().map(|&start| start as usize).collect();
        starts.retain(|&start| run(start).count() == length);
        starts.sort_unstable();
        let first = *starts.get(1)?;
        let insts: Vec<&Inst> = run(first).flat_map(|item| item.insts).collect();
        let function = self.items[first]?.function;
        let bytes: i64 = insts.iter().map(|inst| self.size(function, inst)).sum();
        let choice = |way: Way| {
            let (entry, exit) = self.overhead(function, way)?;
            let mut chosen: Vec<usize> = Vec::new();
            for &start in &starts {
                let is_apart = chosen.last().is_none_or(|last| last + length <= start);
                if is_apart && self.allows(way, start, length) {
                    chosen.push(start);
                }
            }
            let saving = chosen.len() as i64 * (bytes - entry) - bytes - exit;
            (saving > 0).then_some(Choice {
                saving,
                way,
                starts: chosen,
            })
        };
        let choices = self.ways(&insts).into_iter().filter_map(choice);
        choices.min_by_key(|choice| Reverse(choice.saving))
    }

    /// The ways that a run allows wherever it stands.
    fn ways(&self, insts: &[&Inst]) -> Vec<Way> {
        let (target, convention) = (self.file.target, &self.file.target.isa.convention);
        let last = insts[insts.len() - 1];
        if last.transfer.is_some() && !last.is_call() {
            return vec![Way::Leaving];
        }
        // An unwinder that passes the routine finds the frame as it was before the run.
        let changes_frame = |inst: &&Inst| {
            let sets_frame_pointer = inst.own_reads(target).contains(convention.stack_pointer)
                && inst.result(target).and_then(|var| var.physical()) == convention.frame_pointer;
            inst.stack_change != 0 || inst.flags.has(Flags::SAVE) || sets_frame_pointer
        };
        let undoes_frame = |inst: &&Inst| inst.stack_change > 0 || inst.flags.has(Flags::RESTORE);
        if insts.iter().any(undoes_frame) || (last.is_call() && insts.iter().any(changes_frame)) {
            return Vec::new();
        }
        let written = (insts.iter().filter(|inst| !inst.is_call()))
            .fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target));
        let linkages = target.isa.linkages.iter();
        let way = |linkage: &'static Linkage| match last.is_call() {
            true => (linkage.link == convention.return_address).then_some(Way::Forwarding(linkage)),
            false => Some(Way::Linked(linkage)),
        };
        let free = linkages.filter(|linkage| !written.contains(linkage.link));
        free.filter_map(way).collect()
    }

    /// Whether the registers that a way changes are free at an occurrence.
    fn allows(&self, way: Way, start: usize, length: usize) -> bool {
        let busy = |place: usize| self.items[place].expect("it is still there").busy;
        match way {
            Way::Leaving => true,
            Way::Linked(linkage) => !busy(start).contains(linkage.link),
            Way::Forwarding(linkage) => {
                let call = self.items[start + length - 1].expect("it is still there");
                let jump = routine::forwarded(self.file.target, &call.insts[0]);
                !busy(start).contains(linkage.link)
                    && jump.is_some_and(|jump| {
                        !jump.own_writes(self.file.target).intersects(call.busy)
                    })
            }
        }
    }

    /// The bytes of the way in, and those that the way out adds.
    fn overhead(&self, function: &Function, way: Way) -> Option<(i64, i64)> {
        let target = self.file.target;
        // The routine may be too far away for a short form.
        let entry = i64::from(target.isa[way.entry(target).opcode].size);
        let exit = match way {
            Way::Linked(linkage) => self.size(function, &Inst::of(target, &linkage.back, &[])?),
            Way::Forwarding(_) | Way::Leaving => 0,
        };
        Some((entry, exit))
    }

    /// Linkers shorten nearly every far call to one instruction.
    fn size(&self, function: &Function, inst: &Inst) -> i64 {
        let size = inst.size(self.file.target, function.features);
        match inst.transfer {
            Some(_) => size
                .min(self.file.target.isa.instruction_size.into())
                .into(),
            None => size.into(),
        }
    }

    fn take(&mut self, choice: &Choice, length: usize) -> Routine<'f> {
        let take = |&start: &usize| {
            let run = self.items[start..start + length].iter_mut();
            run.filter_map(Option::take).collect()
        };
        Routine {
            way: choice.way,
            occurrences: choice.starts.iter().map(take).collect(),
        }
    }
}

impl Way {
    /// The instruction that enters a routine, which it names as a block.
    pub fn entry(self, target: &tdopt_asm::machine::Target) -> Inst {
        match self {
            Way::Linked(linkage) | Way::Forwarding(linkage) => {
                Inst::of(target, &linkage.call, &[Operand::Block(BlockId(0))])
                    .expect("validation makes a linkage's `Call` take a label")
            }
            Way::Leaving => jump(target, BlockId(0)),
        }
    }
}
