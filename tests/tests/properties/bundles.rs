//! The slot and latency rules of `targets/vliw4.td`, checked from the text that tdopt writes.

use super::textbook::{Instruction, Unit, block, parse};
use super::{options, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use tdopt_tests::{LEVELS, machine};

const END: &str = "# end of bundle";

fn latency(unit: Unit) -> usize {
    match unit {
        Unit::Load => 3,
        Unit::Multiply => 2,
        Unit::Divide => 8,
        _ => 1,
    }
}

fn check_slots(bundle: &[Instruction]) -> Result<(), &'static str> {
    let count = |units: &[Unit]| {
        bundle
            .iter()
            .filter(|each| units.contains(&each.unit))
            .count()
    };
    let control = bundle.iter().position(|each| each.unit == Unit::Control);
    let meets_store = |(at, store): (usize, &Instruction)| {
        let mut later = bundle[at + 1..].iter();
        store.unit == Unit::Store && later.any(|access| may_overlap(store, access))
    };
    match bundle.len() {
        0 | 5.. => Err("a bundle has one to four instructions"),
        _ if count(&[Unit::Load, Unit::Store]) > 2 => Err("two slots access memory"),
        _ if count(&[Unit::Multiply, Unit::Divide]) > 1 => Err("one slot multiplies or divides"),
        length if control.is_some_and(|at| at + 1 < length) => Err("a branch ends its bundle"),
        _ if bundle.iter().any(Instruction::is_pair) => Err("a slot holds one instruction"),
        _ if bundle.iter().enumerate().any(meets_store) => {
            Err("an access follows a store that it may meet")
        }
        _ => Ok(()),
    }
}

fn may_overlap(store: &Instruction, other: &Instruction) -> bool {
    let bytes = |access: &Instruction| {
        let start = access.number.unwrap_or(0) as i32;
        (
            start,
            start + if access.mnemonic.ends_with('w') { 4 } else { 1 },
        )
    };
    let (a, b) = (bytes(store), bytes(other));
    matches!(other.unit, Unit::Load | Unit::Store)
        && (store.inputs.last() != other.inputs.last() || (a.0 < b.1 && b.0 < a.1))
}

/// The first rule that the text breaks.
pub fn check(text: &str) -> Result<(), &'static str> {
    let (bundles, rest) = text.rsplit_once(END).ok_or("there are no bundles")?;
    if rest.lines().any(|line| parse(line).is_some()) {
        return Err("the last bundle has no end");
    }
    // For each register, and for the divider, the first cycle in which it can be used.
    let (mut ready, mut divider) = ([0; 32], 0);
    let count = bundles.split(END).count();
    for (cycle, lines) in bundles.split(END).enumerate() {
        let bundle: Vec<Instruction> = lines.lines().filter_map(parse).collect();
        check_slots(&bundle)?;
        let mut inside = lines
            .lines()
            .skip_while(|line| parse(line).is_none())
            .skip(1);
        if inside.any(|line| line.contains(':')) {
            return Err("a label starts a bundle");
        }
        for each in &bundle {
            if each
                .inputs
                .iter()
                .chain(&each.result)
                .any(|&register| ready[register] > cycle)
            {
                return Err("a register is used before its result arrives");
            }
            if matches!(each.unit, Unit::Multiply | Unit::Divide) && divider > cycle {
                return Err("the divider is busy");
            }
            if each.unit == Unit::Divide {
                divider = cycle + latency(Unit::Divide);
            }
            if let Some(result) = each.result.filter(|&result| result != 0) {
                ready[result] = cycle + latency(each.unit);
            }
        }
        let leaves = cycle + 1 == count || bundle.iter().any(|each| each.unit == Unit::Control);
        if leaves && ready.iter().any(|&arrival| arrival > cycle + 1) {
            return Err("control leaves before a result arrives");
        }
    }
    Ok(())
}

#[test]
fn each_rule_can_be_broken() {
    for (bundles, rule) in [
        (
            "nop; nop; nop; nop; nop|",
            "a bundle has one to four instructions",
        ),
        (
            "sw a0, 0(a1); sw a0, 4(a1); sw a0, 8(a1)|",
            "two slots access memory",
        ),
        (
            "mul a0, a1, a1; mul a2, a1, a1|nop|",
            "one slot multiplies or divides",
        ),
        (
            "sw a0, 0(a1); lbu a2, 3(a1)|",
            "an access follows a store that it may meet",
        ),
        ("j f; nop|", "a branch ends its bundle"),
        ("li a0, 0x12345|", "a slot holds one instruction"),
        ("nop; f: nop|", "a label starts a bundle"),
        ("nop|nop", "the last bundle has no end"),
        (
            "li a0, 1; mv a1, a0|",
            "a register is used before its result arrives",
        ),
        (
            "lw a0, 0(a1)|nop|li a0, 1|",
            "a register is used before its result arrives",
        ),
        ("divu a0, a1, a2|mul a3, a1, a2|", "the divider is busy"),
        (
            "lw a0, 0(a1)|j f|nop|",
            "control leaves before a result arrives",
        ),
    ] {
        let text = bundles
            .replace(';', "\n")
            .replace('|', &format!("\n{END}\n"));
        assert_eq!(check(&text), Err(rule), "{bundles}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn bundles_keep_the_rules(
        [first, body, last] in [block(), block(), block()],
        level in select(&LEVELS[..]),
        no_volatile: bool,
    ) {
        let text = format!("{first}beqz t0, .Lout\n.Lloop:\n{body}bne a2, a3, .Lloop\n.Lout:\n{last}");
        let done = tdopt::optimize(machine("vliw4"), text.as_bytes(), &options(level, no_volatile));
        let after = String::from_utf8(done.unwrap().text).unwrap();
        prop_assert_eq!(check(&after), Ok(()), "{}", after);
    }
}
