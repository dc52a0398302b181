//! Finds a word whose lanes hold given values, by trying the core's instructions on the words of the
//! values that those come from. So a branch, a mask and a shift that all give a maximum get the same word.

mod proof;

use super::lanes::{Lanes, Operation, Reducer, Role};
use super::recipes::{RECIPES, Token};
use super::scalars::{Definition, ROWS, Samples, Scalars, Tuple};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tdopt_asm::machine::{Op, Target, mask, sign_extend};
use tdopt_ir::Var;
use tdopt_machine_desc::bitvec::Term;

/// How many words and constants are tried as inputs.
const MOST_NEAR: usize = 5;
const MOST_NUMBERS: usize = 4;
/// How many tuples a body may ask about.
const MOST_TUPLES: usize = 160;
const SHAPE_DEPTH: u32 = 5;

pub(super) type WordId = usize;

#[derive(Clone)]
pub(super) enum Kind<'a> {
    /// In place of these loads, which lie side by side.
    Load(Tuple),
    Number(u64),
    /// The low bits of a value in every lane.
    Splat(Var),
    Scalar(Var),
    Apply(&'a Operation, SmallVec<[WordId; 3]>),
}

pub(super) struct Word<'a> {
    pub kind: Kind<'a>,
    samples: Samples,
    /// The instructions that compute it, each once.
    cone: Vec<WordId>,
}

/// What a tuple's values come from.
#[derive(Default)]
struct Inputs {
    words: Vec<WordId>,
    numbers: Vec<u64>,
    /// Those that are the same for every lane.
    scalars: Vec<Var>,
}

pub(super) struct Words<'a> {
    target: &'a Target,
    pub lanes: &'a Lanes,
    pub scalars: Scalars<'a>,
    pub all: Vec<Word<'a>>,
    found: FxHashMap<Tuple, Option<WordId>>,
    terms: FxHashMap<WordId, Term>,
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl<'a> Words<'a> {
    pub fn new(target: &'a Target, lanes: &'a Lanes, scalars: Scalars<'a>) -> Words<'a> {
        Words {
            target,
            lanes,
            scalars,
            all: Vec::new(),
            found: FxHashMap::default(),
            terms: FxHashMap::default(),
        }
    }

    pub fn push(&mut self, kind: Kind<'a>) -> WordId {
        let (id, mut cone) = (self.all.len(), Vec::new());
        if let Kind::Apply(_, inputs) = &kind {
            inputs
                .iter()
                .flat_map(|&input| &self.all[input].cone)
                .for_each(|&each| add(&mut cone, each));
        }
        cone.extend((!matches!(kind, Kind::Number(_) | Kind::Splat(_))).then_some(id));
        let samples = self.evaluate(&kind);
        self.all.push(Word {
            kind,
            samples,
            cone,
        });
        id
    }

    fn evaluate(&mut self, kind: &Kind) -> Samples {
        match kind {
            Kind::Load(tuple) => self.wanted(tuple),
            Kind::Number(value) => [*value; ROWS],
            Kind::Splat(var) => self
                .scalars
                .samples(*var)
                .map(|value| self.lanes.splat(value)),
            Kind::Scalar(var) => self.scalars.samples(*var),
            Kind::Apply(operation, inputs) => {
                std::array::from_fn(|row| self.row(operation, inputs, row))
            }
        }
    }

    fn row(&self, operation: &Operation, inputs: &[WordId], row: usize) -> u64 {
        let values: SmallVec<[u64; 3]> = inputs
            .iter()
            .map(|&input| self.all[input].samples[row])
            .collect();
        operation.eval(&values)
    }

    fn wanted(&mut self, tuple: &[Var]) -> Samples {
        let each = Vec::from_iter(tuple.iter().map(|&var| self.scalars.samples(var)));
        std::array::from_fn(|row| self.lanes.word(|lane| each[lane][row]))
    }

    pub fn number(&mut self, value: u64) -> WordId {
        let known = self
            .all
            .iter()
            .position(|word| matches!(word.kind, Kind::Number(its) if its == value));
        known.unwrap_or_else(|| self.push(Kind::Number(value)))
    }

    /// The tuples that the values of one are computed from, if they are all computed alike.
    fn parts(&self, tuple: &[Var]) -> Vec<Tuple> {
        let (scalars, mut each) = (
            &self.scalars,
            Vec::from_iter(tuple.iter().map(|&var| self.scalars.inputs(var))),
        );
        let shape = |var: Var| scalars.shape(var, SHAPE_DEPTH).0;
        if each.iter().any(|inputs| inputs.len() != each[0].len()) {
            return Vec::new();
        }
        for lane in (1..tuple.len()).filter(|&lane| scalars.commutes(tuple[lane])) {
            if shape(each[lane][0]) != shape(each[0][0])
                && shape(each[lane][1]) == shape(each[0][0])
            {
                each[lane].swap(0, 1);
            }
        }
        (0..each[0].len())
            .map(|place| each.iter().map(|inputs| inputs[place]).collect())
            .collect()
    }

    /// Gathers the words of the tuples down to `depth` below this one and, with no depth, of its leaves alone.
    fn gather(&mut self, tuple: &Tuple, depth: Option<u32>, inputs: &mut Inputs) {
        let (mut open, mut place) = (vec![(tuple.clone(), 0)], 0);
        while let Some((own, level)) = open.get(place).cloned() {
            place += 1;
            let is_shared = own.iter().all(|&var| var == own[0]);
            let parts = if is_shared {
                Vec::new()
            } else {
                self.parts(&own)
            };
            if let Definition::Compute(inst) = self.scalars.definition(own[0]) {
                inst.operands
                    .iter()
                    .filter_map(|each| each.imm())
                    .for_each(|number| add(&mut inputs.numbers, number as u64));
            }
            let number = self.scalars.number(own[0]);
            match number.filter(|_| own.iter().all(|&var| self.scalars.number(var) == number)) {
                Some(number) => add(
                    &mut inputs.numbers,
                    sign_extend(number, self.target.isa.address_width) as u64,
                ),
                None if level > 0
                    && (parts.is_empty() || depth.is_some_and(|depth| level <= depth)) =>
                {
                    inputs.scalars.extend(is_shared.then_some(own[0]));
                    self.word(&own)
                        .inspect(|&word| add(&mut inputs.words, word));
                }
                None => {}
            }
            for part in parts {
                if open.len() < MOST_TUPLES && open.iter().all(|each| each.0 != part) {
                    open.push((part, level + 1));
                }
            }
        }
        inputs.words.truncate(MOST_NEAR);
        inputs.numbers.truncate(MOST_NUMBERS);
    }

    /// A word with the low bits of each value in its lane, as far as the samples show.
    pub fn word(&mut self, tuple: &Tuple) -> Option<WordId> {
        if let Some(&known) = self.found.get(tuple) {
            return known;
        }
        let word = (self.found.len() < MOST_TUPLES)
            .then(|| self.find(tuple))
            .flatten();
        *self.found.entry(tuple.clone()).or_insert(word)
    }

    fn find(&mut self, tuple: &Tuple) -> Option<WordId> {
        let wanted = self.wanted(tuple);
        if tuple.iter().all(|&var| self.scalars.number(var).is_some()) {
            return Some(self.number(wanted[0]));
        } else if tuple.iter().all(|&var| var == tuple[0]) {
            return Some(self.push(Kind::Splat(tuple[0])));
        } else if let Some(word) = self.loaded(tuple, &wanted) {
            return Some(word);
        }
        let mut leaves = Inputs::default();
        self.gather(tuple, None, &mut leaves);
        let direct = self.search(&wanted, &leaves);
        if direct.is_some_and(|word| self.all[word].cone.len() <= leaves.words.len() + 1) {
            return direct;
        }
        let mut near = Inputs::default();
        self.gather(tuple, Some(2), &mut near);
        let stepwise = self
            .search(&wanted, &near)
            .or_else(|| self.blended(tuple, &wanted, &near));
        let best = direct
            .into_iter()
            .chain(stepwise)
            .min_by_key(|&word| self.all[word].cone.len());
        best.or_else(|| {
            // One instruction joins just two.
            let scalars = Vec::from_iter(
                tuple
                    .iter()
                    .filter(|_| tuple.len() == 2)
                    .map(|&var| self.push(Kind::Scalar(var))),
            );
            self.moved(&wanted, &scalars)
        })
    }

    /// One load for narrow ones that fill a word, shuffled if they lie in another order.
    fn loaded(&mut self, tuple: &Tuple, wanted: &Samples) -> Option<WordId> {
        let loads = tuple.iter().map(|&var| Some(self.scalars.load(var)?.0));
        let mut loads: Vec<_> = loads.collect::<Option<_>>()?;
        loads.sort_by_key(|load| &load.address);
        let bytes = i64::from(self.lanes.bits / 8);
        (0..)
            .zip(&loads)
            .all(|(lane, load)| {
                load.bytes() == bytes && load.address == loads[0].address.offset(lane * bytes)
            })
            .then_some(())?;
        let sorted: Tuple = loads.iter().map(|load| load.data).collect();
        if sorted == *tuple {
            return Some(self.push(Kind::Load(sorted)));
        }
        let order = self.lanes.word(|lane| {
            sorted
                .iter()
                .position(|&var| var == tuple[lane])
                .unwrap_or(0) as u64
        });
        let inputs = [self.word(&sorted)?, self.number(order)];
        self.moved(wanted, &inputs)
    }

    fn moved(&mut self, wanted: &Samples, words: &[WordId]) -> Option<WordId> {
        let lanes = self.lanes;
        let takes_registers =
            |each: &&Operation| each.inputs.iter().all(|input| input.1 != Role::Immediate);
        // A shuffle works by the lanes of its selector.
        let mut movers = lanes
            .movers
            .iter()
            .chain(&lanes.operations)
            .filter(takes_registers);
        let (mover, inputs) = movers.find_map(|mover| {
            Some((
                mover,
                self.fits(mover, wanted, &vec![words; mover.inputs.len()])
                    .pop()?,
            ))
        })?;
        Some(self.push(Kind::Apply(mover, inputs)))
    }

    /// The choices of one candidate for each input with which an operation gives what is wanted.
    fn fits(
        &self,
        operation: &Operation,
        wanted: &Samples,
        candidates: &[&[WordId]],
    ) -> Vec<SmallVec<[WordId; 3]>> {
        let choices =
            (0..candidates.iter().map(|each| each.len()).product()).map(|mut number: usize| {
                let pick = |list: &&[WordId]| (list[number % list.len()], number /= list.len()).0;
                candidates
                    .iter()
                    .map(pick)
                    .collect::<SmallVec<[WordId; 3]>>()
            });
        let varies = |inputs: &SmallVec<[WordId; 3]>| {
            inputs
                .iter()
                .any(|&input| !matches!(self.all[input].kind, Kind::Number(_)))
        };
        choices
            .filter(|inputs| {
                varies(inputs)
                    && (0..ROWS).all(|row| self.row(operation, inputs, row) == wanted[row])
            })
            .collect()
    }

    /// The cheapest word that one instruction or one recipe makes of the inputs.
    fn search(&mut self, wanted: &Samples, inputs: &Inputs) -> Option<WordId> {
        let (lanes, known) = (self.lanes, self.all.len());
        let mut found = Vec::from_iter(
            inputs
                .words
                .iter()
                .copied()
                .filter(|&word| self.all[word].samples == *wanted),
        );
        if found.is_empty() && !inputs.words.is_empty() {
            let mut numbers = inputs.numbers.clone();
            add(&mut numbers, 0);
            let splats = Vec::from_iter(
                numbers
                    .iter()
                    .map(|&number| self.number(lanes.splat(number))),
            );
            let plain = Vec::from_iter(numbers.iter().map(|&number| self.number(number)));
            let scalars = Vec::from_iter(
                inputs
                    .scalars
                    .iter()
                    .map(|&var| self.push(Kind::Scalar(var))),
            );
            let with_lanes = [&inputs.words[..], &splats].concat();
            for operation in &lanes.operations {
                let fits = |place: usize| {
                    let held = plain
                        .iter()
                        .zip(&numbers)
                        .filter(|each| operation.holds(self.target, place, *each.1 as i64));
                    Vec::from_iter(held.map(|each| *each.0))
                };
                let candidates =
                    Vec::from_iter(operation.inputs.iter().enumerate().map(|(place, input)| {
                        match input.1 {
                            Role::Lanes => with_lanes.clone(),
                            Role::Whole => [&scalars[..], &plain].concat(),
                            Role::Immediate => fits(place),
                        }
                    }));
                for each in self.fits(
                    operation,
                    wanted,
                    &Vec::from_iter(candidates.iter().map(Vec::as_slice)),
                ) {
                    found.push(self.push(Kind::Apply(operation, each)));
                }
            }
            for (x, y) in with_lanes
                .iter()
                .flat_map(|&x| with_lanes.iter().map(move |&y| (x, y)))
            {
                found.extend(
                    RECIPES
                        .iter()
                        .filter_map(|recipe| self.cook(recipe, [x, y], wanted))
                        .collect::<Vec<_>>(),
                );
            }
        }
        // Among equals, one with an immediate needs no register for its constant.
        let registers = |word: WordId| match &self.all[word].kind {
            Kind::Apply(operation, _) if word >= known => operation
                .inputs
                .iter()
                .filter(|input| input.1 != Role::Immediate)
                .count(),
            _ => 0,
        };
        found
            .into_iter()
            .min_by_key(|&word| (self.all[word].cone.len(), registers(word)))
    }

    fn cook(&mut self, recipe: &[Token], inputs: [WordId; 2], wanted: &Samples) -> Option<WordId> {
        let lanes = self.lanes;
        let run = |row: usize| {
            let mut stack = SmallVec::<[u64; 4]>::new();
            for token in recipe {
                let value = match *token {
                    Token::Input(place) => self.all[inputs[place]].samples[row],
                    Token::Apply(op) => stack
                        .pop()
                        .zip(stack.pop())
                        .map(|(right, left)| lanes.apply(op, left, right))?,
                    Token::Number(value) => lanes.splat(value(lanes.bits)),
                    Token::Extreme(op) => extreme(lanes, wanted, op),
                };
                stack.push(value);
            }
            stack.pop()
        };
        (0..ROWS)
            .all(|row| run(row) == Some(wanted[row]))
            .then_some(())?;
        let mut stack = Vec::new();
        for token in recipe {
            let word = match *token {
                Token::Input(place) => inputs[place],
                Token::Apply(op) => stack
                    .pop()
                    .zip(stack.pop())
                    .and_then(|(right, left)| self.apply(op, left, right))?,
                Token::Number(value) => self.number(lanes.splat(value(lanes.bits))),
                Token::Extreme(op) => self.number(extreme(lanes, wanted, op)),
            };
            stack.push(word);
        }
        stack.pop()
    }

    pub fn apply(&mut self, op: Op, left: WordId, right: WordId) -> Option<WordId> {
        let lanes = self.lanes;
        Some(self.push(Kind::Apply(
            &lanes.operations[lanes.operation(op)?],
            smallvec![left, right],
        )))
    }

    /// A choice as a comparison of lanes, whose mask picks between the words of both arms.
    fn blended(&mut self, tuple: &Tuple, wanted: &Samples, near: &Inputs) -> Option<WordId> {
        let [_, _, first, second] = &self.parts(tuple)[..] else {
            return None;
        };
        let mut holds = Vec::new();
        for &var in tuple {
            let Definition::Join(choice, _) = self.scalars.definition(var) else {
                return None;
            };
            let [left, right] = choice.sides.map(|side| self.scalars.samples(side));
            holds.push(Vec::from_iter((0..ROWS).map(|row| {
                choice
                    .relation
                    .holds(left[row], right[row], self.target.isa.address_width)
            })));
        }
        let (first, second) = (self.word(first)?, self.word(second)?);
        let blend = [(true, second), (false, first)]
            .into_iter()
            .find_map(|(way, other)| {
                let masks = std::array::from_fn(|row| {
                    self.lanes
                        .word(|lane| if holds[lane][row] == way { u64::MAX } else { 0 })
                });
                let (masks, change) = (
                    self.search(&masks, near)?,
                    self.apply(Op::Xor, first, second)?,
                );
                let picked = self.apply(Op::And, change, masks)?;
                self.apply(Op::Xor, other, picked)
            })?;
        // With zero in one arm, less will do.
        let masks = self.all[blend]
            .cone
            .iter()
            .rev()
            .copied()
            .take(4)
            .chain([first, second]);
        let simpler = self.search(
            wanted,
            &Inputs {
                words: masks.filter(|&word| word != blend).collect(),
                ..Inputs::default()
            },
        );
        Some(
            simpler
                .filter(|&word| self.all[word].cone.len() < self.all[blend].cone.len())
                .unwrap_or(blend),
        )
    }

    /// A reducer, and words for it whose lanes' terms are the values times their factors.
    pub fn reduction(
        &mut self,
        tuple: &Tuple,
        factors: &[i64],
        has_sum: bool,
    ) -> Option<(&'a Reducer, Vec<WordId>)> {
        let (lanes, whole) = (self.lanes, mask(self.target.isa.address_width));
        let values = Vec::from_iter(tuple.iter().map(|&var| self.scalars.samples(var)));
        let mut reducers = Vec::from_iter(&lanes.reducers);
        reducers.sort_by_key(|reducer| reducer.sum.is_some() != has_sum);
        for depth in [None, Some(2), Some(0)]
            .into_iter()
            .filter(|_| !reducers.is_empty())
        {
            let mut inputs = Inputs::default();
            match depth {
                Some(0) => inputs.words.extend(self.word(tuple)),
                _ => self.gather(tuple, depth, &mut inputs),
            }
            inputs
                .words
                .push(self.number(lanes.word(|lane| factors[lane] as u64)));
            for &reducer in &reducers {
                let pairs = inputs
                    .words
                    .iter()
                    .flat_map(|&x| inputs.words.iter().map(move |&y| vec![x, y]));
                let agrees = |words: &Vec<WordId>| {
                    (0..ROWS)
                        .flat_map(|row| (0..lanes.count).map(move |lane| (row, lane)))
                        .all(|(row, lane)| {
                            let own = Vec::from_iter(
                                words
                                    .iter()
                                    .map(|&word| lanes.lane(self.all[word].samples[row], lane)),
                            );
                            reducer.term(&own)
                                == values[lane][row].wrapping_mul(factors[lane] as u64) & whole
                        })
                };
                if let Some(words) = pairs
                    .map(|pair| pair[..reducer.arity()].to_vec())
                    .find(agrees)
                    .filter(|_| reducer.is_proved(lanes))
                {
                    return Some((reducer, words));
                }
            }
        }
        None
    }
}

/// The least or the greatest lane of all samples, in every lane.
fn extreme(lanes: &Lanes, samples: &Samples, op: Op) -> u64 {
    let all = samples
        .iter()
        .fold(samples[0], |all, &row| lanes.apply(op, all, row));
    (0..lanes.count).fold(all, |best, lane| {
        lanes.apply(op, best, lanes.splat(lanes.lane(all, lane)))
    })
}
