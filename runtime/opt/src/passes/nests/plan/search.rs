//! Chooses among the transformations of a nest, one kind after another.
//!
//! The order of the loops is settled first, then which loop is jammed, and last the form of each
//! innermost loop. Each choice is priced with the best form that the innermost loops can then take.

use super::{Change, Plan, Planner};
use crate::passes::Pass;
use crate::passes::nests::pack::{self};
use crate::passes::nests::price::Price;
use crate::passes::nests::reuse::{self};
use crate::passes::nests::strip::{self, Stripped};
use crate::passes::nests::{fusion, order, overlap};
use tdopt_asm::machine::Target;
use tdopt_ir::Var;
use tdopt_ir::nest::{Access, Loop, Nest, Scope, Statement, each};

/// How many statements the copies of a body may have together.
const LONGEST_BODY: usize = 96;
const MOST_COPIES: i64 = 8;
/// A loop with a constant count up to this may vanish, so that the loop around it is innermost.
const MOST_FLATTENED: i64 = 9;
/// Only a loop with so few levels inside is jammed.
const HIGHEST_JAM: usize = 2;
/// How many changes of order a nest may get.
const MOST_ROUNDS: usize = 4;

/// The search for one nest's plan.
pub(super) struct Search<'a> {
    pub planner: &'a Planner<'a>,
    pub target: &'a Target,
    pub original: Price,
    pub entries: f32,
}

fn length(list: &[Statement]) -> usize {
    let mut count = 0;
    each(list, &mut |statement| {
        count += usize::from(!matches!(statement, Statement::Linear(..)))
    });
    count
}

fn better(plan: Plan, other: Option<Plan>) -> Plan {
    other
        .filter(|other| other.score < plan.score)
        .unwrap_or(plan)
}

fn find(plan: &Plan, index: Var) -> Option<&Loop> {
    plan.nest.loops().into_iter().find(|own| own.index == index)
}

impl Search<'_> {
    pub fn priced(&self, nest: Nest, changes: Vec<Change>) -> Plan {
        let (planner, old) = (self.planner, &self.original);
        let new = planner.pricer.price(&nest);
        let share =
            |case: usize| new.odds * new.cycles[case] / old.cycles[case].max(1.0) + 1.0 - new.odds;
        // With no test, the original goes.
        let gone = if nest.scope.conditions().next().is_none() {
            old.instructions
        } else {
            0
        };
        let bytes = (new.instructions as f32 - gone as f32) * planner.instruction_bytes;
        let (shares, whole) = (
            [0, 1].map(share),
            (old.cycles[0] * self.entries).max(f32::EPSILON),
        );
        let share = (shares[0] + shares[1]) / 2.0;
        let excess = (bytes - planner.room as f32).max(0.0);
        Plan {
            nest,
            changes,
            shares,
            score: share + bytes * planner.price_of_byte / whole + excess,
            bytes: bytes.max(0.0) as u32,
            credit: (old.misses[0] - new.misses[0]) * self.entries,
            saves: new.saves as usize,
        }
    }

    /// The plan with one more change to a loop. With no pass, the change only prepares for others.
    fn then(
        &self,
        plan: &Plan,
        index: Var,
        kind: Option<(Pass, &'static str)>,
        change: impl FnOnce(&mut Scope, Loop) -> Option<Vec<Statement>>,
    ) -> Option<Plan> {
        kind.is_none_or(|kind| self.planner.may(kind.0))
            .then_some(())?;
        let origin = find(plan, index)?.origin;
        let nest = plan.nest.with_loop(self.target, index, change)?;
        let change = kind
            .map(|(pass, kind)| (pass, kind, origin))
            .filter(|change| !plan.changes.contains(change));
        Some(self.priced(nest, plan.changes.iter().copied().chain(change).collect()))
    }

    pub fn best(&self, mut plan: Plan) -> Plan {
        if plan.nest.loops().is_empty() {
            return better(plan.clone(), self.straight(&plan));
        }
        plan = self.with_accumulators(plan);
        let mut best = self.finished(plan.clone());
        for _ in 0..MOST_ROUNDS {
            let loops = plan.nest.loops().into_iter();
            let others = loops.flat_map(|own| self.reordered(&plan, own));
            let priced = others.map(|other| (self.finished(other.clone()), other));
            match priced.min_by(|a, b| a.0.score.total_cmp(&b.0.score)) {
                Some((finished, other)) if finished.score < best.score => {
                    (best, plan) = (finished, other)
                }
                _ => break,
            }
        }
        let outer = plan
            .nest
            .loops()
            .into_iter()
            .filter(|own| (1..=HIGHEST_JAM).contains(&own.height()));
        for own in outer {
            let jams = [4, 2]
                .into_iter()
                .filter(|&copies| copies as usize * length(&own.body) <= 2 * LONGEST_BODY);
            for copies in jams {
                let jam = |scope: &mut Scope, own| {
                    Some(strip::jam(self.target, scope, &own, copies)?.statements)
                };
                let Some(jammed) = self.then(
                    &plan,
                    own.index,
                    Some((Pass::Jam, "loops unrolled and jammed")),
                    jam,
                ) else {
                    continue;
                };
                let before = best.score;
                best = better(best, Some(self.finished(jammed)));
                if best.score < before {
                    break;
                }
            }
        }
        best
    }

    /// What the passes for single loops would make of the nest, in outline.
    pub fn unrolled(&self, nest: Nest) -> Plan {
        let innermost = nest.loops().into_iter().filter(|own| own.height() == 0);
        let sizes = Vec::from_iter(innermost.map(|own| (own.index, length(&own.body))));
        sizes
            .into_iter()
            .fold(self.priced(nest, Vec::new()), |plan, (index, size)| {
                let copies = [4, 2]
                    .into_iter()
                    .find(|&copies| copies as usize * size <= LONGEST_BODY / 2);
                let unrolled = self.then(&plan, index, None, |scope, own| {
                    let new = strip::unroll(self.target, scope, &own, copies?, false)?;
                    Some(new.statements)
                });
                unrolled
                    .filter(|new| new.shares[0] < 1.1 * plan.shares[0])
                    .unwrap_or(plan)
            })
    }

    fn straight(&self, plan: &Plan) -> Option<Plan> {
        let mut nest = plan.nest.clone();
        let origin = nest
            .body
            .iter()
            .find_map(|each| each.as_access()?.like.origin);
        let numbers = pack::numbers(&nest.body);
        let results = Vec::from_iter(nest.results.iter().map(|each| each.1));
        nest.body =
            self.planner
                .packer
                .pack_straight(&mut nest.scope, &nest.body, &numbers, &results)?;
        Some(self.priced(
            nest.tidied(self.target)?,
            vec![(Pass::Vectorize, "runs of straight code vectorized", origin)],
        ))
    }

    /// Keeps each loop's invariant places in registers, inner loops first.
    fn with_accumulators(&self, mut plan: Plan) -> Plan {
        let (target, maker) = (self.target, self.planner.maker);
        let indices = Vec::from_iter(plan.nest.loops().iter().rev().map(|own| own.index));
        for index in indices {
            let is_steady = |statement: &Statement| {
                statement
                    .as_access()
                    .is_some_and(|each| !each.address.has(index))
            };
            let has_steady =
                |plan: &Plan| find(plan, index).is_some_and(|own| own.body.iter().any(is_steady));
            let kind = Some((Pass::ScalarReplacement, "accumulators kept in registers"));
            // Each round takes a store out of the loop.
            while let Some(next) = has_steady(&plan)
                .then(|| {
                    self.then(&plan, index, kind, |scope, own| {
                        reuse::promote(maker, scope, &own)
                    })
                })
                .flatten()
            {
                plan = next;
            }
            if has_steady(&plan) {
                let kind = Some((
                    Pass::ScalarReplacement,
                    "loops whose invariant loads moved out",
                ));
                let hoisted = self.then(&plan, index, kind, |scope, own| {
                    let new = reuse::hoist(target, scope, own, true);
                    new.iter()
                        .any(|each| each.as_load().is_some())
                        .then_some(new)
                });
                plan = better(plan, hoisted);
            }
        }
        plan
    }

    /// The plans in which a loop has another place among the others.
    fn reordered(&self, plan: &Plan, own: &Loop) -> Vec<Plan> {
        let (target, index, mut all) = (self.target, own.index, Vec::new());
        let has_cache = target.core.data_cache.bytes > 0;
        if matches!(own.body[..], [Statement::Loop(_)]) {
            let kind = Some((Pass::Collapse, "nests collapsed"));
            all.extend(self.then(plan, index, kind, |scope, own| {
                order::collapse(target, scope, &own)
            }));
            let kind = Some((Pass::Interchange, "loops interchanged"));
            all.extend(self.then(plan, index, kind, |scope, own| {
                order::interchange(target, scope, &own)
            }));
            let kind = Some((Pass::Tile, "nests tiled"));
            if has_cache && !plan.has(Pass::Tile) {
                all.extend(self.then(plan, index, kind, |scope, own| {
                    order::tile(target, scope, &own)
                }));
            }
        }
        if self.planner.may(Pass::Fuse) && !plan.has(Pass::Fission) && plan.nest.loops().len() > 1 {
            let fused = plan.nest.edited(target, index, |scope, list, place| {
                fusion::fuse(target, scope, list, place)
            });
            all.extend(fused.map(|nest| {
                self.priced(
                    nest,
                    [
                        &plan.changes[..],
                        &[(Pass::Fuse, "loops fused", own.origin)],
                    ]
                    .concat(),
                )
            }));
        }
        if own.height() > 0 {
            return all;
        }
        let is_nested = !plan
            .nest
            .body
            .iter()
            .any(|each| each.as_loop().is_some_and(|top| top.index == index));
        if let Some(count) = own.count.as_number().filter(|&count| {
            is_nested
                && count <= MOST_FLATTENED
                && count as usize * length(&own.body) <= LONGEST_BODY
        }) {
            all.extend(self.then(plan, index, None, |scope, own| {
                Some(strip::unroll(target, scope, &own, count, true)?.statements)
            }));
        }
        let parts = fusion::components(target, own);
        let firsts = Vec::from_iter((0..parts.len()).filter(|&place| parts[place] == place));
        if firsts.len() > 1 && !plan.has(Pass::Fuse) && self.planner.may(Pass::Fission) {
            // The first part, the first half, or all but the last.
            let mut cuts = vec![
                firsts[1],
                firsts[firsts.len() / 2],
                firsts[firsts.len() - 1],
            ];
            cuts.dedup();
            for cut in cuts {
                let is_early = Vec::from_iter(parts.iter().map(|&part| part < cut));
                all.extend(self.then(
                    plan,
                    index,
                    Some((Pass::Fission, "loops split")),
                    |scope, own| fusion::split(target, scope, &own, &is_early),
                ));
            }
        }
        all
    }

    /// The plan with the best form of each innermost loop.
    fn finished(&self, mut plan: Plan) -> Plan {
        let indices = Vec::from_iter(
            plan.nest
                .loops()
                .iter()
                .rev()
                .map(|own| (own.index, own.height())),
        );
        let maker = self.planner.maker;
        let is_copied = plan.has(Pass::Jam) || plan.has(Pass::Fuse);
        for &(index, _) in indices.iter().filter(|_| is_copied) {
            let shared = self.then(&plan, index, None, |scope, mut own| {
                reuse::share(maker, scope, &mut own, false);
                Some(vec![Statement::Loop(own)])
            });
            plan = better(plan, shared);
        }
        for (index, _) in indices.into_iter().rev().filter(|each| each.1 == 0) {
            plan = self.innermost(plan, index);
        }
        plan
    }

    fn innermost(&self, plan: Plan, index: Var) -> Plan {
        let (target, planner) = (self.target, self.planner);
        let Some(own) = find(&plan, index) else {
            return plan;
        };
        let is_outermost = plan
            .nest
            .body
            .iter()
            .any(|each| each.as_loop().is_some_and(|top| top.index == index));
        let narrow = own
            .body
            .iter()
            .filter_map(Statement::as_access)
            .filter(|access| {
                let step = access.address.step(index).as_number();
                access.bytes() < target.word_bytes().into()
                    && step.is_some_and(|step| {
                        (1..=target.word_bytes().unsigned_abs().into())
                            .contains(&step.unsigned_abs())
                    })
            });
        let anchor = narrow
            .max_by_key(|access| access.is_store)
            .filter(|_| planner.may(Pass::Vectorize));
        let mut packs = anchor.is_some();
        let mut best = self.polished(plan.clone(), index, packs);
        let kind = Some((Pass::PipelineBranches, "loops with branches pipelined"));
        let pipelined = self.stripped((&plan, index), kind, |scope, own| {
            overlap::pipeline(target, scope, own)
        });
        best = better(best, pipelined.as_ref().map(|each| each.0.clone()));
        let factors = (1..=MOST_COPIES.ilog2()).map(|power| 1 << power);
        for copies in
            factors.take_while(|&copies| copies as usize * length(&own.body) <= LONGEST_BODY)
        {
            let unrolled = |from: (&Plan, Var)| {
                self.stripped(from, None, |scope, own| {
                    strip::unroll(target, scope, own, copies, is_outermost)
                })
            };
            let Some(new) =
                unrolled((&plan, index)).map(|(new, main)| self.polished(new, main, packs))
            else {
                break;
            };
            let is_packed = new
                .changes
                .iter()
                .any(|change| (change.0, change.2) == (Pass::Vectorize, own.origin));
            packs &= is_packed || copies < target.word_bytes().into();
            best = better(best, Some(new));
            let overlapped = pipelined
                .as_ref()
                .and_then(|(new, main)| unrolled((new, *main)));
            best = better(best, overlapped.map(|each| each.0));
            let rises = |access: &&Access| access.address.step(index) == access.bytes().into();
            if let Some(access) = anchor
                .filter(rises)
                .filter(|_| is_packed && !planner.packer.may_misalign())
            {
                let kind = Some((Pass::Vectorize, "loops peeled for alignment"));
                let peeled = self.stripped((&plan, index), kind, |scope, own| {
                    strip::peel(
                        target,
                        scope,
                        own,
                        (&access.address, access.bytes()),
                        copies,
                    )
                });
                let aligned = peeled.and_then(|(new, main)| unrolled((&new, main)));
                best = better(
                    best,
                    aligned.map(|(new, main)| self.polished(new, main, true)),
                );
            }
        }
        best
    }

    /// The plan with a change that makes several loops of one, and the index of the chief of them.
    fn stripped(
        &self,
        (plan, index): (&Plan, Var),
        kind: Option<(Pass, &'static str)>,
        change: impl FnOnce(&mut Scope, &Loop) -> Option<Stripped>,
    ) -> Option<(Plan, Var)> {
        let mut main = index;
        let new = self.then(plan, index, kind, |scope, own| {
            let stripped = change(scope, &own)?;
            main = stripped.main;
            Some(stripped.statements)
        });
        Some((new?, main))
    }

    /// Tries what can be done within a loop's body as it stands.
    fn polished(&self, mut plan: Plan, index: Var, packs: bool) -> Plan {
        let (target, maker, packer) = (self.target, self.planner.maker, self.planner.packer);
        let unshared = plan.clone();
        let kept = Some((
            Pass::ScalarReplacement,
            "loops with loaded values kept in registers",
        ));
        let shared = self.then(&plan, index, kept, |scope, mut own| {
            (reuse::share(maker, scope, &mut own, false) > 0).then(|| vec![Statement::Loop(own)])
        });
        plan = better(plan, shared);
        let carried = self.then(&plan, index, kept, |scope, own| {
            reuse::carry(maker, scope, &own)
        });
        plan = better(plan, carried);
        if packs {
            let numbers = pack::numbers(&unshared.nest.body);
            let packed = self.then(
                &unshared,
                index,
                Some((Pass::Vectorize, "loops vectorized")),
                |scope, mut own| {
                    reuse::share(maker, scope, &mut own, true);
                    packer.pack_loop(scope, own, &numbers)
                },
            );
            let hoisted = packed.and_then(|packed| {
                self.then(&packed, index, None, |scope, mut own| {
                    reuse::share(maker, scope, &mut own, false);
                    Some(reuse::hoist(target, scope, own, false))
                })
            });
            plan = better(plan, hoisted);
        }
        let grouped = self.then(
            &plan,
            index,
            Some((Pass::GroupLoads, "loops whose loads were grouped")),
            |scope, mut own| {
                overlap::group_loads(target, scope, &mut own.body)?;
                Some(vec![Statement::Loop(own)])
            },
        );
        better(plan, grouped)
    }
}
