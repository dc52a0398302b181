//! A function's nests of loops, for `tdopt analyze`. Each loop is named by the line of its branch.

use serde::Serialize;
use std::fmt;

#[derive(Clone, Debug, Default, Serialize)]
pub struct NestReport {
    pub line: u32,
    /// Why the loop is no nest. It then has no other fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<&'static str>,
    /// Outer loops before the loops in them.
    pub loops: Vec<LoopReport>,
    pub dependences: Vec<DependenceReport>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LoopReport {
    pub line: u32,
    pub depth: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<i64>,
    pub parallel: Parallelism,
    /// The passes that `-O3` would try on it.
    pub applied: Vec<&'static str>,
    pub obstacles: Vec<Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Parallelism {
    Yes,
    /// But for values that it gathers, in any order.
    Reduction,
    IfApart,
    No,
}

#[derive(Clone, Debug, Serialize)]
pub struct Obstacle {
    pub pass: &'static str,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct DependenceReport {
    pub kind: &'static str,
    /// The lines of the earlier access and of the later.
    pub from: u32,
    pub to: u32,
    /// One for each loop around both, outermost first.
    pub directions: Vec<char>,
    pub distances: Vec<Option<i64>>,
    pub certainty: &'static str,
}

impl fmt::Display for NestReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(refusal) = self.refusal {
            return writeln!(out, "  nest      line {}: none, as {refusal}", self.line);
        }
        writeln!(out, "  nest      line {}", self.line)?;
        for each in &self.loops {
            let indent = 4 + 2 * each.depth as usize;
            let parallel = match each.parallel {
                Parallelism::Yes => "parallel",
                Parallelism::Reduction => "parallel, with a reduction",
                Parallelism::IfApart => "parallel unless its arrays or rows overlap",
                Parallelism::No => "not parallel",
            };
            write!(out, "{:indent$}loop at line {}: {parallel}", "", each.line)?;
            match each.applied.is_empty() {
                true => writeln!(out)?,
                false => writeln!(out, "; gets {}", each.applied.join(", "))?,
            }
            for Obstacle { pass, reason } in &each.obstacles {
                writeln!(out, "{:indent$}  no {pass}: {reason}", "")?;
            }
        }
        for each in &self.dependences {
            let entry = |(direction, distance): (&char, &Option<i64>)| {
                distance.map_or(direction.to_string(), |number| number.to_string())
            };
            let vector =
                Vec::from_iter(each.directions.iter().zip(&each.distances).map(entry)).join(", ");
            let doubt = match each.certainty {
                "if-overlapping" => ", if they overlap",
                "unknown" => ", for all that is known",
                _ => "",
            };
            writeln!(
                out,
                "    {} dependence from line {} to {}: ({vector}){doubt}",
                each.kind, each.from, each.to
            )?;
        }
        Ok(())
    }
}
