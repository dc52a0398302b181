//! Pairs of blocks that a search may put in order without losing every answer.
//!
//! Say A and B need the same, A is no more held back than B, and B holds others back no more than A.
//! If a placement has A after B, swapping them gives another. All pairs follow one ranking of the
//! blocks, so swapping must end, at a placement that has every pair in order.

use super::Block;
use super::problem::Problem;
use super::windows::Windows;

/// The comparison takes time cubic in the number of blocks that use the resources.
const MOST_USERS: usize = 1000;

/// Pairs whose first block can be taken to be no later than the second, if only `resources` count.
pub(super) fn orderings(
    problem: &Problem,
    windows: &Windows,
    resources: &[usize],
) -> Vec<(Block, Block)> {
    let needs = |block: Block| {
        resources
            .iter()
            .map(move |&resource| problem.need(block, resource))
    };
    let mut users: Vec<_> = (0..problem.block_count())
        .filter(|&block| needs(block).any(|need| need > 0))
        .collect();
    if users.len() > MOST_USERS {
        return Vec::new();
    }
    users.sort_by_key(|&block| windows.earliest[block] + windows.latest[block]);
    // Other blocks only pass distances on, and can always be fitted in afterwards.
    let distances: Vec<_> = users
        .iter()
        .map(|&user| distances_from(problem, user, &users))
        .collect();

    // What a block takes of a shared resource depends on its paths too.
    let is_plain = |block: Block| {
        resources.iter().all(|&resource| {
            !problem.resources[resource].shared || problem.need(block, resource) == 0
        })
    };
    let mut pairs = Vec::new();
    for (a, &first) in users
        .iter()
        .enumerate()
        .filter(|&(_, &block)| is_plain(block))
    {
        for (b, &second) in users.iter().enumerate().skip(a + 1) {
            let can_swap = needs(first).eq(needs(second))
                && windows.earliest[first] <= windows.earliest[second]
                && (windows.earliest[second] + 1..=windows.latest[second])
                    .contains(&windows.latest[first])
                && distances[a][b].is_none()
                && (0..users.len()).all(|c| {
                    distances[c][a] <= distances[c][b] && distances[b][c] <= distances[a][c]
                });
            if can_swap {
                pairs.push((first, second));
            }
        }
    }
    pairs
}

/// The longest chain of dependences from `source` to each of `targets`, if there is one.
fn distances_from(problem: &Problem, source: Block, targets: &[Block]) -> Vec<Option<usize>> {
    let mut distances = vec![None; problem.block_count()];
    distances[source] = Some(0);
    for block in source..distances.len() {
        let Some(here) = distances[block] else {
            continue;
        };
        for edge in &problem.graph.after[block] {
            distances[edge.block] = distances[edge.block].max(Some(here + edge.distance));
        }
    }
    distances[source] = None;
    targets.iter().map(|&target| distances[target]).collect()
}
