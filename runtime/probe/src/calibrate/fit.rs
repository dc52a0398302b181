//! Sets the knobs so that the pipeline model gives the measured cycles.
//!
//! For each issue width, each knob is first set by the probes that are meant for it, in an order in which
//! those need only the earlier ones. Then any change is taken that brings all the probes nearer, and last
//! whatever makes no difference is undone.

use super::survey::Survey;
use super::timing::{Knob, Model, Timing};
use super::{Measurement, TOLERANCE};
use std::collections::BTreeSet;

const WIDEST: u8 = 4;
/// Enough for a pipeline to settle, and a multiple of the short periods.
const ROUNDS: [u32; 2] = [2, 8];
const MOST_SWEEPS: usize = 4;
const POLISHES: usize = 3;
/// A knob may be in a round of a probe so many times.
const USES: [f64; 5] = [1.0, 2.0, 4.0, 6.0, 12.0];

struct Fit<'a> {
    model: &'a Model<'a>,
    empty: &'a Measurement,
    timing: Timing,
}

pub(super) fn fit(model: &Model, probes: &[Measurement], survey: &Survey) -> Timing {
    let all = Vec::from_iter(probes);
    let least = survey.least_width.min(WIDEST);
    let mut best = (
        f64::INFINITY,
        Timing::new(least, false, survey.laws.clone()),
    );
    // A core whose fillers all need one unit may be wider than they show.
    let widths = least..=if least == 1 { 1 } else { WIDEST.min(least + 1) };
    // With one slot, to wait for an older result is much the same as its stall.
    let orders = widths
        .flat_map(|width| [(width, false), (width, true)])
        .filter(|each| each.0 > 1 || !each.1);
    for (width, completes_in_order) in orders {
        let mut fit = Fit {
            model,
            empty: all[0],
            timing: Timing::new(width, completes_in_order, survey.laws.clone()),
        };
        // With several slots, a knob that is not yet set can shift which instructions issue together.
        for _ in 0..width.min(2) {
            fit.in_sequence(&all);
        }
        // A change that helps most probes can spoil another, whose own knobs then mend it.
        for _ in 0..POLISHES {
            fit.polish(&all);
            fit.simplify(&all);
        }
        let error = fit.error(&fit.timing, &all, f64::INFINITY);
        if error < best.0 {
            best = (error, fit.timing);
        }
        if error == 0.0 {
            break;
        }
    }
    best.1
}

/// The order in which knobs are set.
fn stage(knob: Knob, completes_in_order: bool) -> u8 {
    match knob {
        Knob::Stall(_) => 0,
        // Where results come in order, a latency looks like a stall.
        Knob::Lead(_) => 2 * u8::from(completes_in_order),
        Knob::Wait(_) => 1,
        Knob::Penalty { .. } => 3,
        _ => 4,
    }
}

impl Fit<'_> {
    /// How far each probe's cycles are above the model's. All but the empty loop's are counted from that one's.
    fn residuals(&self, timing: &Timing, probes: &[&Measurement]) -> impl Iterator<Item = f64> {
        let target = self.model.target(timing);
        let residual =
            move |probe: &Measurement| probe.cycles - probe.trace.cycles(&target, timing, ROUNDS);
        let common = residual(self.empty);
        probes
            .iter()
            .map(move |&probe| match std::ptr::eq(probe, self.empty) {
                true => common,
                false => residual(probe) - common,
            })
    }

    /// It stops counting at `limit`.
    fn error(&self, timing: &Timing, probes: &[&Measurement], limit: f64) -> f64 {
        let mut sum = 0.0;
        for residual in self.residuals(timing, probes) {
            sum += (residual.abs() - TOLERANCE).max(0.0);
            if sum >= limit {
                break;
            }
        }
        sum
    }

    fn in_sequence(&mut self, all: &[&Measurement]) {
        let mut leading =
            Vec::from_iter(all.iter().filter_map(|probe| probe.knobs.first().copied()));
        let mut seen = BTreeSet::new();
        leading.retain(|&knob| seen.insert(knob));
        leading.sort_by_key(|&knob| stage(knob, self.timing.completes_in_order));
        // Going round the loop is part of every probe, and only the fillers are needed for it.
        leading.splice(1..1, self.empty.knobs.iter().copied());
        for first in leading {
            let own = Vec::from_iter(
                all.iter()
                    .copied()
                    .filter(|probe| probe.knobs.first() == Some(&first)),
            );
            let knobs = own.iter().flat_map(|probe| &probe.knobs);
            self.timing = knobs.fold(self.timing.clone(), |timing, &knob| timing.with(knob, 0));
            self.descend(&own, &own);
        }
    }

    fn polish(&mut self, all: &[&Measurement]) {
        let residuals = all.iter().zip(self.residuals(&self.timing, all));
        let (mut wrong, mut right) = (Vec::new(), Vec::new());
        for (&probe, residual) in residuals {
            if residual.abs() > TOLERANCE {
                &mut wrong
            } else {
                &mut right
            }
            .push(probe);
        }
        // With the wrong ones first, a change that is no better is soon known for that.
        self.descend(&wrong, &[&wrong[..], &right].concat());
    }

    /// Turns the knobs of `guides` for the least error of `judges`.
    fn descend(&mut self, guides: &[&Measurement], judges: &[&Measurement]) {
        let mut knobs = Vec::from_iter(guides.iter().flat_map(|probe| &probe.knobs).copied());
        let mut seen = BTreeSet::new();
        knobs.retain(|&knob| seen.insert(knob));
        let mut least = self.error(&self.timing, judges, f64::INFINITY);
        for _ in 0..MOST_SWEEPS {
            let before = least;
            for &knob in &knobs {
                let own = Vec::from_iter(
                    guides
                        .iter()
                        .copied()
                        .filter(|probe| probe.knobs.contains(&knob)),
                );
                for timing in self.neighbours(knob, &own) {
                    let error = self.error(&timing, judges, least);
                    if error < least - 1e-6 {
                        (least, self.timing) = (error, timing);
                    }
                }
            }
            if least == before {
                break;
            }
        }
    }

    /// The timings with the knob at each value that its probes suggest, the nearest first.
    fn neighbours(&self, knob: Knob, own: &[&Measurement]) -> Vec<Timing> {
        let residuals = self
            .residuals(&self.timing, own)
            .filter(|residual| residual.abs() > TOLERANCE);
        let mut steps = BTreeSet::from_iter(
            residuals.flat_map(|residual| USES.map(|uses| (residual / uses).round().abs() as i32)),
        );
        if steps.is_empty() {
            return Vec::new();
        }
        let (now, range) = (self.timing.get(knob), knob.range(&self.timing));
        let is_choice = matches!(knob, Knob::HeldWith(_) | Knob::PipedWith(_));
        steps.extend(if is_choice { 1..=*range.end() } else { 1..=4 });
        let values = steps.iter().flat_map(|step| [now + step, now - step]);
        let is_class = |value: i32| {
            value == 0
                || self
                    .model
                    .classes
                    .iter()
                    .any(|class| i32::from(class.0) + 1 == value)
        };
        let values = values.filter(|&value| {
            value != now && range.contains(&value) && (!is_choice || is_class(value))
        });
        let changed = values.flat_map(|value| {
            let timing = self.timing.with(knob, value);
            // The same latency, with more or less of it as a stall.
            let Knob::Stall(write) = knob else {
                return vec![timing];
            };
            let wait = self.timing.get(Knob::Wait(write)) + now - value;
            let traded = (wait >= 0).then(|| timing.with(Knob::Wait(write), wait));
            [timing].into_iter().chain(traded).collect()
        });
        changed.collect()
    }

    fn simplify(&mut self, all: &[&Measurement]) {
        let least = self.error(&self.timing, all, f64::INFINITY) + 1e-6;
        for knob in self.timing.turned().into_iter().rev() {
            let simpler = self.timing.with(knob, 0);
            if self.error(&simpler, all, least) < least {
                self.timing = simpler;
            }
        }
    }
}
