//! Values during evaluation. A term is shared and never changes; it may still hold variables.

use super::RecordId;
use super::operators::Op;
use super::types::{ClassId, Type};
use crate::diagnostic::Span;
use rustc_hash::FxHashMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

/// The name of a field or a loop variable, or one declaration of any other variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);

impl Symbol {
    /// Its bit in [`Node::variables`].
    pub fn mask(self) -> u64 {
        1 << (self.0 % 64)
    }
}

#[derive(Default)]
pub(super) struct Symbols {
    names: Vec<Arc<str>>,
    fields: FxHashMap<Arc<str>, Symbol>,
}

impl Symbols {
    /// A symbol unlike any other, so that substitution never captures a variable.
    pub fn fresh(&mut self, name: &str) -> Symbol {
        self.names.push(name.into());
        Symbol(self.names.len() as u32 - 1)
    }

    pub fn field(&mut self, name: &str) -> Symbol {
        self.find_field(name).unwrap_or_else(|| {
            let symbol = self.fresh(name);
            self.fields.insert(self[symbol].clone(), symbol);
            symbol
        })
    }

    pub fn find_field(&self, name: &str) -> Option<Symbol> {
        self.fields.get(name).copied()
    }
}

impl std::ops::Index<Symbol> for Symbols {
    type Output = Arc<str>;

    fn index(&self, symbol: Symbol) -> &Arc<str> {
        &self.names[symbol.0 as usize]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Unset,
    Bit(bool),
    Int(i64),
    String(Arc<str>),
    /// A string written `[{...}]`.
    Code(Arc<str>),
    Def(RecordId),
    Node(Rc<Node>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Least significant first.
    Bits,
    List,
    /// The items alternate between a value and its name, starting with the operator.
    Dag,
    /// No value: an operator's `<type>`, an argument left to its default, or arguments' names.
    Placeholder,
    Variable(Symbol),
    BitOf(u32),
    FieldOf(Symbol),
    /// `Class<items>`
    Instance(ClassId),
    Operation(Op),
}

pub(super) struct Node {
    pub kind: Kind,
    pub items: Vec<Term>,
    pub ty: Type,
    pub span: Span,
    /// The masks of all variables inside, which lets a substitution skip most nodes.
    pub variables: u64,
    /// Whether nothing inside is left to evaluate.
    pub is_known: bool,
    pub depth: u32,
    /// What it would take to write out, with no part shared.
    pub size: usize,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.ty == other.ty && self.items == other.items
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind, &self.items).hash(state);
    }
}

impl Term {
    pub fn new(kind: Kind, items: Vec<Term>, ty: Type, span: Span) -> Term {
        let mut is_known = matches!(
            kind,
            Kind::Bits | Kind::List | Kind::Dag | Kind::Placeholder
        );
        let mut variables = if let Kind::Variable(symbol) = kind {
            symbol.mask()
        } else {
            0
        };
        let (mut depth, mut size) = (1, 1);
        for item in &items {
            size += item.size();
            if let Term::Node(node) = item {
                variables |= node.variables;
                is_known &= node.is_known;
                depth = depth.max(node.depth + 1);
            }
        }
        // The bits of a field select from one shared term, which is evaluated only once.
        if let (Kind::BitOf(_), [Term::Node(_)]) = (kind, &*items) {
            size = 2 + size / 64;
        }
        Term::Node(Rc::new(Node {
            kind,
            items,
            ty,
            span,
            variables,
            is_known,
            depth,
            size,
        }))
    }

    pub fn variable(symbol: Symbol, ty: Type, span: Span) -> Term {
        Term::new(Kind::Variable(symbol), Vec::new(), ty, span)
    }

    pub fn placeholder(ty: Type, span: Span) -> Term {
        Term::new(Kind::Placeholder, Vec::new(), ty, span)
    }

    pub fn size(&self) -> usize {
        match self {
            Term::String(text) | Term::Code(text) => 1 + text.len() / size_of::<Term>(),
            Term::Node(node) => node.size,
            _ => 1,
        }
    }

    pub fn node(&self) -> Option<&Rc<Node>> {
        match self {
            Term::Node(node) => Some(node),
            _ => None,
        }
    }

    pub fn is_same_node(&self, other: &Term) -> bool {
        matches!((self, other), (Term::Node(left), Term::Node(right)) if Rc::ptr_eq(left, right))
    }

    pub fn is_known(&self) -> bool {
        self.node().is_none_or(|node| node.is_known)
    }

    pub fn is_unset(&self) -> bool {
        matches!(self, Term::Unset)
    }

    pub fn items_of(&self, kind: Kind) -> Option<&[Term]> {
        self.node()
            .filter(|node| node.kind == kind)
            .map(|node| &*node.items)
    }

    pub fn as_list(&self) -> Option<&[Term]> {
        self.items_of(Kind::List)
    }

    pub fn as_str(&self) -> Option<&Arc<str>> {
        match self {
            Term::String(text) | Term::Code(text) => Some(text),
            _ => None,
        }
    }

    /// The number in an `int`, a `bit`, or `bits` that are all known.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Term::Int(number) => Some(*number),
            Term::Bit(bit) => Some(i64::from(*bit)),
            _ => {
                let bits = self.items_of(Kind::Bits).filter(|bits| bits.len() <= 64)?;
                bits.iter()
                    .rev()
                    .try_fold(0, |high: i64, bit| Some(high << 1 | bit.as_int()?))
            }
        }
    }

    /// The variable that this term is, conversions aside.
    pub fn as_variable(&self) -> Option<Symbol> {
        let node = self.node()?;
        match node.kind {
            Kind::Variable(symbol) => Some(symbol),
            Kind::Operation(Op::Cast) => node.items[0].as_variable(),
            Kind::Bits => {
                let first = &node.items.first()?.items_of(Kind::BitOf(0))?[0];
                let last = &node
                    .items
                    .last()?
                    .items_of(Kind::BitOf(node.items.len() as u32 - 1))?[0];
                first.as_variable().filter(|_| first.is_same_node(last))
            }
            _ => None,
        }
    }
}
