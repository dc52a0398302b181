//! A set of small numbers, for the rows of block-by-block relations.

#[derive(Clone, Debug, Default)]
pub(super) struct Bits(Vec<u64>);

/// A set that is mostly empty: its non-zero words, each with its position.
#[derive(Clone, Debug, Default)]
pub(super) struct SparseBits(Vec<(usize, u64)>);

impl Bits {
    /// An empty set that can hold the numbers below `size`.
    pub fn new(size: usize) -> Self {
        Self(vec![0; size.div_ceil(64)])
    }

    pub fn contains(&self, item: usize) -> bool {
        self.0[item / 64] >> (item % 64) & 1 == 1
    }

    pub fn insert(&mut self, item: usize) {
        self.0[item / 64] |= 1 << (item % 64);
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn union_with(&mut self, other: &Bits) {
        self.combine(other, |mine, theirs| mine | theirs);
    }

    pub fn intersect_with(&mut self, other: &Bits) {
        self.combine(other, |mine, theirs| mine & theirs);
    }

    pub fn subtract(&mut self, other: &Bits) {
        self.combine(other, |mine, theirs| mine & !theirs);
    }

    fn combine(&mut self, other: &Bits, operation: impl Fn(u64, u64) -> u64) {
        for (mine, &theirs) in self.0.iter_mut().zip(&other.0) {
            *mine = operation(*mine, theirs);
        }
    }

    pub fn union_with_sparse(&mut self, other: &SparseBits) {
        for &(position, word) in &other.0 {
            self.0[position] |= word;
        }
    }

    /// The least number in `first..=last` that is not in the set.
    pub fn first_absent(&self, first: usize, last: usize) -> Option<usize> {
        let mut mask = u64::MAX << (first % 64);
        for position in first / 64..=last / 64 {
            let absent = !self.0[position] & mask;
            if absent != 0 {
                let item = position * 64 + absent.trailing_zeros() as usize;
                return (item <= last).then_some(item);
            }
            mask = u64::MAX;
        }
        None
    }

    /// The members, in increasing order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(position, &word)| {
            let rest = |word: u64| (word != 0).then_some(word);
            std::iter::successors(rest(word), move |word| rest(word & (word - 1)))
                .map(move |word| position * 64 + word.trailing_zeros() as usize)
        })
    }
}

impl SparseBits {
    /// Adds `item`. Adding in increasing order keeps the set compact.
    pub fn push(&mut self, item: usize) {
        match self.0.last_mut() {
            Some((position, word)) if *position == item / 64 => *word |= 1 << (item % 64),
            _ => self.0.push((item / 64, 1 << (item % 64))),
        }
    }
}
