//! Chooses where the old code stands at a block that several paths lead to, and takes each path there.

use super::follow::{Aim, Goal, Halt, Walk};
use super::original::{StepId, Work, is_silent};
use super::{Joint, Relation};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use tdopt_ir::{BlockId, Inst};

/// How far ahead the old code is searched for a place where all paths meet.
const FARTHEST: usize = 512;

impl Relation<'_> {
    /// Where the old code is, and the start of each block that it surely goes through next.
    pub(super) fn outlook(&mut self, joint: &Joint) -> (Vec<StepId>, Option<StepId>) {
        let (mut ahead, mut walk) = (joint.clone(), Walk::default());
        self.walk(&mut ahead, &Aim::default(), FARTHEST, &mut walk);
        walk.steps.extend(ahead.at);
        (walk.steps, ahead.at)
    }

    /// The best anchor lies on every path, and starts the work that the block does.
    pub(super) fn choose_anchor(
        &mut self,
        block: BlockId,
        paths: &mut [Joint],
        is_header: bool,
    ) -> Option<StepId> {
        let old = self.old;
        let insts = &self.new[block].insts;
        // What comes after the first store may belong to another round of a loop.
        let first_sure = insts.iter().position(|inst| self.is_sure(block, inst));
        let origins = insts
            .iter()
            .take(first_sure.map_or(usize::MAX, |first| first + 1))
            .filter_map(|inst| self.origin(inst));
        let own_steps =
            FxHashSet::from_iter(origins.flat_map(|origin| old.copies_of(origin)).copied());
        let own = FxHashSet::from_iter(own_steps.iter().map(|&step| old.steps[step].leader));
        let mut outlooks = Vec::from_iter(paths.iter().map(|path| self.outlook(path)));
        if let Some(hint) = self.hints[block].filter(|hint| outlooks[0].0.contains(hint)) {
            return Some(hint);
        }
        // For each step, how many paths pass it, and the sum of their distances from it.
        let mut passes: FxHashMap<StepId, (usize, usize)> = FxHashMap::default();
        for (steps, _) in &mut outlooks {
            // The old code must not get ahead of the block's stores.
            let limit = steps
                .iter()
                .position(|step| own_steps.contains(step) && self.is_event(*step));
            steps.truncate(limit.map_or(usize::MAX, |limit| limit + 1));
            let mut seen = FxHashSet::default();
            for (distance, &step) in steps.iter().enumerate().filter(|each| seen.insert(*each.1)) {
                let (votes, sum) = passes.entry(step).or_default();
                (*votes, *sum) = (*votes + 1, *sum + distance);
            }
        }
        let starts = FxHashSet::from_iter(paths.iter().filter_map(|path| path.at));
        let rank = |(&step, &(votes, distance)): (&StepId, &(usize, usize))| {
            let is_inside = old.steps[step].innermost_loop.is_some();
            // To get to the test of a loop, a path would have to go round it.
            let is_round =
                old.may_leave_loop(step) && distance > 0 && old.steps[step].leader != step;
            let is_own =
                own.contains(&old.steps[step].leader) && (is_inside || !is_header) && !is_round;
            let is_open = old.steps[step].ways.len() > 1 && old.steps[step].leader != step;
            let is_common = votes == paths.len() && !is_round;
            // What decides a branch on each path is lost where they join.
            let is_decided =
                old.steps[step].ways.len() > 1 && outlooks.iter().all(|each| each.1 != Some(step));
            (
                is_common && !is_decided,
                is_own,
                !is_open || is_common,
                votes,
                Reverse(distance),
                Reverse(step),
            )
        };
        let places = passes
            .iter()
            .filter(|each| old.steps[*each.0].leader == *each.0 || starts.contains(each.0));
        let (is_common, is_own, .., Reverse(best)) = places.map(rank).max()?;
        if let Some(start) = self
            .sure_start(block)
            .filter(|_| !is_common && !is_own && !is_header)
        {
            return Some(start);
        }
        // After an unrolled loop, one path may or may not go round again where another surely will.
        let open = outlooks.iter().filter_map(|each| each.1).find(|&end| {
            old.may_leave_loop(end)
                && old.steps[end].ways.contains(&best)
                && old.is_in_loop_of(best, end)
        });
        let does_work = self.new[block].insts.iter().any(|inst| {
            self.world.target.info(inst.opcode).accesses_memory() && !self.access(inst).is_private
        });
        let Some(open) = open.filter(|_| !is_common && !is_header && !does_work) else {
            return Some(best);
        };
        for (path, _) in paths
            .iter_mut()
            .zip(&outlooks)
            .filter(|each| each.1.0.contains(&best))
        {
            self.reach(path, Some(best), &mut Walk::default());
            (path.at, path.is_seen) = (Some(open), true);
        }
        Some(open)
    }

    /// Whether an instruction cannot have been moved to where the old code might not run it.
    fn is_sure(&self, block: BlockId, inst: &Inst) -> bool {
        match Work::of(self.world.target, &self.new[block], inst) {
            _ if is_silent(self.file.after.source, inst) => false,
            Work::Computes | Work::Loads => false,
            Work::Stores => !self.access(inst).is_private,
            _ => true,
        }
    }

    /// The old block of the first such instruction.
    fn sure_start(&self, block: BlockId) -> Option<StepId> {
        let first = self.new[block]
            .insts
            .iter()
            .find(|inst| self.is_sure(block, inst))?;
        let &[step] = self.old.copies_of(self.origin(first)?) else {
            return None;
        };
        (!self.old.may_leave_loop(step)).then_some(self.old.steps[step].leader)
    }

    /// Says whether nothing had to be skipped.
    pub(super) fn reach(
        &mut self,
        joint: &mut Joint,
        anchor: Option<StepId>,
        walk: &mut Walk,
    ) -> bool {
        let Some(anchor) = anchor else {
            self.lose(joint, None);
            return false;
        };
        let aim = Aim {
            goal: Goal::Step(anchor),
            ..Aim::default()
        };
        self.arrive(joint, &aim, walk)
    }

    /// The same, for any goal.
    pub(super) fn arrive(&mut self, joint: &mut Joint, aim: &Aim, walk: &mut Walk) -> bool {
        let halt = self.advance(joint, aim, |walk| walk.surely, walk);
        if halt != Halt::Arrived {
            self.skip(joint, aim.goal);
        }
        halt == Halt::Arrived
    }

    /// Walks as far as the aim says or, if that leads nowhere, as many steps as `enough` gives.
    pub(super) fn advance(
        &mut self,
        joint: &mut Joint,
        aim: &Aim,
        enough: fn(&Walk) -> usize,
        walk: &mut Walk,
    ) -> Halt {
        let (start, moments) = (joint.clone(), walk.moments.as_ref().map_or(0, Vec::len));
        (walk.surely, walk.probably) = (0, 0);
        walk.steps.clear();
        let halt = self.walk(joint, aim, usize::MAX, walk);
        if halt == Halt::Stuck {
            let limit = enough(walk);
            *joint = start;
            walk.steps.clear();
            walk.moments
                .iter_mut()
                .for_each(|noted| noted.truncate(moments));
            self.walk(joint, aim, limit, walk);
        }
        halt
    }
}
