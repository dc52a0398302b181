//! Macro expansion: what it leaves alone, where its lines come from, and what it refuses.

use tdopt_asm as asm;
use tdopt_asm::expand::{Expansion, Located, expand};
use tdopt_tests::{folder, target};

fn expanded(core: &str, text: &[u8]) -> Result<Expansion, Located> {
    let mut include = |name: &str| match name {
        "itself.s" => Ok(b"nop\n.include \"itself.s\"\n".to_vec()),
        "twice.s" => Ok(b"\n.macro twice what\n\\what\n\\what x\n.endm".to_vec()),
        _ => Err(format!("no `{name}`")),
    };
    expand(&target(core), "in.s", text, &mut include)
}

#[test]
fn other_text_is_copied_byte_for_byte() {
    let text =
        b"a: b:\tnop ; nop # \xff .if\r\n/* .rept 2\n */ .ascii \"\\@ .endm\"\n.set n, 1\nret";
    assert_eq!(expanded("rv32im", text).unwrap().text, text);
}

#[test]
fn expansions_read_as_written_out() {
    for (core, name) in [("rv32im", "riscv.s"), ("cortex-a55", "aarch64.s")] {
        let mut read = |name: &str| Ok(std::fs::read(folder("expand").join(name)).unwrap());
        let expansion = expand(&target(core), name, &read(name).unwrap(), &mut read).unwrap();
        insta::assert_snapshot!(name, String::from_utf8(expansion.text).unwrap());
    }
}

#[test]
fn a_line_is_traced_to_where_it_was_written() {
    let text = b".include \"twice.s\"\n.rept 2\nnop\n.endr\nf: twice nop\n/*\n*/ nop; odd\nnop\n";
    let expansion = expanded("rv32im", text).unwrap();
    let source = asm::read(&target("rv32im"), &expansion.text).unwrap();
    let places = source
        .warnings
        .iter()
        .map(|warning| expansion.lines.locate(warning));
    let places: Vec<_> = places
        .map(|place| format!("{}:{}", place.file, place.line))
        .collect();
    assert_eq!(places, ["twice.s:4", "in.s:7"]);
}

#[test]
fn mistakes_and_excesses_are_refused_with_their_line() {
    let inputs = [
        "nop\n.macro m\nnop\n",
        ".rept 2\n.if 1\n.endr\n",
        ".endr",
        ".if 1\n.else\n.else\n.endif",
        "a: .if . - a\n.endif",
        ".macro m a:req\n.endm\nm",
        ".macro m a\n.endm\nm 1, 2",
        ".macro m a b\n.endm\nm b=1, 2",
        ".macro m a\n.endm\nm z=1",
        ".macro m a, a\n.endm",
        ".macro m\n.endm\n.macro M\n.endm",
        ".macro m\n.error \"no\"\n.endm\nm",
        ".altmacro",
        "name .req nothing",
        ".include \"missing.s\"",
        ".include \"itself.s\"",
        ".macro m\nm\n.endm\nm",
        ".rept -1\n.endr",
        ".rept 1 << 60\n.endr",
        ".rept 100000\n.rept 100000\nnop\n.endr\n.endr",
        ".macro m a\nm \\a\\a\\a\\a\n.endm\nm x",
        ".eqv a, a + a\n.if a\n.endif",
    ];
    let report = inputs.map(|text| {
        format!(
            "{text:?}\n  {}\n",
            expanded("cortex-a55", text.as_bytes()).unwrap_err()
        )
    });
    insta::assert_snapshot!(report.concat());
}
