//! A branch's condition: what decides it, and how it compares two values. Also builds the branch for a comparison, whether
//! the instruction set compares in the branch or through flags.
//!
//! Two values can stand to each other in five ways: equal, or less or greater both as signed and as
//! unsigned numbers. A condition is a comparison if those five decide it, whatever else it tests.

use crate::analysis::known_bits::KnownBits;
use crate::{Block, BlockId, Function, Inst, Operand, Operands, Var, idiom};
use tdopt_asm::machine::{
    Expr, ExprKind, Flow, Op, Opcode, OperandKind, Place, RegSet, Statement, Target, mask,
    sign_extend,
};

/// A pair of bytes for each of the five ways.
const WAYS: [(u64, u64); 5] = [(1, 1), (1, 2), (0xff, 1), (1, 0xff), (2, 1)];
const MOST_TESTS: usize = 6;

/// A bit for each of the five ways in which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation(u8);

impl Relation {
    pub const DIFFERENT: Relation = Relation(0b11110);

    /// That of a comparing operator.
    pub fn of(op: Op) -> Relation {
        let each = WAYS
            .iter()
            .rev()
            .map(|&(left, right)| op.eval(1, 8, [left, right, 0]));
        Relation(each.fold(0, |bits, holds| bits << 1 | holds as u8))
    }

    pub fn implies(self, other: Relation) -> bool {
        self.0 & !other.0 == 0
    }

    pub fn less(is_signed: bool) -> Relation {
        Relation(if is_signed { 0b00110 } else { 0b01010 })
    }

    #[must_use]
    pub fn or_equal(self) -> Relation {
        Relation(self.0 | 1)
    }

    #[must_use]
    pub fn negated(self) -> Relation {
        Relation(!self.0 & 0b11111)
    }

    /// With its sides exchanged.
    #[must_use]
    pub fn mirrored(self) -> Relation {
        Relation((self.0 & 1) | (self.0 >> 1).reverse_bits() >> 3)
    }

    /// Whether the low `width` bits of two numbers stand so.
    pub fn holds(self, left: u64, right: u64, width: u8) -> bool {
        let order = |(left, right): (u64, u64), width: u8| {
            (
                (left & mask(width)).cmp(&(right & mask(width))),
                sign_extend(left, width).cmp(&sign_extend(right, width)),
            )
        };
        let mut ways = WAYS.iter().enumerate();
        ways.any(|(way, &pair)| {
            self.0 >> way & 1 != 0 && order(pair, 8) == order((left, right), width)
        })
    }

    pub fn allows_equal(self) -> bool {
        self.0 & 1 != 0
    }

    /// If it is "less" or "less or equal": whether it is signed.
    pub fn as_less(self) -> Option<bool> {
        [true, false]
            .into_iter()
            .find(|&is_signed| Relation::less(is_signed).or_equal() == self.or_equal())
    }
}

#[derive(Clone, Copy)]
pub struct Comparison<'f> {
    /// The instruction whose operands the sides name: the branch, or what sets its flags.
    pub inst: &'f Inst,
    pub left: Expr,
    pub right: Expr,

    pub relation: Relation,
}

impl<'f> Comparison<'f> {
    /// The same with its sides exchanged too.
    pub fn both_ways(self) -> [Comparison<'f>; 2] {
        let (left, right, relation) = (self.right, self.left, self.relation.mirrored());
        [
            self,
            Comparison {
                left,
                right,
                relation,
                ..self
            },
        ]
    }

    /// The register whose low bits are a side.
    pub fn register(&self, side: &Expr) -> Option<Var> {
        self.inst.operands[slot_of(side)?].used()
    }
}

/// The conditional branch at the end of a block, if it does nothing else and may be changed.
#[derive(Clone, Copy)]
pub struct Branch<'f> {
    pub inst: &'f Inst,
    /// The instruction whose inputs alone decide it: itself, or what sets its flags.
    pub decider: &'f Inst,
    pub taken: BlockId,
    pub next: BlockId,
}

/// The condition of an instruction that only branches.
pub fn condition(target: &Target, opcode: Opcode) -> Option<&'static Expr> {
    match target.isa[opcode].statements {
        [Statement::Branch { condition, .. }] if target.isa[opcode].has_semantics => {
            Some(condition)
        }
        _ => None,
    }
}

impl<'f> Branch<'f> {
    pub fn of(target: &Target, block: &'f Block) -> Option<Branch<'f>> {
        let inst = block.branch(target).filter(|inst| !inst.is_fixed())?;
        let (info, taken, next) = (target.info(inst.opcode), inst.destination()?, block.next?);
        let (flags, mut decider) = (info.implicit_uses, inst);
        if !flags.is_empty() {
            decider = block
                .insts
                .iter()
                .rfind(|inst| inst.writes(target).intersects(flags))?;
            let set = target.info(decider.opcode);
            let is_alone = (flags - set.implicit_defs).is_empty() && set.implicit_uses.is_empty();
            (is_alone && info.use_slots == 0 && set.is_pure && !decider.is_fixed()).then_some(())?;
        }
        let writes_nothing = info.def_slots == 0 && info.implicit_defs.is_empty();
        let is_plain =
            condition(target, inst.opcode).is_some() && writes_nothing && !info.accesses_memory();
        (is_plain && taken != next).then_some(Branch {
            inst,
            decider,
            taken,
            next,
        })
    }

    /// What sets its flags, if it reads any.
    pub fn setter(&self) -> Option<&'f Inst> {
        Some(self.decider).filter(|&decider| !std::ptr::eq(decider, self.inst))
    }

    pub fn way(&self, is_taken: bool) -> BlockId {
        if is_taken { self.taken } else { self.next }
    }

    /// Whether it is taken, if what is known of its inputs says.
    pub fn is_taken(
        &self,
        target: &Target,
        known: &impl Fn(Var) -> Option<KnownBits>,
    ) -> Option<bool> {
        let with_flags = |var: Var| match self.setter() {
            Some(setter) => {
                let value = target
                    .info(setter.opcode)
                    .value_of(RegSet::of(var.physical()?))?;
                Some(KnownBits::evaluate(target, setter, value, known))
            }
            None => known(var),
        };
        let holds = KnownBits::evaluate(
            target,
            self.inst,
            condition(target, self.inst.opcode)?,
            &with_flags,
        );
        Some(holds.value()? != 0)
    }

    /// How two values stand when it goes to `to`.
    pub fn comparison(&self, target: &Target, to: BlockId) -> Option<Comparison<'f>> {
        let setter = self.setter().map(|setter| setter.opcode);
        let (left, right, relation) = match (setter, condition(target, self.inst.opcode)?.kind) {
            (None, ExprKind::Apply(op, &[left, right])) if op.is_comparison() => {
                (left, right, Relation::of(op))
            }
            _ => Condition::new(target, self.inst.opcode, setter)?.comparison()?,
        };
        let relation = if to == self.taken {
            relation
        } else {
            relation.negated()
        };
        Some(Comparison {
            inst: self.decider,
            left,
            right,
            relation,
        })
    }
}

fn slot_of(side: &Expr) -> Option<usize> {
    match side.kind {
        ExprKind::Operand(slot) => Some(slot.into()),
        ExprKind::Apply(Op::Truncate, [inner]) => slot_of(inner),
        _ => None,
    }
}

/// A branch's condition, as a function of the comparisons of operands inside it.
struct Condition {
    root: Expr,
    setter: &'static [Statement],
    tests: Vec<Expr>,
}

impl Condition {
    fn new(target: &Target, branch: Opcode, setter: Option<Opcode>) -> Option<Condition> {
        let root = *self::condition(target, branch)?;
        let mut condition = Condition {
            root,
            setter: setter.map_or(&[], |setter| target.isa[setter].statements),
            tests: Vec::new(),
        };
        condition.collect(&root, true)?;
        (condition.tests.len() <= MOST_TESTS).then_some(condition)
    }

    fn flags(&self, read: &Expr) -> Option<&'static Expr> {
        self.setter.iter().find_map(|statement| match statement {
            Statement::Set {
                place: Place::Register(reg),
                value,
            } if read.kind == ExprKind::Register(*reg) => Some(value),
            _ => None,
        })
    }

    fn collect(&mut self, value: &Expr, may_read_flags: bool) -> Option<()> {
        let reads_flags = || value.any(&mut |part| matches!(part.kind, ExprKind::Register(_)));
        match value.kind {
            ExprKind::Const(_) => Some(()),
            ExprKind::Register(_) if may_read_flags => self.collect(self.flags(value)?, false),
            ExprKind::Apply(op, _) if op.is_comparison() && !reads_flags() => {
                if !self.tests.contains(value) {
                    self.tests.push(*value);
                }
                Some(())
            }
            ExprKind::Apply(_, parts) => parts
                .iter()
                .try_for_each(|part| self.collect(part, may_read_flags)),
            _ => None,
        }
    }

    /// `outcomes` has a bit for each test.
    fn evaluate(&self, value: &Expr, outcomes: u64) -> u64 {
        if let Some(place) = self.tests.iter().position(|test| test == value) {
            return outcomes >> place & 1;
        }
        match value.kind {
            ExprKind::Const(number) => number,
            ExprKind::Apply(op, parts) => {
                let part = |place: usize| {
                    parts
                        .get(place)
                        .map_or(0, |part| self.evaluate(part, outcomes))
                };
                op.eval(value.width, parts[0].width, [part(0), part(1), part(2)])
            }
            _ => self
                .flags(value)
                .map_or(0, |set| self.evaluate(set, outcomes) & mask(value.width)),
        }
    }

    fn comparison(&self) -> Option<(Expr, Expr, Relation)> {
        let table: Vec<u64> = (0..1 << self.tests.len())
            .map(|outcomes| self.evaluate(&self.root, outcomes))
            .collect();
        self.tests.iter().find_map(|test| {
            let &[left, right] = test.children() else {
                return None;
            };
            let mut relation = 0;
            for (way, &(a, b)) in WAYS.iter().enumerate() {
                let (mut decided, mut outcomes) = (0, 0);
                for (place, test) in self.tests.iter().enumerate() {
                    let (op, pair) = match test.kind {
                        ExprKind::Apply(op, sides) if sides == [left, right] => (op, [a, b, 0]),
                        ExprKind::Apply(op, sides) if sides == [right, left] => (op, [b, a, 0]),
                        _ => continue,
                    };
                    decided |= 1 << place;
                    outcomes |= (op.eval(1, 8, pair) as usize) << place;
                }
                let mut alike = (0..table.len()).filter(|other| other & decided == outcomes);
                alike
                    .all(|other| table[other] == table[outcomes])
                    .then_some(())?;
                relation |= (table[outcomes] as u8) << way;
            }
            Some((left, right, Relation(relation)))
        })
    }
}

/// Instructions that end in a branch, taken if the low bits of two registers stand in `relation`.
/// They may write flags. The caller sets the destination.
pub fn build(
    target: &Target,
    function: &mut Function,
    relation: Relation,
    width: u8,
    [left, right]: [Var; 2],
) -> Option<Vec<Inst>> {
    let available = || {
        target
            .opcodes()
            .filter(|&opcode| function.has(target, opcode))
    };
    let takes_two = |opcode: Opcode| {
        let info = target.info(opcode);
        let integers = target.integers;
        let mut slots = info.record.operands.iter().enumerate();
        info.use_slots.count_ones() == 2
            && info.use_slots & info.def_slots == 0
            && !info.record.has_fixed_registers
            && slots.all(|(slot, each)| {
                matches!(each.kind, OperandKind::Address(_))
                    || target.allowed(opcode, slot).intersects(integers)
            })
    };
    let sets_flags = |&opcode: &Opcode| {
        let info = target.info(opcode);
        let is_plain = |part: &Expr| part.width == width && slot_of(part).is_some();
        let mut compares = |part: &Expr| matches!(part.kind, ExprKind::Apply(op, sides) if op.is_comparison() && sides.iter().all(is_plain));
        let mut values = info
            .record
            .statements
            .iter()
            .flat_map(Statement::expressions);
        info.is_pure
            && !info.implicit_defs.is_empty()
            && info.implicit_uses.is_empty()
            && takes_two(opcode)
            && values.any(|value| value.any(&mut compares))
    };
    let setters: Vec<Option<Opcode>> = available().filter(sets_flags).map(Some).collect();
    let mut branches = available().filter(|&opcode| target.info(opcode).flow == Flow::Branch);
    let (opcode, setter, left_slot) = branches.find_map(|opcode| {
        let is_direct = target.info(opcode).implicit_uses.is_empty();
        let setters = if is_direct { &[None][..] } else { &setters };
        (if is_direct {
            takes_two(opcode)
        } else {
            target.isa[opcode].operands.len() == 1
        })
        .then_some(())?;
        setters.iter().find_map(|&setter| {
            let (first, second, found) = Condition::new(target, opcode, setter)?.comparison()?;
            let slots = [
                (found, slot_of(&first)?),
                (found.mirrored(), slot_of(&second)?),
            ];
            let (_, slot) = slots
                .into_iter()
                .find(|each| each.0 == relation && first.width == width)?;
            Some((opcode, setter, slot))
        })
    })?;
    drop(branches);
    let mut fill = |opcode: Opcode| {
        let slots = target.isa[opcode].operands.iter().enumerate();
        let operands: Operands = slots
            .map(|(slot, each)| match each.kind {
                OperandKind::Address(_) => Operand::Block(BlockId(0)),
                _ if each.write.is_some() => {
                    let discarded = (target.allowed(opcode, slot) - target.variable_registers)
                        .iter()
                        .next();
                    discarded.map_or_else(
                        || idiom::new_integer(target, function).into(),
                        Operand::from,
                    )
                }
                _ => if slot == left_slot { left } else { right }.into(),
            })
            .collect();
        Inst::new(opcode, operands)
    };
    Some(setter.into_iter().chain([opcode]).map(&mut fill).collect())
}
