//! True rules are proved, wrong ones are refused with a counter-example, and so are circles.

use crate::toy;

use tdopt_machine_desc::diagnostic::Error;
use tdopt_machine_desc::prove::{self, Verdict};

/// What a build says.
fn test(rules: &str) -> Result<(), Error> {
    let (machine, records) = toy::extended_by(rules).unwrap();
    prove::test_rules(machine.isa, &records)
}

/// What `tdopt check` says of the last rule.
fn verdict(rule: &str) -> Result<Verdict, prove::Flaw> {
    let isa = toy::extended_by(rule).unwrap().0.isa;
    prove::prove(isa, isa.rules.last().unwrap())
}

fn refusals(mistakes: &[&str]) -> String {
    Vec::from_iter(
        mistakes
            .iter()
            .map(|rules| test(rules).expect_err(rules).to_string()),
    )
    .join("\n\n")
}

#[test]
fn merging_the_halves_of_a_constant_holds_at_32_bits_and_not_at_64() {
    let check = |text| {
        let (machine, records) = toy::read(text).unwrap();
        (
            prove::test_rules(machine.isa, &records),
            prove::prove_rules(machine.isa, &records),
        )
    };
    let (tested, proved) = check("include \"toy.td\"");
    assert_eq!(
        (tested.unwrap(), proved.unwrap()),
        ((), vec![Verdict::Proved])
    );
    let (tested, proved) = check("#define WIDE\ninclude \"toy.td\"");
    assert!(proved.is_err());
    insta::assert_snapshot!(tested.unwrap_err().to_string().replace('\\', "/"));
}

#[test]
fn true_rules_are_proved() {
    for rule in [
        "(PLUS $x, (constant $c)), (BUMP $x, $c)",
        "(TIMES (constant $c), $x), (MINUS Nil, $x), (eq $c, -1)",
        "(TIMES $x, (constant $c)), (LEFT $x, (cttz $c)), (eq (ctpop $c), 1)",
        "(LEFT (LEFT $x, $a), $b), (LEFT $x, (add $a, $b))",
        "(MINUS (PLUS $x, $y):$sum, $sum), (constant 0)",
        "(ACCRUE $x, (constant $c)), (ACCRUEN $x, $c)",
        "(KEEP (MASK $v, $m), $a, $n), (KEEP $v, $a, $n), (eq $m, -1)",
        "(SAME $x, $x, $to), (GO $to)",
        "(SLOPPY $x, $y), (PLUS $x, $y)",
        // Each of these holds only for what its operands can be.
        "(MASK (STRIDE Nil, $n), 1), (constant 0)",
        "(MASK (ASIDE Nil, $side), 1), (constant 1)",
        "(MASK (SPAN $low, $high), 16), (constant 0)",
        "(MASK (PEEK $a):$x, 255), (copy $x)",
        "(HALFBUMP (HALFBUMP $y, $n):$x, 0), (copy $x)",
        "(BYTE $n), (NIBBLE (and $n, 15))",
    ] {
        let verdict = verdict(&format!("def : Rewrite<{rule}>;"));
        assert!(
            matches!(verdict, Ok(Verdict::Proved)),
            "{rule}: {verdict:?}"
        );
    }
}

#[test]
fn wrong_values() {
    insta::assert_snapshot!(refusals(&[
        "def Sign : Rewrite<(MINUS $x, (constant $c)), (BUMP $x, $c)>;",
        "def Guard : Rewrite<(TIMES $x, (constant $c)), (LEFT $x, (cttz $c)), (ule (ctpop $c), 2)>;",
        "def Rare : Rewrite<(PLUS $x, (constant $c)), (copy $x), (eq $c, 0x1234567)>;",
        "def View : Rewrite<(HALFBUMP $x, 0), (copy $x)>;",
        "def Symbol : Rewrite<(BYTE $n), (NIBBLE $n)>;",
        "def Flag : Rewrite<(TAKE $x, $y), (MINUS $x, $y)>;",
        "def Clobber : Rewrite<(PLUS $x, $y), (SLOPPY $x, $y)>;",
    ]));
}

#[test]
fn wrong_memory_and_control() {
    insta::assert_snapshot!(refusals(&[
        "def Offset : Rewrite<(FETCH (BUMP $base, $a), $b), (FETCH $base, (sub $b, $a))>;",
        "def Stored : Rewrite<(KEEP (MASK $v, 255), $a, $n), (KEEP $v, $a, $n)>;",
        "def Again : Rewrite<(MASK (FETCH $a, 0), 255), (PEEK $a)>;",
        "def Taken : Rewrite<(SAME $x, $x, $to), (nothing)>;",
        "def Opposite : Rewrite<(SAME (MINUS $x, $y), Nil, $to), (OTHER $x, $y, $to)>;",
        "def Return : Rewrite<(VISIT $to), (GO $to)>;",
    ]));
}

#[test]
fn state_may_change_between_the_instructions_of_a_pattern() {
    for rule in [
        "(MINUS (PEEK $a), (PEEK $a)), (constant 0)",
        "(BUMP (CARRIED), 0), (CARRIED)",
        "(BUMP (HERE), 0), (HERE)",
        "(BUMP (BUMP R2, 1), 1), (BUMP R2, 2)",
    ] {
        let error = test(&format!("def : Rewrite<{rule}>;")).expect_err(rule);
        assert!(error.to_string().contains("the result is"), "{error}");
    }
}

#[test]
fn a_proof_finds_what_testing_misses() {
    let rule =
        "def : Rewrite<(PLUS $x, (constant $c)), (BUMP $x, (select (eq $c, 0x5eed1e55), 0, $c))>;";
    test(rule).unwrap();
    assert!(verdict(rule).unwrap_err().0[0].contains("$c = 0x5eed1e55"));
}

#[test]
fn what_is_not_proved_says_why() {
    let never = verdict("def : Rewrite<(LEFT $x, $n), (copy $x), (eq $n, 32)>;");
    assert_eq!(never.unwrap(), Verdict::NeverApplies);
    let hard = verdict(
        "def : Rewrite<(MINUS (TIMES $x, (PLUS $y, $z)), (TIMES $x, $z)), (TIMES $x, $y)>;",
    );
    assert_eq!(
        hard.unwrap().to_string(),
        "tested only: the solver gave up on its multiplication or division"
    );
}

#[test]
fn circles() {
    insta::assert_snapshot!(refusals(&[
        "def Swap : Rewrite<(PLUS $x, $y), (PLUS $y, $x)>;",
        "def There : Rewrite<(PLUS $x, (constant $c)), (BUMP $x, $c)>;\n\
         def Back : Rewrite<(BUMP $x, 0), (PLUS $x, Nil)>;",
        "def Twice : Rewrite<(DOUBLE $x), (PLUS $x, $x)>;\n\
         def Once : Rewrite<(PLUS $x, $x), (DOUBLE $x)>;",
    ]));
}

#[test]
fn rules_that_lead_back_but_must_stop_are_no_circle() {
    test("def : Rewrite<(BUMP (BUMP $x, $a), $b), (BUMP $x, (add $a, $b))>;").unwrap();
    let pair = |limit| {
        test(&format!(
            "def : Rewrite<(BUMP $x, $n), (STRIDE $x, $n), (slt $n, {limit})>;
             def : Rewrite<(STRIDE $x, $n), (BUMP $x, $n), (sge $n, 10)>;"
        ))
    };
    pair(10).unwrap();
    pair(11).unwrap_err();
}
