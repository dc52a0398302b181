//! Finds caches by their conflicts, which a few lines far apart are enough to show.
//!
//! Lines at a multiple of a way's size share a set. So misses begin when there are more of them than
//! ways, end when their distance falls below a way's size, and end too when one moves by a line.

use super::Session;
use super::kit::{Code, Item, Kit, SPACING};
use super::packaging::FAR;
use crate::idioms;
use tdopt_asm::Operands;
use tdopt_asm::machine::{Cache, Flow, Op};

const MOST_WAYS: u32 = 8;
/// The loop itself lies in other sets of a way that is no smaller.
const SMALLEST_WAY: u32 = 1024;
const LINES: [u32; 4] = [16, 32, 64, 128];
/// The least memory in which there is anything to find.
pub const LEAST_MEMORY: u64 = 16 * SMALLEST_WAY as u64;
/// A jump must reach across all the lines.
const LARGEST_WAY: u32 = 1 << 16;

#[derive(Default)]
pub(super) struct Caches {
    pub code: Option<Cache>,
    pub data: Option<Cache>,
    pub allocates_on_store: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Jumps,
    Loads,
    /// Loads, but for a store to the last line.
    Store,
}

/// So many lines at one distance, of which the last is moved further.
#[derive(Clone, Copy)]
struct Pattern {
    touch: Touch,
    lines: u32,
    distance: u32,
    moved: u32,
}

pub(super) fn find(session: &mut Session, memory: u64) -> Result<Caches, String> {
    let distance = (1u64 << (memory / 16).ilog2()).min(LARGEST_WAY.into()) as u32;
    let (code, data) = (
        session.cache(Touch::Jumps, distance)?,
        session.cache(Touch::Loads, distance)?,
    );
    let store = data.map(|cache| Pattern {
        touch: Touch::Store,
        lines: u32::from(cache.ways) + 1,
        distance,
        moved: 0,
    });
    let lost = store.map(|pattern| session.lost(pattern)).transpose()?;
    Ok(Caches {
        code,
        data,
        allocates_on_store: lost.is_some_and(|lost| lost >= 1.0),
    })
}

impl Session<'_> {
    fn cache(&mut self, touch: Touch, distance: u32) -> Result<Option<Cache>, String> {
        let mut pattern = Pattern {
            touch,
            lines: 2,
            distance,
            moved: 0,
        };
        let penalty = loop {
            match self.lost(pattern)? {
                lost if lost >= 1.0 => break lost,
                _ if pattern.lines > MOST_WAYS => return Ok(None),
                _ => pattern.lines += 1,
            }
        };
        let mut misses = |pattern: Pattern| self.lost(pattern).map(|lost| lost > penalty / 2.0);
        while pattern.distance > SMALLEST_WAY
            && misses(Pattern {
                distance: pattern.distance / 2,
                ..pattern
            })?
        {
            pattern.distance /= 2;
        }
        let mut line = 0;
        while line + 1 < LINES.len()
            && misses(Pattern {
                moved: LINES[line],
                ..pattern
            })?
        {
            line += 1;
        }
        Ok(Some(Cache {
            bytes: (pattern.lines - 1) * pattern.distance,
            line_bytes: LINES[line] as u16,
            ways: (pattern.lines - 1) as u8,
            miss_penalty: penalty.round().min(1000.0) as u16,
        }))
    }

    /// The cycles that each line loses, against the same lines side by side.
    fn lost(&mut self, pattern: Pattern) -> Result<f64, String> {
        let stage = if pattern.touch == Touch::Jumps {
            "the instruction cache"
        } else {
            "the data cache"
        };
        self.meter.begin(stage, 2 * super::ROUNDS.len());
        let mut cycles = [0.0; 2];
        for (cycles, pattern) in cycles.iter_mut().zip([
            pattern,
            Pattern {
                distance: LINES[0],
                moved: 0,
                ..pattern
            },
        ]) {
            let code = self
                .kit
                .touching(pattern)
                .ok_or_else(|| self.packaging.lacks(self.kit.target, "a test of caches"))?;
            *cycles = self.time(
                &format!(
                    "{stage}, on {} lines {} bytes apart",
                    pattern.lines, pattern.distance
                ),
                &code,
            )?;
        }
        Ok((cycles[0] - cycles[1]) / f64::from(pattern.lines))
    }
}

impl Kit<'_> {
    fn touching(
        &self,
        Pattern {
            touch,
            lines,
            distance,
            moved,
        }: Pattern,
    ) -> Option<Code> {
        let (target, mut body, mut far) = (self.target, self.body(), Vec::new());
        let shift = |line| if line + 1 == lines { moved } else { 0 };
        if touch == Touch::Jumps {
            let labels = Vec::from_iter((0..=lines).map(|_| body.new_label()));
            body.step(self.transfer(Flow::Jump, labels[0]));
            body.place(labels[lines as usize]);
            for (line, pair) in (0..).zip(labels.windows(2)) {
                let items = vec![
                    Item::Label(pair[0]),
                    Item::Step(self.transfer(Flow::Jump, pair[1])?),
                ];
                far.push((line * distance + shift(line), items));
            }
        } else {
            let &(_, opcode, inputs) = target.binaries.iter().find(|each| each.0 == Op::Add)?;
            let mut operands = Operands::from_elem(self.first.into(), 3);
            operands[usize::from(inputs[1])] = self.second.into();
            body.step(idioms::sum(target, self.first, self.base, FAR.into()));
            for line in 0..lines {
                let is_store = touch == Touch::Store && line + 1 == lines;
                body.step(idioms::access(
                    target,
                    is_store,
                    self.results[0],
                    self.first,
                    shift(line) as usize,
                ));
                body.step(Some((opcode, operands.clone())));
                body.fill(SPACING / 2);
            }
        }
        Some(Code {
            far,
            ..body.into_code(&[(self.second, distance.into()), (self.results[0], 0)])?
        })
    }
}
