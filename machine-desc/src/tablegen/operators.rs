//! The bang operators: their names, the operands that each takes, and the type that it gives.

use super::Result;
use super::evaluator::Evaluator;
use super::resolve::Env;
use super::syntax::{Rule, Syntax};
use super::term::Term;
use super::types::Type;
use crate::diagnostic::{Diagnostic, Span};

#[rustfmt::skip]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[expect(clippy::enum_variant_names, reason = "they have the names of the bang operators")]
pub(super) enum Op {
    Add, Sub, Mul, Div, And, Or, Xor, Shl, Sra, Srl, Not, LogTwo,
    Eq, Ne, Lt, Le, Gt, Ge, If, Cond,
    StrConcat, Interleave, Substr, Find, Match, ToLower, ToUpper, Subst, Repr,
    ListConcat, ListSplat, ListRemove, ListFlatten, Head, Tail, Size, Empty, Range,
    Foreach, Filter, Foldl,
    Dag, Con, GetDagOp, GetDagOpName, GetDagArg, GetDagName,
    SetDagOp, SetDagOpName, SetDagArg, SetDagName,
    Cast, IsA, Exists, Instances, Initialized,
    /// `list[index]`
    Element,
    /// `list[indices]`
    Slice,
    /// `first...last`
    Through,
}

/// Each operator's form, which is both what an error shows and what operands are checked
/// against. `...` repeats the last operand, and `?` marks an optional part.
const FORMS: [(Op, &str); 56] = [
    (Op::Add, "!add(int, int, ...)"),
    (Op::And, "!and(int, int, ...)"),
    (Op::Cast, "!cast<type>(value)"),
    (Op::Con, "!con(dag, dag, ...)"),
    (Op::Cond, "!cond(int: value, ...)"),
    (Op::Dag, "!dag(value, list, list)"),
    (Op::Div, "!div(int, int)"),
    (Op::Empty, "!empty(list|string|dag)"),
    (Op::Eq, "!eq(int|string|def, int|string|def)"),
    (Op::Exists, "!exists<type>(string)"),
    (Op::Filter, "!filter(name, list, int)"),
    (Op::Find, "!find(string, string, int?)"),
    (Op::Foldl, "!foldl(value, list, name, name, value)"),
    (Op::Foreach, "!foreach(name, list|dag, value)"),
    (Op::Ge, "!ge(int|string, int|string)"),
    (Op::GetDagArg, "!getdagarg<type>(dag, int|string)"),
    (Op::GetDagName, "!getdagname(dag, int)"),
    (Op::GetDagOp, "!getdagop<type>?(dag)"),
    (Op::GetDagOpName, "!getdagopname(dag)"),
    (Op::Gt, "!gt(int|string, int|string)"),
    (Op::Head, "!head(list)"),
    (Op::If, "!if(int, value, value)"),
    (Op::Initialized, "!initialized(value)"),
    (Op::Instances, "!instances<type>(string?)"),
    (Op::Interleave, "!interleave(list, string)"),
    (Op::IsA, "!isa<type>(value)"),
    (Op::Le, "!le(int|string, int|string)"),
    (Op::ListConcat, "!listconcat(list, list, ...)"),
    (Op::ListFlatten, "!listflatten(list)"),
    (Op::ListRemove, "!listremove(list, list)"),
    (Op::ListSplat, "!listsplat(value, int)"),
    (Op::LogTwo, "!logtwo(int)"),
    (Op::Lt, "!lt(int|string, int|string)"),
    (Op::Match, "!match(string, string)"),
    (Op::Mul, "!mul(int, int, ...)"),
    (Op::Ne, "!ne(int|string|def, int|string|def)"),
    (Op::Not, "!not(int)"),
    (Op::Or, "!or(int, int, ...)"),
    (Op::Range, "!range(int|list, int?, int?)"),
    (Op::Repr, "!repr(value)"),
    (Op::SetDagArg, "!setdagarg(dag, int|string, value)"),
    (Op::SetDagName, "!setdagname(dag, int|string, string)"),
    (Op::SetDagOp, "!setdagop(dag, def)"),
    (Op::SetDagOpName, "!setdagopname(dag, string)"),
    (Op::Shl, "!shl(int, int)"),
    (Op::Size, "!size(list|string|dag)"),
    (Op::Sra, "!sra(int, int)"),
    (Op::Srl, "!srl(int, int)"),
    (Op::StrConcat, "!strconcat(string, string, ...)"),
    (Op::Sub, "!sub(int, int)"),
    (Op::Subst, "!subst(value, value, value)"),
    (Op::Substr, "!substr(string, int, int?)"),
    (Op::Tail, "!tail(list)"),
    (Op::ToLower, "!tolower(string)"),
    (Op::ToUpper, "!toupper(string)"),
    (Op::Xor, "!xor(int, int, ...)"),
];

fn name_in(form: &str) -> &str {
    &form[..form.find(['<', '(']).unwrap_or(form.len())]
}

impl Op {
    /// With the `!`.
    pub fn name(self) -> &'static str {
        FORMS
            .iter()
            .find(|(op, _)| *op == self)
            .map_or("!range", |(_, form)| name_in(form))
    }
}

fn accepts(kind: &str, ty: &Type) -> bool {
    let name = match ty {
        Type::Any => return true,
        Type::Bit | Type::Bits(_) | Type::Int => "int",
        Type::String => "string",
        Type::Dag => "dag",
        Type::List(_) => "list",
        Type::Record(_) => "def",
    };
    kind == "value" || kind.contains(name)
}

/// An operator as it is written.
struct Call<'a> {
    op: Op,
    form: &'static str,
    span: Span,
    /// Each with the word that the form has for it.
    operands: Vec<(Syntax<'a>, &'static str)>,
}

impl Call<'_> {
    fn error(&self, problem: &str, span: Span) -> Diagnostic {
        Diagnostic::error(format!("`{}` {problem}", self.op.name()), span)
            .help(format!("write `{}`", self.form))
    }
}

fn read_call<'a>(operation: &Syntax<'a>) -> Result<(Call<'a>, Option<Syntax<'a>>)> {
    let mut parts = operation.parts();
    let written = parts.required();
    let name = match written.text() {
        "!getop" => "!getdagop",
        "!setop" => "!setdagop",
        name => name,
    };
    let Some(&(op, form)) = FORMS
        .iter()
        .find(|(_, form)| form.starts_with(name) && name_in(form) == name)
    else {
        let error = Diagnostic::error(format!("unknown operator `{name}`"), written.span());
        return Err(error
            .suggest(name, FORMS.map(|(_, form)| name_in(form)))
            .into());
    };
    let mut call = Call {
        op,
        form,
        span: operation.span(),
        operands: Vec::new(),
    };
    let ty = parts.optional(Rule::type_name);
    if ty.is_some() != form.contains('<') && !form.contains(">?") {
        let problem = if ty.is_some() {
            "takes no type"
        } else {
            "needs a type"
        };
        return Err(call.error(problem, written.span()).into());
    }
    let kinds = &form[form.find('(').unwrap_or(0) + 1..form.len() - 1];
    let repeats = kinds.ends_with("...");
    let kinds: Vec<_> = kinds
        .split([',', ':'])
        .map(str::trim)
        .filter(|&kind| kind != "...")
        .collect();
    for (position, operand) in parts.enumerate() {
        if operand.rule == Rule::trailing_comma {
            if op == Op::Cond {
                break;
            }
            return Err(call.error("has a stray comma", operand.span()).into());
        }
        let is_result = operand.rule == Rule::case_result;
        if is_result != (op == Op::Cond && position % 2 == 1) {
            let problem = if is_result {
                "takes no `:`"
            } else {
                "needs a `:` after each condition"
            };
            return Err(call.error(problem, operand.span()).into());
        }
        if position >= kinds.len() && !repeats {
            return Err(call.error("has too many operands", operand.span()).into());
        }
        let value = if is_result {
            operand.parts().required()
        } else {
            operand
        };
        call.operands.push((value, kinds[position % kinds.len()]));
    }
    let count = call.operands.len();
    if kinds
        .get(count)
        .is_some_and(|missing| !missing.ends_with('?'))
        || op == Op::Cond && count % 2 == 1
    {
        return Err(call.error("has too few operands", call.span).into());
    }
    Ok((call, ty))
}

impl Evaluator {
    pub fn bang(&mut self, operation: &Syntax) -> Result<Term> {
        let (call, stated) = read_call(operation)?;
        let stated = stated.map(|written| self.type_name(&written)).transpose()?;
        let Call { op, span, .. } = call;
        if matches!(op, Op::Foreach | Op::Filter | Op::Foldl) {
            return self.iteration(&call);
        }
        let mut items = (0..call.operands.len())
            .map(|index| self.operand(&call, index))
            .collect::<Result<Vec<_>>>()?;
        let ty = self.result_type(&call, &items, stated.clone())?;
        if matches!(op, Op::If | Op::Cond | Op::ListConcat) {
            self.type_empty_lists(&mut items, &ty, span);
        }
        if let (Op::IsA | Op::Exists | Op::Instances, Some(stated)) = (op, stated) {
            items.insert(0, Term::placeholder(stated, span));
        }
        if op != Op::Cond && call.form.ends_with("...)") {
            return self.chain(op, items, &ty, span);
        }
        let term = self.operation(op, items, &ty, span)?;
        // Outside any record, no later moment is to come.
        match op == Op::Instances && self.record.is_none() {
            true => self.resolve(&term, &Env::last(None)),
            false => Ok(term),
        }
    }

    fn operand(&mut self, call: &Call, index: usize) -> Result<Term> {
        let (value, kind) = &call.operands[index];
        let term = self.value(value)?;
        let ty = self.type_of(&term);
        if !accepts(kind, &ty) {
            let problem = format!(
                "needs `{}` here",
                kind.trim_end_matches('?').replace('|', "` or `")
            );

            return Err(call
                .error(&problem, value.span())
                .label(self.describe(&term))
                .into());
        }
        Ok(term)
    }

    fn result_type(&self, call: &Call, items: &[Term], stated: Option<Type>) -> Result<Type> {
        use Op::*;
        let common = |first: usize, step: usize| {
            let mut operands = items.iter().zip(&call.operands).skip(first).step_by(step);
            operands.try_fold(Type::Any, |ty, (item, (value, _))| {
                self.unify(&ty, item, value.span())
            })
        };
        let first = items.first().map_or(Type::Any, |item| self.type_of(item));
        Ok(match call.op {
            Add | Sub | Mul | Div | And | Or | Xor | Shl | Sra | Srl | Not | LogTwo | Find
            | Size | Empty | IsA | Exists | Initialized => Type::Int,
            Eq | Ne | Lt | Le | Gt | Ge
                if first.is_number() && self.type_of(&items[1]).is_number() =>
            {
                Type::Bit
            }
            Eq | Ne | Lt | Le | Gt | Ge => common(0, 1).map(|_| Type::Bit)?,
            Match => Type::Bit,
            Interleave if !accepts("int|string", &first.element()) => {
                return Err(call
                    .error("joins only strings or numbers", call.operands[0].0.span())
                    .into());
            }
            StrConcat | Interleave | Substr | ToLower | ToUpper | Repr | GetDagOpName
            | GetDagName => Type::String,
            Dag | Con | SetDagOp | SetDagOpName | SetDagArg | SetDagName => Type::Dag,
            If => common(1, 1)?,
            Cond => common(1, 2)?,
            ListConcat | ListRemove => common(0, 1)?,
            Subst => self.type_of(&items[2]),
            ListSplat => first.list(),
            ListFlatten if matches!(first.element(), Type::List(_)) => first.element(),
            Head => first.element(),
            Range => Type::Int.list(),
            Instances => stated.unwrap_or(Type::Any).list(),
            Cast | GetDagArg | GetDagOp => stated.unwrap_or_else(Type::any_record),
            ListFlatten | Tail | Foreach | Filter | Foldl | Element | Slice | Through => first,
        })
    }

    /// The operators that bind variables in their last operand.
    fn iteration(&mut self, call: &Call) -> Result<Term> {
        let start = (call.op == Op::Foldl)
            .then(|| self.operand(call, 0))
            .transpose()?;
        let source = self.operand(call, 1)?;
        let source_type = self.type_of(&source);
        let element = if source_type == Type::Dag {
            Type::Dag
        } else {
            source_type.element()
        };
        let variables = match &start {
            Some(start) => vec![(2, self.type_of(start)), (3, element)],
            None => vec![(0, element)],
        };
        let mut items = vec![source];
        let body = self.scoped(|this| {
            for (index, ty) in variables {
                let name = &call.operands[index].0;
                if super::preprocess::word(name.text()) != name.text() {
                    return Err(call
                        .error("needs a name for its variable here", name.span())
                        .into());
                }
                this.refuse_field_name(name)?;
                items.push(this.declare_variable(name.new_name()?, ty, name.span())?.1);
            }
            this.operand(call, call.operands.len() - 1)
        })?;
        let ty = match &start {
            Some(start) => {
                let ty = self.unify(&self.type_of(start), &body, call.operands[4].0.span())?;
                if ty.is_number() {
                    self.type_of(start)
                } else {
                    ty
                }
            }
            None if call.op == Op::Filter || source_type == Type::Dag => source_type,
            None => self.type_of(&body).list(),
        };
        items.push(body);
        items.extend(start);
        self.operation(call.op, items, &ty, call.span)
    }
}
