//! Where both files hand control to code that is not followed: calls and barriers.

use super::Failure;
use super::algebra::Term;
use super::segment::{Segment, Stops};
use crate::files::functions::{renewed, shown};
use crate::files::{AFTER, Action, BEFORE};
use tdopt_asm::machine::{Reg, RegSet};

impl Segment<'_, '_> {
    /// Gives registers, and memory, new values that are the same in both files.
    fn renew(&mut self, regs: RegSet) {
        self.state.touched.clear();
        let cells = &self.shared.contracts.files.cells;
        for cell in cells.of(regs).chain([cells.widths.len()]) {
            let value = self
                .shared
                .made(cells.widths.get(cell).copied().unwrap_or(64), cell);
            self.state
                .sides
                .iter_mut()
                .for_each(|side| side.cells[cell] = value);
        }
        self.shared.made += cells.widths.len() as u64 + 1;
    }

    pub fn call(
        &mut self,
        destinations: [Term; 2],
        are_tails: [bool; 2],
    ) -> Result<Option<Stops>, Failure> {
        let (contracts, at) = (self.shared.contracts, self.positions());
        let isa = contracts.files.target.isa;
        let terms = contracts.interface(self.state.sides[BEFORE].place.function, at[BEFORE]);
        self.require("the callees", destinations[BEFORE], destinations[AFTER])?;
        self.require_registers(terms.reads, true)?;
        self.require_stack(terms.passes_on_stack)?;
        let is_nested = !self.state.sides[AFTER].place.calls.is_empty();
        if contracts
            .misplaced_call(self.shared.function, at, are_tails, is_nested)
            .is_some()
        {
            return Err(self.stuck("the return addresses of the calls", at));
        }
        for which in [BEFORE, AFTER] {
            let spoiled = terms.spoiled[which] - self.link(are_tails[which]);
            self.walk(which).spoil(spoiled, terms.halved[which]);
        }
        self.renew(terms.results);
        match [BEFORE, AFTER].map(|which| contracts.files.code[which].landing_pads.get(&at[which]))
        {
            [None, None] => {}
            [Some(&old), Some(&new)] => {
                let returned = self.state.clone();
                self.renew(isa.convention.exception_values);
                self.exit(self.shared.made as u32, [old, new], None);
                self.state = returned;
            }
            _ => return Err(self.stuck("the landing pads", at)),
        }
        if !terms.returns {
            return Ok(None);
        }
        let mut next = [None; 2];
        for which in [BEFORE, AFTER] {
            if are_tails[which] {
                let link = self.state.sides[which].cells[isa.convention.return_address.index()];
                next[which] = self.walk(which).leave(link)?;
            } else {
                self.state.sides[which].place.at += 1;
            }
        }
        Ok(Some(next))
    }

    /// A tail call's callee returns through this register, so it counts as kept.
    fn link(&self, is_tail: bool) -> RegSet {
        let link = RegSet::of(
            self.shared
                .contracts
                .files
                .target
                .isa
                .convention
                .return_address,
        );
        if is_tail { link } else { RegSet::EMPTY }
    }

    /// Compares the stack pointers at a call, and forgets what lies below them.
    fn require_stack(&mut self, passes_on_stack: bool) -> Result<(), Failure> {
        let target = self.shared.contracts.files.target;
        let stacks =
            [BEFORE, AFTER].map(|which| self.shared.stack_pointer(&self.state.sides[which]));
        let [Some(old), Some(new)] = stacks else {
            return self.require_registers(RegSet::of(target.stack_pointer()), false);
        };
        let is_aligned = (old - new) % i64::from(self.shared.frame.alignment) == 0;
        let keeps_frame = self.keeps_frame(stacks) || self.state.sides[BEFORE].place.has_left;
        if !is_aligned
            || !keeps_frame
            || (old != new && (self.shared.frame.is_dynamic || passes_on_stack))
        {
            return Err(self.stuck("the stack pointers", self.positions()));
        }
        self.state.sides[BEFORE].slots.forget_below(old);
        self.state.sides[AFTER].slots.forget_below(new);
        Ok(())
    }

    pub fn barrier(&mut self) -> Result<Option<Stops>, Failure> {
        let (files, at) = (self.shared.contracts.files, self.positions());
        if !files.is_same_barrier(at) {
            return Err(self.stuck("the text", at));
        }
        self.require_registers(shown(&files.code[BEFORE], at[BEFORE]), true)?;
        let stacks = (self.state.sides.each_ref()).map(|side| self.shared.stack_pointer(side));
        if !self.keeps_frame(stacks) {
            return Err(self.stuck("the stack pointers", at));
        }
        let convention = &files.target.isa.convention;
        let is_in_frame = |reg: &Reg| {
            let value = self.state.sides[BEFORE].cells[reg.index()];
            self.shared.frame_offset(value).is_some()
                && files.code[BEFORE].roles(at[BEFORE]).is_none()
        };
        let kept = convention
            .frame_pointer
            .filter(is_in_frame)
            .into_iter()
            .chain([convention.stack_pointer]);
        self.renew(renewed(&files.code[BEFORE], at[BEFORE]) - kept.collect());
        let [old, new] = [BEFORE, AFTER].map(|which| {
            files.code[which]
                .barrier_exits
                .get(&at[which])
                .map_or(&[][..], Vec::as_slice)
        });
        if old.len() != new.len() {
            return Err(self.stuck("the labels that the text names", at));
        }
        for (&old, &new) in old.iter().zip(new) {
            self.exit(self.shared.made as u32, [old, new], None);
        }
        if !matches!(
            files.code[BEFORE].step(at[BEFORE]).action,
            Action::Barrier { stops: false, .. }
        ) {
            return Ok(None);
        }
        self.state
            .sides
            .iter_mut()
            .for_each(|side| side.place.at += 1);
        Ok(Some([None; 2]))
    }
}
