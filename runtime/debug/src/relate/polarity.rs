//! Tells which way of a new branch is which way of the old one that it stands for, where their
//! conditions cannot be compared.

use super::Relation;
use super::original::StepId;
use rustc_hash::FxHashSet;
use tdopt_ir::BlockId;

/// The search for what a way leads to is given up beyond this many steps.
const FARTHEST: usize = 2048;

impl Relation<'_> {
    /// The steps that a way leads to before any loop around its branch goes round.
    fn ahead(&self, branch: StepId, way: StepId) -> Option<FxHashSet<StepId>> {
        let old = self.old;
        let goes_round = |to: StepId| old.steps[to].is_header && old.is_in_loop_of(branch, to);
        let (mut found, mut work) = (FxHashSet::default(), vec![way]);
        while let Some(step) = work.pop() {
            if !goes_round(step) && found.insert(step) {
                work.extend(&old.steps[step].ways);
            }
            (found.len() < FARTHEST).then_some(())?;
        }
        self.spend(found.len() / 16);
        (!goes_round(way)).then_some(found)
    }

    /// Where the old code goes from `branch` if the one that ends `block` is taken, and if it is not.
    ///
    /// Passes keep a branch's opcode or invert it, but may also exchange its operands. They move little
    /// code from one side of a branch to the other. So both signs must agree.
    pub(super) fn corresponding_ways(
        &mut self,
        block: BlockId,
        branch: StepId,
    ) -> Option<[StepId; 2]> {
        if let Some(&known) = self.polarities.get(&(block, branch)) {
            return known;
        }
        let found = self.find_ways(block, branch);
        self.polarities.insert((block, branch), found);
        found
    }

    fn find_ways(&self, block: BlockId, branch: StepId) -> Option<[StepId; 2]> {
        let (step, block) = (&self.old.steps[branch], &self.new[block]);
        let (old, new) = (step.inst?.opcode, block.insts.last()?.opcode);
        let ways = match step.ways[..] {
            _ if step.block.table.is_some() || self.has_merged_tails => return None,
            [taken, next] if old == new => [taken, next],
            [taken, next] if self.world.target.isa[old].opposite == Some(new) => [next, taken],
            _ => return None,
        };
        let ahead = [self.ahead(branch, ways[0])?, self.ahead(branch, ways[1])?];
        let mut is_confirmed = false;
        for (side, to) in [block.destination()?, block.next?].into_iter().enumerate() {
            for origin in self.new[to]
                .insts
                .iter()
                .filter_map(|inst| self.origin(inst))
            {
                let is_ahead = |side: usize| {
                    self.old
                        .copies_of(origin)
                        .iter()
                        .any(|each| ahead[side].contains(each))
                };
                (is_ahead(side) || !is_ahead(1 - side)).then_some(())?;
                is_confirmed |= !is_ahead(1 - side) && is_ahead(side);
            }
        }
        // The test that ends a round of an unrolled loop may look further ahead than the old one.
        let stays = |way: &StepId| self.old.is_in_loop_of(*way, branch);
        let is_exact = ways.iter().all(stays) || !self.has_copied_loops;
        (is_confirmed && is_exact).then_some(ways)
    }
}
