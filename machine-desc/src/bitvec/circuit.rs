//! Boolean gates with constant folding and structural hashing.

use rustc_hash::FxHashMap;
use std::ops::Not;

/// A gate's output, negated if the lowest bit is set. Gate 0 is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Wire(u32);

pub(super) const FALSE: Wire = Wire(0);
pub(super) const TRUE: Wire = Wire(1);

impl Wire {
    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn negated_if(self, condition: bool) -> Wire {
        Wire(self.0 ^ u32::from(condition))
    }

    fn plain(self) -> Wire {
        Wire(self.0 & !1)
    }
}

impl Not for Wire {
    type Output = Wire;

    fn not(self) -> Wire {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Input,
    And([Wire; 2]),
    Xor([Wire; 2]),
    /// The second if the first is true, else the third.
    Select([Wire; 3]),
    Majority([Wire; 3]),
}

impl Gate {
    pub fn inputs(&self) -> &[Wire] {
        match self {
            Gate::Input => &[],
            Gate::And(wires) | Gate::Xor(wires) => wires,
            Gate::Select(wires) | Gate::Majority(wires) => wires,
        }
    }
}

pub(super) struct Circuit {
    /// Each after its inputs.
    pub gates: Vec<Gate>,
    known: FxHashMap<Gate, Wire>,
}

impl Circuit {
    pub fn new() -> Self {
        Circuit {
            gates: vec![Gate::Input],
            known: FxHashMap::default(),
        }
    }

    pub fn input(&mut self) -> Wire {
        self.gates.push(Gate::Input);
        Wire(2 * (self.gates.len() as u32 - 1))
    }

    fn intern(&mut self, gate: Gate) -> Wire {
        *self.known.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            Wire(2 * (self.gates.len() as u32 - 1))
        })
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a.min(b), a.max(b)) {
            (a, b) if a == FALSE || a == !b => FALSE,
            (a, b) if a == TRUE || a == b => b,
            (a, b) => self.intern(Gate::And([a, b])),
        }
    }

    pub fn or(&mut self, a: Wire, b: Wire) -> Wire {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let plain = match (a.min(b).plain(), a.max(b).plain()) {
            (FALSE, b) => b,
            (a, b) if a == b => FALSE,
            (a, b) => self.intern(Gate::Xor([a, b])),
        };
        plain.negated_if(a.is_negated() != b.is_negated())
    }

    pub fn select(&mut self, bit: Wire, if_set: Wire, if_clear: Wire) -> Wire {
        match (if_set, if_clear) {
            _ if bit.is_negated() => self.select(!bit, if_clear, if_set),
            _ if bit == FALSE || if_set == if_clear => if_clear,
            _ if if_set == !if_clear => self.xor(bit, if_clear),
            _ if if_set.is_negated() => !self.select(bit, !if_set, !if_clear),
            (FALSE, _) => self.and(!bit, if_clear),
            (_, FALSE) => self.and(bit, if_set),
            (_, TRUE) => self.or(!bit, if_set),
            _ => self.intern(Gate::Select([bit, if_set, if_clear])),
        }
    }

    pub fn majority(&mut self, mut wires: [Wire; 3]) -> Wire {
        wires.sort_unstable();
        match wires {
            [FALSE, b, c] => self.and(b, c),
            [TRUE, b, c] => self.or(b, c),
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            [a, b, c] if a.is_negated() => !self.intern(Gate::Majority([!a, !b, !c])),
            _ => self.intern(Gate::Majority(wires)),
        }
    }
}
