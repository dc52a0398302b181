//! Finds the instructions that work by lanes or reduce them, by evaluating their semantics.
//!
//! Samples only pick the candidates. Each use of one is proved.

use crate::passes::select::behaviour::compare::Argument;
use crate::passes::select::behaviour::formula::{Formula, Kind, StepId};
use crate::passes::select::behaviour::pieces::Piece;
use crate::passes::select::behaviour::proof::{Verdict, prove};
use crate::passes::select::behaviour::samples::random;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, OnceLock};
use tdopt_asm::machine::{Expr, ExprKind, Features, Op, Opcode, OperandKind, Target, mask};
use tdopt_asm::template;
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::{Function, Inst, Operand, Operands, Var};

use tdopt_machine_desc::bitvec::{Answer, Term, Terms};

/// The solver's, for each lane.
pub(super) const CONFLICTS: u64 = 3000;
const SAMPLES: u64 = 6;
/// The operators that recipes are made of.
const KNOWN: [Op; 11] = {
    use Op::*;
    [
        Add,
        Sub,
        And,
        Or,
        Xor,
        MinSigned,
        MaxSigned,
        MinUnsigned,
        MaxUnsigned,
        ShiftRight,
        ShiftRightSigned,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Lanes,
    /// A register that is the same to all lanes.
    Whole,
    Immediate,
}

/// An instruction with one result, and one to three inputs.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub opcode: Opcode,
    result: u8,
    pub value: Expr,
    pub inputs: SmallVec<[(u8, Role); 3]>,
    /// What it does to each pair of lanes, if that has a name.
    pub op: Option<Op>,
}

/// An instruction that adds up a function of the lanes of one or two registers.
#[derive(Debug)]
pub(super) struct Reducer {
    pub operation: Operation,
    /// The place among its inputs of the sum that it adds to.
    pub sum: Option<usize>,
    is_proved: OnceLock<bool>,
}

/// The instructions for lanes of one width.
#[derive(Debug, Default)]
pub(super) struct Lanes {
    pub bits: u8,
    pub count: usize,
    pub operations: Vec<Operation>,
    pub reducers: Vec<Reducer>,
    /// Those whose lanes are all copies of their inputs' lanes, as shuffles and packs.
    pub movers: Vec<Operation>,
}

/// What one file's functions share.
#[derive(Default)]
pub(crate) struct Catalog(Mutex<FxHashMap<(Features, u8), Arc<Lanes>>>);

impl Catalog {
    pub(super) fn of(&self, target: &Target, function: &Function, bits: u8) -> Arc<Lanes> {
        let mut each = self.0.lock().expect("nothing panicked");
        let lanes = each.entry((function.features, bits));
        Arc::clone(lanes.or_insert_with(|| Arc::new(Lanes::new(target, function, bits))))
    }
}

impl Operation {
    fn new(target: &Target, opcode: Opcode) -> Option<Operation> {
        let (info, record) = (target.info(opcode), &target.isa[opcode]);
        let (result, value) = info
            .result
            .filter(|result| result.1.width == target.isa.address_width)?;
        let is_plain =
            info.is_pure && !info.reads_pc && info.implicit_uses.is_empty() && record.count == 1;
        (is_plain && !record.has_fixed_registers && record.scratch_operands == 0).then_some(())?;
        let mut inputs: SmallVec<[(u8, Role); 3]> = SmallVec::new();
        for (slot, operand) in (0..).zip(record.operands) {
            match operand.kind {
                OperandKind::Immediate(_) => inputs.push((slot, Role::Immediate)),
                OperandKind::Register(_)
                    if target
                        .allowed(opcode, slot.into())
                        .intersects(target.integers) =>
                {
                    inputs.extend(operand.read.map(|_| (slot, Role::Whole)));
                }
                _ => return None,
            }
        }
        let immediates = inputs
            .iter()
            .filter(|input| input.1 == Role::Immediate)
            .count();
        (immediates <= 1 && (immediates + 1..=3).contains(&inputs.len())).then_some(Operation {
            opcode,
            result,
            value,
            inputs,
            op: None,
        })
    }

    pub fn eval(&self, inputs: &[u64]) -> u64 {
        let mut operands = [0; 8];
        (self.inputs.iter().zip(inputs))
            .for_each(|(input, &value)| operands[usize::from(input.0)] = value as i64);
        self.value.eval(&mut &operands[..]).unwrap_or(0)
    }

    /// The place among its inputs of the operand that a leaf of its semantics names.
    fn input_of(&self, leaf: &Expr) -> Option<usize> {
        self.inputs
            .iter()
            .position(|input| leaf.kind == ExprKind::Operand(input.0))
    }

    /// Whether the input at this place, which is an immediate, holds the number unchanged.
    pub fn holds(&self, target: &Target, place: usize, number: i64) -> bool {
        let kind = target.isa[self.opcode].operands[usize::from(self.inputs[place].0)].kind;
        template::fit(target, kind, Operand::Imm(number)) == Some(Operand::Imm(number))
    }

    pub fn inst(&self, target: &Target, def: Var, inputs: &[Operand]) -> Option<Inst> {
        let record = &target.isa[self.opcode];
        let mut operands: Operands = record.operands.iter().map(|_| def.into()).collect();
        (self.inputs.iter().zip(inputs))
            .for_each(|(input, &operand)| operands[usize::from(input.0)] = operand);
        let mut inst = Inst::new(self.opcode, operands);
        inst.set_def(target, self.result.into(), def);
        template::go_together(record, &inst.operands).then_some(inst)
    }

    pub fn term(&self, terms: &mut Terms, inputs: &[Term]) -> Term {
        terms.expression(&self.value, &mut |terms, leaf, _| {
            self.input_of(leaf)
                .map_or_else(|| terms.variable(leaf.width), |place| inputs[place])
        })
    }

    fn formula(&self, formula: &mut Formula, inputs: &[StepId]) -> Option<StepId> {
        formula.expand(&self.value, &mut |own, part| {
            Some(own.resize(inputs[self.input_of(part)?], part.width))
        })
    }
}

impl Reducer {
    /// Its inputs, for these values of the registers with lanes and of the sum.
    pub fn arguments<T: Copy>(&self, lanes: &[T], sum: T) -> SmallVec<[T; 3]> {
        let mut all = SmallVec::from_slice(lanes);
        self.sum.inspect(|&place| all.insert(place, sum));
        all
    }

    pub fn arity(&self) -> usize {
        self.operation.inputs.len() - usize::from(self.sum.is_some())
    }

    /// What it gives for one lane of each register, with all else zero.
    pub fn term(&self, lanes: &[u64]) -> u64 {
        self.operation.eval(&self.arguments(lanes, 0))
    }

    /// Whether it always gives its sum plus the term of each lane.
    pub fn is_proved(&self, lanes: &Lanes) -> bool {
        *self.is_proved.get_or_init(|| self.prove(lanes).is_some())
    }

    fn prove(&self, lanes: &Lanes) -> Option<()> {
        let (operation, width) = (&self.operation, self.operation.value.width);
        let inputs = |formula: &mut Formula| {
            Vec::from_iter(
                (0..operation.inputs.len() as u32).map(|at| formula.push(width, Kind::Input(at))),
            )
        };
        let (mut whole, mut parts) = (Formula::default(), Formula::default());
        let given = inputs(&mut whole);
        whole.result = operation.formula(&mut whole, &given)?;
        let (mut given, zero) = (inputs(&mut parts), parts.number(width, 0));
        parts.result = self.sum.map_or(zero, |place| given.remove(place));
        for lane in 0..lanes.count as u64 {
            let cut = |&input: &StepId| {
                let shifted =
                    parts.with_number(Op::ShiftRight, input, lane * u64::from(lanes.bits));
                let narrow = parts.resize(shifted, lanes.bits);
                parts.resize(narrow, width)
            };
            let cuts = Vec::from_iter(given.iter().map(cut));
            let term = operation.formula(&mut parts, &self.arguments(&cuts, zero))?;
            parts.result = parts.apply(Op::Add, width, &[parts.result, term]);
        }
        let piece = Piece {
            formula: parts.compacted(),
            inputs: operation
                .inputs
                .iter()
                .map(|_| KnownBits::unknown(width))
                .collect(),
            wanted: mask(width),
            may_hold_numbers: false,
        };
        let arguments = Vec::from_iter((0..operation.inputs.len() as u8).map(Argument::Input));
        matches!(
            prove(&piece, &whole.compacted(), &arguments, width),
            Verdict::Same
        )
        .then_some(())
    }
}

impl Lanes {
    fn new(target: &Target, function: &Function, bits: u8) -> Lanes {
        let count = usize::from(target.isa.address_width / bits);
        let mut lanes = Lanes {
            bits,
            count,
            ..Lanes::default()
        };
        let available = target
            .opcodes()
            .filter(|&opcode| function.has(target, opcode));
        for mut operation in available.filter_map(|opcode| Operation::new(target, opcode)) {
            for place in 0..operation.inputs.len() {
                if operation.inputs[place].1 == Role::Whole && lanes.keeps_apart(&operation, place)
                {
                    operation.inputs[place].1 = Role::Lanes;
                }
            }
            if operation.inputs.iter().any(|input| input.1 == Role::Lanes)
                && lanes.is_uniform(&operation)
            {
                operation.op = KNOWN.into_iter().find(|&op| lanes.applies(&operation, op));
                lanes.operations.push(operation);
            } else if lanes.only_moves(&operation) {
                lanes.movers.push(operation);
            } else {
                lanes.reducers.extend(lanes.reducer(operation));
            }
        }
        lanes
    }

    pub fn lane(&self, word: u64, lane: usize) -> u64 {
        word >> (lane * usize::from(self.bits)) & mask(self.bits)
    }

    /// The word with the low bits of what `each` gives for its lanes.
    pub fn word(&self, mut each: impl FnMut(usize) -> u64) -> u64 {
        (0..self.count).fold(0, |word, lane| {
            word | (each(lane) & mask(self.bits)) << (lane * usize::from(self.bits))
        })
    }

    pub fn splat(&self, value: u64) -> u64 {
        self.word(|_| value)
    }

    /// The operation that applies `op` to the lanes of two registers.
    pub fn operation(&self, op: Op) -> Option<usize> {
        self.operations.iter().position(|each| each.op == Some(op))
    }

    /// Whether the operation at this place always does what its name says.
    pub fn is_proved(&self, target: &Target, place: usize) -> bool {
        let (operation, mut terms) = (&self.operations[place], Terms::new());
        let inputs = [0, 1].map(|_| terms.variable(target.isa.address_width));
        let result = operation.term(&mut terms, &inputs);
        (0..self.count as u64).all(|lane| {
            let [result, left, right] = [result, inputs[0], inputs[1]].map(|word| {
                let shifted = terms.binary_with(Op::ShiftRight, word, lane * u64::from(self.bits));
                terms.resize(shifted, self.bits)
            });
            let meant = operation.op.map(|op| terms.binary(op, left, right));
            let differs = meant.map(|meant| terms.binary(Op::NotEqual, result, meant));
            differs.is_some_and(|differs| terms.solve(differs, CONFLICTS) == Answer::Never)
        })
    }

    /// Inputs for one sample. In the first they are equal, so that a test for that shows something.
    fn sample(&self, operation: &Operation, row: u64) -> SmallVec<[u64; 3]> {
        let word = |place: u64| {
            self.word(|lane| random(row, if row == 0 { 0 } else { place } * 8 + lane as u64))
        };
        let each = (0..).zip(&operation.inputs);
        each.map(|(place, input)| {
            if input.1 == Role::Immediate {
                1
            } else {
                word(place)
            }
        })
        .collect()
    }

    /// Whether each lane of an input changes that lane of the result, and no other.
    fn keeps_apart(&self, operation: &Operation, place: usize) -> bool {
        (0..self.count).all(|lane| {
            let (own, mut changed) = (mask(self.bits) << (lane * usize::from(self.bits)), 0);
            for row in 0..SAMPLES {
                let mut inputs = self.sample(operation, row);
                let before = operation.eval(&inputs);
                for other in [
                    !inputs[place],
                    self.splat(1),
                    self.splat(1 << (self.bits - 1)),
                ] {
                    inputs[place] = inputs[place] & !own | other & own;
                    changed |= before ^ operation.eval(&inputs);
                }
                if changed & !own != 0 {
                    return false;
                }
            }
            changed != 0
        })
    }

    /// Whether it does the same to every lane.
    fn is_uniform(&self, operation: &Operation) -> bool {
        (0..SAMPLES).all(|row| {
            let mut inputs = self.sample(operation, row);
            let with_lanes = inputs
                .iter_mut()
                .zip(&operation.inputs)
                .filter(|each| each.1.1 == Role::Lanes);
            with_lanes.for_each(|(value, _)| *value = self.splat(*value));
            let result = operation.eval(&inputs);
            result == self.splat(result)
        })
    }

    fn applies(&self, operation: &Operation, op: Op) -> bool {
        let is_binary = operation
            .inputs
            .iter()
            .map(|input| input.1)
            .eq([Role::Lanes; 2]);
        is_binary
            && (0..SAMPLES).all(|row| {
                let mut inputs = self.sample(operation, row);
                if matches!(op, Op::ShiftRight | Op::ShiftRightSigned) {
                    inputs[1] = self.splat(row);
                }
                operation.eval(&inputs) == self.apply(op, inputs[0], inputs[1])
            })
    }

    pub fn apply(&self, op: Op, left: u64, right: u64) -> u64 {
        self.word(|lane| {
            op.eval(
                self.bits,
                self.bits,
                [self.lane(left, lane), self.lane(right, lane), 0],
            )
        })
    }

    fn only_moves(&self, operation: &Operation) -> bool {
        (1..SAMPLES).all(|row| {
            let inputs = self.sample(operation, row);
            let (result, all) = (
                operation.eval(&inputs),
                inputs
                    .iter()
                    .flat_map(|&word| (0..self.count).map(move |lane| self.lane(word, lane))),
            );
            !inputs.contains(&result)
                && (0..self.count)
                    .all(|lane| all.clone().any(|each| each == self.lane(result, lane)))
                || (inputs.contains(&result) && inputs.len() > 1 && row > 1)
        })
    }

    fn reducer(&self, operation: Operation) -> Option<Reducer> {
        let (places, width) = (operation.inputs.len(), operation.value.width);
        operation
            .inputs
            .iter()
            .all(|input| input.1 != Role::Immediate)
            .then_some(())?;
        let mut reducer = Reducer {
            operation,
            sum: None,
            is_proved: OnceLock::new(),
        };
        for sum in (0..places).map(Some).chain([None]) {
            reducer.sum = sum;
            let adds_up = |row: u64| {
                let mut inputs = self.sample(&reducer.operation, row);
                let (result, start) = (
                    reducer.operation.eval(&inputs),
                    sum.map_or(0, |place| inputs.remove(place)),
                );
                let terms = (0..self.count).map(|lane| {
                    reducer.term(&Vec::from_iter(
                        inputs.iter().map(|&word| self.lane(word, lane)),
                    ))
                });
                result == terms.fold(start, u64::wrapping_add) & mask(width)
                    && (row == 0 || result != start)
            };
            if (1..=2).contains(&reducer.arity()) && (0..SAMPLES).all(adds_up) {
                return Some(reducer);
            }
        }
        None
    }
}
