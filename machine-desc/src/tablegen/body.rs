//! Reads the body of a class or def. Its `let`, `defvar`, `assert` and `dump` are statements too.

use super::Result;
use super::evaluator::Evaluator;
use super::operators::Op;
use super::record::{Draft, Slot};
use super::syntax::{Parts, Rule, Syntax};
use super::template::Check;
use super::term::{Symbol, Term};
use super::types::Type;
use crate::diagnostic::{Diagnostic, Span};
use std::rc::Rc;

/// `field{bits} = value`, after a `let`.
pub(super) struct Assignment {
    pub field: Symbol,
    pub field_span: Span,
    /// As written, so the most significant bit of the value comes first.
    pub bits: Option<Vec<usize>>,
    pub value: Term,
    pub span: Span,
}

impl Evaluator {
    /// Changes the record being read. That is kept in `self`, where values can see its fields.
    fn edit(&mut self, change: impl FnOnce(&mut Self, &mut Draft) -> Result<()>) -> Result<()> {
        let mut draft = self.record.take().expect("a record is being read");
        change(self, &mut draft)?;
        self.record = Some(draft);
        Ok(())
    }

    pub fn record_body(&mut self, draft: Draft, mut parts: Parts) -> Result<Draft> {
        let class = draft.class;
        self.record = Some(draft);
        self.scopes
            .last_mut()
            .expect("a record has a scope")
            .has_fields = true;
        for parent in parts.children_of(Rule::parents) {
            let (class, arguments) = self.class_reference(&parent)?;
            self.edit(|this, draft| this.inherit(draft, class, &arguments, parent.span()))?;
        }
        self.edit(Self::apply_lets)?;
        if let (Some(id), Some(draft)) = (class, &self.record) {
            // Its body may use the class as a type.
            self.classes[id.0].record = Rc::new(draft.clone());
        }
        self.scoped(|this| {
            parts
                .required()
                .parts()
                .try_for_each(|item| this.body_item(&item.parts().required()))
        })?;
        Ok(self.record.take().expect("a record is being read"))
    }

    pub fn apply_lets(&mut self, draft: &mut Draft) -> Result<()> {
        self.lets
            .clone()
            .iter()
            .try_for_each(|assignment| self.assign(draft, assignment))
    }

    fn body_item(&mut self, item: &Syntax) -> Result<()> {
        match item.rule {
            Rule::assignment => {
                let assignment = self.assignment(item)?;
                self.edit(|this, draft| this.assign(draft, &assignment))
            }
            Rule::declaration => self.field(item.parts()),
            Rule::defvar => self.defvar(item.parts()),
            _ => {
                let check = self.check(item)?;
                self.record
                    .as_mut()
                    .expect("a record is being read")
                    .checks
                    .push(check);
                Ok(())
            }
        }
    }

    fn field(&mut self, mut parts: Parts) -> Result<()> {
        let has_field_keyword = parts.optional(Rule::field_keyword).is_some();
        let ty = self.type_name(&parts.required())?;
        let name = parts.required();
        let (field, field_span) = (self.symbols.field(name.new_name()?), name.span());
        if name.text() == "NAME" {
            return Err(Diagnostic::error("`NAME` is reserved", field_span)
                .help("choose another name")
                .into());
        }
        let mut slot = Slot {
            name: field,
            ty,
            value: Term::Unset,
            span: field_span,
            has_field_keyword,
        };
        self.store(&mut slot, &Term::Unset)?;
        self.edit(|this, draft| this.add_slot(draft, slot))?;
        let Some(value) = parts.next() else {
            return Ok(());
        };
        let assignment = Assignment {
            field,
            field_span,
            bits: None,
            value: self.value(&value)?,
            span: value.span(),
        };
        self.edit(|this, draft| this.assign(draft, &assignment))
    }

    pub fn assignment(&mut self, assignment: &Syntax) -> Result<Assignment> {
        let mut parts = assignment.parts();
        let name = parts.required();
        let bits = parts
            .optional(Rule::bit_ranges)
            .map(|ranges| self.bit_indices(&ranges))
            .transpose()?;
        let value = parts.required();
        Ok(Assignment {
            field: self.symbols.field(name.text()),
            field_span: name.span(),
            bits,
            value: self.value(&value)?,
            span: value.span(),
        })
    }

    pub fn check(&mut self, statement: &Syntax) -> Result<Check> {
        let mut parts = statement.parts();
        let first = parts.required();
        let (condition, message) = match parts.next() {
            Some(message) => (Some(self.condition(&first)?), self.value(&message)?),
            None => match self.value(&first)? {
                def @ Term::Def(_) => (
                    None,
                    self.operation(Op::Repr, vec![def], &Type::String, first.span())?,
                ),
                message => (None, message),
            },
        };
        Ok(Check {
            condition,
            message,
            span: first.span(),
            instantiations: Vec::new(),
        })
    }

    pub fn condition(&mut self, condition: &Syntax) -> Result<Term> {
        self.typed_value(condition, &Type::Int, "a condition")
    }

    pub fn defvar(&mut self, mut parts: Parts) -> Result<()> {
        let name = parts.required();
        let value = self.value(&parts.required())?;
        self.refuse_field_name(&name)?;
        self.declare(name.new_name()?, value, name.span())
    }

    pub fn refuse_field_name(&self, variable: &Syntax) -> Result<()> {
        let field = self
            .record
            .as_ref()
            .zip(self.symbols.find_field(variable.text()));
        if field.is_some_and(|(record, name)| record.slot(name).is_some()) {
            let error = Diagnostic::error(
                format!("`{}` is already a field", variable.text()),
                variable.span(),
            );
            return Err(error.help("give the variable another name").into());
        }
        Ok(())
    }
}
