//! Calls: their arguments, and the registers that are kept across them.

use super::control::Label;
use super::function::{Body, Callee, Linkage, VARIABLES};
use super::{COUNTS, MAX_COUNT};
use tdopt_asm::machine::{Reg, RegSet};

/// How many statements one call site may run in all.
const MAX_COST: u64 = 3000;

impl Body<'_, '_> {
    pub fn call(&mut self) {
        let affordable = self
            .callees
            .iter()
            .filter(|callee| callee.cost * self.weight <= MAX_COST);
        let affordable: Vec<Callee> = affordable.cloned().collect();
        if affordable.is_empty() || self.dice().one_in(3) {
            return self.call_support();
        }
        let callee = &affordable[self.dice().below(affordable.len())];
        self.cost += callee.cost * self.weight;
        self.around_call(callee.clobbers, callee.result, |body| {
            let sp = body.context.target.stack_pointer();
            for index in 0..callee.stack_arguments {
                let from = body.value();
                body.emit(body.spell.store_word(from, sp, index * body.spell.word));
            }
            body.pass_arguments(callee, true);
            let free = (body.spell.registers() & callee.clobbers)
                - callee.arguments.iter().copied().collect();
            match free
                .iter()
                .last()
                .filter(|_| callee.linkage != Linkage::Private && body.dice().one_in(6))
            {
                // Nothing is kept in a scratch register across a call through a pointer.
                Some(reg) if callee.clobbers == body.context.target.call_clobbers => {
                    body.emit(format!(
                        "{}\n{}",
                        body.spell.address(reg, &callee.name, false),
                        body.spell.call_register(reg)
                    ));
                }
                _ => body.emit(body.spell.call(&callee.name)),
            }
        });
    }

    /// Records a number, or lets the address of a variable escape.
    fn call_support(&mut self) {
        let first = self.spell.arguments()[0];
        self.around_call(self.context.target.call_clobbers, first, |body| {
            let spell = body.spell;
            match body.frame.variables.filter(|_| body.dice().one_in(3)) {
                Some(start) => {
                    let offset = start + spell.word * body.dice().below(VARIABLES as usize) as i64;
                    let (base, offset) = body.in_frame(offset);
                    body.emit(format!(
                        "{}\n{}",
                        spell.add_number(first, base, offset),
                        spell.call("exchange")
                    ));
                }
                None => {
                    let from = body.value();
                    body.emit(format!(
                        "{}\n{}",
                        spell.copy(first, from),
                        spell.call("record")
                    ));
                }
            }
        });
    }

    /// Spills the borrowed registers that a call overwrites, and some of the others.
    fn around_call(&mut self, clobbers: RegSet, result: Reg, call: impl FnOnce(&mut Self)) {
        let spell = self.spell;
        let mut spills = self.frame.spills.clone();
        spills.retain(|(reg, _)| {
            clobbers.contains(*reg) && (self.held.contains(reg) || self.context.dice.one_in(2))
        });
        let is_marked = !self.context.is_hand_written && self.dice().one_in(3);
        let comment = self.context.target.isa.syntax.comments[0];
        let mark = |what| {
            if is_marked {
                format!(" {comment} {}-byte Folded {what}", spell.word)
            } else {
                String::new()
            }
        };
        for &(reg, offset) in &spills {
            let (base, offset) = self.in_frame(offset);
            self.emit(spell.store_word(reg, base, offset) + &mark("Spill"));
        }
        call(self);
        let keeper = self.destination();
        if keeper != result {
            self.emit(spell.copy(keeper, result));
        }
        spills.retain(|spill| spill.0 != keeper);
        for &(reg, offset) in &spills {
            let (base, offset) = self.in_frame(offset);
            self.emit(spell.load_word(reg, base, offset) + &mark("Reload"));
        }
        let is_lost = |reg: &Reg| {
            clobbers.contains(*reg) && *reg != keeper && spills.iter().all(|spill| spill.0 != *reg)
        };
        let lost: Vec<Reg>;
        (lost, self.values) = self.values.iter().copied().partition(is_lost);
        for reg in lost {
            self.define(reg);
        }
    }

    /// Sets the numbers first: until the pointer is set, every argument so far is a number too.
    fn pass_arguments(&mut self, callee: &Callee, may_point_into_frame: bool) {
        let (spell, arguments) = (self.spell, &callee.arguments);
        for &to in &arguments[2..] {
            let (from, number) = (self.value(), self.dice().number());
            if self.dice().one_in(4) {
                self.emit(spell.constant(to, number));
            } else if to != from {
                self.emit(spell.copy(to, from));
            }
        }
        let constant = self.dice().pick(&COUNTS);
        match self
            .count
            .filter(|count| !arguments[2..].contains(count) && self.context.dice.one_in(2))
        {
            Some(count) => self.emit(spell.copy(arguments[1], count)),
            None => self.emit(spell.constant(arguments[1], constant)),
        }
        let is_intact = |pointer: &(Reg, i64, i64)| !arguments[1..].contains(&pointer.0);
        if may_point_into_frame && self.pointers.iter().all(is_intact) {
            self.pointer(arguments[0]);
        } else {
            self.fresh_pointer(arguments[0], may_point_into_frame);
        }
    }

    /// Perhaps calls the function itself with a smaller count, and then goes to the returned label
    /// with the result in place.
    pub fn recursion(&mut self, me: &Callee) -> Option<Label> {
        let is_plain = me.linkage != Linkage::Private && me.stack_arguments == 0;
        let is_affordable = (self.cost + 10) * MAX_COUNT <= MAX_COST;
        let count = self.count.filter(|_| is_plain && is_affordable)?;
        (!self.is_leaf && self.dice().one_in(3)).then_some(())?;
        let (spell, done, end) = (self.spell, self.label(), self.label());
        self.optional(|body| {
            body.emit(spell.branch_on_zero(true, count, &done.forward));
            for &to in &me.arguments[2..] {
                let from = body.value();
                body.emit(spell.binary("xor", to, from, count));
            }
            body.emit(spell.add_number(count, count, -1));
            let may_be_in_frame = body.dice().one_in(4);
            body.fresh_pointer(me.arguments[0], may_be_in_frame);
            body.emit(spell.call(&me.name));
            if body.dice().one_in(3) {
                body.emit(spell.add_number(me.result, me.result, 3));
            }
            body.emit(spell.jump(&end.forward));
        });
        self.place(&done);
        self.cost = (self.cost + 10) * (MAX_COUNT + 1);
        Some(end)
    }

    /// Perhaps prepares a call that ends the function, whose result is in place.
    pub fn tail_call(&mut self, me: &Callee) -> Option<String> {
        if self.is_leaf || me.linkage == Linkage::Private || !self.dice().one_in(3) {
            return None;
        }
        let is_suitable = |callee: &&Callee| {
            callee.linkage != Linkage::Private
                && callee.stack_arguments == 0
                && callee.arguments.len() > 2
        };
        let Some(callee) = self.callees.iter().rfind(is_suitable).cloned() else {
            return Some("record".to_owned());
        };
        self.cost += callee.cost;
        (self.values, self.count) = (vec![me.result], None);
        self.pass_arguments(&callee, false);
        Some(callee.name)
    }
}
