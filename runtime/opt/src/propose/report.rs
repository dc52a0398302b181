//! The proposals, for people, for scripts, and as a description.

use super::Survey;
use super::record::Writer;
use super::search::Pick;
use super::sites::Program;
use super::spelling::Dag;
use crate::report::{Place, counted};
use serde::Serialize;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt;
use tdopt_asm::Source;
use tdopt_asm::machine::Target;
use tdopt_ir::Unit;

/// The text shows so many places of each.
const MOST_SHOWN: usize = 3;

/// It prints as the text of `tdopt propose`, and serializes as its JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proposals {
    pub target: &'static str,
    /// Whether the figures are for a profile's runs, and not for one call of each function.
    pub is_measured: bool,
    /// The estimate for the functions that were searched, without the proposals.
    pub cycles: u64,
    pub cycles_saved: u64,
    /// The best first.
    pub proposals: Vec<Proposal>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proposal {
    pub name: String,
    pub syntax: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    pub semantics: Vec<String>,
    /// Beyond what those before it save.
    pub cycles_saved: u64,
    pub gates: u32,
    pub depth: u32,
    pub uses: u64,
    /// The busiest first.
    pub places: Vec<Use>,
    /// Each node after those that it reads.
    pub graph: Vec<GraphNode>,
    /// As TableGen.
    pub record: String,
}

/// The uses in one function, or on one line of its source if that is known. The lines are the busiest's.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Use {
    pub file: String,
    #[serde(flatten)]
    pub place: Place,
    pub uses: u64,
    pub runs: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GraphNode {
    /// A register, or an operator with its numbers. `_` stands for each of `inputs`.
    pub label: String,
    pub inputs: Vec<usize>,
}

pub(super) fn of(
    target: &Target,
    surveys: &[Survey],
    program: &Program,
    picks: &[Pick],
) -> Proposals {
    let (mut writer, files) = (
        Writer::new(target),
        Vec::from_iter(surveys.iter().map(|_| OnceCell::new())),
    );
    let proposal = |pick: &Pick| {
        let (record, mut graph) = (writer.record(pick)?, Vec::new());
        for statement in &record.statements {
            draw(statement, &mut graph);
        }
        Some(Proposal {
            name: record.name,
            syntax: record.syntax,
            encoding: record.encoding,
            semantics: record.statements.iter().map(Dag::to_string).collect(),
            cycles_saved: pick.saving.round() as u64,
            gates: pick.logic.gates,
            depth: pick.logic.depth,
            uses: pick.offers.iter().map(|offers| offers.len() as u64).sum(),
            places: places(target, surveys, &files, program, pick),
            graph,
            record: record.text,
        })
    };
    let proposals = Vec::from_iter(picks.iter().map_while(proposal));
    Proposals {
        target: target.core.name,
        is_measured: surveys.iter().any(|survey| survey.is_measured),
        cycles: program.cycles.round() as u64,
        cycles_saved: proposals.iter().map(|each| each.cycles_saved).sum(),
        proposals,
    }
}

/// `files` holds those that have been read again.
fn places<'s>(
    target: &Target,
    surveys: &[Survey<'s>],
    files: &[OnceCell<(Source<'s>, Unit)>],
    program: &Program,
    pick: &Pick,
) -> Vec<Use> {
    let mut each = Vec::new();
    for (area, offers) in program.areas.iter().zip(&pick.offers) {
        for offer in offers {
            let (source, unit) = files[area.file].get_or_init(|| {
                let source = tdopt_asm::read(target, surveys[area.file].text)
                    .expect("it has been read before");
                let unit = Unit::new(target, &source);
                (source, unit)
            });
            let origins = offer.cone.iter().filter_map(|&id| area.flow[id].origin);
            let place = Place::of(source, unit, origins.clone().next_back(), origins);
            each.extend(
                place.map(|place| (area.calls * area.flow[offer.seat].weight, area.file, place)),
            );
        }
    }
    each.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut merged = BTreeMap::new();
    for (runs, file, place) in each {
        let key = (file, place.function.clone(), place.source.clone());
        let own = merged.entry(key).or_insert((place, 0, 0.0));
        (own.1, own.2) = (own.1 + 1, own.2 + runs);
    }
    let mut all = Vec::from_iter(merged.into_iter().map(|(key, (place, uses, runs))| Use {
        file: surveys[key.0].name.to_owned(),
        place,
        uses,
        runs: f64::round(runs) as u64,
    }));
    all.sort_by_key(|each| std::cmp::Reverse(each.runs));
    all
}

/// Adds the nodes of an expression that the graph lacks, and returns the place of the last.
fn draw(dag: &Dag, graph: &mut Vec<GraphNode>) -> usize {
    let (mut label, mut inputs) = (dag.to_string(), Vec::new());
    if let Dag::Call(name, args) = dag {
        let mut word = |(at, arg): (usize, &Dag)| match arg {
            Dag::Number(text) => text.clone(),
            Dag::Register(text) if (name.as_str(), at) == ("set", 0) => text.clone(),
            _ => {
                inputs.push(draw(arg, graph));
                "_".to_owned()
            }
        };
        let words = Vec::from_iter(args.iter().enumerate().map(&mut word));
        label = format!("{name} {}", words.join(", "));
    }
    let node = GraphNode { label, inputs };
    graph
        .iter()
        .position(|each| *each == node)
        .unwrap_or_else(|| {
            graph.push(node);
            graph.len() - 1
        })
}

impl Proposals {
    /// Some cycles, in per cent of all.
    pub fn percent(&self, cycles: u64) -> f64 {
        100.0 * cycles as f64 / self.cycles.max(1) as f64
    }

    /// What the cycles are counted over.
    pub fn basis(&self) -> &'static str {
        match self.is_measured {
            true => "in the profile's runs of these files",
            false => "for one call of each function, by guessed frequencies",
        }
    }

    /// The records, as a file for the target's description to include.
    pub fn description(&self) -> String {
        let mut text = format!(
            "// From `tdopt propose`. Include this after the instructions of {}.\n",
            self.target
        );
        for each in &self.proposals {
            let percent = self.percent(each.cycles_saved);
            text += &format!(
                "\n// Saves {percent:.1}% of the cycles, for about {} gates.\n",
                each.gates
            );
            text += &each.record;
        }
        text
    }
}

impl fmt::Display for Proposals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "target  {}\ncycles  {} {}",
            self.target,
            self.cycles,
            self.basis()
        )?;
        writeln!(
            out,
            "saved   {} ({:.1}%)",
            self.cycles_saved,
            self.percent(self.cycles_saved)
        )?;
        if self.proposals.is_empty() {
            writeln!(
                out,
                "\nNo instruction within the limits would save anything."
            )?;
        }
        for each in &self.proposals {
            writeln!(out, "\n{}", each.syntax)?;
            each.semantics
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            writeln!(
                out,
                "  saves {} ({:.1}%); about {} in {}; {}",
                counted(each.cycles_saved, "cycle"),
                self.percent(each.cycles_saved),
                counted(each.gates.into(), "gate"),
                counted(each.depth.into(), "level"),
                counted(each.uses, "use"),
            )?;
            for Use {
                file,
                place,
                uses,
                runs,
            } in each.places.iter().take(MOST_SHOWN)
            {
                let (uses, runs) = (counted(*uses, "use"), counted(*runs, "run"));
                writeln!(out, "  {file}: {place}: {uses}, {runs}")?;
            }
            if each.places.len() > MOST_SHOWN {
                writeln!(
                    out,
                    "  and {}",
                    counted((each.places.len() - MOST_SHOWN) as u64, "more place")
                )?;
            }
        }
        Ok(())
    }
}
