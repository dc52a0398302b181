//! Makes up instructions to run.

use super::{Rig, Terms};
use crate::dice::Dice;
use crate::spelling::{self, written};
use tdopt_asm::machine::{Flow, Form, Opcode, OperandKind, Piece, Reg, RegSet, Syntax, Target};
use tdopt_asm::{self as asm, Operands, constant::Step, template};

/// An instruction with semantics gets so many times the cases of another form.
const WEIGHT_OF_SEMANTICS: usize = 3;
const ATTEMPTS_PER_FORM: usize = 3000;

pub struct Case {
    pub text: String,
    /// What the reader made of the text.
    pub opcode: Opcode,
    pub operands: Operands,
    /// Itself, or what a compound stands for.
    pub(super) steps: Vec<Step>,
    /// Its address, the one after it, and where it goes if it jumps. Its rig sets these.
    pub address: u64,
    pub end: u64,
    pub landing: u64,
}

pub(super) fn all(
    target: &Target,
    rig: &dyn Rig,
    dice: &mut Dice,
    unwritten: &mut Vec<Form>,
) -> Vec<Case> {
    let (isa, terms, mut cases) = (target.isa, rig.terms(), Vec::new());
    for form in spelling::forms(isa).filter(|&form| rig.wants(form)) {
        let (syntax, kinds, opcode) = spelling::shape(isa, form);
        let record = &isa[opcode];
        let is_own = form == Form::Instruction(opcode);
        // Where there is an encoding, assemblers may lack the mnemonic.
        if is_own && record.encoding.is_some() {
            continue;
        }
        let words = kinds.iter().map(|kind| match *kind {
            OperandKind::Keyword(id) => isa[id].words.len(),
            _ => 0,
        });
        let weight = match record.has_semantics && !matches!(form, Form::Alias(_)) {
            true => WEIGHT_OF_SEMANTICS + words.sum::<usize>(),
            false => 1,
        };
        let has_conditions = is_own && target.info(opcode).conditional.is_some();
        for is_conditional in [false, true]
            .into_iter()
            .take(1 + usize::from(has_conditions))
        {
            let attempts = (0..ATTEMPTS_PER_FORM).filter_map(|_| {
                let mut text = rig.make_legal(write(target, terms, dice, opcode, syntax, &kinds)?);
                if is_conditional {
                    text = under_prefix(target, dice, text)?;
                }
                let context = &terms.contexts[dice.below(terms.contexts.len())];
                read(target, terms, context, text)
                    .filter(|case| rig.wants(Form::Instruction(case.opcode)))
                    .filter(|case| {
                        !is_conditional || Some(case.opcode) == target.info(opcode).conditional
                    })
            });
            let count = cases.len();
            cases.extend(
                attempts.take(if is_conditional { 1 } else { weight } * terms.cases_per_form),
            );
            unwritten.extend((cases.len() == count).then_some(form));
        }
    }
    cases
}

fn write(
    target: &Target,
    terms: &Terms,
    dice: &mut Dice,
    opcode: Opcode,
    syntax: Syntax,
    kinds: &[OperandKind],
) -> Option<String> {
    let isa = target.isa;
    let info = target.info(opcode);
    // Lists need consecutive registers. Elsewhere, the same one twice and the last are of interest.
    let start = dice.below(32);
    let stride = if syntax.pieces.iter().any(is_range) {
        1 + dice.below(3)
    } else {
        1
    };
    let mut place = start;
    let mut words = Vec::new();
    for &kind in kinds {
        let window = format!("window+{}", 16 * dice.below(4));
        words.push(match kind {
            OperandKind::Register(class) => {
                let members = isa[class].members;
                let chosen = match dice.below(8) {
                    _ if info.record.has_fixed_registers => place,
                    0 => start,
                    1 => dice.pick(&[0, members.len() - 1]),
                    _ => dice.below(members.len()),
                };
                place += stride;
                dice.pick(members[chosen % members.len()].1).to_owned()
            }
            OperandKind::Immediate(id) => {
                let relocations = isa[id].relocations.iter().map(|&id| &isa[id]);
                let mut known = relocations
                    .filter(|it| it.value.is_some() && !it.names_partner && !it.names_entry);
                match known.next().filter(|_| dice.below(6) == 0) {
                    Some(relocation) if info.flow == Flow::Next => {
                        format!("{}{window}{}", relocation.prefix, relocation.suffix)
                    }
                    _ => spelling::number(target, kind, dice.immediate(&isa[id])?),
                }
            }
            OperandKind::Address(_) if info.accesses_memory() => window,
            // An address that comes from the linker's table can have no offset.
            OperandKind::Address(_) if info.flow == Flow::Next => "window".to_owned(),
            OperandKind::Address(_) => terms.landing.to_owned(),
            OperandKind::Keyword(id) => dice.pick(isa[id].words).0.to_owned(),
            OperandKind::Text => terms.text_operand?.to_owned(),
        });
    }
    Some(written(syntax, |at| words[at].clone()))
}

/// An instruction on some condition, after the prefix for that.
fn under_prefix(target: &Target, dice: &mut Dice, text: String) -> Option<String> {
    let predication = target.isa.lowering.predication?;
    let prefix = predication
        .prefixes
        .iter()
        .find(|each| each.1.len() == 1)?
        .0;
    let (condition, mut text) = (
        dice.below(predication.branches.len()) as u8,
        text.into_bytes(),
    );
    asm::print::add_condition(target, &mut text, 0, condition);
    let prefix = spelling::print(
        target,
        &asm::Symbols::default(),
        prefix,
        &[asm::Operand::Imm(condition.into())],
    );
    Some(format!("{prefix}\n{}", String::from_utf8(text).ok()?))
}

fn is_range(piece: &Piece) -> bool {
    matches!(piece, Piece::Literal(text) if text.contains(" - "))
}

fn read(target: &Target, terms: &Terms, context: &str, mut text: String) -> Option<Case> {
    let lines = format!("{context}\n1:\ncase:\n{text}\n1:\n");
    let source = asm::read(target, lines.as_bytes()).ok()?;
    let label = source.symbols[source.symbols.find(b"case")?].defined_at?;
    let index = (label + 1..source.statements.len() as u32)
        .find(|&index| source.statements[index as usize].kind.takes_room())?;
    let (opcode, operands) = source.instruction(target, index)?;
    let mut steps = match asm::lists::class(target, opcode) {
        Some(_) => Vec::from_iter(
            source
                .steps(target, index)
                .into_iter()
                .map(|step| (step.0, step.1.into())),
        ),
        None => template::steps(target, opcode, operands)?,
    };
    if steps.is_empty() {
        steps.push((opcode, operands.into()));
    }
    let is_usable = |(opcode, operands): &Step| {
        let info = target.info(*opcode);
        let lasts = |&reg: &Reg| !target.isa[reg].is_temporary;
        // Without semantics, it is enough that a hidden register is the same each time.
        let hidden = match info.record.has_semantics {
            true => info.implicit_uses | info.implicit_defs.iter().filter(lasts).collect(),
            false => info.implicit_defs & (target.banked | target.isa.convention.reserved),
        };
        let named = RegSet::from_iter(operands.iter().filter_map(|operand| operand.reg()));
        ((named | hidden) - terms.usable).is_empty()
    };
    if target.isa[opcode].is_written_as_bits {
        let mut own = Operands::from(operands);
        if let Some(slot) = target.info(opcode).destination_slot() {
            own[slot] = asm::Operand::Block(asm::BlockId(0));
        }
        text = spelling::print_with(target, &source.symbols, opcode, &own, &|_| {
            terms.landing.into()
        });
    }
    let is_valid =
        steps.iter().all(is_usable) && !spelling::has_clashing_outputs(target, opcode, operands);
    is_valid.then(|| Case {
        text,
        opcode,
        operands: operands.into(),
        steps,
        address: 0,
        end: 0,
        landing: 0,
    })
}
