//! Replaces the variables of a term, and evaluates whatever that makes possible.

use super::evaluator::Evaluator;
use super::operators::Op;
use super::record::Slot;
use super::term::{Kind, Node, Symbol, Term};
use super::types::{ClassId, Type};
use super::{RecordId, Result};
use crate::diagnostic::{Diagnostic, Span};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Binding {
    pub symbol: Symbol,
    pub value: Term,
    /// Where the value was written.
    pub span: Span,
}

/// The def whose fields are being resolved, each at most once.
pub(super) struct Finishing<'a> {
    pub id: RecordId,
    slots: &'a [Slot],
    values: Vec<(Cell<bool>, OnceCell<Term>)>,
}

impl<'a> Finishing<'a> {
    pub fn new(id: RecordId, slots: &'a [Slot]) -> Self {
        Self {
            id,
            slots,
            values: vec![Default::default(); slots.len()],
        }
    }
}

/// What variables stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Env<'a> {
    pub bindings: &'a [Binding],
    mask: u64,
    pub def: Option<&'a Finishing<'a>>,
    /// Whether this is the last chance: a def that is not there by now does not exist.
    pub is_final: bool,
}

impl<'a> Env<'a> {
    pub fn new(bindings: &'a [Binding]) -> Self {
        Env::default().with(bindings)
    }

    pub fn last(def: Option<&'a Finishing<'a>>) -> Self {
        Self {
            def,
            is_final: true,
            ..Self::default()
        }
    }

    /// The same, with `bindings` in place of its own.
    pub fn with(self, bindings: &'a [Binding]) -> Self {
        let mask = bindings
            .iter()
            .fold(0, |mask, binding| mask | binding.symbol.mask());
        Self {
            bindings,
            mask,
            ..self
        }
    }

    pub fn binding(&self, symbol: Symbol) -> Option<&'a Binding> {
        self.bindings
            .iter()
            .rfind(|binding| binding.symbol == symbol)
    }

    pub fn affects(&self, term: &Term) -> bool {
        matches!(term, Term::Node(node) if !node.is_known && (self.is_final || node.variables & self.mask != 0))
    }
}

impl Evaluator {
    pub fn resolve(&mut self, term: &Term, env: &Env) -> Result<Term> {
        match term {
            Term::Node(node) if env.affects(term) => {
                self.nested(node.span, |this| this.resolve_node(node, env))
            }
            _ => Ok(term.clone()),
        }
    }

    pub fn mentions(&mut self, term: &Term, symbol: Symbol) -> Result<bool> {
        let Some(node) = term
            .node()
            .filter(|node| node.variables & symbol.mask() != 0)
        else {
            return Ok(false);
        };
        self.spend(node.items.len(), node.span)?;
        let is_it = node.kind == Kind::Variable(symbol);
        node.items.iter().try_fold(is_it, |found, item| {
            Ok(found || self.mentions(item, symbol)?)
        })
    }

    fn resolve_node(&mut self, node: &Rc<Node>, env: &Env) -> Result<Term> {
        self.spend(1, node.span)?;
        let mut items = Vec::with_capacity(node.items.len());
        match node.kind {
            Kind::Variable(symbol) => {
                let value = self.value_of(symbol, env)?;
                return Ok(value.unwrap_or_else(|| Term::Node(node.clone())));
            }
            Kind::Bits => return self.resolve_bits(node, env),
            // A branch that is not taken is not evaluated, which is what ends a recursion.
            Kind::Operation(Op::If) => {
                let condition = self.resolve(&node.items[0], env)?;
                match condition.as_int() {
                    Some(0) => return self.resolve(&node.items[2], env),
                    Some(_) => return self.resolve(&node.items[1], env),
                    None => items.push(condition),
                }
            }
            Kind::Operation(op @ (Op::And | Op::Or)) => {
                let left = self.resolve(&node.items[0], env)?;
                match (op, left.as_int()) {
                    (Op::And, Some(decided @ 0)) | (Op::Or, Some(decided @ -1)) => {
                        return Ok(Term::Int(decided));
                    }
                    _ => items.push(left),
                }
            }
            _ => {}
        }
        for item in &node.items[items.len()..] {
            items.push(self.resolve(item, env)?);
        }
        self.build(node.kind, items, &node.ty, node.span, env)
    }

    fn resolve_bits(&mut self, node: &Node, env: &Env) -> Result<Term> {
        let mut bits = Vec::with_capacity(node.items.len());
        let mut last: Option<(&Term, Term)> = None;
        for bit in &node.items {
            let resolved = match bit.node().map(|inner| (inner.kind, &*inner.items)) {
                _ if !env.affects(bit) => bit.clone(),
                Some((Kind::BitOf(index), [whole])) => {
                    let value = match last.take() {
                        Some((seen, value)) if seen.is_same_node(whole) => value,
                        _ => self.resolve(whole, env)?,
                    };
                    let resolved = if value.is_same_node(whole) {
                        bit.clone()
                    } else {
                        self.bit_of(&value, index as usize, node.span)
                    };
                    last = Some((whole, value));
                    resolved
                }
                _ => {
                    let value = self.resolve(bit, env)?;
                    self.bit_of(&value, 0, node.span)
                }
            };
            // An encoding keeps its references to the bits of operands, which are never set.
            bits.push(if resolved.is_unset() && env.def.is_some() {
                bit.clone()
            } else {
                resolved
            });
        }
        self.bits(bits, node.span)
    }

    fn value_of(&mut self, symbol: Symbol, env: &Env) -> Result<Option<Term>> {
        if let Some(binding) = env.binding(symbol) {
            return Ok(Some(binding.value.clone()));
        }
        let Some(def) = env.def else { return Ok(None) };
        if self.defs[def.id.index()].late_name == Some(symbol) {
            return Ok(Some(Term::String(self.defs[def.id.index()].name.clone())));
        }
        match def.slots.iter().position(|slot| slot.name == symbol) {
            Some(index) if !def.slots[index].value.is_unset() => self.field_value(def, index),
            _ => Ok(None),
        }
    }

    /// Nothing for a field that is reached from its own value.
    pub fn field_value(&mut self, def: &Finishing, index: usize) -> Result<Option<Term>> {
        let (is_started, value) = &def.values[index];
        if is_started.replace(true) {
            return Ok(value.get().cloned());
        }
        let resolved = self.resolve(&def.slots[index].value, &Env::last(Some(def)))?;
        Ok(Some(value.get_or_init(|| resolved).clone()))
    }

    /// Makes a node, or its value if enough of `items` is known.
    pub fn build(
        &mut self,
        kind: Kind,
        items: Vec<Term>,
        ty: &Type,
        span: Span,
        env: &Env,
    ) -> Result<Term> {
        let value = match (kind, &*items) {
            (Kind::Operation(op), _) => self.fold(op, &items, ty, span, env)?,
            (Kind::BitOf(index), [whole]) => Some(self.bit_of(whole, index as usize, span)),
            (Kind::FieldOf(name), [Term::Def(id)]) => self.field_of(*id, name, span, env)?,
            (Kind::Instance(class), _) if items.iter().all(Term::is_known) => {
                return self.instance(class, items, span).map(Term::Def);
            }
            _ => None,
        };
        match value {
            Some(value) => Ok(value),
            None => self.node(kind, items, ty.clone(), span),
        }
    }

    fn field_of(&self, id: RecordId, name: Symbol, span: Span, env: &Env) -> Result<Option<Term>> {
        let def = &self.defs[id.index()];
        if env.def.is_some_and(|current| current.id == id) {
            let error = Diagnostic::error(
                format!("`{}` reads a field through its own name", def.name),
                span,
            );
            return Err(error
                .help(format!("write just `{}`", self.symbols[name]))
                .into());
        }
        let slot = def.slots.iter().find(|slot| slot.name == name);
        Ok(slot
            .map(|slot| &slot.value)
            .filter(|value| value.is_known())
            .cloned())
    }

    /// The def called `name`. A def can find itself only while it is being finished.
    pub fn find_def(&self, name: &Arc<str>, env: &Env) -> Option<RecordId> {
        let own = env
            .def
            .map(|def| def.id)
            .filter(|id| self.defs[id.index()].name == *name);
        own.or_else(|| self.def_ids.get(name).copied())
    }

    fn instance(&mut self, class: ClassId, arguments: Vec<Term>, span: Span) -> Result<RecordId> {
        self.spend(arguments.iter().map(Term::size).sum(), span)?;
        let key = (class, arguments);
        if let Some(&id) = self.instances.get(&key) {
            return Ok(id);
        }
        let arguments: Vec<_> = key.1.iter().map(|value| (value.clone(), span)).collect();
        let mut draft = self.anonymous_draft(span);
        let id = self.nested(span, |this| {
            this.inherit(&mut draft, class, &arguments, span)?;
            this.finish(draft)
        })?;
        self.instances.insert(key, id);
        Ok(id)
    }
}
