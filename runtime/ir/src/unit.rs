//! Finds the functions of a file, and how the file uses each symbol.

use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::machine::{DirectiveKind, Flow, OperandKind, Target};
use tdopt_asm::{Kind, Marks, Operand, ReferenceKind, Source, Symbol, directive_kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

impl FunctionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The ways in which a symbol is named, outside debug sections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses(u16);

impl Uses {
    pub const BRANCH: Uses = Uses(1);
    pub const CALL: Uses = Uses(2);
    /// An instruction takes its address.
    pub const ADDRESS: Uses = Uses(4);
    /// A relocation names it as the label of a partner instruction.
    pub const PARTNER: Uses = Uses(8);
    pub const DATA: Uses = Uses(16);
    /// Distances in data are counted from it.
    pub const BASE: Uses = Uses(32);
    pub const EXCEPTION: Uses = Uses(64);
    pub const OFFSET: Uses = Uses(128);
    pub const UNKNOWN: Uses = Uses(256);
    /// Code outside the function that defines it names it.
    pub const FOREIGN: Uses = Uses(512);

    pub fn has(self, any_of: Uses) -> bool {
        self.0 & any_of.0 != 0
    }

    pub fn has_other_than(self, these: Uses) -> bool {
        self.0 & !these.0 != 0
    }
}

impl std::ops::BitOr for Uses {
    type Output = Uses;

    fn bitor(self, other: Uses) -> Uses {
        Uses(self.0 | other.0)
    }
}

/// The statements of one function, or of code with no name.
#[derive(Clone, Debug)]
pub struct Extent {
    /// The labels of its entry.
    pub names: Vec<Symbol>,
    pub statements: Range<u32>,
    pub section: u32,
    /// A `.size` or `.cfi_endproc` ends it.
    pub is_closed: bool,
    /// The code before it may run on into it.
    pub is_fallen_into: bool,
    pub has_exception_table: bool,
    /// A literal in it, or one beyond it, is loaded from outside it.
    pub shares_data: bool,
}

impl Extent {
    pub fn has_own_section(&self, source: &Source) -> bool {
        self.names
            .iter()
            .any(|&name| source.section_kind(self.section, name).is_some())
    }
}

pub struct Unit {
    pub extents: Vec<Extent>,
    /// The code labels that data holds, by the label of that data.
    pub tables: FxHashMap<Symbol, Vec<Symbol>>,
    /// The statement that numbers each source file for the line table.
    pub source_files: FxHashMap<Vec<u8>, u32>,
    /// A jump may go into the middle of any routine whose address is taken.
    pub has_computed_jumps: bool,
    uses: Vec<Uses>,
    entries: FxHashMap<Symbol, FunctionId>,
}

/// What comes after a label in its section.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LeadsTo {
    Code,
    End,
    Data,
}

impl Unit {
    pub fn new(target: &Target, source: &Source) -> Unit {
        let mut unit = Unit {
            extents: Vec::new(),
            tables: FxHashMap::default(),
            source_files: source_files(source),
            has_computed_jumps: source.may_compute_destination(target),
            uses: vec![Uses::default(); source.symbols.count()],
            entries: FxHashMap::default(),
        };
        let mentions = unit.note_operands(target, source);
        unit.note_references(source);
        unit.split(target, source);
        for &(load, label) in &source.literals {
            if unit.function_at(load) != unit.function_at(label) {
                let touches = |extent: &&mut Extent| {
                    extent.statements.end > load.min(label)
                        && extent.statements.start <= load.max(label)
                };
                unit.extents
                    .iter_mut()
                    .filter(touches)
                    .for_each(|extent| extent.shares_data = true);
            }
        }
        for (statement, symbol) in mentions {
            let home = source.symbols[symbol]
                .defined_at
                .and_then(|at| unit.function_at(at));
            if home.is_some_and(|home| !unit.extents[home.index()].statements.contains(&statement))
            {
                unit.add(symbol, Uses::FOREIGN);
            }
        }
        for reference in &source.references {
            let is_entry = matches!(
                reference.kind,
                ReferenceKind::Entry(_) | ReferenceKind::Base
            ) && !source.is_only_base(reference);
            if let Some(table) = reference
                .table
                .filter(|_| is_entry && unit.is_inner_label(source, reference.symbol))
            {
                unit.tables.entry(table).or_default().push(reference.symbol);
            }
        }
        unit
    }

    #[inline]
    pub fn uses(&self, symbol: Symbol) -> Uses {
        self.uses[symbol.0 as usize]
    }

    /// The function that a symbol is the entry of.
    pub fn function_named(&self, symbol: Symbol) -> Option<FunctionId> {
        self.entries.get(&symbol).copied()
    }

    pub fn function_at(&self, statement: u32) -> Option<FunctionId> {
        let index = self
            .extents
            .partition_point(|extent| extent.statements.end <= statement);
        self.extents
            .get(index)?
            .statements
            .contains(&statement)
            .then_some(FunctionId(index as u32))
    }

    pub fn ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.extents.len() as u32).map(FunctionId)
    }

    /// The functions that the instructions of one name, with their statements.
    pub fn mentions(
        &self,
        target: &Target,
        source: &Source,
        id: FunctionId,
    ) -> impl Iterator<Item = (FunctionId, u32)> {
        self.extents[id.index()]
            .statements
            .clone()
            .flat_map(move |index| {
                let operands = source
                    .instruction(target, index)
                    .into_iter()
                    .flat_map(|each| each.1);
                operands.filter_map(move |operand| {
                    Some((self.function_named(operand.symbol()?.symbol)?, index))
                })
            })
    }

    pub fn name(&self, source: &Source, id: FunctionId) -> String {
        let extent = &self.extents[id.index()];
        match extent.names.first() {
            Some(&symbol) => source.symbols.display(symbol),
            None => format!(
                "<line {}>",
                source.statements[extent.statements.start as usize].line
            ),
        }
    }

    /// Whether a label starts a block. The others serve debug sections, a partner, or nothing.
    pub fn starts_block(&self, source: &Source, symbol: Symbol) -> bool {
        let info = &source.symbols[symbol];
        (self.uses(symbol).has_other_than(Uses::PARTNER) && info.island.is_none())
            || info.is_global
            || info.is_weak
            || info.is_function
            || self.entries.contains_key(&symbol)
    }

    pub(super) fn is_inner_label(&self, source: &Source, symbol: Symbol) -> bool {
        let Some(at) = source.symbols[symbol].defined_at else {
            return false;
        };
        let is_in_section = |id: FunctionId| {
            self.extents[id.index()].section == source.statements[at as usize].section
        };
        self.function_at(at).is_some_and(is_in_section) && self.function_named(symbol).is_none()
    }

    fn add(&mut self, symbol: Symbol, uses: Uses) {
        self.uses[symbol.0 as usize] = self.uses(symbol) | uses;
    }

    /// Returns each mention of a label by an instruction.
    fn note_operands(&mut self, target: &Target, source: &Source) -> Vec<(u32, Symbol)> {
        let mut mentions = Vec::new();
        for index in 0..source.statements.len() as u32 {
            let Some((opcode, operands)) = source.instruction(target, index) else {
                continue;
            };
            for (slot, operand) in operands.iter().enumerate() {
                let Operand::Symbol(reference) = *operand else {
                    continue;
                };
                let (info, relocation) = (
                    target.info(opcode),
                    reference.relocation.map(|id| &target.isa[id]),
                );
                let is_far = matches!(info.record.operands[slot].kind, OperandKind::Address(id) if target.isa[id].reach.is_none());
                let uses = match info.flow {
                    _ if reference.addend != 0 => Uses::OFFSET | Uses::ADDRESS,
                    _ if relocation.is_some_and(|each| each.names_partner) => Uses::PARTNER,
                    _ if info.destination_slot() != Some(slot) => Uses::ADDRESS,
                    Flow::Call => Uses::CALL,
                    Flow::Jump if is_far && !source.symbols[reference.symbol].is_temporary() => {
                        Uses::CALL
                    }
                    _ => Uses::BRANCH,
                };
                self.add(reference.symbol, uses);
                if source.symbols[reference.symbol].defined_at.is_some() {
                    mentions.push((index, reference.symbol));
                }
            }
        }
        mentions
    }

    fn note_references(&mut self, source: &Source) {
        for reference in &source.references {
            let uses = match reference.kind {
                ReferenceKind::Entry(_) => Uses::DATA,
                ReferenceKind::Base if source.is_only_base(reference) => Uses::BASE,
                ReferenceKind::Base => Uses::DATA,
                ReferenceKind::ExceptionTable => Uses::EXCEPTION,
                ReferenceKind::Offset => Uses::OFFSET | Uses::UNKNOWN,
                ReferenceKind::Unknown => Uses::UNKNOWN,
            };
            self.add(reference.symbol, uses);
        }
    }

    fn split(&mut self, target: &Target, source: &Source) {
        let leads = what_labels_lead_to(source);
        let mut runs_on = vec![false; source.sections.len()];
        // If there are labels since the section's last instruction: whether control comes to none.
        let mut holds_constants = vec![None; source.sections.len()];
        let mut current: Option<Extent> = None;
        let mut has_code = false;
        for (index, statement) in (0u32..).zip(&source.statements) {
            let section = statement.section as usize;
            if statement.marks.has(Marks::ABSORBED.with(Marks::ATTACHED)) {
                if let Some(extent) = current
                    .as_mut()
                    .filter(|extent| extent.section == statement.section)
                {
                    if matches!(statement.kind, Kind::Data(_) | Kind::Align(_)) && !extent.is_closed
                    {
                        extent.statements.end = index + 1;
                    }
                    extent.has_exception_table |= statement.kind == Kind::Harmless
                        && directive_kind(target.isa, source.body(index))
                            == Some(DirectiveKind::Handler);
                }
                continue;
            }
            let is_code = matches!(
                statement.kind,
                Kind::Instruction { .. } | Kind::UnknownInstruction
            );
            let label = match statement.kind {
                Kind::Label(symbol) if leads[index as usize] == LeadsTo::Code => Some(symbol),
                _ => None,
            };
            let name =
                label.filter(|&symbol| self.names_function(source, symbol, runs_on[section]));
            let is_inside = current
                .as_ref()
                .is_some_and(|extent| extent.section == statement.section && !extent.is_closed);
            let can_start =
                is_code || label.is_some_and(|symbol| self.starts_block(source, symbol));
            if (name.is_some() && (has_code || !is_inside)) || (can_start && !is_inside) {
                self.extents.extend(current.take().filter(|_| has_code));
                has_code = false;
                current = Some(Extent {
                    names: Vec::new(),
                    statements: index..index,
                    section: statement.section,
                    is_closed: false,
                    is_fallen_into: runs_on[section],
                    has_exception_table: false,
                    shares_data: false,
                });
            }
            match statement.kind {
                Kind::Instruction { .. } if statement.marks.has(Marks::IN_SLOT) => {}
                Kind::Instruction { opcode, .. } => {
                    runs_on[section] =
                        !matches!(target.final_flow(opcode), Flow::Jump | Flow::Stop);
                    holds_constants[section] = None;
                }
                Kind::UnknownInstruction => runs_on[section] = true,
                Kind::Label(symbol) => {
                    let is_entered = source.symbols[symbol].is_function
                        || self.uses(symbol).has(Uses::BRANCH | Uses::CALL);
                    *holds_constants[section].get_or_insert(true) &= !is_entered;
                }
                Kind::Data(_)
                    if holds_constants[section] == Some(true)
                        && !is_encoded(target, source, index) => {}
                Kind::Unexpanded | Kind::Data(_) if !source.is_compiler_output => {
                    runs_on[section] = true
                }
                _ => {}
            }
            let Some(extent) = current
                .as_mut()
                .filter(|extent| extent.section == statement.section && !extent.is_closed)
            else {
                continue;
            };
            has_code |= is_code;
            extent.names.extend(name);
            match statement.kind {
                Kind::Label(symbol)
                    if leads[index as usize] == LeadsTo::End
                        && self.starts_block(source, symbol) =>
                {
                    extent.statements.end = index + 1
                }
                Kind::Instruction { .. } | Kind::UnknownInstruction | Kind::Unwind => {
                    extent.statements.end = index + 1
                }
                Kind::Harmless if source.body(index).starts_with(b".cfi_lsda") => {
                    extent.has_exception_table = true
                }
                Kind::Size(symbol) if !extent.names.contains(&symbol) => {}
                Kind::Size(_) | Kind::EndUnwind if has_code => {
                    // Text between its last instruction and its end may be code too.
                    let rest = &source.statements[extent.statements.end as usize..index as usize];
                    let is_text = |each: &tdopt_asm::Statement| {
                        each.marks.has(Marks::INLINE_ASSEMBLY) && each.kind != Kind::Blank
                    };
                    extent.is_closed = !rest.iter().any(is_text);
                    runs_on[section] &= !(source.is_compiler_output && extent.is_closed);
                }
                _ => {}
            }
        }
        self.extents.extend(current.filter(|_| has_code));
        for (id, extent) in (0..).map(FunctionId).zip(&self.extents) {
            self.entries
                .extend(extent.names.iter().map(|&name| (name, id)));
        }
    }

    fn names_function(&self, source: &Source, symbol: Symbol, is_fallen_into: bool) -> bool {
        let (info, uses) = (&source.symbols[symbol], self.uses(symbol));
        let stands_alone = !info.is_temporary() && !is_fallen_into && uses == Uses::default();
        info.is_function || info.is_global || info.is_weak || uses.has(Uses::CALL) || stands_alone
    }
}

/// Whether data is written as an instruction.
fn is_encoded(target: &Target, source: &Source, index: u32) -> bool {
    directive_kind(target.isa, source.body(index)) == Some(DirectiveKind::Instruction)
}

fn source_files(source: &Source) -> FxHashMap<Vec<u8>, u32> {
    let numbered = |(index, statement): (u32, &tdopt_asm::Statement)| {
        (statement.kind == Kind::Harmless).then_some(())?;
        let mut words = source.body(index).split(u8::is_ascii_whitespace);
        (words.next()? == b".file").then_some(())?;
        Some((words.find(|word| !word.is_empty())?.to_vec(), index))
    };
    (0..).zip(&source.statements).filter_map(numbered).collect()
}

fn what_labels_lead_to(source: &Source) -> Vec<LeadsTo> {
    let mut ahead = vec![LeadsTo::Data; source.sections.len()];
    let mut leads = vec![LeadsTo::Data; source.statements.len()];
    for (lead, statement) in leads.iter_mut().zip(&source.statements).rev() {
        let ahead = &mut ahead[statement.section as usize];
        match statement.kind {
            Kind::Instruction { .. } | Kind::UnknownInstruction | Kind::Unexpanded => {
                *ahead = LeadsTo::Code
            }
            Kind::Data(_)
                if statement
                    .marks
                    .has(Marks::INLINE_ASSEMBLY.with(Marks::ABSORBED)) => {}
            Kind::Data(_) => *ahead = LeadsTo::Data,
            Kind::EndUnwind => *ahead = LeadsTo::End,
            Kind::Size(symbol) if source.symbols[symbol].is_function => *ahead = LeadsTo::End,
            Kind::Label(symbol)
                if source.symbols[symbol].is_function && *ahead == LeadsTo::Data =>
            {
                *lead = LeadsTo::Code
            }
            _ => *lead = *ahead,
        }
    }
    leads
}
