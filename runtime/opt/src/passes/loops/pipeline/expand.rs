//! Writes a modulo schedule out as a prologue, a kernel and an epilogue.
//!
//! Pass `n` runs the first stage of iteration `n`, the second stage of the iteration before, and so on. Each
//! value of each iteration gets a register of its own. Copies hand those that are under way from the
//! prologue to the kernel, and from the kernel to itself and the epilogue. They cost nothing once the
//! kernel has as many passes as the longest value lives, which is modulo variable expansion.

use super::body::{Body, Operation};
use std::collections::BTreeMap;
use tdopt_asm::machine::{Op, Target};
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::{Function, Inst, Var, address};

pub(super) struct Schedule {
    pub interval: i32,
    pub times: Vec<i32>,
    /// How many passes the kernel has.
    pub passes: i32,
}

impl Schedule {
    pub fn stages(&self) -> i32 {
        self.times
            .iter()
            .map(|time| time / self.interval + 1)
            .fold(1, i32::max)
    }
}

/// The code is not in SSA form.
pub(super) struct Expansion {
    /// It ends in the first iteration's branch, if that was asked for.
    pub prologue: Vec<Inst>,
    /// It ends in its branch.
    pub kernel: Vec<Inst>,
    /// It leaves the last iteration's values in the loop's own registers.
    pub epilogue: Vec<Inst>,
}

#[derive(Clone, Default)]
struct Names {
    /// The register of each value in each iteration, counting from 0.
    values: BTreeMap<(Var, i32), Var>,
    /// For each pointer, a register and the iteration at whose start the pointer has its value.
    pointers: Vec<(Var, i32)>,
}

struct Writer<'a> {
    out: Emitter<'a>,
    body: &'a Body,
    schedule: &'a Schedule,
    /// The operations but the branch, as a pass runs them.
    order: Vec<usize>,
    names: Names,
}

/// The prologue starts `ahead` iterations. `test` ends the kernel, and reads the values of its newest iteration.
/// With `tests_first`, it also ends the prologue.
pub(super) fn expand(
    target: &Target,
    function: &mut Function,
    body: &Body,
    schedule: &Schedule,
    ahead: i32,
    test: &[Inst],
    tests_first: bool,
) -> Option<Expansion> {
    let mut order = Vec::from_iter(0..body.operations.len() - 1);
    // Within a cycle the older iteration goes first, which is what dependences of no latency need.
    order.sort_by_key(|&at| {
        (
            schedule.times[at] % schedule.interval,
            -schedule.times[at],
            at,
        )
    });
    let mut names = Names::default();
    for &(current, start, _) in &body.phis {
        if body.offset(current).is_some() {
            names.pointers.push((start, 0));
        } else {
            names.values.insert((current, 0), start);
        }
    }
    let out = Emitter::new(target, function, test.last()?.origin);
    let mut writer = Writer {
        out,
        body,
        schedule,
        order,
        names,
    };

    for pass in 0..ahead {
        writer.pass(pass, ahead, Part::Outside)?;
    }
    let entering = writer.handed_on(ahead, None)?;
    let mut carried = entering.clone();
    for var in carried.registers() {
        *var = writer.out.function.new_var_like(*var);
    }
    let first_test = if tests_first { test } else { &[] };
    let prologue = writer.finish(first_test, ahead - 1, carried.clone(), entering)?;

    writer.names = carried.clone();
    let end = ahead + schedule.passes;
    for pass in ahead..end {
        writer.pass(
            pass,
            end,
            if pass + 1 == end {
                Part::LastOfKernel
            } else {
                Part::Kernel
            },
        )?;
    }
    let leaving = writer.handed_on(end, Some(&carried))?;
    let kernel = writer.finish(test, end - 1, carried.clone(), leaving)?;

    writer.names = carried;
    for pass in ahead..ahead + schedule.stages() - 1 {
        writer.pass(pass, ahead, Part::Outside)?;
    }
    let epilogue = writer.hand_back(ahead - 1)?;
    Some(Expansion {
        prologue,
        kernel,
        epilogue,
    })
}

impl Names {
    fn registers(&mut self) -> impl Iterator<Item = &mut Var> {
        self.values
            .values_mut()
            .chain(self.pointers.iter_mut().map(|each| &mut each.0))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Outside,
    Kernel,
    LastOfKernel,
}

impl Writer<'_> {
    /// The register that holds a value in some iteration. It may take an instruction to make.
    fn name(&mut self, var: Var, iteration: i32) -> Option<Var> {
        if let Some((pointer, offset)) = self.body.offset(var) {
            return match self.locate(pointer, offset, iteration) {
                (base, 0) => Some(base),
                (base, amount) => self.out.with_number(Op::Add, base, amount),
            };
        }
        if let Some(&name) = self.names.values.get(&(var, iteration)) {
            return Some(name);
        }
        match self.body.phis.iter().find(|phi| phi.0 == var) {
            Some(&(_, _, next)) => self.name(next, (iteration > 0).then_some(iteration - 1)?),
            None => (!self.body.defines(var)).then_some(var),
        }
    }

    fn locate(&self, pointer: usize, offset: i64, iteration: i32) -> (Var, i64) {
        let (base, known) = self.names.pointers[pointer];
        (
            base,
            offset + i64::from(iteration - known) * self.body.pointers[pointer].step,
        )
    }

    /// Runs a pass, in which only the iterations before `iterations` exist.
    fn pass(&mut self, pass: i32, iterations: i32, part: Part) -> Option<()> {
        for place in 0..self.order.len() {
            let at = self.order[place];
            let (operation, iteration) = (
                &self.body.operations[at],
                pass - self.schedule.times[at] / self.schedule.interval,
            );
            self.out.origin = operation.inst.origin;
            if let Some(pointer) = operation.steps {
                if part == Part::LastOfKernel {
                    let moved = self.name(self.body.pointers[pointer].current, iterations)?;
                    self.names.pointers[pointer] = (moved, iterations);
                }
            } else if (0..iterations).contains(&iteration)
                && !(operation.is_test && part == Part::Kernel)
            {
                self.operation(operation, iteration)?;
            }
        }
        Some(())
    }

    fn operation(&mut self, operation: &Operation, iteration: i32) -> Option<()> {
        let (target, mut inst) = (self.out.target, operation.inst.clone());
        let located = operation
            .address
            .map(|(pointer, offset)| self.locate(pointer, offset, iteration));
        let base = inst
            .address(target)
            .filter(|_| located.is_some())
            .map(|address| address.0);
        self.rename_uses(&mut inst, iteration, base)?;
        if let Some((base, offset)) = located {
            inst = address::readdressed(target, self.out.function, &inst, base, offset)?;
        }
        inst.map_defs(target, |var| {
            if !var.is_virtual() {
                return var;
            }
            let name = self.out.function.new_var_like(var);
            self.names.values.insert((var, iteration), name);
            name
        });
        self.out.insts.push(inst);
        Some(())
    }

    fn rename_uses(&mut self, inst: &mut Inst, iteration: i32, except: Option<Var>) -> Option<()> {
        let target = self.out.target;
        for slot in inst.use_slots(target) {
            if let Some(var) = inst.operands[slot]
                .used()
                .filter(|&var| Some(var) != except)
            {
                inst.set_use(target, slot, self.name(var, iteration)?);
            }
        }
        Some(())
    }

    /// The registers that go on once `iterations` iterations have started. After the kernel, they are those
    /// that take the places of `carried` in the next round.
    fn handed_on(&mut self, iterations: i32, carried: Option<&Names>) -> Option<Names> {
        let mut names = carried.unwrap_or(&self.names).clone();
        let shift = carried.map_or(0, |_| self.schedule.passes);
        for (&(var, iteration), name) in &mut names.values {
            *name = self.name(var, iteration + shift)?;
        }
        for (pointer, name) in self.body.pointers.iter().zip(&mut names.pointers) {
            *name = (self.name(pointer.current, iterations)?, iterations);
        }
        Some(names)
    }

    /// Ends a block with copies, and with the test of an iteration.
    fn finish(
        &mut self,
        test: &[Inst],
        iteration: i32,
        mut to: Names,
        mut from: Names,
    ) -> Option<Vec<Inst>> {
        let (target, mut test) = (self.out.target, test.to_vec());
        self.names.pointers.clone_from(&from.pointers);
        for inst in &mut test {
            self.rename_uses(inst, iteration, None)?;
        }
        let branch = test.pop();
        self.out.insts.append(&mut test);
        // All copies happen at once, and after the branch has read its operands.
        let mut held = |var: Var| {
            let copy = self.out.function.new_var_like(var);
            self.out.copy(copy, var).map(|()| copy)
        };
        let mut branch = branch;
        if let Some(inst) = &mut branch {
            for slot in inst.use_slots(target) {
                if let Some(var) = inst.operands[slot].used().filter(|var| var.is_virtual()) {
                    inst.set_use(target, slot, held(var)?);
                }
            }
        }
        let sources: Vec<Var> = from
            .registers()
            .map(|var| held(*var))
            .collect::<Option<_>>()?;
        for (to, from) in to.registers().zip(sources) {
            self.out.copy(*to, from)?;
        }
        self.out.insts.extend(branch);
        Some(std::mem::take(&mut self.out.insts))
    }

    /// Ends the epilogue.
    fn hand_back(&mut self, iteration: i32) -> Option<Vec<Inst>> {
        let (target, block) = (self.out.target, &self.out.function[self.body.header]);
        let results = block.insts.iter().flat_map(|inst| inst.defs(target));
        let own = block.phis.iter().map(|phi| phi.def).chain(results);
        for var in Vec::from_iter(own.filter(|var| var.is_virtual())) {
            let name = self.name(var, iteration)?;
            self.out
                .push(idiom::copy(target, self.out.function, var, name)?);
        }
        Some(std::mem::take(&mut self.out.insts))
    }
}
