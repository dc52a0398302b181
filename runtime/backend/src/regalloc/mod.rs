//! From SSA form back to physical registers and a frame.
//!
//! Copies are coalesced first. Live ranges are then split and coloured, by one of three [`Method`]s.
//! A checker proves each result.

mod check;
mod coalesce;
mod colour;
mod compact;
mod distance;
pub mod exact;
mod frame;
mod interference;
mod layout;
mod priority;
mod prologue;
mod recolour;
mod spill;
mod split;
mod webs;

use spill::Scope;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_ir::analysis::canary;
use tdopt_ir::compound::{self, StackList};
use tdopt_ir::ssa::{self, Index, LiftedFunction, SsaFunction, VarLiveness};
use tdopt_ir::{
    BlockId, BlockMap, Flags, Function, Inst, Memory, Operand, Var, constant, idiom, tuning,
};

/// How often colouring may fail, and spill, before the function is given up.
const MOST_ROUNDS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// No allocation was found within the limits.
    NoRoom(&'static str),
    /// The exact model has no solution that is cheaper than the one to beat.
    NoBetter,
    /// The checker refused the allocation, which is a bug.
    Wrong(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Splits wherever more values are live than there are registers, and colours the pieces optimistically.
    #[default]
    Splitting,
    /// Colours the most rewarding values first, and splits those that are left over.
    Priority,
    /// Searches for the least overhead, if that is below this.
    Exact(u64),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Copies count by their bytes and short encodings as much as they, and there is no shrink-wrapping.
    pub is_for_size: bool,
    /// A spill counts the same in a loop as outside it.
    pub ignores_weights: bool,
    /// A long live range leaves the registers of short encodings to the many values that it overlaps.
    pub yields_compact: bool,
    /// The cycles in each call that a byte is worth, if a profile tells.
    pub price_of_byte: Option<f32>,
    pub most_growth: Option<u32>,
    pub method: Method,
    /// The preserved registers that its callers will save for it.
    pub unsaved: RegSet,
}

#[derive(Clone, Copy)]
pub struct NewFrame {
    pub bytes: u32,
    /// The registers that it saves and restores.
    pub saved: RegSet,
    pub spills: u32,
    /// Those of [`Style::unsaved`] that it overwrites.
    pub unsaved: RegSet,
    /// What its copies, spills and saves cost, in the units of the exact model.
    pub overhead: u64,
    /// That model has nothing cheaper.
    pub is_optimal: bool,
}

/// The result has physical registers and open jumps.
pub fn allocate(
    target: &Target,
    lifted: &SsaFunction,
    style: Style,
) -> Result<(Function, NewFrame), Failure> {
    let mut reference = lifted.clone();
    // A constant that went round such phis would be rematerialized under a name that the checker cannot know.
    ssa::remove_circular_phis(target, &mut reference);
    localize_constants(target, &mut reference);
    let mut function = reference.clone();
    if style.ignores_weights {
        function
            .blocks
            .iter_mut()
            .for_each(|block| block.weight = 1.0);
    }
    split_rare_edges(&mut function);
    let mut function = ssa::leave(target, function);
    untie_and_receive(target, &mut function);
    coalesce::coalesce(target, &mut function);
    function.lifted.kept -= style.unsaved;
    let frameless = match style.method {
        Method::Splitting | Method::Priority if !style.is_for_size => {
            split_at_frame(target, &mut function)
        }
        _ => BlockMap::new(),
    };
    let exact = match style.method {
        Method::Exact(to_beat) => Some(exact::place(target, &mut function, to_beat)?),
        _ => None,
    };
    let mut slots = match style.method {
        Method::Splitting => split::split(target, &mut function)?,
        _ => exact.as_ref().map_or(0, |placed| placed.slots),
    };
    bind(target, &mut function);
    webs::renumber(target, &mut function);
    let lists = StackList::among(target, compound::available(target, &function));
    let terms = colour::Terms {
        frameless: &frameless,
        lists: &lists,
        places: exact.as_ref().map_or(&[], |placed| &placed.places),
        style,
    };
    let mut rounds = 0;
    while let Err(uncoloured) = colour::colour(target, &mut function, &terms) {
        rounds += 1;
        match (style.method, rounds) {
            (Method::Exact(_), _) | (_, MOST_ROUNDS) => {
                return Err(Failure::NoRoom("colouring did not settle"));
            }
            (Method::Priority, 1) => priority::split_at_loops(target, &mut function, &uncoloured),
            (Method::Priority, 2 | 3) => {
                spill::spill(target, &mut function, &uncoloured, &mut slots, Scope::Block)?
            }
            _ => spill::spill(
                target,
                &mut function,
                &uncoloured,
                &mut slots,
                Scope::Instruction,
            )?,
        }
        webs::renumber(target, &mut function);
    }
    let overhead = exact::overhead(target, &function);
    let least = exact.and_then(|placed| placed.optimum).unwrap_or(0);
    let written = function
        .insts()
        .fold(RegSet::EMPTY, |all, inst| all | inst.writes(target));
    check::check(target, &reference, &function, slots).map_err(Failure::Wrong)?;
    let spills = function
        .insts()
        .filter(|inst| matches!(inst.memory, Memory::Slot(_)))
        .count() as u32;
    for block in &mut function.blocks {
        block.insts.retain(|inst| {
            !inst.flags.has(Flags::PLACEHOLDER)
                && (inst.is_fixed() || inst.copied(target).is_none_or(|(to, from)| to != from))
        });
    }
    function
        .insts_mut()
        .for_each(|inst| inst.flags.set(Flags::ADDED, false));
    function.vars.clear();
    if style.ignores_weights {
        restore_weights(&mut function, &reference);
    }
    let (bytes, saved) =
        frame::build(target, &mut function, slots, &lists, style).map_err(Failure::NoRoom)?;
    if let Some(canary) = function.lifted.canary {
        canary::seal(target, &mut function, canary)
            .ok_or(Failure::NoRoom("its canary would be copied or spilled"))?;
    }
    Ok((
        function.body,
        NewFrame {
            bytes,
            saved,
            spills,
            unsaved: style.unsaved & written,
            overhead,
            is_optimal: overhead <= least && !style.ignores_weights,
        },
    ))
}

/// A block that is new stands on an edge.
fn restore_weights(function: &mut Function, reference: &Function) {
    let cfg = function.cfg();
    for &id in &cfg.order {
        let arriving = cfg
            .predecessors(id)
            .iter()
            .map(|&from| function[from].edge_weight(id));
        function[id].weight = reference
            .blocks
            .get(id.index())
            .map_or(arriving.sum(), |old| old.weight);
    }
}

/// Whether an instruction gives the same value wherever it stands, at the cost of a copy.
pub fn is_rematerializable(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    let is_steady = |var: Var| {
        var == target.stack_pointer().into() || constant::hardwired(target, var).is_some()
    };
    let is_cheap =
        info.is_pure && !info.reads_pc && info.record.count == 1 && info.implicit_uses.is_empty();
    is_cheap
        && !inst.is_fixed()
        && !inst.flags.has(Flags::PLACEHOLDER)
        && inst.result(target).is_some_and(Var::is_virtual)
        && inst.uses(target).all(is_steady)
}

/// Rematerializes a constant where a call or a phi takes it, since a copy would cost as much,
/// and in each block one that a linker deletes.
fn localize_constants(target: &Target, function: &mut SsaFunction) {
    let index = Index::new(target, function);
    let mut rematerializable = function.per_var(None);
    for inst in function
        .insts()
        .filter(|inst| is_rematerializable(target, inst))
    {
        inst.defs(target)
            .for_each(|var| rematerializable[var] = Some(inst.clone()));
    }
    let again = |function: &mut Function, var: &mut Var, block: BlockId| {
        let is_remote = index.readers(*var) > 1 || index.block(*var) != Some(block);
        let mut inst = rematerializable[*var].clone().filter(|_| is_remote)?;
        *var = function.new_var_like(*var);
        inst.map_defs(target, |_| *var);
        Some(inst)
    };
    let mut tails: Vec<(BlockId, Inst)> = Vec::new();
    for id in function.order.clone() {
        let mut phis = std::mem::take(&mut function[id].phis);
        for (from, var) in phis.iter_mut().flat_map(|phi| &mut phi.inputs) {
            // One that stands in a colder block, and serves nothing else, can stay there.
            let is_placed = index.readers(*var) == 1
                && index
                    .block(*var)
                    .is_some_and(|home| function[home].weight <= function[*from].weight);
            tails.extend(
                (!is_placed)
                    .then(|| again(function, var, *from))
                    .flatten()
                    .map(|inst| (*from, inst)),
            );
        }
        function[id].phis = phis;
        for mut inst in std::mem::take(&mut function[id].insts) {
            inst.map_uses(target, |mut var| {
                if rematerializable[var]
                    .as_ref()
                    .is_some_and(|each| each.flags.has(Flags::VANISHES))
                    && index.block(var) != Some(id)
                {
                    let copy = again(function, &mut var, id);
                    function[id].insts.extend(copy);
                }
                var
            });
            for (_, var) in inst
                .transfer
                .iter_mut()
                .flat_map(|transfer| &mut transfer.uses)
            {
                let copy = again(function, var, id);
                function[id].insts.extend(copy);
            }
            function[id].insts.push(inst);
        }
    }
    for (block, inst) in tails {
        function[block].append(target, [inst]);
    }
    ssa::remove_dead(target, function);
}

/// The copies for a phi go before its predecessor's branch, unless that mostly goes the other way.
fn split_rare_edges(function: &mut Function) {
    for id in function.order.clone() {
        for to in [function[id].destination(), function[id].next]
            .into_iter()
            .flatten()
        {
            if !function[to].phis.is_empty() && function[id].probability(to) < tuning::RARE_EDGE {
                function.split_edge(id, to);
            }
        }
    }
}

fn added_copy(target: &Target, function: &Function, to: Var, from: Var) -> Inst {
    let mut copy = idiom::copy(target, function, to, from).expect("a lifted bank has a copy");
    copy.flags = Flags::ADDED;
    copy
}

/// Copies each tied input into its output, and each value at the entry out of its register.
fn untie_and_receive(target: &Target, function: &mut LiftedFunction) {
    for id in function.order.clone() {
        let received = if id == function.entry() {
            &function.lifted.entry_values[..]
        } else {
            &[]
        };
        let mut insts: Vec<Inst> = received
            .iter()
            .map(|&(reg, var)| added_copy(target, function, var, reg.into()))
            .collect();
        for mut inst in std::mem::take(&mut function[id].insts) {
            for operand in &mut inst.operands {
                if let Operand::Tied { def, from } = *operand {
                    insts.push(added_copy(target, function, def, from));
                    *operand = def.into();
                }
            }
            insts.push(inst);
        }
        function[id].insts = insts;
    }
}

/// Starts a new live range for each value where the prologue will go, so that the paths which
/// need no frame need no callee-saved register. Returns which blocks lie on those paths.
fn split_at_frame(target: &Target, function: &mut LiftedFunction) -> BlockMap<bool> {
    let (cfg, mut frameless) = (function.cfg(), BlockMap::new());
    let needs_frame =
        |inst: &Inst| inst.is_call() || inst.own_reads(target).contains(target.stack_pointer());
    let Some(start) = frame::start(target, function, needs_frame)
        .filter(|&start| function[start].weight < tuning::SHRINK_WRAPPING)
    else {
        return frameless;
    };
    let live = VarLiveness::new(target, function);
    let constants: Vec<Var> = function
        .insts()
        .filter(|inst| is_rematerializable(target, inst))
        .filter_map(|inst| inst.result(target))
        .collect();
    let copies: Vec<Inst> = live
        .entering(start)
        .iter()
        .filter(|var| !constants.contains(var))
        .map(|&var| added_copy(target, function, var, var))
        .collect();
    function[start].insts.splice(0..0, copies);
    function
        .block_ids()
        .for_each(|id| frameless[id] = !cfg.dominates(start, id));
    frameless
}

/// Puts each binding's value in its register with a copy, and leaves the binding naming that register.
fn bind(target: &Target, function: &mut Function) {
    for id in function.order.clone() {
        let mut insts = Vec::with_capacity(function[id].insts.len() + 8);
        for mut inst in std::mem::take(&mut function[id].insts) {
            let mut results = Vec::new();
            if let Some(transfer) = &mut inst.transfer {
                insts.extend(transfer.uses.iter_mut().map(|(reg, var)| {
                    added_copy(
                        target,
                        function,
                        (*reg).into(),
                        std::mem::replace(var, (*reg).into()),
                    )
                }));
                results.extend(transfer.defs.iter_mut().map(|(reg, var)| {
                    added_copy(
                        target,
                        function,
                        std::mem::replace(var, (*reg).into()),
                        (*reg).into(),
                    )
                }));
            }
            insts.push(inst);
            insts.append(&mut results);
        }
        function[id].insts = insts;
    }
}
