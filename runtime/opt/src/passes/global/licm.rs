//! Loop-invariant code motion (LICM): moves work out of loops, as far as there are registers to hold its results.

use super::is_movable;
use super::places::{is_fence, locate};
use crate::passes::Context;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::loops::{LoopId, PerLoop};
use tdopt_ir::ssa::{self, Index, SsaFunction, VarLiveness};
use tdopt_ir::{BlockId, BlockMap, Function, Inst, Memory, Var, VarMap, tuning};

pub(in crate::passes) fn hoist(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let target = cx.target;
    let cfg = function.cfg();
    let loops = cfg.loops();
    if loops.is_empty() {
        return false;
    }
    let (index, live) = (
        Index::new(target, function),
        VarLiveness::new(target, function),
    );
    let mut spare: BlockMap<i32> = function.per_block(i32::MAX);
    for &id in cfg.order.iter().filter(|&&id| loops.of(id).is_some()) {
        spare[id] = spare_registers(target, function, &live, id);
    }
    let place_of = |inst: &Inst| locate(target, function, &index, inst);
    let stores = loops.map(|each| {
        let insts = || function.insts_in(&loops[each].blocks);
        let is_plain = loops[each].is_innermost && !insts().any(|inst| is_fence(target, inst));
        is_plain.then(|| {
            Vec::from_iter(
                insts()
                    .filter(|inst| target.info(inst.opcode).stores)
                    .map(place_of),
            )
        })
    });
    let mut is_steady_load = function.per_var(false);
    for (number, each) in loops.iter() {
        for (id, inst) in loops
            .own_blocks(number)
            .flat_map(|id| function[id].insts.iter().map(move |inst| (id, inst)))
        {
            let info = target.info(inst.opcode);
            let is_candidate =
                info.loads && inst.is_removable(target) && !inst.is_fixed() && !info.reads_pc;
            if let Some(to) = inst
                .result(target)
                .filter(|to| is_candidate && to.is_virtual())
            {
                let is_unchanged = inst.memory == Memory::Pool
                    || stores[number].as_ref().is_some_and(|stores| {
                        stores.len() < 64
                            && stores
                                .iter()
                                .all(|store| !store.may_overlap(&place_of(inst)))
                    });
                let cannot_fault = (id == each.header && stores[number].is_some())
                    || matches!(inst.memory, Memory::Frame(_) | Memory::Private(_));
                is_steady_load[to] = is_unchanged
                    && cannot_fault
                    && (inst.own_reads(target)
                        - tdopt_asm::machine::RegSet::of(target.stack_pointer()))
                    .is_empty();
            }
        }
    }
    let idle = loops.map(|each| idle_values(target, function, &cfg, &live, each));
    let mut homes = function.per_var(None);
    homes
        .iter_mut()
        .for_each(|(var, home)| *home = index.block(var));
    let mut mover = Mover {
        homes,
        readers: index.into_readers(),
        members: loops.map(|each| loops[each].blocks.clone()),
        is_inside: function.per_block(false),
        is_steady_load,
        has_moved: false,
    };
    for number in loops.ids() {
        if (function.insts_in(&loops[number].blocks)).any(Inst::is_assembly) {
            continue;
        }
        let header = loops[number].header;
        let busy = loops[number].blocks.iter().filter(|&&id| {
            function[id].weight >= tuning::LICM_BUSY_BLOCK * function[header].weight
        });
        let room = busy.map(|id| spare[*id]).min().unwrap_or(0) + idle[number];
        let taken = mover.empty(cx, function, &cfg, number, room);
        loops[number]
            .blocks
            .iter()
            .for_each(|id| spare[*id] -= taken);
    }
    mover.has_moved
}

/// The fewest integer registers that are free anywhere in a block, or that outlive one of its calls.
fn spare_registers(
    target: &Target,
    function: &SsaFunction,
    live: &VarLiveness,
    id: BlockId,
) -> i32 {
    let integers = target.integers & function.lifted.allocatable;
    let counts = |var: &Var| function.is_integer(target, *var);
    let mut alive: rustc_hash::FxHashSet<Var> =
        live.leaving(id).iter().copied().filter(counts).collect();
    let mut spare = integers.len() as i32 - alive.len() as i32;
    for inst in function[id].insts.iter().rev() {
        inst.defs(target).for_each(|var| _ = alive.remove(&var));
        spare = spare.min((integers - inst.writes(target)).len() as i32 - alive.len() as i32);
        alive.extend(inst.uses(target).filter(counts));
        spare = spare.min(integers.len() as i32 - alive.len() as i32);
    }
    spare
}

/// How many values only pass through a loop that goes round often enough to pay for spilling them.
fn idle_values(
    target: &Target,
    function: &SsaFunction,
    cfg: &Cfg,
    live: &VarLiveness,
    each: LoopId,
) -> i32 {
    let (header, blocks) = (cfg.loops()[each].header, &cfg.loops()[each].blocks);
    let entries: f32 = cfg
        .forward_predecessors(header)
        .map(|from| function[from].edge_weight(header))
        .sum();
    if !cfg.loops()[each].is_innermost
        || function[header].weight < tuning::LICM_GAIN_BY_SPILLING * entries
    {
        return 0;
    }
    let merged = blocks
        .iter()
        .flat_map(|&id| &function[id].phis)
        .flat_map(|phi| &phi.inputs);
    let read: rustc_hash::FxHashSet<Var> =
        (function.insts_in(blocks).flat_map(|inst| inst.uses(target)))
            .chain(merged.map(|input| input.1))
            .collect();
    let passing = live.entering(header).iter();
    passing
        .filter(|var| function.is_integer(target, **var) && !read.contains(var))
        .count() as i32
}

struct Mover {
    has_moved: bool,
    homes: VarMap<Option<BlockId>>,
    readers: VarMap<u32>,
    /// The blocks of each loop, with the preheaders made within it.
    members: PerLoop<Vec<BlockId>>,
    is_inside: BlockMap<bool>,
    is_steady_load: VarMap<bool>,
}

impl Mover {
    fn is_invariant(&self, var: Var) -> bool {
        self.homes[var].is_none_or(|home| !self.is_inside[home])
    }

    /// Returns how many registers it took.
    fn empty(
        &mut self,
        cx: &mut Context,
        function: &mut Function,
        cfg: &Cfg,
        number: LoopId,
        room: i32,
    ) -> i32 {
        let loops = cfg.loops();
        let (target, header) = (cx.target, loops[number].header);
        let known_blocks = function.blocks.len();
        let Some(preheader) = ssa::preheader(function, cfg, number) else {
            return 0;
        };
        if function.blocks.len() > known_blocks {
            for phi in &function[preheader].phis {
                (self.homes[phi.def], self.readers[phi.def]) = (Some(preheader), 2);
            }
            for outer in loops.around(header).skip(1) {
                let place = self.members[outer]
                    .iter()
                    .position(|&id| id == header)
                    .unwrap_or(0);
                self.members[outer].insert(place, preheader);
            }
        }
        let blocks = std::mem::take(&mut self.members[number]);
        blocks.iter().for_each(|id| self.is_inside[*id] = true);
        let calls = blocks
            .iter()
            .any(|&id| function[id].insts.iter().any(Inst::is_call));
        let least = function[preheader].weight
            * if calls {
                tuning::LICM_GAIN_ACROSS_CALLS
            } else {
                tuning::LICM_GAIN
            };
        let mut taken = 0;
        for &id in blocks
            .iter()
            .filter(|&&id| function[id].weight >= least)
            .collect::<Vec<_>>()
        {
            let mut insts = std::mem::take(&mut function[id].insts);
            let moved: Vec<Inst> = insts
                .extract_if(.., |inst| {
                    let Some(to) = inst
                        .result(target)
                        .filter(|&to| function.is_integer(target, to))
                    else {
                        return false;
                    };
                    // Its time could tell of data that the input never gave it.
                    let is_quiet = id == header || !target.timing_of(inst.opcode).depends_on_data;
                    let is_load = self.is_steady_load[to] && loops.of(id) == Some(number);
                    let frees = inst
                        .uses(target)
                        .filter(|var| var.is_virtual() && self.readers[*var] == 1)
                        .count() as i32;
                    let goes = (is_load || is_movable(target, inst))
                        && is_quiet
                        && inst.uses(target).all(|var| self.is_invariant(var))
                        && (frees > 0 || taken < room - 1);
                    if goes {
                        (self.homes[to], taken) = (Some(preheader), taken + 1 - frees);
                        (self.is_steady_load[to], self.has_moved) = (false, true);
                        cx.note("invariants hoisted", inst.origin);
                    }
                    goes
                })
                .collect();
            function[id].insts = insts;
            function[preheader].append(target, moved);
        }
        blocks.iter().for_each(|id| self.is_inside[*id] = false);
        taken
    }
}
