//! Decides whether a nest is worth transforming: its best plan must beat plain unrolling.

mod search;

use super::pack::Packer;
use super::price::Pricer;
use super::reuse::Maker;
use crate::passes::{Context, Pass, PassSet};
use search::Search;
use tdopt_ir::nest::{Nest, Statement, Trips};
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::tuning;

/// The highest count that is required of a lone loop.
const MOST_REQUIRED: f32 = 48.0;
/// A pass, what the report calls its work, and the loop.
type Change = (Pass, &'static str, Option<u32>);

#[derive(Clone)]
pub(super) struct Plan {
    pub nest: Nest,
    pub changes: Vec<Change>,
    /// The share of the original's cycles that it takes in each case, and their mean with the price of its bytes.
    shares: Trips,
    score: f32,
    pub bytes: u32,
    /// The cycles that the function's price will not show it to save in each call: those that the data
    /// cache loses, and those of other counts than the blocks' weights have.
    pub credit: f32,
    /// The registers that must be saved for it.
    pub saves: usize,
}

impl Plan {
    fn share(&self) -> f32 {
        (self.shares[0] + self.shares[1]) / 2.0
    }

    pub fn has(&self, pass: Pass) -> bool {
        self.changes.iter().any(|change| change.0 == pass)
    }
}

pub(super) struct Planner<'a> {
    maker: Maker<'a>,
    pricer: Pricer<'a>,
    packer: Packer<'a>,
    chosen: PassSet,
    room: u32,
    /// The cycles of each call that a byte must save.
    price_of_byte: f32,
    instruction_bytes: f32,
}

impl<'a> Planner<'a> {
    pub fn new(cx: &Context<'a>, function: &'a SsaFunction, room: u32) -> Planner<'a> {
        let (target, maker) = (
            cx.target,
            Maker {
                target: cx.target,
                function,
            },
        );
        let registers = function.lifted.allocatable & target.integers;
        let bytes = function.bytes_of(target, function.insts()).max(1) as f32;
        let instructions = function.insts().count().max(1) as f32;
        let by_share = cx.weight_of_size as f32 * super::cycles(function) / bytes;
        Planner {
            maker,
            pricer: Pricer {
                target,
                registers: [registers.len(), (registers - function.lifted.kept).len()],
                tests: 0.0,
                has_hardware_loops: cx.options.hardware_loops,
                steps_freely: target
                    .steppers
                    .iter()
                    .any(|each| function.has(target, each.opcode)),
            },
            packer: Packer {
                maker,
                lanes: &cx.catalogs.lanes,
            },
            chosen: cx.chosen,
            room,
            price_of_byte: cx.price_of_byte.map_or(by_share, |price| price as f32),
            instruction_bytes: bytes / instructions,
        }
    }

    pub fn may(&self, pass: Pass) -> bool {
        self.chosen.contains(pass)
    }

    /// The best plan for a nest that is entered so often in each call, if it beats plain unrolling.
    pub fn plan(&self, nest: &Nest, entries: f32) -> Option<Plan> {
        let bare = Nest {
            scope: nest.scope.without_setup(),
            ..nest.clone()
        };
        let search = Search {
            planner: self,
            target: self.maker.target,
            original: self.pricer.price(&bare),
            entries,
        };
        let mut best = search.best(search.priced(nest.clone(), Vec::new()));
        let outermost = nest.body.iter().find_map(Statement::as_loop);
        if let Some(own) = outermost.filter(|own| own.height() > 0 && self.may(Pass::Version)) {
            best.changes
                .push((Pass::Version, "nests whose tests are made once", own.origin));
        }
        (!best.changes.is_empty() && best.bytes <= self.room).then_some(())?;
        let plain = Planner {
            pricer: Pricer {
                tests: tuning::INNER_TESTS,
                ..self.pricer
            },
            ..*self
        };
        let rival = Search {
            planner: &plain,
            ..search
        }
        .unrolled(bare);
        let is_nest = outermost.is_some_and(|own| own.height() > 0);
        let bar = if is_nest {
            rival.share()
        } else {
            rival.share().min(1.0)
        };
        (best.share() < (1.0 - tuning::NEST_GAIN) * bar && best.score < rival.score)
            .then_some(())?;
        let unseen = (rival.share() - best.share()) - (rival.shares[0] - best.shares[0]);
        best.credit += unseen.max(0.0) * search.original.cycles[0] * entries;
        if let Some(own) = outermost.filter(|own| own.height() == 0 && own.trips[0] != own.trips[1])
        {
            // A count too short to earn the tests back goes to the original at once.
            let saved = [0, 1].map(|case| {
                (rival.shares[case] - best.shares[case]) * search.original.cycles[case]
            });
            let each = (saved[1] - saved[0]) / (own.trips[1] - own.trips[0]);
            let least =
                (own.trips[0] - saved[0] / each.max(f32::EPSILON)).clamp(1.0, MOST_REQUIRED);
            if own.count.as_number().is_none() {
                best.nest.scope.require_count(&own.count, least as i64)?;
            }
        }
        Some(best)
    }
}
