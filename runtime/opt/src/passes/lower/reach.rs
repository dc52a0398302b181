//! Bounds on the distances in a lowered function, and the jumps that far branches need.

use tdopt_asm::machine::{Address, BARRIER, Constraint, OperandKind, Target};
use tdopt_asm::{Kind, Marks, Source, lists};
use tdopt_ir::analysis::liveness::{Effect, Liveness, effect};
use tdopt_ir::{Block, BlockId, BlockMap, Flags, Function, Inst, Trailer, jump};

/// What an instruction that is not understood may take, in instructions.
const UNKNOWN_LENGTH: i64 = 2;

/// Where each block starts and ends. No distance is greater for the assembler.
pub(super) struct Addresses(BlockMap<(i64, i64)>);

/// The kind of an instruction's label.
pub(super) fn label_kind(
    target: &Target,
    opcode: tdopt_asm::machine::Opcode,
) -> Option<&'static Address> {
    target
        .info(opcode)
        .record
        .operands
        .iter()
        .find_map(|slot| match slot.kind {
            OperandKind::Address(id) => Some(&target.isa.addresses[id.index()]),
            _ => None,
        })
}

/// How far the short form of an instruction with a label reaches.
pub(super) fn short_reach(target: &Target, opcode: tdopt_asm::machine::Opcode) -> Option<i64> {
    let mut constraints = target.isa[opcode]
        .short_forms
        .iter()
        .flat_map(|form| form.constraints);
    constraints.find_map(|constraint| match *constraint {
        Constraint::Kind(OperandKind::Address(id)) => Some(target.isa[id].reach? as i64),
        _ => None,
    })
}

fn padding(source: &Source, index: u32, grain: i64) -> i64 {
    let statement = &source.statements[index as usize];
    match statement.kind {
        _ if statement.marks.has(Marks::ABSORBED) => 0,
        Kind::Align(bytes) => (i64::from(bytes) - grain).max(0),
        _ => 0,
    }
}

pub(super) fn most_bytes(
    target: &Target,
    source: &Source,
    function: &Function,
    inst: &Inst,
) -> i64 {
    let usual = i64::from(target.isa.instruction_size);
    match inst
        .origin
        .filter(|_| inst.opcode == BARRIER)
        .map(|origin| (origin, source.statements[origin as usize].kind))
    {
        // Whether a literal is near enough for the short form is the assembler's to find.
        None => match target.isa.lowering.literal(inst.opcode) {
            Some(literal) => target.isa[literal.load].size.into(),
            None => inst.assembled_size(target, function.features).into(),
        },
        Some((_, Kind::Align(bytes) | Kind::Data(Some(bytes)))) => bytes.into(),
        Some((_, Kind::Data(None))) => 1 << 24,
        Some((origin, kind)) if kind.takes_room() => source
            .assembly(origin)
            .map_or(UNKNOWN_LENGTH * usual, |text| text.most_bytes.into()),
        Some(_) => 0,
    }
}

impl Addresses {
    pub fn new(target: &Target, source: &Source, function: &Function) -> Addresses {
        let grain = i64::from(tdopt_ir::cost::shortest(target, function.features));
        let (mut spans, mut address, mut trailers) = (
            function.per_block((0, 0)),
            0,
            function.trailers.iter().peekable(),
        );
        for (id, block) in function.laid_out() {
            address += block
                .head
                .clone()
                .map(|index| padding(source, index, grain))
                .sum::<i64>();
            address += block
                .alignment
                .map_or(0, |_| i64::from(target.core.fetch_bytes));
            let start = address;
            address += block
                .insts
                .iter()
                .map(|inst| most_bytes(target, source, function, inst))
                .sum::<i64>();
            spans[id] = (start, address);
            while let Some((_, trailer)) = trailers.next_if(|each| each.0 == id) {
                let is_aligned = !matches!(trailer, Trailer::Table { kind, .. } if i64::from(kind.entry_bytes) <= grain);
                address += i64::from(trailer.bytes())
                    + i64::from(is_aligned) * (i64::from(target.word_bytes()) - grain).max(0);
            }
        }
        Addresses(spans)
    }

    pub fn start(&self, id: BlockId) -> i64 {
        self.0[id].0
    }

    pub fn end(&self, id: BlockId) -> i64 {
        self.0[id].1
    }

    /// Whether `last` would reach its destination from the end of a block.
    pub fn reaches(&self, target: &Target, function: &Function, id: BlockId, last: &Inst) -> bool {
        let Some((to, kind)) = last.destination().zip(label_kind(target, last.opcode)) else {
            return true;
        };
        let (distance, reach) = (
            self.start(to) - self.end(id),
            kind.reach.map_or(i64::MAX, |reach| reach as i64),
        );
        // These bounds count padding that may not be there, so only an instruction shows that it goes beyond the next.
        let passes_code = || {
            function[id].next.is_some_and(|next| {
                next != to
                    && function[next]
                        .insts
                        .iter()
                        .any(|inst| inst.opcode != BARRIER)
            })
        };
        distance.abs() < reach && (!kind.is_forward_only || (distance > 0 && passes_code()))
    }
}

/// Takes the short form from each branch that goes too far for it. Branches only grow, so the rounds end.
pub(super) fn settle(target: &Target, source: &Source, function: &mut Function) -> Addresses {
    loop {
        let (addresses, mut has_grown) = (Addresses::new(target, source, function), false);
        for id in function.order.clone() {
            let Some((to, last)) = function[id]
                .destination()
                .zip(function[id].insts.last_mut())
            else {
                continue;
            };
            let distance = (addresses.start(to) - addresses.end(id)).abs();
            if !last.flags.has(Flags::LONG)
                && short_reach(target, last.opcode).is_some_and(|reach| distance >= reach)
            {
                last.flags.set(Flags::LONG, true);
                has_grown = true;
            }
        }
        if !has_grown {
            return addresses;
        }
    }
}

/// Adds a block with no label just after another.
pub(super) fn insert_after(function: &mut Function, id: BlockId, block: Block) -> BlockId {
    let place = function
        .order
        .iter()
        .position(|&each| each == id)
        .expect("it is laid out");
    let start = function
        .order
        .get(place + 1)
        .map(|&next| function[next].head.start);
    let start = start
        .or_else(|| {
            function
                .insts()
                .filter_map(|inst| inst.origin)
                .max()
                .map(|last| last + 1)
        })
        .unwrap_or(0);
    let new = function.add_block(Block {
        head: start..start,
        ..block
    });
    function.order[place + 1..].rotate_right(1);
    new
}

/// A block after `id` that only jumps to `to`.
pub(super) fn insert_jump(
    target: &Target,
    function: &mut Function,
    [id, to]: [BlockId; 2],
    weight: f32,
) -> BlockId {
    let block = Block {
        insts: vec![jump(target, to)],
        weight,
        ..Block::default()
    };
    insert_after(function, id, block)
}

/// A pop into the program counter only seems to read the return address, so lists count by their steps.
pub(super) fn liveness(target: &Target, function: &Function) -> Liveness {
    Liveness::given(target, function, |inst| {
        match lists::class(target, inst.opcode).is_some() {
            true => Effect::default(),
            false => effect(target, inst),
        }
    })
}

/// Inverts each branch that cannot reach, so that it skips a jump that may, and makes each such jump a
/// far one. Says whether there were any.
pub(super) fn send_over_jumps(
    target: &Target,
    function: &mut Function,
    addresses: &Addresses,
) -> Result<bool, super::Refusal> {
    let is_far = |&id: &BlockId| {
        function[id]
            .insts
            .last()
            .is_some_and(|last| !addresses.reaches(target, function, id, last))
    };
    let far = Vec::from_iter(function.order.iter().copied().filter(is_far));
    let far_jump = target.isa.lowering.far_jump.filter(|_| !far.is_empty());
    let far_jump = far_jump.map(|far| (far.jump, liveness(target, function)));
    for &id in &far {
        let last = function[id].insts.last_mut().expect("it was found");
        if let Some((opcode, liveness)) = &far_jump
            && last.opcode == target.isa.jump.opcode
            && !liveness
                .leaving(id)
                .intersects(target.info(*opcode).implicit_defs)
        {
            last.opcode = *opcode;
            continue;
        }
        let ways = function[id].destination().zip(function[id].next);
        let (to, _) = ways
            .filter(|_| function.invert_branch(target, id))
            .ok_or("one of its jumps would be out of reach")?;
        let weight = function[id].edge_weight(to);
        function[id].next = Some(insert_jump(target, function, [id, to], weight));
    }
    Ok(!far.is_empty())
}
