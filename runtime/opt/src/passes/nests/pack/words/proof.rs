//! Proves that a word which the samples chose holds the wanted values.

use super::{Kind, WordId, Words};
use crate::passes::nests::pack::lanes::{CONFLICTS, Reducer};
use crate::passes::nests::pack::scalars::Tuple;
use tdopt_asm::machine::{Op, mask, sign_extend};
use tdopt_ir::Var;
use tdopt_machine_desc::bitvec::{Answer, Term};

impl<'a> Words<'a> {
    pub(super) fn term(&mut self, word: WordId) -> Term {
        if let Some(&known) = self.terms.get(&word) {
            return known;
        }
        let width = self.target.isa.address_width;
        let term = match self.all[word].kind.clone() {
            Kind::Number(value) => self.scalars.terms.constant(64, value),
            Kind::Scalar(var) => self.scalars.term(var),
            Kind::Apply(operation, inputs) => {
                let inputs = Vec::from_iter(inputs.iter().map(|&input| self.term(input)));
                operation.term(&mut self.scalars.terms, &inputs)
            }
            Kind::Load(_) | Kind::Splat(_) => {
                (0..self.lanes.count).fold(self.scalars.terms.constant(width, 0), |all, lane| {
                    let own = self.lane(word, lane);
                    let terms = &mut self.scalars.terms;
                    let own = terms.resize(own, width);
                    let own = terms.binary_with(
                        Op::ShiftLeft,
                        own,
                        (lane * usize::from(self.lanes.bits)) as u64,
                    );
                    terms.binary(Op::Or, all, own)
                })
            }
        };
        *self.terms.entry(word).or_insert(term)
    }

    pub(super) fn lane(&mut self, word: WordId, lane: usize) -> Term {
        let whole = match &self.all[word].kind {
            Kind::Load(tuple) => self.scalars.term(tuple[lane]),
            Kind::Splat(var) => self.scalars.term(*var),
            _ => {
                let word = self.term(word);
                self.scalars.terms.binary_with(
                    Op::ShiftRight,
                    word,
                    (lane * usize::from(self.lanes.bits)) as u64,
                )
            }
        };
        self.scalars.terms.resize(whole, self.lanes.bits)
    }

    /// Finds something with `find`, and proves that it makes each pair of terms that `claims` gives
    /// equal. A counterexample becomes a sample, and the search starts again.
    fn proved<T>(
        &mut self,
        find: impl Fn(&mut Self) -> Option<T>,
        claim: impl Fn(&mut Self, &T, usize) -> [Term; 2],
    ) -> Option<T> {
        'search: loop {
            let found = find(self)?;
            for lane in 0..self.lanes.count {
                let [new, old] = claim(self, &found, lane);
                let differs = self.scalars.terms.binary(Op::NotEqual, new, old);
                match self.scalars.terms.solve(differs, CONFLICTS) {
                    Answer::Never => {}
                    Answer::Model(model) if self.scalars.learn(&model) => {
                        self.found.clear();
                        for word in 0..self.all.len() {
                            self.all[word].samples = self.evaluate(&self.all[word].kind.clone());
                        }
                        continue 'search;
                    }
                    _ => return None,
                }
            }
            return Some(found);
        }
    }

    /// A word that is proved to have the low bits of each value or, with `is_signed`, to give the whole
    /// values when its lanes are extended so.
    pub fn proved_word(&mut self, tuple: &Tuple, is_signed: Option<bool>) -> Option<WordId> {
        let (bits, width) = (self.lanes.bits, self.target.isa.address_width);
        let extended = |value: u64| {
            if is_signed == Some(true) {
                sign_extend(value, bits) as u64 & mask(width)
            } else {
                value & mask(bits)
            }
        };
        let fits = |&var: &Var| {
            self.scalars
                .samples(var)
                .iter()
                .all(|&value| extended(value) == value)
        };
        (is_signed.is_none() || tuple.iter().all(fits)).then_some(())?;
        self.proved(
            |this| this.word(tuple),
            |this, &word, lane| {
                let (new, old) = (this.lane(word, lane), this.scalars.term(tuple[lane]));
                let terms = &mut this.scalars.terms;
                match is_signed {
                    Some(true) => [terms.resize_signed(new, width), old],
                    Some(false) => [terms.resize(new, width), old],
                    None => [new, terms.resize(old, bits)],
                }
            },
        )
    }

    pub fn proved_reduction(
        &mut self,
        tuple: &Tuple,
        factors: &[i64],
        has_sum: bool,
    ) -> Option<(&'a Reducer, Vec<WordId>)> {
        let width = self.target.isa.address_width;
        self.proved(
            |this| this.reduction(tuple, factors, has_sum),
            |this, (reducer, words), lane| {
                let narrow = Vec::from_iter(words.iter().map(|&word| this.lane(word, lane)));
                let inputs = Vec::from_iter(
                    narrow
                        .into_iter()
                        .map(|term| this.scalars.terms.resize(term, width)),
                );
                let (zero, old) = (
                    this.scalars.terms.constant(width, 0),
                    this.scalars.term(tuple[lane]),
                );
                [
                    reducer
                        .operation
                        .term(&mut this.scalars.terms, &reducer.arguments(&inputs, zero)),
                    this.scalars
                        .terms
                        .binary_with(Op::Mul, old, factors[lane] as u64),
                ]
            },
        )
    }
}
