//! Gives an access another address, in whichever of its forms can hold it.

use super::idiom::{self, Access};
use super::{Function, Inst, Operand, Operands, Var};
use tdopt_asm::machine::{Form, Opcode, Target};
use tdopt_asm::template;

/// The same access at an offset from a register, without any step of its base.
pub fn readdressed(
    target: &Target,
    function: &Function,
    inst: &Inst,
    base: Var,
    offset: i64,
) -> Option<Inst> {
    let info = target.info(inst.opcode);
    let displaced = || {
        let (_, old) = inst.address(target)?;
        let mut moved = inst.displaced(target, offset.checked_sub(old)?)?;
        moved.set_use(target, info.addresses[0]?.base?.into(), base);
        Some(moved)
    };
    let by_semantics = || {
        let data = Vec::from_iter(info.moved(&inst.operands, 0).map(|each| each.1));
        let wanted = Access {
            is_store: info.stores,
            data: &data,
            shape: *info.moves.first()?,
            base,
            offset,
            step: None,
        };
        idiom::access(target, function, &wanted)
    };
    let by_name = || {
        let forms = target.forms(info.record.syntax.mnemonic.as_bytes()).iter();
        let mut opcodes = forms
            .map(|form| match *form {
                Form::Instruction(opcode) | Form::Encoding(opcode) => opcode,
                Form::Alias(alias) => target.isa[alias].result.opcode,
            })
            .filter(|&each| function.has(target, each));
        opcodes.find_map(|opcode| namesake(target, inst, opcode, base, offset))
    };
    displaced().or_else(|| {
        (info.accesses_are_adjacent && info.loads != info.stores).then_some(())?;
        let new = if info.record.has_semantics {
            by_semantics()
        } else {
            by_name()
        }?;
        Some(Inst {
            opcode: new.opcode,
            operands: new.operands,
            ..inst.clone()
        })
    })
}

/// Without semantics, one mnemonic with the same kinds of data and the same bytes is one operation.
fn namesake(target: &Target, inst: &Inst, opcode: Opcode, base: Var, offset: i64) -> Option<Inst> {
    let (old, new) = (target.info(inst.opcode), target.info(opcode));
    let (from, to) = ((*old.addresses.first()?)?, (*new.addresses.first()?)?);
    let shape = |info: &tdopt_asm::machine::OpInfo| {
        let is_plain = info.accesses_are_adjacent && !info.record.has_side_effects;
        let hidden = (info.implicit_uses, info.implicit_defs);
        (
            info.loads,
            info.stores,
            info.access_bytes,
            info.record.accesses.len(),
            is_plain,
            hidden,
        )
    };
    (shape(old) == shape(new) && new.step.is_none() && to.scale != 0).then_some(())?;
    let step = old.step.and_then(|step| step.1.offset);
    let is_data = |slot: &u8| ![from.base, from.offset, step].contains(&Some(*slot));
    let mut data = (0..inst.operands.len() as u8)
        .filter(is_data)
        .map(usize::from);
    let operands = (0..).zip(new.record.operands).map(|(slot, wanted)| {
        let operand = if Some(slot) == to.base {
            base.into()
        } else if Some(slot) == to.offset {
            Operand::Imm((offset - to.constant) / to.scale)
        } else {
            let slot = data.next().filter(|&slot| {
                let own = old.record.operands[slot];
                (own.kind, own.read.is_some(), own.write.is_some())
                    == (wanted.kind, wanted.read.is_some(), wanted.write.is_some())
            })?;
            inst.operands[slot]
        };
        template::fit(target, wanted.kind, operand)
    });
    let moved = Inst::new(opcode, operands.collect::<Option<Operands>>()?);
    let is_right = data.next().is_none() && moved.address(target) == Some((base, offset));
    (is_right && template::go_together(new.record, &moved.operands)).then_some(moved)
}
