//! How close the schedules come to their bounds.

use super::{FunctionReport, counted};
use crate::passes::OrderReport;
use std::fmt::{self, Formatter};

impl fmt::Display for OrderReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(
            out,
            "line {}: the order of {} is ",
            self.line,
            counted(self.instructions.into(), "instruction")
        )?;
        match self.gap {
            0 => write!(out, "optimal"),
            gap => write!(out, "within {} of optimal", counted(gap.into(), "cycle")),
        }
    }
}

pub(super) fn write_totals(out: &mut Formatter, functions: &[FunctionReport]) -> fmt::Result {
    let gaps = || {
        functions
            .iter()
            .flat_map(|each| &each.orders)
            .map(|order| u64::from(order.gap))
    };
    let optimal = counted(gaps().filter(|&gap| gap == 0).count() as u64, "block");
    match (gaps().max(), gaps().filter(|&gap| gap > 0).count()) {
        (None, _) => Ok(()),
        (_, 0) => writeln!(out, "orders        {optimal} optimal"),
        (Some(widest), others) => {
            writeln!(
                out,
                "orders        {optimal} optimal, {others} within {}",
                counted(widest, "cycle")
            )
        }
    }
}

pub(super) fn write_loops(out: &mut Formatter, function: &FunctionReport) -> fmt::Result {
    function.pipelined.iter().try_for_each(|each| {
        writeln!(
            out,
            "{} (line {}): its loop is pipelined in {} stages, with an interval of {} (at least {})",
            function.name.escape_debug(),
            each.line,
            each.stages,
            each.interval,
            each.bound
        )
    })
}
