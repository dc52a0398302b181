//! Gives the saves and the spill slots their places in the new frame.
//!
//! What the old frame still holds keeps its distance from the entry's stack pointer. New slots take
//! vacated room first, and then grow the frame down, unless a callee may use its bottom.

use super::Style;
use super::prologue::can_push;
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{Reg, RegSet, Target};
use tdopt_ir::analysis::privacy::{SMALLEST_PROBED_FRAME, frame_bytes};
use tdopt_ir::compound::StackList;
use tdopt_ir::ssa::LiftedFunction;
use tdopt_ir::{FrameRecord, Memory, idiom};

type Refusal = &'static str;

/// Offsets count from the stack pointer at entry.
#[derive(Default)]
pub(super) struct Layout {
    pub bottom: i32,
    /// From the lowest offset up.
    pub saves: Vec<(Reg, i32)>,
    /// The place of each spill slot.
    pub slots: Vec<i32>,
    pub record: Option<FrameRecord>,
}

/// Whether the frame is accessed at places that are not known.
pub(super) fn is_addressed(target: &Target, function: &LiftedFunction) -> bool {
    function.lifted.escapes
        || function.insts().any(|inst| {
            inst.memory == Memory::Shared && inst.own_reads(target).contains(target.stack_pointer())
        })
}

/// What the old frame leaves free.
pub(super) struct Room<'a> {
    target: &'a Target,
    function: &'a LiftedFunction,
    most_growth: Option<u32>,
    held: FxHashSet<i32>,
    vacated: FxHashSet<i32>,
    is_addressed: bool,
    /// The spill slots, the most used first, since short forms reach only the lowest places.
    slots: Vec<usize>,
}

impl<'a> Room<'a> {
    pub fn new(
        target: &'a Target,
        function: &'a LiftedFunction,
        slots: u32,
        style: Style,
    ) -> Room<'a> {
        let mut uses = vec![0u32; slots as usize];
        for inst in function.insts() {
            if let Memory::Slot(slot) = inst.memory {
                uses[slot as usize] += 1;
            }
        }
        let mut slots = Vec::from_iter(0..uses.len());
        slots.sort_by_key(|&slot| std::cmp::Reverse(uses[slot]));
        Room {
            target,
            function,
            most_growth: style.most_growth,
            held: function
                .insts()
                .filter_map(|inst| frame_bytes(target, inst))
                .flatten()
                .collect(),
            vacated: function.lifted.vacated.iter().cloned().flatten().collect(),
            is_addressed: function.lifted.passes_on_stack || is_addressed(target, function),
            slots,
        }
    }

    fn is_free(&self, offset: i32) -> bool {
        (offset..offset + self.target.word_bytes()).all(|byte| {
            !self.held.contains(&byte)
                && (!self.is_addressed
                    || byte < self.function.lifted.bottom
                    || self.vacated.contains(&byte))
        })
    }

    /// How many words at the top of the frame are free, up to `most`.
    pub fn free_top(&self, most: usize) -> usize {
        (1..=most as i32)
            .take_while(|index| self.is_free(-index * self.target.word_bytes()))
            .count()
    }

    /// A frame that saves `saved`, with `push` for some or all of them.
    pub fn lay_out(&self, saved: RegSet, push: Option<&StackList>) -> Result<Layout, Refusal> {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let mut saves = push.map_or(Vec::new(), |list| list.saves.clone());
        if !saves.iter().all(|save| self.is_free(save.1)) {
            return Err("the top of its frame is not free");
        }
        let mut others = saved - push.map_or(RegSet::EMPTY, StackList::registers);
        let (bottom, mut places, saves_go_lowest) = self.find_places(others.len(), push)?;
        let record = self
            .function
            .lifted
            .record
            .map(|old| place_record(target, old, &mut places))
            .transpose()?;
        if let Some(record) = record {
            saves.extend(convention.frame_pointer.map(|reg| (reg, record.caller)));
            saves.extend(
                record
                    .return_address
                    .map(|at| (convention.return_address, at)),
            );
            others -= saves.iter().map(|save| save.0).collect();
        }
        let save_places: Vec<i32> = match saves_go_lowest {
            true => places.drain(..others.len()).collect(),
            false => places.split_off(self.slots.len()),
        };
        // The return address goes last, as compilers have it, so that it is the first to be loaded back.
        let link = RegSet::of(convention.return_address);
        saves.extend(
            (others - link)
                .iter()
                .chain((others & link).iter())
                .zip(save_places),
        );
        saves.sort_unstable_by_key(|save| save.1);
        let mut slots = vec![0; self.slots.len()];
        self.slots
            .iter()
            .zip(places)
            .for_each(|(&slot, place)| slots[slot] = place);
        let layout = Layout {
            bottom,
            saves,
            slots,
            record,
        };
        self.check_protections(&layout).map(|()| layout)
    }

    /// The new bottom, the words for the slots and so many saves from the lowest up, and whether the
    /// saves take the lowest.
    fn find_places(
        &self,
        saves: usize,
        push: Option<&StackList>,
    ) -> Result<(i32, Vec<i32>, bool), Refusal> {
        let (target, lifted, word) = (self.target, &self.function.lifted, self.target.word_bytes());
        let (count, alignment) = (
            saves + self.slots.len(),
            self.function.terms.stack_alignment as i32,
        );
        // In a large frame, vacated room may lie too high for the stack pointer to reach.
        let is_near = |offset: i32| {
            let (sp, growth) = (
                target.stack_pointer().into(),
                (count as i32 + 1) * word + alignment,
            );
            !self.is_addressed
                || offset < lifted.bottom
                || idiom::sum(target, sp, sp, (offset - lifted.bottom + growth).into()).is_some()
        };
        let is_pushed =
            |offset: i32| push.is_some_and(|list| list.saves.iter().any(|save| save.1 == offset));
        // An overflow that reaches a slot above the canary is noticed too late.
        let ceiling = lifted.canary.map_or(0, |canary| canary.slot);
        let free_words = || {
            let words = (1..).map(move |index| -index * word);
            let free = words
                .filter(|&offset| self.is_free(offset) && is_near(offset) && !is_pushed(offset));
            free.enumerate()
                .filter(move |&(rank, offset)| offset < ceiling || rank < saves)
                .map(|each| each.1)
        };
        let area = match self.function.insts().any(tdopt_ir::Inst::is_call) {
            true => i32::from(target.isa.convention.callee_area),
            false => 0,
        };
        let lowest_old = match self.is_addressed {
            true => lifted.bottom,
            false => self.held.iter().copied().min().unwrap_or(0).min(0) - area,
        };
        let lowest_new = free_words()
            .take(count)
            .last()
            .unwrap_or(0)
            .min(push.map_or(0, |list| list.depth));
        let lowest = (lowest_new - area).min(lowest_old);
        if lifted.passes_on_stack && lowest < lifted.bottom {
            return Err("its frame cannot grow, as a callee may find arguments there");
        }
        let bottom = lowest.div_euclid(alignment) * alignment;
        if self
            .most_growth
            .is_some_and(|most| i64::from(lifted.bottom - bottom) > i64::from(most))
        {
            return Err("its frame would grow too much");
        }
        let mut places = Vec::from_iter(free_words().take_while(|&offset| offset >= bottom + area));
        places.reverse();
        let saves_go_lowest = area == 0
            && push.is_none()
            && lifted.lowest_save <= ceiling
            && can_push(target, self.function, bottom);
        match saves_go_lowest {
            true => places.truncate(count),
            false => drop(places.drain(..places.len() - count)),
        }
        Ok((bottom, places, saves_go_lowest))
    }

    fn check_protections(&self, layout: &Layout) -> Result<(), Refusal> {
        let lifted = &self.function.lifted;
        if lifted
            .canary
            .is_some_and(|canary| layout.slots.iter().any(|&place| place > canary.slot))
        {
            return Err("a spill slot would lie above its canary");
        }
        // The compiler left out a probe because the frame was no larger, and its saves lay no higher.
        let lowest_save = layout.saves.first().map_or(0, |save| save.1);
        let is_as_safe = layout.bottom >= lifted.bottom && lowest_save <= lifted.lowest_save;
        if self.function.terms.allows(|facts| facts.probes_stack)
            && -layout.bottom >= SMALLEST_PROBED_FRAME
            && !is_as_safe
        {
            return Err("its frame would need a probe");
        }
        Ok(())
    }
}

/// Takes the record's words out of `places`. One that the frame pointer points into may lie anywhere.
fn place_record(
    target: &Target,
    old: FrameRecord,
    places: &mut Vec<i32>,
) -> Result<FrameRecord, Refusal> {
    let moved = |&caller: &i32| FrameRecord {
        pointer: old.pointer + (caller - old.caller),
        caller,
        return_address: old.return_address.map(|at| at + (caller - old.caller)),
    };
    let may_move =
        old.pointer == old.caller && old.return_address == Some(old.caller + target.word_bytes());
    let fits = |new: &FrameRecord| {
        (may_move || *new == old) && new.return_address.is_none_or(|at| places.contains(&at))
    };
    let new = places
        .iter()
        .map(moved)
        .find(fits)
        .ok_or("its frame record has no room")?;
    places.retain(|&at| at != new.caller && Some(at) != new.return_address);
    Ok(new)
}
