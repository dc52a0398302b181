//! Instructions that stand for several. In a block, one is followed by its steps, which the analyses
//! read like any others. All are frozen, so they stay together.

use crate::{Flags, Function, Inst, Memory, Operand, Transfer, TransferKind};
use tdopt_asm::machine::{Compound, Flow, OperandKind, Reg, RegSet, Target};
use tdopt_asm::template;

/// A compound and its steps.
pub fn expand(target: &Target, whole: Inst) -> Option<Vec<Inst>> {
    let steps = template::steps(target, whole.opcode, &whole.operands)?;
    Some(with_steps(whole, steps.into_iter()))
}

pub(crate) fn with_steps(
    whole: Inst,
    steps: impl Iterator<Item = (tdopt_asm::machine::Opcode, crate::Operands)>,
) -> Vec<Inst> {
    let steps = steps.map(|(opcode, operands)| Inst {
        flags: Flags::FROZEN | Flags::IMPLIED,
        ..Inst::new(opcode, operands).at(whole.origin)
    });
    let mut insts = Vec::from_iter(steps);
    let flags = whole.flags | Flags::FROZEN;
    insts.insert(0, Inst { flags, ..whole });
    insts
}

/// A step as an instruction of its own.
pub fn detach(step: &Inst) -> Inst {
    let mut inst = step.clone();
    inst.flags.set(Flags::FROZEN | Flags::IMPLIED, false);
    inst
}

pub fn is_part(target: &Target, inst: &Inst) -> bool {
    inst.flags.has(Flags::IMPLIED) || target.info(inst.opcode).compound.is_some()
}

/// How many steps follow the first of `insts`.
pub fn implied(insts: &[Inst]) -> usize {
    let rest = insts[1..].iter();
    rest.take_while(|inst| inst.flags.has(Flags::IMPLIED))
        .count()
}

/// Those that new code may use.
pub fn available<'a>(
    target: &'a Target,
    function: &'a Function,
) -> impl Iterator<Item = &'static Compound> + 'a {
    let terms = function.terms;
    target.isa.compounds.iter().filter(move |compound| {
        target.core.has_interlocks
            && function.has(target, compound.whole)
            && terms
                .architecture
                .includes(target.isa[compound.whole].requires)
            && (compound.routine_jumps == 0 || terms.has_routines)
    })
}

/// A compound that makes the top of a frame and saves a list of registers there, or undoes that.
pub struct StackList {
    /// It and its steps, with their places in the frame.
    pub insts: Vec<Inst>,
    /// The stack pointer while the frame stands, from that at entry.
    pub depth: i32,
    /// From the lowest offset up.
    pub saves: Vec<(Reg, i32)>,
    pub is_push: bool,
    pub returns: bool,
    /// A first step that has nothing to do with the frame.
    pub extra: Option<Inst>,
}

impl StackList {
    /// `insts` are a compound and its steps.
    pub fn of(target: &Target, mut insts: Vec<Inst>) -> Option<StackList> {
        let sp = target.stack_pointer().into();
        let change_of = |inst: &Inst| {
            let (to, from, amount) = inst.increment(target)?;
            (to == sp && from == sp).then_some(amount as i32)
        };
        let total: i32 = insts.iter().filter_map(change_of).sum();
        let (is_push, mut depth) = (total < 0, -total.max(0));
        let (mut saves, mut returns, mut extra) = (Vec::new(), false, None);
        for (place, inst) in insts.iter_mut().enumerate().skip(1) {
            let info = target.info(inst.opcode);
            if info.accesses_memory() {
                let (_, offset) = inst
                    .address(target)
                    .filter(|address| address.0 == sp && info.stores == is_push)?;
                let offset = depth + offset as i32;
                inst.memory = Memory::Private(offset);
                inst.flags
                    .set(if is_push { Flags::SAVE } else { Flags::RESTORE }, true);
                for (_, var, offset) in info.moved(&inst.operands, offset) {
                    saves.push((var.physical()?, offset));
                }
            } else if info.flow == Flow::Jump {
                let link = RegSet::of(target.isa.convention.return_address);
                (inst.own_reads(target) == link).then_some(())?;
                (inst.transfer, returns) =
                    (Some(Transfer::new(target, TransferKind::Return)), true);
            } else if change_of(inst).is_none() {
                (place == 1).then_some(())?;
                extra = Some(detach(inst));
            }
            inst.stack_change = change_of(inst).unwrap_or(0);
            depth += inst.stack_change;
        }
        saves.sort_unstable_by_key(|save| save.1);
        (total != 0).then_some(StackList {
            insts,
            depth: -total.abs(),
            saves,
            is_push,
            returns,
            extra,
        })
    }

    /// Each instance of each of `compounds` that is such a list.
    pub fn among(
        target: &Target,
        compounds: impl Iterator<Item = &'static Compound>,
    ) -> Vec<StackList> {
        let mut lists = Vec::new();
        for compound in compounds.filter(|each| each.list.is_none()) {
            let choices = match *target.isa[compound.whole].operands {
                [] => vec![None],
                [slot] => amounts(target, slot.kind),
                _ => continue,
            };
            lists.extend(choices.into_iter().filter_map(|amount| {
                let whole = Inst::new(compound.whole, amount.into_iter().collect());
                StackList::of(target, expand(target, whole)?)
            }));
        }
        lists
    }

    /// The pushes and the pops of just these registers, among the instructions that take any list.
    pub fn of_registers(target: &Target, function: &Function, registers: RegSet) -> Vec<StackList> {
        let link = RegSet::of(target.isa.convention.return_address);
        let instance = |compound: &Compound| {
            let returns = !compound.steps.is_empty();
            (target.isa[compound.whole].operands.len() == 1
                && (!returns || registers.intersects(link)))
            .then_some(())?;
            let listed = if returns { registers - link } else { registers };
            let list = tdopt_asm::lists::of(
                target,
                tdopt_asm::lists::class(target, compound.whole)?,
                listed,
            )?;
            let list = template::fit(
                target,
                target.isa[compound.whole].operands[0].kind,
                Operand::Imm(list),
            )?;
            StackList::of(
                target,
                expand(
                    target,
                    Inst::new(compound.whole, [list].into_iter().collect()),
                )?,
            )
        };
        available(target, function)
            .filter(|each| each.list.is_some())
            .filter_map(instance)
            .collect()
    }

    pub fn registers(&self) -> RegSet {
        self.saves.iter().map(|save| save.0).collect()
    }

    /// The registers that it spoils.
    pub fn scratch(&self, target: &Target) -> RegSet {
        self.insts[0].own_writes(target)
    }
}

/// Whether one instruction can save any registers at all.
pub fn has_free_lists(target: &Target) -> bool {
    target.isa.compounds.iter().any(|each| each.list.is_some())
}

/// A list comes with few sizes of frame, so all can be tried.
fn amounts(target: &Target, kind: OperandKind) -> Vec<Option<Operand>> {
    const MOST: usize = 64;
    let OperandKind::Immediate(id) = kind else {
        return Vec::new();
    };
    let immediate = &target.isa[id];
    let values = (immediate.min..=immediate.max).step_by(immediate.step as usize);
    values
        .take(MOST)
        .map(|value| Some(Operand::Imm(value)))
        .collect()
}

/// The registers that a function's pushes may save only because no shorter list has all that it writes.
pub fn padding_of_lists(target: &Target, function: &Function, written: RegSet) -> RegSet {
    let mut padding = RegSet::EMPTY;
    if has_free_lists(target) {
        // Any register may keep the stack aligned. Only a function that saves them all means to show them.
        let pushes = function
            .insts()
            .filter(|inst| inst.flags.has(Flags::SAVE) && inst.flags.has(Flags::IMPLIED));
        let listed = pushes.fold(RegSet::EMPTY, |all, inst| all | inst.own_reads(target));
        let others =
            (target.isa.convention.preserved & target.integers) - function.reserved - listed;
        return if others.is_empty() && (listed - written).len() > 3 {
            padding
        } else {
            listed
        };
    }
    let wholes = function
        .insts()
        .filter(|inst| target.info(inst.opcode).compound.is_some());
    let lists = wholes.filter_map(|whole| StackList::of(target, expand(target, whole.clone())?));
    for list in lists.filter(|list| list.is_push) {
        let (own, is_routine) = (
            list.registers(),
            target.info(list.insts[0].opcode).is_routine(),
        );
        let family = target
            .isa
            .compounds
            .iter()
            .filter(|each| (each.routine_jumps > 0) == is_routine);
        let sets = StackList::among(target, family)
            .into_iter()
            .map(|other| other.registers());
        let shorter = sets
            .filter(|set| set.len() < own.len())
            .max_by_key(|set| set.len());
        let added = own - shorter.unwrap_or_default();
        if shorter.is_none() || added.intersects(written) {
            padding |= added;
        }
    }
    padding
}
