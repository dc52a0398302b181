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
        if let Some(advice) = self.advice_on(name) {
            return Err(error.help(advice).into());
        }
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
