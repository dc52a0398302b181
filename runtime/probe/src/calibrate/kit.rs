//! The registers and instructions that loops are built of.

use super::timing::Knob;
use super::trace::Trace;
use super::{Like, Packaging, ROUNDS};
use crate::idioms;
use tdopt_asm::constant::{self, Step};
use tdopt_asm::machine::{ExprKind, Features, Flow, Opcode, OperandKind, Reg, Target, WriteId};
use tdopt_asm::{BlockId, Operand};

/// The bytes above the stack pointer that a loop may access.
pub(super) const WINDOW_BYTES: usize = 64;
/// What the second input holds, unless a probe says otherwise. The first holds a large number.
pub(super) const USUAL_SECOND: u64 = 3;
/// Instructions between two things that should not affect each other.
pub(super) const SPACING: usize = 4;
pub(super) const START: BlockId = BlockId(0);

#[derive(Clone)]
pub(super) enum Item {
    Step(Step),
    Label(BlockId),
    /// Bytes that never run.
    Gap(u32),
}

/// The instructions of one `SchedWrite` that can be run. The first stands for all.
pub(super) struct Class {
    pub write: WriteId,
    pub opcodes: Vec<Opcode>,
}

pub(super) struct Loop {
    pub name: String,
    pub knobs: Vec<Knob>,
    pub code: Code,
    pub trace: Trace,
}

pub(super) struct Code {
    pub setup: Vec<Item>,
    pub body: Vec<Item>,
    /// What lies beyond the program's end, each at its distance from [`FAR`](super::packaging::FAR).
    pub far: Vec<(u32, Vec<Item>)>,
}

pub(super) struct Kit<'t> {
    pub target: &'t Target,
    pub features: Features,
    pub counter: Reg,
    /// It points at the window.
    pub base: Reg,
    pub first: Reg,
    pub second: Reg,
    pub results: [Reg; 2],
    /// The results of the instructions that only take time.
    pub spare: Vec<Reg>,
    pub usual_first: u64,
    /// Those that can be written in a program.
    opcodes: Vec<Opcode>,
    /// It goes round while the counter is not zero.
    ending: Vec<Step>,
    /// That of the fillers comes first.
    pub classes: Vec<Class>,
    /// The size of a short form, if code can be put at such a distance from a word's start.
    pub short_size: Option<u8>,
}

impl<'t> Kit<'t> {
    pub fn new(target: &'t Target, like: &Like, packaging: &Packaging) -> Result<Kit<'t>, String> {
        let features = target.core.features;
        let free = idioms::free_registers(target, features).into_iter();
        let mut free =
            Vec::from_iter(free.filter(|&reg| idioms::access(target, true, reg, reg, 0).is_some()));
        free.sort_by_key(|&reg| target.isa.convention.preserved.contains(reg));
        free.truncate(10);
        let [counter, base, first, second, one, other, _, _, ..] = free[..] else {
            return Err(
                "calibration needs 8 integer registers that can be loaded and stored".to_owned(),
            );
        };
        let can_write = |&opcode: &Opcode| {
            // Its registers may have to stand in a row.
            let is_list =
                target.isa[opcode].has_fixed_registers && target.info(opcode).flow == Flow::Next;
            !is_list && packaging.can_write(target, opcode)
        };
        let short_forms = target
            .isa
            .instructions
            .iter()
            .flat_map(|record| record.short_forms);
        let short_sizes = short_forms
            .filter(|form| features.includes(form.requires))
            .map(|form| form.size);
        let mut kit = Kit {
            target,
            features,
            counter,
            base,
            first,
            second,
            results: [one, other],
            spare: free[6..].to_vec(),
            usual_first: 0,
            opcodes: idioms::plain_opcodes(target, features)
                .filter(can_write)
                .collect(),
            ending: Vec::new(),
            classes: Vec::new(),
            short_size: short_sizes.min().filter(|_| packaging.keeps_sizes(target)),
        };
        let usual = Vec::from_iter(
            kit.opcodes
                .iter()
                .filter_map(|&opcode| kit.usual(opcode, one)),
        );
        let taken = usual.iter().zip(packaging.takes(target, &usual)?);
        let refused = Vec::from_iter(taken.filter(|each| !each.1).map(|each| each.0.0));
        kit.opcodes.retain(|opcode| !refused.contains(opcode));
        let lacks = |what: &str| packaging.lacks(target, what);
        let mut large = [0x7fff_ffff, 0x7fff, 0x7f].into_iter();
        kit.usual_first = large
            .find(|&value| kit.constant(first, value).is_some())
            .ok_or_else(|| lacks("a constant"))?;
        let ending = kit.opcodes.iter().find_map(|&opcode| {
            let steps = kit.test(opcode, counter, START)?;
            Some(steps).filter(|_| kit.reaches_back(opcode))
        });
        kit.ending = ending.ok_or_else(|| lacks("a branch on a counter"))?;
        let filler =
            idioms::sum(target, one, second, 1).ok_or_else(|| lacks("the addition of a number"))?;
        kit.classes = kit.find_classes(like, filler.0);
        match kit.classes.first().map(|class| class.opcodes[0]) == Some(filler.0) {
            true => Ok(kit),
            false => Err(lacks("a loop")),
        }
    }

    fn find_classes(&self, like: &Like, filler: Opcode) -> Vec<Class> {
        let mut classes = Vec::<Class>::new();
        let others = self
            .opcodes
            .iter()
            .copied()
            .filter(|&opcode| opcode != filler);
        for opcode in [filler].into_iter().chain(others) {
            let (write, mut body) = (self.target.isa[opcode].write, self.body());
            body.perform(self.usual(opcode, self.results[0]), |_| {});
            let values = self.usual_values(opcode);
            if like.is_stated(write) || body.finish(String::new(), &[], values).is_none() {
                continue;
            }
            match classes.iter_mut().find(|class| class.write == write) {
                Some(class) => class.opcodes.push(opcode),
                None => classes.push(Class {
                    write,
                    opcodes: vec![opcode],
                }),
            }
        }
        if let Some(rest) = classes.get_mut(1..) {
            rest.sort_by_key(|class| class.write);
        }
        classes
    }

    pub fn registers(&self) -> impl Iterator<Item = Reg> {
        let own = [self.counter, self.base, self.first, self.second];
        own.into_iter()
            .chain(self.results)
            .chain(self.spare.iter().copied())
    }

    pub fn constant(&self, to: Reg, value: u64) -> Option<Vec<Step>> {
        let mut recipes = self.target.isa.recipes.iter();
        let is_usable = |step: &Step| self.opcodes.contains(&step.0);
        recipes.find_map(|recipe| {
            let steps = constant::follow(self.target, recipe, to.into(), value)?;
            let steps = steps
                .into_iter()
                .map(|step| idioms::writable(self.target, step));
            steps.map(|step| step.filter(is_usable)).collect()
        })
    }

    pub fn copy(&self, to: Reg, from: Reg) -> Option<Step> {
        idioms::sum(self.target, to, from, 0)
            .or_else(|| idioms::copy(self.target, self.features, to, from))
    }

    pub fn reaches_back(&self, opcode: Opcode) -> bool {
        let (isa, mut slots) = (self.target.isa, self.target.isa[opcode].operands.iter());
        !slots.any(|slot| matches!(slot.kind, OperandKind::Address(id) if isa[id].is_forward_only))
    }

    /// The same code with an instruction that does nothing in each delay slot, if there are such.
    pub fn with_slots(&self, items: Vec<Item>) -> Vec<Item> {
        let isa = self.target.isa;
        let nothing = isa
            .lowering
            .delay_slots
            .and_then(|_| idioms::instance(self.target, &isa.nop, &[]));
        let filled = items.into_iter().flat_map(|item| {
            let jumps =
                matches!(&item, Item::Step(step) if self.target.info(step.0).flow != Flow::Next);
            [
                Some(item),
                nothing.clone().filter(|_| jumps).map(Item::Step),
            ]
        });
        filled.flatten().collect()
    }

    /// The first instruction that jumps to a label, or calls it.
    pub fn transfer(&self, flow: Flow, label: BlockId) -> Option<Step> {
        let (machine, link) = (
            (self.target, self.features),
            [self.target.isa.convention.return_address],
        );
        idioms::instances(machine, flow, (&link, &[]), label)
            .find(|step| self.opcodes.contains(&step.0) && step.1.contains(&Operand::Block(label)))
    }

    /// This branch, after a comparison if it needs one, so that it is taken unless `reg` is zero.
    pub fn test(&self, opcode: Opcode, reg: Reg, label: BlockId) -> Option<Vec<Step>> {
        let (target, machine) = (self.target, (self.target, self.features));
        (target.info(opcode).flow == Flow::Branch).then_some(())?;
        let zeros = Vec::from_iter(idioms::zeros(target.isa));
        let inputs = [&[reg], &zeros[..]].concat();
        let needs_flags = !target.info(opcode).implicit_uses.is_empty();
        let setters =
            idioms::instances(machine, Flow::Next, (&zeros, &inputs), label).filter(|step| {
                self.opcodes.contains(&step.0) && !target.info(step.0).implicit_defs.is_empty()
            });
        let setters = if needs_flags {
            setters.map(Some).collect()
        } else {
            vec![None]
        };
        let mut branches = idioms::instances(machine, Flow::Branch, (&[], &inputs), label)
            .filter(|step| step.0 == opcode);
        branches.find_map(|branch| {
            let works = |setter: &&Option<Step>| {
                (0..=u64::from(ROUNDS[1]) + 1).all(|value| {
                    let mut known = vec![(reg, value)];
                    known.extend(
                        setter
                            .iter()
                            .flat_map(|setter| idioms::results(target, setter, &[(reg, value)])),
                    );
                    idioms::is_taken(target, &branch, &known) == Some(value != 0)
                })
            };
            let setter = setters.iter().find(works)?;
            Some(setter.iter().cloned().chain([branch.clone()]).collect())
        })
    }

    /// The branch that ends each loop.
    pub fn loop_branch(&self) -> Opcode {
        self.ending[self.ending.len() - 1].0
    }

    /// What the two inputs hold for an instruction: an index must not lead out of the window.
    pub fn usual_values(&self, opcode: Opcode) -> [u64; 2] {
        let second = if self.target.info(opcode).accesses_memory() {
            0
        } else {
            USUAL_SECOND
        };
        [self.usual_first, second]
    }

    pub fn usual(&self, opcode: Opcode, result: Reg) -> Option<Step> {
        self.instance(opcode, result, self.usual_values(opcode)[1] as i64, &[])
    }

    /// An instruction on the two inputs, with `number` for its immediates and `given` for those operands.
    pub fn instance(
        &self,
        opcode: Opcode,
        result: Reg,
        number: i64,
        given: &[(usize, Operand)],
    ) -> Option<Step> {
        let (isa, record) = (self.target.isa, &self.target.isa[opcode]);
        let is_in_address = |slot: usize| {
            let mut addresses = record.accesses.iter().map(|access| access.address);
            addresses
                .any(|address| address.any(&mut |part| part.kind == ExprKind::Operand(slot as u8)))
        };
        let is_read = |slot: &usize| record.operands[*slot].read.is_some();
        let base = (0..record.operands.len())
            .filter(is_read)
            .find(|&slot| is_in_address(slot));
        let first = (0..record.operands.len())
            .find(|slot| is_read(slot) && record.operands[*slot].write.is_none());
        let choices = |slot: usize| {
            if let Some(&(_, operand)) = given.iter().find(|each| each.0 == slot) {
                return vec![operand];
            }
            let own = &record.operands[slot];
            let OperandKind::Register(class) = own.kind else {
                let is_label = matches!(own.kind, OperandKind::Address(_))
                    && self.target.info(opcode).flow != Flow::Next;
                let numbers = idioms::numbers(isa, own.kind, &[number, 0, 1])
                    .into_iter()
                    .take(1);
                return numbers
                    .chain(is_label.then_some(Operand::Block(START)))
                    .collect();
            };
            let wanted = match () {
                () if base == Some(slot) => vec![self.base],
                () if own.write.is_some() && self.target.info(opcode).flow == Flow::Call => {
                    vec![isa.convention.return_address]
                }
                () if own.write.is_some() => [&[result], &self.spare[..]].concat(),
                () if first == Some(slot) && !is_in_address(slot) => vec![self.first],
                () => vec![self.second],
            };
            if isa[class].set.intersects(self.target.integers) {
                return wanted.into_iter().map(Operand::from).collect();
            }
            // In another bank, a register of the kit stands for one that a callee need not keep.
            // Only every other one is taken, as they may go in pairs.
            let kept = isa.convention.preserved | self.target.reserved;
            let members = Vec::from_iter(isa[class].set.iter().filter(|&reg| !kept.contains(reg)));
            let places = wanted
                .iter()
                .filter_map(|&reg| self.registers().position(|each| each == reg));
            places
                .filter_map(|place| Some((*members.get(2 * place % members.len().max(1))?).into()))
                .collect()
        };
        let is_apart = |operands: &tdopt_asm::Operands| {
            let written = record
                .operands
                .iter()
                .zip(operands)
                .filter(|each| each.0.write.is_some());
            let written = Vec::from_iter(written.map(|each| each.1));
            (1..written.len()).all(|at| !written[..at].contains(&written[at]))
        };
        Some((
            opcode,
            idioms::fillings(self.target, opcode, choices).find(is_apart)?,
        ))
    }

    /// All of a loop's code. It starts with the stack pointer at the window.
    pub fn items(&self, code: &Code, rounds: u32) -> Option<Vec<Item>> {
        let mut items = code.setup.clone();
        items.extend(
            self.constant(self.counter, rounds.into())?
                .into_iter()
                .map(Item::Step),
        );
        items.extend([
            Item::Label(START),
            Item::Step(idioms::sum(self.target, self.counter, self.counter, -1)?),
        ]);
        items.extend_from_slice(&code.body);
        items.extend(self.ending.iter().cloned().map(Item::Step));
        Some(items)
    }
}

impl Loop {
    pub fn named(self, name: String) -> Loop {
        Loop { name, ..self }
    }
}
