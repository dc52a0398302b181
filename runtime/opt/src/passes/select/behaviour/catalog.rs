//! The instructions that code is compared with, and what the comparisons of each shape have found.
//!
//! A result depends on nothing but the piece, so threads may share them in any order.

use super::super::price::Prices;
use super::compare::{Arguments, Likeness, Probe};
use super::pieces::{Piece, Reach};
use super::proof::{Verdict, prove};
use super::subject::Subject;
use super::tables::{self, Anchors};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock};
use tdopt_asm::Source;
use tdopt_asm::machine::{Features, Opcode, Target};
use tdopt_ir::Function;

/// Operands with which one output of a subject agrees with a piece on all samples.
#[derive(Debug)]
pub struct Fit {
    pub subject: usize,
    pub output: usize,
    pub arguments: Arguments,
    pub piece: Arc<Piece>,
    verdict: OnceLock<Verdict>,
}

impl Fit {
    /// The fits of one subject, which has this number.
    pub fn all(
        probe: &Probe,
        piece: &Arc<Piece>,
        (number, subject): (usize, &Subject),
    ) -> Vec<Arc<Fit>> {
        let mut all = Vec::new();
        for (output, each) in subject.outputs.iter().enumerate() {
            all.extend(probe.fits(subject, each).into_iter().map(|arguments| {
                Arc::new(Fit {
                    subject: number,
                    output,
                    arguments,
                    piece: Arc::clone(piece),
                    verdict: OnceLock::new(),
                })
            }));
        }
        all
    }

    pub fn verdict(&self, subject: &Subject, whole: u8) -> Verdict {
        let formula = &subject.outputs[self.output].formula;
        *(self.verdict).get_or_init(|| prove(&self.piece, formula, &self.arguments, whole))
    }
}

type Memo<T> = Mutex<FxHashMap<Arc<Piece>, Vec<T>>>;

pub struct Catalog {
    pub opcodes: Vec<Opcode>,
    pub subjects: Vec<Subject>,
    pub whole: u8,
    fits: Memo<Arc<Fit>>,
    likenesses: Memo<(usize, Likeness)>,
}

/// What one file's functions share.
#[derive(Default)]
pub struct Catalogs {
    /// By the extensions that may be used, those that the compiler had, and whether size is the aim.
    each: Mutex<FxHashMap<(Features, Features, bool), Arc<Catalog>>>,
    anchors: OnceLock<Anchors>,
    pub lanes: crate::passes::nests::pack::Catalog,
}

impl Catalogs {
    pub(super) fn of(&self, prices: Prices, function: &Function) -> Arc<Catalog> {
        let key = (
            function.features,
            function.terms.architecture,
            prices.is_for_size,
        );
        let mut each = self.each.lock().expect("nothing panicked");
        Arc::clone(
            each.entry(key)
                .or_insert_with(|| Arc::new(Catalog::new(prices, key.0, key.1))),
        )
    }

    pub(super) fn anchors(&self, source: &Source) -> &Anchors {
        self.anchors.get_or_init(|| tables::anchors(source))
    }
}

/// Whether a compiler with these extensions may have left work for an instruction. One that it has,
/// it has used, and one that it must have is covered by the patterns, if there are any for it.
pub fn is_news(target: &Target, opcode: Opcode, architecture: Features) -> bool {
    let record = &target.isa[opcode];
    let is_covered = || {
        let builds_constants = || {
            let mut steps = target.isa.recipes.iter().flat_map(|recipe| recipe.steps);
            steps.any(|step| step.opcode == opcode)
        };
        target.isa.tiles.iter().any(|tile| tile.opcode == opcode) || builds_constants()
    };
    // Another pass finds the accesses that only move registers and step their base.
    !target.steppers.iter().any(|each| each.opcode == opcode)
        && (record.is_encoded()
            || !architecture.includes(record.requires)
            || (record.requires == Features(0) && !is_covered()))
}

impl Catalog {
    pub fn new(prices: Prices, features: Features, architecture: Features) -> Catalog {
        let target = prices.target;
        let subject = |opcode: Opcode| {
            (features.includes(target.isa[opcode].requires)).then_some(())?;
            super::subject::obstacle(target, opcode)
                .is_none()
                .then_some(())?;
            is_news(target, opcode, architecture).then_some(())?;
            Some((opcode, Subject::of(target, opcode, prices.of(opcode)).ok()?))
        };
        let (opcodes, subjects) = target.opcodes().filter_map(subject).unzip();
        Catalog {
            opcodes,
            subjects,
            whole: target.isa.address_width,
            fits: Memo::default(),
            likenesses: Memo::default(),
        }
    }

    /// The pieces that some subjects could stand for. `None` if there are no such subjects.
    pub fn reach(&self, is_wanted: impl Fn(&Subject) -> bool) -> Option<Reach> {
        let wanted = || {
            self.subjects
                .iter()
                .filter(|each| is_wanted(each) && each.inputs() > 0)
        };
        // One result of several may cost less than the instruction.
        let is_simple = wanted().all(|each| each.outputs.len() == 1 && !each.has_state());
        Some(Reach {
            inputs: wanted().map(Subject::inputs).max()?,
            loads: wanted().any(|each| each.accesses(false)),
            stores: wanted().any(|each| each.accesses(true)),
            price: (wanted().map(|each| each.price).reduce(f64::min)).filter(|_| is_simple),
            is_early: false,
        })
    }

    pub fn fits(&self, piece: Piece) -> Vec<Arc<Fit>> {
        remembered(&self.fits, piece, |piece| {
            let (probe, each) = (
                Probe::new(piece, self.whole),
                self.subjects.iter().enumerate(),
            );
            each.flat_map(|subject| Fit::all(&probe, piece, subject))
                .collect()
        })
    }

    /// The subjects with one result that nearly agree with a piece.
    pub fn likenesses(&self, piece: Piece) -> Vec<(usize, Likeness)> {
        remembered(&self.likenesses, piece, |piece| {
            let probe = Probe::new(piece, self.whole);
            let nearest = |(number, subject): (usize, &Subject)| match &subject.outputs[..] {
                [only] if !subject.has_state() => Some((number, probe.nearest(subject, only)?)),
                _ => None,
            };
            self.subjects
                .iter()
                .enumerate()
                .filter_map(nearest)
                .collect()
        })
    }

    pub fn is_proved(&self, fit: &Fit) -> bool {
        matches!(
            fit.verdict(&self.subjects[fit.subject], self.whole),
            Verdict::Same
        )
    }
}

fn remembered<T: Clone>(
    memo: &Memo<T>,
    piece: Piece,
    find: impl FnOnce(&Arc<Piece>) -> Vec<T>,
) -> Vec<T> {
    if let Some(known) = memo.lock().expect("nothing panicked").get(&piece) {
        return known.clone();
    }
    let piece = Arc::new(piece);
    let found = find(&piece);
    let mut memo = memo.lock().expect("nothing panicked");
    memo.entry(piece).or_insert(found).clone()
}
