//! Builds the graph of a function's values.
//!
//! A phi after short branches is a choice, and a load from a constant table is a function of its index.

use super::{Flow, Node, NodeId, Nodes, Sort};
use crate::passes::Context;
use crate::passes::global::{Facts, demanded_bits};
use crate::passes::select::behaviour::formula::{Access, Formula, Kind, StepId};
use crate::passes::select::behaviour::joins::{self, Blocks};
use crate::passes::select::behaviour::tables::Finder;
use crate::passes::select::graph::is_transparent;
use crate::passes::select::price::Prices;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::machine::{Expr, ExprKind, Op, Statement, Target, mask};
use tdopt_ir::analysis::branch;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::ssa::{Index, SsaFunction};
use tdopt_ir::{
    BlockId, BlockMap, Function, Inst, Memory, Operand, Phi, Var, VarMap, constant, idiom, tuning,
};

struct Builder<'a> {
    finder: Finder<'a>,
    prices: Prices<'a>,
    cfg: &'a Cfg,
    facts: Facts,
    has_stores: bool,
    flow: Flow,
    of_var: VarMap<Option<NodeId>>,
    /// The blocks that lead to each join, and the node of each branch that could go.
    ways: FxHashMap<BlockId, Blocks>,
    branches: BlockMap<Option<Option<NodeId>>>,
    /// A node for the place that has been reached.
    here: Node,
}

impl Flow {
    /// Stores have nodes only if `has_stores`.
    pub fn new(cx: &Context, function: &SsaFunction, has_stores: bool) -> Flow {
        let (target, cfg, prices) = (cx.target, function.cfg(), Prices::new(cx));
        let (index, whole) = (Index::new(target, function), target.isa.address_width);
        let mut builder = Builder {
            finder: Finder {
                target,
                source: cx.source,
                anchors: cx.catalogs.anchors(cx.source),
                function,
                index: &index,
            },
            prices,
            cfg: &cfg,
            facts: Facts::new(target, function),
            has_stores,
            flow: Flow {
                nodes: Vec::new(),
                features: function.features,
                pools: pools(function, &cfg, prices),
                numbers: FxHashMap::default(),
            },
            of_var: function.per_var(None),
            ways: FxHashMap::default(),
            branches: function.per_block(None),
            here: Node {
                sort: Sort::Given,
                var: None,
                block: function.entry(),
                place: 0,
                order: 0,
                origin: None,
                weight: 0.0,
                cost: 0.0,
                saved: 0.0,
                formula: None,
                inputs: Nodes::new(),
                reads: Nodes::new(),
                readers: 0,
                read_between: (u32::MAX, 0),
                constant: None,
                known: KnownBits::unknown(whole),
                wanted: mask(whole),
                stretch: 0,
                within: None,
                varies_in_time: false,
            },
        };
        builder.find_ways();
        for &(_, var) in &function.lifted.entry_values {
            builder.given(var);
        }
        builder.visit_all();
        builder.loosen(&demanded_bits(target, function, &index));
        builder.flow
    }
}

fn pools(function: &Function, cfg: &Cfg, prices: Prices) -> BlockMap<Option<(BlockId, f64)>> {
    let mut pools = function.per_block(None);
    for (id, each) in cfg.loops().iter() {
        let pool = crate::passes::select::tiling::pool(function, cfg, prices, id);
        each.blocks
            .iter()
            .filter(|_| pool.is_some())
            .for_each(|&block| pools[block] = pool);
    }
    pools
}

impl Builder<'_> {
    fn target(&self) -> &Target {
        self.finder.target
    }

    /// A branch could go if all its ways meet at a join whose phis can all be understood.
    fn find_ways(&mut self) {
        let (target, function) = (self.finder.target, self.finder.function);
        for &join in self
            .cfg
            .order
            .iter()
            .filter(|&&id| !function[id].phis.is_empty())
        {
            let phis = function[join].phis.iter();
            let mut inputs = phis.flat_map(|phi| &phi.inputs);
            if let Some(blocks) = joins::leading_to(target, function, self.cfg, join)
                && inputs.all(|input| function.is_integer(target, input.1))
            {
                if joins::is_closed(function, &blocks, join) {
                    blocks.iter().for_each(|&id| self.branches[id] = Some(None));
                }
                self.ways.insert(join, blocks);
            }
        }
        let branches = &self.branches;
        (self.ways).retain(|_, blocks| blocks.iter().all(|&id| branches[id].is_some()));
    }

    fn visit_all(&mut self) {
        let (target, function, cfg) = (self.finder.target, self.finder.function, self.cfg);
        let (mut stretches, mut last) = (function.per_block(0), 0);
        let mut passed: Vec<(Var, u32)> = Vec::new();
        for &id in &cfg.order {
            let (block, within) = (&function[id], cfg.loops().of(id));
            let above = cfg.dominators().parent(id).filter(|&parent| {
                cfg.loops().headed_by(id).is_none() && cfg.loops().of(parent) == within
            });
            last += 1;
            let here = &mut self.here;
            (here.block, here.place, here.order) = (id, 0, here.order + 1);
            (here.weight, here.within) = (self.prices.weight(block), within);
            here.stretch = above.map_or(last, |parent| stretches[parent]);
            for phi in &block.phis {
                if self.choice(phi).is_none() {
                    self.given(phi.def);
                }
            }
            for (place, inst) in (0..).zip(&block.insts) {
                (self.here.place, self.here.origin) = (place, inst.origin);
                self.here.order += 1;
                if !is_transparent(target, function, inst) || self.instruction(inst).is_none() {
                    inst.uses(target)
                        .for_each(|var| self.pin(var, self.here.order));
                    self.opaque(inst);
                }
                if inst.is_boundary() {
                    last += 1;
                    self.here.stretch = last;
                }
            }
            stretches[id] = self.here.stretch;
            for to in block.successors().filter(|to| !self.ways.contains_key(to)) {
                let phis = function[to].phis.iter();
                passed.extend(phis.map(|phi| (phi.input(id), self.here.order + 1)));
            }
        }
        passed
            .into_iter()
            .for_each(|(var, order)| self.pin(var, order));
        for node in self.flow.nodes.iter_mut().filter(|node| node.is_in_code()) {
            node.readers = node.readers.max(1);
        }
    }

    fn node(&self, var: Var) -> Option<NodeId> {
        self.of_var[var].filter(|_| var != Var::UNDEFINED)
    }

    fn pin(&mut self, var: Var, order: u32) {
        if let Some(id) = self.node(var) {
            self.read(id, order);
        }
    }

    fn read(&mut self, id: NodeId, order: u32) {
        let node = &mut self.flow.nodes[id as usize];
        node.readers += 1;
        node.read_between = (
            node.read_between.0.min(order),
            node.read_between.1.max(order),
        );
    }

    fn add(&mut self, mut node: Node) -> NodeId {
        let id = self.flow.nodes.len() as NodeId;
        if let Some(var) = node.var {
            self.of_var[var] = Some(id);
            node.known = self.facts.of(var).unwrap_or(node.known);
        }
        for &read in node.reads.iter().filter(|_| node.is_in_code()) {
            self.read(read, node.order);
        }
        self.flow.nodes.push(node);
        id
    }

    fn given(&mut self, var: Var) {
        if self.finder.function.is_integer(self.target(), var) {
            let var = Some(var);
            self.add(Node {
                var,
                ..self.here.clone()
            });
        }
    }

    /// What makes a table's address cannot be looked into, but goes with the table.
    fn opaque(&mut self, inst: &Inst) {
        let (target, first) = (self.finder.target, self.flow.nodes.len());
        inst.defs(target).for_each(|var| self.given(var));
        let is_address = inst.symbols().next().is_some() && target.info(inst.opcode).is_pure;
        if is_address && inst.is_removable(target) && self.flow.nodes.len() == first + 1 {
            let reads = inst.uses(target).filter_map(|var| self.node(var)).collect();
            let node = &mut self.flow.nodes[first];
            (node.reads, node.cost) = (reads, self.prices.of(inst.opcode) * node.weight);
        }
    }

    /// The step for a register: its constant value, or an input of `node`.
    fn input(
        &self,
        formula: &mut Formula,
        inputs: &mut Nodes,
        var: Var,
        width: u8,
    ) -> Option<StepId> {
        let id = self.node(var);
        let constant = constant::hardwired(self.target(), var).or_else(|| self.flow[id?].constant);
        match constant {
            Some(value) => Some(formula.number(width, value)),
            None => (width <= self.target().isa.address_width)
                .then_some(input(formula, inputs, id?, width)),
        }
    }

    fn operand(
        &self,
        formula: &mut Formula,
        inputs: &mut Nodes,
        inst: &Inst,
        expr: &Expr,
    ) -> Option<StepId> {
        match inst.operand_of(expr)? {
            Operand::Imm(value) => Some(formula.number(expr.width, value as u64)),
            operand => self.input(formula, inputs, operand.used()?, expr.width),
        }
    }

    /// `None` if it is of no kind that a node can be.
    fn instruction(&mut self, inst: &Inst) -> Option<()> {
        let (target, mut node) = (self.finder.target, self.here.clone());
        let (info, whole) = (target.info(inst.opcode), target.isa.address_width);
        node.reads = inst.uses(target).filter_map(|var| self.node(var)).collect();
        node.cost = self.prices.of(inst.opcode) * node.weight;
        node.saved = inst.cycles_saved() * node.weight;
        node.varies_in_time = target.timing_of(inst.opcode).depends_on_data;
        let (value, address) = match info.record.statements[0] {
            Statement::Set { value, .. } => (value, None),
            Statement::Store { address, value } if self.has_stores => (value, Some(address)),
            Statement::Branch { .. } => return self.branch(inst, node),
            _ => return None,
        };
        (!info.accesses_memory() || inst.memory == Memory::Shared).then_some(())?;
        node.var = inst.result(target);
        (node.var.is_some() != info.stores).then_some(())?;
        let table = info
            .loads
            .then(|| self.finder.lookup(inst, |var| self.facts.of(var)));
        let table = table
            .flatten()
            .map(|(index, table)| (index, Arc::new(table)));
        let offset = table.is_none().then(|| self.offset(inst)).flatten();
        let (mut formula, mut inputs) = (Formula::default(), Nodes::new());
        let mut given = |formula: &mut Formula, expr: &Expr| match (expr.kind, &table, offset) {
            (ExprKind::Load(_), Some((index, table)), _) => {
                let index = self.input(formula, &mut inputs, *index, whole)?;
                formula.tables.push(Arc::clone(table));
                Some(formula.push(expr.width, Kind::Lookup(0, index)))
            }
            (_, _, Some(sum)) if *expr == info.record.accesses[0].address => {
                Some(input(formula, &mut inputs, sum, whole))
            }
            _ => self.operand(formula, &mut inputs, inst, expr),
        };
        formula.result = formula.expand(&value, &mut given)?;
        if let Some(address) = address {
            formula.access = Some(Access {
                address: formula.expand(&address, &mut given)?,
                bytes: value.width / 8,
                is_store: true,
            });
        } else {
            formula.result = formula.resize(formula.result, whole);
        }
        node.sort = match (formula.access, table) {
            (Some(access), _) if access.is_store => Sort::Store,
            (Some(_), _) => Sort::Load,
            (_, Some(_)) => Sort::Lookup,
            (None, None) => Sort::Computed,
        };
        node.constant = (formula.as_number(formula.result)).filter(|_| node.sort == Sort::Computed);
        (node.formula, node.inputs) = (node.constant.is_none().then_some(formula), inputs);
        self.add(node);
        Some(())
    }

    /// A node for the address of an access that adds a number to its base.
    fn offset(&mut self, inst: &Inst) -> Option<NodeId> {
        let (target, whole) = (self.finder.target, self.finder.target.isa.address_width);
        let (base, amount) = inst.address(target).filter(|each| each.1 != 0)?;
        let (sum, from) = (idiom::sum(target, base, base, amount)?, self.node(base)?);
        let (mut formula, mut inputs) = (Formula::default(), Nodes::new());
        let start = self.input(&mut formula, &mut inputs, base, whole)?;
        formula.result = formula.with_number(Op::Add, start, amount as u64);
        Some(self.add(Node {
            sort: Sort::Offset(amount),
            cost: self.prices.of(sum.opcode) * self.here.weight,
            formula: Some(formula),
            inputs,
            reads: Nodes::from_slice(&[from]),
            ..self.here.clone()
        }))
    }

    fn branch(&mut self, inst: &Inst, mut node: Node) -> Option<()> {
        self.branches[node.block]?;
        if !self.prices.is_for_size {
            // The likelier way can fall through.
            let taken = f64::from(self.finder.function[node.block].taken);
            let (rarer, penalties) = (
                taken.min(1.0 - taken),
                self.target().timing_of(inst.opcode).forward,
            );
            let lost =
                rarer * f64::from(penalties.taken) + (1.0 - rarer) * f64::from(penalties.not_taken);
            node.cost += (lost - tuning::IF_CONVERSION_MARGIN) * node.weight;
        }
        node.sort = Sort::Branch;
        let block = node.block;
        self.branches[block] = Some(Some(self.add(node)));
        Some(())
    }

    fn choice(&mut self, phi: &Phi) -> Option<()> {
        let blocks = self.ways.get(&self.here.block)?;
        let mut choice = Choice {
            phi,
            blocks,
            node: self.here.clone(),
            formula: Formula::default(),
            by_block: SmallVec::new(),
            by_var: SmallVec::new(),
        };
        let result = self.choose(&mut choice, blocks[0]);
        let Choice {
            mut node,
            mut formula,
            ..
        } = choice;
        let values = phi.inputs.iter().filter_map(|input| self.node(input.1));
        node.reads.extend(values);
        node.origin = self.finder.function[blocks[0]].last_origin();
        if let Some(Some(result)) = result {
            formula.result = result;
            node.formula = Some(formula);
        }
        (node.sort, node.var) = (Sort::Choice, Some(phi.def));
        self.add(node);
        Some(())
    }

    /// The value that a phi gets when control comes through a block, or within, `None` if it never does.
    fn choose(&self, choice: &mut Choice, id: BlockId) -> Option<Option<StepId>> {
        if let Some(&(_, step)) = choice.by_block.iter().find(|each| each.0 == id) {
            return Some(step);
        }
        let (target, block) = (self.target(), &self.finder.function[id]);
        let whole = target.isa.address_width;
        let mut way = |to: Option<BlockId>| match to {
            Some(to) if to == self.here.block => {
                let var = choice.phi.input(id);
                let seen = choice
                    .by_var
                    .iter()
                    .find(|each| each.0 == var)
                    .map(|each| each.1);
                let step = seen.or_else(|| {
                    self.input(&mut choice.formula, &mut choice.node.inputs, var, whole)
                })?;
                choice.by_var.push((var, step));
                Some(Some(step))
            }
            Some(to) if choice.blocks[1..].contains(&to) => self.choose(choice, to),
            _ => Some(None),
        };
        let step = match (way(block.destination())?, way(block.next)?) {
            (Some(taken), Some(other)) if taken != other => {
                let (inst, inputs) = (block.branch(target)?, &mut choice.node.inputs);
                let mut given =
                    |formula: &mut Formula, expr: &Expr| self.operand(formula, inputs, inst, expr);
                let holds =
                    (choice.formula).expand(branch::condition(target, inst.opcode)?, &mut given)?;
                choice.node.reads.push(self.branches[id]??);
                Some(
                    choice
                        .formula
                        .apply(Op::Select, whole, &[holds, taken, other]),
                )
            }
            (taken, other) => taken.or(other),
        };
        choice.by_block.push((id, step));
        Some(step)
    }

    /// Lets a value change in the bits that nothing reads, where no other value would change with it.
    /// What is known of those bits then no longer counts.
    fn loosen(&mut self, demanded: &VarMap<u64>) {
        let (target, function) = (self.finder.target, self.finder.function);
        let (whole, mut is_tight) = (target.isa.address_width, function.per_var(false));
        let is_partial = |var: Var| var.is_virtual() && !demanded[var] & mask(whole) != 0;
        for (_, block) in function.laid_out() {
            let phis = block.phis.iter().filter(|phi| is_partial(phi.def));
            let inputs = phis.flat_map(|phi| phi.inputs.iter().map(|input| input.1));
            let may_change = |inst: &&Inst| {
                inst.defs(target).filter(|&var| is_partial(var)).any(|var| {
                    let own = KnownBits::of_result(target, inst, var, &|_| None);
                    !(demanded[var] | own.zeros | own.ones) & mask(whole) != 0
                })
            };
            let read = block
                .insts
                .iter()
                .filter(may_change)
                .flat_map(|inst| inst.uses(target));
            for var in inputs.chain(read).filter(|&var| var != Var::UNDEFINED) {
                is_tight[var] = true;
            }
        }
        for node in &mut self.flow.nodes {
            if let Some(var) = node.var.filter(|&var| is_partial(var) && !is_tight[var])
                && matches!(node.sort, Sort::Computed | Sort::Choice)
                && node.constant.is_none()
            {
                node.wanted &= demanded[var];
                node.known = KnownBits {
                    zeros: node.known.zeros & node.wanted,
                    ones: node.known.ones & node.wanted,
                    ..KnownBits::unknown(whole)
                };
            }
        }
    }
}

/// A phi on its way into a formula.
struct Choice<'c> {
    phi: &'c Phi,
    blocks: &'c [BlockId],
    node: Node,
    formula: Formula,
    by_block: SmallVec<[(BlockId, Option<StepId>); 4]>,
    by_var: SmallVec<[(Var, StepId); 4]>,
}

fn input(formula: &mut Formula, inputs: &mut Nodes, id: NodeId, width: u8) -> StepId {
    let place = inputs
        .iter()
        .position(|&each| each == id)
        .unwrap_or_else(|| {
            inputs.push(id);
            inputs.len() - 1
        });
    formula.push(width, Kind::Input(place as u32))
}
