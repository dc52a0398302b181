//! Reads instructions as polynomials, accesses and other statements.

use super::{Raiser, Refusal, Source, Value};
use crate::nest::{Access, Polynomial, Statement, Step};
use crate::{Flags, Inst, Memory, Operand, Var, constant};
use tdopt_asm::machine::{Expr, ExprKind, Op, Reg, sign_extend};

const MOST_TERMS: usize = 10;
const MOST_FACTORS: usize = 4;
/// How many instructions before a nest are looked through.
const FURTHEST: u32 = 8;

impl Raiser<'_> {
    /// Whether it is short, and linear in the indices.
    pub(super) fn is_tame(&self, sum: &Polynomial) -> bool {
        let is_tame = |product: &[Var]| {
            let indices = product.iter().filter(|&&var| self.scope.is_index(var));
            product.len() <= MOST_FACTORS && indices.count() <= 1
        };
        sum.terms.len() <= MOST_TERMS && sum.terms.iter().all(|term| is_tame(&term.0))
    }

    pub(super) fn name(&mut self, var: Var) -> Var {
        *self.names.entry(var).or_insert_with(|| self.scope.fresh())
    }

    pub(super) fn value(&mut self, var: Var) -> Value {
        self.value_within(var, 0)
    }

    fn value_within(&mut self, var: Var, depth: u32) -> Value {
        if var == Var::UNDEFINED {
            return Value::Sum(0.into());
        } else if !var.is_virtual() {
            let number = constant::hardwired(self.target, var);
            return number.map_or(Value::Held(var), |bits| {
                Value::Sum(sign_extend(bits, self.scope.width).into())
            });
        } else if let Some(value) = self.values.get(&var) {
            return value.clone();
        }
        let Source {
            survey,
            function,
            taken,
            ..
        } = self.source;
        let is_open = depth < FURTHEST
            && survey
                .index
                .block(var)
                .is_some_and(|id| !taken.contains(&id));
        let sum = survey
            .index
            .inst(function, var)
            .filter(|_| is_open)
            .and_then(|inst| {
                let (_, value) = inst.results(self.target).find(|each| each.0 == var)?;
                self.read(inst, value, depth + 1)
            });
        let sum = sum.unwrap_or_else(|| var.into());
        self.known.entry(sum.clone()).or_insert(var);
        self.values.insert(var, Value::Sum(sum.clone()));
        Value::Sum(sum)
    }

    /// An expression of an instruction, if it is as wide as an address and a polynomial.
    pub(super) fn read(&mut self, inst: &Inst, value: &Expr, depth: u32) -> Option<Polynomial> {
        let (target, width) = (self.target, self.scope.width);
        (value.width == width).then_some(())?;
        let mut leaf = |var| match self.value_within(var, depth) {
            Value::Sum(sum) => Some(sum),
            Value::Held(_) => None,
        };
        if let ExprKind::Operand(slot) = value.kind
            && let Some(var) = inst.operands[usize::from(slot)].used()
        {
            return leaf(var);
        } else if let Some(bits) = constant::evaluate(target, inst, value, |var| {
            Some(leaf(var)?.as_number()? as u64)
        }) {
            return Some(sign_extend(bits, width).into());
        }
        let ExprKind::Apply(op @ (Op::Add | Op::Sub | Op::Mul | Op::ShiftLeft), [left, right]) =
            value.kind
        else {
            return None;
        };
        let (left, right) = (
            self.read(inst, left, depth)?,
            self.read(inst, right, depth)?,
        );
        let sum = match op {
            Op::Add => left.plus(1, &right),
            Op::Sub => left.minus(&right),
            Op::Mul => left.times(&right),
            _ => left.scaled(
                1 << right
                    .as_number()
                    .filter(|by| (0..i64::from(width) - 1).contains(by))?,
            ),
        };
        Some(sum).filter(|sum| self.is_tame(sum))
    }

    /// A register for a value, with the statement that it needs.
    pub(super) fn hold(&mut self, value: Value, out: &mut Vec<Statement>) -> Var {
        match value {
            Value::Held(var) => var,
            Value::Sum(sum) => {
                let def = self.scope.fresh();
                out.push(Statement::Linear(def, sum));
                def
            }
        }
    }

    pub(super) fn operand(&mut self, var: Var, out: &mut Vec<Statement>) -> Var {
        let value = self.value(var);
        self.hold(value, out)
    }

    pub(super) fn inst(&mut self, inst: &Inst, out: &mut Vec<Statement>) -> Result<(), Refusal> {
        let (target, function) = (self.target, self.source.function);
        let info = target.info(inst.opcode);
        let is_plain = info.is_pure
            || (info.accesses_memory()
                && info.record.has_semantics
                && !info.record.has_side_effects);
        let is_own = |reg: Reg| target.isa[reg].is_temporary;
        if info.accesses_memory() && !inst.is_free_access() {
            return Err("an access may be volatile");
        } else if inst
            .uses(target)
            .chain(inst.defs(target))
            .any(|var| var.is_virtual() && !function.is_integer(target, var))
        {
            return Err("it computes with other values than integers");
        } else if !is_plain
            || inst.is_fixed()
            || info.reads_pc
            || inst.flags.has(Flags::CANARY)
            || inst.own_reads(target).iter().any(is_own)
            || !inst.own_writes(target).iter().all(is_own)
        {
            return Err("an instruction has an effect that must stay in its place");
        }
        if info.accesses_memory() && self.access(inst, out).is_some() {
            return Ok(());
        }
        let defs = Vec::from_iter(inst.defs(target).filter(|var| var.is_virtual()));
        let mut results = inst
            .results(target)
            .filter(|_| info.is_pure && defs.len() == 1);
        if let Some(sum) = results
            .next()
            .and_then(|(_, value)| self.read(inst, value, 0))
        {
            self.values.insert(defs[0], Value::Sum(sum));
            return Ok(());
        }
        let is_invariant = info.is_pure
            && inst.uses(target).all(|var| match self.value(var) {
                Value::Sum(sum) => self.scope.is_invariant(&sum),
                Value::Held(var) => !var.is_virtual(),
            });
        // What a choice guards may take a time that depends on its inputs.
        let moves = is_invariant
            && !self.loops.is_empty()
            && !(self.choices > 0 && target.timing_of(inst.opcode).depends_on_data);
        let (mut new, mut statements) = (inst.clone(), Vec::new());
        new.map_uses(target, |var| {
            if var.is_virtual() {
                self.operand(var, &mut statements)
            } else {
                var
            }
        });
        for slot in inst.def_slots(target) {
            if let Some(var) = inst.operands[slot].defined().filter(|var| var.is_virtual()) {
                let name = self.name(var);
                new.set_def(target, slot, name);
                self.values.insert(
                    var,
                    if moves {
                        Value::Sum(name.into())
                    } else {
                        Value::Held(name)
                    },
                );
                self.state
                    .doubtful
                    .extend((moves && !self.state.doubtful.is_empty()).then_some(name));
            }
        }
        self.state.has_stored |= info.stores;
        statements.push(Statement::Compute(new));
        match moves {
            true => self
                .scope
                .setup
                .extend(statements.into_iter().map(Step::Define)),
            false => out.append(&mut statements),
        }
        Ok(())
    }

    /// `None` if its address is no polynomial, or it does more than move one register.
    fn access(&mut self, inst: &Inst, out: &mut Vec<Statement>) -> Option<()> {
        let (target, info) = (self.target, self.target.info(inst.opcode));
        let (&[shape], Memory::Shared | Memory::Pool) = (&info.moves[..], inst.memory) else {
            return None;
        };
        let moved = inst.operands[usize::from(shape.data)]
            .used()
            .filter(|var| info.stores || var.is_virtual())?;
        let address = self
            .read(inst, &info.record.accesses[0].address, 0)
            .or_else(|| self.symbolic(inst))?;
        for (var, value) in inst
            .results(target)
            .filter(|each| each.0 != moved || info.stores)
        {
            let stepped = self.read(inst, value, 0)?;
            self.values.insert(var, Value::Sum(stepped));
        }
        let data = match (info.stores, moved.is_virtual()) {
            (true, true) => self.operand(moved, out),
            (true, false) => moved,
            (false, _) => self.name(moved),
        };
        let state = &mut self.state;
        let is_sure = !state.is_astray && !address.vars().any(|var| state.doubtful.contains(&var));
        let moves = self.hoists
            && !info.stores
            && self.choices == 0
            && is_sure
            && self.scope.is_invariant(&address);
        let access = Access {
            data,
            is_store: info.stores,
            shape,
            address,
            like: inst.clone(),
            stream: 0,
            may_be_misaligned: false,
        };
        state.has_stored |= info.stores;
        if moves {
            state.doubtful.extend(state.has_stored.then_some(data));
            state.hoisted.push(access.clone());
            self.scope
                .setup
                .push(Step::Define(Statement::Access(access)));
            self.values.insert(moved, Value::Sum(data.into()));
        } else {
            self.values
                .extend(info.loads.then_some((moved, Value::Held(data))));
            out.push(Statement::Access(access));
        }
        Some(())
    }

    /// The address of an access that adds part of a symbol to an invariant.
    fn symbolic(&mut self, inst: &Inst) -> Option<Polynomial> {
        let target = self.target;
        let linear = target.info(inst.opcode).addresses[0]
            .filter(|each| (each.scale, each.constant) == (1, 0))?;
        let [base, symbol] =
            [linear.base?, linear.offset?].map(|slot| inst.operands[usize::from(slot)]);
        let Value::Sum(start) = self.value(base.used()?) else {
            return None;
        };
        (matches!(symbol, Operand::Symbol(_))
            && self.scope.is_invariant(&start)
            && !self.loops.is_empty())
        .then_some(())?;
        let [to, from] = [self.scope.fresh(), self.scope.fresh()];
        let sum = Inst::of(
            target,
            &target.address_bank()?.add_immediate?,
            &[to.into(), from.into(), symbol],
        )?;
        let steps = [
            Statement::Linear(from, start),
            Statement::Compute(sum.at(inst.origin)),
        ];
        self.scope.setup.extend(steps.map(Step::Define));
        Some(to.into())
    }
}
