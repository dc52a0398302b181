//! The instructions that set a frame up and take it down, with lists, pairs and stepping accesses
//! where the machine has them.

use super::layout::Layout;
use tdopt_asm::machine::{Move, Op, Opcode, Reg, RegSet, Target, mask};
use tdopt_ir::compound::{self, StackList};
use tdopt_ir::idiom::{self, Access};
use tdopt_ir::ssa::LiftedFunction;
use tdopt_ir::{Flags, Function, Inst, Memory, TransferKind, Var, constant};

type Refusal = &'static str;

const OUT_OF_REACH: Refusal = "its frame is too large to set up";

pub(super) struct Plan<'a> {
    pub layout: Layout,
    /// It makes the top of the frame.
    pub push: Option<&'a StackList>,
    /// Those among which its pops are.
    pub lists: &'a [StackList],
}

fn word(target: &Target) -> Move {
    Move {
        data: 0,
        bytes: target.word_bytes() as u8,
        signed_width: None,
    }
}

/// Whether one instruction can move the stack pointer down to `bottom` and store there.
pub(super) fn can_push(target: &Target, function: &Function, bottom: i32) -> bool {
    let wanted = Access {
        is_store: true,
        data: &[target.isa.convention.return_address.into()],
        shape: word(target),
        base: target.stack_pointer().into(),
        offset: bottom.into(),
        step: Some(bottom.into()),
    };
    idiom::access(target, function, &wanted).is_some()
}

fn signature(opcode: Opcode) -> Inst {
    Inst {
        flags: Flags::FROZEN | Flags::SIGNS,
        ..Inst::new(opcode, Default::default())
    }
}

impl Plan<'_> {
    /// `spare` are registers that it may use.
    pub fn prologue(
        &self,
        target: &Target,
        function: &LiftedFunction,
        spare: RegSet,
    ) -> Result<Vec<Inst>, Refusal> {
        let mut insts = Vec::from_iter(function.lifted.signing.map(|each| signature(each.sign)));
        if let Some(push) = self.push {
            (push.scratch(target) - spare)
                .is_empty()
                .then_some(())
                .ok_or("its push would spoil a register")?;
            insts.extend_from_slice(&push.insts);
        }
        insts.extend(
            self.stages(target, function, spare, true)?
                .into_iter()
                .flatten(),
        );
        if let Some((record, pointer)) = self.layout.record.zip(target.isa.convention.frame_pointer)
        {
            let distance = (record.pointer - self.layout.bottom).into();
            let setter = idiom::sum(
                target,
                pointer.into(),
                target.stack_pointer().into(),
                distance,
            );
            insts.push(Inst {
                flags: Flags::KEPT,
                ..setter.ok_or("its frame record is out of the stack pointer's reach")?
            });
        }
        Ok(insts)
    }

    /// Those that undo the push.
    fn pops(&self) -> impl Iterator<Item = &StackList> + Clone {
        self.lists.iter().filter(|list| {
            !list.is_push
                && self
                    .push
                    .is_some_and(|push| (push.depth, &push.saves) == (list.depth, &list.saves))
        })
    }

    /// Takes down all that lies below the push.
    fn release(
        &self,
        target: &Target,
        function: &Function,
        spare: RegSet,
    ) -> Result<Vec<Inst>, Refusal> {
        Ok(self
            .stages(target, function, spare, false)?
            .into_iter()
            .rev()
            .flatten()
            .collect())
    }

    pub fn epilogue(
        &self,
        target: &Target,
        function: &LiftedFunction,
        spare: RegSet,
    ) -> Result<Vec<Inst>, Refusal> {
        let mut insts = self.release(target, function, spare)?;
        let mut pops = self.pops().filter(|pop| pop.extra.is_none());
        if let Some(pop) = pops
            .clone()
            .find(|pop| !pop.returns && (pop.scratch(target) - spare).is_empty())
        {
            insts.extend_from_slice(&pop.insts);
        } else if self.push.is_some() {
            let steps = pops.next().ok_or("nothing undoes its push")?.insts[1..].iter();
            insts.extend(
                steps
                    .filter(|step| step.transfer.is_none())
                    .map(compound::detach),
            );
        }
        insts.extend(
            function
                .lifted
                .signing
                .map(|each| signature(each.authenticate)),
        );
        Ok(insts)
    }

    /// How many of the last of `insts` go, which end in an exit, and what takes their place.
    pub fn ending(
        &self,
        target: &Target,
        function: &LiftedFunction,
        spare: RegSet,
        insts: &[Inst],
    ) -> Result<(usize, Vec<Inst>), Refusal> {
        let (exit, body) = insts.split_last().expect("it ends in an exit");
        let is_return =
            exit.transfer_kind() == Some(TransferKind::Return) && function.lifted.signing.is_none();
        let can_end = |pop: &&StackList| {
            let is_last = |extra: &Inst| {
                body.last()
                    .is_some_and(|last| last.is_same_as(extra) && !last.is_fixed())
            };
            is_return
                && pop.insts[pop.insts.len() - 1].is_same_as(exit)
                && (pop.scratch(target) - spare).is_empty()
                && pop.extra.as_ref().is_none_or(is_last)
        };
        let Some(pop) = self
            .pops()
            .filter(can_end)
            .max_by_key(|pop| pop.extra.is_some())
        else {
            return Ok((
                1,
                [self.epilogue(target, function, spare)?, vec![exit.clone()]].concat(),
            ));
        };
        let mut new = self.release(target, function, spare)?;
        new.extend(pop.insts.iter().map(|inst| inst.clone().at(exit.origin)));
        new.last_mut().expect("it has steps").transfer = exit.transfer.clone();
        Ok((1 + usize::from(pop.extra.is_some()), new))
    }

    /// The steps of a prologue in order, or what undoes each.
    fn stages(
        &self,
        target: &Target,
        function: &Function,
        spare: RegSet,
        is_entering: bool,
    ) -> Result<Vec<Vec<Inst>>, Refusal> {
        let sp = Var::from(target.stack_pointer());
        let alignment = function.terms.stack_alignment as i32;
        let fits = |amount: i32| {
            idiom::sum(target, sp, sp, amount.into()).is_some()
                && idiom::sum(target, sp, sp, (-amount).into()).is_some()
        };
        let (bottom, top) = (self.layout.bottom, self.push.map_or(0, |push| push.depth));
        let is_left = |save: &&(Reg, i32)| self.push.is_none_or(|push| !push.saves.contains(save));
        let saves = Vec::from_iter(self.layout.saves.iter().filter(is_left).copied());
        let reaches = |depth: i32| {
            saves.last().is_none_or(|&save| {
                self.access(target, function, &[save], depth, None, true)
                    .is_some()
            })
        };
        let can_stop = |depth: &i32| fits(depth - top) && reaches(*depth);
        let steps = (1..=((top - bottom) / alignment).min(4096)).rev();
        let first = steps
            .map(|steps| top - steps * alignment)
            .find(can_stop)
            .filter(|_| !can_stop(&bottom));
        let (mut stages, mut depth, mut rest) = (Vec::new(), top, &saves[..]);
        for next in [first.unwrap_or(bottom), bottom] {
            let (deeper, mut due) = rest.split_at(rest.partition_point(|save| save.1 < next));
            rest = deeper;
            let change = if is_entering {
                next - depth
            } else {
                depth - next
            };
            let pushed = [2, 1].into_iter().find_map(|count| {
                let saves = due
                    .get(..count)
                    .filter(|saves| saves[0].1 == next && change != 0)?;
                Some((
                    count,
                    self.access(
                        target,
                        function,
                        saves,
                        if is_entering { depth } else { next },
                        Some(change),
                        is_entering,
                    )?,
                ))
            });
            match pushed {
                Some((count, inst)) => {
                    stages.push(vec![inst]);
                    due = &due[count..];
                }
                None if change != 0 => {
                    stages.push(adjust(target, function, change, spare).ok_or(OUT_OF_REACH)?)
                }
                None => {}
            }
            depth = next;
            while !due.is_empty() {
                let moved = [2, 1].into_iter().find_map(|count| {
                    Some((
                        count,
                        self.access(
                            target,
                            function,
                            due.get(..count)?,
                            depth,
                            None,
                            is_entering,
                        )?,
                    ))
                });
                let (count, inst) = moved.ok_or(OUT_OF_REACH)?;
                stages.push(vec![inst]);
                due = &due[count..];
            }
        }
        Ok(stages)
    }

    /// Stores or loads neighbouring saves, while the stack pointer is at `depth`.
    fn access(
        &self,
        target: &Target,
        function: &Function,
        saves: &[(Reg, i32)],
        depth: i32,
        step: Option<i32>,
        is_store: bool,
    ) -> Option<Inst> {
        saves
            .windows(2)
            .all(|pair| pair[1].1 - pair[0].1 == target.word_bytes())
            .then_some(())?;
        let data: Vec<Var> = saves.iter().map(|save| save.0.into()).collect();
        let wanted = Access {
            is_store,
            data: &data,
            shape: word(target),
            base: target.stack_pointer().into(),
            offset: (saves[0].1 - depth).into(),
            step: step.map(i64::from),
        };
        let flags = if is_store {
            Flags::SAVE
        } else {
            Flags::RESTORE
        };
        Some(Inst {
            flags,
            memory: Memory::Private(saves[0].1),
            stack_change: step.unwrap_or(0),
            ..idiom::access(target, function, &wanted)?
        })
    }
}

/// Adds `change` to the stack pointer, which stays aligned throughout.
fn adjust(target: &Target, function: &Function, change: i32, spare: RegSet) -> Option<Vec<Inst>> {
    let sp = Var::from(target.stack_pointer());
    let step = |amount: i32| {
        Some(Inst {
            stack_change: amount,
            ..idiom::sum(target, sp, sp, amount.into())?
        })
    };
    let alignment = function.terms.stack_alignment as i32;
    let half = change / alignment / 2 * alignment;
    let in_two = || {
        [half, change & !0xfff]
            .into_iter()
            .find_map(|part| Some(vec![step(part)?, step(change - part)?]))
    };
    step(change)
        .map(|inst| vec![inst])
        .or_else(in_two)
        .or_else(|| {
            let scratch = Var::from((spare & target.integers).iter().next()?);
            let mut insts = constant::build(
                target,
                function.features,
                scratch,
                change as u64 & mask(target.isa.address_width),
            )?
            .into_vec();
            insts.push(Inst {
                stack_change: change,
                ..idiom::binary(target, function, Op::Add, sp, sp, scratch.into())?
            });
            Some(insts)
        })
}
