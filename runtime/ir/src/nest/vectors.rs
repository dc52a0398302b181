//! A nest's dependences, each with its direction vector and, where there is just one, its distance vector.

use super::dependence::{Distance, Site, sites};
use super::{Condition, Nest, Polynomial};
use crate::Var;
use tdopt_asm::machine::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A load reads what a store wrote.
    True,
    /// A store overwrites what a load read.
    Anti,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    Known,
    /// It exists only if two arrays or two rows overlap, which a test before the nest can tell.
    Testable,
    /// An address is no polynomial.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    pub certainty: Certainty,
    /// Those of the source and of the sink.
    pub origins: [Option<u32>; 2],
    /// For each loop around both, outermost first: its index, and how far the sink is behind.
    pub vector: Vec<(Var, Distance)>,
}

impl Dependence {
    /// Whether it may lead from one iteration of a loop to another.
    pub fn is_carried_by(&self, index: Var) -> bool {
        let is_ahead = |distance| distance != Distance::SAME && distance != Distance::Any;
        let mut open = self.vector.iter().scan(false, |is_carried, each| {
            (!std::mem::replace(is_carried, is_ahead(each.1))).then_some(each)
        });
        open.any(|each| each.0 == index && each.1 != Distance::SAME)
    }
}

pub fn dependences(target: &Target, nest: &Nest) -> Vec<Dependence> {
    let (sites, mut all) = (sites(target, &nest.body), Vec::new());
    for (own, source) in sites.iter().enumerate() {
        for (its, sink) in sites.iter().enumerate() {
            let kind = match (source.is_store, sink.is_store) {
                (true, false) => Kind::True,
                (false, true) => Kind::Anti,
                (true, true) => Kind::Output,
                (false, false) => continue,
            };
            let pairs = source.loops.iter().zip(&sink.loops);
            let shared =
                Vec::from_iter(pairs.map_while(|(a, b)| (a.index == b.index).then_some(a.index)));
            let pair = Pair {
                target,
                nest,
                source,
                sink,
                shared,
                is_in_order: own < its,
            };
            let mut found = Vec::new();
            pair.refine(&mut Vec::new(), &mut found);
            all.extend(found.into_iter().map(|(certainty, vector)| Dependence {
                kind,
                certainty,
                origins: [source.inst.origin, sink.inst.origin],
                vector: pair.shared.iter().copied().zip(vector).collect(),
            }));
        }
    }
    all
}

struct Pair<'a> {
    target: &'a Target,
    nest: &'a Nest,
    source: &'a Site<'a>,
    sink: &'a Site<'a>,
    shared: Vec<Var>,
    /// The source stands before the sink.
    is_in_order: bool,
}

impl Pair<'_> {
    /// Splits the next direction in three, for as long as the bounds cannot rule the dependence out.
    fn refine(&self, vector: &mut Vec<Distance>, found: &mut Vec<(Certainty, Vec<Distance>)>) {
        let mut whole = vector.clone();
        whole.resize(self.shared.len(), Distance::Any);
        let (scope, is_level) = (
            &self.nest.scope,
            vector.iter().all(|&each| each == Distance::SAME),
        );
        if is_level && vector.len() == self.shared.len() && !self.is_in_order {
            return;
        }
        let addresses = self.source.access.zip(self.sink.access);
        let is_on_pointers =
            |each: &Condition| matches!(each, Condition::Apart { low, .. } if !scope.is_size(low));
        match scope.independence(self.target, self.source, self.sink, &whole) {
            Some(tests) if tests.iter().any(is_on_pointers) => {
                found.push((Certainty::Testable, whole))
            }
            Some(tests)
                if !tests
                    .iter()
                    .any(|each| matches!(each, Condition::Apart { .. })) => {}
            Some(_) if vector.len() == self.shared.len() => {
                found.push((Certainty::Testable, whole))
            }
            None if addresses.is_none() => found.push((Certainty::Unknown, whole)),
            None if vector.len() == self.shared.len() => {
                found.push((Certainty::Known, self.solved(&whole).unwrap_or(whole)));
            }
            _ => {
                let ways = [Distance::SAME, Distance::Forward, Distance::Backward];
                for &way in &ways[..if is_level { 2 } else { 3 }] {
                    vector.push(way);
                    self.refine(vector, found);
                    vector.pop();
                }
            }
        }
    }

    /// The directions with a number for each loop that moves both addresses, if their difference gives them.
    fn solved(&self, directions: &[Distance]) -> Option<Vec<Distance>> {
        let (first, second) = (&self.source.access?.address, &self.sink.access?.address);
        let mut rest = first.minus(second);
        let mut vector = directions.to_vec();
        let mut levels = Vec::from_iter(
            self.shared
                .iter()
                .map(|&index| first.step(index))
                .enumerate(),
        );
        levels.retain(|(level, step)| !step.is_zero() && directions[*level] != Distance::SAME);
        levels.sort_by_key(|(_, step)| {
            std::cmp::Reverse((step.terms.len(), step.constant.unsigned_abs()))
        });
        for (level, step) in levels {
            let times = nearest_multiple(&rest, &step)?;
            (times != 0 && (times > 0) == (directions[level] == Distance::Forward)).then_some(())?;
            (rest, vector[level]) = (rest.plus(-times, &step), Distance::Within(times, times));
        }
        rest.is_zero().then_some(vector)
    }
}

fn nearest_multiple(value: &Polynomial, step: &Polynomial) -> Option<i64> {
    let (own, its) = match step.terms.last() {
        Some((product, factor)) => (
            value.terms.iter().find(|term| term.0 == *product)?.1,
            *factor,
        ),
        None => (value.constant, step.constant),
    };
    Some((own as f64 / its as f64).round() as i64)
}
