//! Sums of products of registers, in which `row * width + column` is linear in each index.

use crate::Var;
use smallvec::{SmallVec, smallvec};

/// Sorted.
pub type Product = SmallVec<[Var; 2]>;

/// Its arithmetic wraps, so it is right modulo the width of any register.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Polynomial {
    /// Sorted, and with no factor of zero.
    pub terms: Vec<(Product, i64)>,
    pub constant: i64,
}

impl From<i64> for Polynomial {
    fn from(constant: i64) -> Polynomial {
        let terms = Vec::new();
        Polynomial { terms, constant }
    }
}

impl From<Var> for Polynomial {
    fn from(var: Var) -> Polynomial {
        let terms = vec![(smallvec![var], 1)];
        Polynomial { terms, constant: 0 }
    }
}

impl Polynomial {
    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_var(&self) -> Option<Var> {
        match (&self.terms[..], self.constant) {
            ([(product, 1)], 0) if product.len() == 1 => Some(product[0]),
            _ => None,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_number() == Some(0)
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.terms.iter().flat_map(|term| term.0.iter().copied())
    }

    pub fn has(&self, var: Var) -> bool {
        self.vars().any(|each| each == var)
    }

    fn add(&mut self, product: Product, factor: i64) {
        if product.is_empty() {
            return self.constant = self.constant.wrapping_add(factor);
        }
        match self.terms.binary_search_by(|term| term.0.cmp(&product)) {
            Ok(place) if self.terms[place].1 == factor.wrapping_neg() => {
                _ = self.terms.remove(place)
            }
            Ok(place) => self.terms[place].1 = self.terms[place].1.wrapping_add(factor),
            Err(place) if factor != 0 => self.terms.insert(place, (product, factor)),
            Err(_) => {}
        }
    }

    fn all_terms(&self) -> impl Iterator<Item = (&[Var], i64)> {
        let terms = self.terms.iter().map(|term| (&term.0[..], term.1));
        terms.chain([(&[][..], self.constant)])
    }

    /// This plus a multiple of another.
    #[must_use]
    pub fn plus(&self, factor: i64, other: &Polynomial) -> Polynomial {
        let mut sum = self.clone();
        for (product, times) in other.all_terms() {
            sum.add(product.into(), times.wrapping_mul(factor));
        }
        sum
    }

    #[must_use]
    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(-1, other)
    }

    #[must_use]
    pub fn offset(&self, amount: i64) -> Polynomial {
        self.plus(1, &amount.into())
    }

    /// Without its constant.
    #[must_use]
    pub fn base(&self) -> Polynomial {
        self.offset(self.constant.wrapping_neg())
    }

    #[must_use]
    pub fn scaled(&self, factor: i64) -> Polynomial {
        Polynomial::default().plus(factor, self)
    }

    #[must_use]
    pub fn times(&self, other: &Polynomial) -> Polynomial {
        let mut sum = Polynomial::default();
        for (own, factor) in self.all_terms() {
            for (its, times) in other.all_terms() {
                let mut product: Product = own.iter().chain(its).copied().collect();
                product.sort_unstable();
                sum.add(product, factor.wrapping_mul(times));
            }
        }
        sum
    }

    /// The quotient, if every factor is a multiple of a positive `divisor`.
    pub fn divided(&self, divisor: i64) -> Option<Polynomial> {
        let mut quotient = Polynomial::default();
        for (product, factor) in self.all_terms() {
            (factor % divisor == 0).then(|| quotient.add(product.into(), factor / divisor))?;
        }
        Some(quotient)
    }

    /// What `var` is multiplied by.
    #[must_use]
    pub fn step(&self, var: Var) -> Polynomial {
        let mut step = Polynomial::default();
        for (product, factor) in &self.terms {
            if let Some(place) = product.iter().position(|&each| each == var) {
                let mut rest = product.clone();
                rest.remove(place);
                step.add(rest, *factor);
            }
        }
        step
    }

    /// With zero for each register that `is_dropped`.
    #[must_use]
    pub fn without(&self, is_dropped: impl Fn(Var) -> bool) -> Polynomial {
        let mut rest = self.clone();
        (rest.terms).retain(|term| !term.0.iter().any(|&var| is_dropped(var)));
        rest
    }

    /// With `value` for a register in which it is linear.
    #[must_use]
    pub fn at(&self, var: Var, value: &Polynomial) -> Polynomial {
        (self.without(|each| each == var)).plus(1, &self.step(var).times(value))
    }

    /// Its value if every register holds the same number.
    pub fn sample(&self, number: i64) -> i64 {
        self.all_terms().fold(0, |sum: i64, (product, factor)| {
            sum.wrapping_add(factor.wrapping_mul(number.wrapping_pow(product.len() as u32)))
        })
    }
}
