//! The assembler's modes that change what instructions mean: its dialect, the registers that it
//! lends, and whether it shows delay slots. Also the hints that name the callee of a register.

use super::expression::{self, Name};
use super::instruction::Parsed;
use super::reader::Reader;
use super::{Cursor, Kind, Marks, Operand, ReferenceKind, Symbol, SymbolRef, constant, excerpt};
use crate::machine::{DirectiveKind, Flow, RegSet, Target};

pub(super) struct Modes {
    /// A bit for each aspect of the language that is not as described.
    foreign_aspects: u8,
    has_warned: bool,
    /// What was in force at each push of options: the aspects, the withheld registers, and whether slots showed.
    stack: Vec<(u8, RegSet, bool)>,
    /// The transfer whose slot is yet to come.
    before_slot: Option<u32>,
    widens_calls: bool,
    hint: Option<Hint>,
    /// The sections to go back to after a function's exception table.
    pub after_handler: Option<(u32, u32)>,
}

struct Hint {
    /// `None` for the place where it stands.
    label: Option<Symbol>,
    callee: Symbol,
    statement: u32,
}

impl Modes {
    pub fn new(target: &Target) -> Modes {
        Modes {
            foreign_aspects: target.isa.syntax.foreign_aspects,
            has_warned: false,
            stack: Vec::new(),
            before_slot: None,
            widens_calls: false,
            hint: None,
            after_handler: None,
        }
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign_aspects != 0
    }
}

impl<'a> Reader<'a, '_> {
    fn withheld(&self) -> RegSet {
        self.source.withheld[self.source.withheld.len() - 1].1
    }

    fn withhold(&mut self, registers: RegSet) {
        if registers != self.withheld() {
            self.source.withheld.push((self.index(), registers));
        }
    }

    pub fn push_modes(&mut self) {
        let shows_slots = self.comments.region.has(Marks::SHOWS_SLOTS);
        self.modes
            .stack
            .push((self.modes.foreign_aspects, self.withheld(), shows_slots));
    }

    pub fn pop_modes(&mut self) {
        if let Some((aspects, withheld, shows_slots)) = self.modes.stack.pop() {
            self.modes.foreign_aspects = aspects;
            self.withhold(withheld);
            self.comments.region.set(Marks::SHOWS_SLOTS, shows_slots);
        }
    }

    pub fn set_mode(&mut self, kind: DirectiveKind, marks: &mut Marks) -> Kind {
        match kind {
            DirectiveKind::Dialect {
                aspect,
                is_described,
            } => {
                let others = self.modes.foreign_aspects & !(1 << aspect);
                self.modes.foreign_aspects = others | u8::from(!is_described) << aspect;
                return if is_described {
                    Kind::Harmless
                } else {
                    Kind::Directive
                };
            }
            DirectiveKind::Lending { reg, lends } => {
                let others = self.withheld() - RegSet::of(reg);
                self.withhold(if lends {
                    others
                } else {
                    others | RegSet::of(reg)
                });
                marks.set(Marks::LENDS, true);
            }
            DirectiveKind::Slots(shows) => {
                shows
                    .into_iter()
                    .for_each(|shows| self.comments.region.set(Marks::SHOWS_SLOTS, shows));
                marks.set(Marks::ABSORBED, !marks.has(Marks::INLINE_ASSEMBLY));
            }
            _ => {}
        }
        if marks.has(Marks::INLINE_ASSEMBLY) {
            Kind::Directive
        } else {
            Kind::Harmless
        }
    }

    /// An instruction in a dialect that is not described may mean something else than it seems to.
    pub fn foreign_instruction(&mut self, body: &'a [u8], marks: &mut Marks) -> Kind {
        self.mention(body, ReferenceKind::Unknown);
        marks.set(Marks::UNCLEAR, true);
        if !marks.has(Marks::INLINE_ASSEMBLY)
            && !std::mem::replace(&mut self.modes.has_warned, true)
        {
            let mut directives = self.target.isa.syntax.directives.iter();
            let remedy = directives.find_map(|&(text, kind)| match kind {
                DirectiveKind::Dialect {
                    aspect,
                    is_described: true,
                } if self.modes.foreign_aspects >> aspect & 1 != 0 => Some(text),
                _ => None,
            });
            let remedy = remedy.map_or(String::new(), |text| format!(", until `{text}`"));
            self.warn(format!(
                "`{}` is in a dialect that is not described; such code is left alone{remedy}",
                excerpt(body)
            ));
        }
        Kind::UnknownInstruction
    }

    /// Reads `label, WORD, callee`.
    pub fn hint(&mut self, mut text: Cursor<'a>, marks: &mut Marks) -> Kind {
        let (written, word) = (
            text.rest(),
            self.target
                .isa
                .lowering
                .call_hint
                .map_or("", |hint| hint.word),
        );
        let place = text.name();
        let callee = (text.eat(b',') && text.eat_text(word) && text.eat(b',')).then(|| text.name());
        let is_usual =
            text.is_at_end() && !marks.has(Marks::INLINE_ASSEMBLY) && self.modes.hint.is_none();
        let place = expression::names(place).next().filter(|_| is_usual);
        let Some((place, callee)) = place.zip(callee.filter(|name| !name.is_empty())) else {
            self.mention(written, ReferenceKind::Unknown);
            marks.set(Marks::UNCLEAR, true);
            return Kind::Directive;
        };
        self.modes.hint = Some(Hint {
            label: (place != Name::Plain(b".")).then(|| self.symbol(place)),
            callee: self.source.symbols.intern(callee),
            statement: self.index(),
        });
        marks.set(Marks::ABSORBED, true);
        Kind::Harmless
    }

    /// Makes an instruction name its callee, if a hint awaits it.
    pub fn apply_hint(&mut self, mnemonic: &[u8], parsed: &mut Parsed, marks: &mut Marks) {
        let info = self.target.info(parsed.opcode);
        if let Some(slots) = self.target.isa.lowering.delay_slots {
            self.modes.widens_calls |= slots
                .widen_calls
                .iter()
                .any(|each| mnemonic.eq_ignore_ascii_case(each.as_bytes()));
            let is_direct_call = info.flow == Flow::Call
                && parsed.operands.iter().any(|each| each.symbol().is_some());
            marks.set(Marks::UNCLEAR, self.modes.widens_calls && is_direct_call);
        }
        let Some(Hint {
            label,
            callee,
            statement,
        }) = self.modes.hint.take()
        else {
            return;
        };
        let place = label.map_or(Some(statement), |label| {
            self.source.symbols[label].defined_at
        });
        match info.hinted.zip(place.filter(|&at| at >= statement)) {
            Some((hinted, place)) => {
                parsed.opcode = hinted;
                parsed.operands.push(Operand::Symbol(SymbolRef {
                    symbol: callee,
                    addend: 0,
                    relocation: None,
                }));
                marks.set(Marks::BOUND, true);
                self.source.mark(place, Marks::BOUND);
                if label.is_some_and(|label| self.source.symbols[label].is_numeric) {
                    self.source.mark(place, Marks::ABSORBED);
                }
            }
            None => marks.set(Marks::UNCLEAR, true),
        }
    }

    /// To follow each statement.
    pub fn follow_slots(&mut self) {
        let (target, index) = (self.target, self.index() - 1);
        let statement = self.source.statements[index as usize];
        let is_passive = matches!(
            statement.kind,
            Kind::Blank | Kind::Label(_) | Kind::LineNumber | Kind::Unwind
        );
        if let Some(hint) = self
            .modes
            .hint
            .take_if(|hint| !is_passive && hint.statement != index)
        {
            self.source.mark(hint.statement, Marks::UNCLEAR);
        }
        if is_passive {
            if matches!(statement.kind, Kind::Label(_)) && self.modes.before_slot.is_some() {
                self.source.mark(index, Marks::BOUND);
            }
            return;
        }
        let instruction = self.source.instruction(target, index);
        let transfers = instruction.is_some_and(|each| target.info(each.0).destination.is_some());
        if let Some(transfer) = self.modes.before_slot.take() {
            let fits = instruction.is_some_and(|(opcode, operands)| {
                let steps = constant::assembled(target, opcode, operands);
                let (info, record) = (target.info(steps[0].0), &target.isa[steps[0].0]);
                steps.len() == 1
                    && record.count == 1
                    && info.flow == Flow::Next
                    && !record.is_opaque
                    && !info.reads_pc
                    && info.compound.is_none()
            });
            match fits && statement.marks.has(Marks::SHOWS_SLOTS) {
                true => self.source.mark(index, Marks::IN_SLOT),
                false => self.source.mark(transfer, Marks::UNCLEAR),
            }
        } else if statement.marks.has(Marks::SHOWS_SLOTS) {
            // What is not understood may have a slot, and what is in inline assembly must stay whole.
            let is_unknown = matches!(statement.kind, Kind::UnknownInstruction | Kind::Data(_));
            let is_here =
                self.source.sections[statement.section as usize].role == super::SectionRole::Other;
            if (is_unknown && is_here) || (transfers && statement.marks.has(Marks::INLINE_ASSEMBLY))
            {
                self.source.mark(index, Marks::UNCLEAR);
            } else if transfers {
                self.modes.before_slot = Some(index);
            }
        }
    }

    pub fn finish_slots(&mut self) {
        let hint = self.modes.hint.take().map(|hint| hint.statement);
        for index in [self.modes.before_slot.take(), hint].into_iter().flatten() {
            self.source.mark(index, Marks::UNCLEAR);
        }
    }

    /// Code that came in at such a label would miss the transfer, the prefix or the hint before it.
    pub fn refuse_entries_among_bound(&mut self) {
        let source = &self.source;
        let operands = (0..self.index()).filter_map(|index| source.instruction(self.target, index));
        let named = operands
            .flat_map(|each| each.1)
            .filter_map(|operand| Some(operand.symbol()?.symbol));
        // An exception table may start or end a range there.
        let listed = source
            .references
            .iter()
            .filter(|each| each.kind != ReferenceKind::ExceptionTable);
        let visible = source
            .symbols
            .iter()
            .filter(|each| each.1.is_replaceable() || each.1.is_function);
        let labels = named
            .chain(listed.map(|each| each.symbol))
            .chain(visible.map(|each| each.0));
        let is_bound = |&at: &u32| {
            let marks = source.statements[at as usize].marks;
            marks.has(Marks::BOUND) && !marks.has(Marks::IMPLIED)
        };
        let entered = labels
            .filter_map(|label| source.symbols[label].defined_at)
            .filter(is_bound);
        for index in Vec::from_iter(entered) {
            self.source.mark(index, Marks::UNCLEAR);
        }
    }
}
