//! Copies of a loop's blocks. They are made and wired outside SSA form, so they share its registers.

use super::budget;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, tuning};

/// An innermost loop that may be copied.
pub(super) struct Shape {
    /// Its index in the survey.
    pub each: LoopId,
    pub preheader: BlockId,
    pub original: Iteration,
    pub insts: u32,
    pub bytes: u32,
    /// How often it is entered, and how often its header runs.
    pub entries: f32,
    pub iterations: f32,
    /// The instructions of an average iteration.
    pub path: f32,
}

/// The blocks of one trip round a loop, in reverse postorder.
#[derive(Clone)]
pub(super) struct Iteration(pub Vec<BlockId>);

impl Shape {
    /// The heaviest first.
    pub fn all(survey: &Survey, function: &Function) -> Vec<Shape> {
        let loops = survey.loops().ids();
        let mut shapes = Vec::from_iter(loops.filter_map(|each| Shape::of(survey, function, each)));
        shapes.sort_by(|a, b| b.iterations.total_cmp(&a.iterations));
        shapes
    }

    pub fn of(survey: &Survey, function: &Function, each: LoopId) -> Option<Shape> {
        let blocks = || survey.blocks(each).iter().map(|&id| &function[id]);
        let can_copy = survey.loops()[each].is_innermost
            && survey.is_reducible(each)
            && blocks().all(Block::is_plain)
            && !function
                .insts_in(survey.blocks(each))
                .any(|inst| inst.flags.has(Flags::SETTLED));
        let preheader = survey.preheader(function, each).filter(|_| can_copy)?;
        let entries = function[preheader].weight;
        let iterations = function[survey.header(each)].weight.max(entries);
        (entries >= tuning::COLDEST_LOOP).then(|| Shape {
            each,
            preheader,
            original: Iteration(survey.blocks(each).to_vec()),
            insts: blocks().map(|block| block.insts.len() as u32).sum(),
            bytes: budget::bytes(survey.target, function, survey.blocks(each)),
            entries,
            iterations,
            path: blocks()
                .map(|block| block.insts.len() as f32 * block.weight / iterations)
                .sum(),
        })
    }

    pub fn header(&self) -> BlockId {
        self.original.header()
    }

    /// A loop of its own, with the same exits, which nothing enters yet.
    pub fn copy(&self, function: &mut Function) -> Iteration {
        let copies = self.original.0.iter().map(|&id| function.copy_block(id));
        let iteration = Iteration(copies.collect());
        for &id in &iteration.0 {
            for old in [function[id].destination(), function[id].next]
                .into_iter()
                .flatten()
            {
                function[id].redirect(old, self.within(&iteration, old));
            }
        }
        iteration
    }

    /// An iteration's own copy of a block of the loop. Other blocks stand for themselves.
    pub fn within(&self, iteration: &Iteration, block: BlockId) -> BlockId {
        let place = self.original.0.iter().position(|&each| each == block);
        place.map_or(block, |place| iteration.0[place])
    }

    /// Makes an iteration's copy of the branch in `block` always go where the original goes to reach `to`.
    pub fn decide(
        &self,
        function: &mut Function,
        iteration: &Iteration,
        block: BlockId,
        to: BlockId,
    ) {
        let block = &mut function[self.within(iteration, block)];
        block.insts.pop();
        block.next = Some(self.within(iteration, to));
    }
}

impl Iteration {
    pub fn header(&self) -> BlockId {
        self.0[0]
    }

    /// Sends the edges that went round again to `next`.
    pub fn go_on_to(&self, function: &mut Function, next: BlockId) {
        for &id in &self.0 {
            function[id].redirect(self.header(), next);
        }
    }

    pub fn scale(&self, function: &mut Function, factor: f32) {
        for &id in &self.0 {
            function[id].weight *= factor;
        }
    }

    /// Weighs the blocks anew from the header's weight, and returns the weight that goes round again.
    pub fn spread(&self, function: &mut Function, weight: f32) -> f32 {
        self.scale(function, 0.0);
        function[self.header()].weight = weight;
        let mut again = 0.0;
        for &id in &self.0 {
            for to in Vec::from_iter(function[id].successors()) {
                let flow = function[id].edge_weight(to);
                if to == self.header() {
                    again += flow;
                } else if self.0.contains(&to) {
                    function[to].weight += flow;
                }
            }
        }
        again
    }
}

/// A new block of instructions that end in a branch.
pub(super) fn fork(
    function: &mut Function,
    mut insts: Vec<Inst>,
    [taken, next]: [BlockId; 2],
    weight: f32,
    probability: f32,
) -> BlockId {
    insts
        .last_mut()
        .into_iter()
        .for_each(|branch| branch.set_destination(taken));
    function.add_block(Block {
        insts,
        next: Some(next),
        weight,
        taken: probability,
        ..Block::default()
    })
}

/// The cycles that the branch which closes a loop loses each time round.
pub(super) fn iteration_penalty(target: &Target, function: &Function, shape: &Shape) -> f32 {
    let mut branches = shape
        .original
        .0
        .iter()
        .rev()
        .filter_map(|&id| function[id].branch(target));
    branches.next().map_or(0.0, |branch| {
        target.timing_of(branch.opcode).backward.taken.into()
    })
}
