//! Reads statements, in order, and carries each out.

use super::evaluator::Evaluator;
use super::expression::Mode;
use super::operators::Op;
use super::preprocess::Unit;
use super::record::{Class, Draft, used_at};
use super::resolve::Binding;
use super::syntax::{self, Parts, Rule, Syntax};
use super::template::{Check, Control, Entry, Multiclass, Signature, Sink};
use super::term::{Kind, Term};
use super::types::{ClassId, Type};
use super::{RecordId, Result};
use crate::diagnostic::{Diagnostic, Span};
use std::rc::Rc;

impl Evaluator {
    pub fn file(&mut self, unit: &Unit) -> Result<()> {
        self.statements(syntax::parse(unit)?)
    }

    fn statements(&mut self, mut statements: Parts) -> Result<()> {
        statements.try_for_each(|statement| self.statement(&statement.parts().required()))
    }

    fn block(&mut self, block: &Syntax) -> Result<()> {
        self.scoped(|this| this.statements(block.parts()))
    }

    /// Reads statements into a body, without carrying them out.
    fn deferred(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<Entry>> {
        self.bodies.push(Vec::new());
        read(self)?;
        Ok(self.bodies.pop().unwrap_or_default())
    }

    fn statement(&mut self, statement: &Syntax) -> Result<()> {
        let mut parts = statement.parts();
        if matches!(statement.rule, Rule::class | Rule::multiclass) && !self.bodies.is_empty() {
            let keyword = super::preprocess::word(statement.text());
            let message = format!("a `{keyword}` cannot be inside a multiclass, `foreach` or `if`");
            let error = Diagnostic::error(message, statement.span().part(0..keyword.len()));
            return Err(error.help("move it outside").into());
        }
        match statement.rule {
            Rule::def => self.def(parts, statement.span()),
            Rule::defm => self.defm(parts, statement.span()),
            Rule::class => self.scoped(|this| this.class(parts)),
            Rule::multiclass => self.scoped(|this| this.multiclass(parts)),
            Rule::let_in => self.let_in(parts),
            Rule::foreach => self.foreach(parts),
            Rule::if_then => self.if_then(parts),
            Rule::defvar => self.defvar(parts),
            Rule::defset => self.defset(parts),
            Rule::deftype => self.deftype(parts),
            Rule::include => self.file(&statement.unit.includes[&parts.required().span().start]),
            _ => {
                let check = self.check(statement)?;
                self.add_entry(Entry::Check(check))
            }
        }
    }

    fn class(&mut self, mut parts: Parts) -> Result<()> {
        let name = parts.required();
        let signature =
            Rc::new(self.signature_of_class(&name, &parts.children_of(Rule::parameters))?);
        let id = self.class_ids[name.text()];
        let own_name = Term::variable(signature.own_name, Type::String, name.span());
        self.classes[id.0].signature = signature;
        let draft = Draft {
            class: Some(id),
            ..Draft::new(own_name, name.span())
        };
        self.classes[id.0].record = Rc::new(self.record_body(draft, parts)?);
        Ok(())
    }

    /// Declares the class first, as its parameters may have its own type.
    fn signature_of_class(&mut self, name: &Syntax, parameters: &[Syntax]) -> Result<Signature> {
        if let Some(&id) = self.class_ids.get(name.text()) {
            let Class {
                signature, record, ..
            } = &self[id];
            if !(signature.parameters.is_empty()
                && record.slots.is_empty()
                && record.parents.is_empty())
            {
                return Err(redefinition("class", name, signature.span));
            }
        } else {
            let signature = Rc::new(self.scoped(|this| this.signature(name, &[]))?);
            self.class_ids
                .insert(signature.name.clone(), ClassId(self.classes.len()));
            let record = Rc::new(Draft::new(Term::Unset, name.span()));
            self.classes.push(Class {
                signature,
                record,
                defs: Vec::new(),
            });
        }
        self.signature(name, parameters)
    }

    fn def(&mut self, mut parts: Parts, span: Span) -> Result<()> {
        let draft = match record_name(&mut parts) {
            Some(name) => {
                let term = self.name(&name)?;
                Draft::new(self.qualified(term, name.span())?, name.span())
            }
            None => {
                let parents = parts.clone().children_of(Rule::parents);
                self.anonymous_draft(parents.first().map_or(span, Syntax::span))
            }
        };
        let draft = self.scoped(|this| this.record_body(draft, parts))?;
        self.add_entry(Entry::Def(draft))
    }

    fn name(&mut self, name: &Syntax) -> Result<Term> {
        let term = self.value_in(name, Mode::Name)?;
        self.expect(
            &term,
            &Type::String,
            |_| "a record's name".into(),
            name.span(),
        )
    }

    /// In a multiclass, a name starts with `NAME` unless it uses that elsewhere.
    fn qualified(&mut self, name: Term, span: Span) -> Result<Term> {
        let Some(prefix) = self.multiclass_name else {
            return Ok(name);
        };
        if self.mentions(&name, prefix)? {
            return Ok(name);
        }
        let items = vec![Term::variable(prefix, Type::String, span), name];
        self.operation(Op::StrConcat, items, &Type::String, span)
    }

    fn multiclass(&mut self, mut parts: Parts) -> Result<()> {
        let name = parts.required();
        if let Some(first) = self.multiclasses.get(name.text()) {
            return Err(redefinition("multiclass", &name, first.signature.span));
        }
        let signature = self.signature(&name, &parts.children_of(Rule::parameters))?;
        self.multiclass_name = Some(signature.own_name);
        let own_name = Term::variable(signature.own_name, Type::String, name.span());
        let entries = self.deferred(|this| {
            for parent in parts.children_of(Rule::parents) {
                let inherited = this.instantiate(&parent, &own_name, name.span())?;
                inherited
                    .into_iter()
                    .try_for_each(|entry| this.add_entry(entry))?;
            }
            parts.next().map_or(Ok(()), |block| this.block(&block))
        })?;
        self.multiclass_name = None;
        self.multiclasses.insert(
            name.text().into(),
            Rc::new(Multiclass { signature, entries }),
        );
        Ok(())
    }

    /// The entries of the multiclass that `reference` names, with `name` for its `NAME`.
    fn instantiate(
        &mut self,
        reference: &Syntax,
        name: &Term,
        name_span: Span,
    ) -> Result<Vec<Entry>> {
        let (mut parts, span) = (reference.parts(), reference.span());
        let written = parts.required();
        let Some(multiclass) = self.multiclasses.get(written.text()).cloned() else {
            let error = Diagnostic::error(
                format!("unknown multiclass `{}`", written.text()),
                written.span(),
            );
            return Err(Box::new(
                match self.class_ids.contains_key(written.text()) {
                    true => error.help("this is a class; use `def` in place of `defm`"),
                    false => error
                        .help("define it above this line")
                        .suggest(written.text(), self.multiclasses.keys().map(String::as_str)),
                },
            ));
        };
        let signature = &multiclass.signature;
        let arguments = self.arguments(signature, &parts.children_of(Rule::arguments), span)?;
        let name = Binding {
            symbol: signature.own_name,
            value: name.clone(),
            span: name_span,
        };
        let mut entries = Vec::new();
        let mut sink = Sink::Collect {
            entries: &mut entries,
            is_final: self.bodies.is_empty(),
        };
        self.bind(signature, &arguments, name)
            .and_then(|mut bindings| self.expand(&multiclass.entries, &mut bindings, &mut sink))
            .map_err(|error| used_at(error, &[span]))?;
        for entry in &mut entries {
            entry.visit(&mut |entry| {
                if let Entry::Def(Draft { instantiations, .. })
                | Entry::Check(Check { instantiations, .. }) = entry
                {
                    instantiations.push(span);
                }
                Ok(())
            })?;
        }
        Ok(entries)
    }

    fn defm(&mut self, mut parts: Parts, span: Span) -> Result<()> {
        let (name, span) = match record_name(&mut parts) {
            Some(name) => (self.name(&name)?, name.span()),
            None => (Term::String(self.anonymous_name()), span),
        };
        let name = self.qualified(name, span)?;
        let (mut entries, mut classes) = (Vec::new(), Vec::new());
        for (position, parent) in parts.required().parts().enumerate() {
            let is_class = self
                .class_ids
                .contains_key(parent.parts().required().text());
            if position > 0 && is_class || !classes.is_empty() {
                classes.push((self.class_reference(&parent)?, parent.span()));
            } else {
                entries.extend(self.instantiate(&parent, &name, span)?);
            }
        }
        for mut entry in entries {
            entry.visit(&mut |entry| {
                let Entry::Def(draft) = entry else {
                    return Ok(());
                };
                for ((class, arguments), span) in &classes {
                    self.inherit(draft, *class, arguments, *span)?;
                }
                self.apply_lets(draft)
            })?;
            self.add_entry(entry)?;
        }
        Ok(())
    }

    fn let_in(&mut self, mut parts: Parts) -> Result<()> {
        let outer = self.lets.len();
        while let Some(assignment) = parts.optional(Rule::assignment) {
            let assignment = self.assignment(&assignment)?;
            self.lets.push(Rc::new(assignment));
        }
        self.block(&parts.required())?;
        self.lets.truncate(outer);
        Ok(())
    }

    fn foreach(&mut self, mut parts: Parts) -> Result<()> {
        let (name, source) = (parts.required(), parts.required());
        let (over, span) = (self.loop_list(&source)?, source.span());
        let entry = self.scoped(|this| {
            // As in LLVM, the variable takes the place of a field that has its name.
            let symbol = this.symbols.field(name.new_name()?);
            let variable = Term::variable(symbol, this.type_of(&over).element(), name.span());
            this.declare(name.text(), variable, name.span())?;
            let body = this.deferred(|this| this.statements(parts.required().parts()))?;
            Ok(Entry::Control {
                over,
                span,
                kind: Control::Foreach(symbol),
                body,
            })
        })?;
        self.add_entry(entry)
    }

    fn if_then(&mut self, mut parts: Parts) -> Result<()> {
        let condition = parts.required();
        let (over, span) = (self.condition(&condition)?, condition.span());
        for (block, kind) in parts.zip([Control::Then, Control::Else]) {
            let body = self.deferred(|this| this.block(&block))?;
            self.add_entry(Entry::Control {
                over: over.clone(),
                span,
                kind,
                body,
            })?;
        }
        Ok(())
    }

    fn defset(&mut self, mut parts: Parts) -> Result<()> {
        let (written, name) = (parts.required(), parts.required());
        let ty = self.type_name(&written)?;
        if !matches!(ty.element(), Type::Record(_)) {
            let error = Diagnostic::error("a `defset` must be a list of records", written.span());
            return Err(error.help("write `list<Class>`").into());
        }
        let first = self.stated.len();
        self.statements(parts.required().parts())?;
        let members: Vec<RecordId> = self.stated[first..].to_vec();
        let what = |_: &Self| format!("a def in `{}`", name.text());
        let members = members
            .into_iter()
            .map(|id| {
                self.expect(
                    &Term::Def(id),
                    &ty.element(),
                    what,
                    self.defs[id.index()].span,
                )
            })
            .collect::<Result<_>>()?;
        let set = self.node(Kind::List, members, ty, name.span())?;
        // The set is global even inside a `let`.
        let scopes = std::mem::take(&mut self.scopes);
        self.declare(name.new_name()?, set, name.span())?;
        self.scopes = scopes;
        Ok(())
    }

    fn deftype(&mut self, mut parts: Parts) -> Result<()> {
        let (name, written) = (parts.required(), parts.required());
        let ty = self.type_name(&written)?;
        if matches!(ty, Type::Record(_)) {
            let error = Diagnostic::error("`deftype` cannot rename a class", written.span());
            return Err(error.help("use the class's own name").into());
        }
        if self.class_ids.contains_key(name.text())
            || self
                .type_aliases
                .insert(name.new_name()?.into(), ty)
                .is_some()
        {
            let error = Diagnostic::error(
                format!("type `{}` is already defined", name.text()),
                name.span(),
            );
            return Err(error.help("choose another name").into());
        }
        Ok(())
    }
}

fn record_name<'a>(parts: &mut Parts<'a>) -> Option<Syntax<'a>> {
    parts
        .optional(Rule::record_name)
        .filter(|name| name.text() != "?")
}

fn redefinition(what: &str, name: &Syntax, first: Span) -> Box<Diagnostic> {
    let help = match first.file == name.span().file {
        true => "rename one of them",
        false => "rename one of them or, if one file is included twice, guard it with `#ifndef`",
    };
    Diagnostic::error(
        format!("{what} `{}` is already defined", name.text()),
        name.span(),
    )
    .related(first, "first defined here")
    .help(help)
    .into()
}
