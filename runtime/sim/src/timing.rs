//! Prices each run of a block.
//!
//! What a block costs on the pipeline model depends only on the state in which it finds the pipeline,
//! on which of its accesses overlap the last stores, and on how it ends. So it is issued once for each
//! of these, and the cycles and the next state are looked up from then on. Cache misses and slow
//! fetches hold the whole pipeline, and are added.

use crate::Board;
use crate::block::{Block, MOST_ACCESSING_STEPS};
use crate::cache::Lines;
use crate::program::{After, Program};
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hasher};
use tdopt_asm::machine::{Cache, Target};
use tdopt_asm::pipeline::Pipeline;

/// Beyond so many, all that was learnt is forgotten, which bounds the memory.
const MOST_PRICES: usize = 1 << 17;

/// The bytes of the last stores, the youngest first.
type Stores = [(u64, u64); 4];

const _: () = assert!(4 * MOST_ACCESSING_STEPS <= u64::BITS as usize);

/// How a block ended.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Way {
    pub is_taken: bool,
    pub is_backward: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Situation {
    state: u64,
    /// For each accessing step, a bit for each of the last stores that it overlaps.
    overlaps: u64,
    way: Way,
}

#[derive(Clone, Copy)]
struct Price {
    cycles: u64,
    state: u64,
}

pub(crate) struct Timer<'t> {
    target: &'t Target,
    /// The hash of the pipeline's state, and a pipeline for each hash.
    state: u64,
    pipelines: FxHashMap<u64, Pipeline<'t>>,
    prices: FxHashMap<(usize, Situation), Price>,
    /// For each block, the last price when it fell through and when it did not.
    latest: Vec<[Option<(Situation, Price)>; 2]>,
    /// Present if the core's timing depends on them.
    stores: Option<Stores>,
    straddle_penalty: u64,
    misaligned_penalty: u64,
    /// Stores to these pass the cache by.
    devices: [Option<u64>; 2],
    pub instruction_cache: Option<Lines>,
    pub data_cache: Option<Lines>,
}

impl<'t> Timer<'t> {
    /// Caches and fetches count only for a linked program, as they depend on the real addresses.
    pub fn new(target: &'t Target, board: &Board, is_linked: bool) -> Timer<'t> {
        let (core, pipeline) = (target.core, Pipeline::new(target));
        let instruction_cache = Cache {
            bytes: core.instruction_cache_bytes,
            line_bytes: core.instruction_cache_line_bytes,
            ways: core.instruction_cache_ways,
            miss_penalty: core.instruction_cache_miss_penalty,
        };
        let lines = |cache| is_linked.then_some(cache).and_then(Lines::new);
        let state = hash(&pipeline);
        Timer {
            target,
            state,
            pipelines: FxHashMap::from_iter([(state, pipeline)]),
            prices: FxHashMap::default(),
            latest: Vec::new(),
            stores: (core.store_to_load_penalty > 0 || !core.has_interlocks).then(Stores::default),
            straddle_penalty: if is_linked {
                core.straddle_penalty.into()
            } else {
                0
            },
            misaligned_penalty: core.misaligned_penalty.unwrap_or(0).into(),
            devices: [board.console, board.exit],
            instruction_cache: lines(instruction_cache),
            data_cache: lines(core.data_cache),
        }
    }

    /// The cycles of one run of the block with this number, whose accesses had these addresses.
    #[inline]
    pub fn run(
        &mut self,
        program: &Program,
        (id, block): (usize, &Block),
        addresses: &[u64],
        way: Way,
    ) -> u64 {
        let stores = self.stores;
        let situation = Situation {
            state: self.state,
            overlaps: self.overlaps(program, block, addresses),
            way,
        };
        let latest = self
            .latest
            .get(id)
            .and_then(|each| each[usize::from(way.is_taken)]);
        let price = match latest {
            Some((known, price)) if known == situation => price,
            _ => self.look_up(id, situation, |pipeline| {
                pipeline.move_stores(stores.unwrap_or_default());
                issue(pipeline, program, block, addresses, way);
            }),
        };
        self.state = price.state;
        price.cycles + self.misses(block, addresses) + self.misaligned(block, addresses)
    }

    /// What a jump to this block loses if its first instruction lies in two fetched words.
    #[inline]
    pub fn straddle(&self, program: &Program, block: &Block) -> u64 {
        if self.straddle_penalty == 0 {
            return 0;
        }
        let word = u64::from(self.target.core.fetch_bytes);
        let first = &program.steps[block.steps.start as usize].bytes;
        let size = first.end - first.start;
        // Cores fetch a power of two, and dividing is slow.
        let offset = first.start & (word - 1);
        self.straddle_penalty * u64::from(offset > 0 && offset + size > word)
    }

    #[inline]
    fn misses(&mut self, block: &Block, addresses: &[u64]) -> u64 {
        let mut cycles = 0;
        if let Some(cache) = &mut self.instruction_cache {
            cycles += cache.read(block.bytes.clone());
        }
        if let Some(cache) = &mut self.data_cache {
            for (access, &address) in block.accesses.iter().zip(addresses) {
                let allocates = !access.is_store
                    || self.target.core.allocates_on_store
                        && !self.devices.contains(&Some(address));
                cycles += cache.access(address, allocates);
            }
        }
        cycles
    }

    /// What the accesses that cross the end of a word lose.
    #[inline]
    fn misaligned(&self, block: &Block, addresses: &[u64]) -> u64 {
        let word = u64::from(self.target.isa.address_width / 8);
        let accesses = block.accesses.iter().zip(addresses);
        let crossing = accesses
            .filter(|&(access, address)| (address & (word - 1)) + u64::from(access.bytes) > word);
        self.misaligned_penalty * crossing.count() as u64
    }

    #[inline]
    fn overlaps(&mut self, program: &Program, block: &Block, addresses: &[u64]) -> u64 {
        let Some(stores) = &mut self.stores else {
            return 0;
        };
        let mut bits = 0;
        for (access, &start) in block.accesses.iter().zip(addresses) {
            if !access.is_first {
                continue;
            }
            let info = self.target.info(program.steps[access.step as usize].opcode);
            let end = start.wrapping_add(info.access_bytes.into());
            if info.loads || !self.target.core.has_interlocks {
                for store in *stores {
                    bits = bits << 1 | u64::from(store.0 < end && start < store.1);
                }
            }
            if info.stores {
                *stores = [(start, end), stores[0], stores[1], stores[2]];
            }
        }
        bits
    }

    fn look_up(&mut self, id: usize, situation: Situation, issue: impl Fn(&mut Pipeline)) -> Price {
        let price = self
            .prices
            .get(&(id, situation))
            .copied()
            .unwrap_or_else(|| {
                let mut pipeline = self.pipelines[&situation.state].clone();
                let before = pipeline.elapsed();
                issue(&mut pipeline);
                let price = Price {
                    cycles: pipeline.elapsed() - before,
                    state: hash(&pipeline),
                };
                if self.prices.len() >= MOST_PRICES {
                    self.prices.clear();
                    self.pipelines.clear();
                    self.latest.clear();
                }
                self.pipelines.entry(price.state).or_insert(pipeline);
                self.prices.insert((id, situation), price);
                price
            });
        if self.latest.len() <= id {
            self.latest.resize(id + 1, [None; 2]);
        }
        self.latest[id][usize::from(situation.way.is_taken)] = Some((situation, price));
        price
    }
}

fn hash(pipeline: &Pipeline) -> u64 {
    let mut hasher = DefaultHasher::new();
    pipeline.hash_future(&mut hasher);
    hasher.finish()
}

fn issue(pipeline: &mut Pipeline, program: &Program, block: &Block, addresses: &[u64], way: Way) {
    for at in block.steps.clone() {
        let step = &program.steps[at as usize];
        let mut accesses = block.accesses.iter().zip(addresses);
        let address = accesses.find(|each| each.0.step == at).map(|each| *each.1);
        pipeline.issue_accessing(step.opcode, &step.operands, at, address);
    }
    if matches!(block.after, After::Transfer(_)) {
        let timing = program
            .target
            .timing_of(program.steps[block.steps.end as usize - 1].opcode);
        pipeline.lose(timing.penalty(way.is_backward, way.is_taken).into());
    }
}
