//! Gives a counted loop a countdown, inside its own exit test, which `set_up` makes a hardware loop.
//!
//! Invariant: the body runs as often as before. The countdown never exceeds the iterations that remain,
//! and the old test then decides whether to count again, so no overflow can make it wrong.
//! Legal when: the loop is one block of plain instructions, and nothing reads the loop's register.

use super::copy::Shape;
use crate::passes::Context;
use tdopt_asm::machine::{Flow, Op, Target, mask};
use tdopt_ir::analysis::branch::{self, Relation};
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::trip_count::Counter;
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Phi, Var, constant, tuning};

/// Well short of any limit on the length, since spills may come.
const MOST_INSTRUCTIONS: u32 = 500;

pub(in crate::passes) fn count_down(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let mut has_changed = false;
    let is_wanted = cx.options.hardware_loops && !cx.target.isa.hardware_loops.is_empty();
    let Some(survey) = is_wanted
        .then(|| Survey::new(cx.target, function))
        .flatten()
    else {
        return false;
    };
    let shapes = Shape::all(&survey, function).into_iter();
    let suitable = shapes.filter(|shape| {
        shape.iterations >= tuning::HARDWARE_LOOP_ITERATIONS * shape.entries
            && suits(cx.target, function, shape)
    });
    let counted =
        suitable.filter_map(|shape| Some((Counter::find(&survey, function, shape.each)?, shape)));
    for (counter, shape) in Vec::from_iter(counted) {
        let origin = function[counter.block].last_origin();
        if convert(&survey, function, &shape, counter, origin).is_some() {
            cx.note("loops given a countdown", origin);
            has_changed = true;
        }
    }
    has_changed
}

pub(super) fn suits(target: &Target, function: &Function, shape: &Shape) -> bool {
    let block = &function[shape.header()];
    let compares_itself = block
        .branch(target)
        .is_some_and(|branch| target.info(branch.opcode).implicit_uses.is_empty());
    shape.original.0.len() == 1
        && shape.insts <= MOST_INSTRUCTIONS
        && compares_itself
        && block.insts[..block.body_length(target)]
            .iter()
            .all(|inst| is_plain(target, inst))
}

pub(super) fn is_plain(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    info.flow == Flow::Next
        && info.record.has_exact_size
        && !info.record.has_side_effects
        && inst.transfer.is_none()
}

/// Emits a number of iterations that surely remain, with the counter's variable at its start.
fn emit_count(survey: &Survey, out: &mut Emitter, counter: &Counter) -> Option<Var> {
    let size = counter.step.unsigned_abs();
    (size.is_power_of_two() && counter.is_whole_width(survey)).then_some(())?;
    let (start, limit) = (counter.emit_start(survey, out)?, counter.emit_limit(out)?);
    let (low, mut high, rising) = if counter.step > 0 {
        (start, limit, counter.relation)
    } else {
        (limit, start, counter.relation.mirrored())
    };
    if let Some(is_signed) = rising.as_less() {
        high = out.binary(
            if is_signed {
                Op::MaxSigned
            } else {
                Op::MaxUnsigned
            },
            high,
            low,
        )?;
    }
    let mut distance = out.binary(Op::Sub, high, low)?;
    if size == 1 {
        return Some(distance);
    }
    if rising != Relation::DIFFERENT {
        distance = out.with_number(Op::Add, distance, size as i64 - 1)?;
    }
    out.with_number(Op::ShiftRight, distance, size.ilog2().into())
}

/// The step of a counter from `current` to `next`, and the branch back to `header`.
pub(in crate::passes) fn emit_countdown(
    target: &Target,
    function: &mut Function,
    [current, next]: [Var; 2],
    header: BlockId,
) -> Option<[Inst; 2]> {
    let sides = [constant::zero_register(target)?, next];
    let test = branch::build(
        target,
        function,
        Relation::less(true),
        target.isa.address_width,
        sides,
    )?;
    let [mut branch] = <[Inst; 1]>::try_from(test).ok()?;
    branch.set_destination(header);
    branch.flags = Flags::COUNTDOWN;
    Some([idiom::sum(target, next, current, -1)?, branch])
}

fn convert(
    survey: &Survey,
    function: &mut Function,
    shape: &Shape,
    mut counter: Counter,
    origin: Option<u32>,
) -> Option<()> {
    let (target, header, width) = (
        survey.target,
        shape.header(),
        survey.target.isa.address_width,
    );
    let exact = counter.constant.filter(|&count| count <= mask(width) / 2);
    let old = function[header].phis.clone();
    let outer = Vec::from_iter(old.iter().map(|phi| function.new_var_like(phi.def)));
    if let Some(variable) = &mut counter.variable {
        variable.start = outer[old.iter().position(|phi| phi.def == variable.current)?];
    }
    let mut out = Emitter::new(target, function, origin);
    let count = match exact {
        Some(count) => out.constant(count)?,
        None => emit_count(survey, &mut out, &counter)?,
    };
    let (current, next, setup) = (out.fresh(), out.fresh(), out.insts);
    let countdown = emit_countdown(target, function, [current, next], header)?;

    let start = function.add_block(Block {
        insts: setup,
        next: Some(header),
        weight: shape.entries,
        ..Block::default()
    });
    let mut end = Block {
        next: Some(counter.exit),
        weight: shape.entries,
        ..Block::default()
    };
    let test = function[header].insts.pop();
    if exact.is_none() {
        let is_taken_to_stay = test.as_ref().and_then(Inst::destination) == Some(header);
        (end.insts, end.next) = (Vec::from_iter(test), function[header].next);
        end.taken = if is_taken_to_stay {
            tuning::HARDWARE_LOOP_RECOUNTS
        } else {
            1.0 - tuning::HARDWARE_LOOP_RECOUNTS
        };
        end.redirect(header, start);
    }
    let end = function.add_block(end);
    function[shape.preheader].next = Some(start);
    function[counter.exit].rename_predecessor(header, end);
    for (place, (phi, &def)) in old.iter().zip(&outer).enumerate() {
        let mut inputs = vec![(shape.preheader, phi.input(shape.preheader))];
        inputs.extend(exact.is_none().then_some((end, phi.input(header))));
        function[start].phis.push(Phi { def, inputs });
        function[header].phis[place].inputs = vec![(start, def), (header, phi.input(header))];
    }
    let body = &mut function[header];
    body.phis.push(Phi {
        def: current,
        inputs: vec![(start, count), (header, next)],
    });
    body.insts
        .extend(countdown.into_iter().map(|inst| inst.at(origin)));
    (body.next, body.taken) = (Some(end), 1.0 - shape.entries / shape.iterations);
    Some(())
}
