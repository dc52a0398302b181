//! Evaluates the operators. Each gives nothing while an operand that it needs is unknown.

use super::evaluator::Evaluator;
use super::operators::Op;
use super::resolve::{Binding, Env};
use super::term::{Kind, Term};
use super::types::Type;
use super::{Result, limits};
use crate::diagnostic::{Diagnostic, Span};
use rustc_hash::FxHashSet;
use std::cmp::Ordering;

/// Leaves the operation as it is, unless the operand is known.
macro_rules! known {
    ($operand:expr) => {
        match $operand {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
pub(super) use known;

pub(super) fn failure<T>(message: impl Into<String>, span: Span) -> Result<T> {
    Err(Diagnostic::error(message, span).into())
}

impl Evaluator {
    pub fn fold(
        &mut self,
        op: Op,
        items: &[Term],
        ty: &Type,
        span: Span,
        env: &Env,
    ) -> Result<Option<Term>> {
        use Op::*;
        let flag = |holds: bool| Term::Int(i64::from(holds));
        Ok(Some(match op {
            Add | Sub | Mul | Div | And | Or | Xor | Shl | Sra | Srl => Term::Int(arithmetic(
                op,
                known!(items[0].as_int()),
                known!(items[1].as_int()),
                span,
            )?),
            Not => flag(known!(items[0].as_int()) == 0),
            LogTwo => match known!(items[0].as_int()) {
                number @ ..=0 => {
                    return failure(
                        format!("`!logtwo` needs a positive number, not {number}"),
                        span,
                    );
                }
                number => Term::Int(number.ilog2().into()),
            },
            Eq | Ne | Lt | Le | Gt | Ge => {
                let order = known!(compare(&items[0], &items[1]));
                Term::Bit(match op {
                    Eq => order.is_eq(),
                    Ne => order.is_ne(),
                    Lt => order.is_lt(),
                    Le => order.is_le(),
                    Gt => order.is_gt(),
                    _ => order.is_ge(),
                })
            }
            If => items[if known!(items[0].as_int()) != 0 { 1 } else { 2 }].clone(),
            Cond => {
                for case in items.chunks(2) {
                    if known!(case[0].as_int()) != 0 {
                        return self.convert(&case[1], ty, span);
                    }
                }
                let error = Diagnostic::error("no condition of this `!cond` is true", span);
                return Err(error.help("end it with a case `true: ...`").into());
            }
            Size | Empty => {
                let size = (items[0].as_list().map(<[_]>::len))
                    .or_else(|| items[0].as_str().map(|text| text.len()))
                    .or_else(|| items[0].items_of(Kind::Dag).map(|dag| dag.len() / 2 - 1));
                if op == Size {
                    Term::Int(known!(size) as i64)
                } else {
                    flag(known!(size) == 0)
                }
            }
            Initialized => flag(!known!(items[0].is_known().then_some(&items[0])).is_unset()),
            Repr => match &items[0] {
                Term::Def(id) => self.string(&self.print_def(*id), false, span)?,
                value => self.string(
                    &self.print(known!(value.is_known().then_some(value))),
                    false,
                    span,
                )?,
            },
            Subst if matches!(items, [Term::Def(_), Term::Def(_), Term::Def(_)]) => {
                items[if items[0] == items[2] { 1 } else { 2 }].clone()
            }
            StrConcat | Substr | Find | Match | ToLower | ToUpper | Subst => {
                return self.fold_string(op, items, span);
            }
            Interleave => {
                return self.interleave(
                    known!(items[0].as_list()),
                    known!(items[1].as_str()),
                    span,
                );
            }
            Head => known!(known!(items[0].as_list()).first()).clone(),
            Element => known!(element(known!(items[0].as_list()), &items[1])),
            ListConcat | ListSplat | ListRemove | ListFlatten | Tail | Range | Through | Slice => {
                let list = known!(list_operation(op, items, span)?);
                self.spend(
                    items
                        .iter()
                        .filter(|_| op == ListRemove)
                        .map(Term::size)
                        .sum(),
                    span,
                )?;
                // As in LLVM, a list keeps the type of its first operand, which tells instances apart.
                let own = match (op, self.type_of(&items[0])) {
                    (ListSplat, element) => element.list(),
                    (ListConcat | ListRemove | Tail | Slice, first) => first,
                    _ => ty.clone(),
                };
                let ty = if own.element() != Type::Any {
                    own
                } else {
                    ty.clone()
                };
                self.node(Kind::List, list, ty, span)?
            }
            Foreach | Filter | Foldl => return self.iterate(op, items, ty, span, env),
            Cast => return self.cast(&items[0], ty, span, env),
            IsA | Exists | Instances => return self.query(op, items, span, env),
            Dag | Con | GetDagOp | GetDagOpName | GetDagArg | GetDagName | SetDagOp
            | SetDagOpName | SetDagArg | SetDagName => return self.fold_dag(op, items, ty, span),
        }))
    }

    fn fold_string(&mut self, op: Op, items: &[Term], span: Span) -> Result<Option<Term>> {
        let text = &**known!(items[0].as_str());
        self.spend(items.iter().map(Term::size).sum(), span)?;
        let is_code = |index: usize| matches!(items[index], Term::Code(_));
        let offset =
            |index: usize, default: i64| items.get(index).map_or(Some(default), Term::as_int);
        let after = |start: i64| match usize::try_from(start)
            .ok()
            .and_then(|start| text.as_bytes().get(start..))
        {
            Some(rest) => Ok(rest),
            None => failure(
                format!(
                    "position {start} is outside a string of {} bytes",
                    text.len()
                ),
                span,
            ),
        };
        let (result, is_code) = match op {
            Op::StrConcat => (
                [text, known!(items[1].as_str())].concat(),
                is_code(0) || is_code(1),
            ),
            Op::ToLower => (text.to_ascii_lowercase(), false),
            Op::ToUpper => (text.to_ascii_uppercase(), false),
            Op::Subst => {
                let (new, within) = (known!(items[1].as_str()), known!(items[2].as_str()));
                if text.is_empty() {
                    return failure("`!subst` cannot replace an empty string", span);
                }
                limits::STRING_BYTES
                    .check(within.matches(text).count().saturating_mul(new.len()), span)?;
                (within.replace(text, new), false)
            }
            Op::Substr => {
                let (start, length) = (known!(offset(1, 0)), known!(offset(2, i64::MAX)));
                let Ok(length) = usize::try_from(length) else {
                    return failure(format!("`!substr` cannot take {length} bytes"), span);
                };
                let rest = after(start)?;
                (
                    String::from_utf8_lossy(&rest[..length.min(rest.len())]).into(),
                    is_code(0),
                )
            }
            Op::Find => {
                let (target, start) = (known!(items[1].as_str()), known!(offset(2, 0)));
                let start = text.len() - after(start)?.len();
                let start = (start..)
                    .find(|&at| text.is_char_boundary(at))
                    .unwrap_or(start);
                return Ok(Some(Term::Int(
                    text[start..]
                        .find(&**target)
                        .map_or(-1, |at| (start + at) as i64),
                )));
            }
            _ => {
                return Ok(Some(Term::Bit(
                    self.regex(known!(items[1].as_str()), text.len(), span)?
                        .is_match(text),
                )));
            }
        };
        self.string(&result, is_code, span).map(Some)
    }

    /// Compiles `pattern`, and pays for a search of that many bytes.
    fn regex(&mut self, pattern: &str, bytes: usize, span: Span) -> Result<regex_lite::Regex> {
        self.spend((pattern.len() + 8).saturating_mul(bytes + 64) / 16, span)?;
        let regex = regex_lite::RegexBuilder::new(pattern)
            .size_limit(1 << 16)
            .build();
        regex.or_else(|error| failure(format!("bad regular expression `{pattern}`: {error}"), span))
    }

    fn interleave(&mut self, list: &[Term], separator: &str, span: Span) -> Result<Option<Term>> {
        self.spend(list.len(), span)?;
        let mut text = String::new();
        for (index, item) in list.iter().enumerate() {
            text.push_str(if index > 0 { separator } else { "" });
            match item.as_str() {
                Some(piece) => text.push_str(piece),
                None => text.push_str(&known!(item.as_int()).to_string()),
            }
            limits::STRING_BYTES.check(text.len(), span)?;
        }
        self.string(
            &text,
            list.iter()
                .skip(1)
                .any(|item| matches!(item, Term::Code(_))),
            span,
        )
        .map(Some)
    }

    /// `items` are the source, the variables, the body and, for `!foldl`, the start.
    fn iterate(
        &mut self,
        op: Op,
        items: &[Term],
        ty: &Type,
        span: Span,
        env: &Env,
    ) -> Result<Option<Term>> {
        let bind = |variable: &Term, value: &Term| {
            let symbol = variable
                .as_variable()
                .expect("a bound variable is never replaced");
            Binding {
                symbol,
                value: value.clone(),
                span,
            }
        };
        let mut apply = |this: &mut Self, item: &Term| {
            this.spend(1, span)?;
            this.resolve(&items[2], &env.with(&[bind(&items[1], item)]))
        };
        if let (Op::Foreach, Some(dag)) = (op, items[0].items_of(Kind::Dag)) {
            return self.map_dag(dag, &mut apply, span).map(Some);
        }
        let list = known!(items[0].as_list());
        if let [_, total, variable, body, start] = items {
            self.spend(list.len(), span)?;
            let step = |so_far: Term, item| {
                self.resolve(
                    body,
                    &env.with(&[bind(total, &so_far), bind(variable, item)]),
                )
            };
            return list.iter().try_fold(start.clone(), step).map(Some);
        }
        let (mut results, mut size) = (Vec::new(), 0);
        for item in list {
            match op {
                Op::Filter if known!(apply(self, item)?.as_int()) == 0 => continue,
                Op::Filter => results.push(item.clone()),
                _ => results.push(apply(self, item)?),
            }
            size += results.last().map_or(0, Term::size);
            limits::VALUE_SIZE.check(size, span)?;
        }
        self.node(Kind::List, results, ty.clone(), span).map(Some)
    }

    fn cast(&mut self, value: &Term, to: &Type, span: Span, env: &Env) -> Result<Option<Term>> {
        let value = match (value, to) {
            (Term::Def(id), Type::String) => {
                return Ok(Some(Term::String(self.defs[id.index()].name.clone())));
            }
            (_, Type::String) if value.as_int().is_some() => {
                return self
                    .string(&known!(value.as_int()).to_string(), false, span)
                    .map(Some);
            }
            (Term::String(name) | Term::Code(name), Type::Record(_)) => {
                match self.find_def(name, env) {
                    Some(id) => &Term::Def(id),
                    None if env.is_final => {
                        return Err(Diagnostic::error(format!("unknown def `{name}`"), span)
                            .help("define it before the record that looks it up")
                            .suggest(name, self.def_ids.keys().map(|name| &**name))
                            .into());
                    }
                    None => return Ok(None),
                }
            }
            _ => value,
        };
        match self.convert(value, to, span)? {
            None if *to == Type::String => Ok(None),
            None if value.is_known() && (env.is_final || matches!(value, Term::Def(_))) => {
                Err(self.mismatch(value, to, "this value", span))
            }
            converted => Ok(converted),
        }
    }

    /// `items` start with the type that is asked about.
    fn query(&mut self, op: Op, items: &[Term], span: Span, env: &Env) -> Result<Option<Term>> {
        let wanted = self.type_of(&items[0]);
        let is_wanted = |this: &Self, value: &Term| this.is_a(&this.type_of(value), &wanted);
        let holds = match op {
            Op::IsA => {
                let (value, ty) = (&items[1], self.type_of(&items[1]));
                let holds = ty != Type::Any && self.converts(&ty, &wanted);
                // What is known only as a superclass may yet turn out to be the subclass.
                let may_hold =
                    matches!(ty, Type::Record(_) | Type::Any) && self.converts(&wanted, &ty);
                known!((holds || !may_hold || value.is_known()).then_some(holds))
            }
            Op::Exists => match self.find_def(known!(items[1].as_str()), env) {
                Some(id) => is_wanted(self, &Term::Def(id)),
                None => known!(env.is_final.then_some(false)),
            },
            _ => {
                let pattern = known!(
                    items
                        .get(1)
                        .map_or(Some(""), |item| item.as_str().map(|text| &**text))
                );
                let Type::Record(classes) = &wanted else {
                    return failure("`!instances` needs a class", span);
                };
                let mut ids = self[*known!(classes.first().filter(|_| env.is_final))]
                    .defs
                    .clone();
                let bytes = ids.iter().map(|id| self.defs[id.index()].name.len()).sum();
                let regex = self.regex(pattern, bytes, span)?;
                ids.retain(|id| regex.is_match(&self.defs[id.index()].name));
                ids.sort_by_cached_key(|id| natural_order(&self.defs[id.index()].name));
                return self
                    .node(
                        Kind::List,
                        ids.into_iter().map(Term::Def).collect(),
                        wanted.list(),
                        span,
                    )
                    .map(Some);
            }
        };
        Ok(Some(Term::Int(i64::from(holds))))
    }
}

fn arithmetic(op: Op, left: i64, right: i64, span: Span) -> Result<i64> {
    Ok(match op {
        Op::Add => left.wrapping_add(right),
        Op::Sub => left.wrapping_sub(right),
        Op::Mul => left.wrapping_mul(right),
        Op::Div => {
            return left.checked_div(right).map_or_else(
                || failure(format!("cannot divide {left} by {right}"), span),
                Ok,
            );
        }
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        _ if !(0..64).contains(&right) => {
            return failure(format!("a shift is by 0 to 63 places, not {right}"), span);
        }
        Op::Shl => left << right,
        Op::Sra => left >> right,
        _ => (left as u64 >> right) as i64,
    })
}

fn compare(left: &Term, right: &Term) -> Option<Ordering> {
    match (left, right, left.as_str().zip(right.as_str())) {
        (Term::Def(left), Term::Def(right), _) => Some(left.cmp(right)),
        (.., Some((left, right))) => Some(left.cmp(right)),
        _ => Some(left.as_int()?.cmp(&right.as_int()?)),
    }
}

/// An index past the end is an error only once a def needs the element.
fn element(list: &[Term], index: &Term) -> Option<Term> {
    list.get(usize::try_from(index.as_int()?).ok()?).cloned()
}

/// A key that puts `item2` before `item10`.
fn natural_order(name: &str) -> Vec<(u8, usize, Vec<u8>)> {
    let runs = name
        .as_bytes()
        .chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());
    let class = |first: u8| if first.is_ascii_digit() { b'0' } else { first };
    runs.map(|run| (class(run[0]), run.len(), run.to_vec()))
        .collect()
}

fn numbers(start: i64, end: i128, step: i64, span: Span) -> Result<Vec<Term>> {
    if step == 0 {
        return failure("the step of a `!range` cannot be 0", span);
    }
    let (start, step) = (i128::from(start), i128::from(step));
    let count = ((end - start + step - step.signum()) / step).max(0);
    limits::VALUE_SIZE.check(usize::try_from(count).unwrap_or(usize::MAX), span)?;
    Ok((0..count)
        .map(|index| Term::Int((start + index * step) as i64))
        .collect())
}

/// The elements that an operator with a list for its result gives.
fn list_operation(op: Op, items: &[Term], span: Span) -> Result<Option<Vec<Term>>> {
    let list = |index: usize| items[index].as_list();
    let number = |index: usize| items[index].as_int();
    Ok(Some(match op {
        Op::ListConcat => [known!(list(0)), known!(list(1))].concat(),
        Op::ListSplat => {
            let count = known!(number(1));
            let Ok(count) = usize::try_from(count) else {
                return failure(format!("`!listsplat` cannot make {count} copies"), span);
            };
            limits::VALUE_SIZE.check(count, span)?;
            vec![items[0].clone(); count]
        }
        Op::ListRemove => {
            known!(items.iter().all(Term::is_known).then_some(()));
            let key = |item: &Term| match item {
                Term::Def(_) => Some(item.clone()),
                _ => item
                    .as_int()
                    .map(Term::Int)
                    .or_else(|| item.as_str().cloned().map(Term::String)),
            };
            let unwanted: FxHashSet<_> = known!(list(1)).iter().filter_map(key).collect();
            let is_kept = |item: &&Term| key(item).is_none_or(|key| !unwanted.contains(&key));
            known!(list(0)).iter().filter(is_kept).cloned().collect()
        }
        Op::ListFlatten => match known!(items[0].node()).ty.element() {
            Type::List(_) => known!(
                known!(list(0))
                    .iter()
                    .map(Term::as_list)
                    .collect::<Option<Vec<_>>>()
            )
            .concat(),
            _ => known!(list(0)).to_vec(),
        },
        Op::Tail => known!(known!(list(0)).get(1..)).to_vec(),
        Op::Slice => {
            let (list, indices) = (known!(list(0)), known!(list(1)));
            known!(indices.iter().map(|index| element(list, index)).collect())
        }
        Op::Through => {
            let (first, last) = (known!(number(0)), known!(number(1)));
            let step = if first <= last { 1 } else { -1 };
            numbers(first, i128::from(last) + i128::from(step), step, span)?
        }
        _ if items.len() == 1 => {
            let end = known!(list(0).map(|list| list.len() as i64).or_else(|| number(0)));
            numbers(0, end.into(), 1, span)?
        }
        _ => {
            let step = known!(items.get(2).map_or(Some(1), Term::as_int));
            numbers(known!(number(0)), known!(number(1)).into(), step, span)?
        }
    }))
}
