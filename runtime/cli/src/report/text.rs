//! An analysis as text, with a timeline for each block.

use super::timing::{
    Analysis, BlockTiming, FunctionTiming, LoopTiming, Losses, Pressure, Stall, Step, hundredths,
};
use std::fmt::{self, Formatter};
use std::ops::Range;
use tdopt_asm::excerpt;
use tdopt_opt::report::{Treatment, counted};

/// A longer timeline starts again at the left.
const TIMELINE_COLUMNS: u64 = 48;
/// A longer instruction pushes its row's timeline aside.
const WIDEST_TEXT: usize = 36;

const BOLD: &str = "1";
const RED: &str = "31";

pub struct Text<'a> {
    pub analysis: &'a Analysis,
    pub has_colour: bool,
}

/// Keeps a name from the input on one line, and from commanding a terminal.
fn harmless(name: &str) -> String {
    name.replace(char::is_control, " ")
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let analysis = self.analysis;
        for function in &analysis.functions {
            self.function(out, function)?;
        }
        writeln!(out, "target        {}", analysis.target)?;
        let (cycles, least) = (analysis.cycles, analysis.lower_bound);
        writeln!(out, "cycles        {cycles} (at least {least})")?;
        losses(out, "lost          ", &analysis.lost)?;
        writeln!(out, "instructions  {}", analysis.instructions)?;
        writeln!(out, "bytes         {}", analysis.bytes)?;
        writeln!(
            out,
            "timeline      I issues, = is under way, s stalls, p is a call's penalty, * is on the critical path"
        )
    }
}

impl Text<'_> {
    fn paint(&self, style: &str, text: &str) -> String {
        if self.has_colour {
            format!("\x1b[{style}m{text}\x1b[0m")
        } else {
            text.to_owned()
        }
    }

    fn function(&self, out: &mut Formatter, function: &FunctionTiming) -> fmt::Result {
        writeln!(
            out,
            "{} (line {}): {} (at least {}), {}, {}",
            self.paint(BOLD, &harmless(&function.name)),
            function.line,
            counted(function.cycles, "cycle"),
            function.lower_bound,
            counted(function.instructions, "instruction"),
            counted(function.bytes, "byte"),
        )?;
        if let (Treatment::Untouched, Some(reason)) = (function.treatment, function.reason) {
            writeln!(out, "  not analyzed, as {reason}")?;
        }
        if let Some(word) = function.profile {
            let measured = function
                .heat
                .map_or("so its weights are guesses".to_owned(), |heat| {
                    let calls = counted(heat.calls, "call");
                    format!("{calls}, {:.1}% of the program's work", 100.0 * heat.share)
                });
            writeln!(out, "  profile   {word}, {measured}")?;
        }
        if function.untimed_instructions > 0 {
            let count = counted(function.untimed_instructions, "instruction");
            writeln!(out, "  untimed   {count}, taken to be one cycle each")?;
        }
        losses(out, "  lost      ", &function.lost)?;
        pressure(out, "  pressure  ", &function.pressure, function.cycles)?;
        for each in &function.loops {
            self.steady_state(out, function, each)?;
        }
        for nest in &function.nests {
            write!(out, "{nest}")?;
        }
        for block in &function.blocks {
            self.block(out, function, block)?;
        }
        writeln!(out)
    }

    fn steady_state(
        &self,
        out: &mut Formatter,
        function: &FunctionTiming,
        each: &LoopTiming,
    ) -> fmt::Result {
        let names = each.path.iter().map(|&at| &*function.blocks[at].name);
        write!(
            out,
            "  loop      {} (line {}): {} cycles an iteration for {}",
            harmless(&Vec::from_iter(names).join(" > ")),
            each.line,
            hundredths(each.cycles_per_iteration),
            counted(each.instructions, "instruction"),
        )?;
        if each.penalty > 0 {
            write!(out, ", {} lost to branches", each.penalty)?;
        }
        writeln!(out)?;
        let mut stalls = each.stalls.iter();
        stalls.try_for_each(|stall| writeln!(out, "{:12}{}", "", self.stall(function, stall)))
    }

    fn block(
        &self,
        out: &mut Formatter,
        function: &FunctionTiming,
        block: &BlockTiming,
    ) -> fmt::Result {
        writeln!(
            out,
            "\n  {} (line {}): {} (at least {}, by {}), weight {}{}",
            self.paint(BOLD, &harmless(&block.name)),
            block.line,
            counted(block.cycles, "cycle"),
            block.lower_bound,
            block.bound_by,
            hundredths(block.weight),
            block
                .runs
                .map_or(String::new(), |runs| format!(", {}", counted(runs, "run"))),
        )?;
        self.timeline(out, block)?;
        for stall in &block.stalls {
            writeln!(out, "    stall     {}", self.stall(function, stall))?;
        }
        let path = &block.critical_path;
        if !path.instructions.is_empty() {
            let lines = path.instructions.iter().map(|each| each.line.to_string());
            let (length, mut lines) = (counted(path.cycles, "cycle"), Vec::from_iter(lines));
            // The steps of a pseudo-instruction share its line.
            lines.dedup();
            writeln!(out, "    critical  {length}: lines {}", lines.join(" > "))?;
        }
        pressure(out, "    pressure  ", &block.pressure, block.cycles)?;
        for exit in &block.exits {
            let to = exit.to.map_or("out of the function".to_owned(), |to| {
                format!("to {}", harmless(&function.blocks[to].name))
            });
            write!(out, "    exit      {to}, {:.0}%", 100.0 * exit.probability)?;
            if exit.penalty > 0 {
                write!(out, ", loses {}", counted(exit.penalty, "cycle"))?;
            }
            if let Some(stall) = &exit.stall {
                write!(out, "; {}", self.stall(function, stall))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn stall(&self, function: &FunctionTiming, stall: &Stall) -> String {
        let text = |id| excerpt(function.step(id).text.as_bytes());
        format!(
            "line {} `{}` waits {} {} line {} `{}`",
            stall.at.line,
            text(stall.at.id),
            self.paint(RED, &counted(stall.cycles, "cycle")),
            stall.reason(),
            stall.by.line,
            text(stall.by.id),
        )
    }

    fn timeline(&self, out: &mut Formatter, block: &BlockTiming) -> fmt::Result {
        let steps = &block.instructions;
        let Some(widest) = steps.iter().map(|step| step.text.chars().count()).max() else {
            return Ok(());
        };
        let width = widest.min(WIDEST_TEXT);
        writeln!(out, "      line  cycle")?;
        let mut stalls = &block.stalls[..];
        let mut critical = block.critical_path.instructions.iter().peekable();
        let mut left = 0;
        for step in steps {
            let own;
            (own, stalls) = stalls.split_at(stalls.partition_point(|each| each.at.id <= step.id));
            let is_critical = critical.next_if(|each| each.id == step.id).is_some();
            let (mark, line, text) = (if is_critical { '*' } else { ' ' }, step.line, &step.text);
            let Some(slot) = step.slot else {
                writeln!(out, "    {line:6}      ?   {text}")?;
                continue;
            };
            if slot.issue >= left + TIMELINE_COLUMNS {
                left = own.first().map_or(slot.issue, |stall| stall.start);
                left = left.max(slot.issue.saturating_sub(TIMELINE_COLUMNS / 2));
            }
            let bar = bar(step, own, left..left + TIMELINE_COLUMNS + 16);
            let bar = bar.replace('s', &self.paint(RED, "s"));
            let cycle = slot.issue;
            writeln!(out, "    {line:6} {cycle:6} {mark} {text:width$}  {bar}")?;
        }
        Ok(())
    }
}

/// A letter for each of `cycles`, up to the last in which something happens.
fn bar(step: &Step, stalls: &[Stall], cycles: Range<u64>) -> String {
    let letter = |cycle: u64| {
        let slot = step.slot?;
        let issued = slot.issue + slot.issue_cycles;
        let holds = |stall: &Stall| (stall.start..stall.start + stall.cycles).contains(&cycle);
        if (slot.issue..issued).contains(&cycle) {
            Some('I')
        } else if stalls.iter().any(holds) {
            Some('s')
        } else if (issued..issued + slot.penalty).contains(&cycle) {
            Some('p')
        } else {
            (issued..slot.ready).contains(&cycle).then_some('=')
        }
    };
    let letters: String = cycles.map(|cycle| letter(cycle).unwrap_or('.')).collect();
    letters.trim_end_matches('.').to_owned()
}

fn list(out: &mut Formatter, heading: &str, items: Vec<String>) -> fmt::Result {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "{heading}{}", items.join(", "))
}

fn losses(out: &mut Formatter, heading: &str, lost: &Losses) -> fmt::Result {
    let each = lost.largest_first().into_iter();
    let each = each.map(|(cause, cycles)| format!("{cause} {}", hundredths(cycles)));
    list(out, heading, each.collect())
}

fn pressure(out: &mut Formatter, heading: &str, units: &[Pressure], cycles: u64) -> fmt::Result {
    let each = units.iter().map(|each| {
        let share = each.percent_of(cycles);
        format!("{} {} ({share}%)", each.unit, hundredths(each.cycles))
    });
    list(out, heading, each.collect())
}
