//! The forms of a description, and instructions as text.

use tdopt_asm::machine::{Flow, Form, Isa, Opcode, OperandKind, Piece, Syntax, Target};
use tdopt_asm::print::Printer;
use tdopt_asm::{Operand, Symbols, template};

pub fn forms(isa: &Isa) -> impl Iterator<Item = Form> + use<> {
    let mnemonics = isa.mnemonics.iter();
    mnemonics.flat_map(|mnemonic| mnemonic.forms).copied()
}

/// Whether it means nothing without the code or the data that the last passes put around it.
pub fn needs_context(isa: &Isa, opcode: Opcode) -> bool {
    let lowering = &isa.lowering;
    let mut prefixes = lowering.predication.iter().flat_map(|each| each.prefixes);
    is_of_hardware_loop(isa, opcode)
        || isa[opcode].sets_up_global_pointer
        || prefixes.any(|each| each.0 == opcode)
        || lowering.literal(opcode).is_some()
}

/// Whether the assembler may write it as several instructions, of which the description knows.
pub fn is_widened_call(target: &Target, opcode: Opcode) -> bool {
    let (info, slots) = (target.info(opcode), target.isa.lowering.delay_slots);
    let names_label = info
        .record
        .operands
        .iter()
        .any(|slot| matches!(slot.kind, OperandKind::Address(_)));
    info.flow == Flow::Call
        && names_label
        && slots.is_some_and(|slots| !slots.call_registers.is_empty())
}

/// A number, or the list of registers that it stands for.
pub fn number(target: &Target, kind: OperandKind, value: i64) -> String {
    match kind {
        OperandKind::Immediate(id) => target.isa[id]
            .list
            .map(|list| tdopt_asm::lists::print(target, list, value)),
        _ => None,
    }
    .unwrap_or_else(|| value.to_string())
}

/// How a form is written, the kinds of its variables, and the instruction that it stands for.
pub fn shape(isa: &Isa, form: Form) -> (Syntax, Vec<OperandKind>, Opcode) {
    let opcode = isa.opcode_of(form);
    let record = &isa[opcode];
    let own = || record.operands.iter().map(|slot| slot.kind).collect();
    match form {
        Form::Instruction(_) => (record.syntax, own(), opcode),
        Form::Encoding(_) => (record.encoding.unwrap_or(record.syntax), own(), opcode),
        Form::Alias(id) => (isa[id].syntax, isa[id].variables.to_vec(), opcode),
    }
}

pub fn written(syntax: Syntax, operand: impl Fn(usize) -> String) -> String {
    let pieces = syntax.pieces.iter().map(|piece| match *piece {
        Piece::Literal(literal) => literal.to_owned(),
        Piece::Operand(at) => operand(at.into()),
    });
    format!("{} {}", syntax.mnemonic, String::from_iter(pieces))
}

/// The setup of a hardware loop is not valid without its body, and its end is never written.
pub fn is_of_hardware_loop(isa: &Isa, opcode: Opcode) -> bool {
    let mut loops = isa.hardware_loops.iter();
    loops.any(|each| each.setup == opcode || each.end == opcode)
}

/// Whether it names a register twice where it may not.
pub fn has_clashing_outputs(target: &Target, opcode: Opcode, operands: &[Operand]) -> bool {
    let record = &target.isa[opcode];
    let steps = template::steps(target, opcode, operands).unwrap_or_default();
    let mut slots = record.operands.iter().zip(operands);
    slots.any(|(slot, operand)| {
        let writes = |(step, own): &&(Opcode, tdopt_asm::Operands)| {
            let mut written = target.info(*step).timed_writes(own);
            written.any(|each| Some(each.0) == operand.defined())
        };
        let is_repeated = operands.iter().filter(|&other| other == operand).count() > 1;
        is_repeated
            && (record.has_distinct_outputs && slot.write.is_some()
                || steps.iter().filter(writes).count() > 1)
    })
}

/// The instruction as tdopt writes it. A block's label is its number, and lies ahead.
pub fn print(target: &Target, symbols: &Symbols, opcode: Opcode, operands: &[Operand]) -> String {
    print_with(target, symbols, opcode, operands, &|block| {
        format!("{}f", block.0).into_bytes()
    })
}

pub fn print_with(
    target: &Target,
    symbols: &Symbols,
    opcode: Opcode,
    operands: &[Operand],
    block_label: &dyn Fn(tdopt_asm::BlockId) -> Vec<u8>,
) -> String {
    let printer = Printer {
        target,
        symbols,
        block_label,
        position: 0,
    };
    let mut text = Vec::new();
    printer.instruction(&mut text, opcode, operands);
    String::from_utf8_lossy(&text).into_owned()
}
