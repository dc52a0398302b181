//! Partitioned Boolean quadratic programming: picks one option for each node of a graph, so that
//! the costs of the options, and of the pairs of options along edges, add up to little.
//!
//! Nodes with at most two neighbours are folded into those exactly, as Scholz and Eckstein do. When
//! none is left, the node that began with the most neighbours takes the option that looks best
//! from two steps around. Ends because: each step removes a node.

use smallvec::SmallVec;
use std::collections::BTreeMap;

/// How many of its own neighbours a guess asks each neighbour about.
const FORESIGHT: usize = 4;

pub type Costs = SmallVec<[f64; 4]>;

struct Edge {
    /// The node whose options are the rows.
    first: usize,
    columns: usize,
    costs: SmallVec<[f64; 8]>,
}

impl Edge {
    fn place(&self, node: usize, own: usize, other: usize) -> usize {
        if node == self.first {
            own * self.columns + other
        } else {
            other * self.columns + own
        }
    }

    fn cost(&self, node: usize, own: usize, other: usize) -> f64 {
        self.costs[self.place(node, own, other)]
    }
}

/// Costs must be finite.
#[derive(Default)]
pub struct Problem {
    costs: Vec<Costs>,
    /// For each node, its neighbours and the edges to them.
    neighbours: Vec<BTreeMap<usize, usize>>,
    edges: Vec<Edge>,
}

/// The first of the cheapest options, and its cost.
pub fn cheapest(costs: impl Iterator<Item = f64>) -> (usize, f64) {
    let better = |best: (usize, f64), each: (usize, f64)| if each.1 < best.1 { each } else { best };
    costs.enumerate().fold((0, f64::INFINITY), better)
}

impl Problem {
    pub fn add_node(&mut self, costs: Costs) -> usize {
        self.costs.push(costs);
        self.neighbours.push(BTreeMap::new());
        self.costs.len() - 1
    }

    /// Adds to the cost of each pair of options of two different nodes.
    pub fn add_edge(&mut self, first: usize, second: usize, cost: impl Fn(usize, usize) -> f64) {
        let (rows, columns) = (self.costs[first].len(), self.costs[second].len());
        let index = *self.neighbours[first].entry(second).or_insert_with(|| {
            self.edges.push(Edge {
                first,
                columns,
                costs: SmallVec::from_elem(0.0, rows * columns),
            });
            self.edges.len() - 1
        });
        self.neighbours[second].insert(first, index);
        let edge = &mut self.edges[index];
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |each| (row, each))) {
            let place = edge.place(first, row, column);
            edge.costs[place] += cost(row, column);
        }
    }

    /// The option of each node.
    pub fn solve(mut self) -> Vec<usize> {
        let count = self.costs.len();
        let mut crowded = Vec::from_iter(0..count);
        crowded.sort_by_key(|&node| self.neighbours[node].len());
        let mut simple = Vec::from_iter((0..count).filter(|&node| self.is_simple(node)));
        let (mut is_removed, mut removed) = (vec![false; count], Vec::with_capacity(count));
        let mut chosen = vec![0; count];
        while let Some(node) = simple.pop().or_else(|| crowded.pop()) {
            if std::mem::replace(&mut is_removed[node], true) {
                continue;
            }
            let around = Vec::from_iter(std::mem::take(&mut self.neighbours[node]));
            for (other, _) in &around {
                self.neighbours[*other].remove(&node);
            }
            let is_exact = around.len() <= 2;
            if is_exact {
                self.fold(node, &around);
            } else {
                chosen[node] = self.guess(node, &around);
            }
            let others = around.iter().map(|each| each.0);
            simple.extend(others.filter(|&other| self.is_simple(other)));
            removed.extend(is_exact.then_some((node, around)));
        }
        for (node, around) in removed.into_iter().rev() {
            chosen[node] = self.best(node, &around, |place| chosen[around[place].0]).0;
        }
        chosen
    }

    fn is_simple(&self, node: usize) -> bool {
        self.neighbours[node].len() <= 2
    }

    /// The best option of a node, given that of each neighbour by its place in `around`.
    fn best(
        &self,
        node: usize,
        around: &[(usize, usize)],
        option: impl Fn(usize) -> usize,
    ) -> (usize, f64) {
        cheapest(self.costs[node].iter().enumerate().map(|(own, cost)| {
            let each = around.iter().enumerate();
            let pairs = each.map(|(place, to)| self.edges[to.1].cost(node, own, option(place)));
            cost + pairs.sum::<f64>()
        }))
    }

    fn fold(&mut self, node: usize, around: &[(usize, usize)]) {
        match *around {
            [(only, _)] => {
                for option in 0..self.costs[only].len() {
                    let added = self.best(node, around, |_| option).1;
                    self.costs[only][option] += added;
                }
            }
            [(first, _), (second, _)] => {
                let columns = self.costs[second].len();
                let added = Vec::from_iter((0..self.costs[first].len() * columns).map(|pair| {
                    let options = [pair / columns, pair % columns];
                    self.best(node, around, |place| options[place]).1
                }));
                self.add_edge(first, second, |row, column| added[row * columns + column]);
            }
            _ => {}
        }
    }

    /// What the option of a neighbour of `node` costs, with the best answers of its other neighbours.
    fn foresee(&self, around: &[(usize, usize)], own: usize, other: usize, reply: usize) -> f64 {
        let from_node = |to: usize, option: usize| {
            let place = around.binary_search_by_key(&to, |each| each.0);
            place.map_or(0.0, |place| {
                self.edges[around[place].1].cost(to, option, own)
            })
        };
        let beyond = self.neighbours[other]
            .iter()
            .take(FORESIGHT)
            .map(|(&third, &edge)| {
                let answers = self.costs[third].iter().enumerate().map(|(answer, cost)| {
                    cost + self.edges[edge].cost(other, reply, answer) + from_node(third, answer)
                });
                cheapest(answers).1
            });
        self.costs[other][reply] + from_node(other, reply) + beyond.sum::<f64>()
    }

    fn guess(&mut self, node: usize, around: &[(usize, usize)]) -> usize {
        let (own, _) = cheapest(self.costs[node].iter().enumerate().map(|(own, cost)| {
            let replies = around.iter().map(|&(other, _)| {
                let options = 0..self.costs[other].len();
                cheapest(options.map(|reply| self.foresee(around, own, other, reply))).1
            });
            cost + replies.sum::<f64>()
        }));
        for &(other, edge) in around {
            for (reply, cost) in self.costs[other].iter_mut().enumerate() {
                *cost += self.edges[edge].cost(node, own, reply);
            }
        }
        own
    }
}

/// Of changes that each gain something and claim some things, picks a set with a large gain in
/// which nothing is claimed twice.
pub fn compatible<T: Ord + Copy>(changes: &[(f64, &[T])]) -> Vec<bool> {
    let mut problem = Problem::default();
    let mut claimants = BTreeMap::<T, SmallVec<[usize; 2]>>::new();
    let mut clashes = Vec::new();
    for &(gain, claims) in changes {
        let node = problem.add_node(Costs::from_slice(&[0.0, -gain]));
        for &claim in claims {
            let rivals = claimants.entry(claim).or_default();
            clashes.extend(rivals.iter().map(|&rival| (rival, node)));
            rivals.push(node);
        }
    }
    clashes.retain(|(rival, node)| rival != node);
    clashes.sort_unstable();
    clashes.dedup();
    for &(first, second) in &clashes {
        let penalty = changes[first].0 + changes[second].0;
        problem.add_edge(first, second, |a, b| (a * b) as f64 * penalty);
    }
    let mut taken = Vec::from_iter(problem.solve().into_iter().map(|option| option == 1));
    // A guess or a rounding error must not let a clash through.
    for (first, second) in clashes {
        taken[second] &= !taken[first];
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_solved_exactly() {
        const NODES: usize = 5;
        for seed in 0..200usize {
            let noise = |key: usize| ((seed * 7919 + key + 1).pow(2) * 31 % 101) as f64;
            let own = |node: usize, option: usize| noise(node * 3 + option);
            let pair = |node: usize, a: usize, b: usize| noise(100 + node * 9 + a * 3 + b);
            let total = |options: &[usize]| -> f64 {
                let next = |node: usize| options[(node + 1) % NODES];
                let at = |node| own(node, options[node]) + pair(node, options[node], next(node));
                (0..NODES).map(at).sum()
            };
            let mut problem = Problem::default();
            for node in 0..NODES {
                problem.add_node((0..3).map(|option| own(node, option)).collect());
            }
            for node in 0..NODES {
                problem.add_edge(node, (node + 1) % NODES, |a, b| pair(node, a, b));
            }
            let every = (0..3usize.pow(NODES as u32)).map(|number| {
                let digits = (0..NODES as u32).map(|place| number / 3usize.pow(place) % 3);
                total(&Vec::from_iter(digits))
            });
            assert_eq!(total(&problem.solve()), cheapest(every).1, "seed {seed}");
        }
    }

    #[test]
    fn two_small_changes_beat_the_large_one_between_them() {
        let changes: [(f64, &[u8]); 3] = [(2.0, &[0, 1]), (3.0, &[1, 2]), (2.0, &[2, 3])];
        assert_eq!(compatible(&changes), [true, false, true]);
    }

    #[test]
    fn the_best_of_many_claimants_wins() {
        let changes = [1.0, 2.0, 5.0, 4.0, 3.0].map(|gain| (gain, &[0u8][..]));
        assert_eq!(compatible(&changes), [false, false, true, false, false]);
    }
}
