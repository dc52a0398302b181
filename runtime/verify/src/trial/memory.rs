//! Memory in a test: private slots, read-only data, and all the rest, which is invented on demand.

use super::inputs::Node;
use super::machine::{Activation, Concrete, Machine, Taint};
use super::trace::{Deed, End, Fork, FreeAccess, Used};
use crate::files::code::TypeClass;
use crate::files::execute::Domain;
use crate::files::{AFTER, BEFORE};
use crate::mix;
use tdopt_asm::machine::{Op, mask};
use tdopt_asm::{Marks, SectionRole};

impl Machine<'_> {
    pub fn is_private(&self, address: u64) -> bool {
        let frame = &self.trial.contracts.frames[self.trial.function];
        self.stack_offset(address)
            .is_some_and(|offset| !frame.is_shared(offset) || (self.has_left && offset < 0))
    }

    /// A byte, and whether it is garbage.
    pub fn byte(&self, address: u64) -> (u8, bool) {
        if self.is_private(address) {
            return self
                .private
                .get(&address)
                .copied()
                .unwrap_or((mix(self.inputs.seed, 0) as u8, true));
        }
        let invented = || {
            let known = self.trace.world.get(&(self.meetings, address));
            (
                known.copied().unwrap_or_else(|| {
                    mix(self.inputs.seed ^ u64::from(self.meetings), address) as u8
                }),
                false,
            )
        };
        self.shared.get(&address).copied().unwrap_or_else(invented)
    }

    /// Each byte's address, and how far it is shifted in the value.
    fn spread(&self, address: u64, bytes: u8) -> impl Iterator<Item = (u64, u8)> + use<> {
        let isa = self.trial.contracts.files.target.isa;
        (0..bytes).map(move |at| {
            let place = if isa.is_big_endian {
                bytes - 1 - at
            } else {
                at
            };
            (
                address.wrapping_add(at.into()) & mask(isa.address_width),
                8 * place,
            )
        })
    }

    /// Whether a valid program could make this access: a pointer reaches no private slot.
    fn is_valid(&self, address: Concrete, bytes: u8) -> bool {
        let (frames, current) = (
            &self.trial.contracts.frames,
            &self.calls[self.calls.len() - 1],
        );
        let is_reachable = |address: u64| {
            let owner = self
                .calls
                .iter()
                .rev()
                .find(|call| call.entry_stack > address);
            let is_visible = |owner: &Activation| {
                frames[owner.function].is_shared(address.wrapping_sub(owner.entry_stack) as i64)
            };
            !self.is_private(address) || owner.is_some_and(is_visible)
        };
        let ends = [0, u64::from(bytes) - 1].map(|at| address.bits.wrapping_add(at));
        !address.is_garbage()
            && (ends.iter().all(|&end| self.stack_offset(end).is_none())
                || frames[current.function].is_fixed_access(self.at)
                || self
                    .spread(address.bits, bytes)
                    .all(|byte| is_reachable(byte.0)))
    }

    /// Records an access of the first file, or checks one of the second.
    fn access(&mut self, address: Concrete, bytes: u8, deed: Deed) {
        let (files, offset) = (self.trial.contracts.files, self.stack_offset(address.bits));
        if self.which == BEFORE && !self.is_valid(address, bytes) {
            // Aim the next run at the start of what has escaped.
            let running = &self.calls[self.calls.len() - 1];
            if let Some(lowest) = self.trial.contracts.frames[running.function].lowest_escape {
                self.fork(
                    self.at,
                    address,
                    running.entry_stack.wrapping_add(lowest as u64),
                );
            }
            return self.stop(End::Abandoned);
        }
        self.check_bytes(address.bits, bytes);
        if let Some(offset) = offset {
            self.lowest_access = Some(
                self.lowest_access
                    .map_or(offset, |lowest| lowest.min(offset)),
            );
        }
        if self.is_private(address.bits)
            || (offset.is_some() && self.trial.contracts.frames[self.trial.function].is_dynamic)
        {
            return;
        }
        let (marks, page) = (
            files.code[self.which].step(self.at).marks,
            address.bits >> 12,
        );
        let is_store = matches!(deed, Deed::Store { .. });
        // A rewritten instruction may have lost the comment that described it.
        let was_free = || {
            !marks.has(Marks::VOLATILE)
                && self
                    .trace
                    .events
                    .get(self.next_event)
                    .is_none_or(|event| !event.deed.admits(deed))
                && self.trace.free_starts.contains(&(address.bits, is_store))
        };
        let is_free = marks.has(Marks::PLAIN)
            || (self.which == AFTER && files.has_free_accesses() && was_free());
        if self.which == BEFORE && files.has_free_accesses() {
            self.trace.pages.insert(page);
        }
        if self.which == BEFORE && is_free {
            self.trace.free_starts.insert((address.bits, is_store));
        }
        if !is_free {
            self.aim_at_released_frame(address);
            return self.ordered(deed);
        }
        self.trace.free[self.which].push(FreeAccess {
            address: address.traced(),
            bytes,
            is_store,
            position: self.at,
        });
        let cannot_fault = offset.is_some() || files.data.is_near_symbol(address.bits);
        if self.trace.is_complete && !cannot_fault && !self.trace.pages.contains(&page) {
            self.differ(format!(
                "the second file accesses {:#x}, far from all that the first does",
                address.bits
            ));
        }
    }

    /// A transformed nest touches only the bytes that the first file does, and as the core allows.
    fn check_bytes(&mut self, address: u64, bytes: u8) {
        let (files, mut each) = (self.trial.contracts.files, self.spread(address, bytes));
        let Some(nests) = &mut self.trace.nests else {
            return;
        };
        let is_misaligned = !address.is_multiple_of(bytes.into());
        if self.which == BEFORE {
            nests.bytes.extend(each.map(|byte| byte.0));
            nests.is_misaligned |= is_misaligned;
        } else if self.trial.reshaped.contains(&self.at) {
            let terms = &files.code[BEFORE].owner(self.trial.entries[BEFORE]).terms;
            let traps = files.target.core.misaligned_penalty.is_none()
                || terms.allows(|facts| facts.is_strictly_aligned);
            if is_misaligned && traps && !nests.is_misaligned {
                self.differ(format!(
                    "only the second file makes a misaligned access, at {address:#x}"
                ));
            } else if let Some((byte, _)) =
                each.find(|byte| self.trace.is_complete && !nests.bytes.contains(&byte.0))
            {
                self.differ(format!(
                    "only the second file touches the byte at {byte:#x}"
                ));
            }
        }
    }

    /// A callee may have handed back a pointer into the frame. Where only the first file still has the
    /// frame at an access, a later run aims that access at it.
    fn aim_at_released_frame(&mut self, address: Concrete) {
        let lowest = self.trial.contracts.frames[self.trial.function].lowest_escape;
        let Some(lowest) = lowest.filter(|_| self.meetings > 0 && self.trial.opened.is_empty())
        else {
            return;
        };
        let stack = self.stack_offset(self.stack_pointer());
        let is_held = stack.is_none_or(|stack| stack <= lowest);
        if self.which == BEFORE && is_held && address.node != 0 {
            let fork = Fork {
                position: self.at,
                to: self.at,
                value: address.traced(),
                wanted: self.calls[0].entry_stack.wrapping_add(lowest as u64),
            };
            self.trace.into_frame.insert(self.trace.events.len(), fork);
        } else if self.which == AFTER && !is_held {
            let fork = self.trace.into_frame.remove(&self.next_event);
            self.trace.forks.extend(fork);
        }
    }

    fn constant_data(&mut self, address: Concrete, bytes: u8) -> Option<Concrete> {
        let files = self.trial.contracts.files;
        let constant = files
            .data
            .constant_at(address.bits)
            .filter(|_| !address.is_garbage())?;
        let known = files.data.bytes(&files.code[BEFORE], constant);
        self.check_bytes(address.bits, bytes);
        let byte = |at: u64| known.get(at.wrapping_sub(constant.start) as usize).copied();
        if byte(address.bits).is_none() {
            return Some(self.unknown(8 * bytes, u64::MAX, &[address]));
        }
        let bits = self
            .spread(address.bits, bytes)
            .fold(0, |bits, (at, shift)| {
                bits | u64::from(byte(at).unwrap_or(0)) << shift
            });
        let node = if address.node == 0 {
            0
        } else {
            self.trace.tape.push(Node::Lookup {
                address: address.traced(),
                bytes,
            })
        };
        Some(Concrete {
            node,
            ..Concrete::clean(bits)
        })
    }

    /// Whether the load names one of the compiler's constants, whatever the run has made of its base.
    fn names_constant(&self) -> bool {
        let code = &self.trial.contracts.files.code[self.which];
        let is_constant = |symbol| {
            let section = code.source.definition(symbol).map(|label| label.section);
            code.source.symbols[symbol].is_temporary()
                && section.is_some_and(|section| {
                    code.source.sections[section as usize].role == SectionRole::ReadOnly
                })
        };
        let mut operands = code.step(self.at).operands.iter();
        operands.any(|each| each.symbol().is_some_and(|each| is_constant(each.symbol)))
    }

    /// What is invented for a constant depends on the size of the load, which a transformed nest changes.
    /// So a load that goes past the known bytes of one is taken apart.
    fn read_in_parts(&mut self, address: Concrete, bytes: u8) -> Option<Concrete> {
        let files = self.trial.contracts.files;
        (bytes > 1 && self.trace.nests.is_some()).then_some(())?;
        let last = address.bits.wrapping_add(u64::from(bytes) - 1);
        let constant = (files.data.constant_at(address.bits)).or(files.data.constant_at(last))?;
        let known = files.data.bytes(&files.code[BEFORE], constant).len() as u64;
        let is_known = |at: u64| at.wrapping_sub(constant.start) < known;
        (!is_known(address.bits) || !is_known(last)).then_some(())?;
        let mut whole = Concrete::default();
        for (bits, shift) in self.spread(address.bits, bytes) {
            let part = self.read(Concrete { bits, ..address }, 1);
            whole.bits |= part.bits << shift;
            if part.is_garbage() {
                whole.taint = part.taint;
            }
        }
        Some(whole)
    }

    pub fn read(&mut self, address: Concrete, bytes: u8) -> Concrete {
        if let Some(value) = self.read_in_parts(address, bytes) {
            return value;
        }
        if let Some(value) = self.constant_data(address, bytes) {
            return value;
        }
        if !address.is_garbage() && self.names_constant() {
            return Concrete::clean(address.bits & mask(8 * bytes));
        }
        self.access(
            address,
            bytes,
            Deed::Load {
                address: address.bits,
                bytes,
            },
        );
        if self.which == BEFORE && !self.types.is_empty() {
            let class = self.trial.contracts.files.code[BEFORE].type_class(self.at);
            let is_unrelated =
                |(at, _)| TypeClass::are_unrelated(self.types.get(&at).copied(), class);
            if self.spread(address.bits, bytes).any(is_unrelated) {
                self.stop(End::Abandoned);
            }
        }
        let is_unseen = |(at, _)| {
            !self.shared.contains_key(&at) && !self.trace.world.contains_key(&(self.meetings, at))
        };
        if self.which == BEFORE
            && !self.is_private(address.bits)
            && self.spread(address.bits, bytes).all(is_unseen)
        {
            let value = self.invent(8 * bytes);
            if self.meetings == 0 {
                self.vet_initial(value.bits);
            }
            for (at, shift) in self.spread(address.bits, bytes) {
                self.trace
                    .world
                    .insert((self.meetings, at), (value.bits >> shift) as u8);
            }
            self.origins.insert(address.bits, (value.traced(), bytes));
            if let Some(nests) = &mut self.trace.nests {
                nests
                    .origins
                    .insert((self.meetings, address.bits), (value.traced(), bytes));
            }
            self.note_used(Used::Memory(address.bits, self.at), value.bits);
            return value;
        }
        let mut value = Concrete::default();
        for (at, shift) in self.spread(address.bits, bytes) {
            let (byte, is_garbage) = self.byte(at);
            value.bits |= u64::from(byte) << shift;
            if is_garbage {
                value.taint = Taint::Garbage;
            }
            if self.which == BEFORE && !self.is_private(at) && !self.shared.contains_key(&at) {
                self.trace.world.insert((self.meetings, at), byte);
            }
        }
        let invented = || {
            self.trace
                .nests
                .as_ref()?
                .origins
                .get(&(self.meetings, address.bits))
        };
        let origin = self.origins.get(&address.bits).or_else(invented);
        if let Some(&(origin, size)) = origin.filter(|origin| origin.1 >= bytes) {
            let whole = Concrete {
                bits: origin.bits,
                node: origin.node,
                taint: value.taint,
            };
            let part = self.apply(Op::Truncate, 8 * bytes, 8 * size, &[whole]);
            if part.bits == value.bits {
                return part;
            }
        }
        value
    }

    pub fn write(&mut self, address: Concrete, bytes: u8, mut value: Concrete) {
        if self.which == BEFORE
            && self
                .trial
                .contracts
                .files
                .data
                .constant_at(address.bits)
                .is_some()
        {
            return self.stop(End::Abandoned);
        }
        let is_private = self.is_private(address.bits);
        if !is_private && self.which == BEFORE && self.may_differ(value) {
            value.taint = Taint::Garbage;
        }
        let stored = Some(value.bits).filter(|_| self.which == AFTER || !value.is_garbage());
        self.access(
            address,
            bytes,
            Deed::Store {
                address: address.bits,
                bytes,
                value: stored,
            },
        );
        for (at, shift) in self.spread(address.bits, bytes) {
            let memory = if self.is_private(at) {
                &mut self.private
            } else {
                &mut self.shared
            };
            memory.insert(at, ((value.bits >> shift) as u8, value.is_garbage()));
        }
        if self.is_traced() {
            self.origins.insert(address.bits, (value.traced(), bytes));
        }
        if self.which == BEFORE {
            let class = self.trial.contracts.files.code[BEFORE].type_class(self.at);
            for (at, _) in self.spread(address.bits, bytes) {
                match class {
                    Some(class) => self.types.insert(at, class),
                    None => self.types.remove(&at),
                };
            }
        }
    }
}
