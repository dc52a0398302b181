//! Sends the calls of a local function to another that has the same instructions.
//!
//! Invariant: each call runs the same instructions, and distinct addresses stay distinct.
//! Legal when: only direct calls name the one that goes, the compiler would let it be inlined, both
//! lie in one section or in sections that the compiler made for them, and the linker cannot replace the one that stays.

use super::erase::{erase, is_private, is_self_contained};
use super::{File, Growth};
use crate::passes::calls::is_movable_symbol;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{Flow, Opcode};
use tdopt_asm::{BlockId, Kind, Marks, Operand, Operands, Symbol, Terms};
use tdopt_ir::{Extent, FunctionId};

/// A function's section, or the kind of that, and its instructions, with each of its own labels given by its place.
type Shape<'a> = (Result<&'a [u8], u32>, Vec<(Opcode, Operands)>);

pub(crate) fn fold_functions(file: &mut File) -> bool {
    let (source, unit) = (file.source, file.unit);
    let calls = calls(file);
    let may_go = |id: FunctionId| {
        let can_redirect = |&(caller, index): &(FunctionId, u32)| {
            let marks = source.statements[index as usize].marks;
            let (opcode, _) = source.instruction(file.target, index).expect("a call");
            file.may_change[caller.index()]
                && !marks.has(
                    Marks::OFF
                        .with(Marks::INLINE_ASSEMBLY)
                        .with(Marks::GOVERNED),
                )
                && file.target.info(opcode).flow != Flow::Branch
                && file.reaches_everywhere(opcode)
        };
        let statements = unit.extents[id.index()].statements.clone();
        let terms = Terms::of(file.target, source, Default::default(), statements);
        file.may_change[id.index()]
            && terms.allows(|facts| facts.may_be_inlined)
            && is_private(source, unit, &unit.extents[id.index()])
            && !calls[id.index()].is_empty()
            && calls[id.index()].iter().all(can_redirect)
    };
    let mut ids: Vec<FunctionId> = unit.ids().collect();
    ids.sort_by_cached_key(|&id| may_go(id));
    let mut keepers: FxHashMap<Shape, Symbol> = FxHashMap::default();
    let mut successors = vec![None; ids.len()];
    for &id in &ids {
        let extent = &unit.extents[id.index()];
        if let Some(shape) = shape(file, extent) {
            let keeper = *keepers.entry(shape).or_insert(extent.names[0]);
            successors[id.index()] = (keeper != extent.names[0] && may_go(id)).then_some(keeper);
        }
    }
    ids.retain(|id| successors[id.index()].is_some());
    for id in &ids {
        let stays = |call: &&(FunctionId, u32)| successors[call.0.index()].is_none();
        for &(caller, index) in calls[id.index()].iter().filter(stays) {
            redirect(file, index, successors[id.index()].expect("it goes"));
            file.note(caller, "calls redirected", Some(Growth::default()));
        }
    }
    erase(file, &ids, "identical functions folded")
}

/// For each function, the callers and statements that name it.
fn calls(file: &File) -> Vec<Vec<(FunctionId, u32)>> {
    let mut calls = vec![Vec::new(); file.unit.extents.len()];
    for caller in file.unit.ids() {
        for (callee, index) in file.unit.mentions(file.target, file.source, caller) {
            calls[callee.index()].push((caller, index));
        }
    }
    calls
}

fn redirect(file: &mut File, call: u32, to: Symbol) {
    let (opcode, operands) = file.source.instruction(file.target, call).expect("a call");
    let mut operands = Operands::from_slice(operands);
    for operand in &mut operands {
        if let Operand::Symbol(reference) = operand {
            reference.symbol = to;
        }
    }
    let line = file.line(opcode, &operands, "");
    file.edits.insert(call, &line);
    file.edits.remove(call);
}

fn shape<'a>(file: &File<'a>, extent: &Extent) -> Option<Shape<'a>> {
    let (target, source, unit) = (file.target, file.source, file.unit);
    let name = *extent.names.first()?;
    (!source.symbols[name].is_replaceable() && is_self_contained(target, source, unit, extent))
        .then_some(())?;
    let (mut places, mut code) = (FxHashMap::default(), Vec::new());
    for index in extent.statements.clone() {
        if let Kind::Label(symbol) = source.statements[index as usize].kind {
            places.insert(symbol, BlockId(code.len() as u32));
        }
        let instruction = source.instruction(target, index);
        // A table's labels are not among its jump's operands, and a slot runs before control moves.
        let marks = source.statements[index as usize].marks;
        (!source.tables.contains_key(&index)
            && !marks.has(Marks::UNCLEAR)
            && (instruction.is_none()
                || marks.has(Marks::SHOWS_SLOTS) == target.isa.lowering.delay_slots.is_some()))
        .then_some(())?;
        code.extend(instruction.map(|(opcode, operands)| (opcode, Operands::from_slice(operands))));
    }
    for (opcode, operands) in &mut code {
        let info = target.info(*opcode);
        let mut names_something = false;
        for (slot, operand) in operands.iter_mut().enumerate() {
            let Some(reference) = operand.symbol() else {
                continue;
            };
            let is_destination = info.destination_slot() == Some(slot) && reference.addend == 0;
            match places.get(&reference.symbol).filter(|_| is_destination) {
                Some(&place) => *operand = Operand::Block(place),
                None => is_movable_symbol(source, reference.symbol).then_some(())?,
            }
            names_something = true;
        }
        (names_something || !info.reads_pc).then_some(())?;
    }
    source.is_compiler_output.then_some((
        source
            .section_kind(extent.section, name)
            .ok_or(extent.section),
        code,
    ))
}
