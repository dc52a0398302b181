//! Reads an instruction's statements, holds them against its roles, and derives facts from them.

use super::Reader;
use super::expr::{Inputs, Scope, Sort, access_width, value_width};
use super::instructions::Roles;
use super::item::{Checked, Def, Item, defs, fail};
use crate::model::*;

/// What an instruction does.
pub(super) struct Behaviour {
    pub statements: &'static [Statement],
    pub has_semantics: bool,
    pub simulated: Option<&'static [Statement]>,
    pub scratch_operands: u8,
    pub scratch_registers: RegSet,
}

struct Body<'r> {
    scope: Scope<'r>,
    roles: &'r Roles<'r>,
    has_semantics: bool,
    has_side_effects: bool,
    /// The outputs that are set or scratch so far.
    written: Vec<Place>,
    has_control: bool,
}

pub(super) fn behaviour<'r>(
    reader: &'r Reader<'r>,
    def: Def,
    roles: &'r Roles<'r>,
) -> Checked<Behaviour> {
    let (semantics, effects) = (def.get("Semantics"), def.get("Effects"));
    let has_semantics = !semantics.value.is_unset();
    if has_semantics && !effects.list()?.is_empty() {
        let error = effects.error(format!(
            "`{}` has both `Semantics` and `Effects`",
            def.name()
        ));
        return fail(
            error.help(
                "`Semantics` says all that it does; `Effects` is for when that cannot be said",
            ),
        );
    }
    let names: Vec<_> = roles
        .operands
        .iter()
        .map(|each| (each.name, Sort::of(each.kind)))
        .collect();
    let operands = roles.operands.iter().enumerate();
    let inputs = Inputs {
        operands: operands
            .map(|(at, each)| {
                (
                    roles.ins.contains(&(at as u8)),
                    reader.class_width(each.kind),
                )
            })
            .collect(),
        registers: roles.uses.iter().map(|&(_, reg)| reg).collect(),
    };
    let scope = Scope::instruction(reader, &names, inputs);
    let mut body = Body {
        scope,
        roles,
        has_semantics,
        has_side_effects: def.get("HasSideEffects").flag()?,
        written: Vec::new(),
        has_control: false,
    };

    let (mut scratch_operands, mut scratch_registers) = (0, RegSet::EMPTY);
    for item in def.get("Scratch").list()? {
        let place = body.scratch(item)?;
        match place {
            Place::Operand(at) => scratch_operands |= 1 << at,
            Place::Register(reg) => scratch_registers.insert(reg),
        }
        body.written.push(place);
    }
    let scratch = body.written.clone();
    let statements =
        if has_semantics { semantics } else { effects }.each(|item| body.statement(item))?;
    // The steps of a compound use its operands.
    let is_whole = |compound: Def| {
        compound
            .get("Whole")
            .def()
            .is_ok_and(|whole| whole.record.id == def.record.id)
    };
    if has_semantics
        && !(statements.is_empty()
            && ["Compound", "ListTransfer"]
                .into_iter()
                .any(|class| defs(reader.records, class).any(is_whole)))
    {
        body.check_complete()?;
    }
    let simulated = def.get("Simulated").optional(|list| {
        if has_semantics {
            let error = list.error(format!(
                "`{}` has both `Semantics` and `Simulated`",
                def.name()
            ));
            return fail(error.help("`tdopt run` runs the `Semantics`; drop `Simulated`"));
        }
        (body.written, body.has_semantics, body.has_control) = (scratch, true, false);
        list.each(|item| body.statement(item))
    })?;
    Ok(Behaviour {
        statements,
        has_semantics,
        simulated,
        scratch_operands,
        scratch_registers,
    })
}

impl Body<'_> {
    fn outputs(&self) -> impl Iterator<Item = (Item<'_>, Place)> {
        let outs = self.roles.operands[..self.roles.out_count].iter().zip(0..);
        let defs = self
            .roles
            .defs
            .iter()
            .map(|&(item, reg)| (item, Place::Register(reg)));
        outs.map(|(out, at)| (out.item, Place::Operand(at)))
            .chain(defs)
    }

    fn scratch(&self, item: Item) -> Checked<Place> {
        let name = item.text()?.trim_start_matches('$');
        let registers = &self.scope.reader.registers;
        let named = self.outputs().find(|(output, place)| match place {
            Place::Operand(_) => output.name == Some(name),
            Place::Register(reg) => {
                output.print() == name || registers[reg.index()].names.contains(&name)
            }
        });
        let unknown = || {
            item.error(format!("`{name}` is neither in `Outs` nor in `Defs`"))
                .into()
        };
        named.map(|(_, place)| place).ok_or_else(unknown)
    }

    fn place(&mut self, item: Item) -> Checked<(Place, u8)> {
        let reader = self.scope.reader;
        let (place, width, role) = match item.variable() {
            Some(name) => {
                let (at, _) = self.scope.find(item, name)?;
                let width = reader.class_width(self.roles.operands[usize::from(at)].kind);
                (Place::Operand(at), width.unwrap_or_default(), "Outs")
            }
            None => reader
                .view(item)
                .map(|view| (Place::Register(view.reg), view.width, "Defs"))?,
        };
        if self.outputs().all(|(_, output)| output != place) {
            let error = item.error(format!("`{}` is set, but is not in `{role}`", item.print()));
            return fail(error.help(format!("add it to `{role}`, or set another register")));
        }
        if self.written.contains(&place) {
            let error = item.error(format!("`{}` is written twice", item.print()));
            return fail(error.help("an output has one `set`, or else stands in `Scratch`"));
        }
        self.written.push(place);
        Ok((place, value_width(item, width)?))
    }

    fn statement(&mut self, item: Item) -> Checked<Statement> {
        let call = item.call()?;
        let name = call.operator.name();
        if matches!(name, "jump" | "branch" | "call")
            && std::mem::replace(&mut self.has_control, true)
        {
            return fail(item.error("an instruction has at most one `jump`, `branch` or `call`"));
        }
        let target = || self.scope.address(call.exactly::<1>()?[0]);
        Ok(match name {
            "jump" => Statement::Jump { target: target()? },
            "call" => Statement::Call { target: target()? },
            "set" => {
                let [place, value] = call.exactly()?;
                let (place, width) = self.place(place)?;
                Statement::Set {
                    place,
                    value: self.scope.sized(value, width)?,
                }
            }
            "branch" => {
                let [condition, target] = call.exactly()?;
                Statement::Branch {
                    condition: self.scope.sized(condition, 1)?,
                    target: self.scope.address(target)?,
                }
            }
            "reads" | "writes" if self.has_semantics => {
                let error = item.error(format!("`{name}` belongs in `Effects`"));
                return fail(error.help("in `Semantics`, use a load or a store"));
            }
            "reads" | "writes" => {
                let (address, bytes) = match call.args[..] {
                    [_] if !self.has_side_effects => {
                        let error = item.error("an access of no stated size must keep its place");
                        return fail(error.help("give its bytes, or set `HasSideEffects`"));
                    }
                    [address] => (address, Access::UNBOUNDED),
                    _ => {
                        let [address, bytes] = call.exactly()?;
                        (address, bytes.within(1..=u16::MAX)?)
                    }
                };
                let address = self.scope.address(address)?;
                if name == "reads" {
                    Statement::Reads { address, bytes }
                } else {
                    Statement::Writes { address, bytes }
                }
            }
            _ => {
                let Some(width) = access_width(name, "store") else {
                    let error = item.error(format!("`{name}` is not a statement"));
                    return fail(error.help("put the value somewhere, as in `(set $result, ...)`"));
                };
                let [address, value] = call.exactly()?;
                Statement::Store {
                    address: self.scope.address(address)?,
                    value: self.scope.low(value, width)?,
                }
            }
        })
    }

    fn check_complete(&self) -> Checked<()> {
        if let Some((item, _)) = self
            .outputs()
            .find(|(_, place)| !self.written.contains(place))
        {
            let name = item
                .name
                .map_or_else(|| item.print(), |name| format!("${name}"));
            let error = item.error_at(
                &[&name],
                format!("`{name}` is an output, but `Semantics` never sets it"),
            );
            return fail(error.help(format!("add `(set {name}, ...)`, or list it in `Scratch`")));
        }
        for &at in &self.roles.ins {
            let input = self.roles.operands[usize::from(at)];
            if Sort::of(input.kind) == Sort::Register && !self.scope.has_used(at.into()) {
                let name = format!("${}", input.name);
                let error = input.item.error_at(
                    &[&name],
                    format!("`{name}` is in `Ins`, but `Semantics` never reads it"),
                );
                return fail(error.help("use it in `Semantics`, or take it out of `Ins`"));
            }
        }
        Ok(())
    }
}

/// Statements read the state from before the instruction, so a load that stands twice happens once.
pub(super) fn accesses(statements: &[Statement]) -> &'static [Access] {
    fn add_loads(expr: &Expr, found: &mut Vec<Access>) {
        expr.children()
            .iter()
            .for_each(|child| add_loads(child, found));
        if let ExprKind::Load(&[address]) = expr.kind {
            let bytes = u16::from(expr.width / 8);
            if !found
                .iter()
                .any(|old| !old.is_store && old.address == address && old.bytes == bytes)
            {
                found.push(Access {
                    address,
                    bytes,
                    is_store: false,
                });
            }
        }
    }
    let mut found = Vec::new();
    for statement in statements {
        statement
            .expressions()
            .for_each(|expr| add_loads(expr, &mut found));
        let (address, bytes, is_store) = match *statement {
            Statement::Store { address, value } => (address, u16::from(value.width / 8), true),
            Statement::Reads { address, bytes } => (address, bytes, false),
            Statement::Writes { address, bytes } => (address, bytes, true),
            _ => continue,
        };
        found.push(Access {
            address,
            bytes,
            is_store,
        });
    }
    found.leak()
}

/// Two pure inputs of one class whose exchange only reorders the arguments of commutative operators.
pub(super) fn commuting_inputs(
    operands: &[OperandSlot],
    statements: &[Statement],
) -> Option<(u8, u8)> {
    let inputs = || {
        (0..)
            .zip(operands)
            .filter(|(_, slot)| slot.read.is_some() && slot.write.is_none())
    };
    let pairs = inputs().flat_map(|(first, slot)| {
        let alike =
            inputs().filter(move |&(second, other)| first < second && slot.kind == other.kind);
        alike.map(move |(second, _)| (first, second))
    });
    pairs.into_iter().find(|&pair| {
        statements
            .iter()
            .flat_map(Statement::expressions)
            .all(|expr| mirrors(expr, expr, pair))
    })
}

/// Whether `left` is `right` with the two operands of `pair` exchanged.
fn mirrors(left: &Expr, right: &Expr, pair: (u8, u8)) -> bool {
    let in_order = || {
        left.children()
            .iter()
            .zip(right.children())
            .all(|(a, b)| mirrors(a, b, pair))
    };
    left.width == right.width
        && match (left.kind, right.kind) {
            (ExprKind::Operand(a), ExprKind::Operand(b)) if a == pair.0 || a == pair.1 => {
                b == pair.0 + pair.1 - a
            }
            (ExprKind::Load(_), ExprKind::Load(_)) => in_order(),
            (ExprKind::Apply(op, a), ExprKind::Apply(other, b)) if op == other => {
                in_order()
                    || op.is_commutative()
                        && mirrors(&a[0], &b[1], pair)
                        && mirrors(&a[1], &b[0], pair)
            }
            (a, b) => a == b,
        }
}
