//! Runs the probes. What the first ones show decides which others are needed.

use super::kit::{Class, Loop};
use super::laws::Law;
use super::probes::{COPIES, RUN, copies};
use super::{Session, TOLERANCE};
use std::collections::BTreeMap;
use tdopt_asm::machine::{Flow, WriteId};

const MOST_FILLERS: usize = 240;
/// If the first three of these and a small first input change nothing, the rest are not tried.
const SECOND_INPUTS: [u64; 14] = [
    0,
    21,
    1 << 30,
    1,
    2,
    4,
    7,
    8,
    14,
    16,
    31,
    0x100,
    0xffff,
    0x12_3456,
];
const FIRST_INPUTS: [u64; 4] = [5, 0x100, 0xffff, 0x12_3456];

/// What follows from the measurements without a fit.
pub(super) struct Survey {
    /// The most instructions that were seen to issue in a cycle, and 2 if any issued beside another.
    pub least_width: u8,
    pub laws: BTreeMap<WriteId, Law>,
}

pub(super) fn survey(session: &mut Session) -> Result<Survey, String> {
    let kit = session.kit;
    let (filler, others) = (&kit.classes[0], &kit.classes[1..]);
    let basics = kit
        .basics()
        .ok_or("the description has no way to write a loop of additions")?;
    let pace = session.measure("the issue width", basics)?[1] / (2 * RUN) as f64;

    let in_line = Vec::from_iter(others.iter().filter(|class| kit.flow(class) == Flow::Next));
    let (waited, loops): (Vec<&Class>, _) = (in_line.iter())
        .filter_map(|&class| {
            Some((
                class,
                kit.latency(class, class.opcodes[0], kit.usual_values(class.opcodes[0]))?,
            ))
        })
        .unzip();
    let waits = session.measure("latencies", loops)?;
    let wait_of = |class: &Class| {
        let place = waited.iter().position(|each| each.write == class.write);
        place.map(|place| waits[place] / COPIES as f64)
    };

    let fillers = |class: &Class| {
        ((wait_of(class).unwrap_or(0.0) / pace.max(0.1)) as usize + 2).min(MOST_FILLERS)
    };
    let (stalled, loops): (Vec<&Class>, _) = (in_line
        .iter()
        .filter_map(|&class| Some((class, kit.stall(class, fillers(class))?))))
    .unzip();
    let stalls = session.measure("stalls", loops)?;
    let own_cost = |(class, cost): (&&Class, &f64)| {
        cost / copies(fillers(class)) as f64 - fillers(class) as f64 * pace
    };
    let is_wide = pace < 0.9
        || stalled
            .iter()
            .zip(&stalls)
            .map(own_cost)
            .any(|cost| cost < 0.6);

    session.measure("branches and jumps", kit.transfers())?;
    let overwrites = waited
        .iter()
        .flat_map(|class| [false, true].map(|reads| kit.overwrite(class, reads)));
    session.measure("overwritten results", overwrites.flatten().collect())?;
    let mut piped = in_line.clone();
    piped.extend(
        others
            .iter()
            .filter(|class| is_wide && kit.flow(class) == Flow::Branch),
    );
    let (piped, loops): (Vec<&Class>, _) = piped
        .iter()
        .filter_map(|&class| Some((class, kit.in_turn(class, class)?)))
        .unzip();
    let paces = session.measure("units", loops)?;

    let mut laws = BTreeMap::new();
    for (class, wait) in waited.iter().zip(&waits) {
        laws.extend(find_law(session, class, *wait)?.map(|law| (class.write, law)));
    }
    let producers = Vec::from_iter([filler].into_iter().chain(waited.iter().copied()));
    session.measure("forwarding", kit.forwarding(&producers))?;
    session.measure(
        "memory and fetching",
        kit.replays().chain(kit.straddle()).collect(),
    )?;

    // Two classes can only be seen to share a unit that is scarce.
    let is_scarce = |(class, cost): &(&&Class, &f64)| {
        let alone = stalled
            .iter()
            .zip(&stalls)
            .find(|each| each.0.write == class.write)
            .map_or(0.0, own_cost);
        **cost / RUN as f64 > alone.max(pace) + TOLERANCE
    };
    let scarce = Vec::from_iter(
        piped
            .iter()
            .zip(&paces)
            .filter(is_scarce)
            .map(|each| *each.0),
    );
    let pairs = (0..scarce.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
    session.measure(
        "shared units",
        pairs
            .filter_map(|(one, other)| kit.in_turn(scarce[one], scarce[other]))
            .collect(),
    )?;
    session.measure("other instructions", kit.rest(&laws))?;
    let least_width = ((1.0 / pace.max(0.1)).round() as u8).max(1 + u8::from(is_wide));
    Ok(Survey { least_width, laws })
}

/// `usual` is the cost of the class's latency probe.
fn find_law(session: &mut Session, class: &Class, usual: f64) -> Result<Option<Law>, String> {
    let (kit, opcode) = (session.kit, class.opcodes[0]);
    let (info, [first, second]) = (kit.target.info(opcode), kit.usual_values(opcode));
    let inputs_of = |each: &Loop| each.trace.inputs_of(opcode);
    let reference = kit
        .latency(class, opcode, [first, second])
        .and_then(|each| inputs_of(&each));
    let Some(reference) =
        reference.filter(|&inputs| inputs == [first, second] && !info.accesses_memory())
    else {
        return Ok(None);
    };
    let seconds = SECOND_INPUTS.map(|second| [first, second]);
    let firsts = FIRST_INPUTS.map(|first| [first, second]);
    let mut samples = Vec::new();
    for (which, batch) in [
        ("a few", [&seconds[..3], &firsts[..1]]),
        ("more", [&seconds[3..], &firsts[1..]]),
    ] {
        let loops = batch.concat().into_iter().filter_map(|values| {
            let mut each = kit
                .latency(class, opcode, values)
                .filter(|each| inputs_of(each) == Some(values))?;
            each.name = format!(
                "{} on {:#x} and {:#x}",
                kit.mnemonic(opcode),
                values[0],
                values[1]
            );
            each.knobs.clear();
            Some((values, each))
        });
        let (values, loops): (Vec<_>, _) = loops.unzip();
        let costs = session.measure(
            &format!("{which} inputs of {}", kit.mnemonic(opcode)),
            loops,
        )?;
        samples.extend(
            values
                .into_iter()
                .zip(costs.iter().map(|cost| (cost - usual) / COPIES as f64)),
        );
        if samples.iter().all(|sample| sample.1.abs() <= TOLERANCE) {
            return Ok(None);
        }
    }
    let varies_by_first = samples
        .iter()
        .any(|sample| sample.0[0] != first && sample.1.abs() > TOLERANCE);
    let reads_register = varies_by_first || info.use_slots.count_ones() > 1;
    Ok(Some(Law::fit(
        kit.target.isa.address_width,
        reference,
        &samples,
        reads_register,
    )))
}
