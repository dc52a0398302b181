//! Reads what selects a part of a value (`.field`, `{bits}`, `[elements]`), and ranges.

use super::evaluator::Evaluator;
use super::operators::Op;
use super::resolve::Env;
use super::syntax::{Parts, Rule, Syntax};
use super::term::{Kind, Term};
use super::types::Type;
use super::{Result, limits};
use crate::diagnostic::{Diagnostic, Span};

impl Evaluator {
    pub fn select_field(&mut self, term: Term, name: &Syntax) -> Result<Term> {
        let field = self.symbols.field(name.text());
        let slots: Vec<_> = match (&term, self.type_of(&term)) {
            (Term::Def(id), _) => self.defs[id.index()].slots.iter().collect(),
            (_, Type::Record(classes)) => {
                let unfinished = |class| {
                    self.record
                        .as_ref()
                        .filter(|record| record.class == Some(class))
                };
                classes
                    .iter()
                    .flat_map(|&class| &unfinished(class).unwrap_or(&self[class].record).slots)
                    .collect()
            }
            _ => Vec::new(),
        };
        let Some(slot) = slots.iter().find(|slot| slot.name == field) else {
            return Err(
                Diagnostic::error(format!("unknown field `{}`", name.text()), name.span())
                    .label(format!("{}, and has no such field", self.describe(&term)))
                    .suggest(
                        name.text(),
                        slots.iter().map(|slot| &*self.symbols[slot.name]),
                    )
                    .into(),
            );
        };
        let ty = slot.ty.clone();
        self.build(
            Kind::FieldOf(field),
            vec![term],
            &ty,
            name.span(),
            &Env::default(),
        )
    }

    pub fn select_bits(&mut self, term: &Term, ranges: &Syntax) -> Result<Term> {
        let (span, ty) = (ranges.span(), self.type_of(term));
        let width = match ty {
            Type::Bits(width) => width,
            Type::Int => 64,
            _ => 0,
        };
        let indices = self.bit_indices(ranges)?;
        if let Some(index) = indices.iter().find(|&&index| index >= width) {
            let message = format!("{}, so it has no bit {index}", self.describe(term));
            return Err(Diagnostic::error(message, span).into());
        }
        let bits = indices
            .iter()
            .rev()
            .map(|&index| self.bit_of(term, index, span))
            .collect();
        self.bits(bits, span)
    }

    pub fn slice(&mut self, list: Term, slice: &Syntax) -> Result<Term> {
        let (span, ty) = (slice.span(), self.type_of(&list));
        if !matches!(ty, Type::List(_)) {
            return Err(self.mismatch(&list, &Type::Any.list(), "a value before `[`", span));
        }
        let mut parts = slice.parts();
        let first = self.range(&parts.required())?;
        if parts.is_empty() && self.type_of(&first).is_number() {
            return self.operation(Op::Element, vec![list, first], &ty.element(), span);
        }
        let indices = self.ranges(first, parts, span)?;
        self.operation(Op::Slice, vec![list, indices], &ty, span)
    }

    /// A single value as it is, or the list that `first...last` stands for.
    fn range(&mut self, range: &Syntax) -> Result<Term> {
        let mut parts = range.parts();
        let first = parts.required();
        let Some(last) = parts.next() else {
            return self.value(&first);
        };
        let ends = [first, last]
            .iter()
            .map(|end| self.typed_value(end, &Type::Int, "the end of a range"))
            .collect::<Result<_>>()?;
        self.operation(Op::Through, ends, &Type::Int.list(), range.span())
    }

    /// Joins numbers and lists of numbers into one list.
    fn ranges(&mut self, first: Term, mut rest: Parts, span: Span) -> Result<Term> {
        let ty = Type::Int.list();
        let (mut pieces, mut next) = (Vec::new(), Some(first));
        while let Some(mut piece) = next {
            if !matches!(self.type_of(&piece), Type::List(_)) {
                piece = self.expect(&piece, &Type::Int, |_| "an index".into(), span)?;
                piece = self.node(Kind::List, vec![piece], ty.clone(), span)?;
            }
            pieces.push(self.expect(&piece, &ty, |_| "a list of indices".into(), span)?);
            next = rest
                .optional(Rule::range)
                .map(|range| self.range(&range))
                .transpose()?;
        }
        let pieces = self.node(Kind::List, pieces, ty.clone().list(), span)?;
        self.operation(Op::ListFlatten, vec![pieces], &ty, span)
    }

    /// What a `foreach` runs over.
    pub fn loop_list(&mut self, source: &Syntax) -> Result<Term> {
        let mut parts = source.parts();
        if source.rule == Rule::bit_ranges {
            let first = self.range(&parts.required())?;
            return self.ranges(first, parts, source.span());
        }
        match self.range(source)? {
            number @ Term::Int(_) => {
                self.node(Kind::List, vec![number], Type::Int.list(), source.span())
            }
            list => self.expect(
                &list,
                &Type::Any.list(),
                |_| "what a loop runs over".into(),
                source.span(),
            ),
        }
    }

    pub fn bit_indices(&mut self, ranges: &Syntax) -> Result<Vec<usize>> {
        let list = self.loop_list(ranges)?;
        let index = |item: &Term| usize::try_from(item.as_int()?).ok();
        let indices: Option<Vec<_>> = list
            .as_list()
            .and_then(|items| items.iter().map(index).collect());
        let indices = indices.ok_or_else(|| {
            Diagnostic::error(
                "a bit's number must be a constant, and not negative",
                ranges.span(),
            )
            .help("to take bits at a computed place, use `!srl` and `!and`")
        })?;
        limits::BITS.check(indices.len(), ranges.span())?;
        Ok(indices)
    }
}
