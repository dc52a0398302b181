//! Values as sums of multiples of other values, read from the instructions' semantics.

use crate::ssa::SsaFunction;
use crate::{BlockId, Inst, Var, VarMap, constant};
use smallvec::{SmallVec, smallvec};
use tdopt_asm::machine::{Expr, ExprKind, Op, Target, mask, sign_extend};

/// A longer sum counts as a value of its own, which keeps the analysis linear.
const MOST_TERMS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Value(Var),
    /// How often the loop with this header has gone round since it was entered.
    Iterations(BlockId),
}

/// Sorted, and with no factor of zero.
pub type Terms = SmallVec<[(Atom, i64); 2]>;

/// A sum modulo two to the power of `width`. Its numbers are sign-extended from that width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affine {
    pub terms: Terms,
    pub constant: i64,
    pub width: u8,
}

impl Affine {
    pub fn number(value: i64, width: u8) -> Affine {
        Affine {
            terms: Terms::new(),
            constant: sign_extend(value as u64, width),
            width,
        }
    }

    pub fn atom(atom: Atom, width: u8) -> Affine {
        Affine {
            terms: smallvec![(atom, 1)],
            constant: 0,
            width,
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// This plus a multiple of another, at the lesser of their widths.
    #[must_use]
    pub fn plus(&self, factor: i64, other: &Affine) -> Affine {
        let width = self.width.min(other.width);
        let mut terms = self.terms.clone();
        for &(atom, times) in &other.terms {
            let added = times.wrapping_mul(factor);
            match terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(place) => terms[place].1 = terms[place].1.wrapping_add(added),
                Err(place) => terms.insert(place, (atom, added)),
            }
        }
        terms.retain(|term| {
            term.1 = sign_extend(term.1 as u64, width);
            term.1 != 0
        });
        let constant = self
            .constant
            .wrapping_add(other.constant.wrapping_mul(factor));
        Affine {
            terms,
            ..Affine::number(constant, width)
        }
    }

    #[must_use]
    pub fn times(&self, factor: i64) -> Affine {
        Affine::number(0, self.width).plus(factor, self)
    }

    #[must_use]
    pub fn offset(&self, amount: i64) -> Affine {
        self.plus(amount, &Affine::number(1, self.width))
    }

    #[must_use]
    pub fn narrowed(&self, width: u8) -> Affine {
        self.plus(0, &Affine::number(0, width))
    }
}

/// A whole register: its low bits, and what fills the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    pub low: Affine,
    /// The higher bits repeat the sign. Otherwise they are clear, or there are none.
    pub is_signed: bool,
}

/// The form of each integer register of a function in SSA form. A phi is an atom, unless its
/// inputs agree.
pub struct Forms<'t> {
    target: &'t Target,
    each: VarMap<Option<Form>>,
    is_integer: VarMap<bool>,
}

impl<'t> Forms<'t> {
    pub fn new(target: &'t Target, function: &SsaFunction) -> Forms<'t> {
        let mut forms = Forms {
            target,
            each: function.per_var(None),
            is_integer: function.per_var(false),
        };
        for (var, is_integer) in forms.is_integer.iter_mut() {
            *is_integer = var == target.stack_pointer().into() || function.is_integer(target, var);
        }
        for &id in &function.cfg().order {
            // An input from a later block has no form yet, so a header's phis stay atoms.
            for phi in &function[id].phis {
                let mut inputs = phi.inputs.iter().map(|input| forms.get(input.1));
                let first = inputs.next().flatten();
                let common = first.filter(|_| inputs.all(|other| other == first));
                forms.each[phi.def] = common.cloned();
            }
            for inst in &function[id].insts {
                for (var, value) in inst.results(target) {
                    if forms.is_integer[var] {
                        forms.each[var] = forms.of_result(inst, value);
                    }
                }
            }
        }
        forms
    }

    /// `None` if the register is an atom.
    pub fn get(&self, var: Var) -> Option<&Form> {
        self.each[var].as_ref()
    }

    /// The whole register, if it is a known number.
    pub fn number(&self, var: Var) -> Option<i64> {
        let whole = self.target.isa.address_width;
        match constant::hardwired(self.target, var) {
            Some(value) => Some(sign_extend(value, whole)),
            None => self
                .get(var)
                .filter(|form| form.low.width == whole)?
                .low
                .as_number(),
        }
    }

    /// The low bits of a register, unless it is physical and may change.
    pub fn low_bits(&self, var: Var, width: u8) -> Option<Affine> {
        if let Some(value) = self.number(var) {
            return Some(Affine::number(value, width));
        }
        match self.get(var).filter(|form| form.low.width >= width) {
            Some(form) => Some(form.low.narrowed(width)),
            None => self.is_integer[var].then(|| Affine::atom(Atom::Value(var), width)),
        }
    }

    /// As much of a register as has a form.
    pub fn of_var(&self, var: Var) -> Option<Form> {
        self.get(var).cloned().or_else(|| {
            Some(Form {
                low: self.low_bits(var, self.target.isa.address_width)?,
                is_signed: false,
            })
        })
    }

    /// The register that `inst` sets to `value`.
    pub fn of_result(&self, inst: &Inst, value: &Expr) -> Option<Form> {
        let whole = self.target.isa.address_width;
        let (low, is_signed) = match (self.evaluate(inst, value), value.kind) {
            (Some(number), _) => (Affine::number(number as i64, whole), false),
            (_, ExprKind::Apply(Op::SignExtend, [inner])) if value.width == whole => {
                (self.of(inst, inner)?, true)
            }
            (_, ExprKind::Apply(Op::ZeroExtend, [inner])) => (self.of(inst, inner)?, false),
            _ => (self.of(inst, value)?, false),
        };
        (low.terms.len() <= MOST_TERMS).then_some(Form { low, is_signed })
    }

    /// An expression of `inst`.
    pub fn of(&self, inst: &Inst, value: &Expr) -> Option<Affine> {
        Affine::read(
            self.target,
            inst,
            value,
            value.width,
            &|var| self.bits(var),
            &|var| self.low_bits(var, value.width),
        )
    }

    pub fn evaluate(&self, inst: &Inst, value: &Expr) -> Option<u64> {
        constant::evaluate(self.target, inst, value, |var| self.bits(var))
    }

    fn bits(&self, var: Var) -> Option<u64> {
        Some(self.number(var)? as u64 & mask(self.target.isa.address_width))
    }
}

impl Affine {
    /// The whole result of an instruction, over its own inputs. `known` gives those that are numbers.
    pub fn of_inputs(
        target: &Target,
        inst: &Inst,
        known: &impl Fn(Var) -> Option<u64>,
    ) -> Option<Affine> {
        let ((_, value), width) = (target.info(inst.opcode).result?, target.isa.address_width);
        let atom = |var| Some(Affine::atom(Atom::Value(var), width));
        (value.width == width).then(|| Affine::read(target, inst, &value, width, known, &atom))?
    }

    /// The registers in it, with their factors.
    pub fn multiples(&self) -> impl Iterator<Item = (Var, i64)> {
        self.terms.iter().filter_map(|&(atom, factor)| match atom {
            Atom::Value(var) => Some((var, factor)),
            Atom::Iterations(_) => None,
        })
    }

    /// The low `width` bits of an expression of `inst`. `leaf` gives those of a register.
    fn read(
        target: &Target,
        inst: &Inst,
        value: &Expr,
        width: u8,
        known: &impl Fn(Var) -> Option<u64>,
        leaf: &impl Fn(Var) -> Option<Affine>,
    ) -> Option<Affine> {
        let number = |value| constant::evaluate(target, inst, value, known);
        if let Some(number) = number(value) {
            return Some(Affine::number(number as i64, width));
        }
        let part = |value| Affine::read(target, inst, value, width, known, leaf);
        match value.kind {
            ExprKind::Operand(slot) => leaf(inst.operands[usize::from(slot)].used()?),
            ExprKind::Apply(Op::Add, [left, right]) => Some(part(left)?.plus(1, &part(right)?)),
            ExprKind::Apply(Op::Sub, [left, right]) => Some(part(left)?.plus(-1, &part(right)?)),
            ExprKind::Apply(Op::Or, [left, right]) if number(left) == Some(0) => part(right),
            ExprKind::Apply(Op::Mul, [left, right]) => {
                let (left, right) = (part(left)?, part(right)?);
                let scaled = |sum: &Affine, by: &Affine| Some(sum.times(by.as_number()?));
                scaled(&left, &right).or_else(|| scaled(&right, &left))
            }
            ExprKind::Apply(Op::ShiftLeft, [left, amount]) => {
                let amount = number(amount).filter(|&amount| amount < width.into())?;
                Some(part(left)?.times(1 << amount))
            }
            ExprKind::Apply(Op::Truncate | Op::SignExtend | Op::ZeroExtend, [inner])
                if inner.width >= width =>
            {
                part(inner)
            }
            _ => None,
        }
    }
}
