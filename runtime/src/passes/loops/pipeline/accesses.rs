//! What the accesses of a loop have to do with each other, within and between turns.

use super::body::{Body, MOST_STAGES, Operation};
use crate::ir::{Memory, Var};
use crate::machine::Target;

impl Body {
    /// Whether an access must stay before another that is so many turns later.
    pub fn may_meet(
        &self,
        target: &Target,
        first: &Operation,
        second: &Operation,
        distance: i32,
    ) -> bool {
        let (a, b) = (&first.inst, &second.inst);
        let (own, its) = (target.info(a.opcode), target.info(b.opcode));
        if !a.is_free_access() && !b.is_free_access() {
            return true;
        }
        match (a.memory, b.memory) {
            _ if !own.stores && !its.stores => false,
            (Memory::Pool, _) | (_, Memory::Pool) => false,
            (Memory::Private(_), Memory::Shared) | (Memory::Shared, Memory::Private(_)) => false,
            _ => self
                .overlap(target, first, second, distance)
                .unwrap_or(a.alias_class == b.alias_class || a.alias_class.min(b.alias_class) == 0),
        }
    }

    /// Whether an access may issue beside a store where nothing interlocks. That takes one base
    /// register and other bytes, and the last scheduler may yet fold a sum into an offset.
    pub fn may_share_bundle(
        &self,
        target: &Target,
        store: &Operation,
        later: &Operation,
        distance: i32,
    ) -> bool {
        match self.overlap(target, store, later, distance) {
            Some(overlaps) => !overlaps,
            None => {
                let own = self.bases(target, store, 0);
                let its = self.bases(target, later, distance);
                own.iter().any(|base| its.contains(base))
            }
        }
    }

    /// The values from which an access's address is a number away, each with the turn that made it.
    fn bases(&self, target: &Target, access: &Operation, turn: i32) -> Vec<(Var, i32)> {
        let made = |var: Var, turn: i32| match self.source(var) {
            Some((_, value, ago)) => (value, turn - ago),
            None => (var, 0),
        };
        let summand = |&(value, turn): &(Var, i32)| {
            let (_, from, _) = self.operations[self.source(value)?.0].inst.sum(target)?;
            Some(made(from, turn))
        };
        let base = access
            .inst
            .address(target)
            .map(|(base, _)| made(base, turn));
        // A value that steps leads back through every earlier turn.
        let longest = self.operations.len() * (MOST_STAGES as usize + 1);
        Vec::from_iter(std::iter::successors(base, summand).take(longest))
    }

    /// Whether two accesses share a byte, if their addresses tell.
    fn overlap(
        &self,
        target: &Target,
        first: &Operation,
        second: &Operation,
        distance: i32,
    ) -> Option<bool> {
        let [own, its] = [first, second].map(|each| target.info(each.inst.opcode));
        let (a, b) = match (first.inst.memory, second.inst.memory) {
            (Memory::Private(a) | Memory::Frame(a), Memory::Private(b) | Memory::Frame(b)) => {
                (a.into(), b.into())
            }
            _ => self.relate(target, first, second, distance)?,
        };
        (own.accesses_are_adjacent && its.accesses_are_adjacent)
            .then(|| a < b + i64::from(its.access_bytes) && b < a + i64::from(own.access_bytes))
    }

    /// Two addresses as offsets from one value.
    fn relate(
        &self,
        target: &Target,
        first: &Operation,
        second: &Operation,
        distance: i32,
    ) -> Option<(i64, i64)> {
        if let (Some(a), Some(b)) = (first.address, second.address) {
            return (a.0 == b.0)
                .then(|| (a.1, b.1 + i64::from(distance) * self.pointers[a.0].step));
        }
        let (a, b) = (first.inst.address(target)?, second.inst.address(target)?);
        (a.0 == b.0 && a.0.is_virtual() && (distance == 0 || self.is_steady(a.0)))
            .then_some((a.1, b.1))
    }
}
