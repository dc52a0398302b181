//! The instructions that set a frame up and take it down, with pairs and stepping accesses where
//! the machine has them.

use tdopt_asm::machine::{Move, Op, Reg, RegSet, Target, mask};
use tdopt_ir::idiom::{self, Access};
use tdopt_ir::{Flags, Function, Inst, Memory, Var, constant};

type Refusal = &'static str;

const OUT_OF_REACH: Refusal = "its frame is too large to set up";

pub(super) struct Plan {
    pub bottom: i32,
    /// From the lowest offset up.
    pub saves: Vec<(Reg, i32)>,
}

fn word(target: &Target) -> Move {
    Move {
        data: 0,
        bytes: target.word_bytes() as u8,
        signed_width: None,
    }
}

impl Plan {
    /// Whether one instruction can move the stack pointer down to `bottom` and store there.
    pub fn pushes(target: &Target, function: &Function, bottom: i32) -> bool {
        let (data, base) = (
            [target.isa.convention.return_address.into()],
            target.stack_pointer().into(),
        );
        idiom::access(
            target,
            function,
            &Access {
                is_store: true,
                data: &data,
                shape: word(target),
                base,
                offset: bottom.into(),
                step: Some(bottom.into()),
            },
        )
        .is_some()
    }

    /// `spare` are registers that it may use.
    pub fn prologue(
        &self,
        target: &Target,
        function: &Function,
        spare: RegSet,
    ) -> Result<Vec<Inst>, Refusal> {
        Ok(self
            .stages(target, function, spare, true)?
            .into_iter()
            .flatten()
            .collect())
    }

    pub fn epilogue(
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
        let reaches = |depth: i32| {
            self.saves.last().is_none_or(|&save| {
                self.access(target, function, &[save], depth, None, true)
                    .is_some()
            })
        };
        let mut first_depths = (1..=(-self.bottom / alignment).min(4096))
            .rev()
            .map(|steps| -steps * alignment);
        let first = first_depths
            .find(|&depth| fits(depth) && reaches(depth))
            .filter(|_| !(fits(self.bottom) && reaches(self.bottom)))
            .unwrap_or(self.bottom);
        let (mut stages, mut depth, mut rest) = (Vec::new(), 0, &self.saves[..]);
        for next in [first, self.bottom] {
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
