//! Chip descriptions: what the shipped ones say, and the message for each kind of mistake.

use tdopt_machine_desc::chip::{self, Chip, ChipCap};
use tdopt_machine_desc::tablegen::{Error, load_source};

fn validate(text: &str) -> Result<&'static Chip, Error> {
    chip::validate("test", &load_source("test.td", text, &[])?)
}

#[test]
fn pisa_has_the_limits_of_the_contest() {
    let chip = validate(include_str!("../../targets/pisa.td")).unwrap();
    let limits = chip.resources.iter().map(|each| {
        (
            each.name,
            each.per_stage,
            each.per_fold,
            each.shared_between_paths,
        )
    });
    assert_eq!(
        Vec::from_iter(limits),
        [
            ("TCAM", 1, Some(1), false),
            ("HASH", 2, Some(3), true),
            ("ALU", 56, None, true),
            ("QUALIFY", 64, None, false)
        ]
    );
    assert_eq!(chip.folds, Vec::from_iter((0..16).zip(16..32)));
    assert_eq!(
        chip.caps,
        [ChipCap {
            resource: 0,
            period: 2,
            phase: 0,
            stages: 5
        }]
    );
    assert_eq!(chip.stages, None);
}

#[test]
fn mistakes_are_shown_in_place() {
    let mistakes = [
        "",
        "def C : Chip;",
        "def C : Chip { let Resources = [R]; }\ndef D : Chip;",
        "def C : Chip { let Resources = [R, R]; }",
        "def C : Chip { let Resources = [StageResource<1>]; }",
        "def C : Chip { let Resources = ?; }",
        "def S : StageResource<0>;\ndef C : Chip { let Resources = [S]; let Stages = -1; }",
        "def S : StageResource<2> { let PerFold = 3; }\ndef C : Chip { let Resources = [S]; }",
        "def C : Chip { let Resources = [R]; let Stages = 4; let Folds = [Fold<0, 4>]; }",
        "def C : Chip { let Resources = [R]; let Folds = [Fold<0, 2>, Fold<2, 1>, Fold<3, 3>]; }",
        "def S : StageResource<2>;\ndef C : Chip { let Resources = [R]; let Caps = [StageCap<S, 2, 2, 1>]; }",
        "def C : Chip { let Resources = [R]; let Caps = [StageCap<R, 2, 0, 1>, StageCap<R, 2, 1, 1>]; }",
        "def C : Chip { let Resources = [R]; let ControlDistance = 8; }",
    ];
    let messages = mistakes.map(|mistake| {
        let text = format!("include \"Pipeline.td\"\ndef R : StageResource<1>;\n{mistake}\n");
        validate(&text).unwrap_err().to_string()
    });
    insta::assert_snapshot!(messages.join("\n\n"));
}
