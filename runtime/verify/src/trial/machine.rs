//! One file's registers and memory, with concrete values.

use super::Trial;
use super::inputs::{AT_ENTRY, HEAP, Inputs, Key, Node, Traced};
use super::trace::{Deed, End, Trace, Used};
use crate::files::code::TypeClass;
use crate::files::execute::Domain;
use crate::files::{AFTER, BEFORE, Name, Position};
use crate::mix;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{Op, RegSet, mask, sign_extend};

pub const STACK: u64 = 0x3f00_7e00_0000;
pub const STACK_REACH: i64 = 1 << 24;
const CALLER: u64 = 0x7400_0000;
/// Return addresses within the file are made from their positions, from here on.
const RETURNS: u64 = 0x0800_0000;
const OBJECT_BYTES: u64 = 1 << 19;
const MOST_USED: usize = 12;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Taint {
    #[default]
    Clean,
    Garbage,
    /// Garbage in the second file, because a function there writes more than it did.
    SpoiledBy(Name),
}

#[derive(Clone, Copy, Default)]
pub struct Concrete {
    pub bits: u64,
    pub node: u32,
    pub taint: Taint,
}

impl Concrete {
    pub fn clean(bits: u64) -> Concrete {
        Concrete {
            bits,
            ..Concrete::default()
        }
    }

    pub fn traced(self) -> Traced {
        Traced {
            bits: self.bits,
            node: self.node,
        }
    }

    pub fn is_garbage(self) -> bool {
        self.taint != Taint::Clean
    }
}

/// A function that is running.
pub struct Activation {
    /// Known for the first file only.
    pub function: usize,
    /// The call that started it.
    pub site: Option<Position>,
    pub entry_stack: u64,
    /// The caller's values in the cells that it saves.
    pub hidden: Vec<(usize, Concrete)>,
}

pub struct Machine<'m> {
    pub trial: &'m Trial<'m>,
    pub inputs: &'m Inputs,
    pub trace: &'m mut Trace,
    pub which: usize,
    pub at: Position,
    pub calls: Vec<Activation>,
    /// A tail call has given up the frame.
    pub has_left: bool,
    pub cells: Vec<Concrete>,
    pub writers: Vec<Option<Position>>,
    /// Bytes, each with whether it is garbage: of private slots, and stored since the last meeting.
    pub private: FxHashMap<u64, (u8, bool)>,
    pub shared: FxHashMap<u64, (u8, bool)>,
    /// The class of the type that each of the latter was stored as.
    pub types: FxHashMap<u64, TypeClass>,
    /// What made the value last seen at each address, and its size.
    pub origins: FxHashMap<u64, (Traced, u8)>,
    pub meetings: u32,
    pub next_event: usize,
    uses: FxHashMap<Position, u32>,
    pub lowest_access: Option<i64>,
    /// The last callee whose extra garbage was read, or whose result disagreed.
    pub suspect: Option<Name>,
    pub end: Option<End>,
}

impl<'m> Machine<'m> {
    pub fn new(
        trial: &'m Trial<'m>,
        inputs: &'m Inputs,
        trace: &'m mut Trace,
        which: usize,
    ) -> Machine<'m> {
        let files = trial.contracts.files;
        let convention = &files.target.isa.convention;
        let entry_stack = STACK & mask(files.target.isa.address_width);
        let distinct = files.code[BEFORE]
            .owner(trial.entries[BEFORE])
            .terms
            .distinct_pointers;
        let (mut cells, is_traced) = (Vec::new(), which == BEFORE || trace.nests.is_some());
        for (cell, &width) in files.cells.widths.iter().enumerate() {
            let (key, reg) = ((AT_ENTRY, cell as u32), files.cells.owners[cell]);
            cells.push(match () {
                () if reg == convention.stack_pointer => Concrete::clean(entry_stack),
                () if reg == convention.return_address => Concrete::clean(CALLER),
                () if distinct.contains(reg) => {
                    Concrete::clean(separate_object(cell) & mask(width))
                }
                // These are told apart best if no two are alike.
                () if convention.preserved.contains(reg) && !inputs.chosen.contains_key(&key) => {
                    Concrete {
                        node: if is_traced {
                            trace.tape.push(Node::Input(key))
                        } else {
                            0
                        },
                        ..Concrete::clean(mix(inputs.seed, cell as u64) & mask(width))
                    }
                }
                () => Concrete {
                    node: if is_traced {
                        trace.tape.push(Node::Input(key))
                    } else {
                        0
                    },
                    ..Concrete::clean(inputs.value(key, width))
                },
            });
        }
        Machine {
            trial,
            inputs,
            trace,
            which,
            at: trial.entries[which],
            calls: vec![Activation {
                function: trial.function,
                site: None,
                entry_stack,
                hidden: Vec::new(),
            }],
            has_left: false,
            writers: vec![None; cells.len()],
            cells,
            private: FxHashMap::default(),
            shared: FxHashMap::default(),
            types: FxHashMap::default(),
            origins: FxHashMap::default(),
            meetings: 0,
            next_event: 0,
            uses: FxHashMap::default(),
            lowest_access: None,
            suspect: None,
            end: None,
        }
    }

    /// Whether it records how its values come from the inputs.
    pub fn is_traced(&self) -> bool {
        self.which == BEFORE || self.trace.nests.is_some()
    }

    pub fn stop(&mut self, end: End) {
        self.end.get_or_insert(end);
    }

    pub fn stack_pointer(&self) -> u64 {
        self.cells[self.trial.contracts.files.target.stack_pointer().index()].bits
    }

    /// The distance from the stack pointer at entry, of an address on the stack.
    pub fn stack_offset(&self, address: u64) -> Option<i64> {
        let width = self.trial.contracts.files.target.isa.address_width;
        Some(sign_extend(address.wrapping_sub(STACK), width))
            .filter(|offset| offset.unsigned_abs() < STACK_REACH as u64)
    }

    pub fn return_address(site: Position) -> u64 {
        RETURNS + 4 * u64::from(site)
    }

    /// Whether a value of the first file may be another in the second: garbage, or an address that
    /// comes from a call that was followed.
    pub fn may_differ(&self, value: Concrete) -> bool {
        let is_return = (RETURNS..RETURNS + (1 << 24)).contains(&value.bits);
        value.is_garbage()
            || self.inner_frame(value.bits).is_some()
            || (is_return && !self.trial.opened.is_empty())
    }

    /// The depth of the followed call whose frame holds an address.
    fn inner_frame(&self, address: u64) -> Option<usize> {
        let frame = &self.trial.contracts.frames[self.trial.function];
        let offset = self.stack_offset(address)?;
        let is_inner = offset < 0 && (self.has_left || frame.is_beneath(offset));
        (is_inner && !self.trial.opened.is_empty()).then_some(())?;
        self.calls
            .iter()
            .rposition(|call| call.entry_stack > address)
    }

    /// Whether a result depends on where a followed call's frame lies, and is no address in it.
    fn strays(&self, op: Op, values: &[Concrete], result: u64) -> bool {
        let (&[first, second], false) = (values, self.trial.opened.is_empty()) else {
            return false;
        };
        // A constant takes the stack pointer from frame to frame, and what lies far off compares alike.
        let leaves = |frame: usize, by: Concrete| {
            let is_index = by.node != 0 && matches!(op, Op::Add | Op::Sub);
            (is_index || self.stack_offset(by.bits).is_some())
                && self.inner_frame(result) != Some(frame)
        };
        match [first, second].map(|value| self.inner_frame(value.bits)) {
            [None, None] => false,
            [Some(frame), None] => leaves(frame, second),
            [None, Some(frame)] => op == Op::Sub || leaves(frame, first),
            [own, its] => op == Op::Add || own != its,
        }
    }

    /// An input is the same in both files, so it cannot point into a frame that may have moved.
    fn vet_input(&mut self, bits: u64) {
        if self.which == BEFORE && self.inner_frame(bits).is_some() {
            self.stop(End::Abandoned);
        }
    }

    /// What was there before the function started cannot point into its frame.
    pub fn vet_initial(&mut self, bits: u64) {
        if self.stack_offset(bits).is_some_and(|offset| offset < 0) {
            self.stop(End::Abandoned);
        }
    }

    /// A new input, for the first file.
    pub fn invent(&mut self, width: u8) -> Concrete {
        let count = self.uses.entry(self.at).or_default();
        let key: Key = (self.at, std::mem::replace(count, *count + 1));
        let bits = self.inputs.value(key, width);
        self.vet_input(bits);
        Concrete {
            node: self.trace.tape.push(Node::Input(key)),
            ..Concrete::clean(bits)
        }
    }

    pub fn note_used(&mut self, used: Used, bits: u64) {
        if self.which == BEFORE && self.trace.used.len() < MOST_USED {
            self.trace.used.push((used, bits));
        }
    }

    pub fn spoil(&mut self, whole: RegSet, halved: RegSet, taint: Taint) {
        let cells = &self.trial.contracts.files.cells;
        let noise = self.garbage(64).bits;
        for cell in cells.of(whole).chain(cells.high(halved)) {
            let bits = noise & mask(cells.widths[cell]);
            self.set(
                cell,
                Concrete {
                    bits,
                    node: 0,
                    taint,
                },
            );
        }
    }
}

/// The address of an object that only one register points to.
fn separate_object(cell: usize) -> u64 {
    HEAP + (cell as u64 + 1) * OBJECT_BYTES + OBJECT_BYTES / 2
}

/// Whether two addresses lie in different ones of those objects.
pub fn are_separate(addresses: [u64; 2]) -> bool {
    let object = |address: u64| (address as u32).wrapping_sub(HEAP as u32) / OBJECT_BYTES as u32;
    let [first, second] = addresses.map(object);
    first != second && [first, second].iter().all(|each| (1..=256).contains(each))
}

fn taint_of(values: &[Concrete]) -> Taint {
    values
        .iter()
        .find(|value| value.is_garbage())
        .map_or(Taint::Clean, |value| value.taint)
}

fn hash_of(key: u64, values: &[Concrete]) -> u64 {
    values.iter().fold(key, |hash, value| mix(hash, value.bits))
}

impl Domain for Machine<'_> {
    type Value = Concrete;

    fn constant(&mut self, _: u8, bits: u64) -> Concrete {
        Concrete::clean(bits)
    }

    fn apply(&mut self, op: Op, width: u8, first_width: u8, values: &[Concrete]) -> Concrete {
        let mut args = [Traced::default(); 3];
        args.iter_mut()
            .zip(values)
            .for_each(|(arg, value)| *arg = value.traced());
        let is_traced = args.iter().any(|arg| arg.node != 0);
        let bits = op.eval(width, first_width, args.map(|arg| arg.bits));
        Concrete {
            bits,
            node: if is_traced {
                self.trace.tape.push(Node::Apply {
                    op,
                    width,
                    first_width,
                    args,
                })
            } else {
                0
            },
            taint: match (op, values) {
                (Op::Select, &[bit, if_set, if_clear]) => {
                    taint_of(&[bit, if bit.bits != 0 { if_set } else { if_clear }])
                }
                _ if self.which == BEFORE && self.strays(op, values, bits) => Taint::Garbage,
                _ => taint_of(values),
            },
        }
    }

    fn address(&mut self, name: Name) -> Concrete {
        Concrete::clean(
            self.trial
                .contracts
                .files
                .data
                .varied_address(name, self.inputs.seed),
        )
    }

    fn own_address(&mut self, is_next: bool, _: u8) -> Concrete {
        if !is_next {
            self.stop(End::Abandoned);
        }
        Concrete::clean(Machine::return_address(self.at))
    }

    fn unknown(&mut self, width: u8, key: u64, inputs: &[Concrete]) -> Concrete {
        let hash = hash_of(key, inputs);
        // What stands for an instruction's inputs must not collide, as invented numbers often do.
        let value = match self.trace.answers.get(&hash) {
            _ if crate::files::execute::is_identity(key) => Concrete::clean(hash),
            Some(&bits) => Concrete::clean(bits),
            None if self.which == AFTER => Concrete::clean(hash),
            None => {
                let value = self.invent(width);
                self.trace.answers.insert(hash, value.bits);
                value
            }
        };
        let is_shaky = self.which == BEFORE && inputs.iter().any(|&input| self.may_differ(input));
        Concrete {
            bits: value.bits & mask(width),
            taint: if is_shaky {
                Taint::Garbage
            } else {
                taint_of(inputs)
            },
            ..value
        }
    }

    fn effect(&mut self, key: u64, inputs: &[Concrete]) -> Concrete {
        if self.which == BEFORE && inputs.iter().any(|&input| self.may_differ(input)) {
            self.stop(End::Abandoned);
        }
        self.meet(Deed::Effect(hash_of(key, inputs)), &Default::default());
        Concrete::clean(mix(key, self.meetings.into()))
    }

    fn garbage(&mut self, width: u8) -> Concrete {
        Concrete {
            bits: mix(self.inputs.seed, u64::MAX) & mask(width),
            node: 0,
            taint: Taint::Garbage,
        }
    }

    fn get(&mut self, cell: usize) -> Concrete {
        let value = self.cells[cell];
        if self.writers[cell].is_none() && value.node != 0 {
            self.vet_input(value.bits);
            self.vet_initial(value.bits);
        }
        if let Taint::SpoiledBy(callee) = value.taint {
            self.suspect = Some(callee);
        }
        if self.writers[cell].is_none() && value.node != 0 && self.trace.used.len() < MOST_USED {
            let files = self.trial.contracts.files;
            let is_new = !self
                .trace
                .used
                .iter()
                .any(|used| matches!(used.0, Used::Register(other) if other == cell));
            if is_new
                && !files
                    .target
                    .isa
                    .convention
                    .preserved
                    .contains(files.cells.owners[cell])
            {
                self.note_used(Used::Register(cell), value.bits);
            }
        }
        value
    }

    fn set(&mut self, cell: usize, value: Concrete) {
        (self.cells[cell], self.writers[cell]) = (value, Some(self.at));
    }

    fn load(&mut self, address: Concrete, bytes: u8) -> Concrete {
        self.read(address, bytes)
    }

    fn store(&mut self, address: Concrete, bytes: u8, value: Concrete) {
        self.write(address, bytes, value);
    }
}
