//! The calling convention, register banks and constant recipes.

use super::Reader;
use super::expr::{Scope, Sort, value_width};
use super::item::{Checked, Def, Item, fail};
use crate::model::*;

impl Reader<'_> {
    pub(super) fn class_id(&self, item: Item) -> Checked<ClassId> {
        Ok(ClassId(self.tables.classes.find(item)? as u8))
    }

    /// A template that must use each of its variables.
    pub(super) fn template_over(
        &self,
        item: Item,
        names: &[(&'static str, Sort)],
    ) -> Checked<Template> {
        let scope = Scope::variables(self, names);
        let template = scope.template(item)?;
        match (0..names.len()).find(|&at| !scope.has_used(at)) {
            Some(at) => fail(item.error(format!("this must use `${}`", names[at].0))),
            None => Ok(template),
        }
    }

    pub(super) fn bank(&self, def: Def) -> Checked<RegisterBank> {
        let class = self.class_id(def.get("Registers"))?;
        let RegisterClass {
            set, width, name, ..
        } = self.classes[class.index()];
        if set
            .iter()
            .any(|reg| self.registers[reg.index()].width != width)
        {
            let error = def
                .get("Registers")
                .error(format!("`{name}` is a class of views"));
            return fail(error.help(
                "a bank is copied and spilled whole: give the class of the whole registers",
            ));
        }
        let add = [
            ("to", Sort::Register),
            ("from", Sort::Register),
            ("amount", Sort::Number),
        ];
        let access = [
            ("value", Sort::Register),
            ("base", Sort::Register),
            ("offset", Sort::Number),
        ];
        let adder = |field| {
            def.get(field)
                .optional(|item| self.template_over(item, &add))
        };
        Ok(RegisterBank {
            class,
            copy: self.template_over(def.get("Copy"), &add[..2])?,
            add_immediate: adder("AddImmediate")?,
            subtract_immediate: adder("SubtractImmediate")?,
            spill: self.template_over(def.get("Spill"), &access)?,
            reload: self.template_over(def.get("Reload"), &access)?,
            unallocated: self.reg_set(def.get("Unallocated"))?,
        })
    }

    pub(super) fn convention(&self, def: Def) -> Checked<CallingConvention> {
        let set = |field| self.reg_set(def.get(field));
        let preserved = def.get("Preserved").each(|item| self.view(item))?;
        let views = preserved
            .iter()
            .filter(|view| view.width < self.registers[view.reg.index()].width);
        Ok(CallingConvention {
            arguments: set("Arguments")?,
            results: set("Results")?,
            preserved: set("Preserved")?,
            partly_preserved: Vec::from_iter(views.map(|view| (view.reg, view.width))).leak(),
            reserved: set("Reserved")?,
            veneer_clobbers: set("VeneerClobbers")?,
            exception_values: set("ExceptionValues")?,
            guarded_jumps: set("GuardedJumps")?,
            stack_pointer: self.reg(def.get("StackPointer"))?,
            frame_pointer: def.get("FramePointer").optional(|item| self.reg(item))?,
            return_address: self.reg(def.get("ReturnAddress"))?,
            stack_alignment: def.get("StackAlignment").within(1..=4096)?,
            callee_area: def.get("CalleeArea").within(0..=4096)?,
            global_pointer: def.get("GlobalPointer").optional(|item| self.reg(item))?,
            callee_address: def.get("CalleeAddress").optional(|item| self.reg(item))?,
            calls_known_by_register: def.get("CallsKnownByRegister").flag()?,
            padding_of_lists: def
                .get("PaddingOfLists")
                .optional(|item| self.template_over(item, &[("value", Sort::Register)]))?,
            opaque_callees: def.get("OpaqueCallees").each(Item::text)?,
            variants: def.get("Variants").each(|item| {
                let variant = item.def()?;
                let alignment = variant.get("StackAlignment");
                Ok(ConventionVariant {
                    names: variant.get("Names").each(Item::text)?,
                    unpreserved: self.reg_set(variant.get("Unpreserved"))?,
                    stack_alignment: alignment.optional(|item| item.within(1..=4096))?,
                })
            })?,
        })
    }

    pub(super) fn linkage(&self, def: Def) -> Checked<Linkage> {
        Ok(Linkage {
            link: self.reg(def.get("Link"))?,
            call: self.template_over(def.get("Call"), &[("target", Sort::Symbol)])?,
            back: self.template_over(def.get("Return"), &[])?,
            far_call: def
                .get("FarCall")
                .optional(|item| self.template_over(item, &[("target", Sort::Symbol)]))?,
        })
    }

    /// An instruction that tdopt writes with no operands.
    pub(super) fn bare_opcode(&self, item: Item) -> Checked<Opcode> {
        let opcode = self.opcode(item)?;
        match self.instructions[opcode.index()].operands {
            [] => Ok(opcode),
            _ => fail(item.error("this must be an instruction with no operands")),
        }
    }

    pub(super) fn signing(&self, def: Def) -> Checked<Signing> {
        Ok(Signing {
            sign: self.bare_opcode(def.get("Sign"))?,
            authenticate: self.bare_opcode(def.get("Authenticate"))?,
            directives: def.get("Directives").each(Item::text)?,
            landing_pad: def
                .get("LandingPad")
                .optional(|item| self.bare_opcode(item))?,
        })
    }

    pub(super) fn recipe(&self, def: Def) -> Checked<ConstantRecipe> {
        let destination = self.class_id(def.get("Destination"))?;
        value_width(
            def.get("Destination"),
            self.classes[destination.index()].width,
        )?;
        let scope = Scope::variables(self, &[("rd", Sort::Register), ("value", Sort::Number)]);
        let steps = def.get("Steps").each(|item| {
            let step = scope.template(item)?;
            let instruction = &self.instructions[step.opcode.index()];
            if !instruction.has_semantics {
                return fail(item.error(format!(
                    "`{}` has no `Semantics`, so the recipe cannot be run",
                    instruction.name
                )));
            }
            Ok(step)
        })?;
        if !scope.has_used(0) {
            return fail(def.get("Steps").error("the recipe never writes `$rd`"));
        }
        let pseudo = def.get("Pseudo").optional(|item| {
            let opcode = self.opcode(item)?;
            match self.instructions[opcode.index()].operands {
                [OperandSlot { write: Some(_), .. }, OperandSlot { kind: OperandKind::Immediate(_), .. }] => Ok(opcode),
                _ => fail(item.error("the pseudo-instruction of a recipe has two operands: its destination and an immediate")),
            }
        })?;
        Ok(ConstantRecipe {
            destination,
            steps,
            pseudo,
        })
    }
}
