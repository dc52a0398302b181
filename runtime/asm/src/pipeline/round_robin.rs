//! Which member of a resource group takes an instruction that could use any.
//!
//! The members take turns, and work that names a member counts as its turn. It matters only where
//! members differ: the choice may take the one unit that the next instruction needs.

use crate::machine::Core;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) struct Turns {
    pub members: &'static [u8],
    /// A bit for each member that has yet to work in this round.
    waiting: u32,
    /// Those that worked again after their turn had passed, and so sit the next round out.
    ahead: u32,
}

impl Turns {
    /// One for each group whose members are not all the same resource.
    pub fn of(core: &Core) -> SmallVec<[Turns; 1]> {
        let mut groups = SmallVec::<[Turns; 1]>::new();
        for resource in core.writes.iter().flat_map(|timing| timing.resources) {
            let (members, name) = (resource.units, |&unit| core.units[usize::from(unit)]);
            let differ = members.iter().any(|unit| name(unit) != name(&members[0]));
            if differ && groups.iter().all(|group| group.members != members) {
                groups.push(Turns::new(members));
            }
        }
        groups
    }

    pub fn new(members: &'static [u8]) -> Turns {
        Turns {
            members,
            waiting: u32::MAX >> (32 - members.len()),
            ahead: 0,
        }
    }

    /// All that decides its later choices.
    pub fn state(&self) -> (u32, u32) {
        (self.waiting, self.ahead)
    }

    fn next_round(&mut self) {
        self.waiting = Turns::new(self.members).waiting & !std::mem::take(&mut self.ahead);
    }

    /// The free member whose turn comes first. Busy ones before it lose theirs.
    pub fn choose(&mut self, is_free: impl Fn(u8) -> bool) -> Option<u8> {
        let each = self.members.iter().enumerate();
        let free = each.fold(0, |free, (place, &unit)| {
            free | u32::from(is_free(unit)) << place
        });
        for _ in 0..2 {
            if free & self.waiting == 0 {
                self.next_round();
            }
        }
        let place = (free & self.waiting).trailing_zeros();
        let unit = *self.members.get(place as usize)?;
        self.waiting &= u32::MAX << place;
        Some(unit)
    }

    pub fn note_work(&mut self, unit: u8) {
        let Some(place) = self.members.iter().position(|&member| member == unit) else {
            return;
        };
        if (place as u32) < self.waiting.trailing_zeros() {
            self.ahead |= 1 << place;
        }
        self.waiting &= !(1 << place);
        if self.waiting == 0 {
            self.next_round();
        }
    }
}
