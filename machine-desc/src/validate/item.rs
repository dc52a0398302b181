//! Typed access to records. Each value remembers where it was written, so that it can report itself.

use crate::diagnostic::{Diagnostic, Span};
use crate::tablegen::{Field, Record, Records, Value};
use std::ops::RangeInclusive;
use std::path::Path;

pub(crate) type Checked<T> = Result<T, Box<Diagnostic>>;

/// Bounds the recursion of everything that walks an expression.
const DEEPEST_DAG: u8 = 100;

pub(super) fn fail<T>(diagnostic: Diagnostic) -> Checked<T> {
    Err(Box::new(diagnostic))
}

pub(super) fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}

/// "1 operand", "2 operands".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A record, with the description that it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct Def<'a> {
    records: &'a Records,
    pub record: &'a Record,
}

pub(crate) fn defs<'a>(
    records: &'a Records,
    class: &str,
) -> impl Iterator<Item = Def<'a>> + use<'a> {
    records
        .derived_from(class)
        .map(move |record| Def { records, record })
}

impl<'a> Def<'a> {
    pub fn is_a(self, class: &str) -> bool {
        self.record.is_a(class)
    }

    /// For an anonymous def this is not its number, which would differ between two cores that
    /// include one instruction set.
    pub fn name(self) -> &'a str {
        if !self.record.is_anonymous {
            return &self.record.name;
        }
        let text = self.records.sources().text(self.record.span);
        match self.record.superclasses.last() {
            Some(class) if text.len() > 40 || text.contains('\n') => class,
            _ => text,
        }
    }

    /// The file's name and the line, as in `core.td:12`.
    pub fn source(self) -> String {
        let location = self.records.sources().location(self.record.span);
        let file = Path::new(location.file).file_name().unwrap_or_default();
        format!("{}:{}", file.display(), location.line)
    }

    pub fn span(self) -> Span {
        self.record.span
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message, self.span())
    }

    pub fn get(self, name: &'static str) -> Item<'a> {
        let field = self.record.field(name);
        Item {
            owner: self,
            field,
            field_name: name,
            value: field.map_or(&Value::Unset, |field| &field.value),
            name: None,
            depth: 0,
        }
    }
}

/// A field's value, or an element or an argument inside it.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    owner: Def<'a>,
    field: Option<&'a Field>,
    field_name: &'static str,
    pub value: &'a Value,
    /// For an argument of a dag, its `$name`.
    pub name: Option<&'a str>,
    depth: u8,
}

/// A dag whose operator is a def.
pub(crate) struct Call<'a> {
    pub item: Item<'a>,
    pub operator: Def<'a>,
    pub args: Vec<Item<'a>>,
}

impl<'a> Item<'a> {
    fn inner(self, value: &'a Value, name: Option<&'a str>) -> Item<'a> {
        Item {
            value,
            name,
            depth: self.depth + 1,
            ..self
        }
    }

    /// The name of an argument that is nothing but a name.
    pub fn variable(self) -> Option<&'a str> {
        self.name.filter(|_| self.value.is_unset())
    }

    /// As a description would write it.
    pub fn print(self) -> String {
        match (self.variable(), self.def()) {
            (Some(name), _) => format!("${name}"),
            (_, Ok(def)) => def.name().to_owned(),
            _ => self.owner.records.print(self.value).replace("?:$", "$"),
        }
    }

    /// An error that underlines the first of `words` that the field's source has.
    pub fn error_at(self, words: &[&str], message: impl Into<String>) -> Diagnostic {
        let Def { records, record } = self.owner;
        let Some(field) = self.field.filter(|field| !field.value.is_unset()) else {
            return self.owner.error(message);
        };
        let mut spans = words.iter().map(|word| records.locate(record, field, word));
        let span = spans.find(|&span| span != field.span).unwrap_or(field.span);
        let error = Diagnostic::error(message, span);
        let line = |span| {
            let location = records.sources().location(span);
            (location.file, location.line)
        };
        if line(span) == line(record.span) {
            return error;
        }
        error.related(record.span, "in this definition")
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        if self.depth == 0 {
            return self.error_at(&[], message);
        }
        let head = match (self.value.as_dag(), self.name) {
            (Some(dag), _) => self.owner.records.print(&dag.operator),
            (None, Some(name)) => format!("${name}"),
            (None, None) => String::new(),
        };
        let whole = self.print();
        let words: Vec<&str> = [&*whole, &*head]
            .into_iter()
            .filter(|word| !word.is_empty())
            .collect();
        self.error_at(&words, message)
    }

    fn expected<T>(self, what: &str) -> Checked<T> {
        let field = self.field_name;
        if self.depth == 0 && self.value.is_unset() {
            let error = self.error(format!("`{}` has no `{field}`", self.owner.name()));
            return fail(error.help(format!("add `let {field} = ...;` with {what}")));
        }
        let found = match self.variable() {
            Some(name) => format!("${name}"),
            None => self.owner.records.print(self.value),
        };
        fail(self.error_at(
            &[&found],
            format!("expected {what} in `{field}`, found `{found}`"),
        ))
    }

    /// `None` if the value is `?`.
    pub fn optional<T>(self, read: impl FnOnce(Self) -> Checked<T>) -> Checked<Option<T>> {
        (!self.value.is_unset()).then(|| read(self)).transpose()
    }

    pub fn int(self) -> Checked<i64> {
        self.value
            .as_int()
            .map_or_else(|| self.expected("a number"), Ok)
    }

    pub fn within<T: Copy + Into<i64> + TryFrom<i64>>(
        self,
        range: RangeInclusive<T>,
    ) -> Checked<T> {
        let (number, low, high) = (self.int()?, (*range.start()).into(), (*range.end()).into());
        match T::try_from(number) {
            Ok(value) if (low..=high).contains(&number) => Ok(value),
            _ => fail(
                self.error(format!("{number} is out of range in `{}`", self.field_name))
                    .help(format!("use a number from {low} to {high}")),
            ),
        }
    }

    pub fn flag(self) -> Checked<bool> {
        self.value
            .as_bool()
            .map_or_else(|| self.expected("`true` or `false`"), Ok)
    }

    pub fn text(self) -> Checked<&'static str> {
        self.value
            .as_str()
            .map_or_else(|| self.expected("a string"), |text| Ok(keep(text)))
    }

    pub fn def(self) -> Checked<Def<'a>> {
        let records = self.owner.records;
        match self.value.as_def() {
            Some(id) => Ok(Def {
                records,
                record: &records[id],
            }),
            None => self.expected("the name of a def"),
        }
    }

    pub fn list(self) -> Checked<Vec<Item<'a>>> {
        match self.value.as_list() {
            Some(values) => Ok(values.iter().map(|value| self.inner(value, None)).collect()),
            None => self.expected("a list"),
        }
    }

    /// Reads each element of a list.
    pub fn each<T>(self, read: impl FnMut(Self) -> Checked<T>) -> Checked<&'static [T]> {
        let values: Vec<T> = self.list()?.into_iter().map(read).collect::<Checked<_>>()?;
        Ok(values.leak())
    }

    pub fn call(self) -> Checked<Call<'a>> {
        let Some(dag) = self.value.as_dag() else {
            return self.expected("a dag");
        };
        if self.depth > DEEPEST_DAG {
            return fail(self.error_at(&[], format!("dags may nest {DEEPEST_DAG} deep at most")));
        }
        let args = dag
            .args
            .iter()
            .map(|arg| self.inner(&arg.value, arg.name.as_deref()));
        Ok(Call {
            item: self,
            operator: self.inner(&dag.operator, None).def()?,
            args: args.collect(),
        })
    }

    /// The dag, if the value is one with this operator.
    pub fn call_of(self, operator: &str) -> Option<Call<'a>> {
        self.value.as_dag()?;
        self.call()
            .ok()
            .filter(|call| call.operator.name() == operator)
    }
}

impl<'a> Call<'a> {
    pub fn exactly<const N: usize>(&self) -> Checked<[Item<'a>; N]> {
        self.args.as_slice().try_into().or_else(|_| {
            let (name, given) = (self.operator.name(), self.args.len());
            fail(self.item.error(format!(
                "`{name}` takes {}, not {given}",
                counted(N, "argument")
            )))
        })
    }
}
