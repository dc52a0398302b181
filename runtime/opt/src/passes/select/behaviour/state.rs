//! Keeps what a loop adds up in a hidden register, such as an accumulator.
//!
//! Invariant: each value that is read after the loop is the same, and so is each hidden register
//! wherever it is live: one that is, is saved before the loop and put back after it.
//! Legal when: the loop is one block that touches no such register and calls nothing, and the value
//! goes round it through proved matches alone.

use super::super::price::Prices;
use super::catalog::Catalog;
use super::compare::Argument;
use super::flow::{Flow, NodeId};
use super::formula::{Formula, Kind};
use super::offers::{Offer, Value};
use super::pieces::Piece;
use super::proof::{Verdict, prove};
use super::rewrite::{self, Taken};
use super::subject::{Role, Subject, Word};
use std::collections::BTreeMap;
use tdopt_asm::machine::{Opcode, RegSet, Target};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{self, Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Operand, Var};

/// The most chains that are followed through one loop, and the most of those that are written out.
const MOST_STEPS: u32 = 256;
const MOST_TRIALS: usize = 4;

/// What an instruction leaves in a word or a register.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// What the role with this number held.
    Copy(usize),
    Zero,
    Other,
}

/// The instructions that move values to and from hidden registers.
pub struct Movers<'c> {
    target: &'c Target,
    catalog: &'c Catalog,
    /// Each subject without immediates or accesses, with what it does to each role that it writes.
    each: Vec<(usize, Vec<(usize, Effect)>)>,
}

/// Subjects to run in order, each with the word whose value each of its registers gets.
type Setting = Vec<(usize, BTreeMap<usize, Word>)>;

impl<'c> Movers<'c> {
    pub fn new(target: &'c Target, catalog: &'c Catalog) -> Movers<'c> {
        let is_mover = |(_, subject): &(usize, &Subject)| {
            let is_plain = |role: &Role| {
                !matches!(role, Role::Number(_) | Role::Register { is_tied: true, .. })
            };
            subject.has_state()
                && subject.roles.iter().all(is_plain)
                && !(subject.accesses(false) || subject.accesses(true) || subject.varies_in_time)
        };
        let effects = |(number, subject): (usize, &Subject)| {
            let each = subject.outputs.iter();
            let each = each.filter_map(|output| {
                Some((
                    output.role?,
                    effect(target, subject, output.role?, &output.formula),
                ))
            });
            (number, each.collect())
        };
        let each = catalog
            .subjects
            .iter()
            .enumerate()
            .filter(is_mover)
            .map(effects)
            .collect();
        Movers {
            target,
            catalog,
            each,
        }
    }

    /// Whether an instruction copies or clears something.
    pub fn includes(&self, opcode: Opcode) -> bool {
        let mut own = self
            .each
            .iter()
            .filter(|each| self.catalog.opcodes[each.0] == opcode);
        own.any(|(_, effects)| {
            let mut each = effects.iter();
            each.any(|&(role, effect)| ![Effect::Other, Effect::Copy(role)].contains(&effect))
        })
    }

    /// A subject that only copies a word to a register.
    pub fn getter(&self, word: Word) -> Option<usize> {
        let found = self.each.iter().find(|(number, effects)| {
            let subject = &self.catalog.subjects[*number];
            let reads_registers = subject.roles.iter().any(|role| matches!(role, Role::Register { .. }));
            matches!(effects[..], [(to, Effect::Copy(from))]
                if subject.word(to).is_none() && subject.word(from) == Some(word) && !reads_registers)
        });
        found.map(|each| each.0)
    }

    /// One or two instructions that give each word its value, of which it is said whether it is zero.
    /// They write no hidden register but those of `allowed`.
    pub fn setting(&self, words: &BTreeMap<Word, bool>, allowed: RegSet) -> Option<Setting> {
        let writes_only_words = |(number, effects): &&(usize, Vec<(usize, Effect)>)| {
            let subject = &self.catalog.subjects[*number];
            effects.iter().all(|each| {
                subject
                    .word(each.0)
                    .is_some_and(|word| allowed.contains(word.0))
            })
        };
        let setters = || self.each.iter().filter(writes_only_words);
        let pairs = setters().flat_map(|first| setters().map(move |second| vec![first, second]));
        setters()
            .map(|only| vec![only])
            .chain(pairs)
            .find_map(|sequence| {
                let mut plan =
                    Setting::from_iter(sequence.iter().map(|each| (each.0, BTreeMap::new())));
                for (&word, &is_zero) in words {
                    let (place, effect) =
                        sequence
                            .iter()
                            .enumerate()
                            .rev()
                            .find_map(|(place, each)| {
                                let subject = &self.catalog.subjects[each.0];
                                let &(role, effect) = each
                                    .1
                                    .iter()
                                    .find(|each| subject.word(each.0) == Some(word))?;
                                (effect != Effect::Copy(role)).then_some((place, effect))
                            })?;
                    let is_register =
                        |role: usize| self.catalog.subjects[plan[place].0].word(role).is_none();
                    match effect {
                        Effect::Zero if is_zero => {}
                        Effect::Copy(role) if is_register(role) => {
                            plan[place].1.insert(role, word).is_none().then_some(())?;
                        }
                        _ => return None,
                    }
                }
                Some(plan)
            })
    }

    fn emit(&self, out: &mut Emitter, number: usize, operand: impl Fn(usize) -> Var) {
        let opcode = self.catalog.opcodes[number];
        let slots = 0..self.target.isa[opcode].operands.len();
        out.push(Inst::new(
            opcode,
            slots.map(|slot| Operand::from(operand(slot))).collect(),
        ));
    }

    fn get(&self, out: &mut Emitter, word: Word, to: Var) -> Option<()> {
        self.emit(out, self.getter(word)?, |_| to);
        Some(())
    }

    fn set(
        &self,
        out: &mut Emitter,
        values: &BTreeMap<Word, (Var, bool)>,
        allowed: RegSet,
    ) -> Option<()> {
        let words = values.iter().map(|(&word, each)| (word, each.1)).collect();
        let any = values.values().next()?.0;
        for (number, registers) in self.setting(&words, allowed)? {
            self.emit(out, number, |slot| {
                registers.get(&slot).map_or(any, |word| values[word].0)
            });
        }
        Some(())
    }
}

/// Proves what an output is, in the bits that both it and its source have.
fn effect(target: &Target, subject: &Subject, role: usize, formula: &Formula) -> Effect {
    let whole = target.isa.address_width;
    let bits = |role: usize| {
        subject
            .word(role)
            .map_or(u64::MAX, |word| word.bits(target))
    };
    let is = |kind: Kind, source: Option<usize>| {
        let mut piece = Piece {
            formula: Formula::default(),
            inputs: [KnownBits::unknown(whole)].into_iter().collect(),
            wanted: bits(role) & source.map_or(u64::MAX, bits),
            may_hold_numbers: false,
        };
        piece.formula.push(whole, kind);
        let argument = |at| {
            if Some(at) == source {
                Argument::Input(0)
            } else {
                Argument::Open
            }
        };
        let arguments = Vec::from_iter((0..subject.roles.len()).map(argument));
        matches!(prove(&piece, formula, &arguments, whole), Verdict::Same)
    };
    match (0..subject.roles.len())
        .find(|&source| !formula.multiplies(true) && is(Kind::Input(0), Some(source)))
    {
        Some(source) => Effect::Copy(source),
        None if !formula.multiplies(true) && is(Kind::Number(0), None) => Effect::Zero,
        None => Effect::Other,
    }
}

type Words = BTreeMap<Word, NodeId>;

/// Offers that take some values once round a loop.
struct Chain<'o> {
    links: Vec<&'o Offer>,
    /// The loop's phis, and what they get from its end.
    first: Words,
    last: Words,
}

/// The words that an offer reads, and those that it gives, if those are the same words and all it gives.
fn words_of(target: &Target, subject: &Subject, offer: &Offer) -> Option<[Words; 2]> {
    let read = offer
        .values
        .iter()
        .enumerate()
        .filter_map(|(role, value)| match *value {
            Value::Node(id) => Some((subject.word(role)?, id)),
            _ => None,
        });
    let given = offer
        .roots
        .iter()
        .map(|(id, fit)| Some((subject.word(subject.outputs[fit.output].role?)?, *id)));
    let (read, given): (Words, Words) = (read.collect(), given.collect::<Option<_>>()?);
    let is_whole =
        |word: &Word| word.bits(target).count_ones() == u32::from(target.isa.address_width);
    (read.keys().eq(given.keys()) && read.keys().all(is_whole)).then_some([read, given])
}

/// The chains through a loop, those that do most of its work first.
fn chains<'o>(
    target: &Target,
    function: &Function,
    flow: &Flow,
    catalog: &Catalog,
    offers: &[&'o Offer],
    block: BlockId,
) -> Vec<Chain<'o>> {
    let own = offers
        .iter()
        .filter(|offer| flow[offer.seat].block == block);
    let links = Vec::from_iter(own.filter_map(|&offer| {
        Some((
            offer,
            words_of(target, &catalog.subjects[offer.subject], offer)?,
        ))
    }));
    let passed_on = |&id: &NodeId| {
        let phi = function[block]
            .phis
            .iter()
            .find(|phi| Some(phi.def) == flow[id].var)?;
        Some(phi.input(block))
    };
    let mut pending = Vec::new();
    for (offer, [read, given]) in links
        .iter()
        .filter(|each| each.1[0].values().all(|id| passed_on(id).is_some()))
    {
        pending.push(Chain {
            links: vec![offer],
            first: read.clone(),
            last: given.clone(),
        });
    }
    let mut found = Vec::new();
    for _ in 0..MOST_STEPS {
        let Some(chain) = pending.pop() else { break };
        if chain
            .first
            .values()
            .map(passed_on)
            .eq(chain.last.values().map(|&id| flow[id].var))
        {
            found.push(chain);
            continue;
        }
        let end = chain.links.last().map(|offer| offer.seat);
        for (offer, [_, given]) in links
            .iter()
            .filter(|each| each.1[0] == chain.last && Some(each.0.seat) > end)
        {
            pending.push(Chain {
                links: [&chain.links[..], &[offer]].concat(),
                first: chain.first.clone(),
                last: given.clone(),
            });
        }
    }
    let gain = |chain: &Chain| {
        let each = chain.links.iter();
        each.map(|offer| offer.cone.iter().map(|&id| flow[id].cost).sum::<f64>() - offer.cost)
            .sum::<f64>()
    };
    found.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    found
}

/// The function with one more loop that keeps its values in hidden registers, if that pays for any.
pub fn accumulate(
    prices: Prices,
    function: &SsaFunction,
    flow: &Flow,
    movers: &Movers,
    offers: &[&Offer],
) -> Option<(SsaFunction, Option<u32>)> {
    let (target, catalog) = (movers.target, movers.catalog);
    let cost = |function: &Function| {
        let each = function.laid_out().map(|(_, block)| {
            prices.weight(block)
                * block
                    .insts
                    .iter()
                    .map(|inst| prices.of(inst.opcode))
                    .sum::<f64>()
        });
        each.sum::<f64>()
    };
    let cfg = function.cfg();
    let loops = cfg.loops().iter().filter(|each| each.1.blocks.len() == 1);
    loops.into_iter().find_map(|(id, each)| {
        let is_proved = |chain: &Chain| {
            let mut roots = chain.links.iter().flat_map(|offer| &offer.roots);
            roots.all(|root| catalog.is_proved(&root.1))
        };
        let all = chains(target, function, flow, catalog, offers, each.header);
        all.into_iter()
            .take(MOST_TRIALS)
            .filter(is_proved)
            .find_map(|chain| {
                let mut new = function.clone();
                let before = ssa::preheader(&mut new, &cfg, id)?;
                write(&mut new, flow, movers, &chain, before)?;
                (cost(&new) < cost(function)).then_some((new, flow[chain.links[0].seat].origin))
            })
    })
}

/// `None` if that cannot be done, or something else in the loop reads the values.
fn write(
    function: &mut SsaFunction,
    flow: &Flow,
    movers: &Movers,
    chain: &Chain,
    before: BlockId,
) -> Option<()> {
    let (target, catalog, seat) = (movers.target, movers.catalog, &flow[chain.links[0].seat]);
    let block = seat.block;
    let infos = chain
        .links
        .iter()
        .map(|offer| target.info(catalog.opcodes[offer.subject]));
    let hidden = infos.fold(RegSet::EMPTY, |all, info| {
        all | info.implicit_defs | info.implicit_uses
    });
    let is_obstacle = |inst: &Inst| {
        inst.is_boundary() || (inst.reads(target) | inst.writes(target)).intersects(hidden)
    };
    (!function[block].insts.iter().any(is_obstacle)).then_some(())?;
    let exit = function[block]
        .successors()
        .find(|&to| to != block)
        .filter(|_| function[block].table.is_none())?;
    let live = Liveness::new(target, function).entering(block) & hidden;
    let index = Index::new(target, function);
    let start = |(&word, &id): (&Word, &NodeId)| {
        let phi = function[block]
            .phis
            .iter()
            .find(|phi| Some(phi.def) == flow[id].var)?;
        let var = Some(phi.input(before)).filter(|&var| var != Var::UNDEFINED)?;
        Some((
            word,
            (var, index.constant(target, function, var) == Some(0)),
        ))
    };
    let starts: BTreeMap<Word, (Var, bool)> =
        chain.first.iter().map(start).collect::<Option<_>>()?;

    let mut out = Emitter::new(target, function, seat.origin);
    let mut saved = BTreeMap::new();
    for word in live.iter().flat_map(|reg| Word::all(target, reg)) {
        let to = out.fresh();
        movers.get(&mut out, word, to)?;
        saved.insert(word, (to, false));
    }
    movers.set(&mut out, &starts, hidden)?;
    let opening = std::mem::take(&mut out.insts);
    for (&word, &id) in &chain.last {
        movers.get(&mut out, word, flow[id].var?)?;
    }
    if !saved.is_empty() {
        movers.set(&mut out, &saved, hidden)?;
    }
    let closing = out.insts;

    let taken = Vec::from_iter(chain.links.iter().map(|&offer| Taken {
        offer,
        roots: offer.roots.iter().map(|root| root.0).collect(),
        saving: (offer.cone.iter().map(|&id| flow[id].cost).sum::<f64>() - offer.cost)
            / seat.weight,
    }));
    rewrite::insert(target, function, flow, catalog, &taken);
    function[before].append(target, opening);
    let after = function.split_edge(block, exit);
    function[after].insts = closing;
    ssa::remove_dead(target, function);
    // A value that now lives in the hidden register has no definition for any other reader.
    let loads = chain.links.iter().filter_map(|offer| offer.load);
    let gone = Vec::from_iter(
        loads
            .chain(chain.first.values().copied())
            .filter_map(|id| flow[id].var),
    );
    let index = Index::new(target, function);
    let are_gone = gone.iter().all(|&var| index.block(var).is_none());
    (are_gone && ssa::validate(target, function).is_ok()).then_some(())
}
