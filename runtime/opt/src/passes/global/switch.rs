//! Tests for the case of a switch that a profile shows to be the usual one, before the jump through its table.
//!
//! Invariant: control reaches the same case, with the same values.
//! Legal when: the table is the compiler's own and constant, and the jump already depends on the index.

use crate::passes::Context;
use tdopt_asm::machine::{Op, Target};
use tdopt_asm::{ReferenceKind, Symbol};
use tdopt_ir::analysis::affine::Forms;
use tdopt_ir::analysis::branch::{self, Relation};
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{self, Index, SsaFunction};
use tdopt_ir::{Block, BlockId, Function, Inst, Var, cost};

/// A test before a jump through a table.
struct Shortcut {
    dispatcher: BlockId,
    /// Its branch is taken for the other cases.
    test: Vec<Inst>,
    /// The index is known from this place of the dispatcher on.
    index: Var,
    case: BlockId,
}

pub(in crate::passes) fn test_hottest_cases(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let is_measured = |id: &BlockId| {
        function[*id]
            .table
            .as_ref()
            .is_some_and(|table| table.odds.is_some())
    };
    let dispatchers = Vec::from_iter(function.order.iter().copied().filter(is_measured));
    if dispatchers.is_empty() || cx.price_of_byte.is_none() {
        return false;
    }
    let (index, forms) = (
        Index::new(cx.target, function),
        Forms::new(cx.target, function),
    );
    let shortcuts = Vec::from_iter(
        dispatchers
            .into_iter()
            .filter_map(|id| find(cx, function, &index, &forms, id)),
    );
    !shortcuts.is_empty()
        && ssa::restructure(cx.target, function, |function| {
            for shortcut in shortcuts {
                cx.note(
                    "hottest cases tested first",
                    function[shortcut.dispatcher].last_origin(),
                );
                insert(cx.target, function, shortcut);
            }
            true
        })
}

fn find(
    cx: &Context,
    function: &mut Function,
    index: &Index,
    forms: &Forms,
    dispatcher: BlockId,
) -> Option<Shortcut> {
    let (target, block) = (cx.target, &function[dispatcher]);
    let case = block
        .successors()
        .max_by(|a, b| block.probability(*a).total_cmp(&block.probability(*b)))?;
    let jump = block
        .insts
        .last()
        .filter(|jump| jump.operands.len() == 1 && jump.transfer.is_none())?;
    let load = index.inst(function, jump.operands[0].used()?)?;
    let info = target.info(load.opcode);
    let bytes = target.word_bytes();
    (info.loads && i32::from(info.access_bytes) == bytes && load.is_removable(target))
        .then_some(())?;
    let address = forms.of(load, &info.record.accesses.first()?.address)?;
    let (table, selector) = match Vec::from_iter(address.multiples())[..] {
        [(base, 1), (var, scale)] | [(var, scale), (base, 1)] if scale == i64::from(bytes) => {
            (super::bases::symbol_in(target, function, index, base)?, var)
        }
        _ => return None,
    };
    let place = place_in(cx, function, table, case)?;
    let offset = i64::from(bytes) * place as i64 - address.constant;
    (offset % i64::from(bytes) == 0 && function.is_integer(target, selector)).then_some(())?;

    // The jump takes a scaling, a sum and a load, and waits for that. The test takes a number and a branch.
    let through_table = 2.0
        + cost::cycles(target, load.opcode) as f32
        + f32::from(target.timing_of(load.opcode).latency)
        + cost::transfer_cycles(target, jump.opcode);
    let (share, weight, origin) = (block.probability(case), block.weight, jump.origin);
    let mut out = Emitter::new(target, function, origin);
    let number = out.constant((offset / i64::from(bytes)) as u64)?;
    let test = branch::build(
        target,
        out.function,
        Relation::of(Op::NotEqual),
        target.isa.address_width,
        [selector, number],
    )?;
    let missed = f32::from(target.timing_of(test.last()?.opcode).forward.taken);
    test.iter()
        .all(|inst| inst.own_writes(target).is_empty())
        .then_some(())?;
    test.into_iter().for_each(|inst| out.push(inst));
    let saving = share * through_table - out.insts.len() as f32 - (1.0 - share) * missed;
    let growth = f64::from(out.function.bytes_of(target, &out.insts));
    (f64::from(weight * saving) > cx.price_of_byte? * growth).then_some(Shortcut {
        dispatcher,
        test: out.insts,
        index: selector,
        case,
    })
}

/// The only entry of a compiler's table of whole addresses that names `case`.
fn place_in(cx: &Context, function: &Function, table: Symbol, case: BlockId) -> Option<usize> {
    let source = cx.source;
    let start = source.symbols[table]
        .defined_at
        .filter(|_| source.symbols[table].is_temporary())?;
    let entries = Vec::from_iter(
        source
            .references
            .iter()
            .filter(|each| each.table == Some(table)),
    );
    let bytes = cx.target.word_bytes() as u8;
    let is_packed = (start + 1..).zip(&entries).all(|(statement, entry)| {
        entry.kind == ReferenceKind::Entry(bytes) && entry.statement == statement
    });
    let names_case = |place: &usize| {
        let label = source.symbols[entries[*place].symbol].defined_at;
        label.is_some_and(|at| function[case].head.contains(&at))
    };
    let mut places = (0..entries.len()).filter(names_case);
    places
        .next()
        .filter(|_| is_packed && places.next().is_none())
}

/// The usual way gets a copy of the rest of the dispatcher, whose look-up is then dead.
fn insert(
    target: &Target,
    function: &mut Function,
    Shortcut {
        dispatcher,
        mut test,
        index,
        case,
    }: Shortcut,
) {
    let block = &mut function[dispatcher];
    let (share, weight) = (block.probability(case), block.weight);
    let defined = block
        .insts
        .iter()
        .rposition(|inst| inst.defs(target).any(|var| var == index));
    let rest = block.insts.split_off(defined.map_or(0, |place| place + 1));
    let table = block.table.take().map(|table| table.without(case));
    let landing = function.copy_block(case);
    function[case].weight *= 0.01;
    let usual = function.add_block(Block {
        insts: rest[..rest.len() - 1].to_vec(),
        next: Some(landing),
        weight: share * weight,
        ..Block::default()
    });
    let others = function.add_block(Block {
        insts: rest,
        table,
        weight: (1.0 - share) * weight,
        ..Block::default()
    });
    test.last_mut()
        .into_iter()
        .for_each(|branch| branch.set_destination(others));
    let block = &mut function[dispatcher];
    block.insts.extend(test);
    (block.next, block.taken) = (Some(usual), 1.0 - share);
}
