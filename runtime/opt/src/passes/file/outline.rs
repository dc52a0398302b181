//! Procedural abstraction: cuts repeated runs of instructions out into routines.
//!
//! Invariant: the same instructions run in the same order, with jumps between them that change only
//! a dead register.
//! Legal when: the run lies in one block of a function that is understood as a whole, no instruction
//! in it depends on its own place, and the routine stays in the run's section. Functions that the
//! compiler gave a section each share routines that have one each too.
//! Ends because: a run goes back into the queue only with a smaller saving.

use super::repeats::{self, GAP};
use super::{File, erase, routine};
use crate::passes::calls::{is_movable_symbol, may_be_missing};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tdopt_asm::machine::{Flow, Linkage, OperandKind, RegSet, Target};
use tdopt_asm::{Kind, Marks, Operand, Source, Symbol};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{
    Block, BlockId, Extent, Flags, Function, Inst, Memory, TransferKind, compound, cost, tuning,
};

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
    /// Where it and the end of its function are expected to lie.
    address: [u64; 2],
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
    /// The instruction that enters it, which names it as a block.
    pub entry: Inst,
    /// The occurrence after whose function it stands.
    pub host: usize,
    /// In the order of the text.
    pub occurrences: Vec<Vec<Item<'f>>>,
}

/// Whether a function can take part, as far as its text tells.
pub(crate) fn may_outline(target: &Target, source: &Source, extent: &Extent) -> bool {
    target.core.has_interlocks
        && target.isa.lowering.delay_slots.is_none()
        && !extent.names.is_empty()
        && erase::end_of(source, extent).is_some()
        && !source.has_promises(extent.statements.clone())
}

pub(crate) fn outline(file: &mut File) -> bool {
    // A routine would need padding of its own.
    if !file.target.core.has_interlocks || file.target.isa.lowering.delay_slots.is_some() {
        return false;
    }
    let functions = &(file.functions)();
    let entries = entries(file, functions);
    let (tokens, items) = tokenize(file, functions, &entries);
    let repeats = repeats::find(&tokens);
    let mut chooser = Chooser {
        file,
        items,
        entries,
    };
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
            Some(choice) => {
                // Those that were too far from this routine may have one of their own.
                queue.push((choice.saving - 1, Reverse(run)));
                routines.push(chooser.take(choice, repeats.runs[run].0));
            }
            None => {}
        }
    }
    routine::write(file, &mut routines);
    !routines.is_empty()
}

/// The distance of each function from the first, and that of the last one's end, if a linker keeps
/// their order.
fn entries(file: &File, functions: &[Function]) -> Vec<u64> {
    let mut entries = vec![0; file.unit.extents.len() + 1];
    for function in functions {
        entries[function.id.index() + 1] = function.bytes_of(file.target, function.insts()).into();
    }
    (1..entries.len()).for_each(|place| entries[place] += entries[place - 1]);
    entries
}

/// Equal tokens stand for statements that can serve for each other.
fn tokenize<'f>(
    file: &File,
    functions: &'f [Function],
    entries: &[u64],
) -> (Vec<u32>, Vec<Option<Item<'f>>>) {
    let (target, source) = (file.target, file.source);
    let (mut tokens, mut items) = (Vec::new(), Vec::new());
    let mut numbers = FxHashMap::default();
    for (function, span) in functions.iter().zip(spans(file, functions)) {
        let [start, end] = [0, 1].map(|next| entries[function.id.index() + next]);
        let Some(span) = span else {
            continue;
        };
        for item in self::items(file, function, [start, end]) {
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

/// Whether a routine can lie in another section at no cost.
fn has_far_ways(file: &File) -> bool {
    file.is_relaxed
        && file
            .target
            .isa
            .linkages
            .iter()
            .any(|each| each.far_call.is_some())
}

/// What a function has in common with those whose routines it can use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Span<'a> {
    /// A stretch of a section, by its number.
    Near(u32),
    /// How the name of its own section starts.
    Kind(&'a [u8]),
}

/// `None` for a function that may not take part.
fn spans<'a>(file: &File<'a>, functions: &[Function]) -> Vec<Option<Span<'a>>> {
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
            && may_outline(target, source, extent)
            && !is_barred[extent.section as usize];
        let kind = extent
            .names
            .first()
            .and_then(|&name| source.section_kind(extent.section, name));
        let shared = kind.filter(|_| has_far_ways(file)).map(Span::Kind);
        shared
            .or((first == last).then_some(Span::Near(first)))
            .filter(|_| takes_part)
    };
    functions.iter().map(span).collect()
}

/// The statements of a function, with `None` at the end of each block.
fn items<'f>(
    file: &File,
    function: &'f Function,
    [mut address, end]: [u64; 2],
) -> Vec<Option<Item<'f>>> {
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
                address: [address, end],
                // Unwinders need the return address, even where the code does not.
                busy: live | (link - state.saved()),
            }));
            insts.iter().for_each(|inst| state.step(target, inst));
            place += insts.len();
            address += u64::from(function.bytes_of(target, insts));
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
            && !source.symbols[symbol].is_of_canary()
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
    // A compound may move unless it makes a frame, whose unwind directives would stay behind.
    let is_whole = item.insts.len() > 1
        && compound::is_part(target, inst)
        && item.insts.iter().all(|step| step.stack_change >= 0);
    let is_cold = || {
        file.runs_of(item.function.id, item.statement)
            .is_some_and(|runs| runs < tuning::COLD_RUNS)
    };
    has_way
        && stands_alone(file, item.statement)
        && (!file.is_for_speed || is_cold())
        && (is_whole
            || !inst
                .flags
                .has(Flags::FROZEN | Flags::LABELLED | Flags::KEPT))
        && inst.destination().is_none()
        && (!is_direct || file.reaches_everywhere(inst.opcode))
        && named.all(|reference| is_placeless(reference.symbol))
}

/// Whether a statement needs no prefix before it, and no data nearby.
fn stands_alone(file: &File, statement: u32) -> bool {
    let instruction = file.source.instruction(file.target, statement);
    !file.source.statements[statement as usize]
        .marks
        .has(Marks::GOVERNED.with(Marks::IMPLIED))
        && instruction.is_some_and(|each| file.target.isa.lowering.literal(each.0).is_none())
}

/// The bytes that a linker takes off a transfer because it goes no further than `distance`.
fn shortening(target: &Target, function: &Function, inst: &Inst, distance: u64) -> i64 {
    let record = &target.isa[inst.opcode];
    let near = record.near_size.filter(|near| {
        distance < near.1.into() && cost::shortest(target, function.features) <= near.0.into()
    });
    near.map_or(0, |near| i64::from(record.linked_size) - i64::from(near.0))
}

struct Choice {
    /// In bytes.
    saving: i64,
    way: Way,
    entry: Inst,
    starts: Vec<usize>,
    host: usize,
}

struct Chooser<'a, 'f> {
    file: &'a File<'a>,
    /// `None` where a routine has taken it.
    items: Vec<Option<Item<'f>>>,
    /// Where each function of the file is expected to start.
    entries: Vec<u64>,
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
        let bytes = i64::from(function.bytes_of(self.file.target, insts.iter().copied()));
        let ways = self.ways(&insts).into_iter();
        let entries = ways.flat_map(|way| {
            way.entries(self.file)
                .map(move |(entry, is_far)| (way, entry, is_far))
        });
        let choices = entries.filter_map(|(way, entry, is_far)| {
            self.choose(way, entry, is_far, &starts, (length, bytes))
        });
        choices.min_by_key(|choice| Reverse(choice.saving))
    }

    fn item(&self, place: usize) -> Item<'f> {
        self.items[place].expect("it is still there")
    }

    /// The occurrence whose function ends within `reach` of most others; of equals, one in the middle.
    fn busiest(&self, starts: &[usize], reach: u64) -> Option<usize> {
        let before =
            |address: u64| starts.partition_point(|&start| self.item(start).address[0] < address);
        let merit = |&(place, &start): &(usize, &usize)| {
            let end = self.item(start).address[1];
            (
                before(end + reach) - before(end.saturating_sub(reach)),
                Reverse(place.abs_diff(starts.len() / 2)),
            )
        };
        Some(*starts.iter().enumerate().max_by_key(merit)?.1)
    }

    /// The occurrences that gain by one way into a routine. Unless `is_far`, it stays within a section.
    fn choose(
        &self,
        way: Way,
        entry: Inst,
        is_far: bool,
        starts: &[usize],
        (length, bytes): (usize, i64),
    ) -> Option<Choice> {
        let (target, function) = (self.file.target, self.item(starts[0]).function);
        let mut chosen: Vec<usize> = Vec::new();
        for &start in starts {
            let is_apart = chosen.last().is_none_or(|last| last + length <= start);
            if is_apart && self.allows(way, &entry, start, length) {
                chosen.push(start);
            }
        }

        let section =
            |start: usize| self.file.unit.extents[self.item(start).function.id.index()].section;
        let record = &target.isa[entry.opcode];
        let middle = self.busiest(&chosen, record.near_size.map_or(0, |near| near.1.into()))?;
        let gain = |start: usize| {
            let (last, distance) = (
                self.item(start + length - 1),
                self.item(start).address[0].abs_diff(self.item(middle).address[1]),
            );
            // A call that is short where it stands gains less.
            let callee = last.insts[0]
                .callee()
                .map(|callee| self.entries[callee.index()].abs_diff(last.address[0]));
            let spared = callee.map_or(0, |distance| {
                shortening(target, function, &last.insts[0], distance)
            });
            bytes
                - spared
                - (i64::from(record.linked_size) - shortening(target, function, &entry, distance))
        };

        let is_worth = |start: usize| {
            gain(start) as f32 > tuning::BYTES_PER_DETOUR * self.item(start).block.weight
        };
        chosen.retain(|&start| is_worth(start) && (is_far || section(start) == section(middle)));
        let exit = match way {
            Way::Linked(linkage) => {
                Inst::of(target, &linkage.back, &[])?.size(target, function.features)
            }
            Way::Forwarding(_) | Way::Leaving => 0,
        };
        let saving = chosen.iter().map(|&start| gain(start)).sum::<i64>() - bytes - i64::from(exit);
        let host = chosen
            .partition_point(|&start| start < middle)
            .min(chosen.len().checked_sub(1)?);
        (saving > 0).then_some(Choice {
            saving,
            way,
            entry,
            starts: chosen,
            host,
        })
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
    fn allows(&self, way: Way, entry: &Inst, start: usize, length: usize) -> bool {
        let (target, last) = (self.file.target, self.item(start + length - 1));
        let can_forward = || {
            routine::forwarded(target, &last.insts[0])
                .is_some_and(|jump| !jump.own_writes(target).intersects(last.busy))
        };
        !entry.own_writes(target).intersects(self.item(start).busy)
            && (!matches!(way, Way::Forwarding(_)) || can_forward())
    }

    fn take(
        &mut self,
        Choice {
            way,
            entry,
            starts,
            host,
            ..
        }: Choice,
        length: usize,
    ) -> Routine<'f> {
        let take = |start: usize| {
            let run = self.items[start..start + length].iter_mut();
            run.filter_map(Option::take).collect()
        };
        Routine {
            way,
            entry,
            host,
            occurrences: starts.into_iter().map(take).collect(),
        }
    }
}

impl Way {
    /// The instructions that can enter a routine, which they name as a block, and whether each can leave
    /// its section.
    fn entries(self, file: &File) -> impl Iterator<Item = (Inst, bool)> + use<> {
        let target = file.target;
        let (near, far) = match self {
            Way::Linked(linkage) | Way::Forwarding(linkage) => (&linkage.call, &linkage.far_call),
            Way::Leaving => (&target.isa.jump, &target.isa.tail_call),
        };
        let far = far.as_ref().filter(|_| has_far_ways(file));
        let entry = |template| Inst::of(target, template, &[Operand::Block(BlockId(0))]);
        [(entry(near), false), (far.and_then(entry), true)]
            .into_iter()
            .filter_map(|(entry, is_far)| Some((entry?, is_far)))
    }
}
