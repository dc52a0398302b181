//! What `tdopt analyze` says of a function's nests.

use super::pack::{self, Packer};
use super::plan::{Plan, Planner};
use super::reuse::{self, Maker};
use super::{fusion, order, strip};
use crate::passes::loops::Budget;
use crate::passes::{Context, Pass};
use crate::report::nests::{DependenceReport, LoopReport, NestReport, Obstacle, Parallelism};
use rustc_hash::FxHashSet;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::nest::dependence::Distance;
use tdopt_ir::nest::vectors::{Certainty, Dependence, Kind, dependences};
use tdopt_ir::nest::{Loop, Nest, Region, Scope, Source, Statement};
use tdopt_ir::ssa::{SsaFunction, VarLiveness};

/// A transformation of the loop at some place in a list.
type Edit<'e> = &'e dyn Fn(&mut Scope, &mut Vec<Statement>, usize) -> Option<()>;

/// A report for each nest, and for each loop that is in none.
pub(crate) fn describe(cx: &Context, function: &mut SsaFunction) -> Vec<NestReport> {
    let Some(survey) = Survey::new(cx.target, function) else {
        return Vec::new();
    };
    let (function, live) = (&*function, VarLiveness::new(cx.target, function));
    let (mut taken, mut reports) = (FxHashSet::default(), Vec::new());
    for &header in &survey.cfg.order {
        let Some(own) = survey
            .loops()
            .headed_by(header)
            .filter(|_| !taken.contains(&header))
        else {
            continue;
        };
        let source = Source {
            survey: &survey,
            function,
            live: &live,
            taken: &taken,
        };
        let planner = Planner::new(
            cx,
            function,
            Budget::new(cx, function).room(&survey, function, header),
        );
        let (raised, plan) = match super::plan_loops(&planner, source, own) {
            Some((raised, plan)) => (Ok(raised), Some(plan)),
            None => (source.raise(Region::Loops(own, 1)), None),
        };
        let surveyor = Surveyor {
            cx,
            maker: Maker {
                target: cx.target,
                function,
            },
            plan,
        };
        let line = surveyor.line(function[survey.loops()[own].latches[0]].last_origin());
        reports.push(match raised {
            Ok(raised) => {
                let row = source.raise(Region::Loops(own, 2)).ok();
                taken.extend(raised.blocks);
                surveyor.report(line, &raised.nest, row.as_ref().map(|row| &row.nest))
            }
            Err(refusal) => NestReport {
                line,
                refusal: Some(refusal),
                ..NestReport::default()
            },
        });
    }
    reports
}

struct Surveyor<'a> {
    cx: &'a Context<'a>,
    maker: Maker<'a>,
    plan: Option<Plan>,
}

impl Surveyor<'_> {
    fn line(&self, origin: Option<u32>) -> u32 {
        origin.map_or(0, |origin| self.cx.source.statements[origin as usize].line)
    }

    /// `row` is the nest with the loop that follows it.
    fn report(&self, line: u32, nest: &Nest, row: Option<&Nest>) -> NestReport {
        let (all, loops) = (dependences(self.cx.target, nest), nest.loops());
        let describe = |own: &&Loop| {
            let is_inside = |outer: &&Loop| {
                let mut holds = false;
                tdopt_ir::nest::each(&outer.body, &mut |each| {
                    holds |= each.as_loop().is_some_and(|inner| inner.index == own.index)
                });
                holds
            };
            let changes = self
                .plan
                .iter()
                .flat_map(|plan| &plan.changes)
                .filter(|change| change.2 == own.origin);
            let mut applied = Vec::from_iter(changes.map(|change| change.0));
            applied.dedup();
            let obstacles = self
                .obstacles(nest, row.filter(|_| own.index == loops[0].index), own)
                .into_iter();
            LoopReport {
                line: self.line(own.origin),
                depth: loops.iter().copied().filter(is_inside).count() as u32,
                count: own.count.as_number(),
                parallel: self.parallelism(own, &all),
                obstacles: obstacles
                    .filter(|each| !applied.contains(&each.0))
                    .map(|(pass, reason)| Obstacle {
                        pass: pass.name(),
                        reason,
                    })
                    .collect(),
                applied: applied.into_iter().map(Pass::name).collect(),
            }
        };
        let loops = loops.iter().map(describe).collect();
        NestReport {
            line,
            refusal: None,
            loops,
            dependences: all.iter().map(|each| self.dependence(each)).collect(),
        }
    }

    fn dependence(&self, dependence: &Dependence) -> DependenceReport {
        let direction = |distance: Distance| match distance {
            Distance::SAME => '=',
            Distance::Forward | Distance::Within(1.., _) => '<',
            Distance::Backward | Distance::Within(..0, _) => '>',
            _ => '*',
        };
        let number = |distance: Distance| match distance {
            Distance::Within(number, _) => Some(number),
            _ => None,
        };
        let vector = dependence.vector.iter().map(|each| each.1);
        DependenceReport {
            kind: match dependence.kind {
                Kind::True => "true",
                Kind::Anti => "anti",
                Kind::Output => "output",
            },
            from: self.line(dependence.origins[0]),
            to: self.line(dependence.origins[1]),
            directions: vector.clone().map(direction).collect(),
            distances: vector.map(number).collect(),
            certainty: match dependence.certainty {
                Certainty::Known => "known",
                Certainty::Testable => "if-overlapping",
                Certainty::Unknown => "unknown",
            },
        }
    }

    fn parallelism(&self, own: &Loop, all: &[Dependence]) -> Parallelism {
        let carried = || all.iter().filter(|each| each.is_carried_by(own.index));
        let reads = Vec::from_iter(own.body.iter().flat_map(|each| each.reads(self.cx.target)));
        let mut registers = own
            .carried
            .iter()
            .filter(|each| reads.contains(&each.current))
            .peekable();
        let has_registers = registers.peek().is_some();
        match () {
            () if carried().any(|each| each.certainty != Certainty::Testable) => Parallelism::No,
            () if !registers.all(|each| order::is_reduction(self.cx.target, own, each)) => {
                Parallelism::No
            }
            () if carried().next().is_some() => Parallelism::IfApart,
            () if has_registers => Parallelism::Reduction,
            () => Parallelism::Yes,
        }
    }

    /// Why each transformation that suits the loop's place is not made.
    fn obstacles(&self, nest: &Nest, row: Option<&Nest>, own: &Loop) -> Vec<(Pass, String)> {
        let (target, mut all) = (self.cx.target, Vec::new());
        let mut explain = |pass: Pass, nest: &Nest, otherwise: &str, change: Edit| {
            let mut obstacle = None;
            let index = nest
                .loops()
                .into_iter()
                .find(|each| each.origin == own.origin)
                .map_or(own.index, |each| each.index);
            let new = nest.edited(target, index, |scope, list, place| {
                let outcome = change(scope, list, place);
                obstacle = scope.obstacle;
                outcome
            });
            all.push((
                pass,
                match (new, obstacle) {
                    (Some(_), _) => "it would not pay".to_owned(),
                    (_, Some([from, to])) => format!(
                        "line {} may depend on line {}",
                        self.line(to),
                        self.line(from)
                    ),
                    _ => otherwise.to_owned(),
                },
            ));
        };
        let replace = |list: &mut Vec<Statement>, place: usize, new: Option<Vec<Statement>>| {
            new.map(|new| drop(list.splice(place..=place, new)))
        };
        if let Some(row) = row {
            let reason = "the next loop has another count, or needs this one's result";
            explain(Pass::Fuse, row, reason, &|scope, list, place| {
                fusion::fuse(target, scope, list, place)
            });
        }
        if own.height() > 0 {
            let reason =
                "the nest is not perfect, or a register carries a value that is no reduction";
            explain(Pass::Interchange, nest, reason, &|scope, list, place| {
                replace(list, place, order::interchange(target, scope, own))
            });
            if target.core.data_cache.bytes > 0 {
                explain(Pass::Tile, nest, reason, &|scope, list, place| {
                    replace(list, place, order::tile(target, scope, own))
                });
            }
            let reason = "the nest is not perfect, or its rows do not follow each other";
            explain(Pass::Collapse, nest, reason, &|scope, list, place| {
                replace(list, place, order::collapse(target, scope, own))
            });
            let reason = "a register carries a value from one run of an inner loop to the next";
            explain(Pass::Jam, nest, reason, &|scope, list, place| {
                replace(
                    list,
                    place,
                    strip::jam(target, scope, own, 2).map(|new| new.statements),
                )
            });
            return all;
        }
        let parts = fusion::components(target, own);
        if parts.iter().any(|&part| part != 0) {
            let is_early = Vec::from_iter(parts.iter().map(|&part| part == 0));
            explain(
                Pass::Fission,
                nest,
                "its parts share a value",
                &|scope, list, place| {
                    replace(list, place, fusion::split(target, scope, own, &is_early))
                },
            );
        }
        let reason = "no instructions do its work on the lanes of an aligned word";
        explain(Pass::Vectorize, nest, reason, &|scope, list, place| {
            replace(list, place, self.vectorized(scope, own))
        });
        all
    }

    fn vectorized(&self, scope: &mut Scope, own: &Loop) -> Option<Vec<Statement>> {
        let (target, packer) = (
            self.cx.target,
            Packer {
                maker: self.maker,
                lanes: &self.cx.catalogs.lanes,
            },
        );
        let mut new = strip::unroll(target, scope, own, target.word_bytes().into(), true)?;
        let place = new
            .statements
            .iter()
            .position(|each| each.as_loop().is_some_and(|each| each.index == new.main))?;
        let (invariants, mut main) = (
            pack::numbers(&new.statements),
            new.statements.remove(place).into_loop()?,
        );
        reuse::share(self.maker, scope, &mut main, true);
        new.statements
            .splice(place..place, packer.pack_loop(scope, main, &invariants)?);
        Some(new.statements)
    }
}
