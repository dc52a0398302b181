//! Picks a way to compute each term that is needed, so that the whole costs little.
//!
//! Terms are labelled bottom-up with the cost of their cheapest tree. Where a term has several
//! readers that is not enough, since it is paid for once, and only if some reader wants it. So the
//! terms that may or may not be computed are then decided together, by PBQP. A group of terms keeps
//! its instructions unless the new ones are cheaper.

use super::graph::Term;
use super::matcher::Match;
use super::pbqp::{Costs, Problem, cheapest};
use smallvec::SmallVec;
use std::ops::Range;

const MOST_UNAVOIDABLE: usize = 4;

#[derive(Clone, Debug)]
pub enum Way {
    /// By the instruction that does so now. It is a term's first choice, if it has one.
    Keep,
    Tile(Match),
    /// It equals its only input.
    Same,
    /// By the description's recipe for a number.
    Constant(u64),
}

pub type Inputs = SmallVec<[Term; 4]>;

#[derive(Clone, Debug)]
pub struct Choice {
    pub way: Way,
    pub cost: f64,
    /// The terms that must be in registers.
    pub inputs: Inputs,
}

#[derive(Clone, Default)]
struct Entry {
    choices: Range<u32>,
    /// Terms that are computed whenever this one is.
    unavoidable: Inputs,
    is_matched: bool,
    is_needed: bool,
}

/// The choices of the terms that have any.
#[derive(Default)]
pub struct Cover {
    entries: Vec<Entry>,
    choices: Vec<Choice>,
    /// The terms with choices, each after its inputs.
    order: Vec<Term>,
}

/// Terms whose choices bear on each other, each after its inputs.
pub struct Group {
    /// Each term that is computed, with its choice.
    pub chosen: Vec<(Term, u32)>,
    /// The terms whose instructions are replaced or dropped.
    pub displaced: Vec<Term>,
    pub before: f64,
    pub after: f64,
}

impl Cover {
    fn entry(&mut self, term: Term) -> &mut Entry {
        if term.index() >= self.entries.len() {
            self.entries.resize(term.index() + 1, Entry::default());
        }
        &mut self.entries[term.index()]
    }

    /// Says that a term is computed whatever its readers choose.
    pub fn need(&mut self, term: Term) {
        self.entry(term).is_needed = true;
    }

    pub fn is_matched(&mut self, term: Term) -> bool {
        self.entry(term).is_matched
    }

    /// The inputs of the choices must have theirs already, unless they are there for nothing.
    pub fn set(&mut self, term: Term, choices: impl IntoIterator<Item = Choice>) {
        let start = self.choices.len() as u32;
        self.choices.extend(choices);
        let range = start..self.choices.len() as u32;
        self.order.extend((!range.is_empty()).then_some(term));
        let unavoidable = self.unavoidable(&self.choices[start as usize..]);
        let entry = self.entry(term);
        (entry.choices, entry.unavoidable, entry.is_matched) = (range, unavoidable, true);
    }

    pub fn choices(&self, term: Term) -> &[Choice] {
        let range = self.entries.get(term.index()).map(|entry| &entry.choices);
        range.map_or(&[], |range| {
            &self.choices[range.start as usize..range.end as usize]
        })
    }

    /// The inputs that a choice may be the only reason to compute.
    pub fn optional<'a>(&'a self, choice: &'a Choice) -> impl Iterator<Item = Term> + 'a {
        let inputs = choice.inputs.iter().copied();
        inputs.filter(|&input| !self.choices(input).is_empty() && !self.is_needed(input))
    }

    fn is_needed(&self, term: Term) -> bool {
        self.entries[term.index()].is_needed
    }

    /// Greater for a term than for the inputs of its choices.
    pub fn rank(&self, term: Term) -> u32 {
        self.entries[term.index()].choices.start
    }

    /// The cost of a term's instruction, as the code stands.
    pub fn kept_cost(&self, term: Term) -> Option<f64> {
        let first = self.choices(term).first()?;
        matches!(first.way, Way::Keep).then_some(first.cost)
    }

    /// A few of the terms that every one of these choices leads to, the latest first.
    fn unavoidable(&self, choices: &[Choice]) -> Inputs {
        let reached = |choice: &Choice| {
            let mut all = SmallVec::<[Term; 12]>::new();
            for input in self.optional(choice) {
                all.push(input);
                all.extend_from_slice(&self.entries[input.index()].unavoidable);
            }
            all
        };
        let mut each = choices.iter().map(reached);
        let mut common = each.next().unwrap_or_default();
        each.for_each(|other| common.retain(|term| other.contains(term)));
        common.sort_unstable_by(|a, b| b.cmp(a));
        common.dedup();
        common.into_iter().take(MOST_UNAVOIDABLE).collect()
    }

    /// Marks the terms that a needed term cannot do without. Returns those that some choice of a
    /// needed term may lead to, readers first.
    fn spread_needs(&mut self) -> Vec<Term> {
        let mut is_wanted = vec![false; self.entries.len()];
        let mut wanted = Vec::new();
        for place in (0..self.order.len()).rev() {
            let term = self.order[place];
            if !is_wanted[term.index()] && !self.is_needed(term) {
                continue;
            }
            wanted.push(term);
            for input in self
                .choices(term)
                .iter()
                .flat_map(|choice| self.optional(choice))
            {
                is_wanted[input.index()] = true;
            }
            if self.is_needed(term) {
                let inputs = std::mem::take(&mut self.entry(term).unavoidable);
                inputs.into_iter().for_each(|input| self.need(input));
            }
        }
        wanted
    }

    /// The groups in which there is something to decide, and with `all`, the others too.
    pub fn solve(&mut self, all: bool) -> Vec<Group> {
        let mut terms = self.spread_needs();
        terms.reverse();
        let mut leaders = Vec::from_iter(0..self.entries.len() as u32);
        let find = |leaders: &mut [u32], term: Term| {
            let mut at = term.index();
            while leaders[at] as usize != at {
                leaders[at] = leaders[leaders[at] as usize];
                at = leaders[at] as usize;
            }
            at
        };
        for &term in &terms {
            for input in self
                .choices(term)
                .iter()
                .flat_map(|each| self.optional(each))
            {
                let (own, other) = (find(&mut leaders, term), find(&mut leaders, input));
                leaders[own] = other as u32;
            }
        }
        let mut is_open = vec![all; self.entries.len()];
        for &term in terms.iter().filter(|&&term| self.choices(term).len() > 1) {
            is_open[find(&mut leaders, term)] = true;
        }
        let led = terms.iter().map(|&term| (find(&mut leaders, term), term));
        let mut led = Vec::from_iter(led.filter(|each| is_open[each.0]));
        led.sort_by_key(|each| each.0);
        let mut places = vec![0; self.entries.len()];
        let groups = led.chunk_by(|a, b| a.0 == b.0).map(|members| {
            let members = Vec::from_iter(members.iter().map(|each| each.1));
            for (place, term) in members.iter().enumerate() {
                places[term.index()] = place;
            }
            self.solve_group(&members, &places)
        });
        groups.collect()
    }

    fn solve_group(&self, members: &[Term], places: &[usize]) -> Group {
        let mut labels: Vec<(usize, f64)> = Vec::with_capacity(members.len());
        for &term in members {
            let trees = self.choices(term).iter().map(|choice| {
                let below = self
                    .optional(choice)
                    .map(|each| labels[places[each.index()]].1);
                (choice.cost + below.sum::<f64>()).min(1e30)
            });
            labels.push(cheapest(trees));
        }
        let options = match members {
            [_] => vec![labels[0].0],
            _ => self.problem(members, places).solve(),
        };
        let mut is_read = Vec::from_iter(members.iter().map(|&term| self.is_needed(term)));
        let mut group = Group {
            chosen: Vec::new(),
            displaced: Vec::new(),
            before: members
                .iter()
                .filter_map(|&term| self.kept_cost(term))
                .sum(),
            after: 0.0,
        };
        for (place, &term) in members.iter().enumerate().rev() {
            let choices = self.choices(term);
            // A guess may have left out a term that is read after all.
            let option = Some(options[place]).filter(|&option| option < choices.len());
            let option = option.unwrap_or(labels[place].0);
            if self.kept_cost(term).is_some() && !(is_read[place] && option == 0) {
                group.displaced.push(term);
            }
            if is_read[place] {
                for input in self.optional(&choices[option]) {
                    is_read[places[input.index()]] = true;
                }
                group.after += choices[option].cost;
                group.chosen.push((term, option as u32));
            }
        }
        group.chosen.reverse();
        group
    }

    /// A term that is not needed has one more option: not to be computed.
    fn problem(&self, members: &[Term], places: &[usize]) -> Problem {
        let mut problem = Problem::default();
        let every = members.iter().flat_map(|&term| self.choices(term));
        let forbidden = every.map(|choice| choice.cost).sum::<f64>() + 1.0;
        for &term in members {
            let choices = self.choices(term);
            let mut costs: Costs = choices.iter().map(|choice| choice.cost).collect();
            costs.extend((!self.is_needed(term)).then_some(0.0));
            let node = problem.add_node(costs);
            let mut inputs = Vec::from_iter(choices.iter().flat_map(|each| self.optional(each)));
            inputs.sort_unstable();
            inputs.dedup();
            for input in inputs {
                let absent = self.choices(input).len();
                problem.add_edge(node, places[input.index()], |own, other| {
                    let reads = |choice: &Choice| choice.inputs.contains(&input);
                    let is_missed = other == absent && choices.get(own).is_some_and(reads);
                    if is_missed { forbidden } else { 0.0 }
                });
            }
        }
        problem
    }
}
