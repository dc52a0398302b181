//! Instructions: their operands, timing classes and sizes, and the records that add to them.

use super::Reader;
use super::encodings::stated_bits;
use super::expr::{Scope, Sort};
use super::item::{Checked, Def, Item, counted, fail, keep};
use super::operands::Declared;
use super::statements::{accesses, behaviour, commuting_inputs};
use super::syntax::instruction_syntax;
use crate::model::*;

/// What an instruction says that it reads and writes.
pub(super) struct Roles<'a> {
    /// `Outs`, then the rest of `Ins`.
    pub operands: Vec<Declared<'a>>,
    pub out_count: usize,
    /// The places in `operands` of `Ins`, in their order.
    pub ins: Vec<u8>,
    pub defs: Vec<(Item<'a>, Reg)>,
    pub uses: Vec<(Item<'a>, Reg)>,
}

impl<'a> Reader<'a> {
    pub(super) fn class_width(&self, kind: OperandKind) -> Option<u16> {
        self.class_of(kind).map(|class| class.width)
    }

    pub(super) fn class_of(&self, kind: OperandKind) -> Option<&RegisterClass> {
        match kind {
            OperandKind::Register(class) => Some(&self.classes[class.index()]),
            _ => None,
        }
    }

    pub(super) fn opcode(&self, item: Item) -> Checked<Opcode> {
        Ok(Opcode(self.tables.instructions.find(item)? as u16))
    }

    pub(super) fn write_id(&self, item: Item) -> Checked<WriteId> {
        Ok(WriteId(self.tables.writes.find(item)? as u16))
    }

    pub(super) fn read_id(&self, item: Item) -> Checked<ReadId> {
        Ok(ReadId(self.tables.reads.find(item)? as u16))
    }

    pub(super) fn roles(&self, def: Def<'a>) -> Checked<Roles<'a>> {
        let mut operands = self.declarations(def.get("Outs"))?;
        if let Some(out) = operands
            .iter()
            .find(|out| self.class_of(out.kind).is_none())
        {
            return fail(
                out.item
                    .error(format!(
                        "`${}` is in `Outs`, but is not a register",
                        out.name
                    ))
                    .help("move it to `Ins`"),
            );
        }
        let (out_count, mut ins) = (operands.len(), Vec::new());
        for input in self.declarations(def.get("Ins"))? {
            let tied = operands.iter().position(|out| out.name == input.name);
            ins.push(tied.unwrap_or(operands.len()) as u8);
            match tied {
                None => operands.push(input),
                Some(at) if operands[at].kind == input.kind => {}
                Some(_) => {
                    return fail(input.item.error(format!(
                        "`${}` has one kind in `Outs` and another in `Ins`",
                        input.name
                    )));
                }
            }
        }
        if let Some(extra) = operands.get(MAX_OPERANDS) {
            return fail(extra.item.error(format!(
                "an instruction may have only {MAX_OPERANDS} operands"
            )));
        }
        let fixed = |field| -> Checked<Vec<_>> {
            def.get(field)
                .list()?
                .into_iter()
                .map(|item| Ok((item, self.reg(item)?)))
                .collect()
        };
        Ok(Roles {
            operands,
            out_count,
            ins,
            defs: fixed("Defs")?,
            uses: fixed("Uses")?,
        })
    }

    /// The `SchedWrite`s, at least one, and the `SchedRead`s of an instruction.
    fn sched(
        &self,
        def: Def,
        outputs: usize,
        inputs: usize,
    ) -> Checked<(Vec<WriteId>, Vec<ReadId>)> {
        let list = def.get("Sched");
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        for item in list.list()? {
            if item.def()?.is_a("SchedWrite") {
                writes.push(self.write_id(item)?);
            } else {
                reads.push(self.read_id(item)?);
            }
        }
        if writes.is_empty() {
            let error = def
                .error(format!("`{}` has no timing", def.name()))
                .label("its `Sched` has no `SchedWrite`");
            return fail(
                error.help("add `let Sched = [...];` with the `SchedWrite` of its result"),
            );
        }
        for (given, most, class, role) in [
            (writes.len(), outputs.max(1), "`SchedWrite`", "output"),
            (reads.len(), inputs, "`SchedRead`", "input"),
        ] {
            if given > most {
                let error = list.error(format!("`{}` has {}", def.name(), counted(given, class)));
                return fail(
                    error.help(format!("give at most {most}: one for each {role} register")),
                );
            }
        }
        Ok((writes, reads))
    }

    pub(super) fn instruction(&self, def: Def<'a>) -> Checked<Instruction> {
        let roles = self.roles(def)?;
        let syntax = instruction_syntax(def.get("Syntax"), &roles.operands)?;
        let encoding = def
            .get("Encoding")
            .optional(|item| instruction_syntax(item, &roles.operands))?;
        let behaviour = behaviour(self, def, &roles)?;

        let is_register = |&at: &u8| {
            self.class_of(roles.operands[usize::from(at)].kind)
                .is_some()
        };
        let inputs: Vec<u8> = roles.ins.iter().copied().filter(is_register).collect();
        let accesses = accesses(behaviour.statements);
        let outputs = roles.out_count + roles.defs.len();
        let stores = accesses.iter().any(|access| access.is_store);
        let (writes, reads) = self.sched(
            def,
            outputs + usize::from(stores),
            inputs.len() + roles.uses.len(),
        )?;
        let of_outputs = &writes[writes.len().saturating_sub(outputs)..];
        let write = |place: usize| *of_outputs.get(place).unwrap_or(&writes[0]);
        let read = |place: usize| *reads.get(place).unwrap_or(&ReadId(0));
        let operands = roles
            .operands
            .iter()
            .enumerate()
            .map(|(at, operand)| OperandSlot {
                name: keep(operand.name),
                kind: operand.kind,
                write: (at < roles.out_count).then(|| write(at)),
                read: inputs
                    .iter()
                    .position(|&input| usize::from(input) == at)
                    .map(read),
                is_high_half: operand.is_high_half,
            });
        let operands: &[_] = Vec::from_iter(operands).leak();
        let defs = roles
            .defs
            .iter()
            .zip(roles.out_count..)
            .map(|(&(_, reg), at)| (reg, write(at)));
        let uses = roles
            .uses
            .iter()
            .zip(inputs.len()..)
            .map(|(&(_, reg), at)| (reg, read(at)));

        let count = def
            .get("Count")
            .within(0..=u8::MAX / self.instruction_size)?;
        let size = def.get("Size").optional(|item| item.within(0..=u8::MAX))?;
        let size = size.or(stated_bits(def).map(|bits| (bits.len() / 8) as u8));
        let size = size.unwrap_or(count * self.instruction_size);
        let linked_size = def
            .get("LinkedSize")
            .optional(|item| item.within(0..=size))?;
        let flag = |field| def.get(field).flag();
        let sorts = Vec::from_iter(operands.iter().map(|slot| match Sort::of(slot.kind) {
            Sort::Register => (slot.name, Sort::Number),
            sort => (slot.name, sort),
        }));
        let numbers = Scope::variables(self, &sorts);
        Ok(Instruction {
            name: if def.record.is_anonymous {
                syntax.mnemonic
            } else {
                keep(def.name())
            },
            syntax,
            encoding,
            is_written_as_bits: self.is_written_as_bits(def)?,
            operands,
            when: def.get("When").optional(|item| numbers.condition(item))?,
            implicit_defs: Vec::from_iter(defs).leak(),
            implicit_uses: Vec::from_iter(uses).leak(),
            statements: behaviour.statements,
            has_semantics: behaviour.has_semantics,
            simulated: behaviour.simulated,
            accesses,
            scratch_operands: behaviour.scratch_operands,
            scratch_registers: behaviour.scratch_registers,
            commutes: commuting_inputs(operands, behaviour.statements)
                .filter(|_| behaviour.has_semantics),
            opposite: None,
            write: writes[0],
            parts: def.get("Parts").each(|item| self.write_id(item))?,
            requires: self.required_features(def)?,
            size,
            count,
            linked_size: linked_size.unwrap_or(size),
            near_size: def.get("NearSize").optional(|item| {
                Ok((
                    item.within(0..=size)?,
                    def.get("NearReach").within(0..=u32::MAX)?,
                ))
            })?,
            has_exact_size: flag("HasExactSize")?,
            short_forms: &[],
            preferred_aliases: &[],
            rules: &[],
            has_side_effects: flag("HasSideEffects")?,
            is_opaque: flag("IsOpaque")?,
            is_breakpoint: flag("IsBreakpoint")?,
            is_frozen: flag("IsFrozen")?,
            stops: flag("Stops")?,
            has_fixed_registers: flag("HasFixedRegisters")?
                || operands.iter().any(|slot| slot.is_high_half),
            has_distinct_outputs: flag("HasDistinctOutputs")?,
            needs_aligned_base: flag("NeedsAlignedBase")?,
            is_predicable: flag("IsPredicable")?,
            is_virtual: flag("IsVirtual")?,
            sets_up_global_pointer: flag("SetsUpGlobalPointer")?,
            kept_flags: def.get("KeptFlags").within(0..=u8::MAX)?,
            passed_flags: def.get("PassedFlags").within(0..=u8::MAX)?,
            varies: None,
        })
    }

    pub(super) fn short_form(&self, def: Def) -> Checked<(Opcode, ShortForm)> {
        let call = def.get("Pattern").call()?;
        let (opcode, instruction) = self.applied_to_all(&call)?;
        let mut constraints = Vec::new();
        for (at, (&item, slot)) in call.args.iter().zip(instruction.operands).enumerate() {
            let own = if item.value.is_unset() {
                Constraint::Any
            } else if item.def().is_ok_and(|def| def.is_a("Operand")) {
                let kind = self.operand_kind(item)?;
                self.check_kind(item, kind, slot)?;
                Constraint::Kind(kind)
            } else {
                match self.literal(item, slot)? {
                    Argument::Register(reg) => Constraint::Register(reg),
                    Argument::Number(number) => Constraint::Number(number),
                    _ => return fail(item.error("a short form cannot depend on text")),
                }
            };
            let earlier = call.args[..at]
                .iter()
                .position(|other| item.name.is_some() && other.name == item.name);
            constraints.push(match earlier {
                None => own,
                Some(first) if own == Constraint::Any || own == constraints[first] => {
                    Constraint::SameAs(first as u8)
                }
                Some(_) => {
                    return fail(
                        item.error("a name takes its kind where it first stands")
                            .help("write only the name here"),
                    );
                }
            });
        }
        let mut requires = self.required_features(def)?;
        if def.get("SpoilsFlags").flag()? {
            requires.0 |= self.spare_flags(def)?.0;
        }
        let form = ShortForm {
            constraints: constraints.leak(),
            size: def.get("Size").within(0..=u8::MAX)?,
            requires,
        };
        Ok((opcode, form))
    }

    pub(super) fn add_opposites(&mut self, def: Def) -> Checked<()> {
        let pair = [
            self.opcode(def.get("First"))?,
            self.opcode(def.get("Second"))?,
        ];
        for (field, this, other) in [("First", pair[0], pair[1]), ("Second", pair[1], pair[0])] {
            let kinds = |opcode: Opcode| {
                self.instructions[opcode.index()]
                    .operands
                    .iter()
                    .map(|slot| slot.kind)
            };
            if !kinds(this).eq(kinds(other)) {
                return fail(def.error("opposite branches must have the same kinds of operand"));
            }
            let branch = &mut self.instructions[this.index()];
            if !branch.has_semantics || !matches!(branch.statements, [Statement::Branch { .. }]) {
                let error = def
                    .get(field)
                    .error(format!("`{}` is not a conditional branch", branch.name));
                return fail(error.help("its `Semantics` must be one `(branch ...)`"));
            }
            // Two spellings of one condition may share an opposite, which keeps its first.
            branch.opposite.get_or_insert(other);
        }
        Ok(())
    }

    pub(super) fn hardware_loop(&self, def: Def) -> Checked<HardwareLoop> {
        let (setup, end) = (self.opcode(def.get("Setup"))?, self.opcode(def.get("End"))?);
        let kinds = |opcode: Opcode| {
            Vec::from_iter(
                self.instructions[opcode.index()]
                    .operands
                    .iter()
                    .map(|slot| slot.kind),
            )
        };
        if !matches!(
            kinds(setup)[..],
            [OperandKind::Register(_), OperandKind::Immediate(_)]
        ) {
            return fail(
                def.get("Setup")
                    .error("it must take a register and then a number"),
            );
        }
        let record = &self.instructions[end.index()];
        let branches = record
            .statements
            .iter()
            .any(|each| matches!(each, Statement::Branch { .. }));
        if !branches || record.size != 0 || !matches!(kinds(end)[..], [OperandKind::Address(_)]) {
            let error = def
                .get("End")
                .error("it must be a branch of no size, with only a label for its operand");
            return fail(error.help("give it a `(branch ...)` and a `Count` of 0"));
        }
        Ok(HardwareLoop {
            setup,
            end,
            fewest_instructions: def.get("FewestInstructions").within(1..=u8::MAX)?,
            before: def.get("Before").each(Item::text)?,
            after: def.get("After").each(Item::text)?,
        })
    }

    /// The instruction of a compound.
    pub(super) fn whole(&self, def: Def) -> Checked<Opcode> {
        let whole = self.opcode(def.get("Whole"))?;
        let record = &self.instructions[whole.index()];
        let names_register = |slot: &OperandSlot| slot.write.is_some();
        if !record.has_semantics
            || !record.statements.is_empty()
            || record.operands.iter().any(names_register)
        {
            let error = def
                .get("Whole")
                .error("its steps must say all that it does");
            return fail(error.help("give it `Semantics = []`, and put its operands in `Ins`"));
        }
        Ok(whole)
    }

    pub(super) fn compound(&self, def: Def) -> Checked<Compound> {
        let whole = self.whole(def)?;
        let record = &self.instructions[whole.index()];
        let sorts = record
            .operands
            .iter()
            .map(|slot| (slot.name, Sort::of(slot.kind)));
        let scope = Scope::variables(self, &Vec::from_iter(sorts));
        let steps = def.get("Steps").each(|item| scope.template(item))?;
        let is_plain = |(place, step): (usize, &Template)| {
            let record = &self.instructions[step.opcode.index()];
            let goes_on = |each: &Statement| match each {
                Statement::Jump { .. } => place + 1 == steps.len(),
                Statement::Branch { .. } | Statement::Call { .. } => false,
                _ => true,
            };
            record.has_semantics && record.statements.iter().all(goes_on)
        };
        if steps.is_empty() || !steps.iter().enumerate().all(is_plain) {
            return fail(
                def.get("Steps")
                    .error("give steps that have `Semantics`, of which only the last may jump"),
            );
        }
        Ok(Compound {
            whole,
            steps,
            routine_jumps: def.get("RoutineJumps").within(0..=u8::MAX)?,
            list: None,
        })
    }

    pub(super) fn erratum(&self, def: Def) -> Checked<Erratum> {
        Ok(Erratum {
            switches: def.get("Switches").each(Item::text)?,
            second: def.get("Second").each(|item| self.opcode(item))?,
        })
    }

    pub(super) fn frozen_sequence(&self, def: Def) -> Checked<FrozenSequence> {
        let opcodes = |field| def.get(field).each(|item| self.opcode(item));
        Ok(FrozenSequence {
            first: opcodes("First")?,
            last: opcodes("Last")?,
        })
    }
}
