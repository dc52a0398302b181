//! Conditionals, loops and jump tables.

use super::function::Body;
use super::spelling::{BELOW, CONDITIONS, Condition, EQUAL, LESS, NOT_BELOW, NOT_EQUAL, NOT_LESS};
use super::{COUNTS, MAX_COUNT};
use tdopt_asm::machine::Reg;

/// How often a statement may run in one call of its function.
const MAX_WEIGHT: u64 = 300;

/// How a label is defined, and how it is named from above and from below.
pub(super) struct Label {
    name: String,
    pub forward: String,
    backward: String,
}

/// A loop that runs while `counter` has not reached `limit`, or zero.
struct Induction {
    counter: Reg,
    step: i64,
    limit: Option<Reg>,
    goes_on: Condition,
    ends: Condition,
}

impl Body<'_, '_> {
    pub fn label(&mut self) -> Label {
        let mut name = self.context.label_name();
        let number = self.context.labels;
        match self.context.is_hand_written.then(|| self.dice().below(3)) {
            Some(0) => {
                return Label {
                    name: number.to_string(),
                    forward: format!("{number}f"),
                    backward: format!("{number}b"),
                };
            }
            Some(1) => name = format!("part{number}"),
            _ => {}
        }
        Label {
            forward: name.clone(),
            backward: name.clone(),
            name,
        }
    }

    pub fn place(&mut self, label: &Label) {
        self.emit(format!("{}:", label.name));
    }

    pub fn branch_somehow(&mut self, label: &str) {
        let (spell, left, right) = (self.spell, self.value(), self.value());
        let line = match self.dice().below(5) {
            0 => spell.branch_on_zero(self.dice().one_in(2), left, label),
            1 if spell.is_arm => format!(
                "tbz {}, #{}, {label}",
                spell.name(left),
                self.dice().below(4)
            ),
            _ => spell.branch(self.dice().pick(&CONDITIONS), left, right, label),
        };
        self.emit(line);
    }

    pub fn conditional(&mut self) {
        let (otherwise, end) = (self.label(), self.label());
        self.optional(|body| body.branch_somehow(&otherwise.forward));
        if self.dice().one_in(4) {
            self.optional(|body| body.branch_somehow(&end.forward));
        }
        self.statements(3);
        if self.dice().one_in(2) {
            self.emit(self.spell.jump(&end.forward));
            self.place(&otherwise);
            self.statements(3);
        } else {
            self.place(&otherwise);
        }
        self.place(&end);
    }

    /// Two tests of one number against nearby constants, so that the first may decide the second.
    pub fn related_tests(&mut self) {
        let (spell, from) = (self.spell, self.value());
        let (tested, bound) = (self.borrow(), self.borrow());
        let line = match self.dice().below(3) {
            0 => spell.copy(tested, from),
            1 => spell.mask(tested, from, 7),
            _ => spell.shift_right(tested, from, 8 * spell.word - 3),
        };
        self.emit(line);
        let near = self.dice().below(10) as i64 - 2;
        for _ in 0..2 {
            let (skip, condition) = (self.label(), self.dice().pick(&CONDITIONS));
            let number = near + self.dice().below(2) as i64;
            self.emit(spell.constant(bound, number));
            self.optional(|body| body.emit(spell.branch(condition, tested, bound, &skip.forward)));
            self.statements(2);
            self.place(&skip);
        }
        self.held.retain(|&reg| reg != tested && reg != bound);
        self.values.extend([tested, bound]);
    }

    /// A minimum, a maximum or the like, by a branch over a copy.
    pub fn extreme(&mut self) {
        let (other, kept, end) = (self.value(), self.destination(), self.label());
        let condition = self.dice().pick(&CONDITIONS);
        self.emit(self.spell.branch(condition, kept, other, &end.forward));
        self.emit(self.spell.copy(kept, other));
        self.place(&end);
    }

    /// Accesses through a pointer that is null on some paths, so that none may be hoisted.
    pub fn guarded_pointer(&mut self) {
        let (reg, known, end) = (self.borrow(), self.label(), self.label());
        self.emit(self.spell.constant(reg, 0));
        self.branch_somehow(&known.forward);
        self.pointer(reg);
        self.place(&known);
        self.pointers.push((reg, 8, 0));
        self.statements(2);
        self.emit(self.spell.branch_on_zero(true, reg, &end.forward));
        self.access(self.spell.word, &self.spell.place(reg, 0), true);
        self.place(&end);
        self.pointers.pop();
        self.give_back(reg);
    }

    pub fn switch(&mut self) {
        let (from, index, scratch) = (self.value(), self.borrow(), self.borrow());
        let [table, base, end] = [(); 3].map(|()| self.context.label_name());
        let cases = [(); 3].map(|()| self.context.label_name());
        let mut entries = cases.to_vec();
        entries.push(if self.dice().one_in(2) {
            end.clone()
        } else {
            cases[0].clone()
        });
        let entries = self.dice().shuffled(entries);
        self.emit(self.spell.mask(index, from, 3));
        self.emit(self.spell.switch(index, scratch, [&table, &base], &entries));
        // The cases are short, so that a byte can hold their distances.
        for case in &cases {
            self.emit(format!("{case}:"));
            self.held.retain(|&reg| reg != index && reg != scratch);
            self.optional(Self::arithmetic);
            self.optional(Self::access_through_pointer);
            if !self.dice().one_in(4) {
                self.emit(self.spell.jump(&end));
            }
        }
        self.emit(format!("{end}:"));
        self.give_back(index);
        self.give_back(scratch);
    }

    /// A loop that borrows at most `spare` registers.
    pub fn repetition(&mut self, spare: usize) {
        let (spell, constant) = (self.spell, self.dice().pick(&COUNTS));
        let count = self.count.filter(|_| self.context.dice.one_in(2));
        let trips = if count.is_some() {
            MAX_COUNT
        } else {
            constant.max(1) as u64
        };
        if self.weight * trips > MAX_WEIGHT {
            return self.arithmetic();
        }
        let load_count =
            |to| count.map_or_else(|| spell.constant(to, constant), |from| spell.copy(to, from));
        let (held, pointers, counter) = (self.held.len(), self.pointers.len(), self.borrow());
        let mut induction = Induction {
            counter,
            step: -1,
            limit: None,
            goes_on: NOT_EQUAL,
            ends: EQUAL,
        };
        let shape = self.dice().below(spare.min(4));
        if shape == 0 {
            self.emit(load_count(counter));
        } else {
            let limit = self.borrow();
            self.emit(load_count(limit));
            induction.limit = Some(limit);
            (induction.goes_on, induction.ends) =
                self.dice()
                    .pick(&[(NOT_EQUAL, EQUAL), (BELOW, NOT_BELOW), (LESS, NOT_LESS)]);
            if shape == 1 && self.dice().one_in(2) {
                induction.step = 1;
                self.emit(spell.constant(counter, 0));
            } else {
                induction.step = self.width(8);
                self.pointer(counter);
                self.emit(spell.shift_left(limit, limit, induction.step.ilog2().into()));
                self.emit(spell.binary("add", limit, counter, limit));
                self.pointers
                    .extend([(limit, 1, 0), (counter, induction.step, 24)]);
            }
        }
        // Further pointers that step along, which may overlap the first.
        let mut followers = Vec::new();
        let room = spare - (self.held.len() - held);
        for _ in 0..self.dice().below(room.min(2) + 1) {
            let (reg, step) = (self.borrow(), self.width(8));
            self.pointer(reg);
            self.pointers.push((reg, step, 24));
            followers.push((reg, step));
        }
        let outer = self.counter;
        if self.pointers.iter().all(|pointer| pointer.0 != counter) {
            self.counter = Some(counter);
        }
        self.weight *= trips;
        self.rounds(&induction, &followers, count.is_some() || constant == 0);
        self.weight /= trips;
        self.counter = outer;
        let walked: Vec<Reg> = self
            .pointers
            .drain(pointers..)
            .map(|pointer| pointer.0)
            .collect();
        for reg in self.held.split_off(held) {
            // A counter's last value is a number like any other.
            if walked.contains(&reg) || self.dice().one_in(2) {
                self.define(reg);
            } else {
                self.values.push(reg);
            }
        }
    }

    fn rounds(&mut self, induction: &Induction, followers: &[(Reg, i64)], may_be_empty: bool) {
        let (spell, counter) = (self.spell, induction.counter);
        let test = |goes_on: bool, label: &str| match induction.limit {
            Some(limit) => spell.branch(
                if goes_on {
                    induction.goes_on
                } else {
                    induction.ends
                },
                counter,
                limit,
                label,
            ),
            None => spell.branch_on_zero(!goes_on, counter, label),
        };
        let [top, next, bottom, end] = [(); 4].map(|()| self.label());
        let (tests_at_top, enters_at_bottom) = self.dice().pick(&[
            (true, false),
            (false, true),
            (false, false),
            (false, false),
            (false, false),
        ]);
        if enters_at_bottom {
            self.emit(spell.jump(&bottom.forward));
        } else if may_be_empty && !tests_at_top {
            self.emit(test(false, &end.forward));
        }
        self.place(&top);
        if tests_at_top {
            self.emit(test(false, &end.forward));
        }
        // Most loops are one block, as those are the ones that get unrolled and pipelined.
        let is_straight = !self.dice().one_in(3);
        for _ in 0..1 + self.dice().below(if is_straight { 8 } else { 3 }) {
            self.cost += self.weight;
            match (is_straight, self.dice().below(5)) {
                (true, 0..=1) => self.optional(Self::access_through_pointer),
                (true, 2) if self.values.len() > 2 && self.context.dice.one_in(3) => {
                    self.optional(Self::multiply_and_add)
                }
                (true, 3) if self.values.len() > 2 && self.counter.is_some() => {
                    self.optional(Self::access_indexed)
                }
                (true, _) => self.optional(Self::arithmetic),
                (false, 0) => {
                    let label = if self.dice().one_in(2) { &next } else { &end };
                    self.optional(|body| body.branch_somehow(&label.forward));
                }
                (false, _) => self.statements(2),
            }
        }
        if !is_straight {
            self.place(&next);
        }
        for &(reg, step) in followers {
            if spell.is_arm && self.dice().one_in(2) {
                self.access(step, &format!("[{}], #{step}", spell.name(reg)), true);
            } else {
                self.emit(spell.add_number(reg, reg, step));
            }
        }
        if spell.is_arm
            && induction.limit.is_none()
            && !tests_at_top
            && !enters_at_bottom
            && self.dice().one_in(2)
        {
            self.emit(format!(
                "subs {0}, {0}, #1\nb.ne {1}",
                spell.name(counter),
                top.backward
            ));
            return self.place(&end);
        }
        self.emit(spell.add_number(counter, counter, induction.step));
        if enters_at_bottom {
            self.place(&bottom);
        }
        self.emit(if tests_at_top {
            spell.jump(&top.backward)
        } else {
            test(true, &top.backward)
        });
        self.place(&end);
    }
}
