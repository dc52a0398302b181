//! Instructions are selected by what they compute, and the report says why one is not.

use std::process::Command;
use tdopt_asm::machine::Target;
use tdopt_opt::report::Miss;
use tdopt_opt::{Level, Optimized, Options, optimize};
use tdopt_tests::{conventional, folder, kestrel, output_of};

/// The function `f` with this body, whose instructions `;` parts.
fn optimized(body: &str, change: impl FnOnce(&mut Options)) -> Optimized {
    let mut options = conventional();
    options.lists_near_misses = true;
    change(&mut options);
    let text = format!(".globl f\nf:\n{}\n", body.replace("; ", "\n"));
    let done = optimize(kestrel(), text.as_bytes(), &options).unwrap();
    assert!(done.warnings.is_empty(), "{:?}", done.warnings);
    done
}

fn selects(body: &str, name: &str, has_no_volatile: bool) -> bool {
    let done = optimized(body, |options| options.assume_no_volatile = has_no_volatile);
    done.report.selected.contains_key(name)
}

#[test]
fn a_branch_is_selected_and_its_signed_twin_is_a_near_miss() {
    let body = "bltu a1, a0, 1f; li a0, 0; ret; 1: sub a0, a0, a1; ret";
    assert!(selects(body, "SUBSAT", false));
    let report = optimized(&body.replace("bltu", "blt"), |_| {}).report;
    assert!(!report.selected.contains_key("SUBSAT"));
    let mut misses = report.near_misses.iter();
    let miss = misses.find(|each| each.instruction == "SUBSAT").unwrap();
    assert_eq!((miss.kind, &*miss.place.function), (Miss::Differs, "f"));
    assert!(miss.place.first_line >= 3 && miss.place.last_line <= 7);
    assert!(report.to_string().contains("differs: for $rs1 = "));
}

#[test]
fn tails_are_shared_though_one_stores_zero_or_compares_the_other_way_round() {
    let body = "1: lw a3, 0(a5); sub a4, a3, a1; bltu a3, a1, 2f; \
                sw a4, 0(a5); addi a5, a5, 4; bne a5, a2, 1b; ret; \
                2: sw zero, 0(a5); addi a5, a5, 4; bne a2, a5, 1b; ret";
    assert!(selects(body, "SUBSAT", false));
    assert!(!selects(&body.replace("bne", "bltu"), "SUBSAT", false));
}

#[test]
fn a_store_in_each_way_of_a_branch_is_selected_as_one() {
    let body = "li a2, 255; ble a1, a2, 1f; sb a2, 0(a0); li a0, 0; li a1, 0; ret; \
                1: not a2, a1; srai a2, a2, 31; and a1, a1, a2; sb a1, 0(a0); li a0, 0; li a1, 0; ret";
    assert!(selects(body, "STORESAT", false));
    assert!(!selects(
        &body.replace("sb a2, 0", "sb a2, 1"),
        "STORESAT",
        false
    ));
}

#[test]
fn code_that_differs_for_one_input_is_not_replaced() {
    let average = "or a2, a0, a1; xor a3, a0, a1; srli a3, a3, 1; sub a2, a2, a3";
    let rare = "li a4, 0x13579bdf; mul a4, a4, a0; addi a4, a4, 77; seqz a4, a4";
    let body = format!("{average}; {rare}; add a0, a2, a4; ret");
    let text = String::from_utf8(optimized(&body, |options| options.verify = false).text).unwrap();
    assert!(text.contains("k.average") && text.contains("mul"), "{text}");
}

#[test]
fn a_match_may_rest_on_known_ranges() {
    let average = "add a0, a0, a1; addi a0, a0, 1; srli a0, a0, 1; ret";
    let of_bytes = format!("lbu a1, 1(a0); lbu a0, 0(a0); {average}");
    assert!(selects(&of_bytes, "AVERAGE", false));
    assert!(!selects(average, "AVERAGE", false));
}

#[test]
fn only_a_table_that_nothing_can_change_is_looked_through() {
    let code = "andi a0, a0, 15; lui a1, %hi(digits); addi a1, a1, %lo(digits); \
                add a0, a0, a1; lbu a0, 0(a0); ret";
    let with =
        |heading: &str, digits: &str| format!("{code}; {heading}; digits: .ascii \"{digits}\"");
    let (constant, digits) = (".section .rodata", "0123456789abcdef");
    assert!(selects(&with(constant, digits), "HEX", true));
    assert!(!selects(&with(constant, digits), "HEX", false));
    assert!(!selects(&with(constant, "0123456789abcdeF"), "HEX", true));
    assert!(!selects(&with(".data", digits), "HEX", true));
    assert!(!selects(
        &with(".section .rodata; .weak digits", digits),
        "HEX",
        true
    ));
}

#[test]
fn a_load_is_not_folded_past_a_store_nor_done_twice() {
    assert!(selects(
        "lw a2, 8(a1); xor a0, a0, a2; ret",
        "LOADXOR",
        false
    ));
    for between in ["sw a3, 0(a4)", "add a1, a2, a3"] {
        let body = format!("lw a2, 8(a1); {between}; xor a0, a0, a2; ret");
        assert!(!selects(&body, "LOADXOR", true), "{between}");
    }
    let past_a_load = "lw a2, 8(a1); lw a1, 0(a3); xor a0, a0, a2; ret";
    assert!(selects(past_a_load, "LOADXOR", true));
    assert!(!selects(past_a_load, "LOADXOR", false));
}

#[test]
fn a_load_that_the_semantics_name_twice_is_checked_as_one() {
    let body = "lw a2, 0(a0); slt a3, a2, a1; neg a3, a3; xor a1, a1, a2; and a1, a1, a3; \
                xor a0, a1, a2; li a1, 0; ret";
    assert!(selects(body, "LOADMAX", false));
}

#[test]
fn hidden_state_is_used_only_on_request() {
    let body = "li a3, 0; 1: lw a4, 0(a0); lw a5, 0(a1); addi a0, a0, 4; addi a1, a1, 4; \
                mul a4, a4, a5; add a3, a3, a4; bne a0, a2, 1b; mv a0, a3; ret";
    let [without, with] = [false, true]
        .map(|is_allowed| optimized(body, |options| options.hidden_state = is_allowed).report);
    assert!(with.selected.contains_key("MAC") && !without.selected.contains_key("MAC"));
    assert!((without.near_misses.iter()).any(|miss| miss.kind == Miss::HiddenState));
}

fn compiled(compiler: &str, file: &str, idioms: &[&str]) -> String {
    let mut words = compiler.split(' ');
    output_of(
        Command::new(words.next().unwrap())
            .args(words)
            .args([
                "-march=rv32im",
                "-mabi=ilp32",
                "-ffreestanding",
                "-O2",
                "-S",
                "-o",
                "-",
            ])
            .arg(format!("-DIDIOMS={}", idioms.join(",")))
            .arg(folder("custom").join(file)),
    )
}

#[test]
#[ignore = "needs the RISC-V gcc and clang-22"]
fn compiled_idioms_gain_their_instructions_and_keep_their_results() {
    let lines = include_str!("../custom/idioms.c").lines();
    let names = lines.filter_map(|line| Some(line.strip_prefix("IDIOM(")?.split_once(')')?.0));
    let (names, target) = (Vec::from_iter(names), Target::new(kestrel()));
    let gcc = "riscv64-unknown-elf-gcc";
    let driver = compiled(gcc, "driver.c", &names);
    let checksum = |idioms: &[u8]| {
        let files = [
            ("start.s", &include_bytes!("../simulate/start-riscv.s")[..]),
            ("driver.s", driver.as_bytes()),
            ("idioms.s", idioms),
        ];
        tdopt_sim::run(&target, &files, 20_000_000).unwrap().1
    };
    for compiler in [gcc, "clang-22 --target=riscv32 -fno-addrsig"] {
        // Without this fact, a second register would count as a result.
        let with_result = |text: String, name: &&str| {
            let label = format!("\n{name}:");
            text.replace(
                &label,
                &format!("{label}\n# tdopt-fact: function results=a0\n"),
            )
        };
        let before = names
            .iter()
            .fold(compiled(compiler, "idioms.c", &names), with_result);
        let expected = checksum(before.as_bytes());
        for level in [Level::O2, Level::O3] {
            let mut options = Options::default();
            (
                options.level,
                options.hidden_state,
                options.assume_no_volatile,
            ) = (level, true, true);
            let done = optimize(kestrel(), before.as_bytes(), &options).unwrap();
            assert!(done.warnings.is_empty(), "{:?}", done.warnings);
            assert_eq!(checksum(&done.text), expected, "{compiler} at {level:?}");
            let text = String::from_utf8(done.text).unwrap();
            let is_missed = |name: &&&str| {
                let (_, rest) = text.split_once(&format!("\n{name}:")).unwrap();
                let (body, _) = rest.split_once(".size").unwrap();
                !body.contains(&format!("# k.{}\t", name.split_once('_').unwrap().0))
            };
            let missed = Vec::from_iter(names.iter().filter(is_missed));
            assert!(missed.is_empty(), "{compiler} at {level:?}: {missed:?}");
            assert_eq!(done.report.selected["SAD"].uses, 1, "one for all the lanes");
        }
    }
}
