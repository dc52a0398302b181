//! Statements without control flow: arithmetic from the machine's tables, and accesses.

use super::REGION;
use super::function::{Body, Linkage, VARIABLES};
use super::spelling::Access;
use crate::operands::print;
use tdopt_asm as asm;
use tdopt_asm::machine::{Opcode, OperandKind, Reg, RegSet, Target};
use tdopt_asm::{Operand, Source, template};

/// Statements nest no deeper, and leave at least this many registers unborrowed.
const MAX_DEPTH: usize = 3;
const MIN_VALUES: usize = 2;

/// The core's pure instructions on integer registers.
pub(super) struct Arithmetic {
    all: Vec<Opcode>,
    /// Those that rules rewrite, which are drawn more often.
    rewritten: Vec<Opcode>,
    no_symbols: Source<'static>,
}

impl Arithmetic {
    pub fn new(target: &Target) -> Arithmetic {
        let integers = target.isa[target.address_bank().unwrap().class].set;
        let is_usable = |&opcode: &Opcode| {
            let info = target.info(opcode);
            let fits = |kind| match kind {
                OperandKind::Register(class) => (integers - target.isa[class].set).is_empty(),
                OperandKind::Immediate(_) | OperandKind::Keyword(_) => true,
                OperandKind::Address(_) | OperandKind::Text => false,
            };
            info.is_pure
                && !info.reads_pc
                && !info.record.has_distinct_outputs
                && target.core.features.includes(info.record.requires)
                && info.record.operands.iter().all(|slot| fits(slot.kind))
        };
        let all: Vec<Opcode> = target.opcodes().filter(is_usable).collect();
        Arithmetic {
            rewritten: all
                .iter()
                .copied()
                .filter(|&opcode| !target.isa[opcode].rules.is_empty())
                .collect(),
            all,
            no_symbols: asm::read(target, b"").unwrap(),
        }
    }
}

impl Body<'_, '_> {
    pub fn statements(&mut self, most: usize) {
        self.depth += 1;
        for _ in 0..1 + self.dice().below(most) {
            self.statement();
        }
        self.depth -= 1;
    }

    pub fn statement(&mut self) {
        self.cost += self.weight;
        let spare = self.values.len().saturating_sub(MIN_VALUES);
        let may_nest = self.depth < MAX_DEPTH;
        let choice = self.dice().below(35);
        self.optional(|body| match choice {
            0..=3 => body.access_through_pointer(),
            4..=6 => body.access_variable(),
            7 if spare >= 1 => body.access_symbol(),
            8 if spare >= 1 => body.access_indexed(),
            9 if spare >= 1 && may_nest => body.with_pointer(),
            10..=11 if may_nest => body.conditional(),
            12..=14 if spare >= 1 && may_nest => body.repetition(spare),
            15 if spare >= 2 && may_nest => body.switch(),
            16 if spare >= 1 && may_nest => body.guarded_pointer(),
            17..=19 if !body.is_leaf => body.call(),
            20..=21 => {
                let to = body.borrow();
                body.give_back(to);
            }
            22..=23 => body.refrain(),
            24 if spare >= 1 => body.multiply_and_add(),
            25 => body.extreme(),
            26 if spare >= 1 => body.extend_by_shifts(),
            27 if spare >= 1 => body.scale_by_constant(),
            28 if spare >= 2 && may_nest => body.related_tests(),
            _ => body.arithmetic(),
        });
    }

    /// A register with a number, often one that was just written.
    pub fn value(&mut self) -> Reg {
        let recent = self
            .context
            .dice
            .pick(&[1, 2, usize::MAX, usize::MAX])
            .min(self.values.len());
        self.context
            .dice
            .pick(&self.values[self.values.len() - recent..])
    }

    /// A register to write a number to.
    pub fn destination(&mut self) -> Reg {
        let reg = self
            .values
            .remove(self.context.dice.below(self.values.len()));
        self.values.push(reg);
        reg
    }

    pub fn borrow(&mut self) -> Reg {
        let reg = self
            .values
            .remove(self.context.dice.below(self.values.len()));
        self.held.push(reg);
        reg
    }

    pub fn give_back(&mut self, reg: Reg) {
        self.held.retain(|&other| other != reg);
        self.define(reg);
    }

    /// Puts a number in a register that has none.
    pub fn define(&mut self, reg: Reg) {
        let (spell, number, small) = (
            self.spell,
            self.dice().number(),
            self.dice().below(64) as i64 - 32,
        );
        let line = match self.dice().below(5) {
            _ if self.values.is_empty() => spell.constant(reg, number),
            0 => spell.constant(reg, number),
            1 => spell.constant(reg, small),
            2 => spell.copy(reg, self.value()),
            3 => spell.add_number(reg, self.value(), small),
            _ => spell.binary("add", reg, self.value(), self.value()),
        };
        self.emit(line);
        self.values.push(reg);
    }

    pub fn arithmetic(&mut self) {
        let (target, choices, dice) = (
            self.context.target,
            &self.context.arithmetic,
            &mut self.context.dice,
        );
        let choices = if dice.one_in(2) {
            &choices.all
        } else {
            &choices.rewritten
        };
        let opcode = dice.pick(choices);
        let record = &target.isa[opcode];
        let draw = || {
            record
                .operands
                .iter()
                .map(|slot| self.operand(slot.kind, slot.write.is_some()))
                .collect::<Vec<_>>()
        };
        let Some(operands) = std::iter::repeat_with(draw)
            .take(100)
            .find(|operands| template::go_together(record, operands))
        else {
            return;
        };
        // The flags are defined only from a comparison to its reader.
        if !record.implicit_uses.is_empty() {
            let (left, right) = (self.value(), self.value());
            self.emit(format!(
                "cmp {}, {}",
                self.spell.name(left),
                self.spell.name(right)
            ));
            if self.dice().one_in(2) {
                self.optional(Self::arithmetic);
            }
        }
        self.emit(
            print(
                target,
                &self.context.arithmetic.no_symbols,
                opcode,
                &operands,
            )
            .trim()
            .replace('\t', " "),
        );
    }

    /// The same few instructions in several places, for passes that share or reuse code.
    fn refrain(&mut self) {
        let numbers: RegSet = self.values.iter().copied().collect();
        if let Some((_, lines)) = self
            .refrain
            .as_ref()
            .filter(|refrain| (refrain.0 - numbers).is_empty())
        {
            return self.listing.lines.extend_from_slice(lines);
        }
        let (start, held) = (self.listing.lines.len(), std::mem::take(&mut self.held));
        for _ in 0..2 + self.dice().below(6) {
            self.optional(Self::arithmetic);
        }
        self.held = held;
        self.refrain = Some((numbers, self.listing.lines[start..].to_vec()));
    }

    pub fn multiply_and_add(&mut self) {
        let (left, right, product) = (self.value(), self.value(), self.borrow());
        let (verb, sum) = (self.dice().pick(&["add", "add", "sub"]), self.destination());
        self.emit(self.spell.binary("mul", product, left, right));
        self.emit(self.spell.binary(verb, sum, sum, product));
        self.give_back(product);
    }

    fn scale_by_constant(&mut self) {
        let verbs = match self.spell.is_arm {
            true => &["mul", "sdiv", "udiv"][..],
            false => &["mul", "div", "divu", "rem", "remu"],
        };
        let (verb, from, factor) = (self.dice().pick(verbs), self.value(), self.borrow());
        let (number, to) = (self.dice().number(), self.destination());
        self.emit(self.spell.constant(factor, number));
        self.emit(self.spell.binary(verb, to, from, factor));
        self.give_back(factor);
    }

    fn extend_by_shifts(&mut self) {
        let (from, shifted) = (self.value(), self.borrow());
        let (bits, to) = (
            8 * self.spell.word - self.dice().pick(&[1, 8, 16, 31]),
            self.destination(),
        );
        let back = self.dice().pick(&[bits, bits, bits / 2]);
        self.emit(self.spell.shift_left(shifted, from, bits));
        self.emit(self.spell.shift_right(to, shifted, back));
        self.give_back(shifted);
    }

    fn operand(&mut self, kind: OperandKind, is_written: bool) -> Operand {
        let target = self.context.target;
        match kind {
            OperandKind::Register(class) => {
                let zero = (target.isa[class].set - target.variable_registers)
                    .iter()
                    .next();
                // Counters may be read, and pointers may not.
                let pointers: RegSet = self.pointers.iter().map(|pointer| pointer.0).collect();
                let counter = self
                    .held
                    .iter()
                    .copied()
                    .rfind(|&reg| !pointers.contains(reg));
                match (self.dice().below(12), zero, counter) {
                    // A discarded result makes a hint, which limits what tdopt does to the function.
                    (0, Some(zero), _) if !is_written || self.dice().one_in(30) => zero,
                    _ if is_written => self.destination(),
                    (1..=2, _, Some(counter)) => counter,
                    _ => self.value(),
                }
                .into()
            }
            OperandKind::Immediate(id) => Operand::Imm(self.dice().immediate(&target.isa[id])),
            OperandKind::Keyword(id) => Operand::Imm(self.dice().pick(target.isa[id].words).1),
            OperandKind::Address(_) | OperandKind::Text => {
                unreachable!("such instructions are not drawn")
            }
        }
    }

    /// The width of an access, mostly the widest that is allowed.
    pub fn width(&mut self, most: i64) -> i64 {
        self.dice()
            .pick(&[1, 2, 4, 8, 8, 8])
            .min(most)
            .min(self.spell.word)
    }

    pub fn access(&mut self, bytes: i64, place: &str, may_store: bool) {
        let kinds = [
            Access::Load,
            Access::LoadSigned,
            Access::Store,
            Access::Store,
        ];
        let kind = self.dice().pick(&kinds[..if may_store { 4 } else { 2 }]);
        let data = if matches!(kind, Access::Store) {
            self.value()
        } else {
            self.destination()
        };
        self.emit(self.spell.access(kind, bytes, data, place));
    }

    /// An aligned offset below `limit`, from so few that accesses often overlap.
    fn offset(&mut self, bytes: i64, limit: i64) -> i64 {
        self.dice().below((limit.min(24) / bytes) as usize) as i64 * bytes
    }

    pub fn access_through_pointer(&mut self) {
        let usable: Vec<_> = self
            .pointers
            .iter()
            .copied()
            .filter(|pointer| pointer.2 > 0)
            .collect();
        if usable.is_empty() {
            return self.arithmetic();
        }
        let (base, alignment, room) = self.dice().pick(&usable);
        if self.spell.is_arm && alignment == 8 && room >= 32 && self.dice().one_in(6) {
            let (verb, offset) = (self.dice().pick(&["ldp", "stp"]), self.offset(8, room));
            let pair = self
                .context
                .dice
                .shuffled(self.values.iter().map(|&reg| self.spell.name(reg)));
            return self.emit(format!(
                "{verb} {}, {}, {}",
                pair[0],
                pair[1],
                self.spell.place(base, offset)
            ));
        }
        let bytes = self.width(alignment);
        let offset = self.offset(bytes, room);
        self.access(bytes, &self.spell.place(base, offset), true);
    }

    fn access_variable(&mut self) {
        let Some(start) = self
            .frame
            .array
            .filter(|_| self.context.dice.one_in(2))
            .or(self.frame.variables)
        else {
            return self.access_through_pointer();
        };
        let bytes = if self.dice().one_in(4) {
            self.width(8)
        } else {
            self.spell.word
        };
        let offset = start + self.offset(bytes, VARIABLES * self.spell.word);
        let (base, offset) = self.in_frame(offset);
        self.access(bytes, &self.spell.place(base, offset), true);
    }

    /// An array that this file can name, and whether it may be written.
    fn array(&mut self) -> (&'static str, bool) {
        let arrays = [
            ("shared", true),
            ("shared", true),
            ("own", true),
            ("constants", false),
        ];
        if self.linkage == Linkage::External {
            arrays[0]
        } else {
            self.dice().pick(&arrays)
        }
    }

    fn access_symbol(&mut self) {
        let (base, bytes, (array, may_store)) = (self.borrow(), self.width(8), self.array());
        let symbol = format!("{array}+{}", self.offset(bytes, REGION));
        self.emit(self.spell.upper(base, &symbol));
        for _ in 0..1 + self.dice().below(2) {
            self.access(
                bytes,
                &self.spell.place(base, self.spell.lower(&symbol)),
                may_store,
            );
        }
        self.give_back(base);
    }

    pub fn access_indexed(&mut self) {
        let Some(&(base, ..)) = self.pointers.iter().rfind(|pointer| pointer.2 == REGION) else {
            return self.access_symbol();
        };
        let (spell, from, bytes, index) = (self.spell, self.value(), self.width(8), self.borrow());
        self.emit(match self.counter {
            Some(counter) => spell.copy(index, counter),
            None => spell.mask(index, from, 3),
        });
        let shift = i64::from(bytes.ilog2());
        if spell.is_arm && self.dice().one_in(2) {
            self.access(
                bytes,
                &spell.place(base, format!("{}, lsl #{shift}", spell.name(index))),
                true,
            );
        } else {
            self.emit(format!(
                "{}\n{}",
                spell.shift_left(index, index, shift),
                spell.binary("add", index, base, index)
            ));
            self.access(bytes, &spell.place(index, 0), true);
        }
        self.give_back(index);
    }

    /// Points `to` at a writable region without reading any register but the frame's.
    pub fn fresh_pointer(&mut self, to: Reg, may_be_in_frame: bool) {
        if let Some(start) = self
            .frame
            .array
            .filter(|_| may_be_in_frame && !self.context.dice.one_in(3))
        {
            let (base, offset) = self.in_frame(start);
            return self.emit(self.spell.add_number(to, base, offset));
        }
        let array = Some(self.array())
            .filter(|array| array.1)
            .map_or("shared", |array| array.0);
        let (symbol, is_relative) = (
            format!("{array}+{}", 8 * self.dice().below(4)),
            self.dice().one_in(3),
        );
        self.emit(self.spell.address(to, &symbol, is_relative));
    }

    pub fn pointer(&mut self, to: Reg) {
        match self.pointers.iter().rfind(|pointer| pointer.2 == REGION) {
            Some(&(from, ..)) if self.context.dice.one_in(2) => {
                self.emit(self.spell.copy(to, from))
            }
            _ => self.fresh_pointer(to, true),
        }
    }

    fn with_pointer(&mut self) {
        let reg = self.borrow();
        self.pointer(reg);
        self.pointers.push((reg, 8, REGION));
        self.optional(Self::access_through_pointer);
        self.statements(5);
        self.pointers.pop();
        self.give_back(reg);
    }
}
