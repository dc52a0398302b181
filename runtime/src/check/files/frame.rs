//! Says which bytes of a function's frame others can see. All the rest are the function's own.

use super::code::Position;
use super::findings::{Access, Findings};
use std::ops::Range;

/// Offsets count from the stack pointer at entry.
#[derive(Default)]
pub struct Frame {
    /// The lowest address of the frame that escapes, if any does.
    pub lowest_escape: Option<i64>,
    /// Its stack pointer moves in ways that are not followed.
    pub is_dynamic: bool,
    pub reaches_below_stack: bool,
    bottom: i64,
    /// Sorted, and apart from each other.
    private: Vec<Range<i64>>,
    /// Bytes that are stored and never loaded, and lie below all that escapes. Sorted.
    unread: Vec<Range<i64>>,
    /// The instructions that access a fixed offset. Sorted.
    fixed: Vec<Position>,
    word: i64,
}

impl Frame {
    pub fn new(found: &Findings, word: i64) -> Frame {
        let ranges = |test: &dyn Fn(&Access) -> bool| {
            let chosen = found
                .accesses
                .iter()
                .filter(|access| access.offset < 0 && test(access));
            united(chosen.map(bytes_of).collect())
        };
        let overwritten =
            ranges(&|access| access.is_store && access.saves.is_none() && !access.is_spill);
        let private = ranges(&|access| {
            access.is_spill || (access.saves.is_some() && !overlaps(&overwritten, bytes_of(access)))
        });
        let loaded = ranges(&|access| !access.is_store);
        let unread = ranges(&|access| {
            let bytes = bytes_of(access);
            found.lowest_escape.is_none_or(|lowest| bytes.end <= lowest)
                && !overlaps(&loaded, bytes.clone())
                && !overlaps(&private, bytes)
        });
        let lowest_access = found.accesses.iter().map(|access| access.offset).min();
        let bottom = found.lowest_stack_pointer.min(lowest_access.unwrap_or(0));
        let mut fixed: Vec<Position> = found
            .accesses
            .iter()
            .map(|access| access.position)
            .collect();
        fixed.sort_unstable();
        let is_dynamic = found.is_dynamic || found.moves_stack;
        Frame {
            lowest_escape: if is_dynamic || found.has_barrier {
                Some(bottom)
            } else {
                found.lowest_escape
            },
            is_dynamic,
            reaches_below_stack: found.reaches_below_stack,
            bottom: if is_dynamic { i64::MIN } else { bottom },
            private: if found.moves_stack {
                Vec::new()
            } else {
                private
            },
            unread,
            fixed,
            word,
        }
    }

    pub fn escapes(&self) -> bool {
        self.lowest_escape.is_some()
    }

    pub fn is_shared(&self, offset: i64) -> bool {
        offset >= 0
            || (self.escapes()
                && offset >= self.bottom
                && !overlaps(&self.private, offset..offset + 1))
    }

    pub fn is_beneath(&self, offset: i64) -> bool {
        offset < self.bottom
    }

    pub fn is_fixed_access(&self, position: Position) -> bool {
        self.fixed.binary_search(&position).is_ok()
    }

    /// How many bytes from a call's stack pointer on look like arguments: stores that nothing
    /// loads, with no gaps but those that alignment leaves.
    pub fn argument_bytes(&self, stack_pointer: i64) -> i64 {
        let mut end = stack_pointer;
        for range in self.unread.iter().filter(|range| range.end > stack_pointer) {
            let gap = if end == stack_pointer {
                1
            } else {
                2 * self.word
            };
            if range.start >= end + gap {
                break;
            }
            end = range.end;
        }
        end - stack_pointer
    }

    /// Takes the arguments of calls out of what is shared, for a frame whose low end has moved.
    pub fn detach_arguments(&mut self) {
        self.bottom += self.argument_bytes(self.bottom);
    }
}

fn bytes_of(access: &Access) -> Range<i64> {
    access.offset..access.offset + i64::from(access.bytes)
}

fn united(mut ranges: Vec<Range<i64>>) -> Vec<Range<i64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

fn overlaps(sorted: &[Range<i64>], bytes: Range<i64>) -> bool {
    let first = sorted.partition_point(|range| range.end <= bytes.start);
    sorted
        .get(first)
        .is_some_and(|range| range.start < bytes.end)
}
