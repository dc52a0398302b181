//! Which bits of each value anything depends on. The sets only grow, so the work list empties.

use tdopt_asm::machine::{Expr, ExprKind, Op, Place, Statement, Target, mask};
use tdopt_ir::analysis::known_bits::smear;
use tdopt_ir::ssa::Index;
use tdopt_ir::{Function, Inst, Var, VarMap, constant};

struct Demand<'a> {
    target: &'a Target,
    function: &'a Function,
    index: &'a Index,
    bits: VarMap<u64>,
    work: Vec<Var>,
}

pub(in crate::passes) fn demanded_bits(
    target: &Target,
    function: &Function,
    index: &Index,
) -> VarMap<u64> {
    let mut demand = Demand {
        target,
        function,
        index,
        bits: function.per_var(0),
        work: Vec::new(),
    };
    for inst in function
        .insts()
        .filter(|inst| !super::is_movable(target, inst))
    {
        let record = target.info(inst.opcode).record;
        if record.has_semantics && !inst.is_fixed() && !record.has_side_effects {
            record
                .statements
                .iter()
                .flat_map(Statement::expressions)
                .for_each(|expr| demand.within(inst, expr, u64::MAX));
        } else {
            inst.uses(target).for_each(|var| demand.add(var, u64::MAX));
        }
    }
    while let Some(var) = demand.work.pop() {
        let bits = demand.bits[var];
        if let Some(phi) = index.phi(function, var) {
            phi.inputs
                .iter()
                .for_each(|input| demand.add(input.1, bits));
        } else if let Some(inst) = index
            .inst(function, var)
            .filter(|inst| super::is_movable(target, inst))
        {
            for statement in target.info(inst.opcode).record.statements {
                if let Statement::Set {
                    place: Place::Operand(_),
                    value,
                } = statement
                {
                    demand.within(inst, value, bits);
                }
            }
        }
    }
    demand.bits
}

impl Demand<'_> {
    fn add(&mut self, var: Var, bits: u64) {
        if var != Var::UNDEFINED && bits & !self.bits[var] != 0 {
            self.bits[var] |= bits;
            self.work.push(var);
        }
    }

    fn within(&mut self, inst: &Inst, expr: &Expr, bits: u64) {
        let bits = bits & mask(expr.width);
        let (op, args) = match expr.kind {
            ExprKind::Operand(slot) => {
                return inst.operands[usize::from(slot)]
                    .used()
                    .into_iter()
                    .for_each(|var| self.add(var, bits));
            }
            ExprKind::Load(address) => return self.within(inst, &address[0], u64::MAX),
            ExprKind::Apply(op, args) => (op, args),
            _ => return,
        };
        let number = |expr: &Expr| {
            constant::evaluate(self.target, inst, expr, |var| {
                self.index.constant(self.target, self.function, var)
            })
        };
        let sign = 1 << (args[0].width - 1);
        let amount = || number(&args[1]).filter(|&by| by < expr.width.into());
        // A number that narrows the demand on the other input is itself needed whole.
        let wanted = match op {
            Op::And | Op::Or => {
                let passed = |value: u64| bits & if op == Op::And { value } else { !value };
                match (number(&args[0]), number(&args[1])) {
                    (_, Some(value)) => [passed(value), u64::MAX, 0],
                    (Some(value), _) => [u64::MAX, passed(value), 0],
                    _ => [bits; 3],
                }
            }
            Op::Xor | Op::ZeroExtend | Op::Truncate => [bits; 3],
            Op::Add | Op::Sub | Op::Mul => [smear(bits); 3],
            Op::SignExtend => [bits | if bits >= sign { sign } else { 0 }; 3],
            Op::ShiftLeft => [amount().map_or(smear(bits), |by| bits >> by), u64::MAX, 0],
            Op::ShiftRight => [amount().map_or(u64::MAX, |by| bits << by), u64::MAX, 0],
            Op::ShiftRightSigned => [
                amount().map_or(u64::MAX, |by| {
                    bits << by | if bits >= sign >> by { sign } else { 0 }
                }),
                u64::MAX,
                0,
            ],
            Op::Select => [u64::MAX, bits, bits],
            _ => [u64::MAX; 3],
        };
        args.iter()
            .zip(wanted)
            .for_each(|(arg, bits)| self.within(inst, arg, bits));
    }
}
