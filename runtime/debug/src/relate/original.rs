//! The old function as one graph of instructions, with a copy of each callee that is now inlined.

use super::execute::Access;
use crate::Version;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tdopt_asm::Source;
use tdopt_asm::machine::{Flow, Target};
use tdopt_ir::analysis::summary::Analyzed;
use tdopt_ir::{Block, FunctionId, Inst, TransferKind};

/// Callees are no longer copied in beyond this many steps.
const MOST_STEPS: usize = 1 << 18;

pub type StepId = usize;

/// The function itself, or one call that was inlined.
pub struct Context {
    pub function: FunctionId,
    pub call: Option<StepId>,
    /// The stack pointer at its entry, from that at the entry of the whole.
    pub depth: i32,
    /// The same once its frame is set up, if that is understood.
    pub bottom: Option<i32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Both versions run it at the same moment: a call, a barrier, or an access to a system register.
    Meeting,
    Exit,
    /// A call of this context, which the new code does not make.
    Enters(u32),
}

pub struct Step<'a> {
    /// `None` for an empty block, and for a barrier with no code.
    pub inst: Option<&'a Inst>,
    pub block: &'a Block,
    /// The first step of its block.
    pub leader: StepId,
    pub kind: Kind,
    pub context: u32,
    pub access: Access,
    /// Where control may go next. Of a branch, first where it goes if it is taken.
    pub ways: SmallVec<[StepId; 2]>,
    /// The stack pointer before it, if the frame is understood.
    pub depth: Option<i32>,
    pub innermost_loop: Option<usize>,
    /// It is the first of that loop.
    pub is_header: bool,
    /// The new code has such an instruction from the same statement.
    pub is_kept: bool,
}

impl Step<'_> {
    pub fn origin(&self) -> Option<u32> {
        self.inst?.origin
    }
}

pub struct Original<'a> {
    pub steps: Vec<Step<'a>>,
    pub contexts: Vec<Context>,
    /// The loop around each loop.
    outer_loops: Vec<Option<usize>>,
    by_origin: FxHashMap<u32, SmallVec<[StepId; 1]>>,
}

/// What sort of work an instruction does, as far as passes leave that alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    Computes,
    Loads,
    Stores,
    Branches,
    Meets,
    Returns,
}

impl Work {
    pub fn of(target: &Target, block: &Block, inst: &Inst) -> Work {
        let info = target.info(inst.opcode);
        match inst.transfer_kind() {
            _ if info.flow == Flow::Branch || info.flow == Flow::Jump && block.table.is_some() => {
                Work::Branches
            }
            Some(TransferKind::Return) => Work::Returns,
            Some(_) => Work::Meets,
            None if info.record.has_side_effects => Work::Meets,
            None if info.stores => Work::Stores,
            None if info.loads => Work::Loads,
            None => Work::Computes,
        }
    }
}

/// Whether an instruction is a barrier with no code, such as a directive.
pub fn is_silent(source: &Source, inst: &Inst) -> bool {
    let statement = inst.origin.map(|index| &source.statements[index as usize]);
    statement.is_some_and(|statement| !statement.kind.takes_room())
}

/// Where a copy goes in the graph.
#[derive(Clone, Copy, Default)]
struct Site {
    call: Option<StepId>,
    /// `None` if the whole function returns when the copy does.
    back: Option<StepId>,
    depth: i32,
    outer_loop: Option<usize>,
}

impl<'a> Original<'a> {
    /// `kept` has the origin and the work of each new instruction.
    pub fn new(
        target: &Target,
        old: &'a Version,
        root: &'a Analyzed,
        kept: &FxHashSet<(u32, Work)>,
    ) -> Original<'a> {
        let mut graph = Original {
            steps: Vec::new(),
            contexts: Vec::new(),
            outer_loops: Vec::new(),
            by_origin: FxHashMap::default(),
        };
        let mut sites = vec![Site::default()];
        graph.copy((target, old.source), root, sites[0], kept);
        let mut id = 0;
        while let Some(step) = graph.steps.get(id) {
            let callee = step.inst.and_then(Inst::callee);
            let is_open = |callee: &FunctionId| {
                let mut open = graph.callers(id).map(|each| graph.steps[each].context);
                open.any(|context| graph.contexts[context as usize].function == *callee)
            };
            let is_inlined =
                step.kind == Kind::Meeting && !step.is_kept && graph.steps.len() < MOST_STEPS;
            let body = callee.filter(|callee| is_inlined && !is_open(callee));
            if let Some((body, depth)) = body
                .and_then(|id| old.functions[id.index()].as_ref())
                .zip(step.depth)
            {
                let site = Site {
                    call: Some(id),
                    back: step.ways.first().copied(),
                    depth,
                    outer_loop: step.innermost_loop,
                };
                graph.steps[id].kind = Kind::Enters(sites.len() as u32);
                graph.steps[id].ways = [graph.steps.len()].into_iter().collect();
                graph.copy((target, old.source), body, site, kept);
                sites.push(site);
            }
            id += 1;
        }
        for (id, step) in graph.steps.iter().enumerate() {
            if let Some(origin) = step.origin().filter(|_| graph.starts_statement(id)) {
                graph.by_origin.entry(origin).or_default().push(id);
            }
        }
        graph
    }

    fn copy(
        &mut self,
        (target, source): (&Target, &Source),
        body: &'a Analyzed,
        site: Site,
        kept: &FxHashSet<(u32, Work)>,
    ) {
        let (function, frame) = (&body.function, body.frame.as_ref());
        let context = self.contexts.len() as u32;
        self.contexts.push(Context {
            function: function.id,
            call: site.call,
            depth: site.depth,
            bottom: frame.map(|frame| site.depth + frame.bottom),
        });
        let cfg = function.cfg();
        let (loops, first_loop) = (cfg.loops(), self.outer_loops.len());
        let numbers: FxHashMap<_, usize> = loops.ids().zip(first_loop..).collect();
        let number = |id: Option<_>| id.map(|id| numbers[&id]).or(site.outer_loop);
        (self.outer_loops).extend(loops.iter().map(|(_, each)| number(each.parent)));
        let (mut leaders, mut next) = (function.per_block(0), self.steps.len());
        for (id, block) in function.laid_out() {
            leaders[id] = next;
            next += block.insts.len().max(1);
        }
        for (id, block) in function.laid_out() {
            let state = frame.and_then(|frame| frame.states[id].as_ref());
            let depth = state.and_then(|state| state.address(target.stack_pointer()));
            let mut depth = depth.map(|depth| depth + site.depth);
            for place in 0..block.insts.len().max(1) {
                let inst = block
                    .insts
                    .get(place)
                    .filter(|inst| !is_silent(source, inst));
                let work = inst.map_or(Work::Computes, |inst| Work::of(target, block, inst));
                let leaves = work == Work::Returns
                    || inst.and_then(Inst::transfer_kind) == Some(TransferKind::TailCall);
                let mut ways: SmallVec<[StepId; 2]> = match place + 1 < block.insts.len() {
                    true => [self.steps.len() + 1].into_iter().collect(),
                    false => block.successors().map(|to| leaders[to]).collect(),
                };
                ways.extend(site.back.filter(|_| leaves && ways.is_empty()));
                let mut access = inst.map(Access::of).unwrap_or_default();
                // Classes mean nothing in another function.
                if context != 0 {
                    access.class = Default::default();
                }
                self.steps.push(Step {
                    inst,
                    block,
                    leader: leaders[id],
                    kind: match work {
                        Work::Meets => Kind::Meeting,
                        Work::Returns if ways.is_empty() => Kind::Exit,
                        _ => Kind::Plain,
                    },
                    context,
                    access,
                    ways,
                    depth,
                    innermost_loop: number(loops.of(id)),
                    is_header: place == 0 && loops.headed_by(id).is_some(),
                    is_kept: access
                        .origin
                        .is_some_and(|origin| kept.contains(&(origin, work))),
                });
                depth = depth.map(|depth| depth + inst.map_or(0, |inst| inst.stack_change));
            }
        }
    }

    pub fn starts_statement(&self, id: StepId) -> bool {
        let step = &self.steps[id];
        step.inst.is_some() && (step.leader == id || self.steps[id - 1].origin() != step.origin())
    }

    /// A step, then the inlined calls that lead to it.
    pub fn callers(&self, id: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(id), |&id| {
            self.contexts[self.steps[id].context as usize].call
        })
    }

    /// The first step of each copy of a statement.
    pub fn copies_of(&self, origin: u32) -> &[StepId] {
        self.by_origin.get(&origin).map_or(&[], |steps| steps)
    }

    pub fn loops_around(&self, id: StepId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.steps[id].innermost_loop, |&each| {
            self.outer_loops[each]
        })
    }

    /// Whether one step lies in every loop that another does.
    pub fn is_in_loop_of(&self, id: StepId, other: StepId) -> bool {
        let innermost = self.steps[other].innermost_loop;
        innermost.is_none_or(|wanted| self.loops_around(id).any(|each| each == wanted))
    }

    /// The steps of the innermost loop around one.
    pub fn loop_of(&self, id: StepId) -> Vec<StepId> {
        let is_inside =
            |_, to| self.steps[id].innermost_loop.is_some() && self.is_in_loop_of(to, id);
        let paths = self.paths((id, &self.steps[id].ways), &|other| other == id, &is_inside);
        [paths.between, paths.ends].concat()
    }

    pub fn may_leave_loop(&self, id: StepId) -> bool {
        self.steps[id]
            .ways
            .iter()
            .any(|&to| !self.is_in_loop_of(to, id))
    }

    /// The steps on the paths from `starts` to the first step of each that `is_end`, without those
    /// ends, and the ends. A path takes only edges and steps that `is_open` allows.
    pub fn paths(
        &self,
        (from, starts): (StepId, &[StepId]),
        is_end: &dyn Fn(StepId) -> bool,
        is_open: &dyn Fn(StepId, StepId) -> bool,
    ) -> Paths {
        let mut paths = Paths::default();
        let mut sources: FxHashMap<StepId, SmallVec<[StepId; 2]>> = FxHashMap::default();
        let mut edges = std::collections::VecDeque::from_iter(starts.iter().map(|&to| (from, to)));
        while let Some((source, to)) = edges.pop_front() {
            paths.effort += 1;
            if !is_open(source, to) {
                continue;
            }
            let known = sources.entry(to).or_default();
            known.push(source);
            match (known.len(), is_end(to)) {
                (1, true) => paths.ends.push(to),
                (1, false) => edges.extend(self.steps[to].ways.iter().map(|&next| (to, next))),
                _ => {}
            }
        }
        // A path that is followed back by the first way that led to each step is a shortest one.
        let mut back = paths.ends.first().copied();
        while let Some(step) = back.filter(|&step| step != from || paths.shortest.is_empty()) {
            paths.shortest.push(step);
            back = Some(sources[&step][0]).filter(|_| !starts.contains(&step));
        }
        paths.shortest.reverse();
        let mut work = Vec::from_iter(
            paths
                .ends
                .iter()
                .flat_map(|end| sources.remove(end))
                .flatten(),
        );
        while let Some(step) = work.pop() {
            if let Some(earlier) = sources.remove(&step) {
                paths.between.push(step);
                work.extend(earlier);
            }
        }
        paths
    }
}

#[derive(Default)]
pub struct Paths {
    pub between: Vec<StepId>,
    pub ends: Vec<StepId>,
    /// One path, with its end.
    pub shortest: Vec<StepId>,
    pub effort: usize,
}
