//! Types, and the conversions between them.

use super::Result;
use super::evaluator::Evaluator;
use super::operators::Op;
use super::term::{Kind, Term};
use crate::diagnostic::{Diagnostic, Span};
use std::mem::discriminant;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClassId(pub usize);

#[derive(Clone)]
pub(super) enum Type {
    /// The type of `?`, and of the elements of `[]`.
    Any,
    Bit,
    Bits(usize),
    Int,
    String,
    Dag,
    List(Rc<Type>),
    /// A def that derives from all of these.
    Record(Rc<[ClassId]>),
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Type::Bits(left), Type::Bits(right)) => left == right,
            (Type::List(left), Type::List(right)) => left == right,
            (Type::Record(left), Type::Record(right)) => {
                left.len() == right.len() && left.iter().all(|class| right.contains(class))
            }
            _ => discriminant(self) == discriminant(other),
        }
    }
}

impl Type {
    /// How many lists it is nested in.
    pub fn depth(&self) -> usize {
        match self {
            Type::List(element) => 1 + element.depth(),
            _ => 0,
        }
    }

    pub fn list(self) -> Type {
        Type::List(Rc::new(self))
    }

    pub fn element(&self) -> Type {
        match self {
            Type::List(element) => (**element).clone(),
            _ => Type::Any,
        }
    }

    pub fn any_record() -> Type {
        Type::Record(Rc::new([]))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Type::Bit | Type::Bits(_) | Type::Int)
    }
}

impl Evaluator {
    pub fn type_of(&self, term: &Term) -> Type {
        match term {
            Term::Unset => Type::Any,
            Term::Bit(_) => Type::Bit,
            Term::Int(_) => Type::Int,
            Term::String(_) | Term::Code(_) => Type::String,
            Term::Def(id) => Type::Record(self.defs[id.index()].parents.clone()),
            Term::Node(node) => node.ty.clone(),
        }
    }

    fn derives(&self, classes: &[ClassId], base: ClassId) -> bool {
        classes
            .iter()
            .any(|&class| class == base || self[class].record.ancestors.contains(&base))
    }

    /// Whether a value of `from` is one of `to` as it stands.
    pub fn is_a(&self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::Record(from), Type::Record(to)) => {
                to.iter().all(|&base| self.derives(from, base))
            }
            (Type::List(from), Type::List(to)) => self.is_a(from, to),
            (_, Type::Any) => true,
            _ => from == to,
        }
    }

    /// Whether some values of `from` can become values of `to`.
    pub fn converts(&self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::Any, _) | (Type::Bit, Type::Bits(1)) | (Type::Bits(1), Type::Bit) => true,
            (Type::Int, other) | (other, Type::Int) if other.is_number() => true,
            (Type::List(from), Type::List(to)) => self.converts(from, to),
            _ => self.is_a(from, to),
        }
    }

    pub fn common_type(&self, left: &Type, right: &Type) -> Option<Type> {
        match (left, right) {
            _ if left == right => Some(left.clone()),
            (Type::Any, other) | (other, Type::Any) => Some(other.clone()),
            (Type::List(left), Type::List(right)) => Some(self.common_type(left, right)?.list()),
            (Type::Record(_), Type::Record(_)) if self.is_a(right, left) => Some(left.clone()),
            (Type::Record(left), Type::Record(right)) => {
                // Backwards, a class comes before its superclasses, which it then stands for.
                let mut shared = Vec::new();
                for class in left.iter() {
                    for &base in self[*class].record.ancestors.iter().chain([class]).rev() {
                        if self.derives(right, base) && !self.derives(&shared, base) {
                            shared.push(base);
                        }
                    }
                }
                Some(Type::Record(shared.into()))
            }
            _ if self.converts(left, right) => Some(right.clone()),
            _ => None,
        }
    }

    /// Widens `ty` to cover `term`, which stands beside values of that type.
    pub fn unify(&self, ty: &Type, term: &Term, span: Span) -> Result<Type> {
        let common = self.common_type(ty, &self.type_of(term));
        common.ok_or_else(|| self.mismatch(term, ty, "this value, like those before it,", span))
    }

    /// Gives each `[]` among `items` the type `ty` of the lists beside it.
    pub fn type_empty_lists(&self, items: &mut [Term], ty: &Type, span: Span) {
        for item in items.iter_mut().filter(|_| matches!(ty, Type::List(_))) {
            if item.as_list().is_some_and(<[_]>::is_empty)
                && self.type_of(item).element() == Type::Any
            {
                *item = Term::new(Kind::List, Vec::new(), ty.clone(), span);
            }
        }
    }

    /// `term` as a value of type `to`, or nothing if it cannot be one.
    pub fn convert(&mut self, term: &Term, to: &Type, span: Span) -> Result<Option<Term>> {
        let from = self.type_of(term);
        if term.is_unset() || self.is_a(&from, to) {
            return Ok(Some(term.clone()));
        }
        if let (Some(items), Type::List(element)) = (term.as_list(), to) {
            let mut converted = Vec::with_capacity(items.len());
            for item in items {
                let Some(item) = self.convert(item, element, span)? else {
                    return Ok(None);
                };
                converted.push(item);
            }
            return self.node(Kind::List, converted, to.clone(), span).map(Some);
        }
        if !self.converts(&from, to) {
            return Ok(None);
        }
        Ok(match (term.as_int(), to) {
            (_, Type::Bit) if from == Type::Bits(1) => Some(self.bit_of(term, 0, span)),
            (_, Type::Bits(1)) if from == Type::Bit => Some(self.bits(vec![term.clone()], span)?),
            (Some(number), Type::Int) => Some(Term::Int(number)),
            (Some(number), Type::Bit) => matches!(number, 0 | 1).then_some(Term::Bit(number == 1)),
            (Some(number), &Type::Bits(width)) => {
                let fits =
                    width >= 64 || number >> width == 0 || width > 0 && number >> (width - 1) == -1;
                let bits = (0..width)
                    .map(|index| self.bit_of(term, index, span))
                    .collect();
                fits.then_some(self.bits(bits, span)?)
            }
            _ => Some(self.node(
                Kind::Operation(Op::Cast),
                vec![term.clone()],
                to.clone(),
                span,
            )?),
        })
    }

    /// Like [`convert`](Self::convert), with an error that names `what` the value is for.
    pub fn expect(
        &mut self,
        term: &Term,
        to: &Type,
        what: impl Fn(&Self) -> String,
        span: Span,
    ) -> Result<Term> {
        let converted = self.convert(term, to, span)?;
        converted.ok_or_else(|| self.mismatch(term, to, &what(self), span))
    }

    pub fn mismatch(&self, term: &Term, to: &Type, what: &str, span: Span) -> Box<Diagnostic> {
        let (from, wanted) = (self.type_of(term), self.print_type(to));
        let error = Diagnostic::error(format!("{what} must have type `{wanted}`"), span);

        let error = match (&from, to) {
            (Type::Int, Type::Bit | Type::Bits(_)) => {
                error.label(format!("`{}` does not fit", self.brief(term)))
            }
            _ => error.label(self.describe(term)),
        };
        Box::new(match (&from, to) {
            (_, Type::List(element)) if self.converts(&from, element) => {
                error.help("put it in brackets: `[...]`")
            }
            (Type::Record(_), Type::Record(_)) => {
                error.help(format!("use a def that derives from `{wanted}`"))
            }
            (Type::String, Type::Record(_)) => error.help(format!(
                "drop the quotes, or look the name up with `!cast<{wanted}>(...)`"
            )),
            (Type::Int | Type::Record(_), Type::String) => {
                error.help("quote it, or use `!cast<string>(...)`")
            }
            _ => error,
        })
    }

    pub fn bit_of(&self, term: &Term, index: usize, span: Span) -> Term {
        match term {
            Term::Int(number) => Term::Bit(index < 64 && number >> index & 1 == 1),
            Term::Node(node) if node.kind == Kind::Bits => {
                node.items.get(index).cloned().unwrap_or(Term::Bit(false))
            }
            Term::Node(node) if node.ty != Type::Bit => Term::new(
                Kind::BitOf(index as u32),
                vec![term.clone()],
                Type::Bit,
                span,
            ),
            _ => term.clone(),
        }
    }
}
