//! Instructions and functions as text for people, with virtual registers as they are.

use super::{Function, Inst};
use crate::Var;
use std::fmt::Write;
use tdopt_asm::machine::{BARRIER, Reg, Target};
use tdopt_asm::print::Printer;
use tdopt_asm::{Source, excerpt};

pub fn show(target: &Target, source: &Source, inst: &Inst) -> String {
    if inst.is_assembly() {
        return "asm".to_owned();
    } else if inst.opcode == BARRIER {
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

/// `entry_values` are those of a lifted function.
pub fn show_function(
    target: &Target,
    source: &Source,
    function: &Function,
    entry_values: &[(Reg, Var)],
) -> String {
    let bound = |values: &[(Reg, Var)]| {
        values
            .iter()
            .map(|&(reg, var)| format!(" {}=%{}", target.register_name(reg), var.0 as i32))
            .collect::<String>()
    };
    let mut text = format!("entry{}\n", bound(entry_values));
    for (id, block) in function.laid_out() {
        let next = block
            .next
            .map_or(String::new(), |next| format!(", then block{}", next.0));
        let _ = writeln!(text, "block{}: weight {:.2}{next}", id.0, block.weight);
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
