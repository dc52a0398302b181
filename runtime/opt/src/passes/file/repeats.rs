//! Finds the runs of tokens that occur more than once, with a suffix array.

use std::ops::Range;

/// Stands between runs that must not join, and equals nothing.
pub(super) const GAP: u32 = u32::MAX;

/// Longer runs are found in pieces.
const LONGEST: usize = 96;

pub(super) struct Repeats {
    /// The places of the tokens, sorted by what starts there.
    pub starts: Vec<u32>,
    /// The length of each run that repeats, and the part of `starts` that has it.
    pub runs: Vec<(usize, Range<usize>)>,
}

pub(super) fn find(tokens: &[u32]) -> Repeats {
    let mut ends = vec![0; tokens.len()];
    let mut end = tokens.len();
    for (place, &token) in tokens.iter().enumerate().rev() {
        end = if token == GAP { place } else { end };
        ends[place] = end.min(place + LONGEST);
    }
    let suffix = |start: u32| &tokens[start as usize..ends[start as usize]];
    let mut starts: Vec<u32> = (0..tokens.len() as u32).collect();
    starts.retain(|&start| !suffix(start).is_empty());
    starts.sort_by_key(|&start| suffix(start));
    // For each length that the latest suffixes share, the first of them.
    let (mut open, mut runs): (Vec<usize>, _) = (Vec::new(), Vec::new());
    for place in 0..starts.len() {
        let next = starts.get(place + 1).map_or(&[][..], |&next| suffix(next));
        let pairs = suffix(starts[place]).iter().zip(next);
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let closed = (1..).zip(&open).skip(shared);
        runs.extend(closed.map(|(length, &first)| (length, first..place + 1)));
        open.resize(shared, place);
    }
    Repeats { starts, runs }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_repeated_run_is_found_once_and_none_crosses_a_gap() {
        let tokens = [1, 2, 3, GAP, 1, 2, 3, 4, GAP, 4, GAP, 4, 1, 2];
        let Repeats { starts, runs } = find(&tokens);
        let described = |(length, range): (usize, Range<usize>)| {
            let mut places = starts[range].to_vec();
            places.sort_unstable();
            (length, places)
        };
        let mut found: Vec<_> = runs.into_iter().map(described).collect();
        found.sort();
        let expected = [
            (1, vec![0, 4, 12]),
            (1, vec![1, 5, 13]),
            (1, vec![2, 6]),
            (1, vec![7, 9, 11]),
            (2, vec![0, 4, 12]),
            (2, vec![1, 5]),
            (3, vec![0, 4]),
        ];
        assert_eq!(found, expected);
    }
}
