//! Says which bytes of a function's frame others can see. All the rest are the function's own.

use super::code::{Action, Code, Position};
use super::findings::{Access, Findings, Site};
use super::functions::Function;
use std::ops::Range;
use tdopt_asm::{Author, Marks};

/// Sorted, and apart from each other.
type Ranges = Vec<Range<i64>>;

/// Offsets count from the stack pointer at entry.
#[derive(Default)]
pub struct Frame {
    /// The lowest address of the frame that escapes, if any does.
    pub lowest_escape: Option<i64>,
    /// Its stack pointer moves in ways that are not followed.
    pub is_dynamic: bool,
    pub reaches_below_stack: bool,
    pub alignment: u32,
    bottom: i64,
    /// Saves, spills, and variables that are stated to be plain.
    private: Ranges,
    /// All other bytes that it accesses.
    visible: Ranges,
    /// The instructions that access a fixed offset. Sorted.
    fixed: Vec<Position>,
    /// The calls that may have arguments on the stack. Sorted.
    passing: Vec<Position>,
}

impl Frame {
    pub fn new(code: &Code, function: &Function, found: &Findings) -> Frame {
        let terms = code.owner(function.entry).terms;
        let lowest_access = found.accesses.iter().map(|access| access.offset).min();
        let bottom = found.lowest_stack_pointer.min(lowest_access.unwrap_or(0));
        let is_dynamic = found.is_dynamic || found.moves_stack;
        let lowest_escape = match is_dynamic || found.has_barrier {
            true => Some(bottom),
            false => found.lowest_escape,
        };
        let ranges = |test: &dyn Fn(&Access) -> bool| {
            let own = found.accesses.iter().filter(|access| access.offset < 0);
            united(own.filter(|access| test(access)).map(bytes_of).collect())
        };
        let loaded = ranges(&|access| !access.is_store);
        let saved = ranges(&|access| access.saves.is_some());
        let (arguments, passing) = arguments(code, function, found, &loaded);
        let is_own = |access: &Access| {
            let is_variable = access.marks.has(Marks::PLAIN)
                && (terms.no_volatile || access.marks.has(Marks::LOCAL))
                && lowest_escape.is_none()
                && overlaps(&loaded, bytes_of(access));
            let is_save = match access.is_store {
                true => access.saves.is_some(),
                false => overlaps(&saved, bytes_of(access)),
            };
            let is_compilers = is_save || access.marks.has(Marks::SPILL);
            (is_variable || (is_compilers && terms.author != Author::Unknown))
                && !overlaps(&arguments, bytes_of(access))
                && !found.moves_stack
        };
        // An access that is partly visible is wholly so. The ranges only grow.
        let (mut visible, mut smaller) = (ranges(&|access| !is_own(access)), Vec::new());
        while visible != smaller {
            smaller = visible;
            visible = ranges(&|access| overlaps(&smaller, bytes_of(access)));
        }
        let mut private = ranges(&|access| !overlaps(&visible, bytes_of(access)));
        // What a callee leaves in its own area means nothing.
        let area = i64::from(code.target.isa.convention.callee_area);
        if area > 0 && !is_dynamic && terms.author != Author::Unknown {
            let calls = found
                .sites
                .iter()
                .filter(|site| matches!(code.step(site.position).action, Action::Call(_)));
            let areas = calls
                .filter_map(|site| site.stack_pointer)
                .map(|bottom| bottom..bottom + area);
            private.extend(areas.filter(|area| area.end <= 0 && !overlaps(&visible, area.clone())));
            private = united(private);
        }
        let mut fixed = Vec::from_iter(found.accesses.iter().map(|access| access.position));
        fixed.sort_unstable();
        Frame {
            lowest_escape,
            is_dynamic,
            reaches_below_stack: found.reaches_below_stack,
            alignment: terms.stack_alignment,
            bottom: if is_dynamic { i64::MIN } else { bottom },
            private,
            visible,
            fixed,
            passing,
        }
    }

    pub fn escapes(&self) -> bool {
        self.lowest_escape.is_some()
    }

    pub fn is_shared(&self, offset: i64) -> bool {
        let byte = offset..offset + 1;
        offset >= 0
            || match self.escapes() {
                true => offset >= self.bottom && !overlaps(&self.private, byte),
                false => overlaps(&self.visible, byte),
            }
    }

    pub fn is_beneath(&self, offset: i64) -> bool {
        offset < self.bottom
    }

    pub fn is_fixed_access(&self, position: Position) -> bool {
        self.fixed.binary_search(&position).is_ok()
    }

    pub fn passes_on_stack(&self, call: Position) -> bool {
        self.passing.binary_search(&call).is_ok()
    }
}

/// The bytes that a callee could take for its arguments, and the calls that have some. A callee may
/// overwrite its arguments, so they lie below all that is loaded after the call.
fn arguments(
    code: &Code,
    function: &Function,
    found: &Findings,
    loaded: &Ranges,
) -> (Ranges, Vec<Position>) {
    let is_unexplained = |access: &&Access| {
        access.is_store
            && access.offset < 0
            && access.saves.is_none()
            && !(access.marks).has(Marks::SPILL.with(Marks::LOCAL).with(Marks::VOLATILE))
    };
    let stores = Vec::from_iter(found.accesses.iter().filter(is_unexplained));
    if stores.is_empty() {
        return Default::default();
    }
    let mut by_place = Vec::from_iter(function.blocks.iter().map(|block| block.first).zip(0..));
    by_place.sort_unstable();
    let block_of =
        |at: Position| -> usize { by_place[by_place.partition_point(|block| block.0 <= at) - 1].1 };
    // For each block, the lowest offset that is loaded from there on. They only fall.
    let mut lowest = vec![0; function.blocks.len()];
    for load in found.accesses.iter().filter(|access| !access.is_store) {
        let own = &mut lowest[block_of(load.position)];
        *own = load.offset.min(*own);
    }
    let after = |lowest: &[i64], block: usize| {
        let successors = found.successors[block]
            .as_deref()
            .unwrap_or_default()
            .iter();
        successors.fold(0, |least, &next| lowest[next as usize].min(least))
    };
    let mut has_fallen = true;
    while std::mem::take(&mut has_fallen) {
        for block in (0..lowest.len()).rev() {
            let least = after(&lowest, block).min(lowest[block]);
            has_fallen |= std::mem::replace(&mut lowest[block], least) != least;
        }
    }
    let (mut bytes, mut calls) = (Vec::new(), Vec::new());
    let is_in_registers = |site: &Site| {
        let stated = code.stated_call(site.position);
        stated.is_some_and(|call| call.is_in_registers)
    };
    for site in found.sites.iter().filter(|site| !is_in_registers(site)) {
        let block = block_of(site.position);
        let (own, bound) = (&function.blocks[block], after(&lowest, block));
        let given = stores.iter().filter(|store| {
            let is_just_before = (own.first..own.last).contains(&store.position);
            (site.stack_pointer.unwrap_or(i64::MIN)..bound).contains(&store.offset)
                && (is_just_before || !overlaps(loaded, bytes_of(store)))
        });
        let count = bytes.len();
        bytes.extend(given.map(|store| bytes_of(store)));
        calls.extend((bytes.len() > count).then_some(site.position));
    }
    calls.sort_unstable();
    (united(bytes), calls)
}

fn bytes_of(access: &Access) -> Range<i64> {
    access.offset..access.offset + i64::from(access.bytes)
}

fn united(mut ranges: Vec<Range<i64>>) -> Ranges {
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
