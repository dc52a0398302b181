//! The numbers that are fitted, and the core that they make.

use super::Like;
use super::laws::Law;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use tdopt_asm::machine::{
    Core, Machine, Opcode, OverwritePolicy, Penalties, ReadAdvance, ReadId, ResourceUse, Statement,
    Target, WriteId, WriteTiming,
};

const MOST_CYCLES: i32 = 400;
const MOST_UNITS: usize = 32;
const POLICIES: [OverwritePolicy; 3] = [
    OverwritePolicy::Free,
    OverwritePolicy::WriterWaits,
    OverwritePolicy::ReaderWaitsForBoth,
];

/// One number. They are chosen so that each has an effect of its own, and 0 is the simplest core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Knob {
    Stall(WriteId),
    /// The latency, less the stall and one.
    Wait(WriteId),
    /// Where results come in order: how much sooner than an addition it finishes, if it has no result.
    Lead(WriteId),
    /// The cycles after its own for which it keeps a unit to itself.
    Hold(WriteId),
    /// One more than the number of an earlier class whose unit that is.
    HeldWith(WriteId),
    /// How many may issue in a cycle, if that is not the issue width.
    Pipes(WriteId),
    /// One more than the number of an earlier class that has the same pipes.
    PipedWith(WriteId),
    BeginsGroup(WriteId),
    EndsGroup(WriteId),
    Penalty {
        write: WriteId,
        is_backward: bool,
        is_taken: bool,
    },
    /// For the results of one class, this adds to the advance for all.
    Advance(ReadId, Option<WriteId>),
    /// A place in `POLICIES`.
    Overwrite,
    ReplayPenalty,
    /// Less one.
    ReplayWindow,
    Straddle,
}

#[derive(Clone)]
pub(super) struct Timing {
    pub width: u8,
    pub completes_in_order: bool,
    knobs: BTreeMap<Knob, i32>,
    pub laws: BTreeMap<WriteId, Law>,
}

impl Knob {
    pub fn range(self, timing: &Timing) -> RangeInclusive<i32> {
        let width = timing.width;
        let if_wide = |most: i32| 0..=if width > 1 { most } else { 0 };
        match self {
            Knob::Wait(_) => -i32::from(width > 1)..=MOST_CYCLES,
            Knob::HeldWith(write) => 0..=write.0.into(),
            Knob::Pipes(_) => 0..=i32::from(width) - 1,
            Knob::PipedWith(write) => if_wide(write.0.into()),
            Knob::BeginsGroup(_) | Knob::EndsGroup(_) => if_wide(1),
            Knob::Advance(..) => -MOST_CYCLES..=MOST_CYCLES,
            Knob::Lead(_) => 0..=4 * i32::from(timing.completes_in_order),
            Knob::Overwrite => 0..=2,
            Knob::ReplayWindow => 0..=4,
            _ => 0..=MOST_CYCLES,
        }
    }
}

impl Timing {
    pub fn new(width: u8, completes_in_order: bool, laws: BTreeMap<WriteId, Law>) -> Timing {
        Timing {
            width,
            completes_in_order,
            knobs: BTreeMap::new(),
            laws,
        }
    }

    pub fn get(&self, knob: Knob) -> i32 {
        self.knobs.get(&knob).copied().unwrap_or(0)
    }

    pub fn with(&self, knob: Knob, value: i32) -> Timing {
        let mut changed = self.clone();
        changed.knobs.insert(knob, value);
        changed.knobs.retain(|_, value| *value != 0);
        changed
    }

    /// Those that are not 0.
    pub fn turned(&self) -> Vec<Knob> {
        self.knobs.keys().copied().collect()
    }

    /// What is added to every latency and every advance, so that nothing finishes before it has issued.
    fn depth(&self) -> i32 {
        let leads = self
            .knobs
            .iter()
            .filter(|each| matches!(each.0, Knob::Lead(_)));
        leads.map(|each| *each.1).max().unwrap_or(0)
    }

    /// The class whose unit this one uses.
    fn owner(&self, write: WriteId, shared: fn(WriteId) -> Knob) -> WriteId {
        match self.get(shared(write)) {
            0 => write,
            other => self.owner(WriteId(other as u16 - 1), shared),
        }
    }
}

pub(super) struct Model<'a> {
    pub blank: &'static Machine,
    pub like: &'a Like<'a>,
    /// Those that are measured.
    pub classes: Vec<WriteId>,
    /// The instruction that stood for each.
    pub samples: Vec<Opcode>,
}

impl Model<'_> {
    pub fn target(&self, timing: &Timing) -> Target {
        let core = self.core(timing);
        Target::new(Box::leak(Box::new(Machine {
            isa: self.blank.isa,
            core,
        })))
    }

    /// The measured class that another is timed as.
    pub fn measured(&self, write: WriteId) -> Option<WriteId> {
        let lineage = std::iter::successors(Some(write), |&write| self.like.parent(write));
        lineage
            .take_while(|&write| !self.like.is_stated(write))
            .find(|write| self.classes.contains(write))
    }

    pub fn core(&self, timing: &Timing) -> Core {
        let (blank, mut units) = (&self.blank.core, Vec::new());
        let own = Vec::from_iter(
            self.classes
                .iter()
                .map(|&write| self.write_timing(timing, write, &mut units)),
        );
        let all = (0..blank.writes.len() as u16).map(WriteId);
        let writes = all.clone().map(|write| {
            let place = self
                .classes
                .iter()
                .position(|&each| Some(each) == self.measured(write));
            place.map_or(blank.writes[write.index()], |place| own[place])
        });
        // Those for one class come first, since the first that applies counts.
        let for_one = timing.turned().into_iter().filter_map(|knob| match knob {
            Knob::Advance(read, Some(write)) => Some((read, Some(write), timing.get(knob))),
            _ => None,
        });
        let reads = (0..self.blank.isa.sched_reads.len() as u16).map(ReadId);
        let advances =
            for_one
                .chain(reads.map(|read| (read, None, 0)))
                .filter_map(|(read, write, own)| {
                    let cycles = own + timing.get(Knob::Advance(read, None)) + timing.depth();
                    let writes = all
                        .clone()
                        .filter(|&each| write.is_some() && self.measured(each) == write);
                    (cycles != 0 || write.is_some()).then(|| ReadAdvance {
                        read,
                        cycles: cycles as i16,
                        writes: Vec::from_iter(writes).leak(),
                    })
                });
        let replay = timing.get(Knob::ReplayPenalty) as u16;
        Core {
            issue_width: timing.width,
            completes_in_order: timing.completes_in_order,
            overwrite: POLICIES[timing.get(Knob::Overwrite) as usize],
            store_to_load_penalty: replay,
            store_to_load_window: if replay > 0 {
                1 + timing.get(Knob::ReplayWindow) as u16
            } else {
                0
            },
            straddle_penalty: timing.get(Knob::Straddle) as u16,
            units: units.leak(),
            writes: Vec::from_iter(writes).leak(),
            advances: Vec::from_iter(advances).leak(),
            ..*blank
        }
    }

    fn write_timing(
        &self,
        timing: &Timing,
        write: WriteId,
        units: &mut Vec<&'static str>,
    ) -> WriteTiming {
        let isa = self.blank.isa;
        let mut resource = |owner: WriteId, suffix: &str, count: i32, cycles: i32| {
            let class = isa.sched_writes[owner.index()];
            let name = self
                .like
                .free_name(class.strip_prefix("Write").unwrap_or(class).to_owned() + suffix);
            if !units.contains(&name.as_str()) && units.len() + count as usize <= MOST_UNITS {
                units.extend(std::iter::repeat_n(&*name.clone().leak(), count as usize));
            }
            let places = Vec::from_iter(
                (0..)
                    .zip(&*units)
                    .filter(|each| *each.1 == name)
                    .map(|each| each.0),
            );
            let name = units[usize::from(*places.first()?)];
            Some(ResourceUse {
                name,
                units: places.leak(),
                cycles: cycles as u16,
            })
        };
        let (piped, held) = (
            timing.owner(write, Knob::PipedWith),
            timing.owner(write, Knob::HeldWith),
        );
        let (pipes, hold) = (
            timing.get(Knob::Pipes(piped)),
            timing.get(Knob::Hold(write)),
        );
        let is_holder = hold > 0 || held != write;
        let resources = [
            (pipes > 0).then(|| resource(piped, "Pipe", pipes, 1)),
            is_holder.then(|| resource(held, "Unit", 1, 1 + hold)),
        ];

        let record = self
            .samples
            .iter()
            .map(|&opcode| &isa[opcode])
            .find(|record| record.write == write);
        let has_result = record.is_some_and(|record| {
            record.operands.iter().any(|slot| slot.write.is_some())
                || !record.implicit_defs.is_empty()
        });
        let jumps = |statement: &Statement| {
            matches!(
                statement,
                Statement::Branch { .. } | Statement::Jump { .. } | Statement::Call { .. }
            )
        };
        let is_transfer = record.is_some_and(|record| record.statements.iter().any(jumps));
        let is_branch = record.is_some_and(|record| {
            record
                .statements
                .iter()
                .any(|each| matches!(each, Statement::Branch { .. }))
        });
        let penalty = |is_backward, is_taken| {
            timing.get(Knob::Penalty {
                write,
                is_backward,
                is_taken,
            })
        };
        let ways = [false, true]
            .map(|is_backward| [false, true].map(|is_taken| penalty(is_backward, is_taken)));
        // What a branch loses whichever way it goes is better called a stall.
        let always = ways.as_flattened().iter().copied().min().unwrap_or(0);
        let penalties = |[not_taken, taken]: [i32; 2]| Penalties {
            taken: (taken - always) as u16,
            not_taken: (not_taken - always) as u16,
        };
        let stall = timing.get(Knob::Stall(write)) + always;
        let blank = self.blank.core.writes[write.index()];
        WriteTiming {
            latency: match () {
                () if has_result && !is_transfer => {
                    1 + timing.depth() + stall + timing.get(Knob::Wait(write))
                }
                () if is_transfer || timing.completes_in_order => {
                    1 + timing.depth() - timing.get(Knob::Lead(write))
                }
                () => 0,
            } as u16,
            resources: Vec::from_iter(resources.into_iter().flatten().flatten()).leak(),
            micro_ops: 1,
            stall: stall as u16,
            begins_group: timing.get(Knob::BeginsGroup(write)) != 0,
            ends_group: timing.get(Knob::EndsGroup(write)) != 0,
            // The same code may also run on the core that this one is like.
            depends_on_data: self.like.machine.core.writes[write.index()].depends_on_data
                || timing
                    .laws
                    .get(&write)
                    .is_some_and(|law| law.reads_register),
            forward: penalties(ways[0]),
            backward: penalties(ways[usize::from(is_branch || ways[1] != [0; 2])]),
            ..blank
        }
    }
}
