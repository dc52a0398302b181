//! What a nest is made of. Each value has one definition, which comes before its uses.

use super::Polynomial;
use crate::analysis::branch::Relation;
use crate::{Inst, Var};
use smallvec::{SmallVec, smallvec};
use std::slice;
use tdopt_asm::machine::{Move, Target};

#[derive(Clone, Debug)]
pub enum Statement {
    /// A pure instruction, or an access whose address is no polynomial.
    Compute(Inst),
    Linear(Var, Polynomial),
    Access(Access),
    Choice(Choice),
    Loop(Loop),
}

/// A load or a store of one register, at an address that is linear in the indices.
#[derive(Clone, Debug)]
pub struct Access {
    pub data: Var,
    pub is_store: bool,
    pub shape: Move,
    pub address: Polynomial,
    /// The input's access that it stands for, with what is declared about that.
    pub like: Inst,
    /// Its place in [`super::Scope::extents`].
    pub stream: usize,
    pub may_be_misaligned: bool,
}

/// A branch with both its ways, as one operation.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The first arm runs if the sides stand so, which has these odds.
    pub relation: Relation,
    pub sides: [Var; 2],
    pub odds: f32,
    pub arms: [Vec<Statement>; 2],
    /// Its results, each with the value that each arm gives it.
    pub joins: Vec<(Var, [Var; 2])>,
    pub origin: Option<u32>,
}

/// How often a loop goes round: as the blocks' weights say, and in another likely case. There a lone
/// loop is long, and the inner loops of a nest are short.
pub type Trips = [f32; 2];

#[derive(Clone, Debug)]
pub struct Loop {
    /// Runs from 0 to just below the count, which is at least 1 and has no index in it.
    pub index: Var,
    pub count: Polynomial,
    pub carried: Vec<Carried>,
    pub body: Vec<Statement>,
    pub trips: Trips,
    /// That of its branch.
    pub origin: Option<u32>,
}

/// A value that goes from one iteration to the next. `last` is the final `next`, for later statements.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub start: Var,
    pub current: Var,
    pub next: Var,
    pub last: Var,
}

impl Access {
    pub fn bytes(&self) -> i64 {
        self.shape.bytes.into()
    }
}

impl Loop {
    /// How many levels of loops it has inside.
    pub fn height(&self) -> usize {
        let mut height = 0;
        each(&self.body, &mut |statement| {
            height = height.max(statement.as_loop().map_or(0, |inner| 1 + inner.height()));
        });
        height
    }

    pub fn has_choice(&self) -> bool {
        self.body
            .iter()
            .any(|each| matches!(each, Statement::Choice(_)))
    }
}

impl Statement {
    pub fn as_loop(&self) -> Option<&Loop> {
        match self {
            Statement::Loop(own) => Some(own),
            _ => None,
        }
    }

    pub fn into_loop(self) -> Option<Loop> {
        match self {
            Statement::Loop(own) => Some(own),
            _ => None,
        }
    }

    pub fn as_access(&self) -> Option<&Access> {
        match self {
            Statement::Access(access) => Some(access),
            _ => None,
        }
    }

    pub fn as_load(&self) -> Option<&Access> {
        self.as_access().filter(|access| !access.is_store)
    }

    pub fn is_store(&self, target: &Target) -> bool {
        match self {
            Statement::Compute(inst) => target.info(inst.opcode).stores,
            _ => self.as_access().is_some_and(|access| access.is_store),
        }
    }

    /// A loop's body, or a choice's arms.
    pub fn parts(&self) -> &[Vec<Statement>] {
        match self {
            Statement::Choice(choice) => &choice.arms,
            Statement::Loop(own) => slice::from_ref(&own.body),
            _ => &[],
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Vec<Statement>] {
        match self {
            Statement::Choice(choice) => &mut choice.arms,
            Statement::Loop(own) => slice::from_mut(&mut own.body),
            _ => &mut [],
        }
    }

    /// Its results, each with the value that the part with this number gives it.
    pub fn passed(&self, part: usize) -> impl Iterator<Item = (Var, Var)> {
        let (joins, carried) = match self {
            Statement::Choice(choice) => (&choice.joins[..], &[][..]),
            Statement::Loop(own) => (&[][..], &own.carried[..]),
            _ => (&[][..], &[][..]),
        };
        let joins = joins.iter().map(move |join| (join.0, join.1[part]));
        joins.chain(carried.iter().map(|each| (each.last, each.next)))
    }

    /// The values that it gives to later statements.
    pub fn defs(&self, target: &Target) -> SmallVec<[Var; 2]> {
        match self {
            Statement::Compute(inst) => inst.defs(target).filter(|var| var.is_virtual()).collect(),
            Statement::Linear(def, _) => smallvec![*def],
            Statement::Access(access) => (!access.is_store)
                .then_some(access.data)
                .into_iter()
                .collect(),
            _ => self.passed(0).map(|each| each.0).collect(),
        }
    }

    /// The values that it reads before any of its parts runs.
    pub fn inputs(&self, target: &Target) -> SmallVec<[Var; 3]> {
        match self {
            Statement::Compute(inst) => inst.uses(target).collect(),
            Statement::Linear(..) => SmallVec::new(),
            Statement::Access(access) => {
                access.is_store.then_some(access.data).into_iter().collect()
            }
            Statement::Choice(choice) => choice.sides[..].into(),
            Statement::Loop(own) => own.carried.iter().map(|each| each.start).collect(),
        }
    }

    /// The values that it or its parts read, each as often as they do.
    pub fn reads(&self, target: &Target) -> Vec<Var> {
        let mut reads = Vec::new();
        each(slice::from_ref(self), &mut |statement| {
            reads.extend(statement.inputs(target));
            let passed = (0..statement.parts().len()).flat_map(|part| statement.passed(part));
            reads.extend(passed.map(|each| each.1));
        });
        reads
    }

    /// Its address or value, if that is a polynomial.
    pub fn polynomial(&self) -> Option<&Polynomial> {
        match self {
            Statement::Linear(_, value) | Statement::Access(Access { address: value, .. }) => {
                Some(value)
            }
            _ => None,
        }
    }

    /// Renames the values that it defines and reads, but not those of its parts.
    pub fn rename(&mut self, target: &Target, mut new: impl FnMut(Var) -> Var) {
        let vars: SmallVec<[&mut Var; 8]> = match self {
            Statement::Compute(inst) => {
                inst.map_uses(target, &mut new);
                return inst.map_defs(target, new);
            }
            Statement::Linear(var, _) | Statement::Access(Access { data: var, .. }) => {
                smallvec![var]
            }
            Statement::Choice(choice) => (choice.joins.iter_mut())
                .flat_map(|(def, [first, second])| [def, first, second])
                .chain(&mut choice.sides)
                .collect(),
            Statement::Loop(own) => (own.carried.iter_mut())
                .flat_map(|each| {
                    [
                        &mut each.start,
                        &mut each.current,
                        &mut each.next,
                        &mut each.last,
                    ]
                })
                .collect(),
        };
        vars.into_iter().for_each(|var| *var = new(*var));
    }
}

/// Visits each statement, and then those of its parts.
pub fn each<'a>(list: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in list {
        visit(statement);
        statement.parts().iter().for_each(|part| each(part, visit));
    }
}

pub fn each_mut(list: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in list {
        visit(statement);
        (statement.parts_mut().iter_mut()).for_each(|part| each_mut(part, visit));
    }
}
