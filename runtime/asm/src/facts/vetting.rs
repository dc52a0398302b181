//! Whether the text of an `asm` statement keeps to what the source declares.
//!
//! A compiler never reads that text, so a program may work although it declares too little. Text that
//! shows more than was declared gets no facts.

use super::roles::{flags, modes};
use super::{Roles, TAG, contains};
use crate::expression::{self, Name};
use crate::machine::{DirectiveKind, Flow, Opcode, RegSet, Target};
use crate::{Cursor, Kind, Operand, Source, Symbol, directive_kind, lists, pattern};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The registers that the compiler gave to a statement's operands. The base of a memory operand is an input.
#[derive(Clone, Copy, Default)]
pub(super) struct Declared {
    pub inputs: RegSet,
    pub outputs: RegSet,
    pub clobbers: RegSet,
}

/// For each symbol, the first and the last statement that names it.
pub(super) type Mentions = FxHashMap<Symbol, (u32, u32)>;

pub(super) fn mentions(target: &Target, source: &Source) -> Mentions {
    let in_operands = (0..source.statements.len() as u32).flat_map(|index| {
        let operands = source.instruction(target, index).into_iter();
        let operands = operands.flat_map(|each| each.1);
        operands.filter_map(move |operand| Some((operand.symbol()?.symbol, index)))
    });
    let others = source.references.iter();
    let mut spans = Mentions::default();
    for (symbol, index) in in_operands.chain(others.map(|each| (each.symbol, each.statement))) {
        let span = spans.entry(symbol).or_insert((index, index));
        *span = (span.0.min(index), span.1.max(index));
    }
    spans
}

/// The statements of one function, which hold the texts to be vetted.
pub(super) struct Vetting<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub mentions: &'a Mentions,
    pub function: Range<u32>,
    pub reserved: RegSet,
}

impl Vetting<'_> {
    /// What `text` does, if it can stand anywhere in its function as one instruction with those roles.
    pub fn roles(&self, text: Range<u32>, declared: Declared) -> Option<Roles> {
        let (target, source) = (self.target, self.source);
        let ambient = target.reserved | self.reserved | modes(target);
        let mut roles = Roles {
            reads: declared.inputs & target.variable_registers,
            writes: (declared.outputs | declared.clobbers) & target.variable_registers,
            is_opaque: false,
        };
        let named = roles.reads | roles.writes | ambient;
        // The registers that have a value, those that the text computes, and those that it reads.
        let (mut known, mut computed, mut used) =
            (roles.reads | ambient, RegSet::EMPTY, RegSet::EMPTY);
        // Those that come from the address of one of its own labels.
        let mut inner = RegSet::EMPTY;
        for index in self.code(&text)? {
            let Some(whole) = source.instruction(target, index) else {
                let operands = self.unknown_operands(source.body(index))?;
                (operands - named).is_empty().then_some(())?;
                let is_data = source.statements[index as usize].kind != Kind::UnknownInstruction;
                roles.is_opaque |= is_data && (declared.inputs | declared.outputs).is_empty();
                known |= roles.writes;
                used |= if is_data { known } else { operands };
                continue;
            };
            let is_list = lists::class(target, whole.0).is_some();
            for (opcode, operands) in if is_list {
                source.steps(target, index)
            } else {
                vec![whole]
            } {
                let (reads, writes) = self.effect(opcode, operands, &text, inner)?;
                let is_inner = reads.intersects(inner)
                    || operands.iter().any(|each| self.is_label_in(each, &text));
                inner = match is_inner && target.info(opcode).is_pure {
                    true => inner | (writes - flags(target)),
                    false => inner - writes,
                };
                let undeclared = (reads - known) | (writes - named - flags(target));
                undeclared.is_empty().then_some(())?;
                roles.writes |= writes - (ambient - target.isa.convention.reserved);
                (known, used) = (known | writes, used | (reads - writes));
                let info = target.info(opcode);
                if info.record.is_opaque && operands.iter().all(|operand| operand.reg().is_none()) {
                    (roles.is_opaque, used) = (true, known);
                } else if !info.record.has_side_effects && !info.accesses_memory() {
                    computed |= writes;
                }
            }
        }
        let fixed = target.isa.convention.reserved | RegSet::of(target.stack_pointer());
        // Such a value is a wipe, or is meant for code that the source does not name.
        let left_behind = (computed & declared.clobbers) - used - flags(target);
        (!roles.writes.intersects(fixed) && left_behind.is_empty()).then_some(roles)
    }

    /// The instructions and data of `text` in its function's section, if nothing outside depends on its place.
    fn code(&self, text: &Range<u32>) -> Option<Vec<u32>> {
        let (isa, source) = (self.target.isa, self.source);
        let section = source.statements[self.function.start as usize].section;
        let (mut code, mut pushed_options) = (Vec::new(), 0u32);
        for index in text.clone() {
            let (statement, body) = (&source.statements[index as usize], source.body(index));
            let is_here = statement.section == section;
            let names_here = || expression::names(body).any(|name| name == Name::Plain(b"."));
            let speaks_to_tdopt = ["tdopt:", TAG].map(|tag| contains(source.span(index), tag));
            if speaks_to_tdopt.contains(&true) || (is_here && names_here()) {
                return None;
            }
            match statement.kind {
                Kind::Blank | Kind::SwitchSection | Kind::Align(_) => {}
                Kind::Harmless
                    if matches!(
                        directive_kind(isa, body),
                        Some(DirectiveKind::Dialect { .. })
                    ) => {}
                Kind::Label(symbol) => self.is_private(symbol, text).then_some(())?,
                Kind::Directive => match directive_kind(isa, body)? {
                    DirectiveKind::PushOptions => pushed_options += 1,
                    DirectiveKind::PopOptions => pushed_options = pushed_options.checked_sub(1)?,
                    DirectiveKind::Mode
                    | DirectiveKind::Feature { .. }
                    | DirectiveKind::Slots(_)
                    | DirectiveKind::Lending { .. }
                        if pushed_options > 0 => {}
                    _ => return None,
                },
                Kind::Data(_) if !is_here => {}
                Kind::Instruction { .. } | Kind::UnknownInstruction | Kind::Data(Some(_))
                    if is_here =>
                {
                    code.push(index)
                }
                _ => return None,
            }
        }
        let ends_here = source.statements.get(text.end as usize)?.section == section;
        (ends_here
            && pushed_options == 0
            && !self.names_other_places(text)
            && !self.leaves_sequence_open(&code))
        .then_some(code)
    }

    /// Whether a frozen sequence goes on in the compiler's code, where a new spill could break it.
    fn leaves_sequence_open(&self, code: &[u32]) -> bool {
        let instructions = code.iter();
        let instructions =
            instructions.filter_map(|&index| self.source.instruction(self.target, index));
        self.target.isa.frozen_sequences.iter().any(|sequence| {
            let mut from_end = instructions.clone().rev().map(|each| each.0);
            let last =
                from_end.find(|each| sequence.first.contains(each) || sequence.last.contains(each));
            last.is_some_and(|opcode| sequence.first.contains(&opcode))
        })
    }

    /// Whether only `text` can come to one of its labels.
    fn is_private(&self, label: Symbol, text: &Range<u32>) -> bool {
        let (info, span) = (&self.source.symbols[label], self.mentions.get(&label));
        !(info.is_global || info.is_weak || info.is_function)
            && span.is_none_or(|span| text.contains(&span.0) && text.contains(&span.1))
    }

    fn names_other_places(&self, text: &Range<u32>) -> bool {
        let references = &self.source.references;
        let first = references.partition_point(|each| each.statement < text.start);
        let own = references[first..].iter();
        own.take_while(|each| each.statement < text.end)
            .any(|each| {
                let info = &self.source.symbols[each.symbol];
                let lies_in =
                    |range: &Range<u32>| info.defined_at.is_some_and(|at| range.contains(&at));
                !lies_in(text) && (info.is_numeric || lies_in(&self.function))
            })
    }

    fn is_label_in(&self, operand: &Operand, text: &Range<u32>) -> bool {
        let to = operand.symbol().filter(|to| to.addend == 0);
        to.and_then(|to| self.source.symbols[to.symbol].defined_at)
            .is_some_and(|at| text.contains(&at))
    }

    /// What an instruction reads and writes, unless control may leave `text` there or its place matters.
    /// A jump through one of the `inner` registers stays inside.
    fn effect(
        &self,
        opcode: Opcode,
        operands: &[Operand],
        text: &Range<u32>,
        inner: RegSet,
    ) -> Option<(RegSet, RegSet)> {
        let (target, info) = (self.target, self.target.info(opcode));
        let stays_inside = || {
            let to = &operands[info.destination_slot()?];
            (self.is_label_in(to, text) || to.reg().is_some_and(|reg| inner.contains(reg)))
                .then_some(())
        };
        match info.flow {
            Flow::Next => {}
            Flow::Branch | Flow::Jump => stays_inside()?,
            Flow::Call | Flow::Stop => return None,
        }
        let has_symbol = operands.iter().any(|operand| operand.symbol().is_some());
        let starts_loop = (target.isa.hardware_loops.iter()).any(|each| each.setup == opcode);
        let has_erratum = (target.isa.errata.iter()).any(|each| each.second.contains(&opcode));
        let is_unknown_hint = info.record.is_opaque && info.record.is_frozen;
        if (info.reads_pc && !has_symbol)
            || starts_loop
            || has_erratum
            || is_unknown_hint
            || info.compound.is_some()
        {
            return None;
        }
        let as_text = operands.iter().filter_map(|operand| match *operand {
            Operand::Text(name) => target.register(self.source.symbols[name].name),
            _ => None,
        });
        let hidden = target.info(info.testing.unwrap_or(opcode)).implicit_uses | as_text.collect();
        let named = |slots: u8| -> RegSet {
            let chosen = (0..).zip(operands).filter(|each| slots >> each.0 & 1 != 0);
            chosen.filter_map(|each| each.1.reg()).collect()
        };
        let reads = (named(info.use_slots) | hidden) & target.variable_registers;
        let writes = (named(info.def_slots) | info.implicit_defs) & target.variable_registers;
        // A hint may speak of the instruction beside it.
        let is_hint = info.is_pure && info.result.is_some() && writes.is_empty();
        (!is_hint || opcode == target.isa.nop.opcode).then_some((reads, writes))
    }

    /// The registers that a statement names, unless it may be a jump or start a loop.
    fn unknown_operands(&self, body: &[u8]) -> Option<RegSet> {
        let (target, mut text) = (self.target, Cursor::new(body));
        let mnemonic = text.name();
        let may_loop = pattern::is_listed(mnemonic, target.isa.syntax.loop_mnemonics);
        (!may_loop && !target.may_transfer(mnemonic)).then_some(())?;
        let prefix = target.isa.syntax.register_prefix.as_bytes();
        let words = (text.rest())
            .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_' && !prefix.contains(byte));
        let named: RegSet = words
            .filter(|word| word.starts_with(prefix))
            .flat_map(|word| target.registers_in_dump(word).iter())
            .collect();
        Some(named & target.variable_registers)
    }
}
