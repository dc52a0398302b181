//! Keeps unwind directives true: moves them with the instructions that they describe, or, in a
//! function that was restructured, derives them afresh.

use super::{Block, Extent, Flags, Function, Inst, Memory};
use crate::BlockMap;
use tdopt_asm::machine::{Reg, RegSet, Signing, Target};
use tdopt_asm::{Cursor, Kind, Source};

/// Whether a directive says only what [`State`] holds.
pub(super) fn can_regenerate(target: &Target, directive: &[u8]) -> bool {
    let known = [
        "def_cfa",
        "def_cfa_offset",
        "def_cfa_register",
        "adjust_cfa_offset",
        "offset",
        "rel_offset",
        "restore",
        "same_value",
        "remember_state",
        "restore_state",
    ];
    let name = Cursor::new(directive).name();
    let mut of_signing = target.isa.signings.iter().flat_map(|each| each.directives);
    known
        .iter()
        .any(|known| name.strip_prefix(b".cfi_") == Some(known.as_bytes()))
        || of_signing.any(|known| name == known.as_bytes())
}

pub fn is_described(source: &Source, extent: &Extent) -> bool {
    let first_code = extent.statements.clone().find(|&index| {
        matches!(
            source.statements[index as usize].kind,
            Kind::Instruction { .. }
        )
    });
    let before = source.statements[..first_code.unwrap_or(0) as usize]
        .iter()
        .rev();
    let mut back_to_code = before.take_while(|statement| {
        !matches!(statement.kind, Kind::Instruction { .. } | Kind::EndUnwind)
    });
    back_to_code.any(|statement| statement.kind == Kind::StartUnwind)
}

/// A directive that stands after an instruction.
pub(super) struct Anchored {
    pub statement: u32,
    /// How many of the block's instructions must be written before it.
    pub after: usize,
}

/// Places the directives among `statements`, which are those of `block`, in the order of writing.
pub(super) fn anchor(
    target: &Target,
    source: &Source,
    block: &Block,
    statements: impl Iterator<Item = u32>,
) -> Vec<Anchored> {
    let convention = &target.isa.convention;
    let bases: RegSet = convention
        .frame_pointer
        .into_iter()
        .chain([convention.stack_pointer])
        .collect();
    let mut anchored: Vec<Anchored> = Vec::new();
    let (mut ordered_floor, mut floor) = (0, 0);
    for statement in statements {
        let mut text = Cursor::new(source.body(statement));
        let name = text.name();
        let reg = register(target, text.name());
        let last_before = |test: &dyn Fn(&Inst) -> bool| {
            let earlier = block.insts.iter().enumerate().filter(|(_, inst)| {
                inst.origin.is_some_and(|origin| origin < statement)
                    && (inst.is_boundary() || test(inst))
            });
            earlier.map(|(place, _)| place + 1).next_back().unwrap_or(0)
        };
        // Directives about different registers may change places. The rest keep their order.
        let after = match (name, reg) {
            (b".cfi_offset", Some(reg)) => last_before(&|inst| {
                target.info(inst.opcode).stores
                    && inst.own_reads(target).contains(reg)
                    && (inst.flags.has(Flags::SAVE) || inst.memory == Memory::Shared)
            })
            .max(ordered_floor),
            (b".cfi_restore", Some(reg)) => {
                last_before(&|inst| inst.own_writes(target).contains(reg)).max(floor)
            }
            _ => {
                ordered_floor =
                    last_before(&|inst| inst.own_writes(target).intersects(bases)).max(floor);
                ordered_floor
            }
        };
        if name != b".cfi_restore" {
            floor = floor.max(after);
        }
        anchored.push(Anchored { statement, after });
    }
    anchored.sort_by_key(|each| each.after);
    anchored
}

fn register(target: &Target, name: &[u8]) -> Option<Reg> {
    let number = std::str::from_utf8(name).ok()?.parse::<u16>().ok();
    let numbered = target
        .isa
        .registers
        .iter()
        .position(|register| number.is_some() && register.dwarf_number == number);
    numbered
        .map(|index| Reg(index as u8))
        .or_else(|| target.register(name))
}

/// A register as a directive names it.
pub fn number(target: &Target, reg: Reg) -> String {
    target.isa[reg].dwarf_number.map_or_else(
        || target.register_name(reg).to_owned(),
        |number| number.to_string(),
    )
}

/// How to find the caller's frame and registers.
#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub depth: i32,
    pub(crate) saves: Vec<(Reg, i32)>,
    /// Present while the return address is signed.
    signing: Option<&'static Signing>,
}

impl State {
    pub fn saved(&self) -> RegSet {
        self.saves.iter().map(|save| save.0).collect()
    }

    /// Whether the same directives describe both.
    pub fn agrees_with(&self, other: &State) -> bool {
        (self.depth, self.saves.len(), self.signing)
            == (other.depth, other.saves.len(), other.signing)
            && self.saves.iter().all(|save| other.saves.contains(save))
    }

    pub fn step(&mut self, target: &Target, inst: &Inst) {
        // Only a return has a condition, and then control goes on only where it did not run.
        if inst.guard.is_some() {
            return;
        }
        self.depth -= inst.stack_change;
        if inst.flags.has(Flags::SIGNS) {
            self.signing = target
                .signing(inst.opcode)
                .filter(|each| each.sign == inst.opcode);
        }
        // A restore in a delay slot may also run where the register is overwritten later.
        let has_slots = target.isa.lowering.delay_slots.is_some();
        if has_slots {
            self.saves.retain(|save| save.1 >= -self.depth);
        }
        let moves = if has_slots {
            Flags::SAVE
        } else {
            Flags::SAVE | Flags::RESTORE
        };
        if let (true, Memory::Private(offset) | Memory::Frame(offset)) =
            (inst.flags.has(moves), inst.memory)
        {
            for (reg, offset) in target
                .info(inst.opcode)
                .moved(&inst.operands, offset)
                .filter_map(|(_, var, offset)| Some((var.physical()?, offset)))
            {
                self.saves.retain(|save| save.0 != reg);
                self.saves
                    .extend(inst.flags.has(Flags::SAVE).then_some((reg, offset)));
            }
        }
    }

    /// The directives that lead from this state to `wanted`.
    pub fn changes(&self, target: &Target, wanted: &State) -> Vec<String> {
        let number = |reg: Reg| number(target, reg);
        let restored = self
            .saves
            .iter()
            .filter(|save| wanted.saves.iter().all(|other| other.0 != save.0));
        let mut lines: Vec<String> = restored
            .map(|save| format!(".cfi_restore {}", number(save.0)))
            .collect();
        if self.depth != wanted.depth {
            lines.push(format!(".cfi_def_cfa_offset {}", wanted.depth));
        }
        let saved = wanted
            .saves
            .iter()
            .filter(|save| !self.saves.contains(save));
        lines.extend(saved.map(|save| format!(".cfi_offset {}, {}", number(save.0), save.1)));
        if let Some(signing) = self.signing.xor(wanted.signing) {
            lines.extend(signing.directives.first().map(|&each| each.to_owned()));
        }
        lines
    }
}

/// The state at the start of each block. Each visit of a block but the first drops a save from it.
pub fn entry_states(target: &Target, function: &Function) -> BlockMap<Option<State>> {
    let mut states = function.per_block(None);
    states[function.entry()] = Some(State::default());
    let mut work = vec![function.entry()];
    while let Some(id) = work.pop() {
        let mut state = states[id].clone().unwrap_or_default();
        function[id]
            .insts
            .iter()
            .for_each(|inst| state.step(target, inst));
        for successor in function[id].successors() {
            let known = &mut states[successor];
            let before = known.as_ref().map(|known| known.saves.len());
            let known = known.get_or_insert_with(|| state.clone());
            known.saves.retain(|save| state.saves.contains(save));
            if before != Some(known.saves.len()) {
                work.push(successor);
            }
        }
    }
    states
}
