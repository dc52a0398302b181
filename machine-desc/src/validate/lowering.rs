//! Reads the records for what the passes do not see: predication, delay slots, lists, data among the
//! code, the forms that only save bytes, and the directives that go with them.

use super::Reader;
use super::expr::{Scope, Sort};
use super::item::{Checked, Def, Item, defs, fail};
use crate::model::*;

impl<'a> Reader<'a> {
    /// The record of a class of which there may be one.
    pub(super) fn sole(&self, class: &str) -> Checked<Option<Def<'a>>> {
        let mut all = defs(self.records, class);
        match (all.next(), all.next()) {
            (Some(first), Some(second)) => fail(
                second
                    .error(format!("a description may have only one `{class}`"))
                    .related(first.span(), "the first is here"),
            ),
            (first, _) => Ok(first),
        }
    }

    fn each<T>(
        &self,
        class: &str,
        read: impl FnMut(Def<'a>) -> Checked<T>,
    ) -> Checked<&'static [T]> {
        let all: Vec<T> = defs(self.records, class)
            .map(read)
            .collect::<Checked<_>>()?;
        Ok(all.leak())
    }

    fn record(&self, opcode: Opcode) -> &Instruction {
        &self.instructions[opcode.index()]
    }

    /// The first bit that no feature has.
    pub(super) fn spare_flags(&self, user: Def) -> Checked<Features> {
        match self.tables.features.defs.len() {
            count @ ..64 => Ok(Features(1 << count)),
            _ => fail(user.error("this counts among the 64 features, and there is no room")),
        }
    }

    pub(super) fn lowering(&self, set: Def) -> Checked<Lowering> {
        let flags = set.get("Flags").optional(|item| match self.view(item)? {
            view if view.width <= 8 => Ok(view.reg),
            _ => fail(item.error("the flags may have only 8 bits")),
        })?;
        let users = ["Predication", "FlagForm", "FusedBranch"].into_iter();
        if let (None, Some(user)) = (
            flags,
            users.flat_map(|class| defs(self.records, class)).next(),
        ) {
            return fail(
                user.error("this needs the flags")
                    .help("set `Flags` in the `InstructionSet`"),
            );
        }
        let first_form = defs(self.records, "FlagForm").next();
        Ok(Lowering {
            flags,
            spare_flags: first_form.map_or(Ok(Features(0)), |def| self.spare_flags(def))?,
            flag_forms: self.each("FlagForm", |def| {
                let [setting, plain] = self.alike(def, ["Setting", "Plain"])?;
                Ok(FlagForm { plain, setting })
            })?,
            fused_branches: self.each("FusedBranch", |def| {
                let [whole, test, branch] = self.alike(def, ["Whole", "Test", "Branch"])?;
                Ok(FusedBranch {
                    whole,
                    test,
                    branch,
                })
            })?,
            predication: self
                .sole("Predication")?
                .map(|def| self.predication(def))
                .transpose()?,
            delay_slots: self
                .sole("DelaySlots")?
                .map(|def| self.delay_slots(def))
                .transpose()?,
            call_hint: self.sole("CallHint")?.map(call_hint).transpose()?,
            literals: self.each("LiteralLoad", |def| self.literal_load(def))?,
            inline_tables: self.each("InlineTable", |def| self.inline_table(def))?,
            address_tables: self.each("AddressTable", |def| {
                let jump = self.shaped(def.get("Jump"), &[Sort::Register; 2])?;
                Ok((
                    self.shaped(def.get("TakeAddress"), &[Sort::Register, Sort::Symbol])?,
                    jump,
                ))
            })?,
            far_jump: self
                .sole("FarJump")?
                .map(|def| self.far_jump(def))
                .transpose()?,
            code_address_tag: set.get("CodeAddressTag").within(0..=u8::MAX)?,
        })
    }

    /// An instruction whose operands are of these sorts.
    fn shaped(&self, item: Item, sorts: &[Sort]) -> Checked<Opcode> {
        let opcode = self.opcode(item)?;
        let own = self
            .record(opcode)
            .operands
            .iter()
            .map(|slot| Sort::of(slot.kind));
        if own.eq(sorts.iter().copied()) {
            return Ok(opcode);
        }
        let nouns = Vec::from_iter(sorts.iter().map(|sort| sort.noun()));
        fail(item.error(format!("its operands must be {}", nouns.join(", then "))))
    }

    /// Templates over the names that the first of them has. They hold no expression, so each can be recognized.
    fn alike<const N: usize>(&self, def: Def, fields: [&'static str; N]) -> Checked<[Template; N]> {
        let call = def.get(fields[0]).call()?;
        let mut names: Vec<(&str, Sort)> = Vec::new();
        for (arg, slot) in call.args.iter().zip(self.applied_to_all(&call)?.1.operands) {
            let new = arg
                .variable()
                .filter(|name| names.iter().all(|each| each.0 != *name));
            names.extend(new.map(|name| (name, Sort::of(slot.kind))));
        }
        let (first, others) = (
            Scope::variables(self, &names),
            Scope::variables(self, &names),
        );
        let mut templates = [first.template(def.get(fields[0]))?; N];
        for (template, field) in templates.iter_mut().zip(fields).skip(1) {
            *template = others.template(def.get(field))?;
        }
        let mut args = templates.iter().flat_map(|template| template.args);
        if args.any(|arg| matches!(arg, Argument::Computed(_) | Argument::Following(..)))
            || !(0..names.len()).all(|at| others.has_used(at))
        {
            return fail(def.error("both sides must have the same names, and no expression"));
        }
        Ok(templates)
    }

    fn predication(&self, def: Def) -> Checked<Predication> {
        let conditions = KeywordId(self.tables.keywords.find(def.get("Conditions"))? as u8);
        let list = def.get("Branches");
        let opcodes = list.each(|item| self.shaped(item, &[Sort::Symbol]))?;
        let with_opposite = |&opcode: &Opcode| {
            let opposite = self.record(opcode).opposite?;
            Some((
                opcode,
                opcodes.iter().position(|&each| each == opposite)? as u8,
            ))
        };
        let mut values = self.keywords[conditions.index()].words.iter();
        let is_whole = values.all(|word| (0..opcodes.len().min(256) as i64).contains(&word.1));
        let branches: Option<Vec<_>> = opcodes.iter().map(with_opposite).collect();
        let Some(branches) = branches.filter(|_| is_whole) else {
            return fail(list.error(
                "give a branch for each value of a condition, with its opposite among them",
            ));
        };
        let prefixes = self.each("PredicatePrefix", |def| {
            let opcode = self.shaped(def.get("Prefix"), &[Sort::Number])?;
            match def.get("Pattern").each(Item::flag)? {
                pattern @ [true, ..] => Ok((opcode, pattern)),
                _ => fail(
                    def.get("Pattern")
                        .error("the first instruction has the prefix's own condition"),
                ),
            }
        })?;
        if prefixes.iter().all(|each| each.1.len() != 1) {
            return fail(def.error("there is no `PredicatePrefix` for a single instruction"));
        }
        Ok(Predication {
            conditions,
            branches: branches.leak(),
            prefixes,
        })
    }

    fn delay_slots(&self, def: Def) -> Checked<DelaySlots> {
        Ok(DelaySlots {
            show: def.get("Show").text()?,
            hide: def.get("Hide").text()?,
            call_registers: self.reg_set(def.get("CallRegisters"))?,
            widen_calls: def.get("WidenCalls").each(Item::text)?,
        })
    }

    fn literal_load(&self, def: Def) -> Checked<LiteralLoad> {
        let (load, constant) = (
            self.opcode(def.get("Load"))?,
            self.opcode(def.get("Constant"))?,
        );
        let [loading, giving] =
            [load, constant].map(|opcode| self.record(opcode).operands.split_last());
        let bytes: u16 = self
            .record(load)
            .accesses
            .iter()
            .map(|access| access.bytes)
            .sum();
        let is_alike = loading
            .zip(giving)
            .is_some_and(|((label, first), (value, second))| {
                matches!(
                    (label.kind, value.kind),
                    (OperandKind::Address(_), OperandKind::Immediate(_))
                ) && first
                    .iter()
                    .map(|slot| slot.kind)
                    .eq(second.iter().map(|slot| slot.kind))
            });
        if !is_alike || !matches!(bytes, 4 | 8) {
            let error =
                def.error("these must differ only in their last operands, a label and a number");
            return fail(error.help("the first loads 4 or 8 bytes from its label"));
        }
        let take_address = def
            .get("TakeAddress")
            .optional(|item| self.shaped(item, &[Sort::Register, Sort::Symbol]))?;
        let sorts = [Sort::Register, Sort::Register, Sort::Register, Sort::Number];
        let load_pair = def
            .get("LoadPair")
            .optional(|item| self.shaped(item, &sorts))?;
        Ok(LiteralLoad {
            load,
            constant,
            bytes: bytes as u8,
            take_address,
            load_pair,
        })
    }

    fn inline_table(&self, def: Def) -> Checked<InlineTable> {
        let jump = self.shaped(def.get("Jump"), &[Sort::Register])?;
        let &[
            Access {
                bytes: bytes @ 1..=4,
                ..
            },
        ] = self.record(jump).accesses
        else {
            return fail(def.get("Jump").error("its `Semantics` must load one entry"));
        };
        let lines = def.get("Lines").each(Item::text)?;
        let record = self.record(jump);
        if record.is_virtual == lines.is_empty()
            || usize::from(record.size) % lines.len().max(1) != 0
        {
            return fail(def.error(
                "a virtual `Jump`, and no other, needs `Lines` that share its `Size` evenly",
            ));
        }
        let plain = self.shaped(def.get("Plain"), &[Sort::Register])?;
        let spoils = |record: &Instruction| {
            record.operands[0].write.is_some() || !record.implicit_defs.is_empty()
        };
        if spoils(self.record(plain)) {
            return fail(
                def.error("the passes cannot see a jump that writes registers")
                    .help("set `Plain` to a virtual one that writes none"),
            );
        }
        Ok(InlineTable {
            jump,
            origin: def.get("Origin").within(0..=16)?,
            is_signed: def.get("IsSigned").flag()?,
            lines,
            other_lines: def.get("OtherLines").each(Item::text)?,
            calls_library: def.get("CallsLibrary").flag()?,
            plain,
            directive: def.get("EntryDirective").text()?,
            entry_bytes: bytes as u8,
            scale: def.get("Scale").within(1..=16)?,
        })
    }

    fn far_jump(&self, def: Def) -> Checked<FarJump> {
        let [call, jump] =
            ["Call", "Jump"].map(|field| self.shaped(def.get(field), &[Sort::Symbol]));
        let (call, jump) = (call?, jump?);
        let written = |opcode| self.record(opcode).implicit_defs.iter().map(|each| each.0);
        if !self.record(jump).is_virtual || !written(call).eq(written(jump)) {
            return fail(
                def.get("Jump")
                    .error("this must be virtual, and have the `Defs` of the call"),
            );
        }
        Ok(FarJump { call, jump })
    }

    pub(super) fn list_transfer(&self, def: Def) -> Checked<Compound> {
        let whole = self.whole(def)?;
        let is_list = |slot: &OperandSlot| matches!(slot.kind, OperandKind::Immediate(id) if self.immediates[id.index()].list.is_some());
        match self.record(whole).operands {
            [list]
            | [
                OperandSlot {
                    kind: OperandKind::Register(_),
                    ..
                },
                list,
            ] if is_list(list) => {}
            _ => {
                return fail(
                    def.get("Whole")
                        .error("it must take a `ListOfRegisters`, perhaps after its base"),
                );
            }
        }
        let names = [
            ("value", Sort::Register),
            ("base", Sort::Register),
            ("offset", Sort::Number),
        ];
        let access = self.template_over(def.get("Access"), &names)?;
        if self.record(access.opcode).accesses.is_empty() {
            return fail(def.get("Access").error("this must be a load or a store"));
        }
        let step = |item| self.template_over(item, &[names[1], ("amount", Sort::Number)]);
        let back = def
            .get("Return")
            .optional(|item| self.template_over(item, &[]))?;
        Ok(Compound {
            whole,
            steps: Vec::from_iter(back).leak(),
            routine_jumps: 0,
            list: Some(ListSteps {
                access,
                descends: def.get("Descends").flag()?,
                step: def.get("Step").optional(step)?,
            }),
        })
    }

    /// Those that other records name.
    pub(super) fn implied_directives(&self) -> Checked<Vec<(&'static str, DirectiveKind)>> {
        let mut directives = Vec::new();
        if let Some(def) = self.sole("DelaySlots")? {
            directives.push((def.get("Show").text()?, DirectiveKind::Slots(Some(true))));
            directives.push((def.get("Hide").text()?, DirectiveKind::Slots(Some(false))));
            let companions = def.get("Companions").each(Item::text)?.iter();
            directives.extend(companions.map(|&text| (text, DirectiveKind::Slots(None))));
        }
        if let Some(def) = self.sole("CallHint")? {
            directives.push((call_hint(def)?.directive, DirectiveKind::CallHint));
        }
        Ok(directives)
    }

    /// What a directive of this class does, if it is one of these.
    pub(super) fn lowering_directive(
        &self,
        def: Def,
        class: &str,
    ) -> Checked<Option<DirectiveKind>> {
        let note = DirectiveKind::FrameNote;
        Ok(Some(match class {
            "OffsetDirective" => DirectiveKind::Offset {
                size: def.get("Size").within(1..=8)?,
            },
            "SectionDirective" => DirectiveKind::Section(def.get("Section").text()?),
            "DialectDirective" => DirectiveKind::Dialect {
                aspect: def.get("Aspect").within(0..=7)?,
                is_described: def.get("IsDescribed").flag()?,
            },
            "LendingDirective" => DirectiveKind::Lending {
                reg: self.reg(def.get("Lent"))?,
                lends: def.get("Lends").flag()?,
            },
            "FunctionDirective" => DirectiveKind::OfFunction,
            "FunctionEndDirective" => DirectiveKind::EndOfFunction,
            "HandlerDirective" => DirectiveKind::Handler,
            "HandlerDataDirective" => DirectiveKind::HandlerData,
            "FrameNotesDirective" => DirectiveKind::HasFrameNotes,
            "FixedFrameNote" => note(FrameNote::Fixed),
            "PaddingNote" => note(FrameNote::Padding),
            "SavesNote" => note(FrameNote::Saves(ImmediateId(
                self.tables.immediates.find(def.get("Saved"))? as u16,
            ))),
            "FrameSizeNote" => note(FrameNote::Size),
            "MaskNote" => note(FrameNote::Mask(self.class_id(def.get("Masked"))?)),
            _ => return Ok(None),
        }))
    }
}

fn call_hint(def: Def) -> Checked<CallHint> {
    Ok(CallHint {
        directive: def.get("DirectiveName").text()?,
        word: def.get("Word").text()?,
    })
}
