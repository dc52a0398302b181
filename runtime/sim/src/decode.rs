//! Turns placed instructions into steps that are quick to run, with their relocations applied.

use super::layout::{Layout, Placed};
use super::operations::{Instance, Operation, Operations, Transfer};
use super::{ENTRY, Fault, Site};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::machine::{BARRIER, MAX_OPERANDS, Opcode, State, Target};
use tdopt_asm::{Operand, Operands, SymbolRef, excerpt};

pub(super) struct Step {
    pub site: Site,
    pub address: u64,
    pub opcode: Opcode,
    pub operands: Operands,
    pub operations: Range<u32>,
    /// The instructions that it stands for, as the pipeline model has them.
    pub count: u8,
    pub after: After,
}

pub(super) enum After {
    Next,
    /// With the step at the destination, if that is fixed.
    Transfer(Transfer, Option<u32>),
    SystemCall,
    /// It cannot be run. That is an error only if the program gets here.
    Fault(Box<str>),
}

pub(super) struct Program {
    /// Each falls through to the next; the last of a run of instructions is followed by a fault.
    pub steps: Vec<Step>,
    pub step_at: FxHashMap<u64, u32>,
    pub operations: Vec<Operation>,
    pub values: Vec<u64>,
    pub entry: u32,
}

pub(super) fn decode(target: &Target, layout: &Layout) -> Result<Program, Fault> {
    let mut operations = Operations::new(target.isa);
    let (mut steps, mut step_at) = (Vec::new(), FxHashMap::default());
    for (index, placed) in layout.code.iter().enumerate() {
        // The steps of a compound share its address.
        let is_later =
            |earlier: &Step| (earlier.site, earlier.address) == (placed.site, placed.address);
        if !steps.last().is_some_and(is_later) {
            step_at.insert(placed.address, steps.len() as u32);
        }
        steps.push(step(target, layout, placed, &mut operations)?);
        let end = placed.address + placed.size;
        if layout
            .code
            .get(index + 1)
            .is_none_or(|next| next.address != end)
        {
            steps.push(run_off(layout, placed.site, end));
        }
    }
    for step in &mut steps {
        if let After::Transfer(transfer, fixed) = &mut step.after {
            *fixed = operations
                .known(transfer.destination)
                .and_then(|address| step_at.get(&address).copied());
        }
    }
    let entry = layout.symbols.entry(ENTRY);
    let entry = entry.ok_or_else(|| {
        Site::default().fault(format!(
            "no file defines `{ENTRY}`, where the program starts"
        ))
    })?;
    let first = step_at.get(&layout.symbols.value(entry)?);
    Ok(Program {
        entry: *first.ok_or_else(|| entry.fault(format!("no instruction follows `{ENTRY}`")))?,
        steps,
        step_at,
        operations: operations.list,
        values: operations.values,
    })
}

fn fault(site: Site, address: u64, text: String) -> Step {
    Step {
        site,
        address,
        opcode: BARRIER,
        operands: Operands::new(),
        operations: 0..0,
        count: 0,
        after: After::Fault(text.into()),
    }
}

/// What control meets at `end`, after the last instruction of a run.
fn run_off(layout: &Layout, last: Site, end: u64) -> Step {
    let following = &layout.data[layout.data.partition_point(|datum| datum.1 < end)..];
    match following
        .first()
        .filter(|datum| datum.1 == end && end < layout.writable_start)
    {
        Some(&(site, ..)) => {
            let text = excerpt(layout.symbols.body(site));
            fault(
                site,
                end,
                format!("control runs into `{text}`, which is data and has no semantics"),
            )
        }
        None => fault(last, end, "control runs off the end of the code".to_owned()),
    }
}

fn step(
    target: &Target,
    layout: &Layout,
    placed: &Placed,
    operations: &mut Operations,
) -> Result<Step, Fault> {
    let refuse = |reason: &str| {
        let text = excerpt(layout.symbols.body(placed.site));
        Ok(fault(
            placed.site,
            placed.address,
            format!("cannot run `{text}`: {reason}"),
        ))
    };
    let Some((opcode, operands)) = &placed.instruction else {
        return refuse("the description has no such instruction, and so no semantics for it");
    };
    let info = target.info(*opcode);
    let mut numbers = [0; MAX_OPERANDS];
    for (slot, (number, operand)) in numbers.iter_mut().zip(operands).enumerate() {
        *number = match *operand {
            Operand::Imm(value) => value as u64,
            // Whatever the linker puts in between, control arrives at the symbol.
            Operand::Symbol(reference) if info.destination_slot() == Some(slot) => {
                layout.symbols.reference(placed.site, reference)?
            }
            Operand::Symbol(reference) => match relocate(target, layout, placed, reference)? {
                Some(value) => value,
                None => return refuse("only a linker knows the value of its relocation"),
            },
            _ => 0,
        };
    }
    let start = operations.list.len() as u32;
    let after = if target
        .isa
        .system_call
        .as_ref()
        .is_some_and(|call| call.trap == *opcode)
    {
        After::SystemCall
    } else if info.record.has_semantics {
        let instance = Instance {
            record: info.record,
            operands,
            numbers: &numbers,
            pc: placed.address,
            next_pc: placed.address + placed.size,
        };
        operations
            .append(&instance)
            .map_or(After::Next, |transfer| After::Transfer(transfer, None))
    } else {
        return refuse("the description gives it no semantics");
    };
    Ok(Step {
        site: placed.site,
        address: placed.address,
        opcode: *opcode,
        operands: operands.clone(),
        operations: start..operations.list.len() as u32,
        count: info.record.count.min(1) + info.record.parts.len() as u8,
        after,
    })
}

/// The value of an operand with a symbol, if the description says how to compute it.
fn relocate(
    target: &Target,
    layout: &Layout,
    placed: &Placed,
    reference: SymbolRef,
) -> Result<Option<u64>, Fault> {
    let Some(relocation) = reference.relocation.map(|id| &target.isa[id]) else {
        return layout.symbols.reference(placed.site, reference).map(Some);
    };
    let Some(value) = relocation.value else {
        return Ok(None);
    };
    let mut place = Relocated {
        symbol: layout.symbols.reference(placed.site, reference)?,
        pc: placed.address,
    };
    if relocation.names_partner {
        let found = layout
            .code
            .binary_search_by_key(&place.symbol, |each| each.address);
        let partner = found
            .ok()
            .map(|index| &layout.code[index])
            .filter(|partner| partner.address != placed.address)
            .and_then(|partner| {
                let mut references = partner
                    .instruction
                    .as_ref()?
                    .1
                    .iter()
                    .filter_map(|operand| operand.symbol());
                references.find_map(|reference| Some((partner, reference, reference.relocation?)))
            });
        let (partner, reference, id) = partner.ok_or_else(|| {
            placed
                .site
                .fault("this label is not that of an instruction with a relocation")
        })?;
        if target.isa[id].value.is_none() {
            return Ok(None);
        }
        place = Relocated {
            symbol: layout.symbols.reference(partner.site, reference)?,
            pc: partner.address,
        };
    }
    Ok(value.eval(&mut place))
}

struct Relocated {
    symbol: u64,
    pc: u64,
}

impl State for Relocated {
    fn operand(&mut self, _: u8) -> Option<u64> {
        Some(self.symbol)
    }

    fn pc(&mut self) -> Option<u64> {
        Some(self.pc)
    }
}
