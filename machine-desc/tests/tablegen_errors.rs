//! Mistaken TableGen gets a message with its place, and never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tdopt_machine_desc::tablegen::{self, Error};

fn error(text: &str) -> Error {
    tablegen::load_source("input.td", text, &[])
        .map(drop)
        .expect_err(text)
}

fn messages(inputs: &[&str]) -> String {
    let messages: Vec<_> = inputs.iter().map(|text| error(text).to_string()).collect();
    messages.join("\n\n")
}

#[test]
fn syntax() {
    insta::assert_snapshot!(messages(&[
        "def A {\n  int X = 1\n  int Y = 2;\n}",
        "class A\ndef B;",
        "def A { int X = 1;",
        "def A {};",
        "clas A;",
        "def A { list<int> X = [1 2]; }",
        "def A { int X = ; }",
        "foreach i = [1] def A;",
        "def A { string X = \"open; }",
        "def A { string X = \u{201c}curly\u{201d}; }",
        "def A { string X = \"\\q\"; }",
        "def A { int code = 1; }",
        "/* /* */ def A;",
        "#ifdef X\ndef A;",
        "#define X 1",
    ]));
}

#[test]
fn names() {
    insta::assert_snapshot!(messages(&[
        "class Shape;\ndef A : Shap;",
        "class Shape;\ndefm A : Shape;",
        "def circle;\ndef A { dag X = (circel 1); }",
        "class Shape { int Width; }\ndef A : Shape { let Widht = 1; }",
        "def A { int Width = 1; }\ndef B { int X = A.width; }",
        "def A { strng X; }",
        "def A { string X = !strconact(\"a\", \"b\"); }",
        "class Shape<int width>;\ndef A : Shape<widht = 1>;",
        "class Shape;\ndef circle : Shape;\ndef A { Shape X = !cast<Shape>(\"circl\"); }",
        "def A;\ndef A;",
        "foreach i = [1, 2] in def A;",
        "include \"Targt.td\"",
    ]));
}

#[test]
fn values() {
    insta::assert_snapshot!(messages(&[
        "def A { int X = \"one\"; }",
        "def A { bits<4> X = 16; }",
        "def A { list<int> X = 1; }",
        "def A { list<int> X = [1, \"two\"]; }",
        "def A { bits<4> X; let X{4} = 1; }",
        "class Shape;\nclass Uses<Shape s>;\ndef stone;\ndef A : Uses<stone>;",
        "class Shape<int width>;\ndef A : Shape;",
        "class Shape<int width>;\ndef A : Shape<1, 2>;",
        "def A { int X = !add(1, \"two\"); }",
        "def A { int X = !if(1, 2); }",
        "class Shape { int Width; int Twice = !mul(Width, 2); }\ndef A : Shape;",
        "def A { int X; int Y = X; let X = Y; }",
        "class Pick<int n> { int X = [1, 2][n]; }\ndef A { int Y = Pick<2>.X; }",
        "class Share<int n> { int X = !div(8, n); }\ndef A : Share<0>;",
        "class Shape<int n> { assert n, \"no width in \" # NAME; }\n\
         multiclass Many<int n> { def _x : Shape<n>; }\ndefm A : Many<0>;",
    ]));
}

#[test]
fn an_include_cycle_is_spelt_out() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("a.td"), "include \"b.td\"").unwrap();
    std::fs::write(root.path().join("b.td"), "include \"a.td\"").unwrap();
    let error = tablegen::load(root.path().join("a.td"), &[]).unwrap_err();
    assert_eq!(
        error.diagnostics()[0].message,
        "include cycle: a.td -> b.td -> a.td"
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubled = |start: &str, step: &str| {
        format!("defvar x = !foldl({start}, !range(5000), a, i, {step});")
    };
    let cases = [
        (
            format!("defvar x = {};", "[".repeat(100_000)),
            "nested brackets",
        ),
        (
            format!("{} def A;", "if 0 then def B; else ".repeat(1000)),
            "nested brackets",
        ),
        (
            format!("{} def A;", "let X = {1} in ".repeat(1000)),
            "nested brackets",
        ),
        (format!("defvar x = [{}];", "1,".repeat(600_000)), "tokens"),
        (
            "class C<int n> { int X = C<!add(n, 1)>.X; } def A : C<0>;".into(),
            "nested evaluations",
        ),
        (
            "foreach i = 0...9223372036854775807 in def A # i;".into(),
            "elements in one value",
        ),
        (doubled("[1]", "a # a"), "elements in one value"),
        (doubled("(? 1)", "(? a, a)"), "elements in one value"),
        (doubled("(? 1)", "(? a)"), "levels in one value"),
        (doubled("\"s\"", "a # a"), "bytes in one string"),
        ("def A { bits<99999999999> X; }".into(), "bits in one value"),
        (
            "foreach i = 0...99999 in foreach j = 0...99999 in {}".into(),
            "steps",
        ),
    ];
    for (text, limit) in cases {
        let error = error(&text);
        let message = &error.diagnostics()[0].message;
        assert!(
            message.starts_with("more than") && message.contains(limit),
            "{limit}: {message}"
        );
    }
}

#[test]
fn input_within_the_limits_is_taken() {
    let text = format!(
        "class Sum<int n> {{ int X = !if(n, !add(n, Sum<!sub(n, 1)>.X), 0); }}
         def A {{ int X = {}Sum<500>.X{}; }}",
        "!add(1, ".repeat(250),
        ")".repeat(250)
    );
    let records = tablegen::load_source("input.td", &text, &[]).unwrap();
    assert_eq!(
        records.get("A").unwrap().value("X").unwrap().as_int(),
        Some(125_500)
    );
}

const SAMPLES: [&str; 5] = [
    include_str!("tablegen/bits.td"),
    include_str!("tablegen/classes.td"),
    include_str!("tablegen/multiclasses.td"),
    include_str!("tablegen/operators.td"),
    include_str!("tablegen/statements.td"),
];
const ODD_TOKENS: [&str; 12] = [
    "",
    "?",
    "-1",
    "0",
    "64",
    "[]",
    "{}",
    "\"\"",
    "é",
    "#",
    "NAME",
    "0x8000000000000000",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Replaces a few tokens, each with an odd one or another of the same file.
    #[test]
    fn mutated_input_gives_records_or_a_placed_error(
        sample in select(&SAMPLES[..]),
        edits in prop::collection::vec(any::<(Index, Index, bool)>(), 1..3),
    ) {
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_!\"".contains(byte);
        let mut tokens: Vec<_> = sample.as_bytes().chunk_by(|a, b| in_word(a) && in_word(b)).collect();
        let places: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at] != b" ").collect();
        for (place, source, is_odd) in edits {
            let new = if is_odd { source.get(&ODD_TOKENS).as_bytes() } else { tokens[*source.get(&places)] };
            tokens[*place.get(&places)] = new;
        }
        match tablegen::load_source("input.td", std::str::from_utf8(&tokens.concat()).unwrap(), &[]) {
            Ok(records) => records.write_json(&mut std::io::sink()).unwrap(),
            Err(error) => prop_assert!(error.to_string().contains("--> input.td:"), "{error}"),
        }
    }
}
