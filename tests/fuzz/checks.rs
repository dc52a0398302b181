//! What must hold for any bytes. The fuzzers search with these, and `tests/tests/fuzzed.rs` tries
//! them on mutated samples.

use std::sync::LazyLock;
use tdopt::{Level, Machine, Options, optimize};
use tdopt_asm as asm;
use tdopt_asm::expand;
use tdopt_asm::machine::Target;
use tdopt_machine_desc::{chip, tablegen, validate};

static MACHINES: [&Machine; 2] = [&tdopt::rv32im::MACHINE, &tdopt::cortex_a55::MACHINE];
static TARGETS: LazyLock<[Target; 2]> = LazyLock::new(|| MACHINES.map(Target::new));

/// Nothing panics, `-O0` changes nothing, and what the optimizer writes can be read again.
pub fn assembly(text: &[u8]) {
    for (machine, target) in MACHINES.into_iter().zip(&*TARGETS) {
        let _ = expand::expand(target, "in.s", text, &mut expand::no_includes);
        for level in [Level::O0, Level::O1, Level::O2, Level::O3, Level::Os] {
            let mut options = Options::default();
            options.level = level;
            let Ok(done) = optimize(machine, text, &options) else {
                break;
            };
            assert!(level != Level::O0 || done.text == text);
            asm::read_output(target, &done.text).expect("the output is readable");
        }
    }
}

/// Nothing panics, and whatever loads can be printed, and a mistake has a message.
pub fn tablegen(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // Only the built-in files may be included, so that a run depends on its input alone.
    let others = text.replace("include \"Target.td\"", "");
    if others
        .replace("include \"Pipeline.td\"", "")
        .contains("include")
    {
        return;
    }
    let outcome = tablegen::load_source("in.td", &text, &[]).and_then(|records| {
        let mut json = Vec::new();
        records
            .write_json(&mut json)
            .expect("a vector takes any bytes");
        match chip::is_described_by(&records) {
            true => chip::validate("in", &records).map(drop),
            false => validate::machine("in", &records).map(drop),
        }
    });
    if let Err(error) = outcome {
        assert!(error.to_string().contains("error"));
    }
}
