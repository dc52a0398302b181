//! Reads expressions and infers their widths.
//!
//! Widths flow both ways: `own_width` finds what an expression has from its leaves, and `sized` hands
//! the width that its place needs down to the leaves that have none.

use super::Reader;
use super::item::{Call, Checked, Item, fail};
use super::lower::{apply, concat, constant, extend, extract, truncate};
use crate::diagnostic::Diagnostic;
use crate::model::{OperandKind, RegSet};
use crate::semantics::{Expr, ExprKind, Op, mask, sign_extend};
use std::cell::Cell;

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Register,
    Number,
    Symbol,
    Text,
}

impl Sort {
    pub fn of(kind: OperandKind) -> Sort {
        match kind {
            OperandKind::Register(_) => Sort::Register,
            OperandKind::Immediate(_) | OperandKind::Keyword(_) => Sort::Number,
            OperandKind::Address(_) => Sort::Symbol,
            OperandKind::Text => Sort::Text,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Sort::Register => "a register",
            Sort::Number => "a number",
            Sort::Symbol => "a symbol",
            Sort::Text => "text",
        }
    }
}

/// What the expressions of an instruction may read.
pub(super) struct Inputs {
    /// For each operand: whether it is in `Ins`, and the width of its register class.
    pub operands: Vec<(bool, Option<u16>)>,
    pub registers: RegSet,
}

/// The names that an expression or a template may use.
pub(super) struct Scope<'r> {
    pub reader: &'r Reader<'r>,
    names: Vec<(&'r str, Sort)>,
    /// Absent outside instructions, where a variable is a number of 64 bits.
    inputs: Option<Inputs>,
    pc_width: Option<u8>,
    /// A bit for each name that was used.
    used: Cell<u8>,
}

#[derive(Clone, Copy)]
enum Operator {
    Unary(Op),
    Binary(Op),
    Compare { op: Op, is_swapped: bool },
    Extend(Op),
    Negate,
    Not,
    Select,
    Extract,
    Concat,
    Low(u8),
    Load(u8),
    Counter(ExprKind),
}

fn operator(call: &Call) -> Checked<Operator> {
    use Operator::*;
    let compare = |op, is_swapped| Compare { op, is_swapped };
    Ok(match call.operator.name() {
        "add" => Binary(Op::Add),
        "sub" => Binary(Op::Sub),
        "mul" => Binary(Op::Mul),
        "mulhs" => Binary(Op::MulHighSigned),
        "mulhu" => Binary(Op::MulHighUnsigned),
        "sdiv" => Binary(Op::DivSigned),
        "udiv" => Binary(Op::DivUnsigned),
        "srem" => Binary(Op::RemSigned),
        "urem" => Binary(Op::RemUnsigned),
        "and" => Binary(Op::And),
        "or" => Binary(Op::Or),
        "xor" => Binary(Op::Xor),
        "shl" => Binary(Op::ShiftLeft),
        "lshr" => Binary(Op::ShiftRight),
        "ashr" => Binary(Op::ShiftRightSigned),
        "rotr" => Binary(Op::RotateRight),
        "smin" => Binary(Op::MinSigned),
        "smax" => Binary(Op::MaxSigned),
        "umin" => Binary(Op::MinUnsigned),
        "umax" => Binary(Op::MaxUnsigned),
        "ctlz" => Unary(Op::LeadingZeros),
        "cttz" => Unary(Op::TrailingZeros),
        "ctpop" => Unary(Op::CountOnes),
        "bswap" => Unary(Op::SwapBytes),
        "bitreverse" => Unary(Op::ReverseBits),
        "eq" => compare(Op::Equal, false),
        "ne" => compare(Op::NotEqual, false),
        "ult" => compare(Op::LessUnsigned, false),
        "ule" => compare(Op::LessOrEqualUnsigned, false),
        "ugt" => compare(Op::LessUnsigned, true),
        "uge" => compare(Op::LessOrEqualUnsigned, true),
        "slt" => compare(Op::LessSigned, false),
        "sle" => compare(Op::LessOrEqualSigned, false),
        "sgt" => compare(Op::LessSigned, true),
        "sge" => compare(Op::LessOrEqualSigned, true),
        "zext" => Extend(Op::ZeroExtend),
        "sext" => Extend(Op::SignExtend),
        "neg" => Negate,
        "not" => Not,
        "select" => Select,
        "extract" => Extract,
        "concat" => Concat,
        "pc" => Counter(ExprKind::Pc),
        "next_pc" => Counter(ExprKind::NextPc),
        "i1" => Low(1),
        name => match (access_width(name, "i"), access_width(name, "load")) {
            (Some(width), _) => Low(width),
            (_, Some(width)) => Load(width),
            _ => {
                let error = call.item.error(format!("`{name}` gives no value"));
                if call.operator.is_a("Instruction") {
                    return fail(error.help("it is an instruction; write what it computes"));
                }
                return fail(error.help("Target.td lists the operators, under Semantics"));
            }
        },
    })
}

/// 32 for `load32` with the stem `load`.
pub(super) fn access_width(name: &str, stem: &str) -> Option<u8> {
    name.strip_prefix(stem)?
        .parse()
        .ok()
        .filter(|width| matches!(width, 8 | 16 | 32 | 64))
}

/// The width of a register that an expression reads or a statement sets.
pub(super) fn value_width(item: Item, width: u16) -> Checked<u8> {
    if width > 64 {
        let error = item.error(format!(
            "`{}` has {width} bits, and a value has at most 64",
            item.print()
        ));
        return fail(
            error.help("use a narrower view, or leave `Semantics` unset and give `Effects`"),
        );
    }
    Ok(width as u8)
}

fn mismatch(item: Item, has: u8, needed: u8) -> Diagnostic {
    let help = if has < needed {
        "widen it with `zext` or `sext`".to_owned()
    } else {
        format!("take its low bits with `(extract ..., {}, 0)`", needed - 1)
    };
    item.error(format!(
        "`{}` has width {has}, where width {needed} is needed",
        item.print()
    ))
    .help(help)
}

fn bit_range(call: &Call) -> Checked<(u8, u8)> {
    let [value, high, low] = call.exactly()?;
    let (high, low) = (high.within(0..=63)?, low.within(0..=63)?);
    if low > high {
        let value = value.variable().map_or("...".to_owned(), |_| value.print());
        let error = call
            .item
            .error("`extract` takes its highest bit first, and then its lowest");
        return fail(error.help(format!(
            "for bits {low} down to {high}, write `(extract {value}, {low}, {high})`; \
             for {low} bits from bit {high} up, write `(extract {value}, {}, {high})`",
            high + low - 1
        )));
    }
    Ok((high, low))
}

impl<'r> Scope<'r> {
    pub fn variables(reader: &'r Reader<'r>, names: &[(&'r str, Sort)]) -> Self {
        Scope {
            reader,
            names: names.to_vec(),
            inputs: None,
            pc_width: None,
            used: Cell::new(0),
        }
    }

    pub fn relocation(reader: &'r Reader<'r>) -> Self {
        Scope {
            pc_width: Some(64),
            ..Scope::variables(reader, &[("symbol", Sort::Number)])
        }
    }

    pub fn instruction(reader: &'r Reader<'r>, names: &[(&'r str, Sort)], inputs: Inputs) -> Self {
        Scope {
            inputs: Some(inputs),
            pc_width: Some(reader.address_width),
            ..Scope::variables(reader, names)
        }
    }

    pub fn has_used(&self, index: usize) -> bool {
        self.used.get() >> index & 1 != 0
    }

    /// The index of a name, without counting that as a use.
    pub fn find(&self, item: Item, name: &str) -> Checked<(u8, Sort)> {
        if let Some(index) = self.names.iter().position(|&(known, _)| known == name) {
            return Ok((index as u8, self.names[index].1));
        }
        let known: Vec<_> = self
            .names
            .iter()
            .filter(|(name, _)| !name.is_empty())
            .map(|(name, _)| format!("${name}"))
            .collect();
        let error = match self.inputs {
            Some(_) => item
                .error(format!("`${name}` is not an operand"))
                .help("declare it in `Outs` or `Ins`"),
            None if known.is_empty() => item
                .error(format!("`${name}` is unbound"))
                .help("no variable is bound here"),
            None => item
                .error(format!("`${name}` is unbound"))
                .help(format!("use one of `{}`", known.join("`, `"))),
        };
        fail(error.suggest(&format!("${name}"), known.iter().map(String::as_str)))
    }

    pub fn use_name(&self, item: Item, name: &str) -> Checked<(u8, Sort)> {
        let (index, sort) = self.find(item, name)?;
        self.used.set(self.used.get() | 1 << index);
        Ok((index, sort))
    }

    /// An operand or a variable, and its own width.
    fn named(&self, item: Item, name: &str) -> Checked<(ExprKind, Option<u8>)> {
        let (index, sort) = self.use_name(item, name)?;
        let operand = self
            .inputs
            .as_ref()
            .map(|inputs| inputs.operands[usize::from(index)]);
        let width = match (operand, sort) {
            (None, Sort::Number) => Some(64),
            (None, _) | (_, Sort::Text) => {
                let error = item.error(format!("`${name}` is {}, not a number", sort.noun()));
                return fail(error.help(
                    "in a rule, `(constant $c)` matches a register that holds a known number",
                ));
            }
            (Some((false, _)), _) => {
                let error = item.error(format!("`${name}` is read, but is not in `Ins`"));
                return fail(
                    error.help(
                        "an operand that is read and written stands in both `Outs` and `Ins`",
                    ),
                );
            }
            (Some((true, width)), _) => width.map(|width| value_width(item, width)).transpose()?,
        };
        Ok((ExprKind::Operand(index), width))
    }

    fn register(&self, item: Item) -> Checked<Expr> {
        let view = self.reader.view(item)?;
        let width = value_width(item, view.width)?;
        match (
            self.reader.registers[view.reg.index()].constant,
            &self.inputs,
        ) {
            (Some(value), _) => Ok(constant(width, value)),
            (None, Some(inputs)) if inputs.registers.contains(view.reg) => Ok(Expr {
                width,
                kind: ExprKind::Register(view.reg),
            }),
            (None, Some(_)) => fail(
                item.error(format!("`{}` is read, but is not in `Uses`", item.print()))
                    .help("add it to `Uses`"),
            ),
            (None, None) => fail(item.error("only an instruction can read a register")),
        }
    }

    fn common_width(&self, items: &[Item]) -> Checked<Option<u8>> {
        items
            .iter()
            .find_map(|&item| self.own_width(item).transpose())
            .transpose()
    }

    /// The width that `item` has wherever it is used.
    fn own_width(&self, item: Item) -> Checked<Option<u8>> {
        if let Some(name) = item.variable() {
            return Ok(self.named(item, name)?.1);
        } else if item.value.as_int().is_some() {
            return Ok(None);
        } else if item.value.as_def().is_some() {
            return Ok(Some(self.register(item)?.width));
        }
        let call = item.call()?;
        Ok(match operator(&call)? {
            Operator::Unary(_) | Operator::Binary(_) | Operator::Negate | Operator::Not => {
                self.common_width(&call.args)?
            }
            Operator::Select => self.common_width(&call.exactly::<3>()?[1..])?,
            Operator::Compare { .. } => Some(1),
            Operator::Extend(_) => None,
            Operator::Low(width) | Operator::Load(width) => Some(width),
            Operator::Counter(_) => self.pc_width,
            Operator::Extract => bit_range(&call).map(|(high, low)| Some(high - low + 1))?,
            Operator::Concat => {
                let widths = call
                    .args
                    .iter()
                    .map(|&part| self.stated_width(part).map(usize::from));
                match widths.sum::<Checked<usize>>()? {
                    total @ 1..=64 => Some(total as u8),
                    total => {
                        return fail(
                            item.error(format!("this has {total} bits, and a value has 1 to 64")),
                        );
                    }
                }
            }
        })
    }

    /// The width of a value in a place that gives it none.
    fn stated_width(&self, item: Item) -> Checked<u8> {
        let width = self
            .own_width(item)?
            .or(self.inputs.is_none().then_some(64));
        width.ok_or_else(|| {
            let error = item.error(format!("the width of `{}` is not known", item.print()));
            error
                .help("state it, as in `(i32 ...)` or `(extract ..., 11, 0)`")
                .into()
        })
    }

    /// A value that has exactly `width` bits.
    pub fn sized(&self, item: Item, width: u8) -> Checked<Expr> {
        let value = if let Some(name) = item.variable() {
            let (kind, own) = self.named(item, name)?;
            Expr {
                width: own.unwrap_or(width),
                kind,
            }
        } else if let Some(number) = item.value.as_int() {
            if number as u64 > mask(width) && sign_extend(number as u64, width) != number {
                return fail(item.error(format!("{number} does not fit in width {width}")));
            }
            constant(width, number as u64)
        } else if item.value.as_def().is_some() {
            self.register(item)?
        } else {
            self.operation(&item.call()?, self.own_width(item)?.unwrap_or(width))?
        };
        if value.width != width {
            return fail(mismatch(item, value.width, width));
        }
        Ok(value)
    }

    /// The low `width` bits of a value that has at least so many.
    pub fn low(&self, item: Item, width: u8) -> Checked<Expr> {
        let own = self.own_width(item)?.unwrap_or(width);
        Ok(truncate(self.sized(item, own.max(width))?, width))
    }

    pub fn number(&self, item: Item) -> Checked<Expr> {
        self.sized(item, 64)
    }

    /// One bit: the value itself, or whether a wider one is not zero.
    pub fn condition(&self, item: Item) -> Checked<Expr> {
        match self.sized(item, self.own_width(item)?.unwrap_or(64))? {
            bit if bit.width == 1 => Ok(bit),
            wide => Ok(apply(Op::NotEqual, 1, &[wide, constant(wide.width, 0)])),
        }
    }

    pub fn address(&self, item: Item) -> Checked<Expr> {
        self.sized(item, self.reader.address_width)
    }

    /// `width` is the operation's own, if it has one.
    fn operation(&self, call: &Call, width: u8) -> Checked<Expr> {
        let only = || call.exactly().map(|[arg]| arg);
        let pair = |width| -> Checked<[Expr; 2]> {
            let [left, right] = call.exactly()?;
            Ok([self.sized(left, width)?, self.sized(right, width)?])
        };
        let is_instruction = self.inputs.is_some();
        Ok(match operator(call)? {
            Operator::Unary(Op::SwapBytes) if !width.is_multiple_of(8) => {
                return fail(
                    call.item
                        .error(format!("`bswap` needs whole bytes, not {width} bits")),
                );
            }
            Operator::Unary(op) => apply(op, width, &[self.sized(only()?, width)?]),
            Operator::Binary(op) => apply(op, width, &pair(width)?),
            Operator::Negate => apply(
                Op::Sub,
                width,
                &[constant(width, 0), self.sized(only()?, width)?],
            ),
            Operator::Not => apply(
                Op::Xor,
                width,
                &[self.sized(only()?, width)?, constant(width, u64::MAX)],
            ),
            Operator::Compare { op, is_swapped } => {
                let [left, right] = pair(self.common_width(&call.args)?.unwrap_or(64))?;
                apply(
                    op,
                    1,
                    &if is_swapped {
                        [right, left]
                    } else {
                        [left, right]
                    },
                )
            }
            Operator::Select => {
                let [bit, set, clear] = call.exactly()?;
                apply(
                    Op::Select,
                    width,
                    &[
                        self.sized(bit, 1)?,
                        self.sized(set, width)?,
                        self.sized(clear, width)?,
                    ],
                )
            }
            Operator::Extend(op) => match self.stated_width(only()?)? {
                from if from > width => return fail(mismatch(only()?, from, width)),
                from => extend(op, self.sized(only()?, from)?, width),
            },
            Operator::Low(_) => self.low(only()?, width)?,
            Operator::Extract => {
                let (high, low) = bit_range(call)?;
                let from = self.own_width(call.args[0])?.unwrap_or(64);
                extract(self.sized(call.args[0], from.max(high + 1))?, high, low)
            }
            Operator::Concat => {
                let part = |item| self.sized(item, self.stated_width(item)?);
                call.args[1..]
                    .iter()
                    .try_fold(part(call.args[0])?, |high, &low| {
                        part(low).map(|low| concat(high, low))
                    })?
            }
            Operator::Load(_) if is_instruction => Expr {
                width,
                kind: ExprKind::Load(vec![self.address(only()?)?].leak()),
            },
            Operator::Counter(kind)
                if is_instruction || kind == ExprKind::Pc && self.pc_width.is_some() =>
            {
                let [] = call.exactly()?;
                Expr { width, kind }
            }
            Operator::Load(_) | Operator::Counter(_) => {
                return fail(call.item.error(format!(
                    "only an instruction can use `{}`",
                    call.operator.name()
                )));
            }
        })
    }
}
