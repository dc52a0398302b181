//! Nests of counted loops as trees, in which addresses and counts are polynomials.
//!
//! A nest stands for the code that it was raised from whenever its conditions hold. They are tested
//! before it, and the original runs if one fails, so a transformation may require what it cannot prove.

mod condition;
mod copy;
mod count;
pub mod dependence;
mod polynomial;
mod raise;
mod scope;
mod statement;
pub mod vectors;

pub use condition::Condition;
pub use copy::Renaming;
pub use polynomial::Polynomial;
pub use raise::{Raised, Region, Source};
pub use scope::{Scope, Step};
pub use statement::{Access, Carried, Choice, Loop, Statement, Trips, each, each_mut};

use crate::Var;
use rustc_hash::FxHashSet;
use tdopt_asm::machine::Target;

#[derive(Clone)]
pub struct Nest {
    pub scope: Scope,
    pub body: Vec<Statement>,
    /// The function's registers that are read after it, each with its value.
    pub results: Vec<(Var, Var)>,
}

impl Nest {
    /// Outer loops before the loops in them.
    pub fn loops(&self) -> Vec<&Loop> {
        let mut loops = Vec::new();
        each(&self.body, &mut |statement| {
            loops.extend(statement.as_loop())
        });
        loops
    }

    /// A copy in which `change` has edited the list that holds the loop with this index, at that place.
    pub fn edited(
        &self,
        target: &Target,
        index: Var,
        change: impl FnOnce(&mut Scope, &mut Vec<Statement>, usize) -> Option<()>,
    ) -> Option<Nest> {
        let mut new = self.clone();
        let (list, place) = holder(&mut new.body, index)?;
        change(&mut new.scope, list, place)?;
        new.tidied(target)
    }

    /// A copy with what `change` makes of a loop in its place.
    pub fn with_loop(
        &self,
        target: &Target,
        index: Var,
        change: impl FnOnce(&mut Scope, Loop) -> Option<Vec<Statement>>,
    ) -> Option<Nest> {
        self.edited(target, index, |scope, list, place| {
            let new = change(scope, list.remove(place).into_loop()?)?;
            list.splice(place..place, new);
            Some(())
        })
    }

    /// Without the values that nothing reads. `None` if one is read where it is not defined.
    pub fn tidied(mut self, target: &Target) -> Option<Nest> {
        let mut needed = FxHashSet::from_iter(self.results.iter().map(|result| result.1));
        // Each round but the last finds a value that a loop carries to be needed.
        while mark(target, &self.body, &mut needed) {}
        sweep(target, &mut self.body, &needed);
        let mut defined = Vec::from_iter(self.scope.defined(target));
        let is_whole = self.is_in_order(target, &self.body, &mut defined)
            && self.results.iter().all(|each| self.sees(&defined, each.1));
        is_whole.then_some(self)
    }

    fn sees(&self, defined: &[Var], var: Var) -> bool {
        self.scope.is_outside(var) || defined.iter().rev().any(|&each| each == var)
    }

    /// Whether each statement reads only what is defined before it.
    fn is_in_order(&self, target: &Target, list: &[Statement], defined: &mut Vec<Var>) -> bool {
        list.iter().all(|statement| {
            let known = defined.len();
            let mut is_right =
                (statement.inputs(target).iter()).all(|&var| self.sees(defined, var));
            for (number, part) in statement.parts().iter().enumerate() {
                let carried = statement.as_loop().into_iter().flat_map(|own| &own.carried);
                defined.extend(carried.map(|each| each.current));
                is_right &= self.is_in_order(target, part, defined)
                    && statement
                        .passed(number)
                        .all(|each| self.sees(defined, each.1));
                defined.truncate(known);
            }
            defined.extend(statement.defs(target));
            is_right
        })
    }
}

fn holder(list: &mut Vec<Statement>, index: Var) -> Option<(&mut Vec<Statement>, usize)> {
    let is_it = |each: &Statement| each.as_loop().is_some_and(|own| own.index == index);
    match list.iter().position(is_it) {
        Some(place) => Some((list, place)),
        None => {
            (list.iter_mut().flat_map(Statement::parts_mut)).find_map(|part| holder(part, index))
        }
    }
}

fn is_needed(target: &Target, statement: &Statement, needed: &FxHashSet<Var>) -> bool {
    let mut inner = statement.parts().iter().flatten();
    statement.is_store(target)
        || statement
            .defs(target)
            .iter()
            .any(|var| needed.contains(var))
        || inner.any(|each| is_needed(target, each, needed))
}

/// Says whether it must run again, since a value is needed that a later statement gives to a loop.
fn mark(target: &Target, list: &[Statement], needed: &mut FxHashSet<Var>) -> bool {
    let mut is_unfinished = false;
    for statement in list.iter().rev() {
        for (number, part) in statement.parts().iter().enumerate() {
            for (def, value) in statement.passed(number) {
                needed.extend(needed.contains(&def).then_some(value));
            }
            is_unfinished |= mark(target, part, needed);
        }
        match statement {
            Statement::Loop(own) => {
                for each in &own.carried {
                    if needed.contains(&each.current) || needed.contains(&each.last) {
                        is_unfinished |= needed.insert(each.next);
                        needed.insert(each.start);
                    }
                }
            }
            _ if is_needed(target, statement, needed) => needed.extend(statement.inputs(target)),
            _ => {}
        }
    }
    is_unfinished
}

fn sweep(target: &Target, list: &mut Vec<Statement>, needed: &FxHashSet<Var>) {
    list.retain(|statement| is_needed(target, statement, needed));
    for statement in list {
        match statement {
            Statement::Loop(own) => (own.carried)
                .retain(|each| needed.contains(&each.current) || needed.contains(&each.last)),
            Statement::Choice(choice) => choice.joins.retain(|join| needed.contains(&join.0)),
            _ => {}
        }
        (statement.parts_mut().iter_mut()).for_each(|part| sweep(target, part, needed));
    }
}
