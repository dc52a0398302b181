//! Prints an instruction in the description's syntax, by its preferred alias if one fits.

use super::{BlockId, Operand, Symbols, encoding, template};
use crate::machine::{Opcode, OperandKind, Piece, Syntax, Target, Variation};

pub struct Printer<'p> {
    pub target: &'p Target,
    pub symbols: &'p Symbols<'p>,
    pub block_label: &'p dyn Fn(BlockId) -> Vec<u8>,
    /// The statement that is being printed, which decides between `1b` and `1f`.
    pub position: u32,
}

/// Makes the instruction that `out` has from `start` on conditional.
pub fn add_condition(target: &Target, out: &mut Vec<u8>, start: usize, condition: u8) {
    let word = target.condition_words(condition).next().unwrap_or_default();
    let length = out[start..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric())
        .count();
    out.splice(start + length..start + length, word.bytes());
}

impl Printer<'_> {
    /// Appends the instruction, with no indentation or newline.
    pub fn instruction(&self, out: &mut Vec<u8>, opcode: Opcode, operands: &[Operand]) {
        self.instruction_as(out, opcode, operands, b"");
    }

    /// The same, with `mnemonic` deciding among preferred aliases. An assembler may shorten an
    /// instruction under one of them and not under another.
    pub fn instruction_as(
        &self,
        out: &mut Vec<u8>,
        opcode: Opcode,
        operands: &[Operand],
        mnemonic: &[u8],
    ) {
        let isa = self.target.isa;
        let record = &isa[opcode];
        if let Some((variation, base)) = record.varies {
            let (start, count) = (out.len(), isa[base].operands.len());
            self.instruction_as(out, base, &operands[..count], mnemonic);
            if let (Variation::Conditional, Some(condition)) = (
                variation,
                operands[count..].first().and_then(|each| each.imm()),
            ) {
                add_condition(self.target, out, start, condition as u8);
            }
            return;
        }
        let kind_of = |index: usize| record.operands[index].kind;
        let start = out.len();
        if let Some(encoding) = &record.encoding {
            self.syntax(out, encoding, operands, &kind_of);
        } else if record.is_written_as_bits
            && let Some((format, values)) = encoding::to_fields(self.target, opcode, operands)
        {
            let kind_of = |index: usize| format.layout.fields[index].kind;
            self.syntax(out, &format.syntax, &values, &kind_of);
        }
        if out.len() > start {
            out.extend_from_slice(format!("\t{} ", isa.syntax.comments[0]).as_bytes());
        }
        let aliases = record.preferred_aliases.iter().map(|&id| &isa[id]);
        let named = aliases
            .clone()
            .filter(|alias| alias.syntax.mnemonic.as_bytes() == mnemonic);
        for alias in named.chain(aliases) {
            let Some(found) = template::recognize(&alias.result, opcode, operands) else {
                continue;
            };
            let each = found.iter().zip(alias.variables);
            let fitted: Option<Vec<Operand>> = each
                .map(|(value, &kind)| template::fit(self.target, kind, (*value)?))
                .collect();
            if let Some(values) = fitted.filter(|values| template::alias_applies(alias, values)) {
                return self.syntax(out, &alias.syntax, &values, &|index| alias.variables[index]);
            }
        }
        self.syntax(out, &record.syntax, operands, &kind_of);
    }

    fn syntax(
        &self,
        out: &mut Vec<u8>,
        syntax: &Syntax,
        values: &[Operand],
        kind_of: &dyn Fn(usize) -> OperandKind,
    ) {
        out.extend_from_slice(syntax.mnemonic.as_bytes());
        if !syntax.pieces.is_empty() {
            out.push(b'\t');
        }
        for piece in syntax.pieces {
            match *piece {
                Piece::Literal(text) => out.extend_from_slice(text.as_bytes()),
                Piece::Operand(index) => {
                    self.operand(out, kind_of(index.into()), values[usize::from(index)])
                }
            }
        }
    }

    fn operand(&self, out: &mut Vec<u8>, kind: OperandKind, operand: Operand) {
        let isa = self.target.isa;
        let is_index = out.last() == Some(&b'[');
        let mut put = |text: &[u8]| out.extend_from_slice(text);
        match (kind, operand) {
            (OperandKind::Register(class), Operand::Reg(var)) => {
                match isa[class]
                    .members
                    .iter()
                    .find(|member| Some(member.0) == var.physical())
                {
                    Some((_, names)) => put(names[0].as_bytes()),
                    None => put(format!("%{}", var.0).as_bytes()),
                }
            }
            (OperandKind::Keyword(id), Operand::Imm(value)) => {
                put(isa[id]
                    .words
                    .iter()
                    .find(|word| word.1 == value)
                    .map_or("?", |word| word.0)
                    .as_bytes());
            }
            (OperandKind::Immediate(id), Operand::Imm(value)) => {
                let immediate = &isa[id];
                if let Some(list) = immediate.list {
                    return put(super::lists::print(self.target, list, value).as_bytes());
                }
                let prefix = if is_index {
                    ""
                } else {
                    isa.syntax.immediate_prefix
                };
                let is_large_pattern = immediate.wraps_at.is_some() && value > 0xffff;
                let text = if value > 9 && (immediate.prints_hex || is_large_pattern) {
                    format!("{prefix}{value:#x}")
                } else {
                    format!("{prefix}{value}")
                };
                put(text.as_bytes());
            }
            (_, Operand::Symbol(reference)) => {
                let relocation = reference.relocation.map(|id| &isa[id]);
                let info = &self.symbols[reference.symbol];
                put(relocation.map_or("", |each| each.prefix).as_bytes());
                put(info.name);
                if info.is_numeric {
                    put(if info.defined_at.is_some_and(|at| at < self.position) {
                        b"b"
                    } else {
                        b"f"
                    });
                }
                if reference.addend != 0 {
                    put(format!("{:+}", reference.addend).as_bytes());
                }
                put(relocation.map_or("", |each| each.suffix).as_bytes());
            }
            (_, Operand::Block(block)) => put(&(self.block_label)(block)),
            (_, Operand::Text(symbol)) => put(self.symbols[symbol].name),
            (_, Operand::Fixed(text)) => put(text.as_bytes()),
            (_, Operand::Tied { def, from }) => put(format!("%{}=%{}", def.0, from.0).as_bytes()),
            (_, Operand::Reg(_) | Operand::Imm(_)) => unreachable!("an operand of the wrong kind"),
        }
    }
}
