//! Packs functions for the page, as a stream of small numbers. `unpack` in `templates/report.js`
//! reads the same fields in the same order.

use super::timing::{BlockTiming, FunctionTiming, Stall, StepId};
use rustc_hash::FxHashMap;

/// A digit is this letter plus five bits, plus 32 if more digits follow. None is special in HTML.
const ZERO: u8 = b'?';

#[derive(Default)]
pub(super) struct Packer {
    pub code: String,
    /// `code` gives a string by its place in this list.
    pub strings: Vec<String>,
    places: FxHashMap<String, u64>,
}

impl Packer {
    fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        for mut number in numbers {
            while number >= 32 {
                self.code.push(char::from(ZERO + 32 + (number % 32) as u8));
                number /= 32;
            }
            self.code.push(char::from(ZERO + number as u8));
        }
    }

    fn string(&mut self, text: &str) {
        let place = self.places.get(text).copied().unwrap_or_else(|| {
            let place = self.strings.len() as u64;
            self.places.insert(text.to_owned(), place);
            self.strings.push(text.to_owned());
            place
        });
        self.numbers([place]);
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut pack: impl FnMut(&mut Packer, T),
    ) {
        let items = items.into_iter();
        self.numbers([items.len() as u64]);
        items.for_each(|item| pack(self, item));
    }

    pub fn function(&mut self, function: &FunctionTiming) {
        self.numbers([function.cycles, function.lower_bound]);
        self.numbers([function.instructions, function.bytes]);
        self.list(&function.blocks, Packer::block);
        self.list(&function.loops, |packer, each| {
            packer.list(&each.path, |packer, &at| packer.numbers([at as u64]));
            packer.numbers([(100.0 * each.cycles_per_iteration).round() as u64]);
            packer.stalls(&each.stalls, 0);
        });
    }

    /// With instructions counted from `first`.
    fn stalls(&mut self, stalls: &[Stall], first: StepId) {
        self.list(stalls, |packer, stall| {
            packer.numbers([stall.at.id, stall.by.id].map(|id| (id - first).into()));
            packer.numbers([stall.start, stall.cycles]);
            packer.string(&stall.reason());
        });
    }

    fn block(&mut self, block: &BlockTiming) {
        self.string(&block.name);
        self.numbers([block.line.into(), (block.weight * 1e4).round() as u64]);
        self.numbers([block.cycles, block.lower_bound]);
        self.string(block.bound_by);
        self.list(block.runs, |packer, runs| packer.numbers([runs]));
        let mut line = block.line;
        self.list(&block.instructions, |packer, step| {
            packer.string(&step.text);
            let comment = Some(&step.comment[..]).filter(|comment| !comment.is_empty());
            packer.list(comment, Packer::string);
            packer.numbers([(step.line - std::mem::replace(&mut line, step.line)).into()]);
            packer.numbers(step.slot.map_or([0; 4], |slot| {
                let under_way = slot.ready - slot.issue - slot.issue_cycles;
                [slot.issue, slot.issue_cycles, under_way, slot.penalty]
            }));
        });
        self.stalls(&block.stalls, block.first);
        self.list(&block.dependences, |packer, link| {
            let strength = u32::from(link.latency) * 4 + link.kind as u32;
            packer
                .numbers([link.from - block.first, link.to - block.first, strength].map(u64::from));
        });
        self.numbers([block.critical_path.cycles]);
        self.list(&block.critical_path.instructions, |packer, each| {
            packer.numbers([(each.id - block.first).into()]);
        });
        self.list(&block.pressure, |packer, each| {
            packer.string(each.unit);
            packer.numbers([each.percent_of(block.cycles)]);
        });
        self.list(&block.exits, |packer, exit| {
            packer.list(exit.to, |packer, to| packer.numbers([to as u64]));
            packer.numbers([(100.0 * exit.probability).round() as u64, exit.penalty]);
            packer.stalls(exit.stall.as_slice(), 0);
        });
    }
}
