//! The exact allocator's optimum is the one that trying every allocation finds.

use super::seeded;
use proptest::prelude::*;
use std::collections::BTreeMap;
use tdopt_backend::regalloc::exact::{Block, Place, Problem, Step, solve};
use tdopt_tests::operands::Dice;

const VALUES: usize = 3;
/// A value is in any of two places, and in its slot.
const STORED: u32 = 4;
const ANYWHERE: u32 = 7;

type State = [u32; VALUES];
/// The least that it costs to reach each state.
type Costs = BTreeMap<State, u64>;

/// Straight code that leads into a loop.
fn problem(dice: &mut Dice) -> Problem {
    let constants = Vec::from_iter((0..VALUES).map(|_| dice.one_in(5)));
    let carried = Vec::from_iter((0..2).filter(|_| !dice.one_in(4)));
    let mut block = |entering: Vec<usize>, weight| {
        let mut defined = entering.clone();
        let mut steps = Vec::from_iter((0..2 + dice.below(3)).map(|_| step(dice, &mut defined)));
        for &missing in carried.iter().filter(|value| !defined.contains(value)) {
            steps.push(Step {
                defs: vec![(missing, 3)],
                ..Step::default()
            });
        }
        let mut live = carried.clone();
        for step in steps.iter_mut().rev() {
            live.retain(|&value| step.defs.iter().all(|def| def.0 != value));
            step.survivors = live.clone();
            live.extend(step.uses.iter().map(|each| each.0));
        }
        Block {
            weight,
            entering,
            steps,
            successors: vec![1],
        }
    };
    let blocks = vec![block(Vec::new(), 2), block(carried.clone(), 7)];
    let place = |price| Place {
        capacity: 1 + dice.below(2),
        price,
    };
    Problem {
        places: [0, 5].map(place).into(),
        constants,
        blocks,
    }
}

fn step(dice: &mut Dice, defined: &mut Vec<usize>) -> Step {
    let mut step = Step {
        is_call: dice.one_in(4),
        is_open: dice.one_in(2),
        ..Step::default()
    };
    for &value in defined.iter() {
        if step.uses.len() < 2 && dice.one_in(2) {
            step.uses.push((value, dice.pick(&[3, 3, 3, 1, 2])));
        }
    }
    step.clobbers = step.is_call.into();
    if !dice.one_in(5) {
        let value = dice.below(VALUES);
        step.defs.push((
            value,
            if step.is_call {
                1
            } else {
                dice.pick(&[3, 3, 1])
            },
        ));
        step.is_copy = !step.is_call && matches!(step.uses[..], [(from, _)] if from != value);
        defined.extend((!defined.contains(&value)).then_some(value));
    }
    step
}

fn cheapest(ways: impl Iterator<Item = (State, u64)>) -> Costs {
    let mut costs = Costs::new();
    for (state, cost) in ways {
        let least = costs.entry(state).or_insert(cost);
        *least = cost.min(*least);
    }
    costs
}

/// Lets one value go from each of its holdings to each that `price` allows.
fn change(costs: &Costs, value: usize, price: impl Fn(&State, u32) -> Option<u64>) -> Costs {
    let all = costs
        .iter()
        .flat_map(|each| (0..=ANYWHERE).map(move |new| (each, new)));
    cheapest(all.filter_map(|((state, cost), new)| {
        let mut next = *state;
        next[value] = new;
        Some((next, cost + price(state, new)?))
    }))
}

fn run(problem: &Problem, block: &Block, entry: State, registers: [usize; 2]) -> Costs {
    let fits = |state: &State| {
        [0, 1].iter().all(|&place| {
            state.iter().filter(|&held| held >> place & 1 != 0).count() <= registers[place]
        })
    };
    let (mut costs, mut live, mut fresh) =
        (Costs::from([(entry, 0)]), block.entering.clone(), &[][..]);
    for step in &block.steps {
        for &value in &live {
            if step.is_open || step.uses.iter().chain(fresh).any(|each| each.0 == value) {
                costs = change(&costs, value, |state, new| {
                    let is_possible = match problem.constants[value] {
                        true => new & STORED == 0,
                        false => state[value] != 0 || new == 0,
                    };
                    is_possible
                        .then(|| block.weight * u64::from((new & !state[value]).count_ones()))
                });
            }
        }
        costs.retain(|state, _| {
            fits(state)
                && step
                    .uses
                    .iter()
                    .all(|&(value, places)| state[value] & places != 0)
        });
        costs = cheapest(costs.iter().flat_map(|(state, cost)| {
            outcomes(step, state, block.weight)
                .into_iter()
                .map(move |each| (each.0, each.1 + cost))
        }));
        costs.retain(|state, _| fits(state));
        live = Vec::from_iter((0..VALUES).filter(|value| {
            step.survivors.contains(value) || step.defs.iter().any(|def| def.0 == *value)
        }));
        fresh = &step.defs;
    }
    costs
}

/// The states that the instruction itself may leave.
fn outcomes(step: &Step, before: &State, weight: u64) -> Costs {
    let kept = std::array::from_fn(|value| {
        if step.survivors.contains(&value) {
            before[value] & !step.clobbers
        } else {
            0
        }
    });
    let mut costs = Costs::from([(kept, 0)]);
    // An input may give up a register, so that the result can have it.
    for &(value, _) in &step.uses {
        costs = change(&costs, value, |state, new| {
            (new & !state[value] == 0).then_some(0)
        });
    }
    for &(value, places) in &step.defs {
        let is_tied = !step.is_call && step.uses.iter().any(|each| each.0 == value);
        costs = change(&costs, value, |state, new| {
            (new.is_power_of_two() && new & places != 0 && (!is_tied || new & before[value] != 0))
                .then_some(())?;
            let is_free =
                !step.is_copy || before[step.uses[0].0] & !state[step.uses[0].0] & new != 0;
            Some(if is_free { 0 } else { weight })
        });
    }
    costs
}

fn brute_force(problem: &Problem) -> Option<u64> {
    let [first, round] = &problem.blocks[..] else {
        unreachable!()
    };
    let mut entries = Costs::from([([0; VALUES], 0)]);
    for &value in &round.entering {
        entries = change(&entries, value, |_, _| Some(0));
    }
    let least = |saved: usize| {
        let registers = [problem.places[0].capacity, saved];
        let arriving = run(problem, first, [0; VALUES], registers);
        let totals = entries.keys().filter_map(|entry| {
            let reaching = |costs: &Costs| {
                let enough = costs.iter().filter(|(state, _)| {
                    state
                        .iter()
                        .zip(entry)
                        .all(|(held, wanted)| wanted & !held == 0)
                });
                enough.map(|each| *each.1).min()
            };
            Some(reaching(&arriving)? + reaching(&run(problem, round, *entry, registers))?)
        });
        Some(totals.min()? + saved as u64 * problem.places[1].price)
    };
    (0..=problem.places[1].capacity).filter_map(least).min()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn the_exact_allocator_agrees_with_brute_force(seed: u64) {
        let problem = problem(&mut Dice::seeded(seed));
        let (least, outcome) = (brute_force(&problem), solve(&problem, 10_000, u64::MAX));
        prop_assert_eq!(outcome.solution.map(|each| each.cost), least, "{:?}", problem);
        prop_assert!(outcome.bound.min(10_000) == least.unwrap_or(10_000), "{} for {:?}", outcome.bound, problem);
    }
}
