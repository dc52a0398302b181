//! Gives the same registers to computations that differ in nothing else, so that `outline` finds them.
//!
//! Each becomes one stand-in, which binds its values to registers as a call does and overwrites a link
//! register. Once the rest is allocated, the instructions come back in its place.
//! Ends because: a run goes back into the queue only with a smaller saving.

use super::repeats::{self, GAP};
use crate::passes::Context;
use rustc_hash::FxHashMap;
use std::collections::BinaryHeap;
use tdopt_asm::facts::Roles;
use tdopt_asm::machine::{Linkage, Reg, RegSet, Target};
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{BlockId, Flags, Function, Inst, Operand, Transfer, Var, VarMap, constant, tuning};

const LONGEST: usize = 48;

/// What each stand-in stands for, with physical registers.
#[derive(Clone, Default)]
pub(crate) struct StandIns(Vec<Vec<Inst>>);

/// One place at which a run occurs.
struct Occurrence {
    start: usize,
    /// Its inputs and results, in the order in which they are first named.
    values: Vec<Var>,
}

struct Group {
    length: usize,
    occurrences: Vec<Occurrence>,
    /// The register of each value.
    registers: Vec<Reg>,
    /// The values that come in, and those that any occurrence hands on.
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    saving: i64,
}

struct Finder<'a> {
    target: &'a Target,
    function: &'a SsaFunction,
    /// By token. `None` between runs, and where a group has taken it.
    places: Vec<Option<(BlockId, usize)>>,
    readers: VarMap<usize>,
    /// Those that need no saving, in the allocator's order.
    scratch: Vec<Reg>,
}

/// A copy of the function with stand-ins, and the bytes that outlining them is expected to save.
pub(crate) fn collapse(
    cx: &Context,
    function: &SsaFunction,
) -> Option<(SsaFunction, StandIns, u64)> {
    let (target, lifted) = (cx.target, &function.lifted);
    let is_free = |each: &&Linkage| {
        each.link != target.isa.convention.return_address || function.insts().any(Inst::is_call)
    };
    let usable = || {
        target
            .isa
            .linkages
            .iter()
            .filter(|each| lifted.allocatable.contains(each.link))
    };
    let linkage = usable().find(is_free).or(usable().next())?;
    let (tokens, places) = tokenize(target, function);
    let repeats = repeats::find(&tokens);
    let runs = repeats
        .runs
        .iter()
        .enumerate()
        .filter(|(_, run)| (tuning::SHORTEST_ALIKE..=LONGEST).contains(&run.0));
    let hopes = runs.map(|(number, (length, range))| {
        (
            ((range.len() - 1) * length) as i64 * i64::from(target.isa.instruction_size),
            number,
        )
    });
    let mut queue = BinaryHeap::from_iter(hopes);
    (!queue.is_empty()).then_some(())?;

    let mut readers = function.per_var(0);
    let merged = function
        .laid_out()
        .flat_map(|each| &each.1.phis)
        .flat_map(|phi| &phi.inputs)
        .map(|input| input.1);
    let read = function
        .insts()
        .flat_map(|inst| inst.uses(target))
        .chain(merged);
    read.filter(|&var| var != Var::UNDEFINED)
        .for_each(|var| readers[var] += 1);
    let free = lifted.allocatable
        - lifted.kept
        - RegSet::of(linkage.link)
        - RegSet::of(target.isa.convention.return_address);
    let members = target.isa[target.address_bank()?.class]
        .members
        .iter()
        .map(|member| member.0);
    let mut finder = Finder {
        target,
        function,
        places: places.clone(),
        readers,
        scratch: members.filter(|&reg| free.contains(reg)).collect(),
    };
    let mut groups = Vec::new();
    while let Some((promised, number)) = queue.pop() {
        let (length, range) = &repeats.runs[number];
        match finder.best(&repeats.starts[range.clone()], *length) {
            Some(group) if group.saving < promised => queue.push((group.saving, number)),
            Some(group) => {
                queue.push((group.saving - 1, number));
                group
                    .occurrences
                    .iter()
                    .for_each(|each| finder.places[each.start..][..group.length].fill(None));
                groups.push(group);
            }
            None => {}
        }
    }
    let saving = groups.iter().map(|group| group.saving as u64).sum();
    let mut all = Vec::from_iter(
        groups
            .iter()
            .flat_map(|group| group.occurrences.iter().map(move |each| (group, each))),
    );
    (!all.is_empty()).then_some(())?;
    // From the last, so that the places of the others hold.
    all.sort_by_key(|each| std::cmp::Reverse(each.1.start));
    let (mut collapsed, mut bodies) = (function.clone(), Vec::new());
    for (group, occurrence) in all {
        let (block, first) = places[occurrence.start]?;
        let stand_in = stand_in(target, linkage, group, occurrence, bodies.len())?;
        let old = collapsed[block]
            .insts
            .splice(first..first + group.length, [stand_in]);
        bodies.push(Vec::from_iter(old.map(|inst| {
            placed(target, inst, &occurrence.values, &group.registers)
        })));
    }
    Some((collapsed, StandIns(bodies), saving))
}

/// The bytes of a finished function once its own repeats are outlined, roughly.
pub(crate) fn bytes_outlined(target: &Target, function: &Function) -> i64 {
    let (mut numbers, mut tokens, mut sizes) = (FxHashMap::default(), Vec::new(), Vec::new());
    for inst in function.insts() {
        let (is_straight, next) = (
            inst.transfer.is_none() && inst.destination().is_none(),
            numbers.len() as u32,
        );
        tokens.push(if is_straight {
            *numbers.entry((inst.opcode, &inst.operands)).or_insert(next)
        } else {
            GAP
        });
        sizes.push(Some(i64::from(inst.size(target, function.features))));
    }
    let (mut repeats, call) = (
        repeats::find(&tokens),
        i64::from(target.isa.instruction_size),
    );
    repeats
        .runs
        .sort_by_key(|(length, range)| std::cmp::Reverse((length - 1) * (range.len() - 1)));
    let mut bytes: i64 = sizes.iter().flatten().sum();
    for (length, range) in repeats.runs {
        let mut starts = Vec::from_iter(repeats.starts[range].iter().map(|&start| start as usize));
        let size = |start: usize| {
            sizes[start..start + length]
                .iter()
                .copied()
                .sum::<Option<i64>>()
        };
        starts.retain(|&start| size(start).is_some());
        starts.sort_unstable();
        starts.dedup_by(|next, kept| *next < *kept + length);
        let Some(own) = starts.first().and_then(|&start| size(start)) else {
            continue;
        };
        let saving = starts.len() as i64 * (own - call) - own - call;
        if saving > 0 {
            bytes -= saving;
            starts
                .iter()
                .for_each(|&start| sizes[start..start + length].fill(None));
        }
    }
    bytes
}

impl StandIns {
    pub fn expand(&self, target: &Target, function: &mut Function) {
        let body_of = |inst: &Inst| {
            let is_stand_in = inst.is_assembly()
                && target
                    .isa
                    .linkages
                    .iter()
                    .any(|each| each.call.opcode == inst.opcode);
            inst.operands
                .iter()
                .filter(|_| is_stand_in)
                .find_map(|operand| match *operand {
                    Operand::Imm(number) => self.0.get(number as usize),
                    _ => None,
                })
        };
        for block in function.blocks.iter_mut().filter(|_| !self.0.is_empty()) {
            let old = std::mem::take(&mut block.insts).into_iter();
            block.insts = old
                .flat_map(|inst| body_of(&inst).cloned().unwrap_or_else(|| vec![inst]))
                .collect();
        }
    }
}

/// Equal tokens stand for instructions that differ only in their virtual registers.
fn tokenize(target: &Target, function: &Function) -> (Vec<u32>, Vec<Option<(BlockId, usize)>>) {
    let is_plain = |inst: &Inst| {
        let info = target.info(inst.opcode);
        let is_placeless = |(slot, operand): (usize, &Operand)| match *operand {
            Operand::Reg(var) if var.is_virtual() => {
                function.is_integer(target, var) && !inst.is_tied(target, slot)
            }
            Operand::Reg(var) => constant::hardwired(target, var).is_some(),
            _ => matches!(operand, Operand::Imm(_)),
        };
        info.is_pure
            && !info.reads_pc
            && inst.flags == Flags::default()
            && inst.transfer.is_none()
            && (inst.own_reads(target) | inst.own_writes(target)).is_empty()
            && !target.isa[inst.opcode].has_distinct_outputs
            && inst.result(target).is_some_and(Var::is_virtual)
            && inst.operands.iter().enumerate().all(is_placeless)
    };
    let (mut numbers, mut tokens, mut places) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (id, block) in function.laid_out() {
        for (place, inst) in block.insts.iter().enumerate() {
            let fixed = inst.operands.iter().map(|&operand| {
                operand
                    .used()
                    .is_none_or(|var| !var.is_virtual())
                    .then_some(operand)
            });
            let (is_plain, next) = (is_plain(inst), numbers.len() as u32);
            tokens.push(if is_plain {
                *numbers
                    .entry((inst.opcode, Vec::from_iter(fixed)))
                    .or_insert(next)
            } else {
                GAP
            });
            places.push(is_plain.then_some((id, place)));
        }
        tokens.push(GAP);
        places.push(None);
    }
    (tokens, places)
}

impl Finder<'_> {
    fn insts(&self, start: usize, length: usize) -> Option<&[Inst]> {
        self.places[start..start + length]
            .iter()
            .all(Option::is_some)
            .then_some(())?;
        let (block, first) = self.places[start]?;
        Some(&self.function[block].insts[first..first + length])
    }

    /// The largest set of occurrences whose values flow alike, if it pays.
    fn best(&self, starts: &[u32], length: usize) -> Option<Group> {
        let (mut starts, mut alike) =
            (starts.to_vec(), Vec::<(Vec<usize>, Vec<Occurrence>)>::new());
        starts.sort_unstable();
        for start in starts.into_iter().map(|start| start as usize) {
            let (Some(insts), mut values) = (self.insts(start, length), Vec::new()) else {
                continue;
            };
            let named = insts
                .iter()
                .flat_map(|inst| inst.uses(self.target).chain(inst.defs(self.target)));
            let flow = Vec::from_iter(named.filter(|var| var.is_virtual()).map(|var| {
                values
                    .iter()
                    .position(|&each| each == var)
                    .unwrap_or_else(|| {
                        values.push(var);
                        values.len() - 1
                    })
            }));
            match alike.iter_mut().find(|each| each.0 == flow) {
                Some((_, others))
                    if others
                        .last()
                        .is_some_and(|last| last.start + length > start) => {}
                Some((_, others)) => others.push(Occurrence { start, values }),
                None => alike.push((flow, vec![Occurrence { start, values }])),
            }
        }
        self.group(
            alike.into_iter().map(|each| each.1).max_by_key(Vec::len)?,
            length,
        )
    }

    fn group(&self, occurrences: Vec<Occurrence>, length: usize) -> Option<Group> {
        let (target, first) = (self.target, &occurrences[0]);
        let (insts, values) = (self.insts(first.start, length)?, &first.values);
        let reads = |number: usize| {
            insts
                .iter()
                .flat_map(|inst| inst.uses(target))
                .filter(|&var| var == values[number])
                .count()
        };
        let is_made = |number: &usize| {
            insts
                .iter()
                .any(|inst| inst.result(target) == Some(values[*number]))
        };
        let (mut outputs, inputs): (Vec<usize>, Vec<usize>) = (0..values.len()).partition(is_made);
        outputs.retain(|&number| {
            let inside = reads(number);
            occurrences
                .iter()
                .any(|each| self.readers[each.values[number]] > inside)
        });
        let copies = inputs.len() + outputs.len();
        (copies * tuning::ALIKE_INSTRUCTIONS_PER_COPY <= length).then_some(())?;
        let registers = self.registers(insts, values, &inputs, &outputs)?;
        let size = |inst: &Inst| {
            i64::from(
                placed(target, inst.clone(), values, &registers)
                    .size(target, self.function.features),
            )
        };
        let (bytes, call) = (
            insts.iter().map(size).sum::<i64>(),
            i64::from(target.isa.instruction_size),
        );
        let saving = occurrences.len() as i64 * (bytes - call) - bytes - call;
        // The allocation will show what the copies cost. Until then, each is taken for a whole instruction.
        let burden = (occurrences.len() * copies) as i64 * call;
        (saving > burden).then_some(Group {
            length,
            occurrences,
            registers,
            inputs,
            outputs,
            saving,
        })
    }

    /// Each result gets the free register that makes its instruction shortest.
    fn registers(
        &self,
        insts: &[Inst],
        values: &[Var],
        inputs: &[usize],
        outputs: &[usize],
    ) -> Option<Vec<Reg>> {
        let target = self.target;
        let (mut registers, mut held) =
            (vec![*self.scratch.first()?; values.len()], inputs.to_vec());
        for (place, &input) in inputs.iter().enumerate() {
            registers[input] = *self.scratch.get(place)?;
        }
        for (place, inst) in insts.iter().enumerate() {
            let is_read = |var: Var| {
                insts[place + 1..]
                    .iter()
                    .any(|later| later.uses(target).any(|each| each == var))
            };
            held.retain(|number| outputs.contains(number) || is_read(values[*number]));
            let result = values
                .iter()
                .position(|&var| inst.result(target) == Some(var))?;
            let free = Vec::from_iter(
                self.scratch
                    .iter()
                    .copied()
                    .filter(|&reg| held.iter().all(|&other| registers[other] != reg)),
            );
            let sizes = free.into_iter().filter_map(|reg| {
                registers[result] = reg;
                let inst = placed(target, inst.clone(), values, &registers);
                let fits = |(slot, operand): (usize, &Operand)| {
                    operand
                        .reg()
                        .is_none_or(|reg| target.allowed(inst.opcode, slot).contains(reg))
                };
                inst.operands
                    .iter()
                    .enumerate()
                    .all(fits)
                    .then(|| (inst.size(target, self.function.features), reg))
            });
            registers[result] = sizes.min_by_key(|each| each.0)?.1;
            held.push(result);
        }
        Some(registers)
    }
}

/// It is kept as it is, since folding a copy into it would make it differ again.
fn placed(target: &Target, mut inst: Inst, values: &[Var], registers: &[Reg]) -> Inst {
    let place = |var: Var| {
        values
            .iter()
            .position(|&each| each == var)
            .map_or(var, |number| registers[number].into())
    };
    inst.map_uses(target, place);
    inst.map_defs(target, place);
    inst.flags = Flags::KEPT;
    inst
}

/// A call by `linkage`, with the number of its body for a destination.
fn stand_in(
    target: &Target,
    linkage: &Linkage,
    group: &Group,
    occurrence: &Occurrence,
    number: usize,
) -> Option<Inst> {
    let bound = |numbers: &[usize]| {
        Vec::from_iter(
            numbers
                .iter()
                .map(|&each| (group.registers[each], occurrence.values[each])),
        )
    };
    let (uses, defs) = (bound(&group.inputs), bound(&group.outputs));
    let clobbers = RegSet::from_iter(group.registers.iter().copied().chain([linkage.link]));
    let mut call = Inst::of(target, &linkage.call, &[Operand::Block(BlockId(0))])?;
    *call
        .operands
        .iter_mut()
        .find(|operand| matches!(operand, Operand::Block(_)))? = Operand::Imm(number as i64);
    call.transfer = Some(Box::new(Transfer {
        reads: uses.iter().map(|each| each.0).collect(),
        results: defs.iter().map(|each| each.0).collect(),
        clobbers,
        kills: clobbers,
        uses,
        defs,
        ..*Transfer::of_assembly(target, Roles::default(), RegSet::EMPTY)
    }));
    Some(call)
}
