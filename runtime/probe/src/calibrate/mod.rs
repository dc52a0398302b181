//! Measures a core's timing, and writes it as a description.
//!
//! Each [probe](probes) is a short loop, run for two numbers of rounds, so that the start of a program
//! and cold caches cancel out. The [fit] then sets the numbers of the pipeline model until it gives each
//! round the cycles that it took. Random loops, which the fit has not seen, judge the result.

mod body;
mod caches;
mod description;
mod elf;
mod fit;
mod kit;
mod laws;
mod packaging;
mod probes;
mod random;
mod survey;
mod timing;
mod trace;

pub use caches::LEAST_MEMORY;
pub use description::{Like, UNWANTED};
pub use packaging::{Packaging, Program};

use crate::dice::Dice;
use kit::{Code, Kit, Loop};
use tdopt_asm::machine::{Machine, Target};
use timing::{Knob, Model};
use trace::Trace;

/// The difference is a multiple of every short period that a pipeline may fall into.
const ROUNDS: [u32; 2] = [16, 76];
/// A probe is explained if the model is so near, in cycles a round.
const TOLERANCE: f64 = 0.2;

/// Runs programs on the core. An error ends the calibration.
pub trait Meter {
    /// So many runs come next.
    fn begin(&mut self, stage: &str, runs: usize);

    fn cycles(&mut self, name: &str, program: &Program) -> Result<u64, String>;
}

/// The cycles of one round of a loop.
pub struct Comparison {
    pub name: String,
    pub measured: f64,
    pub predicted: f64,
}

pub struct Calibration {
    pub description: String,
    pub probes: usize,
    pub unexplained: Vec<Comparison>,
    pub random: Vec<Comparison>,
    /// The classes of instructions that could not be run, and that keep another core's figures.
    pub unmeasured: Vec<&'static str>,
}

impl Comparison {
    pub fn error(&self) -> f64 {
        self.predicted / self.measured - 1.0
    }
}

/// A loop that has been run.
struct Measurement {
    name: String,
    /// The numbers that it is meant to show.
    knobs: Vec<Knob>,
    trace: Trace,
    cycles: f64,
}

struct Session<'a> {
    kit: &'a Kit<'a>,
    packaging: &'a Packaging<'a>,
    meter: &'a mut dyn Meter,
    /// The first is of the empty loop.
    measurements: Vec<Measurement>,
}

impl Session<'_> {
    /// The cycles of a round.
    fn time(&mut self, name: &str, code: &Code) -> Result<f64, String> {
        let mut totals = [0; 2];
        for (total, rounds) in totals.iter_mut().zip(ROUNDS) {
            *total = self
                .meter
                .cycles(name, &self.packaging.program(self.kit, name, code, rounds)?)?;
        }
        if totals[1] <= totals[0] {
            return Err(format!(
                "\"{name}\" took {} cycles for {} rounds and {} for {}, so the command does not count the program's cycles",
                totals[0], ROUNDS[0], totals[1], ROUNDS[1]
            ));
        }
        Ok((totals[1] - totals[0]) as f64 / f64::from(ROUNDS[1] - ROUNDS[0]))
    }

    /// Runs the loops, and gives the cycles that each takes beyond the empty one.
    fn measure(&mut self, stage: &str, loops: Vec<Loop>) -> Result<Vec<f64>, String> {
        self.meter.begin(stage, ROUNDS.len() * loops.len());
        let mut costs = Vec::new();
        for each in loops {
            let cycles = self.time(&each.name, &each.code)?;
            self.measurements.push(Measurement {
                name: each.name,
                knobs: each.knobs,
                trace: each.trace,
                cycles,
            });
            costs.push(cycles - self.measurements[0].cycles);
        }
        Ok(costs)
    }
}

/// `blank` is the machine of [`Like::blank`].
pub fn calibrate(
    like: &Like,
    blank: &'static Machine,
    packaging: &Packaging,
    random_programs: u32,
    meter: &mut dyn Meter,
) -> Result<Calibration, String> {
    let target = &Target::new(blank);
    let kit = &Kit::new(target, like, packaging)?;
    let mut session = Session {
        kit,
        packaging,
        meter,
        measurements: Vec::new(),
    };
    let survey = survey::survey(&mut session)?;
    let caches = match *packaging {
        Packaging::Bare {
            memory: Some(memory),
            ..
        } => caches::find(&mut session, memory)?,
        _ => caches::Caches::default(),
    };
    let probes = std::mem::take(&mut session.measurements);
    let model = Model {
        blank,
        like,
        classes: kit.classes.iter().map(|class| class.write).collect(),
        samples: kit.classes.iter().map(|class| class.opcodes[0]).collect(),
    };
    let timing = fit::fit(&model, &probes, &survey);

    let drawn = (0..random_programs).filter_map(|number| {
        let dice = &mut Dice::seeded(number.into());
        random::draw(kit, dice, format!("random program {}", number + 1))
    });
    session.measure("random programs", drawn.collect())?;
    let fitted = model.target(&timing);
    let compare = |each: &Measurement, rounds| Comparison {
        name: each.name.clone(),
        measured: each.cycles,
        predicted: each.trace.cycles(&fitted, &timing, rounds),
    };
    let compared = probes.iter().map(|each| compare(each, ROUNDS));
    Ok(Calibration {
        description: like.describe(&model, &timing, &caches),
        probes: probes.len(),
        unexplained: compared
            .filter(|each| (each.measured - each.predicted).abs() > TOLERANCE)
            .collect(),
        random: session
            .measurements
            .iter()
            .map(|each| compare(each, ROUNDS))
            .collect(),
        unmeasured: like.unmeasured(&model),
    })
}
