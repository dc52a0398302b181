//! Follows an old branch that the new code has replaced by arithmetic.

use super::follow::Aim;
use super::original::{Kind, StepId};
use super::{Joint, Relation};
use crate::values::Value;

/// Longer arms are not converted.
const LONGEST_ARM: usize = 16;

impl Relation<'_> {
    /// The steps from `start` on that only compute, and the one after them.
    fn arm(&self, start: StepId) -> Vec<StepId> {
        let next = |&id: &StepId| {
            let step = &self.old.steps[id];
            let stores = step
                .inst
                .is_some_and(|inst| self.world.target.info(inst.opcode).stores);
            let is_plain =
                step.kind == Kind::Plain && step.ways.len() == 1 && !stores && !self.is_event(id);
            is_plain.then(|| step.ways[0])
        };
        std::iter::successors(Some(start), next)
            .take(LONGEST_ARM)
            .collect()
    }

    /// Runs both arms of the branch that the old code is at, if it is gone, and gives the step where they meet.
    pub(super) fn take_both_ways(
        &mut self,
        joint: &mut Joint,
        condition: Value,
        aim: &Aim,
    ) -> Option<StepId> {
        let branch = joint.at?;
        let step = &self.old.steps[branch];
        (!step.is_kept && !self.old.may_leave_loop(branch)).then_some(())?;
        let arms = [self.arm(step.ways[0]), self.arm(step.ways[1])];
        let end = *arms[0].iter().find(|step| arms[1].contains(step))?;
        let [taken, other] = arms.map(|arm| {
            let mut copy = joint.clone();
            arm.iter()
                .take_while(|&&step| step != end)
                .for_each(|&step| self.execute(&mut copy, step));
            copy.old
        });
        let results = aim
            .done
            .get(&step.origin()?)
            .into_iter()
            .flat_map(|done| &done.results);
        let candidates = Vec::from_iter(
            results
                .copied()
                .chain(joint.new.places().map(|each| each.1)),
        );
        for ((held, &if_taken), &if_not) in joint
            .old
            .registers
            .iter_mut()
            .zip(&taken.registers)
            .zip(&other.registers)
        {
            *held = self
                .world
                .values
                .selection(condition, [if_taken, if_not], &candidates);
        }
        joint.old.cells.retain(|cell| {
            [&taken, &other]
                .iter()
                .all(|arm| arm.get(cell.0) == Some(cell.1))
        });
        Some(end)
    }
}
