//! Writes out each form of a description, with random operands.

use crate::dice::Dice;
use crate::spelling::{self, written};
use tdopt_asm as asm;
use tdopt_asm::machine::{Constraint, Features, Form, Opcode, OperandKind, RelocationId, Target};
use tdopt_asm::{Operand, template};

const INSTANCES: usize = 6;

/// What a description does not say about its operands. Without it, those forms are left out.
#[derive(Clone, Copy)]
pub struct Hints {
    /// For a mnemonic, what to write for an operand that the description keeps as text.
    pub text: fn(&str) -> Option<&'static &'static str>,
    /// The label `partner` is defined, for the relocations that name another instruction.
    pub has_partner: bool,
}

impl Default for Hints {
    fn default() -> Hints {
        Hints {
            text: |_| None,
            has_partner: false,
        }
    }
}

/// The instances, of which the one with the number N expects the label `case_N`, and the forms for which
/// no operands were found.
pub fn all(target: &Target, features: Features, hints: Hints) -> (Vec<Instance>, Vec<Form>) {
    let (mut generator, mut unwritten) = (Generator::new(target, hints), Vec::new());
    for form in spelling::forms(target.isa) {
        let before = generator.instances.len();
        let opcode = target.isa.opcode_of(form);
        let is_hidden = form == Form::Instruction(opcode) && is_written_by_alias(target, opcode);
        if features.includes(target.isa[opcode].requires)
            && !spelling::needs_context(target.isa, opcode)
            && !needs_distant_label(target, opcode)
            && !is_hidden
        {
            generator.add_form(form);
            unwritten.extend((generator.instances.len() == before).then_some(form));
        }
    }
    (generator.instances, unwritten)
}

/// Whether its own syntax is there only to show an operand with one value, which an alias always leaves out.
fn is_written_by_alias(target: &Target, opcode: Opcode) -> bool {
    let (isa, record) = (target.isa, &target.isa[opcode]);
    let is_fixed = |kind: &OperandKind| matches!(*kind, OperandKind::Immediate(id) if isa[id].min == isa[id].max);
    let kinds = record.operands.iter().map(|slot| slot.kind);
    let free = Vec::from_iter(kinds.filter(|kind| !is_fixed(kind)));
    let covers = |&id: &_| {
        let alias: &asm::machine::Alias = &isa[id];
        alias.when.is_none()
            && alias.variables.len() == free.len()
            && free.iter().all(|kind| alias.variables.contains(kind))
    };
    free.len() < record.operands.len() && record.preferred_aliases.iter().any(covers)
}

/// An instance's own label will not do for it. The test of its reach covers it.
fn needs_distant_label(target: &Target, opcode: Opcode) -> bool {
    let is_among_data = target.isa.lowering.has_data_in_code()
        && target.info(opcode).flow == asm::machine::Flow::Next;
    target.isa[opcode].operands.iter().any(|slot| matches!(slot.kind, OperandKind::Address(id) if is_among_data || target.isa[id].is_forward_only))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Argument {
    Plain(Operand),
    /// The instance's own label, or an outside symbol where any distance will do.
    Label,
    Relocated(RelocationId),
}

pub struct Instance {
    /// The form, for messages.
    pub name: String,
    pub form: Form,
    pub text: String,
    /// What it stands for, if it has no symbol and no text.
    pub meaning: (Opcode, Option<Vec<Operand>>),
}

pub(super) struct Generator<'t> {
    pub target: &'t Target,
    pub dice: Dice,
    hints: Hints,
    instances: Vec<Instance>,
}

impl Generator<'_> {
    pub fn new(target: &Target, hints: Hints) -> Generator<'_> {
        Generator {
            target,
            dice: Dice::default(),
            hints,
            instances: Vec::new(),
        }
    }

    pub fn draw(&mut self, kind: OperandKind, mnemonic: &str) -> Option<Argument> {
        let isa = self.target.isa;
        Some(Argument::Plain(match kind {
            OperandKind::Register(class) => self.dice.pick(isa[class].members).0.into(),
            OperandKind::Immediate(id) => Operand::Imm(self.dice.immediate(&isa[id])?),
            OperandKind::Keyword(id) => Operand::Imm(self.dice.pick(isa[id].words).1),
            OperandKind::Text => Operand::Fixed((self.hints.text)(mnemonic)?),
            OperandKind::Address(_) => return Some(Argument::Label),
        }))
    }

    pub fn spell(&self, opcode: Opcode, kind: OperandKind, value: Argument) -> String {
        let isa = self.target.isa;
        match (kind, value) {
            (OperandKind::Register(class), Argument::Plain(operand)) => {
                let mut members = isa[class].members.iter();
                members
                    .find(|member| Some(member.0) == operand.reg())
                    .unwrap()
                    .1[0]
                    .to_owned()
            }
            (OperandKind::Keyword(id), Argument::Plain(Operand::Imm(number))) => isa[id]
                .words
                .iter()
                .find(|word| word.1 == number)
                .unwrap()
                .0
                .to_owned(),
            (_, Argument::Plain(Operand::Imm(number))) => {
                spelling::number(self.target, kind, number)
            }
            (_, Argument::Plain(Operand::Fixed(text))) => (*text).to_owned(),
            (_, Argument::Relocated(id)) => {
                let relocation = &isa[id];
                let symbol = if relocation.names_partner {
                    "partner".to_owned()
                } else {
                    format!("symbol_{}", id.0)
                };
                format!("{}{symbol}{}", relocation.prefix, relocation.suffix)
            }
            // A name for each instruction, since a symbol is either thread-local or not.
            (OperandKind::Address(id), _) if isa[id].reach.is_none() => format!("far_{}", opcode.0),
            _ => format!("case_{}", self.instances.len()),
        }
    }

    /// Adds the instance, unless the description says that these values do not go together.
    fn add(&mut self, form: Form, values: &[Argument]) -> Option<()> {
        let (target, (syntax, kinds, opcode)) =
            (self.target, spelling::shape(self.target.isa, form));
        let symbol = |relocation| {
            Operand::Symbol(asm::SymbolRef {
                symbol: asm::Symbol(0),
                addend: 0,
                relocation,
            })
        };
        let variables = Vec::from_iter(values.iter().map(|value| match *value {
            Argument::Plain(operand) => operand,
            Argument::Label => symbol(None),
            Argument::Relocated(id) => symbol(Some(id)),
        }));
        for (&kind, &variable) in kinds.iter().zip(&variables) {
            template::fit(target, kind, variable)?;
        }
        let operands = match form {
            Form::Alias(id) => {
                template::alias_applies(&target.isa[id], &variables).then_some(())?;
                template::instantiate(target, &target.isa[id].result, &variables)?.to_vec()
            }
            _ => template::go_together(&target.isa[opcode], &variables).then_some(variables)?,
        };
        let record = &target.isa[opcode];
        (!spelling::has_clashing_outputs(target, opcode, &operands)).then_some(())?;
        let text = written(syntax, |at| self.spell(opcode, kinds[at], values[at]));
        let has_pair = record.operands.iter().any(|slot| slot.is_high_half);
        let is_plain = |operand: &Operand| matches!(operand, Operand::Reg(_) | Operand::Imm(_));
        self.instances.push(Instance {
            name: format!("{} ({form:?})", record.name),
            form,
            text,
            meaning: (
                opcode,
                (operands.iter().all(is_plain) && !has_pair).then_some(operands),
            ),
        });
        Some(())
    }

    /// Registers that may not be renamed one by one stand in a row, where they have one class.
    fn make_lists_consecutive(&self, kinds: &[OperandKind], values: &mut [Argument]) {
        for at in 1..kinds.len() {
            if let (OperandKind::Register(class), true) = (kinds[at], kinds[at] == kinds[at - 1]) {
                let members = self.target.isa[class]
                    .members
                    .iter()
                    .map(|member| Argument::Plain(member.0.into()));
                values[at] = members
                    .cycle()
                    .skip_while(|&each| each != values[at - 1])
                    .nth(1)
                    .unwrap();
            }
        }
    }

    /// The high half of each pair follows from the low one.
    fn complete_pairs(&self, opcode: Opcode, values: &mut [Argument]) {
        let (isa, slots) = (self.target.isa, self.target.isa[opcode].operands);
        let lows = (0..slots.len()).filter(|&at| matches!(slots[at].kind, OperandKind::Register(class) if isa[class].high_halves.is_some()));
        for (low, high) in lows.zip((0..slots.len()).filter(|&at| slots[at].is_high_half)) {
            if let Argument::Plain(operand) = values[low]
                && let Some(reg) = operand.reg()
            {
                values[high] = Argument::Plain(asm::machine::Reg(reg.0 + 1).into());
            }
        }
    }

    /// Adds one instance, if it finds one, with random values that `adjust` may then change.
    fn add_some(&mut self, form: Form, adjust: impl Fn(&mut Self, &mut [Argument])) -> Option<()> {
        let (syntax, kinds, opcode) = spelling::shape(self.target.isa, form);
        for _ in 0..20_000 {
            let values = kinds.iter().map(|&kind| self.draw(kind, syntax.mnemonic));
            let mut values: Vec<Argument> = values.collect::<Option<_>>()?;
            if self.target.isa[opcode].has_fixed_registers && form == Form::Instruction(opcode) {
                self.make_lists_consecutive(&kinds, &mut values);
            }
            adjust(self, &mut values);
            if form == Form::Instruction(opcode) {
                self.complete_pairs(opcode, &mut values);
            }
            if self.add(form, &values).is_some() {
                return Some(());
            }
        }
        None
    }

    fn add_form(&mut self, form: Form) {
        let (isa, (_, kinds, opcode)) = (self.target.isa, spelling::shape(self.target.isa, form));
        for _ in 0..if kinds.is_empty() { 1 } else { INSTANCES } {
            self.add_some(form, |_, _| {});
        }
        if form != Form::Instruction(opcode) {
            // An alias may serve only for a register that the forms before it do not take.
            for (at, &kind) in kinds.iter().enumerate() {
                if let OperandKind::Register(class) = kind {
                    let last = Argument::Plain(isa[class].members.last().unwrap().0.into());
                    self.add_some(form, |_, values| values[at] = last);
                }
            }
        }
        for (at, &kind) in kinds.iter().enumerate() {
            let relocations = match kind {
                OperandKind::Immediate(id) => isa[id].relocations,
                OperandKind::Address(id) => isa[id].relocations,
                _ => &[],
            };
            // Each of those that the linker rewrites belongs on particular instructions.
            for &id in relocations.iter().filter(|&&id| !isa[id].is_frozen) {
                if self.hints.has_partner || !isa[id].names_partner {
                    self.add_some(form, |_, values| values[at] = Argument::Relocated(id));
                }
            }
        }
        if form != Form::Instruction(opcode) {
            return;
        }
        for short in isa[opcode].short_forms {
            // Each operand in turn is left free, which finds forms that are too narrow or missing.
            for free in (0..=kinds.len()).cycle().take(4 * INSTANCES) {
                self.add_some(form, |this, values| {
                    for (at, constraint) in short
                        .constraints
                        .iter()
                        .enumerate()
                        .filter(|each| each.0 != free)
                    {
                        values[at] = match *constraint {
                            Constraint::Any => values[at],
                            Constraint::Kind(kind) => this.draw(kind, "").unwrap_or(values[at]),
                            Constraint::Register(reg) => Argument::Plain(reg.into()),
                            Constraint::Number(number) => Argument::Plain(Operand::Imm(number)),
                            Constraint::SameAs(other) => values[usize::from(other)],
                        };
                    }
                });
            }
        }
    }
}
