//! Bit-vector terms over the semantics operators, and a decision procedure for them.
//!
//! Terms are hash-consed and normalized as they are built, so equal ids mean equal values and most
//! equalities need no search. [`Terms::solve`] decides the rest by bit-blasting to a SAT solver.
//! Nothing here recurses on the depth of a term.

mod blast;
mod circuit;
mod diagram;
mod normalize;
mod solve;

pub use solve::{Answer, Model};

use crate::semantics::{Expr, ExprKind, Op, mask};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A value of 1 to 64 bits in one [`Terms`]. A term's arguments are smaller than it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    /// Dense, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant(u64),
    Variable,
    /// Arguments that the operator does not take repeat the first.
    Apply(Op, [Term; 3]),
}

#[derive(Clone, Default)]
pub struct Terms {
    nodes: Vec<(u8, Kind)>,
    known: FxHashMap<(u8, Kind), Term>,
}

impl Terms {
    pub fn new() -> Self {
        Self::default()
    }

    /// How many terms have been made.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn width(&self, term: Term) -> u8 {
        self.nodes[term.index()].0
    }

    pub fn kind(&self, term: Term) -> Kind {
        self.nodes[term.index()].1
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match self.kind(term) {
            Kind::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// A term as a base and a constant that is added to it. A constant has no base.
    pub fn split_offset(&self, term: Term) -> (Option<Term>, u64) {
        match (self.as_constant(term), self.with_constant(Op::Add, term)) {
            (Some(value), _) => (None, value),
            (_, Some((base, offset))) => (Some(base), offset),
            _ => (Some(term), 0),
        }
    }

    /// A new unknown, distinct from every other.
    pub fn variable(&mut self, width: u8) -> Term {
        self.nodes.push((width, Kind::Variable));
        Term(self.nodes.len() as u32 - 1)
    }

    /// The low `width` bits of `value`.
    pub fn constant(&mut self, width: u8, value: u64) -> Term {
        self.intern(width, Kind::Constant(value & mask(width)))
    }

    pub fn bit(&mut self, value: bool) -> Term {
        self.constant(1, u64::from(value))
    }

    /// An operator on two terms of one width; a comparison gives one bit.
    pub fn binary(&mut self, op: Op, left: Term, right: Term) -> Term {
        let width = if op.is_comparison() {
            1
        } else {
            self.width(left)
        };
        self.apply(op, width, &[left, right])
    }

    /// The same, with a constant on the right.
    pub fn binary_with(&mut self, op: Op, left: Term, right: u64) -> Term {
        let right = self.constant(self.width(left), right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, term: Term) -> Term {
        self.binary_with(Op::Xor, term, u64::MAX)
    }

    pub fn select(&mut self, bit: Term, if_set: Term, if_clear: Term) -> Term {
        self.apply(Op::Select, self.width(if_set), &[bit, if_set, if_clear])
    }

    /// Truncated or zero-extended.
    pub fn resize(&mut self, term: Term, width: u8) -> Term {
        self.resize_by(Op::ZeroExtend, term, width)
    }

    /// Truncated or sign-extended.
    pub fn resize_signed(&mut self, term: Term, width: u8) -> Term {
        self.resize_by(Op::SignExtend, term, width)
    }

    fn resize_by(&mut self, extension: Op, term: Term, width: u8) -> Term {
        let op = if width < self.width(term) {
            Op::Truncate
        } else {
            extension
        };
        self.apply(op, width, &[term])
    }

    /// The term for an expression. `leaf` gets each operand, register, counter and load, the last
    /// with its address, and returns a term of any width, which is then resized.
    pub fn expression(
        &mut self,
        expr: &Expr,
        leaf: &mut impl FnMut(&mut Terms, &Expr, Option<Term>) -> Term,
    ) -> Term {
        let children = expr.children().iter();
        let args: SmallVec<[Term; 3]> = children.map(|arg| self.expression(arg, leaf)).collect();
        match expr.kind {
            ExprKind::Const(value) => self.constant(expr.width, value),
            ExprKind::Apply(op, _) => self.apply(op, expr.width, &args),
            _ => {
                let value = leaf(self, expr, args.first().copied());
                self.resize(value, expr.width)
            }
        }
    }

    /// `roots` and all that they are made of, each after its arguments.
    pub fn cone(&self, roots: &[Term]) -> Vec<Term> {
        let mut seen = FxHashSet::default();
        let mut pending = roots.to_vec();
        while let Some(term) = pending.pop() {
            if let (true, Kind::Apply(_, args)) = (seen.insert(term), self.kind(term)) {
                pending.extend(args);
            }
        }
        let mut cone = Vec::from_iter(seen);
        cone.sort_unstable();
        cone
    }

    /// The value of `term` when each variable has the low bits of what `variable` gives.
    pub fn eval(&self, term: Term, variable: impl FnMut(Term) -> u64) -> u64 {
        let mut values = vec![0; term.index() + 1];
        self.eval_cone(&self.cone(&[term]), &mut values, variable);
        values[term.index()]
    }

    /// Evaluates a whole [`Terms::cone`] into `values`, which [`Term::index`] indexes.
    pub fn eval_cone(
        &self,
        cone: &[Term],
        values: &mut [u64],
        mut variable: impl FnMut(Term) -> u64,
    ) {
        for &term in cone {
            let width = self.width(term);
            values[term.index()] = match self.kind(term) {
                Kind::Constant(value) => value,
                Kind::Variable => variable(term) & mask(width),
                Kind::Apply(op, args) => op.eval(
                    width,
                    self.width(args[0]),
                    args.map(|arg| values[arg.index()]),
                ),
            };
        }
    }

    /// `term` with other terms in the place of some, normalized afresh.
    pub fn substitute(&mut self, term: Term, replacements: &[(Term, Term)]) -> Term {
        let mut new = FxHashMap::from_iter(replacements.iter().copied());
        for old in self.cone(&[term]) {
            if let (Kind::Apply(op, args), false) = (self.kind(old), new.contains_key(&old)) {
                let args = args.map(|arg| *new.get(&arg).unwrap_or(&arg));
                new.insert(old, self.apply(op, self.width(old), &args[..op.arity()]));
            }
        }
        *new.get(&term).unwrap_or(&term)
    }

    fn intern(&mut self, width: u8, kind: Kind) -> Term {
        *self.known.entry((width, kind)).or_insert_with(|| {
            self.nodes.push((width, kind));
            Term(self.nodes.len() as u32 - 1)
        })
    }

    /// The arguments of a term that applies `op`.
    fn args_of(&self, op: Op, term: Term) -> Option<[Term; 3]> {
        match self.kind(term) {
            Kind::Apply(found, args) if found == op => Some(args),
            _ => None,
        }
    }

    /// The arguments of a term that applies `op` to something and a constant.
    fn with_constant(&self, op: Op, term: Term) -> Option<(Term, u64)> {
        let [left, right, _] = self.args_of(op, term)?;
        Some((left, self.as_constant(right)?))
    }
}
