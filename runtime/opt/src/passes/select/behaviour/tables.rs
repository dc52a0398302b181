//! Finds the loads that only look a small number up in constant data.

use super::formula::Table;
use rustc_hash::FxHashMap;
use tdopt_asm::expression::{self, Evaluated};
use tdopt_asm::machine::{Op, State, Target, mask};
use tdopt_asm::{Cursor, Kind, Operand, SectionRole, Source, Symbol, SymbolRef, data};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::ssa::Index;
use tdopt_ir::{Function, Inst, Var, constant};

/// The most bytes that an index may range over, and the furthest that they lie from their symbol.
const LARGEST_TABLE: u64 = 1024;
const FURTHEST: u64 = 8192;
/// The most instructions that make an address of a symbol.
const LONGEST_ADDRESS: u32 = 4;
/// Places for a symbol, on both sides of each point at which an address may be split.
const TRIAL_ADDRESSES: [u64; 4] = [0x1234_5010, 0x0765_4ff0, 0x4000_f7e0, 0x2aaa_8a80];

/// The symbols that `.set` makes names of a place in read-only data, each with that statement.
pub type Anchors = FxHashMap<Symbol, u32>;

pub fn anchors(source: &Source) -> Anchors {
    let anchor = |(index, statement): (u32, &tdopt_asm::Statement)| {
        let is_constant = source.sections[statement.section as usize].role == SectionRole::ReadOnly;
        (statement.kind == Kind::Directive && is_constant).then_some(())?;
        let mut text = Cursor::new(source.body(index));
        let symbol = (text.name() == b".set").then(|| source.symbols.find(text.name()))??;
        let is_here = text.eat_text(", . + 0") && text.is_at_end();
        (is_here && source.symbols[symbol].assignments == 1).then_some((symbol, index))
    };
    (0..).zip(&source.statements).filter_map(anchor).collect()
}

pub struct Finder<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub anchors: &'a Anchors,
    pub function: &'a Function,
    pub index: &'a Index,
}

/// An instruction's operands, with its symbol at some address.
struct Placed<'a> {
    finder: &'a Finder<'a>,
    inst: &'a Inst,
    address: u64,
    symbol: &'a mut Option<SymbolRef>,
    steps: u32,
}

impl State for Placed<'_> {
    fn operand(&mut self, slot: u8) -> Option<u64> {
        match self.inst.operands[usize::from(slot)] {
            Operand::Imm(value) => Some(value as u64),
            Operand::Symbol(reference) => {
                let first = self.symbol.get_or_insert(reference);
                (first.symbol == reference.symbol && first.addend == reference.addend)
                    .then_some(())?;
                match reference.relocation.map(|id| &self.finder.target.isa[id]) {
                    Some(each) if each.names_partner || each.is_frozen => None,
                    Some(each) => each.value?.eval(&mut &[self.address as i64][..]),
                    None => Some(self.address),
                }
            }
            operand => (self.finder).value(operand.used()?, self.address, self.symbol, self.steps),
        }
    }
}

impl Finder<'_> {
    /// The index of a load from a table, and what it gives for each value that the index may have.
    pub fn lookup(
        &self,
        load: &Inst,
        known: impl Fn(Var) -> Option<KnownBits>,
    ) -> Option<(Var, Table)> {
        let (target, (base, offset)) = (self.target, load.address(self.target)?);
        let sum = (self.index.inst(self.function, base)).filter(|_| load.is_free_access())?;
        let mut binaries = target.binaries.iter();
        let &(_, _, slots) = binaries.find(|each| (each.0, each.1) == (Op::Add, sum.opcode))?;
        let [left, right] = slots.map(|slot| sum.operands[usize::from(slot)].used());
        let size = usize::from(target.info(load.opcode).access_bytes);
        let table = |(start, index): (Var, Var)| {
            let (low, high) = known(index).map(|known| (known.min, known.max))?;
            (high.abs_diff(low) < LARGEST_TABLE).then_some(())?;
            let (symbol, distance) = self.symbolic(start)?;
            let first = distance.checked_add(offset)?.checked_add(low)?;
            let first = u64::try_from(first).ok().filter(|&at| at < FURTHEST)? as usize;
            let bytes = self.bytes(symbol, first + (high - low) as usize + size)?;
            let entry = |bytes: &[u8]| {
                let shifted = |all: u64, &byte: &u8| all << 8 | u64::from(byte);
                match target.isa.is_big_endian {
                    true => bytes.iter().fold(0, shifted),
                    false => bytes.iter().rev().fold(0, shifted),
                }
            };
            let mut entries = Vec::from_iter(bytes[first..].windows(size).map(entry));
            entries.resize(entries.len().next_power_of_two(), 0);
            let first = low as u64 & mask(target.isa.address_width);
            Some((index, Table { first, entries }))
        };
        table((left?, right?)).or_else(|| table((right?, left?)))
    }

    /// A register as a symbol plus a number.
    fn symbolic(&self, var: Var) -> Option<(Symbol, i64)> {
        let (whole, mut symbol) = (self.target.isa.address_width, None);
        let distances = TRIAL_ADDRESSES.map(|address| {
            let value = self.value(var, address & mask(whole), &mut symbol, LONGEST_ADDRESS)?;
            Some(tdopt_asm::machine::sign_extend(
                value.wrapping_sub(address),
                whole,
            ))
        });
        let distance =
            distances[0].filter(|_| distances.iter().all(|each| *each == distances[0]))?;
        Some((symbol?.symbol, distance.checked_add(symbol?.addend.into())?))
    }

    fn value(
        &self,
        var: Var,
        address: u64,
        symbol: &mut Option<SymbolRef>,
        steps: u32,
    ) -> Option<u64> {
        if !var.is_virtual() {
            return constant::hardwired(self.target, var);
        }
        let inst = self.index.inst(self.function, var)?;
        let info = self.target.info(inst.opcode);
        let (_, value) = info.result.filter(|_| info.is_pure)?;
        value.eval(&mut Placed {
            finder: self,
            inst,
            address,
            symbol,
            steps: steps.checked_sub(1)?,
        })
    }

    /// The first bytes at a symbol, if they are constant and no linker can put others there.
    fn bytes(&self, symbol: Symbol, count: usize) -> Option<Vec<u8>> {
        let (source, info) = (self.source, &self.source.symbols[symbol]);
        let anchor = self.anchors.get(&symbol).copied();
        let start = anchor
            .or(info.defined_at)
            .filter(|_| !info.is_replaceable())?;
        let section = source.statements[start as usize].section;
        (source.sections[section as usize].role == SectionRole::ReadOnly).then_some(())?;
        let mut bytes = Vec::new();
        for index in start + 1.. {
            if bytes.len() >= count {
                break;
            }
            match source.statements.get(index as usize)?.kind {
                Kind::Data(_) => bytes.extend(self.data(source.body(index))?),
                Kind::Blank | Kind::Harmless | Kind::Size(_) => {}
                // The objects after an anchor keep their distances from it.
                Kind::Label(_) if anchor.is_some() => {}
                _ => return None,
            }
        }
        bytes.truncate(count);
        Some(bytes)
    }

    fn data(&self, statement: &[u8]) -> Option<Vec<u8>> {
        let number = |item: &[u8]| {
            let mut text = Cursor::new(item);
            match expression::parse(&mut text, &mut |_| None).filter(|_| text.is_at_end())? {
                Evaluated::Number(number) => Some(number as u64),
                _ => None,
            }
        };
        let mut text = Cursor::new(statement);
        match text.name() {
            b".ascii" => data::strings(text, b""),
            b".asciz" | b".string" => data::strings(text, b"\0"),
            b".zero" | b".space" => Some(vec![0; number(text.rest())?.min(2 * FURTHEST) as usize]),
            directive => {
                let size = usize::from(data::value_size(self.target, directive)?);
                let mut bytes = Vec::new();
                for item in data::items(text) {
                    let mut own = number(item)?.to_le_bytes()[..size].to_vec();
                    if self.target.isa.is_big_endian {
                        own.reverse();
                    }
                    bytes.append(&mut own);
                }
                Some(bytes)
            }
        }
    }
}
