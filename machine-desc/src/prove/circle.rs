//! Finds rules that could rewrite one instruction in a circle.
//!
//! Take the multiset of an instruction's register inputs, ordered by when each was computed. A rule
//! that looks through an input, and keeps only what that was computed from, makes the multiset
//! smaller, which cannot go on for ever. So a circle either has no such rule, or has one that makes
//! the multiset larger. Within those, a rule follows another if it can match the other's replacement
//! under the conditions of both.

use super::QUICK_CONFLICTS;
use super::instance::Instance;
use crate::bitvec::{Answer, Terms};
use crate::model::*;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
enum Inputs {
    Shrink,
    Stay,
    Grow,
}

/// The places in `isa.rules` of the rules of one circle, in order.
pub(super) fn find(isa: &Isa) -> Option<Vec<usize>> {
    let changes = Vec::from_iter(isa.rules.iter().map(|rule| change(isa, rule)));
    let mut known = FxHashMap::default();
    (0..changes.len())
        .filter(|&start| changes[start] != Inputs::Shrink)
        .find_map(|start| {
            let counts =
                |rule: usize| changes[start] == Inputs::Grow || changes[rule] != Inputs::Shrink;
            // Most rules lead nowhere by their opcodes alone, and need no solver.
            way_back(isa, start, |_, next| counts(next))?;
            way_back(isa, start, |last, next| {
                counts(next)
                    && *known
                        .entry((last, next))
                        .or_insert_with(|| can_follow(isa, last, next))
            })
        })
}

fn made(rule: &Rule) -> Option<Template> {
    match rule.result {
        Replacement::Instruction(template) => Some(template),
        _ => None,
    }
}

/// The shortest chain of rules from `start` to itself.
fn way_back(
    isa: &Isa,
    start: usize,
    mut follows: impl FnMut(usize, usize) -> bool,
) -> Option<Vec<usize>> {
    let mut chains = VecDeque::from([vec![start]]);
    let mut is_reached = vec![false; isa.rules.len()];
    while let Some(chain) = chains.pop_front() {
        let last = chain[chain.len() - 1];
        for next in made(&isa.rules[last]).map_or(&[][..], |template| isa[template.opcode].rules) {
            let next = next.index();
            if is_reached[next] || !follows(last, next) {
                continue;
            } else if next == start {
                return Some(chain);
            }
            is_reached[next] = true;
            chains.push_back([&chain[..], &[next]].concat());
        }
    }
    None
}

fn name(input: PatternInput) -> Option<u8> {
    match input {
        PatternInput::Variable(name) | PatternInput::Produced(_, Some(name)) => Some(name),
        _ => None,
    }
}

fn is_below(pattern: Pattern, variable: u8) -> bool {
    pattern.inputs.iter().any(|&(_, input)| {
        name(input) == Some(variable)
            || matches!(input, PatternInput::Produced(inner, _) if is_below(inner, variable))
    })
}

fn change(isa: &Isa, rule: &Rule) -> Inputs {
    let Some(template) = made(rule) else {
        return Inputs::Shrink;
    };
    let inputs = rule.variants[0].pattern.inputs;
    let previous = inputs
        .iter()
        .find(|input| input.0 == 0)
        .and_then(|input| name(input.1));
    let mut kept = Vec::new();
    for (&argument, slot) in template.args.iter().zip(isa[template.opcode].operands) {
        match argument {
            _ if slot.read.is_none() => {}
            Argument::Variable(0) => kept.extend(previous),
            Argument::Variable(variable) => kept.push(variable),
            Argument::Register(reg) if isa[reg].constant.is_some() => {}
            Argument::Register(reg)
                if inputs
                    .iter()
                    .any(|input| input.1 == PatternInput::Register(reg)) => {}
            _ => return Inputs::Grow,
        }
    }
    let dropped = Vec::from_iter(inputs.iter().filter_map(|input| match input.1 {
        PatternInput::Produced(inner, name) if name.is_none_or(|name| !kept.contains(&name)) => {
            Some(inner)
        }
        _ => None,
    }));
    let is_added = |&variable: &u8| {
        let had = inputs
            .iter()
            .filter(|input| name(input.1) == Some(variable))
            .count();
        let has = kept.iter().filter(|&&other| other == variable).count();
        has > had && !dropped.iter().any(|&inner| is_below(inner, variable))
    };
    match (kept.iter().any(is_added), dropped.is_empty()) {
        (true, _) => Inputs::Grow,
        (false, true) => Inputs::Stay,
        (false, false) => Inputs::Shrink,
    }
}

/// Whether rule `next` may match what rule `last` makes. In doubt, it may.
fn can_follow(isa: &Isa, last: usize, next: usize) -> bool {
    let (last, next) = (&isa.rules[last], &isa.rules[next]);
    let args = made(last).map_or(&[][..], |template| template.args);
    next.variants.iter().any(|&RuleVariant { pattern, .. }| {
        let clashes =
            pattern
                .inputs
                .iter()
                .any(|&(at, input)| match (args[usize::from(at)], input) {
                    (Argument::Register(given), PatternInput::Register(wanted)) => given != wanted,
                    (Argument::Register(given), PatternInput::Produced(..)) => {
                        isa[given].constant.is_some()
                    }
                    _ => false,
                });
        let terms = &mut Terms::new();
        let Instance {
            applies: first,
            made,
            ..
        } = Instance::new(isa, last, last.variants[0].pattern, terms);
        let Instance {
            applies: second,
            matched,
            ..
        } = Instance::new(isa, next, pattern, terms);
        let mut both = terms.binary(Op::And, first, second);
        for &(at, _) in pattern.inputs {
            let at = usize::from(at);
            let width = match isa[pattern.opcode].operands[at].kind {
                OperandKind::Register(class) => isa[class].width.min(64) as u8,
                _ => isa.address_width,
            };
            let [given, wanted] = [made[at], matched[at]].map(|value| terms.resize(value, width));
            let is_same = terms.binary(Op::Equal, given, wanted);
            both = terms.binary(Op::And, both, is_same);
        }
        !clashes && terms.solve(both, 10 * QUICK_CONFLICTS) != Answer::Never
    })
}
