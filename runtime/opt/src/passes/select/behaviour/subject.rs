//! An instruction as something to compare code with, or the reason why it cannot be.

use super::formula::{Access, Formula, Kind, StepId};
use super::samples::{any_of, random};
use std::ops::RangeInclusive;
use tdopt_asm::machine::{
    Expr, ExprKind, Flow, Immediate, Op, Opcode, OperandKind, Place, Reg, Statement, Target, mask,
};

/// The most registers that a subject may read, words of hidden state included.
pub const MOST_INPUTS: usize = 5;
/// The most operands, likewise.
pub const MOST_ROLES: usize = 12;
/// An immediate with no more values is tried with each.
pub const FEW_NUMBERS: u64 = 64;
const MOST_OUTPUTS: usize = 3;
/// How often an input is changed, to see whether an output depends on it.
const PROBES: u64 = 64;

#[derive(Clone, Debug)]
pub enum Numbers {
    Few(Vec<i64>),
    Many(&'static Immediate),
    /// Those of an instruction that has no record yet.
    Between(RangeInclusive<i64>),
}

/// A part of a hidden register that is as wide as an ordinary one. The lowest is number 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Word(pub Reg, pub u8);

#[derive(Clone, Debug)]
pub enum Role {
    /// A register that is only written.
    Result,
    Register {
        is_tied: bool,
        /// The register that always holds zero, if it may name one.
        zero: Option<Reg>,
    },
    Number(Numbers),
    Word(Word),
}

#[derive(Clone, Debug)]
pub struct Output {
    /// The role that it is written to; `None` for a store.
    pub role: Option<usize>,
    /// Its inputs are the roles.
    pub formula: Formula,
    /// A bit for each role that was seen to matter.
    pub reads: u16,
    /// The most steps that code may take, and still be compared with it.
    pub longest: usize,
    /// It does little to each of several lanes. Such instructions come by the hundred, and scalar code
    /// seldom gains from one, so they get fewer trials.
    pub is_packed: bool,
}

#[derive(Clone, Debug)]
pub struct Subject {
    /// The record's operands, and then the words of its hidden registers.
    pub roles: Vec<Role>,
    pub outputs: Vec<Output>,
    /// Over the operands that are numbers.
    pub when: Option<Expr>,
    pub price: f64,
    pub varies_in_time: bool,
}

impl Numbers {
    pub fn of(kind: &'static Immediate) -> Numbers {
        let step = kind.step.max(1);
        if kind.max.abs_diff(kind.min) / step as u64 >= FEW_NUMBERS {
            return Numbers::Many(kind);
        }
        let multiples = (kind.min / step..=kind.max / step).map(|count| count * step);
        Numbers::Few(multiples.filter_map(|number| kind.fit(number)).collect())
    }

    pub fn between(range: RangeInclusive<i64>) -> Numbers {
        match range.end().abs_diff(*range.start()) < FEW_NUMBERS {
            true => Numbers::Few(range.collect()),
            false => Numbers::Between(range),
        }
    }

    pub fn fit(&self, number: i64) -> Option<i64> {
        match self {
            Numbers::Few(all) => all.contains(&number).then_some(number),
            Numbers::Many(kind) => kind.fit(number),
            Numbers::Between(range) => range.contains(&number).then_some(number),
        }
    }

    fn any(&self, seed: u64) -> u64 {
        match self {
            Numbers::Few(all) => all.get(seed as usize % all.len().max(1)).map_or(0, |&n| n) as u64,
            Numbers::Many(kind) => any_of(&(kind.min..=kind.max), seed),
            Numbers::Between(range) => any_of(range, seed),
        }
    }
}

impl Output {
    pub fn new(role: Option<usize>, formula: &Formula, roles: &[Role]) -> Output {
        let formula = formula.compacted();
        // Code takes many steps for what these say in one.
        let weight = |kind: Kind| match kind {
            Kind::Apply(op, _) if (Op::LeadingZeros..=Op::ReverseBits).contains(&op) => 24,
            Kind::Apply(Op::MinSigned | Op::MaxSigned | Op::MinUnsigned | Op::MaxUnsigned, _) => 4,
            Kind::Apply(Op::Mul | Op::RotateRight | Op::Select, _) => 3,
            _ => 1,
        };
        let size: usize = formula.steps.iter().map(|step| weight(step.kind)).sum();
        Output {
            role,
            reads: roles_that_matter(&formula, roles),
            longest: 4 * size + 12,
            is_packed: formula.is_plainly_packed(formula[formula.result].width),
            formula,
        }
    }

    /// The registers and words that it reads.
    pub fn inputs<'s>(&self, roles: &'s [Role]) -> impl Iterator<Item = usize> + use<'s> {
        let reads = self.reads;
        let is_input = |role: &Role| matches!(role, Role::Register { .. } | Role::Word(_));
        (0..roles.len()).filter(move |&at| reads >> at & 1 != 0 && is_input(&roles[at]))
    }
}

/// Every operand that a formula names, but only those words of hidden state that change its outcome:
/// the low word of a wide sum is spelt with the high one. A proof takes the others to be anything.
fn roles_that_matter(formula: &Formula, roles: &[Role]) -> u16 {
    let mut values = Vec::new();
    let mut changes = |role: usize, seed: u64| {
        let input = |(at, each): (u64, &Role)| match each {
            Role::Number(numbers) => numbers.any(random(seed, at)),
            _ => (random(seed, at) as i64 >> (seed % 4 * 18)) as u64,
        };
        let mut inputs = Vec::from_iter((0..).zip(roles).map(input));
        let first = formula.eval(&inputs, seed, &mut values);
        inputs[role] = random(!seed, 0);
        first != formula.eval(&inputs, seed, &mut values)
    };
    let named = formula.steps.iter().filter_map(|step| match step.kind {
        Kind::Input(role) => Some(role as usize),
        _ => None,
    });
    named
        .filter(|&role| {
            !matches!(roles[role], Role::Word(_)) || (0..PROBES).any(|seed| changes(role, seed))
        })
        .fold(0, |bits, role| bits | 1 << role)
}

/// What keeps any pass from bringing an instruction in.
pub fn obstacle(target: &Target, opcode: Opcode) -> Option<&'static str> {
    let (info, record) = (target.info(opcode), &target.isa[opcode]);
    let is_foreign = |slot: usize| {
        let allowed = target.allowed(opcode, slot);
        !allowed.is_empty() && !allowed.intersects(target.integers)
    };
    let has_text = (record.operands.iter()).any(|slot| slot.kind == OperandKind::Text);
    let reasons = [
        (
            info.compound.is_some(),
            "it stands for several instructions",
        ),
        (!record.has_semantics, "it has no `Semantics`"),
        (
            record.count != 1 || !record.has_exact_size,
            "it is a pseudo-instruction",
        ),
        (
            record.has_side_effects || record.is_opaque || record.stops,
            "it has side effects",
        ),
        (record.is_frozen, "it is frozen"),
        (record.statements.is_empty(), "it does nothing"),
        (
            matches!(info.flow, Flow::Jump | Flow::Call),
            "it jumps or calls",
        ),
        (record.has_fixed_registers, "its registers are fixed"),
        (
            record.scratch_operands != 0 || !record.scratch_registers.is_empty(),
            "it has `Scratch` results",
        ),
        (
            (0..record.operands.len()).any(is_foreign),
            "it has a register that is not an integer one",
        ),
        (has_text, "it has an operand of text"),
        (info.reads_pc, "it reads its own address"),
    ];
    reasons.into_iter().find(|each| each.0).map(|each| each.1)
}

impl Subject {
    pub fn of(target: &Target, opcode: Opcode, price: f64) -> Result<Subject, &'static str> {
        obstacle(target, opcode).map_or(Ok(()), Err)?;
        let (info, record) = (target.info(opcode), &target.isa[opcode]);
        if info.flow == Flow::Branch {
            return Err("it branches");
        } else if record.accesses.len() > 1 {
            return Err("it has more than one access");
        }
        let roles = roles(target, opcode)?;
        let mut outputs = Vec::new();
        for statement in record.statements {
            let formulas = formulas(target, &roles, statement);
            let formulas = formulas.ok_or("its semantics are too long, or read an address")?;
            let each = formulas.iter();
            outputs.extend(each.map(|(role, formula)| Output::new(*role, formula, &roles)));
        }
        let subject = Subject {
            roles,
            outputs,
            when: record.when,
            price,
            varies_in_time: target.timing(record.write).depends_on_data,
        };
        let accesses = subject
            .outputs
            .iter()
            .filter_map(|each| each.formula.access);
        match () {
            () if info.stores && subject.outputs.len() > 1 => {
                Err("it stores, and has a result too")
            }
            () if subject.outputs.len() > MOST_OUTPUTS => Err("it has more than three results"),
            () if subject.inputs() > MOST_INPUTS => Err("it reads more than five registers"),
            () if accesses.count() > 1 && !subject.has_state() => {
                Err("several of its results come from memory")
            }
            () => Ok(subject),
        }
    }

    /// The most registers and words that one of its outputs reads.
    pub fn inputs(&self) -> usize {
        let each = self.outputs.iter();
        let counts = each.map(|output| output.inputs(&self.roles).count());
        counts.max().unwrap_or(0)
    }

    /// Whether each operand that it takes goes into some output.
    pub fn reads_all(&self) -> bool {
        let read = self.outputs.iter().fold(0, |all, each| all | each.reads);
        let mut roles = self.roles.iter().enumerate();
        roles.all(|(at, role)| read >> at & 1 != 0 || matches!(role, Role::Result | Role::Word(_)))
    }

    pub fn has_state(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Word(_)))
    }

    pub fn word(&self, role: usize) -> Option<Word> {
        match self.roles[role] {
            Role::Word(word) => Some(word),
            _ => None,
        }
    }

    /// Whether it stores something that it computes, and not just the low bits of a register.
    pub fn stores_result(&self) -> bool {
        let computes = |Output { formula, .. }: &Output| {
            let mut id = formula.result;
            while let Kind::Apply(Op::Truncate, [from, ..]) = formula[id].kind {
                id = from;
            }
            matches!(formula[id].kind, Kind::Apply(..))
        };
        self.accesses(true) && self.outputs.iter().any(computes)
    }

    pub fn accesses(&self, is_store: bool) -> bool {
        let mut each = self.outputs.iter().filter_map(|each| each.formula.access);
        each.any(|access| access.is_store == is_store)
    }
}

impl Word {
    pub fn all(target: &Target, reg: Reg) -> impl Iterator<Item = Word> + use<> {
        let count = (target.isa[reg].width).div_ceil(target.isa.address_width.into());
        (0..count as u8).map(move |number| Word(reg, number))
    }

    /// The bits of it that its register has.
    pub fn bits(self, target: &Target) -> u64 {
        let whole = target.isa.address_width;
        mask((target.isa[self.0].width as u8 - self.1 * whole).min(whole))
    }
}

fn roles(target: &Target, opcode: Opcode) -> Result<Vec<Role>, &'static str> {
    let (isa, info) = (target.isa, target.info(opcode));
    let role = |(slot, operand): (usize, &tdopt_asm::machine::OperandSlot)| match operand.kind {
        OperandKind::Register(_) if operand.read.is_none() => Ok(Role::Result),
        OperandKind::Register(_) => {
            let mut fixed = (target.allowed(opcode, slot) - target.variable_registers).iter();
            let is_tied = operand.write.is_some();
            let zero = fixed.find(|&reg| isa[reg].constant == Some(0) && !is_tied);
            Ok(Role::Register { is_tied, zero })
        }
        OperandKind::Immediate(id) => Ok(Role::Number(Numbers::of(&isa[id]))),
        OperandKind::Keyword(id) => Ok(Role::Number(Numbers::Few(
            isa[id].words.iter().map(|word| word.1).collect(),
        ))),
        OperandKind::Address(_) | OperandKind::Text => Err("it names a symbol"),
    };
    let operands = info.record.operands.iter().enumerate();
    let mut roles: Vec<Role> = operands.map(role).collect::<Result<_, _>>()?;
    for reg in ((info.implicit_uses | info.implicit_defs) & target.variable_registers).iter() {
        if target.banked.contains(reg) || reg == target.stack_pointer() {
            return Err("it needs a particular register");
        } else if !(u16::from(isa.address_width)..=64).contains(&isa[reg].width) {
            return Err("it uses flags, or hidden state that is no integer");
        }
        roles.extend(Word::all(target, reg).map(Role::Word));
    }
    match roles.len() <= MOST_ROLES {
        true => Ok(roles),
        false => Err("it has too much hidden state"),
    }
}

/// What a statement writes, a register's worth at a time.
fn formulas(
    target: &Target,
    roles: &[Role],
    statement: &Statement,
) -> Option<Vec<(Option<usize>, Formula)>> {
    let whole = target.isa.address_width;
    let words_of = |reg: Reg| {
        let each = roles.iter().enumerate();
        each.filter_map(move |(role, each)| match *each {
            Role::Word(Word(own, number)) if own == reg => Some((role, number * whole)),
            _ => None,
        })
    };
    let mut leaf = |formula: &mut Formula, expr: &Expr| match expr.kind {
        ExprKind::Operand(slot) => Some(formula.push(expr.width, Kind::Input(slot.into()))),
        ExprKind::Register(reg) => {
            let mut all = None::<StepId>;
            for (role, shift) in words_of(reg).filter(|each| each.1 < expr.width) {
                let word = formula.push(whole, Kind::Input(role as u32));
                let mut part = formula.resize(word, expr.width);
                if let Some(low) = all {
                    part = formula.with_number(Op::ShiftLeft, part, shift.into());
                    part = formula.apply(Op::Or, expr.width, &[part, low]);
                }
                all = Some(part);
            }
            all
        }
        _ => None,
    };
    let mut formula = Formula::default();
    match *statement {
        Statement::Set { place, value } => {
            let places = match place {
                Place::Operand(slot) => vec![(usize::from(slot), 0)],
                Place::Register(reg) => words_of(reg).collect(),
            };
            let value = formula.expand(&value, &mut leaf)?;
            let word = |(role, shift): (usize, u8)| {
                let mut own = formula.clone();
                let lowered = match shift {
                    0 => value,
                    _ => {
                        let wide = own.resize(value, 64);
                        own.with_number(Op::ShiftRight, wide, shift.into())
                    }
                };
                own.result = own.resize(lowered, whole);
                (Some(role), own)
            };
            Some(places.into_iter().map(word).collect())
        }
        Statement::Store { address, value } => {
            formula.access = Some(Access {
                address: formula.expand(&address, &mut leaf)?,
                bytes: value.width / 8,
                is_store: true,
            });
            formula.result = formula.expand(&value, &mut leaf)?;
            Some(vec![(None, formula)])
        }
        _ => None,
    }
}
