//! Proves the rules of every shipped instruction set.

use tdopt_machine_desc::prove::{Verdict, prove};

#[test]
fn every_shipped_rule_is_proved() {
    let mut isas = Vec::from_iter(tdopt::MACHINES.iter().map(|machine| machine.isa));
    isas.sort_by_key(|&isa| std::ptr::from_ref(isa));
    isas.dedup_by_key(|&mut isa| std::ptr::from_ref(isa));
    let mut unproved = Vec::new();
    for isa in isas {
        assert!(!isa.rules.is_empty(), "{} has no rules", isa.name);
        for rule in isa.rules {
            match prove(isa, rule) {
                Ok(Verdict::Proved) => {}
                other => unproved.push(format!(
                    "{} of {}, {}: {other:?}",
                    rule.name, isa.name, rule.source
                )),
            }
        }
    }
    assert!(unproved.is_empty(), "{unproved:#?}");
}
