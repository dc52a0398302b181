//! Builds a function's blocks from its statements.

mod fold;
mod link;

use crate::{
    Block, BlockId, Extent, Flags, Function, FunctionId, Inst, Memory, Operands, Transfer,
    TransferKind, Unit, Uses, constant, indirect, pointers, reachability, unwind,
};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::machine::{BARRIER, Features, Flow, RegSet, Target};
use tdopt_asm::{
    Assumptions, Author, Cursor, Kind, Marks, SectionRole, Source, Symbol, SymbolRef, Terms,
    expression, pattern,
};

/// Routines that return twice or inspect their caller's frame.
const FRAME_OBSERVERS: [&str; 7] = [
    "setjmp",
    "sigsetjmp",
    "savectx",
    "vfork",
    "getcontext",
    "swapcontext",
    "Unwind_Resume",
];

/// The function, or the reason to leave it untouched.
pub fn build(
    target: &Target,
    source: &Source,
    unit: &Unit,
    id: FunctionId,
    assumptions: Assumptions,
) -> Result<Function, &'static str> {
    let extent = &unit.extents[id.index()];
    let Range { start, end } = extent.statements;
    let terms = Terms::of(target, source, assumptions, start..end);
    if terms.allows(|facts| facts.must_stay) {
        return Err("one of its attributes promises what assembly does not show");
    }
    if extent.shares_data {
        return Err("it shares data among its code with another function");
    }
    let is_code = |each: &tdopt_asm::Statement| {
        matches!(
            each.kind,
            Kind::Instruction { .. } | Kind::UnknownInstruction
        )
    };
    if let Some(&(last, _)) = source.declared(start..end).last()
        && source.statements[start as usize..last as usize]
            .iter()
            .any(is_code)
    {
        return Err("a `tdopt:` comment for the whole function comes after its first instruction");
    }
    let changes =
        source.features[source.features.partition_point(|change| change.0 <= start)..].iter();
    let features = changes
        .take_while(|change| change.0 < end)
        .fold(source.features_at(start), |all, change| {
            Features(all.0 & change.1.0)
        });
    let function = Function {
        id,
        blocks: Vec::new(),
        order: Vec::new(),
        features,
        terms,
        is_exact: false,
        shares_flags: false,
        trailers: Vec::new(),
        spoiled: RegSet::EMPTY,
        avoids_errata: false,
        reserved: terms.reserved | target.removed_by(features) | RegSet::of(target.stack_pointer()),
        restriction: None,
        is_restructured: false,
        is_lifted: false,
        is_measured: false,
        vars: Vec::new(),
        cache: Default::default(),
    };
    let mut builder = Builder {
        target,
        source,
        unit,
        extent,
        function,
        labels: FxHashMap::default(),
        after_code: start,
        is_open: false,
        next_flags: Flags::default(),
        is_call_opaque: false,
        frozen_until: None,
        entered_later: Vec::new(),
        slot: None,
        late_slots: Vec::new(),
    };
    builder.open_block();
    for index in start..end {
        builder.statement(index)?;
    }
    builder.link();
    builder.copy_late_slots()?;
    if terms.author == Author::Unknown {
        builder.keep_registers("it is not known to follow the calling convention");
    } else if extent
        .names
        .iter()
        .any(|&name| source.symbols[name].has_own_convention)
    {
        builder.keep_registers("it has a convention of its own");
    }
    let Builder {
        mut function,
        labels,
        ..
    } = builder;
    indirect::resolve(target, source, unit, &labels, &mut function)?;
    reachability::audit(target, &mut function)?;
    if target.isa.lowering.is_needed() {
        fold::finish(target, source, extent, &mut function);
    }
    if !terms.distinct_pointers.is_empty() {
        pointers::classify(target, source, &mut function, terms.distinct_pointers);
    }
    Ok(function)
}

struct Builder<'a> {
    target: &'a Target,
    source: &'a Source<'a>,
    unit: &'a Unit,
    extent: &'a Extent,
    function: Function,
    labels: FxHashMap<Symbol, BlockId>,
    /// The first statement that the last instruction, with its unwind directives, does not own.
    after_code: u32,
    /// The last block can take more instructions.
    is_open: bool,
    next_flags: Flags,
    is_call_opaque: bool,
    /// Within a frozen sequence: its index, or `usize::MAX` if only the block's end is awaited.
    frozen_until: Option<usize>,
    /// Blocks that a transfer goes to in a way that is not understood.
    entered_later: Vec<BlockId>,
    /// The statement in the delay slot of the last instruction, until it is read.
    slot: Option<u32>,
    /// The instructions in delay slots that change what their branches read, each with its block.
    late_slots: Vec<(BlockId, Inst)>,
}

impl Builder<'_> {
    fn restrict(&mut self, reason: &'static str) {
        self.function.restriction.get_or_insert(reason);
    }

    fn keep_registers(&mut self, reason: &'static str) {
        self.restrict(reason);
        self.function.is_exact = true;
    }

    fn open_block(&mut self) {
        self.function.add_block(Block {
            head: self.after_code..self.after_code,
            ..Block::default()
        });
        self.is_open = true;
        self.frozen_until = self.frozen_until.filter(|&sequence| sequence != usize::MAX);
    }

    fn block(&mut self) -> &mut Block {
        if !self.is_open {
            self.open_block();
        }
        self.function.blocks.last_mut().expect("a block was opened")
    }

    fn statement(&mut self, index: u32) -> Result<(), &'static str> {
        let statement = &self.source.statements[index as usize];
        if statement.marks.has(Marks::OFF) && statement.kind != Kind::Blank {
            return Err("it lies between `tdopt: off` and `tdopt: on`");
        }
        if self.target.isa.lowering.is_needed() && self.fold(index)? {
            return Ok(());
        }
        let is_inline = statement.marks.has(Marks::INLINE_ASSEMBLY);
        let is_foreign = statement.section != self.extent.section;
        match statement.kind {
            Kind::Unexpanded => return Err("it uses macros, repetition or conditional assembly"),
            Kind::Blank if statement.marks.has(Marks::BOUNDARY) && !is_foreign => self.barrier(
                index,
                "it holds a compiler's barrier, or the edge of a `no-volatile` region",
            ),
            Kind::Blank
                if statement.marks.has(Marks::DECLARATION)
                    && self.function.blocks.len() == 1
                    && self.block().insts.is_empty() =>
            {
                self.block().head.end = index + 1
            }
            Kind::Label(symbol) if !is_foreign && self.unit.starts_block(self.source, symbol) => {
                self.label(index, symbol)?
            }
            Kind::UnknownInstruction if self.source.assembly(index).is_some() => {
                self.assembly(index)
            }
            Kind::Instruction { opcode, .. } if is_inline => {
                self.check_addresses(index)?;
                self.barrier(index, "it holds inline assembly");
                // The audit does not look inside, so any result there may be a wipe.
                let info = self.target.info(opcode);
                self.function.is_exact |=
                    info.def_slots != 0 && !info.record.has_side_effects && !info.accesses_memory();
            }
            _ if is_inline => self.barrier(index, "it holds inline assembly"),
            _ if is_foreign => {}
            Kind::Label(symbol) if self.unit.uses(symbol).has(Uses::PARTNER) => {
                self.next_flags.set(Flags::LABELLED, true);
                if self.source.symbols[symbol].is_numeric {
                    self.next_flags.set(Flags::FROZEN, true);
                    self.restrict("a relocation names one of its numeric labels");
                }
            }
            Kind::Instruction { .. } => self.instruction(index)?,
            Kind::UnknownInstruction => {
                self.check_unknown_text(index)?;
                self.barrier(index, "it holds an unknown instruction");
            }
            Kind::Data(_) => {
                self.check_unknown_text(index)?;
                self.barrier(index, "it holds data");
            }
            Kind::Directive | Kind::EndUnwind => {
                self.barrier(index, "it holds a directive that code may not cross")
            }
            Kind::Align(_) if self.is_before_label(index) => {}
            Kind::Align(_) | Kind::StartUnwind if self.block().insts.is_empty() => {
                self.block().head.end = index + 1
            }
            Kind::Align(_) | Kind::StartUnwind => {
                self.barrier(index, "it holds a directive that code may not cross")
            }
            Kind::Unwind if !unwind::can_regenerate(self.target, self.source.body(index)) => {
                self.restrict("it has unwind directives that tdopt cannot write anew");
                self.unwind_directive(index);
            }
            Kind::Unwind => self.unwind_directive(index),
            Kind::OpaqueCall => {
                self.is_call_opaque = true;
                self.barrier(index, "it makes a call with a convention of its own");
            }
            _ => {}
        }
        Ok(())
    }

    fn unwind_directive(&mut self, index: u32) {
        if self.block().insts.is_empty() {
            self.block().head.end = index + 1;
        } else {
            self.after_code = index + 1;
        }
    }

    fn is_before_label(&self, index: u32) -> bool {
        let mut rest = self.source.statements[index as usize..self.extent.statements.end as usize]
            .iter()
            .take(64);
        rest.find_map(|statement| match statement.kind {
            _ if statement.section != self.extent.section => None,
            Kind::Label(symbol) => self.unit.starts_block(self.source, symbol).then_some(true),
            Kind::Align(_) | Kind::Blank | Kind::LineNumber | Kind::Harmless => None,
            _ => Some(false),
        }) == Some(true)
    }

    fn label(&mut self, index: u32, symbol: Symbol) -> Result<(), &'static str> {
        let uses = self.unit.uses(symbol);
        if uses.has(Uses::OFFSET) {
            return Err("an address is computed from one of its labels");
        }
        if !self.block().insts.is_empty() {
            self.open_block();
        }
        let is_name = self.extent.names.contains(&symbol);
        let is_entry =
            !is_name && uses.has(Uses::UNKNOWN | Uses::FOREIGN | Uses::EXCEPTION | Uses::CALL);
        if uses.has(Uses::EXCEPTION) {
            self.restrict("it has an exception table");
        } else if is_entry {
            self.restrict("other code may enter it in the middle");
        }
        if uses.has(Uses::PARTNER) {
            self.next_flags.set(Flags::LABELLED | Flags::FROZEN, true);
            self.restrict("a relocation names the label of a block");
        }
        let is_pinned = uses.has_other_than(Uses::BRANCH);
        if is_pinned && self.source.symbols[symbol].is_numeric {
            self.restrict("the address of a numeric label is taken");
        }
        let block = self.block();
        block.head.end = index + 1;
        block.is_entry |= is_entry;
        block.is_pinned |= is_pinned || is_name;
        self.labels
            .insert(symbol, BlockId(self.function.blocks.len() as u32 - 1));
        Ok(())
    }

    fn barrier(&mut self, index: u32, reason: &'static str) {
        self.restrict(reason);
        self.verbatim(index, Transfer::new(self.target, TransferKind::Unknown));
    }

    fn assembly(&mut self, index: u32) {
        let roles = self.source.assembly(index).expect("it is described").roles;
        let reserved = self.function.reserved - RegSet::of(self.target.stack_pointer());
        self.verbatim(index, Transfer::of_assembly(self.target, roles, reserved));
    }

    fn verbatim(&mut self, index: u32, transfer: Box<Transfer>) {
        let mut inst = Inst::new(BARRIER, Operands::new()).at(Some(index));
        inst.flags = Flags::FROZEN;
        inst.transfer = Some(transfer);
        self.block().insts.push(inst);
        self.after_code = index + 1;
    }

    /// Text that is not understood may still name a place by its distance from here.
    fn check_unknown_text(&self, index: u32) -> Result<(), &'static str> {
        let mut text = Cursor::new(self.source.body(index));
        let mnemonic = text.name();
        let names_here =
            expression::names(text.rest()).any(|name| name == expression::Name::Plain(b"."));
        let transfers = self.target.may_transfer(mnemonic);
        let is_own_label = |name: expression::Name| match name {
            expression::Name::Plain(name) => self
                .source
                .symbols
                .find(name)
                .is_some_and(|symbol| self.unit.is_inner_label(self.source, symbol)),
            expression::Name::Numeric(..) => true,
        };
        let is_data = matches!(self.source.statements[index as usize].kind, Kind::Data(_));
        let mut setups = self.target.isa.hardware_loops.iter();
        let may_start_loop = match is_data {
            true => setups.any(|each| self.function.has(self.target, each.setup)),
            false => pattern::is_listed(mnemonic, self.target.isa.syntax.loop_mnemonics),
        };
        if names_here || transfers {
            Err("a branch or an address in it is given as a number")
        } else if may_start_loop {
            Err("an unknown instruction in it may start a loop")
        } else if !self.source.is_compiler_output
            && expression::names(text.rest()).any(is_own_label)
        {
            Err("an unknown instruction or data in it names a label")
        } else {
            Ok(())
        }
    }

    fn check_addresses(&self, index: u32) -> Result<(), &'static str> {
        let Some((opcode, operands)) = self.source.instruction(self.target, index) else {
            return Ok(());
        };
        let info = self.target.info(opcode);
        let is_discarded = |slot: usize| {
            operands[slot]
                .defined()
                .is_some_and(|var| constant::hardwired(self.target, var).is_some())
        };
        let is_hint = info
            .result
            .is_some_and(|(slot, _)| is_discarded(slot.into()));
        if info.reads_pc && !is_hint && !operands.iter().any(|operand| operand.symbol().is_some()) {
            return Err("it reads the address of an instruction");
        }
        Ok(())
    }

    fn instruction(&mut self, index: u32) -> Result<(), &'static str> {
        self.check_addresses(index)?;
        let (target, marks) = (self.target, self.source.statements[index as usize].marks);
        let (opcode, operands) = self
            .source
            .instruction(target, index)
            .expect("it is an instruction");
        let opcode = self.plain_jump(index, opcode, operands);
        let info = target.info(opcode);
        if target
            .isa
            .hardware_loops
            .iter()
            .any(|each| each.setup == opcode || each.end == opcode)
        {
            return Err("it holds a hardware loop");
        }
        let mut inst = Inst::new(opcode, Operands::from_slice(operands)).at(Some(index));
        self.block();
        let mut is_frozen = info.record.is_frozen
            || info.record.sets_up_global_pointer
            || (info.is_pure && inst.own_writes(target).is_empty());
        for reference in operands.iter().filter_map(|operand| operand.symbol()) {
            is_frozen |= reference
                .relocation
                .is_some_and(|id| target.isa[id].is_frozen);
            self.note_symbol(&mut inst, reference);
        }
        let sequences = target.isa.frozen_sequences;
        self.frozen_until = match self.frozen_until {
            Some(open)
                if sequences
                    .get(open)
                    .is_some_and(|sequence| sequence.last.contains(&opcode)) =>
            {
                Some(usize::MAX)
            }
            None => sequences
                .iter()
                .position(|sequence| sequence.first.contains(&opcode)),
            open => open,
        };
        if is_frozen || self.frozen_until.is_some() {
            inst.flags.set(Flags::FROZEN, true);
            let is_compiled = self.source.is_compiler_output && self.frozen_until.is_none();
            let signs = is_compiled && target.signing(opcode).is_some();
            inst.flags.set(Flags::SIGNS, signs);
            let is_pad = is_compiled && target.isa.landing_pads.contains(&opcode);
            if !signs && !is_pad && !info.record.sets_up_global_pointer && !self.is_filler(&inst) {
                self.restrict("it holds instructions that must stay as they are");
            }
        }
        inst.flags = inst.flags | std::mem::take(&mut self.next_flags);
        let is_plain = self.function.terms.is_plain(marks);
        inst.flags.set(
            Flags::PLAIN,
            is_plain && info.accesses_memory() && !info.record.has_side_effects,
        );
        inst.flags.set(Flags::VOLATILE, marks.has(Marks::VOLATILE));
        inst.flags.set(Flags::SPILL, marks.has(Marks::SPILL));
        inst.flags.set(Flags::LOCAL, marks.has(Marks::LOCAL));
        if info.flow == Flow::Branch {
            inst.flags.set(
                Flags::CHECK,
                self.function.terms.may_hide_barriers() && self.source.is_compiler_output,
            );
            if let Some(taken) = self.source.fact(index).taken {
                inst.flags.set(Flags::WEIGHED, true);
                self.block().taken = taken;
            }
        } else if marks.has(Marks::PLAIN) {
            inst.alias_class.of_type = self.source.fact(index).type_class;
        }
        self.note_data(index, &mut inst)?;
        if self.source.is_opaque(target, index)
            || (info.record.is_opaque && inst.flags.has(Flags::FROZEN))
        {
            inst.transfer = Some(Transfer::new(target, TransferKind::Unknown));
            self.restrict("it holds an instruction that may use any register");
        }
        match constant::expand(target, opcode, operands) {
            Some(steps) => {
                let flags = inst.flags;
                self.block()
                    .insts
                    .extend(steps.into_iter().map(|step| Inst {
                        flags,
                        ..step.at(Some(index))
                    }));
            }
            None if info.compound.is_some() => {
                let insts = Some(self.steps(index, inst)).filter(|_| target.core.has_interlocks);
                self.block()
                    .insts
                    .extend(insts.ok_or("the timing of one of its instructions is not known")?);
            }
            None => self.block().insts.push(inst),
        }
        self.after_code = index + 1;
        self.is_open = matches!(target.final_flow(opcode), Flow::Next | Flow::Call);
        self.slot = info.destination.and_then(|_| self.source.slot_of(index));
        Ok(())
    }

    /// Whether it is one of the no-ops that an unoptimizing compiler leaves for debuggers to stop at.
    /// Those at the entry are room for patches.
    fn is_filler(&self, inst: &Inst) -> bool {
        let (target, source) = (self.target, self.source);
        let is_nop = |each: &Inst| {
            Inst::of(target, &target.isa.nop, &[]).is_some_and(|nop| nop.is_same_as(each))
        };
        let has_frame = || {
            let mut earlier = self.function.blocks.iter().flat_map(|block| &block.insts);
            earlier.any(|each| each.own_writes(target).contains(target.stack_pointer()))
        };
        source.is_compiler_output && self.frozen_until.is_none() && is_nop(inst) && has_frame()
    }

    fn note_symbol(&mut self, inst: &mut Inst, reference: SymbolRef) {
        let (info, symbol) = (
            self.target.info(inst.opcode),
            &self.source.symbols[reference.symbol],
        );
        if symbol.is_numeric && info.destination.is_none() {
            inst.flags.set(Flags::FROZEN, true);
            self.restrict("the address of a numeric label is taken");
        }
        let bare = &symbol.name[symbol.name.iter().take_while(|&&byte| byte == b'_').count()..];
        if FRAME_OBSERVERS.iter().any(|name| name.as_bytes() == bare) {
            self.restrict("it uses `setjmp` or unwinding");
        } else if symbol.has_own_convention && info.destination.is_some() {
            self.keep_registers("it calls a function with a convention of its own");
        }
        let role = self
            .source
            .definition(reference.symbol)
            .map(|label| self.source.sections[label.section as usize].role);
        let is_only_read = info.loads
            && !info.stores
            && info
                .addresses
                .iter()
                .flatten()
                .all(|address| address.offset.is_some());
        if is_only_read && symbol.is_temporary() && role == Some(SectionRole::ReadOnly) {
            inst.memory = Memory::Pool;
        }
    }
}
