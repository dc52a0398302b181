//! Passes over physical registers that keep the control flow and the frame.

mod combine;
mod constants;
mod dce;
mod peephole;
mod regular_order;

pub(super) use combine::combine;
pub(super) use constants::merge_constants;
pub(super) use peephole::peephole;
pub(super) use regular_order::regular_order;

use super::Context;
use crate::options::Level;
use tdopt_backend::schedule::blocks::{self, Trace};
use tdopt_ir::{Function, Inst};

pub(super) fn schedule(cx: &mut Context, function: &mut Function) -> bool {
    // Orders that suit the pipeline hide repeats. Without interlocks they save padding.
    if cx.options.passes.is_none() && cx.is_for_size() && cx.target.core.has_interlocks {
        return false;
    }
    let may_grow =
        !cx.is_for_size() && function.restriction.is_none() && cx.options.level != Level::O1;
    let mut details = Vec::new();
    let mut observer = |trace: Trace| describe(cx, &trace, &mut details);
    let changes = blocks::schedule(
        cx.target,
        function,
        may_grow,
        if cx.options.is_verbose {
            Some(&mut observer)
        } else {
            None
        },
    );
    cx.log.details.append(&mut details);
    cx.log.count("regions reordered", changes);
    changes > 0
}

fn describe(cx: &Context, trace: &Trace, lines: &mut Vec<String>) {
    let line = |inst: &Inst| {
        inst.origin.map_or("-".to_owned(), |origin| {
            cx.source.statements[origin as usize].line.to_string()
        })
    };
    let list = |nodes: &mut dyn Iterator<Item = u32>| {
        nodes.map(|node| format!(" #{node}")).collect::<String>()
    };
    lines.push(format!("schedule from line {}:", line(&trace.insts[0])));
    for (node, (inst, height)) in trace.insts.iter().zip(trace.heights).enumerate() {
        lines.push(format!(
            "  #{node} priority {height}, line {}: {}",
            line(inst),
            tdopt_ir::show(cx.target, cx.source, inst)
        ));
    }
    for step in trace.steps {
        lines.push(format!(
            "  cycle {}: ready{}; issue #{}",
            step.cycle,
            list(&mut step.ready.iter().copied()),
            step.chosen
        ));
    }
    let verdict = if trace.is_kept {
        "kept"
    } else {
        "no faster, so not kept"
    };
    lines.push(format!(
        "  order{} ({verdict})",
        list(&mut trace.steps.iter().map(|step| step.chosen))
    ));
}
