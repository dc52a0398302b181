//! Folds away what the passes should not see: delay slots, data among the code, and flags that nothing reads.

use super::Builder;
use crate::analysis::flags::FlagLiveness;
use crate::{
    Block, BlockId, Extent, Flags, Function, Inst, Memory, Operand, compound, frame_notes, jump,
    unwind,
};
use tdopt_asm::machine::{DirectiveKind, Flow, Opcode, Target};
use tdopt_asm::{Author, Kind, Marks, Source, directive_kind, template};

const ODD_SLOT: &str = "one of its delay slots is not understood";

impl Builder<'_> {
    /// Says whether it has dealt with a statement.
    pub(super) fn fold(&mut self, index: u32) -> Result<bool, &'static str> {
        let (target, statement) = (self.target, &self.source.statements[index as usize]);
        let is_own = statement.section == self.extent.section
            && !statement.marks.has(Marks::INLINE_ASSEMBLY);
        let has_code = || self.function.insts().next().is_some();
        match statement.kind {
            _ if statement.marks.has(Marks::UNCLEAR) => {
                return Err(
                    "some of its text depends on its place or its neighbours, in a way that is not understood",
                );
            }
            _ if statement.marks.has(Marks::ABSORBED) => {}
            Kind::Data(_) if is_own && target.isa.lowering.has_data_in_code() => {
                return Err("it holds data that nothing would keep within reach");
            }
            Kind::Label(symbol)
                if statement.marks.has(Marks::BOUND)
                    && !statement.marks.has(Marks::IMPLIED)
                    && self.unit.starts_block(self.source, symbol) =>
            {
                return Err("one of its labels parts instructions that belong together");
            }
            Kind::Instruction { .. } if self.slot == Some(index) => self.fold_slot(index)?,
            Kind::Unwind if self.slot.is_some() => {
                if !unwind::can_regenerate(target, self.source.body(index)) {
                    self.restrict("it has unwind directives that tdopt cannot write anew");
                }
            }
            Kind::Blank if self.slot.is_some() && statement.marks.has(Marks::BOUNDARY) => {
                return Err(ODD_SLOT);
            }
            Kind::Harmless if statement.marks.has(Marks::LENDS) && has_code() => {
                self.barrier(index, "it holds a directive that code may not cross")
            }
            // No new instruction may come before the start of what the notes describe.
            Kind::Harmless
                if is_own
                    && !has_code()
                    && directive_kind(target.isa, self.source.body(index))
                        == Some(DirectiveKind::HasFrameNotes) =>
            {
                self.block().head.end = index + 1
            }
            Kind::Harmless if is_own && frame_notes::is_fixed(target, self.source.body(index)) => {
                self.restrict("it has unwind directives that tdopt cannot write anew")
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Puts the instruction of a delay slot before its transfer, or drops it if it does nothing.
    fn fold_slot(&mut self, index: u32) -> Result<(), &'static str> {
        let (target, was_open) = (self.target, std::mem::replace(&mut self.is_open, true));
        let nop = Inst::of(target, &target.isa.nop, &[]).expect("it has no variables");
        (self.slot, self.after_code) = (None, index + 1);
        if self.source.instruction(target, index) != Some((nop.opcode, &nop.operands)) {
            self.instruction(index)?;
            let id = BlockId(self.function.blocks.len() as u32 - 1);
            let insts = &mut self.function[id].insts;
            let (mut slot, transfer) = insts.pop().zip(insts.last()).ok_or(ODD_SLOT)?;
            let is_branch = target.info(transfer.opcode).flow == Flow::Branch;
            slot.flags.set(Flags::SPECULATED, is_branch);
            if slot.is_independent_of(target, transfer) {
                insts.insert(insts.len() - 1, slot);
            } else if is_branch && transfer.own_writes(target).is_empty() {
                self.late_slots.push((id, slot));
            } else {
                return Err(ODD_SLOT);
            }
        }
        self.is_open = was_open;
        Ok(())
    }

    /// Puts each such instruction on both ways out of its branch. Blocks must be linked.
    pub(super) fn copy_late_slots(&mut self) -> Result<(), &'static str> {
        let (target, function) = (self.target, &mut self.function);
        for (id, slot) in std::mem::take(&mut self.late_slots) {
            let (taken, next) = function[id]
                .destination()
                .zip(function[id].next)
                .ok_or(ODD_SLOT)?;
            let head = function[next].head.start..function[next].head.start;
            let ways = [
                (vec![slot.clone(), jump(target, taken)], None),
                (vec![slot], Some(next)),
            ];
            let [away, on] = ways.map(|(insts, next)| {
                function.add_block(Block {
                    insts,
                    next,
                    head: head.clone(),
                    ..Block::default()
                })
            });
            function[id].next = Some(on);
            function[id]
                .insts
                .last_mut()
                .ok_or(ODD_SLOT)?
                .set_destination(away);
            function
                .invert_branch(target, id)
                .then_some(())
                .ok_or(ODD_SLOT)?;
            let place = function
                .order
                .iter()
                .position(|&each| each == id)
                .ok_or(ODD_SLOT)?;
            function.order[place + 1..].rotate_right(2);
        }
        Ok(())
    }

    /// What the passes see for an instruction that may be a jump which spoils registers.
    pub(super) fn plain_jump(
        &mut self,
        index: u32,
        opcode: Opcode,
        operands: &[Operand],
    ) -> Opcode {
        let (target, lowering) = (self.target, &self.target.isa.lowering);
        if lowering.far_jump.is_some_and(|far| far.jump == opcode) {
            return target.isa.jump.opcode;
        }
        let Some(table) = lowering.inline_table(opcode) else {
            return opcode;
        };
        self.function.spoiled |= (target.info(opcode).writes(operands)
            | self.source.table_scratch(index))
            & target.call_clobbers;
        table.plain
    }

    /// Marks the instructions that read a table of the compiler's or the linker's.
    pub(super) fn note_data(&mut self, index: u32, inst: &mut Inst) -> Result<(), &'static str> {
        let (target, isa) = (self.target, self.target.isa);
        let names_entry = inst
            .symbols()
            .filter_map(|each| each.relocation)
            .any(|id| isa[id].names_entry && !isa[id].is_lazy);
        if names_entry && target.info(inst.opcode).loads {
            (inst.memory, inst.flags) = (Memory::Pool, inst.flags | Flags::PLAIN);
        } else if self.source.tables.contains_key(&index) {
            (inst.memory, inst.flags) = (Memory::Pool, inst.flags | Flags::LABELLED);
        } else if isa[inst.opcode].sets_up_global_pointer {
            let is_first = self.function.blocks.len() == 1
                && self
                    .function
                    .insts()
                    .all(|each| target.info(each.opcode).record.sets_up_global_pointer);
            is_first
                .then_some(())
                .ok_or("it sets up its global pointer elsewhere than at its start")?;
        }
        Ok(())
    }

    /// A compound and its steps, whose accesses are what the compiler says of the whole.
    pub(super) fn steps(&self, index: u32, mut whole: Inst) -> Vec<Inst> {
        let (target, marks) = (self.target, self.source.statements[index as usize].marks);
        let is_list = tdopt_asm::lists::class(target, whole.opcode).is_some();
        whole
            .flags
            .set(Flags::PLAIN, is_list && self.function.terms.is_plain(marks));
        let steps = self.source.steps(target, index).into_iter();
        let mut insts = compound::with_steps(
            whole,
            steps.map(|(opcode, operands)| (opcode, operands.into())),
        );
        let (flags, alias_class) = (insts[0].flags, insts[0].alias_class);
        for step in insts
            .iter_mut()
            .filter(|step| is_list && target.info(step.opcode).accesses_memory())
        {
            (step.flags, step.alias_class) = (step.flags | flags, alias_class);
        }
        insts
    }
}

/// Gives each instruction the form that says least of the flags, and says what new code may use.
pub(super) fn finish(target: &Target, source: &Source, extent: &Extent, function: &mut Function) {
    let lowering = &target.isa.lowering;
    function.features.0 |= lowering.spare_flags.0;
    // Code may be kept from reading itself, unless the file has literals already.
    for literal in lowering
        .literals
        .iter()
        .filter(|_| !source.literals.is_empty())
    {
        function.features.0 |= target.isa[literal.constant].requires.0;
    }
    function.shares_flags = function.is_exact
        || function.terms.author == Author::Unknown
        || extent
            .names
            .iter()
            .any(|&name| source.symbols[name].is_outlined());
    if lowering.flags.is_none() {
        return;
    }
    let liveness = FlagLiveness::new(target, function);
    for id in function.order.clone() {
        let mut live = liveness.leaving(function, id);
        for inst in function[id].insts.iter_mut().rev() {
            let before = liveness.before(inst, live);
            if inst.transfer.is_none() && !inst.flags.has(Flags::FROZEN) {
                drop_dead_flags(target, inst, live);
            }
            live = before;
        }
    }
}

fn drop_dead_flags(target: &Target, inst: &mut Inst, live: u8) {
    let (info, mut forms) = (
        target.info(inst.opcode),
        target.isa.lowering.flag_forms.iter(),
    );
    let plain = |form: &tdopt_asm::machine::FlagForm| {
        Some((
            form.plain.opcode,
            template::convert(
                target,
                [&form.setting, &form.plain],
                inst.opcode,
                &inst.operands,
            )?,
        ))
    };
    let is_needless = live & !info.record.kept_flags == 0 && !info.implicit_defs.is_empty();
    if let Some(plain) = is_needless.then(|| forms.find_map(plain)).flatten() {
        (inst.opcode, inst.operands) = plain;
    } else if live & info.record.passed_flags == 0 {
        inst.opcode = info.testing.unwrap_or(inst.opcode);
    }
}
