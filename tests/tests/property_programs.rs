//! The random programs must be valid themselves, or a difference after a pass would mean nothing.

use tdopt_asm::machine::Target;
use tdopt_opt::optimize;
use tdopt_sim::run;
use tdopt_tests::programs::{MAX_STEPS, Program, case_count, generate};

#[test]
fn random_programs_exit_with_a_checksum_that_no_address_affects() {
    for machine in tdopt_tests::simulated_machines() {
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

/// Whether the checksum changes when `fault` spoils each line that it applies to.
fn is_noticed(target: &Target, text: &str, support: &str, fault: fn(&str) -> String) -> bool {
    let spoilt: String = text.lines().map(|line| fault(line) + "\n").collect();
    let [before, after] = [text, &spoilt].map(|text| {
        let files = [
            ("subject.s", text.as_bytes()),
            ("support.s", support.as_bytes()),
        ];
        run(target, &files, MAX_STEPS).map(|(_, output)| output)
    });
    before.is_ok() && before != after
}

#[test]
fn small_faults_are_noticed_and_reduced() {
    let faults: [fn(&str) -> String; 4] = [
        |line| line.replace("\tlb ", "\tlbu "),
        |line| line.replace("\tsh ", "\tsb "),
        |line| line.replace("\tbltu ", "\tblt "),
        |line| {
            if line.ends_with("Reload") {
                String::new()
            } else {
                line.to_owned()
            }
        },
    ];
    let target = tdopt_tests::target("rv32im");
    for fault in faults {
        let mut programs = (0..40).map(|seed| generate(&target, seed));
        let shows = |program: &Program| {
            is_noticed(&target, &program.subject.text(), &program.support, fault)
        };
        let Program {
            mut subject,
            support,
        } = programs.find(shows).unwrap();
        let size = subject.text().len();
        subject.reduce(|text| is_noticed(&target, text, &support, fault));
        assert!(subject.text().len() < size);
        assert!(is_noticed(&target, &subject.text(), &support, fault));
    }
}

#[test]
fn most_functions_are_understood_whole() {
    for machine in tdopt_tests::simulated_machines() {
        let (target, mut reasons) = (Target::new(machine), Vec::new());
        for seed in 0..case_count() {
            let text = generate(&target, seed).subject.text();
            let mut options = tdopt_tests::conventional();
            (options.assume_no_volatile, options.verify) = (true, false);
            let report = optimize(machine, text.as_bytes(), &options).unwrap().report;
            reasons.extend(report.functions.iter().map(|function| function.reason));
        }
        let others: Vec<_> = reasons.iter().flatten().collect();
        assert!(
            2 * others.len() < reasons.len(),
            "{}: {others:?}",
            machine.name()
        );
    }
}
