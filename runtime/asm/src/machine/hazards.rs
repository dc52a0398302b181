//! The parts of a core's timing that can delay an instruction. The pipeline model skips the rest.

use super::{Core, ResourceUse, WriteTiming};

pub struct Hazards {
    pub timing: &'static WriteTiming,
    /// Its resources, or none if they are always free by the next issue slot.
    pub resources: &'static [ResourceUse],
    /// No reader, early or late, waits for the result longer than this.
    pub longest_wait: u32,
}

impl Hazards {
    pub fn of_each_write(core: &'static Core) -> Vec<Hazards> {
        let mut can_be_busy = vec![core.issue_width > 1; core.units.len()];
        for timing in core.writes {
            for resource in timing.resources {
                // Which member of a group works decides what the others are free for.
                let lingers = resource.cycles > timing.micro_ops.into() || resource.units.len() > 1;
                for &unit in resource.units {
                    can_be_busy[usize::from(unit)] |= lingers;
                }
            }
        }
        let earliest_read = core.advances.iter().map(|each| each.cycles).min();
        let hazards = |timing: &'static WriteTiming| {
            let mut units = timing.resources.iter().flat_map(|each| each.units);
            let matters = units.any(|&unit| can_be_busy[usize::from(unit)]);
            Hazards {
                timing,
                resources: if matters { timing.resources } else { &[] },
                longest_wait: u32::from(timing.latency)
                    + u32::from(earliest_read.unwrap_or(0).min(0).unsigned_abs()),
            }
        };
        core.writes.iter().map(hazards).collect()
    }
}
