//! Chooses the new instruction at which a debugger stops for each old statement.
//!
//! Stops keep their order, and each needs an address of its own. Within that, each goes where most of
//! its variables can be found.

use std::ops::Range;

/// How far a stop may be from the place that the order of the instructions suggests.
const FARTHEST: usize = 12;
/// In a long block the search narrows, down to this.
const NEAREST: usize = 2;
const MOST_TRIES: usize = 4096;

/// For each new instruction, the moment at which the old code runs it.
pub fn match_moments(origins: &[Option<u32>], moments: &[Option<u32>]) -> Vec<Option<usize>> {
    let mut uses = rustc_hash::FxHashMap::<u32, [Vec<usize>; 2]>::default();
    for (side, list) in [origins, moments].into_iter().enumerate() {
        for (place, origin) in list.iter().enumerate() {
            origin.inspect(|&origin| uses.entry(origin).or_default()[side].push(place));
        }
    }
    let mut matched = vec![None; origins.len()];
    for [new, old] in uses.values() {
        for (nth, &place) in new.iter().enumerate() {
            matched[place] = old.get(nth * old.len() / new.len()).copied();
        }
    }
    matched
}

/// The moments of the new instructions, in order. One that stands for nothing, such as a spill, goes
/// with the instruction before it.
pub fn sorted(matched: &[Option<usize>]) -> Vec<usize> {
    let mut filled = Vec::from_iter(matched.iter().scan(0, |last, each| {
        *last = each.unwrap_or(*last);
        Some(*last)
    }));
    filled.sort_unstable();
    filled
}

/// The places that are tried for the stop at a moment, and the one that the order suggests.
pub fn window(sorted: &[usize], moment: usize) -> (Range<usize>, usize) {
    let natural = sorted.partition_point(|&own| own < moment);
    let farthest = (MOST_TRIES / sorted.len().max(1)).clamp(NEAREST, FARTHEST);
    let end = (natural + farthest + 1).min(sorted.len());
    (
        natural.saturating_sub(farthest).min(end.saturating_sub(1))..end,
        natural,
    )
}

/// The heaviest choice of candidates in which both moments and places rise. For each moment, in order,
/// `candidates` has its places and their worth. The result has the moment for each place.
pub fn choose(places: usize, candidates: &[(usize, Vec<(usize, f32)>)]) -> Vec<Option<usize>> {
    struct Link {
        moment: usize,
        place: usize,
        earlier: Option<usize>,
    }
    let mut links: Vec<Link> = Vec::new();
    // The best chain among the first so many places. The last stands for all the rest.
    let mut best: Vec<(f32, Option<usize>)> = vec![(0.0, None)];
    for (moment, own) in candidates {
        let needed = own.last().map_or(0, |last| last.0 + 2).max(best.len());
        best.resize(needed, best[best.len() - 1]);
        let extended = Vec::from_iter(
            own.iter()
                .map(|&(place, worth)| (place, best[place].0 + worth, best[place].1)),
        );
        for (place, total, earlier) in extended {
            links.push(Link {
                moment: *moment,
                place,
                earlier,
            });
            for later in best[place + 1..]
                .iter_mut()
                .take_while(|later| later.0 < total)
            {
                *later = (total, Some(links.len() - 1));
            }
        }
    }
    let mut chosen = vec![None; places];
    for link in std::iter::successors(best[best.len() - 1].1, |&link| links[link].earlier) {
        chosen[links[link].place] = Some(links[link].moment);
    }
    chosen
}
