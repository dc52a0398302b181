//! Reads values and types, and checks them.

use super::evaluator::Evaluator;
use super::operators::Op;
use super::resolve::Env;
use super::syntax::{Parts, Rule, Syntax};
use super::term::{Kind, Term};
use super::types::{ClassId, Type};
use super::{Result, limits};
use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Value,
    /// In a record's name and after `#`, a word that is no local variable stands for itself.
    Name,
}

const SIMPLE_TYPES: [(&str, Type); 5] = [
    ("bit", Type::Bit),
    ("code", Type::String),
    ("dag", Type::Dag),
    ("int", Type::Int),
    ("string", Type::String),
];

impl Evaluator {
    pub fn type_name(&self, written: &Syntax) -> Result<Type> {
        let inner = written.parts().required();
        let name = inner.text();
        match inner.rule {
            Rule::list_type => {
                let ty = self.type_name(&inner.parts().required())?.list();
                limits::NESTING.check(ty.depth(), inner.span()).map(|()| ty)
            }
            Rule::bits_type => {
                let width = inner.parts().required();
                let bits = usize::try_from(integer(&width)?).unwrap_or(usize::MAX);
                limits::BITS.check(bits, width.span())?;
                Ok(Type::Bits(bits))
            }
            _ => (SIMPLE_TYPES
                .into_iter()
                .find(|(known, _)| *known == name)
                .map(|(_, ty)| ty))
            .or_else(|| self.type_aliases.get(name).cloned())
            .or_else(|| {
                self.class_ids
                    .get(name)
                    .map(|&id| Type::Record([id].into()))
            })
            .ok_or_else(|| {
                let known = self.class_ids.keys().map(|name| &**name);
                let known = known.chain(self.type_aliases.keys().map(String::as_str));
                Diagnostic::error(format!("unknown type `{name}`"), inner.span())
                    .help(
                        "a type is `bit`, `bits<N>`, `int`, `string`, `dag`, `list<T>` or a class",
                    )
                    .suggest(
                        name,
                        known
                            .chain(SIMPLE_TYPES.map(|(name, _)| name))
                            .chain(["let"]),
                    )
                    .into()
            }),
        }
    }

    /// `Class<arguments>`
    pub fn class_reference(&mut self, reference: &Syntax) -> Result<(ClassId, Vec<(Term, Span)>)> {
        let mut parts = reference.parts();
        let written = parts.required();
        let name = written.text();
        let Some(&class) = self.class_ids.get(name) else {
            let error = Diagnostic::error(format!("unknown class `{name}`"), written.span());
            return Err(Box::new(if self.multiclasses.contains_key(name) {
                error.help("this is a multiclass; instantiate it with `defm`")
            } else if self.def_ids.contains_key(name) {
                error.help("this is a def, and only a class can be inherited")
            } else {
                let known = self.class_ids.keys().map(|name| &**name);
                error
                    .help("define it above this line, or include the file that does")
                    .suggest(name, known)
            }));
        };
        let signature = self[class].signature.clone();
        let arguments = self.arguments(
            &signature,
            &parts.children_of(Rule::arguments),
            reference.span(),
        )?;
        Ok((class, arguments))
    }

    pub fn value(&mut self, value: &Syntax) -> Result<Term> {
        self.value_in(value, Mode::Value)
    }

    pub fn typed_value(&mut self, value: &Syntax, ty: &Type, what: &str) -> Result<Term> {
        let term = self.value(value)?;
        self.expect(&term, ty, |_| what.into(), value.span())
    }

    pub fn value_in(&mut self, value: &Syntax, mode: Mode) -> Result<Term> {
        let mut parts = value.parts();
        let first = self.suffixed(&mut parts, mode)?;
        if parts.is_empty() {
            return Ok(first);
        }
        let span = value.span();

        let (op, mut ty, mut pieces) = match self.type_of(&first) {
            ty @ Type::List(_) => (Op::ListConcat, ty, vec![first]),
            _ => (
                Op::StrConcat,
                Type::String,
                vec![self.stringify(first, span)?],
            ),
        };
        for pasted in parts.filter(|pasted| !pasted.parts().is_empty()) {
            let piece = if op == Op::ListConcat {
                self.suffixed(&mut pasted.parts(), Mode::Value)?
            } else {
                let piece = self.suffixed(&mut pasted.parts(), Mode::Name)?;
                self.stringify(piece, pasted.span())?
            };
            ty = self.unify(&ty, &piece, pasted.span())?;
            pieces.push(piece);
        }
        self.chain(op, pieces, &ty, span)
    }

    /// Applies a binary operator to one operand or more, from the right.
    pub fn chain(&mut self, op: Op, mut items: Vec<Term>, ty: &Type, span: Span) -> Result<Term> {
        let last = items.pop().expect("there is an operand");
        items.into_iter().try_rfold(last, |right, left| {
            self.operation(op, vec![left, right], ty, span)
        })
    }

    fn stringify(&mut self, term: Term, span: Span) -> Result<Term> {
        match self.type_of(&term) {
            Type::String => Ok(term),
            Type::List(_) | Type::Dag => {
                Err(self.mismatch(&term, &Type::String, "a pasted value", span))
            }
            _ => self.operation(Op::Cast, vec![term], &Type::String, span),
        }
    }

    pub fn operation(&mut self, op: Op, items: Vec<Term>, ty: &Type, span: Span) -> Result<Term> {
        self.build(Kind::Operation(op), items, ty, span, &Env::default())
    }

    /// Reads a simple value and its suffixes, up to any `#`.
    fn suffixed(&mut self, parts: &mut Parts, mode: Mode) -> Result<Term> {
        let mut term = self.simple(&parts.required(), mode)?;
        loop {
            term = if let Some(name) = parts.optional(Rule::field_name) {
                self.select_field(term, &name)?
            } else if let Some(ranges) = parts.optional(Rule::bit_ranges) {
                self.select_bits(&term, &ranges)?
            } else if let Some(slice) = parts.optional(Rule::slice) {
                self.slice(term, &slice)?
            } else {
                return Ok(term);
            };
        }
    }

    fn simple(&mut self, simple: &Syntax, mode: Mode) -> Result<Term> {
        let (text, span) = (simple.text(), simple.span());
        match simple.rule {
            Rule::integer => match text.strip_prefix("0b") {
                Some(digits) => self.bits(
                    digits
                        .bytes()
                        .rev()
                        .map(|digit| Term::Bit(digit == b'1'))
                        .collect(),
                    span,
                ),
                None => integer(simple).map(Term::Int),
            },
            Rule::strings => {
                let text = simple
                    .parts()
                    .map(|string| unescape(&string))
                    .collect::<Result<String>>()?;
                self.string(&text, false, span)
            }
            Rule::code => self.string(&text[2..text.len() - 2], true, span),
            Rule::reference if text.ends_with('>') => {
                let (class, arguments) = self.class_reference(simple)?;
                let mut items: Vec<_> = arguments.into_iter().map(|(value, _)| value).collect();
                // As in LLVM, `Class<1>` and `Class<a = 1>` are two defs.
                let written = simple
                    .parts()
                    .skip(1)
                    .flat_map(|arguments| arguments.parts());
                let named = written.filter(|argument| argument.rule == Rule::named_argument);
                let names: Vec<_> = named
                    .map(|argument| Term::String(argument.parts().required().text().into()))
                    .collect();
                if !names.is_empty() {
                    items.push(self.node(Kind::Placeholder, names, Type::Any, span)?);
                }
                self.build(
                    Kind::Instance(class),
                    items,
                    &Type::Record([class].into()),
                    span,
                    &Env::default(),
                )
            }
            Rule::reference => self.lookup(text, mode, span),
            Rule::dag => self.dag(simple),
            Rule::list => self.list(simple),
            Rule::bits => self.bits_literal(simple),
            Rule::operation => self.bang(simple),
            _ => Ok(Term::Unset),
        }
    }

    fn lookup(&mut self, name: &str, mode: Mode, span: Span) -> Result<Term> {
        if let "true" | "false" = name {
            return Ok(Term::Int(i64::from(name == "true")));
        }
        for scope in self.scopes.iter().rev() {
            if scope.has_fields
                && let (Some(record), Some(field)) = (&self.record, self.symbols.find_field(name))
                && let Some(slot) = record.slot(field)
            {
                return Ok(Term::variable(field, slot.ty.clone(), span));
            }
            if let Some(value) = scope.variables.get(name) {
                return Ok(value.clone());
            }
        }
        if mode == Mode::Name {
            return self.string(name, false, span);
        }
        if let Some(&id) = self.def_ids.get(name) {
            return Ok(Term::Def(id));
        }
        if let Some(value) = self.globals.get(name) {
            return Ok(value.clone());
        }
        if let Some(record) = &self.record
            && record.name.as_str().is_some_and(|own| **own == *name)
        {
            let ty = Type::Record(record.parents.as_slice().into());
            return self.operation(Op::Cast, vec![record.name.clone()], &ty, span);
        }
        let error = Diagnostic::error(format!("unknown name `{name}`"), span)
            .label("no def, field or variable has this name");
        if self.class_ids.contains_key(name) {
            return Err(error
                .help(format!(
                    "this is a class; write `{name}<...>` for a def of it"
                ))
                .into());
        }
        let variables = self
            .scopes
            .iter()
            .flat_map(|scope| scope.variables.keys())
            .chain(self.globals.keys());
        let fields = self
            .record
            .iter()
            .flat_map(|record| &record.slots)
            .map(|slot| &self.symbols[slot.name]);
        let known = variables
            .map(String::as_str)
            .chain(fields.chain(self.def_ids.keys()).map(|name| &**name));
        Err(error
            .help("define it above this line")
            .suggest(name, known)
            .into())
    }

    fn dag(&mut self, dag: &Syntax) -> Result<Term> {
        let mut items = Vec::new();
        for argument in dag.parts() {
            let mut parts = argument.parts();
            if items.is_empty() && argument.text().starts_with(['"', '$', '{', '(']) {
                let error = Diagnostic::error("a dag starts with its operator", argument.span());
                return Err(error.help("put a def or `?` before this").into());
            }
            items.push(
                parts
                    .optional(Rule::value)
                    .map_or(Ok(Term::Unset), |value| self.value(&value))?,
            );
            items.push(
                parts
                    .next()
                    .map_or(Term::Unset, |name| Term::String(name.text()[1..].into())),
            );
        }
        self.node(Kind::Dag, items, Type::Dag, dag.span())
    }

    fn list(&mut self, list: &Syntax) -> Result<Term> {
        let mut parts = list.parts();
        let (mut items, mut element) = (Vec::new(), Type::Any);
        while let Some(value) = parts.optional(Rule::value) {
            let item = self.value(&value)?;
            element = self.unify(&element, &item, value.span())?;
            items.push(item);
        }
        if let Some(written) = parts.next() {
            let stated = self.type_name(&written)?;
            if let Some(item) = items
                .iter()
                .find(|item| !self.converts(&self.type_of(item), &stated))
            {
                return Err(self.mismatch(item, &stated, "each element", list.span()));
            }
            element = stated;
        }
        self.type_empty_lists(&mut items, &element, list.span());
        self.node(Kind::List, items, element.list(), list.span())
    }

    fn bits_literal(&mut self, literal: &Syntax) -> Result<Term> {
        let mut bits = Vec::new();
        for value in literal.parts() {
            let (term, span) = (self.value(&value)?, value.span());
            match self.type_of(&term) {
                Type::Bits(width) => bits.extend(
                    (0..width)
                        .rev()
                        .map(|index| self.bit_of(&term, index, span)),
                ),
                _ => bits.push(self.expect(
                    &term,
                    &Type::Bit,
                    |_| "an element of `{...}`".into(),
                    span,
                )?),
            }
            limits::BITS.check(bits.len(), span)?;
        }
        bits.reverse();
        self.bits(bits, literal.span())
    }

    fn select_field(&mut self, term: Term, name: &Syntax) -> Result<Term> {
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
            let (shown, ty) = (self.brief(&term), self.print_type(&self.type_of(&term)));
            return Err(
                Diagnostic::error(format!("unknown field `{}`", name.text()), name.span())
                    .label(format!(
                        "`{shown}` has type `{ty}`, which has no such field"
                    ))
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

    fn select_bits(&mut self, term: &Term, ranges: &Syntax) -> Result<Term> {
        let (span, ty) = (ranges.span(), self.type_of(term));
        let width = match ty {
            Type::Bits(width) => width,
            Type::Int => 64,
            _ => 0,
        };
        let indices = self.bit_indices(ranges)?;
        if let Some(index) = indices.iter().find(|&&index| index >= width) {
            let message = format!(
                "`{}` has type `{}`, so it has no bit {index}",
                self.brief(term),
                self.print_type(&ty)
            );
            return Err(Diagnostic::error(message, span).into());
        }
        let bits = indices
            .iter()
            .rev()
            .map(|&index| self.bit_of(term, index, span))
            .collect();
        self.bits(bits, span)
    }

    fn slice(&mut self, list: Term, slice: &Syntax) -> Result<Term> {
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

fn integer(literal: &Syntax) -> Result<i64> {
    let text = literal.text();
    let unsigned = |digits, radix| u64::from_str_radix(digits, radix).map(|number| number as i64);
    let number = match text.split_at_checked(2) {
        Some(("0x", digits)) => unsigned(digits, 16),
        Some(("0b", digits)) => unsigned(digits, 2),
        _ if text.starts_with('-') => text.parse(),
        _ => unsigned(text, 10),
    };
    number.map_err(|_| {
        Diagnostic::error("this number does not fit in 64 bits", literal.span()).into()
    })
}

fn unescape(string: &Syntax) -> Result<String> {
    let quoted = string.text();
    let mut text = String::with_capacity(quoted.len());
    let mut characters = quoted[..quoted.len() - 1].char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        text.push(
            match (character == '\\').then(|| characters.next()).flatten() {
                None => character,
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                Some((_, escaped @ ('\\' | '\'' | '"'))) => escaped,
                Some((next, other)) => {
                    let error = Diagnostic::error(
                        "unknown escape",
                        string.span().part(at..next + other.len_utf8()),
                    );
                    return Err(error
                        .help(r#"the escapes are \\, \', \", \t and \n"#)
                        .into());
                }
            },
        );
    }
    Ok(text)
}
