//! Evaluates the operators that build dags and take them apart.

use super::Result;
use super::evaluator::Evaluator;
use super::fold::{failure, known};
use super::operators::Op;
use super::term::{Kind, Term};
use super::types::Type;
use crate::diagnostic::{Diagnostic, Span};

impl Evaluator {
    pub fn fold_dag(
        &mut self,
        op: Op,
        items: &[Term],
        ty: &Type,
        span: Span,
    ) -> Result<Option<Term>> {
        if op == Op::Dag {
            return self.make_dag(items, span);
        }
        let dag = known!(items[0].items_of(Kind::Dag));
        let is_name = |name: &Term| name.is_unset() || name.as_str().is_some();
        let (place, value) = match op {
            Op::Con => return self.join_dags(dag, known!(items[1].items_of(Kind::Dag)), span),
            Op::GetDagOp if !dag[0].is_known() => return Ok(None),
            Op::GetDagOp => {
                return self
                    .expect(&dag[0], ty, |_| "the dag's operator".into(), span)
                    .map(Some);
            }
            Op::GetDagOpName => return Ok(Some(dag[1].clone())),
            Op::GetDagName => {
                return Ok(Some(
                    dag[known!(self.argument_place(dag, &items[1], span)?) + 1].clone(),
                ));
            }
            Op::GetDagArg => {
                let value = &dag[known!(self.argument_place(dag, &items[1], span)?)];
                return Ok(match self.converts(&self.type_of(value), ty) {
                    true => Some(value.clone()),
                    false => value.is_known().then_some(Term::Unset),
                });
            }
            Op::SetDagOp if matches!(items[1], Term::Def(_)) => (0, &items[1]),
            Op::SetDagOpName if is_name(&items[1]) => (1, &items[1]),
            Op::SetDagArg => (
                known!(self.argument_place(dag, &items[1], span)?),
                &items[2],
            ),
            Op::SetDagName if is_name(&items[2]) => (
                known!(self.argument_place(dag, &items[1], span)?) + 1,
                &items[2],
            ),
            _ => return Ok(None),
        };
        let mut changed = dag.to_vec();
        changed[place] = value.clone();
        if op == Op::SetDagOp {
            changed[1] = Term::Unset;
        }
        self.node(Kind::Dag, changed, Type::Dag, span).map(Some)
    }

    /// Where among a dag's items the argument with this number or name is.
    fn argument_place(&mut self, dag: &[Term], key: &Term, span: Span) -> Result<Option<usize>> {
        let mut places = (2..dag.len()).step_by(2);
        if let Some(name) = key.as_str() {
            self.spend(dag.len(), span)?;
            let place = places.find(|place| dag[place + 1].as_str() == Some(name));
            let error = || Diagnostic::error(format!("the dag has no argument `${name}`"), span);
            let names = dag
                .iter()
                .skip(3)
                .step_by(2)
                .filter_map(|name| Some(&**name.as_str()?));
            return place
                .map(Some)
                .ok_or_else(|| error().suggest(name, names).into());
        }
        let (index, count) = (known!(key.as_int()), places.len());
        match usize::try_from(index)
            .ok()
            .and_then(|index| places.nth(index))
        {
            None => failure(
                format!("a dag of length {count} has no argument {index}"),
                span,
            ),
            place => Ok(place),
        }
    }

    fn make_dag(&mut self, items: &[Term], span: Span) -> Result<Option<Term>> {
        let lists = [&items[1], &items[2]];
        let count = known!(lists.iter().find_map(|list| list.as_list())).len();
        for list in lists.iter().filter(|list| !list.is_unset()) {
            if known!(list.as_list()).len() != count {
                return failure("`!dag` needs as many names as arguments", span);
            }
        }
        let mut dag = vec![items[0].clone(), Term::Unset];
        for index in 0..count {
            let [value, name] = lists.map(|list| {
                list.as_list()
                    .map_or(Term::Unset, |list| list[index].clone())
            });
            known!((name.is_unset() || name.as_str().is_some()).then_some(()));
            dag.extend([value, name]);
        }
        self.node(Kind::Dag, dag, Type::Dag, span).map(Some)
    }

    fn join_dags(&mut self, left: &[Term], right: &[Term], span: Span) -> Result<Option<Term>> {
        known!((left[0].is_known() && right[0].is_known()).then_some(()));
        if !left[0].is_unset() && !right[0].is_unset() && left[0] != right[0] {
            let (left, right) = (self.brief(&left[0]), self.brief(&right[0]));
            let error = Diagnostic::error(
                format!("`!con` cannot join a `{left}` dag and a `{right}` dag"),
                span,
            );
            return Err(error
                .help("give both the same operator, or one of them `?`")
                .into());
        }
        let either = |place: usize| {
            if left[place].is_unset() {
                &right[place]
            } else {
                &left[place]
            }
            .clone()
        };
        let dag = [&[either(0), either(1)], &left[2..], &right[2..]].concat();
        self.node(Kind::Dag, dag, Type::Dag, span).map(Some)
    }

    /// `!foreach` over a dag changes its operator and every argument, in inner dags too.
    pub fn map_dag(
        &mut self,
        dag: &[Term],
        apply: &mut dyn FnMut(&mut Self, &Term) -> Result<Term>,
        span: Span,
    ) -> Result<Term> {
        let mut mapped = dag.to_vec();
        for place in (0..dag.len()).step_by(2) {
            mapped[place] = match dag[place].items_of(Kind::Dag) {
                Some(inner) if place > 0 => {
                    self.nested(span, |this| this.map_dag(inner, apply, span))?
                }
                _ => apply(self, &dag[place])?,
            };
        }
        self.node(Kind::Dag, mapped, Type::Dag, span)
    }
}
