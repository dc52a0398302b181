//! C programs that must print the same before and after optimizing.
//!
//! Each defines `unsigned subject(unsigned seed)`, and is linked with [`DRIVER`], which is never optimized.

mod generate;

/// It is compiled at `-O0`, so that its functions use all of the stack that the convention gives them.
pub const DRIVER: &str = concat!(include_str!("common.h"), include_str!("driver.c"));

pub struct Program {
    pub name: String,
    pub source: String,
    /// For the compiler.
    pub options: &'static [&'static str],
    /// The toolchain may lack what it needs.
    pub is_optional: bool,
    /// What it has that a description may have left out.
    pub features: &'static str,
}

/// One for each thing that instruction sets do in their own ways, and then so many random ones.
pub fn all(random: u32) -> impl Iterator<Item = Program> {
    let program = |name: &str, text: &str, features| Program {
        name: name.to_owned(),
        source: [include_str!("common.h"), text].concat(),
        options: &[],
        is_optional: false,
        features,
    };
    let fixed = [
        program(
            "calls",
            include_str!("calls.c"),
            "arguments on the stack, stack areas that a callee may use, a global pointer, \
             and returns that pop the program counter",
        ),
        program(
            "tables",
            include_str!("tables.c"),
            "literal pools, table branches, and branches at the end of their reach",
        ),
        program(
            "conditions",
            include_str!("conditions.c"),
            "conditional instructions and their prefixes, forms that set flags, delay slots, \
             and registers that overlap",
        ),
        Program {
            options: &["-funwind-tables"],
            is_optional: true,
            ..program(
                "unwinding",
                include_str!("unwinding.c"),
                "unwind directives",
            )
        },
    ];
    let generated = (1..=random).map(move |seed| {
        program(
            &format!("random-{seed}"),
            &generate::program(seed.into()),
            "",
        )
    });
    fixed.into_iter().chain(generated)
}
