//! Walks the description's tree of patterns along the forms of a term, and finds the tiles that fit.

use super::graph::{Form, Graph, Term};
use smallvec::SmallVec;
use tdopt_asm::machine::{
    Expr, ExprKind, Features, LeafValues, MAX_OPERANDS, MatchTest, Op, Opcode, OperandKind, RegSet,
    is_computed, sign_extend,
};
use tdopt_asm::template;
use tdopt_ir::{Operand, Operands};

/// The most tests that the search from one root makes.
const MOST_STEPS: u32 = 4000;

/// What goes in an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    /// The result, or a branch's destination.
    Open,
    Number(i64),
    /// A register whose low bits are this term.
    Value(Term),
    /// A register that holds this number.
    Constant(u64),
}

#[derive(Clone, Debug)]
pub struct Match {
    pub opcode: Opcode,
    pub arguments: [Argument; MAX_OPERANDS],
}

#[derive(Clone, Copy)]
enum Found {
    Value(Term),
    Bits(u64),
}

/// What a tile may need and do.
#[derive(Clone, Copy)]
pub struct Limits {
    pub features: Features,
    /// The registers that conditions on flags are about.
    pub flags: RegSet,
    /// Whether its time may depend on its inputs.
    pub may_vary: bool,
}

struct Search<'a, 't> {
    graph: &'a Graph<'t>,
    limits: Limits,
    /// The terms that the rest of a pattern must cover, the next one last.
    pending: SmallVec<[Term; 8]>,
    found: SmallVec<[Found; 8]>,
    steps: u32,
    matches: &'a mut Vec<Match>,
}

/// Appends the tiles whose patterns begin with `start`, and then cover `parts`.
pub fn find(
    graph: &Graph,
    limits: Limits,
    start: MatchTest,
    parts: &[Term],
    matches: &mut Vec<Match>,
) {
    let states = graph.target.isa.match_states;
    let follow = |state: u32, test: MatchTest| {
        let edges = states.get(state as usize)?.edges;
        Some(edges.iter().find(|edge| edge.0 == test)?.1)
    };
    let Some(first) = follow(0, start) else {
        return;
    };
    let mut search = Search {
        graph,
        limits,
        pending: parts.iter().rev().copied().collect(),
        found: SmallVec::new(),
        steps: 0,
        matches,
    };
    if start != MatchTest::Result || graph[parts[0]].width == graph.whole {
        return search.walk(first);
    }
    // Whoever reads a narrow term does not mind what is above it.
    for op in [Op::ZeroExtend, Op::SignExtend] {
        if let Some(next) = follow(first, MatchTest::Apply(op, graph.whole)) {
            search.walk(next);
        }
    }
}

impl Search<'_, '_> {
    fn walk(&mut self, state: u32) {
        let states = self.graph.target.isa.match_states;
        let state = &states[state as usize];
        if !self.limits.features.includes(state.requires) || self.steps > MOST_STEPS {
            return;
        }
        self.steps += 1;
        let Some(term) = self.pending.pop() else {
            for &tile in state.tiles {
                let found = self.instantiate(tile);
                self.matches.extend(found);
            }
            return;
        };
        let node = &self.graph[term];
        for &(test, next) in state.edges {
            match (test, node.constant) {
                (MatchTest::Register(width), _) if width == node.width && !node.has_load => {
                    self.try_register(term, next);
                }
                (MatchTest::Number(width), Some(bits)) if width == node.width => {
                    self.try_leaf(Found::Bits(bits), next);
                }
                (MatchTest::Constant(wanted, width), Some(bits))
                    if (wanted, width) == (bits, node.width) =>
                {
                    self.walk(next);
                }
                _ => {}
            }
        }
        self.try_forms(term, state.edges);
        self.pending.push(term);
    }

    fn try_leaf(&mut self, found: Found, next: u32) {
        self.found.push(found);
        self.walk(next);
        self.found.pop();
    }

    fn try_register(&mut self, term: Term, next: u32) {
        if !self.try_holders(term, next) {
            self.try_leaf(Found::Value(term), next);
        }
    }

    /// Tries each wider term whose low bits are this one, and says whether there is any.
    fn try_holders(&mut self, term: Term, next: u32) -> bool {
        let (graph, mut has_any) = (self.graph, false);
        if graph[term].width >= graph.whole {
            return false;
        }
        for form in graph.forms(term) {
            match *form {
                Form::Apply(Op::Truncate, [wide, ..]) if graph[wide].width <= graph.whole => {
                    self.try_register(wide, next);
                    has_any = true;
                }
                Form::Same(other) if self.steps <= MOST_STEPS => {
                    has_any |= self.try_holders(other, next);
                }
                _ => {}
            }
        }
        has_any
    }

    fn try_forms(&mut self, term: Term, edges: &[(MatchTest, u32)]) {
        let (graph, depth) = (self.graph, self.pending.len());
        let width = graph[term].width;
        for form in graph.forms(term) {
            let (test, parts) = match form {
                Form::Apply(op, args) => (MatchTest::Apply(*op, width), &args[..op.arity()]),
                Form::Load(address) => (MatchTest::Load(width), std::slice::from_ref(address)),
                Form::Flags(_) => (MatchTest::Flags, &[][..]),
                Form::Same(other) => {
                    self.try_forms(*other, edges);
                    continue;
                }
            };
            let Some(&(_, next)) = edges.iter().find(|edge| edge.0 == test) else {
                continue;
            };
            self.pending.extend(parts.iter().rev().copied());
            match *form {
                Form::Flags(table) => self.try_leaf(Found::Bits(table), next),
                _ => self.walk(next),
            }
            self.pending.truncate(depth);
        }
    }

    /// Fills a tile's operands from what was found at its leaves.
    fn instantiate(&self, index: u32) -> Option<Match> {
        let (target, limits) = (self.graph.target, self.limits);
        let tile = &target.isa.tiles[index as usize];
        let info = target.info(tile.opcode);
        let record = info.record;
        let is_allowed = limits.features.includes(record.requires)
            && (info.implicit_uses.is_empty() || info.implicit_uses == limits.flags)
            && (limits.may_vary || !target.timing(record.write).depends_on_data);
        is_allowed.then_some(())?;
        let mut found = Match {
            opcode: tile.opcode,
            arguments: [Argument::Open; MAX_OPERANDS],
        };
        let (mut values, mut is_direct) = (LeafValues::new(), true);
        for (leaf, &value) in tile.leaves.iter().zip(&self.found) {
            match value {
                Found::Bits(bits) if is_computed(record, leaf) => {
                    values.push(bits);
                    is_direct = false;
                }
                _ => self.bind(&mut found, leaf, value)?,
            }
        }
        for zero in tile.zeros {
            if is_computed(record, zero) {
                is_direct = false;
            } else {
                self.bind(&mut found, zero, Found::Bits(0))?;
            }
        }
        if is_direct {
            return self.is_complete(&found).then_some(found);
        }
        let mut assignments = target.inverse(index).get(&values).iter();
        assignments.find_map(|assignment| {
            let mut filled = found.clone();
            for &(slot, number) in assignment {
                filled.set(slot, Argument::Number(number))?;
            }
            self.is_complete(&filled).then_some(filled)
        })
    }

    fn bind(&self, found: &mut Match, leaf: &Expr, value: Found) -> Option<()> {
        let (graph, target) = (self.graph, self.graph.target);
        match (leaf.kind, value) {
            (ExprKind::Operand(slot), Found::Value(term)) => {
                // A narrow constant with no register of its own may be extended in any way.
                let number = graph[term].constant.filter(|_| graph[term].var.is_none());
                let number = number.map(|bits| sign_extend(bits, graph[term].width) as u64);
                found.set(
                    slot,
                    number.map_or(Argument::Value(term), Argument::Constant),
                )
            }
            (ExprKind::Operand(slot), Found::Bits(bits)) => {
                let kind = target.isa[found.opcode].operands[usize::from(slot)].kind;
                if let OperandKind::Register(_) = kind {
                    return found.set(slot, Argument::Constant(bits));
                }
                let readings = [sign_extend(bits, leaf.width), bits as i64];
                let number = readings.into_iter().find_map(|number| {
                    let held = template::fit(target, kind, Operand::Imm(number))?.imm()?;
                    (sign_extend(held as u64, leaf.width) == readings[0]).then_some(held)
                })?;
                found.set(slot, Argument::Number(number))
            }
            (ExprKind::Apply(Op::And, [register, mask]), Found::Bits(bits)) => {
                matches!(mask.kind, ExprKind::Const(kept) if bits & kept == bits).then_some(())?;
                self.bind(found, register, value)
            }
            _ => None,
        }
    }

    /// Whether every input has a value, and the numbers go together.
    fn is_complete(&self, found: &Match) -> bool {
        let info = self.graph.target.info(found.opcode);
        let mut each = info.record.operands.iter().zip(found.arguments).enumerate();
        let is_filled = each.all(|(index, (slot, argument))| {
            let is_result = slot.write.is_some() && slot.read.is_none();
            (argument == Argument::Open) == (is_result || info.destination_slot() == Some(index))
        });
        let numbers = || {
            Operands::from_iter(found.arguments.map(|argument| match argument {
                Argument::Number(number) => Operand::Imm(number),
                _ => Operand::Imm(0),
            }))
        };
        is_filled && (info.record.when.is_none() || template::go_together(info.record, &numbers()))
    }
}

impl Match {
    /// Fails if the operand already has another value.
    fn set(&mut self, slot: u8, argument: Argument) -> Option<()> {
        let held = &mut self.arguments[usize::from(slot)];
        [Argument::Open, argument]
            .contains(held)
            .then(|| *held = argument)
    }
}
