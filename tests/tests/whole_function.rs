//! Runs generated functions before and after the passes that work on whole functions.

use std::fmt::Write;
use tdopt::{Level, Optimized, Options, optimize};
use tdopt_sim::run;
use tdopt_tests::{machine, target};

/// Calls `f` on each word of `inputs`, and prints the results.
const DRIVER: &str = "_start: la s0, inputs; la s1, end
1: LOAD a0, 0(s0); call f; STORE a0, 0(s0); addi s0, s0, 8; bne s0, s1, 1b
li a0, 1; la a1, inputs; sub a2, s1, a1; li a7, 64; ecall
li a0, 0; li a7, 93; ecall\n";

fn function(body: &str) -> String {
    format!(".text\n.globl f\n.type f, @function\nf:\n{body}\n.size f, .-f\n")
}

/// What `f` returns for each input, and the cycles that all of it takes.
fn results(core: &str, text: &[u8], inputs: &[i64]) -> (Vec<u8>, u64) {
    let mut driver = match core {
        "sifive-u74" => DRIVER.replace("LOAD", "ld").replace("STORE", "sd"),
        _ => DRIVER.replace("LOAD", "lw").replace("STORE", "sw"),
    };
    driver += ".data\n.p2align 3\ninputs:\n";
    inputs
        .iter()
        .for_each(|input| writeln!(driver, ".quad {input}").unwrap());
    driver += "end:\n";
    let files = [("driver.s", driver.as_bytes()), ("f.s", text)];
    let (exit, output) = run(&target(core), &files, 10_000_000).unwrap();
    assert_eq!(output.len(), 8 * inputs.len());
    (output, exit.cycles)
}

/// The optimized text, which must give the same results, and its cycles as a share of the input's.
fn optimized(
    core: &str,
    text: &str,
    inputs: &[i64],
    set: impl Fn(&mut Options),
) -> (Optimized, f64) {
    let mut options = tdopt_tests::conventional();
    set(&mut options);
    let done = optimize(machine(core), text.as_bytes(), &options).unwrap();
    assert!(done.warnings.is_empty(), "{:?}", done.warnings);
    let (before, after) = (
        results(core, text.as_bytes(), inputs),
        results(core, &done.text, inputs),
    );
    assert!(before.0 == after.0, "{text}\nbecame\n{}", text_of(&done));
    (done, after.1 as f64 / before.1 as f64)
}

fn text_of(done: &Optimized) -> &str {
    std::str::from_utf8(&done.text).unwrap()
}

fn only(passes: &str) -> impl Fn(&mut Options) {
    move |options| options.passes = Some(passes.split(' ').map(Into::into).collect())
}

/// The ends of each range, and the multiples of `divisor` nearest to them, each with its neighbours.
fn dividends(divisor: i64) -> Vec<i64> {
    let ends = [
        0,
        divisor,
        0xffff,
        i32::MAX.into(),
        i32::MIN.into(),
        u32::MAX.into(),
        i64::MAX,
        i64::MIN,
    ];
    let top = (u64::MAX - u64::MAX % divisor as u64) as i64;
    let centres = ends
        .into_iter()
        .flat_map(|end| [end, end - end % divisor])
        .chain([top, -divisor]);
    centres
        .flat_map(|centre| [centre.wrapping_sub(1), centre, centre.wrapping_add(1)])
        .collect()
}

#[test]
fn division_by_a_constant_is_exact() {
    let divisors = [
        2,
        3,
        6,
        7,
        10,
        16,
        19,
        641,
        3329,
        0xffff,
        1 << 30,
        0x7fff_ffff,
    ];
    let narrow = [
        "div a0,a0,a5",
        "divu a0,a0,a5",
        "rem a0,a0,a5",
        "remu a0,a0,a5",
        "srli a0,a0,20; divu a0,a0,a5",
        "srli a0,a0,1; rem a0,a0,a5",
    ];
    let words = [
        "divw a0,a0,a5",
        "divuw a0,a0,a5",
        "remw a0,a0,a5",
        "remuw a0,a0,a5",
    ];
    for (core, forms) in [
        ("ibex", narrow.to_vec()),
        ("sifive-u74", [&narrow[..], &words].concat()),
    ] {
        let mut rewritten = 0;
        for (form, divisor) in forms
            .iter()
            .flat_map(|form| divisors.map(|divisor| (form, divisor)))
        {
            // In a loop, even a long multiplier is worth building.
            let body = form.replace("; ", "\n");
            let text = function(&format!(
                "li a5,{divisor}\nli a6,1\n1: {body}\nnot a0,a0\naddi a6,a6,-1\nbnez a6,1b\nret"
            ));
            let (done, _) = optimized(core, &text, &dividends(divisor), only("arithmetic hoist"));
            rewritten +=
                usize::from(!text_of(&done).contains("div") && !text_of(&done).contains("rem"));
        }
        assert!(
            rewritten >= 2 * forms.len(),
            "{core}: only {rewritten} were rewritten"
        );
    }
}

#[test]
fn multiplication_by_a_constant_is_exact() {
    let mut rewritten = 0;
    for factor in (-9..70).chain([255, 257, 0x7fff_ffff, -0x8000_0000]) {
        let text = function(&format!("li a5,{factor}\nmul a0,a0,a5\nnot a0,a0\nret"));
        let (done, _) = optimized("rv32im", &text, &dividends(3), only("arithmetic"));
        rewritten += usize::from(!text_of(&done).contains("mul"));
    }
    assert!(rewritten > 5, "only {rewritten} were rewritten");
}

#[test]
fn a_rare_branch_that_cannot_reach_still_falls_through() {
    let long = "slli a1,a0,3\nxor a0,a0,a1\nsrli a1,a0,5\nadd a0,a0,a1\n".repeat(300);
    let rare = |name: &str| format!("{name}:\n{long}j .Lend\n");
    let text = function(&format!(
        "li a2,5\nli a3,0\n.Lloop:\nxor a3,a3,a0\naddi a0,a0,-3\nbeqz a0,.Lone\nbeq a0,a2,.Ltwo\naddi a2,a2,-1\nbnez a2,.Lloop\n.Lend:\nadd a0,a0,a3\nret\n{}{}",
        rare(".Lone"),
        rare(".Ltwo")
    ));
    let (done, _) = optimized("cv32e40p", &text, &[1, 9, 55, 1000], only("layout"));
    let lines: Vec<&str> = text_of(&done).lines().map(str::trim).collect();
    let body = &lines[..lines.iter().position(|&line| line == "ret").unwrap()];
    assert!(body.iter().all(|line| !line.starts_with('j')), "{body:#?}");
    assert_eq!(body.iter().filter(|line| line.starts_with('b')).count(), 3);
    assert_eq!(done.report.changes["jumps placed for far branches"], 1);
}

/// Makes `count` values at once and keeps them in the frame, though each is needed only briefly.
fn spilling(count: usize) -> String {
    let bytes = (4 * count).next_multiple_of(16);
    let mut body = format!("addi sp,sp,-{bytes}\n");
    for place in 0..count {
        writeln!(
            body,
            "xori a1,a0,{}\nsw a1,{}(sp)",
            37 * place + 1,
            4 * place
        )
        .unwrap();
    }
    for place in 0..count {
        writeln!(body, "lw a1,{}(sp)\nmul a0,a0,a1\nadd a0,a0,a1", 4 * place).unwrap();
    }
    function(&format!(
        "# tdopt: no-volatile\n{body}addi sp,sp,{bytes}\nret"
    ))
}

#[test]
fn ordering_for_pressure_removes_spills() {
    let (done, share) = optimized("cv32e40p", &spilling(48), &[1, -7], |_| {});
    assert!(
        !text_of(&done).contains("sp") && share < 0.7,
        "{share}\n{}",
        text_of(&done)
    );
}

#[test]
fn more_values_than_registers_are_spilled() {
    let (done, share) = optimized("cv32e40p", &spilling(48), &[1, -7], only("allocate"));
    let stores = text_of(&done).matches("sw").count();
    assert!(
        (20..48).contains(&stores) && share < 1.0,
        "{stores} stores, {share}"
    );
}

#[test]
fn reserved_registers_stay_unused() {
    let names = ["t0", "t3", "a7", "s1"];
    let uses = |reserved: &[&str]| {
        let (done, _) = optimized("cv32e40p", &spilling(14), &[5], |options| {
            only("allocate")(options);
            options.reserved = reserved.iter().map(|&name| name.to_owned()).collect();
        });
        names.iter().any(|name| text_of(&done).contains(name))
    };
    assert!(uses(&[]) && !uses(&names));
}

#[test]
fn a_frame_grows_no_more_than_allowed() {
    let sums: String = (1..=20)
        .map(|each| {
            format!(
                "li a3,{}\nxor a0,a0,a3\nsrli a4,a0,3\nadd a0,a0,a4\n",
                each << 12
            )
        })
        .collect();
    let text = function(&format!(
        "li a2,100\n.Lloop:\n{sums}addi a2,a2,-1\nbnez a2,.Lloop\nret"
    ));
    let has_frame = |growth: Option<u32>| {
        let (done, _) = optimized("cv32e40p", &text, &[5], |options| {
            (options.level, options.most_frame_growth) = (Level::O2, growth)
        });
        text_of(&done).contains("sp")
    };
    assert!(has_frame(None) && !has_frame(Some(0)));
}

#[test]
fn a_branch_at_the_end_of_its_reach_stays_as_it_is_without_passes() {
    let body = "cmp r0, #0\nbeq .L1\n".to_owned() + &"adds r0, r0, r1\n".repeat(127) + ".L1: bx lr";
    let text = format!(".syntax unified\n.thumb\n{}", function(&body));
    let mut options = Options::default();
    (options.level, options.assume_abi) = (Level::O0, true);
    let done = optimize(machine("cortex-m0plus"), text.as_bytes(), &options).unwrap();
    assert_eq!(text_of(&done), text);
}
