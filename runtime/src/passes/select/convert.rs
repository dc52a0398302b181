//! Replaces a branch around a few instructions by code that computes both ways and picks a result.
//!
//! Invariant: the block where the two ways meet gets the same values.
//! Legal when: both ways only compute registers, in a time that does not depend on data. So no
//! access, trap or change of flags runs on a path where it did not.
//! Ends because: each round but the last removes a branch, and rounds are counted.

use super::cover::Way;
use super::graph::{Form, Forms, Term, is_integer, is_transparent};
use super::price::credit;
use super::selector::{Selector, Site};
use crate::analysis::cfg::Cfg;
use crate::analysis::loops::Loops;
use crate::ir::idiom::Emitter;
use crate::ir::{BlockId, Flags, Function, Inst, Var};
use crate::machine::{MAX_FLAGS, Statement, Target, truth_table};
use crate::passes::Context;
use crate::ssa::{self, Index};

const MOST_ROUNDS: u32 = 4;
const LONGEST_ARM: usize = 4;
const MOST_RESULTS: usize = 3;
/// How many definitions are looked through, from each value that is compared or chosen.
const DEEPEST: u32 = 2;
/// What a constant costs in a loop, out of which it can be hoisted, as a share of its price.
const LOOP_CONSTANT: f64 = 0.2;
/// The least that a change must save, since the probabilities are guesses.
const MARGIN: f64 = 0.1;

/// A branch whose two ways meet at once. The way on which it is taken comes first.
struct Diamond {
    head: BlockId,
    /// `None` for a way that goes straight to `join`.
    arms: [Option<BlockId>; 2],
    join: BlockId,
}

pub fn run(cx: &mut Context, function: &mut Function) {
    for round in 0..MOST_ROUNDS {
        if round > 0 {
            ssa::tidy(cx.target, function);
        }
        let cfg = Cfg::new(function);
        let find = |&head: &BlockId| Diamond::at(cx.target, function, &cfg, head);
        let diamonds = Vec::from_iter(cfg.order.iter().filter_map(find));
        if diamonds.is_empty() {
            return;
        }
        // A change leaves every definition where the index has it, or a copy of it in a dead block.
        let (index, loops) = (Index::new(cx.target, function), Loops::new(function, &cfg));
        let mut has_changed = false;
        for diamond in diamonds {
            let is_in_loop = loops.of(diamond.head).is_some();
            has_changed |= convert(cx, function, &index, &diamond, is_in_loop).is_some();
        }
        if !has_changed {
            return;
        }
    }
}

impl Diamond {
    fn at(target: &Target, function: &Function, cfg: &Cfg, head: BlockId) -> Option<Diamond> {
        let branch = function[head].branch(target)?;
        let is_plain = !branch.is_fixed()
            && target.isa[branch.opcode].statements.len() == 1
            && target.info(branch.opcode).def_slots == 0;
        is_plain.then_some(())?;
        let ways = [function[head].destination()?, function[head].next?];
        let [first, second] = ways.map(|id| {
            let block = &function[id];
            let is_arm = cfg.only_predecessor(id) == Some(head)
                && !block.is_pinned
                && block.phis.is_empty()
                && block.insts.len() <= LONGEST_ARM
                && block.insts.iter().all(|inst| is_harmless(target, inst));
            block.next.filter(|_| is_arm)
        });
        let (arms, join) = match (first, second) {
            (Some(a), Some(b)) if a == b => (ways.map(Some), a),
            (Some(end), _) if end == ways[1] => ([Some(ways[0]), None], end),
            (_, Some(end)) if end == ways[0] => ([None, Some(ways[1])], end),
            _ => return None,
        };
        (ways[0] != ways[1] && join != head).then_some(Diamond { head, arms, join })
    }

    /// The blocks from which each way enters the join.
    fn ends(&self) -> [BlockId; 2] {
        self.arms.map(|arm| arm.unwrap_or(self.head))
    }
}

fn is_harmless(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    info.is_pure
        && !inst.is_fixed()
        && !inst.flags.has(Flags::PLACEHOLDER)
        && inst.own_writes(target).is_empty()
        && !target.timing(info.record.write).depends_on_data
}

/// Expands the definition of a value from before the branch, which costs nothing more.
fn learn(selector: &mut Selector, function: &Function, index: &Index, var: Var, depth: u32) {
    let target = selector.graph.target;
    let is_new = var.is_virtual() && var != Var::UNDEFINED && selector.graph.lookup(var).is_none();
    let Some(inst) = is_new.then(|| index.inst(function, var)).flatten() else {
        return;
    };
    if depth > 0 && is_transparent(target, function, inst) {
        for input in inst.uses(target) {
            learn(selector, function, index, input, depth - 1);
        }
        if let Some(term) = selector
            .graph
            .define(inst)
            .filter(|&term| selector.graph[term].has_load)
        {
            selector.graph.seal(term);
        }
    }
}

/// The term of a branch's condition.
fn condition(selector: &mut Selector, function: &Function, branch: &Inst) -> Option<Term> {
    let target = selector.graph.target;
    let info = target.info(branch.opcode);
    let &[Statement::Branch { condition, .. }] = info.record.statements else {
        return None;
    };
    if is_transparent(target, function, branch) {
        return selector.graph.expand(branch, &condition);
    }
    let flags = info.implicit_uses;
    let is_on_flags = flags.len() == 1
        && flags.iter().all(|reg| target.isa[reg].width <= MAX_FLAGS)
        && info.implicit_defs.is_empty();
    let table = truth_table(&condition, &[]).filter(|_| is_on_flags)?;
    selector.limits.flags = flags;
    Some(
        selector
            .graph
            .term(1, Forms::from_slice(&[Form::Flags(table)])),
    )
}

/// What the branch, the arms and the copies into the join cost as they are.
fn cost_of_branching(
    selector: &Selector,
    function: &Function,
    diamond: &Diamond,
    arms: [f64; 2],
    copies: [f64; 2],
) -> Option<f64> {
    let (target, prices) = (selector.graph.target, selector.prices);
    let (head, jump) = (&function[diamond.head], target.isa.jump.opcode);
    let branch = head.branch(target)?.opcode;
    let has_both = diamond.arms.iter().all(Option::is_some);
    let work = [0, 1].map(|way| arms[way] + copies[way]);
    if prices.is_for_size {
        let rejoin = if has_both { prices.of(jump) } else { 0.0 };
        return Some(prices.of(branch) + work[0] + work[1] + rejoin);
    }
    let odds = [f64::from(head.taken), 1.0 - f64::from(head.taken)];
    let penalties = target.timing(target.isa[branch].write).forward;
    let (taken, not_taken) = (f64::from(penalties.taken), f64::from(penalties.not_taken));
    let back = prices.of(jump) + f64::from(target.timing(target.isa[jump].write).forward.taken);
    // One way is branched to, and if that is an arm, it or the other arm ends with a jump.
    let layouts = [0, 1].map(|away| {
        let rejoin = if diamond.arms[away].is_some() {
            back
        } else {
            0.0
        };
        odds[away] * (taken + rejoin) + odds[1 - away] * not_taken
    });
    Some(prices.of(branch) + odds[0] * work[0] + odds[1] * work[1] + layouts[0].min(layouts[1]))
}

fn convert(
    cx: &mut Context,
    function: &mut Function,
    index: &Index,
    diamond: &Diamond,
    is_in_loop: bool,
) -> Option<()> {
    let (target, ends) = (cx.target, diamond.ends());
    let pairs = function[diamond.join].phis.iter();
    let pairs = Vec::from_iter(pairs.map(|phi| ends.map(|end| phi.input(end))));
    let is_choice = |pair: &&[Var; 2]| pair[0] != pair[1] && !pair.contains(&Var::UNDEFINED);
    let is_integers = |pair: &[Var; 2]| pair.iter().all(|&var| is_integer(target, function, var));
    let results = pairs.iter().filter(is_choice);
    (results.clone().count() <= MOST_RESULTS && results.clone().all(is_integers)).then_some(())?;

    let mut selector = Selector::new(cx, function.features);
    let cheap = if is_in_loop && !cx.is_for_size() {
        LOOP_CONSTANT
    } else {
        1.0
    };
    let site = |weight, pool| Site {
        block: diamond.head,
        place: 0,
        weight,
        pool,
    };
    let pool = selector.enter(site(cheap, None));
    selector.enter(site(1.0, Some(pool)));
    let branch = function[diamond.head].branch(target)?.clone();
    let arm_insts = |way: usize| diamond.arms[way].map_or(&[][..], |arm| &function[arm].insts);
    let is_in_arm = |var: Var| {
        index
            .block(var)
            .is_some_and(|home| diamond.arms.contains(&Some(home)))
    };
    let read = (0..2).flat_map(arm_insts).chain([&branch]);
    let read = read.flat_map(|inst| inst.uses(target));
    for var in read
        .chain(results.clone().flatten().copied())
        .filter(|&var| !is_in_arm(var))
    {
        learn(&mut selector, function, index, var, DEEPEST);
    }
    let holds = condition(&mut selector, function, &branch)?;
    let (mut kept, mut arms): (Vec<(Term, Inst)>, _) = (Vec::new(), [0.0; 2]);
    for (way, inst) in (0..2).flat_map(|way| arm_insts(way).iter().map(move |inst| (way, inst))) {
        let mut keep = selector.keep(inst, &|_| true);
        let is_expanded = is_transparent(target, function, inst);
        let defined = is_expanded.then(|| selector.graph.define(inst)).flatten();
        let mut defs = inst.defs(target);
        let var = defs.next().filter(|_| defs.next().is_none())?;
        let term = defined.unwrap_or_else(|| selector.graph.read(var));
        arms[way] += keep.cost;
        // A number that goes straight to the join takes a copy even if it is hoisted.
        keep.cost *= selector.graph[term].constant.map_or(1.0, |_| cheap);
        selector.cover.set(term, [keep]);
        kept.push((term, inst.clone()));
    }
    let (condition, mut copies) = (selector.graph.condition(holds), [0.0; 2]);
    let mut roots = Vec::new();
    for pair in &pairs {
        let mut root = None;
        if is_choice(&pair) {
            let [yes, no] = pair.map(|var| selector.graph.read(var));
            let term = selector.graph.choose(condition, yes, no);
            selector.provide(term, &|_| true)?;
            if !pair.iter().any(|&var| is_in_arm(var)) {
                copies[usize::from(diamond.arms[1].is_some())] += selector.prices.simple;
            }
            root = Some(term);
        }
        let whole = pair.iter().copied().find(|&var| var != Var::UNDEFINED);
        roots.push(root.or_else(|| Some(selector.graph.read(whole?))));
    }
    roots
        .iter()
        .flatten()
        .for_each(|&root| selector.cover.need(root));
    let groups = selector.cover.solve(true);
    let after: f64 = groups.iter().map(|group| group.after).sum();
    let gain = cost_of_branching(&selector, function, diamond, arms, copies)? - after;
    (gain >= MARGIN).then_some(())?;

    let mut chosen = Vec::from_iter(groups.into_iter().flat_map(|group| group.chosen));
    chosen.sort_by_key(|each| selector.cover.rank(each.0));
    let is_tile = |&(term, option): &(Term, u32)| {
        matches!(
            selector.cover.choices(term)[option as usize].way,
            Way::Tile(_)
        )
    };
    let are_tiles = Vec::from_iter(chosen.iter().map(is_tile));
    let saving = gain / are_tiles.iter().filter(|&&is_tile| is_tile).count().max(1) as f64;
    let mut out = Emitter::new(target, function, branch.origin);
    for (&(term, option), is_tile) in chosen.iter().zip(are_tiles) {
        let old = kept.iter().find(|each| each.0 == term).map(|each| &each.1);
        selector.build(&mut out, term, option, old);
        if let Some(inst) = out.insts.last_mut().filter(|_| is_tile) {
            credit(inst, saving);
        }
    }
    let insts = out.insts;
    let head = &mut function[diamond.head];
    head.insts.pop();
    head.insts.extend(insts);
    head.next = Some(diamond.join);
    for (phi, root) in function[diamond.join].phis.iter_mut().zip(roots) {
        phi.inputs.retain(|input| !ends.contains(&input.0));
        let value = root.map_or(Var::UNDEFINED, |root| selector.register(root));
        phi.inputs.push((diamond.head, value));
    }
    cx.note("branches replaced by data flow", branch.origin);
    Some(())
}
