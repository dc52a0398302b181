//! Derives the records that a description only implies. They come after its own, and have no mnemonic.

use super::expr::{Inputs, Scope, Sort};
use super::item::{Checked, Def, fail, keep};
use super::{Reader, lower};
use crate::model::*;

impl Reader<'_> {
    pub(super) fn add_variations(
        &mut self,
        lowering: &Lowering,
        compounds: &[Compound],
    ) -> Checked<()> {
        let described = Vec::from_iter((0..).map(Opcode).zip(self.instructions.iter().copied()));
        if let Some(flags) = lowering.flags {
            let passing = described.iter().filter(|each| each.1.passed_flags != 0);
            self.instructions
                .extend(passing.map(|&(opcode, record)| testing(opcode, record, flags)));
        }
        if let (Some(def), Some(predication), Some(flags)) = (
            self.sole("Predication")?,
            lowering.predication,
            lowering.flags,
        ) {
            let holds = self.holds(def, flags)?;
            let prefix = self.instructions[predication.prefixes[0].0.index()];
            let condition = Condition {
                holds,
                flags,
                kind: OperandKind::Keyword(predication.conditions),
                prefix,
                spare_flags: lowering.spare_flags,
            };
            let is_whole = |opcode| compounds.iter().any(|each| each.whole == opcode);
            let computing = described
                .iter()
                .filter(|each| only_computes(&each.1) && !is_whole(each.0));
            self.instructions
                .extend(computing.map(|&(opcode, record)| condition.applied(opcode, record)));
        }
        if let Some(def) = self.sole("CallHint")? {
            let anywhere = AddressId(self.addresses.len() as u8);
            self.addresses.push(Address {
                name: "callee",
                reach: None,
                is_forward_only: false,
                relocations: &[],
            });
            for item in def.get("Transfers").list()? {
                let (opcode, record) = described[self.opcode(item)?.index()];
                if record.operands.len() >= MAX_OPERANDS {
                    return fail(item.error("it has no room for another operand"));
                }
                self.instructions
                    .push(hinted(opcode, record, OperandKind::Address(anywhere)));
            }
        }
        Ok(())
    }

    /// Over operand 0.
    fn holds(&self, def: Def, flags: Reg) -> Checked<Expr> {
        let inputs = Inputs {
            operands: vec![(true, None)],
            registers: RegSet::of(flags),
        };
        Scope::instruction(self, &[("cond", Sort::Number)], inputs).sized(def.get("Holds"), 1)
    }
}

fn only_computes(record: &Instruction) -> bool {
    let is_special =
        record.has_side_effects || record.is_opaque || record.is_frozen || record.stops;
    let sets = |statement: &Statement| matches!(statement, Statement::Set { .. });
    let mut values = record.statements.iter().flat_map(Statement::expressions);
    record.is_predicable
        && record.has_semantics
        && !is_special
        && record.accesses.is_empty()
        && record.scratch_operands == 0
        && record.scratch_registers.is_empty()
        && record.operands.len() < MAX_OPERANDS
        && !record.statements.is_empty()
        && record.statements.iter().all(sets)
        && !values.any(|value| {
            value.any(&mut |part| matches!(part.kind, ExprKind::Pc | ExprKind::NextPc))
        })
}

fn varied(opcode: Opcode, record: Instruction, variation: Variation, suffix: &str) -> Instruction {
    Instruction {
        name: keep(&format!("{}_{suffix}", record.name)),
        varies: Some((variation, opcode)),
        encoding: None,
        preferred_aliases: &[],
        rules: &[],
        kept_flags: 0,
        passed_flags: 0,
        ..record
    }
}

fn with_operand(
    slots: impl Iterator<Item = OperandSlot>,
    name: &'static str,
    kind: OperandKind,
) -> &'static [OperandSlot] {
    let last = OperandSlot {
        name,
        kind,
        write: None,
        read: None,
        is_high_half: false,
    };
    Vec::from_iter(slots.chain([last])).leak()
}

/// `value` with each leaf that `change` knows replaced.
fn substitute(value: Expr, change: &impl Fn(Expr) -> Option<Expr>) -> Expr {
    let parts = Vec::from_iter(
        value
            .children()
            .iter()
            .map(|&part| substitute(part, change)),
    );
    match value.kind {
        ExprKind::Apply(op, _) => lower::apply(op, value.width, &parts),
        ExprKind::Load(_) => Expr {
            kind: ExprKind::Load(parts.leak()),
            ..value
        },
        _ => change(value).unwrap_or(value),
    }
}

fn with_values(record: &Instruction, change: impl Fn(Place, Expr) -> Expr) -> &'static [Statement] {
    let each = record.statements.iter().map(|&statement| match statement {
        Statement::Set { place, value } => Statement::Set {
            place,
            value: change(place, value),
        },
        other => other,
    });
    Vec::from_iter(each).leak()
}

fn testing(opcode: Opcode, record: Instruction, flags: Reg) -> Instruction {
    let cleared = |leaf: Expr| {
        (leaf.kind == ExprKind::Register(flags)).then(|| lower::constant(leaf.width, 0))
    };
    let others = record
        .implicit_uses
        .iter()
        .copied()
        .filter(|each| each.0 != flags);
    Instruction {
        statements: with_values(&record, |_, value| substitute(value, &cleared)),
        implicit_uses: Vec::from_iter(others).leak(),
        ..varied(opcode, record, Variation::Testing, "test")
    }
}

fn hinted(opcode: Opcode, record: Instruction, kind: OperandKind) -> Instruction {
    let named = |target: Expr| Expr {
        kind: ExprKind::Operand(record.operands.len() as u8),
        ..target
    };
    let statements = record.statements.iter().map(|&statement| match statement {
        Statement::Jump { target } => Statement::Jump {
            target: named(target),
        },
        Statement::Call { target } => Statement::Call {
            target: named(target),
        },
        other => other,
    });
    Instruction {
        operands: with_operand(record.operands.iter().copied(), "callee", kind),
        statements: Vec::from_iter(statements).leak(),
        ..varied(opcode, record, Variation::Hinted, "hinted")
    }
}

struct Condition {
    holds: Expr,
    flags: Reg,
    kind: OperandKind,
    /// Each conditional instruction is priced as if it had one to itself.
    prefix: Instruction,
    spare_flags: Features,
}

impl Condition {
    fn applied(&self, opcode: Opcode, record: Instruction) -> Instruction {
        let slot = ExprKind::Operand(record.operands.len() as u8);
        let holds = substitute(self.holds, &|leaf| {
            (leaf.kind == ExprKind::Operand(0)).then_some(Expr { kind: slot, ..leaf })
        });
        let chosen = |place, value: Expr| {
            let kind = match place {
                Place::Operand(slot) => ExprKind::Operand(slot),
                Place::Register(reg) => ExprKind::Register(reg),
            };
            lower::apply(
                Op::Select,
                value.width,
                &[holds, value, Expr { kind, ..value }],
            )
        };
        let tied = record.operands.iter().map(|&slot| OperandSlot {
            read: slot.read.or(slot.write.map(|_| ReadId(0))),
            ..slot
        });
        let mut uses = record.implicit_uses.to_vec();
        for reg in record
            .implicit_defs
            .iter()
            .map(|each| each.0)
            .chain([self.flags])
        {
            if uses.iter().all(|each| each.0 != reg) {
                uses.push((reg, ReadId(0)));
            }
        }
        let short_forms = record.short_forms.iter().map(|form| ShortForm {
            size: form.size + self.prefix.size,
            requires: Features(form.requires.0 & !self.spare_flags.0),
            ..*form
        });
        Instruction {
            operands: with_operand(tied, "cond", self.kind),
            statements: with_values(&record, chosen),
            implicit_uses: uses.leak(),
            size: record.size + self.prefix.size,
            linked_size: record.linked_size + self.prefix.size,
            short_forms: Vec::from_iter(short_forms).leak(),
            parts: [&[self.prefix.write], record.parts].concat().leak(),
            is_predicable: false,
            ..varied(opcode, record, Variation::Conditional, "if")
        }
    }
}
