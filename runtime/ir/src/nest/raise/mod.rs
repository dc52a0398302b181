//! Raises loops in SSA form to a nest.
//!
//! Each loop is walked twice. The first walk takes the header's phis for unknowns, and finds those that
//! step by an invariant. The second has their closed forms, and makes the statements.

mod values;

use super::count::count;
use super::dependence::sites;
use super::{Access, Carried, Choice, Condition, Loop, Nest, Polynomial, Scope, Statement, Step};
use crate::alias::Location;
use crate::analysis::branch::{Branch, Relation};
use crate::analysis::induction::Survey;
use crate::analysis::loops::LoopId;
use crate::ssa::{SsaFunction, VarLiveness};
use crate::{BlockId, Flags, Inst, Var, tuning};
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::Target;

const DEEPEST_NEST: usize = 6;
const MOST_INSTRUCTIONS: usize = 200;
/// How many blocks may lie between two loops of one nest.
const LONGEST_GAP: usize = 3;

/// Why some code is no nest.
type Refusal = &'static str;
const UNCOUNTED: Refusal = "its count is not known when it starts";
const TANGLED: Refusal = "its branches do not nest";

/// A function whose loops have preheaders.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub survey: &'a Survey<'a>,
    pub function: &'a SsaFunction,
    pub live: &'a VarLiveness,
    /// The blocks of earlier nests, which keep only their results.
    pub taken: &'a FxHashSet<BlockId>,
}

#[derive(Clone, Copy, Debug)]
pub enum Region {
    /// So many loops that follow each other, from this one on.
    Loops(LoopId, usize),
    /// A block that has no phi and no branch, and is entered from this other one alone.
    Straight([BlockId; 2]),
}

pub struct Raised {
    pub nest: Nest,
    /// The edges by which control comes and goes. The first starts in a block that goes nowhere else.
    pub entry: [BlockId; 2],
    pub exit: [BlockId; 2],
    pub blocks: Vec<BlockId>,
    /// Registers of the function that hold polynomials when it starts.
    pub known: FxHashMap<Polynomial, Var>,
}

#[derive(Clone, PartialEq)]
enum Value {
    Sum(Polynomial),
    Held(Var),
}

/// An edge. It has no start if a choice has already given the phis at its end their values.
type Edge = (Option<BlockId>, BlockId);

struct Raiser<'a> {
    source: Source<'a>,
    target: &'a Target,
    scope: Scope,
    values: FxHashMap<Var, Value>,
    known: FxHashMap<Polynomial, Var>,
    /// The nest's names for the function's registers, which are the same in each walk.
    names: FxHashMap<Var, Var>,
    state: State,
    /// Whether loads from an invariant address move before the nest, so that counts and bases may come from memory.
    hoists: bool,
    /// How many first walks, choices and loops are under way.
    guesses: u32,
    choices: u32,
    loops: Vec<LoopId>,
    /// That of the list which is being made.
    weight: f32,
}

/// What a first walk must take back, beside the setup.
#[derive(Clone, Default)]
struct State {
    blocks: Vec<BlockId>,
    hoisted: Vec<Access>,
    has_stored: bool,
    /// Those loads that follow a store, and so may give other values than the input's until all is tested.
    doubtful: Vec<Var>,
    /// A test has read one of them, so a later load may be one that the input does not make.
    is_astray: bool,
}

impl Source<'_> {
    pub fn raise(self, region: Region) -> Result<Raised, Refusal> {
        let plain = Raiser::new(self, false).run(region);
        let is_affine = |raised: &Raised| {
            let all = sites(self.survey.target, &raised.nest.body);
            all.iter().all(|site| site.access.is_some())
        };
        match &plain {
            Ok(raised) if is_affine(raised) || matches!(region, Region::Straight(_)) => plain,
            Ok(_) | Err(UNCOUNTED) => Raiser::new(self, true).run(region).or(plain),
            Err(_) => plain,
        }
    }
}

impl<'a> Raiser<'a> {
    fn new(source: Source<'a>, hoists: bool) -> Raiser<'a> {
        let target = source.survey.target;
        Raiser {
            source,
            target,
            scope: Scope::new(target, source.function.var_count() as u32),
            values: FxHashMap::default(),
            known: FxHashMap::default(),
            names: FxHashMap::default(),
            state: State::default(),
            hoists,
            guesses: 0,
            choices: 0,
            loops: Vec::new(),
            weight: 1.0,
        }
    }

    fn run(mut self, region: Region) -> Result<Raised, Refusal> {
        let Source {
            survey, function, ..
        } = self.source;
        let mut body = Vec::new();
        let (entry, exit) = match region {
            Region::Straight(entry) => (entry, self.block(entry[1], &mut body)?),
            Region::Loops(first, length) => {
                let entry = [
                    survey.preheader(function, first).ok_or(TANGLED)?,
                    survey.header(first),
                ];
                self.weight = function[entry[0]].weight;
                let mut edge = self.step((Some(entry[0]), entry[1]), &mut body)?;
                for _ in 1..length {
                    edge = self.next_loop(first, edge, &mut body)?;
                }
                (entry, edge)
            }
        };
        let exit = [exit.0.ok_or(TANGLED)?, exit.1];
        let mut live = [entry[1], exit[1]]
            .into_iter()
            .flat_map(|id| survey.liveness.entering(id).iter());
        if live.any(|reg| self.target.isa[reg].is_temporary) {
            return Err("flags are live across it");
        }
        let mut results = Vec::new();
        for var in self.live_on(exit, &self.state.blocks) {
            results.push((var, self.operand(var, &mut body)));
        }
        self.scope
            .survey(self.target, &mut body, &mut self.state.hoisted);
        self.guard_hoisted(&body).ok_or(UNCOUNTED)?;
        let nest = Nest {
            scope: self.scope,
            body,
            results,
        };
        Ok(Raised {
            nest: nest.tidied(self.target).ok_or(TANGLED)?,
            entry,
            exit,
            blocks: self.state.blocks,
            known: self.known,
        })
    }

    /// Requires that no store of the nest reach what was loaded before it.
    fn guard_hoisted(&mut self, body: &[Statement]) -> Option<()> {
        let place = |inst: &Inst| Location::of(self.target, inst, None);
        for store in sites(self.target, body).iter().filter(|site| site.is_store) {
            for load in &self.state.hoisted {
                if place(store.inst).may_overlap(&place(&load.like)) {
                    let tests = self
                        .scope
                        .streams_apart([store.access?.stream, load.stream])?;
                    self.scope.require_all(tests)?;
                }
            }
        }
        Some(())
    }

    /// The registers that some blocks define, and that are live on an edge.
    fn live_on(&self, [from, to]: [BlockId; 2], blocks: &[BlockId]) -> Vec<Var> {
        let passed = self.source.function[to]
            .phis
            .iter()
            .map(|phi| phi.input(from));
        let mut live = Vec::from_iter(passed.chain(self.source.live.entering(to).iter().copied()));
        let home = |var: Var| self.source.survey.index.block(var);
        live.retain(|&var| {
            var != Var::UNDEFINED && home(var).is_some_and(|id| blocks.contains(&id))
        });
        live.sort_unstable();
        live.dedup();
        live
    }

    /// Goes on through the loop that follows at the level of `first`.
    fn next_loop(
        &mut self,
        first: LoopId,
        mut edge: Edge,
        out: &mut Vec<Statement>,
    ) -> Result<Edge, Refusal> {
        let loops = self.source.survey.loops();
        for _ in 0..=LONGEST_GAP {
            let own = loops.headed_by(edge.1);
            let around = own.map_or(loops.of(edge.1), |own| loops[own].parent);
            let is_free = around == loops[first].parent && !self.source.taken.contains(&edge.1);
            edge = is_free.then(|| self.step(edge, out)).ok_or(TANGLED)??;
            if own.is_some() {
                return Ok(edge);
            }
        }
        Err(TANGLED)
    }

    /// Takes in the block or the loop that an edge leads to.
    fn step(&mut self, (from, at): Edge, out: &mut Vec<Statement>) -> Result<Edge, Refusal> {
        if let Some(own) = self.source.survey.loops().headed_by(at) {
            return self.raise_loop(own, from.ok_or(TANGLED)?, out);
        }
        if let Some(from) = from {
            for phi in &self.source.function[at].phis {
                let value = self.value(phi.input(from));
                self.values.insert(phi.def, value);
            }
        }
        self.block(at, out)
    }

    fn follow(
        &mut self,
        mut edge: Edge,
        end: BlockId,
        out: &mut Vec<Statement>,
    ) -> Result<Edge, Refusal> {
        while edge.1 != end {
            edge = self.step(edge, out)?;
        }
        Ok(edge)
    }

    fn block(&mut self, id: BlockId, out: &mut Vec<Statement>) -> Result<Edge, Refusal> {
        let (
            Source {
                survey, function, ..
            },
            target,
        ) = (self.source, self.target);
        let block = &function[id];
        if block.insts.iter().any(|inst| inst.transfer.is_some()) {
            return Err("it has a call or inline assembly");
        } else if !block.is_plain() {
            return Err("it has code that cannot be copied");
        } else if self.state.blocks.contains(&id) && !block.insts.is_empty() {
            return Err(TANGLED);
        }
        self.state.blocks.push(id);
        for inst in &block.insts[..block.body_length(target)] {
            self.inst(inst, out)?;
        }
        let around = self.loops.last().map(|&own| &survey.loops()[own]);
        if let Some(own) = around.filter(|own| own.latches[0] == id) {
            return Ok((Some(id), own.header));
        } else if block.terminator(target).is_none() {
            return Ok((Some(id), block.next.ok_or(TANGLED)?));
        }
        let branch = Branch::of(target, block).ok_or(TANGLED)?;
        let join = around.and_then(|_| self.join(id));
        match [branch.taken, branch.next].map(|way| self.leads_to_loop(way, join)) {
            [false, false] => self.choice(id, join.ok_or(TANGLED)?, out),
            [true, true] => Err(TANGLED),
            [is_taken, _] => {
                let (relation, sides) = self.comparison(id, branch.way(is_taken)).ok_or(TANGLED)?;
                self.assume(relation, sides)
                    .ok_or("a branch decides whether an inner loop runs")?;
                Ok((Some(id), branch.way(is_taken)))
            }
        }
    }

    fn assume(&mut self, relation: Relation, sides: [Value; 2]) -> Option<()> {
        match sides {
            [Value::Sum(left), Value::Sum(right)]
                if self.choices == 0
                    && [&left, &right]
                        .iter()
                        .all(|side| self.scope.is_invariant(side)) =>
            {
                self.state.is_astray |= !self.state.doubtful.is_empty();
                self.scope
                    .require(Condition::Holds(relation, [left, right]))
            }
            _ => (self.guesses > 0).then_some(()),
        }
    }

    /// The first block that all ways from a branch pass, within its loop.
    fn join(&self, id: BlockId) -> Option<BlockId> {
        let (cfg, function) = (&self.source.survey.cfg, self.source.function);
        let (mut open, mut at) = (Vec::new(), id);
        loop {
            open.extend(
                function[at]
                    .successors()
                    .filter(|&to| !cfg.is_retreating(at, to)),
            );
            open.sort_unstable_by_key(|&each| std::cmp::Reverse(cfg.rank(each)));
            open.dedup();
            at = open.pop()?;
            if open.is_empty() {
                return Some(at);
            }
        }
    }

    /// Whether a loop starts before `end`. With no end, it must start at once.
    fn leads_to_loop(&self, way: BlockId, end: Option<BlockId>) -> bool {
        let (cfg, function) = (&self.source.survey.cfg, self.source.function);
        if end.is_none() {
            let next = function[way]
                .next
                .filter(|_| function[way].destination().is_none());
            return next.is_some_and(|next| cfg.is_header(next) && !cfg.is_retreating(way, next));
        }
        let (mut seen, mut place) = (vec![way], 0);
        while let Some(&at) = seen.get(place) {
            place += 1;
            if Some(at) != end && cfg.is_header(at) {
                return true;
            }
            for to in function[at].successors().filter(|_| Some(at) != end) {
                seen.extend((!seen.contains(&to)).then_some(to));
            }
        }
        false
    }

    /// How two whole registers or numbers stand when a block's branch goes to `to`.
    fn comparison(&mut self, id: BlockId, to: BlockId) -> Option<(Relation, [Value; 2])> {
        let branch = Branch::of(self.target, &self.source.function[id])?;
        let test = branch.comparison(self.target, to)?;
        (test.left.width == self.scope.width && !branch.inst.flags.has(Flags::CHECK))
            .then_some(())?;
        let [left, right] =
            [test.left, test.right].map(|side| match self.read(test.inst, &side, 0) {
                Some(sum) => Some(Value::Sum(sum)),
                None => Some(self.value(test.register(&side)?)),
            });
        Some((test.relation, [left?, right?]))
    }

    fn choice(
        &mut self,
        id: BlockId,
        join: BlockId,
        out: &mut Vec<Statement>,
    ) -> Result<Edge, Refusal> {
        let function = self.source.function;
        let ways = [
            function[id].destination().ok_or(TANGLED)?,
            function[id].next.ok_or(TANGLED)?,
        ];
        let (relation, sides) = self
            .comparison(id, ways[0])
            .ok_or("a branch is no plain comparison")?;
        let sides = sides.map(|side| self.hold(side, out));
        let (mut arms, mut values) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        self.choices += 1;
        for way in 0..2 {
            let (from, _) = self.follow((Some(id), ways[way]), join, &mut arms[way])?;
            let inputs = function[join]
                .phis
                .iter()
                .map(|phi| from.map_or(phi.def, |from| phi.input(from)));
            values[way] = inputs.map(|var| self.value(var)).collect();
        }
        self.choices -= 1;
        let ([first, second], mut joins) = (values, Vec::new());
        for (phi, (own, its)) in function[join]
            .phis
            .iter()
            .zip(first.into_iter().zip(second))
        {
            let value = if own == its {
                own
            } else {
                let def = self.scope.fresh();
                joins.push((
                    def,
                    [self.hold(own, &mut arms[0]), self.hold(its, &mut arms[1])],
                ));
                Value::Held(def)
            };
            self.values.insert(phi.def, value);
        }
        let (odds, origin) = (function[id].taken, function[id].last_origin());
        out.push(Statement::Choice(Choice {
            relation,
            sides,
            odds,
            arms,
            joins,
            origin,
        }));
        Ok((None, join))
    }

    fn raise_loop(
        &mut self,
        id: LoopId,
        from: BlockId,
        out: &mut Vec<Statement>,
    ) -> Result<Edge, Refusal> {
        let Source {
            survey, function, ..
        } = self.source;
        let (own, exits) = (
            &survey.loops()[id],
            Vec::from_iter(survey.loops().exits(function, id)),
        );
        let (header, (latch, exit)) = match (&own.latches[..], &exits[..]) {
            (&[latch], &[exit]) if exit.0 == latch && survey.is_reducible(id) => (own.header, exit),
            _ => return Err("it has more than one way out or back"),
        };
        if self.loops.len() == DEEPEST_NEST
            || function.insts_in(&own.blocks).count() > MOST_INSTRUCTIONS
        {
            return Err("it is too large");
        }
        let (phis, index) = (&function[header].phis, self.scope.fresh_index());
        let starts = Vec::from_iter(phis.iter().map(|phi| self.value(phi.input(from))));
        let outer = std::mem::replace(&mut self.weight, function[header].weight);
        self.loops.push(id);
        let forms = self.closed_forms(id, index, &starts)?;
        let mut carried = Vec::new();
        for ((phi, start), form) in phis.iter().zip(starts).zip(&forms) {
            let value = form.clone().map(Value::Sum).unwrap_or_else(|| {
                let (current, start) = (self.name(phi.def), self.hold(start, out));
                carried.push(Carried {
                    start,
                    current,
                    next: phi.input(latch),
                    last: self.scope.fresh(),
                });
                Value::Held(current)
            });
            self.values.insert(phi.def, value);
        }
        if !phis
            .iter()
            .all(|phi| function.is_integer(self.target, phi.def))
        {
            return Err("it computes with other values than integers");
        }
        let mut body = self.body(header)?;
        for (phi, form) in phis.iter().zip(&forms) {
            let next = form
                .as_ref()
                .map(|form| Value::Sum(form.at(index, &Polynomial::from(index).offset(1))));
            if next.is_some_and(|next| next != self.value(phi.input(latch))) && self.guesses == 0 {
                return Err(UNCOUNTED);
            }
        }
        carried
            .iter_mut()
            .for_each(|each| each.next = self.operand(each.next, &mut body));
        let count = self.count(latch, header, index);
        let count = count.filter(|count| self.guesses > 0 || self.scope.is_invariant(count));
        if count.is_none() && self.guesses == 0 {
            return Err(UNCOUNTED);
        }
        for var in self.live_on([latch, exit], &own.blocks) {
            let value = match (self.value(var), &count) {
                (Value::Sum(sum), Some(count)) => Value::Sum(sum.at(index, &count.offset(-1))),
                (value, _) => {
                    let next = self.hold(value, &mut body);
                    let known = carried.iter().find(|each| each.next == next).copied();
                    let each = known.unwrap_or_else(|| {
                        let start = self.hold(Value::Sum(0.into()), out);
                        Carried {
                            start,
                            current: self.scope.fresh(),
                            next,
                            last: self.scope.fresh(),
                        }
                    });
                    carried.extend(known.is_none().then_some(each));
                    Value::Held(each.last)
                }
            };
            self.values.insert(var, value);
        }
        self.loops.pop();
        let usual = std::mem::replace(&mut self.weight, outer) / outer.max(f32::EPSILON);
        let count = count.unwrap_or_default();
        let calls = |parent: LoopId| function.insts_in(survey.blocks(parent)).any(Inst::is_call);
        let is_lone = own.parent.is_none_or(calls);
        let other = match (count.as_number(), self.loops.len()) {
            (Some(number), _) => number as f32,
            _ if function.is_measured => usual,
            (_, 0) if own.is_innermost && is_lone => tuning::LONG_ARRAY,
            (_, 0..=2) if own.is_innermost => tuning::SHORT_ROW.min(usual),
            (_, 3..) => tuning::SHORT_WINDOW.min(usual),
            _ => usual,
        };
        let (trips, origin) = ([usual, other], function[latch].last_origin());
        out.push(Statement::Loop(Loop {
            index,
            count,
            carried,
            body,
            trips,
            origin,
        }));
        Ok((Some(latch), exit))
    }

    fn body(&mut self, header: BlockId) -> Result<Vec<Statement>, Refusal> {
        let mut body = Vec::new();
        let edge = self.block(header, &mut body)?;
        self.follow(edge, header, &mut body)?;
        Ok(body)
    }

    fn count(&mut self, latch: BlockId, header: BlockId, index: Var) -> Option<Polynomial> {
        let (relation, [Value::Sum(left), Value::Sum(right)]) = self.comparison(latch, header)?
        else {
            return None;
        };
        self.state.is_astray |= !self.state.doubtful.is_empty();
        match left.has(index) {
            true => count(&mut self.scope, index, relation, [&left, &right]),
            false => count(&mut self.scope, index, relation.mirrored(), [&right, &left]),
        }
    }

    /// For each phi of a loop's header, its value in any iteration, if that is linear.
    fn closed_forms(
        &mut self,
        id: LoopId,
        index: Var,
        starts: &[Value],
    ) -> Result<Vec<Option<Polynomial>>, Refusal> {
        let own = &self.source.survey.loops()[id];
        let phis = &self.source.function[own.header].phis;
        let unknowns = Vec::from_iter(phis.iter().map(|_| self.scope.fresh_index()));
        for (phi, &unknown) in phis.iter().zip(&unknowns) {
            self.values.insert(phi.def, Value::Sum(unknown.into()));
        }
        let before = (self.state.clone(), self.scope.setup.clone());
        self.guesses += 1;
        self.body(own.header)?;
        self.guesses -= 1;
        // The second walk must find the same names for the quotients.
        let setup = std::mem::replace(&mut self.scope.setup, before.1);
        let is_old = |step: &&Step| {
            matches!(step, Step::Quotient(var, value, _)
            if value.vars().all(|each| self.scope.is_outside(each)) && !self.scope.defined(self.target).any(|each| each == *var))
        };
        let quotients = Vec::from_iter(setup.iter().filter(is_old).cloned());
        self.scope.setup.extend(quotients);
        self.state = before.0;
        let nexts = Vec::from_iter(phis.iter().map(|phi| self.value(phi.input(own.latches[0]))));
        let mut forms: Vec<Option<Polynomial>> = vec![None; phis.len()];
        // A phi that only trails another is found in the second round.
        for place in (0..phis.len()).chain(0..phis.len()) {
            let (Value::Sum(start), Value::Sum(next), None) =
                (&starts[place], &nexts[place], &forms[place])
            else {
                continue;
            };
            let closed = forms
                .iter()
                .zip(&unknowns)
                .filter_map(|(form, &var)| Some((var, form.as_ref()?)));
            let next = closed.fold(next.clone(), |sum, (var, form)| sum.at(var, form));
            let step = next.minus(&unknowns[place].into());
            let trailing = next.at(index, &Polynomial::from(index).offset(-1));
            let is_closed = |sum: &Polynomial| !sum.vars().any(|var| unknowns.contains(&var));
            let form = match is_closed(&step) && !step.has(index) {
                true => Some(start.plus(1, &step.times(&index.into()))),
                false => Some(trailing)
                    .filter(|form| is_closed(form) && form.at(index, &0.into()) == *start),
            };
            forms[place] = form.filter(|form| self.is_tame(form));
        }
        Ok(forms)
    }
}
