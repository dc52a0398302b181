//! What the checker knows about two files before it runs them: their code, their data, and the
//! terms on which their functions call each other.

mod audit;
pub mod canary;
pub mod code;
pub mod data;
pub mod execute;
pub mod findings;
mod flags;
mod flow;
pub mod frame;
pub mod functions;
mod interface;
mod liveness;
mod owners;
pub mod signing;
mod slots;
mod unsaved;

pub use code::{Action, Callee, Code, Name, Position};
pub use interface::{Contracts, Interface};

use super::Options;
use data::Data;
use execute::Cells;
use functions::{Function, Functions};
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::Target;
use tdopt_asm::{Operand, Source, Symbol};

/// Indexes everything that each file has one of.
pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

pub struct Files<'a> {
    pub target: &'a Target,
    pub options: &'a Options,
    pub cells: Cells,
    pub code: [Code<'a>; 2],
    pub functions: [Functions; 2],
    /// Each name's symbol in each file.
    pub symbols: [Vec<Option<Symbol>>; 2],
    pub data: Data,
    /// The places in the two files that have a label of the same name.
    pub common_labels: FxHashSet<[Position; 2]>,
}

impl<'a> Files<'a> {
    pub fn new(
        target: &'a Target,
        sources: [&'a Source<'a>; 2],
        options: &'a Options,
    ) -> Files<'a> {
        let [old_names, new_names] = names(sources);
        let count = old_names
            .iter()
            .chain(&new_names)
            .map(|name| name.0 as usize + 1)
            .max();
        let symbols = [&old_names, &new_names].map(|names| {
            let mut symbols = vec![None; count.unwrap_or(0)];
            for (symbol, name) in (0..).map(Symbol).zip(names) {
                symbols[name.0 as usize] = Some(symbol);
            }
            symbols
        });
        let read = |source, names| {
            let mut code = Code::new(target, source, names, options.assumptions);
            let functions = Functions::new(&mut code);
            signing::hide(&mut code, &functions);
            (code, functions)
        };
        let (before, after) = rayon::join(
            || read(sources[BEFORE], old_names),
            || read(sources[AFTER], new_names),
        );
        let code = [before.0, after.0];
        let both = symbols[BEFORE].iter().zip(&symbols[AFTER]);
        Files {
            common_labels: both
                .filter_map(|(&old, &new)| {
                    Some([code[BEFORE].position(old?)?, code[AFTER].position(new?)?])
                })
                .collect(),
            target,
            options,
            cells: Cells::new(target.isa),
            data: Data::new(&code, &symbols),
            code,
            functions: [before.1, after.1],
            symbols,
        }
    }

    pub fn position(&self, side: usize, name: Name) -> Option<Position> {
        self.code[side].position(self.symbols[side][name.0 as usize]?)
    }

    /// Whether only the second file has this routine, which is then a part of its callers.
    pub fn is_new(&self, callee: Callee) -> bool {
        callee
            .certain()
            .is_some_and(|name| self.symbols[BEFORE][name.0 as usize].is_none())
    }

    /// Where a function of the first file starts in the second.
    pub fn counterpart(&self, function: &Function) -> Option<Position> {
        let [before, after] = &self.code;
        if let Some(&label) = function.labels.first() {
            return self.position(AFTER, before.name(label));
        }
        let section = |code: &Code<'a>, start: &(u32, Position)| {
            let section = &code.source.sections[start.0 as usize];
            (section.name, section.subsection, section.distinction)
        };
        let own = before
            .section_starts
            .iter()
            .find(|start| start.1 == function.entry)?;
        let same = after
            .section_starts
            .iter()
            .find(|start| section(after, start) == section(before, own))?;
        Some(same.1)
    }

    pub fn has_free_accesses(&self) -> bool {
        self.code[BEFORE].has_plain_steps
    }

    /// Whether two barriers are the same text, or the same instruction.
    pub fn is_same_barrier(&self, [old, new]: [Position; 2]) -> bool {
        let [before, after] = &self.code;
        let words = |text: &'a [u8]| {
            text.split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty())
        };
        let (first, second) = (before.step(old), after.step(new));
        first.action == second.action
            && first.opcode == second.opcode
            && if first.opcode == tdopt_asm::machine::BARRIER {
                first.action == Action::EndOfSection
                    || words(before.text(old)).eq(words(after.text(new)))
            } else {
                first
                    .operands
                    .iter()
                    .zip(second.operands)
                    .all(|(&a, &b)| self.is_same_operand(a, b))
            }
    }

    pub fn is_same_operand(&self, old: Operand, new: Operand) -> bool {
        let [before, after] = &self.code;
        match (old, new) {
            (Operand::Symbol(a), Operand::Symbol(b)) => {
                // Such a label has no name, and follows from the instructions before it.
                let are_implied = before.source.symbols[a.symbol].is_implied()
                    && after.source.symbols[b.symbol].is_implied();
                (are_implied || before.name(a.symbol) == after.name(b.symbol))
                    && (a.addend, a.relocation) == (b.addend, b.relocation)
            }
            (Operand::Text(a), Operand::Text(b)) => before.name(a) == after.name(b),
            _ => old == new,
        }
    }

    /// Whether two functions have the same instructions, and their labels stand in the same places.
    pub fn is_same_code(&self, old: &Function, new: &Function) -> bool {
        let [before, after] = &self.code;
        let place = |function: &Function, at: Option<Position>| {
            at.map(|at| function.block_at.get(&at).copied())
        };
        let is_same_place = |a, b| place(old, a) == place(new, b);
        let is_same_step = |a: Position, b: Position| {
            let (first, second) = (before.step(a), after.step(b));
            let keeps_labels = |(x, y): (&Operand, &Operand)| match (x.symbol(), y.symbol()) {
                (Some(x), Some(y)) if !before.is_entry(x.symbol) => {
                    let distance = |to: Option<Position>, from| to.map(|to| to.wrapping_sub(from));
                    let (x, y) = (before.position(x.symbol), after.position(y.symbol));
                    place(old, x).flatten().is_some() && is_same_place(x, y)
                        || distance(x, a) == distance(y, b)
                }
                _ => true,
            };
            let operands = || first.operands.iter().zip(second.operands);
            let is_same_action = match (first.action, second.action) {
                (Action::Branch(x), Action::Branch(y)) | (Action::Jump(x), Action::Jump(y)) => {
                    is_same_place(Some(x), Some(y))
                }
                (Action::Call(x), Action::Call(y)) | (Action::TailCall(x), Action::TailCall(y)) => {
                    x.name == y.name
                        && is_same_place(
                            before.landing_pads.get(&a).copied(),
                            after.landing_pads.get(&b).copied(),
                        )
                }
                (Action::Barrier { .. } | Action::Unclear, _) => self.is_same_barrier([a, b]),
                (x, y) => x == y,
            };
            first.opcode == second.opcode
                && is_same_action
                && operands()
                    .all(|pair| self.is_same_operand(*pair.0, *pair.1) && keeps_labels(pair))
        };
        let is_same_block = |(a, b): (&functions::Block, &functions::Block)| {
            a.last - a.first == b.last - b.first
                && (a.first..=a.last)
                    .zip(b.first..)
                    .all(|(a, b)| is_same_step(a, b))
                && is_same_place(Some(a.last + 1), Some(b.last + 1))
        };
        let keeps_landing = |label: &Position| {
            let mut places = self.data.landings.get(label).into_iter().flatten();
            places.all(|&to| is_same_place(Some(*label), Some(to)))
        };
        // A jump to a computed address may land on steps that no block holds.
        let keeps_the_rest = || {
            let end = old
                .taken_labels
                .iter()
                .copied()
                .filter(|&label| label >= old.entry)
                .max();
            let mut steps =
                (old.entry..end.unwrap_or(0)).zip(new.entry..after.steps.len() as Position);
            steps.all(|(a, b)| {
                matches!(before.step(a).action, Action::Unreachable) || is_same_step(a, b)
            })
        };
        old.blocks.len() == new.blocks.len()
            && old.blocks.iter().zip(&new.blocks).all(is_same_block)
            && old.taken_labels.iter().all(keeps_landing)
            && keeps_the_rest()
    }
}

/// The name of each symbol of each file. Numeric labels with the same digits pair up in order.
fn names([before, after]: [&Source; 2]) -> [Vec<Name>; 2] {
    let mut numeric = FxHashMap::<&[u8], std::collections::VecDeque<Symbol>>::default();
    for (symbol, info) in before
        .symbols
        .iter()
        .filter(|(_, info)| info.is_numeric && !info.is_implied())
    {
        numeric.entry(info.name).or_default().push_back(symbol);
    }
    let mut unused = before.symbols.count() as u32..;
    let later = after.symbols.iter().map(|(_, info)| {
        let same = match info.is_numeric {
            true => numeric
                .get_mut(info.name)
                .and_then(|queue| queue.pop_front()),
            false => before.symbols.find(info.name),
        };
        Name(
            same.map(|symbol| symbol.0)
                .or_else(|| unused.next())
                .expect("an unbounded range"),
        )
    });
    let later = later.collect();
    [
        before
            .symbols
            .iter()
            .map(|(symbol, _)| Name(symbol.0))
            .collect(),
        later,
    ]
}
