//! Puts the instructions of chosen offers into a function.

use super::super::price::credit;
use super::catalog::Catalog;
use super::flow::{Flow, NodeId, Sort};
use super::offers::{Offer, Value};
use super::subject::Role;
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::Target;
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{BlockId, Flags, Inst, Operand, Var};

/// How deep the branches may nest that are left with nothing to choose.
const MOST_TIDYING: usize = 16;

pub struct Taken<'o> {
    pub offer: &'o Offer,
    /// Those of its roots that it is to compute.
    pub roots: Vec<NodeId>,
    /// What each run of it saves.
    pub saving: f64,
}

/// The instructions that the offers replace go. Those that are merely left with no reader stay.
pub fn insert(
    target: &Target,
    function: &mut SsaFunction,
    flow: &Flow,
    catalog: &Catalog,
    taken: &[Taken],
) {
    let mut pooled = FxHashMap::<NodeId, Var>::default();
    let mut added = FxHashMap::<(BlockId, u32), Vec<(u32, Vec<Inst>)>>::default();
    let (mut appended, mut gone) = (Vec::new(), FxHashSet::default());
    for Taken {
        offer,
        roots,
        saving,
    } in taken
    {
        let (seat, subject) = (&flow[offer.seat], &catalog.subjects[offer.subject]);
        let access = offer
            .load
            .or((seat.sort == Sort::Store).then_some(offer.seat));
        let access =
            access.map(|id| function[flow[id].block].insts[flow[id].place as usize].clone());
        let mut out = Emitter::new(target, function, seat.origin);
        let mut register = |out: &mut Emitter, id: NodeId| match flow[id].sort {
            Sort::Offset(amount) => {
                let (to, from) = (
                    out.fresh(),
                    flow[flow[id].reads[0]].var.expect("it is in the code"),
                );
                out.push(idiom::sum(target, to, from, amount).expect("it was priced"));
                to
            }
            Sort::Number(value) if flow[id].block == seat.block => {
                out.constant(value).expect("it was priced")
            }
            Sort::Number(value) => *pooled.entry(id).or_insert_with(|| {
                let start = out.insts.len();
                let var = out.constant(value).expect("it was priced");
                appended.push((flow[id].block, out.insts.split_off(start)));
                var
            }),
            _ => flow[id].var.expect("what is read has a register"),
        };
        let opcode = catalog.opcodes[offer.subject];
        let mut inst = Inst::new(opcode, Default::default());
        for (slot, role) in subject.roles[..target.isa[opcode].operands.len()]
            .iter()
            .enumerate()
        {
            let mut own = offer.roots.iter().filter(|root| roots.contains(&root.0));
            let root = own.find(|root| subject.outputs[root.1.output].role == Some(slot));
            let def = |out: &mut Emitter| {
                root.and_then(|root| flow[root.0].var)
                    .unwrap_or_else(|| out.fresh())
            };
            inst.operands.push(match (role, offer.values[slot]) {
                (Role::Register { is_tied: true, .. }, Value::Node(id)) => Operand::Tied {
                    from: register(&mut out, id),
                    def: def(&mut out),
                },
                (_, Value::Node(id)) => register(&mut out, id).into(),
                (_, Value::Zero(reg)) => reg.into(),
                (_, Value::Number(number)) => Operand::Imm(number),
                (_, Value::Open) => def(&mut out).into(),
            });
        }
        if let Some(old) = access {
            (inst.flags, inst.memory, inst.alias_class) = (old.flags, old.memory, old.alias_class);
        }
        credit(&mut inst, *saving);
        out.push(inst);
        // Phis have the place of the block's first instruction, and come before it.
        let own = added.entry((seat.block, seat.place)).or_default();
        own.push((offer.seat, out.insts));
        gone.extend(roots.iter().copied());
    }
    for load in taken.iter().filter_map(|each| each.offer.load) {
        // Its access is done elsewhere now, so it may go like any other value that is not read.
        let old = &mut function[flow[load].block].insts[flow[load].place as usize];
        old.flags.set(Flags::PLAIN, true);
    }
    let (choices, others): (Vec<_>, Vec<_>) = gone
        .iter()
        .map(|&id| &flow[id])
        .partition(|node| node.sort == Sort::Choice);
    for node in choices {
        function[node.block]
            .phis
            .retain(|phi| Some(phi.def) != node.var);
    }
    let gone = FxHashSet::from_iter(others.iter().map(|node| (node.block, node.place)));
    for id in FxHashSet::from_iter(added.keys().map(|key| key.0)) {
        let old = std::mem::take(&mut function[id].insts)
            .into_iter()
            .map(Some);
        for (place, inst) in (0..).zip(old.chain([None])) {
            let mut new = added.remove(&(id, place)).unwrap_or_default();
            new.sort_by_key(|each| each.0);
            function[id]
                .insts
                .extend(new.into_iter().flat_map(|each| each.1));
            function[id]
                .insts
                .extend(inst.filter(|_| !gone.contains(&(id, place))));
        }
    }
    for (id, insts) in appended {
        function[id].append(target, insts);
    }
}

/// Removes what is no longer read, and then the branches that have nothing left to choose.
pub fn clear_up(target: &Target, function: &mut SsaFunction) {
    for _ in 0..MOST_TIDYING {
        let blocks = function.order.len();
        ssa::tidy(target, function);
        if function.order.len() == blocks {
            break;
        }
    }
}
