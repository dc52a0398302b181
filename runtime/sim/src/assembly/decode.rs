//! Turns placed instructions into steps, with their relocations applied.

use super::layout::{Layout, Placed};
use super::{ENTRY, Fault, Site};
use crate::program::{After, Program};
use tdopt_asm::machine::{MAX_OPERANDS, State, Target};
use tdopt_asm::{Operand, SymbolRef, excerpt};

/// The program, the site of each of its steps, and the step at which it starts.
pub(super) fn decode<'t>(
    target: &'t Target,
    layout: &Layout,
) -> Result<(Program<'t>, Vec<Site>, u32), Fault> {
    let (mut program, mut sites) = (Program::new(target), Vec::new());
    for (index, placed) in layout.code.iter().enumerate() {
        // The steps of a compound share its address.
        let is_later =
            |earlier: &Placed| (earlier.site, earlier.address) == (placed.site, placed.address);
        if !layout.code[..index].last().is_some_and(is_later) {
            program.start_at(placed.address);
        }
        if let Err(reason) = push(&mut program, layout, placed)? {
            let text = excerpt(layout.symbols.body(placed.site));
            let fault = After::Fault(format!("cannot run `{text}`: {reason}").into());
            program.mark(placed.address, fault);
        }
        sites.push(placed.site);
        let end = placed.address + placed.size;
        if layout
            .code
            .get(index + 1)
            .is_none_or(|next| next.address != end)
        {
            let Fault { site, text } = run_off(layout, placed.site, end);
            program.mark(end, After::Fault(text.into()));
            sites.push(site);
        }
    }
    let entry = layout.symbols.entry(ENTRY);
    let entry = entry.ok_or_else(|| {
        Site::default().fault(format!(
            "no file defines `{ENTRY}`, where the program starts"
        ))
    })?;
    let first = program.step_at.get(&layout.symbols.value(entry)?);
    let first = *first.ok_or_else(|| entry.fault(format!("no instruction follows `{ENTRY}`")))?;
    Ok((program, sites, first))
}

/// What control meets at `end`, after the last instruction of a run.
fn run_off(layout: &Layout, last: Site, end: u64) -> Fault {
    let following = &layout.data[layout.data.partition_point(|datum| datum.1 < end)..];
    match following
        .first()
        .filter(|datum| datum.1 == end && end < layout.writable_start)
    {
        Some(&(site, ..)) => site.fault(format!(
            "control runs into `{}`, which is data and has no semantics",
            excerpt(layout.symbols.body(site))
        )),
        None => last.fault("control runs off the end of the code"),
    }
}

/// The inner error is why it cannot be run, which matters only if the program gets there.
fn push(
    program: &mut Program,
    layout: &Layout,
    placed: &Placed,
) -> Result<Result<(), &'static str>, Fault> {
    let Some((opcode, operands)) = &placed.instruction else {
        return Ok(Err(
            "the description has no such instruction, and so no semantics for it",
        ));
    };
    let target = program.target;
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
                None => return Ok(Err("only a linker knows the value of its relocation")),
            },
            _ => 0,
        };
    }
    let bytes = placed.address..placed.address + placed.size;
    Ok(program.push(bytes, *opcode, operands, &numbers, None))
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
