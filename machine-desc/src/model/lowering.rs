//! What the text has and the passes do not see: prefixes, delay slots, data among the code, and the
//! forms that only save bytes. Reading folds these away, and the last passes put them back.

use super::{Features, KeywordId, Opcode, Reg, RegSet, Template};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Lowering {
    pub flags: Option<Reg>,
    /// Stands for "the flags do not matter" among the features, if a short form needs that.
    pub spare_flags: Features,
    pub flag_forms: &'static [FlagForm],
    pub fused_branches: &'static [FusedBranch],
    pub predication: Option<Predication>,
    pub delay_slots: Option<DelaySlots>,
    pub call_hint: Option<CallHint>,
    pub literals: &'static [LiteralLoad],
    pub inline_tables: &'static [InlineTable],
    /// What takes the table's address, and the jump.
    pub address_tables: &'static [(Opcode, Opcode)],
    pub far_jump: Option<FarJump>,
    pub code_address_tag: u8,
}

impl Lowering {
    /// Whether the text of a function may differ from what the passes work on.
    pub fn is_needed(&self) -> bool {
        self.flags.is_some()
            || self.delay_slots.is_some()
            || self.has_data_in_code()
            || self.far_jump.is_some()
    }

    pub fn has_data_in_code(&self) -> bool {
        !self.literals.is_empty() || !self.inline_tables.is_empty()
    }

    pub fn inline_table(&self, jump: Opcode) -> Option<&'static InlineTable> {
        self.inline_tables.iter().find(|each| each.jump == jump)
    }

    /// Whether a virtual instruction has a text all the same.
    pub fn spells(&self, opcode: Opcode) -> bool {
        self.literal(opcode).is_some()
            || self.inline_table(opcode).is_some()
            || self.far_jump.is_some_and(|far| far.jump == opcode)
    }

    /// The load of a literal that an instruction stands for.
    pub fn literal(&self, constant: Opcode) -> Option<&'static LiteralLoad> {
        self.literals.iter().find(|each| each.constant == constant)
    }
}

/// How a record that the description does not have comes from one that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Variation {
    /// It also takes a condition, and leaves its results as they are unless that holds.
    Conditional,
    /// It clears the flags that the other passes on, for use where those are dead.
    Testing,
    /// It also names the function that its register leads to.
    Hinted,
}

/// Both are over the same variables.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FlagForm {
    pub plain: Template,
    pub setting: Template,
}

/// All are over the same variables.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FusedBranch {
    pub whole: Template,
    pub test: Template,
    pub branch: Template,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Predication {
    pub conditions: KeywordId,
    /// For each condition, the branch that is taken if it holds, and the opposite condition.
    pub branches: &'static [(Opcode, u8)],
    /// Each with whether the instructions after it have its condition, and not the opposite.
    pub prefixes: &'static [(Opcode, &'static [bool])],
}

impl Predication {
    pub fn branch(&self, condition: u8) -> Opcode {
        self.branches[usize::from(condition)].0
    }

    pub fn opposite(&self, condition: u8) -> u8 {
        self.branches[usize::from(condition)].1
    }

    /// The condition on which a branch is taken.
    pub fn condition(&self, branch: Opcode) -> Option<u8> {
        let place = self.branches.iter().position(|each| each.0 == branch)?;
        Some(place as u8)
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct DelaySlots {
    pub show: &'static str,
    pub hide: &'static str,
    pub call_registers: RegSet,
    pub widen_calls: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CallHint {
    pub directive: &'static str,
    pub word: &'static str,
}

/// The label, or the value, is the last operand of each.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LiteralLoad {
    pub load: Opcode,
    pub constant: Opcode,
    pub bytes: u8,
    /// What takes the address of data among the code.
    pub take_address: Option<Opcode>,
    /// What may then load two registers from there.
    pub load_pair: Option<Opcode>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct InlineTable {
    pub jump: Opcode,
    pub directive: &'static str,
    pub entry_bytes: u8,
    pub scale: u8,
    pub origin: u8,
    pub is_signed: bool,
    pub lines: &'static [&'static str],
    pub other_lines: &'static [&'static str],
    pub calls_library: bool,
    pub plain: Opcode,
}

impl InlineTable {
    /// Whether an entry can lead so many bytes from the table's start.
    pub fn reaches(&self, distance: i64) -> bool {
        let count = 1 << (8 * self.entry_bytes);
        let least = if self.is_signed { -count / 2 } else { 0 };
        (least..least + count)
            .contains(&((distance - i64::from(self.origin)) / i64::from(self.scale)))
    }

    /// The text of its jump, with the index in a register of this name.
    pub fn text(&self, index: &str) -> impl Iterator<Item = String> {
        self.lines
            .iter()
            .map(move |line| line.replace("$index", index))
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct FarJump {
    pub call: Opcode,
    pub jump: Opcode,
}

/// The steps of a compound that has a list of registers.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ListSteps {
    /// Over `$value`, `$base` and `$offset`.
    pub access: Template,
    pub descends: bool,
    /// Over `$base` and `$amount`.
    pub step: Option<Template>,
}
