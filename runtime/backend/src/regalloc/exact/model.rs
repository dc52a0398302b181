//! The 0-1 model of a [`Problem`]: a literal for each value, place and step at which it may move.
//!
//! A literal says that the value is held there. Holding costs room and arriving costs cycles, so
//! clauses need only say what holding implies.

use super::maxsat::Formula;
use super::problem::{Block, Choice, Holding, Move, Outcome, Places, Problem, Solution, Step};
use batsat::Lit;
use std::collections::BTreeMap;

#[derive(Clone)]
struct Held {
    places: Vec<Lit>,
    stored: Lit,
}

type State = BTreeMap<usize, Held>;

/// The literals that tell a step's [`Choice`].
#[derive(Default)]
struct Questions {
    moves: Vec<(usize, Held, Held)>,
    uses: Vec<Held>,
    defs: Vec<Held>,
}

struct Model<'a> {
    problem: &'a Problem,
    formula: Formula,
    /// For each place, whether its first register is ever used, its second, and so on.
    used: Vec<Vec<Lit>>,
}

/// Looks for solutions that cost less than `to_beat`, for so much work.
pub fn solve(problem: &Problem, to_beat: u64, work: u64) -> Outcome {
    let mut formula = Formula::new(work);
    let each = problem
        .places
        .iter()
        .map(|place| Vec::from_iter((0..place.capacity).map(|_| formula.cost(place.price))));
    let mut model = Model {
        problem,
        used: each.collect(),
        formula,
    };
    let entering = |block: &Block| {
        State::from_iter(
            block
                .entering
                .iter()
                .map(|&value| (value, model.anywhere(!0))),
        )
    };
    let entries = Vec::from_iter(problem.blocks.iter().map(entering));
    let each = problem.blocks.iter().zip(&entries);
    let questions =
        Vec::from_iter(each.map(|(block, entry)| model.block(block, entry.clone(), &entries)));
    let mut solution = None;
    let bound = model.formula.minimize(to_beat, |formula, cost| {
        let choices = questions
            .iter()
            .map(|steps| steps.iter().map(|step| step.answer(formula)).collect());
        solution = Some(Solution {
            cost,
            choices: choices.collect(),
        });
    });
    Outcome { solution, bound }
}

impl Model<'_> {
    fn anywhere(&mut self, allowed: Places) -> Held {
        let formula = &mut self.formula;
        let place = |place: usize| {
            if allowed >> place & 1 != 0 {
                formula.fresh()
            } else {
                !formula.truth
            }
        };
        Held {
            places: (0..self.problem.places.len()).map(place).collect(),
            stored: self.formula.fresh(),
        }
    }

    fn block(&mut self, block: &Block, mut state: State, entries: &[State]) -> Vec<Questions> {
        let (mut all, mut defined) = (Vec::new(), &[][..]);
        for step in &block.steps {
            let mut questions = Questions::default();
            let may_move = |value: usize| {
                step.is_open || step.uses.iter().chain(defined).any(|each| each.0 == value)
            };
            for (&value, held) in state.iter_mut().filter(|each| may_move(*each.0)) {
                let moved = self.moved(value, held, block.weight);
                questions
                    .moves
                    .push((value, std::mem::replace(held, moved.clone()), moved));
            }
            self.limit(&state);
            self.execute(step, block.weight, &mut state, &mut questions);
            self.limit(&state);
            defined = &step.defs;
            all.push(questions);
        }
        for (value, expected) in block.successors.iter().flat_map(|&to| &entries[to]) {
            let held = &state[value];
            for (&wanted, &given) in expected
                .places
                .iter()
                .zip(&held.places)
                .chain([(&expected.stored, &held.stored)])
            {
                self.formula.require([!wanted, given]);
            }
        }
        all
    }

    fn moved(&mut self, value: usize, old: &Held, weight: u64) -> Held {
        let (new, is_constant) = (self.anywhere(!0), self.problem.constants[value]);
        let is_kept = self.formula.fresh();
        if !is_constant {
            self.formula.require(
                [!is_kept, old.stored]
                    .into_iter()
                    .chain(old.places.iter().copied()),
            );
        }
        for (&before, &after) in old
            .places
            .iter()
            .zip(&new.places)
            .chain([(&old.stored, &new.stored)])
        {
            let paid = self.formula.cost(weight);
            self.formula.require([!after, before, paid]);
            self.formula.require([!after, is_kept]);
        }
        if is_constant {
            self.formula.require([!new.stored]);
        }
        new
    }

    fn execute(&mut self, step: &Step, weight: u64, state: &mut State, questions: &mut Questions) {
        let never = !self.formula.truth;
        let among = |held: &Held, places: Places| {
            Vec::from_iter(
                (0..held.places.len())
                    .filter(|place| places >> place & 1 != 0)
                    .map(|place| held.places[place]),
            )
        };
        for &(value, allowed) in &step.uses {
            self.formula.require(among(&state[&value], allowed));
            questions.uses.push(state[&value].clone());
        }
        state.retain(|value, _| step.survivors.contains(value));
        for (value, held) in state.iter_mut() {
            let is_used = step.uses.iter().any(|each| each.0 == *value);
            for (place, literal) in held.places.iter_mut().enumerate() {
                if step.clobbers >> place & 1 != 0 {
                    *literal = never;
                } else if is_used {
                    let kept = self.formula.fresh();
                    self.formula
                        .require([!kept, std::mem::replace(literal, kept)]);
                }
            }
        }
        for &(value, allowed) in &step.defs {
            let held = Held {
                stored: never,
                ..self.anywhere(allowed)
            };
            let choices = among(&held, allowed);
            self.formula.count(&choices, &[self.formula.truth]);
            self.formula.require(choices);
            let tied = step
                .uses
                .iter()
                .position(|each| each.0 == value)
                .filter(|_| !step.is_call);
            if step.is_copy {
                let (paid, rest) = (self.formula.cost(weight), state.get(&step.uses[0].0));
                for (place, (&to, &from)) in held
                    .places
                    .iter()
                    .zip(&questions.uses[0].places)
                    .enumerate()
                {
                    self.formula.require([!to, from, paid]);
                    self.formula.require([
                        !to,
                        !rest.map_or(never, |rest| rest.places[place]),
                        paid,
                    ]);
                }
            } else if let Some(input) = tied {
                for (&to, &from) in held.places.iter().zip(&questions.uses[input].places) {
                    self.formula.require([!to, from]);
                }
            }
            questions.defs.push(held.clone());
            state.insert(value, held);
        }
    }

    fn limit(&mut self, state: &State) {
        for (number, place) in self.problem.places.iter().enumerate() {
            let holders = state.values().map(|held| held.places[number]);
            let holders = Vec::from_iter(holders.filter(|&literal| literal != !self.formula.truth));
            if place.price > 0 || holders.len() > place.capacity {
                self.formula.count(&holders, &self.used[number]);
            }
        }
    }
}

impl Questions {
    fn answer(&self, formula: &Formula) -> Choice {
        let places = |held: &Held| {
            held.places.iter().rev().fold(0, |bits, &literal| {
                bits << 1 | Places::from(formula.holds(literal))
            })
        };
        let holding = |held: &Held| Holding {
            places: places(held),
            is_stored: formula.holds(held.stored),
        };
        Choice {
            moves: self
                .moves
                .iter()
                .map(|(value, from, to)| Move {
                    value: *value,
                    from: holding(from),
                    to: holding(to),
                })
                .collect(),
            uses: self.uses.iter().map(places).collect(),
            defs: self.defs.iter().map(places).collect(),
        }
    }
}
