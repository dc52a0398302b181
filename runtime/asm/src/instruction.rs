//! Reads an instruction's operands by trying each form of its mnemonic.

use super::expression::{self, Evaluated, Name};
use super::{Cursor, Operand, Operands, SymbolRef, Symbols, encoding, template};
use crate::machine::{
    Features, Form, MAX_OPERANDS, Opcode, OperandKind, Piece, RelocationId, Target, sign_extend,
};

pub(super) struct Parsed {
    pub opcode: Opcode,
    pub operands: Operands,
    /// A number that assemblers refuse, and what it was taken for.
    pub misspelling: Option<(i64, i64)>,
}

pub(super) fn parse<'a>(
    target: &Target,
    symbols: &mut Symbols<'a>,
    forms: &[Form],
    features: Features,
    knows_routines: bool,
    text: Cursor<'a>,
) -> Option<Parsed> {
    let info = |form: &Form| target.info(target.isa.opcode_of(*form));
    let is_available = |form: &&Form| features.includes(info(form).record.requires);
    // The call of a routine also reads as any other call.
    let routines = forms
        .iter()
        .filter(|form| knows_routines && info(form).is_routine());
    let forms = forms.iter().filter(|form| !info(form).is_routine());
    // A mnemonic may name an instruction of an extension, and a pseudo-instruction without it.
    let unavailable = forms.clone().filter(|form| !is_available(form));
    let forms = routines
        .chain(forms.filter(is_available))
        .chain(unavailable);
    // A symbol may have a register's name, but only where no form takes the register.
    [false, true].into_iter().find_map(|is_lenient| {
        let mut parser = Parser {
            target,
            symbols,
            is_lenient,
            reads_fields: false,
            misspelling: None,
        };
        forms.clone().find_map(|&form| parser.form(form, text))
    })
}

/// Reads an instruction that is written by the fields of its word, in any of the description's formats.
pub(super) fn parse_fields<'a>(
    target: &Target,
    symbols: &mut Symbols<'a>,
    mnemonic: &[u8],
    features: Features,
    text: Cursor<'a>,
) -> Option<Parsed> {
    let mut parser = Parser {
        target,
        symbols,
        is_lenient: false,
        reads_fields: true,
        misspelling: None,
    };
    let formats = target.isa.formats.iter();
    let mut named =
        formats.filter(|each| mnemonic.eq_ignore_ascii_case(each.syntax.mnemonic.as_bytes()));
    let (opcode, operands) = named.find_map(|format| {
        let mut values = [Operand::Imm(0); MAX_OPERANDS];
        let kind_of = |index: usize| format.layout.fields[index].kind;
        parser.pieces(format.syntax.pieces, kind_of, text, &mut values)?;
        encoding::from_fields(target, features, format, &values)
    })?;
    template::steps(target, opcode, &operands)?;
    Some(Parsed {
        opcode,
        operands,
        misspelling: None,
    })
}

struct Parser<'a, 'p> {
    target: &'p Target,
    symbols: &'p mut Symbols<'a>,
    is_lenient: bool,
    /// A register then stands for its number, whatever its class.
    reads_fields: bool,
    misspelling: Option<(i64, i64)>,
}

impl<'a> Parser<'a, '_> {
    fn form(&mut self, form: Form, text: Cursor<'a>) -> Option<Parsed> {
        let isa = self.target.isa;
        self.misspelling = None;
        let mut values = [Operand::Imm(0); MAX_OPERANDS];
        let (opcode, operands) = match form {
            Form::Instruction(opcode) | Form::Encoding(opcode) => {
                let record = &isa[opcode];
                let syntax = if form == Form::Encoding(opcode) {
                    record.encoding?
                } else {
                    record.syntax
                };
                self.pieces(
                    syntax.pieces,
                    |index| record.operands[index].kind,
                    text,
                    &mut values,
                )?;
                for place in 1..record.operands.len() {
                    if record.operands[place].is_high_half {
                        values[place] = template::high_half(values[place - 1])?;
                    }
                }
                template::go_together(record, &values[..record.operands.len()]).then_some(())?;
                (
                    opcode,
                    Operands::from_slice(&values[..record.operands.len()]),
                )
            }
            Form::Alias(id) => {
                let alias = &isa[id];
                self.pieces(
                    alias.syntax.pieces,
                    |index| alias.variables[index],
                    text,
                    &mut values,
                )?;
                template::alias_applies(alias, &values).then_some(())?;
                (
                    alias.result.opcode,
                    template::instantiate(self.target, &alias.result, &values)?,
                )
            }
        };
        template::steps(self.target, opcode, &operands)?;
        Some(Parsed {
            opcode,
            operands,
            misspelling: self.misspelling,
        })
    }

    fn pieces(
        &mut self,
        pieces: &[Piece],
        kind_of: impl Fn(usize) -> OperandKind,
        mut text: Cursor<'a>,
        values: &mut [Operand],
    ) -> Option<()> {
        let mut seen = 0u8;
        for (place, piece) in pieces.iter().enumerate() {
            match *piece {
                Piece::Literal(literal) if place + 1 < pieces.len() => {
                    // Letters that touch the next operand are not a word of their own.
                    let words = literal.trim_end_matches(|last: char| last.is_ascii_alphabetic());
                    self.literal(words, &mut text)?;
                    text.eat_text(&literal[words.len()..]).then_some(())?;
                }
                Piece::Literal(literal) => self.literal(literal, &mut text)?,
                Piece::Operand(index) => {
                    let value = self.operand(kind_of(index.into()), &mut text)?;
                    let slot = &mut values[usize::from(index)];
                    if seen >> index & 1 != 0 && *slot != value {
                        return None;
                    }
                    (*slot, seen) = (value, seen | 1 << index);
                }
            }
        }
        text.is_at_end().then_some(())
    }

    fn literal(&mut self, literal: &'static str, text: &mut Cursor<'a>) -> Option<()> {
        if literal == ", " {
            return text.eat(b',').then_some(());
        }
        let prefix = self.target.isa.syntax.immediate_prefix;
        let mut expected = Cursor::new(literal.as_bytes());
        while let Some(byte) = expected.peek() {
            if !prefix.is_empty() && expected.eat_text(prefix) {
                text.eat_text(prefix);
            } else if byte.is_ascii_alphanumeric() {
                self.word(
                    expected.take_while(|byte| byte.is_ascii_alphanumeric()),
                    text,
                )?;
            } else {
                text.eat(expected.advance(1)[0]).then_some(())?;
            }
        }
        Some(())
    }

    /// A literal word matches in any case, a number by its value, and a register by any name.
    fn word(&mut self, word: &'static [u8], text: &mut Cursor<'a>) -> Option<()> {
        let before = *text;
        let found = text.take_while(|byte| byte.is_ascii_alphanumeric());
        let is_same_register = || {
            let reg = self.target.register(word);
            let mut classes = (0..self.target.isa.classes.len() as u8).map(crate::machine::ClassId);
            reg.is_some()
                && classes.any(|class| {
                    self.target.register_in(class, word) == reg
                        && self.target.register_in(class, found) == reg
                })
        };
        if found.eq_ignore_ascii_case(word) || is_same_register() {
            return Some(());
        }
        let number = expression::parse(&mut Cursor::new(word), &mut |_| None)?;
        *text = before;
        text.eat_text(self.target.isa.syntax.immediate_prefix);
        (self.expression(text)? == number).then_some(())
    }

    fn operand(&mut self, kind: OperandKind, text: &mut Cursor<'a>) -> Option<Operand> {
        let isa = self.target.isa;
        let prefix = isa.syntax.register_prefix.bytes().next();
        let is_word_byte =
            |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || Some(byte) == prefix;
        match kind {
            OperandKind::Register(class) if self.reads_fields => {
                let number = isa[self.target.register(text.take_while(is_word_byte))?].number;
                let mut members = isa[class].set.iter();
                members
                    .find(|&reg| isa[reg].number == number)
                    .map(Operand::from)
            }
            OperandKind::Register(class) => self
                .target
                .register_in(class, text.take_while(is_word_byte))
                .map(Operand::from),
            OperandKind::Keyword(id) => {
                let found = text.take_while(is_word_byte);
                let word = isa[id]
                    .words
                    .iter()
                    .find(|word| found.eq_ignore_ascii_case(word.0.as_bytes()))?;
                Some(Operand::Imm(word.1))
            }
            OperandKind::Text => {
                let found = text.take_while(|byte| byte != b',').trim_ascii_end();
                (!found.is_empty()).then(|| Operand::Text(self.symbols.intern(found)))
            }
            OperandKind::Address(id) => self
                .relocated(isa[id].relocations, text)
                .or_else(|| self.symbol(None, text)),
            OperandKind::Immediate(id) => {
                let immediate = &isa[id];
                if let Some(list) = immediate.list {
                    return immediate
                        .fit(super::lists::parse(self.target, list, text)?)
                        .map(Operand::Imm);
                }
                text.eat_text(isa.syntax.immediate_prefix);
                let mut ahead = *text;
                let Some(Evaluated::Number(value)) = self.expression(&mut ahead) else {
                    return self.relocated(immediate.relocations, text);
                };
                *text = ahead;
                let is_within = |width: u8| width >= 64 || matches!(value >> width, 0 | -1);
                if let Some(value) = immediate
                    .fit(value)
                    .filter(|_| immediate.wraps_at.is_none_or(is_within))
                {
                    return Some(Operand::Imm(value));
                }
                let width = immediate
                    .tolerates_wrap_at
                    .filter(|&width| self.is_lenient && value >= 0 && is_within(width))?;
                let meant = immediate.fit(sign_extend(value as u64, width))?;
                self.misspelling = Some((value, meant));
                Some(Operand::Imm(meant))
            }
        }
    }

    fn relocated(
        &mut self,
        relocations: &[RelocationId],
        text: &mut Cursor<'a>,
    ) -> Option<Operand> {
        relocations.iter().find_map(|&id| {
            let (relocation, mut ahead) = (&self.target.isa[id], *text);
            ahead.eat_text(relocation.prefix).then_some(())?;
            if !relocation.prefix.is_empty() {
                ahead.eat_text(self.target.isa.syntax.immediate_prefix);
            }
            let operand = self.symbol(Some(id), &mut ahead)?;
            ahead.eat_text(relocation.suffix).then_some(())?;
            *text = ahead;
            Some(operand)
        })
    }

    fn symbol(
        &mut self,
        relocation: Option<RelocationId>,
        text: &mut Cursor<'a>,
    ) -> Option<Operand> {
        let before = *text;
        let is_marked = relocation.is_some_and(|id| !self.target.isa[id].prefix.is_empty());
        let (symbol, addend) = match self.expression(text)? {
            Evaluated::Offset(symbol, addend) if i32::try_from(addend).is_ok() => {
                (symbol, addend as i32)
            }
            // Assemblers disagree on what a bare number means as an address.
            Evaluated::Number(_) if !is_marked => return None,
            _ => {
                let written = text.since(before);
                let depends_on_place = |name| match name {
                    Name::Plain(name) => self
                        .symbols
                        .find(name)
                        .is_some_and(|each| self.symbols[each].assignments > 1),
                    Name::Numeric(..) => true,
                };
                if expression::names(written).any(depends_on_place) {
                    return None;
                }
                let symbol = self.symbols.intern(written);
                self.symbols[symbol].is_expression = true;
                (symbol, 0)
            }
        };
        let is_register = || self.target.register(self.symbols[symbol].name).is_some();
        (is_marked
            || (self.is_lenient && self.target.isa.syntax.register_prefix.is_empty())
            || !is_register())
        .then_some(Operand::Symbol(SymbolRef {
            symbol,
            addend,
            relocation,
        }))
    }

    fn expression(&mut self, text: &mut Cursor<'a>) -> Option<Evaluated> {
        expression::parse(text, &mut |name| {
            let symbol = match name {
                Name::Plain(b".") => return None,
                Name::Plain(name) => self.symbols.intern(name),
                Name::Numeric(digits, is_forward) => self.symbols.numeric(digits, is_forward),
            };
            let info = &self.symbols[symbol];
            match info.constant {
                Some(value) => Some(Evaluated::Number(value)),
                None => (info.assignments <= 1).then_some(Evaluated::Offset(symbol, 0)),
            }
        })
    }
}
