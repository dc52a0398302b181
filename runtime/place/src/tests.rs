//! Holds the bounds and the SAT model to every valid placement of small random problems.
//!
//! A search stops at the first good answer, so from outside a wrong proof seldom shows.

use super::exact::{self, Answer, Budget};
use super::program::Program;
use super::random::Random;
use super::windows::Windows;
use super::{Control, Problem, Rules, Source, Stage, check, list, repair, stage_count};
use tdopt_machine_desc::chip::{Chip, ChipCap, ChipDistances, ChipResource};

fn random_chip(random: &mut Random) -> Chip {
    let mut below = |bound: usize| random.below(bound) as u32;
    let resources =
        [("A", 1 + below(2)), ("B", 2 + below(3))].map(|(name, per_stage)| ChipResource {
            name,
            per_stage,
            per_fold: (below(3) > 0).then(|| per_stage - 1 + below(3)),
            shared_between_paths: below(2) == 0,
        });
    let caps = (0..below(3)).map(|_| ChipCap {
        resource: below(2),
        period: 2 + below(2),
        phase: below(2) * below(2),
        stages: below(3),
    });
    // Stages 5, 11, 17 and so on stay outside every cap.
    let caps = caps
        .map(|cap| ChipCap {
            phase: cap.phase * (cap.period - 2),
            ..cap
        })
        .collect::<Vec<_>>();
    let folds: [&[(u32, u32)]; 3] = [&[(0, 2), (1, 3)], &[(0, 3), (1, 2)], &[(1, 4), (2, 9)]];
    Chip {
        name: "random",
        summary: "",
        stages: None,
        resources: resources.to_vec().leak(),
        folds: folds[below(3) as usize],
        caps: caps.leak(),
        distances: ChipDistances {
            write_read: 1 + below(2),
            write_write: 1,
            read_write: 0,
            control: below(5) / 4,
        },
    }
}

fn random_program(chip: &Chip, random: &mut Random) -> Program {
    let count = 3 + random.below(4);
    let mut texts = ["BLOCK,A,B\n".to_owned(), String::new(), String::new()];
    for block in 0..count {
        let [a, b] = [0, 1].map(|index| random.below(chip.resources[index].per_stage as usize + 1));
        texts[0] += &format!("{block},{a},{b}\n");
        texts[1] += &format!(
            "{block},W,v{}\n{block},R,v{}\n",
            random.below(7),
            random.below(7)
        );
        let successors = (block + 1..count).filter(|_| random.below(3) == 0);
        texts[2] += &format!(
            "{block}{}\n",
            successors
                .map(|next| format!(",{next}"))
                .collect::<String>()
        );
    }
    let [resources, variables, flow] = texts.map(|text| Source {
        name: "random".into(),
        text,
    });
    Program::read(chip, &resources, &variables, &flow).unwrap()
}

/// Adds every valid placement within `horizon` stages that starts with `stages`.
fn enumerate(
    problem: &Problem,
    horizon: usize,
    stages: &mut Vec<Stage>,
    found: &mut Vec<Vec<Stage>>,
) {
    let Some(edges) = problem.graph.before.get(stages.len()) else {
        found.extend(
            check::check(problem, stages, None)
                .is_ok()
                .then(|| stages.clone()),
        );
        return;
    };
    let ready = edges
        .iter()
        .map(|edge| stages[edge.block] + edge.distance)
        .max();
    for stage in ready.unwrap_or(0)..horizon {
        stages.push(stage);
        enumerate(problem, horizon, stages, found);
        stages.pop();
    }
}

#[test]
fn proofs_agree_with_enumeration() {
    let mut random = Random::default();
    let (mut shaved, mut refuted_by_sat, mut placed) = (0, 0, 0);
    for _ in 0..300 {
        let chip = random_chip(&mut random);
        let program = random_program(&chip, &mut random);
        let rules = Rules {
            share_paths: random.below(2) == 0,
            control: [Control::Strict, Control::Branches][random.below(2)],
        };
        let problem = Problem::new(&program, &chip, rules).unwrap();
        let start = list::place(&problem, 0, 0);
        check::check(&problem, &start, None).unwrap();

        for horizon in 1..=stage_count(&start).min(5) {
            let mut valid = Vec::new();
            enumerate(&problem, horizon, &mut Vec::new(), &mut valid);
            let [plain, narrow] =
                [0, u64::MAX].map(|budget| Windows::new(&problem, horizon, budget));
            let ends = |windows: &Option<Windows>| {
                windows
                    .clone()
                    .map(|windows| (windows.earliest, windows.latest))
            };
            shaved += usize::from(ends(&plain) != ends(&narrow));
            for windows in [plain, narrow] {
                let Some(windows) = windows else {
                    assert!(valid.is_empty(), "{horizon} stages ruled out: {problem:?}");
                    continue;
                };
                for (block, stage) in valid.iter().flat_map(|stages| stages.iter().enumerate()) {
                    assert!(windows.of(block).contains(stage), "{windows:?} {problem:?}");
                }
                let mut budget = Budget {
                    conflicts: u64::MAX,
                    clauses: usize::MAX,
                };
                match exact::decide(&problem, &windows, &mut budget, &|_| ()) {
                    Answer::Placed(stages) => {
                        assert!(valid.contains(&stages), "{stages:?} {problem:?}");
                        placed += 1;
                    }
                    Answer::Impossible => {
                        assert!(valid.is_empty(), "{horizon} stages refuted: {problem:?}");
                        refuted_by_sat += 1;
                    }
                    Answer::OutOfBudget | Answer::TooLarge => panic!("the budget has no end"),
                }
                if let Some(stages) = repair::repair(&problem, &windows, &start, &mut 5_000) {
                    assert!(valid.contains(&stages), "{stages:?} {problem:?}");
                }
            }
        }
    }
    assert!(
        shaved > 20 && refuted_by_sat > 20 && placed > 20,
        "the problems are too easy: {shaved} {refuted_by_sat} {placed}"
    );
}
