//! The cycles that an innermost loop takes to go round, once its pipeline has settled.

use super::{BlockTiming, LoopTiming, Subject, trace};
use tdopt_asm::pipeline::{Cycle, Pipeline};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::loops::{LoopId, Loops};
use tdopt_ir::{BlockId, cost};

const WARM_UP: u32 = 8;
/// A pattern that repeats every one, two, three or four iterations fits this evenly.
const MEASURED: u32 = 24;

pub(super) fn loops(subject: &Subject, blocks: &[BlockTiming]) -> Vec<LoopTiming> {
    let cfg = subject.function.cfg();
    let loops = cfg.loops();
    let mut timed: Vec<LoopTiming> = loops
        .ids()
        .filter(|&index| loops[index].is_innermost)
        .filter_map(|index| likeliest_path(subject, &cfg, loops, index))
        .map(|path| go_round(subject, blocks, &path))
        .collect();
    timed.sort_by_key(|each| each.path[0]);
    timed
}

/// `None` if it leads into a cycle with several entries. Ends because each step but the last goes
/// forward in reverse postorder.
fn likeliest_path(
    subject: &Subject,
    cfg: &Cfg,
    loops: &Loops,
    index: LoopId,
) -> Option<Vec<BlockId>> {
    let header = loops[index].header;
    let mut path = vec![header];
    loop {
        let from = path[path.len() - 1];
        let block = &subject.function[from];
        let goes_on = |&to: &BlockId| {
            to == header || (loops.contains(index, to) && !cfg.is_retreating(from, to))
        };
        let onward = block.successors().filter(goes_on);
        match onward.max_by(|&a, &b| block.probability(a).total_cmp(&block.probability(b)))? {
            next if next == header => return Some(path),
            next => path.push(next),
        }
    }
}

fn go_round(subject: &Subject, blocks: &[BlockTiming], path: &[BlockId]) -> LoopTiming {
    let (target, function, places) = (subject.target, subject.function, &subject.places);
    let edges = path.iter().zip(path.iter().cycle().skip(1));
    let penalties: Vec<Cycle> = edges
        .map(|(&from, &to)| cost::penalty(target, function, places, from, to).into())
        .collect();
    let mut pipeline = Pipeline::new(target);
    let (mut start, mut stalls) = (0, Vec::new());
    for iteration in 0..WARM_UP + MEASURED {
        if iteration == WARM_UP {
            start = pipeline.elapsed();
        }
        stalls.clear();
        for (&block, &penalty) in path.iter().zip(&penalties) {
            let trace = trace::block(subject, &mut pipeline, block);
            if !target.core.has_interlocks {
                pipeline.wait_until(trace.end);
            }
            pipeline.lose(penalty);
            stalls.extend(trace.stalls);
        }
    }
    let insts = function.insts_in(path);
    let counts = insts.map(|inst| u64::from(target.info(inst.opcode).record.count));
    LoopTiming {
        line: blocks[places[path[0]] as usize].line,
        path: path.iter().map(|id| places[*id] as usize).collect(),
        instructions: counts.sum(),
        cycles_per_iteration: (pipeline.elapsed() - start) as f64 / f64::from(MEASURED),
        penalty: penalties.iter().sum(),
        stalls,
    }
}
