//! Shapes of compiler output for AArch64 that the engine must get through.

use tdopt_opt::report::Treatment;
use tdopt_opt::{Level, Optimized, optimize};

fn optimized(body: &str) -> Optimized {
    let text = format!(".file 1 \"a.c\"\n.globl f\n.type f, %function\nf:\n{body}.size f, .-f\n");
    let mut options = tdopt_tests::conventional();
    (options.level, options.assume_no_volatile) = (Level::O1, true);
    optimize(&tdopt::cortex_a55::MACHINE, text.as_bytes(), &options).unwrap()
}

#[test]
fn a_file_is_numbered_before_its_lines() {
    let result = optimized(
        ".loc 1 1\nldr x0, [x0]\nldr x0, [x0]\nldr x0, [x0]\n\
         .file 2 \"b.h\"\n.loc 2 1\nldr x1, [x1]\nadd x0, x0, x1\nret\n",
    );
    let text = String::from_utf8(result.text).unwrap();
    assert!(text.find("[x1]").unwrap() < text.rfind("[x0]").unwrap());
    assert!(text.find(".file 2").unwrap() < text.find(".loc 2").unwrap());
}

#[test]
fn inline_assembly_may_set_the_flags_of_a_branch() {
    let body = "//APP\ncmp x0, x1\n//NO_APP\nb.eq .L1\nmov x0, 1\n.L1:\nret\n";
    assert!(
        String::from_utf8(optimized(body).text)
            .unwrap()
            .contains(body)
    );
}

#[test]
fn a_trap_leaves_its_function_understood() {
    let result = optimized("cbz x0, .L1\nldr x0, [x0]\nret\n.L1:\nbrk #1000\n");
    assert!(matches!(
        result.report.functions[0].treatment,
        Treatment::Whole
    ));
}
