//! Looks for operands with which an instruction gives what a piece of code gives, on samples.

use super::formula::{Formula, Outcome};
use super::pieces::Piece;
use super::samples::{self, ROWS, Row};
use super::subject::{FEW_NUMBERS, MOST_ROLES, Numbers, Output, Role, Subject};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::cell::OnceCell;
use tdopt_asm::machine::{mask, sign_extend};

/// The most ways to fill one instruction that are kept. They differ in which input is overwritten.
const MOST_WAYS: usize = 6;
/// The most registers that hold a constant, or repeat an input.
const MOST_SPARE: usize = 2;
/// A piece of so few steps does not pay for more than one.
const SHORT_PIECE: usize = 5;
const MOST_HELD_NUMBERS: usize = 7;
/// The most guesses at an instruction's only immediate, and at each of several.
const MOST_GUESSES: [usize; 2] = [24, 8];
/// The same where a register is spare, as the ways to fill that multiply them.
const FEWER_GUESSES: [usize; 2] = [10, 4];
/// The same for an instruction on lanes, which has no spare register beside an immediate.
const PACKED_GUESSES: [usize; 2] = [3, 3];
/// How many rows decide whether the others are worth making.
const FIRST_ROWS: u64 = 3;
/// A near miss agrees on so many different results at least, and on this share of the rows.
const NEAR: (usize, f64) = (10, 0.3);
/// On so many of those rows it must do more than pass one input on, as much code does for some inputs.
const TELLING_ROWS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The output does not depend on it.
    Open,
    /// One of the piece's inputs.
    Input(u8),
    /// A register that holds this number.
    Held(u64),
    Number(i64),
}

pub type Arguments = SmallVec<[Argument; 6]>;

/// An instruction that agrees with a piece on some rows only.
#[derive(Clone, Debug)]
pub struct Likeness {
    pub share: f64,
    pub arguments: Arguments,
    pub row: Row,
    pub outcome: Outcome,
}

/// A piece, with all that its comparisons share.
pub struct Probe<'p> {
    piece: &'p Piece,
    whole: u8,
    numbers: Vec<i64>,
    held: Vec<u64>,
    guesses: OnceCell<Vec<i64>>,
    first: Vec<Row>,
    rest: OnceCell<Vec<Row>>,
    multiplies: [bool; 2],
    may_have_lanes: bool,
    most_spare: usize,
}

/// The ways to fill an instruction, one operand after another.
struct Filling<'f> {
    probe: &'f Probe<'f>,
    subject: &'f Subject,
    is_packed: bool,
    /// The registers and words, and then the immediates, each with the guesses at it.
    registers: SmallVec<[usize; 6]>,
    immediates: SmallVec<[(usize, SmallVec<[i64; 24]>); 2]>,
    arguments: Arguments,
}

impl<'p> Probe<'p> {
    pub fn new(piece: &'p Piece, whole: u8) -> Probe<'p> {
        let numbers = samples::numbers(piece);
        let own = numbers.iter().filter(|_| piece.may_hold_numbers);
        let near = own.clone().take(2);
        let near = near.flat_map(|&each| [each.wrapping_neg(), each.wrapping_sub(1)]);
        let all = [0].into_iter().chain(own.copied()).chain(near);
        let mut held = distinct(all.map(|number| number as u64 & mask(whole)));
        held.truncate(MOST_HELD_NUMBERS);
        Probe {
            piece,
            whole,
            first: samples::rows(piece, &numbers, 0..FIRST_ROWS),
            multiplies: [false, true].map(|by_variable| piece.formula.multiplies(by_variable)),
            may_have_lanes: piece.formula.may_have_lanes(whole),
            most_spare: if piece.formula.steps.len() <= SHORT_PIECE {
                1
            } else {
                MOST_SPARE
            },
            numbers,
            held,
            guesses: OnceCell::new(),
            rest: OnceCell::new(),
        }
    }

    fn rest(&self) -> &[Row] {
        (self.rest).get_or_init(|| samples::rows(self.piece, &self.numbers, FIRST_ROWS..ROWS))
    }

    /// What an immediate may be, if the piece's constants are its value, or come from it.
    fn guesses(&self) -> &[i64] {
        self.guesses.get_or_init(|| {
            let (whole, own) = (i64::from(self.whole), || self.numbers.iter().copied());
            let as_bits = |number: i64| {
                let bits = number as u64 & mask(self.whole);
                let ones = i64::from(bits.count_ones().min(self.whole.into()));
                let zeros = i64::from(bits.trailing_zeros());
                [zeros, ones, ones - 1, ones + 1, bits as i64]
            };
            let as_amount = |number: i64| {
                [whole, whole - 1, 0]
                    .map(|total| total.wrapping_sub(number))
                    .into_iter()
                    .chain([number.wrapping_sub(1), number.wrapping_add(1), number / 8])
            };
            let gaps = self
                .numbers
                .windows(2)
                .map(|two| two[0].wrapping_sub(two[1]));
            let derived = own().flat_map(as_amount).chain(own().flat_map(as_bits));
            distinct(own().chain([0]).chain(gaps).chain(derived))
        })
    }

    /// Whether the two are enough alike to be worth evaluating.
    fn may_match(&self, output: &Output) -> bool {
        let (own, its) = (&self.piece.formula, &output.formula);
        let [multiplies, by_variable] = self.multiplies;
        own.access_kind() == its.access_kind()
            && own.steps.len() <= output.longest
            && !self.first.is_empty()
            && (self.may_have_lanes || !output.is_packed)
            && (!by_variable || its.multiplies(false))
            && (multiplies || !own.tables.is_empty() || !its.multiplies(true))
    }

    #[inline]
    fn outcome(
        &self,
        formula: &Formula,
        with: &[Argument],
        row: &Row,
        room: &mut Vec<u64>,
    ) -> Outcome {
        let mut inputs = [0; MOST_ROLES];
        for (input, argument) in inputs.iter_mut().zip(with) {
            *input = match *argument {
                Argument::Open => 0,
                Argument::Input(number) => row.inputs[usize::from(number)],
                Argument::Held(value) => value,
                Argument::Number(value) => value as u64,
            };
        }
        let mut outcome = formula.eval(&inputs, row.loaded, room);
        outcome.result &= self.piece.wanted;
        outcome
    }

    /// The ways to fill a subject with which an output agrees on every row.
    pub fn fits(&self, subject: &Subject, output: &Output) -> Vec<Arguments> {
        let (mut found, mut room) = (Vec::new(), Vec::new());
        self.fill(subject, output, &mut |arguments| {
            let mut agrees =
                |row| self.outcome(&output.formula, arguments, row, &mut room) == row.outcome;
            if self.first.iter().all(&mut agrees)
                && self.rest().iter().all(agrees)
                && go_together(subject, arguments)
            {
                found.push(Arguments::from_slice(arguments));
            }
        });
        let held = |all: &Arguments| {
            let costs = |each: &&Argument| matches!(each, Argument::Held(1..));
            all.iter().filter(costs).count()
        };
        found.sort_by_key(held);
        found.truncate(MOST_WAYS);
        // A comparison with one number is false on nearly all inputs, and so is like anything.
        let is_constant = || (self.rest().iter()).all(|row| row.outcome == self.first[0].outcome);
        found.retain(|_| !is_constant());
        found
    }

    /// The way that agrees most often, if it is often but not always. Each input is used once.
    pub fn nearest(&self, subject: &Subject, output: &Output) -> Option<Likeness> {
        let (mut best, mut room) = (None::<Likeness>, Vec::new());
        (output.inputs(&subject.roles).count() == self.piece.inputs.len()).then_some(())?;
        self.fill(subject, output, &mut |arguments| {
            let mut outcome = |row: &Row| self.outcome(&output.formula, arguments, row, &mut room);
            if self.first.iter().all(|row| outcome(row) != row.outcome) {
                return;
            }
            let rows = self.first.iter().chain(self.rest());
            let (same, other): (Vec<_>, Vec<_>) =
                (rows.map(|row| (row, outcome(row)))).partition(|each| each.0.outcome == each.1);
            let share = same.len() as f64 / (same.len() + other.len()) as f64;
            let results = FxHashSet::from_iter(same.iter().map(|each| each.1.result));
            let is_telling = |input: usize| {
                let copy = |row: &Row| row.inputs[input] & self.piece.wanted;
                let other = same.iter().filter(|each| each.1.result != copy(each.0));
                other.count() >= TELLING_ROWS
            };
            let size = |row: &Row| {
                let each = row.inputs.iter().chain([&row.loaded]);
                each.map(|&input| sign_extend(input, self.whole).unsigned_abs())
                    .max()
            };
            if let Some(&(&row, outcome)) = other.iter().min_by_key(|each| size(each.0))
                && results.len() >= NEAR.0
                && (0..self.piece.inputs.len()).all(is_telling)
                && share > best.as_ref().map_or(NEAR.1, |best| best.share)
                && go_together(subject, arguments)
            {
                best = Some(Likeness {
                    share,
                    arguments: Arguments::from_slice(arguments),
                    row,
                    outcome,
                });
            }
        });
        best
    }

    /// A row on which a formula differs, among so many beyond the usual ones.
    pub fn counterexample(&self, formula: &Formula, with: &[Argument], count: u64) -> Option<Row> {
        let (rows, mut room) = (
            samples::rows(self.piece, &self.numbers, ROWS..ROWS + count),
            Vec::new(),
        );
        (rows.into_iter()).find(|row| self.outcome(formula, with, row, &mut room) != row.outcome)
    }

    /// What an output gives on a row that was found in another way.
    pub fn likeness(&self, output: &Output, arguments: &Arguments, row: Row) -> Likeness {
        Likeness {
            share: 1.0,
            arguments: arguments.clone(),
            outcome: self.outcome(&output.formula, arguments, &row, &mut Vec::new()),
            row,
        }
    }

    /// Visits each way to give an output all the piece's inputs.
    fn fill(&self, subject: &Subject, output: &Output, visit: &mut dyn FnMut(&[Argument])) {
        let registers = SmallVec::from_iter(output.inputs(&subject.roles));
        let spare = registers.len().checked_sub(self.piece.inputs.len());
        let roles = subject.roles.iter().enumerate();
        let immediates = roles.filter_map(|(at, role)| match role {
            Role::Number(numbers) if output.reads >> at & 1 != 0 => Some((at, numbers)),
            _ => None,
        });
        let most_spare = match output.is_packed {
            true => usize::from(immediates.clone().next().is_none()),
            false => self.most_spare,
        };
        if spare.is_none_or(|spare| spare > most_spare) || !self.may_match(output) {
            return;
        }
        let limits = match spare {
            _ if output.is_packed => PACKED_GUESSES,
            Some(0) => MOST_GUESSES,
            _ => FEWER_GUESSES,
        };
        let most = limits[usize::from(immediates.clone().count() > 1)];
        let guessed = |(at, numbers): (usize, &Numbers)| match numbers {
            Numbers::Few(all) if all.len() <= 4 => (at, SmallVec::from_slice(all)),
            _ => {
                let fitting = self.guesses().iter().filter_map(|&each| numbers.fit(each));
                (at, fitting.take(most).collect())
            }
        };
        let mut filling = Filling {
            probe: self,
            subject,
            is_packed: output.is_packed,
            registers,
            immediates: immediates.map(guessed).collect(),
            arguments: SmallVec::from_elem(Argument::Open, subject.roles.len()),
        };
        filling.register(0, (1 << self.piece.inputs.len()) - 1, visit);
    }
}

impl Filling<'_> {
    /// `unused` has a bit for each input that no register has yet.
    fn register(&mut self, at: usize, unused: u32, visit: &mut dyn FnMut(&[Argument])) {
        let Some(&role) = self.registers.get(at) else {
            return self.immediate(0, self.may_try_all(), visit);
        };
        let has_spare = self.registers.len() - at > unused.count_ones() as usize;
        for input in 0..self.probe.piece.inputs.len() as u8 {
            if has_spare && !self.is_packed || unused >> input & 1 != 0 {
                self.arguments[role] = Argument::Input(input);
                self.register(at + 1, unused & !(1 << input), visit);
            }
        }
        if has_spare && self.subject.word(role).is_none() {
            // The first is zero.
            let count = if self.is_packed { 1 } else { MOST_HELD_NUMBERS };
            for &value in self.probe.held.iter().take(count) {
                self.arguments[role] = Argument::Held(value);
                self.register(at + 1, unused, visit);
            }
        }
    }

    /// Whether there are few enough immediates, and no constant in a register to multiply them by.
    fn may_try_all(&self) -> bool {
        let count = |(role, _): &(usize, _)| match &self.subject.roles[*role] {
            Role::Number(Numbers::Few(all)) => all.len() as u64,
            _ => u64::MAX,
        };
        let all = self.immediates.iter().map(count);
        !self.is_packed
            && all.fold(1, u64::saturating_mul) <= FEW_NUMBERS
            && !(self.arguments.iter()).any(|each| matches!(each, Argument::Held(_)))
    }

    fn immediate(&mut self, at: usize, tries_all: bool, visit: &mut dyn FnMut(&[Argument])) {
        let Some(&(role, _)) = self.immediates.get(at) else {
            return visit(&self.arguments);
        };
        for place in 0.. {
            let number = match &self.subject.roles[role] {
                Role::Number(Numbers::Few(all)) if tries_all => all.get(place),
                _ => self.immediates[at].1.get(place),
            };
            let Some(&number) = number else { break };
            self.arguments[role] = Argument::Number(number);
            self.immediate(at + 1, tries_all, visit);
        }
    }
}

/// Whether the immediates meet the record's condition. An output that reads only some is judged later.
fn go_together(subject: &Subject, arguments: &[Argument]) -> bool {
    let number = |(role, argument): (&Role, &Argument)| match (role, *argument) {
        (_, Argument::Number(number)) => Some(number),
        (Role::Number(_), _) => None,
        _ => Some(0),
    };
    let numbers: Option<Vec<i64>> = subject.roles.iter().zip(arguments).map(number).collect();
    (subject.when.zip(numbers)).is_none_or(|(when, numbers)| when.holds(&numbers))
}

fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for each in all {
        if !kept.contains(&each) {
            kept.push(each);
        }
    }
    kept
}
