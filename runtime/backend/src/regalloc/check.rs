//! Proves that an allocation computes what the SSA form does. It shares no logic with the allocator.
//!
//! It runs the allocated code on symbols: each register and slot holds the set of SSA values that it
//! is known to equal. What the allocator added only moves sets about. Every other instruction must
//! be the next of the SSA form, and must find its inputs where it looks. At a join the sets are
//! intersected, so they only shrink and the iteration ends.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_asm::machine::{Opcode, Target};
use tdopt_ir::ssa::{SsaFunction, VarLiveness};
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, Memory, Operand, Operands, Var};

const FIRST_SLOT: u32 = Var::FIRST_VIRTUAL;

type Values = SmallVec<[Var; 2]>;
/// Sorted pairs of a place and a value that it holds.
type State = Vec<(u32, Var)>;

pub(super) fn check(
    target: &Target,
    ssa: &SsaFunction,
    allocated: &Function,
    slots: u32,
) -> Result<(), String> {
    let live = VarLiveness::new(target, ssa);
    let cfg = allocated.cfg();
    let mut constants: FxHashMap<(Opcode, Operands), Values> = FxHashMap::default();
    for inst in ssa
        .insts()
        .filter(|inst| target.info(inst.opcode).is_pure && !inst.uses(target).any(Var::is_virtual))
    {
        constants
            .entry(recipe(target, inst))
            .or_default()
            .extend(inst.result(target));
    }
    let mut checker = Checker {
        target,
        ssa,
        constants,
        places: vec![Values::new(); (FIRST_SLOT + slots) as usize],
    };
    let mut states: BlockMap<Option<State>> = allocated.per_block(None);
    let mut is_due = allocated.per_block(false);
    let mut entry: State = ssa
        .lifted
        .entry_values
        .iter()
        .map(|&(reg, var)| (u32::from(reg.0), var))
        .collect();
    entry.sort_unstable();
    (states[allocated.entry()], is_due[allocated.entry()]) = (Some(entry), true);
    // Blocks that the allocator put on an edge belong to the block that the edge leaves.
    let is_original = |id: BlockId| id.index() < ssa.blocks.len();
    let home = |id: BlockId| {
        std::iter::successors(Some(id), |&each| cfg.only_predecessor(each))
            .find(|&each| is_original(each))
    };
    while is_due.values().any(|&is_due| is_due) {
        for &id in &cfg.order {
            let Some(state) = states[id]
                .as_ref()
                .filter(|_| std::mem::take(&mut is_due[id]))
            else {
                continue;
            };
            checker.places.iter_mut().for_each(Values::clear);
            state
                .iter()
                .for_each(|&(place, var)| checker.places[place as usize].push(var));
            let expected = if is_original(id) {
                &ssa[id].insts[..]
            } else {
                &[]
            };
            checker
                .block(expected, &allocated[id].insts)
                .map_err(|problem| format!("block{}: {problem}", id.0))?;
            for to in allocated[id].successors() {
                let from = home(id).ok_or("a new block is not on an edge")?;
                if is_original(to) && ssa[from].successors().all(|each| each != to) {
                    return Err(format!("block{} has a new successor", from.0));
                }
                let arriving = checker.along(from, is_original(to).then_some(to), &live);
                let known = &mut states[to];
                let before = known.as_ref().map(Vec::len);
                let known = known.get_or_insert_with(|| arriving.clone());
                known.retain(|fact| arriving.binary_search(fact).is_ok());
                is_due[to] |= before != Some(known.len());
            }
        }
    }
    Ok(())
}

/// An instruction without its result.
fn recipe(target: &Target, inst: &Inst) -> (Opcode, Operands) {
    let mut operands = inst.operands.clone();
    inst.def_slots(target)
        .for_each(|slot| operands[slot] = Operand::Imm(0));
    (inst.opcode, operands)
}

struct Checker<'a> {
    target: &'a Target,
    ssa: &'a Function,
    constants: FxHashMap<(Opcode, Operands), Values>,
    places: Vec<Values>,
}

impl Checker<'_> {
    fn block(&mut self, expected: &[Inst], actual: &[Inst]) -> Result<(), String> {
        let mut expected = expected.iter();
        for inst in actual {
            if inst.flags.has(Flags::ADDED) {
                self.added(inst)
                    .ok_or("the allocator added an instruction that is not a move")?;
            } else {
                let original = expected
                    .next()
                    .filter(|original| original.opcode == inst.opcode)
                    .ok_or("the instructions differ")?;
                self.original(original, inst).map_err(|var| {
                    format!(
                        "{} does not find %{}",
                        self.target.isa[inst.opcode].name, var.0
                    )
                })?;
            }
        }
        expected
            .next()
            .map_or(Ok(()), |_| Err("an instruction is missing".to_owned()))
    }

    fn added(&mut self, inst: &Inst) -> Option<()> {
        let (target, info) = (self.target, self.target.info(inst.opcode));
        let (to, values) = if let Memory::Slot(slot) = inst.memory {
            let (reg, slot) = (
                inst.operands[usize::from(info.moves.first()?.data)]
                    .reg()?
                    .index(),
                (FIRST_SLOT + slot) as usize,
            );
            if info.stores {
                (slot, self.places[reg].clone())
            } else {
                (reg, self.places[slot].clone())
            }
        } else {
            let to = inst
                .result(target)
                .or_else(|| Some(inst.copied(target)?.0))?
                .physical()?
                .index();
            let moved = inst
                .copied(target)
                .map_or(Values::new(), |(_, from)| self.places[from.index()].clone());
            let made = self
                .constants
                .get(&recipe(target, inst))
                .filter(|_| !inst.flags.has(Flags::PLACEHOLDER));
            (
                to,
                moved
                    .into_iter()
                    .chain(made.into_iter().flatten().copied())
                    .collect(),
            )
        };
        self.places[to] = values;
        Some(())
    }

    /// On failure, the value that is not where the instruction looks.
    fn original(&mut self, original: &Inst, inst: &Inst) -> Result<(), Var> {
        let target = self.target;
        let finds = |var: Var, place: Var| {
            if var.is_virtual() {
                self.places[place.index()].contains(&var)
            } else {
                var == place
            }
        };
        for (slot, (&wanted, &given)) in original.operands.iter().zip(&inst.operands).enumerate() {
            let is_right = match (wanted.used(), given.reg()) {
                (Some(var), Some(reg)) => {
                    target.allowed(inst.opcode, slot).contains(reg)
                        && (target.info(inst.opcode).use_slots >> slot & 1 == 0
                            || finds(var, reg.into()))
                }
                (None, _) => wanted == given || matches!(given, Operand::Block(_)),
                _ => false,
            };
            is_right
                .then_some(())
                .ok_or(wanted.used().unwrap_or(Var::UNDEFINED))?;
        }
        let (uses, defs) = original
            .transfer
            .as_ref()
            .map_or((&[][..], &[][..]), |transfer| {
                (&transfer.uses, &transfer.defs)
            });
        uses.iter()
            .try_for_each(|&(reg, var)| finds(var, reg.into()).then_some(()).ok_or(var))?;
        inst.writes(target)
            .iter()
            .for_each(|reg| self.places[reg.index()].clear());
        let named = original.def_slots(target).filter_map(|slot| {
            Some((
                inst.operands[slot].reg()?,
                original.operands[slot].defined()?,
            ))
        });
        for (reg, var) in named
            .chain(defs.iter().copied())
            .filter(|each| each.1.is_virtual())
        {
            self.places[reg.index()] = Values::from_slice(&[var]);
        }
        Ok(())
    }

    /// The state at the end of an edge. Values that are dead there are dropped, old ones of a loop among them.
    fn along(&self, from: BlockId, to: Option<BlockId>, live: &VarLiveness) -> State {
        let held = || {
            (0..)
                .zip(&self.places)
                .flat_map(|(place, values)| values.iter().map(move |&var| (place, var)))
        };
        let Some(to) = to else {
            let mut state: State = held().collect();
            state.sort_unstable();
            return state;
        };
        let mut state: State = held().filter(|fact| live.is_entering(to, fact.1)).collect();
        for phi in &self.ssa[to].phis {
            match phi.input(from) {
                Var::UNDEFINED => {
                    state.extend((0..self.places.len() as u32).map(|place| (place, phi.def)))
                }
                input => state.extend(
                    held()
                        .filter(|fact| fact.1 == input)
                        .map(|fact| (fact.0, phi.def)),
                ),
            }
        }
        state.sort_unstable();
        state.dedup();
        state
    }
}
