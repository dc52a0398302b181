//! What the old debug information says about each function: its scopes, variables and call sites.

use crate::Version;
use crate::lines::is_code;
use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::Source;
use tdopt_asm::debug::codes::{at, tag};
use tdopt_asm::debug::{Address, Entry, EntryId, Expression, Operation, Span, Tree, Value};
use tdopt_ir::FunctionId;

/// A place in the old code: the start of a statement, or its last byte, where a call is during its callee.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    section: u32,
    statement: u32,
    is_inside: bool,
}

impl Position {
    pub fn new(source: &Source, statement: u32, is_inside: bool) -> Position {
        Position {
            section: source.statements[statement as usize].section,
            statement,
            is_inside,
        }
    }

    fn of(source: &Source, address: &Address) -> Option<Position> {
        let label = source.symbols[source.symbols.find(address.label.as_bytes())?].defined_at?;
        let position = Position::new(source, label, false);
        match address.addend {
            0 => Some(position),
            -1 => Some(Position::new(source, position.previous(source)?, true)),
            _ => None,
        }
    }

    fn previous(self, source: &Source) -> Option<u32> {
        (0..self.statement).rfind(|&index| is_code(source, index, self.section))
    }

    fn next(self, source: &Source) -> Option<u32> {
        (self.statement..source.statements.len() as u32)
            .find(|&index| is_code(source, index, self.section))
    }
}

fn range(source: &Source, [start, end]: &Span) -> Option<Range<Position>> {
    let range = Position::of(source, start)?..Position::of(source, end)?;
    (range.start.section == range.end.section).then_some(range)
}

pub struct Variable {
    pub entry: EntryId,
    pub size: Option<u64>,
    /// `None` if where it is does not depend on the code. In order; no range stands for its whole scope.
    pub locations: Option<Vec<(Option<Range<Position>>, Expression)>>,
}

impl Variable {
    pub fn has_one_location(&self) -> bool {
        matches!(self.locations.as_deref(), Some([(None, _)]))
    }

    pub fn at(&self, position: Position) -> Option<&Expression> {
        let list = self.locations.as_ref()?;
        let started = list
            .partition_point(|each| each.0.as_ref().is_none_or(|range| range.start <= position));
        let (range, expression) = list[..started].last()?;
        range
            .as_ref()
            .is_none_or(|range| position < range.end)
            .then_some(expression)
    }
}

pub struct Scope {
    pub entry: EntryId,
    /// It has a frame of its own in a backtrace.
    pub is_function: bool,
    /// `None` if it has no code of its own.
    pub ranges: Option<Vec<Range<Position>>>,
    pub variables: Vec<Variable>,
    pub inner: Vec<Scope>,
}

impl Scope {
    /// Visits it and the scopes in it that cover a position, the outermost first.
    pub fn visit<'s>(&'s self, position: Position, visit: &mut impl FnMut(&'s Scope)) {
        let covers =
            |ranges: &Vec<Range<Position>>| ranges.iter().any(|range| range.contains(&position));
        if self.ranges.as_ref().is_none_or(covers) {
            visit(self);
            self.inner
                .iter()
                .for_each(|inner| inner.visit(position, visit));
        }
    }
}

pub struct CallSite {
    pub entry: Entry,
    pub parameters: Vec<Entry>,
    /// It lies in an inlined function.
    pub is_inlined: bool,
}

pub struct Subprogram {
    pub scope: Scope,
    /// Its code may lie in several, of which the first is its entry.
    pub parts: Vec<FunctionId>,
    pub frame_base: Option<Expression>,
    /// The numbers of the registers in which its parameters start out, or whose entry values it uses.
    pub parameter_registers: Vec<u16>,
    /// By the statement of the call.
    pub calls: FxHashMap<u32, CallSite>,
    /// Each label, and the statement that it names.
    pub labels: Vec<(EntryId, Option<u32>)>,
}

pub struct Subprograms {
    pub all: Vec<Subprogram>,
    by_function: FxHashMap<FunctionId, usize>,
}

pub fn is_call_site(entry: &Entry) -> bool {
    matches!(entry.tag, tag::CALL_SITE | tag::GNU_CALL_SITE)
}

fn parameter_registers(tree: &Tree, scope: &Scope) -> Vec<u16> {
    let parameters = scope
        .variables
        .iter()
        .filter(|each| tree[each.entry].tag == tag::FORMAL_PARAMETER);
    let first_places = parameters.filter_map(|each| each.locations.as_ref()?.first());
    let operations =
        first_places
            .flat_map(|place| &place.1)
            .flat_map(|operation| match operation {
                Operation::EntryValue(inner) => &inner[..],
                _ => std::slice::from_ref(operation),
            });
    let number = |operation: &Operation| match *operation {
        Operation::Register(number) | Operation::Based(number, _) => Some(number),
        _ => None,
    };
    operations.filter_map(number).collect()
}

impl Subprograms {
    pub fn new(version: &Version, tree: &Tree) -> Subprograms {
        let source = version.source;
        let (mut all, mut by_function) = (Vec::new(), FxHashMap::default());
        for id in tree.below(Tree::ROOT) {
            let spans = (tree[id].tag == tag::SUBPROGRAM)
                .then(|| tree[id].spans())
                .flatten();
            let starts = spans
                .iter()
                .flatten()
                .filter_map(|span| Position::of(source, &span[0])?.next(source));
            let mut parts =
                Vec::from_iter(starts.filter_map(|start| version.unit.function_at(start)));
            parts.dedup();
            if parts.is_empty() {
                continue;
            }
            by_function.extend(parts.iter().map(|&part| (part, all.len())));
            let mut reader = Reader {
                source,
                tree,
                calls: FxHashMap::default(),
                labels: Vec::new(),
            };
            let scope = reader.scope(id);
            // clang lists every call site under the function itself.
            for (&call, site) in &mut reader.calls {
                scope.visit(Position::new(source, call, false), &mut |each| {
                    site.is_inlined |= each.is_function && each.entry != id
                });
            }
            all.push(Subprogram {
                parameter_registers: parameter_registers(tree, &scope),
                scope,
                frame_base: match tree[id].get(at::FRAME_BASE) {
                    Some(Value::Expression(base)) => Some(base.clone()),
                    _ => None,
                },
                parts,
                calls: reader.calls,
                labels: reader.labels,
            });
        }
        Subprograms { all, by_function }
    }

    pub fn of(&self, function: FunctionId) -> Option<&Subprogram> {
        Some(&self.all[*self.by_function.get(&function)?])
    }
}

struct Reader<'a> {
    source: &'a Source<'a>,
    tree: &'a Tree,
    calls: FxHashMap<u32, CallSite>,
    labels: Vec<(EntryId, Option<u32>)>,
}

impl Reader<'_> {
    fn scope(&mut self, id: EntryId) -> Scope {
        let (source, tree) = (self.source, self.tree);
        let ranges = |spans: Vec<Span>| {
            spans
                .iter()
                .filter_map(|span| range(source, span))
                .collect()
        };
        let mut scope = Scope {
            entry: id,
            is_function: tree[id].tag != tag::LEXICAL_BLOCK,
            ranges: tree[id].spans().map(ranges),
            variables: Vec::new(),
            inner: Vec::new(),
        };
        for &child in &tree[id].children {
            let entry = &tree[child];
            let position = |name| Position::of(source, entry.get(name)?.address()?);
            match entry.tag {
                tag::LEXICAL_BLOCK | tag::INLINED_SUBROUTINE => scope.inner.push(self.scope(child)),
                tag::VARIABLE | tag::FORMAL_PARAMETER => scope.variables.push(self.variable(child)),
                tag::LABEL => {
                    (self.labels).push((child, position(at::LOW_PC).and_then(|at| at.next(source))))
                }
                _ if is_call_site(entry) => {
                    let after = position(at::CALL_RETURN_PC).or_else(|| position(at::LOW_PC));
                    let call = after.and_then(|after| after.previous(source));
                    let call = call.or_else(|| position(at::CALL_PC)?.next(source));
                    let site = CallSite {
                        entry: entry.clone(),
                        is_inlined: false,
                        parameters: entry
                            .children
                            .iter()
                            .map(|&each| tree[each].clone())
                            .collect(),
                    };
                    self.calls.extend(call.map(|call| (call, site)));
                }
                _ => {}
            }
        }
        scope
    }

    fn variable(&self, entry: EntryId) -> Variable {
        let locations = match self.tree[entry].get(at::LOCATION) {
            Some(Value::Expression(only)) if only.iter().any(Operation::depends_on_code) => {
                Some(vec![(None, only.clone())])
            }
            Some(Value::Locations(list)) => {
                let placed = |(span, expression): &(Span, Expression)| {
                    Some((Some(range(self.source, span)?), expression.clone()))
                };
                let mut list = Vec::from_iter(list.iter().filter_map(placed));
                list.sort_by_key(|each| each.0.as_ref().map(|range| (range.start, range.end)));
                Some(list)
            }
            _ => None,
        };
        Variable {
            entry,
            size: self.tree.size_of(entry),
            locations,
        }
    }
}
