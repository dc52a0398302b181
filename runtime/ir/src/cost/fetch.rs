//! What a jump loses when the instruction that it goes to lies in two fetched words.

use crate::{BlockId, BlockMap, Function, Inst};
use tdopt_asm::machine::{Features, Target};

/// What is expected of the directive before an aligned block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    /// It adds nothing.
    Met,
    Padded,
    /// Only the linker knows.
    Unknown,
}

impl Alignment {
    /// How many no-ops of `grain` bytes it adds, on average.
    pub fn no_ops(self, target: &Target, grain: u32) -> f32 {
        match self {
            Alignment::Met => 0.0,
            Alignment::Padded => 1.0,
            Alignment::Unknown => (u32::from(target.core.fetch_bytes) / grain - 1) as f32 / 2.0,
        }
    }
}

/// The size of the shortest instruction.
pub fn shortest(target: &Target, features: Features) -> u32 {
    let nop = Inst::of(target, &target.isa.nop, &[]);
    nop.map_or(target.isa.instruction_size.into(), |nop| {
        nop.size(target, features)
    })
    .max(1)
}

/// The same, if an instruction of the function can straddle two words at a cost.
pub fn grain(target: &Target, function: &Function) -> Option<u32> {
    (target.core.straddle_penalty > 0)
        .then(|| shortest(target, function.features))
        .filter(|&grain| grain < target.isa.instruction_size.into())
}

/// The cycles that a jump to a block loses on average, if nothing aligns it.
pub fn straddle(target: &Target, function: &Function, id: BlockId) -> f32 {
    let first = function[id].insts.first().zip(grain(target, function));
    first.map_or(0.0, |(first, grain)| {
        let size = first
            .size(target, function.features)
            .min(target.isa.instruction_size.into());
        let share = size.saturating_sub(grain) as f32 / f32::from(target.core.fetch_bytes);
        share.min(1.0) * f32::from(target.core.straddle_penalty)
    })
}

/// How often a call, a jump or a taken branch comes to each block. Jumps must be closed.
pub fn jumped_to(function: &Function) -> BlockMap<f32> {
    let mut weights = function.per_block(0.0);
    weights[function.entry()] = 1.0;
    for (_, block) in function.laid_out() {
        for to in block.successors().filter(|&to| block.next != Some(to)) {
            weights[to] += block.edge_weight(to);
        }
    }
    weights
}

/// The cycles and the bytes that straddling and aligning cost a function.
pub fn fetch_cost(target: &Target, function: &Function) -> (f32, f32) {
    let Some(grain) = grain(target, function) else {
        return (0.0, 0.0);
    };
    let (jumped, mut fallen) = (jumped_to(function), 0.0);
    let (mut cycles, mut bytes) = (0.0, 0.0);
    for (id, block) in function.laid_out() {
        match block
            .alignment
            .map(|alignment| alignment.no_ops(target, grain))
        {
            Some(no_ops) => {
                (cycles, bytes) = (cycles + fallen * no_ops, bytes + no_ops * grain as f32)
            }
            None => cycles += jumped[id] * straddle(target, function, id),
        }
        fallen = block.next.map_or(0.0, |next| block.edge_weight(next));
    }
    (cycles, bytes)
}
