//! Reductions: sums whose terms go to an instruction that adds up lanes, and the minima, maxima and
//! bits that a loop gathers, which each lane gathers for itself.

use super::Packing;
use super::scalars::{Definition, Tuple};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{Op, Target, mask, sign_extend};
use tdopt_ir::analysis::affine::Affine;
use tdopt_ir::nest::{Carried, Renaming, Statement};
use tdopt_ir::{Operand, Var};

/// A statement's place, the value that it passes on, and the one that it takes in.
type Link = (usize, Var, Var);

const SHAPE_DEPTH: u32 = 6;

/// The operator, result and inputs of a statement that gathers: one whose values may come in any order.
pub(in super::super) fn link(
    target: &Target,
    statement: &Statement,
) -> Option<(Op, Var, [Var; 2])> {
    use Op::*;
    match statement {
        Statement::Compute(inst) => {
            let &(op, _, slots) = target.binaries.iter().find(|each| each.1 == inst.opcode)?;
            let [left, right] = slots.map(|slot| inst.operands[usize::from(slot)].used());
            let gathers = matches!(
                op,
                Add | And | Or | Xor | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned
            );
            gathers.then_some((op, inst.result(target)?, [left?, right?]))
        }
        Statement::Choice(choice) => {
            let (&[(def, values)], true) =
                (&choice.joins[..], choice.arms.iter().all(Vec::is_empty))
            else {
                return None;
            };
            let [left, right] = choice.sides;
            let relation = match values {
                _ if values == [left, right] => choice.relation,
                _ if values == [right, left] => choice.relation.mirrored(),
                _ => return None,
            };
            let least = relation
                .as_less()
                .map(|is_signed| if is_signed { MinSigned } else { MinUnsigned });
            let most = relation
                .mirrored()
                .as_less()
                .map(|is_signed| if is_signed { MaxSigned } else { MaxUnsigned });
            Some((least.or(most)?, def, choice.sides))
        }
        _ => None,
    }
}

/// Values, each with its factor.
type Terms = Vec<(Var, i64)>;

impl Packing<'_> {
    /// How many statements read each value. What goes round or on counts as one.
    fn readers(&self) -> FxHashMap<Var, u32> {
        let (target, old) = (self.maker.target, self.old);
        let each = old.list.iter().flat_map(|statement| {
            let mut reads = statement.reads(target);
            reads.sort_unstable();
            reads.dedup();
            reads
        });
        let mut readers = FxHashMap::default();
        let outside = old
            .carried
            .iter()
            .map(|each| each.next)
            .chain(old.results.iter().copied());
        each.chain(outside)
            .for_each(|var| *readers.entry(var).or_default() += 1);
        readers
    }

    fn linear(&self, var: Var) -> Option<Affine> {
        let (target, scalars) = (self.maker.target, &self.words.scalars);
        match scalars.definition(var) {
            Definition::Compute(inst) => {
                Affine::of_inputs(target, inst, &|var| scalars.number(var))
            }
            _ => None,
        }
    }

    pub(super) fn sums(&mut self) -> Option<()> {
        let (target, old) = (self.maker.target, self.old);
        if self.words.lanes.reducers.is_empty() {
            return Some(());
        }
        let (readers, mut absorbed) = (self.readers(), Vec::new());
        let own = Vec::from_iter(
            old.list
                .iter()
                .enumerate()
                .filter_map(|(place, each)| Some((place, *each.defs(target).first()?))),
        );
        for &(place, root) in own.iter().rev() {
            let Some(sum) = self
                .linear(root)
                .filter(|sum| sum.terms.len() > 1 && !absorbed.contains(&root))
            else {
                continue;
            };
            let (mut open, mut terms, mut constant) =
                (Vec::from_iter(sum.multiples()), Terms::new(), sum.constant);
            while let Some((var, factor)) = open.pop() {
                let is_part = |inner: &Affine| {
                    own.iter().any(|each| each.1 == var)
                        && (readers[&var] == 1 || inner.terms.len() == 1)
                };
                match (
                    self.linear(var).filter(is_part),
                    terms.iter_mut().find(|term| term.0 == var),
                ) {
                    (Some(inner), _) => {
                        absorbed.extend((readers[&var] == 1).then_some(var));
                        constant = constant.wrapping_add(inner.constant.wrapping_mul(factor));
                        open.extend(
                            inner
                                .multiples()
                                .map(|(var, times)| (var, times.wrapping_mul(factor))),
                        );
                    }
                    (None, Some(term)) => term.1 = term.1.wrapping_add(factor),
                    (None, None) => terms.push((var, factor)),
                }
            }
            self.sum(root, place, terms, constant)?;
        }
        Some(())
    }

    /// The terms that lie side by side in memory with the first of them, each with its factor. A load of
    /// the body that is no term fills a gap, with a factor of 0.
    fn lanes_of(&self, terms: &Terms) -> Option<(Tuple, Vec<i64>)> {
        let (scalars, lanes) = (&self.words.scalars, self.words.lanes);
        let (first, bytes) = (terms[0].0, i64::from(lanes.bits / 8));
        let (shape, anchor) = scalars.shape(first, SHAPE_DEPTH);
        let anchor = anchor.filter(|load| load.bytes() == bytes)?;
        let at = |lane: i64| {
            let address = anchor.address.offset(lane * bytes);
            let is_there = |var: Var| {
                let (its, load) = scalars.shape(var, SHAPE_DEPTH);
                its == shape && load.is_some_and(|load| load.address == address)
            };
            let loads = self
                .old
                .list
                .iter()
                .filter_map(Statement::as_load)
                .filter(|_| scalars.load(first).is_some());
            let spare = loads
                .filter(|load| load.shape.signed_width == anchor.shape.signed_width)
                .map(|load| (load.data, 0));
            terms
                .iter()
                .copied()
                .chain(spare)
                .find(|term| is_there(term.0))
        };
        let count = lanes.count as i64;
        let mut windows = (1 - count..=0)
            .rev()
            .filter_map(|start| (start..start + count).map(at).collect::<Option<Terms>>());
        let window = windows.find(|window| window.iter().filter(|term| term.1 != 0).count() > 1)?;
        Some(window.into_iter().unzip())
    }

    /// Computes `root` anew before `place`, if some of its terms can be added up by lanes.
    fn sum(&mut self, root: Var, place: usize, mut terms: Terms, constant: i64) -> Option<()> {
        let (maker, scalars) = (self.maker, &self.words.scalars);
        terms.sort_by_cached_key(|term| {
            scalars
                .shape(term.0, SHAPE_DEPTH)
                .1
                .map(|load| &load.address)
        });
        let (mut rest, mut groups) = (Terms::new(), Vec::new());
        while !terms.is_empty() {
            let has_sum = !(rest.is_empty() && groups.is_empty() && constant == 0);
            let group = self.lanes_of(&terms).and_then(|(tuple, factors)| {
                let mut reduce = |factors: &[i64], has_sum| {
                    self.words.proved_reduction(&tuple, factors, has_sum)
                };
                let is_even = factors
                    .iter()
                    .all(|&factor| factor == factors[0] && factor != 1);
                let found = reduce(&factors, has_sum).map(|found| (found, 1));
                let found = found.or_else(|| {
                    Some((
                        is_even.then(|| reduce(&vec![1; factors.len()], false))??,
                        factors[0],
                    ))
                })?;
                terms.retain(|term| !tuple.contains(&term.0));
                Some(found)
            });
            match group {
                Some(group) => groups.push(group),
                None => rest.push(terms.remove(0)),
            }
        }
        if groups.is_empty() {
            return Some(());
        }
        let mut out = Vec::new();
        let mut total = (constant != 0).then(|| maker.number(self.scope, constant, &mut out));
        for term in rest {
            total = Some(self.add(total, term, &mut out)?);
        }
        for ((reducer, words), factor) in groups {
            let inputs: Vec<Operand> = words
                .iter()
                .map(|&word| Some(self.emit(word, place)?.into()))
                .collect::<Option<_>>()?;
            let start = total.take_if(|_| reducer.sum.is_some() && factor == 1);
            let (def, start) = (
                self.scope.fresh(),
                start.unwrap_or_else(|| maker.number(self.scope, 0, &mut out)),
            );
            out.push(Statement::Compute(reducer.operation.inst(
                maker.target,
                def,
                &reducer.arguments(&inputs, start.into()),
            )?));
            total = Some(self.add(total, (def, factor), &mut out)?);
        }
        Renaming::from_iter([(total?, root)]).apply(maker.target, &mut out);
        self.ahead[place].append(&mut out);
        self.stays[place] = false;
        Some(())
    }

    fn add(
        &mut self,
        total: Option<Var>,
        (var, factor): (Var, i64),
        out: &mut Vec<Statement>,
    ) -> Option<Var> {
        let (maker, factor) = (self.maker, sign_extend(factor as u64, self.scope.width));
        let size = factor.checked_abs()?;
        let part = match size.count_ones() {
            _ if size == 1 => var,
            1 => maker.apply(
                self.scope,
                Op::ShiftLeft,
                var,
                Operand::Imm(size.ilog2().into()),
                out,
            )?,
            _ => {
                let size = maker.number(self.scope, size, out);
                let product = maker.apply(self.scope, Op::Mul, var, size.into(), out)?;
                let is_timed = |each: &Statement| matches!(each, Statement::Compute(inst) if maker.target.timing_of(inst.opcode).depends_on_data);
                Some(product).filter(|_| !out.last().is_some_and(is_timed))?
            }
        };
        if total.is_none() && factor >= 0 {
            return Some(part);
        }
        let total = total.unwrap_or_else(|| maker.number(self.scope, 0, out));
        maker.apply(
            self.scope,
            if factor < 0 { Op::Sub } else { Op::Add },
            total,
            part.into(),
            out,
        )
    }

    /// The links from a carried value to its next one, each with the value that it takes in.
    fn chain(&self, carried: &Carried, readers: &FxHashMap<Var, u32>) -> Option<(Op, Vec<Link>)> {
        let (target, mut held) = (self.maker.target, carried.current);
        let (mut operator, mut links) = (None, Vec::new());
        for (place, statement) in self.old.list.iter().enumerate() {
            if let Some((op, def, inputs)) =
                link(target, statement).filter(|link| link.2.contains(&held))
            {
                (readers[&held] == 1 && *operator.get_or_insert(op) == op).then_some(())?;
                links.push((
                    place,
                    held,
                    inputs.into_iter().find(|&input| input != held)?,
                ));
                held = def;
            }
        }
        let is_whole = held == carried.next
            && readers[&held] == 1
            && links.len() % self.words.lanes.count == 0;
        operator
            .filter(|&op| is_whole && op != Op::Add)
            .map(|op| (op, links))
    }

    pub(super) fn gathered(&mut self) -> Option<()> {
        let readers = self.readers();
        for (number, carried) in self.old.carried.iter().enumerate() {
            let Some((op, links)) = self.chain(carried, &readers) else {
                continue;
            };
            let mut values = Vec::from_iter(links.iter().map(|link| link.2));
            values.sort_by_cached_key(|&var| {
                self.words
                    .scalars
                    .shape(var, SHAPE_DEPTH)
                    .1
                    .map(|load| &load.address)
            });
            let found = [false, true].into_iter().find_map(|is_signed| {
                let tuples = values.chunks(self.words.lanes.count);
                let words: Vec<_> = tuples
                    .map(|tuple| self.words.proved_word(&tuple.into(), Some(is_signed)))
                    .collect::<Option<_>>()?;
                // Extending with zeros leaves no sign to compare.
                let op = match op {
                    Op::MinSigned if !is_signed => Op::MinUnsigned,
                    Op::MaxSigned if !is_signed => Op::MaxUnsigned,
                    op => op,
                };
                Some((is_signed, op, self.words.lanes.operation(op)?, words))
            });
            let Some((is_signed, op, operation, words)) = found else {
                continue;
            };
            let (maker, lanes, end) = (self.maker, self.words.lanes, self.old.list.len());
            (lanes.is_proved(maker.target, operation)).then_some(())?;
            let neutral = match op {
                Op::And | Op::MinUnsigned => mask(lanes.bits),
                Op::MinSigned => mask(lanes.bits - 1),
                Op::MaxSigned => 1 << (lanes.bits - 1),
                _ => 0,
            };
            let start = maker.number(
                self.scope,
                sign_extend(lanes.splat(neutral), self.scope.width),
                &mut self.new.before,
            );
            let mut wide = Carried {
                start,
                current: self.scope.fresh(),
                next: start,
                last: self.scope.fresh(),
            };
            wide.next = words.into_iter().try_fold(wide.current, |held, word| {
                let (word, def) = (self.emit(word, end)?, self.scope.fresh());
                self.ahead[end].push(Statement::Compute(lanes.operations[operation].inst(
                    maker.target,
                    def,
                    &[held.into(), word.into()],
                )?));
                Some(def)
            })?;
            self.new.carried[number] = wide;
            links.iter().for_each(|link| self.stays[link.0] = false);
            // After the loop, the input's own link takes in each lane.
            let (place, held, value) = links[0];
            let (mut total, mut after) = (carried.start, Vec::new());
            for lane in 0..lanes.count as u8 {
                let own = maker.field(
                    self.scope,
                    wide.last,
                    [lane * lanes.bits, lanes.bits],
                    is_signed,
                    &mut after,
                )?;
                let copy = Renaming::from_iter([(held, total), (value, own)]).copy(
                    maker.target,
                    self.scope,
                    &self.old.list[place..=place],
                );
                total = *copy[0].defs(maker.target).first()?;
                after.extend(copy);
            }
            Renaming::from_iter([(total, carried.last)]).apply(maker.target, &mut after);
            self.new.after.append(&mut after);
        }
        Some(())
    }
}
