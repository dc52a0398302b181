//! The work that a block gives each unit, and the cycles that no order of it can beat.
//!
//! The bound holds for every order of the block's instructions that keeps values flowing, accesses
//! ordered as the assumptions require, and boundaries in place. Registers may be renamed, and an
//! access may pass the sum that makes its address, since the scheduler does both. Each argument below
//! only drops constraints of the pipeline model, so the largest of them is a bound too.

use super::{Link, Pressure, Subject};
use std::cmp::Reverse;
use tdopt_asm::machine::{BARRIER, ResourceUse, Target, WriteTiming};
use tdopt_asm::pipeline::Cycle;
use tdopt_ir::dependence::Dependence;
use tdopt_ir::{BlockId, Inst};

/// Those of its parts, then its own. Text that is not understood has none.
fn timings<'t>(
    target: &'t Target,
    inst: &Inst,
) -> impl DoubleEndedIterator<Item = &'static WriteTiming> + use<'t> {
    let record = target.info(inst.opcode).record;
    let own = (inst.opcode != BARRIER).then_some(record.write);
    let writes = record.parts.iter().copied().chain(own);
    writes.map(|write| target.timing(write))
}

/// Work that any of several units can do is spread evenly over them.
pub(super) fn pressure<'a>(
    target: &Target,
    weighted: impl Iterator<Item = (&'a Inst, f64)>,
) -> Vec<Pressure> {
    let mut busy = vec![0.0; target.core.units.len()];
    for (inst, weight) in weighted {
        for resource in timings(target, inst).flat_map(|timing| timing.resources) {
            for &unit in resource.units {
                busy[usize::from(unit)] +=
                    weight * f64::from(resource.cycles) / resource.units.len() as f64;
            }
        }
    }
    let mut named: Vec<Pressure> = Vec::new();
    for (&unit, cycles) in target.core.units.iter().zip(busy) {
        match named.last_mut().filter(|last| last.unit == unit) {
            Some(last) => (last.count, last.cycles) = (last.count + 1, last.cycles + cycles),
            None => named.push(Pressure {
                unit,
                count: 1,
                cycles,
            }),
        }
    }
    named.retain(|pressure| pressure.cycles > 0.0);
    named
}

/// The bound, and what sets it.
pub(super) fn cycles(subject: &Subject, block: BlockId, links: &[Link]) -> (Cycle, &'static str) {
    let (target, insts) = (subject.target, &subject.function[block].insts);
    let by_width = issue_cycles(target, insts)
        + insts
            .iter()
            .map(|inst| penalty(target, inst))
            .sum::<Cycle>();
    let by_chains = by_dependences(target, insts, &earliest(subject, block, links));
    let others = by_units(target, insts).into_iter();
    let others = others.chain([(by_chains, "dependences")]);
    others.fold((by_width, "issue width"), |best, other| {
        if other.0 > best.0 { other } else { best }
    })
}

fn slots(target: &Target, inst: &Inst) -> Cycle {
    let each = timings(target, inst).map(|timing| Cycle::from(timing.micro_ops));
    each.sum()
}

/// The cycles after its issue in which no slot is used.
fn held(target: &Target, inst: &Inst) -> Cycle {
    let width = target.core.issue_width;
    timings(target, inst).next_back().map_or(0, |timing| {
        let overrun = if timing.micro_ops > width {
            timing.micro_ops.div_ceil(width)
        } else {
            0
        };
        tdopt_ir::cost::stall(target, inst).saturating_sub(overrun.into())
    })
}

fn penalty(target: &Target, inst: &Inst) -> Cycle {
    let timing = timings(target, inst).next_back().filter(|_| inst.is_call());
    timing.map_or(0, |timing| timing.forward.taken.into())
}

fn issue_cycles(target: &Target, insts: &[Inst]) -> Cycle {
    let total = |each: fn(&Target, &Inst) -> Cycle| -> Cycle {
        insts.iter().map(|inst| each(target, inst)).sum()
    };
    total(slots).div_ceil(target.core.issue_width.into()) + total(held)
}

/// The first cycle in which each instruction can start, counted from its region's start.
fn earliest(subject: &Subject, block: BlockId, links: &[Link]) -> Vec<Cycle> {
    let (target, insts) = (subject.target, &subject.function[block].insts);
    let first = subject.firsts[block];
    let mut earliest = vec![0; insts.len()];
    let regions = insts.split_inclusive(Inst::is_boundary).enumerate();
    let regions = Vec::from_iter(regions.flat_map(|(at, region)| region.iter().map(move |_| at)));
    for link in links {
        let (from, to) = ((link.from - first) as usize, (link.to - first) as usize);
        let may_pass = || {
            let sum = insts[from].sum(target).zip(insts[to].address(target));
            sum.is_some_and(|(sum, address)| sum.0 == address.0)
        };
        let holds = match link.kind {
            Dependence::Flow => !may_pass(),
            Dependence::Memory => true,
            Dependence::Anti | Dependence::Output => false,
        };
        if holds && regions[from] == regions[to] {
            earliest[to] = earliest[to].max(earliest[from] + Cycle::from(link.latency));
        }
    }
    earliest
}

/// In each region, whatever cannot start before some cycle must find its slots from that cycle on.
fn by_dependences(target: &Target, insts: &[Inst], earliest: &[Cycle]) -> Cycle {
    let width = Cycle::from(target.core.issue_width);
    let (mut earliest, mut start, mut end) = (earliest.iter().copied(), 0, 0);
    for region in insts.split_inclusive(Inst::is_boundary) {
        let mut starts = Vec::from_iter(region.iter().zip(&mut earliest));
        let last = &region[region.len() - 1];
        if last.is_boundary() || target.info(last.opcode).is_terminator() {
            starts[region.len() - 1].1 = starts.iter().map(|each| each.1).fold(0, Cycle::max);
        }
        starts.sort_by_key(|each| Reverse(each.1));
        let (mut taken, mut idle, mut length) = (0, 0, 0);
        for (inst, cycle) in starts {
            (taken, idle) = (taken + slots(target, inst), idle + held(target, inst));
            length = length.max(cycle + taken.div_ceil(width) + idle);
        }
        let lost = penalty(target, last);
        end = end.max(start + length + lost);
        // The next region may begin in the slots that this one leaves free.
        let may_share = width > 1 && lost == 0;
        start += (length + lost).saturating_sub(may_share.into());
    }
    end
}

/// For each resource: its units share the work, and only the last job of each may outlast the block.
fn by_units(target: &Target, insts: &[Inst]) -> Vec<(Cycle, &'static str)> {
    let mut jobs: Vec<&ResourceUse> = Vec::new();
    let issued = insts.iter().flat_map(|inst| timings(target, inst));
    for timing in issued.filter(|timing| timing.micro_ops > 0) {
        for (index, job) in timing.resources.iter().enumerate() {
            // An instruction does not wait for a unit that it has just taken itself.
            let mut taken = timing.resources[..index].iter().flat_map(|each| each.units);
            if !taken.any(|unit| job.units.contains(unit)) {
                jobs.push(job);
            }
        }
    }
    jobs.sort_by_key(|job| Reverse(job.cycles));
    let mut resources = jobs.clone();
    resources.sort_by_key(|resource| resource.name);
    resources.dedup_by_key(|resource| resource.name);
    let bound = |resource: &ResourceUse| {
        let count = resource.units.len();
        let is_confined =
            |job: &&&ResourceUse| job.units.iter().all(|unit| resource.units.contains(unit));
        let confined = jobs.iter().filter(is_confined);
        let work: Cycle = confined
            .skip(count)
            .map(|job| Cycle::from(job.cycles))
            .sum();
        (work.div_ceil(count as Cycle) + 1, resource.name)
    };
    resources.into_iter().map(bound).collect()
}
