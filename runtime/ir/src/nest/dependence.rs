//! Dependences between the accesses of a nest, by Banerjee's bounds and the test of common divisors.
//!
//! The distances between the bytes of two accesses lie in a range whose ends are polynomials. They are
//! independent if zero is outside it. Where that depends on registers, the answer is a test.

use super::{Access, Condition, Loop, Polynomial, Scope, Statement};
use crate::alias::Location;
use crate::{Inst, Var};
use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::machine::Target;

/// A test of sizes alone that fails for each of these is not worth making.
const TYPICAL_SIZES: [i64; 2] = [8, 100];

/// By how many iterations of a loop one access follows another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    Within(i64, i64),
    Forward,
    Backward,
    Any,
}

impl Distance {
    pub const SAME: Distance = Distance::Within(0, 0);
}

/// An access in a list of statements.
#[derive(Clone)]
pub struct Site<'a> {
    pub inst: &'a Inst,
    /// Absent if its address is no polynomial.
    pub access: Option<&'a Access>,
    pub is_store: bool,
    /// Those around it, outermost first.
    pub loops: Vec<&'a Loop>,
    /// The place of the statement that holds it: in the list, and then in each of those loops.
    pub places: SmallVec<[usize; 4]>,
}

impl<'a> Site<'a> {
    fn enter(&mut self, around: &'a Loop, place: usize) {
        self.loops.insert(0, around);
        self.places.insert(0, place);
    }
}

/// The accesses of a list, in their order.
pub fn sites<'a>(target: &Target, list: &'a [Statement]) -> Vec<Site<'a>> {
    let mut all = Vec::new();
    for (place, statement) in list.iter().enumerate() {
        let inst = match statement {
            Statement::Compute(inst) if target.info(inst.opcode).accesses_memory() => Some(inst),
            _ => statement.as_access().map(|access| &access.like),
        };
        all.extend(inst.map(|inst| Site {
            inst,
            access: statement.as_access(),
            is_store: statement.is_store(target),
            loops: Vec::new(),
            places: [place][..].into(),
        }));
        for mut site in statement
            .parts()
            .iter()
            .flat_map(|part| sites(target, part))
        {
            match statement.as_loop() {
                Some(own) => site.enter(own, place),
                None => site.places[0] = place,
            }
            all.push(site);
        }
    }
    all
}

impl Loop {
    /// Its accesses, with itself as their outermost loop.
    pub fn sites(&self, target: &Target) -> Vec<Site<'_>> {
        let mut all = sites(target, &self.body);
        all.iter_mut().for_each(|site| site.enter(self, 0));
        all
    }
}

/// The numbers from `low` to `high`. They do not wrap if the conditions hold.
#[derive(Clone, Debug, Default)]
pub struct Range {
    low: Polynomial,
    high: Polynomial,
    needs: Vec<Condition>,
}

impl Range {
    fn new(start: &Polynomial, below: i64, above: i64) -> Range {
        Range {
            low: start.offset(-below),
            high: start.offset(above),
            needs: Vec::new(),
        }
    }

    /// Adds the multiples of `step` by the numbers between two ends, which are constants or within
    /// `count` of zero. Each such part stays below a sixteenth of memory.
    fn widen(
        &mut self,
        width: u8,
        step: &Polynomial,
        mut ends: [Polynomial; 2],
        count: &Polynomial,
    ) -> Option<()> {
        if step.is_zero() || ends.iter().all(Polynomial::is_zero) {
            return Some(());
        }
        let falls = step.terms.first().map_or(step.constant, |term| term.1) < 0;
        let size = step.scaled(if falls { -1 } else { 1 });
        let step_bits = match size.as_number() {
            Some(number) => (64 - number.leading_zeros()) as u8,
            None => width / 2 - 1,
        };
        let count_bits = (width - 4).checked_sub(step_bits)?;
        self.needs.push(Condition::Small {
            value: size,
            bits: step_bits,
        });
        let is_fixed = |end: &Polynomial| {
            end.as_number()
                .is_some_and(|number| number.unsigned_abs() < 1 << count_bits)
        };
        if !ends.iter().all(is_fixed) {
            self.needs.push(Condition::Small {
                value: count.clone(),
                bits: count_bits,
            });
        }
        if falls {
            ends.reverse();
        }
        self.low = self.low.plus(1, &step.times(&ends[0]));
        self.high = self.high.plus(1, &step.times(&ends[1]));
        Some(())
    }

    fn over(&mut self, width: u8, step: &Polynomial, own: &Loop) -> Option<()> {
        self.widen(width, step, [0.into(), own.count.offset(-1)], &own.count)
    }

    /// The distances from the bytes of one to those of another.
    fn up_to(&self, other: &Range) -> Range {
        Range {
            low: other.low.minus(&self.high),
            high: other.high.minus(&self.low),
            needs: [&self.needs[..], &other.needs].concat(),
        }
    }
}

impl Scope {
    /// Gives the input's accesses their streams.
    pub(super) fn survey(&mut self, target: &Target, body: &mut [Statement], early: &mut [Access]) {
        let mut bases: Vec<Polynomial> = Vec::new();
        let mut number = |access: &mut Access| {
            let known = bases
                .iter()
                .position(|base| base.terms == access.address.terms);
            access.stream = known.unwrap_or(bases.len());
            bases.extend(known.is_none().then(|| access.address.base()));
        };
        early.iter_mut().for_each(&mut number);
        super::each_mut(body, &mut |statement| {
            if let Statement::Access(access) = statement {
                number(access);
            }
        });
        let (sites, mut sizes) = (sites(target, body), Vec::new());
        let placed = sites
            .iter()
            .filter_map(|site| Some((site.access?, &site.loops[..])));
        let placed = Vec::from_iter(placed.chain(early.iter().map(|access| (access, &[][..]))));
        let extent = |(stream, base): (usize, &Polynomial)| {
            let members = placed.iter().filter(|each| each.0.stream == stream);
            let first = members.clone().map(|each| each.0.address.constant).min()?;
            let last = members
                .clone()
                .map(|each| each.0.address.constant.saturating_add(each.0.bytes() - 1))
                .max()?;
            (first.abs_diff(last) < 1 << (self.width - 8)).then_some(())?;
            let mut range = Range::new(&self.start(base).offset(first), 0, last - first);
            for own in members.clone().next()?.1 {
                let step = base.step(own.index);
                sizes.extend(step.vars().chain(own.count.vars()));
                range.over(self.width, &step, own)?;
            }
            Some(range)
        };
        self.extents = Arc::new(bases.iter().enumerate().map(extent).collect());
        self.sizes = Arc::new(sizes);
    }

    /// What shows that `sink` touches no byte that `source` did before it, unless both load. `distances`
    /// are for the outermost loops that they share, and both are in one iteration of any loop around
    /// their list. `None` if they depend on each other, or may and no test can tell.
    pub fn independence(
        &self,
        target: &Target,
        source: &Site,
        sink: &Site,
        distances: &[Distance],
    ) -> Option<Vec<Condition>> {
        let place = |site: &Site| Location::of(target, site.inst, None).accessed(site.is_store);
        if !((source.is_store || sink.is_store) && place(source).may_overlap(&place(sink))) {
            return Some(Vec::new());
        }
        let (first, second) = (source.access?, sink.access?);
        let streams = [first.stream, second.stream];
        let exact = self.distances(source, sink, distances);
        match exact {
            Some((range, true)) => Some(range.needs),
            Some((range, _))
                if streams[0] == streams[1]
                    || range.low.terms == range.high.terms
                    || self.is_size(&range.low) =>
            {
                self.test(range, streams, false)
            }
            _ => self.streams_apart(streams),
        }
    }

    /// What shows that two streams share no byte.
    pub(super) fn streams_apart(&self, streams: [usize; 2]) -> Option<Vec<Condition>> {
        let [own, its] = streams.map(|stream| self.extents[stream].as_ref());
        self.test(own?.up_to(its?), streams, true)
    }

    /// Requires that two accesses be independent, if that can be.
    pub fn require_independence(
        &mut self,
        target: &Target,
        source: &Site,
        sink: &Site,
        distances: &[Distance],
    ) -> Option<()> {
        let tests = self.independence(target, source, sink, distances);
        let outcome = tests.and_then(|tests| self.require_all(tests));
        self.obstacle = self.obstacle.or(outcome
            .is_none()
            .then_some([source.inst.origin, sink.inst.origin]));
        outcome
    }

    /// Whether it has no register but those of counts and steps.
    pub fn is_size(&self, value: &Polynomial) -> bool {
        value.vars().all(|var| self.sizes.contains(&var))
    }

    /// The distances from the bytes of `source` to those of `sink`, and whether their steps skip zero.
    fn distances(
        &self,
        source: &Site,
        sink: &Site,
        distances: &[Distance],
    ) -> Option<(Range, bool)> {
        let (first, second) = (source.access?, sink.access?);
        let is_own = |var: Var| {
            source
                .loops
                .iter()
                .chain(&sink.loops)
                .any(|own| own.index == var)
        };
        let start = second.address.minus(&first.address).without(is_own);
        self.is_invariant(&start).then_some(())?;
        let mut range = Range::new(&start, first.bytes() - 1, second.bytes() - 1);
        let mut steps = Vec::new();
        for level in 0..source.loops.len().max(sink.loops.len()) {
            let step = |site: &Site, access: &Access| {
                site.loops
                    .get(level)
                    .map(|own| access.address.step(own.index))
            };
            match (
                step(source, first),
                step(sink, second),
                distances.get(level),
            ) {
                (Some(own), Some(its), Some(distance)) if own == its => {
                    let count = &sink.loops[level].count;
                    let (most, least) = (count.offset(-1), count.scaled(-1).offset(1));
                    let ends = match *distance {
                        Distance::Within(low, high) => [low.into(), high.into()],
                        Distance::Forward => [1.into(), most],
                        Distance::Backward => [least, (-1).into()],
                        Distance::Any => [least, most],
                    };
                    range.widen(self.width, &own, ends, count)?;
                    steps.extend((*distance != Distance::SAME).then_some(own));
                }
                (own, its, _) => {
                    let sides = [(own.map(|step| step.scaled(-1)), source), (its, sink)];
                    for (step, site) in sides
                        .into_iter()
                        .filter_map(|(step, site)| Some((step?, site)))
                    {
                        range.over(self.width, &step, site.loops[level])?;
                        steps.push(step);
                    }
                }
            }
        }
        let divisor = steps.iter().try_fold(0, |all, step| {
            Some(gcd(all, step.as_number()?.checked_abs()?))
        });
        let skips = divisor
            .zip(start.as_number())
            .is_some_and(|(divisor, start)| {
                let is_near = start.unsigned_abs() < 1 << (self.width - 4);
                divisor > 0
                    && is_near
                    && (first.bytes()..=divisor - second.bytes())
                        .contains(&start.rem_euclid(divisor))
            });
        Some((range, skips))
    }

    fn test(
        &self,
        range: Range,
        mut streams: [usize; 2],
        is_whole: bool,
    ) -> Option<Vec<Condition>> {
        let Range {
            mut low,
            mut high,
            mut needs,
        } = range;
        needs.retain(|need| need.outcome(self.width) != Some(true));
        let near = 1..1 << (self.width - 4);
        let is_near =
            |end: &Polynomial| end.as_number().is_some_and(|number| near.contains(&number));
        if is_near(&low) || is_near(&high.scaled(-1)) {
            return Some(needs);
        }
        let fails = TYPICAL_SIZES
            .iter()
            .all(|&size| low.sample(size) <= 0 && high.sample(size) >= 0);
        if fails && self.is_size(&low) && self.is_size(&high) {
            return None;
        }
        if streams[0] > streams[1] {
            (low, high) = (high.scaled(-1), low.scaled(-1));
            streams.reverse();
        }
        needs.push(Condition::Apart {
            low,
            high,
            streams,
            is_whole,
        });
        Some(needs)
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
