//! Runs one instruction from its description, on values of any kind.

use super::code::{Code, Name, Position, Step};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use tdopt_asm::machine::{
    BARRIER, Expr, ExprKind, Form, Instruction, Isa, Op, Opcode, OperandKind, Place, Reg, RegSet,
    Statement, Target, mask,
};
use tdopt_asm::{Operand, SymbolRef, template};

/// Splits registers into cells of at most 64 bits. A register's number is that of its low cell.
pub struct Cells {
    pub widths: Vec<u8>,
    pub owners: Vec<Reg>,
    high: Vec<Option<usize>>,
}

impl Cells {
    pub fn new(isa: &Isa) -> Cells {
        let mut cells = Cells {
            widths: isa
                .registers
                .iter()
                .map(|each| each.width.min(64) as u8)
                .collect(),
            owners: (0..isa.registers.len())
                .map(|index| Reg(index as u8))
                .collect(),
            high: vec![None; isa.registers.len()],
        };
        for (index, register) in isa.registers.iter().enumerate() {
            if register.width > 64 {
                cells.high[index] = Some(cells.widths.len());
                cells.widths.push(64);
                cells.owners.push(Reg(index as u8));
            }
        }
        cells
    }

    pub fn high(&self, regs: RegSet) -> impl Iterator<Item = usize> {
        regs.iter().filter_map(|reg| self.high[reg.index()])
    }

    pub fn of(&self, regs: RegSet) -> impl Iterator<Item = usize> {
        regs.iter().map(Reg::index).chain(self.high(regs))
    }
}

/// A kind of value, and the machine state that holds it.
pub trait Domain {
    type Value: Copy;
    fn constant(&mut self, width: u8, bits: u64) -> Self::Value;
    fn apply(&mut self, op: Op, width: u8, first_width: u8, args: &[Self::Value]) -> Self::Value;
    /// Of 64 bits.
    fn address(&mut self, name: Name) -> Self::Value;
    /// The address of this instruction or, if `is_next`, of the one after it.
    fn own_address(&mut self, is_next: bool, width: u8) -> Self::Value;
    /// Some function of the inputs, the same one wherever `key` is the same.
    fn unknown(&mut self, width: u8, key: u64, inputs: &[Self::Value]) -> Self::Value;
    /// Does something that must keep its place among the accesses, and gives 64 unknown bits.
    fn effect(&mut self, key: u64, inputs: &[Self::Value]) -> Self::Value;
    fn garbage(&mut self, width: u8) -> Self::Value;
    fn get(&mut self, cell: usize) -> Self::Value;
    fn set(&mut self, cell: usize, value: Self::Value);
    fn load(&mut self, address: Self::Value, bytes: u8) -> Self::Value;
    fn store(&mut self, address: Self::Value, bytes: u8, value: Self::Value);
}

/// Stands for the value of the global pointer, which no pass knows.
pub const GLOBAL_POINTER: u64 = 0x6800_7ff0;

/// Keys of unknown functions. An opcode's own number is the key of its instruction.
const RELOCATION_KEY: u64 = 1 << 16;
const RESULT_KEY: u64 = 2 << 16;
const STORED_KEY: u64 = 3 << 16;
pub const FIRST_FREE_KEY: u64 = 4 << 16;

/// Whether a key's result only stands for its inputs, and is no value that a program computes.
pub fn is_identity(key: u64) -> bool {
    key < RESULT_KEY
}

pub fn is_relocation(key: u64) -> bool {
    (RELOCATION_KEY..RESULT_KEY).contains(&key)
}

/// Returns a branch's condition, or the destination of a jump or call through a register.
pub fn execute<D: Domain>(
    domain: &mut D,
    code: &Code,
    cells: &Cells,
    position: Position,
) -> Option<D::Value> {
    let step = code.step(position);
    if step.opcode == BARRIER {
        return None;
    }
    let record = code.target.info(step.opcode).record;
    Execution {
        domain,
        code,
        cells,
        step,
        record,
        loaded: SmallVec::new(),
    }
    .run()
}

/// Accesses that one mnemonic spells, with the same data and bytes, differ only in their addresses.
/// The one of them that takes a plain offset stands for all.
fn operation(target: &Target, opcode: Opcode) -> Opcode {
    let own = target.info(opcode);
    if !own.accesses_memory() || own.record.has_side_effects {
        return opcode;
    }
    let data = |record: &'static Instruction| {
        let is_address = move |slot: u8| {
            let mut stated = record.statements.iter().flat_map(Statement::expressions);
            stated.any(|value| value.any(&mut |part| part.kind == ExprKind::Operand(slot)))
        };
        let slots = (0..)
            .zip(record.operands)
            .filter(move |each| !is_address(each.0));
        slots.map(|(_, slot)| (slot.kind, slot.read.is_some(), slot.write.is_some()))
    };
    let is_spelt = |form: &Form| match *form {
        Form::Instruction(each) | Form::Encoding(each) => each == opcode,
        Form::Alias(alias) => target.isa[alias].result.opcode == opcode,
    };
    let stands_for = |&other: &Opcode| {
        let its = target.info(other);
        (its.access_bytes, its.loads, its.stores) == (own.access_bytes, own.loads, own.stores)
            && matches!(its.addresses[0], Some(address) if address.offset.is_some())
            && data(its.record).eq(data(own.record))
            && target
                .forms(its.record.syntax.mnemonic.as_bytes())
                .iter()
                .any(is_spelt)
    };
    target.opcodes().find(stands_for).unwrap_or(opcode)
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Numbers stay out of the domain for as long as they can.
#[derive(Clone, Copy)]
enum Partial<V> {
    Number(u64),
    Value(V),
}

struct Execution<'e, D: Domain> {
    domain: &'e mut D,
    code: &'e Code<'e>,
    cells: &'e Cells,
    step: &'e Step<'e>,
    record: &'static Instruction,
    /// A load that stands twice in the semantics happens once.
    loaded: SmallVec<[(Expr, D::Value); 2]>,
}

impl<D: Domain> Execution<'_, D> {
    fn run(&mut self) -> Option<D::Value> {
        let record = self.record;
        let mut results = SmallVec::<[(Reg, u8, D::Value); 3]>::new();
        let mut control = None;
        if record.sets_up_global_pointer {
            self.set_up_global_pointer();
            return None;
        }
        if let Some(table) = self.code.source.tables.get(&self.step.statement) {
            let entry = self.table_entry(table.label);
            self.write_unstated(None, RegSet::EMPTY);
            for reg in table.scratch.iter() {
                let garbage = self.domain.garbage(self.cells.widths[reg.index()]);
                self.domain.set(reg.index(), garbage);
            }
            return Some(entry);
        }
        if !record.has_semantics && self.copy_register().is_some() {
            return None;
        }
        let unknown =
            (!record.has_semantics || record.has_side_effects).then(|| self.unknown_result());
        for (index, statement) in (0..).zip(record.statements) {
            match (statement, unknown) {
                (Statement::Set { place, value }, _) => {
                    let reg = self.register_at(*place);
                    let is_discarded = self.code.target.isa[reg].constant.is_some();
                    if self.step.sets_dead_flags
                        && self.code.target.isa.lowering.flags == Some(reg)
                        && record.accesses.is_empty()
                    {
                        results.push((reg, value.width, self.domain.constant(value.width, 0)));
                    } else if !is_discarded {
                        results.push((reg, value.width, self.value(value)));
                    } else if !record.accesses.is_empty() {
                        self.value(value);
                    }
                }
                (Statement::Store { address, value }, _) => {
                    let (address, stored) = (self.value(address), self.value(value));
                    self.domain.store(address, value.width / 8, stored);
                }
                (Statement::Writes { address, bytes }, Some(unknown))
                    if !record.has_side_effects =>
                {
                    for (offset, size) in pieces(*bytes) {
                        let at = self.displaced(address, offset);
                        let value = self.domain.unknown(
                            size * 8,
                            STORED_KEY + (index << 10) + offset,
                            &[unknown],
                        );
                        self.domain.store(at, size, value);
                    }
                }
                (Statement::Branch { condition, .. }, _) => control = Some(self.value(condition)),
                (Statement::Jump { target } | Statement::Call { target }, _)
                    if !self.is_symbol(target) =>
                {
                    control = Some(self.value(target));
                }
                _ => {}
            }
        }
        if unknown.is_some() || record.scratch_operands != 0 || !record.scratch_registers.is_empty()
        {
            self.write_unstated(unknown, results.iter().map(|result| result.0).collect());
        }
        for (reg, width, value) in results {
            self.write(reg, width, value, None);
        }
        control
    }

    /// Gives the global pointer or, for code that then adds the function's address, the distance from that.
    fn set_up_global_pointer(&mut self) {
        let (target, operands) = (self.code.target, self.step.operands);
        let (info, width) = (target.info(self.step.opcode), target.isa.address_width);
        let mut value = self.domain.constant(width, GLOBAL_POINTER);
        if let Some(reg) = target
            .isa
            .convention
            .callee_address
            .filter(|&reg| !info.reads(operands).contains(reg))
        {
            let own = self.domain.get(reg.index());
            value = self.domain.apply(Op::Sub, width, width, &[value, own]);
        }
        for reg in info.writes(operands).iter() {
            self.write(reg, width, value, None);
        }
    }

    /// A table that follows its jump is taken to hold whole addresses, however it is written.
    fn table_entry(&mut self, table: tdopt_asm::Symbol) -> D::Value {
        let (target, width) = (self.code.target, self.code.target.isa.address_width);
        let index = self.operand(0, width);
        let args = [
            self.force(index, width),
            self.domain
                .constant(width, target.word_bytes().ilog2().into()),
        ];
        let offset = self.domain.apply(Op::ShiftLeft, width, width, &args);
        let start = self.domain.address(self.code.name(table));
        let args = [self.resized(start, 64, width), offset];
        let address = self.domain.apply(Op::Add, width, width, &args);
        self.domain.load(address, width / 8)
    }

    /// What a load from the linker's table gives. A base that is not the global pointer spoils it.
    fn linked_entry(&mut self, width: u8) -> Option<D::Value> {
        let (isa, step) = (self.code.target.isa, self.step);
        let reference = step.operands.iter().find_map(|operand| operand.symbol())?;
        let relocation = Some(&isa[reference.relocation?]).filter(|each| each.names_entry)?;
        let base = self.code.target.info(step.opcode).addresses[0]?.base?;
        let (info, mut entry) = (
            &self.code.source.symbols[reference.symbol],
            self.symbol(reference),
        );
        let is_local = !info.is_replaceable()
            && (info.is_local || info.defined_at.is_some() || info.assignments > 0);
        if let Some(local) = relocation.local_entry.as_ref().filter(|_| is_local) {
            let value = self.evaluate(local, Some(entry));
            entry = self.force(value, 64);
        }
        let base = self.operand(base, width);
        let args = [
            self.force(base, width),
            self.domain.constant(width, GLOBAL_POINTER),
        ];
        let args = [
            self.resized(entry, 64, width),
            self.domain.apply(Op::Sub, width, width, &args),
        ];
        Some(self.domain.apply(Op::Add, width, width, &args))
    }

    /// A bank's copy moves a whole register, even one too wide to have semantics.
    fn copy_register(&mut self) -> Option<()> {
        let (isa, step) = (self.code.target.isa, self.step);
        let mut copies = isa.banks.iter().map(|bank| &bank.copy);
        let [to, from, ..] =
            copies.find_map(|copy| template::recognize(copy, step.opcode, step.operands))?;
        let (to, from) = (to?.reg()?, from?.reg()?);
        let mut cells = SmallVec::new();
        self.read_whole(from, isa[from].width, &mut cells);
        self.write(
            to,
            isa[from].width.min(64) as u8,
            cells[0],
            cells.get(1).copied(),
        );
        Some(())
    }

    fn is_symbol(&self, value: &Expr) -> bool {
        matches!(value.kind, ExprKind::Operand(slot) if self.step.operands[usize::from(slot)].symbol().is_some())
    }

    fn register_at(&self, place: Place) -> Reg {
        match place {
            Place::Register(reg) => reg,
            Place::Operand(slot) => self.step.operands[usize::from(slot)]
                .reg()
                .expect("a register"),
        }
    }

    /// What the results that the description leaves open are made from. An address is no input of
    /// a plain access, so that its base and offset may change.
    fn unknown_result(&mut self) -> D::Value {
        let record = self.record;
        let mut inputs = SmallVec::<[D::Value; 8]>::new();
        for (slot, (described, operand)) in
            (0..).zip(record.operands.iter().zip(self.step.operands))
        {
            let mut stated = record.statements.iter().flat_map(Statement::expressions);
            let is_address = !record.has_side_effects
                && !record.accesses.is_empty()
                && stated.any(|value| value.any(&mut |part| part.kind == ExprKind::Operand(slot)));
            match (described.kind, operand.reg()) {
                _ if is_address => {}
                (OperandKind::Register(class), Some(reg)) => {
                    if described.read.is_some() {
                        self.read_whole(reg, self.code.target.isa[class].width, &mut inputs);
                    }
                }
                _ => {
                    let value = self.operand(slot, 64);
                    inputs.push(self.force(value, 64));
                }
            }
        }
        for &(reg, _) in record.implicit_uses {
            self.read_whole(reg, self.code.target.isa[reg].width, &mut inputs);
        }
        let key = u64::from(operation(self.code.target, self.step.opcode).0);
        if record.has_side_effects {
            return self.domain.effect(key, &inputs);
        }
        for statement in record.statements {
            if let Statement::Reads { address, bytes } = statement {
                for (offset, size) in pieces(*bytes) {
                    let at = self.displaced(address, offset);
                    inputs.push(self.domain.load(at, size));
                }
            }
        }
        self.domain.unknown(64, key, &inputs)
    }

    fn read_whole(&mut self, reg: Reg, width: u16, inputs: &mut SmallVec<[D::Value; 8]>) {
        let low_width = width.min(64) as u8;
        let low = self.register(reg, low_width);
        inputs.push(self.force(low, low_width));
        if width > 64 {
            inputs.extend(
                self.cells
                    .high(RegSet::of(reg))
                    .map(|cell| self.domain.get(cell)),
            );
        }
    }

    /// Gives a value to each output that no statement sets.
    fn write_unstated(&mut self, unknown: Option<D::Value>, stated: RegSet) {
        let (record, target, step) = (self.record, self.code.target, self.step);
        let named = (0..record.operands.len())
            .filter(|&slot| record.operands[slot].write.is_some())
            .filter_map(|slot| {
                let is_scratch = record.scratch_operands >> slot & 1 != 0;
                Some((
                    step.operands[slot].reg()?,
                    target.operand_width(step.opcode, slot),
                    is_scratch,
                ))
            });
        // A scratch register that is also read is one that some assemblers leave alone.
        let spared = record.scratch_registers & target.info(step.opcode).implicit_uses;
        let implicit = (record.implicit_defs.iter())
            .filter(|(reg, _)| !spared.contains(*reg))
            .map(|&(reg, _)| {
                (
                    reg,
                    target.isa[reg].width,
                    record.scratch_registers.contains(reg),
                )
            });
        for (index, (reg, width, is_scratch)) in (0..).zip(named.chain(implicit)) {
            if stated.contains(reg) || target.isa[reg].constant.is_some() {
                continue;
            }
            let low_width = width.min(64) as u8;
            let mut part = |width, half: u64| match unknown.filter(|_| !is_scratch) {
                Some(unknown) => {
                    self.domain
                        .unknown(width, RESULT_KEY + 2 * index + half, &[unknown])
                }
                None => self.domain.garbage(width),
            };
            let (low, high) = (part(low_width, 0), (width > 64).then(|| part(64, 1)));
            self.write(reg, low_width, low, high);
        }
    }

    fn write(&mut self, reg: Reg, width: u8, value: D::Value, high: Option<D::Value>) {
        let value = self.resized(value, width, self.cells.widths[reg.index()]);
        self.domain.set(reg.index(), value);
        if self.cells.widths.len() > self.cells.high.len()
            && let Some(cell) = self.cells.high[reg.index()]
        {
            let high = high.unwrap_or_else(|| self.domain.constant(64, 0));
            self.domain.set(cell, high);
        }
    }

    fn resized(&mut self, value: D::Value, from: u8, to: u8) -> D::Value {
        match to.cmp(&from) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.domain.apply(Op::Truncate, to, from, &[value]),
            std::cmp::Ordering::Greater => self.domain.apply(Op::ZeroExtend, to, from, &[value]),
        }
    }

    fn displaced(&mut self, address: &Expr, offset: u64) -> D::Value {
        let args = [
            self.value(address),
            self.domain.constant(address.width, offset),
        ];
        self.domain
            .apply(Op::Add, address.width, address.width, &args)
    }

    fn force(&mut self, partial: Partial<D::Value>, width: u8) -> D::Value {
        match partial {
            Partial::Number(bits) => self.domain.constant(width, bits & mask(width)),
            Partial::Value(value) => value,
        }
    }

    fn value(&mut self, expr: &Expr) -> D::Value {
        let partial = self.evaluate(expr, None);
        self.force(partial, expr.width)
    }

    /// In a relocation, `symbol` is the only variable.
    fn evaluate(&mut self, expr: &Expr, symbol: Option<D::Value>) -> Partial<D::Value> {
        let width = expr.width;
        Partial::Value(match (expr.kind, symbol) {
            (ExprKind::Const(bits), _) => return Partial::Number(bits & mask(width)),
            (ExprKind::Operand(_), Some(symbol)) => self.resized(symbol, 64, width),
            (ExprKind::Operand(slot), None) => return self.operand(slot, width),
            (ExprKind::Register(reg), _) => return self.register(reg, width),
            // The linker cancels the address of an instruction that has a symbol.
            (ExprKind::Pc, _)
                if self
                    .step
                    .operands
                    .iter()
                    .any(|each| each.symbol().is_some()) =>
            {
                return Partial::Number(0);
            }
            (ExprKind::Pc, _) => self.domain.own_address(false, width),
            (ExprKind::NextPc, _) => self.domain.own_address(true, width),
            (ExprKind::Load(address), _) => {
                if self.code.target.isa.convention.global_pointer.is_some()
                    && let Some(entry) = self.linked_entry(width)
                {
                    return Partial::Value(entry);
                }
                if let Some(&(_, value)) = self.loaded.iter().find(|each| each.0 == *expr) {
                    return Partial::Value(value);
                }
                let address = self.value(&address[0]);
                let value = self.domain.load(address, width / 8);
                self.loaded.push((*expr, value));
                value
            }
            (ExprKind::Apply(op, args), _) => {
                let mut partials = [Partial::Number(0); 3];
                for (partial, arg) in partials.iter_mut().zip(args) {
                    *partial = self.evaluate(arg, symbol);
                }
                if let [Partial::Number(a), Partial::Number(b), Partial::Number(c)] = partials {
                    return Partial::Number(op.eval(width, args[0].width, [a, b, c]));
                }
                let mut values = [self.force(partials[0], args[0].width); 3];
                for at in 1..args.len() {
                    values[at] = self.force(partials[at], args[at].width);
                }
                self.domain
                    .apply(op, width, args[0].width, &values[..args.len()])
            }
        })
    }

    fn register(&mut self, reg: Reg, width: u8) -> Partial<D::Value> {
        if let Some(bits) = self.code.target.isa[reg].constant {
            return Partial::Number(bits & mask(width));
        }
        let whole = self.domain.get(reg.index());
        Partial::Value(self.resized(whole, self.cells.widths[reg.index()], width))
    }

    fn operand(&mut self, slot: u8, width: u8) -> Partial<D::Value> {
        let operand = self.step.operands[usize::from(slot)];
        let bits = match operand {
            Operand::Imm(value) => value as u64,
            Operand::Text(text) => hash_of(self.code.source.symbols[text].name),
            Operand::Fixed(text) => hash_of(text.as_bytes()),
            Operand::Symbol(reference) => {
                let value = self.relocated(reference);
                return Partial::Value(self.resized(value, 64, width));
            }
            _ => return self.register(operand.reg().expect("a register"), width),
        };
        Partial::Number(bits & mask(width))
    }

    fn relocated(&mut self, reference: SymbolRef) -> D::Value {
        let isa = self.code.target.isa;
        let Some(id) = reference.relocation else {
            return self.symbol(reference);
        };
        if let Some(pointer) = isa
            .convention
            .global_pointer
            .filter(|_| isa[id].is_from_global_pointer)
        {
            let pointer = self.register(pointer, 64);
            let args = [self.symbol(reference), self.force(pointer, 64)];
            return self.domain.apply(Op::Sub, 64, 64, &args);
        }
        let partner = (self.code.position(reference.symbol))
            .filter(|_| isa[id].names_partner)
            .and_then(|at| {
                self.code
                    .step(at)
                    .operands
                    .iter()
                    .find_map(|each| each.symbol())
            });
        let mut symbol = self.symbol(partner.unwrap_or(reference));
        if let Some(other) = partner.and_then(|partner| partner.relocation)
            && isa[other].value.is_none()
        {
            symbol = self
                .domain
                .unknown(64, RELOCATION_KEY + u64::from(other.0), &[symbol]);
        }
        match &isa[id].value {
            Some(value) => {
                let partial = self.evaluate(value, Some(symbol));
                self.force(partial, 64)
            }
            None => self
                .domain
                .unknown(64, RELOCATION_KEY + u64::from(id.0), &[symbol]),
        }
    }

    fn symbol(&mut self, reference: SymbolRef) -> D::Value {
        let address = self.domain.address(self.code.name(reference.symbol));
        if reference.addend == 0 {
            return address;
        }
        let addend = self.domain.constant(64, i64::from(reference.addend) as u64);
        self.domain.apply(Op::Add, 64, 64, &[address, addend])
    }
}

/// Offsets and sizes of accesses, of at most 8 bytes each, that cover so many bytes.
fn pieces(bytes: u16) -> impl Iterator<Item = (u64, u8)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let size = 1 << (bytes - offset).min(8).checked_ilog2()?;
        offset += size;
        Some((u64::from(offset - size), size as u8))
    })
}
