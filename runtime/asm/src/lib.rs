//! Assembly as text, and the machine that it is for: a lossless reader, a printer, the compiler's facts,
//! the view of the generated tables, and the pipeline model.
//!
//! The statements of a [`Source`] tile its bytes, so writing each one back gives the input.
//!
//! It must not know of blocks, analyses or passes. It is all that the optimizer and the checker share.

pub mod architecture;
mod code_data;
mod comments;
pub mod constant;
pub mod data;
pub mod debug;
mod directive;
mod edits;
pub mod encoding;
pub mod expand;
pub mod facts;
mod far_jumps;
mod hardware_loops;
mod inline_assembly;
mod instruction;
mod islands;
mod jump_tables;
mod lexer;
pub mod lists;
pub mod machine;
mod modes;
mod operand;
pub mod pattern;
pub mod pipeline;
mod predicates;
pub mod print;
mod reader;
mod symbols;
pub mod template;
mod terms;

pub use comments::Declaration;
pub use cursor::Cursor;
pub use directive::directive_kind;
pub use edits::Edits;
pub use inline_assembly::InlineAssembly;
pub use jump_tables::Table;
pub use operand::{BlockId, Operand, Operands, SymbolRef, Var};
pub use reader::{read, read_output, read_to_run};
pub use symbols::{SymbolInfo, Symbols};
pub use tdopt_machine_desc::text::{Symbol, expression};
pub use terms::{Assumptions, Author, Terms};

use crate::machine::{Features, Flow, Opcode};
use tdopt_machine_desc::text::cursor;

/// The largest input, so that positions fit 32 bits with room to spare.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

/// Something to tell the user about a line of the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {text}")]
#[non_exhaustive]
pub struct Message {
    /// Counted from 1.
    pub line: u32,
    pub text: String,
}

impl Message {
    pub fn new(line: u32, text: impl Into<String>) -> Message {
        Message {
            line,
            text: text.into(),
        }
    }
}

pub struct Source<'a> {
    pub text: &'a [u8],
    pub statements: Vec<Statement>,
    pub symbols: Symbols<'a>,
    pub sections: Vec<Section<'a>>,
    /// Mentions of symbols outside understood instructions and outside debug sections.
    pub references: Vec<Reference>,
    /// The features in force, each from a statement on.
    pub features: Vec<(u32, Features)>,
    /// Those that it names as its architecture, if it does. The assembler takes no others.
    pub architecture: Option<Features>,
    /// It has a compiler's `.ident`, or a compiler's facts.
    pub is_compiler_output: bool,
    /// In bytes, if it says.
    pub stack_alignment: Option<u32>,
    /// It calls a routine that the description has as a compound, so its library has those.
    pub calls_routines: bool,
    /// What the compiler says about instructions, by statement.
    facts: rustc_hash::FxHashMap<u32, facts::Fact>,
    assemblies: std::collections::BTreeMap<u32, InlineAssembly>,
    /// What comments say about functions, each with the statement of code that follows it.
    pub declarations: Vec<(u32, Declaration)>,
    pub warnings: Vec<Message>,
    /// The registers that directives have not lent, each set from a statement on.
    withheld: Vec<(u32, crate::machine::RegSet)>,
    /// The steps of each instruction that has a list of registers.
    lists: rustc_hash::FxHashMap<u32, Vec<(Opcode, Operands)>>,
    /// The table that follows each jump which has one.
    pub tables: std::collections::BTreeMap<u32, Table>,
    /// The statement of each load of a literal, with that of the literal's label.
    pub literals: Vec<(u32, u32)>,
    operands: Vec<Operand>,
}

/// A label, an instruction or a directive, with the space before it and the comment after it.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    /// It ends where the next one starts.
    pub start: u32,
    /// Its own text, without space, separator or comment.
    pub body: (u32, u32),
    pub line: u32,
    pub section: u32,
    pub kind: Kind,
    pub marks: Marks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Nothing but space and comments.
    Blank,
    Label(Symbol),
    Instruction {
        opcode: Opcode,
        first_operand: u32,
    },
    /// Or a whole [`InlineAssembly`].
    UnknownInstruction,
    /// A macro's definition or use, a repetition, a conditional or an include, or a line of one.
    Unexpanded,
    /// Emits bytes; `None` if their number is not simply known.
    Data(Option<u32>),
    /// Pads to a multiple of so many bytes.
    Align(u32),
    SwitchSection,
    LineNumber,
    Unwind,
    StartUnwind,
    EndUnwind,
    Size(Symbol),
    OpaqueCall,
    /// Emits nothing, and means the same anywhere in its function.
    Harmless,
    /// Any other directive. Code stays on its side of it.
    Directive,
}

impl Kind {
    /// Whether it is an instruction or data.
    pub fn takes_room(self) -> bool {
        matches!(
            self,
            Kind::Instruction { .. } | Kind::UnknownInstruction | Kind::Data(_)
        )
    }
}

/// What comments say about a statement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u32);

impl Marks {
    pub const INLINE_ASSEMBLY: Marks = Marks(1);
    /// Between `tdopt: off` and `tdopt: on`.
    pub const OFF: Marks = Marks(2);
    pub const SPILL: Marks = Marks(4);
    pub const VOLATILE: Marks = Marks(8);
    /// The compiler described the access, and would have said if it were volatile.
    pub const DESCRIBED: Marks = Marks(16);
    /// Spelt in a way that assemblers refuse, so it must be printed afresh.
    pub const MISSPELT: Marks = Marks(32);
    /// The compiler says that it is not volatile, or `tdopt: begin no-volatile` does.
    pub const PLAIN: Marks = Marks(64);
    /// It is a comment that no access may cross: a compiler's barrier, or the edge of a region.
    pub const BOUNDARY: Marks = Marks(128);
    /// It is a comment that makes a [`Declaration`].
    pub const DECLARATION: Marks = Marks(256);
    /// The compiler says that it accesses a variable of the function.
    pub const LOCAL: Marks = Marks(512);
    /// Its text says what it does only beside its neighbours, or asks for an encoding of its own.
    pub const BOUND: Marks = Marks(1 << 10);
    /// It has no text. It shows which way control takes among conditional instructions.
    pub const IMPLIED: Marks = Marks(1 << 11);
    /// What it says has gone into the instructions that it serves: a prefix, a literal, a table, a mode.
    pub const ABSORBED: Marks = Marks(1 << 12);
    /// What it does depends on its place, or on its neighbours, in a way that is not understood.
    pub const UNCLEAR: Marks = Marks(1 << 13);
    /// The assembler shows delay slots as it comes to this statement.
    pub const SHOWS_SLOTS: Marks = Marks(1 << 14);
    /// It stands in the delay slot of the instruction before it.
    pub const IN_SLOT: Marks = Marks(1 << 15);
    /// It is a directive that goes with its function.
    pub const ATTACHED: Marks = Marks(1 << 16);
    /// It is the last of those.
    pub const CLOSES: Marks = Marks(1 << 18);
    /// It is conditional, whatever it is read as.
    pub const GOVERNED: Marks = Marks(1 << 19);
    /// It is a directive that lends a register, or takes it back.
    pub const LENDS: Marks = Marks(1 << 17);

    pub fn has(self, mark: Marks) -> bool {
        self.0 & mark.0 != 0
    }

    pub fn set(&mut self, mark: Marks, on: bool) {
        self.0 = if on {
            self.0 | mark.0
        } else {
            self.0 & !mark.0
        };
    }

    #[must_use]
    pub fn with(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub subsection: i64,
    /// Its group and its unique id, as written, which tell it from others of its name.
    pub distinction: &'a [u8],
    /// As the first directive that names it writes them.
    pub flags: &'a [u8],
    pub role: SectionRole,
    /// The source names it, though the compiler might have made up the same name.
    pub is_users: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionRole {
    Debug,
    ExceptionTable,
    ReadOnly,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub symbol: Symbol,
    pub statement: u32,
    /// The last label before it in its section.
    pub table: Option<Symbol>,
    pub kind: ReferenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    /// Data of so many bytes: the symbol, or its distance from another, perhaps scaled down.
    Entry(u8),
    /// The other symbol of such a distance.
    Base,
    ExceptionTable,
    /// An address at some distance from the symbol.
    Offset,
    /// In text that is not understood.
    Unknown,
}

impl<'a> Source<'a> {
    /// All the bytes of a statement.
    pub fn span(&self, index: u32) -> &'a [u8] {
        let next = self.statements.get(index as usize + 1);
        let end = next.map_or(self.text.len(), |next| next.start as usize);
        &self.text[self.statements[index as usize].start as usize..end]
    }

    pub fn body(&self, index: u32) -> &'a [u8] {
        let (start, end) = self.statements[index as usize].body;
        &self.text[start as usize..end as usize]
    }

    /// The opcode and operands of a statement that is an understood instruction.
    pub fn instruction(
        &self,
        target: &crate::machine::Target,
        index: u32,
    ) -> Option<(Opcode, &[Operand])> {
        let Kind::Instruction {
            opcode,
            first_operand,
        } = self.statements.get(index as usize)?.kind
        else {
            return None;
        };
        let count = target.info(opcode).record.operands.len();
        Some((opcode, &self.operands[first_operand as usize..][..count]))
    }

    /// The instructions that a statement stands for, if it is a compound.
    pub fn steps<'s>(
        &'s self,
        target: &crate::machine::Target,
        index: u32,
    ) -> Vec<(Opcode, &'s [Operand])> {
        let Kind::Instruction {
            opcode,
            first_operand,
        } = self.statements[index as usize].kind
        else {
            return Vec::new();
        };
        if target
            .info(opcode)
            .compound
            .is_some_and(|each| each.list.is_some())
        {
            let steps = self.lists.get(&index).into_iter().flatten();
            return steps.map(|step| (step.0, &step.1[..])).collect();
        }
        let count = |opcode: Opcode| target.info(opcode).record.operands.len();
        let mut end = first_operand as usize + count(opcode);
        let steps = target
            .info(opcode)
            .compound
            .into_iter()
            .flat_map(|each| each.steps);
        let with_operands = |step: &crate::machine::Template| {
            end += count(step.opcode);
            (step.opcode, &self.operands[end - count(step.opcode)..end])
        };
        steps.map(with_operands).collect()
    }

    /// Makes a statement this instruction.
    fn set_instruction(&mut self, index: u32, opcode: Opcode, operands: &[Operand]) {
        let statement = &mut self.statements[index as usize];
        statement.kind = Kind::Instruction {
            opcode,
            first_operand: self.operands.len() as u32,
        };
        self.operands.extend_from_slice(operands);
    }

    fn mark(&mut self, index: u32, marks: Marks) {
        self.statements[index as usize].marks.set(marks, true);
    }

    /// The registers that no directive has lent by the first instruction among `statements`.
    pub fn withheld(&self, mut statements: std::ops::Range<u32>) -> crate::machine::RegSet {
        let is_code = |&index: &u32| self.statements[index as usize].kind.takes_room();
        let first = (self.withheld.len() > 1)
            .then(|| statements.find(is_code))
            .flatten();
        let after = self
            .withheld
            .partition_point(|each| each.0 <= first.unwrap_or(0));
        self.withheld[after - 1].1
    }

    /// The instruction in the delay slot of a statement, if the text shows one.
    pub fn slot_of(&self, index: u32) -> Option<u32> {
        self.statements[index as usize]
            .marks
            .has(Marks::SHOWS_SLOTS)
            .then_some(())?;
        let mut rest = (index..).zip(&self.statements[index as usize..]).skip(1);
        let (next, statement) = rest.find(|each| each.1.kind.takes_room())?;
        statement.marks.has(Marks::IN_SLOT).then_some(next)
    }

    /// The extensions that the file names as its architecture, or uses.
    pub fn extensions(&self, target: &crate::machine::Target) -> Features {
        let used =
            (0..self.statements.len() as u32).filter_map(|index| self.instruction(target, index));
        let used = used.fold(0, |all, (opcode, _)| all | target.isa[opcode].requires.0);
        let features = target.isa.features.iter().enumerate();
        let implied = features.filter(|(bit, _)| used >> bit & 1 != 0);
        Features(implied.fold(
            self.architecture.map_or(0, |named| named.0),
            |all, (_, each)| all | each.implies.0,
        ))
    }

    pub fn features_at(&self, statement: u32) -> Features {
        let after = self
            .features
            .partition_point(|&(from, _)| from <= statement);
        self.features[after - 1].1
    }

    #[inline]
    pub fn fact(&self, statement: u32) -> facts::Fact {
        self.facts.get(&statement).copied().unwrap_or_default()
    }

    /// What is known of a statement that is inline assembly, if the compiler has described it.
    pub fn assembly(&self, statement: u32) -> Option<&InlineAssembly> {
        self.assemblies.get(&statement)
    }

    /// Those of `statements` that [`Source::assembly`] knows.
    pub fn assemblies(&self, statements: std::ops::Range<u32>) -> impl Iterator<Item = u32> {
        self.assemblies.range(statements).map(|each| *each.0)
    }

    /// The declarations that stand before the code among these statements.
    pub fn declared(&self, statements: std::ops::Range<u32>) -> &[(u32, Declaration)] {
        let before = |limit| self.declarations.partition_point(|each| each.0 < limit);
        &self.declarations[before(statements.start)..before(statements.end)]
    }

    /// Whether the user vouches for something that holds of these statements and no others.
    pub fn has_promises(&self, statements: std::ops::Range<u32>) -> bool {
        let mut declared = self.declared(statements).iter();
        declared.any(|each| !matches!(each.1, Declaration::Facts(_)))
    }

    /// Whether a table of the compiler's own counts from a label. One of the program's may also list it, as 0.
    pub fn is_only_base(&self, reference: &Reference) -> bool {
        let is_named = |table: Symbol| {
            self.is_compiler_output
                && !self.symbols[table].is_temporary()
                && table != reference.symbol
        };
        reference.kind == ReferenceKind::Base && !reference.table.is_some_and(is_named)
    }

    /// Whether a person's jump or call may go to the sum of two registers, and so into the middle of any
    /// routine whose address is taken.
    pub fn may_compute_destination(&self, target: &crate::machine::Target) -> bool {
        let mut sums = crate::machine::RegSet::EMPTY;
        let code =
            (0..self.statements.len() as u32).filter_map(|index| self.instruction(target, index));
        !self.is_compiler_output
            && code.into_iter().any(|(opcode, operands)| {
                let info = target.info(opcode);
                let named = |slots: u8| {
                    let chosen = operands
                        .iter()
                        .enumerate()
                        .filter(|each| slots >> each.0 & 1 != 0);
                    chosen
                        .filter_map(|each| each.1.reg())
                        .collect::<crate::machine::RegSet>()
                        & target.variable_registers
                };
                let (reads, writes) = (named(info.use_slots), named(info.def_slots));
                let goes_to_sum =
                    matches!(info.flow, Flow::Jump | Flow::Call) && reads.intersects(sums);
                sums = match info.is_pure && (reads.len() > 1 || reads.intersects(sums)) {
                    true => sums | writes,
                    false => sums - writes,
                };
                goes_to_sum
            })
    }

    /// How the name of a section starts, if a compiler made it for just this function.
    pub fn section_kind(&self, section: u32, function: Symbol) -> Option<&'a [u8]> {
        const KINDS: [&[u8]; 5] = [
            b".text.",
            b".text.startup.",
            b".text.exit.",
            b".text.hot.",
            b".text.unlikely.",
        ];
        let section = &self.sections[section as usize];
        let kind = section.name.strip_suffix(self.symbols[function].name)?;
        let is_plain = !section.is_users
            && section.distinction.is_empty()
            && section.flags.iter().all(|flag| b"\"ax".contains(flag));
        (self.is_compiler_output && is_plain && KINDS.contains(&kind)).then_some(kind)
    }

    /// What the text of a jump by a table overwrites besides its own outputs.
    pub fn table_scratch(&self, index: u32) -> crate::machine::RegSet {
        self.tables
            .get(&index)
            .map(|table| table.scratch)
            .unwrap_or_default()
    }

    /// The statements of data that follow a label.
    pub fn data_after(&self, label: Symbol) -> Vec<u32> {
        let at = self.symbols[label].defined_at;
        at.map_or(Vec::new(), |at| code_data::data_from(self, at + 1))
    }

    /// The statement that defines a label.
    pub fn definition(&self, symbol: Symbol) -> Option<&Statement> {
        Some(&self.statements[self.symbols[symbol].defined_at? as usize])
    }

    /// Whether a statement is an instruction that may read and write anything.
    pub fn is_opaque(&self, target: &crate::machine::Target, index: u32) -> bool {
        let marks = self.statements[index as usize].marks;
        let is_compiled = self.is_compiler_output && !marks.has(Marks::INLINE_ASSEMBLY);
        self.instruction(target, index).is_some_and(|(opcode, _)| {
            let record = target.info(opcode).record;
            record.is_opaque && !(record.is_breakpoint && is_compiled)
        })
    }

    /// The lines of the unknown instructions, outside inline assembly.
    pub fn unknown_instructions(&self) -> impl Iterator<Item = u32> + '_ {
        let is_unknown = |each: &Statement| {
            each.kind == Kind::UnknownInstruction && !each.marks.has(Marks::INLINE_ASSEMBLY)
        };
        (0..)
            .zip(&self.statements)
            .filter(move |(_, each)| is_unknown(each))
            .map(|(index, _)| index)
    }
}

/// A piece of the input, made fit for a message.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let shown =
        String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace(char::is_control, " ");
    if text.len() > LONGEST {
        shown + "..."
    } else {
        shown
    }
}
