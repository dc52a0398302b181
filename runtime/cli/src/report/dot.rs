//! An analysis as a graph for Graphviz, with a cluster for each function.

use super::timing::{Analysis, BlockTiming, FunctionTiming, Step, dependence_name, hundredths};
use std::fmt::{self, Formatter};
use tdopt_asm::excerpt;
use tdopt_ir::dependence::Dependence;
use tdopt_opt::report::counted;

/// Graphviz refuses very long labels, and nobody reads them.
const MOST_LISTED: usize = 40;
const MARKED: &str = "color=\"#c9621b\", penwidth=2";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum GraphKind {
    /// Blocks and branches, with each innermost loop's likeliest path marked
    #[default]
    Control,
    /// Instructions and their dependences, with each block's critical path marked
    Dependence,
}

pub struct Dot<'a> {
    pub analysis: &'a Analysis,
    pub kind: GraphKind,
}

/// Text from the input, for a quoted label. Graphviz reads both backslashes and entities there.
fn escaped(text: &str) -> String {
    let text = excerpt(text.as_bytes()).replace('\\', "\\\\");
    text.replace('"', "\\\"").replace('&', "&amp;")
}

impl fmt::Display for Dot<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "digraph {{\n  graph [fontname=monospace, labeljust=l]")?;
        writeln!(out, "  node [fontname=monospace, fontsize=10, shape=box]")?;
        writeln!(out, "  edge [fontname=monospace, fontsize=9]")?;
        for (number, function) in self.analysis.functions.iter().enumerate() {
            let (name, cycles) = (escaped(&function.name), counted(function.cycles, "cycle"));
            writeln!(out, "  subgraph cluster_f{number} {{")?;
            writeln!(out, "    label=\"{name}: {cycles}\"")?;
            if let Some(reason) = function.reason.filter(|_| function.blocks.is_empty()) {
                let reason = escaped(reason);
                writeln!(out, "    f{number} [label=\"not analyzed, as {reason}\"]")?;
            }
            match self.kind {
                GraphKind::Control => control(out, number, function)?,
                GraphKind::Dependence => {
                    for (place, block) in function.blocks.iter().enumerate() {
                        dependences(out, number, place, block)?;
                    }
                }
            }
            writeln!(out, "  }}")?;
        }
        writeln!(out, "}}")
    }
}

fn heading(block: &BlockTiming) -> String {
    let (name, cycles) = (escaped(&block.name), counted(block.cycles, "cycle"));
    format!("{name}: {cycles}, weight {}", hundredths(block.weight))
}

fn listed(step: &Step) -> String {
    format!("{}  {}", step.line, escaped(&step.text))
}

fn control(out: &mut Formatter, number: usize, function: &FunctionTiming) -> fmt::Result {
    let mut next_in_loop = vec![None; function.blocks.len()];
    for path in function.loops.iter().map(|each| &each.path) {
        for (&from, &to) in path.iter().zip(path.iter().cycle().skip(1)) {
            next_in_loop[from] = Some(to);
        }
    }
    for (place, block) in function.blocks.iter().enumerate() {
        write!(out, "    f{number}b{place} [label=\"{}\\l", heading(block))?;
        for step in block.instructions.iter().take(MOST_LISTED) {
            write!(out, "{}\\l", listed(step))?;
        }
        if block.instructions.len() > MOST_LISTED {
            write!(
                out,
                "and {} more\\l",
                block.instructions.len() - MOST_LISTED
            )?;
        }
        writeln!(out, "\"]")?;
        for exit in &block.exits {
            let Some(to) = exit.to else { continue };
            write!(out, "    f{number}b{place} -> f{number}b{to} [label=\"")?;
            write!(out, " {:.0}%", 100.0 * exit.probability)?;
            match exit.penalty + exit.stall.as_ref().map_or(0, |stall| stall.cycles) {
                0 => write!(out, "\"")?,
                lost => write!(out, ", loses {lost}\"")?,
            }
            if next_in_loop[place] == Some(to) {
                write!(out, ", {MARKED}")?;
            }
            writeln!(out, "]")?;
        }
    }
    Ok(())
}

fn dependences(
    out: &mut Formatter,
    number: usize,
    place: usize,
    block: &BlockTiming,
) -> fmt::Result {
    let path = &block.critical_path.instructions;
    let on_path = |id| path.binary_search_by_key(&id, |each| each.id).ok();
    writeln!(out, "    subgraph cluster_f{number}b{place} {{")?;
    writeln!(out, "      label=\"{}\"", heading(block))?;
    for step in &block.instructions {
        write!(
            out,
            "      f{number}i{} [label=\"{}\"",
            step.id,
            listed(step)
        )?;
        if on_path(step.id).is_some() {
            write!(out, ", {MARKED}")?;
        }
        writeln!(out, "]")?;
    }
    for link in &block.dependences {
        write!(
            out,
            "      f{number}i{} -> f{number}i{} [",
            link.from, link.to
        )?;
        match link.kind {
            Dependence::Flow => write!(out, "label=\" {}\"", link.latency)?,
            other => write!(out, "label=\" {}\", style=dashed", dependence_name(other))?,
        }
        if on_path(link.from).is_some_and(|at| on_path(link.to) == Some(at + 1)) {
            write!(out, ", {MARKED}")?;
        }
        writeln!(out, "]")?;
    }
    writeln!(out, "    }}")
}
