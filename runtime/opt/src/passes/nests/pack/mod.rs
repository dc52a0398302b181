//! Packs the narrow values of straight code into words. A loop is unrolled first, so that its
//! iterations are that code.
//!
//! It starts from stores that fill a word, from sums, and from the minima and the like that a loop
//! gathers. `words` finds and proves what computes their lanes.

mod chains;
mod lanes;
mod recipes;
mod scalars;
mod words;

pub(super) use chains::link;
pub(crate) use lanes::Catalog;

use super::reuse::Maker;
use lanes::Role;
use rustc_hash::FxHashMap;
use scalars::{Fit, Scalars, Tuple};
use tdopt_asm::machine::{Move, Op, sign_extend};
use tdopt_ir::analysis::branch::Relation;
use tdopt_ir::nest::dependence::sites;
use tdopt_ir::nest::{Access, Carried, Condition, Loop, Polynomial, Scope, Statement, each};
use tdopt_ir::{Operand, Var};
use words::{Kind, WordId, Words};

/// The value of each register of a nest that has no index in it.
pub(super) type Invariants = FxHashMap<Var, Polynomial>;

pub(super) fn numbers(list: &[Statement]) -> Invariants {
    let mut all = Invariants::default();
    each(list, &mut |statement| {
        if let Statement::Linear(def, value) = statement {
            all.insert(*def, value.clone());
        }
    });
    all
}

/// The invariants that each run of a body branches on. A comparison with one works by lanes only if it
/// fits one. No other may be tested for that, since it might be a secret.
fn compared<'a>(
    scope: &Scope,
    list: &[Statement],
    invariants: &'a Invariants,
) -> Vec<(Var, &'a Polynomial)> {
    let sides = list.iter().flat_map(|statement| match statement {
        Statement::Choice(choice) => &choice.sides[..],
        _ => &[],
    });
    let known = sides.filter_map(|side| Some((*side, invariants.get(side)?)));
    known
        .filter(|(_, value)| value.as_number().is_none() && scope.is_invariant(value))
        .collect()
}

#[derive(Clone, Copy)]
pub(super) struct Packer<'a> {
    pub maker: Maker<'a>,
    pub lanes: &'a Catalog,
}

/// A body, with the values that go round it and those that are read after it.
#[derive(Clone)]
struct Body {
    list: Vec<Statement>,
    carried: Vec<Carried>,
    results: Vec<Var>,
    /// What must run before and after its loop.
    before: Vec<Statement>,
    after: Vec<Statement>,
}

/// The work on one body, for one width of lanes.
struct Packing<'a> {
    maker: Maker<'a>,
    scope: &'a mut Scope,
    old: &'a Body,
    words: Words<'a>,
    may_misalign: bool,
    new: Body,
    /// For each old statement, what goes before it, and whether it stays.
    ahead: Vec<Vec<Statement>>,
    stays: Vec<bool>,
    /// The place of each old access that a wide one stands for, and the place before which that runs.
    moved: Vec<(usize, usize)>,
    /// The register of each word, and the place before which it is computed.
    emitted: FxHashMap<WordId, (Var, usize)>,
    has_changed: bool,
}

impl Packer<'_> {
    pub fn may_misalign(&self) -> bool {
        let is_strict = self
            .maker
            .function
            .terms
            .allows(|facts| facts.is_strictly_aligned);
        self.maker.target.core.misaligned_penalty.is_some() && !is_strict
    }

    pub fn pack_loop(
        &self,
        scope: &mut Scope,
        own: Loop,
        invariants: &Invariants,
    ) -> Option<Vec<Statement>> {
        let body = Body {
            list: own.body,
            carried: own.carried,
            results: Vec::new(),
            before: Vec::new(),
            after: Vec::new(),
        };
        let Body {
            list,
            carried,
            mut before,
            after,
            ..
        } = self.pack(scope, body, invariants)?;
        before.push(Statement::Loop(Loop {
            body: list,
            carried,
            ..own
        }));
        before.extend(after);
        Some(before)
    }

    pub fn pack_straight(
        &self,
        scope: &mut Scope,
        list: &[Statement],
        invariants: &Invariants,
        results: &[Var],
    ) -> Option<Vec<Statement>> {
        let body = Body {
            list: list.to_vec(),
            carried: Vec::new(),
            results: results.to_vec(),
            before: Vec::new(),
            after: Vec::new(),
        };
        Some(self.pack(scope, body, invariants)?.list)
    }

    fn pack(&self, scope: &mut Scope, mut body: Body, invariants: &Invariants) -> Option<Body> {
        let (target, mut has_changed) = (self.maker.target, false);
        let widths = [8, 16, 32]
            .into_iter()
            .filter(|&bits| bits < scope.width && !target.isa.is_big_endian);
        for bits in widths.collect::<Vec<u8>>() {
            let narrow = body
                .list
                .iter()
                .filter_map(Statement::as_access)
                .filter(|access| 8 * access.shape.bytes == bits);
            if narrow.count() < usize::from(scope.width / bits) {
                continue;
            }
            let fits: &[Fit] = match compared(scope, &body.list, invariants).is_empty() {
                true => &[Fit::Any],
                false => &[Fit::Any, Fit::Unsigned, Fit::Signed],
            };
            let mut obstacle = None;
            let attempts = fits.iter().filter_map(|&fit| {
                let mut own = scope.clone();
                let outcome = self.attempt(&mut own, &body, invariants, (bits, fit));
                obstacle = obstacle.or(own.obstacle);
                outcome.map(|(new, gathered)| (own, new, gathered))
            });
            let mut best: Option<(Scope, Body, usize)> = None;
            for attempt in attempts {
                best = best.filter(|best| best.2 <= attempt.2).or(Some(attempt));
                if best.as_ref().is_some_and(|best| best.2 == 0) {
                    break;
                }
            }
            scope.obstacle = obstacle;
            if let Some((own, new, _)) = best {
                (*scope, body, has_changed) = (own, new, true);
            }
        }
        has_changed.then_some(body)
    }

    /// The new body, and how many of its words are gathered from scalars.
    fn attempt(
        &self,
        scope: &mut Scope,
        body: &Body,
        invariants: &Invariants,
        (bits, fit): (u8, Fit),
    ) -> Option<(Body, usize)> {
        let Maker { target, function } = self.maker;
        let lanes = self.lanes.of(target, function, bits);
        let numbers = invariants
            .iter()
            .filter_map(|(&var, value)| Some((var, value.as_number()?)));
        let mut scalars = Scalars::new(target, &body.list, &numbers.collect());
        for (var, value) in compared(scope, &body.list, invariants)
            .into_iter()
            .filter(|_| fit != Fit::Any)
        {
            let bias = if fit == Fit::Signed {
                1 << (bits - 1)
            } else {
                0
            };
            scope.require(Condition::Holds(
                Relation::less(false),
                [value.offset(bias), (1 << bits).into()],
            ))?;
            scalars.fitting.insert(var, (bits, fit == Fit::Signed));
        }
        let mut packing = Packing {
            maker: self.maker,
            scope,
            old: body,
            words: Words::new(target, &lanes, scalars),
            may_misalign: self.may_misalign(),
            new: Body {
                list: Vec::new(),
                ..body.clone()
            },
            ahead: vec![Vec::new(); body.list.len() + 1],
            stays: vec![true; body.list.len()],
            moved: Vec::new(),
            emitted: FxHashMap::default(),
            has_changed: false,
        };
        packing.stores()?;
        packing.sums()?;
        packing.gathered()?;
        packing.finish()
    }
}

impl Packing<'_> {
    /// Makes one store of each run that fills a word, in the place of the last of them.
    fn stores(&mut self) -> Option<()> {
        let (old, bytes) = (self.old, i64::from(self.words.lanes.bits / 8));
        let placed = old
            .list
            .iter()
            .enumerate()
            .filter_map(|(place, each)| Some((each.as_access()?, place)));
        let mut stores =
            Vec::from_iter(placed.filter(|each| each.0.is_store && each.0.bytes() == bytes));
        stores.sort_by_key(|each| &each.0.address);
        let mut rest = &stores[..];
        while let Some(run) = rest.get(..self.words.lanes.count) {
            let fills = (0..)
                .zip(run)
                .all(|(lane, each)| each.0.address == run[0].0.address.offset(lane * bytes));
            let tuple: Tuple = run.iter().map(|each| each.0.data).collect();
            let Some(word) = fills
                .then(|| self.words.proved_word(&tuple, None))
                .flatten()
            else {
                rest = &rest[1..];
                continue;
            };
            let place = run.iter().map(|each| each.1).max()?;
            let data = self.emit(word, place)?;
            let wide = self.widened(run, data, place)?;
            self.ahead[place].push(wide);
            run.iter().for_each(|each| self.stays[each.1] = false);
            rest = &rest[run.len()..];
        }
        Some(())
    }

    /// One access for those of a word's lanes, to run before the old statement at `place`.
    fn widened(
        &mut self,
        lanes: &[(&Access, usize)],
        data: Var,
        place: usize,
    ) -> Option<Statement> {
        let (mut wide, word) = (lanes[0].0.clone(), self.scope.width / 8);
        (wide.data, wide.shape) = (
            data,
            Move {
                data: 0,
                bytes: word,
                signed_width: None,
            },
        );
        for &(access, from) in lanes {
            wide.like.alias_class = wide.like.alias_class.shared_with(access.like.alias_class);
            (access.stream == wide.stream && access.like.memory == wide.like.memory)
                .then_some(())?;
            self.moved.push((from, place));
        }
        wide.may_be_misaligned = self.may_misalign;
        if !self.may_misalign {
            let steps = wide
                .address
                .vars()
                .filter(|&var| self.scope.is_index(var))
                .map(|index| wide.address.step(index));
            let parts = Vec::from_iter(steps.chain([self.scope.start(&wide.address)]));
            self.scope.require_all(
                parts
                    .into_iter()
                    .map(|part| Condition::Aligned(part, word.into()))
                    .collect(),
            )?;
        }
        self.has_changed = true;
        Some(Statement::Access(wide))
    }

    /// The register of a word, which is needed before the old statement at `place`.
    fn emit(&mut self, word: WordId, place: usize) -> Option<Var> {
        if let Some(&(var, _)) = self.emitted.get(&word).filter(|known| known.1 <= place) {
            return Some(var);
        }
        let (maker, width, mut out, mut home) = (self.maker, self.scope.width, Vec::new(), place);
        let var = match self.words.all[word].kind.clone() {
            Kind::Scalar(var) => var,
            Kind::Number(value) => maker.number(self.scope, sign_extend(value, width), &mut out),
            Kind::Splat(var) => {
                let bits = self.words.lanes.bits;
                let mut all = maker.apply(
                    self.scope,
                    Op::ShiftLeft,
                    var,
                    Operand::Imm((width - bits).into()),
                    &mut out,
                )?;
                for filled in std::iter::successors(Some(bits), |filled| Some(2 * filled))
                    .take_while(|&filled| filled < width)
                {
                    let lower = maker.apply(
                        self.scope,
                        Op::ShiftRight,
                        all,
                        Operand::Imm(filled.into()),
                        &mut out,
                    )?;
                    all = maker.apply(self.scope, Op::Or, all, lower.into(), &mut out)?;
                }
                all
            }
            Kind::Load(tuple) => {
                let loads: Vec<_> = tuple
                    .iter()
                    .map(|&var| self.words.scalars.load(var))
                    .collect::<Option<_>>()?;
                let data = self.scope.fresh();
                home = loads.iter().map(|load| load.1).min()?;
                out.push(self.widened(&loads, data, home)?);
                data
            }
            Kind::Apply(operation, inputs) => {
                let mut operands = Vec::new();
                for (&input, role) in inputs.iter().zip(&operation.inputs) {
                    operands.push(match (&self.words.all[input].kind, role.1) {
                        (&Kind::Number(value), Role::Immediate) => Operand::Imm(value as i64),
                        _ => self.emit(input, place)?.into(),
                    });
                }
                let def = self.scope.fresh();
                out.push(Statement::Compute(operation.inst(
                    maker.target,
                    def,
                    &operands,
                )?));
                def
            }
        };
        self.ahead[home].append(&mut out);
        self.emitted.insert(word, (var, home));
        Some(var)
    }

    /// Puts the new body together, if the accesses that have changed their order are independent.
    fn finish(mut self) -> Option<(Body, usize)> {
        let (target, old) = (self.maker.target, self.old);
        self.has_changed.then_some(())?;
        let sites = sites(target, &old.list);
        // What goes before a statement runs before it, and there the wide loads run in no known order with a store.
        let times = Vec::from_iter(sites.iter().map(|site| {
            let moved = self
                .moved
                .iter()
                .filter(|each| each.0 == site.places[0])
                .map(|each| 2 * each.1);
            Vec::from_iter(
                moved.chain(self.stays[site.places[0]].then_some(2 * site.places[0] + 1)),
            )
        }));
        for (later, sink) in sites.iter().enumerate() {
            for (earlier, source) in sites[..later].iter().enumerate() {
                let (last, first) = (times[earlier].iter().max(), times[later].iter().min());
                if last
                    .zip(first)
                    .is_some_and(|(last, first)| last > first || (last == first && last % 2 == 0))
                {
                    self.scope.require_independence(target, source, sink, &[])?;
                }
            }
        }
        for (place, mut ahead) in self.ahead.into_iter().enumerate() {
            self.new.list.append(&mut ahead);
            self.new
                .list
                .extend(old.list.get(place).filter(|_| self.stays[place]).cloned());
        }
        let is_scalar = |word: &&WordId| matches!(self.words.all[**word].kind, Kind::Scalar(_));
        let gathered = self.emitted.keys().filter(is_scalar).count();
        Some((self.new, gathered))
    }
}
