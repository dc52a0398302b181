//! Follows constants, frame addresses and jump tables through a function's registers.
//!
//! Ends because: a register's value at a block's entry can only go from exact to `Other` to `Inside`.

use super::code::{Action, Code, Name, Position};
use super::execute::{Cells, Domain, execute};
use super::findings::{Access, Findings, Leap, Site, Successors};
use super::functions::{Function, Functions, defined, is_return, is_trap, shown, used};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;
use tdopt_asm::machine::{Op, Reg, RegSet, mask, sign_extend};
use tdopt_asm::{Kind, Symbol};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Known {
    Other,
    Number(i32),
    /// The stack pointer at entry, plus a number.
    Frame(i32),
    /// Perhaps an address in the frame.
    Inside,
    /// What a register held at entry.
    Entry(Reg),
    /// Computed from a symbol's address.
    Near(Name),
    /// Computed from what was loaded near a symbol.
    Loaded(Name),
    /// What this step made from its own address and a symbol.
    Anchor(Position),
}

pub struct Subject<'s> {
    pub code: &'s Code<'s>,
    pub cells: &'s Cells,
    pub functions: &'s Functions,
    pub symbols: &'s [Option<Symbol>],
}

pub fn follow(subject: &Subject, function: &Function) -> Findings {
    let stack_pointer = subject.code.target.stack_pointer().index();
    let count = subject.code.target.isa.registers.len();
    let mut walk = Walk {
        subject,
        function,
        values: (0..count)
            .map(|index| Known::Entry(Reg(index as u8)))
            .collect(),
        saved: Vec::new(),
        position: function.entry,
        found: Findings::default(),
        shared: FxHashMap::default(),
    };
    walk.values[stack_pointer] = Known::Frame(0);
    let mut states = vec![None; function.blocks.len()];
    states[0] = Some(walk.values.clone());
    let mut pending = BTreeSet::from([0]);
    // The way on from a call into a label is judged last, when the label's stack is known.
    let mut doubtful: Vec<(Position, u32, Vec<Known>)> = Vec::new();
    let (mut dead_ends, mut passed) = (Vec::new(), FxHashMap::default());
    loop {
        if let Some(block) = pending.pop_first() {
            walk.values
                .clone_from(states[block as usize].as_ref().expect("a reached block"));
            let last = function.blocks[block as usize].last;
            let is_call = matches!(subject.code.step(last).action, Action::Call(_));
            let successors = walk.block(block);
            // A list that several jumps share has a state of its own.
            let is_news = Arc::strong_count(&successors) == 1
                || join(passed.entry(successors.as_ptr()).or_default(), &walk.values);
            for &next in if is_news { &*successors } else { &[] } {
                let first = function.blocks[next as usize].first;
                if is_call && first == last + 1 && subject.code.is_destination[first as usize] {
                    doubtful.push((last, next, walk.values.clone()));
                } else if join(&mut states[next as usize], &walk.values) {
                    pending.insert(next);
                }
            }
            walk.found.accesses.clear();
            walk.found.sites.clear();
            walk.found.strays.clear();
        } else if let Some((call, next, values)) = doubtful.pop() {
            let there = states[next as usize]
                .as_ref()
                .map(|state: &Vec<Known>| state[stack_pointer]);
            if matches!((there, values[stack_pointer]), (Some(Known::Frame(a)), Known::Frame(b)) if a != b)
            {
                dead_ends.push(call);
            } else if join(&mut states[next as usize], &values) {
                pending.insert(next);
            }
        } else {
            break;
        }
    }
    walk.shared.clear();
    walk.found = Findings {
        dead_ends,
        ..Findings::default()
    };
    for (block, state) in (0..).zip(states) {
        let successors = state.map(|state| {
            walk.values = state;
            walk.block(block)
        });
        walk.found.successors.push(successors);
    }
    // A compiler restores what it saves. It only seems not to after a call that never returns.
    if subject.code.source.is_compiler_output {
        let saved: RegSet = walk.saved.iter().map(|save| save.1).collect();
        walk.found.changed -= saved;
        walk.found.saved = saved & subject.code.target.isa.convention.preserved;
    }
    walk.found
}

/// Returns whether the state changed.
fn join(state: &mut Option<Vec<Known>>, incoming: &[Known]) -> bool {
    let Some(values) = state else {
        *state = Some(incoming.to_vec());
        return true;
    };
    let mut has_changed = false;
    for (value, &other) in values.iter_mut().zip(incoming) {
        if *value != other {
            let in_frame = |value| matches!(value, Known::Frame(_) | Known::Inside);
            let joined = if in_frame(*value) || in_frame(other) {
                Known::Inside
            } else {
                Known::Other
            };
            has_changed |= std::mem::replace(value, joined) != joined;
        }
    }
    has_changed
}

struct Walk<'w> {
    subject: &'w Subject<'w>,
    function: &'w Function,
    values: Vec<Known>,
    /// The first place where each register's value from the entry was stored.
    saved: Vec<(i32, Reg)>,
    position: Position,
    found: Findings,
    /// For each table, and for the labels whose address is taken: a jump to them, and their blocks.
    shared: FxHashMap<*const Position, (Leap, Successors)>,
}

impl Walk<'_> {
    fn stack_pointer(&self) -> Option<i64> {
        match self.values[self.subject.code.target.stack_pointer().index()] {
            Known::Frame(offset) => Some(offset.into()),
            _ => None,
        }
    }

    /// Runs a block, and returns its successors.
    fn block(&mut self, index: u32) -> Successors {
        let Subject {
            code,
            cells,
            functions,
            ..
        } = *self.subject;
        let block = &self.function.blocks[index as usize];
        let action = code.step(block.last).action;
        let mut control = None;
        for position in block.first..=block.last {
            let (first_access, old_stack) = (self.found.accesses.len(), self.stack_pointer());
            self.position = position;
            if position < block.last || !matches!(action, Action::Barrier { .. }) {
                self.check_partner();
                control = execute(self, code, cells, position);
                self.note_anchor();
            }
            let Some(stack) = self.stack_pointer() else {
                self.found.is_dynamic = true;
                continue;
            };
            let lowest = stack.min(old_stack.unwrap_or(i64::MIN));
            self.found.lowest_stack_pointer = self.found.lowest_stack_pointer.min(stack);
            self.found.reaches_below_stack |= self.found.accesses[first_access..]
                .iter()
                .any(|access| access.offset < lowest);
        }
        let mut next = functions.successors(code, block.last, &[]);
        match action {
            Action::Call(callee) => {
                self.note_site();
                let written = functions
                    .called(callee)
                    .map(|callee| functions.list[callee].written);
                let spoiled =
                    code.target.call_clobbers & written.unwrap_or(code.target.call_clobbers);
                for reg in (spoiled | defined(code, block.last)).iter() {
                    self.values[reg.index()] = Known::Other;
                }
                if self.found.dead_ends.contains(&block.last) {
                    next.retain(|to| *to != block.last + 1);
                }
            }
            Action::TailCall(callee) => {
                self.note_site();
                if functions.returns(code, block.last, callee) {
                    self.note_exit();
                }
            }
            Action::IndirectJump => {
                let (leap, successors) = self.leap(control.unwrap_or(Known::Other));
                if leap.may_leave {
                    self.note_site();
                }
                if leap.is_return || leap.may_leave {
                    self.note_exit();
                }
                self.found.leaps.insert(block.last, leap);
                return successors;
            }
            Action::Barrier { .. } if is_trap(code, block.last) => {}
            Action::Barrier { .. } if code.roles(block.last).is_some() => {
                for reg in shown(code, block.last).iter() {
                    self.let_escape(self.values[reg.index()]);
                }
                let roles = code.roles(block.last).unwrap_or_default();
                for reg in roles.may_write(code.target).iter() {
                    self.values[reg.index()] = Known::Other;
                }
            }
            Action::Barrier { moves_stack, .. } => {
                self.found.has_barrier = true;
                self.found.is_dynamic |= moves_stack;
            }
            Action::Unclear | Action::EndOfSection => self.found.has_barrier = true,
            _ => {}
        }
        let block_at = |position| self.function.block_at.get(position).copied();
        next.iter().filter_map(block_at).collect()
    }

    fn check_partner(&mut self) {
        let code = self.subject.code;
        if let Some(partner) = code.partner(self.position)
            && !used(code, self.position)
                .iter()
                .any(|reg| self.values[reg.index()] == Known::Anchor(partner))
        {
            self.found.strays.push(self.position);
        }
    }

    fn note_anchor(&mut self) {
        let code = self.subject.code;
        if code.target.info(code.step(self.position).opcode).reads_pc {
            for reg in defined(code, self.position).iter() {
                self.values[reg.index()] = Known::Anchor(self.position);
            }
        }
    }

    fn note_site(&mut self) {
        let stack_pointer = self.subject.code.target.stack_pointer();
        let pointers = (0..=u8::MAX)
            .map(Reg)
            .zip(&self.values)
            .filter_map(|(reg, value)| match *value {
                Known::Frame(offset) if reg != stack_pointer => Some((reg, Some(offset.into()))),
                Known::Inside => Some((reg, None)),
                _ => None,
            });
        self.found.sites.push(Site {
            changed: self.changed(),
            position: self.position,
            stack_pointer: self.stack_pointer(),
            pointers: pointers.collect(),
        });
    }

    fn note_exit(&mut self) {
        self.found.moves_stack |= self.stack_pointer().is_some_and(|offset| offset != 0);
        self.found.changed |= self.changed();
    }

    fn changed(&self) -> RegSet {
        let target = self.subject.code.target;
        let preserved = target.isa.convention.preserved - RegSet::of(target.stack_pointer());
        preserved
            .iter()
            .filter(|reg| self.values[reg.index()] != Known::Entry(*reg))
            .collect()
    }

    fn leap(&mut self, destination: Known) -> (Leap, Successors) {
        let Subject {
            code,
            functions,
            symbols,
            ..
        } = *self.subject;
        let symbol = |name: Name| symbols[name.0 as usize];
        let table = match destination {
            Known::Loaded(name) | Known::Near(name) => {
                symbol(name).and_then(|table| functions.tables.get(&table))
            }
            _ => None,
        };
        let table = table.or_else(|| functions.tables.get(&self.table_after_jump()?));
        let is_link = |reg| !code.target.isa.convention.arguments.contains(reg);
        let is_label = |name| {
            symbol(name)
                .is_some_and(|label| code.position(label).is_some() && !code.is_entry(label))
        };
        if is_return(code, self.position)
            || matches!(destination, Known::Entry(reg) if is_link(reg))
        {
            return (
                Leap {
                    is_return: true,
                    ..Leap::default()
                },
                Successors::from([]),
            );
        }
        let (function, labels) = (self.function, table.unwrap_or(&self.function.taken_labels));
        let (mut leap, successors) = self
            .shared
            .entry(labels.as_ptr())
            .or_insert_with(|| {
                let cases = table.into_iter().flatten();
                self.found
                    .cases
                    .extend(cases.filter(|label| !functions.held.contains(label)));
                let blocks = labels
                    .iter()
                    .filter_map(|label| function.block_at.get(label).copied());
                (
                    Leap {
                        labels: labels[..].into(),
                        leader: self.position,
                        ..Leap::default()
                    },
                    blocks.collect(),
                )
            })
            .clone();
        match destination {
            _ if table.is_some() => leap.is_table = true,
            Known::Near(name) if is_label(name) => leap.is_computed = true,
            _ => leap.may_leave = labels.is_empty() || self.stack_pointer() == Some(0),
        }
        (leap, successors)
    }

    /// A compiler that puts a table within a function puts it right after the jump that uses it.
    fn table_after_jump(&self) -> Option<Symbol> {
        let code = self.subject.code;
        let rest = code.source.statements[code.step(self.position).statement as usize + 1..].iter();
        let mut between = rest.take_while(|each| {
            code.source.is_compiler_output
                && !matches!(
                    each.kind,
                    Kind::Instruction { .. } | Kind::Size(_) | Kind::EndUnwind
                )
        });
        between.find_map(|each| match each.kind {
            Kind::Label(label) if code.position(label).is_none() => Some(label),
            _ => None,
        })
    }

    fn let_escape(&mut self, value: Known) {
        match value {
            Known::Frame(offset) => self.found.escape(Some(offset.into())),
            Known::Inside => self.found.escape(None),
            _ => {}
        }
    }

    fn access(&mut self, address: Known, bytes: u8, stored: Option<Known>, saves: Option<Reg>) {
        let Known::Frame(offset) = address else {
            return self.let_escape(address);
        };
        self.found.accesses.push(Access {
            position: self.position,
            offset: offset.into(),
            bytes,
            is_store: stored.is_some(),
            stores_zero: stored == Some(Known::Number(0)),
            marks: self.subject.code.step(self.position).marks,
            saves,
            copies: match stored {
                Some(Known::Entry(reg)) => Some(reg),
                _ => None,
            },
        });
    }
}

impl Domain for Walk<'_> {
    type Value = Known;

    fn constant(&mut self, width: u8, bits: u64) -> Known {
        i32::try_from(sign_extend(bits, width)).map_or(Known::Other, Known::Number)
    }

    fn apply(&mut self, op: Op, width: u8, first_width: u8, args: &[Known]) -> Known {
        use Known::*;
        let number = |at: usize, width: u8| match args.get(at) {
            Some(&Number(value)) => Some(i64::from(value) as u64 & mask(width)),
            other => other.is_none().then_some(0),
        };
        let others = if op == Op::Select { width } else { first_width };
        if let (Some(a), Some(b), Some(c)) =
            (number(0, first_width), number(1, others), number(2, others))
        {
            return self.constant(width, op.eval(width, first_width, [a, b, c]));
        }
        match (op, args) {
            (Op::Add, &[Frame(base), Number(by)] | &[Number(by), Frame(base)]) => {
                return Frame(base.wrapping_add(by));
            }
            (Op::Sub, &[Frame(base), Number(by)]) => return Frame(base.wrapping_sub(by)),
            (Op::Add | Op::Or, &[value, Number(0)] | &[Number(0), value]) => return value,
            (Op::Truncate, &[value @ Entry(_)]) => return value,
            _ => {}
        }
        args.iter().for_each(|&arg| self.let_escape(arg));
        let is_table = |name: &Name| {
            let symbol = self.subject.symbols[name.0 as usize];
            symbol.is_some_and(|table| self.subject.functions.tables.contains_key(&table))
        };
        let strength = |value: &Known| match value {
            Loaded(name) if is_table(name) => 3,
            Near(name) if is_table(name) => 2,
            Near(_) => 1,
            _ => 0,
        };
        let candidates = args
            .iter()
            .copied()
            .filter(|arg| strength(arg) > 0 && op != Op::Select);
        candidates.max_by_key(strength).unwrap_or(Other)
    }

    fn address(&mut self, name: Name) -> Known {
        Known::Near(name)
    }

    fn own_address(&mut self, _: bool, _: u8) -> Known {
        Known::Other
    }

    fn unknown(&mut self, _: u8, _: u64, inputs: &[Known]) -> Known {
        inputs.iter().for_each(|&input| self.let_escape(input));
        Known::Other
    }

    fn effect(&mut self, key: u64, inputs: &[Known]) -> Known {
        // Signing a return address reads the stack pointer, and reaches no memory.
        let record = self
            .subject
            .code
            .target
            .info(self.subject.code.step(self.position).opcode)
            .record;
        if record.operands.is_empty() {
            Known::Other
        } else {
            self.unknown(64, key, inputs)
        }
    }

    fn garbage(&mut self, _: u8) -> Known {
        Known::Other
    }

    fn get(&mut self, cell: usize) -> Known {
        self.values.get(cell).copied().unwrap_or(Known::Other)
    }

    fn set(&mut self, cell: usize, value: Known) {
        if let Some(slot) = self.values.get_mut(cell) {
            *slot = value;
        }
    }

    fn load(&mut self, address: Known, bytes: u8) -> Known {
        self.access(address, bytes, None, None);
        match address {
            Known::Near(name) => Known::Loaded(name),
            Known::Frame(offset) => {
                let save = self.saved.iter().find(|save| save.0 == offset);
                save.map_or(Known::Other, |save| Known::Entry(save.1))
            }
            _ => Known::Other,
        }
    }

    fn store(&mut self, address: Known, bytes: u8, value: Known) {
        let convention = &self.subject.code.target.isa.convention;
        let mut saves = None;
        if let (Known::Frame(offset @ ..0), Known::Entry(reg)) = (address, value)
            && (convention.preserved.contains(reg) || reg == convention.return_address)
        {
            if self.saved.iter().all(|save| save.1 != reg) {
                self.saved.push((offset, reg));
            }
            saves = self.saved.contains(&(offset, reg)).then_some(reg);
        }
        self.let_escape(value);
        self.access(address, bytes, Some(value), saves);
    }
}
