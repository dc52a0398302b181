//! The reports, as a browser, Graphviz and llvm-mca see them.

use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use tdopt_asm::machine::{Machine, Target};
use tdopt_cli::report::dot::{Dot, GraphKind};
use tdopt_cli::report::page::{After, page};
use tdopt_cli::report::timing::{Analysis, analyze};
use tdopt_ir::profile::{Profile, shape};
use tdopt_opt::{Level, Options, Program, optimize};
use tdopt_tests::{folder, output_of};

const TEXTBOOK: &Machine = &tdopt::rv32im::MACHINE;
const HOSTILE: &str = include_str!("../report/hostile.s");
const SCRIPT_NAME: &str = "</script><script>window.attacked=1</script>";

fn analysis(machine: &'static Machine, text: &[u8]) -> Analysis {
    analyze(machine, text, &Options::default()).unwrap()
}

/// What `report/probe.js` sees in the page.
fn browse(page: &str) -> Value {
    let scratch = tempfile::tempdir().unwrap();
    let probe = std::fs::read_to_string(folder("report/probe.js")).unwrap();
    let path = scratch.path().join("page.html");
    std::fs::write(&path, format!("{page}<script>{probe}</script>")).unwrap();
    let is_root = path.metadata().unwrap().uid() == 0;
    let document = output_of(
        Command::new("chromium")
            .args(["--headless", "--disable-gpu", "--no-first-run"])
            .args(["--disable-background-networking", "--disable-sync"])
            .args(["--disable-component-update", "--disable-quic"])
            .args(["--virtual-time-budget=10000", "--dump-dom"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", scratch.path().display()))
            .arg(format!("file://{}", path.display())),
    );
    let mut pieces = document.split("@@").nth(1).unwrap().split('%');
    let mut bytes = Vec::from(pieces.next().unwrap());
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).expect("the probe ran to its end"));
        bytes.extend(piece[2..].bytes());
    }
    let seen: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(seen["errors"], json!([]));
    seen
}

#[test]
#[ignore = "needs chromium"]
fn a_comparison_shows_both_sides_and_keeps_the_input_as_text() {
    let mut options = Options::default();
    options.level = Level::O1;
    let done = optimize(TEXTBOOK, HOSTILE.as_bytes(), &options).unwrap();
    let after = After {
        report: &done.report,
        analysis: &analysis(TEXTBOOK, &done.text),
    };
    let warnings = Vec::from_iter(done.warnings.iter().map(ToString::to_string));
    let before = analysis(TEXTBOOK, HOSTILE.as_bytes());
    let seen = browse(&page("<b id='injected'>", &warnings, &before, Some(after)));
    assert_eq!(seen["attacked"], false);
    assert_eq!(seen["title"], "<b id='injected'> on rv32im");
    assert_eq!(seen["filtered"], json!(["plain"]));
    assert!(
        seen["visits"][0]["name"]
            .as_str()
            .unwrap()
            .contains(SCRIPT_NAME)
    );
    insta::assert_snapshot!(format!("{:#}", seen["visits"]));
}

#[test]
#[ignore = "needs chromium"]
fn a_profile_ranks_functions_by_their_calls() {
    let slow = "lw a0, 0(a0)\nmul a0, a0, a0\nli a1, 1\n";
    let text = format!(
        ".globl rare, often, new\nrare:\n{slow}{slow}ret\noften:\n{slow}ret\nnew:\n{slow}ret\n"
    );
    let (target, mut options) = (Target::new(TEXTBOOK), Options::default());
    let source = tdopt_asm::read(&target, text.as_bytes()).unwrap();
    let unit = tdopt_ir::Unit::new(&target, &source);
    let program = Program::new(&target, &source, &unit, &options).unwrap();
    let shape = shape(&target, &program.functions[0].as_ref().unwrap().function);
    let profile = format!(
        "tdopt-profile 1\nfunction {shape:x} 7 100 rare\nblock 0 14\nfunction {shape:x} 4 900 often\nblock 0 225\nend 2"
    );
    options.profile = Some(Profile::parse(&profile).unwrap().into());
    let analysis = analyze(TEXTBOOK, text.as_bytes(), &options).unwrap();
    let seen = browse(&page("f.s", &[], &analysis, None));
    assert_eq!(seen["shares"], json!(["90.0%", "10.0%", "absent"]));
    assert_eq!(
        seen["profiles"][0],
        "Profile: hot, 225 calls, 90.0% of the program's work."
    );
    let heading = seen["visits"][0]["blocks"][0].as_str().unwrap();
    assert!(heading.ends_with("225 runs"), "{heading}");
}

#[test]
#[ignore = "needs chromium"]
fn a_large_file_is_drawn_a_part_at_a_time() {
    let mut text = String::from(".globl long\nlong:\n");
    text += &"lw a1, 0(a0)\nmul a1, a1, a1\nbeqz a1, long\n".repeat(5000);
    for number in 0..3000 {
        text += &format!("ret\n.globl f{number}\nf{number}: lw a0, 0(a0)\nlw a0, 0(a0)\n");
    }
    let analysis = analysis(TEXTBOOK, (text + "ret\n").as_bytes());
    let page = page("large.s", &[], &analysis, None);
    assert!(page.len() < 64 * analysis.instructions as usize);
    let seen = browse(&page);
    assert_eq!(
        (&seen["listed"], &seen["listedAfterMore"]),
        (&json!(100), &json!(200))
    );
    assert_eq!(seen["visits"][0]["name"], "long");
    let rows = seen["visits"][0]["rows"].as_array().unwrap().len();
    assert!((100..500).contains(&rows), "{rows} rows");
}

#[test]
#[ignore = "needs graphviz"]
fn graphviz_draws_both_graphs_with_the_names_as_they_are() {
    let long = "addi a0, a0, 1\n".repeat(200);
    let text = format!("{HOSTILE}.globl long\nlong: {long}ret\n");
    let analysis = &analysis(TEXTBOOK, text.as_bytes());
    for kind in [GraphKind::Control, GraphKind::Dependence] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, Dot { analysis, kind }.to_string()).unwrap();
        let drawn = output_of(Command::new("dot").arg("-Tsvg").arg(file.path()));
        assert!(drawn.contains("&lt;/script&gt;&lt;script&gt;window.attacked=1"));
        assert!(drawn.contains(r"a&amp;lt;b \\N {x|y}"), "{drawn}");
        assert!(drawn.contains("class=\"edge\"") && !drawn.contains("<script"));
    }
}

/// The total cycles, and the cycle in which each instruction of the first iteration issues.
fn llvm_mca(machine: &Machine, text: &str, iterations: u32) -> (u64, Vec<u64>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let report = output_of(
        Command::new("llvm-mca-22")
            .arg(format!("-mtriple={}", machine.isa.triples[0]))
            .arg(format!("-mcpu={}", machine.name()))
            .arg(format!("-iterations={iterations}"))
            .args(["--json", "--timeline", "--timeline-max-iterations=1"])
            .arg(file.path()),
    );
    let region = &serde_json::from_str::<Value>(&report).unwrap()["CodeRegions"][0];
    let timeline = region["TimelineView"]["TimelineInfo"].as_array().unwrap();
    let issues = timeline.iter().map(|each| each["CycleIssued"].as_u64());
    let total = region["SummaryView"]["TotalCycles"].as_u64().unwrap();
    (total, issues.map(Option::unwrap).collect())
}

#[test]
#[ignore = "needs llvm-22"]
fn timelines_and_steady_states_are_those_of_llvm_mca() {
    let riscv = [
        "lw a3, 0(a0); lw a4, 0(a1); mul a3, a3, a4; add a5, a5, a3; addi a0, a0, 4; bne a0, a2, f",
        "lw a0, 0(a0); bnez a0, f",
        "mul a0, a0, a1; addi a2, a2, -1; bnez a2, f",
        "lbu a3, 0(a1); addi a1, a1, 1; sb a3, 0(a0); addi a0, a0, 1; bnez a3, f",
    ];
    let arm = [
        "ldr s1, [x0], 4; ldr s2, [x1], 4; fmadd s0, s1, s2, s0; subs x2, x2, 1; b.ne f",
        "ldr x0, [x0]; cbnz x0, f",
        "ldr w3, [x1]; mul w4, w3, w3; add w0, w0, w4; add x1, x1, 4; cmp x1, x2; b.ne f",
    ];
    for (machine, loops) in [
        (&tdopt::sifive_e76::MACHINE, &riscv[..]),
        (&tdopt::sifive_u74::MACHINE, &riscv[..]),
        (&tdopt::cortex_a55::MACHINE, &arm[..]),
    ] {
        for body in loops {
            let text = format!("f: {}\n", body.replace("; ", "\n"));
            let analysis = analysis(machine, format!("{text}ret\n").as_bytes());
            let function = &analysis.functions[0];
            let steps = function.blocks[0].instructions.iter();
            let issues = Vec::from_iter(steps.map(|step| step.slot.unwrap().issue));
            let [short, long] = [120, 240].map(|count| llvm_mca(machine, &text, count));
            let judged = (short.1, (long.0 - short.0) as f64 / 120.0);
            let modelled = (issues, function.loops[0].cycles_per_iteration);
            assert_eq!(modelled, judged, "{}: {body}", machine.name());
        }
    }
}
