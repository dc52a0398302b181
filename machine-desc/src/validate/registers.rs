//! Registers with their views, register classes, and features.

use super::Reader;
use super::item::{Checked, Def, Item, fail, keep};
use crate::model::{Feature, Features, Reg, RegSet, Register, RegisterClass};
use crate::semantics::mask;

/// What a `Register` def names: the low bits of a whole register, perhaps all of them.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub reg: Reg,
    pub width: u16,
    names: &'static [&'static str],
    /// It names this register and the next.
    pub is_pair: bool,
}

impl Reader<'_> {
    pub(super) fn view(&self, item: Item) -> Checked<View> {
        if let (Some(name), true) = (item.name, item.def()?.is_a("Operand")) {
            let error = item.error(format!("`${name}` is written with its kind here"));
            return fail(error.help(format!(
                "write `${name}` alone; only `Outs` and `Ins` give its kind"
            )));
        }
        let known = self.views.get(&item.def()?.record.id).copied();
        known.ok_or_else(|| {
            item.error(format!("`{}` is not a register", item.print()))
                .into()
        })
    }

    pub(super) fn reg(&self, item: Item) -> Checked<Reg> {
        Ok(self.view(item)?.reg)
    }

    pub(super) fn reg_set(&self, list: Item) -> Checked<RegSet> {
        let views = list.each(|item| self.view(item))?.iter();
        let halves = |view: &View| (view.reg.0..=view.reg.0 + u8::from(view.is_pair)).map(Reg);
        Ok(views.flat_map(halves).collect())
    }

    pub(super) fn add_register(&mut self, def: Def) -> Checked<()> {
        let width = def.get("Width").within(1..=u16::MAX)?;
        let mut names = vec![def.get("Name").text()?];
        names.extend(def.get("OtherNames").each(Item::text)?);
        let names: Vec<_> = names
            .iter()
            .map(|name| keep(&name.to_lowercase()))
            .collect();
        let dwarf_number = def
            .get("DwarfNumber")
            .optional(|item| item.within(0..=u16::MAX))?;
        if !def.get("Halves").list()?.is_empty() {
            return self.add_pair(def, names.leak());
        }
        let within = def.get("Within");
        let reg = match within.optional(|item| self.view(item))? {
            Some(outer) if outer.width < width => {
                let message = format!(
                    "`{}` is wider than the register that it is within",
                    def.name()
                );
                return fail(
                    within
                        .error(message)
                        .label(format!("this has {} bits", outer.width)),
                );
            }
            Some(outer) => outer.reg,
            None if self.registers.len() == 128 => {
                let error = def.error("a description may have only 128 whole registers");
                return fail(error.help("give `Within` to those that are part of another"));
            }
            None => {
                let constant = def.get("Constant").optional(Item::int)?;
                let constant = constant.map(|value| value as u64 & mask(width.min(64) as u8));
                self.registers.push(Register {
                    names: &[],
                    width,
                    constant,
                    number: def
                        .get("HWEncoding")
                        .optional(|item| item.within(0..=u16::MAX))?,
                    dwarf_number,
                    is_temporary: def.get("IsTemporary").flag()?,
                });
                Reg(self.registers.len() as u8 - 1)
            }
        };
        let names: &[&str] = names.leak();
        self.views.insert(
            def.record.id,
            View {
                reg,
                width,
                names,
                is_pair: false,
            },
        );
        let mut all_names = self.registers[reg.index()].names.to_vec();
        for name in names {
            match self
                .registers
                .iter()
                .position(|other| other.names.contains(name))
            {
                None => all_names.push(name),
                Some(owner) if owner == reg.index() => {}
                Some(_) => {
                    let error = def.error(format!("two registers are called `{name}`"));
                    return fail(error.help("if one is part of the other, set its `Within`"));
                }
            }
        }
        let whole = &mut self.registers[reg.index()];
        whole.names = all_names.leak();
        whole.dwarf_number = whole.dwarf_number.or(dwarf_number);
        Ok(())
    }

    fn add_pair(&mut self, def: Def, names: &'static [&'static str]) -> Checked<()> {
        let list = def.get("Halves");
        let is_whole =
            |view: &View| !view.is_pair && view.width == self.registers[view.reg.index()].width;
        match *list.each(|item| self.view(item))? {
            [low, high]
                if is_whole(&low)
                    && is_whole(&high)
                    && low.width == high.width
                    && low.reg.0 + 1 == high.reg.0 =>
            {
                self.pairs.extend(names.iter().map(|&name| (name, low.reg)));
                self.views.insert(
                    def.record.id,
                    View {
                        names,
                        is_pair: true,
                        ..low
                    },
                );
                Ok(())
            }
            _ => fail(list.error(
                "give two whole registers of one width, which are defined one after the other",
            )),
        }
    }

    /// Gives a class of pairs the class of their high halves.
    pub(super) fn add_high_halves(&mut self, def: Def) -> Checked<()> {
        let list = def.get("Members");
        let views = list.each(|item| self.view(item))?;
        if views.iter().all(|view| !view.is_pair) {
            return Ok(());
        } else if !views.iter().all(|view| view.is_pair) || self.classes.len() >= 64 {
            return fail(list.error(
                "a class of pairs holds nothing else, and counts twice among the 64 classes",
            ));
        }
        let high = views.iter().map(|view| Reg(view.reg.0 + 1));
        let members = high
            .clone()
            .map(|reg| (reg, self.registers[reg.index()].names));
        let place = self.tables.classes.place(def).expect("it is a class");
        self.classes[place].high_halves = Some(crate::model::ClassId(self.classes.len() as u8));
        self.classes.push(RegisterClass {
            set: high.collect(),
            members: Vec::from_iter(members).leak(),
            high_halves: None,
            ..self.classes[place]
        });
        Ok(())
    }

    pub(super) fn register_class(&self, def: Def) -> Checked<RegisterClass> {
        let list = def.get("Members");
        let Some(&first) = list.list()?.first() else {
            return fail(list.error(format!("`{}` has no members", def.name())));
        };
        let width = self.view(first)?.width;
        let mut set = RegSet::EMPTY;
        let members = list.each(|item| {
            let view = self.view(item)?;
            if view.width != width {
                let message = format!(
                    "`{}` has {} bits, but `{}` has {width}",
                    item.print(),
                    view.width,
                    first.print()
                );
                return fail(item.error(message).help("make a class for each width"));
            }
            if set.contains(view.reg) {
                return fail(item.error(format!("`{}` is in the class twice", item.print())));
            }
            set.insert(view.reg);
            Ok((view.reg, view.names))
        })?;
        Ok(RegisterClass {
            name: keep(def.name()),
            width,
            set,
            high_halves: None,
            members,
        })
    }

    /// The features of a list, with all that they imply.
    pub(super) fn implied_features(&self, list: Item) -> Checked<Features> {
        let mut pending = list.list()?;
        let mut bits = 0;
        // Ends because each feature's list is added once.
        while let Some(item) = pending.pop() {
            let bit = 1 << self.tables.features.find(item)?;
            if bits & bit == 0 {
                pending.extend(item.def()?.get("Implies").list()?);
            }
            bits |= bit;
        }
        Ok(Features(bits))
    }

    pub(super) fn required_features(&self, def: Def) -> Checked<Features> {
        let places = def
            .get("Requires")
            .each(|item| self.tables.features.find(item))?;
        Ok(Features(
            places.iter().fold(0, |bits, place| bits | 1 << place),
        ))
    }

    pub(super) fn feature(&self, def: Def) -> Checked<Feature> {
        let itself = self
            .tables
            .features
            .place(def)
            .map_or(0, |place| 1 << place);
        Ok(Feature {
            name: def.get("Name").text()?,
            implies: Features(itself | self.implied_features(def.get("Implies"))?.0),
            removes: self.reg_set(def.get("Removes"))?,
        })
    }
}
