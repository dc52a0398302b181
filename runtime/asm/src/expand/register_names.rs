//! Names that a file gives to registers.

use super::values::Values;
use crate::cursor::is_name_byte;
use crate::expression::{self, Name};
use crate::machine::{MAX_OPERANDS, Target};
use crate::{Cursor, Operand, Symbols, excerpt, instruction};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct RegisterNames(FxHashMap<Vec<u8>, Vec<u8>>);

/// A name also stands in upper and in lower case.
fn spellings(name: &[u8]) -> [Vec<u8>; 3] {
    [
        name.to_vec(),
        name.to_ascii_uppercase(),
        name.to_ascii_lowercase(),
    ]
}

impl RegisterNames {
    /// As in the assembler, a name that is in use keeps its register.
    pub fn define(&mut self, target: &Target, name: &[u8], register: &[u8]) -> Result<(), String> {
        let register = self
            .0
            .get(register)
            .map_or(register, Vec::as_slice)
            .to_vec();
        if target.register(&register).is_none() {
            return Err(format!("`{}` is not a register", excerpt(&register)));
        }
        if target.register(name).is_none() && !self.0.contains_key(name) {
            for spelling in spellings(name) {
                self.0.entry(spelling).or_insert_with(|| register.clone());
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, name: &[u8]) {
        for spelling in spellings(name) {
            self.0.remove(&spelling);
        }
    }

    /// The operands with registers in place of their names, if they have any.
    ///
    /// A label, a constant or a keyword may be spelt like a register's name. So the instruction's
    /// forms decide which words are registers, and where none fits, all are.
    pub fn replace(
        &self,
        target: &Target,
        values: &Values,
        mnemonic: &[u8],
        operands: &[u8],
    ) -> Option<Vec<u8>> {
        if self.0.is_empty() {
            return None;
        }
        let uses = self.uses(operands);
        if uses.is_empty() {
            return None;
        }
        let except = |kept: usize| {
            let (mut text, mut copied) = (Vec::new(), 0);
            for (index, (place, register)) in uses.iter().enumerate() {
                if index != kept {
                    text.extend(&operands[copied..place.start]);
                    text.extend(*register);
                    copied = place.end;
                }
            }
            text.extend(&operands[copied..]);
            text
        };
        let none = uses.len();
        let mut candidates = (0..=none).rev().take(MAX_OPERANDS).map(except);
        let fitting = candidates.find(|text| fits(target, values, mnemonic, text));
        Some(fitting.unwrap_or_else(|| except(none)))
    }

    /// Each word that is such a name, up to any dot in it, with its register.
    fn uses(&self, text: &[u8]) -> Vec<(Range<usize>, &[u8])> {
        let mut start = 0;
        let words = text.split(|&byte| !is_name_byte(byte)).filter_map(|word| {
            let length = memchr::memchr(b'.', word).unwrap_or(word.len());
            let place = start..start + length;
            start += word.len() + 1;
            Some((place, self.0.get(&word[..length])?.as_slice()))
        });
        words.collect()
    }
}

/// Whether this is an instruction in which no register is taken for a symbol.
fn fits(target: &Target, values: &Values, mnemonic: &[u8], operands: &[u8]) -> bool {
    let mut symbols = Symbols::default();
    for name in expression::names(operands) {
        if let Name::Plain(name) = name {
            let symbol = symbols.intern(name);
            symbols[symbol].constant = values.known(name);
        }
    }
    let parsed = instruction::parse(
        target,
        &mut symbols,
        target.forms(mnemonic),
        target.core.features,
        false,
        Cursor::new(operands),
    );
    parsed.is_some_and(|parsed| {
        let mut references = parsed.operands.iter().copied().filter_map(Operand::symbol);
        references.all(|reference| target.register(symbols[reference.symbol].name).is_none())
    })
}
