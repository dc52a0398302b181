//! One file's code as an array of steps, with every direct destination resolved.

use super::owners::{Owner, Owners};
use rustc_hash::FxHashMap;
use tdopt_asm::expression::{self, Name as Written};
use tdopt_asm::facts::{Returns, Roles};
use tdopt_asm::machine::{BARRIER, Flow, Opcode, RegSet, Target};
use tdopt_asm::{
    Assumptions, Author, Kind, Marks, Operand, ReferenceKind, Source, Symbol, SymbolRef,
};

/// An index into [`Code::steps`]. Control that goes on reaches the next one.
pub type Position = u32;

/// A symbol's identity in both files: its number in the first, or a higher one if it is new.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callee {
    /// `None` for a call through a register.
    pub name: Option<Name>,
    /// Its code, if that is in this file and is not weak.
    pub entry: Option<Position>,
    /// The linker may send the call elsewhere, so that code proves nothing.
    pub is_replaceable: bool,
}

impl Callee {
    pub const UNNAMED: Callee = Callee {
        name: None,
        entry: None,
        is_replaceable: true,
    };

    /// Its name, if its code may be followed.
    pub fn certain(self) -> Option<Name> {
        self.entry.and(self.name).filter(|_| !self.is_replaceable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Next,
    Branch(Position),
    Jump(Position),
    Call(Callee),
    TailCall(Callee),
    IndirectJump,
    /// May read and write anything, or what its [`Code::roles`] say.
    Barrier {
        stops: bool,
        moves_stack: bool,
    },
    /// Its meaning depends on the addresses of instructions.
    Unclear,
    /// The end of a compiler's function, which control never reaches.
    Unreachable,
    EndOfSection,
}

/// The compiler's class of an access's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeClass {
    owner: u32,
    class: u8,
}

impl TypeClass {
    /// Whether no valid run loads, as the one, what it stored as the other.
    pub fn are_unrelated(first: Option<TypeClass>, second: Option<TypeClass>) -> bool {
        first
            .zip(second)
            .is_some_and(|(a, b)| a.owner == b.owner && a.class != b.class)
    }
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub statement: u32,
    /// `BARRIER` if there is no instruction to execute.
    pub opcode: Opcode,
    pub operands: &'a [Operand],
    pub action: Action,
    pub marks: Marks,
    /// Its distance in bytes from the first step.
    pub offset: u32,
    /// Nothing reads the flags that it leaves.
    pub sets_dead_flags: bool,
}

pub struct Code<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub steps: Vec<Step<'a>>,
    /// Whether each step has a way in besides the step before it.
    pub is_destination: Vec<bool>,
    /// The first step of each section that holds code.
    pub section_starts: Vec<(u32, Position)>,
    /// Where control goes if the call at a position throws.
    pub landing_pads: FxHashMap<Position, Position>,
    /// The labels that each barrier names, and so may jump to.
    pub barrier_exits: FxHashMap<Position, Vec<Position>>,
    /// Some of its accesses are known not to be volatile.
    pub has_plain_steps: bool,
    owners: Owners,
    /// For each symbol: its name, its step, and whether it starts a function.
    names: Vec<Name>,
    positions: Vec<Option<Position>>,
    is_entry: Vec<bool>,
}

impl<'a> Code<'a> {
    pub fn new(
        target: &'a Target,
        source: &'a Source<'a>,
        names: Vec<Name>,
        assumed: Assumptions,
    ) -> Code<'a> {
        let (sections, is_entry) = statements_of_code(target, source);
        let starts_function = |symbol: &Symbol, section: u32| {
            is_entry[symbol.0 as usize] && !sections[section as usize].is_empty()
        };
        let mut code = Code {
            target,
            source,
            steps: Vec::with_capacity(source.statements.len()),
            is_destination: Vec::new(),
            section_starts: Vec::new(),
            landing_pads: FxHashMap::default(),
            barrier_exits: FxHashMap::default(),
            has_plain_steps: false,
            positions: vec![None; names.len()],
            owners: Owners::new(target, source, assumed, starts_function),
            is_entry,
            names,
        };
        for (section, statements) in (0..).zip(sections) {
            if !statements.is_empty() {
                code.lay_out(section, &statements);
            }
        }
        code.resolve_destinations();
        if target.isa.lowering.is_needed() {
            super::slots::copy_late(&mut code);
        }
        code.find_landing_pads();
        code.mark_destinations();
        if target.isa.lowering.flags.is_some() {
            super::flags::forget_dead(&mut code);
        }
        code
    }

    pub fn name(&self, symbol: Symbol) -> Name {
        self.names[symbol.0 as usize]
    }

    pub fn position(&self, symbol: Symbol) -> Option<Position> {
        self.positions[symbol.0 as usize]
    }

    pub fn is_entry(&self, symbol: Symbol) -> bool {
        self.is_entry[symbol.0 as usize]
    }

    #[inline]
    pub fn step(&self, position: Position) -> &Step<'a> {
        &self.steps[position as usize]
    }

    pub fn owner(&self, position: Position) -> &Owner {
        self.owners.of(self.step(position).statement)
    }

    /// The registers that the call at `position` hands to a callee that keeps to the convention.
    pub fn arguments(&self, position: Position) -> RegSet {
        let usual = self.target.isa.convention.arguments;
        let stated = self.stated_call(position);
        stated.map_or(usual, |call| call.arguments | (usual - self.target.banked))
    }

    /// The registers that the function at `position` gives to a caller that keeps to the convention.
    pub fn results(&self, position: Position) -> RegSet {
        let usual = self.target.isa.convention.results;
        let stated = self
            .owner(position)
            .terms
            .facts
            .and_then(|facts| facts.results);
        stated.map_or(usual, |stated| stated | (usual - self.target.banked))
    }

    /// Those of a step that is inline assembly, if the compiler has stated them.
    #[inline]
    pub fn roles(&self, position: Position) -> Option<Roles> {
        let step = self.step(position);
        (step.opcode == BARRIER && step.action == barrier(false)).then_some(())?;
        Some(self.source.assembly(step.statement)?.roles)
    }

    pub fn type_class(&self, position: Position) -> Option<TypeClass> {
        let class = self.source.fact(self.step(position).statement).type_class;
        (class != 0).then(|| TypeClass {
            owner: self.owner(position).statements.start,
            class,
        })
    }

    /// What the compiler says of a call.
    pub fn stated_call(&self, position: Position) -> Option<tdopt_asm::facts::Call> {
        self.source.fact(self.step(position).statement).call
    }

    pub fn is_stated_not_to_return(&self, position: Position) -> bool {
        let stated = self.stated_call(position);
        stated.is_some_and(|call| call.returns == Returns::Never)
    }

    pub fn line(&self, position: Position) -> u32 {
        self.source.statements[self.step(position).statement as usize].line
    }

    pub fn text(&self, position: Position) -> &'a [u8] {
        self.source.body(self.step(position).statement)
    }

    /// The step whose label a relocation of this one names, to take its symbol and its address.
    pub fn partner(&self, position: Position) -> Option<Position> {
        let mut references = self
            .step(position)
            .operands
            .iter()
            .filter_map(|each| each.symbol());
        let names_partner = |each: &SymbolRef| {
            each.relocation
                .is_some_and(|id| self.target.isa[id].names_partner)
        };
        self.position(references.find(names_partner)?.symbol)
    }

    fn lay_out(&mut self, section: u32, statements: &[u32]) {
        let (source, target) = (self.source, self.target);
        let usual_size = u32::from(target.isa.instruction_size);
        let mut offset = self.steps.last().map_or(0, |last| last.offset + 64);
        let (mut last_entry, mut is_opaque_call) = (None, false);
        let mut was_inline = false;
        let mut early_slot = None;
        self.section_starts
            .push((section, self.steps.len() as Position));
        for &index in statements {
            let statement = &source.statements[index as usize];
            let mut step = blank_step(index, offset, Action::Next);
            let mut size = 0;
            let (terms, is_inline) = (
                self.owners.of(index).terms,
                statement.marks.has(Marks::INLINE_ASSEMBLY),
            );
            let opens_assembly = !std::mem::replace(&mut was_inline, is_inline) && is_inline;
            match statement.kind {
                _ if early_slot == Some(index) => continue,
                Kind::Data(_) if statement.marks.has(Marks::ABSORBED) => {
                    step.action = Action::Unreachable
                }
                _ if statement.marks.has(Marks::ABSORBED)
                    && !statement.marks.has(Marks::UNCLEAR) =>
                {
                    continue;
                }
                kind if statement.marks.has(Marks::UNCLEAR) => {
                    if let Kind::Label(symbol) = kind {
                        self.positions[symbol.0 as usize] = Some(self.steps.len() as Position);
                    }
                    // Its operands still show what it names.
                    (step.opcode, step.operands) =
                        source.instruction(target, index).unwrap_or((BARRIER, &[]));
                    (step.action, size) = (Action::Unclear, usual_size);
                }
                // Where the compiler frees accesses, these are what holds them.
                Kind::Blank
                    if terms.facts.is_some()
                        && (statement.marks.has(Marks::BOUNDARY) || opens_assembly) =>
                {
                    step.action = barrier(false)
                }
                Kind::Label(symbol) => {
                    // Falling into a function is a tail call.
                    if self.is_entry(symbol) && last_entry != Some(self.steps.len()) {
                        step.action = Action::TailCall(Callee {
                            name: Some(self.name(symbol)),
                            entry: Some(self.steps.len() as Position + 1)
                                .filter(|_| !source.symbols[symbol].is_weak),
                            is_replaceable: false,
                        });
                        self.steps.push(step);
                        last_entry = Some(self.steps.len());
                    }
                    self.positions[symbol.0 as usize] = Some(self.steps.len() as Position);
                    continue;
                }
                Kind::Size(_) | Kind::EndUnwind if source.is_compiler_output && !is_inline => {
                    step.action = Action::Unreachable;
                }
                Kind::OpaqueCall => {
                    is_opaque_call = true;
                    continue;
                }
                Kind::Instruction { .. } => {
                    (step.opcode, step.operands) =
                        source.instruction(target, index).expect("an instruction");
                    let record = target.info(step.opcode).record;
                    (step.marks, size) = (statement.marks, record.size.into());
                    step.marks
                        .set(Marks::PLAIN, terms.is_plain(statement.marks));
                    self.has_plain_steps |= step.marks.has(Marks::PLAIN);
                    if source.is_opaque(target, index) || std::mem::take(&mut is_opaque_call) {
                        step.action = barrier(record.stops);
                    }
                    let mut earlier = self.steps[last_entry.unwrap_or(0)..].iter();
                    if record.sets_up_global_pointer
                        && !earlier
                            .all(|each| target.info(each.opcode).record.sets_up_global_pointer)
                    {
                        step.action = Action::Unclear;
                    }
                    if let Some(slot) = super::slots::early(target, source, &mut step, terms) {
                        early_slot = Some(slot.statement);
                        self.has_plain_steps |= slot.marks.has(Marks::PLAIN);
                        self.steps.push(slot);
                    }
                }
                Kind::Data(bytes) => {
                    (step.action, size) = (barrier(false), bytes.unwrap_or(usual_size));
                }
                Kind::UnknownInstruction if source.assembly(index).is_some() => {
                    (step.action, size) = (barrier(false), usual_size);
                }
                Kind::UnknownInstruction | Kind::Unexpanded => {
                    let mut names = expression::names(source.body(index));
                    let is_unclear = names.any(|name| name == Written::Plain(b"."));
                    step.action = if is_unclear {
                        Action::Unclear
                    } else {
                        barrier(false)
                    };
                    size = usual_size;
                }
                _ => continue,
            }
            self.steps.push(step);
            for (opcode, operands) in source.steps(target, index) {
                self.steps.push(Step {
                    opcode,
                    operands,
                    ..step
                });
            }
            offset = offset.wrapping_add(size);
        }
        let last = statements[statements.len() - 1];
        self.steps
            .push(blank_step(last, offset, Action::EndOfSection));
    }

    fn resolve_destinations(&mut self) {
        for position in 0..self.steps.len() {
            let step = self.steps[position];
            let flow = self.target.info(step.opcode).flow;
            if step.action != Action::Next || flow == Flow::Next {
                continue;
            }
            self.steps[position].action =
                match (destination(self.target, step.opcode, step.operands), flow) {
                    (_, Flow::Stop) => barrier(true),
                    (Some(reference), _) => self.direct(&step, flow, reference),
                    (None, Flow::Call) => Action::Call(Callee::UNNAMED),
                    (None, Flow::Jump) => Action::IndirectJump,
                    (None, _) => Action::Unclear,
                };
            // A person's program may halt here, with its results in any register.
            if let Action::Jump(to) | Action::Branch(to) = self.steps[position].action
                && to as usize == position
                && self.owner(to).terms.author != Author::Compiler
            {
                self.steps[position].action = barrier(flow == Flow::Jump);
            }
        }
    }

    fn direct(&mut self, step: &Step, flow: Flow, reference: SymbolRef) -> Action {
        let info = &self.source.symbols[reference.symbol];
        let position = self.position(reference.symbol);
        // A loop may start at a function's own label. Only a compiler's jump there is a call.
        let owner = self.owners.of(step.statement);
        let is_loop = position.is_some()
            && owner.label.and_then(|label| self.position(label)) == position
            && (flow == Flow::Branch
                || (flow == Flow::Jump && owner.terms.author != Author::Compiler));
        let callee = Callee {
            name: Some(self.name(reference.symbol)),
            entry: position.filter(|_| !info.is_weak && !info.is_indirect),
            is_replaceable: info.is_replaceable() && !is_loop,
        };
        let mut prefixes = self.target.isa.convention.opaque_callees.iter();
        let is_opaque =
            position.is_none() && prefixes.any(|each| info.name.starts_with(each.as_bytes()));
        match (flow, position.filter(|_| !self.is_entry(reference.symbol))) {
            _ if reference.addend != 0 || info.is_expression => Action::Unclear,
            (Flow::Call | Flow::Jump, _) if is_opaque => Action::Barrier {
                stops: flow == Flow::Jump,
                moves_stack: true,
            },
            (Flow::Call, _) => Action::Call(callee),
            (Flow::Jump, Some(label)) => Action::Jump(label),
            (Flow::Jump, None) => Action::TailCall(callee),
            (_, Some(label)) => Action::Branch(label),
            (_, None) => {
                let offset = self.steps[self.steps.len() - 1].offset;
                self.steps
                    .push(blank_step(step.statement, offset, Action::TailCall(callee)));
                Action::Branch(self.steps.len() as Position - 1)
            }
        }
    }

    /// A call site's record is three distances: to its start, to its end, and to its landing pad.
    fn find_landing_pads(&mut self) {
        let mentions: Vec<_> = (self.source.references.iter())
            .filter(|each| each.kind == ReferenceKind::ExceptionTable)
            .collect();
        for record in mentions.windows(6) {
            let [start, base, end, from, pad, pad_base] = [0, 1, 2, 3, 4, 5].map(|at| record[at]);
            if start.statement == base.statement
                && end.statement == from.statement
                && pad.statement == pad_base.statement
                && from.symbol == start.symbol
                && pad.statement == end.statement + 1
                && let [Some(start), Some(end), Some(pad_position)] =
                    [start, end, pad].map(|each| self.position(each.symbol))
            {
                for position in start..end {
                    if matches!(self.step(position).action, Action::Call(_)) {
                        self.landing_pads.insert(position, pad_position);
                    }
                }
            }
        }
    }

    fn mark_destinations(&mut self) {
        let mut is_destination = vec![false; self.steps.len()];
        let mut barriers = FxHashMap::default();
        for (position, step) in (0..).zip(&self.steps) {
            match step.action {
                Action::Branch(to) | Action::Jump(to) => is_destination[to as usize] = true,
                Action::Barrier { .. }
                    if step.opcode == BARRIER && self.roles(position).is_none() =>
                {
                    barriers.insert(step.statement, position);
                }
                _ => {}
            }
        }
        for reference in &self.source.references {
            let Some(label) = self.position(reference.symbol) else {
                continue;
            };
            match (reference.kind, barriers.get(&reference.statement)) {
                (ReferenceKind::Entry(_), _) => is_destination[label as usize] = true,
                (ReferenceKind::Unknown | ReferenceKind::Offset, Some(&at))
                    if !self.is_entry(reference.symbol) =>
                {
                    self.barrier_exits.entry(at).or_default().push(label);
                    is_destination[label as usize] = true;
                }
                _ => {}
            }
        }
        for &pad in self.landing_pads.values() {
            is_destination[pad as usize] = true;
        }
        self.is_destination = is_destination;
    }
}

/// The statements of each section, or none where it holds no code; and whether each symbol starts a
/// function.
fn statements_of_code(target: &Target, source: &Source) -> (Vec<Vec<u32>>, Vec<bool>) {
    let symbols = source.symbols.iter();
    let mut is_entry =
        Vec::from_iter(symbols.map(|(_, info)| info.is_function || info.is_global || info.is_weak));
    let mut sections = vec![Vec::new(); source.sections.len()];
    let mut has_code: Vec<bool> = (source.sections.iter())
        .map(|section| section.name.starts_with(b".text"))
        .collect();
    for (index, statement) in (0..).zip(&source.statements) {
        let section = statement.section as usize;
        sections[section].push(index);
        has_code[section] |= statement.kind == Kind::UnknownInstruction;
        if let Some((opcode, operands)) = source.instruction(target, index) {
            has_code[section] = true;
            if target.info(opcode).flow == Flow::Call
                && let Some(callee) = destination(target, opcode, operands)
            {
                is_entry[callee.symbol.0 as usize] = true;
            }
        }
    }
    for (statements, has_code) in sections.iter_mut().zip(has_code) {
        if !has_code {
            statements.clear();
        }
    }
    (sections, is_entry)
}

/// The symbol that a branch, jump or call names as its destination.
fn destination(target: &Target, opcode: Opcode, operands: &[Operand]) -> Option<SymbolRef> {
    operands[target.info(opcode).destination_slot()?].symbol()
}

fn barrier(stops: bool) -> Action {
    Action::Barrier {
        stops,
        moves_stack: false,
    }
}

pub(super) fn blank_step<'a>(statement: u32, offset: u32, action: Action) -> Step<'a> {
    Step {
        statement,
        opcode: BARRIER,
        operands: &[],
        action,
        marks: Marks::default(),
        offset,
        sets_dead_flags: false,
    }
}
