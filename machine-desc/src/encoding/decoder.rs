//! Builds the decision trees that lead from a word to the few encodings that it can have.

use crate::model::{Decoder, Encoding, EncodingId};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Trying so many takes no longer than a further switch.
const FEW: usize = 3;

/// One for each size, the shortest first.
pub(crate) fn build(encodings: &[Encoding]) -> &'static [(u8, Decoder)] {
    let all = (0..encodings.len() as u16).map(EncodingId);
    let by_size = grouped(all, |id| encodings[id.index()].layout.size);
    Vec::from_iter(by_size.map(|(size, ids)| (size, tree(encodings, ids, 0)))).leak()
}

fn grouped<Key: Ord>(
    ids: impl IntoIterator<Item = EncodingId>,
    key: impl Fn(EncodingId) -> Key,
) -> impl Iterator<Item = (Key, Vec<EncodingId>)> {
    let mut groups = BTreeMap::<Key, Vec<_>>::new();
    for id in ids {
        groups.entry(key(id)).or_default().push(id);
    }
    groups.into_iter()
}

/// Switches on the bits that all of `ids` fix. Ends because `tested` grows.
fn tree(encodings: &[Encoding], mut ids: Vec<EncodingId>, tested: u64) -> Decoder {
    let layout = |id: EncodingId| &encodings[id.index()].layout;
    let mask = ids.iter().fold(!tested, |all, &id| all & layout(id).mask);
    if mask == 0 || ids.len() <= FEW {
        ids.sort_by_key(|&id| Reverse(layout(id).mask.count_ones()));
        return Decoder::Among(ids.leak());
    }
    let cases = grouped(ids, |id| layout(id).fixed & mask)
        .map(|(bits, ids)| (bits, tree(encodings, ids, tested | mask)));
    Decoder::Switch {
        mask,
        cases: Vec::from_iter(cases).leak(),
    }
}

impl Decoder {
    pub(super) fn candidates(&self, word: u64) -> &'static [EncodingId] {
        match *self {
            Decoder::Among(ids) => ids,
            Decoder::Switch { mask, cases } => cases
                .binary_search_by_key(&(word & mask), |case| case.0)
                .map_or(&[], |at| cases[at].1.candidates(word)),
        }
    }
}
