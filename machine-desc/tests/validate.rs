//! A mistake in a description gets a message with its place and a remedy, and never a panic.

use crate::toy;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tdopt_machine_desc::prove;

fn messages(mistakes: &[&str]) -> String {
    let each = mistakes.iter().map(|lines| {
        toy::extended_by(lines)
            .map(drop)
            .expect_err(lines)
            .to_string()
    });
    Vec::from_iter(each).join("\n\n")
}

#[test]
fn misspelt_names() {
    insta::assert_snapshot!(messages(&[
        "def : WriteRes<WriteProduct, [Unti]>;",
        "def : WriteRes<WriteProduct, [Unit]> { let Latancy = 3; }",
        r#"def BOTH : Binary<"both", andd>;"#,
        r#"def SELF : Value<"self $d, $source", (ins Word:$source), (not $sorce)>;"#,
    ]));
}

#[test]
fn syntax_against_operands() {
    insta::assert_snapshot!(messages(&[
        r#"def BOTH : Value<"both $d, $a", (ins Word:$a, Word:$b), (and $a, $b)>;"#,
        r#"def FLIP : Value<"flip $d, $a, $b", (ins Word:$a), (not $a)>;"#,
        r#"def : Alias<"clear $d", (BUMP $d, Nil)>;"#,
    ]));
}

#[test]
fn roles_against_semantics() {
    insta::assert_snapshot!(messages(&[
        r#"def FLIP : Op<"flip $d, $a", (outs), (ins Word:$d, Word:$a), [(set $d, (not $a))]>;"#,
        r#"def FLIP : Op<"flip $d", (outs Word:$d), (ins), [(set $d, (not $d))]>;"#,
        r#"def LOSE : Op<"lose $d", (outs Word:$d), (ins), []>;"#,
        r#"def FLIP : Value<"flip $d, $a, $b", (ins Word:$a, Word:$b), (not $a)>;"#,
        r#"def FLAG : Value<"flag $d", (ins), (zext Carry)>;"#,
        r#"def WIDEN : Value<"widen $d, $a", (ins Half:$a), (not $a)>;"#,
        r#"def SCAN : Op<"scan $a", (outs), (ins Word:$a), []> { let Semantics = ?; let Effects = [(reads $a)]; }"#,
    ]));
}

#[test]
fn timing() {
    insta::assert_snapshot!(messages(&[
        "def WriteQuotient : SchedWrite;\n\
         def SHARE : Binary<\"share\", udiv> { let Sched = [WriteQuotient]; }",
        r#"def SHARE : Binary<"share", udiv> { let Sched = []; }"#,
        "def : WriteRes<WriteMemory, [Unit]>;",
        "def : WriteRes<WriteProduct, [Unit]> { let Latency = -1; }",
    ]));
}

#[test]
fn malformed_rules() {
    insta::assert_snapshot!(messages(&[
        "def : Rewrite<(BUMP $x, 0), (copy $y)>;",
        "def : Rewrite<(BUMP $x, $n), (copy $x), (eq $m, 0)>;",
        "def : Rewrite<(BUMP $d, $x, 0), (copy $x)>;",
        "def : Rewrite<(PLUS $x, $y), (BUMP $x, $y)>;",
        "def : Rewrite<(BUMP (TAKE $x, $y), 0), (MINUS $x, $y)>;",
        "def : Rewrite<(ACCRUEN $x, 0), (nothing)>;",
    ]));
}

#[test]
fn include_cycle() {
    insta::assert_snapshot!(messages(&[r#"include "cycle/first.td""#]).replace('\\', "/"));
}

/// The toy as one text, cut into words and single other characters.
fn toy_tokens() -> Vec<&'static str> {
    let parts = include_str!("machines/extended.td")
        .split_once("include \"toy.td\"")
        .unwrap();
    let text = &*format!("{}{}", include_str!("machines/toy.td"), parts.1).leak();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    let tokens = text.as_bytes().chunk_by(|a, b| in_word(a) && in_word(b));
    tokens.map(|token| str::from_utf8(token).unwrap()).collect()
}

/// A word in the place of one like it mostly passes TableGen, and so reaches validation.
fn likeness(token: &str) -> Option<(bool, bool, bool, bool)> {
    let first = token
        .chars()
        .next()
        .filter(|c| c.is_alphanumeric() || *c == '$')?;
    Some((
        first == '$',
        first.is_numeric(),
        first.is_uppercase(),
        token == token.to_uppercase(),
    ))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_description_is_accepted_or_refused_at_a_place(victim: Index, donor: Index) {
        let mut tokens = toy_tokens();
        let words = Vec::from_iter((0..tokens.len()).filter(|&at| likeness(tokens[at]).is_some()));
        let at = *victim.get(&words);
        let extremes = ["0", "1", "63", "64", "65", "128", "65536", "9223372036854775807"];
        let alike = tokens.iter().chain(&extremes).filter(|other| likeness(other) == likeness(tokens[at]));
        tokens[at] = **donor.get(&Vec::from_iter(alike));
        let outcome = toy::read(&tokens.concat()).and_then(|(machine, records)| prove::test_rules(machine.isa, &records));
        if let Err(error) = outcome {
            let has_no_def = error.to_string().contains("no def derives from");
            prop_assert!(has_no_def || error.diagnostics().iter().all(|each| each.span.is_some()), "{error}");
        }
    }
}
