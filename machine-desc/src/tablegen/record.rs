//! Classes and defs: declaring fields, inheriting them, setting them, and resolving them at last.

use super::body::Assignment;
use super::evaluator::Evaluator;
use super::resolve::{Binding, Env, Finishing};
use super::template::{Check, Signature};
use super::term::{Kind, Symbol, Term};
use super::types::{ClassId, Type};
use super::{RecordId, Result, limits};
use crate::diagnostic::{Diagnostic, Span};
use std::rc::Rc;
use std::sync::Arc;

/// A field, with its type.
#[derive(Clone)]
pub(super) struct Slot {
    pub name: Symbol,
    pub ty: Type,
    pub value: Term,
    pub span: Span,
    pub has_field_keyword: bool,
}

/// The body of a class, or a def that is not finished.
#[derive(Clone)]
pub(super) struct Draft {
    /// What `NAME` stands for in its superclasses.
    pub name: Term,
    /// The name to try first for an anonymous def, whose `name` is a variable until then.
    pub anonymous: Option<Arc<str>>,
    /// The class that this is the body of.
    pub class: Option<ClassId>,
    pub span: Span,
    pub parents: Vec<ClassId>,
    /// Each after its own superclasses, and once for each way that it is inherited.
    pub ancestors: Vec<ClassId>,
    pub instantiations: Vec<Span>,
    pub slots: Vec<Slot>,
    pub checks: Vec<Check>,
}

impl Draft {
    pub fn new(name: Term, span: Span) -> Self {
        Self {
            name,
            anonymous: None,
            class: None,
            span,
            parents: Vec::new(),
            ancestors: Vec::new(),
            instantiations: Vec::new(),
            slots: Vec::new(),
            checks: Vec::new(),
        }
    }

    pub fn slot(&self, name: Symbol) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.name == name)
    }

    /// The steps that a copy costs.
    pub fn weight(&self) -> usize {
        10 + 3 * (self.slots.len() + self.checks.len())
            + self.ancestors.len()
            + self.instantiations.len()
    }
}

pub(super) struct Class {
    pub signature: Rc<Signature>,
    pub record: Rc<Draft>,
    /// The finished defs that derive from it.
    pub defs: Vec<RecordId>,
}

pub(super) struct Def {
    pub name: Arc<str>,
    /// For an anonymous def, the variable that stood for its name.
    pub late_name: Option<Symbol>,
    pub span: Span,
    pub parents: Rc<[ClassId]>,
    pub instantiations: Vec<Span>,
    pub slots: Vec<Slot>,
}

impl Evaluator {
    pub fn anonymous_draft(&mut self, span: Span) -> Draft {
        let name = self.anonymous_name();
        let variable = Term::variable(self.symbols.fresh(&name), Type::String, span);
        Draft {
            anonymous: Some(name),
            ..Draft::new(variable, span)
        }
    }

    /// Stores `value` in the slot's type. A `bits` field always holds its separate bits.
    pub fn store(&mut self, slot: &mut Slot, value: &Term) -> Result<()> {
        let (name, span) = (slot.name, slot.span);
        let value = self.expect(
            value,
            &slot.ty,
            |this| format!("field `{}`", this.symbols[name]),
            span,
        )?;
        slot.value = match slot.ty {
            Type::Bits(width) if value.items_of(Kind::Bits).is_none() => {
                let bits = (0..width)
                    .map(|index| self.bit_of(&value, index, span))
                    .collect();

                self.bits(bits, span)?
            }
            _ => value,
        };
        Ok(())
    }

    /// Adds a field. One that is already there keeps its type, and takes the new value.
    pub fn add_slot(&mut self, draft: &mut Draft, slot: Slot) -> Result<()> {
        self.spend(draft.slots.len() / 16, slot.span)?;
        if let Some(old) = draft.slots.iter_mut().find(|old| old.name == slot.name) {
            old.span = slot.span;
            return self.store(old, &slot.value);
        }
        limits::MEMBERS.check(draft.slots.len() + 1, slot.span)?;
        draft.slots.push(slot);
        Ok(())
    }

    pub fn assign(&mut self, draft: &mut Draft, assignment: &Assignment) -> Result<()> {
        let Assignment {
            field,
            field_span,
            bits,
            value,
            span,
        } = assignment;
        let name = self.symbols[*field].clone();
        self.spend(1 + draft.slots.len() / 16, *span)?;
        let Some(slot) = draft.slots.iter_mut().find(|slot| slot.name == *field) else {
            let known = draft.slots.iter().map(|slot| &*self.symbols[slot.name]);
            let error = Diagnostic::error(format!("unknown field `{name}`"), *field_span)
                .related(draft.span, "this record has no such field");
            return Err(Box::new(match self.advice_on(&name) {
                Some(advice) => error.help(advice),
                None => error
                    .help("`let` changes an inherited field; to add one, write its type in place of `let`")
                    .suggest(&name, known),
            }));
        };
        slot.span = *span;
        let Some(bits) = bits else {
            if value.items_of(Kind::Variable(*field)).is_some() {
                let error = Diagnostic::error(format!("`{name}` is set to itself"), *span);
                return Err(error
                    .help("a field hides an argument of the same name; rename the argument")
                    .into());
            }
            return self.store(slot, value);
        };
        let old = slot.value.items_of(Kind::Bits).unwrap_or_default();
        let (mut new, mut is_set) = (old.to_vec(), vec![false; old.len()]);
        let what = |_: &Self| format!("this part of `{name}`");
        let value = self.expect(value, &Type::Bits(bits.len()), what, *span)?;
        for (from, &to) in bits.iter().rev().enumerate() {
            let problem = match is_set.get_mut(to).map(std::mem::take) {
                None => format!(
                    "`{name}` has type `{}`, so it has no bit {to}",
                    self.print_type(&slot.ty)
                ),
                Some(true) => format!("bit {to} of `{name}` is set twice"),
                Some(false) => {
                    (new[to], is_set[to]) = (self.bit_of(&value, from, *span), true);
                    continue;
                }
            };
            return Err(Diagnostic::error(problem, *field_span).into());
        }
        slot.value = self.bits(new, *span)?;
        Ok(())
    }

    fn substitute_slot(&mut self, slot: &Slot, env: &Env) -> Result<Slot> {
        let mut slot = slot.clone();
        if env.affects(&slot.value) {
            if let Some(binding) = slot
                .value
                .as_variable()
                .and_then(|symbol| env.binding(symbol))
            {
                slot.span = binding.span;
            }
            let value = self.resolve(&slot.value, env)?;
            self.store(&mut slot, &value)?;
        }
        Ok(slot)
    }

    pub fn substitute_draft(&mut self, draft: &Draft, env: &Env) -> Result<Draft> {
        self.spend(draft.weight(), draft.span)?;
        let mut slots = Vec::with_capacity(draft.slots.len());
        for slot in &draft.slots {
            slots.push(self.substitute_slot(slot, env)?);
        }
        let checks = draft
            .checks
            .iter()
            .map(|check| self.substitute_check(check, env));
        Ok(Draft {
            checks: checks.collect::<Result<_>>()?,
            name: self.resolve(&draft.name, env)?,
            anonymous: draft.anonymous.clone(),
            parents: draft.parents.clone(),
            ancestors: draft.ancestors.clone(),
            instantiations: draft.instantiations.clone(),
            slots,
            ..*draft
        })
    }

    pub fn inherit(
        &mut self,
        draft: &mut Draft,
        class: ClassId,
        arguments: &[(Term, Span)],
        span: Span,
    ) -> Result<()> {
        let (signature, record) = (self[class].signature.clone(), self[class].record.clone());
        if draft.ancestors.contains(&class) || draft.class == Some(class) {
            let message = format!("this record is already a `{}`", signature.name);
            return Err(Diagnostic::error(message, span)
                .help("remove this superclass")
                .into());
        }
        draft
            .ancestors
            .extend(record.ancestors.iter().chain([&class]));
        limits::MEMBERS.check(draft.ancestors.len(), span)?;
        draft.parents.push(class);
        draft.instantiations.push(span);

        let name = Binding {
            symbol: signature.own_name,
            value: draft.name.clone(),
            span: draft.span,
        };
        let inherited = self
            .bind(&signature, arguments, name)
            .and_then(|bindings| self.substitute_draft(&record, &Env::new(&bindings)))
            .map_err(|error| used_at(error, &[span]))?;
        draft.checks.extend(inherited.checks);
        if draft.slots.is_empty() {
            draft.slots = inherited.slots;
            return Ok(());
        }
        inherited
            .slots
            .into_iter()
            .try_for_each(|slot| self.add_slot(draft, slot))
    }

    /// Turns a draft with no arguments left into a def.
    pub fn finish(&mut self, draft: Draft) -> Result<RecordId> {
        limits::RECORDS.check(self.defs.len() + 1, draft.span)?;
        let id = RecordId(self.defs.len() as u32);
        let name = self
            .final_name(&draft)
            .map_err(|error| used_at(error, &draft.instantiations))?;
        self.defs.push(Def {
            name: name.clone(),
            late_name: draft.anonymous.as_ref().and(draft.name.as_variable()),
            span: draft.span,
            parents: draft.parents.as_slice().into(),
            instantiations: draft.instantiations.clone(),
            slots: Vec::new(),
        });
        self.resolve_fields(id, &draft)
            .map_err(|error| used_at(error, &draft.instantiations))?;
        self.def_ids.insert(name, id);
        for class in &draft.ancestors {
            let defs = &mut self.classes[class.0].defs;
            if defs.last() != Some(&id) {
                defs.push(id);
            }
        }
        Ok(id)
    }

    fn final_name(&mut self, draft: &Draft) -> Result<Arc<str>> {
        if let Some(mut name) = draft.anonymous.clone() {
            while self.def_ids.contains_key(&name) {
                name = self.anonymous_name();
            }
            return Ok(name);
        }
        let name = self.resolve(&draft.name, &Env::last(None))?;
        let Some(name) = name.as_str() else {
            return Err(self.unresolved("the name of this def", &name, &[], draft.span));
        };
        let error = || Diagnostic::error(format!("`{name}` is already defined"), draft.span);
        match self.def_ids.get(name).map(|id| self.defs[id.index()].span) {
            Some(first) if first == draft.span => Err(error()
                .label("this def is reached twice")
                .help("paste a loop variable or an argument into its name with `#`")
                .into()),
            Some(first) => Err(error()
                .related(first, "first defined here")
                .help("rename one of them")
                .into()),
            None if self.globals.contains_key(&**name) => {
                Err(error().help("a variable has this name").into())
            }
            None => Ok(name.clone()),
        }
    }

    fn resolve_fields(&mut self, id: RecordId, draft: &Draft) -> Result<()> {
        let def = Finishing::new(id, &draft.slots);
        let mut slots = draft.slots.clone();
        for (index, slot) in slots.iter_mut().enumerate() {
            if !slot.value.is_known()
                && let Some(value) = self.field_value(&def, index)?
            {
                self.store(slot, &value)?;
            }
        }
        self.defs[id.index()].slots = slots;
        for check in &draft.checks {
            self.run_check(check, &Env::last(Some(&def)))?;
        }
        let slots = &self.defs[id.index()].slots;
        self.spend(slots.iter().map(|slot| slot.value.size()).sum(), draft.span)
    }

    /// Finishes the def of a `def` statement. Unlike a `Class<...>` value, it may leave nothing open.
    pub fn finish_stated(&mut self, draft: Draft) -> Result<()> {
        let id = self.finish(draft)?;
        self.stated.push(id);
        let def = &self.defs[id.index()];
        let is_open = |slot: &&Slot| !slot.has_field_keyword && !is_settled(&slot.value);
        let Some(slot) = def.slots.iter().find(is_open) else {
            return Ok(());
        };
        let what = format!("field `{}` of `{}`", self.symbols[slot.name], def.name);
        Err(used_at(
            self.unresolved(&what, &slot.value, &def.slots, slot.span),
            &def.instantiations,
        ))
    }
}

/// Whether a def may keep this value: it is known, but for bits that name a field's bits.
fn is_settled(value: &Term) -> bool {
    let names_field_bit = |bit: &Term| {
        bit.node().is_some_and(|bit| match (bit.kind, &*bit.items) {
            (Kind::BitOf(_), [Term::Node(whole)]) => matches!(whole.kind, Kind::Variable(_)),
            (kind, _) => matches!(kind, Kind::Variable(_)),
        })
    };
    value.is_known()
        || value.items_of(Kind::Bits).is_some_and(|bits| {
            bits.iter()
                .all(|bit| bit.is_known() || names_field_bit(bit))
        })
}

/// Adds to an error in a class or multiclass the uses that led to it.
pub(super) fn used_at(mut error: Box<Diagnostic>, uses: &[Span]) -> Box<Diagnostic> {
    const MOST_SHOWN: usize = 4;
    for &span in uses {
        let mut shown = error
            .span
            .iter()
            .chain(error.related.iter().map(|(span, _)| span));
        if error.related.len() < MOST_SHOWN && !shown.any(|&other| span.contains(other)) {
            error.related.push((span, "used here".into()));
        }
    }
    error
}
