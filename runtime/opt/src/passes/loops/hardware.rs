//! Hardware loops, in three steps. In SSA form a counted loop gets a countdown, inside its own exit
//! test. After allocation the countdown becomes the description's `Setup` and `End`. Once nothing
//! moves any more, `Setup` gets the body's length.
//!
//! Invariant: the body runs as often as before. The countdown never exceeds the iterations that remain,
//! and the old test then decides whether to count again, so no overflow can make it wrong.
//! Legal when: the loop is one block of plain instructions, and nothing reads the loop's register.

use super::copy::Shape;
use crate::passes::Context;
use tdopt_asm::machine::{Flow, HardwareLoop, Op, OperandKind, Target, mask};
use tdopt_ir::analysis::branch::{self, Branch, Relation};
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::analysis::trip_count::Counter;
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Operand, Phi, Var, constant, tuning};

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
        && has_plain_body(target, block)
}

fn has_plain_body(target: &Target, block: &Block) -> bool {
    block.insts[..block.body_length(target)].iter().all(|inst| {
        let info = target.info(inst.opcode);
        info.flow == Flow::Next
            && info.record.has_exact_size
            && !info.record.has_side_effects
            && inst.transfer.is_none()
    })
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
    let mut registers = (0..target.isa.registers.len() as u32).map(Var);
    let zero = registers.find(|&var| constant::hardwired(target, var) == Some(0))?;
    let (current, next, setup) = (out.fresh(), out.fresh(), out.insts);
    let mut countdown = vec![idiom::sum(target, next, current, -1)?];
    countdown.extend(
        branch::build(target, function, Relation::less(true), width, [zero, next])
            .filter(|test| test.len() == 1)?,
    );
    countdown[1].set_destination(header);
    countdown[1].flags = Flags::COUNTDOWN;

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

/// Turns each countdown that allocation left whole into a hardware loop. Jumps must be closed.
pub(in crate::passes) fn set_up(cx: &mut Context, function: &mut Function) -> bool {
    let known = function.blocks.len();
    let target = cx.target;
    let Some(described) = target
        .isa
        .hardware_loops
        .first()
        .filter(|_| cx.options.hardware_loops)
    else {
        return false;
    };
    let liveness = Liveness::new(target, function);
    for id in function.order.clone() {
        let Some((place, counter)) = countdown(target, function, &liveness, described, id) else {
            continue;
        };
        let operands = target.isa[described.setup]
            .operands
            .iter()
            .map(|slot| match slot.kind {
                OperandKind::Immediate(kind) => Operand::Imm(target.isa[kind].max),
                _ => counter.into(),
            });
        let frozen = |inst: Inst| Inst {
            flags: Flags::FROZEN,
            ..inst
        };
        let setup = frozen(Inst::new(described.setup, operands.collect()));
        let body = &mut function[id];
        cx.note(
            "hardware loops set up",
            body.insts.pop().and_then(|branch| branch.origin),
        );
        body.insts.remove(place);
        body.insts.push(frozen(Inst::new(
            described.end,
            [Operand::Block(id)].into_iter().collect(),
        )));
        // The labels and their alignment go before the setup, which nothing may part from the body.
        let head = std::mem::take(&mut body.head);
        let weight = body.weight * (1.0 - body.taken);
        let start = function.add_block(Block {
            insts: vec![setup],
            next: Some(id),
            head,
            weight,
            ..Block::default()
        });
        for other in function
            .order
            .clone()
            .into_iter()
            .filter(|&other| other != id && other != start)
        {
            function[other].redirect(id, start);
        }
        let place = function
            .order
            .iter()
            .position(|&each| each == id)
            .unwrap_or(0);
        function.order[place..].rotate_right(1);
    }
    function.blocks.len() > known
}

/// The place of the step in a block that counts down and does nothing else with its counter, and the counter.
fn countdown(
    target: &Target,
    function: &Function,
    liveness: &Liveness,
    described: &HardwareLoop,
    id: BlockId,
) -> Option<(usize, Var)> {
    let block = &function[id];
    let branch = block
        .branch(target)
        .filter(|branch| branch.flags.has(Flags::COUNTDOWN))?;
    let test = Branch::of(target, block)?
        .comparison(target, id)
        .filter(|test| test.relation == Relation::less(true))?;
    let counter = test.register(&test.right)?;
    let touches = |inst: &Inst| {
        inst.uses(target)
            .chain(inst.defs(target))
            .any(|var| var == counter)
    };
    let place = block
        .insts
        .iter()
        .position(|inst| inst.sum(target) == Some((counter, counter, -1)))?;
    let is_whole = branch.destination() == Some(id)
        && constant::evaluate(target, branch, &test.left, |_| None) == Some(0)
        && !block.is_pinned
        && has_plain_body(target, block)
        && block.insts.iter().filter(|inst| touches(inst)).count() == 2
        && !liveness.entering(block.next?).contains(counter.physical()?)
        && !liveness
            .entering(id)
            .intersects(target.info(described.end).implicit_defs);
    is_whole.then_some((place, counter))
}

/// Gives each setup the length of its body. Fails if a pass has parted the two, or the body is too long.
pub(in crate::passes) fn seal(cx: &mut Context, function: &mut Function) -> Option<bool> {
    let target = cx.target;
    let Some(described) = target.isa.hardware_loops.first() else {
        return Some(false);
    };
    let ends_in =
        |block: &Block, opcode| block.insts.last().is_some_and(|last| last.opcode == opcode);
    let mut sealed = 0;
    for pair in function.order.clone().windows(2) {
        let (start, id) = (pair[0], pair[1]);
        if !ends_in(&function[id], described.end) {
            continue;
        }
        let is_entered_aside = function
            .laid_out()
            .any(|(other, block)| other != id && block.destination() == Some(id));
        let is_whole = ends_in(&function[start], described.setup)
            && function[id].destination() == Some(id)
            && has_plain_body(target, &function[id]);
        (is_whole && !is_entered_aside).then_some(())?;
        let length = |block: &Block| {
            block
                .insts
                .iter()
                .map(|inst| i64::from(target.isa[inst.opcode].count))
                .sum::<i64>()
        };
        for _ in length(&function[id])..described.fewest_instructions.into() {
            function[id].append(target, [Inst::of(target, &target.isa.nop, &[])?]);
        }
        let length = Operand::Imm(length(&function[id]) + 1);
        let slots = target.isa[described.setup].operands.iter();
        for (slot, operand) in slots.zip(&mut function[start].insts.last_mut()?.operands) {
            if matches!(slot.kind, OperandKind::Immediate(_)) {
                *operand = tdopt_asm::template::fit(target, slot.kind, length)?;
            }
        }
        sealed += 2;
    }
    let parts = function
        .insts()
        .filter(|inst| inst.opcode == described.setup || inst.opcode == described.end);
    (parts.count() == sealed).then_some(sealed > 0)
}
