//! Writes a function as text. An instruction that did not change keeps its bytes.

mod lowered;

use super::trivia::Text;
use super::unwind::{self, State};
use super::{
    Block, BlockId, Flags, Function, FunctionId, Inst, Operand, Unit, Uses, compound, constant,
};
use crate::BlockMap;
use tdopt_asm::expression::{self, Name};
use tdopt_asm::facts::{self, Fact};
use tdopt_asm::machine::{BARRIER, Target};
use tdopt_asm::print::Printer;
use tdopt_asm::{Cursor, Kind, Marks, Source, Statement};

pub struct Written {
    pub text: Vec<u8>,
    /// Where each statement of `text` starts that stands for one of the input, and that one.
    pub origins: Vec<(u32, u32)>,
    /// The line on which each block starts, counted from the entry's label.
    pub blocks: Vec<(u32, BlockId)>,
    /// Sequences that now stand as one pseudo-instruction, and did not in the input.
    pub merged_constants: u32,
}

/// The text that takes the place of the function's statements. `reprint` prints every instruction afresh,
/// and `marks_runs` puts the labels of [`run_labels`] round each block.
pub fn write_function(
    target: &Target,
    source: &Source,
    unit: &Unit,
    function: &Function,
    reprint: bool,
    marks_runs: bool,
) -> Written {
    let extent = &unit.extents[function.id.index()];
    let mut writer = Writer {
        target,
        source,
        unit,
        function,
        reprint,
        text: Text::new(target, source, unit, extent, function),
        shows_slots: lowered::shows_slots(source, extent.statements.start),
        trailers_done: 0,
        merged_constants: 0,
    };
    let mut needs_label = function.per_block(false);
    for last in function
        .laid_out()
        .filter_map(|(_, block)| block.insts.last())
    {
        if let Some(destination) = last.destination().filter(|_| !writer.is_verbatim(last)) {
            needs_label[destination] = writer.own_label(destination, None).is_none();
        }
    }
    for (_, trailer) in &function.trailers {
        if let crate::Trailer::Table { targets, .. } = trailer {
            targets
                .iter()
                .for_each(|&to| needs_label[to] = writer.own_label(to, None).is_none());
        }
    }
    let regenerates = function.is_restructured && unwind::is_described(source, extent);
    let states = if regenerates {
        unwind::entry_states(target, function)
    } else {
        BlockMap::new()
    };
    let mut state = regenerates.then(State::default);
    let mut previous: Option<&Block> = None;
    let mut starts = Vec::new();
    for (place, (id, block)) in function.laid_out().enumerate() {
        let is_fallen_into = previous
            .replace(block)
            .is_some_and(|previous| previous.next == Some(id));
        starts.push((writer.text.out.len(), id));
        if block.alignment.is_some() {
            writer.directives(&[&format!(".balign\t{}", target.core.fetch_bytes)]);
        }
        writer
            .text
            .head(block, !(function.is_restructured && is_fallen_into));
        if needs_label[id] {
            let label = writer.label(id, None);
            writer
                .text
                .line(None, |out| out.extend([&label[..], b":"].concat()));
        }
        if let (Some(state), Some(wanted)) = (&mut state, &states[id]) {
            writer.change_state(state, wanted.clone());
        }
        let end = function
            .order
            .get(place + 1)
            .map_or(extent.statements.end, |&next| function[next].head.start);
        let labels = (marks_runs && !block.insts.is_empty()).then(|| run_labels(function.id, id));
        if let Some(labels) = &labels {
            writer
                .text
                .line(None, |out| out.extend(format!("{}:", labels.start).bytes()));
        }
        writer.block(block, end, &mut state);
        if let Some(labels) = &labels {
            writer
                .text
                .line(None, |out| out.extend(format!("{}:", labels.end).bytes()));
        }
        writer.trailers(id);
    }
    if target.isa.lowering.is_needed() {
        writer.finish_lowered(extent);
    }
    writer.text.finish();
    let label = extent
        .names
        .first()
        .map_or(&[][..], |&name| source.symbols[name].name);
    Written {
        blocks: lines_from(&writer.text.out, label, &starts),
        merged_constants: writer.merged_constants,
        text: writer.text.out,
        origins: writer.text.origins,
    }
}

/// Turns offsets in `text` into lines after that of a label.
fn lines_from(text: &[u8], label: &[u8], starts: &[(usize, BlockId)]) -> Vec<(u32, BlockId)> {
    let mut counted = memchr::memmem::find(text, &[label, b":"].concat()).unwrap_or(0);
    let mut line = 0;
    let each = starts.iter().map(|&(offset, id)| {
        line += memchr::memchr_iter(b'\n', text.get(counted..offset).unwrap_or_default()).count()
            as u32;
        counted = counted.max(offset);
        (line, id)
    });
    each.collect()
}

/// The labels before and after the instructions of a block, for a profile's map.
pub fn run_labels(function: FunctionId, block: BlockId) -> std::ops::Range<String> {
    let label = |side: &str| format!(".Ltdopt_{side}{}_{}", function.0, block.0);
    label("start")..label("end")
}

struct Writer<'a> {
    target: &'a Target,
    source: &'a Source<'a>,
    unit: &'a Unit,
    function: &'a Function,
    reprint: bool,
    text: Text<'a>,
    merged_constants: u32,
    /// The assembler shows delay slots where the text now ends.
    shows_slots: bool,
    /// How many of the function's trailers are written.
    trailers_done: usize,
}

impl Writer<'_> {
    /// `end` is where the block's statements end, if the function was not restructured.
    fn block(&mut self, block: &Block, end: u32, state: &mut Option<State>) {
        let is_directive = |index: &u32| {
            self.source.statements[*index as usize].kind == Kind::Unwind
                && self.text.is_unwritten(*index)
                && block.insts.iter().all(|inst| inst.origin != Some(*index))
        };
        let range = if self.function.is_restructured {
            0..0
        } else {
            block.head.end..end
        };
        let mut directives =
            unwind::anchor(self.target, self.source, block, range.filter(is_directive))
                .into_iter()
                .peekable();
        let mut places: Vec<u32> = block.insts.iter().filter_map(|inst| inst.origin).collect();
        places.sort_unstable();
        let mut done = 0;
        loop {
            while let Some(directive) = directives.next_if(|directive| directive.after <= done) {
                self.text.copy(directive.statement);
            }
            let Some(inst) = block.insts.get(done) else {
                return;
            };
            if let Some(origin) = inst.origin {
                self.text.lead(origin, places[done.min(places.len() - 1)]);
            }
            let length = match block
                .insts
                .get(done + 1)
                .filter(|_| inst.flags.has(Flags::IN_SLOT))
            {
                Some(transfer) => {
                    if let Some(origin) = transfer.origin {
                        self.text
                            .lead(origin, places[(done + 1).min(places.len() - 1)]);
                    }
                    self.with_slot(transfer, inst)
                }
                None => self.instruction(&block.insts[done..]),
            };
            for inst in block.insts[done..done + length].iter().filter(|inst| {
                inst.stack_change != 0
                    || inst.flags.has(Flags::SAVE | Flags::RESTORE | Flags::SIGNS)
            }) {
                if let Some(state) = state {
                    let mut wanted = state.clone();
                    wanted.step(self.target, inst);
                    self.change_state(state, wanted);
                }
            }
            done += length;
            if block.insts[done - 1].flags.has(Flags::ENDS_BUNDLE) {
                let comment = format!(
                    "\t{} {}",
                    self.target.isa.syntax.comments[0], self.target.core.bundle_end
                );
                self.text.line(None, |out| out.extend(comment.bytes()));
            }
        }
    }

    fn change_state(&mut self, state: &mut State, wanted: State) {
        for directive in state.changes(self.target, &wanted) {
            self.text
                .line(None, |out| out.extend(format!("\t{directive}").bytes()));
        }
        *state = wanted;
    }

    /// Writes the first instruction, or the first few as one. Returns how many.
    fn instruction(&mut self, insts: &[Inst]) -> usize {
        let first = &insts[0];
        if self.target.info(first.opcode).compound.is_some() {
            self.single(first);
            return 1 + compound::implied(insts);
        }
        if first.flags.has(Flags::LONG) {
            let (before, after) = self.target.isa.long_form;
            self.directives(before);
            self.single(first);
            self.directives(after);
            return 1;
        }
        let together = insts
            .iter()
            .take_while(|inst| {
                inst.origin == first.origin
                    && !inst.flags.has(Flags::LONG | Flags::IN_SLOT)
                    && inst.guard.is_none()
            })
            .count();
        let is_one_bundle = |length: &usize| {
            !insts[..length - 1]
                .iter()
                .any(|inst| inst.flags.has(Flags::ENDS_BUNDLE))
        };
        let fused = (2..=together.min(4))
            .rev()
            .filter(is_one_bundle)
            .find_map(|length| Some((constant::fuse(self.target, &insts[..length])?, length)));
        let Some((pseudo, length)) = fused else {
            self.single(first);
            return 1;
        };
        let pseudo = pseudo.at(first.origin);
        let was_pseudo = first
            .origin
            .and_then(|origin| self.source.instruction(self.target, origin))
            .is_some_and(|(opcode, _)| opcode == pseudo.opcode);
        self.merged_constants += u32::from(!was_pseudo && first.origin.is_some());
        self.single(&pseudo);
        length
    }

    fn directives(&mut self, directives: &[&str]) {
        for directive in directives {
            self.text
                .line(None, |out| out.extend(format!("\t{directive}").bytes()));
        }
    }

    fn single(&mut self, inst: &Inst) {
        for described in self.target.isa.hardware_loops {
            let directives = match inst.opcode {
                opcode if opcode == described.setup => described.before,
                opcode if opcode == described.end => described.after,
                _ => continue,
            };
            self.directives(directives);
            if inst.opcode == described.end {
                return;
            }
        }
        if self.target.isa.lowering.is_needed() {
            self.prepare(inst);
        }
        let is_first = inst
            .origin
            .is_some_and(|origin| self.text.is_unwritten(origin));
        let has_facts = self.function.terms.facts.is_some() || inst.flags.has(Flags::RESHAPED);
        let fact = has_facts.then(|| inst.fact());
        let is_comment_true = |&origin: &u32| match fact {
            Some(fact) => {
                fact == Fact {
                    taken: None,
                    ..self.source.fact(origin)
                }
            }
            None => is_first || !inst.flags.has(Flags::SPILL),
        };
        if let Some(origin) = inst
            .origin
            .filter(|origin| self.is_verbatim(inst) && is_comment_true(origin))
        {
            return self.text.copy(origin);
        }
        let mut line = Vec::with_capacity(48);
        let (indentation, comment) = inst
            .origin
            .map_or((&b"\t"[..], &b""[..]), |origin| self.surroundings(origin));
        line.extend_from_slice(indentation);
        let printer = Printer {
            target: self.target,
            symbols: &self.source.symbols,
            block_label: &|block| self.label(block, inst.origin),
            position: inst.origin.unwrap_or(0),
        };
        let as_written = inst.origin.filter(|&origin| {
            let written = self.source.instruction(self.target, origin);
            written == Some((inst.opcode, &inst.operands))
        });
        let mnemonic = as_written.map(|origin| Cursor::new(self.source.body(origin)).name());
        let is_discarded = |to| constant::hardwired(self.target, to).is_some();
        let pseudo = constant::fuse(self.target, std::slice::from_ref(inst)).filter(|_| {
            as_written.is_none() && !inst.result(self.target).is_some_and(is_discarded)
        });
        let (shown, start) = (pseudo.as_ref().unwrap_or(inst), line.len());
        if let Some(last) = self.lines_of_jump(inst).pop() {
            line.extend(last.bytes());
        } else if !self.literal_load(&mut line, inst) {
            printer.instruction_as(
                &mut line,
                shown.opcode,
                &shown.operands,
                mnemonic.unwrap_or_default(),
            );
        }
        if let Some(condition) = inst.guard {
            tdopt_asm::print::add_condition(self.target, &mut line, start, condition);
        }
        let was_spill = inst.origin.is_some_and(|origin| {
            self.source.statements[origin as usize]
                .marks
                .has(Marks::SPILL)
        });
        // What a comment says of a list may not hold of its first step.
        let is_step = as_written.is_none()
            && (inst.origin)
                .is_some_and(|origin| !self.source.steps(self.target, origin).is_empty());
        let info = self.target.info(inst.opcode);
        if inst.flags.has(Flags::SPILL) && fact.is_none() {
            let what = if info.stores { "Spill" } else { "Reload" };
            line.extend(
                format!(
                    "\t{} {}-byte {what}",
                    self.target.isa.syntax.comments[0], info.access_bytes
                )
                .bytes(),
            );
        } else if is_first && !(was_spill || is_step || (info.record.is_encoded() && self.reprint))
        {
            line.extend_from_slice(facts::split(comment).0);
        }
        line.extend(fact.unwrap_or_default().comment(self.target).bytes());
        self.text.line(inst.origin, |out| out.append(&mut line));
    }

    /// The space before a statement, and the comment after it.
    fn surroundings(&self, index: u32) -> (&[u8], &[u8]) {
        let (statement, span) = (
            &self.source.statements[index as usize],
            self.source.span(index),
        );
        let before = &span[..(statement.body.0 - statement.start) as usize];
        let after = span[(statement.body.1 - statement.start) as usize..].trim_ascii_end();
        let starts_line =
            statement.start == 0 || self.source.text[statement.start as usize - 1] == b'\n';
        let indentation = if starts_line && before.trim_ascii().is_empty() {
            before
        } else {
            b"\t"
        };
        (
            indentation,
            if after.trim_ascii() == b";" {
                b""
            } else {
                after
            },
        )
    }

    /// Whether the statement that it comes from still says what it is.
    fn is_verbatim(&self, inst: &Inst) -> bool {
        let Some(origin) = inst.origin else {
            return false;
        };
        let Some((opcode, operands)) = self
            .source
            .instruction(self.target, origin)
            .filter(|_| inst.opcode != BARRIER)
        else {
            return inst.opcode == BARRIER;
        };
        if self.reprint
            || inst.guard.is_some()
            || self.source.statements[origin as usize]
                .marks
                .has(Marks::MISSPELT.with(Marks::BOUND))
            || (!self.unit.extents[self.function.id.index()]
                .statements
                .contains(&origin)
                && self.names_constant(origin))
        {
            return false;
        }
        if opcode != inst.opcode {
            return constant::expand(self.target, opcode, operands)
                .is_some_and(|steps| steps.len() == 1 && steps[0].is_same_as(inst));
        }
        operands.iter().zip(&inst.operands).all(|pair| match pair {
            (Operand::Symbol(reference), &Operand::Block(block)) => {
                let symbol = &self.source.symbols[reference.symbol];
                let is_in_head = symbol
                    .defined_at
                    .is_some_and(|at| self.function[block].head.contains(&at));
                is_in_head && !(symbol.is_numeric && self.function.is_restructured)
            }
            (written, now) => written == now,
        })
    }

    /// Whether it uses a name that may have another value, or none yet, in another function.
    fn names_constant(&self, origin: u32) -> bool {
        expression::names(self.source.body(origin)).any(|name| match name {
            Name::Plain(name) => self
                .source
                .symbols
                .find(name)
                .is_some_and(|symbol| self.source.symbols[symbol].assignments > 0),
            Name::Numeric(..) => false,
        })
    }

    /// Of several, the one that the statement `user` names, or else one that other branches do.
    fn own_label(&self, block: BlockId, user: Option<u32>) -> Option<&[u8]> {
        let labels = self.function[block].head.clone().filter_map(|index| {
            match self.source.statements[index as usize] {
                Statement {
                    kind: Kind::Label(symbol),
                    section,
                    ..
                } if section == self.unit.extents[self.function.id.index()].section => {
                    let info = &self.source.symbols[symbol];
                    (self.unit.starts_block(self.source, symbol)
                        && !(info.is_numeric || info.is_global || info.is_weak || info.is_function))
                        .then_some(symbol)
                }
                _ => None,
            }
        });
        let named = user
            .and_then(|origin| self.source.instruction(self.target, origin))
            .and_then(|(_, operands)| operands.iter().find_map(|operand| operand.symbol()))
            .map(|reference| reference.symbol);
        let best = labels.min_by_key(|&symbol| {
            (
                Some(symbol) != named,
                !self.unit.uses(symbol).has(Uses::BRANCH),
            )
        })?;
        Some(self.source.symbols[best].name)
    }

    fn label(&self, block: BlockId, user: Option<u32>) -> Vec<u8> {
        self.own_label(block, user)
            .map(<[u8]>::to_vec)
            .unwrap_or_else(|| self.new_label(block.0))
    }

    fn new_label(&self, stem: impl std::fmt::Display) -> Vec<u8> {
        let prefix = self.target.isa.syntax.local_prefixes[0];
        let mut name = format!("{prefix}tdopt{}_{stem}", self.function.id.0).into_bytes();
        while self.source.symbols.find(&name).is_some() {
            name.push(b'_');
        }
        name
    }
}
