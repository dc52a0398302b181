//! Colouring: optimistic, as Briggs does it, or by priority. Each choice of a register weighs the copies that it
//! saves, those that it denies to neighbours, and the cost of saving the register.

use super::compact::{self, Wish};
use super::recolour::{self, Choices};
use super::{Method, Style, interference, priority};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tdopt_asm::machine::{Flow, Reg, RegSet, Target};
use tdopt_ir::compound::StackList;
use tdopt_ir::ssa::{LiftedFunction, VarLiveness};
use tdopt_ir::{BlockMap, Flags, TransferKind, Var, VarMap, tuning};

#[derive(Clone, Default)]
struct Node {
    allowed: RegSet,
    /// How often its instructions run.
    weight: f32,
    /// It lives only to be reloaded or stored, so spilling it would gain nothing.
    is_fleeting: bool,
    /// How much it would cost if it forced the prologue up onto paths that need none.
    exposure: f32,
    /// The other ends of its copies, with their weights.
    partners: Vec<(Var, f32)>,
    /// The values whose register would bring a false dependence, with its price.
    rivals: Vec<(Var, f32)>,
    /// The registers that give its instructions short encodings, and what that is worth.
    compact: (RegSet, f32),
    colour: Option<Reg>,
}

pub(super) struct Terms<'a> {
    /// The blocks that should touch no register that needs saving.
    pub frameless: &'a BlockMap<bool>,
    pub lists: &'a [StackList],
    /// A value whose hint lies in one of these must stay in that.
    pub places: &'a [RegSet],
    pub style: Style,
}

/// Replaces every virtual register, or returns those to spill, sorted.
pub(super) fn colour(
    target: &Target,
    function: &mut LiftedFunction,
    terms: &Terms,
) -> Result<(), Vec<Var>> {
    let Terms {
        frameless,
        lists,
        places,
        style,
    } = *terms;
    let live = VarLiveness::new(target, function);
    let mut graph = interference::build(target, function, &live, |_| true);
    let mut nodes = describe(target, function, &live, frameless, style);
    for (var, neighbours) in graph.neighbours.iter_mut() {
        nodes[var].allowed -= graph.forbidden[var];
        neighbours.sort_unstable();
        neighbours.dedup();
    }
    for (var, node) in nodes.iter_mut().filter(|each| each.0.is_virtual()) {
        let place = places.iter().find(|place| {
            function
                .var(var)
                .hint
                .is_some_and(|hint| place.contains(hint))
        });
        node.allowed &= place.copied().unwrap_or(node.allowed);
    }
    if style.yields_compact {
        yield_compact(&mut nodes, &graph.neighbours);
    }
    let is_by_priority = style.method == Method::Priority;
    let rivals = is_by_priority.then(|| priority::false_dependences(target, function));
    for (a, b, price) in rivals.into_iter().flatten() {
        nodes[a].rivals.push((b, price));
        nodes[b].rivals.push((a, price));
    }
    let mut unsaved = function
        .insts()
        .filter(|inst| inst.is_call() || inst.is_assembly())
        .fold(function.lifted.kept, |unsaved, call| {
            unsaved - call.writes(target)
        });
    // A function that pushes a list saves its first registers at little cost, and the others with them.
    let pushes = style.is_for_size && unsaved != function.lifted.kept;
    let lists = Vec::from_iter(lists.iter().filter(|_| pushes).map(StackList::registers));
    let with_list = |reg: Reg| {
        let holding = lists.iter().filter(|list| list.contains(reg));
        holding.min_by_key(|list| list.len()).copied()
    };

    let save_cost = |reg: Reg, unsaved: RegSet| match with_list(reg) {
        _ if !unsaved.contains(reg) => 0.0,
        Some(list) => tuning::LISTED_SAVE * (list & unsaved).len() as f32,
        None if style.is_for_size && tdopt_ir::compound::has_free_lists(target) => {
            tuning::LISTED_SAVE
        }
        None => 2.0,
    };
    if let Some(list) = with_list(target.isa.convention.return_address) {
        unsaved -= list;
    }
    let mut spilled = Vec::new();
    let (mut order, sure) = simplify(&nodes, &graph.neighbours);
    if is_by_priority {
        let priority = |var: Var| spill_cost(&nodes[var], &graph.neighbours[var]);
        order[sure..].sort_by(|&a, &b| priority(a).total_cmp(&priority(b)));
        // Spreading these over more registers would leave none for the others.
        order[sure..]
            .iter()
            .for_each(|&var| nodes[var].rivals.clear());
    }
    for var in order.into_iter().rev() {
        let neighbours = &graph.neighbours[var];
        let free = nodes[var].allowed
            - neighbours
                .iter()
                .filter_map(|other| nodes[*other].colour)
                .collect();
        match choose(target, function, &nodes, var, neighbours, free, |reg| {
            save_cost(reg, unsaved)
        }) {
            Some(reg) => {
                nodes[var].colour = Some(reg);
                // A value that stays where the entry found it does not write its register.
                if !function
                    .lifted
                    .entry_values
                    .iter()
                    .any(|each| each.0 == reg)
                    || nodes[var].partners.iter().all(|each| each.0 != reg.into())
                {
                    unsaved -= with_list(reg).unwrap_or(RegSet::of(reg));
                }
            }
            None if is_by_priority && !nodes[var].is_fleeting => spilled.push(var),
            None => {
                let relieves = |other: &&Var| {
                    nodes[**other]
                        .colour
                        .is_some_and(|reg| nodes[var].allowed.contains(reg))
                };
                let candidates = neighbours
                    .iter()
                    .filter(relieves)
                    .chain([&var])
                    .filter(|other| !nodes[**other].is_fleeting);
                let cost = |other: &&Var| {
                    nodes[**other].weight / graph.neighbours[**other].len().max(1) as f32
                };
                spilled.push(
                    *candidates
                        .min_by(|a, b| cost(a).total_cmp(&cost(b)))
                        .unwrap_or(&var),
                );
            }
        }
    }
    if !spilled.is_empty() {
        spilled.sort_unstable();
        spilled.dedup();
        return Err(spilled);
    }
    let (mut colours, mut choices) = (function.per_var(None), function.per_var(Choices::default()));
    for (var, node) in nodes.iter() {
        let dear = if node.exposure > 0.0 {
            function.lifted.kept
        } else {
            unsaved
        };
        colours[var] = node.colour;
        choices[var] = Choices {
            allowed: node.allowed - dear,
            compact: node.compact.0,
        };
    }
    recolour::improve(
        target,
        function,
        &graph.neighbours,
        &choices,
        &mut colours,
        style,
    );
    for operand in function.insts_mut().flat_map(|inst| &mut inst.operands) {
        if let Some(reg) = operand.used().and_then(|var| colours[var]) {
            *operand = reg.into();
        }
    }
    Ok(())
}

fn describe(
    target: &Target,
    function: &LiftedFunction,
    live: &VarLiveness,
    frameless: &BlockMap<bool>,
    style: Style,
) -> VarMap<Node> {
    // For speed, a short encoding only outweighs the input's choice of register.
    let room = style.price_of_byte.unwrap_or(0.0) * f32::from(target.isa.instruction_size) / 2.0;
    let shortness = if style.is_for_size {
        1.0
    } else {
        room.max(4e-3)
    };
    let (mut nodes, mut last_seen) = (
        function.per_var(Node::default()),
        function.per_var(usize::MAX),
    );
    for (var, node) in nodes.iter_mut().filter(|each| each.0.is_virtual()) {
        node.allowed = function.allocatable_in(target, function.var(var).bank.into());
        node.is_fleeting = true;
    }
    for (id, block) in function.laid_out() {
        let exposure = if frameless[id] { 3.0 } else { 0.0 };
        for &var in live.entering(id) {
            nodes[var].is_fleeting = false;
            nodes[var].exposure = nodes[var].exposure.max(exposure);
        }
        for (place, inst) in block.insts.iter().enumerate() {
            let barred = match inst.transfer_kind() {
                // The epilogue comes between this and its operand.
                Some(TransferKind::TailCall) => {
                    function.lifted.kept | target.isa.convention.guarded_jumps
                }
                // A jump through that register would be taken for a return.
                _ if target.info(inst.opcode).flow == Flow::Jump => {
                    target.isa.convention.guarded_jumps
                        | RegSet::of(target.isa.convention.return_address)
                }
                _ if inst.is_call() => target.isa.convention.guarded_jumps,
                _ => RegSet::EMPTY,
            };
            for (slot, var) in inst
                .operands
                .iter()
                .enumerate()
                .filter_map(|(slot, operand)| {
                    Some((slot, operand.used().filter(|var| var.is_virtual())?))
                })
            {
                let node = &mut nodes[var];
                node.allowed &= target.allowed(inst.opcode, slot) - barred;
                node.weight += if inst.flags.has(Flags::PLACEHOLDER) {
                    0.0
                } else {
                    block.weight + room
                };
                node.exposure = node.exposure.max(exposure);
                let previous = std::mem::replace(&mut last_seen[var], place);
                node.is_fleeting &= previous == usize::MAX || place <= previous + 2;
            }
            if let Some((to, from)) = inst.copied(target).filter(|(to, from)| to != from) {
                let weight = if style.is_for_size {
                    1.0
                } else {
                    block.weight + room
                };
                nodes[to].partners.push((from, weight));
                nodes[from].partners.push((to, weight));
                continue;
            }
            let wishes = compact::wishes(target, function, inst);
            let share = shortness / wishes.len() as f32;
            for wish in wishes {
                match wish {
                    Wish::Among(var, set) => {
                        let compact = &mut nodes[var].compact;
                        *compact = (set, compact.1 + share);
                    }
                    Wish::Same(a, b) => {
                        nodes[a].partners.push((b, share));
                        nodes[b].partners.push((a, share));
                    }
                }
            }
        }
    }
    nodes
}

/// Takes off each value's wish for a short encoding what granting it would deny to its neighbours.
fn yield_compact(nodes: &mut VarMap<Node>, neighbours: &VarMap<Vec<Var>>) {
    let denial = |var: Var| {
        let shorter = neighbours[var]
            .iter()
            .filter(|&&other| 2 * neighbours[other].len() < neighbours[var].len());
        let wishes = shorter
            .map(|&other| nodes[other].compact)
            .filter(|wish| !wish.0.is_empty());
        wishes.fold((RegSet::EMPTY, 0.0), |all, wish| {
            (all.0 | wish.0, all.1 + wish.1 / wish.0.len() as f32)
        })
    };
    for (var, (set, denied)) in Vec::from_iter(nodes.keys().map(|var| (var, denial(var)))) {
        let compact = &mut nodes[var].compact;
        *compact = (compact.0 | set, compact.1 - denied);
    }
}

fn spill_cost(node: &Node, neighbours: &[Var]) -> f32 {
    if node.is_fleeting {
        f32::MAX
    } else {
        node.weight / neighbours.len().max(1) as f32
    }
}

/// The order of removal. A node goes once it is sure of a colour, the lightest first; when none is,
/// the one that is cheapest to spill goes in hope. Also says how many went before the first of those.
fn simplify(nodes: &VarMap<Node>, neighbours: &VarMap<Vec<Var>>) -> (Vec<Var>, usize) {
    let vars = || nodes.keys().filter(|var| var.is_virtual());
    let mut degrees = VarMap::new();
    vars().for_each(|var| degrees[var] = neighbours[var].len());
    let key = |var: Var| {
        Reverse((
            nodes[var]
                .partners
                .iter()
                .map(|each| each.1)
                .chain([nodes[var].compact.1.max(0.0)])
                .sum::<f32>()
                .to_bits(),
            Reverse(var),
        ))
    };
    let mut sure: BinaryHeap<_> = vars()
        .filter(|var| degrees[*var] < nodes[*var].allowed.len())
        .map(key)
        .collect();
    let spill_cost = |var: &Var| spill_cost(&nodes[*var], &neighbours[*var]);
    let mut doubtful: Vec<Var> = vars()
        .filter(|var| degrees[*var] >= nodes[*var].allowed.len())
        .collect();
    doubtful.sort_by(|a, b| spill_cost(b).total_cmp(&spill_cost(a)));
    let (mut order, mut is_removed, mut certain) = (Vec::new(), VarMap::new(), None);
    while let Some(var) = sure
        .pop()
        .map(|Reverse((_, Reverse(var)))| var)
        .or_else(|| {
            certain.get_or_insert(order.len());
            doubtful.pop()
        })
    {
        if !std::mem::replace(&mut is_removed[var], true) {
            order.push(var);
            for &other in &neighbours[var] {
                sure.extend((degrees[other] == nodes[other].allowed.len()).then(|| key(other)));
                degrees[other] -= 1;
            }
        }
    }
    (order, certain.unwrap_or(0))
}

fn choose(
    target: &Target,
    function: &LiftedFunction,
    nodes: &VarMap<Node>,
    var: Var,
    neighbours: &[Var],
    free: RegSet,
    save_cost: impl Fn(Reg) -> f32,
) -> Option<Reg> {
    let (node, info) = (&nodes[var], function.var(var));
    let register = |var: Var| var.physical().or(nodes[var].colour);
    let mut gains = [0.0f32; 128];
    let mut favour = |var: Var, share: f32| {
        register(var)
            .into_iter()
            .for_each(|reg| gains[reg.index()] += share)
    };
    (node.compact.0.iter()).for_each(|reg| favour(reg.into(), node.compact.1));
    node.rivals
        .iter()
        .for_each(|&(rival, price)| favour(rival, -price));
    for &(partner, weight) in &node.partners {
        favour(partner, weight);
        if register(partner).is_none() {
            nodes[partner]
                .partners
                .iter()
                .take(8)
                .for_each(|&(further, other)| favour(further, 0.4 * weight.min(other)));
        }
    }
    for &other in neighbours
        .iter()
        .filter(|other| nodes[**other].colour.is_none())
    {
        let wishes =
            nodes[other].partners.iter().take(8).filter(|each| {
                register(each.0).is_some_and(|reg| nodes[other].allowed.contains(reg))
            });
        wishes.for_each(|&(wanted, weight)| favour(wanted, -0.7 * weight));
        // The input's own choices are known to fit together.
        function
            .var(other)
            .hint
            .into_iter()
            .for_each(|hint| favour(hint.into(), -1e-5));
    }
    let kept = function.lifted.kept;
    info.hint
        .filter(|&hint| !kept.contains(hint) || (free - kept).is_empty())
        .into_iter()
        .for_each(|hint| favour(hint.into(), 1e-3));
    let is_received = |reg: Reg| node.partners.iter().any(|each| each.0 == reg.into());
    let gain = |reg: Reg| {
        let needs_saving = kept.contains(reg) && !is_received(reg);
        gains[reg.index()]
            - if needs_saving {
                1e-4 + node.exposure + save_cost(reg)
            } else {
                0.0
            }
    };
    let preference = target.isa[target.isa.banks[usize::from(info.bank)].class]
        .members
        .iter()
        .map(|member| member.0);
    preference
        .filter(|&reg| free.contains(reg))
        .reduce(|best, reg| if gain(reg) > gain(best) { reg } else { best })
}
