//! The random programs must be valid themselves, or a difference after a pass would mean nothing.

use tdopt_runtime::check::simulate::run;
use tdopt_runtime::machine::Target;
use tdopt_tests::programs::{MAX_STEPS, case_count, generate};

#[test]
fn random_programs_exit_with_a_checksum_that_no_address_affects() {
    for machine in tdopt::MACHINES {
        let (target, mut checksums) = (Target::new(machine), Vec::new());
        for seed in 0..case_count() {
            let program = generate(&target, seed);
            let subject = program.subject.text();
            let moved = format!(".data\n.zero 2064\n.text\n.zero 6000\n{subject}");
            let [here, there] = [&subject, &moved].map(|text| {
                let files = [
                    ("subject.s", text.as_bytes()),
                    ("support.s", program.support.as_bytes()),
                ];
                let (exit, output) = run(&target, &files, MAX_STEPS).unwrap_or_else(|error| {
                    panic!("{} seed {seed}: {error}\n{text}", machine.name())
                });
                (exit.status, output)
            });
            assert_eq!(here, there, "{} seed {seed}:\n{subject}", machine.name());
            assert!(!checksums.contains(&here));
            checksums.push(here);
        }
    }
}
