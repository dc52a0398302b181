//! For cores without interlocks: marks where each cycle's bundle ends, and fills empty cycles.
//!
//! Every result has arrived before control leaves a block or enters a callee, so each block can
//! count on an empty pipeline.

use tdopt_asm::machine::{BARRIER, Target};
use tdopt_asm::pipeline::Pipeline;
use tdopt_ir::{Flags, Function, Inst};

pub fn pad(target: &Target, function: &mut Function) {
    let mut pipeline = Pipeline::new(target);
    let mut nop =
        Inst::of(target, &target.isa.nop, &[]).expect("validation makes `Nop` an instruction");
    nop.flags = Flags::FROZEN | Flags::ENDS_BUNDLE;
    for block in &mut function.blocks {
        pipeline.restart();
        let mut padded: Vec<Inst> = Vec::new();
        // The first cycle that has no instruction yet.
        let mut open = 0;
        let close = |padded: &mut Vec<Inst>, open: u64, until: u64| {
            if let Some(last) = padded.iter_mut().rfind(|inst| inst.opcode != BARRIER) {
                last.flags.set(Flags::ENDS_BUNDLE, true);
            }
            padded.extend((open..until).map(|_| nop.clone()));
        };
        for mut inst in std::mem::take(&mut block.insts) {
            let info = target.info(inst.opcode);
            inst.flags.set(Flags::ENDS_BUNDLE, false);
            if inst.opcode != BARRIER {
                let stands_alone = !info.record.parts.is_empty();
                if stands_alone || info.record.is_opaque {
                    pipeline.wait_until(pipeline.drained());
                } else if info.destination.is_some() {
                    pipeline.wait_until(pipeline.drained().saturating_sub(1));
                }
                let first = pipeline.earliest(inst.opcode, &inst.operands).cycle;
                if first >= open {
                    close(&mut padded, open, first);
                }
                open = pipeline.issue(inst.opcode, &inst.operands, 0).cycle + 1;
                if stands_alone || info.destination.is_some() {
                    pipeline.wait_until(open);
                }
            }
            padded.push(inst);
        }
        let has_left = padded
            .last()
            .is_some_and(|last| target.info(last.opcode).is_terminator());
        close(
            &mut padded,
            open,
            if has_left { open } else { pipeline.drained() },
        );
        block.insts = padded;
    }
}
