//! The forms of the shipped descriptions, with what those do not say about their operands.

use tdopt_asm::machine::{Features, Target};
use tdopt_probe::forms::instances::{self, Hints, Instance};
pub use tdopt_probe::forms::words;

pub fn all(target: &Target) -> Vec<Instance> {
    let hints = Hints {
        text: |mnemonic| match mnemonic {
            "mrs" | "msr" => Some(&"tpidr_el1"),
            "fmov" => Some(&"#1.0"),
            "vmov.f32" | "vmov.f64" => Some(&"1.0"),
            _ => Some(&"mscratch"),
        },
        has_partner: true,
    };
    let (instances, unwritten) = instances::all(target, Features(u64::MAX), hints);
    let names = unwritten
        .iter()
        .map(|&form| target.isa[target.isa.opcode_of(form)].name);
    assert_eq!(
        Vec::from_iter(names),
        [""; 0],
        "no operands fit these forms"
    );
    instances
}

pub fn one_machine_of_each_isa() -> Vec<&'static tdopt::Machine> {
    let mut machines = tdopt::MACHINES.to_vec();
    machines.sort_by_key(|machine| std::ptr::from_ref(machine.isa));
    machines.dedup_by_key(|machine| std::ptr::from_ref(machine.isa));
    machines
}
