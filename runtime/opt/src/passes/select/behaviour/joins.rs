//! The short branches that only choose a value, and the block where their ways meet.
//!
//! Compilers copy what follows such a branch into each way, and let the ways meet where others do.
//! [`gather`] gives them a block of their own to meet in, so that what they choose is a phi.

use super::super::convert::is_harmless;
use super::super::graph::is_transparent;
use smallvec::SmallVec;
use std::borrow::Cow;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Operand, Phi, TransferKind, Var, constant};

const MOST_BLOCKS: usize = 16;
const LONGEST_ARM: usize = 32;
const LONGEST_TAIL: usize = 16;
/// The most joins that one function is given.
const MOST_JOINS: usize = 48;

pub type Blocks = SmallVec<[BlockId; 4]>;
/// The block of a branch, and the phis of the join that it was given.
pub type Join = (BlockId, Vec<Var>);

/// Whether it goes on to one block, or chooses between two by comparing values.
fn ends_plainly(target: &Target, function: &Function, block: &Block) -> bool {
    let is_plain = |branch: &Inst| {
        is_transparent(target, function, branch)
            && !branch.flags.has(Flags::CHECK | Flags::COUNTDOWN)
            && block.branch(target).is_some()
            && block.destination() != block.next
    };
    block.next.is_some() && block.table.is_none() && block.terminator(target).is_none_or(is_plain)
}

/// Whether it could go if nothing read its results.
fn is_arm(target: &Target, function: &Function, block: &Block) -> bool {
    let body = &block.insts[..block.body_length(target)];
    let may_look_up = |inst: &Inst| {
        target.info(inst.opcode).loads
            && inst.is_removable(target)
            && is_transparent(target, function, inst)
    };
    body.len() <= LONGEST_ARM
        && !block.is_pinned
        && body
            .iter()
            .all(|inst| is_harmless(target, inst) || may_look_up(inst))
        && ends_plainly(target, function, block)
}

/// The blocks from a join's dominator, which comes first, down to it, if they only compute and branch.
pub fn leading_to(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    join: BlockId,
) -> Option<Blocks> {
    let head = cfg
        .dominators()
        .parent(join)
        .filter(|_| !cfg.is_header(join))?;
    ends_plainly(target, function, &function[head]).then_some(())?;
    let mut blocks = Blocks::from_slice(&[head]);
    let mut pending = Blocks::from_slice(cfg.predecessors(join));
    while let Some(id) = pending.pop() {
        if !blocks.contains(&id) {
            let is_fit = !cfg.is_header(id) && is_arm(target, function, &function[id]);
            (is_fit && blocks.len() < MOST_BLOCKS).then_some(())?;
            blocks.push(id);
            pending.extend_from_slice(cfg.predecessors(id));
        }
    }
    Some(blocks)
}

/// Whether every way from these blocks ends at the join.
pub fn is_closed(function: &Function, blocks: &[BlockId], join: BlockId) -> bool {
    let mut ends = blocks.iter().flat_map(|&id| function[id].successors());
    ends.all(|to| to == join || blocks[1..].contains(&to))
}

/// How the ways from a branch can be made to meet.
enum Meeting {
    /// These blocks go on to one that has other predecessors too.
    Before(Blocks, BlockId),
    /// These end alike.
    Tails(Blocks),
}

/// Gives a join to each branch that needs one and that `is_wanted`, inner ones first. Returns the
/// new function, if it is one, with those joins.
pub fn gather(
    target: &Target,
    original: &SsaFunction,
    is_wanted: impl Fn(BlockId) -> bool,
) -> Option<(SsaFunction, Vec<Join>)> {
    let (mut copy, mut joins, mut cfg) = (None::<SsaFunction>, Vec::new(), original.cfg());
    for &head in original.cfg().order.iter().rev() {
        let function = copy.as_ref().unwrap_or(original);
        let is_open = joins.len() < MOST_JOINS && is_wanted(head);
        let Some(meeting) = is_open
            .then(|| meeting(target, function, &cfg, head))
            .flatten()
        else {
            continue;
        };
        let function = copy.get_or_insert_with(|| original.clone());
        let join = match meeting {
            Meeting::Before(ends, to) => meet_before(function, &ends, to),
            Meeting::Tails(ends) => share_tail(target, function, &ends),
        };
        joins.push((
            head,
            function[join].phis.iter().map(|phi| phi.def).collect(),
        ));
        cfg = function.cfg();
    }
    Some((copy?, joins))
}

/// The function with all the joins that it could be given.
pub fn gathered<'f>(target: &Target, function: &'f SsaFunction) -> Cow<'f, SsaFunction> {
    gather(target, function, |_| true).map_or(Cow::Borrowed(function), |each| Cow::Owned(each.0))
}

fn meeting(target: &Target, function: &Function, cfg: &Cfg, head: BlockId) -> Option<Meeting> {
    function[head].branch(target)?;
    ends_plainly(target, function, &function[head]).then_some(())?;
    let mut inside = Blocks::from_slice(&[head]);
    while inside.len() < MOST_BLOCKS {
        let successors = inside.iter().flat_map(|&id| function[id].successors());
        let mut exits = Blocks::from_iter(successors.filter(|to| !inside[1..].contains(to)));
        exits.sort_unstable_by_key(|&id| cfg.rank(id));
        exits.dedup();
        let is_own = |id: BlockId| {
            !cfg.is_header(id)
                && cfg
                    .predecessors(id)
                    .iter()
                    .all(|from| inside.contains(from))
        };
        if let [only] = exits[..] {
            let ends = cfg.predecessors(only).iter().copied();
            let ends = Blocks::from_iter(ends.filter(|from| inside.contains(from)));
            let is_needed = !is_own(only) && ends.len() > 1 && !function[only].phis.is_empty();
            return is_needed.then_some(Meeting::Before(ends, only));
        }
        let is_inner = |&&id: &&BlockId| {
            let is_latch = || {
                let mut ends = function[id].successors();
                function[id].destination().is_some()
                    && ends.any(|to| {
                        cfg.loops().of(to) != cfg.loops().of(id) || cfg.is_retreating(id, to)
                    })
            };
            is_own(id) && is_arm(target, function, &function[id]) && !is_latch()
        };
        match exits.iter().find(is_inner) {
            Some(&id) => inside.push(id),
            None => {
                let are_own = exits
                    .iter()
                    .all(|&id| is_own(id) && !function[id].is_pinned);
                return (are_own && end_alike(target, function, &exits))
                    .then_some(Meeting::Tails(exits));
            }
        }
    }
    None
}

/// A value for a new join that is each of these when it comes from its block.
fn joined(function: &mut Function, join: BlockId, inputs: Vec<(BlockId, Var)>) -> Var {
    if inputs.iter().all(|input| input.1 == inputs[0].1) {
        return inputs[0].1;
    } else if let Some(phi) = function[join].phis.iter().find(|phi| phi.inputs == inputs) {
        return phi.def;
    }
    let like = inputs.iter().find(|input| input.1 != Var::UNDEFINED);
    let def = function.new_var_like(like.expect("they differ").1);
    function[join].phis.push(Phi { def, inputs });
    def
}

fn meet_before(function: &mut Function, ends: &[BlockId], to: BlockId) -> BlockId {
    let join = function.add_block(Block {
        next: Some(to),
        weight: ends.iter().map(|&id| function[id].edge_weight(to)).sum(),
        ..Block::default()
    });
    ends.iter().for_each(|&id| function[id].redirect(to, join));
    for place in 0..function[to].phis.len() {
        let inputs = &mut function[to].phis[place].inputs;
        let own = inputs
            .extract_if(.., |input| ends.contains(&input.0))
            .collect();
        let value = joined(function, join, own);
        function[to].phis[place].inputs.push((join, value));
    }
    join
}

/// For each instruction of a block, whether it belongs to its tail: it does more than compute a
/// value, or reads the result of one that does.
fn in_tail(target: &Target, block: &Block) -> Vec<bool> {
    let mut results = Vec::new();
    let is_in_tail = |inst: &Inst| {
        let is_free = is_harmless(target, inst)
            && inst.own_reads(target).is_empty()
            && !inst.uses(target).any(|var| results.contains(&var));
        results.extend(inst.defs(target).filter(|_| !is_free));
        !is_free
    };
    block.insts.iter().map(is_in_tail).collect()
}

fn tail<'f>(target: &Target, block: &'f Block) -> Vec<&'f Inst> {
    let each = block.insts.iter().zip(in_tail(target, block));
    each.filter(|each| each.1).map(|each| each.0).collect()
}

/// Whether two instructions differ in their virtual registers at most, and in where they branch.
fn are_alike(first: &Inst, second: &Inst) -> bool {
    let is_virtual = |operand: &Operand| matches!(operand, Operand::Reg(var) if var.is_virtual());
    let are_operands_alike = |(a, b): (&Operand, &Operand)| match (a, b) {
        (Operand::Block(_), Operand::Block(_)) => true,
        (Operand::Tied { .. }, _) => false,
        _ => a == b || (is_virtual(a) && is_virtual(b)),
    };
    let are_transfers_alike = match (&first.transfer, &second.transfer) {
        (Some(a), Some(b)) => {
            let [own, its] = [a, b].map(|each| each.uses.iter().map(|each| each.0));
            [a.kind, b.kind] == [TransferKind::Return; 2] && a.reads == b.reads && own.eq(its)
        }
        (None, None) => !first.is_fixed() && !first.flags.has(Flags::CHECK | Flags::PLACEHOLDER),
        _ => false,
    };
    let flags = |inst: &Inst| inst.flags | Flags::WEIGHED;
    (first.memory, flags(first)) == (second.memory, flags(second))
        && !first.is_unique()
        && are_transfers_alike
        && first
            .operands
            .iter()
            .zip(&second.operands)
            .all(are_operands_alike)
}

/// The number in a hardwired register, if another register could be given it.
fn fixed_number(target: &Target, function: &Function, var: Var) -> Option<u64> {
    let any = Var(Var::FIRST_VIRTUAL);
    constant::hardwired(target, var)
        .filter(|&value| constant::build(target, function.features, any, value).is_some())
}

/// An instruction as it would be with a virtual register for each hardwired one that it reads.
fn unwired(target: &Target, function: &Function, inst: &Inst) -> Inst {
    let mut new = inst.clone();
    for slot in inst.use_slots(target) {
        if let Operand::Reg(var) = inst.operands[slot]
            && !inst.is_tied(target, slot)
            && fixed_number(target, function, var).is_some()
        {
            new.operands[slot] = Operand::Reg(Var(Var::FIRST_VIRTUAL));
        }
    }
    new
}

/// Exchanges the inputs of a commutative instruction, if it then has one where `model` has it. Those
/// that the tail has `made` stay where they are.
fn orient(target: &Target, inst: &mut Inst, model: &Inst, made: &[Var]) {
    let Some((a, b)) = target.isa[inst.opcode].commutes else {
        return;
    };
    let (a, b) = (usize::from(a), usize::from(b));
    let agreed = |x: usize, y: usize| {
        inst.operands[x] == model.operands[a] || inst.operands[y] == model.operands[b]
    };
    if !agreed(a, b) && agreed(b, a) && !model.uses(target).any(|var| made.contains(&var)) {
        inst.operands.swap(a, b);
    }
}

/// Whether two blocks are one, or do nothing but return the same values.
fn lead_alike(function: &Function, first: Option<BlockId>, second: Option<BlockId>) -> bool {
    let bound = |inst: &Inst| inst.transfer.as_ref().map(|each| each.uses.clone());
    first == second
        || first.zip(second).is_some_and(|(first, second)| {
            let [a, b] = [first, second].map(|id| &function[id]);
            matches!((&a.insts[..], &b.insts[..]), ([x], [y])
                if x.is_same_as(y) && are_alike(x, y) && x.transfer.is_some() && bound(x) == bound(y))
                && a.phis.is_empty()
                && b.phis.is_empty()
        })
}

fn end_alike(target: &Target, function: &Function, ends: &[BlockId]) -> bool {
    let first = &function[ends[0]];
    if ends
        .iter()
        .any(|&id| function[id].insts.len() > LONGEST_ARM + LONGEST_TAIL)
    {
        return false;
    }
    let model = tail(target, first);
    let is_alike = |block: &Block| {
        let own = tail(target, block);
        let last = |tail: &[&Inst]| tail.last().map(|inst| inst.opcode);
        let is_inverted = last(&own) != last(&model);
        let mut ways = [block.destination(), block.next];
        if is_inverted {
            ways.reverse();
        }
        let is_same = |(place, (a, b)): (usize, (&&Inst, &&Inst))| {
            let is_opposite =
                place + 1 == own.len() && target.isa[b.opcode].opposite == Some(a.opcode);
            let sides = [(*a, &model), (*b, &own)].map(|(inst, tail)| {
                let maker = |var| {
                    tail.iter()
                        .position(|each| each.defs(target).any(|def| def == var))
                };
                Vec::from_iter(inst.uses(target).map(maker))
            });
            (a.opcode == b.opcode || is_opposite)
                && are_alike(&unwired(target, function, a), &unwired(target, function, b))
                && a.defs(target).count() <= 1
                && sides[0] == sides[1]
        };
        own.len() == model.len()
            && model.iter().zip(&own).enumerate().all(is_same)
            && block.table.is_none()
            && !(block.falls_out || block.halts)
            && lead_alike(function, first.destination(), ways[0])
            && lead_alike(function, first.next, ways[1])
    };
    // What a tail makes must also go on to the successors in the same way.
    let passed = |&id: &BlockId| {
        let own = tail(target, &function[id]);
        let maker = |var| {
            own.iter()
                .position(|each| each.defs(target).any(|def| def == var))
        };
        let phis = first.successors().flat_map(|to| &function[to].phis);
        Vec::from_iter(phis.map(|phi| maker(phi.input(id))))
    };
    !model.is_empty()
        && ends.iter().all(|&id| is_alike(&function[id]))
        && ends.iter().all(|id| passed(id) == passed(&ends[0]))
}

/// Moves the tails of blocks that end alike into one new block.
fn share_tail(target: &Target, function: &mut Function, ends: &[BlockId]) -> BlockId {
    let first = &function[ends[0]];
    let successors = Vec::from_iter(first.successors());
    let join = function.add_block(Block {
        next: first.next,
        taken: first.taken,
        weight: ends.iter().map(|&id| function[id].weight).sum(),
        ..Block::default()
    });
    let mut tails = Vec::from_iter(ends.iter().map(|&id| {
        let mut is_moved = in_tail(target, &function[id]).into_iter();
        function[id].next = Some(join);
        let moved = (function[id].insts).extract_if(.., |_| is_moved.next() == Some(true));
        Vec::from_iter(moved)
    }));
    let made = Vec::from_iter(tails[0].iter().flat_map(|inst| inst.defs(target)));
    let (models, others) = tails.split_first_mut().expect("there are several ends");
    for (inst, model) in (others.iter_mut()).flat_map(|tail| tail.iter_mut().zip(&*models)) {
        orient(target, inst, model, &made);
    }
    let unite = |function: &mut Function, vars: Vec<Var>| match made.contains(&vars[0]) {
        true => vars[0],
        false => united(
            target,
            function,
            join,
            ends.iter().copied().zip(vars).collect(),
        ),
    };
    let mut shared = Vec::new();
    for (place, model) in tails[0].iter().enumerate() {
        let (mut inst, mut operands) = (model.clone(), 0..);
        inst.map_uses(target, |var| {
            let at = operands.next().unwrap_or_default();
            let each = tails.iter().map(|tail| tail[place].uses(target).nth(at));
            unite(function, each.map(|own| own.unwrap_or(var)).collect())
        });
        let classes = tails.iter().map(|tail| tail[place].alias_class);
        inst.alias_class = classes.fold(inst.alias_class, |all, own| all.shared_with(own));
        shared.push(inst);
    }
    for to in successors {
        for place in 0..function[to].phis.len() {
            let phi = &mut function[to].phis[place];
            let vars = ends.iter().map(|&id| phi.input(id)).collect();
            phi.inputs.retain(|input| !ends.contains(&input.0));
            let value = unite(function, vars);
            function[to].phis[place].inputs.push((join, value));
        }
    }
    function[join].insts.extend(shared);
    join
}

/// Like [`joined`], but what every way computes from the same values is computed once, in the join.
fn united(
    target: &Target,
    function: &mut Function,
    join: BlockId,
    mut inputs: Vec<(BlockId, Var)>,
) -> Var {
    // A phi takes no hardwired register.
    let do_differ = inputs.iter().any(|input| input.1 != inputs[0].1);
    for (id, var) in inputs.iter_mut().filter(|_| do_differ) {
        if let Some(value) = fixed_number(target, function, *var) {
            let origin = function[*id].last_origin();
            let mut out = Emitter::new(target, function, origin);
            *var = out.constant(value).expect("it can be built");
            let insts = out.insts;
            function[*id].insts.extend(insts);
        }
    }
    let maker = |&(id, var): &(BlockId, Var)| {
        (function[id].insts.iter()).find(|inst| inst.result(target) == Some(var))
    };
    let makers: Option<Vec<&Inst>> = inputs.iter().map(maker).collect();
    let repeats = |first: &Inst, other: &Inst| {
        first.opcode == other.opcode
            && are_alike(first, other)
            && first.uses(target).eq(other.uses(target))
    };
    let common = makers.filter(|all| all.iter().all(|other| repeats(all[0], other)));
    let Some(mut inst) = common.map(|all| all[0].clone()) else {
        return joined(function, join, inputs);
    };
    let def = function.new_var_like(inputs[0].1);
    inst.map_defs(target, |_| def);
    function[join].insts.push(inst);
    def
}
