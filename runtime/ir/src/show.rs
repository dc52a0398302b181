//! Instructions and functions as text for people, with virtual registers as they are.

use super::{Function, Inst};
use std::fmt::Write;
use tdopt_asm::machine::{BARRIER, Target};
use tdopt_asm::print::Printer;
use tdopt_asm::{Source, excerpt};

pub fn show(target: &Target, source: &Source, inst: &Inst) -> String {
    if inst.opcode == BARRIER {
        return inst
            .origin
            .map_or(String::new(), |origin| excerpt(source.body(origin)));
    }
    let mut text = Vec::new();
    let printer = Printer {
        target,
        symbols: &source.symbols,
        block_label: &|block| format!("block{}", block.0).into_bytes(),
        position: inst.origin.unwrap_or(0),
    };
    printer.instruction(&mut text, inst.opcode, &inst.operands);
    String::from_utf8_lossy(&text).replace('\t', " ")
}

pub fn show_function(target: &Target, source: &Source, function: &Function) -> String {
    let bound = |values: &[(tdopt_asm::machine::Reg, super::Var)]| {
        values
            .iter()
            .map(|&(reg, var)| format!(" {}=%{}", target.register_name(reg), var.0 as i32))
            .collect::<String>()
    };
    let mut text = format!("entry{}\n", bound(&function.lifted.entry_values));
    for (id, block) in function.laid_out() {
        let _ = writeln!(
            text,
            "block{}: weight {:.2}, then {:?}",
            id.0,
            block.weight,
            block.next.map(|next| next.0)
        );
        for phi in &block.phis {
            let inputs: String = phi
                .inputs
                .iter()
                .map(|(from, var)| format!(" block{}:%{}", from.0, var.0 as i32))
                .collect();
            let _ = writeln!(text, "    %{} = phi{inputs}", phi.def.0);
        }
        for inst in &block.insts {
            let bindings = inst.transfer.as_ref().map_or(String::new(), |transfer| {
                format!("{} ->{}", bound(&transfer.uses), bound(&transfer.defs))
            });
            let _ = writeln!(text, "    {}{bindings}", show(target, source, inst));
        }
    }
    text
}
