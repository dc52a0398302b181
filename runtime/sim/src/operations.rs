//! An instruction's semantics as a flat list of operations on numbered values.
//!
//! Registers, constants and intermediate results all live in one array, so an operation never asks
//! what kind its arguments are. Whatever depends only on immediates is worked out here, once.

use rustc_hash::FxHashMap;
use tdopt_asm::Operand;
use tdopt_asm::machine::{Expr, ExprKind, Instruction, Isa, Op, Place, Reg, Statement, mask};

/// A place in the array of values. A register's is its number.
pub(super) type Slot = u32;

/// What a scratch register gets, so that a program which relies on it goes wrong.
const POISON: u64 = 0xdead_beef_dead_beef;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Apply {
        op: Op,
        width: u8,
        first_width: u8,
        to: Slot,
        args: [Slot; 3],
    },
    Copy {
        to: Slot,
        from: Slot,
    },
    /// An address is the sum of two values.
    Load {
        to: Slot,
        address: [Slot; 2],
        size: u8,
    },
    Store {
        from: Slot,
        address: [Slot; 2],
        size: u8,
    },
}

/// Where control goes if `condition` is not zero.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub condition: Slot,
    pub destination: Slot,
}

/// One instruction, with the values of its operands that are not registers.
pub(super) struct Instance<'a> {
    pub record: &'a Instruction,
    pub statements: &'a [Statement],
    pub operands: &'a [Operand],
    pub numbers: &'a [u64],
    pub pc: u64,
    pub next_pc: u64,
}

pub(super) struct Operations {
    isa: &'static Isa,
    pub list: Vec<Operation>,
    pub values: Vec<u64>,
    /// Adds up the cycles by which instructions stall longer than their `Stall`, or less long.
    pub extra_stall: Slot,
    is_constant: Vec<bool>,
    constants: FxHashMap<u64, Slot>,
    /// Every instruction uses the same slots for its intermediate results.
    temporaries: Vec<Slot>,
    /// What the current instruction has computed, each in the temporary of the same index.
    computed: Vec<Option<Expr>>,
}

impl Operations {
    pub fn new(isa: &'static Isa) -> Operations {
        let registers = isa.registers.iter().map(|register| register.constant);
        let constants = || registers.clone().chain([None]);
        Operations {
            isa,
            list: Vec::new(),
            values: constants().map(|value| value.unwrap_or(0)).collect(),
            extra_stall: isa.registers.len() as Slot,
            is_constant: constants().map(|value| value.is_some()).collect(),
            constants: FxHashMap::default(),
            temporaries: Vec::new(),
            computed: Vec::new(),
        }
    }

    fn known(&self, slot: Slot) -> Option<u64> {
        self.is_constant[slot as usize].then(|| self.values[slot as usize])
    }

    /// Appends an instruction's operations: first all that read the state, then those that change it.
    pub fn append(&mut self, instance: &Instance) -> Option<Transfer> {
        let start = self.list.len();
        self.computed.clear();
        let (mut changes, mut transfer) = (Vec::new(), None);
        for statement in instance.statements {
            let mut value = |expr| self.lasting(instance, expr);
            match statement {
                Statement::Set { place, value: expr } => {
                    let from = value(expr);
                    let reg = match *place {
                        Place::Operand(index) => instance.operands[usize::from(index)].reg(),
                        Place::Register(reg) => Some(reg),
                    };
                    changes.extend(reg.and_then(|reg| self.assignment(reg, from)));
                }
                Statement::Store {
                    address,
                    value: expr,
                } => {
                    changes.push(Operation::Store {
                        address: self.address(instance, address, Self::lasting),
                        from: self.lasting(instance, expr),
                        size: expr.width / 8,
                    });
                }
                Statement::Branch { condition, target } => {
                    transfer = Some(Transfer {
                        condition: value(condition),
                        destination: value(target),
                    });
                }
                Statement::Jump { target } | Statement::Call { target } => {
                    transfer = Some(Transfer {
                        destination: value(target),
                        condition: self.constant(1),
                    });
                }
                Statement::Reads { .. } | Statement::Writes { .. } => {}
            }
        }
        // A lone result goes straight to its register.
        if let (&[Operation::Copy { to: register, from }], [_]) =
            (&changes[..], instance.statements)
            && let Some(Operation::Apply { to, .. } | Operation::Load { to, .. }) =
                self.list[start..].last_mut()
            && *to == from
        {
            *to = register;
            changes.clear();
        }
        self.list.extend(changes);
        self.spoil_scratch(instance);
        transfer
    }

    /// Appends what adds `actual` less `stated` to the extra stall. The operands are its variables.
    pub fn append_stall(&mut self, instance: &Instance, actual: &Expr, stated: u16) {
        self.computed.clear();
        let to = self.extra_stall;
        let terms = [
            (Op::Add, self.value(instance, actual)),
            (Op::Sub, self.constant(stated.into())),
        ];
        self.list.extend(terms.map(|(op, term)| Operation::Apply {
            op,
            width: 64,
            first_width: 64,
            to,
            args: [to, term, term],
        }));
    }

    fn address(
        &mut self,
        instance: &Instance,
        expr: &Expr,
        term: fn(&mut Self, &Instance, &Expr) -> Slot,
    ) -> [Slot; 2] {
        match expr.kind {
            ExprKind::Apply(Op::Add, [base, offset]) => {
                [base, offset].map(|each| term(self, instance, each))
            }
            _ => [term(self, instance, expr), self.constant(0)],
        }
    }

    /// A scratch register that is also read is one that some assemblers leave alone.
    fn spoil_scratch(&mut self, instance: &Instance) {
        let record = instance.record;
        let named = (0..)
            .zip(instance.operands)
            .filter(|(index, _)| record.scratch_operands >> index & 1 != 0);
        let is_read = |reg| record.implicit_uses.iter().any(|used| used.0 == reg);
        let hidden = record.scratch_registers.iter().filter(|&reg| !is_read(reg));
        for reg in named
            .filter_map(|(_, operand): (u8, _)| operand.reg())
            .chain(hidden)
        {
            let poison = self.constant(POISON & mask(self.isa[reg].width.min(64) as u8));
            self.list.extend(self.assignment(reg, poison));
        }
    }

    fn assignment(&self, reg: Reg, from: Slot) -> Option<Operation> {
        self.isa[reg].constant.is_none().then_some(Operation::Copy {
            to: reg.0.into(),
            from,
        })
    }

    /// A slot that keeps the value while the instruction's other statements take effect.
    fn lasting(&mut self, instance: &Instance, expr: &Expr) -> Slot {
        let from = self.value(instance, expr);
        if instance.statements.len() == 1 || from as usize >= self.isa.registers.len() {
            return from;
        }
        self.compute(None, |to| Operation::Copy { to, from })
    }

    fn value(&mut self, instance: &Instance, expr: &Expr) -> Slot {
        if let Some(index) = self
            .computed
            .iter()
            .position(|each| each.as_ref() == Some(expr))
        {
            return self.temporaries[index];
        }
        let number = match expr.kind {
            ExprKind::Const(value) => value,
            ExprKind::Pc => instance.pc,
            ExprKind::NextPc => instance.next_pc,
            ExprKind::Register(reg) => return self.register(reg, expr),
            ExprKind::Operand(index) => match instance.operands[usize::from(index)].reg() {
                Some(reg) => return self.register(reg, expr),
                None => instance.numbers[usize::from(index)],
            },
            ExprKind::Load(address) => {
                let address = self.address(instance, &address[0], Self::value);
                let size = expr.width / 8;
                return self.compute(Some(*expr), |to| Operation::Load { to, address, size });
            }
            ExprKind::Apply(op, children) => {
                let mut args = [self.constant(0); 3];
                for (arg, child) in args.iter_mut().zip(children) {
                    *arg = self.value(instance, child);
                }
                return self.apply(expr, op, children[0].width, args);
            }
        };
        self.constant(number & mask(expr.width))
    }

    fn register(&mut self, reg: Reg, expr: &Expr) -> Slot {
        let width = self.isa[reg].width.min(64) as u8;
        if expr.width >= width {
            return reg.0.into();
        }
        self.apply(expr, Op::Truncate, width, [reg.0.into(); 3])
    }

    fn apply(&mut self, expr: &Expr, op: Op, first_width: u8, args: [Slot; 3]) -> Slot {
        let width = expr.width;
        match (op, args.map(|arg| self.known(arg))) {
            (_, [Some(a), Some(b), Some(c)]) => {
                self.constant(op.eval(width, first_width, [a, b, c]))
            }
            (Op::ZeroExtend, _) | (Op::Add, [_, Some(0), _]) => args[0],
            _ => self.compute(Some(*expr), |to| Operation::Apply {
                op,
                width,
                first_width,
                to,
                args,
            }),
        }
    }

    fn compute(&mut self, expr: Option<Expr>, operation: impl FnOnce(Slot) -> Operation) -> Slot {
        if self.computed.len() == self.temporaries.len() {
            let slot = self.slot(None);
            self.temporaries.push(slot);
        }
        let to = self.temporaries[self.computed.len()];
        self.computed.push(expr);
        self.list.push(operation(to));
        to
    }

    fn constant(&mut self, value: u64) -> Slot {
        if let Some(&slot) = self.constants.get(&value) {
            return slot;
        }
        let slot = self.slot(Some(value));
        self.constants.insert(value, slot);
        slot
    }

    fn slot(&mut self, constant: Option<u64>) -> Slot {
        self.values.push(constant.unwrap_or(0));
        self.is_constant.push(constant.is_some());
        self.values.len() as Slot - 1
    }
}
