//! Turns what is seen at each instruction into rows of the line table and spans of addresses.

use super::viewer::{Seen, Sight};
use super::{Call, Instance, Key, Shown};
use crate::File;
use crate::relate::{Original, StepId};
use crate::scopes::Position;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use tdopt_asm::Kind;
use tdopt_asm::debug::{Address, Expression, Row};
use tdopt_asm::machine::Flow;
use tdopt_ir::FunctionId;

/// The address of a statement or of its end, and a number of bytes to add.
#[derive(Clone, Copy)]
struct Bound {
    statement: u32,
    is_after: bool,
    addend: i64,
}

impl Bound {
    fn after(statement: u32, addend: i64) -> Bound {
        Bound {
            statement,
            is_after: true,
            addend,
        }
    }
}

pub struct Recorder<'a> {
    file: &'a File<'a>,
    old: &'a Original<'a>,
    /// Each sight holds from one of these up to the next.
    bounds: Vec<Bound>,
    scopes: FxHashMap<Key, Vec<(Range<usize>, ())>>,
    variables: FxHashMap<Key, Vec<(Range<usize>, Expression)>>,
    rows: Vec<(u32, String)>,
    labels: FxHashSet<(u32, bool)>,
    last_row: Option<Row>,
    last_step: StepId,
    shown: Shown,
}

fn extend<T: PartialEq>(list: &mut Vec<(Range<usize>, T)>, bound: usize, item: T) {
    match list.last_mut() {
        Some(last) if last.0.end == bound && last.1 == item => last.0.end += 1,
        _ => list.push((bound..bound + 1, item)),
    }
}

impl<'a> Recorder<'a> {
    pub fn new(file: &'a File<'a>, old: &'a Original<'a>) -> Recorder<'a> {
        Recorder {
            file,
            old,
            bounds: Vec::new(),
            scopes: FxHashMap::default(),
            variables: FxHashMap::default(),
            rows: Vec::new(),
            labels: FxHashSet::default(),
            last_row: None,
            last_step: 0,
            shown: Shown::default(),
        }
    }

    fn function_of(&self, step: StepId) -> FunctionId {
        self.old.contexts[self.old.steps[step].context as usize].function
    }

    /// The scopes of a step's own function that it lies in, the outermost first.
    fn scopes_of(&self, step: StepId) -> Vec<Key> {
        let (own, mut scopes) = (&self.old.steps[step], Vec::new());
        if let Some((subprogram, origin)) = self
            .file
            .subprograms
            .of(self.function_of(step))
            .zip(own.origin())
        {
            let position = Position::new(self.file.before.source, origin, false);
            subprogram.scope.visit(position, &mut |scope| {
                scopes.push((own.context, scope.entry))
            });
        }
        scopes
    }

    fn address(&mut self, bound: Bound) -> Address {
        self.labels.insert((bound.statement, bound.is_after));
        Address {
            label: self.label((bound.statement, bound.is_after)).into(),
            addend: bound.addend,
        }
    }

    fn label(&self, (statement, is_after): (u32, bool)) -> String {
        format!(
            "{}{statement}{}",
            self.file.prefix,
            if is_after { ".end" } else { "" }
        )
    }

    fn see(&mut self, bound: Bound, sight: Sight) {
        let index = self.bounds.len();
        self.bounds.push(bound);
        for step in self.old.callers(sight.step) {
            for key in self.scopes_of(step) {
                extend(self.scopes.entry(key).or_default(), index, ());
            }
        }
        for (key, expression) in sight.variables {
            extend(self.variables.entry(key).or_default(), index, expression);
        }
    }

    fn add_rows(&mut self, statement: u32, sight: &Sight) {
        let (file, source) = (self.file, self.file.after.source);
        let Some(shown) = self.old.steps[sight.step].origin() else {
            return;
        };
        let mut rows = Vec::from(if sight.is_stop {
            file.lines.at(shown)
        } else {
            &[]
        });
        if !rows.iter().any(|row| row.is_stop) {
            rows = Vec::from_iter(file.lines.in_force(shown).map(Row::passed));
        }
        // Where the prologue of an inlined callee ends is no place to stop for its caller.
        let is_inlined = self.old.steps[sight.step].context != 0;
        rows.iter_mut()
            .for_each(|row| row.ends_prologue &= !is_inlined);
        // Tools that look up the address of a fault take the last row that has it.
        let accesses = source
            .instruction(file.target, statement)
            .is_some_and(|each| file.target.info(each.0).accesses_memory());
        let own = file
            .origin(statement)
            .filter(|_| accesses && rows.iter().any(|row| row.is_stop));
        let own = own.and_then(|own| file.lines.in_force(own));
        rows.extend(
            own.filter(|own| rows.last().is_some_and(|last| !last.is_on_line_of(own)))
                .map(Row::passed),
        );
        let previous = self.bounds.last().map_or(0, |bound| bound.statement);
        let starts_block = (previous..statement).any(|index| {
            matches!(source.statements[index as usize].kind, Kind::Label(label) if file.after.unit.starts_block(source, label))
        });
        let is_same = |last: Row, row: &Row| last.is_on_line_of(row) && last.column == row.column;
        if let [row] = &rows[..]
            && !row.is_stop
            && !starts_block
            && self.last_row.is_some_and(|last| is_same(last, row))
        {
            return;
        }
        self.last_row = rows.last().copied().or(self.last_row);
        self.rows
            .extend(rows.iter().map(|row| (statement, row.directive())));
    }

    /// Statements come in their order.
    pub fn add(&mut self, statement: u32, seen: Seen) {
        let (file, is_first) = (self.file, self.bounds.is_empty());
        let sight = seen.sight.filter(|sight| {
            self.old.steps[sight.step].origin().is_some() && (sight.is_stop || !is_first)
        });
        let sight = sight.unwrap_or(Sight::blind(self.last_step, is_first));
        let start = Bound {
            statement,
            is_after: false,
            addend: 0,
        };
        self.add_rows(statement, &sight);
        self.last_step = sight.step;
        let step = &self.old.steps[sight.step];
        if let Some((subprogram, origin)) =
            file.subprograms.of(self.function_of(0)).zip(step.origin())
            && subprogram
                .labels
                .iter()
                .any(|label| label.1 == Some(origin))
        {
            let address = self.address(start);
            self.shown.labels.entry(origin).or_insert(address);
        }
        self.see(start, sight);
        let info = file
            .after
            .source
            .instruction(file.target, statement)
            .map(|each| file.target.info(each.0));
        let is_call = info.is_some_and(|info| info.flow == Flow::Call);
        if is_call {
            self.see(
                Bound::after(statement, -1),
                seen.during.unwrap_or(Sight::blind(self.last_step, false)),
            );
        }
        // A debugger must know of every tail call, or it may take one call's arguments for another's.
        if is_call && seen.site.is_some() || seen.is_tail_call {
            let (attributes, parameters) = seen.site.unwrap_or_default();
            let back = self.address(Bound::after(statement, 0));
            self.shown.calls.push(Call {
                back,
                is_tail: !is_call,
                attributes,
                parameters,
            });
        }
    }

    pub fn finish(mut self) -> Shown {
        let end = self
            .bounds
            .last()
            .map(|last| Bound::after(last.statement, 0));
        self.bounds.extend(end);
        let span = |this: &mut Self, range: Range<usize>| {
            [range.start, range.end].map(|index| this.address(this.bounds[index]))
        };
        for (key, list) in std::mem::take(&mut self.scopes) {
            let spans = list
                .into_iter()
                .map(|each| span(&mut self, each.0))
                .collect();
            self.shown.scopes.insert(key, spans);
        }
        for (key, list) in std::mem::take(&mut self.variables) {
            let located = list
                .into_iter()
                .map(|each| (span(&mut self, each.0), each.1))
                .collect();
            self.shown.variables.insert(key, located);
        }
        for (context, each) in (0..).zip(&self.old.contexts) {
            let instance = each.call.and_then(|call| {
                Some(Instance {
                    context,
                    function: each.function,
                    within: self.scopes_of(call).pop()?,
                    call: self.file.lines.in_force(self.old.steps[call].origin()?),
                })
            });
            self.shown.instances.extend(instance);
        }
        let mut labels = Vec::from_iter(self.labels.iter().copied());
        labels.sort_unstable();
        let labels = labels
            .into_iter()
            .map(|label| (label.0 + u32::from(label.1), self.label(label) + ":\n"));
        self.shown.insertions = labels.collect();
        self.shown.insertions.append(&mut self.rows);
        self.shown
    }
}
