//! The result of evaluating a description: its defs, with every field resolved.

use crate::diagnostic::{Diagnostic, SourceMap, Span};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A def's place in the order of definition. It indexes [`Records`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub(super) u32);

impl RecordId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A field's value. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// `?`
    Unset,
    Bit(bool),
    /// Least significant first. Each is `Bit`, `Unset` or `Symbolic`.
    Bits(Arc<[Value]>),
    Int(i64),
    /// A string or a code literal.
    String(Arc<str>),
    List(Arc<[Value]>),
    Dag(Arc<Dag>),
    Def(RecordId),
    /// A bit of a `bits` field that is unset, or what a `field` declaration left open.
    Symbolic(Arc<Symbolic>),
}

/// `(operator:$name value:$name, ...)`. Names are stored without the `$`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Dag {
    pub operator: Value,
    pub name: Option<Arc<str>>,
    pub args: Vec<DagArg>,
    pub(super) text: String,
}

/// One argument of a dag. A bare `$name` has the value `Unset`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DagArg {
    pub value: Value,
    pub name: Option<Arc<str>>,
}

/// A value that is still an expression.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Symbolic {
    /// The expression as TableGen prints it.
    pub text: String,
    /// The field that it names, if it is `field` or `field{bit}`.
    pub field: Option<String>,
    pub bit: Option<u32>,
}

impl Value {
    pub fn is_unset(&self) -> bool {
        matches!(self, Value::Unset)
    }

    /// The number in an `int`, a `bit`, or `bits` that are all known.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Value::Int(number) => Some(*number),
            Value::Bit(bit) => Some(i64::from(*bit)),
            Value::Bits(bits) if bits.len() <= 64 => bits
                .iter()
                .rev()
                .try_fold(0, |high: i64, bit| Some(high << 1 | bit.as_int()?)),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.as_int().map(|number| number != 0)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Value::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_dag(&self) -> Option<&Dag> {
        match self {
            Value::Dag(dag) => Some(dag),
            _ => None,
        }
    }

    pub fn as_def(&self) -> Option<RecordId> {
        match self {
            Value::Def(id) => Some(*id),
            _ => None,
        }
    }
}

/// Prints the dag as TableGen does.
impl std::fmt::Display for Dag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Arc<str>,
    pub value: Value,
    /// The expression that gave the value: in a `let` or an initializer or, where that only names
    /// a template argument, in the argument. For a field never given a value, its declaration.
    pub span: Span,
    pub(super) has_field_keyword: bool,
}

/// A def.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    pub id: RecordId,
    /// `anonymous_N` for a def without a name.
    pub name: Arc<str>,
    pub is_anonymous: bool,
    /// The def's name, or for `def : Class<...>` and a `Class<...>` value, that class and its arguments.
    pub span: Span,
    /// Every class that it derives from, each after its own superclasses. One that is inherited
    /// in two ways is listed twice.
    pub superclasses: Arc<[Arc<str>]>,
    /// Where it came from: each `Class<...>` after its colon, then each `defm`'s
    /// `Multiclass<...>`, innermost first.
    pub instantiations: Vec<Span>,
    /// In the order of declaration.
    pub fields: Vec<Field>,
}

impl Record {
    /// Whether it derives from `class`, directly or not.
    pub fn is_a(&self, class: &str) -> bool {
        self.superclasses.iter().any(|name| **name == *class)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| *field.name == *name)
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.field(name).map(|field| &field.value)
    }
}

/// Every def of a description, and the text that it came from.
#[derive(Debug, Default)]
pub struct Records {
    pub(super) defs: Vec<Record>,
    pub(super) by_name: FxHashMap<Arc<str>, RecordId>,
    /// Every class, with the defs that derive from it.
    pub(super) by_class: FxHashMap<Arc<str>, Vec<RecordId>>,
    pub(super) sources: SourceMap,
    pub(super) files: Vec<PathBuf>,
    pub(super) notes: Vec<Diagnostic>,
}

impl Records {
    /// Every def, in the order of definition.
    pub fn defs(&self) -> &[Record] {
        &self.defs
    }

    pub fn get(&self, name: &str) -> Option<&Record> {
        self.by_name.get(name).map(|&id| &self[id])
    }

    /// The defs that derive from `class`, in the order of definition.
    pub fn derived_from<'a>(&'a self, class: &str) -> impl Iterator<Item = &'a Record> + use<'a> {
        self.by_class
            .get(class)
            .into_iter()
            .flatten()
            .map(|&id| &self[id])
    }

    pub fn has_class(&self, class: &str) -> bool {
        self.by_class.contains_key(class)
    }

    pub fn sources(&self) -> &SourceMap {
        &self.sources
    }

    /// The files that were read from disk.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// What `dump` statements said.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.notes
    }

    /// The best place to underline `word` in a field of `record`: in the field's own expression,
    /// else in an instantiation that the record came from, else the whole expression.
    pub fn locate(&self, record: &Record, field: &Field, word: &str) -> Span {
        std::iter::once(&field.span)
            .chain(&record.instantiations)
            .find_map(|&span| self.sources.find_word(span, word))
            .unwrap_or(field.span)
    }

    /// `value` as TableGen prints it.
    pub fn print(&self, value: &Value) -> String {
        let join = |items: &mut dyn Iterator<Item = &Value>| {
            items
                .map(|item| self.print(item))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match value {
            Value::Unset => "?".into(),
            Value::Bit(bit) => u8::from(*bit).to_string(),
            Value::Bits(bits) => format!("{{ {} }}", join(&mut bits.iter().rev())),
            Value::Int(number) => number.to_string(),
            Value::String(text) => format!("\"{text}\""),
            Value::List(items) => format!("[{}]", join(&mut items.iter())),
            Value::Dag(dag) => dag.text.clone(),
            Value::Def(id) => self[*id].name.to_string(),
            Value::Symbolic(symbolic) => symbolic.text.clone(),
        }
    }
}

impl std::ops::Index<RecordId> for Records {
    type Output = Record;

    fn index(&self, id: RecordId) -> &Record {
        &self.defs[id.index()]
    }
}
