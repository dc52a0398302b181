//! Replaces a branch around a few instructions by code that computes both ways and picks a result.
//!
//! Invariant: the block where the two ways meet gets the same values.
//! Legal when: both ways only compute registers, in a time that does not depend on data. So no
//! access, trap or change of flags runs on a path where it did not.
//! Ends because: each round but the last removes a branch, and rounds are counted.

use super::conditional::Condition;
use super::cover::Way;
use super::graph::{Form, Forms, Term, is_transparent};
use super::price::credit;
use super::selector::{Selector, Site};
use crate::passes::{Context, repeat};
use tdopt_asm::machine::{MAX_FLAGS, Target, truth_table};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{self, Index, SsaFunction};
use tdopt_ir::{BlockId, Flags, Function, Inst, Var, tuning};

const MOST_ROUNDS: usize = 4;
const LONGEST_ARM: usize = 4;
const MOST_RESULTS: usize = 3;
/// How many definitions are looked through, from each value that is compared or chosen.
const DEEPEST: u32 = 2;

/// A branch whose two ways meet at once. The way on which it is taken comes first.
struct Diamond {
    head: BlockId,
    /// `None` for a way that goes straight to `join`.
    arms: [Option<BlockId>; 2],
    join: BlockId,
}

pub(in crate::passes) fn run(cx: &mut Context, function: &mut SsaFunction) -> bool {
    repeat(MOST_ROUNDS, || {
        let cfg = function.cfg();
        let find = |&head: &BlockId| Diamond::at(cx.target, function, &cfg, head);
        let diamonds = Vec::from_iter(cfg.order.iter().filter_map(find));
        if diamonds.is_empty() {
            return false;
        }
        // A change leaves every definition where the index has it, or a copy of it in a dead block.
        let (index, loops) = (Index::new(cx.target, function), cfg.loops());
        let mut has_changed = false;
        for diamond in diamonds {
            let can_hoist = loops.of(diamond.head).is_some() && !cx.is_for_size();
            let constant_share = if can_hoist {
                tuning::LOOP_CONSTANT
            } else {
                1.0
            };
            if let Some(plan) = Plan::new(cx, function, &index, &diamond, constant_share) {
                plan.apply(cx, function, &diamond);
                has_changed = true;
            }
        }
        if has_changed {
            ssa::tidy(cx.target, function);
        }
        has_changed
    })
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

pub(super) fn is_harmless(target: &Target, inst: &Inst) -> bool {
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
    let condition = *tdopt_ir::analysis::branch::condition(target, branch.opcode)?;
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

/// What a diamond costs as it is, given the `work` on each way.
fn cost_of_branching(
    selector: &Selector,
    function: &Function,
    diamond: &Diamond,
    work: [f64; 2],
) -> Option<f64> {
    let (target, prices) = (selector.graph.target, selector.prices);
    let (head, jump) = (&function[diamond.head], target.isa.jump.opcode);
    let branch = head.branch(target)?.opcode;
    let has_both = diamond.arms.iter().all(Option::is_some);
    if prices.is_for_size {
        let rejoin = if has_both { prices.of(jump) } else { 0.0 };
        return Some(prices.of(branch) + work[0] + work[1] + rejoin);
    }
    let odds = [f64::from(head.taken), 1.0 - f64::from(head.taken)];
    let penalties = target.timing_of(branch).forward;
    let (taken, not_taken) = (f64::from(penalties.taken), f64::from(penalties.not_taken));
    let back = prices.of(jump) + f64::from(target.timing_of(jump).forward.taken);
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

/// The code that would take a diamond's place.
struct Plan<'t> {
    selector: Selector<'t>,
    /// The arms' instructions.
    kept: Vec<(Term, Inst)>,
    /// The value for each phi of the join, if either way brings one.
    roots: Vec<Option<Term>>,
    /// Each after its inputs.
    chosen: Vec<(Term, u32)>,
    gain: f64,
}

/// Whether a phi must choose between these.
fn is_choice(pair: &[Var; 2]) -> bool {
    pair[0] != pair[1] && !pair.contains(&Var::UNDEFINED)
}

impl<'t> Plan<'t> {
    /// `None` if the branch is the cheaper. Constants count at `constant_share` of their price.
    fn new(
        cx: &Context<'t>,
        function: &Function,
        index: &Index,
        diamond: &Diamond,
        constant_share: f64,
    ) -> Option<Plan<'t>> {
        let (target, phis) = (cx.target, function[diamond.join].phis.iter());
        let pairs = Vec::from_iter(phis.map(|phi| diamond.ends().map(|end| phi.input(end))));
        let choices = pairs.iter().copied().filter(is_choice);
        let are_integers = choices
            .clone()
            .flatten()
            .all(|var| function.is_integer(target, var));
        (are_integers && choices.clone().count() <= MOST_RESULTS).then_some(())?;

        let mut plan = Plan::empty(cx, function, diamond.head, constant_share);
        let branch = function[diamond.head].branch(target)?;
        let arms = diamond
            .arms
            .map(|arm| arm.map_or(&[][..], |arm| &function[arm].insts));
        let is_in_arm = |var: Var| {
            index
                .block(var)
                .is_some_and(|home| diamond.arms.contains(&Some(home)))
        };
        let readers = arms.into_iter().flatten().chain([branch]);
        let read = readers
            .flat_map(|inst| inst.uses(target))
            .chain(choices.flatten());
        for var in read.filter(|&var| !is_in_arm(var)) {
            learn(&mut plan.selector, function, index, var, DEEPEST);
        }
        let holds = condition(&mut plan.selector, function, branch)?;
        let mut work = [0.0; 2];
        for (cost, insts) in work.iter_mut().zip(arms) {
            for inst in insts {
                *cost += plan.speculate(function, inst, constant_share)?;
            }
        }
        let condition = plan.selector.graph.condition(holds);
        for pair in pairs {
            plan.add_root(condition, pair)?;
            if is_choice(&pair) && !pair.into_iter().any(is_in_arm) {
                // It takes a copy on one of the ways.
                work[usize::from(diamond.arms[1].is_some())] += plan.selector.prices.simple;
            }
        }
        let groups = plan.selector.cover.solve(true);
        let after: f64 = groups.iter().map(|group| group.after).sum();
        plan.gain = cost_of_branching(&plan.selector, function, diamond, work)? - after;
        plan.chosen
            .extend(groups.into_iter().flat_map(|group| group.chosen));
        plan.chosen
            .sort_by_key(|each| plan.selector.cover.rank(each.0));
        (plan.gain >= tuning::IF_CONVERSION_MARGIN).then_some(plan)
    }

    fn empty(
        cx: &Context<'t>,
        function: &Function,
        block: BlockId,
        constant_share: f64,
    ) -> Plan<'t> {
        let mut selector = Selector::new(cx, function.features);
        let site = |weight, pool| Site {
            block,
            place: 0,
            weight,
            pool,
        };
        let pool = selector.enter(site(constant_share, None));
        selector.enter(site(1.0, Some(pool)));
        Plan {
            selector,
            kept: Vec::new(),
            roots: Vec::new(),
            chosen: Vec::new(),
            gain: 0.0,
        }
    }

    /// Lets an arm's instruction run before the join if it is wanted. Returns what it costs now.
    fn speculate(&mut self, function: &Function, inst: &Inst, constant_share: f64) -> Option<f64> {
        let (target, mut keep) = (
            self.selector.graph.target,
            self.selector.keep(inst, &|_| true),
        );
        let graph = &mut self.selector.graph;
        let mut defs = inst.defs(target);
        let var = defs.next().filter(|_| defs.next().is_none())?;
        let defined = is_transparent(target, function, inst).then(|| graph.define(inst));
        let (term, cost) = (
            defined.flatten().unwrap_or_else(|| graph.read(var)),
            keep.cost,
        );
        // In the arm, a number that goes to the join takes a copy even if it is hoisted.
        keep.cost *= graph[term].constant.map_or(1.0, |_| constant_share);
        self.selector.cover.set(term, [keep]);
        self.kept.push((term, inst.clone()));
        Some(cost)
    }

    /// `None` if no instructions make the choice.
    fn add_root(&mut self, condition: Condition, pair: [Var; 2]) -> Option<()> {
        let defined = pair.into_iter().filter(|&var| var != Var::UNDEFINED);
        let graph = &mut self.selector.graph;
        let terms = Vec::from_iter(defined.map(|var| graph.read(var)));
        let root = terms
            .into_iter()
            .reduce(|yes, no| graph.choose(condition, yes, no));
        if let Some(root) = root {
            self.selector.provide(root, &|_| true)?;
            self.selector.cover.need(root);
        }
        self.roots.push(root);
        Some(())
    }

    fn apply(mut self, cx: &mut Context, function: &mut Function, diamond: &Diamond) {
        let origin = function[diamond.head]
            .insts
            .pop()
            .and_then(|branch| branch.origin);
        let is_tile = |&(term, option): &(Term, u32)| {
            let choices = self.selector.cover.choices(term);
            matches!(choices[option as usize].way, Way::Tile(_))
        };
        let are_tiles = Vec::from_iter(self.chosen.iter().map(is_tile));
        let tiles = are_tiles.iter().filter(|&&is_tile| is_tile).count();
        let mut out = Emitter::new(cx.target, function, origin);
        for (&(term, option), is_tile) in self.chosen.iter().zip(are_tiles) {
            let old = self.kept.iter().find(|each| each.0 == term);
            self.selector
                .build(&mut out, term, option, old.map(|each| &each.1));
            if let Some(inst) = out.insts.last_mut().filter(|_| is_tile) {
                credit(inst, self.gain / tiles as f64);
            }
        }
        let insts = out.insts;
        function[diamond.head].insts.extend(insts);
        function[diamond.head].next = Some(diamond.join);
        for (phi, root) in function[diamond.join].phis.iter_mut().zip(self.roots) {
            phi.inputs
                .retain(|input| !diamond.ends().contains(&input.0));
            let value = root.map_or(Var::UNDEFINED, |root| self.selector.register(root));
            phi.inputs.push((diamond.head, value));
        }
        cx.note("branches replaced by data flow", origin);
    }
}
