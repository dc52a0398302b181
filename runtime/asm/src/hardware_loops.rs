//! A hardware loop's text gives only its length. The reader adds a label at its start and the
//! description's branch at its end, both with no text, so that it reads like any other loop.

use super::reader::Reader;
use super::{Kind, Marks, Message, Operand, Statement, Symbol, SymbolRef, constant, template};
use crate::machine::Opcode;

/// A loop whose end is yet to come.
pub(super) struct OpenLoop {
    end: Opcode,
    start: Symbol,
    line: u32,
    bytes_left: i64,
}

impl Reader<'_, '_> {
    /// To follow each statement. `position` is where its text ends.
    pub fn follow_hardware_loops(&mut self, position: u32) {
        let target = self.target;
        let Some(index) = self
            .index()
            .checked_sub(1)
            .filter(|_| !target.isa.hardware_loops.is_empty())
        else {
            return;
        };
        let instruction = self.source.instruction(target, index);
        let opened = instruction.and_then(|(opcode, operands)| {
            let described = target
                .isa
                .hardware_loops
                .iter()
                .find(|each| each.setup == opcode)?;
            Some((
                described.end,
                operands.iter().find_map(|operand| operand.imm())?,
            ))
        });
        if !self.open_loops.is_empty() {
            let bytes = self.bytes_of(index);
            self.open_loops
                .iter_mut()
                .for_each(|open| open.bytes_left -= i64::from(bytes));
        }
        while let Some(open) = self.open_loops.pop_if(|open| open.bytes_left == 0) {
            let first_operand = self.source.operands.len() as u32;
            self.source.operands.push(Operand::Symbol(SymbolRef {
                symbol: open.start,
                addend: 0,
                relocation: None,
            }));
            self.imply(
                position,
                Kind::Instruction {
                    opcode: open.end,
                    first_operand,
                },
            );
        }
        if let Some((end, length)) = opened {
            let start = self.source.symbols.define_numeric(b"");
            self.source.symbols[start].defined_at = Some(self.index());
            self.imply(position, Kind::Label(start));
            let bytes_left = (length - 1) * i64::from(target.isa.instruction_size);
            self.open_loops.push(OpenLoop {
                end,
                start,
                line: self.line,
                bytes_left,
            });
        }
    }

    pub fn finish_hardware_loops(&self) -> Result<(), Message> {
        let open = self.open_loops.last();
        open.map_or(Ok(()), |open| {
            Err(Message::new(
                open.line,
                "no instruction ends where this hardware loop does",
            ))
        })
    }

    fn bytes_of(&self, index: u32) -> u32 {
        let (target, features) = (self.target, self.source.features_at(index));
        if let Some((opcode, operands)) = self.source.instruction(target, index) {
            return constant::assembled(target, opcode, operands)
                .iter()
                .map(|step| template::size(target, features, step.0, &step.1))
                .sum();
        }
        match self.source.statements[index as usize].kind {
            Kind::UnknownInstruction => target.isa.instruction_size.into(),
            Kind::Data(Some(bytes)) => bytes,
            _ => 0,
        }
    }

    pub fn imply(&mut self, position: u32, kind: Kind) {
        self.source.statements.push(Statement {
            start: position,
            body: (position, position),
            line: self.line,
            section: self.section.0,
            kind,
            marks: Marks::default(),
        });
    }
}
