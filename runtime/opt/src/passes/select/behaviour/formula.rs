//! What some code or an instruction computes, as a list of steps that is quick to evaluate and to hash.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::machine::{Expr, ExprKind, Op, mask};
use tdopt_ir::analysis::known_bits::KnownBits;

/// Semantics that take more steps are not written out.
const MOST_STEPS: usize = 8192;

/// The place of a step in its formula.
pub type StepId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The low bits of the input with this number.
    Input(u32),
    Number(u64),
    /// What the formula's access reads.
    Loaded,
    /// One of the formula's tables, and the index.
    Lookup(u32, StepId),
    /// Arguments that the operator does not take repeat the first.
    Apply(Op, [StepId; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub width: u8,
    pub kind: Kind,
}

/// Constant data. An index counts from `first`, and wraps round.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub first: u64,
    /// As many as some power of two.
    pub entries: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub address: StepId,
    pub bytes: u8,
    /// It stores the formula's result.
    pub is_store: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formula {
    /// Each after its arguments.
    pub steps: SmallVec<[Step; 4]>,
    pub tables: Vec<Arc<Table>>,
    pub access: Option<Access>,
    pub result: StepId,
}

/// What a formula gives for some inputs. Without an access, the address is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Outcome {
    pub result: u64,
    pub address: u64,
}

impl std::ops::Index<StepId> for Formula {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id as usize]
    }
}

impl Formula {
    pub fn push(&mut self, width: u8, kind: Kind) -> StepId {
        self.steps.push(Step { width, kind });
        self.steps.len() as StepId - 1
    }

    pub fn number(&mut self, width: u8, value: u64) -> StepId {
        self.push(width, Kind::Number(value & mask(width)))
    }

    pub fn as_number(&self, id: StepId) -> Option<u64> {
        match self[id].kind {
            Kind::Number(value) => Some(value),
            _ => None,
        }
    }

    pub fn apply(&mut self, op: Op, width: u8, args: &[StepId]) -> StepId {
        let args = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0]));
        match (op, args.map(|arg| self.as_number(arg))) {
            (_, [Some(a), Some(b), Some(c)]) => {
                self.number(width, op.eval(width, self[args[0]].width, [a, b, c]))
            }
            (Op::Add | Op::Or, [_, Some(0), _]) => args[0],
            _ => self.push(width, Kind::Apply(op, args)),
        }
    }

    pub fn with_number(&mut self, op: Op, left: StepId, value: u64) -> StepId {
        let width = self[left].width;
        let right = self.number(width, value);
        self.apply(op, width, &[left, right])
    }

    /// Cut short, or extended with zeros.
    pub fn resize(&mut self, id: StepId, width: u8) -> StepId {
        match width.cmp(&self[id].width) {
            std::cmp::Ordering::Equal => id,
            std::cmp::Ordering::Less => self.apply(Op::Truncate, width, &[id]),
            std::cmp::Ordering::Greater => self.apply(Op::ZeroExtend, width, &[id]),
        }
    }

    /// Appends an expression. `given` is asked about each part first, and must answer for the leaves.
    pub fn expand(
        &mut self,
        expr: &Expr,
        given: &mut impl FnMut(&mut Formula, &Expr) -> Option<StepId>,
    ) -> Option<StepId> {
        if let Some(id) = given(self, expr) {
            return Some(id);
        }
        (self.steps.len() < MOST_STEPS).then_some(())?;
        let parts = expr.children().iter().map(|part| self.expand(part, given));
        let args: SmallVec<[StepId; 3]> = parts.collect::<Option<_>>()?;
        match expr.kind {
            ExprKind::Const(value) => Some(self.number(expr.width, value)),
            ExprKind::Apply(op, _) => Some(self.apply(op, expr.width, &args)),
            ExprKind::Load(_) => {
                self.access = Some(Access {
                    address: args[0],
                    bytes: expr.width / 8,
                    is_store: false,
                });
                Some(self.push(expr.width, Kind::Loaded))
            }
            _ => None,
        }
    }

    /// Appends another formula, with these steps for its inputs, and returns its result.
    pub fn splice(&mut self, other: &Formula, inputs: &[StepId]) -> StepId {
        self.copy(other, |own, input, width| {
            own.resize(inputs[input as usize], width)
        })
    }

    /// Appends each step of another formula, and takes over its result.
    pub fn append(&mut self, other: &Formula) {
        self.result = self.copy(other, |own, input, width| {
            own.push(width, Kind::Input(input))
        });
    }

    fn copy(&mut self, other: &Formula, given: impl Fn(&mut Formula, u32, u8) -> StepId) -> StepId {
        let (mut places, tables) = (SmallVec::<[StepId; 16]>::new(), self.tables.len() as u32);
        self.tables.extend(other.tables.iter().cloned());
        for step in &other.steps {
            let place = |id: StepId| places[id as usize];
            places.push(match step.kind {
                Kind::Input(input) => given(self, input, step.width),
                Kind::Lookup(table, index) => {
                    self.push(step.width, Kind::Lookup(tables + table, place(index)))
                }
                Kind::Apply(op, args) => self.push(step.width, Kind::Apply(op, args.map(place))),
                kind => self.push(step.width, kind),
            });
        }
        self.access = self.access.or(other.access.map(|access| Access {
            address: places[access.address as usize],
            ..access
        }));
        places[other.result as usize]
    }

    /// Whether the result or the address needs each step.
    pub fn needed(&self) -> Vec<bool> {
        let mut is_needed = vec![false; self.steps.len()];
        let address = self.access.map(|access| access.address);
        for id in address.into_iter().chain([self.result]) {
            is_needed[id as usize] = true;
        }
        for (id, step) in self.steps.iter().enumerate().rev() {
            if is_needed[id] {
                let args = step.args().iter();
                args.for_each(|&arg| is_needed[arg as usize] = true);
            }
        }
        is_needed
    }

    /// The same, with no step twice and none that is not needed.
    pub fn compacted(&self) -> Formula {
        let (mut new, mut seen) = (Formula::default(), FxHashMap::default());
        let mut places: Vec<StepId> = Vec::with_capacity(self.steps.len());
        for (step, is_needed) in self.steps.iter().zip(self.needed()) {
            let place = |id: StepId| places[id as usize];
            let kind = match step.kind {
                Kind::Lookup(table, index) => Kind::Lookup(table, place(index)),
                Kind::Apply(op, args) => Kind::Apply(op, args.map(place)),
                kind => kind,
            };
            places.push(match is_needed {
                true => *seen
                    .entry((step.width, kind))
                    .or_insert_with(|| new.push(step.width, kind)),
                false => 0,
            });
        }
        Formula {
            tables: self.tables.clone(),
            access: self.access.map(|access| Access {
                address: places[access.address as usize],
                ..access
            }),
            result: places[self.result as usize],
            ..new
        }
    }

    /// `values` is room to work in.
    #[inline]
    pub fn eval(&self, inputs: &[u64], loaded: u64, values: &mut Vec<u64>) -> Outcome {
        let steps = &self.steps[..];
        if values.len() < steps.len() {
            values.resize(steps.len(), 0);
        }
        let values = &mut values[..];
        for (at, step) in steps.iter().enumerate() {
            values[at] = match step.kind {
                Kind::Input(input) => inputs[input as usize] & mask(step.width),
                Kind::Number(value) => value,
                Kind::Loaded => loaded & mask(step.width),
                Kind::Lookup(table, index) => {
                    let Table { first, entries } = &*self.tables[table as usize];
                    let place = values[index as usize].wrapping_sub(*first) as usize;
                    entries[place & (entries.len() - 1)]
                }
                Kind::Apply(op, [a, b, c]) => {
                    let args = [values[a as usize], values[b as usize], values[c as usize]];
                    op.eval(step.width, steps[a as usize].width, args)
                }
            };
        }
        Outcome {
            result: values[self.result as usize],
            address: self.access.map_or(0, |each| values[each.address as usize]),
        }
    }

    /// The size of its access, and whether that is a store.
    pub fn access_kind(&self) -> Option<(u8, bool)> {
        self.access.map(|access| (access.bytes, access.is_store))
    }

    /// Whether it multiplies or divides and, if `by_variable`, by more than a constant.
    pub fn multiplies(&self, by_variable: bool) -> bool {
        self.steps.iter().any(|step| match step.kind {
            Kind::Apply(op, [a, b, _]) if is_product(op) => {
                !by_variable || self.as_number(a).or(self.as_number(b)).is_none()
            }
            _ => false,
        })
    }

    /// Whether it cuts words of `whole` bits into lanes, and does at most one thing to each, or sums
    /// their products.
    pub fn is_plainly_packed(&self, whole: u8) -> bool {
        let has_lanes_of = |width: u8| {
            let is_lane = |step: &&Step| {
                step.width == width
                    && matches!(step.kind, Kind::Input(_) | Kind::Apply(Op::Truncate, _))
            };
            width < whole && self.steps.iter().filter(is_lane).count() >= usize::from(whole / width)
        };
        let moves_bits = |op: Op| {
            matches!(op, Op::And | Op::Or)
                || (Op::ShiftLeft..=Op::ShiftRightSigned).contains(&op)
                || (Op::Select..=Op::Truncate).contains(&op)
        };
        let is_sum = |op: Op| op == Op::Add && self.multiplies(true);
        let mut work = self.steps.iter().filter_map(|step| match step.kind {
            Kind::Apply(op, _) if !moves_bits(op) && !is_sum(op) => Some(op),
            _ => None,
        });
        let first = work.next();
        [8, 16].into_iter().any(has_lanes_of) && work.all(|op| Some(op) == first)
    }

    /// Whether it moves whole bytes, or has a constant that is the same in both halves of a word.
    pub fn may_have_lanes(&self, whole: u8) -> bool {
        let half = whole / 2;
        self.steps.iter().any(|step| match step.kind {
            Kind::Number(value) => {
                value >> half == value & mask(half) && value != 0 && value != mask(whole)
            }
            Kind::Apply(op, [_, by, _]) if (Op::ShiftLeft..=Op::RotateRight).contains(&op) => {
                self.as_number(by).is_some_and(|by| by % 8 == 0)
            }
            Kind::Apply(op, _) => op == Op::SwapBytes,
            _ => false,
        })
    }
}

impl Step {
    /// What is known of it, from what is of the earlier steps and of the inputs.
    pub fn known(&self, earlier: &[KnownBits], input: impl Fn(u32) -> KnownBits) -> KnownBits {
        match self.kind {
            Kind::Input(number) => input(number).resized(self.width),
            Kind::Number(value) => KnownBits::exactly(self.width, value),
            Kind::Loaded | Kind::Lookup(..) => KnownBits::unknown(self.width),
            Kind::Apply(op, args) => {
                KnownBits::apply(op, self.width, args.map(|arg| earlier[arg as usize]))
            }
        }
    }

    pub fn args(&self) -> &[StepId] {
        match &self.kind {
            Kind::Lookup(_, index) => std::slice::from_ref(index),
            Kind::Apply(op, args) => &args[..op.arity()],
            _ => &[],
        }
    }
}

/// Whether it is a product, a quotient or a remainder.
pub fn is_product(op: Op) -> bool {
    (Op::Mul..=Op::RemUnsigned).contains(&op)
}
