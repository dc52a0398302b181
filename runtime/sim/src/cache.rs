//! Which lines a cache holds. In each set, the one that was used least recently makes room.

use std::ops::Range;
use tdopt_asm::machine::Cache;

/// A larger cache is taken to have so many lines.
const MOST_LINES: u64 = 1 << 24;

pub(crate) struct Lines {
    /// Each set in turn, the latest first. An entry is a line's number plus one.
    held: Vec<u64>,
    sets: u64,
    ways: usize,
    line_bits: u32,
    miss_penalty: u64,
    pub misses: u64,
}

impl Lines {
    pub fn new(cache: Cache) -> Option<Lines> {
        let (line_bits, ways) = (cache.line_bytes.ilog2(), u64::from(cache.ways));
        let sets = (u64::from(cache.bytes) >> line_bits).min(MOST_LINES) / ways;
        (sets > 0).then(|| Lines {
            held: vec![0; (sets * ways) as usize],
            sets,
            ways: ways as usize,
            line_bits,
            miss_penalty: cache.miss_penalty.into(),
            misses: 0,
        })
    }

    /// The cycles that an access loses. A miss fetches the line only if it `allocates`.
    #[inline]
    pub fn access(&mut self, address: u64, allocates: bool) -> u64 {
        self.use_line(address >> self.line_bits, allocates)
    }

    /// The cycles that reading all these bytes loses.
    #[inline]
    pub fn read(&mut self, bytes: Range<u64>) -> u64 {
        let last = bytes.end.saturating_sub(1) >> self.line_bits;
        (bytes.start >> self.line_bits..last + 1)
            .map(|line| self.use_line(line, true))
            .sum()
    }

    #[inline]
    fn use_line(&mut self, line: u64, allocates: bool) -> u64 {
        let set = match self.sets.is_power_of_two() {
            true => line & (self.sets - 1),
            false => line % self.sets,
        };
        let (set, entry) = (
            &mut self.held[set as usize * self.ways..][..self.ways],
            line.wrapping_add(1),
        );
        match set.iter().position(|&each| each == entry) {
            Some(0) => {}
            Some(way) => set[..=way].rotate_right(1),
            None if allocates => {
                set.rotate_right(1);
                set[0] = entry;
                self.misses += 1;
                return self.miss_penalty;
            }
            None => {}
        }
        0
    }
}
