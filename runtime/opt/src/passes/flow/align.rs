//! Aligns the blocks that hot jumps go to, on a core that loses time when an instruction there lies in
//! two fetched words.
//!
//! A short instruction goes first where one can. Otherwise the block gets a directive, which a linker honours after it has shortened calls. Where control
//! falls in, an earlier instruction takes its long form if that spares the no-op.

use super::relaxation::lengthened;
use crate::passes::Context;
use tdopt_asm::machine::Target;
use tdopt_asm::pipeline::Pipeline;
use tdopt_ir::cost::{self, Alignment};
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, compound, tuning};

pub(in crate::passes) fn align(cx: &mut Context, function: &mut Function) -> bool {
    let target = cx.target;
    function
        .blocks
        .iter_mut()
        .for_each(|block| block.alignment = None);
    function
        .insts_mut()
        .for_each(|inst| inst.flags.set(Flags::LONG, false));
    let Some(grain) = cost::grain(target, function) else {
        return false;
    };
    // The length of a hardware loop is given in instructions of one size.
    let is_loop_end = |inst: &Inst| {
        target
            .isa
            .hardware_loops
            .iter()
            .any(|each| each.end == inst.opcode)
    };
    if function.restriction.is_some() || function.insts().any(is_loop_end) {
        return false;
    }
    let mut count = start_short(target, function, grain);
    let (word, total) = (
        u32::from(target.core.fetch_bytes),
        cost::price(target, function),
    );
    let per_byte = (tuning::PADDING_DISCOUNT * cx.weight_of_size * total.cycles
        / total.bytes.max(1) as f64) as f32;
    let (jumped, is_far) = (
        cost::jumped_to(function),
        lengthened(target, cx.source, function),
    );
    let mut offset = Offset {
        word,
        known: None,
        widest: None,
    };
    let mut fallen = 0.0;
    for id in function.order.clone() {
        let gain = jumped[id] * cost::straddle(target, function, id);
        let alignment = match offset.padding() {
            Some(0) => Alignment::Met,
            Some(padding)
                if fallen > 0.0 && offset.widest.is_some_and(|each| each.2 == padding) =>
            {
                Alignment::Met
            }
            Some(_) => Alignment::Padded,
            None => Alignment::Unknown,
        };
        let padding = match offset.padding() {
            Some(0) => 0.0,
            Some(bytes) => bytes as f32,
            None => (word - grain) as f32 / 2.0,
        };
        let loss = fallen * alignment.no_ops(target, grain) + per_byte * padding;
        // The entry costs little more once anything in its section is aligned, and tells where the rest lies.
        let leads = id == function.entry() && has_hot_target(target, function, &jumped);
        if gain > loss || leads {
            if let (Alignment::Met, Some(1..), Some((block, place, _))) =
                (alignment, offset.padding(), offset.widest)
            {
                function[block].insts[place].flags.set(Flags::LONG, true);
            }
            function[id].alignment = Some(alignment);
            (offset.known, offset.widest, count) = (Some(0), None, count + 1);
        }
        offset.pass(target, function, id, is_far[id]);
        fallen = function[id]
            .next
            .map_or(0.0, |next| function[id].edge_weight(next));
    }
    cx.log.count("blocks aligned", count);
    count > 0
}

/// Moves a short instruction up to each place that a jump or a return comes to, if that costs no time.
fn start_short(target: &Target, function: &mut Function, grain: u32) -> u32 {
    const WINDOW: usize = 6;
    let (jumped, features, mut count) = (cost::jumped_to(function), function.features, 0);
    let mut pipeline = Pipeline::new(target);
    let mut cycles = |insts: &[Inst]| {
        pipeline.restart();
        cost::run(target, &mut pipeline, insts)
    };
    for id in function.order.clone() {
        let insts = &mut function[id].insts;
        for start in 0..insts.len() {
            let is_landing = if start == 0 {
                jumped[id] > 0.0
            } else {
                insts[start - 1].is_call()
            };
            if !is_landing || insts[start].size(target, features) <= grain {
                continue;
            }
            let end = insts.len().min(start + WINDOW);
            let (head, before) = (insts[start..end].to_vec(), cycles(&insts[start..end]));
            let can_lead = |&place: &usize| {
                let (inst, earlier) = (&head[place], &head[..place]);
                inst.size(target, features) == grain
                    && target.info(inst.opcode).is_pure
                    && !inst.is_fixed()
                    && inst.stack_change == 0
                    && earlier
                        .iter()
                        .all(|other| !other.is_boundary() && inst.is_independent_of(target, other))
            };
            let mut orders = (1..head.len() - usize::from(end < insts.len()))
                .filter(can_lead)
                .map(|place| {
                    let mut order = head.clone();
                    order[..=place].rotate_right(1);
                    order
                });
            if let Some(order) = orders.find(|order| cycles(order) <= before) {
                insts.splice(start..end, order);
                count += 1;
            }
        }
    }
    count
}

fn has_hot_target(target: &Target, function: &Function, jumped: &BlockMap<f32>) -> bool {
    function
        .order
        .iter()
        .any(|&id| jumped[id] * cost::straddle(target, function, id) > 1.0)
}

/// The place within a word that the code so far leads to.
struct Offset {
    word: u32,
    known: Option<u32>,
    /// The latest instruction since the last aligned block that has a long form, and what that adds.
    widest: Option<(BlockId, usize, u32)>,
}

impl Offset {
    fn padding(&self) -> Option<u32> {
        self.known.map(|known| (self.word - known) % self.word)
    }

    fn pass(&mut self, target: &Target, function: &Function, id: BlockId, is_far: bool) {
        for (place, inst) in function[id].insts.iter().enumerate() {
            let (record, size) = (
                &target.isa[inst.opcode],
                inst.size(target, function.features),
            );
            let (long, is_branch) = (u32::from(record.size), inst.destination().is_some());
            let is_exact = record.has_exact_size && record.near_size.is_none();
            self.known = self
                .known
                .filter(|_| is_exact)
                .map(|known| (known + if is_branch && is_far { long } else { size }) % self.word);
            let can_widen =
                size < long && record.count == 1 && !is_branch && !compound::is_part(target, inst);
            if can_widen && place > 0 && !inst.is_boundary() && !target.isa.long_form.0.is_empty() {
                self.widest = Some((id, place, long - size));
            }
        }
    }
}
