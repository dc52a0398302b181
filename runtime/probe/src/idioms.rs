//! Finds in a description the few things that a test program must do, by trying instructions out.

use crate::spelling::is_of_hardware_loop;
use tdopt_asm::constant::{self, Step};
use tdopt_asm::machine::{
    Features, Flow, Isa, Opcode, OperandKind, Place, Reg, RegSet, Statement, Target, Template, mask,
};
use tdopt_asm::{BlockId, Operand, Operands, template};

/// The real instructions that code with these features may hold anywhere.
pub fn plain_opcodes(target: &Target, features: Features) -> impl Iterator<Item = Opcode> {
    target.opcodes().filter(move |&opcode| {
        let record = &target.isa[opcode];
        features.includes(record.requires)
            && record.count == 1
            && !record.is_virtual
            && record.varies.is_none()
            && !record.sets_up_global_pointer
            && target.isa.lowering.literal(opcode).is_none()
            && !(record.has_side_effects || record.is_opaque || record.is_frozen || record.stops)
            && target.info(opcode).compound.is_none()
            && !is_of_hardware_loop(target.isa, opcode)
    })
}

/// Each way to give an instruction one of the `choices` for each of its operands.
pub fn fillings(
    target: &Target,
    opcode: Opcode,
    choices: impl Fn(usize) -> Vec<Operand>,
) -> impl Iterator<Item = Operands> {
    let record = &target.isa[opcode];
    let mut all = vec![Operands::new()];
    for (at, slot) in record.operands.iter().enumerate() {
        let fitting = choices(at).into_iter();
        let fitting =
            Vec::from_iter(fitting.filter_map(|each| template::fit(target, slot.kind, each)));
        let longer = all.iter().flat_map(|head| {
            let with = move |&last| head.iter().copied().chain([last]).collect();
            fitting.iter().map(with)
        });
        all = longer.collect();
    }
    all.into_iter().filter(move |operands| {
        template::go_together(record, operands)
            && !crate::spelling::has_clashing_outputs(target, opcode, operands)
    })
}

/// Every keyword, or the first of `wanted` that an immediate can hold, or else its least.
pub fn numbers(isa: &Isa, kind: OperandKind, wanted: &[i64]) -> Vec<Operand> {
    match kind {
        OperandKind::Immediate(id) => {
            let mut each = wanted.iter().chain([&isa[id].min]);
            Vec::from_iter(each.find_map(|&value| isa[id].fit(value)).map(Operand::Imm))
        }
        OperandKind::Keyword(id) => {
            Vec::from_iter(isa[id].words.iter().map(|word| Operand::Imm(word.1)))
        }
        _ => Vec::new(),
    }
}

/// The number that these bytes of memory hold.
pub fn number_in(isa: &Isa, bytes: &[u8]) -> u128 {
    let join = |value: u128, &byte: &u8| value << 8 | u128::from(byte);
    match isa.is_big_endian {
        true => bytes.iter().fold(0, join),
        false => bytes.iter().rev().fold(0, join),
    }
}

/// Fills bytes of memory with the low bits of a number.
pub fn put_number(isa: &Isa, bytes: &mut [u8], value: u128) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
    if isa.is_big_endian {
        bytes.reverse();
    }
}

pub fn instance(target: &Target, template: &Template, variables: &[Operand]) -> Option<Step> {
    let operands = template::instantiate(target, template, variables)?;
    writable(target, (template.opcode, operands))
}

/// The instruction or, if it is virtual, a form that does the same and may also set flags.
pub fn writable(target: &Target, step: Step) -> Option<Step> {
    if !target.isa[step.0].is_virtual {
        return Some(step);
    }
    target.isa.lowering.flag_forms.iter().find_map(|form| {
        let variables = template::recognize(&form.plain, step.0, &step.1)?;
        let variables = variables.map(|each| each.unwrap_or(Operand::Imm(0)));
        let operands = template::instantiate(target, &form.setting, &variables)?;
        Some((form.setting.opcode, operands))
    })
}

pub fn sum(target: &Target, to: Reg, from: Reg, amount: i64) -> Option<Step> {
    let bank = target.address_bank()?;
    let ways = [
        (bank.add_immediate, amount),
        (bank.subtract_immediate, -amount),
    ];
    ways.into_iter().find_map(|(template, amount)| {
        instance(
            target,
            &template?,
            &[to.into(), from.into(), Operand::Imm(amount)],
        )
    })
}

/// The load or the store of a whole register, by its bank.
pub fn access(target: &Target, is_store: bool, reg: Reg, base: Reg, offset: usize) -> Option<Step> {
    let bank = target.bank_of(reg)?;
    let template = if is_store { &bank.spill } else { &bank.reload };
    instance(
        target,
        template,
        &[reg.into(), base.into(), Operand::Imm(offset as i64)],
    )
}

/// The registers that an instruction sets, and their values, as far as `inputs` give those.
pub fn results(
    target: &Target,
    (opcode, operands): &Step,
    inputs: &[(Reg, u64)],
) -> Vec<(Reg, u64)> {
    let sets = target.isa[*opcode]
        .statements
        .iter()
        .filter_map(|statement| {
            let Statement::Set { place, value } = statement else {
                return None;
            };
            let reg = match *place {
                Place::Operand(slot) => operands[usize::from(slot)].reg()?,
                Place::Register(reg) => reg,
            };
            Some((
                reg,
                constant::evaluate(target, operands, value, known(inputs))?,
            ))
        });
    sets.collect()
}

/// Whether a branch is taken, if `inputs` are all that it needs.
pub fn is_taken(target: &Target, (opcode, operands): &Step, inputs: &[(Reg, u64)]) -> Option<bool> {
    let [Statement::Branch { condition, .. }] = target.isa[*opcode].statements else {
        return None;
    };
    Some(constant::evaluate(target, operands, condition, known(inputs))? != 0)
}

pub fn known(inputs: &[(Reg, u64)]) -> impl Fn(tdopt_asm::Var) -> Option<u64> {
    |var| Some(inputs.iter().find(|each| Some(each.0) == var.physical())?.1)
}

/// The registers that always hold zero.
pub fn zeros(isa: &Isa) -> impl Iterator<Item = Reg> + use<> {
    let numbered = (0..=u8::MAX).map(Reg).zip(isa.registers);
    numbered.filter_map(|(reg, register)| (register.constant == Some(0)).then_some(reg))
}

/// Each instruction with semantics and this flow that touches no memory, with its results in `outputs`,
/// its inputs among `inputs`, zero for each number and `label` for a label.
pub fn instances<'a>(
    (target, features): (&'a Target, Features),
    flow: Flow,
    (outputs, inputs): (&'a [Reg], &'a [Reg]),
    label: BlockId,
) -> impl Iterator<Item = Step> + 'a {
    let opcodes = plain_opcodes(target, features).filter(move |&opcode| {
        let info = target.info(opcode);
        info.flow == flow && info.record.has_semantics && !info.accesses_memory()
    });
    opcodes.flat_map(move |opcode| {
        let choices = move |at: usize| {
            let slot = &target.isa[opcode].operands[at];
            let registers = if slot.write.is_some() {
                outputs
            } else {
                inputs
            };
            match slot.kind {
                OperandKind::Register(_) => registers.iter().map(|&reg| reg.into()).collect(),
                OperandKind::Address(_) => {
                    Vec::from_iter((flow != Flow::Next).then_some(Operand::Block(label)))
                }
                kind => numbers(target.isa, kind, &[0]),
            }
        };
        fillings(target, opcode, choices).map(move |operands| (opcode, operands))
    })
}

/// An instruction that copies a register of at most a word, and changes no other.
pub fn copy(target: &Target, features: Features, to: Reg, from: Reg) -> Option<Step> {
    let bits = mask(target.isa[to].width.min(target.isa[from].width).min(64) as u8);
    let (outputs, inputs) = ([to], [from]);
    let copies = |step: &Step| {
        [0x8123_4567_89ab_cdef & bits, 0x7edc_ba98_7654_3210 & bits]
            .into_iter()
            .all(|value| results(target, step, &[(from, value)]).contains(&(to, value)))
    };
    let others = |step: &Step| target.info(step.0).implicit_defs - RegSet::of(to);
    let all = instances(
        (target, features),
        Flow::Next,
        (&outputs, &inputs),
        BlockId(0),
    );
    all.filter(|step| others(step).is_empty()).find(copies)
}

/// A jump to the address in a register, or a call of it.
pub fn transfer_through(target: &Target, features: Features, flow: Flow, reg: Reg) -> Option<Step> {
    let (outputs, inputs) = ([target.isa.convention.return_address], [reg]);
    let goes_there = |(opcode, operands): &Step| {
        let destination = target.info(*opcode).destination;
        let found = destination
            .and_then(|to| constant::evaluate(target, operands, &to, known(&[(reg, 4096)])));
        found == Some(4096)
    };
    instances((target, features), flow, (&outputs, &inputs), BlockId(0)).find(goes_there)
}

/// The registers of the integer bank that a test program may use as it likes, the best first.
pub fn free_registers(target: &Target, features: Features) -> Vec<Reg> {
    let convention = &target.isa.convention;
    let taken = target.reserved
        | target.removed_by(features)
        | RegSet::from_iter([convention.stack_pointer, convention.return_address]);
    let members = target
        .address_bank()
        .map_or(&[][..], |bank| target.isa[bank.class].members);
    Vec::from_iter(
        members
            .iter()
            .map(|member| member.0)
            .filter(|&reg| !taken.contains(reg)),
    )
}
