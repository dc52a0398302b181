//! DWARF's expressions, and how they are read.

use super::codes::op;
use super::stream::Stream;
use super::tree::{Address, Datum, EntryId};
use crate::machine::sign_extend;

pub type Expression = Vec<Operation>;

/// Registers have DWARF's numbers, and codes are those of version 5.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// One with no operand.
    Plain(u8),
    Number(i64),
    Address(Address),
    AddNumber(u64),
    Register(u16),
    Based(u16, i64),
    FrameBased(i64),
    TypedRegister(u16, EntryId),
    /// Of so many bytes.
    Load(u8),
    Piece(u64),
    EntryValue(Expression),
    /// Its code, and the place of the operation that it goes to.
    Jump(u8, usize),
    /// Several in the place of one, which leaves the places of the others as they are.
    Group(Expression),
    /// One that names an entry, between its other operands.
    Naming {
        code: u8,
        before: Vec<Datum>,
        entry: Option<EntryId>,
        after: Vec<Datum>,
    },
    /// Any other, with its operands.
    Verbatim(u8, Vec<Datum>),
}

impl Operation {
    /// Whether what it gives depends on the registers or the frame of a function.
    pub fn depends_on_code(&self) -> bool {
        match self {
            Operation::Register(_)
            | Operation::Based(..)
            | Operation::FrameBased(_)
            | Operation::TypedRegister(..)
            | Operation::EntryValue(_)
            | Operation::Plain(op::CALL_FRAME_CFA) => true,
            Operation::Naming { code, .. } => *code == op::GNU_PARAMETER_REF,
            Operation::Group(inner) => inner.iter().any(Operation::depends_on_code),
            _ => false,
        }
    }
}

/// What an expression may refer to.
pub(super) trait Tables {
    fn address_size(&self) -> usize;

    fn indexed_address(&mut self, index: u64) -> Option<Address>;

    fn entry_at(&mut self, offset: u64) -> EntryId;

    /// Reads an offset from the start of the section of entries.
    fn entry_in_section(&mut self, stream: &mut Stream) -> Option<EntryId>;
}

/// `None` if one of its operations is not known.
pub(super) fn read(stream: &mut Stream, end: usize, tables: &mut dyn Tables) -> Option<Expression> {
    read_nested(stream, end, tables, false)
}

fn read_nested(
    stream: &mut Stream,
    end: usize,
    tables: &mut dyn Tables,
    is_nested: bool,
) -> Option<Expression> {
    let (mut operations, mut starts) = (Vec::new(), vec![stream.at]);
    while stream.at < end {
        let code = stream.number(1)? as u8;
        let standard = op::FROM_GNU.iter().find(|each| each.1 == code);
        operations.push(match standard.map_or(code, |each| each.0) {
            op::ENTRY_VALUE if !is_nested => {
                let length = stream.unsigned()? as usize;
                let end = stream.at.checked_add(length)?;
                Operation::EntryValue(read_nested(stream, end, tables, true)?)
            }
            code => operation(stream, code, tables)?,
        });
        starts.push(stream.at);
    }
    for operation in &mut operations {
        if let Operation::Jump(_, to) = operation {
            *to = starts.binary_search(to).ok()?;
        }
    }
    (stream.at == end).then_some(operations)
}

fn operation(stream: &mut Stream, code: u8, tables: &mut dyn Tables) -> Option<Operation> {
    let start = stream.at;
    let register = |stream: &mut Stream| u16::try_from(stream.unsigned()?).ok();
    match code {
        op::ADDR => {
            let address = stream.peek_address();
            stream.skip(tables.address_size())?;
            if let Some(address) = address {
                return Some(Operation::Address(address));
            }
        }
        op::ADDRX => {
            if let Some(address) = tables.indexed_address(stream.unsigned()?) {
                return Some(Operation::Address(address));
            }
        }
        op::CONST1U..=op::CONST8S => {
            let size = 1u8 << ((code - op::CONST1U) / 2);
            if let Some(bits) = stream.fixed(size.into())?.number() {
                let width = if code % 2 == 1 { 8 * size } else { 64 };
                return Some(Operation::Number(sign_extend(bits, width)));
            }
        }
        op::PICK => stream.skip(1)?,
        op::CONSTX => drop(stream.unsigned()?),
        op::BIT_PIECE => drop((stream.unsigned()?, stream.unsigned()?)),
        op::IMPLICIT_VALUE => {
            let length = stream.unsigned()?;
            stream.skip(length as usize)?;
        }
        _ => {
            return Some(match code {
                op::LIT0..=op::LIT31 => Operation::Number((code - op::LIT0).into()),
                op::CONSTU => Operation::Number(stream.unsigned()? as i64),
                op::CONSTS => Operation::Number(stream.signed()?),
                op::PLUS_UCONST => Operation::AddNumber(stream.unsigned()?),
                op::REG0..=op::REG31 => Operation::Register((code - op::REG0).into()),
                op::REGX => Operation::Register(register(stream)?),
                op::BREG0..=op::BREG31 => {
                    Operation::Based((code - op::BREG0).into(), stream.signed()?)
                }
                op::BREGX => Operation::Based(register(stream)?, stream.signed()?),
                op::FBREG => Operation::FrameBased(stream.signed()?),
                op::REGVAL_TYPE => {
                    Operation::TypedRegister(register(stream)?, tables.entry_at(stream.unsigned()?))
                }
                op::DEREF => Operation::Load(tables.address_size() as u8),
                op::DEREF_SIZE => Operation::Load(stream.number(1)? as u8),
                op::PIECE => Operation::Piece(stream.unsigned()?),
                op::BRA | op::SKIP => {
                    let distance = sign_extend(stream.number(2)?, 16) as isize;
                    Operation::Jump(code, stream.at.checked_add_signed(distance)?)
                }
                op::DUPLICATE..=op::ROT
                | op::ABS..=op::NE
                | op::NOP
                | op::PUSH_OBJECT_ADDRESS
                | op::FORM_TLS_ADDRESS
                | op::CALL_FRAME_CFA
                | op::STACK_VALUE
                | op::GNU_PUSH_TLS_ADDRESS
                | op::GNU_UNINIT => Operation::Plain(code),
                _ => return naming(stream, code, tables),
            });
        }
    }
    Some(Operation::Verbatim(code, stream.since(start)?))
}

fn naming(stream: &mut Stream, code: u8, tables: &mut dyn Tables) -> Option<Operation> {
    let start = stream.at;
    stream.skip((code == op::DEREF_TYPE).into())?;
    let before = stream.since(start)?;
    let entry = match code {
        op::IMPLICIT_POINTER | op::GNU_VARIABLE_VALUE => Some(tables.entry_in_section(stream)?),
        op::GNU_PARAMETER_REF => Some(tables.entry_at(stream.number(4)?)),
        op::CONST_TYPE | op::DEREF_TYPE | op::CONVERT | op::REINTERPRET => {
            let offset = stream.unsigned()?;
            (offset != 0).then(|| tables.entry_at(offset))
        }
        _ => return None,
    };
    let start = stream.at;
    if code == op::IMPLICIT_POINTER {
        stream.signed()?;
    } else if code == op::CONST_TYPE {
        let size = stream.number(1)?;
        stream.skip(size as usize)?;
    }
    Some(Operation::Naming {
        code,
        before,
        entry,
        after: stream.since(start)?,
    })
}
