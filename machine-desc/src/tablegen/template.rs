//! What is instantiated more than once: template arguments, and the bodies of multiclasses,
//! loops and conditions.

use super::evaluator::Evaluator;
use super::record::{Draft, used_at};
use super::resolve::{Binding, Env};
use super::syntax::{Rule, Syntax};
use super::term::{Kind, Symbol, Term};
use super::types::Type;
use super::{Result, limits};
use crate::diagnostic::{Diagnostic, Severity, Span};
use std::sync::Arc;

pub(super) struct Signature {
    pub name: Arc<str>,
    pub span: Span,
    /// The variable `NAME`.
    pub own_name: Symbol,
    pub parameters: Vec<Parameter>,
}

pub(super) struct Parameter {
    symbol: Symbol,
    ty: Type,
    default: Option<Term>,
    span: Span,
}

pub(super) struct Multiclass {
    pub signature: Signature,
    pub entries: Vec<Entry>,
}

/// An `assert` or, without a condition, a `dump`.
#[derive(Clone)]
pub(super) struct Check {
    pub condition: Option<Term>,
    pub message: Term,
    pub span: Span,
    /// The `defm`s that it came from.
    pub instantiations: Vec<Span>,
}

/// A statement that waits for the values of its variables.
pub(super) enum Entry {
    Def(Draft),
    Check(Check),
    /// `over` is a list for a `foreach`, and the condition for an `if`.
    Control {
        over: Term,
        span: Span,
        kind: Control,
        body: Vec<Entry>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Control {
    Foreach(Symbol),
    Then,
    Else,
}

impl Entry {
    /// Visits every def and check inside.
    pub fn visit(&mut self, visitor: &mut dyn FnMut(&mut Entry) -> Result<()>) -> Result<()> {
        match self {
            Entry::Control { body, .. } => {
                body.iter_mut().try_for_each(|entry| entry.visit(visitor))
            }
            _ => visitor(self),
        }
    }
}

/// Where the entries of an expansion go.
pub(super) enum Sink<'a> {
    /// They take effect at once.
    Run,
    /// With `is_final`, no loop or condition may be left among them.
    Collect {
        entries: &'a mut Vec<Entry>,
        is_final: bool,
    },
}

impl Evaluator {
    /// Reads the parameters of a class or multiclass into the innermost scope.
    pub fn signature(&mut self, name: &Syntax, declarations: &[Syntax]) -> Result<Signature> {
        limits::MEMBERS.check(declarations.len(), name.span())?;
        let (own_name, _) = self.declare_variable("NAME", Type::String, name.span())?;
        let mut parameters = Vec::new();
        for declaration in declarations {
            let mut parts = declaration.parts();
            parts.optional(Rule::field_keyword);
            let ty = self.type_name(&parts.required())?;
            let name = parts.required();
            let (mut default, mut span) = (None, name.span());
            if let Some(value) = parts.next() {
                span = value.span();
                default =
                    Some(self.typed_value(&value, &ty, &format!("argument `{}`", name.text()))?);
            }
            let (symbol, _) = self.declare_variable(name.new_name()?, ty.clone(), name.span())?;
            parameters.push(Parameter {
                symbol,
                ty,
                default,
                span,
            });
        }
        Ok(Signature {
            name: name.new_name()?.into(),
            span: name.span(),
            own_name,
            parameters,
        })
    }

    /// One value for each parameter, with a placeholder where the default applies.
    pub fn arguments(
        &mut self,
        signature: &Signature,
        written: &[Syntax],
        span: Span,
    ) -> Result<Vec<(Term, Span)>> {
        let Signature {
            name: owner,
            parameters,
            ..
        } = signature;
        let error = |message: String, span| {
            Diagnostic::error(message, span).related(signature.span, "declared here")
        };
        let mut given = vec![None; parameters.len()];
        let mut after_named = false;
        for (position, argument) in written.iter().enumerate() {
            let (index, value) = if argument.rule == Rule::named_argument {
                after_named = true;
                let mut parts = argument.parts();
                let name = parts.required();
                let written = name.text().trim_matches('"');
                let names = parameters
                    .iter()
                    .map(|parameter| &*self.symbols[parameter.symbol]);
                let index = names
                    .clone()
                    .position(|known| known == written)
                    .ok_or_else(|| {
                        error(
                            format!("`{owner}` has no argument `{written}`"),
                            name.span(),
                        )
                        .suggest(written, names)
                    })?;
                (index, parts.required())
            } else if after_named {
                let error =
                    Diagnostic::error("a positional argument follows a named one", argument.span());
                return Err(error.help("name this one too").into());
            } else {
                (position, argument.clone())
            };
            let Some(parameter) = parameters.get(index) else {
                let message = format!("too many arguments: `{owner}` takes {}", parameters.len());
                return Err(error(message, argument.span()).into());
            };
            let what =
                |this: &Self| format!("argument `{}` of `{owner}`", this.symbols[parameter.symbol]);
            let term = self.value(&value)?;
            let term = self.expect(&term, &parameter.ty, what, value.span())?;
            if given[index].replace((term, value.span())).is_some() {
                return Err(Diagnostic::error(
                    format!("{} is given twice", what(self)),
                    argument.span(),
                )
                .into());
            }
        }
        self.spend(4 * parameters.len(), span)?;
        let complete = |(given, parameter): (Option<_>, &Parameter)| match given {
            Some(argument) => Ok(argument),
            None if parameter.default.as_ref().is_some_and(is_complete) => {
                Ok((Term::placeholder(Type::Any, span), span))
            }
            None => {
                let (name, ty) = (
                    &self.symbols[parameter.symbol],
                    self.print_type(&parameter.ty),
                );
                let error = error(format!("`{owner}` needs its argument `{name}`"), span);
                Err(Box::new(match parameter.default {
                    Some(_) => {
                        error.help("a default with `?` in it does not count; pass `?` itself")
                    }
                    None => error.help(format!("pass a value of type `{ty}`")),
                }))
            }
        };
        given.into_iter().zip(parameters).map(complete).collect()
    }

    pub fn bind(
        &mut self,
        signature: &Signature,
        arguments: &[(Term, Span)],
        name: Binding,
    ) -> Result<Vec<Binding>> {
        self.spend(arguments.len(), name.span)?;
        let mut bindings = Vec::with_capacity(arguments.len() + 1);
        bindings.push(name);
        for (parameter, (value, span)) in signature.parameters.iter().zip(arguments) {
            let (value, span) = match (&parameter.default, value.items_of(Kind::Placeholder)) {
                (Some(default), Some(_)) => {
                    let env = Env::new(&bindings);
                    let source = default.as_variable().and_then(|symbol| env.binding(symbol));
                    (
                        self.resolve(default, &env)?,
                        source.map_or(parameter.span, |binding| binding.span),
                    )
                }
                _ => (value.clone(), *span),
            };
            bindings.push(Binding {
                symbol: parameter.symbol,
                value,
                span,
            });
        }
        Ok(bindings)
    }

    /// Carries out a statement, or keeps it in the body that is being read.
    pub fn add_entry(&mut self, entry: Entry) -> Result<()> {
        match (self.bodies.last_mut(), entry) {
            (Some(body), entry) => body.push(entry),
            (None, entry) => self.run(entry)?,
        }
        Ok(())
    }

    fn run(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Def(draft) => self.finish_stated(draft),
            Entry::Check(check) => self.run_check(&check, &Env::last(None)),
            control => self.expand(&[control], &mut Vec::new(), &mut Sink::Run),
        }
    }

    pub fn expand(
        &mut self,
        entries: &[Entry],
        bindings: &mut Vec<Binding>,
        sink: &mut Sink,
    ) -> Result<()> {
        for entry in entries {
            let env = Env::new(bindings);
            let entry = match entry {
                Entry::Def(draft) => Entry::Def(self.substitute_draft(draft, &env)?),
                Entry::Check(check) => Entry::Check(self.substitute_check(check, &env)?),
                Entry::Control {
                    over,
                    span,
                    kind,
                    body,
                } => {
                    let over = self.resolve(over, &env)?;
                    self.nested(*span, |this| {
                        this.expand_control(over, *span, *kind, body, bindings, sink)
                    })?;
                    continue;
                }
            };
            match sink {
                Sink::Run => self.run(entry)?,
                Sink::Collect { entries, .. } => entries.push(entry),
            }
        }
        Ok(())
    }

    fn expand_control(
        &mut self,
        mut over: Term,
        span: Span,
        kind: Control,
        body: &[Entry],
        bindings: &mut Vec<Binding>,
        sink: &mut Sink,
    ) -> Result<()> {
        self.spend(10, span)?;
        if !matches!(
            sink,
            Sink::Collect {
                is_final: false,
                ..
            }
        ) {
            over = self.resolve(&over, &Env::last(None))?;
        }
        match (kind, over.as_list(), over.as_int(), &mut *sink) {
            (Control::Foreach(symbol), Some(items), ..) => {
                for item in items {
                    self.spend(4, span)?;
                    bindings.push(Binding {
                        symbol,
                        value: item.clone(),
                        span,
                    });
                    self.expand(body, bindings, sink)?;
                    bindings.pop();
                }
                Ok(())
            }
            (Control::Then, _, Some(0), _) => Ok(()),
            (Control::Then, _, Some(_), _) | (Control::Else, _, Some(0), _) => {
                self.expand(body, bindings, sink)
            }
            (Control::Else, _, Some(_), _) => Ok(()),
            (
                ..,
                Sink::Collect {
                    entries,
                    is_final: false,
                },
            ) => {
                let mut inner = Vec::new();
                self.expand(
                    body,
                    bindings,
                    &mut Sink::Collect {
                        entries: &mut inner,
                        is_final: false,
                    },
                )?;
                entries.push(Entry::Control {
                    over,
                    span,
                    kind,
                    body: inner,
                });
                Ok(())
            }
            (Control::Foreach(_), ..) => {
                Err(self.unresolved("the list of this loop", &over, &[], span))
            }
            _ => Err(self.unresolved("this condition", &over, &[], span)),
        }
    }

    pub fn substitute_check(&mut self, check: &Check, env: &Env) -> Result<Check> {
        self.spend(5 + check.instantiations.len(), check.span)?;
        Ok(Check {
            condition: check
                .condition
                .as_ref()
                .map(|condition| self.resolve(condition, env))
                .transpose()?,
            message: self.resolve(&check.message, env)?,
            ..check.clone()
        })
    }

    pub fn run_check(&mut self, check: &Check, env: &Env) -> Result<()> {
        if let Some(condition) = &check.condition {
            let condition = self.resolve(condition, env)?;
            match condition.as_int() {
                Some(0) => {}
                Some(_) => return Ok(()),
                None => {
                    let slots = env
                        .def
                        .map_or(&[][..], |def| &self.defs[def.id.index()].slots);
                    return Err(self.unresolved("this condition", &condition, slots, check.span));
                }
            }
        }
        let message = self.resolve(&check.message, env)?;
        self.spend(10 + message.size(), check.span)?;
        let message = message
            .as_str()
            .map_or_else(|| self.print(&message), |text| text.to_string());
        if check.condition.is_some() {
            let error = Diagnostic::error(format!("assertion failed: {message}"), check.span);
            return Err(used_at(
                error.label("this is false").into(),
                &check.instantiations,
            ));
        }
        self.notes.push(Diagnostic {
            severity: Severity::Note,
            ..Diagnostic::error(message, check.span)
        });
        Ok(())
    }
}

fn is_complete(value: &Term) -> bool {
    let items = value
        .as_list()
        .or(value.items_of(Kind::Bits))
        .unwrap_or_default();
    !value.is_unset() && items.iter().all(is_complete)
}
