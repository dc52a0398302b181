//! Any one use of a rule, as terms: the operands that its pattern matched, those of its replacement,
//! and the conditions under which the engine goes from the first to the second.

use super::effects::{Moment, whole_width};
use crate::bitvec::{Term, Terms};
use crate::model::*;
use crate::semantics::mask;

#[derive(Clone, Copy)]
pub(super) struct Binding {
    /// 64 bits.
    pub value: Term,
    pub is_number: bool,
    /// Set if a symbol stands in the place of the number.
    pub is_symbol: Term,
}

pub(super) struct Instance<'a> {
    isa: &'a Isa,
    rule: &'a Rule,
    pub terms: &'a mut Terms,
    /// Set if the rule applies.
    pub applies: Term,
    pub bindings: [Option<Binding>; MAX_OPERANDS],
    /// The variables behind its numbers.
    pub numbers: Vec<Term>,
    pub root: Moment,
    /// The moments of the inner instructions.
    pub earlier: Vec<(Opcode, Moment)>,
    /// The operands of the root and of the replacement, if that is an instruction.
    pub matched: Vec<Term>,
    pub made: Vec<Term>,
}

impl<'a> Instance<'a> {
    pub fn new(isa: &'a Isa, rule: &'a Rule, pattern: Pattern, terms: &'a mut Terms) -> Self {
        let mut instance = Instance {
            isa,
            rule,
            applies: terms.bit(true),
            terms,
            bindings: [None; MAX_OPERANDS],
            numbers: Vec::new(),
            root: Moment::default(),
            earlier: Vec::new(),
            matched: Vec::new(),
            made: Vec::new(),
        };
        (instance.matched, instance.root) = instance.operands(pattern);
        if let Some(&previous) = instance.matched.first() {
            instance.bind(0, previous, false);
        }
        if let Some(when) = &rule.when {
            let holds = instance.compute(when);
            instance.assume(holds);
        }
        if let Replacement::Instruction(template) = rule.result {
            let args = template.args.iter().zip(isa[template.opcode].operands);
            instance.made = args
                .map(|(&arg, slot)| instance.argument(arg, slot.kind))
                .collect();
            instance.assume_legal(template.opcode, &instance.made.clone());
        }
        instance
    }

    fn binding(&self, variable: u8) -> Binding {
        self.bindings[usize::from(variable)].expect("validation refuses unbound variables")
    }

    pub fn value(&self, variable: u8) -> Term {
        self.binding(variable).value
    }

    /// An expression over the rule's variables.
    pub fn compute(&mut self, expr: &Expr) -> Term {
        let values = self
            .bindings
            .map(|binding| binding.map_or(self.applies, |known| known.value));
        self.evaluate(expr, &values)
    }

    fn evaluate(&mut self, expr: &Expr, variables: &[Term]) -> Term {
        self.terms
            .expression(expr, &mut |terms, leaf, _| match leaf.kind {
                ExprKind::Operand(at) => variables[usize::from(at)],
                _ => terms.variable(leaf.width),
            })
    }

    fn assume(&mut self, bit: Term) {
        self.applies = self.terms.binary(Op::And, self.applies, bit);
    }

    fn bind(&mut self, variable: u8, value: Term, is_number: bool) {
        let is_symbol = self.terms.bit(false);
        let known = self.bindings[usize::from(variable)].get_or_insert(Binding {
            value,
            is_number,
            is_symbol,
        });
        let is_same = self.terms.binary(Op::Equal, known.value, value);
        self.assume(is_same);
    }

    fn operands(&mut self, pattern: Pattern) -> (Vec<Term>, Moment) {
        let mut moment = Moment::default();
        let slots = self.isa[pattern.opcode].operands.iter().zip(0..);
        let operands =
            slots.map(
                |(slot, at)| match pattern.inputs.iter().find(|input| input.0 == at) {
                    Some(&(_, input)) => self.input(input, slot.kind, &mut moment),
                    None => self.anything(slot.kind),
                },
            );
        let operands = Vec::from_iter(operands);
        self.assume_legal(pattern.opcode, &operands);
        (operands, moment)
    }

    fn assume_legal(&mut self, opcode: Opcode, operands: &[Term]) {
        if let Some(when) = &self.isa[opcode].when {
            let holds = self.evaluate(when, operands);
            self.assume(holds);
        }
    }

    fn input(&mut self, input: PatternInput, kind: OperandKind, moment: &mut Moment) -> Term {
        match input {
            PatternInput::Number(number) => self.terms.constant(64, number as u64),
            PatternInput::Register(reg) => moment.register(self.isa, self.terms, reg),
            PatternInput::Variable(variable) => {
                if self.bindings[usize::from(variable)].is_none() {
                    self.introduce(variable, kind);
                }
                let Binding {
                    value, is_symbol, ..
                } = self.binding(variable);
                self.assume_fits(kind, value, is_symbol);
                value
            }
            PatternInput::Constant(variable) => {
                let OperandKind::Register(class) = kind else {
                    unreachable!("validation allows `constant` only for a register");
                };
                let width = self.isa[class].width as u8;
                let number = self.terms.variable(width);
                self.numbers.push(number);
                let extended = self.terms.resize_signed(number, 64);
                self.bind(variable, extended, true);
                self.terms.resize(number, 64)
            }
            PatternInput::Produced(inner, name) => {
                let (operands, mut earlier) = self.operands(inner);
                let effects = earlier.run(self.isa, self.terms, inner.opcode, &operands);
                self.earlier.push((inner.opcode, earlier));
                let result = effects
                    .result
                    .expect("an inner instruction sets its output");
                name.inspect(|&name| self.bind(name, result, false));
                result
            }
        }
    }

    /// Binds a variable to anything that an operand can hold, symbols included if they can move.
    fn introduce(&mut self, variable: u8, kind: OperandKind) {
        let mut value = self.anything(kind);
        let mut is_symbol = self.terms.bit(false);
        if matches!(kind, OperandKind::Immediate(_)) {
            self.assume_fits(kind, value, is_symbol);
        }
        for relocation in self.movable_relocations(variable, kind) {
            let is_chosen = self.terms.variable(1);
            is_symbol = self.terms.binary(Op::Or, is_symbol, is_chosen);
            // A value that only the linker knows is any number that the operand can hold.
            if let Some(expr) = &self.isa[relocation].value {
                let symbol = self.terms.variable(self.isa.address_width);
                let relocated = self.evaluate(expr, &[symbol]);
                value = self.terms.select(is_chosen, relocated, value);
            }
        }
        let is_number = matches!(kind, OperandKind::Immediate(_) | OperandKind::Keyword(_));
        self.bindings[usize::from(variable)] = Some(Binding {
            value,
            is_number,
            is_symbol,
        });
    }

    /// Those of `kind` that the rule can pass on: it must not compute with the variable, and every
    /// operand that takes the variable must list them.
    fn movable_relocations(&self, variable: u8, kind: OperandKind) -> Vec<RelocationId> {
        let listed = |kind| match kind {
            OperandKind::Immediate(id) => self.isa[id].relocations,
            _ => &[],
        };
        let reads = |expr: &Expr| expr.any(&mut |leaf| leaf.kind == ExprKind::Operand(variable));
        let passes = |relocation: &RelocationId| match self.rule.result {
            Replacement::Instruction(Template { opcode, args }) => args
                .iter()
                .zip(self.isa[opcode].operands)
                .all(|(arg, slot)| match arg {
                    Argument::Computed(expr) => !reads(expr),
                    _ => {
                        *arg != Argument::Variable(variable)
                            || listed(slot.kind).contains(relocation)
                    }
                }),
            Replacement::Constant(expr) => !reads(&expr),
            Replacement::Copy(_) | Replacement::Nothing => true,
        };
        let is_tested = self.rule.when.as_ref().is_some_and(reads);
        listed(kind)
            .iter()
            .copied()
            .filter(|relocation| !is_tested && passes(relocation))
            .collect()
    }

    /// A new unknown. A number has no more bits than its range needs, so that random ones mostly fit.
    fn anything(&mut self, kind: OperandKind) -> Term {
        let (min, max, step) = match kind {
            OperandKind::Immediate(id) => (self.isa[id].min, self.isa[id].max, self.isa[id].step),
            OperandKind::Keyword(id) => {
                let values = self.isa[id].words.iter().map(|word| word.1);
                (
                    values.clone().min().unwrap_or(0),
                    values.max().unwrap_or(0),
                    1,
                )
            }
            OperandKind::Register(class) => {
                let widths = self.isa[class]
                    .set
                    .iter()
                    .map(|reg| whole_width(self.isa, reg));
                let value = self.terms.variable(widths.max().unwrap_or(64));
                return self.terms.resize(value, 64);
            }
            OperandKind::Address(_) | OperandKind::Text => {
                let value = self.terms.variable(self.isa.address_width);
                return self.terms.resize(value, 64);
            }
        };
        let magnitude = [min, max].map(|end| 64 - (end ^ (end >> 63)).leading_zeros() as u8);
        let number = self
            .terms
            .variable((magnitude[0].max(magnitude[1]) + u8::from(min < 0)).max(1));
        self.numbers.push(number);
        let value = match min < 0 {
            true => self.terms.resize_signed(number, 64),
            false => self.terms.resize(number, 64),
        };
        self.terms
            .binary_with(Op::And, value, mask(64) << step.trailing_zeros().min(63))
    }

    /// Assumes that an operand can hold `value`, unless that stands for a symbol.
    fn assume_fits(&mut self, kind: OperandKind, value: Term, is_symbol: Term) {
        let terms = &mut *self.terms;
        let mut tests = Vec::new();
        match kind {
            OperandKind::Immediate(id) => {
                let Immediate {
                    min,
                    max,
                    step,
                    when,
                    ..
                } = self.isa[id];
                let offset = terms.binary_with(Op::Sub, value, min as u64);
                tests.push(terms.binary_with(Op::LessOrEqualUnsigned, offset, max.abs_diff(min)));
                let rem = if step.count_ones() == 1 {
                    Op::RemUnsigned
                } else {
                    Op::RemSigned
                };
                let remainder = terms.binary_with(rem, value, step as u64);
                tests.push(terms.binary_with(Op::Equal, remainder, 0));
                tests.extend(when.map(|when| self.evaluate(&when, &[value])));
            }
            OperandKind::Keyword(id) => {
                let words = self.isa[id].words.iter();
                tests.push(words.fold(terms.bit(false), |any, word| {
                    let is_word = terms.binary_with(Op::Equal, value, word.1 as u64);
                    terms.binary(Op::Or, any, is_word)
                }));
            }
            _ => {}
        }
        for test in tests {
            let passes = self.terms.binary(Op::Or, test, is_symbol);
            self.assume(passes);
        }
    }

    fn argument(&mut self, argument: Argument, kind: OperandKind) -> Term {
        let (mut value, is_symbol) = match argument {
            Argument::Number(number) => return self.terms.constant(64, number as u64),
            Argument::Register(reg) => return self.root.register(self.isa, self.terms, reg),
            Argument::Text(_) | Argument::Following(..) | Argument::HighHalf => {
                return self.anything(kind);
            }
            Argument::Computed(expr) => (self.compute(&expr), self.terms.bit(false)),
            Argument::Variable(variable) => match self.binding(variable) {
                Binding {
                    value,
                    is_number: false,
                    ..
                } => return value,
                Binding {
                    value, is_symbol, ..
                } => (value, is_symbol),
            },
        };
        if let OperandKind::Immediate(id) = kind
            && let Some(width) = self.isa[id].wraps_at
        {
            let low = self.terms.resize(value, width);
            value = self.terms.resize_signed(low, 64);
        }
        self.assume_fits(kind, value, is_symbol);
        value
    }
}
