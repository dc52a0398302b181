//! What instructions mean: typed expressions, statements, and their evaluation.

mod op;

pub use op::{Op, mask, sign_extend};

use crate::model::Reg;
use serde::Serialize;

/// A value of 1 to 64 bits. Evaluated, it is held in a `u64` with the higher bits clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Expr {
    pub width: u8,
    pub kind: ExprKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum ExprKind {
    Const(u64),
    /// The low bits of an instruction's operand or, outside an instruction, of a variable.
    Operand(u8),
    /// The low bits of a fixed register.
    Register(Reg),
    Pc,
    NextPc,
    /// `width` bits of memory at the one address in the slice.
    Load(&'static [Expr]),
    Apply(Op, &'static [Expr]),
}

/// Where a `Set` puts its value, zero-extended to the whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Place {
    Operand(u8),
    Register(Reg),
}

/// All statements of an instruction read the state from before it. Its memory accesses happen in
/// the order of the statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Statement {
    Set {
        place: Place,
        value: Expr,
    },
    /// Stores `value.width` bits.
    Store {
        address: Expr,
        value: Expr,
    },
    Jump {
        target: Expr,
    },
    Branch {
        condition: Expr,
        target: Expr,
    },
    Call {
        target: Expr,
    },
    /// The results that no `Set` gives depend on these bytes.
    Reads {
        address: Expr,
        bytes: u16,
    },
    /// These bytes get an unknown function of the inputs.
    Writes {
        address: Expr,
        bytes: u16,
    },
}

/// The leaves of an expression. `None` stands for a value that is not known.
pub trait State {
    fn operand(&mut self, index: u8) -> Option<u64>;

    fn register(&mut self, _reg: Reg) -> Option<u64> {
        None
    }

    fn pc(&mut self) -> Option<u64> {
        None
    }

    fn next_pc(&mut self) -> Option<u64> {
        None
    }

    fn load(&mut self, _address: u64, _bytes: u8) -> Option<u64> {
        None
    }
}

/// Variables with known values, and nothing else.
impl State for &[i64] {
    fn operand(&mut self, index: u8) -> Option<u64> {
        self.get(usize::from(index)).map(|&value| value as u64)
    }
}

impl Expr {
    pub fn eval(&self, state: &mut impl State) -> Option<u64> {
        let value = match self.kind {
            ExprKind::Const(value) => value,
            ExprKind::Operand(index) => state.operand(index)?,
            ExprKind::Register(reg) => state.register(reg)?,
            ExprKind::Pc => state.pc()?,
            ExprKind::NextPc => state.next_pc()?,
            ExprKind::Load(address) => {
                let address = address[0].eval(state)?;
                state.load(address, self.width / 8)?
            }
            ExprKind::Apply(op, args) => {
                let mut values = [0; 3];
                for (value, arg) in values.iter_mut().zip(args) {
                    *value = arg.eval(state)?;
                }
                op.eval(self.width, args[0].width, values)
            }
        };
        Some(value & mask(self.width))
    }

    /// Whether a condition over `variables` holds.
    pub fn holds(&self, mut variables: &[i64]) -> bool {
        self.eval(&mut variables).is_some_and(|bit| bit != 0)
    }

    pub fn children(&self) -> &'static [Expr] {
        match self.kind {
            ExprKind::Load(children) | ExprKind::Apply(_, children) => children,
            _ => &[],
        }
    }

    /// Whether this expression or any inside it passes `test`.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }
}

impl Statement {
    /// The expressions that the statement evaluates.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (first, second) = match self {
            Statement::Set { value, .. } => (value, None),
            Statement::Store { address, value } => (address, Some(value)),
            Statement::Branch { condition, target } => (condition, Some(target)),
            Statement::Jump { target } | Statement::Call { target } => (target, None),
            Statement::Reads { address, .. } | Statement::Writes { address, .. } => (address, None),
        };
        std::iter::once(first).chain(second)
    }
}
