//! A validated machine description, as plain static data.
//!
//! Validation builds these values and leaks them; the generator prints them as Rust statics through
//! `Serialize`. So that it can, a field is a number, a `bool`, a `&'static str`, a slice, an
//! `Option`, a tuple or another of these types, and never a plain reference.

mod abi;
mod encoding;
mod host;
mod instruction;
mod lowering;
mod operand;
mod register;
mod rule;
mod syntax;
mod tile;
mod timing;

pub use crate::semantics::{Expr, ExprKind, Op, Place, Statement};
pub use abi::*;
pub use encoding::*;
pub use host::*;
pub use instruction::*;
pub use lowering::*;
pub use operand::*;
pub use register::*;
pub use rule::*;
pub use syntax::*;
pub use tile::*;
pub use timing::*;

use serde::Serialize;

/// A processor that tdopt can optimize for: a core, and the instruction set that it runs.
#[derive(Debug)]
pub struct Machine {
    /// Shared by the cores whose descriptions give the same one.
    #[doc(hidden)]
    pub isa: &'static Isa,
    #[doc(hidden)]
    pub core: Core,
}

impl Machine {
    /// The name that `--target` takes.
    pub fn name(&self) -> &'static str {
        self.core.name
    }

    /// One line about the core.
    pub fn summary(&self) -> &'static str {
        self.core.summary
    }
}

#[derive(Debug, Serialize)]
pub struct Isa {
    pub name: &'static str,
    pub address_width: u8,
    pub is_big_endian: bool,
    pub instruction_size: u8,
    pub elf_machine: Option<u16>,
    pub triples: &'static [&'static str],
    pub harmless_options: &'static [&'static str],
    pub harmless_features: &'static [&'static str],
    /// Whole registers only, at most 128. [`Reg`] indexes this.
    pub registers: &'static [Register],
    /// The names of pairs of registers, each with the first of its two.
    pub pairs: &'static [(&'static str, Reg)],
    /// At most 64. [`ClassId`] indexes this.
    pub classes: &'static [RegisterClass],
    /// At most 64. A feature's place here is its bit in [`Features`].
    pub features: &'static [Feature],
    pub immediates: &'static [Immediate],
    pub addresses: &'static [Address],
    pub keywords: &'static [Keyword],
    pub relocations: &'static [Relocation],
    pub instructions: &'static [Instruction],
    pub aliases: &'static [Alias],
    /// In lower case, sorted by name.
    pub mnemonics: &'static [Mnemonic],
    pub encodings: &'static [Encoding],
    /// One for each size in bytes, the shortest first.
    pub decoders: &'static [(u8, Decoder)],
    pub formats: &'static [EncodingFormat],
    pub recipes: &'static [ConstantRecipe],
    pub rules: &'static [Rule],
    /// What instruction selection matches with, derived from `instructions`.
    pub match_states: &'static [MatchState],
    pub tiles: &'static [Tile],
    pub frozen_sequences: &'static [FrozenSequence],
    pub errata: &'static [Erratum],
    pub hardware_loops: &'static [HardwareLoop],
    pub compounds: &'static [Compound],
    pub lowering: Lowering,
    pub signings: &'static [Signing],
    pub landing_pads: &'static [Opcode],
    pub no_relaxation: &'static [&'static str],
    pub strict_alignment: &'static [&'static str],
    /// The directives before and after an instruction that must not get a short form.
    pub long_form: (&'static [&'static str], &'static [&'static str]),
    pub syntax: AssemblerSyntax,
    pub banks: &'static [RegisterBank],
    pub convention: CallingConvention,
    pub system_call: Option<SystemCall>,
    pub semihosting: Option<Semihosting>,
    pub control_accesses: &'static [ControlAccess],
    pub counters: &'static [ControlCounter],
    pub nop: Template,
    /// Over the variable `$target`.
    pub jump: Template,
    /// Over the variable `$target`.
    pub tail_call: Option<Template>,
    /// Over the variable `$target`.
    pub call: Option<Template>,
    pub linkages: &'static [Linkage],
    /// The names that [`WriteId`] and [`ReadId`] index. `ReadId(0)` is `ReadDefault`.
    pub sched_writes: &'static [&'static str],
    pub sched_reads: &'static [&'static str],
}

/// Declares an index into one of the tables of an [`Isa`].
macro_rules! table_id {
    ($($name:ident($repr:ty) in $table:ident: $entry:ty $(, $id:ident => $spare:ident)?;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(pub $repr);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                usize::from(self.0)
            }
        }

        impl std::ops::Index<$name> for Isa {
            type Output = $entry;

            #[inline]
            fn index(&self, id: $name) -> &$entry {
                $(if id == $id {
                    return &$spare;
                })?
                &self.$table[id.index()]
            }
        }
    )*};
}

table_id! {
    Reg(u8) in registers: Register;
    ClassId(u8) in classes: RegisterClass;
    ImmediateId(u16) in immediates: Immediate;
    AddressId(u8) in addresses: Address;
    KeywordId(u8) in keywords: Keyword;
    RelocationId(u8) in relocations: Relocation;
    Opcode(u16) in instructions: Instruction, BARRIER => BARRIER_RECORD;
    AliasId(u16) in aliases: Alias;
    EncodingId(u16) in encodings: Encoding;
    RuleId(u16) in rules: Rule;
    WriteId(u16) in sched_writes: &'static str;
    ReadId(u16) in sched_reads: &'static str;
}
