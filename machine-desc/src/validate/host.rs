//! System calls, semihosting and control registers, as `tdopt run` serves them.

use super::Reader;
use super::expr::{Scope, Sort};
use super::item::{Checked, Def, Item, fail};
use crate::model::*;

fn number(item: Item) -> Checked<u64> {
    item.within(0..=u32::MAX).map(u64::from)
}

impl Reader<'_> {
    pub(super) fn system_call(&self, def: Def) -> Checked<SystemCall> {
        let mut services = vec![(number(def.get("Write"))?, Service::Write)];
        for (field, service) in [
            ("Exit", Service::Exit),
            ("WriteVector", Service::WriteVector),
            ("Read", Service::Read),
            ("Break", Service::Break),
            ("Map", Service::Map),
            ("Unmap", Service::Unmap),
            ("Clock", Service::Clock),
            ("Ignored", Service::Ignored),
            ("Refused", Service::Refused),
        ] {
            services.extend(def.get(field).each(|item| Ok((number(item)?, service)))?);
        }
        Ok(SystemCall {
            trap: self.opcode(def.get("Trap"))?,
            number: self.reg(def.get("Number"))?,
            arguments: def.get("Arguments").each(|item| self.reg(item))?,
            result: self.reg(def.get("Result"))?,
            services: services.leak(),
        })
    }

    pub(super) fn semihosting(&self, def: Def) -> Checked<Semihosting> {
        let marker = |field| {
            def.get(field)
                .optional(|item| self.template_over(item, &[]))
        };
        Ok(Semihosting {
            trap: self.opcode(def.get("Trap"))?,
            before: marker("Before")?,
            after: marker("After")?,
            number: self.reg(def.get("Number"))?,
            argument: self.reg(def.get("Argument"))?,
            result: self.reg(def.get("Result"))?,
        })
    }

    pub(super) fn control_access(&self, def: Def) -> Checked<ControlAccess> {
        let opcode = self.opcode(def.get("Access"))?;
        let operands = self.instructions[opcode.index()].operands;
        if !matches!(operands, [result, _, _] if result.write.is_some()) {
            let message = "it must have three operands: a result, a control register and a source";
            return fail(def.get("Access").error(message));
        }
        let scope = Scope::variables(self, &[("old", Sort::Number), ("source", Sort::Number)]);
        Ok(ControlAccess {
            opcode,
            value: scope.number(def.get("Value"))?,
        })
    }
}

pub(super) fn counter(def: Def) -> Checked<ControlCounter> {
    Ok(ControlCounter {
        number: number(def.get("Number"))?,
        counts_cycles: def.get("CountsCycles").flag()?,
        shift: def.get("Shift").within(0..=63)?,
    })
}
