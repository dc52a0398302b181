//! The kinds of operand that are not registers, and lists of named operands.

use super::Reader;
use super::expr::{Scope, Sort};
use super::item::{Checked, Def, Item, counted, fail, keep};
use crate::model::*;

/// `Kind:$name`, in `Outs` or `Ins`.
#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub item: Item<'a>,
    pub name: &'a str,
    pub kind: OperandKind,
    pub is_high_half: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn operand_kind(&self, item: Item) -> Checked<OperandKind> {
        let (def, tables) = (item.def()?, &self.tables);
        let kind = (tables
            .classes
            .place(def)
            .map(|at| OperandKind::Register(ClassId(at as u8))))
        .or(tables
            .immediates
            .place(def)
            .map(|at| OperandKind::Immediate(ImmediateId(at as u16))))
        .or(tables
            .addresses
            .place(def)
            .map(|at| OperandKind::Address(AddressId(at as u8))))
        .or(tables
            .keywords
            .place(def)
            .map(|at| OperandKind::Keyword(KeywordId(at as u8))))
        .or((def.name() == "text").then_some(OperandKind::Text));
        kind.ok_or_else(|| {
            let error = item.error(format!("`{}` is not a kind of operand", def.name()));
            error
                .help("use a `RegisterClass`, an `Immediate`, an `Address`, a `Keyword` or `text`")
                .into()
        })
    }

    pub(super) fn kind_name(&self, kind: OperandKind) -> &'static str {
        match kind {
            OperandKind::Register(class) => self.classes[class.index()].name,
            OperandKind::Immediate(id) => self.immediates[id.index()].name,
            OperandKind::Address(id) => self.addresses[id.index()].name,
            OperandKind::Keyword(id) => self.keywords[id.index()].name,
            OperandKind::Text => "text",
        }
    }

    pub(super) fn declarations(&self, list: Item<'a>) -> Checked<Vec<Declared<'a>>> {
        let mut declared: Vec<Declared> = Vec::new();
        for item in list.call()?.args {
            let (Some(name), None) = (item.name, item.variable()) else {
                return fail(
                    item.error("an operand needs a kind and a name")
                        .help("write it as `Kind:$name`"),
                );
            };
            if declared.iter().any(|other| other.name == name) {
                return fail(item.error(format!("`${name}` is declared twice")));
            }
            let kind = self.operand_kind(item)?;
            declared.push(Declared {
                item,
                name,
                kind,
                is_high_half: false,
            });
            let high = self.class_of(kind).and_then(|class| class.high_halves);
            declared.extend(high.map(|class| Declared {
                item,
                name: keep(&format!("{name}_high")),
                kind: OperandKind::Register(class),
                is_high_half: true,
            }));
        }
        Ok(declared)
    }

    fn relocations(&self, def: Def) -> Checked<&'static [RelocationId]> {
        def.get("Relocations")
            .each(|item| Ok(RelocationId(self.tables.relocations.find(item)? as u8)))
    }

    pub(super) fn relocation(&self, def: Def) -> Checked<Relocation> {
        let syntax = def.get("Syntax");
        let text = syntax.text()?;
        let Some((prefix, suffix)) = text.split_once("$symbol").or(text.split_once("${symbol}"))
        else {
            return fail(syntax.error("a relocation's syntax must hold `$symbol`"));
        };
        let scope = Scope::relocation(self);
        Ok(Relocation {
            name: keep(def.name()),
            prefix,
            suffix,
            value: def.get("Value").optional(|item| scope.number(item))?,
            names_partner: def.get("NamesPartner").flag()?,
            is_frozen: def.get("IsFrozen").flag()?,
            vanishes_for: def.get("VanishesFor").each(Item::text)?,
            names_entry: def.get("NamesEntry").flag()?,
            local_entry: def.get("LocalEntry").optional(|item| scope.number(item))?,
            is_lazy: def.get("IsLazy").flag()?,
            is_from_global_pointer: def.get("IsFromGlobalPointer").flag()?,
        })
    }

    pub(super) fn immediate(&self, def: Def) -> Checked<Immediate> {
        let (min, max) = (def.get("Min").int()?, def.get("Max").int()?);
        if min > max {
            let error = def.error(format!("`{}` holds no number", def.name()));
            return fail(error.label(format!("its `Min` is {min} and its `Max` is {max}")));
        }
        let width = |field| {
            def.get(field)
                .within(0..=64)
                .map(|width: u8| (width != 0).then_some(width))
        };
        let scope = Scope::variables(self, &[("value", Sort::Number)]);
        Ok(Immediate {
            name: keep(def.name()),
            min,
            max,
            step: def.get("Step").within(1..=i64::MAX)?,
            when: def.get("When").optional(|item| scope.condition(item))?,
            wraps_at: width("WrapsAt")?,
            tolerates_wrap_at: width("ToleratesWrapAt")?,
            prints_hex: def.get("PrintsHex").flag()?,
            list: def
                .get("ListOf")
                .optional(|item| Ok((self.class_id(item)?, def.get("LastWord").text()?)))?,
            relocations: self.relocations(def)?,
        })
    }

    pub(super) fn address(&self, def: Def) -> Checked<Address> {
        let reach = def.get("Reach").within(0..=i64::MAX)? as u64;
        Ok(Address {
            name: keep(def.name()),
            reach: (reach != 0).then_some(reach),
            is_forward_only: def.get("IsForwardOnly").flag()?,
            relocations: self.relocations(def)?,
        })
    }
}

pub(super) fn keyword(def: Def) -> Checked<Keyword> {
    let words = def.get("Words").each(Item::text)?;
    let values = def.get("Values").each(Item::int)?;
    if words.is_empty() || !values.is_empty() && values.len() != words.len() {
        let (words, values) = (counted(words.len(), "word"), counted(values.len(), "value"));
        let error = def.error(format!("`{}` has {words} and {values}", def.name()));
        return fail(error.help("give at least one word, and a value for each word or for none"));
    }
    let value = |at: usize| values.get(at).copied().unwrap_or(at as i64);
    let words = words
        .iter()
        .enumerate()
        .map(|(at, word)| (keep(&word.to_lowercase()), value(at)));
    Ok(Keyword {
        name: keep(def.name()),
        words: Vec::from_iter(words).leak(),
    })
}
