//! Copies of statements, with values and indices of their own.

use super::{Access, Loop, Polynomial, Scope, Statement, each, each_mut};
use crate::Var;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::Target;

#[derive(Default)]
pub struct Renaming(FxHashMap<Var, Var>);

impl Renaming {
    pub fn set(&mut self, old: Var, new: Var) {
        self.0.insert(old, new);
    }

    pub fn get(&self, var: Var) -> Var {
        *self.0.get(&var).unwrap_or(&var)
    }

    pub fn apply(&self, target: &Target, list: &mut [Statement]) {
        each_mut(list, &mut |statement| {
            statement.rename(target, |var| self.get(var))
        });
    }

    /// The statements again, with new names for all that they define.
    pub fn copy(
        &mut self,
        target: &Target,
        scope: &mut Scope,
        list: &[Statement],
    ) -> Vec<Statement> {
        each(list, &mut |statement| {
            let carried = statement.as_loop().into_iter().flat_map(|own| &own.carried);
            for var in carried
                .map(|each| each.current)
                .chain(statement.defs(target))
            {
                self.set(var, scope.fresh());
            }
        });
        let mut copy = list.to_vec();
        self.apply(target, &mut copy);
        each_mut(&mut copy, &mut |statement| {
            if let Statement::Loop(own) = statement {
                own.set_index(scope.fresh_index());
            }
        });
        copy
    }
}

impl FromIterator<(Var, Var)> for Renaming {
    fn from_iter<I: IntoIterator<Item = (Var, Var)>>(pairs: I) -> Renaming {
        Renaming(pairs.into_iter().collect())
    }
}

impl Statement {
    /// Puts `value` for an index in all of a list's polynomials.
    pub fn substitute(list: &mut [Statement], index: Var, value: &Polynomial) {
        each_mut(list, &mut |statement| {
            if let Statement::Linear(_, sum) | Statement::Access(Access { address: sum, .. }) =
                statement
                && sum.has(index)
            {
                *sum = sum.at(index, value);
            }
        });
    }
}

impl Loop {
    pub fn set_index(&mut self, index: Var) {
        Statement::substitute(&mut self.body, self.index, &index.into());
        self.index = index;
    }

    /// A copy of the iteration with this number. It reads the carried values from `held`, and leaves
    /// the next ones there.
    pub fn iteration(
        &self,
        target: &Target,
        scope: &mut Scope,
        number: &Polynomial,
        held: &mut [Var],
    ) -> Vec<Statement> {
        let currents = self.carried.iter().map(|each| each.current);
        let mut names = Renaming::from_iter(currents.zip(held.iter().copied()));
        let mut copy = names.copy(target, scope, &self.body);
        Statement::substitute(&mut copy, self.index, number);
        for (value, each) in held.iter_mut().zip(&self.carried) {
            *value = names.get(each.next);
        }
        copy
    }
}
