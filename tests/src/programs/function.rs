//! A function's registers, frame, entry and exit.

use super::spelling::Spelling;
use super::{Context, Listing, REGION};
use crate::operands::Dice;
use tdopt_asm::machine::{Reg, RegSet};

/// Words of the frame for stack arguments, and for variables.
const OUTGOING_WORDS: i64 = 4;
pub(super) const VARIABLES: i64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Linkage {
    Global,
    Weak,
    Local,
    /// Local, with its own choice of registers, none of which it saves.
    Private,
    /// In the other file.
    External,
}

/// What a caller must know. The arguments are a pointer, a trip count, and then numbers.
#[derive(Clone)]
pub(super) struct Callee {
    pub name: String,
    pub linkage: Linkage,
    pub arguments: Vec<Reg>,
    pub stack_arguments: i64,
    pub result: Reg,
    /// What its callers take it to overwrite.
    pub clobbers: RegSet,
    /// About how many statements a call runs, at most.
    pub cost: u64,
}

/// Offsets from the stack pointer.
#[derive(Default)]
pub(super) struct Frame {
    pub size: i64,
    pub variables: Option<i64>,
    pub array: Option<i64>,
    /// Where each register goes around a call.
    pub spills: Vec<(Reg, i64)>,
    saves: Vec<(Reg, i64)>,
    pointer: Option<(Reg, i64)>,
    has_unwind_table: bool,
}

/// A function while it is written.
pub(super) struct Body<'c, 't> {
    pub context: &'c mut Context<'t>,
    pub spell: Spelling<'t>,
    pub listing: &'c mut Listing,
    pub linkage: Linkage,
    pub callees: Vec<Callee>,
    pub is_leaf: bool,
    pub frame: Frame,
    /// Registers that hold numbers, the last written last.
    pub values: Vec<Reg>,
    /// Borrowed registers, which calls must not lose.
    pub held: Vec<Reg>,
    /// Those of them that hold an aligned pointer, with the bytes that may be accessed after it.
    pub pointers: Vec<(Reg, i64, i64)>,
    /// The one that holds a trip count.
    pub count: Option<Reg>,
    /// The one that counts the rounds of a loop, up or down.
    pub counter: Option<Reg>,
    /// How often the statement being written may run, and the sum of that so far.
    pub weight: u64,
    pub cost: u64,
    pub depth: usize,
    /// Lines to write again, with the registers that held numbers then.
    pub refrain: Option<(RegSet, Vec<String>)>,
}

impl<'c, 't> Body<'c, 't> {
    pub fn write(
        context: &'c mut Context<'t>,
        listing: &'c mut Listing,
        name: &str,
        linkage: Linkage,
        earlier: &[Callee],
    ) -> Callee {
        let (spell, target, dice) = (context.spelling, context.target, &mut context.dice);
        let convention = &target.isa.convention;
        let is_leaf = linkage == Linkage::External || dice.one_in(3);
        let callees: Vec<Callee> = earlier
            .iter()
            .filter(|_| !is_leaf && !dice.one_in(3))
            .cloned()
            .collect();
        let frame_pointer = convention
            .frame_pointer
            .filter(|_| linkage != Linkage::Private && dice.one_in(5));
        let mut free = spell.registers()
            - convention
                .frame_pointer
                .into_iter()
                .filter(|_| frame_pointer.is_some() || linkage == Linkage::Private)
                .collect();
        let mut me = signature(
            spell,
            dice,
            name,
            linkage,
            free - convention.veneer_clobbers,
        );
        if is_leaf && dice.one_in(2) {
            free &= target.call_clobbers;
        }
        let size = dice.pick(&[5, 6, 8, 12, 16, 32]);
        let others = dice.shuffled((free - me.arguments.iter().copied().collect()).iter());
        let pool: Vec<Reg> = me
            .arguments
            .iter()
            .chain(&others)
            .copied()
            .take(size.max(me.arguments.len()))
            .collect();

        let mut written: RegSet = pool
            .iter()
            .copied()
            .chain([me.result])
            .chain(frame_pointer)
            .collect();
        for callee in &callees {
            written |= callee.clobbers;
        }
        if !is_leaf {
            written |= target.call_clobbers;
        }
        let saved = if linkage == Linkage::Private {
            RegSet::EMPTY
        } else {
            written & convention.preserved
        };
        me.clobbers = match linkage {
            Linkage::Local | Linkage::Private => (written - saved) | convention.veneer_clobbers,
            _ => target.call_clobbers,
        };
        let link = (!is_leaf).then_some(convention.return_address);
        let mut frame = lay_out(
            spell,
            dice,
            link.into_iter().chain(saved.iter()),
            if is_leaf { &[] } else { &pool },
        );
        frame.pointer = frame_pointer.map(|reg| (reg, if spell.is_arm { 0 } else { frame.size }));
        frame.has_unwind_table =
            !context.is_hand_written && frame_pointer.is_none() && dice.one_in(2);
        let mut body = Body {
            context,
            spell,
            listing,
            linkage,
            callees,
            is_leaf,
            frame,
            values: Vec::new(),
            held: Vec::new(),
            pointers: Vec::new(),
            count: None,
            counter: None,
            weight: 1,
            cost: 0,
            depth: 0,
            refrain: None,
        };
        body.whole(&me, &pool);
        Callee {
            cost: body.cost + 10,
            ..me
        }
    }

    fn whole(&mut self, me: &Callee, pool: &[Reg]) {
        let name = &me.name;
        self.emit(".text\n.align 2");
        match me.linkage {
            Linkage::Global | Linkage::External => self.emit(format!(".globl {name}")),
            Linkage::Weak => self.emit(format!(".weak {name}")),
            Linkage::Local | Linkage::Private => {}
        }
        let has_type = !self.context.is_hand_written || self.dice().one_in(3);
        if has_type {
            self.emit(format!(".type {name}, %function"));
        }
        self.emit(format!("{name}:"));
        if self.context.has_facts {
            let comment = self.context.target.isa.syntax.comments[0];
            self.emit(format!("{comment} tdopt-fact: function inline tail-calls"));
        }
        self.unwind(".cfi_startproc");
        let shortcut = self.dice().one_in(5).then(|| self.label());
        if let Some(label) = &shortcut {
            self.optional(|body| {
                body.emit(
                    body.spell
                        .branch_on_zero(true, me.arguments[1], &label.forward),
                )
            });
        }
        self.prologue();
        self.receive(me, pool);
        let exit = self.label();
        for _ in 0..self.dice().pick(&[1, 3, 6, 10, 16]) {
            self.statement();
            if self.dice().one_in(10) {
                self.optional(|body| body.branch_somehow(&exit.forward));
            }
        }
        self.place(&exit);
        self.leave(me);
        if let Some(label) = &shortcut {
            self.place(label);
            self.emit(format!("{}\nret", self.spell.constant(me.result, 7)));
        }
        self.unwind(".cfi_endproc");
        if has_type {
            self.emit(format!(".size {name}, .-{name}"));
        }
    }

    /// Takes the arguments, and gives every register and slot a number.
    fn receive(&mut self, me: &Callee, pool: &[Reg]) {
        let (pointer, count) = (me.arguments[0], me.arguments[1]);
        self.values = me.arguments[1..].to_vec();
        for &reg in &pool[me.arguments.len()..] {
            self.define(reg);
        }
        for index in 0..me.stack_arguments {
            let (to, (base, offset)) = (
                self.value(),
                self.in_frame(self.frame.size + index * self.spell.word),
            );
            if to != count {
                self.optional(|body| body.emit(body.spell.load_word(to, base, offset)));
            }
        }
        for (start, words) in [
            (self.frame.variables, VARIABLES),
            (self.frame.array, REGION / self.spell.word),
        ] {
            for offset in start
                .into_iter()
                .flat_map(|start| (0..words).map(move |index| (start, index)))
            {
                let (from, (base, offset)) = (
                    self.value(),
                    self.in_frame(offset.0 + offset.1 * self.spell.word),
                );
                self.emit(self.spell.store_word(from, base, offset));
            }
        }
        if self.dice().one_in(4) {
            self.define(pointer);
        } else {
            self.held.push(pointer);
            self.pointers.push((pointer, 8, REGION));
        }
        if !self.dice().one_in(3) {
            self.values.retain(|&reg| reg != count);
            self.held.push(count);
            self.count = Some(count);
        }
    }

    fn leave(&mut self, me: &Callee) {
        let after_recursion = self.recursion(me);
        let sum = self.value();
        for reg in self.values.clone() {
            let verb = self.dice().pick(&["add", "xor", "sub"]);
            if reg != sum && !self.dice().one_in(4) {
                self.optional(|body| body.emit(body.spell.binary(verb, sum, sum, reg)));
            }
        }
        if sum != me.result {
            self.emit(self.spell.copy(me.result, sum));
        }
        if me.linkage == Linkage::External {
            self.emit(self.spell.spoil(me.result));
        }
        let tail = match &after_recursion {
            Some(label) => {
                self.place(label);
                None
            }
            None => self.tail_call(me),
        };
        self.epilogue();
        self.emit(tail.map_or("ret".to_owned(), |name| self.spell.tail_call(&name)));
    }

    fn prologue(&mut self) {
        let (spell, sp, size) = (
            self.spell,
            self.context.target.stack_pointer(),
            self.frame.size,
        );
        if size > 0 {
            self.emit(spell.add_number(sp, sp, -size));
            self.unwind(format!(".cfi_def_cfa_offset {size}"));
        }
        for (reg, offset) in self.frame.saves.clone() {
            self.emit(spell.store_word(reg, sp, offset));
            self.unwind(format!(
                ".cfi_offset {}, {}",
                self.dwarf_number(reg),
                offset - size
            ));
        }
        if let Some((reg, offset)) = self.frame.pointer {
            self.emit(spell.add_number(reg, sp, offset));
        }
    }

    fn epilogue(&mut self) {
        let (spell, sp, size) = (
            self.spell,
            self.context.target.stack_pointer(),
            self.frame.size,
        );
        for (reg, offset) in self.frame.saves.clone() {
            self.emit(spell.load_word(reg, sp, offset));
            self.unwind(format!(".cfi_restore {}", self.dwarf_number(reg)));
        }
        if size > 0 {
            self.emit(spell.add_number(sp, sp, size));
            self.unwind(".cfi_def_cfa_offset 0");
        }
    }

    fn dwarf_number(&self, reg: Reg) -> u16 {
        self.context.target.isa[reg].dwarf_number.unwrap()
    }

    fn unwind(&mut self, directive: impl AsRef<str>) {
        if self.frame.has_unwind_table {
            self.emit(directive);
        }
    }

    /// A base register and an offset for a place in the frame.
    pub fn in_frame(&mut self, offset: i64) -> (Reg, i64) {
        match self.frame.pointer {
            Some((reg, at)) if !self.context.dice.one_in(8) => (reg, offset - at),
            _ => (self.context.target.stack_pointer(), offset),
        }
    }

    pub fn dice(&mut self) -> &mut Dice {
        &mut self.context.dice
    }

    pub fn emit(&mut self, lines: impl AsRef<str>) {
        self.listing.push(lines);
    }

    pub fn optional(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.listing.lines.len();
        write(self);
        self.listing.optional.push(start..self.listing.lines.len());
    }
}

fn signature(
    spell: Spelling,
    dice: &mut Dice,
    name: &str,
    linkage: Linkage,
    free: RegSet,
) -> Callee {
    let registers = if linkage == Linkage::Private {
        dice.shuffled(free.iter())
    } else {
        spell.arguments()
    };
    let count = dice.pick(&[2, 3, 4, 6, 8, 8]);
    let stack_arguments = if count == 8 {
        dice.below(OUTGOING_WORDS as usize + 1) as i64
    } else {
        0
    };
    Callee {
        name: name.to_owned(),
        linkage,
        arguments: registers[..count].to_vec(),
        stack_arguments,
        result: if linkage == Linkage::Private {
            dice.pick(&registers[..8])
        } else {
            registers[0]
        },
        clobbers: RegSet::EMPTY,
        cost: 0,
    }
}

/// From the bottom: stack arguments, variables, spills, an array and saved registers.
fn lay_out(
    spell: Spelling,
    dice: &mut Dice,
    saved: impl Iterator<Item = Reg>,
    spilt: &[Reg],
) -> Frame {
    let mut size = if spilt.is_empty() {
        0
    } else {
        OUTGOING_WORDS * spell.word
    };
    let mut take = |bytes: i64, alignment: i64| {
        let start = (size + alignment - 1) & -alignment;
        size = start + bytes;
        start
    };
    let word = spell.word;
    let mut frame = Frame {
        variables: (!dice.one_in(3)).then(|| take(VARIABLES * word, 8)),
        spills: spilt.iter().map(|&reg| (reg, take(word, word))).collect(),
        array: dice.one_in(5).then(|| take(REGION, 8)),
        saves: saved.map(|reg| (reg, take(word, word))).collect(),
        ..Frame::default()
    };
    frame.saves.reverse();
    frame.size = take(0, 16);
    frame
}
