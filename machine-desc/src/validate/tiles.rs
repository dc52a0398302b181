//! Derives the tables of instruction selection from the semantics of the instructions.
//!
//! An instruction gives a pattern for each order of its commutative operators, and for each choice
//! of shifts and addends that its operands could make zero.

use super::lower;
use crate::model::*;

/// The most patterns that one expression gives. Those beyond are further from how it was written.
const MOST_PATTERNS: usize = 48;

/// An expression that reads registers more often gets no pattern: other code would hardly spell it out
/// in the same way, and its patterns would fill the tables.
const MOST_REGISTER_READS: usize = 4;

#[derive(Clone, Default)]
struct Shape {
    tests: Vec<MatchTest>,
    leaves: Vec<Expr>,
    zeros: Vec<Expr>,
}

#[derive(Default)]
struct Branching {
    edges: Vec<(MatchTest, u32)>,
    ends: Vec<(Opcode, Shape)>,
    requires: Features,
}

pub(super) fn tables(isa: &Isa) -> (&'static [MatchState], &'static [Tile]) {
    let mut tree = vec![Branching::default()];
    for (opcode, record) in (0..).map(Opcode).zip(isa.instructions) {
        for shape in shapes(isa, record).unwrap_or_default() {
            let step = |state, &test| follow(&mut tree, state, test, record.requires);
            let end = shape.tests.iter().fold(0, step);
            tree[end].ends.push((opcode, shape));
        }
    }
    let mut tiles = Vec::new();
    let states = Vec::from_iter(tree.into_iter().map(|state| {
        let first = tiles.len() as u32;
        let is_needless = |end| state.ends.iter().any(|other| supersedes(isa, other, end));
        let needed = state.ends.iter().filter(|end| !is_needless(end));
        tiles.extend(needed.map(|(opcode, shape)| Tile {
            opcode: *opcode,
            leaves: shape.leaves.clone().leak(),
            zeros: shape.zeros.clone().leak(),
        }));
        MatchState {
            edges: state.edges.leak(),
            tiles: Vec::from_iter(first..tiles.len() as u32).leak(),
            requires: state.requires,
        }
    }));
    (states.leak(), tiles.leak())
}

fn follow(tree: &mut Vec<Branching>, state: usize, test: MatchTest, requires: Features) -> usize {
    if let Some(&(_, next)) = tree[state].edges.iter().find(|edge| edge.0 == test) {
        tree[next as usize].requires.0 &= requires.0;
        return next as usize;
    }
    let next = tree.len();
    tree[state].edges.push((test, next as u32));
    tree.push(Branching {
        requires,
        ..Branching::default()
    });
    next
}

/// Whether, of two ways to cover one pattern, the second wastes an operand for no reason.
fn supersedes(isa: &Isa, first: &(Opcode, Shape), second: &(Opcode, Shape)) -> bool {
    let wastes_register = |(opcode, shape): &(Opcode, Shape)| {
        let mut zeros = shape.zeros.iter();
        zeros.any(|zero| class_of(&isa[*opcode], zero).is_some())
    };
    let is_plainer = (!second.1.zeros.is_empty() && is_general(isa, first.0, &first.1))
        || (wastes_register(second) && !wastes_register(first));
    is_plainer && isa[second.0].requires.includes(isa[first.0].requires)
}

fn class_of(record: &Instruction, expr: &Expr) -> Option<ClassId> {
    let ExprKind::Operand(index) = expr.kind else {
        return None;
    };
    match record.operands[usize::from(index)].kind {
        OperandKind::Register(class) => Some(class),
        _ => None,
    }
}

fn register_reads(record: &Instruction, expr: &Expr) -> usize {
    let below = expr.children().iter();
    below.fold(class_of(record, expr).is_some().into(), |sum, child| {
        sum + register_reads(record, child)
    })
}

/// Whether the instruction takes every expression of this shape, as each leaf is a register of its own.
fn is_general(isa: &Isa, opcode: Opcode, shape: &Shape) -> bool {
    let operands = isa[opcode].operands;
    let inputs = operands.iter().filter(|slot| slot.read.is_some());
    let is_register = |slot: &OperandSlot| matches!(slot.kind, OperandKind::Register(_));
    operands.iter().all(is_register) && inputs.count() == shape.leaves.len()
}

/// `None` unless it is one real instruction that does one thing with integer registers.
fn shapes(isa: &Isa, record: &Instruction) -> Option<Vec<Shape>> {
    let bank = isa.banks.iter().find(|bank| bank.add_immediate.is_some())?;
    let integers = &isa[bank.class];
    let is_special = record.has_side_effects
        || record.is_opaque
        || record.is_frozen
        || record.stops
        || record.has_fixed_registers
        || record.scratch_operands != 0
        || !record.implicit_defs.is_empty();
    let takes_integers = record.operands.iter().all(|slot| match slot.kind {
        OperandKind::Register(class) => isa[class].set.intersects(integers.set),
        kind => kind != OperandKind::Text,
    });
    // Conditional forms would double the tables, and the simple ones are those that pay.
    let is_rare = record.varies.is_some() && record.operands.len() > 4;
    let is_real =
        record.count == 1 && record.has_exact_size && !is_rare && !record.needs_aligned_base;
    let is_fit = is_real && record.has_semantics && record.accesses.len() <= 1 && takes_integers;
    if !is_fit || is_special || integers.width != u16::from(isa.address_width) {
        return None;
    }
    let outputs = record.operands.iter().filter(|slot| slot.write.is_some());
    let (start, parts) = match (record.statements, outputs.count()) {
        (&[Statement::Set { value, .. }], 1) => {
            let whole = lower::extend(Op::ZeroExtend, value, isa.address_width);
            (MatchTest::Result, vec![whole])
        }
        (&[Statement::Store { address, value }], 0) => (MatchTest::Store, vec![address, value]),
        (&[Statement::Branch { condition, target }], 0) => {
            matches!(target.kind, ExprKind::Operand(_)).then_some(())?;
            (MatchTest::Branch, vec![condition])
        }
        _ => return None,
    };
    let reads = parts.iter().map(|part| register_reads(record, part));
    (reads.sum::<usize>() <= MOST_REGISTER_READS).then_some(())?;
    let mut all = Reader { isa, record }.sequence(start, &parts)?;
    // Copies and constants have their own descriptions.
    all.retain(|shape| start != MatchTest::Result || shape.tests.len() > 2);
    Some(all)
}

struct Reader<'a> {
    isa: &'a Isa,
    record: &'a Instruction,
}

impl Reader<'_> {
    fn kind(&self, expr: &Expr) -> Option<OperandKind> {
        match expr.kind {
            ExprKind::Operand(index) => Some(self.record.operands[usize::from(index)].kind),
            _ => None,
        }
    }

    /// Whether it depends on nothing but immediates and, if `or_flags`, a register of flags.
    fn is_number(&self, expr: &Expr, or_flags: bool) -> bool {
        !expr.any(&mut |part| match part.kind {
            ExprKind::Const(_) | ExprKind::Apply(..) => false,
            ExprKind::Register(reg) => !or_flags || self.isa[reg].width > MAX_FLAGS,
            _ => !matches!(
                self.kind(part),
                Some(OperandKind::Immediate(_) | OperandKind::Keyword(_))
            ),
        })
    }

    fn patterns(&self, expr: Expr) -> Option<Vec<Shape>> {
        let leaf = |test| {
            Some(vec![Shape {
                tests: vec![test],
                leaves: vec![expr],
                zeros: Vec::new(),
            }])
        };
        match expr.kind {
            ExprKind::Const(value) => self.sequence(MatchTest::Constant(value, expr.width), &[]),
            _ if self.is_number(&expr, false) => leaf(MatchTest::Number(expr.width)),
            _ if expr.width == 1 && self.is_number(&expr, true) => leaf(MatchTest::Flags),
            ExprKind::Load(address) => self.sequence(MatchTest::Load(expr.width), address),
            // A masked register, as the amount of a shift is, may stand for a constant.
            ExprKind::Apply(Op::And, args @ [register, mask])
                if class_of(self.record, register).is_some()
                    && matches!(mask.kind, ExprKind::Const(_)) =>
            {
                let written = self.application(Op::And, expr.width, args)?;
                Some([written, leaf(MatchTest::Number(expr.width))?].concat())
            }
            ExprKind::Apply(op, args) => self.application(op, expr.width, args),
            _ => match self.kind(&expr)? {
                OperandKind::Register(_) => leaf(MatchTest::Register(expr.width)),
                _ => None,
            },
        }
    }

    fn application(&self, op: Op, width: u8, args: &[Expr]) -> Option<Vec<Shape>> {
        use Op::*;
        let test = MatchTest::Apply(op, width);
        let &[mut left, mut right] = args else {
            return self.sequence(test, args);
        };
        // The engine keeps constants on the right.
        if op.is_commutative() && self.is_number(&left, false) {
            (left, right) = (right, left);
        }
        let mut all = self.sequence(test, &[left, right])?;
        let can_vanish = matches!(op, Add | Sub | ShiftLeft | ShiftRight | ShiftRightSigned)
            && !matches!(right.kind, ExprKind::Const(_));
        let vanishing = if self.is_number(&right, false) {
            can_vanish.then_some((left, right))
        } else {
            if op.is_commutative() && !self.is_symmetric(left, right) {
                all.extend(self.sequence(test, &[right, left])?);
            }
            let mut orders = [(left, right), (right, left)].into_iter();
            orders.find(|(_, gone)| op == Add && self.can_be_zero(gone))
        };
        if let Some((kept, gone)) = vanishing {
            let mut without = self.patterns(kept)?;
            without.iter_mut().for_each(|each| each.zeros.push(gone));
            all.extend(without);
        }
        all.truncate(MOST_PATTERNS);
        Some(all)
    }

    /// Whether it is an input that may name a register which always holds zero.
    fn can_be_zero(&self, expr: &Expr) -> bool {
        let is_input = matches!(expr.kind, ExprKind::Operand(index)
            if self.record.operands[usize::from(index)].write.is_none());
        let class = class_of(self.record, expr).filter(|_| is_input);
        class.is_some_and(|class| {
            let mut members = self.isa[class].set.iter();
            members.any(|reg| self.isa[reg].constant == Some(0))
        })
    }

    /// Whether exchanging the two would only exchange operands that commute.
    fn is_symmetric(&self, left: Expr, right: Expr) -> bool {
        match (left.kind, right.kind) {
            _ if left.width != right.width => false,
            (ExprKind::Operand(a), ExprKind::Operand(b)) => {
                [Some((a, b)), Some((b, a))].contains(&self.record.commutes)
            }
            (ExprKind::Apply(op, &[a]), ExprKind::Apply(other, &[b])) => {
                op == other && self.is_symmetric(a, b)
            }
            _ => false,
        }
    }

    /// `first`, and then each combination of the patterns of `parts`.
    fn sequence(&self, first: MatchTest, parts: &[Expr]) -> Option<Vec<Shape>> {
        let start = Shape {
            tests: vec![first],
            ..Shape::default()
        };
        parts.iter().try_fold(vec![start], |heads, &part| {
            let tails = self.patterns(part)?;
            let joined = heads.iter().flat_map(|head| {
                tails.iter().map(|tail| Shape {
                    tests: [&head.tests[..], &tail.tests].concat(),
                    leaves: [&head.leaves[..], &tail.leaves].concat(),
                    zeros: [&head.zeros[..], &tail.zeros].concat(),
                })
            });
            Some(joined.take(MOST_PATTERNS).collect())
        })
    }
}
