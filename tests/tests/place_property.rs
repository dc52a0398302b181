//! `place` against brute force, on small random programs and chips.
//!
//! The oracle here states the rules afresh, by listing every execution path.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tdopt_machine_desc::chip::{Chip, ChipCap, ChipDistances, ChipResource};
use tdopt_place::{Control, Effort, Placement, Problem, Program, Rules, Source, solve};

const MOST_BLOCKS: usize = 7;

/// Sets of variables and of later blocks are bit masks.
#[derive(Clone, Debug)]
struct Block {
    needs: [u32; 2],
    reads: u8,
    writes: u8,
    successors: u8,
}

#[derive(Debug)]
struct Case {
    chip: Chip,
    rules: Rules,
    blocks: Vec<Block>,
    /// The order of the rows in the tables.
    rows: Vec<usize>,
}

prop_compose! {
    fn resource(name: &'static str)(
        per_stage in 1..5u32,
        slack in prop::option::of(0..3u32),
        shared in any::<bool>(),
    ) -> ChipResource {
        ChipResource {
            name,
            per_stage,
            per_fold: slack.map(|slack| per_stage - 1 + slack),
            shared_between_paths: shared,
        }
    }
}

fn folds() -> impl Strategy<Value = &'static [(u32, u32)]> {
    const CHOICES: &[&[(u32, u32)]] = &[&[(0, 2), (1, 3)], &[(0, 3), (1, 2)], &[(0, 1)]];
    prop::sample::select(CHOICES)
}

prop_compose! {
    fn chip()(
        resources in [resource("A"), resource("B")],
        folds in folds(),
        caps in vec((0..2u32, 2..4u32, 0..2u32, 0..3u32), 0..2),
        distances in [0..3u32, 0..2u32, 0..2u32, 0..2u32],
    ) -> Chip {
        let cap = |(resource, period, phase, stages)| ChipCap { resource, period, phase, stages };
        let [write_read, write_write, read_write, control] = distances;
        Chip {
            name: "random",
            summary: "",
            stages: None,
            resources: resources.to_vec().leak(),
            folds,
            caps: caps.into_iter().map(cap).collect::<Vec<_>>().leak(),
            distances: ChipDistances { write_read, write_write, read_write, control },
        }
    }
}

prop_compose! {
    fn case()(
        chip in chip(),
        share_paths in any::<bool>(),
        control in prop::sample::select(vec![Control::Strict, Control::Branches]),
        blocks in vec(([0..60u32, 0..60u32], any::<[u8; 6]>()), 1..=MOST_BLOCKS),
        rows in Just(Vec::from_iter(0..MOST_BLOCKS)).prop_shuffle(),
    ) -> Case {
        let count = blocks.len();
        let blocks = blocks.into_iter().enumerate().map(|(number, (needs, bits))| Block {
            needs: [0, 1].map(|index| needs[index] % (chip.resources[index].per_stage + 1)),
            reads: bits[0] & bits[1] & 15,
            writes: bits[2] & bits[3] & 15,
            successors: bits[4] & (bits[5] | 2 << number) & ((1 << count) - (2 << number)),
        });
        Case {
            chip,
            rules: Rules { share_paths, control },
            blocks: blocks.collect(),
            rows: rows.into_iter().filter(|&row| row < count).collect(),
        }
    }
}

fn members(mask: u8) -> impl Iterator<Item = usize> {
    (0..8).filter(move |bit| mask >> bit & 1 == 1)
}

fn source(text: String) -> Source {
    Source {
        name: "random".into(),
        text,
    }
}

impl Case {
    fn program(&self) -> Program {
        let cells = |mask, prefix: &str| {
            members(mask)
                .map(|bit| format!(",{prefix}{bit}"))
                .collect::<String>()
        };
        let mut texts = ["BLOCK,A,B\n".to_owned(), String::new(), String::new()];
        for &number in &self.rows {
            let Block {
                needs: [a, b],
                reads,
                writes,
                successors,
            } = self.blocks[number];
            texts[0] += &format!("{number},{a},{b}\n");
            texts[1] += &format!(
                "{number},R{}\n{number},W{}\n",
                cells(reads, "v"),
                cells(writes, "v")
            );
            texts[2] += &format!("{number}{}\n", cells(successors, ""));
        }
        let [resources, variables, flow] = texts.map(source);
        Program::read(&self.chip, &resources, &variables, &flow).unwrap()
    }

    /// The blocks of each path from `block` to an exit.
    fn paths(&self, block: usize) -> Vec<u8> {
        match self.blocks[block].successors {
            0 => vec![1 << block],
            next => members(next)
                .flat_map(|next| self.paths(next))
                .map(|rest| rest | 1 << block)
                .collect(),
        }
    }

    fn distance(&self, from: usize, to: usize) -> Option<u32> {
        let (a, b, chip) = (&self.blocks[from], &self.blocks[to], self.chip.distances);
        let paths = self.paths(from);
        let through = paths.iter().filter(|&path| path >> to & 1 == 1).count();
        let controls = self.rules.control == Control::Strict || a.successors.count_ones() > 1;
        let rules = [
            (a.writes & b.reads != 0, chip.write_read),
            (a.writes & b.writes != 0, chip.write_write),
            (a.reads & b.writes != 0, chip.read_write),
            (controls && through < paths.len(), chip.control),
        ];
        let applying = rules
            .into_iter()
            .filter(|&(applies, _)| applies && through > 0);
        applying.map(|(_, distance)| distance).max()
    }
}

struct Oracle<'a> {
    case: &'a Case,
    paths: Vec<u8>,
    /// By the later block, then the earlier.
    distances: Vec<Vec<Option<u32>>>,
}

impl<'a> Oracle<'a> {
    fn new(case: &'a Case) -> Self {
        let numbers = 0..case.blocks.len();
        Self {
            case,
            paths: numbers
                .clone()
                .flat_map(|block| case.paths(block))
                .collect(),
            distances: numbers
                .map(|to| (0..to).map(|from| case.distance(from, to)).collect())
                .collect(),
        }
    }

    fn used(&self, stages: &[u32], resource: usize, stage: u32) -> u32 {
        let along = |&path: &u8| {
            let here = members(path).filter(|&block| stages.get(block) == Some(&stage));
            here.map(|block| self.case.blocks[block].needs[resource])
                .sum()
        };
        match self.case.rules.share_paths && self.case.chip.resources[resource].shared_between_paths
        {
            true => self.paths.iter().map(along).max().unwrap(),
            false => along(&u8::MAX),
        }
    }

    /// Whether the last of `stages` breaks no rule, given that the others break none.
    fn allows_last(&self, stages: &[u32]) -> bool {
        let (chip, (&stage, earlier)) = (&self.case.chip, stages.split_last().unwrap());
        let mut order = earlier.iter().zip(&self.distances[earlier.len()]);
        let used = |resource, stage| self.used(stages, resource, stage);
        let within_limits = |(index, resource): (usize, &ChipResource)| {
            let joint = |&(low, high): &(u32, u32)| used(index, low) + used(index, high);
            used(index, stage) <= resource.per_stage
                && resource
                    .per_fold
                    .is_none_or(|most| chip.folds.iter().all(|fold| joint(fold) <= most))
        };
        let within_cap = |cap: &ChipCap| {
            let covered =
                (0..=*stages.iter().max().unwrap()).filter(|stage| stage % cap.period == cap.phase);
            covered
                .filter(|&stage| used(cap.resource as usize, stage) > 0)
                .count()
                <= cap.stages as usize
        };
        order.all(|(from, distance)| distance.is_none_or(|distance| from + distance <= stage))
            && chip.resources.iter().enumerate().all(within_limits)
            && chip.caps.iter().all(within_cap)
    }

    fn allows(&self, stages: &[u32]) -> bool {
        (1..=stages.len()).all(|placed| self.allows_last(&stages[..placed]))
    }

    fn can_finish(&self, stages: &[u32], length: u32) -> bool {
        stages.len() == self.case.blocks.len()
            || (0..length).any(|stage| {
                let longer = [stages, &[stage]].concat();
                self.allows_last(&longer) && self.can_finish(&longer, length)
            })
    }
}

fn stages_in(csv: Vec<u8>, count: usize) -> Vec<u32> {
    let mut stages = vec![None; count];
    for line in String::from_utf8(csv).unwrap().lines() {
        let cells: Vec<u32> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        for &block in &cells[1..] {
            assert_eq!(stages[block as usize].replace(cells[0]), None);
        }
    }
    stages.into_iter().map(Option::unwrap).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_placement_is_shorter_than_the_answer(case in case()) {
        let (program, oracle) = (case.program(), Oracle::new(&case));
        let problem = Problem::new(&program, &case.chip, case.rules).unwrap();
        let solution = solve(&problem, Effort::Quick, &|_| ()).unwrap();
        let stages = stages_in(solution.placement.to_csv(&problem), case.blocks.len());
        let last = *stages.iter().max().unwrap();
        prop_assert!(oracle.allows(&stages));
        prop_assert!(!oracle.can_finish(&[], last));
        prop_assert_eq!(solution.lower_bound, last as usize + 1);
    }

    #[test]
    fn the_checker_agrees_on_every_move_of_one_block(case in case()) {
        let (program, oracle) = (case.program(), Oracle::new(&case));
        let problem = Problem::new(&program, &case.chip, case.rules).unwrap();
        let solution = solve(&problem, Effort::Quick, &|_| ()).unwrap();
        let best = stages_in(solution.placement.to_csv(&problem), case.blocks.len());
        let length = solution.placement.stage_count() as u32 + 1;
        let moves = (0..best.len()).flat_map(|block| (0..length).map(move |stage| (block, stage)));
        for (block, stage) in moves {
            let mut stages = best.clone();
            stages[block] = stage;
            let rows = (0..length).map(|stage| {
                let blocks = (0..stages.len()).filter(|&block| stages[block] == stage);
                format!("{stage}{}\n", blocks.map(|block| format!(",{block}")).collect::<String>())
            });
            let verdict = Placement::read(&problem, &source(rows.collect()));
            prop_assert_eq!(verdict.is_ok(), oracle.allows(&stages), "{:?} {:?}", stages, verdict);
        }
    }

    #[test]
    fn the_dependences_written_are_those_of_the_rules(case in case()) {
        let program = case.program();
        let problem = Problem::new(&program, &case.chip, case.rules).unwrap();
        let mut written: Vec<Vec<_>> = (0..case.blocks.len()).map(|to| vec![None; to]).collect();
        let table = String::from_utf8(problem.dependences_csv(false).unwrap()).unwrap();
        for line in table.lines().skip(1) {
            let cell = |column| line.split(',').nth(column).unwrap().parse::<u32>().unwrap();
            written[cell(1) as usize][cell(0) as usize] = Some(cell(4));
        }
        prop_assert_eq!(written, Oracle::new(&case).distances);
    }
}
