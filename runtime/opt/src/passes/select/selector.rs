//! Turns the tiles that fit each term into priced choices, and choices into instructions.

use super::cover::{Choice, Cover, Inputs, Way};
use super::graph::{Form, Graph, Term};
use super::matcher::{self, Argument, Limits, Match};
use super::price::Prices;
use crate::passes::Context;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_asm::machine::{Features, MatchTest, Opcode, Reg, RegSet, mask};
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::{BlockId, Inst, Operand, Var, constant, tuning};

/// The most choices that a term keeps.
const MOST_CHOICES: usize = 12;

/// A place before an instruction, or before the end of a block.
#[derive(Clone, Copy)]
pub struct Site {
    pub block: BlockId,
    pub place: u32,
    pub weight: f64,
    /// The site outside its loop where new constants go.
    pub pool: Option<u32>,
}

pub struct Selector<'t> {
    pub graph: Graph<'t>,
    pub cover: Cover,
    pub prices: Prices<'t>,
    pub limits: Limits,
    pub sites: Vec<Site>,
    /// The latest term for each number, by block and region.
    constants: FxHashMap<(BlockId, u32, u64), Term>,
    /// The register of each term that has been built and had none.
    built: FxHashMap<Term, Var>,
}

/// Says whether a register is read again, so that an instruction which overwrites it needs a copy.
pub type Survives<'a> = &'a dyn Fn(Var) -> bool;

impl<'t> Selector<'t> {
    pub fn new(cx: &Context<'t>, features: Features) -> Selector<'t> {
        Selector {
            graph: Graph::new(cx.target),
            cover: Cover::default(),
            prices: Prices::new(cx),
            limits: Limits {
                features,
                flags: RegSet::EMPTY,
                may_vary: false,
            },
            sites: Vec::new(),
            constants: FxHashMap::default(),
            built: FxHashMap::default(),
        }
    }

    /// Makes this the site of the terms that follow.
    pub fn enter(&mut self, site: Site) -> u32 {
        self.graph.site = self.sites.len() as u32;
        self.sites.push(site);
        self.graph.site
    }

    pub fn site(&self, term: Term) -> Site {
        self.sites[self.graph[term].site as usize]
    }

    /// The choice of leaving an instruction as it is.
    pub fn keep(&mut self, inst: &Inst, survives: Survives) -> Choice {
        let target = self.graph.target;
        let is_copied = |&slot: &usize| {
            inst.is_tied(target, slot) && inst.operands[slot].used().is_some_and(survives)
        };
        let copies = inst.use_slots(target).filter(is_copied).count();
        let price = self.prices.of(inst.opcode) + copies as f64 * self.prices.simple;
        let mut inputs = Inputs::new();
        for var in inst.uses(target).filter(|var| var.is_virtual()) {
            add(&mut inputs, self.graph.read(var));
        }
        Choice {
            way: Way::Keep,
            cost: price * self.sites[self.graph.site as usize].weight,
            inputs,
        }
    }

    /// Lets later tiles of the block use a register that holds a number.
    pub fn share_constant(&mut self, term: Term) {
        if let Some(value) = self.graph[term].constant {
            let key = (self.site(term).block, self.graph.region, value);
            self.constants.insert(key, term);
        }
    }

    /// Gives `root` its choices: `keep`, and the tiles that begin with `start` and cover `parts`.
    pub fn offer(
        &mut self,
        root: Term,
        keep: Option<Choice>,
        start: MatchTest,
        parts: &[Term],
        survives: Survives,
    ) {
        let mut choices: SmallVec<[Choice; 2]> = keep.into_iter().collect();
        let mut matches = Vec::new();
        if self.graph[root].constant.is_none() {
            matcher::find(&self.graph, self.limits, start, parts, &mut matches);
            self.add_equals(root, root, &mut choices);
        }
        for found in matches {
            if let Some(choice) = self.tile(root, found, &choices, survives) {
                choices.retain(|old| matches!(old.way, Way::Keep) || !self.beats(&choice, old));
                if choices.len() < MOST_CHOICES {
                    choices.push(choice);
                }
            }
        }
        self.cover.set(root, choices);
    }

    /// Adds a choice for each register or number that `term` is the same as.
    fn add_equals(&mut self, root: Term, term: Term, choices: &mut SmallVec<[Choice; 2]>) {
        if self.graph[term].width != self.graph.whole {
            return;
        }
        for place in 0..self.graph.forms(term).len() {
            let Form::Same(other) = self.graph[term].forms[place] else {
                continue;
            };
            let equal = match (self.graph[other].var, self.graph[other].constant) {
                (Some(_), _) => Some(other),
                (None, Some(value)) => self.constant(root, value),
                (None, None) => {
                    self.add_equals(root, other, choices);
                    None
                }
            };
            choices.extend(equal.map(|equal| Choice {
                way: Way::Same,
                cost: tuning::RELUCTANCE * self.site(root).weight,
                inputs: Inputs::from_slice(&[equal]),
            }));
        }
    }

    /// Whether `first` is never the worse of the two.
    fn beats(&self, first: &Choice, second: &Choice) -> bool {
        let mut inputs = self.cover.optional(first);
        first.cost <= second.cost && inputs.all(|input| second.inputs.contains(&input))
    }

    /// `None` if an input cannot be computed, or one of `rivals` is as good.
    fn tile(
        &mut self,
        root: Term,
        mut found: Match,
        rivals: &[Choice],
        survives: Survives,
    ) -> Option<Choice> {
        let (weight, opcode) = (self.site(root).weight, found.opcode);
        let info = self.graph.target.info(opcode);
        let (mut inputs, mut price) = (Inputs::new(), self.prices.of(opcode) + tuning::RELUCTANCE);
        for (slot, argument) in found.arguments.iter_mut().enumerate() {
            let is_tied = info.def_slots >> slot & 1 != 0;
            let number = match *argument {
                Argument::Constant(value) => Some(value & mask(self.graph.whole)),
                Argument::Value(term) => self.graph[term].constant,
                _ => continue,
            };
            if number == Some(0) && !is_tied && self.zero(opcode, slot).is_some() {
                *argument = Argument::Constant(0);
                continue;
            }
            let term = match *argument {
                Argument::Value(term) if term == root => return None,
                Argument::Value(term) => term,
                _ => self.constant(root, number?)?,
            };
            if is_tied && (number.is_some() || self.graph[term].var.is_some_and(survives)) {
                price += self.prices.simple;
            }
            *argument = Argument::Value(term);
            add(&mut inputs, term);
        }
        let choice = Choice {
            way: Way::Tile(found),
            cost: price * weight,
            inputs,
        };
        (!rivals.iter().any(|rival| self.beats(rival, &choice))).then_some(())?;
        for &term in &choice.inputs {
            self.provide(term, survives)?;
        }
        Some(choice)
    }

    /// Gives choices to a term that no register holds. `None` if nothing computes it.
    pub fn provide(&mut self, term: Term, survives: Survives) -> Option<()> {
        if self.graph[term].var.is_some() {
            return Some(());
        }
        if !self.cover.is_matched(term) {
            // Until it has choices, it is no input of its own tiles.
            self.cover.set(term, []);
            let may_vary = std::mem::take(&mut self.limits.may_vary);
            self.offer(term, None, MatchTest::Result, &[term], survives);
            self.limits.may_vary = may_vary;
        }
        (!self.cover.choices(term).is_empty()).then_some(())
    }

    /// The register that always holds zero, if the operand may name it.
    fn zero(&self, opcode: Opcode, slot: usize) -> Option<Reg> {
        let target = self.graph.target;
        let mut fixed = (target.allowed(opcode, slot) - target.variable_registers).iter();
        fixed.find(|&reg| target.isa[reg].constant == Some(0))
    }

    /// A term for a number that `reader` wants in a register.
    fn constant(&mut self, reader: Term, value: u64) -> Option<Term> {
        let (own, pool) = (self.graph[reader].site, self.site(reader).pool);
        let at = pool.unwrap_or(own);
        let site = self.sites[at as usize];
        let key = (
            site.block,
            pool.map_or(self.graph.region, |pool| !pool),
            value,
        );
        if let Some(&term) = (self.constants.get(&key)).filter(|&&term| self.graph[term].site <= at)
        {
            return Some(term);
        }
        let (target, features) = (self.graph.target, self.limits.features);
        let steps = constant::build(target, features, Var(Var::FIRST_VIRTUAL), value)?;
        let price: f64 = steps.iter().map(|step| self.prices.of(step.opcode)).sum();
        let term = self.graph.number(self.graph.whole, value);
        self.graph[term].site = at;
        let choice = Choice {
            way: Way::Constant(value),
            cost: (price + tuning::RELUCTANCE) * site.weight,
            inputs: Inputs::new(),
        };
        self.cover.set(term, [choice]);
        self.constants.insert(key, term);
        Some(term)
    }

    /// The register of a term, which must have been built if the code had none for it.
    pub fn register(&self, term: Term) -> Var {
        self.graph[term].var.unwrap_or_else(|| self.built[&term])
    }

    /// Appends the instructions of a choice. `old` is the one that it replaces.
    pub fn build(&mut self, out: &mut Emitter, term: Term, option: u32, old: Option<&Inst>) {
        let target = self.graph.target;
        let mut result = || match self.graph[term].var {
            Some(var) => var,
            None => *self.built.entry(term).or_insert_with(|| out.fresh()),
        };
        let choice = &self.cover.choices(term)[option as usize];
        match &choice.way {
            Way::Keep => out.insts.extend(old.cloned()),
            Way::Same => {
                let (to, from) = (result(), self.register(choice.inputs[0]));
                let copy = idiom::copy(target, out.function, to, from);
                out.push(copy.expect("a lifted bank has a copy"));
            }
            Way::Constant(value) => {
                let steps = constant::build(target, self.limits.features, result(), *value);
                out.steps(steps.expect("it was built when it was priced"));
            }
            Way::Tile(found) => {
                let info = target.info(found.opcode);
                let to = (info.def_slots != 0).then(result);
                let slots = found.arguments[..info.record.operands.len()].iter();
                let operands = slots.enumerate().map(|(slot, &argument)| {
                    let def = to.filter(|_| info.def_slots >> slot & 1 != 0);
                    let operand = match (argument, def) {
                        (Argument::Number(number), _) => Some(Operand::Imm(number)),
                        (Argument::Value(input), Some(def)) => {
                            let from = self.register(input);
                            Some(Operand::Tied { def, from })
                        }
                        (Argument::Value(input), None) => Some(self.register(input).into()),
                        (Argument::Constant(_), _) => self.zero(found.opcode, slot).map(Into::into),
                        (Argument::Open, Some(def)) => Some(def.into()),
                        (Argument::Open, None) => {
                            old.and_then(Inst::destination).map(Operand::Block)
                        }
                    };
                    operand.expect("a match fills every operand")
                });
                let (opcode, operands) = (found.opcode, operands.collect());
                out.push(match old {
                    Some(old) => Inst {
                        opcode,
                        operands,
                        ..old.clone()
                    },
                    None => Inst::new(opcode, operands),
                });
            }
        }
    }
}

fn add(inputs: &mut Inputs, term: Term) {
    if !inputs.contains(&term) {
        inputs.push(term);
    }
}
