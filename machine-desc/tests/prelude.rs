//! docs/reference/prelude.md names everything that Target.td defines.

use tdopt_machine_desc::tablegen;

const PRELUDE: &str = include_str!("../prelude/Target.td");

fn reference() -> String {
    std::fs::read_to_string("../docs/reference/prelude.md").unwrap()
}

/// Each class with the fields that it declares itself.
fn classes() -> Vec<(&'static str, Vec<&'static str>)> {
    let mut classes: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut is_in_body = false;
    for line in PRELUDE
        .lines()
        .map(|line| line.split("//").next().unwrap().trim_end())
    {
        if let Some(rest) = line.strip_prefix("class ") {
            classes.push((rest.split(['<', ' ', ';']).next().unwrap(), Vec::new()));
        } else if let (true, Some((declaration, _))) = (is_in_body, line.split_once([';', '='])) {
            classes
                .last_mut()
                .unwrap()
                .1
                .extend(declaration.split_whitespace().nth(1));
        }
        is_in_body =
            line.ends_with('{') && !line.starts_with("foreach") || is_in_body && line != "}";
    }
    classes
}

#[test]
fn every_class_has_a_section_with_exactly_its_fields() {
    let (reference, classes) = (reference(), classes());
    assert!(classes.len() > 30 && classes.iter().any(|class| class.1.contains(&"Latency")));
    for (class, mut fields) in classes {
        let is_named_in = |text: &str| {
            ["`", "<"]
                .iter()
                .any(|end| text.contains(&format!("`{class}{end}")))
        };
        if fields.is_empty() {
            assert!(is_named_in(&reference), "`{class}` is missing");
            continue;
        }
        let section = reference
            .split("\n#")
            .find(|section| is_named_in(section.lines().next().unwrap()));
        let rows = section
            .unwrap_or_else(|| panic!("`{class}` has no heading"))
            .lines();
        let first_cells = rows
            .filter(|row| row.starts_with("| `"))
            .filter_map(|row| row.split('|').nth(1));
        let mut listed =
            Vec::from_iter(first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
        listed.sort_unstable();
        fields.sort_unstable();
        assert_eq!(listed, fields, "the fields of `{class}`");
    }
}

#[test]
fn every_def_is_named() {
    let reference = reference();
    for def in tablegen::load_source("Target.td", PRELUDE, &[])
        .unwrap()
        .defs()
    {
        let spellings = [
            format!("`{}`", def.name),
            format!("({} ", def.name),
            format!("({})", def.name),
        ];
        assert!(
            spellings
                .iter()
                .any(|spelling| reference.contains(spelling)),
            "`{}` is missing",
            def.name
        );
    }
}
