//! A formula in the words of `Semantics`.

use crate::passes::select::behaviour::formula::{Formula, Kind, StepId};
use std::fmt;
use tdopt_asm::machine::{Op, sign_extend};

/// A longer expression is broken into lines.
const LINE_LENGTH: usize = 100;

#[derive(Clone, Debug)]
pub enum Dag {
    Register(String),
    /// A number or an immediate.
    Number(String),
    Call(String, Vec<Dag>),
}

pub struct Speller<'a> {
    pub formula: &'a Formula,
    /// For each input, its operand.
    pub inputs: &'a [Dag],
    pub whole: u8,
}

pub fn call(name: impl Into<String>, args: impl Into<Vec<Dag>>) -> Dag {
    Dag::Call(name.into(), args.into())
}

fn name(op: Op) -> &'static str {
    use Op::*;
    match op {
        Add => "add",
        Sub => "sub",
        Mul => "mul",
        MulHighSigned => "mulhs",
        MulHighUnsigned => "mulhu",
        DivSigned => "sdiv",
        DivUnsigned => "udiv",
        RemSigned => "srem",
        RemUnsigned => "urem",
        And => "and",
        Or => "or",
        Xor => "xor",
        ShiftLeft => "shl",
        ShiftRight => "lshr",
        ShiftRightSigned => "ashr",
        RotateRight => "rotr",
        MinSigned => "smin",
        MaxSigned => "smax",
        MinUnsigned => "umin",
        MaxUnsigned => "umax",
        LeadingZeros => "ctlz",
        TrailingZeros => "cttz",
        CountOnes => "ctpop",
        SwapBytes => "bswap",
        ReverseBits => "bitreverse",
        Equal => "eq",
        NotEqual => "ne",
        LessUnsigned => "ult",
        LessOrEqualUnsigned => "ule",
        LessSigned => "slt",
        LessOrEqualSigned => "sle",
        Select => "select",
        ZeroExtend => "zext",
        SignExtend => "sext",
        Truncate => "extract",
    }
}

fn has_cast(width: u8) -> bool {
    matches!(width, 1 | 8 | 16 | 32 | 64)
}

fn low(dag: Dag, width: u8) -> Dag {
    let number = |bit: u8| Dag::Number(bit.to_string());
    match has_cast(width) {
        true => call(format!("i{width}"), [dag]),
        false => call(name(Op::Truncate), [dag, number(width - 1), number(0)]),
    }
}

impl Speller<'_> {
    /// The statement that stores the result, or else sets this register.
    pub fn statement(&self, result: Option<&Dag>) -> Dag {
        let value = self.spell(self.formula.result).0;
        match (result, self.formula.access) {
            (None, Some(access)) => call(
                format!("store{}", 8 * access.bytes),
                [self.spell(access.address).0, value],
            ),
            _ => call(
                "set",
                Vec::from_iter(result.cloned().into_iter().chain([value])),
            ),
        }
    }

    /// A step in a place that gives it no width.
    fn stated(&self, id: StepId) -> Dag {
        match self.spell(id) {
            (dag, true) => dag,
            (dag, false) => low(dag, self.formula[id].width),
        }
    }

    /// Also says whether the reader will know its width without being told.
    fn spell(&self, id: StepId) -> (Dag, bool) {
        let (step, width) = (self.formula[id], self.formula[id].width);
        let (op, [first, ..]) = match step.kind {
            Kind::Apply(op, args) => (op, args),
            Kind::Input(input) => {
                return match self.inputs[input as usize].clone() {
                    dag @ Dag::Register(_) if width < self.whole => (low(dag, width), true),
                    dag @ Dag::Register(_) => (dag, true),
                    dag => (dag, false),
                };
            }
            Kind::Number(value) => {
                let text = match sign_extend(value, width) {
                    _ if value < 256 => value.to_string(),
                    signed if signed.unsigned_abs() < 0x8000 || (signed < 0 && width == 64) => {
                        signed.to_string()
                    }
                    _ => format!("{value:#x}"),
                };
                return (Dag::Number(text), false);
            }
            Kind::Loaded | Kind::Lookup(..) => {
                let address = self
                    .formula
                    .access
                    .map(|access| self.spell(access.address).0);
                return (call(format!("load{width}"), Vec::from_iter(address)), true);
            }
        };
        match op {
            Op::Truncate => (low(self.stated(first), width), true),
            // `extract` would work out arithmetic above this in 64 bits.
            Op::ZeroExtend | Op::SignExtend if !has_cast(width) => {
                (low(call(name(op), [self.stated(first)]), width), true)
            }
            Op::ZeroExtend | Op::SignExtend => (call(name(op), [self.stated(first)]), false),
            _ => {
                let (mut args, known): (Vec<Dag>, Vec<bool>) =
                    step.args().iter().map(|&arg| self.spell(arg)).unzip();
                let has_width = known[usize::from(op == Op::Select)..].contains(&true);
                if op.is_comparison() && !has_width {
                    args[0] = self.stated(first);
                }
                // The same design is then spelt alike, whichever code it came from.
                if op.is_commutative() {
                    args.sort_by_cached_key(|arg| (matches!(arg, Dag::Number(_)), arg.to_string()));
                }
                (call(name(op), args), has_width || op.is_comparison())
            }
        }
    }
}

impl Dag {
    /// Over several lines if it is long, where it starts in this column.
    pub fn laid_out(&self, column: usize) -> String {
        let flat = self.to_string();
        match self {
            Dag::Call(name, args) if column + flat.len() > LINE_LENGTH => {
                let inner = column + name.len() + 2;
                let args = Vec::from_iter(args.iter().map(|arg| arg.laid_out(inner)));
                format!("({name} {})", args.join(&format!(",\n{:inner$}", "")))
            }
            _ => flat,
        }
    }
}

impl fmt::Display for Dag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Dag::Register(text) | Dag::Number(text) => write!(out, "{text}"),
            Dag::Call(name, args) => {
                let args = Vec::from_iter(args.iter().map(Dag::to_string));
                write!(out, "({name} {})", args.join(", "))
            }
        }
    }
}
