//! What the accesses of a loop have to do with each other, within and between turns.

use super::body::{Body, MOST_STAGES, Operation};
use tdopt_asm::machine::Target;
use tdopt_ir::Var;
use tdopt_ir::alias::{Base, Location, must_precede};

impl Body {
    /// Whether an access must stay before another that is so many turns later.
    pub fn may_meet(
        &self,
        target: &Target,
        first: &Operation,
        second: &Operation,
        distance: i32,
    ) -> bool {
        let [earlier, later] = self.locate(target, first, second, distance);
        must_precede((&first.inst, earlier), (&second.inst, later))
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
        let [own, its] = self.locate(target, store, later, distance);
        match own.overlap_by_address(&its) {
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

    fn locate(
        &self,
        target: &Target,
        first: &Operation,
        second: &Operation,
        distance: i32,
    ) -> [Location; 2] {
        let (own, its) = self.relate(target, first, second, distance).unzip();
        [(first, own), (second, its)].map(|(access, offset)| {
            Location::of(
                target,
                &access.inst,
                offset.map(|offset| (Base::Value(0), offset)),
            )
        })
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
