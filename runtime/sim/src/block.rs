//! Runs of steps that are carried out and priced as one.

use crate::operations::Operation;
use crate::program::{After, Program};
use std::ops::Range;

/// So that four bits for each access fit in a word, which `timing` relies on.
pub(crate) const MOST_ACCESSING_STEPS: usize = 16;

pub(crate) struct Block {
    pub steps: Range<u32>,
    pub operations: Range<usize>,
    pub bytes: Range<u64>,
    pub instructions: u64,
    /// One for each load and store among its operations.
    pub accesses: Vec<Access>,
    /// That of its last step.
    pub after: After,
    /// The address of its last step.
    pub last_address: u64,
    /// The block that it falls into, and where it last jumped to, with the block there.
    pub next: Option<usize>,
    pub jumped: Option<(u64, usize)>,
    pub runs: u64,
    pub cycles: u64,
}

pub(crate) struct Access {
    pub step: u32,
    pub is_store: bool,
    pub bytes: u8,
    /// It is the first of its step, and so the one that the pipeline model is told of.
    pub is_first: bool,
}

impl Block {
    /// The longest block that starts with this step, which is an instruction.
    pub fn from(program: &Program, first: u32) -> Block {
        let (mut end, mut accessing) = (first as usize, 0);
        while program.steps[end].is_instruction() && accessing < MOST_ACCESSING_STEPS {
            let step = &program.steps[end];
            accessing += usize::from(accesses(program, end as u32).next().is_some());
            end += 1;
            if !matches!(step.after, After::Next) {
                break;
            }
        }
        Block::of(program, first..end as u32)
    }

    pub fn of(program: &Program, steps: Range<u32>) -> Block {
        let own = &program.steps[steps.start as usize..steps.end as usize];
        let (first, last) = (&own[0], &own[own.len() - 1]);
        Block {
            operations: first.operations.start as usize..last.operations.end as usize,
            bytes: first.bytes.start..last.bytes.end,
            instructions: own.iter().map(|step| u64::from(step.count)).sum(),
            accesses: steps
                .clone()
                .flat_map(|step| accesses(program, step))
                .collect(),
            after: last.after.clone(),
            last_address: last.bytes.start,
            steps,
            next: None,
            jumped: None,
            runs: 0,
            cycles: 0,
        }
    }

    /// The step to which one of its operations belongs, counted from its first.
    pub fn step_of(&self, program: &Program, operation: usize) -> u32 {
        let own = &program.steps[self.steps.start as usize..self.steps.end as usize];
        let at = self.operations.start + operation;
        self.steps.start + own.partition_point(|step| step.operations.end as usize <= at) as u32
    }
}

fn accesses(program: &Program, step: u32) -> impl Iterator<Item = Access> {
    let own = &program.steps[step as usize].operations;
    let operations = &program.operations.list[own.start as usize..own.end as usize];
    let kinds = operations.iter().filter_map(|operation| match operation {
        Operation::Load { size, .. } => Some((false, *size)),
        Operation::Store { size, .. } => Some((true, *size)),
        _ => None,
    });
    kinds
        .enumerate()
        .map(move |(at, (is_store, bytes))| Access {
            bytes,
            step,
            is_store,
            is_first: at == 0,
        })
}
