//! Passes over a whole file, once its functions are finished. Each reads the text that the one
//! before it wrote, and edits single statements.

pub(crate) mod alike;
mod erase;
mod fold;
mod order;
mod outline;
mod repeats;
mod routine;
mod unused;

pub(crate) use fold::fold_functions;
pub(crate) use order::order_functions;
pub(crate) use outline::{may_outline, outline};
pub(crate) use unused::{owners, remove_unused};

use tdopt_asm::machine::{Opcode, OperandKind, Target};
use tdopt_asm::print::Printer;
use tdopt_asm::{Edits, Operand, Source};
use tdopt_ir::{Function, FunctionId, Unit};

pub(crate) struct File<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub unit: &'a Unit,
    /// A linker is expected to shorten its far calls.
    pub is_relaxed: bool,
    /// For each function.
    pub may_change: Vec<bool>,
    /// For each function, whether [`owners`] found any in the input.
    pub had_owners: Vec<bool>,
    /// Only what a profile shows to be cold may become slower.
    pub is_for_speed: bool,
    /// For each function, whether its section may change its place among the others.
    pub may_move: Vec<bool>,
    /// For each function that a profile has.
    pub runs: Vec<Option<Runs>>,
    /// Builds the functions, with their transfers and weights.
    pub functions: &'a (dyn Fn() -> Vec<Function> + Sync),
    pub edits: Edits,
    pub changes: Vec<Change>,
}

/// How often a function's code ran, from each of these lines after its label on.
#[derive(Clone)]
pub(crate) struct Runs(pub Vec<(u32, f64)>);

impl Runs {
    pub fn throughout(runs: f64) -> Runs {
        Runs(vec![(0, runs)])
    }
}

/// Something that happened to a function.
pub(crate) struct Change {
    pub function: FunctionId,
    pub kind: &'static str,
    /// `None` if it is gone.
    pub growth: Option<Growth>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Growth {
    pub cycles: f64,
    pub instructions: i64,
    pub bytes: i64,
}

impl File<'_> {
    /// How often a statement of a function ran, if that was measured.
    fn runs_of(&self, function: FunctionId, statement: u32) -> Option<f64> {
        let Runs(runs) = self.runs[function.index()].as_ref()?;
        let label = self
            .source
            .definition(*self.unit.extents[function.index()].names.first()?)?;
        let line = self.source.statements[statement as usize]
            .line
            .saturating_sub(label.line);
        Some(runs[runs.partition_point(|each| each.0 <= line).checked_sub(1)?].1)
    }

    fn note(&mut self, function: FunctionId, kind: &'static str, growth: Option<Growth>) {
        self.changes.push(Change {
            function,
            kind,
            growth,
        });
    }

    /// A line with an instruction. `label` stands for any block that it names.
    fn line(&self, opcode: Opcode, operands: &[Operand], label: &str) -> Vec<u8> {
        let printer = Printer {
            target: self.target,
            symbols: &self.source.symbols,
            block_label: &|_| label.into(),
            position: 0,
        };
        let mut line = vec![b'\t'];
        printer.instruction(&mut line, opcode, operands);
        line.push(b'\n');
        line
    }

    /// Whether an instruction can name any place in its section, whatever the layout.
    fn reaches_everywhere(&self, opcode: Opcode) -> bool {
        let most_bytes =
            self.source.statements.len() as u64 * u64::from(2 * self.target.isa.instruction_size);
        let mut slots = self.target.isa[opcode].operands.iter();
        slots.all(|slot| match slot.kind {
            OperandKind::Address(kind) => {
                (self.target.isa[kind].reach).is_none_or(|reach| most_bytes < reach)
            }
            _ => true,
        })
    }
}
