//! Runs an instruction on symbolic values, by its semantics.

use super::state::{Bytes, Event, Place, State, World};
use crate::values::{Node, Value, fingerprint};
use smallvec::SmallVec;
use tdopt_asm::machine::{self, Expr, ExprKind, Op, Reg, Statement};
use tdopt_asm::{Operand, Source, SymbolRef};
use tdopt_ir::alias::AliasClass;
use tdopt_ir::{Flags, Inst, Memory};

/// How an instruction's accesses count. One that is new counts as the old one that it stands for.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub origin: Option<u32>,
    /// If it goes to the frame, no other code sees its bytes.
    pub is_private: bool,
    pub is_volatile: bool,
    pub is_constant: bool,
    pub class: AliasClass,
}

impl Access {
    pub fn of(inst: &Inst) -> Access {
        let is_private = matches!(inst.memory, Memory::Private(_))
            || inst.flags.has(Flags::SAVE | Flags::RESTORE | Flags::SPILL);
        Access {
            origin: inst.origin,
            is_private,
            is_volatile: !is_private && !inst.is_free_access(),
            is_constant: inst.memory == Memory::Pool,
            class: inst.alias_class,
        }
    }

    /// Whether both versions must make it equally often.
    pub fn is_event(&self, info: &machine::OpInfo) -> bool {
        !self.is_private && (info.stores || info.loads && self.is_volatile)
    }
}

/// An instruction, in the state from before it.
pub struct Execution<'e, 'a> {
    pub world: &'e mut World<'a>,
    pub source: &'e Source<'e>,
    pub inst: &'e Inst,
    pub access: Access,
}

impl Execution<'_, '_> {
    pub fn run(&mut self, state: &mut State) {
        let (target, inst) = (self.world.target, self.inst);
        let info = target.info(inst.opcode);
        let record = info.record;
        let is_known = record.has_semantics && !info.reads_pc;
        let mut results: SmallVec<[(Reg, Value); 2]> = SmallVec::new();
        let mut stores: SmallVec<[(Bytes, Value); 2]> = SmallVec::new();
        // A copy of a vector has no semantics.
        let copy = (!is_known).then(|| inst.copied(target)).flatten();
        let copy = copy.and_then(|(to, from)| to.physical().zip(from.physical()));
        results.extend(copy.map(|(to, from)| (to, state.registers[from.index()])));
        for statement in record.statements {
            match statement {
                Statement::Set { place, value } => {
                    let (reg, is_step) = match *place {
                        machine::Place::Register(reg) => (Some(reg), false),
                        machine::Place::Operand(slot) => (
                            inst.operands[usize::from(slot)].reg(),
                            info.step.is_some_and(|step| step.0 == slot),
                        ),
                    };
                    if let Some(reg) = reg.filter(|_| is_known || is_step) {
                        results.push((reg, self.evaluate(state, value)));
                    }
                }
                Statement::Store { address, value } => {
                    let bytes = self.bytes(state, address, (value.width / 8).into());
                    stores.push((bytes, self.evaluate(state, value)));
                }
                Statement::Writes { address, bytes } => {
                    let bytes = self.bytes(state, address, (*bytes).into());
                    stores.push((bytes, self.world.values.unknown()));
                }
                _ => {}
            }
        }
        let written = inst.own_writes(target);
        let named = inst
            .def_slots(target)
            .filter_map(|slot| inst.operands[slot].reg());
        for (place, reg) in named.chain(info.implicit_defs.iter()).enumerate() {
            if results.iter().all(|result| result.0 != reg) {
                let is_function =
                    !(record.has_side_effects || info.loads || record.scratch_operands != 0);
                let value = match is_function && record.scratch_registers.is_empty() {
                    true => self.opaque_result(state, place),
                    false => self.world.values.unknown(),
                };
                results.push((reg, value));
            }
        }
        for (reg, value) in results
            .into_iter()
            .filter(|result| written.contains(result.0))
        {
            state.set(Place::Register(reg), value);
        }
        let origin = self.access.origin;
        if info.loads && self.access.is_volatile {
            state.memory.record(Event {
                origin,
                stored: None,
            });
        }
        for (bytes, value) in stores {
            let offset = self.world.frame_offset(bytes.address);
            offset.inspect(|&offset| state.forget_slots(offset, bytes.count as i32));
            match (offset, self.access.is_private) {
                (Some(offset), true) => state.set(Place::Slot(offset, bytes.count as u8), value),
                (None, true) => state.forget_slots(i32::MIN / 2, i32::MAX),
                (_, false) => state.memory.record(Event {
                    origin,
                    stored: Some((bytes, value)),
                }),
            }
        }
    }

    /// Whether a branch is taken.
    pub fn condition(&mut self, state: &State) -> Option<Value> {
        let condition = tdopt_ir::analysis::branch::condition(self.world.target, self.inst.opcode)?;
        Some(self.evaluate(state, condition))
    }

    /// Where its first access goes.
    pub fn address(&mut self, state: &State) -> Option<Value> {
        let access = self.world.target.isa[self.inst.opcode].accesses.first()?;
        Some(self.evaluate(state, &access.address))
    }

    fn bytes(&mut self, state: &State, address: &Expr, count: u32) -> Bytes {
        Bytes {
            address: self.evaluate(state, address),
            count,
            class: self.access.class,
        }
    }

    fn opaque_result(&mut self, state: &State, place: usize) -> Value {
        let (target, inst) = (self.world.target, self.inst);
        let info = target.info(inst.opcode);
        // Without a symbol, it gives its own address.
        if info.reads_pc && inst.symbols().next().is_none() {
            return self.world.values.unknown();
        }
        let is_read = |slot: &usize| (info.def_slots & !info.use_slots) >> slot & 1 == 0;
        let slots = (0..inst.operands.len()).filter(is_read);
        let mut inputs = Vec::from_iter(slots.map(|slot| self.operand(state, slot)));
        inputs.extend(
            info.implicit_uses
                .iter()
                .map(|reg| state.registers[reg.index()]),
        );
        (self.world.values).of(Node::Opaque(fingerprint((inst.opcode, place)), inputs))
    }

    fn operand(&mut self, state: &State, slot: usize) -> Value {
        let values = &mut self.world.values;
        match self.inst.operands[slot] {
            Operand::Imm(number) => values.number(number),
            Operand::Symbol(reference) => self.symbol(reference),
            Operand::Text(text) => values.of(Node::Opaque(
                fingerprint(self.source.symbols[text].name),
                Vec::new(),
            )),
            Operand::Fixed(text) => {
                values.of(Node::Opaque(fingerprint(text.as_bytes()), Vec::new()))
            }
            operand => match operand.reg() {
                Some(reg) => state.registers[reg.index()],
                None => values.unknown(),
            },
        }
    }

    fn symbol(&mut self, reference: SymbolRef) -> Value {
        let (info, values) = (
            &self.source.symbols[reference.symbol],
            &mut self.world.values,
        );
        if info.is_numeric || info.is_expression || info.assignments > 1 {
            return values.unknown();
        }
        let symbol = values.of(Node::Symbol(String::from_utf8_lossy(info.name).into()));
        let address = values.offset(symbol, reference.addend.into());
        let Some(id) = reference.relocation else {
            return address;
        };
        let part = self.world.target.isa[id].value.as_ref();
        let part = part.and_then(|part| self.relocated(part, address));
        part.unwrap_or_else(|| (self.world.values).of(Node::Opaque(fingerprint(id), vec![address])))
    }

    /// Relocations are stated on 64 bits, and choose among those of an address.
    fn relocated(&mut self, part: &Expr, address: Value) -> Option<Value> {
        match part.kind {
            ExprKind::Const(number) => Some(self.world.values.number(number as i64)),
            ExprKind::Operand(_) => Some(address),
            ExprKind::Apply(op @ (Op::Add | Op::And | Op::ShiftRight), [a, b]) => {
                let (a, b) = (self.relocated(a, address)?, self.relocated(b, address)?);
                Some(self.world.values.apply(op, a, b))
            }
            ExprKind::Apply(Op::ShiftRightSigned, [shifted, amount]) => {
                let (ExprKind::Apply(Op::ShiftLeft, [inner, by]), ExprKind::Const(bits @ 0..64)) =
                    (shifted.kind, amount.kind)
                else {
                    return None;
                };
                let inner = self.relocated(inner, address).filter(|_| by == amount)?;
                Some(self.world.values.signed(inner, 64 - bits as u8))
            }
            _ => None,
        }
    }

    /// The low bits of a register.
    fn view(&mut self, reg: Reg, value: Value, width: u8) -> Value {
        let (values, whole) = (&mut self.world.values, self.world.target.isa[reg].width);
        match whole {
            _ if whole <= width.into() => value,
            _ if whole <= values.width.into() => values.low(value, width),
            _ => values.of(Node::Opaque(
                fingerprint((Op::Truncate, width)),
                vec![value],
            )),
        }
    }

    fn evaluate(&mut self, state: &State, expr: &Expr) -> Value {
        let (width, word) = (expr.width, self.world.values.width);
        let wide = |this: &mut Self, name| {
            this.world
                .values
                .of(Node::Opaque(fingerprint((name, width)), Vec::new()))
        };
        match expr.kind {
            ExprKind::Const(bits) if width > word => wide(self, bits),
            ExprKind::Const(bits) => self.world.values.number(bits as i64),
            ExprKind::Register(reg) => self.view(reg, state.registers[reg.index()], width),
            ExprKind::Operand(slot) => {
                let (operand, value) = (
                    self.inst.operands[usize::from(slot)],
                    self.operand(state, slot.into()),
                );
                match (operand.reg(), operand.imm()) {
                    (Some(reg), _) => self.view(reg, value, width),
                    (_, Some(number)) if width > word => wide(self, number as u64),
                    _ => self.world.values.low(value, width),
                }
            }
            ExprKind::Pc | ExprKind::NextPc => self.world.values.unknown(),
            ExprKind::Load(address) => {
                let bytes = self.bytes(state, &address[0], (width / 8).into());
                self.load(state, bytes)
            }
            ExprKind::Apply(op, arguments) => {
                let given = arguments.iter().map(|each| self.evaluate(state, each));
                let given: SmallVec<[Value; 3]> = given.collect();
                self.apply(op, (width, arguments[0].width), &given)
            }
        }
    }

    fn load(&mut self, state: &State, bytes: Bytes) -> Value {
        let (address, count) = (bytes.address, bytes.count as u8);
        if self.access.is_private {
            let slot = self.world.frame_offset(address);
            let held = slot.and_then(|offset| state.get(Place::Slot(offset, count)));
            held.unwrap_or_else(|| self.world.values.unknown())
        } else if self.access.is_constant {
            self.world.values.of(Node::Load {
                address,
                bytes: count,
                version: 0,
            })
        } else {
            self.world
                .load(&state.memory, bytes, self.access.is_volatile)
        }
    }

    fn apply(&mut self, op: Op, widths: (u8, u8), given: &[Value]) -> Value {
        use Op::*;
        let (values, (width, first_width)) = (&mut self.world.values, widths);
        let is_narrow = first_width < values.width;
        let result = match (op, given) {
            _ if width.max(first_width) > values.width => None,
            (ZeroExtend | Truncate, &[a]) => Some(a),
            (SignExtend, &[a]) => Some(values.signed(a, first_width)),
            (Select, &[choice, a, b]) => choice.number().map(|bit| if bit == 0 { b } else { a }),
            (MulHighSigned | MulHighUnsigned | RotateRight, _) if is_narrow => None,
            (ShiftRightSigned, &[a, b]) => {
                let a = values.signed(a, first_width);
                Some(values.apply(op, a, b))
            }
            (
                DivSigned | RemSigned | MinSigned | MaxSigned | LessSigned | LessOrEqualSigned,
                &[a, b],
            ) => {
                let [a, b] = [a, b].map(|each| values.signed(each, first_width));
                Some(values.apply(op, a, b))
            }
            (_, &[a, b]) => Some(values.apply(op, a, b)),
            _ => None,
        };
        match result {
            Some(result) => values.low(result, width),
            None => values.of(Node::Opaque(fingerprint((op, widths)), given.to_vec())),
        }
    }
}
