//! Runs decoded steps, and issues each to the pipeline model.

use super::decode::{After, Program};
use super::memory::{INITIAL_STACK_POINTER, Memory};
use super::operations::Operation;
use super::{Exit, Fault, Stream, Writer};
use tdopt_asm::machine::{SystemCall, Target};
use tdopt_asm::pipeline::Pipeline;

pub(super) fn execute(
    target: &Target,
    program: Program,
    mut memory: Memory,
    max_steps: u64,
    write: &mut Writer,
) -> Result<Exit, Fault> {
    let Program {
        steps,
        step_at,
        operations,
        mut values,
        entry,
    } = program;
    values[target.stack_pointer().index()] = INITIAL_STACK_POINTER;
    let mut pipeline = Pipeline::new(target);
    let (mut at, mut instructions) = (entry, 0);
    loop {
        let step = &steps[at as usize];
        if let After::Fault(text) = &step.after {
            return Err(step.site.fault(&**text));
        }
        instructions += u64::from(step.count);
        if instructions > max_steps {
            return Err(step.site.fault(format!(
                "the program is still running after the limit of {max_steps} instructions"
            )));
        }
        let own = &operations[step.operations.start as usize..step.operations.end as usize];
        let accessed =
            perform(own, &mut values, &mut memory).map_err(|text| step.site.fault(text))?;
        pipeline.issue_accessing(step.opcode, &step.operands, at, accessed);
        at += 1;
        match (&step.after, &target.isa.system_call) {
            (&After::Transfer(transfer, fixed), _) => {
                let destination = values[transfer.destination as usize];
                let timing = target.timing_of(step.opcode);
                let penalties = if destination <= step.address {
                    timing.backward
                } else {
                    timing.forward
                };
                if values[transfer.condition as usize] == 0 {
                    pipeline.lose(penalties.not_taken.into());
                    continue;
                }
                pipeline.lose(penalties.taken.into());
                at = fixed
                    .or_else(|| step_at.get(&destination).copied())
                    .ok_or_else(|| {
                        step.site.fault(format!(
                            "bad address: a jump to {destination:#x}, where no instruction starts"
                        ))
                    })?;
            }
            (After::SystemCall, Some(call)) => {
                let status = serve(call, &mut values, &mut memory, write)
                    .map_err(|text| step.site.fault(text))?;
                if let Some(status) = status {
                    return Ok(Exit {
                        status,
                        instructions,
                        cycles: pipeline.elapsed(),
                    });
                }
            }
            _ => {}
        }
    }
}

/// Carries out one instruction's operations, and gives the address of its first access.
#[inline]
fn perform(
    operations: &[Operation],
    values: &mut [u64],
    memory: &mut Memory,
) -> Result<Option<u64>, String> {
    let mut accessed = None;
    let refused = |access, size, address, why| {
        format!("bad address: a {size}-byte {access} {address:#x}, {why}")
    };
    for operation in operations {
        match *operation {
            Operation::Apply {
                op,
                width,
                first_width,
                to,
                args: [a, b, c],
            } => {
                let args = [values[a as usize], values[b as usize], values[c as usize]];
                values[to as usize] = op.eval(width, first_width, args);
            }
            Operation::Copy { to, from } => values[to as usize] = values[from as usize],
            Operation::Load { to, address, size } => {
                let address = values[address as usize];
                accessed.get_or_insert(address);
                values[to as usize] = memory
                    .load(address, size)
                    .map_err(|why| refused("load from", size, address, why))?;
            }
            Operation::Store {
                from,
                address,
                size,
            } => {
                let address = values[address as usize];
                accessed.get_or_insert(address);
                memory
                    .store(address, size, values[from as usize])
                    .map_err(|why| refused("store to", size, address, why))?;
            }
        }
    }
    Ok(accessed)
}

/// Serves a system call, and gives the status if it was an exit.
fn serve(
    call: &SystemCall,
    values: &mut [u64],
    memory: &mut Memory,
    write: &mut Writer,
) -> Result<Option<u8>, String> {
    let number = values[call.number.index()];
    let [first, address, count] = [0, 1, 2].map(|index| {
        call.arguments
            .get(index)
            .map_or(0, |reg| values[reg.index()])
    });
    if call.exit.contains(&number) {
        return Ok(Some(first as u8));
    }
    if number != call.write {
        return Err(format!(
            "system call {number} is not served; only write and exit are"
        ));
    }
    let stream = match first {
        1 => Stream::Output,
        2 => Stream::Error,
        _ => return Err(format!("a write to file {first}; only 1 and 2 are open")),
    };
    if count > 0 {
        let bytes = memory.bytes(address, count).map_err(|why| {
            format!("bad address: a write of {count} bytes from {address:#x}, {why}")
        })?;
        write(stream, bytes)?;
    }
    values[call.result.index()] = count;
    Ok(None)
}
