//! The values of a body as the input computes them: on samples, and as terms for a proof.

use crate::passes::select::behaviour::samples::random;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use tdopt_asm::machine::{ExprKind, Op, Target, mask, sign_extend};
use tdopt_ir::analysis::branch::Relation;
use tdopt_ir::nest::{Access, Choice, Statement, each};
use tdopt_ir::{Inst, Var, constant};
use tdopt_machine_desc::bitvec::{Model, Term, Terms};

pub(super) const ROWS: usize = 32;
pub(super) type Samples = [u64; ROWS];
/// A value for each lane, the lowest first.
pub(super) type Tuple = SmallVec<[Var; 4]>;

#[derive(Clone, Copy)]
pub(super) enum Definition<'a> {
    Number(u64),
    /// With its place in the body.
    Load(&'a Access, usize),
    Compute(&'a Inst),
    Join(&'a Choice, [Var; 2]),
    Unknown,
}

/// What is taken for granted of a value from before the nest, which a test must then show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Any,
    Unsigned,
    Signed,
}

pub(super) struct Scalars<'a> {
    target: &'a Target,
    definitions: FxHashMap<Var, Definition<'a>>,
    /// The invariants that are taken to fit a lane, with that width and whether they are signed.
    pub fitting: FxHashMap<Var, (u8, bool)>,
    /// The constants of the body, beside which things tend to change.
    numbers: Vec<u64>,
    samples: FxHashMap<Var, Samples>,
    /// The values of the leaves for which a proof has failed. They take the last rows.
    lessons: Vec<FxHashMap<Var, u64>>,
    pub terms: Terms,
    known: FxHashMap<Var, Term>,
    leaves: Vec<(Var, Term)>,
}

impl<'a> Scalars<'a> {
    pub fn new(
        target: &'a Target,
        body: &'a [Statement],
        numbers: &FxHashMap<Var, i64>,
    ) -> Scalars<'a> {
        let whole = mask(target.isa.address_width);
        let mut definitions = FxHashMap::from_iter(
            numbers
                .iter()
                .map(|(&var, &value)| (var, Definition::Number(value as u64 & whole))),
        );
        let loads = body
            .iter()
            .enumerate()
            .filter_map(|(place, each)| Some((each.as_load()?, place)));
        definitions.extend(loads.map(|(load, place)| (load.data, Definition::Load(load, place))));
        let mut seen = Vec::new();
        each(body, &mut |statement| {
            seen.extend(
                statement
                    .inputs(target)
                    .iter()
                    .filter_map(|var| Some(*numbers.get(var)? as u64)),
            );
            match statement {
                Statement::Compute(inst)
                    if target.info(inst.opcode).is_pure && inst.symbols().next().is_none() =>
                {
                    let is_whole = target.info(inst.opcode).result.is_some_and(|each| {
                        !each
                            .1
                            .any(&mut |part| matches!(part.kind, ExprKind::Register(_)))
                    });
                    definitions.extend(
                        inst.result(target)
                            .filter(|_| is_whole)
                            .map(|var| (var, Definition::Compute(inst))),
                    );
                }
                Statement::Choice(choice)
                    if choice
                        .arms
                        .iter()
                        .flatten()
                        .all(|each| each.as_loop().is_none()) =>
                {
                    definitions.extend(
                        choice
                            .joins
                            .iter()
                            .map(|join| (join.0, Definition::Join(choice, join.1))),
                    );
                }
                _ => {}
            }
        });
        Scalars {
            target,
            definitions,
            fitting: FxHashMap::default(),
            numbers: seen,
            samples: FxHashMap::default(),
            lessons: Vec::new(),
            terms: Terms::new(),
            known: FxHashMap::default(),
            leaves: Vec::new(),
        }
    }

    pub fn definition(&self, var: Var) -> Definition<'a> {
        let hardwired = constant::hardwired(self.target, var).map(Definition::Number);
        hardwired
            .or(self.definitions.get(&var).copied())
            .unwrap_or(Definition::Unknown)
    }

    pub fn number(&self, var: Var) -> Option<u64> {
        match self.definition(var) {
            Definition::Number(value) => Some(value),
            _ => None,
        }
    }

    pub fn load(&self, var: Var) -> Option<(&'a Access, usize)> {
        match self.definition(var) {
            Definition::Load(load, place) => Some((load, place)),
            _ => None,
        }
    }

    pub fn inputs(&self, var: Var) -> SmallVec<[Var; 4]> {
        match self.definition(var) {
            Definition::Compute(inst) => inst.uses(self.target).collect(),
            Definition::Join(choice, values) => choice.sides.into_iter().chain(values).collect(),
            _ => SmallVec::new(),
        }
    }

    pub fn commutes(&self, var: Var) -> bool {
        let Definition::Compute(inst) = self.definition(var) else {
            return false;
        };
        let mut binaries = self.target.binaries.iter();
        binaries.any(|each| each.1 == inst.opcode && each.0.is_commutative())
            && self.inputs(var).len() == 2
    }

    /// A hash that the lanes of one computation share, and the first load in it, by address.
    pub fn shape(&self, var: Var, depth: u32) -> (u64, Option<&'a Access>) {
        let mut hasher = FxHasher::default();
        let mut parts = Vec::from_iter(
            self.inputs(var)
                .into_iter()
                .filter(|_| depth > 0)
                .map(|input| self.shape(input, depth - 1)),
        );
        if self.commutes(var) {
            parts.sort_by_key(|part| part.0);
        }
        parts.iter().for_each(|part| part.0.hash(&mut hasher));
        let own = self.load(var).map(|each| each.0);
        own.map(|load| (&load.address.terms, load.shape.bytes))
            .hash(&mut hasher);
        if let Definition::Compute(inst) = self.definition(var) {
            inst.opcode.hash(&mut hasher);
        }
        let first = parts
            .into_iter()
            .filter_map(|part| part.1)
            .chain(own)
            .min_by_key(|load| &load.address);
        (hasher.finish(), first)
    }

    /// How many bits a leaf has, and whether the higher ones repeat its sign.
    fn leaf(&self, var: Var) -> (u8, bool) {
        let loaded = self.load(var).map(|(load, _)| load.shape).filter(|shape| {
            shape
                .signed_width
                .is_none_or(|width| width == self.target.isa.address_width)
        });
        let loaded = loaded.map(|shape| (8 * shape.bytes, shape.signed_width.is_some()));
        loaded
            .or(self.fitting.get(&var).copied())
            .unwrap_or((self.target.isa.address_width, false))
    }

    fn invent(&self, var: Var, row: usize, bits: u8) -> u64 {
        if let Some(&value) = self
            .lessons
            .get(ROWS - 1 - row)
            .and_then(|lesson| lesson.get(&var))
        {
            return value;
        }
        let (noise, choice) = (
            random(row as u64, var.0.into()),
            random(var.0.into(), row as u64) as usize,
        );
        let beside = |number: u64| {
            number
                .wrapping_add((choice / 64 % 3) as u64)
                .wrapping_sub(1)
        };
        match row % 8 {
            3 => beside([0, 1 << (bits - 1)][choice % 2]),
            5 if !self.numbers.is_empty() => beside(self.numbers[choice % self.numbers.len()]),
            6 => beside(random(row as u64, 0)),
            7 => sign_extend(noise, 2 + (choice % usize::from(bits.min(16) - 1)) as u8) as u64,
            _ => noise,
        }
    }

    pub fn samples(&mut self, var: Var) -> Samples {
        if let Some(known) = self.samples.get(&var) {
            return *known;
        }
        let (target, width) = (self.target, self.target.isa.address_width);
        let inputs = Vec::from_iter(
            self.inputs(var)
                .into_iter()
                .map(|input| (input, self.samples(input))),
        );
        let (definition, (bits, is_signed)) = (self.definition(var), self.leaf(var));
        let samples = std::array::from_fn(|row| {
            let value_of = |var: Var| Some(inputs.iter().find(|input| input.0 == var)?.1[row]);
            mask(width)
                & match definition {
                    Definition::Number(value) => value,
                    Definition::Compute(inst) => {
                        constant::result(target, inst, value_of).unwrap_or(0)
                    }
                    Definition::Join(choice, _) => {
                        inputs[if choice
                            .relation
                            .holds(inputs[0].1[row], inputs[1].1[row], width)
                        {
                            2
                        } else {
                            3
                        }]
                        .1[row]
                    }
                    _ if is_signed => sign_extend(self.invent(var, row, bits), bits) as u64,
                    _ => self.invent(var, row, bits) & mask(bits),
                }
        });
        *self.samples.entry(var).or_insert(samples)
    }

    pub fn term(&mut self, var: Var) -> Term {
        if let Some(&known) = self.known.get(&var) {
            return known;
        }
        let width = self.target.isa.address_width;
        let inputs = Vec::from_iter(
            self.inputs(var)
                .into_iter()
                .map(|input| (input, self.term(input))),
        );
        let term = match self.definition(var) {
            Definition::Number(value) => self.terms.constant(width, value),
            Definition::Compute(inst) => {
                let value = self
                    .target
                    .info(inst.opcode)
                    .result
                    .expect("it has one result")
                    .1;
                let result = self.terms.expression(&value, &mut |terms, leaf, _| {
                    let operand = inst.operand_of(leaf);
                    let register = operand
                        .and_then(|each| inputs.iter().find(|input| Some(input.0) == each.used()));
                    match (register, operand.and_then(|each| each.imm())) {
                        (Some(input), _) => input.1,
                        (_, Some(number)) => terms.constant(64, number as u64),
                        _ => terms.variable(leaf.width),
                    }
                });
                self.terms.resize(result, width)
            }
            Definition::Join(choice, _) => {
                let holds = self.relation(choice.relation, [inputs[0].1, inputs[1].1]);
                self.terms.select(holds, inputs[2].1, inputs[3].1)
            }
            _ => {
                let (bits, is_signed) = self.leaf(var);
                let leaf = self.terms.variable(bits);
                self.leaves.push((var, leaf));
                if is_signed {
                    self.terms.resize_signed(leaf, width)
                } else {
                    self.terms.resize(leaf, width)
                }
            }
        };
        *self.known.entry(var).or_insert(term)
    }

    fn relation(&mut self, relation: Relation, [left, right]: [Term; 2]) -> Term {
        use Op::*;
        for op in [
            Equal,
            NotEqual,
            LessSigned,
            LessOrEqualSigned,
            LessUnsigned,
            LessOrEqualUnsigned,
        ] {
            if Relation::of(op) == relation {
                return self.terms.binary(op, left, right);
            } else if Relation::of(op) == relation.mirrored() {
                return self.terms.binary(op, right, left);
            }
        }
        self.terms.variable(1)
    }

    /// Makes a row of the values that told two terms apart. Says whether there was room for it.
    pub fn learn(&mut self, model: &Model) -> bool {
        self.lessons.push(
            self.leaves
                .iter()
                .map(|&(var, leaf)| (var, model.value(leaf)))
                .collect(),
        );
        self.samples.clear();
        self.lessons.len() <= 4
    }
}
