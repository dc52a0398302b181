//! Everything that has been defined so far, and the budget that evaluation draws on.
//!
//! Each piece of text is read once, into terms that may hold variables. Classes, multiclasses
//! and loops are then instantiated by substitution, and a def is finished by resolving the
//! references between its fields.

use super::body::Assignment;
use super::record::{Class, Def, Draft};
use super::template::{Entry, Multiclass};
use super::term::{Kind, Symbol, Symbols, Term};
use super::types::{ClassId, Type};
use super::{RecordId, Result, limits};
use crate::diagnostic::{Diagnostic, Span};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Evaluator {
    pub symbols: Symbols,
    pub classes: Vec<Class>,
    pub class_ids: FxHashMap<Arc<str>, ClassId>,
    pub multiclasses: FxHashMap<String, Rc<Multiclass>>,
    pub type_aliases: FxHashMap<String, Type>,
    pub defs: Vec<Def>,
    pub def_ids: FxHashMap<Arc<str>, RecordId>,
    /// The defs that a `def` statement made, which a `defset` collects.
    pub stated: Vec<RecordId>,
    /// Equal `Class<...>` values are one def.
    pub instances: FxHashMap<(ClassId, Vec<Term>), RecordId>,
    pub anonymous_names: usize,
    /// What each `defvar` and `defset` outside any block has defined.
    pub globals: FxHashMap<String, Term>,
    pub notes: Vec<Diagnostic>,

    // Where the text being read stands, outermost first.
    pub scopes: Vec<Scope>,
    pub record: Option<Draft>,
    pub lets: Vec<Rc<Assignment>>,
    /// The `NAME` of the multiclass.
    pub multiclass_name: Option<Symbol>,
    /// The bodies of the multiclass, loops and conditions.
    pub bodies: Vec<Vec<Entry>>,

    pub depth: usize,
    pub steps: usize,
}

#[derive(Default)]
pub(super) struct Scope {
    pub variables: FxHashMap<String, Term>,
    /// Whether the fields of the record being read are looked up at this level.
    pub has_fields: bool,
}

impl std::ops::Index<ClassId> for Evaluator {
    type Output = Class;

    fn index(&self, id: ClassId) -> &Class {
        &self.classes[id.0]
    }
}

impl Evaluator {
    /// Counts work, in units of about one term visited or stored.
    #[inline]
    pub fn spend(&mut self, steps: usize, span: Span) -> Result<()> {
        self.steps += steps;
        limits::STEPS.check(self.steps, span)
    }

    /// Runs a step of a recursion that the nesting of the text does not bound.
    #[inline]
    pub fn nested<T>(
        &mut self,
        span: Span,
        step: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        limits::RECURSION.check(self.depth, span)?;
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    pub fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        let result = read(self);
        self.scopes.pop();
        result
    }

    /// Adds a variable to the innermost scope.
    pub fn declare(&mut self, name: &str, value: Term, span: Span) -> Result<()> {
        let is_taken = match self.scopes.last_mut() {
            Some(scope) => scope.variables.insert(name.into(), value).is_some(),
            None => {
                self.globals.insert(name.into(), value).is_some() || self.def_ids.contains_key(name)
            }
        };
        if is_taken {
            let error = Diagnostic::error(format!("`{name}` is already defined"), span);
            return Err(error
                .help("a variable cannot be changed; choose another name")
                .into());
        }
        Ok(())
    }

    /// Declares a variable whose value comes later, by substitution.
    pub fn declare_variable(&mut self, name: &str, ty: Type, span: Span) -> Result<(Symbol, Term)> {
        let symbol = self.symbols.fresh(name);
        let variable = Term::variable(symbol, ty, span);
        self.declare(name, variable.clone(), span)?;
        Ok((symbol, variable))
    }

    pub fn node(&mut self, kind: Kind, items: Vec<Term>, ty: Type, span: Span) -> Result<Term> {
        self.spend(items.len() + 4, span)?;
        limits::NESTING.check(ty.depth(), span)?;
        let term = Term::new(kind, items, ty, span);
        limits::VALUE_SIZE.check(term.size(), span)?;
        limits::VALUE_DEPTH.check(term.node().map_or(0, |node| node.depth as usize), span)?;
        Ok(term)
    }

    pub fn bits(&mut self, bits: Vec<Term>, span: Span) -> Result<Term> {
        limits::BITS.check(bits.len(), span)?;
        self.spend(4 * bits.iter().filter(|bit| !bit.is_known()).count(), span)?;
        let ty = Type::Bits(bits.len());
        self.node(Kind::Bits, bits, ty, span)
    }

    pub fn string(&mut self, text: &str, is_code: bool, span: Span) -> Result<Term> {
        limits::STRING_BYTES.check(text.len(), span)?;
        let term = if is_code {
            Term::Code(text.into())
        } else {
            Term::String(text.into())
        };
        self.spend(term.size(), span)?;
        Ok(term)
    }

    pub fn anonymous_name(&mut self) -> Arc<str> {
        self.anonymous_names += 1;
        format!("anonymous_{}", self.anonymous_names - 1).into()
    }
}
