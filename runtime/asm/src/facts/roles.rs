//! The registers of an `asm` statement, and whether its text keeps to what the source declares.
//!
//! A compiler never reads that text, so a program may work although it declares too little. Text that
//! shows more than was declared gets no facts.

use super::{TAG, contains, list, not_understood, opening, registers, words};
use crate::expression::{self, Name};
use crate::machine::{DirectiveKind, Flow, Opcode, RegSet, Target};
use crate::{Cursor, Kind, Operand, Source, Symbol, directive_kind, pattern};
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::ops::Range;

/// Besides these registers, it may read and write memory and the reserved ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    pub reads: RegSet,
    /// Its outputs and its clobbers.
    pub writes: RegSet,
    /// It may take arguments and give results that nothing names, as a system call does.
    pub is_opaque: bool,
}

/// The registers that hold a mode, such as that of rounding. No compiler lists them.
fn modes(target: &Target) -> RegSet {
    target.isa.convention.arguments - target.banked
}

/// Those that an assembler's `cc` stands for.
pub(super) fn flags(target: &Target) -> RegSet {
    let all = target.variable_registers.iter();
    all.filter(|&reg| target.isa[reg].is_temporary).collect()
}

impl Roles {
    pub fn may_read(&self, target: &Target) -> RegSet {
        let unnamed = self.if_opaque(target.isa.convention.arguments & target.integers);
        self.reads | modes(target) | (unnamed - self.writes)
    }

    pub fn may_write(&self, target: &Target) -> RegSet {
        let unnamed = self.if_opaque(target.isa.convention.results & target.integers);
        self.writes | modes(target) | unnamed
    }

    fn if_opaque(&self, registers: RegSet) -> RegSet {
        match self.is_opaque {
            true => registers,
            false => RegSet::EMPTY,
        }
    }

    /// `text` follows the word `assembly`.
    pub(crate) fn read(target: &Target, text: &[u8]) -> Result<Roles, String> {
        let mut roles = Roles::default();
        let mut take = |(word, value): (&[u8], &[u8])| {
            let named = || Some(registers(target, value)? & target.variable_registers);
            match word {
                b"reads" => roles.reads = named()?,
                b"writes" => roles.writes = named()?,
                b"opaque" => roles.is_opaque = true,
                _ => return None,
            }
            Some(())
        };
        let outcome = words(text).try_for_each(&mut take);
        outcome.map(|()| roles).ok_or_else(|| not_understood(text))
    }

    pub(super) fn comment(&self, target: &Target) -> String {
        let mut text = opening(target) + " assembly";
        for (word, registers) in [("reads", self.reads), ("writes", self.writes)] {
            if !registers.is_empty() {
                _ = write!(text, " {word}={}", list(target, registers));
            }
        }
        text + if self.is_opaque { " opaque" } else { "" }
    }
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
    pub fn roles(&self, text: Range<u32>, declared: Roles) -> Option<Roles> {
        let (target, source) = (self.target, self.source);
        let section = source.statements[self.function.start as usize].section;
        let ambient = target.reserved | self.reserved | modes(target);
        let mut roles = Roles {
            reads: declared.reads & target.variable_registers,
            writes: declared.writes & target.variable_registers,
            is_opaque: false,
        };
        let named = roles.reads | roles.writes | ambient;
        let (mut known, mut pushed_options) = (roles.reads | ambient, 0u32);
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
                Kind::Label(symbol) => self.is_private(symbol, &text).then_some(())?,
                Kind::Directive => match directive_kind(target.isa, body) {
                    Some(DirectiveKind::PushOptions) => pushed_options += 1,
                    Some(DirectiveKind::PopOptions) => {
                        pushed_options = pushed_options.checked_sub(1)?
                    }
                    Some(DirectiveKind::Mode | DirectiveKind::Feature { .. })
                        if pushed_options > 0 => {}
                    _ => return None,
                },
                Kind::Data(_) if !is_here => {}
                Kind::Instruction { .. } if is_here => {
                    let (opcode, operands) = source.instruction(target, index)?;
                    let (reads, writes) = self.effect(opcode, operands, &text)?;
                    let may_change = named | flags(target);
                    ((reads - known) | (writes - may_change))
                        .is_empty()
                        .then_some(())?;
                    known |= writes;
                    roles.writes |= writes - (ambient - target.isa.convention.reserved);
                    roles.is_opaque |= target.isa[opcode].is_opaque
                        && operands.iter().all(|operand| operand.reg().is_none());
                }
                Kind::UnknownInstruction | Kind::Data(Some(_)) if is_here => {
                    (self.unknown_operands(body)? - named)
                        .is_empty()
                        .then_some(())?;
                    known |= roles.writes;
                    roles.is_opaque |= statement.kind != Kind::UnknownInstruction
                        && (declared.reads | declared.writes).is_empty();
                }
                _ => return None,
            }
        }
        let fixed = target.isa.convention.reserved | RegSet::of(target.stack_pointer());
        let ends_here = source.statements.get(text.end as usize)?.section == section;
        (ends_here
            && pushed_options == 0
            && !roles.writes.intersects(fixed)
            && !self.names_other_places(&text))
        .then_some(roles)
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

    /// What an instruction reads and writes, unless control may leave `text` there or its place matters.
    fn effect(
        &self,
        opcode: Opcode,
        operands: &[Operand],
        text: &Range<u32>,
    ) -> Option<(RegSet, RegSet)> {
        let (target, info) = (self.target, self.target.info(opcode));
        let stays_inside = || {
            let to = operands[info.destination_slot()?].symbol()?;
            let at = self.source.symbols[to.symbol].defined_at?;
            (to.addend == 0 && text.contains(&at)).then_some(())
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
        if (info.reads_pc && !has_symbol) || starts_loop || has_erratum || is_unknown_hint {
            return None;
        }
        let as_text = operands.iter().filter_map(|operand| match *operand {
            Operand::Text(name) => target.register(self.source.symbols[name].name),
            _ => None,
        });
        let hidden = info.implicit_uses | as_text.collect();
        let named = |slots: u8| -> RegSet {
            let chosen = (0..).zip(operands).filter(|each| slots >> each.0 & 1 != 0);
            chosen.filter_map(|each| each.1.reg()).collect()
        };
        Some((
            (named(info.use_slots) | hidden) & target.variable_registers,
            (named(info.def_slots) | info.implicit_defs) & target.variable_registers,
        ))
    }

    /// The registers that a statement names, unless it may be a jump or start a loop.
    fn unknown_operands(&self, body: &[u8]) -> Option<RegSet> {
        let (target, mut text) = (self.target, Cursor::new(body));
        let mnemonic = text.name();
        let may_loop = pattern::is_listed(mnemonic, target.isa.syntax.loop_mnemonics);
        (!may_loop && !target.may_transfer(mnemonic)).then_some(())?;
        let words = (text.rest()).split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let named: RegSet = words.filter_map(|word| target.register(word)).collect();
        Some(named & target.variable_registers)
    }
}
