//! `tdopt analyze`: snapshots of `tests/targets/TARGET/analyze/CASE.s`, and what must hold of its
//! figures on random programs.
//!
//! A comment such as `test: json, control, dependence` asks for those forms beside the text.

use tdopt_asm as asm;
use tdopt_asm::machine::{BARRIER, Machine, Target};
use tdopt_asm::pipeline::Pipeline;
use tdopt_cli::report::dot::{Dot, GraphKind};
use tdopt_cli::report::text::Text;
use tdopt_cli::report::timing::{Analysis, analyze};
use tdopt_ir::dependence::Graph;
use tdopt_ir::{Inst, Unit, cost};
use tdopt_opt::{Level, Options, Program, optimize};
use tdopt_tests::operands::Dice;
use tdopt_tests::programs::generate;

const SEEDS: u64 = 8;

#[test]
fn cases() {
    insta::glob!("../targets", "*/analyze/*.s", |path| {
        let folder = path.parent().unwrap();
        let is_named = |machine: &&&Machine| folder.parent().unwrap().ends_with(machine.name());
        let machine = tdopt::MACHINES.iter().find(is_named).unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        let analysis = &analyze(machine, text.as_bytes(), &Options::default()).unwrap();
        let has_colour = false;
        let mut shown = Text {
            analysis,
            has_colour,
        }
        .to_string();
        let forms = text.lines().filter_map(|line| line.split_once(" test: "));
        for form in forms.flat_map(|(_, list)| list.split(", ")) {
            let graph = |kind| Dot { analysis, kind }.to_string();
            shown += &match form {
                "json" => serde_json::to_string_pretty(analysis).unwrap() + "\n",
                "control" => graph(GraphKind::Control),
                "dependence" => graph(GraphKind::Dependence),
                _ => panic!("{}: what is `{form}`?", path.display()),
            };
        }
        insta::with_settings!({
            snapshot_path => folder,
            prepend_module_to_snapshot => false,
            snapshot_suffix => "",
            omit_expression => true,
        }, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), shown);
        });
    });
}

fn for_random_programs(check: impl Fn(&'static Machine, &str, &Options, &Analysis)) {
    for machine in tdopt_tests::simulated_machines() {
        let target = Target::new(machine);
        for seed in 0..SEEDS {
            let text = generate(&target, seed).subject.text();
            let mut options = Options::default();
            options.assume_no_volatile = seed % 2 == 0;
            let analysis = analyze(machine, text.as_bytes(), &options).unwrap();
            println!("{} seed {seed}", machine.name());
            check(machine, &text, &options, &analysis);
        }
    }
}

#[test]
fn cycles_are_the_optimizers_and_the_blocks_add_up_to_them() {
    for_random_programs(|machine, text, options, analysis| {
        let mut options = options.clone();
        options.level = Level::O0;
        let report = optimize(machine, text.as_bytes(), &options).unwrap().report;
        assert_eq!(analysis.functions.len(), report.functions.len());
        for (function, reported) in analysis.functions.iter().zip(&report.functions) {
            assert_eq!(function.cycles, reported.cycles.before);
            assert_eq!(function.instructions, reported.instructions);
            assert!(function.lower_bound <= function.cycles);
            let mut sum = function.untimed_instructions as f64 + function.fetch;
            for block in &function.blocks {
                sum += block.weight * block.cycles as f64;
                for exit in &block.exits {
                    let lost = exit.penalty as f64 + exit.carried;
                    sum += block.weight * exit.probability * lost;
                }
            }
            assert!(
                (sum - function.cycles as f64).abs() <= 0.501,
                "{function:#?}"
            );
        }
    });
}

#[test]
fn on_a_single_issue_core_every_cycle_has_an_explanation() {
    for_random_programs(|machine, _, _, analysis| {
        let blocks = analysis.functions.iter().flat_map(|each| &each.blocks);
        for block in blocks.filter(|_| machine.core.issue_width == 1) {
            let slots = block.instructions.iter().filter_map(|step| step.slot);
            let busy: u64 = slots.map(|slot| slot.issue_cycles + slot.penalty).sum();
            let stalled: u64 = block.stalls.iter().map(|stall| stall.cycles).sum();
            assert_eq!(busy + stalled, block.cycles, "{block:#?}");
        }
    });
}

/// A random order that the scheduler could choose.
fn shuffle(target: &Target, insts: &[Inst], dice: &mut Dice) -> Vec<Inst> {
    let (mut graph, mut shuffled) = (Graph::default(), Vec::new());
    let stays = |inst: &Inst| inst.is_boundary() || target.info(inst.opcode).is_terminator();
    for region in insts.split_inclusive(stays) {
        let (free, last) = region.split_at(region.iter().take_while(|inst| !stays(inst)).count());
        graph.build(target, free, true);
        let mut order = Vec::new();
        while order.len() < free.len() {
            let is_ready = |node: &u32| {
                let mut before = graph.incoming(*node).iter();
                !order.contains(node) && before.all(|edge| order.contains(&edge.from))
            };
            let ready = Vec::from_iter((0..free.len() as u32).filter(is_ready));
            order.push(dice.pick(&ready));
        }
        shuffled.extend(graph.arrange(target, free, &order));
        shuffled.extend_from_slice(last);
    }
    shuffled
}

#[test]
fn no_order_of_a_block_beats_its_bound() {
    for_random_programs(|machine, text, options, analysis| {
        let target = Target::new(machine);
        let source = asm::read(&target, text.as_bytes()).unwrap();
        let unit = Unit::new(&target, &source);
        let mut program = Program::new(&target, &source, &unit, options).unwrap();
        let (mut pipeline, mut dice) = (Pipeline::new(&target), Dice::default());
        let functions = std::mem::take(&mut program.functions);
        for (analyzed, timed) in functions.into_iter().zip(&analysis.functions) {
            let Some(mut analyzed) = analyzed else {
                continue;
            };
            program.prepare(&mut analyzed);
            for ((_, block), timed) in analyzed.function.laid_out().zip(&timed.blocks) {
                let is_known = block.insts.iter().any(|inst| inst.opcode != BARRIER);
                assert_eq!(timed.lower_bound > 0, is_known);
                assert!(timed.lower_bound <= timed.cycles, "{timed:#?}");
                assert!(timed.critical_path.cycles <= timed.cycles, "{timed:#?}");
                for _ in 0..10 {
                    pipeline.restart();
                    let order = shuffle(&target, &block.insts, &mut dice);
                    let cycles = cost::run(&target, &mut pipeline, &order);
                    assert!(timed.lower_bound <= cycles, "{cycles} cycles: {timed:#?}");
                }
            }
        }
    });
}
