//! Explains why a value is still an expression when it has to be known.

use super::evaluator::Evaluator;
use super::operators::Op;
use super::record::Slot;
use super::term::{Kind, Node, Term};
use crate::diagnostic::{Diagnostic, Span};

impl Evaluator {
    /// `slots` are the fields that `value` can refer to.
    pub fn unresolved(
        &self,
        what: &str,
        value: &Term,
        slots: &[Slot],
        span: Span,
    ) -> Box<Diagnostic> {
        let error = Diagnostic::error(format!("cannot work out {what}"), span)
            .label(format!("this gets no further than `{}`", self.brief(value)));
        let Some((cause, slots)) = self.first_obstacle(value, slots) else {
            return error.help("give it a value other than `?`").into();
        };
        let error = match span.contains(cause.span) || matches!(cause.kind, Kind::Variable(_)) {
            true => error,
            false => error.related(cause.span, "it depends on this"),
        };
        let length = cause.items.first().and_then(Term::as_list).map(<[_]>::len);
        Box::new(error.help(match (cause.kind, length) {
            (Kind::Variable(name), _) => match slots.iter().find(|slot| slot.name == name) {
                Some(slot) if !slot.value.is_unset() => format!(
                    "`{}` depends on itself; break the cycle",
                    self.symbols[name]
                ),
                _ => format!("give `{}` a value", self.symbols[name]),
            },
            (Kind::Operation(Op::Element | Op::Slice), Some(length)) => {
                format!(
                    "a list of length {length} has no element {}; the first is 0",
                    self.brief(&cause.items[1])
                )
            }
            (Kind::Operation(op @ (Op::Head | Op::Tail)), Some(_)) => {
                format!("`{}` needs a list that is not empty", op.name())
            }
            _ => "an operand is `?`, or of a kind that the operator does not take".into(),
        }))
    }

    /// The innermost expression that cannot be evaluated though its operands are known, and the
    /// fields of its def. The search ends as each step goes inwards, or to a def finished earlier.
    fn first_obstacle<'a>(
        &'a self,
        value: &'a Term,
        mut slots: &'a [Slot],
    ) -> Option<(&'a Node, &'a [Slot])> {
        let mut node = value.node().filter(|node| !node.is_known)?;
        loop {
            let mut inside = node.items.iter().find(|item| !item.is_known());
            if let (Kind::FieldOf(name), [Term::Def(id)]) = (node.kind, &*node.items) {
                slots = &self.defs[id.index()].slots;
                inside = slots
                    .iter()
                    .find(|slot| slot.name == name)
                    .map(|slot| &slot.value);
            }
            match inside.and_then(Term::node) {
                Some(inner) => node = inner,
                None => return Some((node, slots)),
            }
        }
    }
}
