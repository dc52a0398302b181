//! The iteration of a one-block loop as operations, with the dependences within and between iterations.

use rustc_hash::FxHashMap;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_backend::schedule::modulo::Edge;
use tdopt_ir::analysis::branch::Branch;
use tdopt_ir::dependence::{Dependence, Graph};
use tdopt_ir::{BlockId, Flags, Function, Inst, Var, address, idiom};

const LONGEST_BODY: usize = 100;
/// How many iterations may be under way at once.
pub(super) const MOST_STAGES: i32 = 4;

/// A phi that steps by a number, and serves only addresses and the loop's test. It steps once in the
/// kernel, and each access gets the offset that its own iteration needs.
pub(super) struct Pointer {
    pub current: Var,
    pub step: i64,
}

pub(super) struct Operation {
    pub inst: Inst,
    /// It is the step of this pointer.
    pub steps: Option<usize>,
    /// Its address is this pointer plus a number.
    pub address: Option<(usize, i64)>,
    /// It serves only the branch.
    pub is_test: bool,
}

pub(super) struct Body {
    pub header: BlockId,
    /// The branch is last.
    pub operations: Vec<Operation>,
    /// Each phi's register, with what the preheader and the loop bring.
    pub phis: Vec<(Var, Var, Var)>,
    pub pointers: Vec<Pointer>,
    /// The values that are one of the pointers plus a number.
    pub offsets: Vec<(Var, usize, i64)>,
    /// The operation that defines each other value.
    sources: FxHashMap<Var, usize>,
}

impl Body {
    pub fn new(
        target: &Target,
        function: &Function,
        header: BlockId,
        preheader: BlockId,
    ) -> Option<Body> {
        let block = &function[header];
        let is_plain = |inst: &Inst| {
            let info = target.info(inst.opcode);
            let is_held = inst.is_fixed() || inst.flags.has(Flags::PLACEHOLDER | Flags::COUNTDOWN);
            let has_effects = info.record.has_side_effects || info.record.is_opaque;
            !is_held && !has_effects && (!info.reads_pc || inst.destination().is_some())
        };
        let branch = block.branch(target)?;
        let is_simple =
            branch.defs(target).next().is_none() && branch.own_writes(target).is_empty();
        (is_simple && block.insts.len() <= LONGEST_BODY && block.insts.iter().all(is_plain))
            .then_some(())?;
        let phis = block
            .phis
            .iter()
            .map(|phi| (phi.def, phi.input(preheader), phi.input(header)));
        let mut body = Body {
            header,
            operations: Vec::new(),
            phis: phis.collect(),
            pointers: Vec::new(),
            offsets: Vec::new(),
            sources: FxHashMap::default(),
        };
        let is_defined = |phi: &(Var, Var, Var)| phi.1 != Var::UNDEFINED && phi.2 != Var::UNDEFINED;
        body.phis.iter().all(is_defined).then_some(())?;
        let test = test_only(target, function, header);
        for (current, _, next) in body.phis.clone() {
            body.find_pointer(target, function, current, next, test);
        }
        body.list_operations(target, function, test)?;
        Some(body)
    }

    pub fn offset(&self, var: Var) -> Option<(usize, i64)> {
        let found = self.offsets.iter().find(|each| each.0 == var);
        found.map(|&(_, pointer, offset)| (pointer, offset))
    }

    /// Whether an operation other than a pointer's step gives a register its value.
    pub fn defines(&self, var: Var) -> bool {
        self.sources.contains_key(&var)
    }

    /// Whether a register keeps its value throughout the loop.
    pub fn is_steady(&self, var: Var) -> bool {
        !self.defines(var) && self.offset(var).is_none() && self.phis.iter().all(|phi| phi.0 != var)
    }

    /// Whether a kernel of several passes has an operation only in its last.
    pub fn runs_once(&self, at: usize) -> bool {
        let operation = &self.operations[at];
        operation.steps.is_some() || operation.is_test || at + 1 == self.operations.len()
    }

    /// Which operations matter in every iteration. The others serve only what follows the loop.
    /// Each round but the last drops an operation.
    pub fn essential(&self, target: &Target, flows: &[(Edge, Var)]) -> Vec<bool> {
        let mut essential = vec![true; self.operations.len()];
        let is_idle = |essential: &[bool], at: usize| {
            let mut readers = flows.iter().filter(|flow| flow.0.from == at);
            essential[at]
                && self.operations[at].inst.is_removable(target)
                && self.operations[at].inst.own_writes(target).is_empty()
                && readers.all(|flow| !essential[flow.0.to])
        };
        while let Some(idle) = (0..essential.len()).rfind(|&at| is_idle(&essential, at)) {
            essential[idle] = false;
        }
        essential
    }

    fn find_pointer(
        &mut self,
        target: &Target,
        function: &Function,
        current: Var,
        next: Var,
        test: Option<usize>,
    ) {
        let insts = &function[self.header].insts;
        let mut family = vec![(current, 0i64)];
        for (place, inst) in insts.iter().enumerate() {
            let offset = |var: Var| family.iter().find(|each| each.0 == var).map(|each| each.1);
            let reads = inst
                .uses(target)
                .filter(|&var| offset(var).is_some())
                .count();
            if reads == 0 || Some(place) == test || place + 1 == insts.len() {
                continue;
            }
            let is_address = inst.address(target).is_some_and(|(base, amount)| {
                offset(base).is_some()
                    && address::readdressed(target, function, inst, base, amount).is_some()
            });
            let added = inst
                .increment(target)
                .filter(|each| each.0.is_virtual())
                .and_then(|(to, from, amount)| {
                    Some((
                        to,
                        offset(from)?
                            .checked_add(amount)
                            .filter(|sum| sum.abs() < 1 << 20)?,
                    ))
                });
            if reads > 1 || !(is_address || (added.is_some() && inst.sum(target).is_some())) {
                return;
            }
            if target.info(inst.opcode).step.is_some() && added.is_none() {
                return;
            }
            family.extend(added);
        }
        let has = |var: Var| family.iter().find(|each| each.0 == var);
        let is_shared = self
            .phis
            .iter()
            .any(|phi| phi.0 != current && has(phi.2).is_some());
        if let Some(&(_, step)) = has(next).filter(|each| each.1 != 0 && !is_shared)
            && idiom::sum(target, next, current, step).is_some()
        {
            let number = self.pointers.len();
            self.offsets
                .extend(family.iter().map(|&(var, offset)| (var, number, offset)));
            self.pointers.push(Pointer { current, step });
        }
    }

    fn list_operations(
        &mut self,
        target: &Target,
        function: &Function,
        test: Option<usize>,
    ) -> Option<()> {
        let insts = &function[self.header].insts;
        let plain = |inst: Inst| Operation {
            inst,
            steps: None,
            address: None,
            is_test: false,
        };
        for (number, pointer) in self.pointers.iter().enumerate() {
            let next = self.phis.iter().find(|phi| phi.0 == pointer.current)?.2;
            let origin = insts
                .iter()
                .find(|inst| inst.defs(target).any(|var| var == next))?
                .origin;
            let step = idiom::sum(target, next, pointer.current, pointer.step)?.at(origin);
            self.operations.push(Operation {
                steps: Some(number),
                ..plain(step)
            });
        }
        for (place, inst) in insts.iter().enumerate() {
            if inst
                .sum(target)
                .is_some_and(|sum| self.offset(sum.0).is_some())
            {
                continue;
            }
            let mut operation = Operation {
                is_test: Some(place) == test,
                ..plain(inst.clone())
            };
            if let Some((base, amount)) = inst.address(target)
                && let Some((pointer, offset)) = self.offset(base)
            {
                operation.inst = address::readdressed(target, function, inst, base, amount)?;
                operation.address = Some((pointer, offset + amount));
            }
            let defs = operation.inst.defs(target).filter(|var| var.is_virtual());
            self.sources
                .extend(defs.map(|var| (var, self.operations.len())));
            self.operations.push(operation);
        }
        Some(())
    }

    /// The operation whose result a register holds, that result, and how many iterations ago that was.
    pub fn source(&self, mut var: Var) -> Option<(usize, Var, i32)> {
        for distance in 0..=self.phis.len() as i32 {
            if let Some(&operation) = self.sources.get(&var) {
                return Some((operation, var, distance));
            }
            var = self.phis.iter().find(|phi| phi.0 == var)?.2;
        }
        None
    }

    /// From each value to its readers.
    pub fn flows(&self, target: &Target) -> Vec<(Edge, Var)> {
        let mut flows = Vec::new();
        for (to, operation) in self.operations.iter().enumerate() {
            for (var, read) in target
                .info(operation.inst.opcode)
                .timed_reads(&operation.inst.operands)
                .filter(|each| each.0.is_virtual())
            {
                let stepped = self.offset(var).filter(|_| operation.address.is_none());
                let stepped = stepped.and_then(|(pointer, _)| {
                    let next = self.operations[pointer].inst.result(target)?;
                    Some((pointer, next, i32::from(operation.steps.is_some())))
                });
                if let Some((from, value, distance)) = stepped.or_else(|| self.source(var)) {
                    let source = &self.operations[from].inst;
                    let mut written = target.info(source.opcode).timed_writes(&source.operands);
                    let write = written.find(|each| each.0 == value).map(|each| each.1);
                    let latency = write.map_or(0, |write| target.latency(write, read)) as i32;
                    flows.push((
                        Edge {
                            from,
                            to,
                            latency,
                            distance,
                        },
                        value,
                    ));
                }
            }
        }
        flows
    }

    /// All dependences. The test that takes the branch's place may write `clobbered`.
    pub fn edges(&self, target: &Target, function: &Function, clobbered: RegSet) -> Vec<Edge> {
        let (mut graph, branch) = (Graph::default(), self.operations.len() - 1);
        let iterations = (0..=MOST_STAGES as u32).flat_map(|number| {
            let operations = self.operations.iter();
            operations.map(move |each| self.unrolled(target, function, each, number))
        });
        graph.build(target, &Vec::from_iter(iterations), false);
        let mut edges = Vec::from_iter(self.flows(target).into_iter().map(|flow| flow.0));
        let mut add = |from, to, latency, distance| {
            edges.push(Edge {
                from,
                to,
                latency,
                distance,
            })
        };
        for (edge, distance) in graph.carried(self.operations.len() as u32) {
            let (from, to) = (edge.from as usize, edge.to as usize);
            // The accesses of a bundle happen at once.
            let waits = edge.kind == Dependence::Memory
                && !target.core.has_interlocks
                && target.info(self.operations[from].inst.opcode).stores;
            add(
                from,
                to,
                i32::from(edge.latency).max(waits.into()),
                distance as i32,
            );
        }
        for (at, Operation { inst, .. }) in self.operations.iter().enumerate() {
            if at != branch
                && (inst.own_reads(target) | inst.own_writes(target)).intersects(clobbered)
            {
                add(at, branch, 0, 0);
            }
            add(branch, at, 1, 1);
        }
        edges
    }

    /// An operation as it stands in the unrolled loop. Its values have names of their own there, and
    /// an address counts from where its pointer starts.
    fn unrolled(
        &self,
        target: &Target,
        function: &Function,
        operation: &Operation,
        number: u32,
    ) -> Inst {
        let placed = operation.address.and_then(|(pointer, offset)| {
            let Pointer { current, step } = self.pointers[pointer];
            let offset = offset + i64::from(number) * step;
            Some((
                address::readdressed(target, function, &operation.inst, current, offset)?,
                current,
            ))
        });
        let (inst, base) = placed.unzip();
        let mut inst = inst.unwrap_or_else(|| operation.inst.clone());
        let rename = |var: Var| match var.is_virtual() && Some(var) != base && !self.is_steady(var)
        {
            true => Var(var.0 + (number + 1) * function.var_count() as u32),
            false => var,
        };
        inst.map_uses(target, rename);
        inst.map_defs(target, rename);
        inst
    }
}

/// The place of an instruction that does nothing but set the branch's flags.
fn test_only(target: &Target, function: &Function, header: BlockId) -> Option<usize> {
    let (insts, decider) = (
        &function[header].insts,
        Branch::of(target, &function[header])?.decider,
    );
    let place = insts[..insts.len() - 1]
        .iter()
        .position(|inst| std::ptr::eq(inst, decider))?;
    let mut others = insts[..insts.len() - 1].iter();
    let is_alone = others.all(|inst| {
        !inst
            .own_reads(target)
            .intersects(decider.own_writes(target))
    });
    (is_alone && decider.defs(target).all(|var| !var.is_virtual())).then_some(place)
}
