//! Trip counts: the exit that compares a stepping value with a limit, and when it is taken.
//!
//! Nothing is assumed of overflow. A count is constant only if no value wraps on the way, and a
//! [`Lookahead`] says "not yet" only where the comparison itself would.

use super::affine::{Affine, Atom, Form};
use super::branch::{self, Relation};
use super::induction::{Survey, Variable};
use crate::analysis::branch::Branch;
use crate::analysis::loops::LoopId;
use crate::idiom::Emitter;
use crate::{BlockId, Function, Inst, Var};
use tdopt_asm::machine::{Expr, Move, Op, mask, sign_extend};

/// Larger steps leave too little room to look ahead without overflow.
const LARGEST_STEP: u64 = 1 << 24;

/// A test that runs each time round, and leaves the loop once a value has stepped far enough.
#[derive(Clone, Debug)]
pub struct Counter {
    /// The block that ends in the test, and its successors inside and outside the loop.
    pub block: BlockId,
    pub stay: BlockId,
    pub exit: BlockId,
    /// The loop goes on while `value` stands so to `limit`, in their low `width` bits.
    pub relation: Relation,
    pub width: u8,
    /// `None` where no register holds it, or none from before the loop.
    pub value: Option<Var>,
    pub limit: Option<Limit>,
    /// What the value grows by between two tests.
    pub step: i64,
    /// How often the test runs, if no other exit is taken. The last time, it leaves.
    pub constant: Option<u64>,
    /// The value is this variable plus `offset`, if it is as plain as that.
    pub variable: Option<Variable>,
    pub offset: i64,
    /// The value as it is tested, which may wrap at fewer bits than are compared.
    form: Form,
    header: BlockId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Number(i64),
    Register(Var),
}

/// Branches that tell whether some number of a counter's tests will all stay in the loop. Each list
/// ends in its branch, whose destination the caller sets.
pub struct Lookahead {
    /// To follow the preheader, in this order. A branch is taken if the first tests may not stay.
    pub guards: Vec<Vec<Inst>>,
    /// Taken if the tests after the one that reads [`Counter::value`] will stay.
    pub again: Vec<Inst>,
    /// Taken if the test that reads [`Counter::value`] leaves.
    pub leaves: Vec<Inst>,
}

impl Counter {
    /// Prefers a constant count, and then the last test in the body.
    pub fn find(survey: &Survey, function: &Function, each: LoopId) -> Option<Counter> {
        survey.is_reducible(each).then_some(())?;
        let tests = survey.loops().exits(function, each).filter(|&(from, _)| {
            survey.loops().of(from) == Some(each) && survey.always_runs(each, from)
        });
        tests
            .filter_map(|(block, exit)| Counter::at(survey, function, each, block, exit))
            .max_by_key(|counter| counter.constant.map(std::cmp::Reverse))
    }

    fn at(
        survey: &Survey,
        function: &Function,
        each: LoopId,
        block: BlockId,
        exit: BlockId,
    ) -> Option<Counter> {
        let branch = Branch::of(survey.target, &function[block])?;
        let stay = branch.way(branch.taken != exit);
        let test = branch
            .comparison(survey.target, stay)
            .filter(|_| survey.loops().contains(each, stay))?;
        let width = test.left.width;
        let form_of = |side: &Expr| {
            let narrow = test.register(side).and_then(|var| survey.forms.get(var));
            narrow
                .filter(|form| form.low.width < width)
                .cloned()
                .or_else(|| {
                    Some(Form {
                        low: survey.forms.of(test.inst, side)?,
                        is_signed: false,
                    })
                })
        };
        test.both_ways().into_iter().find_map(|test| {
            let (moving, fixed, relation) = (test.left, test.right, test.relation);
            let (form, bound) = (form_of(&moving)?, form_of(&fixed)?);
            let step = survey.step(function, each, &form.low)?.as_number()?;
            let rising = if step > 0 {
                relation
            } else {
                relation.mirrored()
            };
            let approaches = relation == Relation::DIFFERENT || rising.as_less().is_some();
            let is_counted = approaches && (1..=LARGEST_STEP).contains(&step.unsigned_abs());
            (is_counted && survey.is_invariant_sum(each, &bound.low)).then_some(())?;
            let number = bound.low.as_number().filter(|_| bound.low.width == width);
            let register = test
                .register(&fixed)
                .filter(|&var| var.is_virtual() && survey.is_invariant(each, var));
            let mut counter = Counter {
                block,
                stay,
                exit,
                relation,
                width,
                value: test.register(&moving),
                limit: number.map(Limit::Number).or(register.map(Limit::Register)),
                step,
                constant: None,
                variable: match form.low.terms[..] {
                    [(Atom::Value(var), 1)] => survey.variable(function, each, var),
                    _ => None,
                },
                offset: form.low.constant,
                form,
                header: survey.header(each),
            };
            counter.count(survey, function, &bound);
            counter.prefer_next_value();
            Some(counter)
        })
    }

    /// The value at the first test.
    fn first(&self, survey: &Survey, function: &Function) -> Affine {
        let mut first = survey.closed(function, &self.form.low);
        first
            .terms
            .retain(|term| term.0 != Atom::Iterations(self.header));
        first
    }

    fn count(&mut self, survey: &Survey, function: &Function, bound: &Form) {
        let (first, limit) = (
            self.first(survey, function),
            survey.closed(function, &bound.low),
        );
        let steps_alone = |term: &(Atom, i64)| !matches!(term.0, Atom::Value(var) if survey.index.block(var) == Some(self.header));
        if limit.width < first.width || !first.terms.iter().all(steps_alone) {
            return;
        }
        let number = limit.as_number().filter(|_| limit.width == self.width);
        if self.relation != Relation::DIFFERENT {
            self.constant = first
                .as_number()
                .zip(number)
                .and_then(|(first, limit)| self.count_in_order(first, limit));
            return;
        }
        let distance = limit.plus(-1, &first);
        let can_meet = first.width == self.width
            || (limit.width, bound.is_signed) == (first.width, self.form.is_signed)
            || number.is_some_and(|number| self.extended(number) == number);
        self.constant = distance
            .as_number()
            .filter(|&distance| can_meet && distance != i64::MIN && distance % self.step == 0)
            .and_then(|distance| u64::try_from(distance / self.step).ok())
            .map(|steps| steps + 1);
    }

    /// A number as the tested register would hold it.
    fn extended(&self, number: i64) -> i64 {
        let bits = self.form.low.width;
        if self.form.is_signed || bits == self.width {
            sign_extend(number as u64, bits)
        } else {
            (number as u64 & mask(bits)) as i64
        }
    }

    /// An order that implies the relation, and whether it is signed.
    fn order(&self) -> (Relation, bool) {
        let turned = |relation: Relation| {
            if self.step > 0 {
                relation
            } else {
                relation.mirrored()
            }
        };
        match turned(self.relation).as_less() {
            Some(is_signed) => (self.relation, is_signed),
            None => (turned(Relation::less(true)), true),
        }
    }

    /// What the compared bits of a number mean in that order.
    fn meaning(&self, number: i64) -> i128 {
        if self.order().1 {
            sign_extend(number as u64, self.width).into()
        } else {
            (number as u64 & mask(self.width)).into()
        }
    }

    fn count_in_order(&self, first: i64, limit: i64) -> Option<u64> {
        let (first, step) = (self.meaning(self.extended(first)), i128::from(self.step));
        let room = (self.meaning(limit) - first) * step.signum()
            + i128::from(self.relation.allows_equal());
        let stays = (room.max(0) + step.abs() - 1) / step.abs();
        let last = first + stays * step;
        let low_bits = i128::from(mask(self.form.low.width));
        let never_wraps =
            self.meaning(self.extended(last as i64)) == last && (last - first).abs() <= low_bits;
        u64::try_from(stays + 1).ok().filter(|_| never_wraps)
    }

    /// An instruction that steps and compares at once tests the old value, which then need not live on.
    fn prefer_next_value(&mut self) {
        if let (Some(variable), Some(Limit::Number(limit))) = (&self.variable, self.limit)
            && self.relation == Relation::DIFFERENT
            && self.form.low.width == self.width
            && self.stay == self.header
        {
            let later = self.step.wrapping_sub(self.offset);
            self.limit = Some(Limit::Number(sign_extend(
                limit.wrapping_add(later) as u64,
                self.width,
            )));
            (self.value, self.offset) = (Some(variable.next), self.step);
        }
    }

    /// Whether it steps and compares whole registers.
    pub fn is_whole_width(&self, survey: &Survey) -> bool {
        self.form.low.width == survey.target.isa.address_width
    }

    /// The limit less the value at the first test, if the loop ends when the two are equal.
    pub fn distance(&self, survey: &Survey) -> Option<Affine> {
        let plain = |var: Var| match survey.forms.number(var) {
            Some(number) => Affine::number(number, self.width),
            None => Affine::atom(Atom::Value(var), self.width),
        };
        let limit = match self.limit? {
            Limit::Number(number) => Affine::number(number, self.width),
            Limit::Register(var) => plain(var),
        };
        let first = plain(self.variable.as_ref()?.start).offset(self.offset);
        (self.relation == Relation::DIFFERENT && self.form.low.width == self.width)
            .then(|| limit.plus(-1, &first))
    }

    /// Emits the value that a test before the first would have seen.
    pub fn emit_start(&self, survey: &Survey, out: &mut Emitter) -> Option<Var> {
        if let Some(number) = self.start_number(survey) {
            return out.constant(number as u64);
        }
        let (start, bits) = (self.variable.as_ref()?.start, self.form.low.width);
        let value = match self.offset.wrapping_sub(self.step) {
            0 => start,
            amount => out.with_number(Op::Add, start, amount)?,
        };
        let is_alike =
            |form: &Form| (form.low.width, form.is_signed) == (bits, self.form.is_signed);
        if bits == self.width || survey.forms.get(value).is_some_and(is_alike) {
            return Some(value);
        }
        let shape = Move {
            data: 0,
            bytes: (bits % 8 == 0).then_some(bits / 8)?,
            signed_width: self
                .form
                .is_signed
                .then_some(survey.target.isa.address_width),
        };
        out.extend(value, shape)
    }

    fn start_number(&self, survey: &Survey) -> Option<i64> {
        let start = survey.forms.number(self.variable.as_ref()?.start)?;
        Some(self.extended(start.wrapping_add(self.offset).wrapping_sub(self.step)))
    }

    pub fn emit_limit(&self, out: &mut Emitter) -> Option<Var> {
        match self.limit? {
            Limit::Number(number) => out.constant(number as u64),
            Limit::Register(var) => Some(var),
        }
    }

    /// What `out` holds and then a branch, if that spoils no flags that the loop needs.
    fn close_with_test(
        &self,
        survey: &Survey,
        out: &mut Emitter,
        relation: Relation,
        sides: [Var; 2],
    ) -> Option<Vec<Inst>> {
        let test = branch::build(survey.target, out.function, relation, self.width, sides)?;
        let [header, stay, exit] =
            [self.header, self.stay, self.exit].map(|id| survey.liveness.entering(id));
        let live = header | stay | exit;
        test.iter()
            .all(|inst| !inst.own_writes(survey.target).intersects(live))
            .then_some(())?;
        test.into_iter().for_each(|inst| out.push(inst));
        Some(std::mem::take(&mut out.insts))
    }

    /// A branch to follow the preheader, which is taken unless the loop leaves at test number `count`.
    /// So few steps never bring a value back to itself, so no earlier test finds the limit.
    pub fn unless_count_is(
        &self,
        survey: &Survey,
        function: &mut Function,
        count: u32,
    ) -> Option<Vec<Inst>> {
        let span = self.step * i64::from(count);
        let is_plain = self.relation == Relation::DIFFERENT && self.form.low.width == self.width;
        (is_plain && self.is_whole_width(survey) && span.unsigned_abs() <= mask(self.width) / 2)
            .then_some(())?;
        let origin = function[self.block].insts.last()?.origin;
        let mut out = Emitter::new(survey.target, function, origin);
        let last = match self.start_number(survey) {
            Some(start) => out.constant(start.wrapping_add(span) as u64)?,
            None => {
                let first = self.offset.wrapping_sub(self.step);
                out.with_number(
                    Op::Add,
                    self.variable.as_ref()?.start,
                    first.wrapping_add(span),
                )?
            }
        };
        let limit = self.emit_limit(&mut out)?;
        self.close_with_test(survey, &mut out, Relation::DIFFERENT, [last, limit])
    }

    /// Compares the value with a limit that is `tests` steps nearer. A value that wraps at fewer
    /// bits than are compared only falls further back, except in the one case that is refused.
    pub fn look_ahead(
        &self,
        survey: &Survey,
        function: &mut Function,
        tests: u32,
    ) -> Option<Lookahead> {
        let (target, (order, is_signed)) = (survey.target, self.order());
        if self.form.low.width < self.width && self.form.is_signed && !is_signed {
            return None;
        }
        let (value, span) = (self.value?, self.step * i64::from(tests));
        let moved = |number: i64, by: i64| {
            let sum = number.wrapping_add(by);
            (self.meaning(sum) == self.meaning(number) + i128::from(by)).then_some(sum as u64)
        };
        (span.unsigned_abs() <= mask(self.width) / 2).then_some(())?;
        let origin = function[self.block].insts.last()?.origin;
        let mut out = Emitter::new(target, function, origin);
        let finish =
            |out: &mut Emitter, relation, sides| self.close_with_test(survey, out, relation, sides);
        let mut guards = Vec::new();
        let nearer = match self.limit? {
            Limit::Number(limit) => out.constant(moved(limit, -span)?)?,
            Limit::Register(limit) => out.with_number(Op::Add, limit, -span)?,
        };
        let (sides, may_wrap) = match (self.limit?, self.start_number(survey)) {
            (Limit::Register(limit), Some(start)) => {
                ([out.constant(moved(start, span)?)?, limit], None)
            }
            (Limit::Register(limit), None) => {
                ([self.emit_start(survey, &mut out)?, nearer], Some(limit))
            }
            (Limit::Number(_), _) => ([self.emit_start(survey, &mut out)?, nearer], None),
        };
        guards.push(finish(&mut out, order.negated(), sides)?);
        if let Some(limit) = may_wrap {
            guards.push(finish(&mut out, order.negated(), [nearer, limit])?);
        }
        let again = finish(&mut out, order, [value, nearer])?;
        let limit = self.emit_limit(&mut out)?;
        let leaves = finish(&mut out, self.relation.negated(), [value, limit])?;
        Some(Lookahead {
            guards,
            again,
            leaves,
        })
    }
}
