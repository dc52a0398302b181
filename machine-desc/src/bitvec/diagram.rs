//! Decides a term of one bit with a binary decision diagram.
//!
//! That is quick where a SAT solver is lost, as among parities and counts of bits in two orders, and
//! hopeless for much that the solver finds easy.

use super::circuit::{Gate, Wire};
use super::{Kind, Term, Terms};
use rustc_hash::FxHashMap;

/// A node's place. The first two are false and true.
type Node = u32;

struct Diagram {
    /// The variable that each tests, and where it leads if that is clear and if it is set.
    nodes: Vec<(u32, [Node; 2])>,
    unique: FxHashMap<(u32, [Node; 2]), Node>,
    choices: FxHashMap<[Node; 3], Node>,
    most_steps: usize,
}

impl Terms {
    /// Whether `bit` is shown to be false for all values, within so many steps.
    pub fn is_refuted_by_diagram(&self, bit: Term, most_steps: usize) -> bool {
        let cone = self.cone(&[bit]);
        let is_free = |term| match self.kind(term) {
            Kind::Apply(_, [_, by, _]) => self.is_costly(term) && self.as_constant(by).is_none(),
            _ => false,
        };
        let Ok((circuit, words)) = self.blast(&cone, is_free, most_steps as u64) else {
            return false;
        };
        let mut diagram = Diagram {
            nodes: vec![(u32::MAX, [0, 0]), (u32::MAX, [1, 1])],
            unique: FxHashMap::default(),
            choices: FxHashMap::default(),
            most_steps,
        };
        // Bits of one weight are tested together, which keeps sums and comparisons small.
        let mut nodes = vec![0; circuit.gates.len()];
        let is_unknown = |&&term: &&Term| self.kind(term) == Kind::Variable || is_free(term);
        for (number, term) in (0..).zip(cone.iter().filter(is_unknown)) {
            for (weight, wire) in (0..).zip(words[term].iter()) {
                let variable = (63 - weight) * cone.len() as u32 + number;
                nodes[wire.gate()] = diagram.node(variable, [0, 1]);
            }
        }
        let goal = words[&bit][0];
        let mut is_needed = vec![false; nodes.len()];
        is_needed[goal.gate()] = true;
        for (at, gate) in circuit.gates.iter().enumerate().rev() {
            for wire in gate.inputs() {
                is_needed[wire.gate()] |= is_needed[at];
            }
        }
        let mut gates = circuit.gates.iter().enumerate();
        let is_built = gates.all(|(at, gate)| {
            (!is_needed[at] || *gate == Gate::Input)
                || (diagram.gate(gate, &nodes)).is_some_and(|node| {
                    nodes[at] = node;
                    true
                })
        });
        is_built && diagram.wire(goal, &nodes) == Some(0)
    }
}

impl Diagram {
    fn node(&mut self, variable: u32, ways: [Node; 2]) -> Node {
        if ways[0] == ways[1] {
            return ways[0];
        }
        *self.unique.entry((variable, ways)).or_insert_with(|| {
            self.nodes.push((variable, ways));
            self.nodes.len() as Node - 1
        })
    }

    fn wire(&mut self, wire: Wire, nodes: &[Node]) -> Option<Node> {
        let [set, clear] = [!wire.is_negated(), wire.is_negated()].map(Node::from);
        self.choose([nodes[wire.gate()], set, clear])
    }

    fn gate(&mut self, gate: &Gate, nodes: &[Node]) -> Option<Node> {
        let mut inputs = [0; 3];
        for (input, &wire) in inputs.iter_mut().zip(gate.inputs()) {
            *input = self.wire(wire, nodes)?;
        }
        let [a, b, c] = inputs;
        let choice = match gate {
            Gate::Input | Gate::And(_) => [a, b, 0],
            Gate::Xor(_) => [a, self.choose([b, 0, 1])?, b],
            Gate::Select(_) => inputs,
            Gate::Majority(_) => [a, self.choose([b, 1, c])?, self.choose([b, c, 0])?],
        };
        self.choose(choice)
    }

    /// The second where the first holds, and else the third. Each call within tests a later variable.
    fn choose(&mut self, choice: [Node; 3]) -> Option<Node> {
        match choice {
            [1, node, _] | [0, _, node] | [node, 1, 0] => return Some(node),
            [_, set, clear] if set == clear => return Some(set),
            _ => {}
        }
        if let Some(&known) = self.choices.get(&choice) {
            return Some(known);
        }
        (self.choices.len() < self.most_steps).then_some(())?;
        let tests = choice.map(|node| self.nodes[node as usize]);
        let first = tests.iter().map(|test| test.0).min()?;
        let mut ways = [0; 2];
        for (value, way) in ways.iter_mut().enumerate() {
            *way = self.choose([0, 1, 2].map(|at| match tests[at] {
                (variable, ways) if variable == first => ways[value],
                _ => choice[at],
            }))?;
        }
        let node = self.node(first, ways);
        self.choices.insert(choice, node);
        Some(node)
    }
}
